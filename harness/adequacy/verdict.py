"""What the records of a test add up to. No I/O.

A model holds only by the bound on paired games that differ, never by its score. Its planner runs in its own process,
where it could play better than its rules allow; but then its games would differ from the truth's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

import msgspec

from harness.adequacy import statistics
from harness.adequacy.receipts import Adequate, Conclusion, FailingPlay, Job, Plan, Played, Record, Terms
from harness.adequacy.schedule import VARIABLES
from harness.adequacy.statistics import Interval
from harness.claims import Verdict
from harness.expr import exact
from harness.runs.outcome import decide, parse_condition
from harness.runs.receipts import Outcome
from harness.text import counted

PAPER_GATE_GAMES = 40
Records = Sequence[tuple[Job, Record]]


@dataclass(frozen=True)
class Arm:
    wins: int
    draws: int
    losses: int
    forfeits: int
    score: float
    wilson: Interval
    distinct_games: int


@dataclass(frozen=True)
class Arena:
    games: int
    """In each arm."""
    model: Arm
    fair: Arm
    exact_cost: Fraction
    wilson: Interval
    clustered: Interval
    differing: int | None
    """Paired games in which the two planners did not make the same moves."""
    bound: float
    """On the share of games that differ, and so on the cost either way."""

    @property
    def interval(self) -> Interval:
        """Wide enough for both intervals, and no wider than the bound."""
        low, high = min(self.wilson[0], self.clustered[0]), max(self.wilson[1], self.clustered[1])
        return max(low, -self.bound), min(high, self.bound)


@dataclass(frozen=True)
class Rarity:
    games: int
    flawed: int
    chance: float
    wilson: Interval
    games_needed: int | None
    danger: float | None
    """Under the paper's gate of 40 random games."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    failure: FailingPlay | None
    arena: Arena | None
    rarity: Rarity | None


def parse_record(job: Job, data: bytes) -> Record:
    try:
        record = msgspec.json.decode(data, type=Record)
    except (ValueError, RecursionError) as error:
        Adequate.RERUN.fail(f"The record of the {job} is malformed: {error}.")
    if not len(record.model) == len(record.fair) == job.games:
        Adequate.SCHEDULE.fail(f"The record of the {job} has arms of {len(record.model)} and {len(record.fair)} games.")
    return record


def judge(terms: Terms, records: Records) -> Judgement:
    arena = _arena(terms, records) if any(job.stage == "arena" for job, _ in records) else None
    rarity = next((_rarity(terms, record, arena) for job, record in records if job.stage == "rarity"), None)
    return Judgement(*_decide(terms, records, arena, rarity), arena, rarity)


def _decide(
    terms: Terms, records: Records, arena: Arena | None, rarity: Rarity | None
) -> tuple[Verdict, str, FailingPlay | None]:
    margin = float(terms.margin)
    pairs = [pair for _, record in records for pair in zip(record.model, record.fair, strict=True)]
    # 1. No gate found a wrong state,
    if found := [(job, record.failure) for job, record in records if record.failure]:
        shortest = min((failure for _, failure in found), key=lambda failure: len(failure.actions))
        return Verdict.REJECTED, f"The {found[0][0]} found a state on which the model is wrong.", shortest
    if rarity and rarity.flawed:
        return Verdict.REJECTED, f"It is wrong in {rarity.flawed:,} of {rarity.games:,} random games.", None
    # 2. the model never crashed or played an illegal move,
    if forfeits := [FailingPlay(game.deal, game.actions, f"the model {game.fault}") for game, _ in pairs if game.fault]:
        return Verdict.REJECTED, f"It forfeited {counted(len(forfeits), 'arena game')}.", _shortest(forfeits)
    if not arena:
        return Verdict.UNCHECKED, "No wrong state was found, but with no arena nothing bounds its play cost.", None
    # 3. and its cost is bounded by the margin.
    cost = "its play cost is {:.3f} [{:.3f}, {:.3f}]".format(float(arena.exact_cost), *arena.interval)
    if arena.bound <= margin:
        alike = f"Its planner played as the truth's did in {arena.games - (arena.differing or 0):,} of {arena.games:,}"
        return Verdict.HOLDS, f"{alike} games, so {cost}, within the margin of {terms.margin}.", None
    if arena.interval[0] > margin:
        worse = [_parting(game, fair, terms) for game, fair in pairs if game.points < fair.points]
        return Verdict.REJECTED, f"In the arena {cost}, above the margin of {terms.margin}.", _shortest(worse)
    pairing = "its arms are not paired" if arena.differing is None else f"{arena.differing:,} paired games differ"
    return Verdict.UNCHECKED, f"In the arena {cost} and {pairing}, which leaves a margin of {margin} unsettled.", None


def _shortest(plays: Sequence[FailingPlay]) -> FailingPlay:
    return min(plays, key=lambda play: len(play.actions))


def _parting(game: Played, fair: Played, terms: Terms) -> FailingPlay:
    for ply, (chosen, right) in enumerate(zip(game.actions, fair.actions, strict=False)):
        if chosen != right and terms.arms == "paired":
            problem = f"the model's planner plays {chosen} where the truth's plays {right}, and fares worse"
            return FailingPlay(game.deal, game.actions[:ply], problem)
    return FailingPlay(game.deal, game.actions, "the model's planner has not won")


def arm_of(games: Sequence[Played], confidence: float) -> Arm:
    losses, draws, wins = (sum(game.points == points for game in games) for points in range(3))
    score, forfeits = (wins + draws / 2) / len(games), sum(bool(game.fault) for game in games)
    return Arm(wins, draws, losses, forfeits, score, statistics.wilson(score, len(games), confidence), len(set(games)))


def _arena(terms: Terms, records: Records) -> Arena:
    confidence, by_seed = float(terms.confidence), dict[int, list[tuple[Played, Played]]]()
    for job, record in records:
        if job.stage == "arena":
            by_seed.setdefault(job.seed, []).extend(zip(record.model, record.fair, strict=True))
    pairs = [pair for seed in by_seed.values() for pair in seed]
    model, fair = (arm_of(games, confidence) for games in zip(*pairs, strict=True))
    differing = sum(game != twin for game, twin in pairs) if terms.arms == "paired" else None
    costs = [fmean(twin.points - game.points for game, twin in seed) / 2 for seed in by_seed.values()]
    return Arena(
        len(pairs),
        model,
        fair,
        Fraction(sum(twin.points - game.points for game, twin in pairs), 2 * len(pairs)),
        statistics.wilson_difference(fair.score, model.score, len(pairs), confidence),
        statistics.clustered(costs, confidence),
        differing,
        1.0 if differing is None else statistics.upper_bound(differing, len(pairs), confidence),
    )


def _rarity(terms: Terms, record: Record, arena: Arena | None) -> Rarity:
    games, confidence = terms.rarity_games, float(terms.confidence)
    chance = min(1.0, record.flawed_games / games)
    needed = statistics.games_needed(chance, confidence) if chance else None
    danger = statistics.danger(float(arena.exact_cost), chance, PAPER_GATE_GAMES) if arena else None
    return Rarity(games, record.flawed_games, chance, statistics.wilson(chance, games, confidence), needed, danger)


class _Measured(dict[str, Fraction]):
    def __missing__(self, name: str) -> Fraction:
        raise exact.Undefined(f"{name} was not measured.")


def _outcome(plan: Plan, judgement: Judgement) -> Outcome:
    values = _Measured({name: Fraction(judgement.verdict == name) for name in ("holds", "rejected")})
    if arena := judgement.arena:
        low, high = (Fraction(f"{end:.6f}") for end in arena.interval)
        values.update(play_cost=arena.exact_cost, cost_low=low, cost_high=high)
    if rarity := judgement.rarity:
        values.update(rarity=Fraction(rarity.flawed, rarity.games))
    target, falsifier = (parse_condition(text, VARIABLES) for text in (plan.target, plan.falsifier))
    return decide(target, falsifier, values)


def conclusion(plan_id: str, plan: Plan, judgement: Judgement) -> Conclusion:
    cost = str(judgement.arena.exact_cost) if judgement.arena else None
    return Conclusion(plan=plan_id, verdict=judgement.verdict.value, outcome=_outcome(plan, judgement), play_cost=cost)
