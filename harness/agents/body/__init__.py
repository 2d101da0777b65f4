"""The deterministic half of the agent: perception, a clone, search and sandboxed code. No LLM, and no ledger."""
