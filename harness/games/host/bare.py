"""The baseline of `bench replay`: the engine and nothing else. It runs as a script, on the plays in its input."""

import json
import sys
import types
from pathlib import Path

from arcengine import ActionInput, GameAction

if __name__ == "__main__":
    for path, class_name, moves in json.load(sys.stdin):
        module = sys.modules["game"] = types.ModuleType("game")
        exec(Path(path).read_bytes(), module.__dict__)
        game = getattr(module, class_name)()
        for action, *point in [[0], *moves]:
            data = dict(zip("xy", point, strict=False))
            game.perform_action(ActionInput(id=GameAction.from_id(action), data=data), raw=True)
