"""The host's entry point for plain play: every move goes through `perform_action`, with drawing on."""

import numpy as np
from arcengine import ARCBaseGame, FrameDataRaw, GameState

from harness.games.host.engine import Source, action_input, describe
from harness.games.host.wire import Channel
from harness.games.moves import RESET, Move


def serve(source: Source, channel: Channel) -> None:
    game = source.load()
    while True:
        request, _ = channel.receive()
        channel.send_each(
            answer(game, move, request["keep_progress"], request["all_grids"]) for move in request["moves"]
        )


def answer(game: ARCBaseGame, move: Move, keep_progress: bool, all_grids: bool) -> tuple[list[object], bytes]:
    """Return the fields of a `verdict.Reply`, and the grids."""
    if keep_progress and move == RESET:  # The engine takes these two as a wish to start again from level 1.
        if game._state == GameState.WIN:
            return ["ignored"], b""
        if game._action_count == 0:
            return ["held"], b""
    try:
        data = game.perform_action(action_input(move), raw=True)
        if not isinstance(data, FrameDataRaw) or not data.frame:
            return ["ignored"], b""
        grids = np.asarray(data.frame if all_grids else data.frame[-1:], dtype=np.int8)
        if grids.shape[1:] != (64, 64):
            raise ValueError(f"it drew a grid of shape {grids.shape[1:]}")
        counts = int(data.levels_completed), int(data.win_levels)
        available = [int(getattr(action, "value", action)) for action in data.available_actions]
        return ["drawn", data.state.value, *counts, bool(data.full_reset), available], grids.tobytes()
    except MemoryError:
        raise  # That depends on the machine, so it is no result of the game.
    except Exception as error:
        return ["raised", "NOT_PLAYED", 0, 0, False, [], describe(error)], b""
