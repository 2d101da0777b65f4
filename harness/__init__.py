"""proofbook: pre-registered ARC-AGI-3 runs whose every claim can be recomputed from the logs."""

__version__ = "0.1.0"
