"""A game's counter and cap as symbols, so that one move shows what happens at every counter and every cap.

The game may add to the counter, clamp it from below with `max`, and compare it with the cap. Anything else raises
`BudgetDoubt`. So a lower counter can never do worse, and keeping only the least is sound.
"""

from typing import Any, NoReturn

from harness.search.host.objects import Symbol
from harness.search.terms import FORGET, BudgetDoubt, Price


class Checks:
    """The comparisons with the cap in this move."""

    made: list[int] = []
    refused = False
    failing = -1
    """From this comparison on, the counter is over the cap. With -1, it never is."""


class _Opaque(Symbol):
    __slots__ = ()

    def refuse(self, *_: object, **__: object) -> NoReturn:
        Checks.refused = True  # In case the game or numpy swallows the exception.
        raise BudgetDoubt("it does more with its counter and cap than add, clamp and compare them")

    def stored(self) -> NoReturn:
        raise BudgetDoubt("it keeps a number that depends on its counter")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int


_OPERATORS = [
    "add",
    "sub",
    "mul",
    "floordiv",
    "truediv",
    "mod",
    "divmod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
_OTHERS = ["lt", "le", "gt", "ge", "eq", "ne", "bool", "hash", "index", "int", "float", "neg", "pos", "abs", "round"]
_CONVERSIONS = ["str", "repr", "format", "array", "array_ufunc"]
for _name in (*_OPERATORS, *(f"r{name}" for name in _OPERATORS), *_OTHERS, *_CONVERSIONS):
    setattr(_Opaque, f"__{_name}__", _Opaque.refuse)


class Tally(_Opaque):
    """max(u + change, floor), where u is the counter before the move."""

    __slots__ = ("change", "floor")

    def __init__(self, change: int, floor: int | None) -> None:
        self.change, self.floor = change, floor

    def __add__(self, other: Any) -> "Tally":
        if type(other) not in (int, bool):
            self.refuse()
        return Tally(self.change + other, None if self.floor is None else self.floor + other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Tally":
        return self.__add__(-other)

    def clamped(self, floor: Any) -> "Tally":
        if type(floor) is not int:
            self.refuse()
        return Tally(self.change, floor if self.floor is None else max(floor, self.floor))

    def __gt__(self, cap: Any) -> bool:
        # A floor above the cap would fail too. Ignoring that only allows more, and each route is replayed.
        if cap is not CAP:
            self.refuse()
        Checks.made.append(self.change)
        if not 0 <= Checks.failing < len(Checks.made):
            return False
        if self.change < Checks.made[Checks.failing]:
            raise BudgetDoubt("it plays on after its counter has passed the cap")
        return True

    def __ge__(self, cap: Any) -> bool:
        return self.__add__(1).__gt__(cap)

    def __le__(self, cap: Any) -> bool:
        return not self > cap

    def __lt__(self, cap: Any) -> bool:
        return not self >= cap


class _Cap(_Opaque):
    __slots__ = ()

    def _reflect(self, other: Any) -> Any:
        return NotImplemented if type(other) is Tally else self.refuse()

    __lt__ = __le__ = __gt__ = __ge__ = _reflect


CAP, COUNTER = _Cap(), Tally(0, None)


def symbolic_max(*values: Any, **settings: Any) -> Any:
    if len(values) == 2 and not settings and Tally in (type(values[0]), type(values[1])):
        tally, floor = values if type(values[0]) is Tally else values[::-1]
        return tally.clamped(floor)
    return max(*values, **settings)


def price_of(counter: Any) -> Price:
    """Of the move that has just left this counter."""
    if Checks.refused:
        CAP.refuse()
    check = max(Checks.made, default=None)
    if type(counter) is Tally:
        return check, counter.change, counter.floor
    if type(counter) is not int:
        raise BudgetDoubt("its counter is not always a whole number")
    return check, FORGET, counter
