"""Corrupted transitions, which a model ought to reject."""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from harness.worldmodels.tape import BEGUN, Tape

OPERATORS = ("nothing happens", "another's successor", "another's predecessor", "cells changed", "another's start")
SIZE = 120
_CELLS = 3


def corrupt(tape: Tape, nodes: Sequence[int], size: int = SIZE, seed: int = 0) -> dict[int, str]:
    """Add corruptions of these transitions to the tape, and give the operator of each new node. Another transition is
    of the same level, and any two clicks count as one action. A corruption that is on record is left out."""
    chance, nodes = random.Random(seed), [node for node in nodes if tape.nodes[node].effect == "played"]
    seen = {(tape.frame(tape.nodes[node].parent), tape.nodes[node].move, tape.frame(node)) for node in nodes}
    levels: dict[int, list[int]] = defaultdict(list)
    for node in nodes:
        levels[tape.nodes[node].level].append(node)
    made: dict[int, str] = {}
    for attempt in range(3 * size if nodes else 0):
        operator, node = attempt % len(OPERATORS), chance.choice(nodes)
        parent, move, effect, level, _ = tape.nodes[node]
        alike = [other for other in levels[level] if operator != 1 or tape.nodes[other].move[:7] == move[:7]]
        before, after, other = tape.frame(parent), tape.frame(node), chance.choice(alike)
        start = tape.frame(tape.nodes[other].parent)
        if operator == len(OPERATORS) - 1:
            before = start
        else:
            after = (before, tape.frame(other), start, _smudged(after, start, chance))[operator]
        if len(made) < size and (before, move, after) not in seen:
            seen.add((before, move, after))
            made[tape.add(tape.add(parent, "", BEGUN, level, before), move, effect, level, after)] = OPERATORS[operator]
    return made


def _smudged(frame: bytes, other: bytes, chance: random.Random) -> bytes:
    """A few of the cells that vary take their colours from another frame."""
    cells = bytearray(frame)
    varying = np.flatnonzero(np.frombuffer(frame, np.uint8) != np.frombuffer(other, np.uint8)).tolist()
    for cell in chance.sample(varying, min(_CELLS, len(varying))):
        cells[cell] = other[cell]
    return bytes(cells)
