"""Intervals, rarity, danger and coverage."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from scipy import special

Interval = tuple[float, float]


def wilson(score: float, games: int, confidence: float = 0.95) -> Interval:
    z = float(special.ndtri((1 + confidence) / 2))
    centre, reach = score + z * z / (2 * games), z * math.sqrt(score * (1 - score) / games + (z / (2 * games)) ** 2)
    return max(0.0, (centre - reach) / (1 + z * z / games)), min(1.0, (centre + reach) / (1 + z * z / games))


def wilson_difference(first: float, second: float, games: int, confidence: float = 0.95) -> Interval:
    """Newcombe's interval for `first` less `second`, from the Wilson interval of each."""
    (low_one, high_one), (low_two, high_two) = wilson(first, games, confidence), wilson(second, games, confidence)
    down, up = math.hypot(first - low_one, high_two - second), math.hypot(high_one - first, second - low_two)
    return first - second - down, first - second + up


def clustered(by_seed: Sequence[float], confidence: float = 0.95) -> Interval:
    """Student's interval, with each seed as one observation."""
    t = float(special.stdtrit(len(by_seed) - 1, (1 + confidence) / 2))
    reach = t * stdev(by_seed) / math.sqrt(len(by_seed))
    return fmean(by_seed) - reach, fmean(by_seed) + reach


def upper_bound(events: int, games: int, confidence: float = 0.95) -> float:
    """Clopper and Pearson's exact one-sided bound on a chance."""
    return 1.0 if events >= games else float(special.betaincinv(events + 1, games - events, confidence))


def miss_chance(rarity: float, games: int) -> float:
    """That no game of a random gate shows the flaw."""
    return float((1 - rarity) ** games)


def danger(cost: float, rarity: float, games: int) -> float:
    return cost * miss_chance(rarity, games)


def games_needed(rarity: float, confidence: float = 0.95) -> int:
    """For a gate to meet, with this confidence, a flaw that one game shows with chance `rarity`."""
    return 1 if rarity >= 1 else math.ceil(math.log1p(-confidence) / math.log1p(-rarity))


def error_bound(games: int, confidence: float = 0.95, *, share: float = 1, bits: int | None = None) -> float:
    """In how many games of one sort a model that passed `games` can still err, if `share` of them were of that sort.

    `bits` is the length of a model that was fitted to those same games.
    """
    surprise = -math.log1p(-confidence) + (0 if bits is None else (bits + 1) * math.log(2))
    return min(1.0, surprise / (share * games))


def least_reach(deals: int, branching: int, depth: int) -> float:
    """A floor under the chance that a random game reaches any one information set."""
    return math.exp(-depth * math.log(branching)) / deals


def unseen_chance(sets: int, reach: float, games: int) -> float:
    """A bound on the chance that random games leave some information set unseen."""
    return min(1.0, sets * math.exp(-games * reach))


def games_to_cover(sets: int, reach: float, confidence: float = 0.95) -> int:
    return math.ceil(math.log(sets / (1 - confidence)) / reach)
