"""Registrations and runs as `query` shows them."""

from harness.audit import spend_tables
from harness.runs.receipts import (
    Action,
    Bank,
    Bill,
    Campaign,
    Cutoff,
    End,
    HostedCard,
    HostedScorecard,
    Objection,
    Opening,
    Output,
    Registration,
    Resolution,
    Resume,
    Review,
    Start,
    Withdrawal,
)
from ledger.receipts import Receipt

TABLES: dict[str, type[Receipt]] = {
    "registration_receipts": Registration,
    "withdrawals": Withdrawal,
    "starts": Start,
    "resumes": Resume,
    "openings": Opening,
    "actions": Action,
    "banks": Bank,
    "outputs": Output,
    "cutoffs": Cutoff,
    "bills": Bill,
    "hosted_cards": HostedCard,
    "hosted_scorecards": HostedScorecard,
    "ends": End,
    "reviews": Review,
    "findings": Objection,
    "resolutions": Resolution,
    "campaigns": Campaign,
}

VIEWS = (
    *spend_tables.VIEWS,
    """
    CREATE VIEW registrations AS
    SELECT named.id, r.*, named.id IN (SELECT registration FROM withdrawals) AS withdrawn
    FROM registration_receipts r
    JOIN (SELECT receipt, id FROM receipts WHERE kind = 'registration/1') named USING (receipt)
    """,
    # Both parts of a score are cut to the same scale, since they can be too long for a DOUBLE.
    """
    CREATE VIEW runs AS
    WITH made AS (
      SELECT run, count(*) FILTER (effect NOT IN ('restarted', 'ignored', 'fault')) AS actions FROM actions
      WHERE run NOT IN (SELECT run FROM ends) GROUP BY run
    ), ended AS (
      SELECT *, split_part(score, '/', 1) AS above, split_part(score, '/', 2) AS below,
        greatest(0, length(below) - 200) AS cut FROM ends
    )
    SELECT s.run, r.name, s.attempt,
      coalesce(e.outcome, CASE WHEN list_contains(getvariable('running'), s.run) THEN 'running' ELSE 'interrupted' END)
        AS outcome,
      e.stop_reason, e.levels_completed, coalesce(e.actions, made.actions, 0) AS actions, e.resets,
      e.games_won, e.plays,
      (above || 'e-' || cut)::DOUBLE / (below || 'e-' || cut)::DOUBLE AS score, e.score AS exact_score,
      coalesce(e.nanousd, (SELECT sum(nanousd) FROM llm_calls WHERE owner = s.run), 0) / 1e9 AS usd,
      s.registration, s.receipt, s.time AS started, e.time AS ended
    FROM starts s JOIN registrations r ON r.id = s.registration LEFT JOIN ended e USING (run) LEFT JOIN made USING (run)
    """,
)

CLAIMS = (
    "SELECT receipt, 'registration', name, 'target ' || target || ', falsifier ' || falsifier FROM registrations",
    "SELECT receipt, 'run', run, name || ' is ' || outcome FROM runs",
)
