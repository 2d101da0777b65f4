"""Attempts on a sealed level, the interviews after them, and what they add up to."""
