"""Plays, as a tree of frames. Every body of transitions that a model is held against takes this form."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from harness.games.moves import RESET, Move
from harness.games.verdict import Effect, Step, View
from harness.worldmodels.kit import EFFECTS

BEGUN = "begun"
"""The effect of a node that no transition leads to."""


class Node(NamedTuple):
    parent: int
    """The node whose memory it follows on from, or -1 where a play begins."""
    move: Move
    """Empty if the memory is taken over as it is."""
    effect: str
    level: int
    """The level that its frame shows, from 1."""
    frame: int


def _transition_id(level: int, before: bytes, move: Move, effect: str, after: bytes) -> str:
    return sha256(f"{level} {move} {effect}\n".encode() + before + after).hexdigest()[:12]


def transition_id(before: View, step: Step) -> str:
    """What a rule's `evidence` calls this transition. It depends on its content alone."""
    return _transition_id(before.levels + 1, before.grid, step.move, step.effect, step.view.grid)


class Tape:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.frames: list[bytes] = []
        self._numbers: dict[bytes, int] = {}

    def add(self, parent: int, move: Move, effect: str, level: int, frame: bytes) -> int:
        number = self._numbers.setdefault(frame, len(self.frames))
        if number == len(self.frames):
            self.frames.append(frame)
        self.nodes.append(Node(parent, move, effect, level, number))
        return len(self.nodes) - 1

    def begin(self, level: int, frame: bytes) -> int:
        return self.add(-1, RESET, BEGUN, level, frame)

    def follow(self, node: int, move: Move, effect: Effect, level: int, frame: bytes) -> int:
        """The node after a move, which is the same one if the move did not reach the game."""
        if effect is Effect.RESTARTED:
            return self.begin(level, frame)
        return self.add(node, move, effect.value, level, frame) if effect in EFFECTS else node

    def play(self, node: int, steps: Iterable[Step], first_level: int = 1) -> int:
        for step in steps:
            node = self.follow(node, step.move, step.effect, step.view.levels + first_level, step.view.grid)
        return node

    def graft(self, other: "Tape", node: int, copies: dict[int, int]) -> int:
        """Copy a node of another tape, with all that leads to it. `copies` has those that were copied before."""
        missing, last = [], node
        while last >= 0 and last not in copies:
            missing.append(last)
            last = other.nodes[last].parent
        for each in reversed(missing):
            parent, move, effect, level, _ = other.nodes[each]
            copies[each] = self.add(copies.get(parent, -1), move, effect, level, other.frame(each))
        return copies[node]

    def frame(self, node: int) -> bytes:
        return self.frames[self.nodes[node].frame]

    def id(self, node: int) -> str:
        parent, move, effect, _, _ = self.nodes[node]
        return _transition_id(self.nodes[parent].level, self.frame(parent), move, effect, self.frame(node))

    def path(self, node: int) -> list[int]:
        """The transitions that lead to a node, from where its play was begun."""
        path = []
        while self.nodes[node].effect != BEGUN:
            path.append(node)
            node = self.nodes[node].parent
        return path[::-1]

    def route(self, node: int) -> list[Move]:
        return [self.nodes[each].move for each in self.path(node)]
