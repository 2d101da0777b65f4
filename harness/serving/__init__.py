"""Offers a run to any program: the ARC-AGI-3 REST protocol and an LLM gateway, on one port."""
