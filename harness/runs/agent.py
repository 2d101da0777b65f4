"""What an agent kind provides, and what a run offers it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from msgspec import Struct

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.verdict import Step, View
from harness.llm.meter import Meter
from harness.runs.receipts import RunReceipt
from harness.runs.workspace import Workspace
from ledger.errors import Refused


class OutOfTime(Exception):
    """An agent kind raises this to end its run with `time_limit`."""


class GateShut(Refused):
    """The registration's gate refuses the next action. If the agent lets this escape, its run ends there."""


class ActionGate(Protocol):
    def admit(self, game: str) -> None:
        """Called before each action. It records its decision, and raises `GateShut` to refuse."""

    def close(self) -> None: ...


class Table(Protocol):
    """A run, as its agent sees it. Every step that it hands out is classified and on disk already."""

    @property
    def games(self) -> Sequence[str]: ...

    @property
    def meter(self) -> Meter:
        """The run's LLM account. Raises `Refused` if the registration has no models."""

    @property
    def gate(self) -> ActionGate | None: ...

    def view(self, game: str) -> View:
        """Open the game if need be, and show it."""

    def play(self, game: str, moves: Sequence[Move], *, all_grids: bool = False) -> list[Step]:
        """Make these moves, or as many as the budget and the gate allow."""

    def moves_made(self, game: str) -> int:
        """Counted or not, and before a resume too."""

    def position(self, game: str) -> tuple[Game, int, list[Move]]:
        """For a clone: the game, its seed, and each move that the engine has acted on since its opening RESET."""

    def record(self, *receipts: RunReceipt) -> None:
        """Add receipts of the agent kind's own to the run."""

    def rest(self, game: str) -> None:
        """Free the game's process. Playing it again costs a replay."""


@dataclass(frozen=True)
class Layout:
    """Where an agent's files are. Paths are relative to the repository, with `/`."""

    folder: str
    """The registration's."""
    files: Mapping[str, str]
    """Every file of the manifest, with its SHA-256."""
    games: Mapping[str, str]
    """Each game's full id, and its name as the registration spells it."""
    registration: str = ""
    stands_for: tuple[str, ...] = ()
    """In a rehearsal, the names of the registered games, for which its one game stands in."""


@dataclass(frozen=True)
class Materials:
    layout: Layout
    read: Callable[[str], bytes]
    """Gives an artifact by its path."""
    repository: Path | None = None
    """Known to a run, and not to an audit."""
    workspace: Workspace | None = None


class Agent(Struct, frozen=True):
    """The `[agent]` table of a registration. A subclass's fields are the keys that it takes."""

    can_fail: ClassVar[bool] = True
    """Whether a run may end with `agent_error`."""
    launchable: ClassVar[bool] = True
    """Whether `run` can start it."""
    brings_its_own: ClassVar[bool] = False
    """It is the user's program: it may call any priced model unless some are named, and `serve` may host it."""

    @property
    def unconfined(self) -> bool:
        """Whether it could reach a model other than through the run's meter."""
        return False

    @property
    def clones(self) -> bool:
        """Whether it may try moves on a copy of the game."""
        return False

    def models(self) -> Sequence[str]:
        """The models that it calls."""
        return ()

    def artifacts(self, layout: Layout) -> Iterable[str]:
        """The files whose content goes into the ledger, because the audit needs it."""
        return ()

    def preflight(self, materials: Materials) -> None:
        """Raise for anything that would waste a run."""

    def play(self, table: Table, materials: Materials) -> None:
        """Play until done. Nothing that the agent says is evidence, so it returns nothing."""
        raise NotImplementedError

    def script(self, game: str, materials: Materials) -> Sequence[Move] | None:
        """The moves that it must make, if the registration fixes them."""
        return None
