"""What both ways of playing start from: the request, the source and what was read from it."""

import ast
import random
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from arcengine import GameState

from harness.games.arena_v1 import Arena
from harness.games.host.engine import Source
from harness.search.host.digest import digest
from harness.search.host.reading import nodes_of, read
from harness.search.terms import ALIVE, CLICKS, FORGET, LOSS, MOVE, RESTART, WIN, Costs, Price

_FEW_CLICKS = 24

Edge = tuple[int, int, bytes | int, Price]
"""Its kind, its moves, a snapshot or another end, and its price."""


@dataclass(frozen=True)
class Sighting:
    """What came of a list of moves. It stops at a win or a fault."""

    outcomes: list[int]
    frame: str = ""
    state: str = ""
    """Hashes, given only if the game is still on."""
    snapshot: str = ""


class Stage:
    def __init__(self, source: Source, request: dict[str, Any]) -> None:
        self.source, self.setting, self.counter = source, request["setting"], request["counter"]
        self.gauge, self.animations, self.method = request["gauge"], request["animations"], request["method"]
        self.costs: Costs = request["costs"]
        self.moves, self.resets = int(request["moves"], 16), request["resets"]
        self.tree = ast.parse(source.code, "<game>")
        self.nodes = nodes_of(self.tree)
        self.facts = read(self.nodes)
        self.counts_actions = "_action_count" not in self.facts.unread
        many_clicks = (self.moves & CLICKS).bit_count() > _FEW_CLICKS
        self.symbolic_clicks = many_clicks and self.facts.reads_clicks and not self.facts.inspects_numbers

    def generators(self) -> list[Any]:
        """The global ones, if the game may use them."""
        return [random._inst, np.random.mtrand._rand] if self.facts.global_chance else []

    def forget_animations(self, game: Any) -> None:
        for name, kept in self.animations.items():
            if len(animation := getattr(game, name)) > len(kept) and not animation[kept[0]]:
                setattr(game, name, {key: animation[key] for key in kept})

    def digest(self, arena: Arena, *, later_levels: bool = False) -> str:
        self.forget_animations(arena.game)
        names = vars(arena.module)
        others = [(name, names[name]) for name in sorted(self.facts.globals_used & names.keys())]
        return digest(arena.game, [*others, *self.generators()], self.facts.unread, later_levels=later_levels)

    def price(self, kind: int) -> Price:
        """Where the game's own counter plays no part."""
        if self.costs == "fixed":
            return 0, 0, None
        if kind == MOVE:
            return 1, 1, None
        moves = 0 if kind == RESTART else 1
        return (moves + 1, moves + 1, None) if self.costs == "actions" else (moves, FORGET, 0)


def outcome_of(game: Any, score: int) -> int:
    if game._score > score or game._state == GameState.WIN:
        return WIN
    return LOSS if game._state == GameState.GAME_OVER else ALIVE


def grid_of(frame: Any) -> bytes:
    return np.asarray(frame, dtype=np.int8).tobytes()


def frame_hash(frame: Any) -> str:
    return sha256(grid_of(frame)).hexdigest()
