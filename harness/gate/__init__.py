"""The gate: the audit, tested against a forger who holds the key."""
