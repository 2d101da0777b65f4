"""`import`: replay recordings, compare them with a scorecard, and record what was found."""

import contextlib
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.claims import Verdict, weakest
from harness.executor import Executor, LocalProcesses, Lost, Task
from harness.games.catalogue import catalogue
from harness.games.host.client import shared_host
from harness.games.identity import GameReceipt, Identity, short_id
from harness.games.library import Library
from harness.games.recorded import record_games
from harness.games.verdict import Mode
from harness.imports.receipts import CardComparison, figures, played_of, undated
from harness.imports.report import Card, Imports, Play, judged_play, unchecked_play
from harness.progress import Progress, silent
from harness.recordings import files
from harness.recordings.files import Source
from harness.recordings.judge import Judged, explaining_version, judge, version_for
from harness.recordings.model import Recording
from harness.recordings.scorecard import Played, Scorecard, compare, plays_of, verdict_of
from harness.runs.receipts import Import
from harness.runs.register import host_tools
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, CannotCheck
from ledger.receipts import Blob, Receipt
from ledger.writer import Ledger

Outcome = tuple[Play, Judged | None]


def import_recordings(
    workspace: Workspace,
    paths: Iterable[Path | str],
    *,
    scorecard: Path | str | None = None,
    on_current: bool = False,
    mode: Mode | None = None,
    game: str | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Imports:
    """Each play or card that holds or is rejected gets a receipt. An unchecked one claims nothing, and gets none."""
    named = [Path(path) for path in paths]
    found = files.find(named, game, progress)
    if not found.sources:
        raise BadInput(" ".join([f"There is no recording in {', '.join(map(str, named))}.", *found.unreadable[:3]]))
    cards = files.find([Path(scorecard)]).scorecards if scorecard else found.scorecards
    if scorecard and not cards:
        raise BadInput(f"{scorecard} is not a scorecard: a JSON object with `score` and `environments`.")
    if cards[1:]:
        raise BadInput(f"{cards[0][0]} and {cards[1][0]} are both scorecards. Choose one with --scorecard.")
    if cards and not mode and cards[0][1].competition_mode:
        mode = "competition"
    siblings = [source.recording for source in found.sources if source.recording.dialect == "benchmark"]
    examine = _Examination(workspace.library(), on_current, mode, siblings)
    outcomes = examine.all(found.sources, executor or LocalProcesses(), progress)
    with contextlib.ExitStack() as stack:
        recorder = _Recorder(workspace, stack)
        for source, (play, judged) in zip(found.sources, outcomes, strict=True):
            if judged:
                play.receipt = recorder.add_import(source, judged)
        card = recorder.add_card(*cards[0]) if cards else None
    plays = [play for play, _ in outcomes]
    verdicts = [play.verdict for play in plays] + [Verdict.UNCHECKED for _ in found.unreadable]
    return Imports(weakest(verdicts + ([card.verdict] if card else [])), plays, card, found.skipped, found.unreadable)


@dataclass(frozen=True)
class _Examination:
    library: Library
    on_current: bool
    mode: Mode | None
    siblings: Sequence[Recording]

    def all(self, sources: Sequence[Source], executor: Executor, progress: Progress) -> list[Outcome]:
        if len(sources) == 1:
            return [self.one(sources[0], progress)]
        shared_host()
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index].recording.rows))
        outcomes: dict[int, Outcome] = {}
        for index, result in executor.run([Task(functools.partial(self.one, sources[index])) for index in order]):
            source = sources[order[index]]
            outcomes[order[index]] = (
                (unchecked_play(source, result.reason), None) if isinstance(result, Lost) else result
            )
            progress("recordings", len(outcomes), len(sources))
        return [outcomes[index] for index in range(len(sources))]

    def one(self, source: Source, progress: Progress = silent) -> Outcome:
        recording = source.recording
        try:
            game = version_for(self.library, recording.game, self.on_current)
            judged = judge(game, recording, self.mode, self.siblings, progress)
        except CannotCheck as failure:
            return unchecked_play(source, str(failure)), None
        if not (divergence := judged.replayed.divergence):
            return judged_play(source, judged, None), judged
        play = judged_play(source, judged, explaining_version(self.library, game, recording, self.mode))
        if recording.game.lower() == game.identity.id.lower() or self.on_current:
            return play, judged
        doubt = "It names no version, so it may be of another; --on-current holds it to this one."
        unversioned = unchecked_play(source, f"{play.reason} {doubt}")
        unversioned.diverges_at, unversioned.explained_by = divergence.at, play.explained_by
        return unversioned, None


class _Recorder:
    """Appends receipts, except those that the ledger has already."""

    def __init__(self, workspace: Workspace, stack: contextlib.ExitStack) -> None:
        self._workspace, self._stack = workspace, stack
        self._known: dict[tuple[Identity | None, bytes], int] = {}
        self._played: dict[int, Played] = {}
        self._meanings: dict[str, Identity] = {}

    @functools.cached_property
    def _log(self) -> Ledger:
        log = self._stack.enter_context(self._workspace.writer())
        self._stack.enter_context(log.locked())
        games: dict[str, Identity] = {}
        for position, _, receipt in log.entries(GameReceipt, Import, CardComparison):
            if isinstance(receipt, GameReceipt):
                games[receipt.game] = receipt.identity
            else:
                self._known[games.get(receipt.game) if isinstance(receipt, Import) else None, undated(receipt)] = (
                    position
                )
        return log

    def add_import(self, source: Source, judged: Judged) -> int:
        moves = "\n".join(guess.move for guess in judged.guesses)
        receipt = Import(
            pre_registered=False,
            game=judged.game.identity.id,
            mode=judged.mode,
            tools=host_tools(),
            file_sha256=source.sha256,
            recording=Blob(source.recording.encode()),
            inferred=Blob(moves.encode()) if source.recording.lost else None,
            **figures(source.recording, judged.replayed),
        )
        if judged.game.identity != self._meanings.get(receipt.game):
            record_games(self._log, [judged.game])
            self._meanings[receipt.game] = judged.game.identity
        position = self._append(judged.game.identity, receipt)
        if not judged.replayed.divergence:
            self._played[position] = played_of(receipt, judged.game.identity, source.recording)
        return position

    def add_card(self, path: Path, card: Scorecard) -> Card:
        played = list(self._played.values())
        differences = compare(card, played)
        public, listed = {short_id(game.id) for game in catalogue().public}, {short_id(g.id) for g in card.environments}
        overall = sum(game.score for game in card.environments) / len(public) if listed < public else None
        made = Card(
            file=path,
            verdict=verdict_of(differences),
            score=card.score,
            games=len(card.environments),
            score_on_all_public_games=card.score if listed == public else overall,
            differences=differences,
        )
        if made.verdict != Verdict.UNCHECKED:
            used = {id(play) for game in card.environments for play in plays_of(game, played)}
            imports = tuple(sorted(position for position, play in self._played.items() if id(play) in used))
            blob = Blob(msgspec.json.encode(card))
            made.receipt = self._append(
                None, CardComparison(card=blob, imports=imports, agrees=made.verdict is Verdict.HOLDS)
            )
        return made

    def _append(self, game: Identity | None, receipt: Receipt) -> int:
        log, key = self._log, (game, undated(receipt))
        if key not in self._known:
            self._known[key] = log.append(receipt).position
        return self._known[key]
