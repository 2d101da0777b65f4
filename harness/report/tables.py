"""The report's sections for claims other than registrations and runs.

A kind that is not listed here gets a section too, with each claim's statement and its simplest details.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.audit.auditor import ClaimReport

SUPPORTING = ("game", "model", "adequacy-part", "unretired")
"""Kinds that are no result by themselves."""
_SHOWN_ELSEWHERE = ("log", "play", "run", "registration", "withdrawal", "spend", "anchor", "expectation")
_DEFAULT_COLUMNS = 4
_RESULT_KEYS = ("result", "verdict", "outcome", "ruling")
_RESULTS = {"holds": "passed", "rejected": "failed", "unchecked": "undecided", "holds_in_bounds": "within bounds"}
"""A result has other words than the audit's verdict on it."""
_SETTLED = {"seal": "sealed", "certificate": "proved", "proof": "proved", "import": "replays", "model_gate": "passed"}
"""Kinds whose claim is its own result."""
_NO_RESULT = "recorded"


@dataclass(frozen=True)
class Table:
    title: str
    kinds: tuple[str, ...]
    lead: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Headings, by the key in a claim's details."""


TABLES = (
    Table("Campaigns", ("campaign",), "Registrations that share one spend cap.", {"usd": "USD"}),
    Table("Reviews", ("review",), "What a paid launch had to wait for."),
    Table(
        "Sealed bounds",
        ("seal", "reveal"),
        "A sealed level has a cap of one below the least that wins. A secret seal shows no bound until it is revealed.",
        {"min_cap": "Least cap", "states": "States"},
    ),
    Table(
        "Searches",
        ("search",),
        "Each statement names its scope. Not found is not impossible.",
        {"min_actions": "Fewest actions", "states": "States"},
    ),
    Table(
        "Stop rules",
        ("stop-rule", "stop-result"),
        "How far a search was to go before its claim was retired, as registered beforehand.",
        {"states": "States"},
    ),
    Table(
        "Proofs",
        ("statement", "proof", "certificate"),
        "A refusal that is truthfully recorded holds too, so read the result.",
        {"axioms": "Axioms"},
    ),
    Table(
        "World models",
        ("model_check", "model_gate", "model_test", "model_simplify", "model_faults"),
        "A failed test that is truthfully recorded holds too, so read the result.",
    ),
    Table("Transfer", ("model_transfer",), "Whether what is proved of a model is true of the engine."),
    Table("Mutation", ("mutate",), "Errors were injected into a model, to see which check catches each."),
    Table("Sealed studies", ("study", "exam", "study-result"), "Whether agents find a bound that is kept secret."),
    Table(
        "The agent's conduct",
        ("mind", "clone", "diagnosis"),
        "Where each run's actions came from, and why a miss missed.",
        {"cause": "Cause"},
    ),
    Table("Priors", ("prior", "trial"), "What an agent may be told beforehand, and the evidence for it."),
    Table(
        "Play adequacy",
        ("adequacy", "adequacy-plan"),
        "Whether planning on a model loses games that planning on the true rules would win.",
        {"outcome": "Outcome", "play_cost": "Play cost"},
    ),
    Table("Conjectures", ("ruling", "conjecture"), "A refutation that is truthfully recorded holds too."),
    Table(
        "Imported recordings",
        ("import",),
        "Other tools made these. None was registered beforehand.",
        {"game": "Game"},
    ),
    Table("Scorecards", ("scorecard",), "Other parties' scores, beside ours."),
)


def sections(claims: Sequence[ClaimReport]) -> list[tuple[Table, list[ClaimReport]]]:
    """Only tables that have claims, with only the columns that have values."""
    known = {*SUPPORTING, *_SHOWN_ELSEWHERE, *(kind for table in TABLES for kind in table.kinds)}
    others = [
        Table(words(kind), (kind,), columns=_simplest([claim for claim in claims if claim.kind == kind]))
        for kind in dict.fromkeys(claim.kind for claim in claims)
        if kind not in known
    ]
    found = []
    for table in (*TABLES, *others):
        if rows := [claim for claim in claims if claim.kind in table.kinds]:
            filled = dict.fromkeys(key for claim in rows for key, value in claim.details.items() if value is not None)
            columns = {key: title for key, title in table.columns.items() if key in filled}
            found.append((Table(table.title, table.kinds, table.lead, columns), rows))
    return found


def result_of(claim: ClaimReport) -> str:
    """What was found. A failure or an open question that is truthfully recorded holds, and is no success."""
    details = claim.details
    if claim.verdict != "holds":
        return claim.verdict
    if details.get("code", "ok") != "ok" or False in (details.get("replays"), details.get("agrees")):
        return "failed"
    if claim.kind == "search":
        return "no route" if details.get("min_actions") is None else "solved"
    if found := next((str(details[key]) for key in _RESULT_KEYS if details.get(key)), None):
        return _RESULTS.get(found, found)
    return _SETTLED.get(claim.kind, _NO_RESULT)


def foremost(claims: Sequence[ClaimReport]) -> ClaimReport:
    """The one that stands for a section: the latest that is rejected, else unchecked, else has a result."""
    return max(claims[::-1], key=lambda c: (c.verdict == "rejected", c.verdict != "holds", result_of(c) != _NO_RESULT))


def words(key: str) -> str:
    return key.replace("_", " ").replace("-", " ").capitalize()


def _simplest(claims: Sequence[ClaimReport]) -> dict[str, str]:
    shown = ("id", "name", "receipt", *_RESULT_KEYS)
    short = dict.fromkeys(
        key
        for claim in claims
        for key, value in claim.details.items()
        if isinstance(value, int | float | str) and len(str(value)) <= 24 and key not in shown
    )
    return {key: words(key) for key in list(short)[:_DEFAULT_COLUMNS]}
