"""The LLM half of the agent. It is a function of its record, so a run can be re-executed without a key."""
