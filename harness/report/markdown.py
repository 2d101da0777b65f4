"""The report in brief, for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from harness.claims import Verdict
from harness.llm.receipts import NANOUSD, dollars
from harness.markdown import table
from harness.report import tables
from harness.report.story import Story
from harness.report.wording import figure, tally

MARKER = "<!-- proofbook report -->"
MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""
_ROWS, _CELL_CHARACTERS = 25, 400
_SIGNS = {Verdict.HOLDS: "✅", Verdict.REJECTED: "❌", Verdict.UNCHECKED: "⚠️"}


def summary(story: Story, command: str) -> str:
    audit, counts = story.audit, story.counts
    parts = [
        f"{MARKER}\n## {_SIGNS[audit.verdict]} proofbook: {story.headline}",
        f"**{counts['holds']:,}** hold, **{counts['rejected']:,}** rejected, **{counts['unchecked']:,}** unchecked. "
        "A miss that is truthfully recorded holds too.",
        f"Anchor: **{audit.anchor}**. {story.anchoring}",
    ]
    if story.attempts[1:]:
        parts.append(f"Runs: {tally(attempt.shown for attempt in story.attempts)}.")
    if audit.attested:
        parts.append(f"Only attested: {'; '.join(attested.what for attested in audit.attested)}.")
    ending = f"Recompute it with {_quoted(command)}." + (f" The log's root is `{audit.root}`." if audit.root else "")
    for part in filter(None, _tables(story)):
        if sum(map(len, parts)) + len(part) > MAX_CHARACTERS:
            parts.append("The rest is in the HTML report.")
            break
        parts.append(part)
    return "\n\n".join([*parts, ending]) + "\n"


def _tables(story: Story) -> Iterator[str]:
    problems = [(c.verdict, _quoted(c.statement), _quoted(c.reason)) for c in story.problems]
    yield _table("What does not hold", ("Verdict", "Claim", "Why"), problems)
    yield _table(
        "Registrations",
        ("Name", "Target", "Outcome", "Levels", "Actions", "Score", "Spend", "Other attempts", "Notes"),
        list(_runs(story)),
    )
    for section, claims in tables.sections(story.audit.claims):
        rows = [(c.verdict, _quoted(tables.result_of(c)), _quoted(c.statement)) for c in claims]
        yield _table(section.title, ("Audit", "Result", "Claim"), rows)


def _runs(story: Story) -> Iterator[Sequence[str]]:
    for plan in story.plans:
        terms, withdrawn = plan.registered.receipt, ["Withdrawn."] * bool(plan.withdrawal)
        if not plan.attempts:
            state = "not run" if plan.claim.verdict == Verdict.HOLDS else f"**{plan.claim.verdict}**"
            yield _quoted(terms.name), _quoted(terms.target), state, *[""] * 5, " ".join(withdrawn)
        for attempt in plan.attempts:
            figures, notes = [""] * 5, withdrawn
            if (view := attempt.view) and attempt.claim.verdict == Verdict.HOLDS:
                figures = [*map(figure, (view.levels_completed, view.actions, view.score))]
                figures += [dollars(round(view.usd * NANOUSD)).replace("$", "\\$"), figure(view.other_attempts)]
                notes = [*withdrawn, *attempt.causes, *(f"Note: {caveat}." for caveat in view.caveats)]
                if diagnosis := story.diagnoses.get(view.run):
                    notes.append(f"Cause: {_quoted(diagnosis.details['cause'])}.")
            yield _quoted(attempt.label), _quoted(terms.target), f"**{attempt.shown}**", *figures, " ".join(notes)


def _table(title: str, header: Sequence[str], rows: Sequence[Iterable[str]]) -> str:
    rest = [f"\nAnd {len(rows) - _ROWS:,} more."] if len(rows) > _ROWS else []
    return "\n".join([f"### {title}\n", table(header, rows[:_ROWS]), *rest]) if rows else ""


def _quoted(text: str) -> str:
    """A code span, in which nothing is markup, a link or a mention."""
    flat = "".join(c if c.isprintable() else " " for c in text[:_CELL_CHARACTERS]) + "…" * (
        len(text) > _CELL_CHARACTERS
    )
    fence = "`" * (1 + max(map(len, re.findall("`+", flat)), default=0))
    gap = " " * ("`" in flat or not flat)
    return f"{fence}{gap}{flat.replace('|', '¦')}{gap}{fence}"
