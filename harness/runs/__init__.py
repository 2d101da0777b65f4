"""Registrations, and the runs that they allow."""
