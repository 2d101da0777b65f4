"""Registers a synthesis, runs it through the meter, and has its model tested."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from harness import sandbox
from harness.adequacy.assessment import Assessment, tally
from harness.adequacy.book import Book
from harness.adequacy.jobs import Code, Trial
from harness.adequacy.referee import Referee
from harness.adequacy.settings import read_code, settings_from
from harness.adequacy.synthesis.procedure import Procedure
from harness.adequacy.synthesis.receipts import Method, Round, Synthesis, SynthesisEnd
from harness.adequacy.synthesis.recheck import Recorded, request, whole
from harness.adequacy.verdict import Arm, arm_of
from harness.claims import Verdict
from harness.llm.meter import Ledgered, Meter
from harness.llm.prices import MAX_PRICES_BYTES, Prices
from harness.llm.receipts import NANOUSD
from harness.llm.secrecy import Redactor
from harness.llm.transcript import Transcript
from harness.llm.upstream import Upstream
from harness.progress import Progress, silent
from harness.runs.receipts import salted, unsalted
from harness.runs.register import anchor_if_possible
from harness.runs.terms import MAX_FILE_BYTES, convert, nanousd
from harness.runs.workspace import Workspace
from harness.text import decode, read_limited
from ledger.anchors.outposts import anchor
from ledger.receipts import Blob, Entry
from ledger.writer import Ledger

USUAL_METHOD = {"max_tokens": 8000, "repairs": 5, "shown_games": 40, "own_play_games": 0, "baseline_games": 0}


@dataclass(frozen=True)
class Synthesized:
    id: str
    verdict: Verdict
    code: str
    rounds: tuple[Round, ...]
    baseline: Arm | None
    """The model's planner against the LLM as a player."""
    cut_short: bool
    usd: float
    test: Assessment

    def __str__(self) -> str:
        lines = [
            f"Round {n}: {r.wrong_states:,} wrong of {r.states:,} shown states" for n, r in enumerate(self.rounds, 1)
        ]
        if self.baseline:
            lines.append(f"Against the LLM as a player: {tally(self.baseline)}, {self.baseline.forfeits} by forfeit")
        lines.append(f"Spent ${self.usd:.4f}{', and the cap cut it short' if self.cut_short else ''}.")
        return "\n".join([*lines, str(self.test)])


def synthesize(
    workspace: Workspace,
    game: str | Path,
    rules: Path | str,
    *,
    usd: Decimal | str | int,
    prices: Path | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Synthesized:
    """The settings are the fields of `Method` and of `Settings`. Asking again resumes, and pays for nothing twice."""
    given = {key: value for key, value in settings.items() if value is not None}
    method = convert(USUAL_METHOD | {key: given.pop(key) for key in Method.__struct_fields__ if key in given}, Method)
    truth, text = read_code(game), decode(read_limited(Path(rules), MAX_FILE_BYTES), rules).replace("\r\n", "\n")
    procedure = Procedure(truth, Redactor()(text.encode()).decode(), method, settings_from(given).terms(truth))
    cap = nanousd(convert({"usd": usd}, _Cap).usd, "usd")
    listed = Prices.parse(read_limited(prices, MAX_PRICES_BYTES), prices) if prices else Prices.shipped()
    _preflight(procedure, listed)
    with workspace.writer() as log:
        entry = _register(log, procedure, cap)
        with workspace.running(entry.id[:16]):
            log.refresh()
            ended = any(end.receipt.synthesis == entry.id for end in log.entries(SynthesisEnd))
            anchor(log)
            meter = _meter(log, entry.id, cap, method.llm, listed)

            def live(prompt: str) -> str:
                from harness.llm.client import Client

                return whole(Client(meter).create(**request(method, prompt)).text)  # type: ignore[arg-type]

            replies = Recorded(Transcript.read(log, meter.account), method, None if ended else live)
            code, course = procedure.follow(replies, progress)
            test = Book(workspace, log).assess(Trial(truth, Code.of(code), procedure.terms), "synthesized", progress)
            if not ended:
                log.append(SynthesisEnd(synthesis=entry.id, test=test.id, record=Blob(msgspec.json.encode(course))))
                anchor_if_possible(log)
        baseline = arm_of(course.baseline, float(procedure.terms.confidence)) if course.baseline else None
        spent = meter.balance.nanousd / NANOUSD
    return Synthesized(entry.id, test.verdict, code, course.rounds, baseline, course.cut_short, spent, test)


class _Cap(msgspec.Struct):
    usd: Decimal


def _preflight(procedure: Procedure, prices: Prices) -> None:
    """Before anything is recorded or paid for: the price, the key, the reference and the sandbox."""
    Upstream.from_environment(prices.of(procedure.method.llm).provider)
    with procedure.game.opened() as truth:
        Referee(truth, 1, 1)
    sandbox.require()


def _register(log: Ledger, procedure: Procedure, cap: int) -> Entry[Synthesis]:
    rules, stated = procedure.rules.encode(), (procedure.game.as_reference, procedure.method, cap, procedure.terms)
    with log.locked():
        for entry in log.entries(Synthesis):
            earlier = entry.receipt
            same = (earlier.game, earlier.method, earlier.cap_nanousd, earlier.terms) == stated
            if same and unsalted(log.blob(entry.position, earlier.rules)) == rules:
                return entry
        game, method, _, terms = stated
        return log.append(Synthesis(game=game, rules=salted(rules), method=method, cap_nanousd=cap, terms=terms))


def _meter(log: Ledger, owner: str, cap: int, llm: str, prices: Prices) -> Meter:
    if accounts := Ledgered(log).owned_by(owner):
        return Meter(log, accounts[0].entry.id)
    return Meter.open(log, owner, cap_nanousd=cap, models=[llm], prices=prices)
