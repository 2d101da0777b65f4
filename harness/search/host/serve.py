"""The search's entry point in the game host. `workers.py` is the other end."""

import dataclasses
import gc
import time
from array import array
from itertools import accumulate, pairwise
from typing import Any

from harness.games.arena_v1 import locate
from harness.games.host.engine import Source, describe
from harness.games.host.wire import Channel
from harness.search.host.machine import Machine
from harness.search.host.replayer import Replayer
from harness.search.host.showing import Shown
from harness.search.host.stage import Stage, grid_of
from harness.search.host.survey import survey
from harness.search.terms import BudgetDoubt, Doubt, Price

_MOST_BYTES = 24 << 20


def serve(source: Source, channel: Channel) -> None:
    request, _ = channel.receive()
    try:
        gc.disable()
        stage = Stage(source, request)
        player = _open(stage, channel)
        gc.enable()
        while player:
            request, payload = channel.receive()
            snapshots = [payload[a:b] for a, b in pairwise(accumulate(request.get("sizes", ()), initial=0))]
            _send(channel, *_answer(stage, player, request, snapshots))
    except (Doubt, RecursionError) as doubt:
        channel.send({"doubt": str(doubt)[:300], "of_budget": isinstance(doubt, BudgetDoubt)})


def _send(channel: Channel, header: dict[str, Any], payload: bytes) -> None:
    """One state's 4,096 successors may not fit in one message."""
    starts = range(_MOST_BYTES, len(payload), _MOST_BYTES)
    channel.send(header | {"more": len(starts)}, payload[:_MOST_BYTES])
    for start in starts:
        channel.send({}, payload[start : start + _MOST_BYTES])


def _open(stage: Stage, channel: Channel) -> Machine | Replayer | None:
    facts = stage.facts
    if stage.method != "replay" and facts.obstacle:
        raise Doubt(facts.obstacle)
    try:
        player = Replayer(stage) if stage.method == "replay" else Shown(stage)
        if stage.counter:
            getattr(*locate(player.arena.game, stage.counter))
    except MemoryError:
        raise
    except Exception as error:
        if stage.method != "replay":
            raise (BudgetDoubt if stage.costs == "counter" else Doubt)(describe(error)) from error
        channel.send({"unfit": describe(error)})
        return None
    available = [int(getattr(action, "value", action)) for action in player.arena.game._available_actions]
    about = {"entropy": facts.entropy, "obstacle": facts.obstacle, "available": available, "used": player.used}
    channel.send(about | {"random": "random" in facts.words, "layout": player.layout}, player.opening)
    return player


def _answer(stage: Stage, player: Any, request: dict[str, Any], snapshots: list[bytes]) -> tuple[dict[str, Any], bytes]:
    if request["do"] == "probe":
        return {"sighting": dataclasses.asdict(player.probe(**request["arguments"]))}, b""
    if request["do"] == "survey":
        return survey(stage, player.arena), b""
    if request["do"] == "opening":
        return {}, grid_of(player.arena.frames[-1])
    if request["do"] == "show":
        shown = list(map(player.show, snapshots, request["moves"]))
        ends = [end if isinstance(end, int) else len(end) for end, _ in shown]
        return {"sizes": ends}, b"".join([grid for _, grid in shown] + [e for e, _ in shown if isinstance(e, bytes)])
    return _expand(player, snapshots)


def _expand(player: Machine | Replayer, snapshots: list[bytes]) -> tuple[dict[str, Any], bytes]:
    """Rows of (kind, set of moves, target, price), each an index but the kind. It may stop short of the last state."""
    sets: dict[int, int] = {}
    targets: dict[bytes, int] = {}
    prices: dict[Price, int] = {}
    rows, degrees, size, began = array("i"), [], 0, time.process_time()
    for snapshot in snapshots:
        merged: dict[tuple[int, bytes | int, Price], int] = {}
        for kind, moves, target, price in player.expand(snapshot):
            merged[kind, target, price] = merged.get((kind, target, price), 0) | moves
        for (kind, target, price), moves in merged.items():
            if isinstance(target, bytes):
                size += len(target)
                target = targets.setdefault(target, len(targets))
            rows.extend((kind, sets.setdefault(moves, len(sets)), target, prices.setdefault(price, len(prices))))
        degrees.append(len(merged))
        if size > _MOST_BYTES:
            break
    if isinstance(player, Machine):
        player.libraries.check()
    header = {"degrees": degrees, "sets": [f"{moves:x}" for moves in sets], "prices": list(prices)}
    header |= {"sizes": list(map(len, targets)), "seconds": time.process_time() - began}
    return header, rows.tobytes() + b"".join(targets)
