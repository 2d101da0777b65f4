"""Exhaustive search of unmodified games: state graphs, least costs, sealed levels and clones."""
