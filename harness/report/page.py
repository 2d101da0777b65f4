"""The report as one HTML document, which loads nothing."""

import functools
import shlex
import time
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from harness import __version__
from harness.audit.auditor import ClaimReport
from harness.llm.receipts import dollars
from harness.report import blocks, models, spend, tables, wording
from harness.report.record import Record
from harness.report.story import Story
from harness.text import counted
from ledger.tree import BLOCK

MARKER = '<!doctype html>\n<html lang="en" data-proofbook="report">'
BLOCK_BYTES, MOST_BLOCKS = 3_000_000, 64
"""The most that one file holds of the log. `--live` serves the others."""
ROWS = 300
"""Of each table. The list of claims has them all."""
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("log.js", "claims.js", "viewer.js", "thumbnails.js", "main.js")
_MAX_DETAIL_BYTES = 4000
_CHECKED_WITH_OTHERS = ("log", *tables.SUPPORTING)
"""`audit --only` refuses these."""


def packed_blocks(record: Record, budget: int) -> dict[int, bytes]:
    """The newest blocks that fit."""
    packed = {}
    for block in range(len(record.roots))[::-1][:MOST_BLOCKS]:
        data = blocks.pack(record, block)
        if (budget := budget - len(data)) < 0:
            break
        packed[block] = data
    return packed


def log_data(record: Record, checkpoint: str | None, key: str | None) -> dict[str, Any]:
    runs = record.registry.runs
    plays = [
        {
            **vars(play),
            "blocks": list(play.blocks.items()),
            "name": f"{run.registered.receipt.name}, run {run.start.receipt.attempt}",
            "baselines": game.receipt.baselines if (game := run.registered.games.get(play.game)) else (),
        }
        for play in record.plays.values()
        if (run := runs.get(play.run))
    ]
    roots = [root.hex() for root in record.roots]
    return {"size": record.size, "block": BLOCK, "roots": roots, "checkpoint": checkpoint, "key": key, "plays": plays}


def render(story: Story, command: wording.Command, packed: Mapping[int, bytes], *, edition: int = 0) -> str:
    """`edition` counts the audits of a live report, and is 0 for a file."""
    audit, record, live = story.audit, story.record, edition > 0
    absent = [c.receipt for c in audit.claims if c.receipt is not None and c.receipt // BLOCK not in packed]
    data = {
        "live": live,
        "edition": edition,
        "audited": audit.receipts,
        "evidence": command.evidence,
        "claims": [_claim_data(claim, command.line) for claim in audit.claims],
        "log": record and log_data(record, audit.checkpoint, audit.key),
        "cited": _cited(record, absent) if record and not live else {},
    }
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    return (
        _templates()
        .get_template("page.html")
        .render(
            story=story,
            audit=audit,
            record=record,
            command=command.line,
            live=live,
            index={claim.id: number for number, claim in enumerate(audit.claims)},
            sections=tables.sections(audit.claims),
            grid_of=functools.partial(models.grid, record),
            chart=record and spend.chart(record),
            made=time.time_ns() // 1000,
            # No "<" is left, so no text from the evidence can end the element that holds it.
            data=msgspec.json.encode(data, enc_hook=str).decode().replace("<", "\\u003c"),
            packed={block: b64encode(content).decode() for block, content in packed.items()},
            style=(_ASSETS / "report.css").read_text("utf-8"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )


def _claim_data(claim: ClaimReport, command: str) -> dict[str, Any]:
    only = "" if claim.kind in _CHECKED_WITH_OTHERS else f" --only {shlex.quote(claim.id)}"
    details = {
        key: value
        for key, value in claim.details.items()
        if value is not None and len(msgspec.json.encode(value, enc_hook=str)) <= _MAX_DETAIL_BYTES
    }
    supporting = claim.kind in tables.SUPPORTING or claim.kind == "play"
    return {**vars(claim), "details": details, "command": command + only, "supporting": supporting}


def _cited(record: Record, positions: list[int]) -> dict[int, str]:
    lines = functools.lru_cache(1)(record.lines)
    return {p: lines(p // BLOCK)[p % BLOCK].decode() for p in sorted(positions[:2000]) if p < record.size}


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": wording.figure, "when": wording.when, "dollars": dollars, "counted": counted}
    environment.filters |= {"result": tables.result_of, "foremost": tables.foremost, "tally": wording.tally}
    environment.globals |= {"ANCHORS": wording.ANCHORS, "ROWS": ROWS, "VERSION": __version__, "spend": spend}
    return environment
