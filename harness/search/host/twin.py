"""The host's entry point for clones: a whole game on the plain engine, whose moves can be taken back."""

import ast
import functools
import random
import sys
from typing import Any

import numpy as np
from arcengine import Sprite

from harness.games.host.engine import Source
from harness.games.host.plain import answer
from harness.games.host.wire import Channel
from harness.games.moves import RESET
from harness.search.host.heap import Heap
from harness.search.host.machine import engine_roots
from harness.search.host.reading import Facts, nodes_of, read
from harness.search.host.replayer import in_a_copy
from harness.search.terms import Doubt


def serve(source: Source, channel: Channel) -> None:
    game, facts = source.load(), read(nodes_of(ast.parse(source.code)))
    answer(game, RESET, False, False)
    heap: Heap | None = None
    snapshots = not facts.obstacle
    while True:
        request, _ = channel.receive()
        play = functools.partial(_play, game, request)
        if request["keep"]:
            if heap:
                heap.release()
            heap, replies = None, play()
        elif snapshots and request["snapshots"] and (heap := heap or _heap(game, facts)):
            replies = play()
            heap.undo()
        else:
            snapshots, replies = False, in_a_copy(play)
        channel.send_each(replies)


def _play(game: Any, request: dict[str, Any]) -> list[tuple[list[object], bytes]]:
    return [answer(game, move, request["keep_progress"], request["all_grids"]) for move in request["moves"]]


def _heap(game: Any, facts: Facts) -> Heap | None:
    generators = [random._inst, np.random.mtrand._rand] if facts.global_chance else []
    module = sys.modules["game"]
    try:
        heap = Heap([game, module, *generators, *engine_roots()], module, game.current_level, facts)
    except (Doubt, RecursionError):
        return None
    if any(type(thing) is set and thing is not Sprite.VALID_ROTATIONS for thing in heap.census.found.values()):
        heap.release()  # Writing a set back may change its order.
        return None
    return heap
