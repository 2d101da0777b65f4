"""The report's sections for claims other than registrations and runs.

A kind that is not listed here gets a section too, with each claim's statement and its simplest details.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.audit.auditor import ClaimReport

SUPPORTING = ("game", "model", "adequacy-part")
"""Kinds that are no result by themselves."""
_SHOWN_ELSEWHERE = ("log", "play", "run", "registration", "withdrawal", "spend", "anchor", "expectation")
_DEFAULT_COLUMNS = 4
_RESULT_KEYS = ("result", "verdict", "outcome", "ruling")


@dataclass(frozen=True)
class Table:
    title: str
    kinds: tuple[str, ...]
    lead: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Headings, by the key in a claim's details."""


TABLES = (
    Table(
        "Campaigns",
        ("campaign",),
        "Registrations that share one spend cap.",
        {"outcome": "Outcome", "usd": "USD"},
    ),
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
        "Proofs",
        ("proof", "certificate"),
        "The audit built each again. A refusal that is truthfully recorded holds too, so read the result.",
        {"code": "Result", "axioms": "Axioms"},
    ),
    Table(
        "World models",
        ("model_check", "model_gate", "model_test", "model_simplify", "model_faults"),
        "A failed test that is truthfully recorded holds, so read the model's result.",
        {"result": "Model's result"},
    ),
    Table(
        "Transfer",
        ("model_transfer",),
        "Whether what is proved of a model is true of the engine. A failure that is truthfully recorded holds.",
        {"result": "Model's result"},
    ),
    Table(
        "Mutation",
        ("mutate",),
        "Errors were injected into a model, to see which check catches each.",
        {"result": "Result"},
    ),
    Table("Sealed studies", ("study", "exam", "study-result"), columns={"outcome": "Outcome"}),
    Table(
        "The agent's conduct",
        ("mind", "clone", "diagnosis"),
        "Where each run's actions came from, and why a miss missed.",
        {"cause": "Cause"},
    ),
    Table("Priors", ("prior", "trial"), "What an agent may be told beforehand, and the evidence for it."),
    Table(
        "Play adequacy",
        ("adequacy",),
        "Whether planning on a model loses games that planning on the true rules would win.",
        {"verdict": "Result", "outcome": "Outcome", "play_cost": "Play cost"},
    ),
    Table(
        "Conjectures",
        ("ruling",),
        "The audit made each ruling again. A refutation holds too.",
        {"ruling": "Ruling"},
    ),
    Table(
        "Imported recordings",
        ("import",),
        "Other tools made these. None was registered beforehand.",
        {"game": "Game", "replays": "Replays"},
    ),
)


def sections(claims: Sequence[ClaimReport]) -> list[tuple[Table, list[ClaimReport]]]:
    """Only tables that have claims, with only the columns that have values."""
    known = {*SUPPORTING, *_SHOWN_ELSEWHERE, *(kind for table in TABLES for kind in table.kinds)}
    others = [Table(words(kind), (kind,)) for kind in dict.fromkeys(c.kind for c in claims) if kind not in known]
    found = []
    for table in (*TABLES, *others):
        if rows := [claim for claim in claims if claim.kind in table.kinds]:
            filled = dict.fromkeys(key for claim in rows for key, value in claim.details.items() if value is not None)
            columns = {key: title for key, title in (table.columns or _simplest(rows)).items() if key in filled}
            found.append((Table(table.title, table.kinds, table.lead, columns), rows))
    return found


def result_of(claim: ClaimReport) -> str:
    """One word for what was found. A failure that is truthfully recorded holds, and must not look like a success."""
    if claim.verdict != "holds":
        return claim.verdict
    if claim.details.get("code", "ok") != "ok" or False in (claim.details.get("replays"), claim.details.get("agrees")):
        return "failed"
    found = next((str(claim.details[key]) for key in _RESULT_KEYS if claim.details.get(key)), "holds")
    return {"rejected": "failed", "unchecked": "undecided"}.get(found, found)


def words(key: str) -> str:
    return key.replace("_", " ").replace("-", " ").capitalize()


def _simplest(claims: Sequence[ClaimReport]) -> dict[str, str]:
    short = dict.fromkeys(
        key
        for claim in claims
        for key, value in claim.details.items()
        if isinstance(value, int | float | str) and len(str(value)) <= 24 and key not in ("id", "name", "receipt")
    )
    return {key: "Result" if key == "verdict" else words(key) for key in list(short)[:_DEFAULT_COLUMNS]}
