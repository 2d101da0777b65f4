"""What a game's source allows the search to assume. Whatever is not recognised counts against the game."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from harness.search.host.drawing import draws_purely

_MODULES = {
    "__future__", "abc", "arcengine", "bisect", "collections", "copy", "dataclasses", "enum", "fractions", "functools",
    "heapq", "itertools", "json", "math", "numpy", "operator", "random", "re", "string", "typing", "typing_extensions",
}  # fmt: skip
_OUTSIDE = {"time", "datetime", "os", "secrets", "uuid", "socket", "subprocess", "threading", "pathlib", "tempfile"}
_GENERATORS = {"Random", "default_rng", "RandomState", "SeedSequence", "PCG64", "MT19937", "seed"}
_INTROSPECTION = {
    "id",
    "hash",
    "vars",
    "dir",
    "globals",
    "locals",
    "eval",
    "exec",
    "compile",
    "__import__",
    "memoryview",
}
_UNWATCHED = {"set_data", "action_data", "setflags", "flags", "ctypes", "f_back", "tb_frame", "as_strided", "seterr"}
_HARMLESS_DUNDERS = {"__init__", "__name__", "__main__", "__post_init__", "__init_subclass__"}
_ATTRIBUTE_HOOKS = {"__getattribute__", "__getattr__", "__setattr__", "__delattr__", "__del__"}
_ENGINE_LOOP = {"perform_action", "_set_action", "is_action_complete"}
_SORTING = ("_sorted_sprites", "_need_sort")
"""A level's cache, which goes stale only if the game changes layers or the list of sprites itself."""
_GEOMETRY = {"render", "width", "height", "x", "y", "is_collidable", "blocking", "tags", "layer", "pixels", "name"}


@dataclass(frozen=True)
class Facts:
    entropy: str
    """What may make two plays of the same moves differ."""
    obstacle: str
    """Why snapshots may miss part of its state."""
    words: frozenset[str]
    """Every name, attribute and short string in it."""
    globals_used: frozenset[str]
    """The module variables that its functions name. Play cannot reach the others."""
    deletes_attributes: bool
    draws_purely: bool
    inspects_numbers: bool
    """It might tell a symbol from the number that it stands for."""
    global_chance: bool
    """It may use the generators of `random` or `numpy.random` themselves."""
    own_loop: bool
    """It replaces part of the engine's loop."""
    own_geometry: bool
    """It replaces part of how the engine measures sprites."""
    rebinds: frozenset[str]
    unread: frozenset[str]
    """The engine's attributes that cannot affect a later move."""
    handles_actions: bool
    """It does more with an action than read its id."""

    @property
    def reads_clicks(self) -> bool:
        return bool(self.obstacle) or self.handles_actions or self.own_loop or "getattr" in self.words


def nodes_of(tree: ast.AST) -> list[ast.AST]:
    """Without the pictures, which are most of a game."""
    nodes = [tree]
    for node in nodes:
        if not (isinstance(node, ast.List) and all(map(_is_number, node.elts))):
            nodes += ast.iter_child_nodes(node)
    return nodes


def _is_number(node: Any) -> bool:
    node = node.operand if type(node) is ast.UnaryOp else node
    return type(node) is ast.Constant and type(node.value) is int


def read(nodes: list[ast.AST]) -> Facts:
    names = [node for node in nodes if isinstance(node, ast.Name)]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    texts |= {name for node in nodes if isinstance(node, ast.MatchClass) for name in node.kwd_attrs}
    reached = {node.attr for node in attributes} | texts
    only_its_id = {node.value for node in attributes if node.attr == "id"}
    handled = texts | {node.attr for node in attributes if node not in only_its_id}
    words = frozenset(reached | {node.id for node in names} | set(_imported(nodes)) | _modules(nodes))
    stored = [node for node in attributes if not isinstance(node.ctx, ast.Load)]
    defined = {node.name for node in functions if isinstance(node, ast.FunctionDef)}
    rebinds = {node.id for node in names if not isinstance(node.ctx, ast.Load)} | defined
    rebinds |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    inside = (node for function in functions for node in ast.walk(function))
    own_geometry = _replaces_geometry(nodes) or any(_root(node) == "Sprite" or node.attr == "render" for node in stored)
    sorting_shows = own_geometry or not words.isdisjoint((*_SORTING, "_sprites", "set_layer", "_layer"))
    return Facts(
        entropy=_entropy(nodes, words),
        obstacle=_obstacle(nodes, reached, stored, defined),
        words=words,
        globals_used=_with_private_forms({node.id for node in inside if isinstance(node, ast.Name)}, nodes),
        deletes_attributes="delattr" in words or any(isinstance(node.ctx, ast.Del) for node in stored),
        draws_purely=draws_purely(nodes, words, set() if sorting_shows else {"get_sprite_at"}),
        unread=frozenset(
            {"_action", "_full_reset", *({"_action_count"} - words), *(() if sorting_shows else _SORTING)}
        ),
        inspects_numbers="type" in rebinds or any(map(_passes_type_on, nodes)),
        global_chance="random" in words and not _makes_own_generators(nodes, reached),
        own_loop=not _ENGINE_LOOP.isdisjoint(defined | words),
        own_geometry=own_geometry,
        rebinds=frozenset(rebinds),
        handles_actions=not handled.isdisjoint(("action", "_action", "data")) or "attrgetter" in words,
    )


def _with_private_forms(names: set[str], nodes: list[ast.AST]) -> frozenset[str]:
    """Inside `class C`, Python reads `__name` as `_C__name`."""
    classes = {node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef)}
    return frozenset(names | {f"_{owner}{name}" for name in names if name.startswith("__") for owner in classes})


def _modules(nodes: list[ast.AST]) -> set[str]:
    found = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    found += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in found}


def _imported(nodes: list[ast.AST]) -> dict[str, str]:
    """Each imported name, and what the game calls it."""
    aliases = (alias for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names)
    return {part: alias.asname or alias.name.partition(".")[0] for alias in aliases for part in alias.name.split(".")}


def _entropy(nodes: list[ast.AST], words: frozenset[str]) -> str:
    if outside := _modules(nodes) & _OUTSIDE:
        return f"it imports {min(outside)}"
    for node in nodes:
        if isinstance(node, ast.Call) and not node.keywords:
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            unseeded = all(isinstance(value, ast.Constant) and value.value is None for value in node.args)
            if name == "SystemRandom" or (name in _GENERATORS and unseeded and "random" in words):
                return f"line {node.lineno} calls {name} with no seed"
            if isinstance(node.func, ast.Name) and name in ("open", "input"):
                return f"line {node.lineno} calls {name}"
    return ""


def _obstacle(nodes: list[ast.AST], reached: set[str], stored: list[ast.Attribute], defined: set[str]) -> str:
    if unknown := _modules(nodes) - _MODULES:
        return f"it imports {min(unknown)}"
    dunders = {word for word in reached if re.fullmatch(r"__\w+__", word)} - _HARMLESS_DUNDERS
    if used := dunders | (reached & _UNWATCHED) | (defined & _ATTRIBUTE_HOOKS):
        return f"it uses {min(used):.40}"
    imported = set(_imported(nodes).values())
    for node in stored:
        if _root(node) in imported or node.attr in ("shape", "dtype", "strides"):
            return f"line {node.lineno} assigns to {ast.unparse(node):.40}"
    for call in nodes:
        if isinstance(call, ast.Call):
            for part in (call.func, *(keyword.value for keyword in call.keywords if keyword.arg == "key")):
                if isinstance(part, ast.Name) and part.id in _INTROSPECTION:
                    return f"line {call.lineno} uses {part.id}()"
            resizes = getattr(call.func, "attr", "") == "resize"
            if resizes and not ast.unparse(call.func).endswith(("camera.resize", "np.resize")):
                return f"line {call.lineno} may change an array's shape in place"
            if getattr(call.func, "id", "") == "map" and getattr(next(iter(call.args), 0), "id", "") in _INTROSPECTION:
                return f"line {call.lineno} looks at objects' addresses"
    return ""


def _makes_own_generators(nodes: list[ast.AST], reached: set[str]) -> bool:
    """Whether `random` appears only in `import random` and `random.Random`."""
    makers = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "Random"}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id == "random" and node not in makers:
            return False
        if isinstance(node, ast.Import | ast.ImportFrom) and "random" in ast.unparse(node) != "import random":
            return False
    return "random" not in reached


def _passes_type_on(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and _root(node.func) not in ("isinstance", "issubclass"):
        return any(_root(value) == "type" for value in (*node.args, *(keyword.value for keyword in node.keywords)))
    return isinstance(node, ast.Assign) and _root(node.value) == "type"


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _replaces_geometry(nodes: list[ast.AST]) -> bool:
    """Whether a class that may be a sprite's or a level's binds one of those names, itself or through a base."""
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    harmless = _PLAIN_BASES | ({node.name for node in classes} - {"Sprite", "Level"})
    for family in ([node] for node in classes):
        bases: set[str] = set()
        for member in family:
            bases |= set(map(_root, member.bases))
            family += [node for node in classes if node.name in bases and node not in family]
        if not bases <= harmless and any(_bound_by(part) & _GEOMETRY for member in family for part in member.body):
            return True
    return False


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    if isinstance(statement, ast.AnnAssign) and not statement.value:
        return set()
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


_PLAIN_BASES = {"Camera", "RenderableUserDisplay", "ToggleableUserDisplay", "ARCBaseGame", "ABC", "Enum", "NamedTuple"}
