"""The falsifier: solvers propose, and exact arithmetic decides. See docs/falsify.md."""
