"""Compares a scorecard of the ARC service or toolkit with replayed recordings. No I/O."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from harness.claims import Verdict, weakest
from harness.games.identity import GameId, Identity, short_id
from harness.recordings.model import Label
from harness.text import counted

Score = Annotated[float, Meta(ge=0, le=1e9)]


class CardRun(Struct, frozen=True, omit_defaults=True):
    guid: Label | None = None
    score: Score | None = None
    levels_completed: int | None = None
    actions: int | None = None
    level_actions: tuple[int, ...] | None = None
    level_baseline_actions: tuple[int, ...] | None = None


class CardGame(Struct, frozen=True):
    id: GameId
    score: Score
    levels_completed: int
    actions: int
    runs: tuple[CardRun, ...] = ()


class Scorecard(Struct, frozen=True):
    """Only these fields are stored, so a key or a note in the file stays out of the ledger."""

    score: Score
    environments: Annotated[tuple[CardGame, ...], Meta(max_length=4096)]
    competition_mode: bool | None = None
    total_levels_completed: int | None = None
    total_actions: int | None = None

    @staticmethod
    def sniff(document: Any) -> "Scorecard | None":
        is_one = isinstance(document, dict) and "environments" in document and "score" in document
        return msgspec.convert(document, Scorecard, strict=False) if is_one else None


@dataclass(frozen=True)
class Played:
    """A recording that replays to its end."""

    game: Identity
    named: str
    guid: str
    has_opening: bool
    levels_completed: int
    actions: int
    level_actions: tuple[int, ...]
    score: float


@dataclass(frozen=True)
class Difference:
    game: str
    """Or "total"."""
    verdict: Verdict
    """`holds` for a difference with an innocent cause."""
    reason: str


def compare(card: Scorecard, played: Sequence[Played]) -> list[Difference]:
    found = [difference for game in card.environments for difference in _compare_game(card, game, played)]
    games = card.environments
    if not games:
        return [Difference("total", Verdict.UNCHECKED, "The card lists no game.")]
    if len({game.id.lower() for game in games}) < len(games):
        found.append(Difference("total", Verdict.REJECTED, "The card lists a game twice."))
    for where, name, stated, parts, combine in _totals(card):
        known = [part for part in parts if part is not None]
        if stated is not None and known and len(known) == len(parts) and not _same(stated, summed := combine(known)):
            found.append(Difference(where, Verdict.REJECTED, f"The card has {name} {stated}; its parts give {summed}."))
    return found


def _totals(card: Scorecard) -> Iterator[tuple[str, str, float | None, list[Any], Callable[[list[Any]], float]]]:
    """Each figure of the card that must follow from others on it."""
    games = card.environments
    yield "total", "score", card.score, [game.score for game in games], statistics.fmean
    yield "total", "levels", card.total_levels_completed, [game.levels_completed for game in games], sum
    yield "total", "actions", card.total_actions, [game.actions for game in games], sum
    for game in games:
        yield game.id, "score", game.score, [run.score for run in game.runs], max
        yield game.id, "levels", game.levels_completed, [run.levels_completed for run in game.runs], max
        yield game.id, "actions", game.actions, [run.actions for run in game.runs], sum


def verdict_of(differences: Sequence[Difference]) -> Verdict:
    return weakest([Verdict.HOLDS, *(difference.verdict for difference in differences)])


def plays_of(game: CardGame, played: Sequence[Played]) -> list[Played]:
    """The recordings of this version, each instance once. If some carry the card's guids, only those."""
    name, guids = game.id.lower(), {run.guid for run in game.runs if run.guid}
    same = [p for p in played if name == p.game.id.lower() or name == p.named.lower() == short_id(p.game.id.lower())]
    return list({play.guid: play for play in same if play.guid in guids}.values()) or same


def _compare_game(card: Scorecard, game: CardGame, played: Sequence[Played]) -> Iterator[Difference]:
    if not (plays := plays_of(game, played)):
        if game.actions or game.score or game.levels_completed:
            kin = [play.game.id for play in played if short_id(play.game.id) == short_id(game.id)]
            hint = f" One was replayed on {kin[0]}, which is another version." if kin else ""
            yield Difference(game.id, Verdict.UNCHECKED, f"No recording of it was replayed to its end.{hint}")
        return
    if len(plays) != (instances := len({run.guid for run in game.runs}) or 1):
        reason = f"The card has {counted(instances, 'instance')} of it, and {len(plays)} were replayed."
        yield Difference(game.id, Verdict.UNCHECKED, reason)
        return
    yield from _compare_counts(card, game, plays)
    if not _same(game.score, score := max(play.score for play in plays)):
        reason, ours = f"The card has score {game.score}, the replay {score}.", plays[0].game.baselines
        if theirs := {run.level_baseline_actions for run in game.runs} - {None, (), ours}:
            yield Difference(game.id, Verdict.UNCHECKED, f"{reason} It used baselines {theirs.pop()}, not {ours}.")
        else:
            yield Difference(game.id, Verdict.REJECTED, reason)


def _compare_counts(card: Scorecard, game: CardGame, plays: Sequence[Played]) -> Iterator[Difference]:
    levels, actions = max(p.levels_completed for p in plays), sum(p.actions for p in plays)
    if levels != game.levels_completed:
        reason = f"The card has {counted(game.levels_completed, 'level')}, the replay {levels}."
        yield Difference(game.id, Verdict.REJECTED, reason)
    best = max(plays, key=lambda play: play.score)
    # Competition mode charges a RESET straight after the opening one, which a recording without its opening omits.
    extras = (0, 1) if card.competition_mode and not best.has_opening else (0,)
    done = best.level_actions
    fitting = [(done[0] + extra, *done[1:]) for extra in extras] if done else [()]
    stated = [run.level_actions for run in game.runs if run.level_actions]
    fits = [counts for counts in stated if counts[: len(done)] in fitting]
    if stated and not fits:
        yield Difference(game.id, Verdict.REJECTED, f"No play on the card has the replay's level_actions, {done}.")
    if actions != game.actions:
        reason = f"The card has {game.actions} actions, the replay {actions}."
        if game.actions - actions in extras:
            yield Difference(game.id, Verdict.HOLDS, f"{reason} The card charges a second opening RESET.")
        elif game.actions > actions and len(game.runs) == len(fits) == 1 and any(fits[0][len(done) :]):
            yield Difference(
                game.id, Verdict.HOLDS, f"{reason} The recording stops early, in a level that was not won."
            )
        else:
            yield Difference(game.id, Verdict.REJECTED, reason)


def _same(stated: float, found: float) -> bool:
    """Cards are worked out in floating point."""
    return stated == found or (isinstance(found, float) and math.isclose(stated, found, rel_tol=0, abs_tol=1e-9))
