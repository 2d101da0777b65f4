"""Claim kind `play`: the plain engine gives the replies that one game's receipts in a run report."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice, zip_longest
from pathlib import Path

from harness.agents import agent_kinds
from harness.audit.kinds.games import Reference
from harness.games.banks import BankedState
from harness.games.host.client import HostLimits
from harness.games.identity import Game, Identity
from harness.games.library import Library
from harness.games.player import BATCH, Player
from harness.runs import replay
from harness.runs.checks import Rule
from harness.runs.frozen import thaw
from harness.runs.receipts import Action, Opening, Registration
from harness.runs.register import host_tools
from harness.text import counted
from ledger.errors import BadInput, CannotCheck, Rejected
from ledger.packs import Shelf
from ledger.reader import decoder_for


class Spool:
    """Sorts lines into a file for each play, so that memory does not grow with the log."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: dict[int, list[bytes]] = {}
        self._bytes = 0

    def path(self, play: int) -> Path:
        return self._folder / f"play-{play}"

    def add(self, play: int, position: int, line: bytes) -> None:
        self._waiting.setdefault(play, []).append(b"%d %b\n" % (position, line))
        self._bytes += len(line)
        if self._bytes > 8 << 20:
            self.flush()

    def flush(self) -> None:
        for play, lines in self._waiting.items():
            try:
                with self.path(play).open("ab") as file:
                    file.writelines(lines)
            except OSError as error:
                raise CannotCheck(f"Cannot write to {self._folder}: {error}. Set TMPDIR to a larger disk.") from error
        self._waiting, self._bytes = {}, 0


@dataclass(frozen=True)
class Registered:
    receipt: Registration
    games: tuple[Identity, ...]
    shelf: Shelf


@dataclass(frozen=True)
class _OwnCopy(Reference):
    def load(self) -> Game:
        found = Library(self.own_copy.parent).holding(self.identity) if self.own_copy else None
        if not found:
            raise CannotCheck(
                f"{self.identity.id} was played on a hosted service, and the operator has no source for it. "
                "Its frames are only attested, unless you give the game with --games."
            )
        return found


def auditors_copy(reference: Reference, library: Library) -> Reference:
    """For a hosted game that was registered by its id alone."""
    games = [copy.load() for copy in library.copies_of(reference.identity.id)]
    identity, path = (games[0].identity, games[0].path) if len(games) == 1 else (reference.identity, None)
    return _OwnCopy(reference.claim_id, identity, reference.shelf, path, False)


@dataclass(frozen=True)
class Replay:
    registered: Registered
    reference: Reference
    seed: int
    origin: tuple[tuple[Shelf, str], ...]
    """The banked state that the play starts from, after its ancestors."""
    opening: tuple[int, Opening] | None
    spool: Path
    whole_script: bool
    """The run ended with budget left in this game, so a script must have been played to its end."""
    limits: HostLimits

    def __call__(self) -> str:
        moves = self._check_engine()
        scripted = self._check_script()
        return (
            f"Replayed {counted(moves, 'move')} on the plain engine{', as the registered script has them' * scripted}."
        )

    def _check_engine(self) -> int:
        if not self.opening:
            return 0
        game = self.reference.load()
        try:
            with self._player(game) as player:
                replay.check_opening(player, *self.opening)
                return replay.check_actions(player, self.registered.receipt.mode, self._actions())
        except Rejected as rejection:
            recorded, ours = self.registered.receipt.tools, host_tools()
            if not recorded.comparable(ours):
                raise CannotCheck(f"The run used {recorded}, and this audit {ours}. {rejection}") from rejection
            # A catalogued game is known to replay, and no doubt about it may soften a rejection.
            if not self.reference.catalogued and self._fingerprint(game) != self._fingerprint(game):
                raise CannotCheck(
                    f"{game.identity.id} differs between replays of the same moves. {rejection}"
                ) from rejection
            raise

    @contextlib.contextmanager
    def _player(self, game: Game) -> Iterator[Player]:
        with Player(game, self.seed, self.limits) as player:
            for shelf, name in self.origin:
                player.follow(BankedState.parse(shelf.read(name)).moves)
            yield player

    def _fingerprint(self, game: Game) -> bytes:
        moves = (action.move for _, action in self._actions())
        with self._player(game) as player:
            digest = sha256(repr(player.view).encode())
            while batch := list(islice(moves, BATCH)):
                for step in player.play(batch, self.registered.receipt.mode):
                    digest.update(repr(step.view).encode())
        return digest.digest()

    def _check_script(self) -> bool:
        registered, game = self.registered, self.reference.identity.id
        try:
            frozen = thaw(registered.receipt, registered.games, registered.shelf, agent_kinds())
        except Rejected as rejection:
            raise CannotCheck("Its registration does not say which moves to expect.") from rejection
        try:
            script = frozen.plan.agent.script(game, frozen.materials())
        except BadInput as error:
            Rule.SCRIPT.fail(f"The registered script is not a list of moves. {error}")
        if script is None:
            return False
        for number, (expected, made) in enumerate(zip_longest(script, self._actions()), 1):
            if made is None and not self.whole_script:
                break
            if made is None or made[1].move != expected:
                found = f"receipt {made[0]} has {made[1].move}" if made else "the run ends before it, with budget left"
                Rule.SCRIPT.fail(f"Move {number} of the script for {game} is {expected or 'past its end'}; {found}.")
        return True

    def _actions(self) -> Iterator[tuple[int, Action]]:
        if self.spool.exists():
            decode = decoder_for(Action).decode
            with self.spool.open("rb") as file:
                for position, _, line in (row.partition(b" ") for row in file):
                    yield int(position), decode(line)
