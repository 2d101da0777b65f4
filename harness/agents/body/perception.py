"""Reads a frame: the 4,096 bytes of `View.grid`. x is the column and y the row, both from the top left."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from harness.agents.body.colours import DIGITS, RGB, named

SIDE = 64
Cells = NDArray[np.uint8]

_LISTED = 60
_FURTHEST_SCROLL = 16
_PIXELS_A_CELL = 4


def cells(grid: bytes) -> Cells:
    return np.frombuffer(grid, np.uint8).reshape(SIDE, SIDE) & np.uint8(15)


@dataclass(frozen=True)
class Thing:
    """Cells of one colour that touch along their edges."""

    colour: int
    x: int
    y: int
    width: int
    height: int
    size: int
    shape: str
    """The same for things whose cells match after a shift."""
    handle: tuple[int, int]
    """Its cell nearest to its middle: a place to click."""
    inside: int | None = None
    """The index of the smallest thing that surrounds it."""

    def __str__(self) -> str:
        held = "" if self.inside is None else f", inside #{self.inside}"
        return f"{named(self.colour)} {self.width}x{self.height} at {self.x},{self.y}: {self.shape}{held}"


def things(grid: bytes) -> list[Thing]:
    """In reading order."""
    board, found = cells(grid), []
    for colour in np.unique(board).tolist():
        labels, _ = ndimage.label(board == colour)
        for number, box in enumerate(ndimage.find_objects(labels), 1):
            if box:
                found.append((colour, box, labels[box] == number))
    found.sort(key=lambda item: (item[1][0].start, item[1][1].start, item[0]))
    filled = [ndimage.binary_fill_holes(mask) if min(mask.shape) > 2 else mask for _, _, mask in found]
    holder = np.full((SIDE, SIDE), -1)
    for index in sorted(range(len(found)), key=lambda index: -int(filled[index].sum())):
        _, box, mask = found[index]
        holder[box][filled[index] & ~mask] = index
    made = [_thing(colour, box, mask) for colour, box, mask in found]
    return [t if (h := int(holder[t.handle[::-1]])) < 0 else replace(t, inside=h) for t in made]


def _thing(colour: int, box: tuple[slice, ...], mask: NDArray[np.bool_]) -> Thing:
    (height, width), y, x = mask.shape, int(box[0].start), int(box[1].start)
    rows, columns = np.nonzero(mask)
    middle = int(np.argmin((2 * rows - height + 1) ** 2 + (2 * columns - width + 1) ** 2))
    if mask.all():
        shape = "dot" if mask.size == 1 else "line" if 1 in mask.shape else "block"
    else:
        shape = f"shape {zlib.crc32(bytes(mask.shape) + mask.tobytes()):08x} of {len(rows)} cells"
    return Thing(colour, x, y, width, height, len(rows), shape, (x + int(columns[middle]), y + int(rows[middle])))


def describe(grid: bytes) -> str:
    return listed([f"#{index} {thing}" for index, thing in enumerate(things(grid))], 150)


def text(grid: bytes, x: int = 0, y: int = 0, width: int = SIDE, height: int = SIDE) -> str:
    """One hexadecimal digit a cell, with each row's number. Rows that repeat are given once."""
    rows = ["".join(DIGITS[cell] for cell in row) for row in cells(grid)[y : y + height, x : x + width].tolist()]
    starts = [index for index, row in enumerate(rows) if not index or row != rows[index - 1]]
    spans = zip(starts, [*starts[1:], len(rows)], strict=True)
    return "\n".join(f"{f'{y + a}-{y + b - 1}' if b - a > 1 else y + a:>5} {rows[a]}" for a, b in spans)


def zoom(grid: bytes, x: int, y: int, width: int, height: int) -> str:
    """A part of the frame, with every cell under its column's number."""
    part = cells(grid)[y : y + height, x : x + width]
    head = "  " + "".join(f"{column:>3}" for column in range(x, x + part.shape[1]))
    rows = (f"{number:>2}" + "".join(f"{cell:>3x}" for cell in row) for number, row in enumerate(part.tolist(), y))
    return "\n".join([head, *rows])


def scroll(before: bytes, after: bytes) -> tuple[int, int] | None:
    """How far the picture as a whole has shifted, if that explains most of a large change."""
    old, new = cells(before), cells(after)
    changed = int((old != new).sum())
    drawn = int((old != np.bincount(old.ravel()).argmax()).sum())
    if changed < 64 or 4 * changed < drawn:
        return None
    reach = range(-_FURTHEST_SCROLL, _FURTHEST_SCROLL + 1)
    wrong, _, dx, dy = min((_wrong(old, new, dx, dy), abs(dx) + abs(dy), dx, dy) for dx in reach for dy in reach)
    return (dx, dy) if 4 * wrong < changed else None


def _wrong(old: Cells, new: Cells, dx: int, dy: int) -> int:
    """Scaled to a whole frame, so that a small overlap is no advantage."""
    left = old[max(0, -dy) : SIDE - max(0, dy), max(0, -dx) : SIDE - max(0, dx)]
    right = new[max(0, dy) : SIDE - max(0, -dy), max(0, dx) : SIDE - max(0, -dx)]
    return int((left != right).sum()) * SIDE * SIDE // left.size


def difference(before: bytes, after: bytes) -> str:
    old, new = cells(before), cells(after)
    changed = old != new
    if not changed.any():
        return "nothing changed"
    said = []
    if shift := scroll(before, after):
        said.append(f"the picture scrolled by {shift[0]:+},{shift[1]:+}")
    for colour in np.union1d(old[changed], new[changed]).tolist():
        was, now = np.argwhere(changed & (old == colour)), np.argwhere(changed & (new == colour))
        if len(was) == len(now) and not np.ptp(now - was, axis=0).any():
            said.append(f"{named(colour)} went from {_box(was)} to {_box(now)}")
        else:
            parts = [f"{word} {len(at)} at {_box(at)}" for word, at in (("lost", was), ("gained", now)) if len(at)]
            said.append(f"{named(colour)} {' and '.join(parts)}")
    return f"{int(changed.sum())} cells changed: {'; '.join(said)}"


def _box(points: NDArray[np.intp]) -> str:
    (top, left), (bottom, right) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return f"{left},{top}" + (f"..{right},{bottom}" if len(points) > 1 else "")


def listed(lines: Sequence[str], most: int = _LISTED) -> str:
    return "\n".join([*lines[:most], *([f"... and {len(lines) - most} more"] if lines[most:] else [])])


def png(grid: bytes) -> bytes:
    """Not compressed, since builds of zlib differ and a re-executed request must have the same bytes."""
    pixels = cells(grid).repeat(_PIXELS_A_CELL, 0).repeat(_PIXELS_A_CELL, 1)
    raw = np.pad(pixels[:, ::2] << 4 | pixels[:, 1::2], ((0, 0), (1, 0))).tobytes()
    stored = b"\x78\x01\x01" + struct.pack("<HH", len(raw), len(raw) ^ 0xFFFF) + raw
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", *pixels.shape, 4, 3, 0, 0, 0),
        b"PLTE" + RGB,
        b"IDAT" + stored + struct.pack(">I", zlib.adler32(raw)),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
