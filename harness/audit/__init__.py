"""Recomputes every claim in a ledger or a bundle from its primary evidence."""
