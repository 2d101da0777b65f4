"""The summaries that a run can end with, given its games, its budget and the scoring rule. No I/O.

Of the games themselves it assumes only that a level takes an action or more, and that the last level wins.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from harness.expr.tree import Node, apply
from harness.games.scoring import LEVEL_CAP, play_score
from harness.refute.goals import Goal, Point, Range
from harness.refute.tables import total
from harness.runs.outcome import Summary, parse_condition
from harness.runs.receipts import NANOUSD

_PACES = tuple(map(Fraction, ("1", "9/8", "5/4", "3/2", "2", "3", "5", "10")))
"""Multiples of a level's baseline at which the solver is told the exact score."""
_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class Course:
    """One game's levels."""

    levels: int
    baselines: Sequence[int]
    start: int = 0

    @property
    def left(self) -> int:
        return self.levels - self.start

    def play(self, levels: int, pace: Fraction, budget: int) -> list[int]:
        """The actions for each of so many levels: this multiple of its baseline, or its share of the budget."""
        baselines = self.baselines[self.start : self.levels][: min(levels, budget)]
        return [max(1, min(int(pace * baseline), budget // len(baselines))) for baseline in baselines]

    def score(self, level_actions: Sequence[int]) -> Fraction:
        return play_score([*[0] * self.start, *level_actions][: len(self.baselines)], self.baselines)


@dataclass(frozen=True)
class Outcomes:
    courses: Sequence[Course]
    budget: int
    nanousd: int
    practice: bool

    def summary(self, plays: Sequence[Sequence[int]], others: int = 0, resets: int = 0, nanousd: int = 0) -> Summary:
        """`plays` has the actions that each gained level took, and `others` those that gained none."""
        pairs = list(zip(self.courses, plays, strict=True))
        return Summary(
            levels_completed=sum(map(len, plays)),
            actions=sum(map(sum, plays)) + others,
            resets=resets,
            score=sum((course.score(play) for course, play in pairs if play), _ZERO) / len(pairs),
            games_won=sum(0 < len(play) == course.left for course, play in pairs),
            usd=Fraction(nanousd, NANOUSD),
        )

    def extremes(self) -> list[Summary]:
        """No move at all, the first level, and every level that the budget allows."""
        most = [[1] * min(course.left, self.budget) for course in self.courses]
        none: list[list[int]] = [[] for _ in most]
        return [self.summary(plays) for plays in (none, [most[0][:1], *none[1:]], most)]

    def samples(self) -> Iterator[Summary]:
        """Runs that get so far in each game, at a steady pace."""
        most = max(course.left for course in self.courses)
        for levels in sorted({1 + (most - 1) * share // 8 for share in range(9)}, reverse=True):
            for pace in _PACES:
                plays = [course.play(levels, pace, self.budget) for course in self.courses]
                yield from (self.summary(plays, nanousd=nanousd) for nanousd in sorted({0, self.nanousd}))

    def outline(self, conditions: Sequence[Node]) -> Goal:
        """Every run gives a point of this goal too. It knows less than `goal`, and stays small for many games."""
        best, actions = self.extremes()[-1], self.budget * len(self.courses)
        domain = {
            "levels_completed": Range(True, 0, best.levels_completed),
            "games_won": Range(True, 0, best.games_won),
            "score": Range(False, 0, best.score),
            "usd": Range(False, 0, Fraction(self.nanousd, NANOUSD)),
            **dict.fromkeys(("actions", "resets"), Range(True, 0, actions)),
        }
        rules = [
            "levels_completed + resets <= actions",
            "levels_completed > 0 or score == 0",
            f"levels_completed >= games_won * {min(course.left for course in self.courses)}",
            f"levels_completed <= games_won + {best.levels_completed - best.games_won}",
        ]
        return Goal.of(domain, [*map(parse_condition, rules), *conditions])

    def counts(self) -> Iterator[tuple[int, int]]:
        """Each pair of levels completed and games won that a run can end with."""
        winnable = sorted(course.left for course in self.courses if 0 < course.left <= self.budget)
        short_of_winning = sum(max(0, min(course.left - 1, self.budget)) for course in self.courses)
        for won in range(len(winnable) + 1):
            yield from ((levels, won) for levels in range(sum(winnable[:won]), short_of_winning + won + 1))

    def goal(self, conditions: Sequence[Node], *, scored: bool, exact: bool) -> Goal:
        """Every run gives a point of this goal. With `exact` it is the other way round: every point gives a run."""
        domain = {"resets": Range(True, 0), "nanousd": Range(True, 0, self.nanousd), "usd": Range(False)}
        domain |= {name: Range(True) for name in ("levels_completed", "actions", "games_won")}
        rules: list[Node] = []
        sums: dict[str, list[Node]] = {"levels_completed": [], "actions": [], "games_won": [], "score": []}
        for game, course in enumerate(self.courses):
            *levels, others = names = [*_level_names(game, course), f"others{game}"]
            domain |= dict.fromkeys(names, Range(True, 0, self.budget))
            gained = [apply("if", apply(">", level, _ZERO), _ONE, _ZERO) for level in levels]
            rules += [apply("<=", later, earlier) for earlier, later in pairwise(gained)]
            rules.append(apply("<=", total(names), Fraction(self.budget)))
            if levels and (exact or not self.practice):  # A won game takes no more actions.
                rules.append(apply("or", apply("==", levels[-1], _ZERO), apply("==", others, _ZERO)))
            sums["levels_completed"] += gained
            sums["actions"] += names
            sums["games_won"] += gained[-1:]
            if scored:
                domain |= {f"score_{level}": Range(False, 0, LEVEL_CAP) for level in levels}
                sums["score"].append(self._score(course, levels, gained, rules, exact))
        domain["score"] = Range(False, 0)
        rules += [apply("==", name, total(terms)) for name, terms in sums.items()]
        rules.append(apply("==", apply("*", "usd", Fraction(NANOUSD)), "nanousd"))
        spare: Node = apply("-", "actions", "levels_completed")
        if exact and self.practice:  # There a RESET is free unless an action came before it in the same level.
            spare = apply("max", _ZERO, apply("/", apply("-", spare, _slots(self.courses)), Fraction(2)))
        return Goal.of(domain, [*rules, apply("<=", "resets", spare), *conditions])

    def _score(self, course: Course, levels: list[str], gained: Sequence[Node], rules: list[Node], exact: bool) -> Node:
        earned, most = [], []
        baselines = course.baselines[course.start :]
        for weight, (level, done, baseline) in enumerate(
            zip(levels, gained, baselines, strict=False), course.start + 1
        ):
            score, known = f"score_{level}", {1, self.budget, *(int(pace * baseline) for pace in _PACES)} - {0}
            rules.append(apply("or", apply(">", level, _ZERO), apply("==", score, _ZERO)))
            for actions in map(Fraction, known):
                worth = min(Fraction(LEVEL_CAP), 100 * (baseline / actions) ** 2)
                rules.append(apply("or", apply("<", level, actions), apply("<=", score, worth)))
                if exact or not self.practice:  # There the score may come from a play that gained fewer levels.
                    slower = apply("or", apply("==", level, _ZERO), apply(">", level, actions))
                    rules.append(apply("or", slower, apply(">=", score, worth)))
            if exact:
                rules.append(apply("or", *(apply("==", level, Fraction(actions)) for actions in (0, *sorted(known)))))
            earned.append(apply("*", Fraction(weight), score))
            most.append(apply("*", Fraction(100 * weight * bool(baseline)), done))
        weights = max(1, sum(range(len(course.baselines) + 1)))
        return apply("/", apply("min", total(earned), total(most)), Fraction(weights * len(self.courses)))

    def run_of(self, point: Point) -> Summary:
        """Score a point of an exact goal again, with the code that scores runs."""
        taken = [[int(point[name]) for name in _level_names(*pair)] for pair in enumerate(self.courses)]
        others = sum(int(point[f"others{game}"]) for game in range(len(self.courses)))
        plays = [list(filter(None, play)) for play in taken]
        return self.summary(plays, others, int(point["resets"]), int(point["nanousd"]))


def _level_names(game: int, course: Course) -> list[str]:
    return [f"game{game}_level{level}" for level in range(course.left)]


def _slots(courses: Sequence[Course]) -> Node:
    return apply("+", "levels_completed", Fraction(len(courses)))
