"""Compares a scorecard of the ARC service or toolkit with replayed recordings. No I/O."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from harness.claims import Verdict, weakest
from harness.games.identity import GameId, Identity, short_id
from harness.recordings.model import Label

Score = Annotated[float, Meta(ge=0, le=1e9)]


class CardRun(Struct, frozen=True, omit_defaults=True):
    guid: Label | None = None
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
    for name, stated, summed in (
        ("score", card.score, math.fsum(game.score for game in games) / len(games)),
        ("levels", card.total_levels_completed, sum(game.levels_completed for game in games)),
        ("actions", card.total_actions, sum(game.actions for game in games)),
    ):
        if stated is not None and not _same(stated, summed):
            found.append(
                Difference("total", Verdict.REJECTED, f"The card has {name} {stated}; its games give {summed}.")
            )
    return found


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
        reason = f"The card has {instances} instance(s) of it, and {len(plays)} were replayed."
        yield Difference(game.id, Verdict.UNCHECKED, reason)
        return
    levels, actions = max(p.levels_completed for p in plays), sum(p.actions for p in plays)
    if levels != game.levels_completed:
        yield Difference(
            game.id, Verdict.REJECTED, f"The card has {game.levels_completed} level(s), the replay {levels}."
        )
    if actions != game.actions:
        reason = f"The card has {game.actions} actions, the replay {actions}."
        if card.competition_mode and game.actions == actions + 1 and not plays[0].has_opening:
            cause = "The recording leaves out the opening, where competition mode charges a second RESET."
            yield Difference(game.id, Verdict.HOLDS, f"{reason} {cause}")
        else:
            yield Difference(game.id, Verdict.REJECTED, reason)
    if not _same(game.score, score := max(play.score for play in plays)):
        reason, ours = f"The card has score {game.score}, the replay {score}.", plays[0].game.baselines
        if theirs := {run.level_baseline_actions for run in game.runs} - {None, (), ours}:
            yield Difference(game.id, Verdict.UNCHECKED, f"{reason} It used baselines {theirs.pop()}, not {ours}.")
        else:
            yield Difference(game.id, Verdict.REJECTED, reason)


def _same(stated: float, found: float) -> bool:
    """Cards are worked out in floating point."""
    return stated == found or (isinstance(found, float) and math.isclose(stated, found, rel_tol=0, abs_tol=1e-9))
