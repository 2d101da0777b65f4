"""Fresh transitions from the plain engine, by seeded random play that the model has no say in."""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.games.identity import Game
from harness.games.moves import CLICK, RESET, Move, make_move
from harness.games.player import Player
from harness.games.sealed import Edit, Setting, derive
from harness.games.verdict import View
from harness.worldmodels.tape import Tape
from ledger.errors import BadInput

SEEDS = range(10)


def level_of(game: Game, level: int, edits: list[str] | None = None) -> Game:
    return derive(game, Setting(level=level, jump=level > 1, edits=tuple(map(Edit.parse, edits or ()))))


def with_mechanic(game: Game, old: str, new: str) -> Game:
    """The text comes from the model, so the changed game is foreign code."""
    if not old or old.encode() not in game.source:
        raise BadInput(f"MECHANICS: the source of {game.identity.id} does not have {old[:80]!r}.")
    return replace(game, source=game.source.replace(old.encode(), new.encode()), foreign=True)


def _random_moves(view: View, chance: random.Random) -> Iterator[Move]:
    """A click picks a colour and then one of its cells, so that small things are hit too."""
    grid = np.frombuffer(view.grid, np.uint8)
    colours = [np.flatnonzero(grid == colour).tolist() for colour in np.unique(grid)]
    while True:
        action = chance.choice([action for action in view.available if action] or range(1, 8))
        y, x = divmod(chance.choice(chance.choice(colours)), 64)
        yield make_move(action, x, y) if action == CLICK else make_move(action)


def wander(tape: Tape, game: Game, level: int, moves: int) -> None:
    """For each seed, this many moves from the start of a one-level game."""
    with contextlib.ExitStack() as stack:
        player = None
        for seed in SEEDS:
            if not player or player.view.state == "WIN":
                player = stack.enter_context(Player(game))
                node, opening = tape.begin(level, player.view.grid), player.view
            node = tape.play(node, player.play([RESET], "competition"), level)
            for _, move in zip(range(moves), _random_moves(opening, random.Random(seed)), strict=False):
                if player.view.state != "WIN":
                    node = tape.play(
                        node, player.play([RESET if player.view.state == "GAME_OVER" else move], "competition"), level
                    )
