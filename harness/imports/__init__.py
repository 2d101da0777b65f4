"""Recordings into the ledger, and runs out of it as recordings."""
