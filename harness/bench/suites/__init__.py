"""The benchmarks. Each module maps names to functions in `SUITES`."""
