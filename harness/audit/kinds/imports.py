"""Claim kinds `import` and `scorecard`: what the ledger says of other tools' recordings is what the engine gives."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.games import Games, Reference
from harness.claims import Claim, Verdict
from harness.games.host.client import HostLimits
from harness.games.identity import Game, Identity, short_id
from harness.games.moves import Move
from harness.games.player import MICROSECONDS_A_MOVE
from harness.games.scoring import fraction_value
from harness.imports.receipts import CardComparison, Imported, figures, played_of, undated
from harness.recordings.infer import infer
from harness.recordings.model import Recording
from harness.recordings.replay import replay
from harness.recordings.scorecard import Scorecard, compare, verdict_of
from harness.runs.receipts import Import
from harness.runs.register import host_tools
from harness.text import counted
from ledger.errors import CannotCheck
from ledger.packs import Shelf
from ledger.receipts import Entry

T = TypeVar("T")


def _read(shelf: Shelf, name: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(shelf.read(name), type=kind)
    except (ValueError, RecursionError) as error:
        Imported.FORMAT.fail(f"The stored {kind.__name__.lower()} is malformed: {error}.")


@dataclass(frozen=True)
class _Stored:
    receipt: Import
    shelf: Shelf
    reference: Reference | None

    def recording(self) -> Recording:
        return _read(self.shelf, self.receipt.recording, Recording)

    def check(self, limits: HostLimits) -> str:
        receipt = self.receipt
        if receipt.pre_registered:
            Imported.REGISTERED.fail("It is marked as pre-registered, which no import is.")
        if not self.reference or short_id(receipt.game.lower()) != short_id(receipt.recorded_game.lower()):
            Imported.GAME.fail(f"{receipt.game} is no recorded version of the game {short_id(receipt.recorded_game)}.")
        if not self.reference:
            raise CannotCheck(f"The log does not say which game {receipt.game} is.")
        game, recording = self.reference.load(), self.recording()
        inferred = self._inferred(recording)
        replayed = replay(game, recording, receipt.mode, inferred, limits)
        for name, value in figures(recording, replayed).items():
            if getattr(receipt, name) != value:
                problem = f"It has {name} {getattr(receipt, name)}, and the replay gives {value}."
                if not receipt.tools.comparable(ours := host_tools()):
                    raise CannotCheck(f"The import used {receipt.tools}, and this audit {ours}. {problem}")
                Imported.RESULT.fail(f"{problem} {replayed.divergence.reason if replayed.divergence else ''}".strip())
        if not replayed.divergence:
            return f"Replayed {counted(len(recording.rows), 'move')} on the plain engine."
        if recording.lost:
            self._check_dead_end(game, recording, inferred, limits)
        return replayed.divergence.reason

    def _inferred(self, recording: Recording) -> list[Move]:
        name = self.receipt.inferred
        moves = self.shelf.read(name).decode(errors="replace").splitlines() if name else []
        if bool(name) != bool(recording.lost) or len(moves) > recording.lost:
            Imported.MOVES.fail(
                f"It has {counted(len(moves), 'inferred move')} for a recording that lost {recording.lost}."
            )
        return moves

    def _check_dead_end(self, game: Game, recording: Recording, inferred: list[Move], limits: HostLimits) -> None:
        """Badly chosen moves would make an honest recording look false, so the search is run again."""
        found = [guess.move for guess in infer(game, recording, self.receipt.mode, limits)]
        divergence = replay(game, recording, self.receipt.mode, found, limits).divergence
        if not divergence or divergence.at != self.receipt.diverges_at:
            Imported.MOVES.fail(f"Other moves than its {len(inferred)} inferred ones explain more of the recording.")

    def statement(self) -> str:
        receipt = self.receipt
        other = f" of {receipt.recorded_game}" * (receipt.recorded_game != receipt.game)
        subject = f"Not pre-registered: an imported recording{other} ({receipt.dialect}, {receipt.mode} mode)"
        if receipt.diverges_at is not None:
            return f"{subject} does NOT replay on {receipt.game}; it diverges at line or step {receipt.diverges_at}."
        return (
            f"{subject} gives {counted(receipt.levels_completed, 'level')} of {receipt.game} in "
            f"{counted(receipt.actions, 'action')}, score {fraction_value(receipt.score):.2f}, "
            f"with {counted(receipt.frames, 'frame')} compared{' and its moves inferred' * bool(receipt.inferred)}."
        )


def _check_card(receipt: CardComparison, shelf: Shelf, imports: Sequence[_Stored | None]) -> str:
    card = _read(shelf, receipt.card, Scorecard)
    played = [
        played_of(stored.receipt, stored.reference.identity, stored.recording())
        for stored in imports
        if stored and stored.reference and stored.receipt.diverges_at is None
    ]
    if len(played) != len(set(receipt.imports)) or len(played) != len(imports):
        Imported.SCORECARD.fail("It must name earlier imports that replay to their end, each once.")
    differences = compare(card, played)
    found = " ".join(f"{difference.game}: {difference.reason}" for difference in differences[:5])
    if (verdict := verdict_of(differences)) != (Verdict.HOLDS if receipt.agrees else Verdict.REJECTED):
        Imported.SCORECARD.fail(f"The comparison ends as {verdict}. {found}".strip())
    return f"Compared its score of {card.score:.4f} over {counted(len(card.environments), 'game')}. {found}".strip()


class Imports(Examiner):
    tables = {"imports": Import, "import_cards": CardComparison}
    recorded_claims = (
        "SELECT receipt, 'import', 'import:' || receipt, 'Not pre-registered: a recording of ' || recorded_game "
        "|| CASE WHEN diverges_at IS NULL THEN ' replays' ELSE ' does NOT replay' END || ' on ' || game FROM imports",
        "SELECT receipt, 'scorecard', 'scorecard:' || receipt, 'Not pre-registered: a scorecard ' "
        "|| CASE WHEN agrees THEN 'agrees' ELSE 'does NOT agree' END || ' with its recordings' FROM import_cards",
    )

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._imports: dict[int, _Stored] = {}
        self._cards: list[Claim] = []
        self._first: dict[tuple[Identity | None, bytes], int] = {}

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt = entry.receipt
        reference = self.case.find(Games).latest.get(receipt.game) if isinstance(receipt, Import) else None
        key = reference.identity if reference else None, undated(receipt)
        if (first := self._first.setdefault(key, entry.position)) != entry.position:
            Imported.REPEATED.fail(f"Receipt {entry.position} repeats receipt {first}, so one import counts twice.")
        if isinstance(receipt, Import):
            self._imports[entry.position] = _Stored(receipt, shelf, reference)
            return
        relation = "agrees" if receipt.agrees else "does NOT agree"
        claim = Claim(
            "scorecard",
            f"scorecard:{entry.position}",
            f"Not pre-registered: an imported scorecard {relation} with {counted(len(receipt.imports), 'recording')}.",
            entry.position,
            rests_on=tuple(f"import:{position}" for position in receipt.imports),
            recompute=functools.partial(_check_card, receipt, shelf, [self._imports.get(p) for p in receipt.imports]),
            names=("imports",),
            details={"pre_registered": False, "agrees": receipt.agrees},
        )
        self._cards.append(claim)

    def claims(self) -> Iterable[Claim]:
        for position, stored in self._imports.items():
            receipt = stored.receipt
            searched = receipt.inferred and receipt.diverges_at is not None
            yield Claim(
                "import",
                f"import:{position}",
                stored.statement(),
                position,
                rests_on=(stored.reference.claim_id,) if stored.reference else (),
                recompute=functools.partial(stored.check, self.options.host),
                cost=receipt.actions * MICROSECONDS_A_MOVE,
                uses_engine=True,
                names=("imports",),
                trusts=("that a game which offers no clicks treats all clicks alike",) if searched else (),
                details={"pre_registered": False, "game": receipt.game, "replays": receipt.diverges_at is None},
            )
        yield from self._cards

    def attested(self) -> Iterable[Attested]:
        if self._imports:
            yield Attested("which file each import was read from, and who made its moves", len(self._imports))


EXAMINER = Imports
