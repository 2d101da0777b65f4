"""Decides from a game's source whether drawing leaves its state alone, so that the search may skip it.

Drawing code is every function that the engine's `render` could reach, matched by name. It is pure if it writes only to
scratch: the frame, and what it has just made itself.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

_RETURN_FRAMES = {"render", "_raw_render", "render_interface", "draw_sprite"}
_CALLED_BY_ENGINE = _RETURN_FRAMES | {"get_sprites", "_calculate_scale_and_offset", "is_visible", "layer", "x", "y"}
_NUMBERS = {"int", "float", "len", "round", "abs", "bool", "range", "ord", "str"}
_COLLECTIONS = {"list", "set", "dict", "sorted", "deque"}
_BUILTINS = {
    "min",
    "max",
    "sum",
    "enumerate",
    "zip",
    "any",
    "all",
    "tuple",
    "isinstance",
    "reversed",
    "divmod",
    "super",
}
_NEW_ARRAYS = {"full", "zeros", "ones", "empty", "where", "repeat", "array", "zeros_like", "full_like", "tile", "kron"}
_NUMPY = _NEW_ARRAYS | {"rot90", "flipud", "fliplr", "argwhere", "nonzero", "array_equal", "arange"}
_ELEMENTWISE = {"sqrt", "ceil", "floor", "abs", "sign", "any", "all"}
"""A further argument could be an array to write to."""
_READERS = _RETURN_FRAMES | {
    "get", "items", "keys", "values", "copy", "index", "count", "startswith", "endswith", "split", "astype", "tolist",
    "get_data", "get_sprites", "get_sprites_by_name", "get_sprites_by_tag", "get_sprites_by_tags", "collides_with",
    "get_sprites_by_any_tag", "display_to_grid", "_calculate_scale_and_offset", "is_last_level", "is_enabled",
}  # fmt: skip
_WRITERS = {
    "append", "extend", "add", "update", "pop", "remove", "clear", "sort", "reverse", "insert", "discard", "fill",
    "setdefault", "popleft", "appendleft", "rotate", "resize", "put", "set_position", "color_remap", "shuffle",
    "move", "choice", "win", "lose", "next_level", "complete_action", "set_level", "add_sprite", "remove_sprite",
    "get_sprite_at",
}  # fmt: skip

SHARED, NUMBER, SHALLOW, ARRAY = range(4)
"""What a name may hold: part of the state; a new value; a new container of anything; an array that is scratch."""


def draws_purely(nodes: list[ast.AST], words: frozenset[str], also_reading: set[str]) -> bool:
    """`also_reading` names further methods of the engine that change nothing in this game."""
    by_name: dict[str, list[ast.FunctionDef]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            by_name[node.name].append(node)
    assigned = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    assigned |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    if assigned & _RETURN_FRAMES or words & {"defaultdict", "setattr", "cached_property"}:
        return False
    operators = (name for name in by_name if name.startswith("__") and name not in ("__init__", "__post_init__"))
    waiting, drawing = [*_CALLED_BY_ENGINE, *operators], {}
    while waiting:
        if (name := waiting.pop()) in by_name and name not in drawing:
            drawing[name] = by_name[name]
            mentioned = (node for function in by_name[name] for node in ast.walk(function))
            waiting += [getattr(node, "attr", None) or getattr(node, "id", "") for node in mentioned]
    return _Analysis(drawing, assigned, also_reading).pure()


class _Analysis:
    def __init__(self, drawing: dict[str, list[ast.FunctionDef]], assigned: set[str], also_reading: set[str]) -> None:
        self.drawing, self.assigned, self.writers = drawing, assigned, _WRITERS - also_reading
        self.functions = [function for group in drawing.values() for function in group]
        self.holds: dict[ast.FunctionDef, dict[str, int]] = {}
        for function in self.functions:  # Start from the best case, and lower it until nothing changes.
            names = (node.id for node in ast.walk(function) if isinstance(node, ast.Name) and _binds(node))
            self.holds[function] = dict.fromkeys([*names, *_parameters(function)], ARRAY)
        while any([self._lower(*binding) for function in self.functions for binding in self._bindings(function)]):  # noqa: C419
            pass

    def pure(self) -> bool:
        return all(self._harmless(function, node) for function in self.functions for node in ast.walk(function))

    def _lower(self, function: ast.FunctionDef, name: str, kind: int) -> bool:
        if lowered := kind < self.holds[function].get(name, SHARED):
            self.holds[function][name] = kind
        return lowered

    def _bindings(self, function: ast.FunctionDef) -> Iterator[tuple[ast.FunctionDef, str, int]]:
        known: dict[ast.AST, int] = {}
        called = set()
        for node in ast.walk(function):
            if isinstance(node, ast.Assign):
                known |= dict.fromkeys(node.targets, self._kind(function, node.value))
            elif isinstance(node, ast.AnnAssign) and node.value:
                known[node.target] = self._kind(function, node.value)
            elif isinstance(node, ast.AugAssign):
                known[node.target] = ARRAY  # It stays what it was.
            elif isinstance(node, ast.For) and _callee(node.iter) == "range":
                known[node.target] = NUMBER
            elif isinstance(node, ast.Name) and _binds(node):
                yield function, node.id, known.get(node, SHARED)
            elif isinstance(node, ast.arg) and node not in function.args.args:
                yield function, node.arg, SHARED
            elif isinstance(node, ast.Call):
                called.add(node.func)
                for callee in self.drawing.get(_callee(node), ()):
                    yield from self._arguments(function, node, callee)
            if isinstance(node, ast.Name | ast.Attribute) and node not in called:  # Passed on, or a property.
                for callee in self.drawing.get(getattr(node, "attr", None) or getattr(node, "id", ""), ()):
                    yield from ((callee, name, SHARED) for name in _parameters(callee))
        if function.name in _CALLED_BY_ENGINE or function.name.startswith("__"):
            framed = function.name in ("render_interface", "draw_sprite")
            yield from ((function, name, SHARED) for name in _parameters(function)[framed:])

    def _arguments(
        self, caller: ast.FunctionDef, call: ast.Call, callee: ast.FunctionDef
    ) -> Iterator[tuple[ast.FunctionDef, str, int]]:
        names = _parameters(callee)
        plain = len(call.args) <= len(names) and not any(isinstance(value, ast.Starred) for value in call.args)
        given = dict(zip(names, call.args, strict=False)) if plain else {}
        for name in names:
            yield callee, name, self._kind(caller, given[name]) if name in given else SHARED

    def _kind(self, function: ast.FunctionDef, node: ast.expr) -> int:
        match node:
            case ast.Name():
                return self.holds[function].get(node.id, SHARED)
            case ast.Constant() | ast.BinOp() | ast.UnaryOp() | ast.Compare():
                return NUMBER
            case ast.List() | ast.Dict() | ast.Set() | ast.ListComp() | ast.DictComp() | ast.SetComp():
                return SHALLOW
            case ast.IfExp():
                return min(self._kind(function, node.body), self._kind(function, node.orelse))
            case ast.Subscript():
                return ARRAY if self._kind(function, node.value) == ARRAY else SHARED
            case ast.Call(func=ast.Name(id=name)) if name not in self.drawing:
                return NUMBER if name in _NUMBERS else SHALLOW if name in _COLLECTIONS else SHARED
            case ast.Call(func=ast.Attribute(value=owner, attr=name)):
                if name in ("draw_sprite", "render_interface"):
                    return self._kind(function, node.args[0]) if node.args else SHARED
                if name in _RETURN_FRAMES or (_is_module(owner, "np") and name in _NEW_ARRAYS):
                    return ARRAY
                if name in ("rot90", "flipud", "fliplr") and node.args:
                    return ARRAY if self._kind(function, node.args[0]) == ARRAY else SHARED
                if name == "copy" and name not in self.drawing:
                    return max(SHALLOW, self._kind(function, owner))
        return SHARED

    def _harmless(self, function: ast.FunctionDef, node: ast.AST) -> bool:
        match node:
            case ast.Global() | ast.Nonlocal() | ast.Yield() | ast.YieldFrom() | ast.With() | ast.Match():
                return False
            case ast.FunctionDef():
                return all(_callee(ast.Call(d, [], [])) in ("property", "staticmethod") for d in node.decorator_list)
            case ast.Attribute():
                writes = node.attr in self.writers or node.attr.startswith("set_")
                return isinstance(node.ctx, ast.Load) and (not writes or self._kind(function, node.value) >= SHALLOW)
            case ast.Subscript():
                return isinstance(node.ctx, ast.Load) or self._kind(function, node.value) >= SHALLOW
            case ast.AugAssign():
                return self._kind(function, node.target) != SHARED
            case ast.Return() if function.name in _RETURN_FRAMES:
                return bool(node.value and self._kind(function, node.value) == ARRAY)
            case ast.Call():
                return all(keyword.arg not in ("out", "copy", None) for keyword in node.keywords) and self._reads(node)
        return True

    def _reads(self, call: ast.Call) -> bool:
        name = _callee(call)
        if isinstance(call.func, ast.Attribute):
            if _is_module(call.func.value, "np"):
                return (name in _NUMPY and len(call.args) <= 3) or (name in _ELEMENTWISE and len(call.args) == 1)
            if _is_module(call.func.value, "math") or name in _READERS | _WRITERS:
                return True
        elif name in _NUMBERS | _COLLECTIONS | _BUILTINS:
            return True
        return name in self.drawing and name not in self.assigned


def _binds(node: ast.Name) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [argument.arg for argument in function.args.args if argument.arg != "self"]


def _callee(node: ast.expr) -> str:
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""


def _is_module(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
