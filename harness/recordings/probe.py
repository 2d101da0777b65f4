"""Runs in the game host: tries moves in forked copies of the game, which is left as it was."""

import contextlib
import functools
import gc
import os
import random
from collections.abc import Callable

from arcengine import ARCBaseGame

from harness.games.host.engine import Source
from harness.games.host.plain import answer
from harness.games.host.wire import Channel
from harness.games.moves import RESET


def serve(source: Source, channel: Channel) -> None:
    game = source.load()
    answer(game, RESET, False, False)
    while True:
        request, _ = channel.receive()
        for move in request["make"]:
            answer(game, move, request["keep_progress"], False)
        if request["suggest"]:
            _in_a_copy(channel, functools.partial(_suggestions, game))
        for move in request["try"]:
            _in_a_copy(channel, functools.partial(answer, game, move, request["keep_progress"], True))


def _suggestions(game: ARCBaseGame) -> tuple[object, bytes]:
    """The clicks that the engine proposes. They only set the order in which clicks are tried."""
    points = []
    with contextlib.suppress(Exception):
        points = [(int(a.data["x"]), int(a.data["y"])) for a in game._get_valid_actions() if "x" in a.data]
    return points[:4096], b""


def _in_a_copy(channel: Channel, work: Callable[[], tuple[object, bytes]]) -> None:
    generator = random.getstate()  # A fork reseeds it.
    if not (pid := os.fork()):
        try:
            gc.disable()
            random.setstate(generator)
            channel.send(*work())
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(pid, 0)[1]:
        raise RuntimeError("a copy of the game died")
