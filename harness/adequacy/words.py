"""Operations on machine words. `compiler` gives each a twin in machine code, with the same results."""

from typing import TypeVar

T = TypeVar("T")

MULTIPLIER, INCREMENT, STREAM_MASK = 6364136223846793005, 1442695040888963407, (1 << 63) - 1


def popcount(word: int) -> int:
    return word.bit_count()


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit. There must be one."""
    return (word & -word).bit_length() - 1


def nth_bit(word: int, n: int) -> int:
    """The position of the set bit that has `n` set bits below it."""
    for _ in range(n):
        word &= word - 1
    return lowest_bit(word)


def zeros(size: int, zero: T) -> list[T]:
    return [zero] * size


def advance(stream: int) -> int:
    """One step of Knuth's linear congruential generator, on 63 bits."""
    return (stream * MULTIPLIER + INCREMENT) & STREAM_MASK


def below(stream: int, bound: int) -> int:
    """A draw from 0 to `bound` - 1. It uses the high bits, since the low ones are weak."""
    return (stream >> 31) * bound >> 32
