"""Chooses the game version and the mode for a recording, recovers its moves, and replays it."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from harness.games.catalogue import catalogue
from harness.games.identity import Game, short_id
from harness.games.library import Library
from harness.games.moves import RESET
from harness.games.verdict import Mode
from harness.progress import Progress, silent
from harness.recordings.infer import Guess, infer
from harness.recordings.model import Recording
from harness.recordings.replay import Replayed, replay
from ledger.errors import BadInput, CannotCheck, Refused


@dataclass(frozen=True)
class Judged:
    game: Game
    mode: Mode
    guesses: list[Guess]
    replayed: Replayed
    borrowed: bool = False
    """The lost moves came from another recording."""


def version_for(library: Library, named: str, on_current: bool) -> Game:
    """The version that a recording names, or the current one if it names none."""
    short, official = short_id(named), catalogue().named(named)
    copies = library.copies_of(named)
    try:
        if official and (on_current or named.lower() in (official.id, short.lower())):
            return library.find(short if on_current else named)
        if copies:
            return copies[0].load() if official else library.find(named)
        if not on_current and (official or library.copies_of(short)):
            raise CannotCheck(
                f"It was recorded on {named}, a version that is not at hand. "
                "Give that version with --games, or replay it on the current one with --on-current."
            )
        return library.find(short)
    except (BadInput, Refused) as error:
        raise CannotCheck(str(error)) from error


def judge(
    game: Game,
    recording: Recording,
    mode: Mode | None = None,
    siblings: Sequence[Recording] = (),
    progress: Progress = silent,
) -> Judged:
    """Recordings do not give their mode. Without one, it is practice, unless competition explains more."""
    first = _under(game, recording, mode or "practice", siblings, progress)
    if mode or not (divergence := first.replayed.divergence):
        return first
    if not recording.lost and not any(row.move == RESET for row in recording.rows):
        return first
    second = _under(game, recording, "competition", siblings, progress)
    return first if (other := second.replayed.divergence) and other.at <= divergence.at else second


def explaining_version(library: Library, tried: Game, recording: Recording, mode: Mode | None) -> str | None:
    """Another version at hand on which the whole recording replays."""
    seen = {tried.identity.sha256}
    for copy in library.copies_of(short_id(tried.identity.id)):
        with contextlib.suppress(BadInput, CannotCheck):
            if (game := copy.load()).identity.sha256 not in seen:
                seen.add(game.identity.sha256)
                if not judge(game, recording, mode).replayed.divergence:
                    return game.identity.id
    return None


def _under(game: Game, recording: Recording, mode: Mode, siblings: Sequence[Recording], progress: Progress) -> Judged:
    if not recording.lost:
        return Judged(game, mode, [], replay(game, recording, mode))
    for sibling in siblings:
        if (sibling.game, len(sibling.rows)) == (recording.game, len(recording.rows)):
            pairs = zip(recording.rows, sibling.rows, strict=True)
            guesses = [Guess(row.at, other.move) for row, other in pairs if row.move is None and other.move]
            if not (replayed := replay(game, recording, mode, [guess.move for guess in guesses])).divergence:
                return Judged(game, mode, guesses, replayed, borrowed=True)
    guesses = infer(game, recording, mode, progress=progress)
    return Judged(game, mode, guesses, replay(game, recording, mode, [guess.move for guess in guesses]))
