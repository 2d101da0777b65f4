"""Other tools' logs of ARC-AGI-3 plays: read into one form, and held against the engine."""
