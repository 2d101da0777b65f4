"""What `import` says of recordings and scorecards."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.claims import Verdict
from harness.games.scoring import fraction_value
from harness.recordings.files import Source
from harness.recordings.infer import Guess
from harness.recordings.judge import Judged
from harness.recordings.scorecard import Difference
from harness.text import counted


@dataclass(kw_only=True)
class Play:
    """One recording. The figures are the engine's, up to any divergence, and None if it was not replayed."""

    file: Path
    dialect: str
    game: str
    recorded_game: str
    guid: str
    pre_registered: bool = False
    verdict: Verdict
    reason: str
    moves: int
    mode: str | None = None
    state: str | None = None
    levels_completed: int | None = None
    actions: int | None = None
    resets: int | None = None
    plays: int | None = None
    level_actions: tuple[int, ...] | None = None
    score: float | None = None
    frames: int = 0
    diverges_at: int | None = None
    explained_by: str | None = None
    inferred: list[Guess] = field(default_factory=list)
    ambiguous: int = 0
    receipt: int | None = None


@dataclass(kw_only=True)
class Card:
    file: Path
    verdict: Verdict
    score: float
    """As the card states it."""
    games: int
    score_on_all_public_games: float | None
    """The card's own figures, with 0 for each public game that it leaves out."""
    differences: list[Difference]
    receipt: int | None = None


@dataclass(frozen=True)
class Imports:
    verdict: Verdict
    plays: list[Play]
    scorecard: Card | None
    skipped: list[Path]
    unreadable: list[str]
    pre_registered: bool = False


def unchecked_play(source: Source, reason: str) -> Play:
    recording = source.recording
    return Play(
        file=source.path,
        dialect=recording.dialect,
        game=recording.game,
        recorded_game=recording.game,
        guid=recording.guid,
        verdict=Verdict.UNCHECKED,
        reason=reason,
        moves=len(recording.rows),
    )


def judged_play(source: Source, judged: Judged, explained_by: str | None) -> Play:
    play, replayed, result = unchecked_play(source, ""), judged.replayed, judged.replayed.result
    play.game, play.mode, play.state, play.frames = (
        judged.game.identity.id,
        judged.mode,
        replayed.state,
        replayed.frames,
    )
    play.levels_completed, play.actions, play.resets = result.levels_completed, result.actions, result.resets
    play.plays, play.level_actions, play.score = result.plays, result.level_actions, fraction_value(result.score)
    play.inferred, play.explained_by = judged.guesses, explained_by
    play.ambiguous = 0 if judged.borrowed else sum(guess.ambiguous for guess in judged.guesses)
    if divergence := replayed.divergence:
        play.verdict, play.diverges_at = Verdict.REJECTED, divergence.at
        version = f"All of it replays on {explained_by}." if explained_by else "No other version at hand explains it."
        notes = [divergence.reason, version]
    else:
        play.verdict = Verdict.HOLDS
        compared = f"The engine gives its {counted(play.frames, 'frame')}."
        notes = [compared if play.frames else "It has no frames, so nothing shows that these moves were ever played."]
    if play.recorded_game.lower() != play.game.lower():
        notes.append(f"It names {play.recorded_game}, and was replayed on {play.game}.")
    if judged.borrowed:
        notes.append("Its lost moves are those of a benchmark's step files.")
    elif judged.guesses:
        doubt = (
            f"{play.ambiguous} ambiguous: other moves may give the same frame" if play.ambiguous else "none ambiguous"
        )
        notes.append(f"Inferred {counted(len(judged.guesses), 'lost move')} ({doubt}).")
    play.reason = " ".join(notes)
    return play
