"""An LLM writes a world model from a game's rules, and repairs it. An adequacy test then judges the result."""
