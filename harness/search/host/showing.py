"""A machine that can also be looked at: by the checks against the plain engine, and by those who want frames."""

from harness.games.arena_v1 import locate
from harness.search import terms
from harness.search.host.budget import CAP, Checks
from harness.search.host.heap import Changes, changes_of, snapshot_of
from harness.search.host.machine import Machine, action_of, lost
from harness.search.host.stage import Sighting, Stage, frame_hash, grid_of
from harness.search.terms import ALIVE, LOSS


class Shown(Machine):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self._opening_grids: dict[bytes, bytes] = {}

    def probe(self, moves: list[str], cap: int | None) -> Sighting:
        """Follow `moves` from snapshot to snapshot, as the search would, and look at the last one."""
        changes: Changes = {}
        used, outcomes = self.used, [ALIVE]
        for bit in map(terms.bit_of, moves):
            if not bit:
                opening, used = self._restart(changes)
                changes, outcome = changes_of(opening), ALIVE
            elif (outcome := outcomes[-1]) == ALIVE:
                outcome, after, price = self._try(changes, bit, False)
                if self._priced and cap is not None and not terms.allows(price, used, cap):
                    failing = next(n for n, check in enumerate(Checks.made) if used + check > cap)
                    outcome, after = LOSS, lost(self._try(changes, bit, False, failing))
                changes, used = after or {}, terms.pay(price, used)
            outcomes.append(outcome)
            if outcome not in (ALIVE, LOSS):
                break
        if outcomes[-1] != ALIVE:
            return Sighting(outcomes[1:])
        self._heap.restore(changes)
        if self._priced:
            self._settle(used, cap)
        state = self._stage.digest(self.arena)
        self._fields["_action"] = action_of(terms.bit_of(moves[-1]) if moves else 0, False)
        frame = frame_hash(self.arena.draw()) if self._skips_drawing and moves else ""
        self._heap.undo()
        return Sighting(outcomes[1:], frame, state, terms.key_of(snapshot_of(changes)).hex())

    def _settle(self, used: int, cap: int | None) -> None:
        """Put numbers in place of the symbols."""
        for holder in self._heap.dicts():
            holder.update({key: cap for key, value in holder.items() if value is CAP})
        setattr(*locate(self._game, self._stage.counter), used)
        if self._stage.gauge:
            self._gauge_off[0] = False
            getattr(self._game, self._stage.gauge)()
            self._gauge_off[0] = True

    def show(self, snapshot: bytes, moves: list[str]) -> tuple[bytes | int, bytes]:
        """Make a move, or a losing move and then RESET, with drawing on."""
        changes, outcome = changes_of(snapshot), ALIVE
        for bit in map(terms.bit_of, moves):
            self._heap.restore(changes)
            if bit:
                outcome, after, _ = self._once(bit, False, -1, draw=True)
                changes = after or {}
            elif self._skips_drawing:
                opening = self._restart(changes)[0]
                return opening, self._drawn(opening)
            else:
                self.arena.restart(action_of(0, False))
                self._heap.undo()
                outcome, changes = ALIVE, changes_of(self._restart(changes)[0])
        return outcome or snapshot_of(changes), grid_of(self.arena.frames[-1])

    def _drawn(self, opening: bytes) -> bytes:
        if opening not in self._opening_grids:
            self._heap.restore(changes_of(opening))
            self._fields["_action"] = action_of(0, False)
            self._opening_grids[opening] = grid_of(self.arena.draw())
            self._heap.undo()
        return self._opening_grids[opening]
