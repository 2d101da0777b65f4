"""The table of claim kinds. Each module sets `EXAMINER`."""
