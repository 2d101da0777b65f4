"""LLM calls as `query` shows them. The view `runs` reads these, so they are made with it."""

VIEWS = (
    """
    CREATE VIEW llm_accounts AS
    SELECT named.id, a.* FROM llm_account_receipts a
    JOIN (SELECT receipt, id FROM receipts WHERE kind = 'llm_account/1') named USING (receipt)
    """,
    """
    CREATE VIEW llm_calls AS
    SELECT a.receipt, o.owner, a.account, a.call, a.attempt, a.api, a.model, coalesce(r.outcome, 'unknown') AS outcome,
      r.status, r.request_id,
      coalesce(r.usage.input, 0) AS input_tokens, coalesce(r.usage.output, 0) AS output_tokens,
      coalesce(r.usage.cache_read, 0) AS cache_read_tokens,
      coalesce(r.usage.cache_write_5m, 0) + coalesce(r.usage.cache_write_1h, 0) AS cache_write_tokens,
      a.reserved_nanousd, coalesce(r.nanousd, a.reserved_nanousd) AS nanousd,
      coalesce(r.nanousd, a.reserved_nanousd) / 1e9 AS usd, a.time AS sent, r.time AS settled
    FROM llm_attempts a JOIN llm_accounts o ON o.id = a.account LEFT JOIN llm_results r USING (account, attempt)
    """,
)
