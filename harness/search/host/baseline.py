"""The baseline of `bench search`: breadth-first search that deep-copies the game for every move."""

import copy
import time
from collections import deque

from harness.games.arena_v1 import Arena, perform
from harness.games.host.engine import Source
from harness.games.host.wire import Channel
from harness.search.host.digest import digest
from harness.search.host.stage import Stage, outcome_of
from harness.search.terms import ALIVE, bits, move_at


def serve(source: Source, channel: Channel) -> None:
    """It is not charged for telling states apart."""
    request, _ = channel.receive()
    stage = Stage(source, request)
    arena = Arena(source.code, source.class_name, stage.setting)
    seen, waiting = {digest(arena.game, [], stage.facts.unread)}, deque([arena.game])
    expanded, seconds = 0, 0.0
    while waiting and len(seen) < request["states"]:
        state, expanded = waiting.popleft(), expanded + 1
        for move in map(move_at, bits(stage.moves)):
            began = time.process_time()
            perform(game := copy.deepcopy(state), move)
            seconds += time.process_time() - began
            if outcome_of(game, arena.score) == ALIVE and (key := digest(game, [], stage.facts.unread)) not in seen:
                seen.add(key)
                waiting.append(game)
    channel.send([len(seen), expanded, seconds])
