"""The kinds of object that a game's state may hold: how to read each, make one, and write its content back."""

import collections
import enum
import fractions
import functools
import itertools
import pickle
import random
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from harness.search.terms import Doubt

PLAIN = frozenset({int, float, str, bool, bytes, type(None)})
_OURS = ("game", "arcengine")
_NEUTRAL_BASES = ("abc", "typing", "pydantic")
_CONSTANT_MODULES = ("typing", "typing_extensions", "__future__", "re", "dataclasses")
_CONSTANTS = (
    types.ModuleType, types.CodeType, types.MemberDescriptorType, types.GetSetDescriptorType,
    types.MethodDescriptorType, types.WrapperDescriptorType, types.GenericAlias, types.UnionType, types.EllipsisType,
    np.dtype, np.ufunc, type(np.sum), type(vars(collections.namedtuple("Pair", "first"))["first"]),
)  # fmt: skip


class Absent:
    """The value of an attribute that is not there."""


class Nameless(str):
    """The random name of a sprite that was given none. Only which sprites share it can matter."""

    __slots__ = ()
    _serial = itertools.count()

    @classmethod
    def uuid4(cls) -> "Nameless":
        return cls(f"00000000-0000-4000-8000-{next(cls._serial):012x}")

    def __str__(self) -> str:
        return self

    def __deepcopy__(self, memo: object) -> str:
        return self


class Bag(set[Any]):
    """A restored set. The order that its history gave it is lost, so a move that reads the order is tried in two."""

    __slots__ = ()
    was_read = backwards = False

    def __iter__(self) -> Iterator[Any]:
        items = list(set.__iter__(self))
        Bag.was_read |= len(items) > 1
        return reversed(items) if Bag.backwards else iter(items)

    def pop(self) -> Any:
        for item in self:
            self.remove(item)
            return item
        return super().pop()


def _as_bag(name: str) -> Callable[..., Any]:
    return lambda *sets: made if (made := getattr(set, name)(*sets)) is NotImplemented else Bag(made)


for _name in ("copy", "union", "difference", "intersection", "__or__", "__and__", "__sub__", "__xor__"):
    setattr(Bag, _name, _as_bag(_name))


class Kind(NamedTuple):
    """A mutable object. Its content is a flat list."""

    name: str
    read: Callable[[Any], list[Any]]
    write: Callable[[Any, list[Any]], object]
    make: Callable[[Any, list[Any]], Any]
    """Takes the type, and the first `header` items of the content."""
    header: int = 0


def _pairs(mapping: Any) -> list[Any]:
    return list(itertools.chain.from_iterable(mapping.items()))


def _refuse_attributes(thing: Any, *own: str) -> None:
    if getattr(thing, "__dict__", {}).keys() - {*own}:
        raise Doubt(f"it keeps an attribute on a {type(thing).__qualname__}")


def _read_library_dict(mapping: Any) -> list[Any]:
    _refuse_attributes(mapping)
    return _pairs(mapping)


def _write_pairs(mapping: Any, items: list[Any]) -> None:
    mapping.clear()
    for key, value in zip(items[::2], items[1::2], strict=True):
        mapping[key] = value


def _write_items(collection: Any, items: list[Any]) -> None:
    collection.clear()
    (collection.update if isinstance(collection, set) else collection.extend)(items)


def _write_default_pairs(mapping: Any, items: list[Any]) -> None:
    mapping.default_factory = items[0]
    _write_pairs(mapping, items[1:])


def _read_array(array: Any) -> list[Any]:
    order = "C" if array.flags.c_contiguous else "F"
    if array.dtype.kind not in "biuf" or not array.flags.forc:
        raise Doubt(f"its state holds an array of {array.dtype} that is not plain numbers in one block")
    return [array.shape, array.dtype.str, order, array.tobytes(order)]


def _write_array(array: Any, items: list[Any]) -> None:
    array.ravel("K")[:] = np.frombuffer(items[3], items[1])


def _read_cell(cell: types.CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _write_cell(cell: types.CellType, items: list[Any]) -> None:
    cell.cell_contents = next(iter(items), None)
    if not items:
        del cell.cell_contents


@functools.cache
def slots_of(kind: type) -> dict[str, Any]:
    members = (pair for base in kind.__mro__ for pair in vars(base).items())
    return {name: member for name, member in members if isinstance(member, types.MemberDescriptorType)}


def _read_instance(instance: Any) -> list[Any]:
    fields = {name: getattr(instance, name, Absent) for name in slots_of(type(instance))}  # type: ignore[arg-type]
    return _pairs(fields) + _pairs(getattr(instance, "__dict__", {}))


def _write_instance(instance: Any, items: list[Any]) -> None:
    slots = slots_of(type(instance))  # type: ignore[arg-type]
    for member, value in zip(slots.values(), items[1::2], strict=False):
        member.__set__(instance, value)
        if value is Absent:
            member.__delete__(instance)
    _write_pairs(getattr(instance, "__dict__", {}), items[2 * len(slots) :])


def _read_function(function: Any) -> list[Any]:
    if function.__globals__.get("__name__") != "game":
        raise Doubt(f"its state holds a new function {function.__qualname__} of a library")
    cells = function.__closure__ or ()
    return [function.__code__, function.__defaults__, function.__kwdefaults__, function.__dict__, cells]


def _read_generator(generator: Any) -> list[Any]:
    _refuse_attributes(generator, "gauss_next")
    if isinstance(generator, np.random.Generator):
        if getattr(generator.bit_generator.seed_seq, "n_children_spawned", 0):
            raise Doubt("it spawns generators")
        return [type(generator.bit_generator).__name__, pickle.dumps(generator.bit_generator.state)]
    return ["", pickle.dumps(generator.get_state() if hasattr(generator, "get_state") else generator.getstate())]


def _write_generator(generator: Any, items: list[Any]) -> None:
    state = pickle.loads(items[1])  # Made in the game host, and read only there.
    if items[0]:
        generator.bit_generator.state = state
    else:
        (generator.set_state if hasattr(generator, "set_state") else generator.setstate)(state)


def _empty(kind: Any, _: list[Any]) -> Any:
    return kind()


LIST = Kind("list", list, _write_items, _empty)
DICT = Kind("dict", _pairs, _write_pairs, _empty)
SET = Kind("set", lambda items: list(set.__iter__(items)), _write_items, lambda *_: Bag())
ARRAY = Kind("array", _read_array, _write_array, lambda _, head: np.empty(*head), 3)
INSTANCE = Kind("instance", _read_instance, _write_instance, lambda kind, _: object.__new__(kind))
NAME = Kind("name", lambda _: [], lambda *_: None, lambda *_: Nameless.uuid4())
GENERATOR = Kind(
    "generator",
    _read_generator,
    _write_generator,
    lambda kind, head: kind(getattr(np.random, head[0])(0) if head[0] else 0),
    1,
)
FUNCTION = Kind("function", _read_function, lambda *_: None, _empty)
_KINDS: dict[type, Kind] = {
    list: LIST,
    dict: DICT,
    collections.OrderedDict: DICT._replace(read=_read_library_dict),
    collections.Counter: DICT._replace(read=_read_library_dict),
    collections.defaultdict: Kind("dict", lambda d: [d.default_factory, *_pairs(d)], _write_default_pairs, _empty),
    collections.deque: Kind(
        "deque", lambda q: [q.maxlen, *q], lambda q, items: _write_items(q, items[1:]), lambda q, h: q(maxlen=h[0]), 1
    ),
    set: SET,
    Bag: SET,
    np.ndarray: ARRAY,
    types.CellType: Kind("cell", _read_cell, _write_cell, _empty),
    types.FunctionType: FUNCTION,
    Nameless: NAME,
    random.Random: GENERATOR,
    np.random.RandomState: GENERATOR,
    np.random.Generator: GENERATOR,
}
LIBRARY_TYPES = (*_KINDS, tuple, frozenset, range, slice, fractions.Fraction, types.MethodType, Absent)


def is_ours(kind: Any) -> bool:
    return str(kind.__module__).partition(".")[0] in _OURS


@functools.cache
def kind_of(kind: type) -> Kind | None:
    """None for a type that is immutable, or unknown."""
    if kind in _KINDS:
        return _KINDS[kind]
    known = (is_ours(base) or base.__module__.partition(".")[0] in _NEUTRAL_BASES for base in kind.__mro__[:-1])
    return INSTANCE if is_ours(kind) and all(known) else None


def is_view(value: Any) -> bool:
    return type(value) is np.ndarray and value.base is not None


def parts_of(value: Any) -> tuple[Any, list[Any]] | None:
    """An immutable value as what makes it, and its parts."""
    kind = type(value)
    if issubclass(kind, tuple) and not hasattr(value, "__dict__") or kind is frozenset:  # noqa: RUF021
        return kind, list(value)
    if kind is range or kind is slice:
        return kind, [value.start, value.stop, value.step]
    if kind is fractions.Fraction:
        return kind, [value.numerator, value.denominator]
    if kind is types.MethodType:
        return kind, [value.__func__, value.__self__]
    if kind is types.BuiltinMethodType and not isinstance(value.__self__, types.ModuleType | None):
        return "method", [value.__self__, value.__name__]
    if issubclass(kind, np.number | np.bool_):
        return "scalar", [value.dtype.str, value.tobytes()]
    if is_view(value) and type(value.base) is np.ndarray and not is_view(value.base):
        offset = value.__array_interface__["data"][0] - value.base.__array_interface__["data"][0]
        return "view", [value.base, value.shape, value.dtype.str, offset, value.strides]
    return None


def from_parts(maker: Any, parts: list[Any]) -> Any:
    if maker == "method":
        return getattr(*parts)
    if maker == "scalar":
        return np.frombuffer(parts[1], parts[0])[0]
    if maker == "view":
        return np.ndarray(parts[1], parts[2], parts[0] if parts[0].flags.c_contiguous else parts[0].T, *parts[3:])
    if issubclass(maker, tuple):
        return tuple.__new__(maker, parts)
    return maker(parts) if maker is frozenset else maker(*parts)


def members_of(constant: Any) -> list[Any] | None:
    """What an object with a fixed identity leads to, apart from its attributes. None if it is no such object."""
    if isinstance(constant, type):
        return [base for base in (*constant.__bases__, type(constant)) if is_ours(base)] if is_ours(constant) else []
    if isinstance(constant, types.FunctionType):
        ours = is_ours(constant) or constant.__globals__.get("__name__") == "game"
        cells = constant.__closure__ or ()
        return [constant.__code__, constant.__defaults__, constant.__kwdefaults__, *cells] if ours else []
    if isinstance(constant, types.CodeType):
        return [inner for inner in constant.co_consts if isinstance(inner, types.CodeType)]
    if isinstance(constant, property):
        return [constant.fget, constant.fset, constant.fdel]
    if isinstance(constant, staticmethod | classmethod):
        return [constant.__func__]
    if isinstance(constant, enum.Enum):
        return [type(constant)]
    library = type(constant).__module__ in _CONSTANT_MODULES or type(constant) is object
    return [] if library or isinstance(constant, (*_CONSTANTS, types.BuiltinFunctionType, Symbol)) else None


class Symbol:
    """Stands for a number that the search leaves open."""

    __slots__ = ()

    def __deepcopy__(self, memo: object) -> "Symbol":
        return self

    def __copy__(self) -> "Symbol":
        return self

    def stored(self) -> Any:
        """What to keep when the game keeps this."""
        raise NotImplementedError
