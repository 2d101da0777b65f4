"""Primality with no chance of error: a number that is only probably prime gets no answer."""

import math
from collections.abc import Callable

from harness.expr.errors import Incomputable

MAX_BITS = 1 << 13
_BASES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)
_PRODUCT = math.prod(_BASES)
# The least composites that pass the strong test to the first 4 and the first 13 prime bases (OEIS A014233).
_FOOLS_FOUR, _FOOLS_ALL = 3_215_031_751, 3_317_044_064_679_887_385_961_981

Charge = Callable[[int], None]


def is_prime(n: int, charge: Charge) -> bool:
    if n < 43 * 43 or math.gcd(n, _PRODUCT) > 1:
        return n in _BASES or (n > 1 and math.gcd(n, _PRODUCT) == 1)
    if n.bit_length() > MAX_BITS:
        raise Incomputable(f"It asks whether a number of more than {MAX_BITS} bits is prime.")
    twos = ((n - 1) & (1 - n)).bit_length() - 1
    for base in _BASES[:4] if n < _FOOLS_FOUR else _BASES:
        power = _modular_power(base, (n - 1) >> twos, n, charge)
        if power != 1:
            for _ in range(twos):
                if power == n - 1:
                    break
                power = power * power % n
            else:
                return False
    if n < _FOOLS_ALL or _lucas_lehmer(n) or _pocklington(n, charge):
        return True
    raise Incomputable(f"A number of {n.bit_length()} bits is probably prime, and no proof of that was found.")


def _modular_power(base: int, exponent: int, n: int, charge: Charge) -> int:
    bits = n.bit_length()
    charge(bits + bits**3 // 40_000)
    return pow(base, exponent, n)


def _lucas_lehmer(n: int) -> bool:
    """Proves primes of the form 2**p - 1."""
    if n & (n + 1):
        return False
    term = 4
    for _ in range(n.bit_length() - 2):
        term = (term * term - 2) % n
    return term == 0


def _pocklington(n: int, charge: Charge) -> bool:
    """Proves primes for which small factors make up more than the square root of n - 1."""
    rest, factors = n - 1, []
    charge(2000)
    for divisor in range(2, 2000):
        if rest % divisor == 0:
            factors.append(divisor)
            while rest % divisor == 0:
                rest //= divisor

    def shows(base: int, factor: int) -> bool:
        power = _modular_power(base, (n - 1) // factor, n, charge)
        return pow(power, factor, n) == 1 and math.gcd(power - 1, n) == 1

    return rest * rest < n - 1 and all(any(shows(base, factor) for base in range(2, 500)) for factor in factors)
