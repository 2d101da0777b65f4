"""A signed, append-only log."""
