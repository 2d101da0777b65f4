"""Loads a game on arcengine as the ARC toolkit does."""

import inspect
import random
import sys
import types
from dataclasses import dataclass

import numpy as np
from arcengine import ActionInput, ARCBaseGame, GameAction

from harness.games.moves import Move, move_parts

_ACTIONS = {action.value: action for action in GameAction}


@dataclass(frozen=True)
class Source:
    code: bytes
    class_name: str
    seed: int

    def load(self) -> ARCBaseGame:
        """Run the source in a new module, with the global random generators seeded, and build its game."""
        random.seed(self.seed)
        np.random.seed(self.seed)
        module = sys.modules["game"] = types.ModuleType("game")
        exec(compile(self.code, "<game>", "exec", dont_inherit=True), module.__dict__)
        kind = getattr(module, self.class_name, None)
        if not (isinstance(kind, type) and issubclass(kind, ARCBaseGame)):
            raise TypeError(f"its source has no ARCBaseGame named {self.class_name}")
        seed = {"seed": self.seed} if "seed" in inspect.signature(kind).parameters else {}
        return kind(**seed)  # type: ignore[arg-type]


def action_input(move: Move) -> ActionInput:
    action, *point = move_parts(move)
    return ActionInput(id=_ACTIONS[action], data=dict(zip("xy", point, strict=False)))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:500]
