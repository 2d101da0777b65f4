"""Why a run missed."""
