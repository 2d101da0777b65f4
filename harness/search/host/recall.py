"""Moves that need not be made again.

A move that never read some slots does the same in every state that differs only in those: it leaves them as they are,
or overwrites them. So where a game has parts that seldom meet, such as a walker and a panel of switches, each move is
made once for each state of its own part, and not once for each state of the whole.
"""

from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from harness.search.host.codec import Slot
from harness.search.host.heap import Changes, linked_in
from harness.search.host.tracing import Trace
from harness.search.terms import Doubt

T = TypeVar("T")
Question = frozenset[tuple[Slot, bytes]]

FIRST_TRIAL, TRIAL_SHARE = 8192, 64
"""Tracing is slow. Each time that the count of moves doubles, this share of them may be traced on trial."""
CHECK_EVERY = 256
"""One recalled move in this many is made all the same."""
_HITS_FOR_A_TRACE = 3
_MOST_BYTES, _BYTES_A_SLOT = 300 << 20, 200


class _Rule(NamedTuple):
    unread: frozenset[Slot]
    kept: frozenset[Slot]
    """Those of them that were not overwritten."""


class Recall(Generic[T]):
    def __init__(self, followed: frozenset[int]) -> None:
        self._followed = followed
        self._rules: dict[Hashable, list[_Rule]] = {}
        """By move, the most useful first."""
        self._answers: dict[tuple[Hashable, _Rule, Question], tuple[T, Changes | None]] = {}
        self._bytes = 0
        self._varying: set[Slot] = set()
        self._state: Changes = {}
        self._parts: dict[_Rule, tuple[Question, Changes]] = {}
        """Of that state, by rule: what the move may have read, and what it keeps."""
        self._moves, self._next_trial, self._credit, self._hits = 0, FIRST_TRIAL, 0, 0

    def pays(self) -> bool:
        """Ask before each move."""
        self._moves += 1
        if self._moves >= self._next_trial:
            self._credit += _HITS_FOR_A_TRACE * (self._moves // TRIAL_SHARE)
            self._next_trial = 2 * self._moves
        return self._credit > 0

    def result(
        self, move: Hashable, before: Changes, make: Callable[[Trace | None], tuple[T, Changes | None]]
    ) -> tuple[T, Changes | None]:
        """What `make` would give: what came of the move, and the state after it."""
        if before is not self._state:
            self._state, self._parts = before, {}
        rules = self._rules.setdefault(move, [])
        for place, rule in enumerate(rules):
            question, kept = self._parts.get(rule) or self._split(rule)
            if answer := self._answers.get((move, rule, question)):
                if place:
                    rules.insert(place - 1, rules.pop(place))
                self._credit, self._hits = self._credit + 1, self._hits + 1
                recalled = answer[0], None if answer[1] is None else kept | answer[1]
                if not self._hits % CHECK_EVERY and make(None) != recalled:
                    raise Doubt("a move depends on something that it was not seen to read")
                return recalled
        self._credit -= _HITS_FOR_A_TRACE
        made = make(trace := Trace(set(), set()))
        self._learn(move, trace, *made)
        return made

    def _split(self, rule: _Rule) -> tuple[Question, Changes]:
        items, unread, kept = self._state.items(), rule.unread, rule.kept
        parts = frozenset([item for item in items if item[0] not in unread]), {s: v for s, v in items if s in kept}
        return self._parts.setdefault(rule, parts)

    def _learn(self, move: Hashable, trace: Trace, effect: T, after: Changes | None) -> None:
        """A rule names only slots that have been seen to vary. Any other counts as read, so there are few rules."""
        self._varying.update(slot for slot in (*self._state, *(after or ())) if slot[0] in self._followed)
        unread = frozenset(slot for slot in self._varying if not trace.saw(slot)).difference(linked_in(self._state))
        rule = _Rule(unread, unread - trace.written)
        question, kept = self._split(rule)
        if after is not None:
            if kept != {slot: data for slot, data in after.items() if slot in rule.kept}:
                raise Doubt("a move changes something that it was not seen to touch")
            after = {slot: data for slot, data in after.items() if slot not in rule.kept}
        self._bytes += sum(len(data) + _BYTES_A_SLOT for _, data in (*question, *(after or {}).items()))
        if self._bytes > _MOST_BYTES:
            self._answers, self._rules, self._bytes = {}, {}, 0
        if rule not in (rules := self._rules.setdefault(move, [])):
            rules.append(rule)
        self._answers[move, rule, question] = effect, after
