"""One level of another game, played as a game of its own. It runs in the game host.

This text is part of every sealed game of format 1, and so of its hash. Never change it.
"""

import inspect
import random
import sys
import types
from typing import Any

import numpy as np
from arcengine import ActionInput, ARCBaseGame, FrameDataRaw, GameAction, GameState

ACTIONS = {action.value: action for action in GameAction}


def locate(game: Any, path: str) -> tuple[Any, str]:
    """The object that holds the last attribute of a dotted path, and that attribute's name."""
    *steps, name = path.split(".")
    for step in steps:
        game = getattr(game, step)
    return game, name


def perform(game: Any, move: str) -> Any:
    action, *point = (0,) if move == "RESET" else map(int, move.removeprefix("ACTION").split())
    return game.perform_action(ActionInput(id=ACTIONS[action], data=dict(zip("xy", point, strict=False))), raw=True)


def edit(level: Any, change: str, name: str, index: int, first: int, second: int) -> None:
    named = level.get_sprites_by_name(name)
    if len(named) <= index or (index < 0 and len(named) != 1):
        raise LookupError(f"the level has {len(named)} sprites named {name}")
    if change == "move":
        named[index].set_position(first, second)
    elif change == "recolour":
        named[index].color_remap(first, second)
    else:
        level.remove_sprite(named[index])


class Arena(ARCBaseGame):
    """It starts at the level and is won with it. RESET always restarts the level."""

    def __init__(self, code: Any, class_name: str, terms: dict[str, Any], names: dict[str, Any] | None = None) -> None:
        self.terms, self.cap, self.cap_path = terms, terms.get("cap"), terms.get("cap_path", "")
        random.seed(terms["seed"])
        np.random.seed(terms["seed"])
        self.module = sys.modules["game"] = types.ModuleType("game")
        vars(self.module).update(names or {})
        exec(compile(code, "<game>", "exec", dont_inherit=True), vars(self.module))
        kind = getattr(self.module, class_name)
        self.game = kind(**({"seed": terms["seed"]} if "seed" in inspect.signature(kind).parameters else {}))
        self._edit(terms["level"] - 1)
        self._enter(terms["level"] - 1)
        self._state, self._action_count, self.used = GameState.NOT_PLAYED, 1, 0

    def _edit(self, index: int) -> None:
        if index >= len(self.game._levels):
            raise LookupError(f"it has only {len(self.game._levels)} levels")
        for level in (self.game._levels[index], self.game._clean_levels[index]):
            for change in self.terms.get("edits", ()):
                edit(level, *change)
            if self.cap is not None and self.cap_path.startswith("data."):
                level._data[self.cap_path.removeprefix("data.")] = self.cap

    def _enter(self, index: int) -> None:
        game = self.game
        for move in ("RESET", *self.terms["route"]):
            self.frames = perform(game, move).frame[-1:]
        if self.terms["jump"]:
            game._score = index
            game.set_level(index)
        if game.level_index != index or game._state != GameState.NOT_FINISHED:
            raise LookupError(f"the route ends on level {game.level_index + 1}, in state {game._state.value}")
        self.score = game._score
        if self.impose_cap() or self.terms["jump"]:
            self.frames = [self.draw()]

    def impose_cap(self) -> bool:
        """Set a cap that is an attribute. Call it whenever the level has been loaded."""
        if self.cap is None or not self.cap_path or self.cap_path.startswith("data."):
            return False
        setattr(*locate(self.game, self.cap_path), self.cap)
        return True

    def draw(self) -> Any:
        return self.game.camera.render(self.game.current_level.get_sprites())

    def restart(self, action: ActionInput) -> None:
        self.game._action_count = self.game._action_count or 1  # At 0, the engine would go back to level 1.
        self.game._state = GameState.NOT_FINISHED if self.game._state == GameState.WIN else self.game._state
        self.game._score, self.game._current_level_index = self.score, self.terms["level"] - 1
        self.frames = self.game.perform_action(action, raw=True).frame
        if self.impose_cap():
            self.frames = [self.draw()]

    def perform_action(self, action_input: ActionInput, raw: bool = False) -> FrameDataRaw:  # type: ignore[misc]
        reply, game = FrameDataRaw(), self.game
        limit = None if self.cap_path else self.cap
        if action_input.id == GameAction.RESET:
            reply.full_reset = self._state in (GameState.NOT_PLAYED, GameState.WIN)
            if self._state != GameState.NOT_PLAYED:
                self.restart(action_input)
            self._state, self.used = game._state, 0
        elif self._state != GameState.NOT_FINISHED:
            return reply
        elif self.used == limit:
            self._state = GameState.GAME_OVER
        else:
            self.frames = game.perform_action(action_input, raw=True).frame
            self.used += 1
            self._state = GameState.WIN if game._score > self.score else game._state
            if self.used == limit and self._state != GameState.WIN:
                self._state = GameState.GAME_OVER
        reply.frame, reply.state, reply.available_actions = self.frames, self._state, game._available_actions
        reply.levels_completed, reply.win_levels = int(self._state == GameState.WIN), 1
        return reply
