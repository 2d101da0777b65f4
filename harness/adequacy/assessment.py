"""The result of a test, for programs and for people."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.adequacy import statistics
from harness.adequacy.receipts import FailingPlay, Terms
from harness.adequacy.schedule import Registered, gate_sizes
from harness.adequacy.statistics import Interval
from harness.adequacy.verdict import PAPER_GATE_GAMES, Arena, Arm, Rarity, Records, conclusion, judge
from harness.claims import Verdict
from harness.text import counted


@dataclass(frozen=True)
class GateResult:
    stage: str
    states: int
    wrong_states: int
    passed: bool
    exhausted: bool
    """It saw every state of the game."""
    error_bound: float | None
    """On the share of games of this sort in which a model that passed is wrong."""


@dataclass(frozen=True)
class Assessment:
    name: str
    id: str
    game: str
    model: str
    verdict: Verdict
    reason: str
    outcome: str
    play_cost: float | None
    interval: Interval | None
    simulations: int
    margin: float
    failing_play: FailingPlay | None
    gates: list[GateResult]
    arena: Arena | None
    rarity: Rarity | None
    terms: Terms
    other_attempts: int

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"{self.verdict}: {self.reason}"
        yield f"Scope: {self.game:.23} at {self.simulations:,} simulations a move, confidence {self.terms.confidence}."
        for gate in self.gates:
            whole = ", which is the whole game" if gate.exhausted else ""
            yield f"  {gate.stage:9}{gate.wrong_states:,} wrong of {counted(gate.states, 'state')}{whole}"
        if rarity := self.rarity:
            needed = f"; a gate needs {rarity.games_needed:,} to meet it" if rarity.games_needed else ""
            yield f"  rarity   {rarity.chance:.4f} {span(rarity.wilson, 4)} in {rarity.games:,} random games{needed}"
            if rarity.danger is not None:
                yield f"  danger   {rarity.danger:.3f} under a gate of {PAPER_GATE_GAMES} random games"
        if arena := self.arena:
            yield f"  model    {tally(arena.model)}"
            yield f"  fair     {tally(arena.fair)}"
            yield f"  cost     {self.play_cost:.3f}; Wilson {span(arena.wilson)}, by seed {span(arena.clustered)}"
        if play := self.failing_play:
            moves = " ".join(map(str, play.actions)) or "no action"
            yield f"{'The shortest' if play.shortest else 'The smallest found'} failing play, deal {play.deal}: {moves}"
            yield "Then, " + play.problem.replace("\n", "\\n") + "."
        others = counted(self.other_attempts, "other attempt")
        yield f"Recorded as {self.name}, outcome {self.outcome}; {others} with this model."


def span(interval: Interval, digits: int = 3) -> str:
    return f"[{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]"


def tally(arm: Arm) -> str:
    return f"{arm.wins:,} won, {arm.draws:,} drawn, {arm.losses:,} lost: {arm.score:.3f} {span(arm.wilson)}"


def assessment(test: Registered, records: Records, other_attempts: int) -> Assessment:
    plan, terms = test.plan, test.plan.terms
    judgement, gates = judge(terms, records), []
    for (stage, size), (job, record) in zip(((s, n) for s, n in gate_sizes(terms).items() if n), records, strict=False):
        if job.stage == stage:
            sampled = stage != "deep" and not record.failed
            bound = statistics.error_bound(size, float(terms.confidence)) if sampled else None
            passed = not record.failed
            gates.append(GateResult(stage, record.states, record.wrong_states, passed, record.exhausted, bound))
    arena = judgement.arena
    return Assessment(
        name=plan.name,
        id=test.entry.id,
        game=plan.game,
        model=plan.model,
        verdict=judgement.verdict,
        reason=judgement.reason,
        outcome=conclusion(test.entry.id, plan, judgement).outcome,
        play_cost=float(arena.exact_cost) if arena else None,
        interval=arena.interval if arena else None,
        simulations=terms.simulations,
        margin=float(terms.margin),
        failing_play=judgement.failure,
        gates=gates,
        arena=arena,
        rarity=judgement.rarity,
        terms=terms,
        other_attempts=other_attempts,
    )
