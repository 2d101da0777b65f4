"""Benchmarks: each figure is a ratio, with both sides measured in one run."""
