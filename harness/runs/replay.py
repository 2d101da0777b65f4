"""Holds a game's receipts against the plain engine."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from harness.games.banks import BankedState
from harness.games.moves import Move
from harness.games.player import BATCH, Player
from harness.games.verdict import Mode, Step, View
from harness.runs.checks import Rule
from harness.runs.receipts import Action, Opening
from harness.text import counted
from ledger.errors import Refused
from ledger.receipts import BLOB_PREFIX, blob_name


class Engine(Protocol):
    """One game in play: the plain engine, or the hosted service."""

    view: View

    def play(self, moves: Sequence[Move], mode: Mode, *, all_grids: bool = False) -> Iterator[Step]: ...

    def close(self) -> None: ...


def enter(player: Player, chain: Sequence[BankedState]) -> None:
    """Replay a banked state, and refuse to go on from it unless the engine arrives exactly there."""
    for bank in chain:
        found = _describe(*_seen(player.follow(bank.moves)))
        if found != (banked := _describe(bank.state, bank.levels, BLOB_PREFIX + bank.frame)):
            raise Refused(f"The banked state of {bank.game.id} says {banked}, but its route gives {found}.")


def check_opening(player: Engine, position: int, opening: Opening) -> None:
    if (claimed := (opening.state, opening.levels, opening.frame)) != (found := _seen(player.view)):
        Rule.REPLAY.fail(
            f"Receipt {position} says that {opening.game} opens with {_describe(*claimed)}; "
            f"the engine gives {_describe(*found)}."
        )


def check_actions(player: Engine, mode: Mode, actions: Iterable[tuple[int, Action]]) -> int:
    """Return how many were replayed."""
    count = 0
    for batch in _batches(iter(actions)):
        count += len(batch)
        steps = player.play([action.move for _, action in batch], mode)
        for (position, action), step in zip(batch, steps, strict=True):
            claimed, found = (action.state, action.levels, action.frame), _seen(step.view)
            if action.effect is not step.effect or claimed != found:
                Rule.REPLAY.fail(
                    f"Receipt {position} says that {action.move} in {action.game} gave {action.effect}, "
                    f"{_describe(*claimed)}; the engine gives {step.effect}, {_describe(*found)}."
                )
    return count


def _batches(actions: Iterator[tuple[int, Action]]) -> Iterator[list[tuple[int, Action]]]:
    return iter(lambda: list(islice(actions, BATCH)), [])


def _seen(view: View) -> tuple[str, int, str]:
    return view.state, view.levels, blob_name(view.grid)


def _describe(state: str, levels: int, frame: str) -> str:
    return f"{state}, {counted(levels, 'level')}, frame {frame.removeprefix(BLOB_PREFIX)}"
