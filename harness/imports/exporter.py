"""Writes a registration's runs as the ARC toolkit would have recorded them."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from harness.games.banks import BankedState, route_of
from harness.games.identity import Game
from harness.games.player import Player
from harness.games.verdict import Effect, Mode
from harness.progress import Progress, silent
from harness.recordings.toolkit import opening_step, toolkit_row, write_rows
from harness.runs.history import History
from harness.runs.receipts import Action, Opening
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, Refused
from ledger.receipts import blob_name

_BANKED = {"proofbook": "This move leads to the banked state, and was not made in this run."}


@dataclass(frozen=True)
class Written:
    path: Path
    run: str
    game: str
    moves: int
    banked_moves: int
    """Moves before the run's own, which lead to the state that it started from."""


def export_recordings(
    workspace: Workspace, name: str, folder: Path | str, progress: Progress = silent
) -> list[Written]:
    """One file for each game of each run, at `folder/RUN/GAME-GUID.jsonl`. A replay supplies the animations."""
    written = []
    with workspace.reader() as log:
        history = History(log)
        registered = history.registration(name)
        states = history.states(registered.runs)
        plays: dict[tuple[str, str], list[Opening | Action]] = {}
        for _, _, receipt in log.entries(Opening, Action, start=registered.entry.position):
            if isinstance(receipt, Opening | Action) and receipt.run in states:
                plays.setdefault((receipt.run, receipt.game), []).append(receipt)
        if not plays:
            raise BadInput(f"No game of {registered.receipt.name} has been played yet.")
        chain = history.bank_chain(registered.receipt.start)
        for (run, game_id), receipts in plays.items():
            entry = registered.games[game_id]
            game = workspace.library().exactly(entry.receipt.identity)
            origin = [bank for bank in chain if bank.game.id == game_id]
            guid = str(uuid.UUID(bytes=sha256(f"{run} {game_id}".encode()).digest()[:16], version=4))
            path = Path(folder, run, f"{game_id}-{guid}.jsonl")
            with Player(game, states[run].games[game_id].seed) as player:
                write_rows(path, _rows(player, game, guid, registered.receipt.mode, origin, receipts))
            written.append(Written(path, run, game_id, len(receipts) - 1, sum(len(bank.moves) for bank in origin)))
            progress("recordings", len(written), len(plays))
    return written


def _rows(
    player: Player, game: Game, guid: str, mode: Mode, origin: Sequence[BankedState], receipts: list[Opening | Action]
) -> Iterator[dict[str, Any]]:
    name, opened = game.identity.id, receipts[0].t
    yield toolkit_row(name, guid, opening_step(player.view), opened)
    for step in player.play(route_of(origin), "practice", all_grids=True):
        yield toolkit_row(name, guid, step, opened, _BANKED)
    actions = [receipt for receipt in receipts if isinstance(receipt, Action)]
    for action, step in zip(actions, player.play([a.move for a in actions], mode, all_grids=True), strict=True):
        if (action.effect, action.frame) != (step.effect, blob_name(step.view.grid)):
            raise Refused(f"Receipt {action.n} of run {action.run} does not replay. Run `proofbook audit`.")
        if step.effect is not Effect.FAULT:  # The toolkit records nothing for these.
            yield toolkit_row(name, guid, step, action.t)
