"""Real algebraic numbers, compared exactly and without any solver.

A number is kept as the arithmetic that made it, and intervals close in on it until its sign shows. Zero never shows,
so each number also carries bounds: it is U / L for algebraic integers whose conjugates are below 2**top and 2**bottom.
If U is not zero, then its conjugates multiply to a whole number that is not zero either. So in a field of degree D,
a number closer to zero than 2**-(bottom + top * (D - 1)) is zero.
"""

import functools
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from harness.expr.errors import Incomputable, Undefined

MAX_PRECISION, MAX_DEGREE, MAX_DEPTH = 1 << 16, 64, 150

Number: TypeAlias = "int | Fraction | Algebraic"
Interval = tuple[int, int]
"""Both ends, times 2**precision."""
_Generators = frozenset[tuple[Hashable, int]]
"""The roots that a number was made from, each with its degree."""


class _TooCoarse(Exception):
    pass


def _comparison(compare: Callable[[int, int], bool]) -> Callable[["Algebraic", Any], bool]:
    return lambda self, other: compare((self - other).sign(), 0)


class Algebraic:
    def __init__(
        self, enclose: Callable[[int], Interval], top: int, bottom: int, generators: _Generators, depth: int = 0
    ) -> None:
        if depth > MAX_DEPTH:
            raise Incomputable(f"It needs more than {MAX_DEPTH} operations in a row on irrational numbers.")
        self.enclose = functools.cache(enclose)
        self.top, self.bottom, self.generators, self.depth = top, bottom, generators, depth

    def sign(self) -> int:
        gap = self.bottom + self.top * (math.prod(degree for _, degree in self.generators) - 1)

        def shown(low: int, high: int, precision: int) -> int | None:
            if low > 0 or high < 0:
                return 1 if low > 0 else -1
            return 0 if max(-low, high).bit_length() + gap < precision else None

        return self._refined(shown)

    def __floor__(self) -> int:
        near = self._refined(lambda low, high, precision: None if (high - low) >> precision else high >> precision)
        return near if self >= near else near - 1

    def _refined(self, answer: Callable[[int, int, int], int | None]) -> int:
        precision = 64
        while precision <= MAX_PRECISION:
            try:
                if (found := answer(*self.enclose(precision), precision)) is not None:
                    return found
            except _TooCoarse:
                pass
            precision *= 2
        raise Incomputable(f"Telling two irrational numbers apart needs more than {MAX_PRECISION} bits.")

    def _with(self, other: "Algebraic", enclose: Callable[[int], Interval], top: int) -> "Algebraic":
        depth = max(self.depth, other.depth) + 1
        return Algebraic(enclose, top, self.bottom + other.bottom, self.generators | other.generators, depth)

    def __add__(self, number: Number) -> "Algebraic":
        other = _lifted(number)

        def enclose(precision: int) -> Interval:
            (a, b), (c, d) = self.enclose(precision), other.enclose(precision)
            return a + c, b + d

        return self._with(other, enclose, max(self.top + other.bottom, other.top + self.bottom) + 1)

    def __mul__(self, number: Number) -> "Algebraic":
        other = _lifted(number)

        def enclose(precision: int) -> Interval:
            corners = [a * b for a in self.enclose(precision) for b in other.enclose(precision)]
            if max(map(abs, corners)).bit_length() > 16 * MAX_PRECISION:
                raise Incomputable("It needs an irrational number that is too large.")
            return min(corners) >> precision, -(-max(corners) >> precision)

        return self._with(other, enclose, self.top + other.top)

    def _inverse(self) -> "Algebraic":
        """The caller has seen that this is not zero."""

        def enclose(precision: int) -> Interval:
            low, high = self.enclose(precision)
            if low <= 0 <= high:
                raise _TooCoarse
            return (1 << 2 * precision) // high, -(-(1 << 2 * precision) // low)

        return Algebraic(enclose, self.bottom, self.top, self.generators, self.depth + 1)

    def __pow__(self, exponent: int) -> Number:
        if exponent.bit_length() > 16:
            raise Incomputable("It needs too high a power of an irrational number.")
        if exponent < 2:
            return self if exponent else 1
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __neg__(self) -> "Algebraic":
        return self * -1

    def __pos__(self) -> "Algebraic":
        return self

    def __abs__(self) -> "Algebraic":
        return -self if self < 0 else self

    def __sub__(self, other: Number) -> "Algebraic":
        return self + -other

    def __rsub__(self, other: Number) -> "Algebraic":
        return -self + other

    def __truediv__(self, other: Number) -> "Algebraic":
        return self * _lifted(other)._inverse()

    def __rtruediv__(self, other: Number) -> "Algebraic":
        return self._inverse() * other

    def __floordiv__(self, other: Number) -> int:
        return math.floor(self / other)

    def __rfloordiv__(self, other: Number) -> int:
        return _lifted(other) // self

    def __mod__(self, other: Number) -> "Algebraic":
        return self - other * (self // other)

    def __rmod__(self, other: Number) -> "Algebraic":
        return _lifted(other) % self

    __radd__, __rmul__ = __add__, __mul__
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


def _lifted(number: Number) -> Algebraic:
    if isinstance(number, Algebraic):
        return number
    top, bottom = number.numerator, number.denominator
    return Algebraic(
        lambda precision: ((top << precision) // bottom, -((-top << precision) // bottom)),
        top.bit_length(),
        (bottom - 1).bit_length(),
        frozenset(),
    )


def _floor_root(number: int, degree: int) -> int:
    if degree == 2 or not number:
        return math.isqrt(number)
    guess: int = 1 << -(-number.bit_length() // degree)
    while (better := ((degree - 1) * guess + number // guess ** (degree - 1)) // degree) < guess:
        guess = better
    return guess


def root(radicand: Number, degree: int) -> Number:
    """The real root, and of two the one that is not negative."""
    if not degree:
        raise Undefined("It takes a root of degree zero.")
    if radicand < 0:
        if degree % 2 == 0:
            raise Undefined("It takes an even root of a negative number.")
        return -root(-radicand, degree)
    if degree > MAX_DEGREE:
        raise Incomputable(f"It takes a root of a degree above {MAX_DEGREE}.")
    if not isinstance(radicand, Algebraic):
        near = Fraction(_floor_root(radicand.numerator, degree), _floor_root(radicand.denominator, degree))
        if near**degree == radicand:
            return near
    inner = _lifted(radicand)

    def enclose(precision: int) -> Interval:
        low, high = (_floor_root(max(end, 0) << precision * (degree - 1), degree) for end in inner.enclose(precision))
        return low, high + 1

    generator = (object() if inner is radicand else radicand, degree)
    top = -(-(inner.top + inner.bottom * (degree - 1)) // degree)
    return Algebraic(enclose, top, inner.bottom, inner.generators | {generator}, inner.depth + 1)


def root_of(low: Number, high: Number, coefficients: Sequence[int]) -> Algebraic:
    """The root on which halving closes in, of a polynomial that changes sign from `low` to `high`.

    The coefficients start with the constant.
    """

    def height(x: Fraction) -> int:
        degree = len(coefficients) - 1
        return sum(c * x.numerator**power * x.denominator ** (degree - power) for power, c in enumerate(coefficients))

    if isinstance(low, Algebraic) or isinstance(high, Algebraic):
        raise Undefined("root_of needs rational ends.")
    ends = [Fraction(low), Fraction(high)]
    if low >= high or not coefficients[-1] or height(ends[0]) * height(ends[1]) >= 0:
        raise Undefined("root_of needs a polynomial that changes sign between its two ends.")
    rising = height(ends[0]) < 0

    def enclose(precision: int) -> Interval:
        if precision > MAX_PRECISION // 8:
            raise Incomputable("It needs the root of a polynomial to too many places.")
        while (ends[1] - ends[0]) * (1 << precision) > 1:
            middle = (ends[0] + ends[1]) / 2
            ends[(height(middle) > 0) == rising] = middle
        return math.floor(ends[0] * (1 << precision)), math.ceil(ends[1] * (1 << precision))

    # The leading coefficient times any root is an algebraic integer, within Cauchy's bound.
    top, bottom = (2 * max(map(abs, coefficients))).bit_length(), coefficients[-1].bit_length()
    return Algebraic(enclose, top, bottom, frozenset({((low, high, *coefficients), len(coefficients) - 1)}))
