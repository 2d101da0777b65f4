"""Makes every move from a snapshot, on one live game."""

import ast
import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any

import arcengine
import arcengine.sprites
from arcengine import ActionInput, GameAction
from arcengine.base_game import MAX_FRAME_PER_ACTION

from harness.games.arena_v1 import ACTIONS, Arena, locate
from harness.search import terms
from harness.search.host import budget, clicks, objects, shortcuts
from harness.search.host.budget import CAP, COUNTER, Checks
from harness.search.host.clicks import Pointer
from harness.search.host.heap import Changes, Heap, changes_of, snapshot_of
from harness.search.host.libraries import Libraries
from harness.search.host.objects import Bag
from harness.search.host.recall import Recall
from harness.search.host.replayer import alike_moves
from harness.search.host.restarts import Restarts
from harness.search.host.stage import Edge, Stage, outcome_of
from harness.search.host.tracing import Trace, Tracer
from harness.search.terms import ALIVE, CLICKS, FAULT, FIRST_CLICK, LOSS, MOVE, BudgetDoubt, Doubt, Price

_ENGINE = ("ARCBaseGame", "Camera", "Level", "Sprite", "ToggleableUserDisplay", "PlaceableArea", "ActionInput")
_ENUMS = (GameAction, arcengine.GameState, arcengine.BlockingMode, arcengine.InteractionMode)
_new, _set = object.__new__, object.__setattr__

Result = tuple[int, Changes | None, Price]


def engine_roots() -> list[Any]:
    members = [member for kind in _ENUMS for member in kind]
    return [*objects.LIBRARY_TYPES, *(getattr(arcengine, name) for name in _ENGINE), *members]


class _Undrawn(Arena):
    def _enter(self, index: int) -> None:
        with _undrawn(self.game):
            super()._enter(index)

    def restart(self, action: ActionInput) -> None:
        with _undrawn(self.game):
            super().restart(action)


@contextlib.contextmanager
def _undrawn(game: Any) -> Iterator[None]:
    attributes = object.__getattribute__(game.camera, "__dict__")
    attributes["render"] = lambda sprites: None
    try:
        yield
    finally:
        del attributes["render"]


class Machine:
    def __init__(self, stage: Stage) -> None:
        self._stage, facts, fast = stage, stage.facts, stage.method == "fast"
        self._priced = stage.costs == "counter"
        self._skips_drawing = fast and facts.draws_purely and not facts.own_loop
        self._gauge_off = [self._priced]
        self._symbolic = fast and stage.symbolic_clicks
        self._classes = alike_moves(stage, stage.moves & ~CLICKS if self._symbolic else stage.moves)
        self._price = stage.price(MOVE)
        self.arena = self._load(fast)
        self._game = game = self.arena.game
        self._fields = vars(game)
        self._idle = {"_action": None, "_full_reset": False} | ({} if stage.counts_actions else {"_action_count": 1})
        self._tidy()
        self.used = self._take_counter() if self._priced else 0
        roots = [game, self.arena.module, *stage.generators(), CAP, *engine_roots()]
        self._heap = heap = Heap(roots, self.arena.module, game.current_level, facts)
        self._tracer = tracer = Tracer(heap, facts.words)
        unrecorded = {(heap.numbers[id(game)], name) for name in self._idle}
        self._restarts = Restarts(heap, tracer, facts.globals_used, unrecorded)
        self._recall = Recall[tuple[int, Price, list[int], int]](tracer.followed) if fast else None
        self.libraries = Libraries(heap.anchors, facts.words)
        self.opening, self.layout = snapshot_of({}), terms.key_of(snapshot_of(heap.base)).hex()
        gc.freeze()

    def _load(self, fast: bool) -> Arena:
        stage, names = self._stage, {"__gauge_off__": self._gauge_off, **shortcuts.HOOKS}
        vars(arcengine.sprites)["uuid"] = objects.Nameless
        if fast:
            shortcuts.speed_up_engine(stage.facts)
        builtins = {"int", "max", "type"} if self._priced else {"int", "type"} if self._symbolic else set()
        shortcuts.let_symbols_through(stage.nodes, stage.facts, builtins)
        for node in stage.nodes:
            if self._priced and isinstance(node, ast.FunctionDef) and node.name == stage.gauge:
                node.body[:0] = ast.parse("if __gauge_off__[0]: return").body
        setting = stage.setting | {"cap": CAP} if self._priced else stage.setting
        return (_Undrawn if self._skips_drawing else Arena)(stage.tree, stage.source.class_name, setting, names)

    def expand(self, snapshot: bytes) -> Iterator[Edge]:
        stage, before = self._stage, changes_of(snapshot)
        losses: list[tuple[int, int, Changes, int | None]] = []
        for moves, bit, symbolic, (outcome, after, price) in self._every_move(before):
            checks = Checks.made
            if outcome == ALIVE:
                yield MOVE, moves, snapshot if after is before else snapshot_of(after), price  # type: ignore[arg-type]
            else:
                yield MOVE, moves, outcome, price
            if outcome == LOSS and after is not None:
                losses.append((terms.LOSE_AND_RESTART, moves, after, price[0]))
            for failing, check in enumerate(checks):
                if not failing or check > max(checks[:failing]):
                    overspent = lost(self._recalled(before, bit, symbolic, failing))
                    losses.append((terms.OVERSPEND_AND_RESTART, moves, overspent, None))
                    if symbolic and moves & ~Pointer.alike:
                        raise BudgetDoubt("what it does on losing depends on where the click was")
        if stage.resets:
            found = set()
            for kind, moves, changes, most in [(terms.RESTART, 1, before, None), *losses]:
                opening, used = self._restart(changes)
                if (opening, used) not in found:
                    found.add((opening, used))
                    yield kind, moves, opening, (most, terms.FORGET, used) if self._priced else stage.price(kind)

    def _every_move(self, before: Changes) -> Iterator[tuple[int, int, bool, Result]]:
        for moves in self._classes:
            yield moves, (bit := terms.lowest(moves)), False, self._recalled(before, bit, False)
        left = self._stage.moves & CLICKS if self._symbolic else 0
        while left:
            Pointer.alike, bit = left, terms.lowest(left)
            result, symbolic = self._recalled(before, bit, True), True
            if result[0] == FAULT:  # The symbols may be to blame.
                Pointer.alike, result, symbolic = 1 << bit, self._recalled(before, bit, False), False
            if not (moves := Pointer.alike) >> bit & 1:
                raise Doubt("a click is not like itself")
            yield moves, bit, symbolic, result
            left &= ~moves

    def _recalled(self, before: Changes, bit: int, symbolic: bool, failing: int = -1) -> Result:
        """As `_try`, and with the same `Checks.made` and `Pointer.alike` afterwards."""
        if not (self._recall and self._recall.pays()):
            return self._try(before, bit, symbolic, failing)

        def make(trace: Trace | None) -> tuple[tuple[int, Price, list[int], int], Changes | None]:
            outcome, after, price = self._try(before, bit, symbolic, failing, trace)
            return (outcome, price, Checks.made, Pointer.alike if symbolic else 0), after

        move = bit, failing, Pointer.alike if symbolic else 0
        (outcome, price, Checks.made, alike), after = self._recall.result(move, before, make)
        if symbolic:
            Pointer.alike = alike
        return outcome, after, price

    def _try(self, before: Changes, bit: int, symbolic: bool, failing: int = -1, trace: Trace | None = None) -> Result:
        self._heap.restore(before)
        Bag.was_read = False
        result = self._once(bit, symbolic, failing, trace)
        if Bag.was_read:
            Bag.backwards = True
            again = self._once(bit, symbolic, failing, trace)
            Bag.backwards = False
            if again != result:
                raise Doubt("a move depends on the order of a set")
            if trace:  # One order may have read what the other overwrote.
                trace.read.update(trace.written)
        return result

    def _once(self, bit: int, symbolic: bool, failing: int, trace: Trace | None = None, draw: bool = False) -> Result:
        if trace:
            with self._tracer.tracing(trace):
                outcome, price = self._move(bit, symbolic, failing, draw)
        else:
            outcome, price = self._move(bit, symbolic, failing, draw)
        after = self._heap.capture() if outcome == ALIVE or (outcome == LOSS and self._stage.resets) else None
        self._heap.undo()
        return outcome, after, price

    def _move(self, bit: int, symbolic: bool, failing: int, draw: bool) -> tuple[int, Price]:
        price = self._price
        if self._priced:
            Checks.made, Checks.failing = [], failing
            holder, name = locate(self._game, self._stage.counter)
            setattr(holder, name, COUNTER)
        try:
            self._perform(action_of(bit, symbolic), draw)
            outcome = outcome_of(self._game, self.arena.score)
        except MemoryError:
            raise
        except Exception as error:
            if self._priced and not symbolic:
                raise BudgetDoubt(f"it raised {type(error).__name__}") from error
            outcome = FAULT
        if self._priced:
            holder, name = locate(self._game, self._stage.counter)
            price = budget.price_of(getattr(holder, name) if outcome == ALIVE else COUNTER)
            setattr(holder, name, 0)
            if outcome == ALIVE and not self._cap_stands():
                raise BudgetDoubt("it changes its cap")
        self._tidy()
        return outcome, price

    def _tidy(self) -> None:
        """Clear what is no part of a state."""
        self._fields.update(self._idle)
        if self._stage.animations:
            self._stage.forget_animations(self._game)

    def _perform(self, action: ActionInput, draw: bool) -> None:
        game, score = self._game, self.arena.score
        if draw or not self._skips_drawing:
            self.arena.frames = game.perform_action(action, raw=True).frame
            return
        game._full_reset = False
        game._set_action(action)
        for _ in range(MAX_FRAME_PER_ACTION + 1):
            if game._next_level:
                game._really_set_next_level()
            else:
                game.step()
            if game._score > score or (game._action_complete and not game._next_level):
                return
        raise ValueError("Action took too many frames")

    def _cap_stands(self) -> bool:
        path = self.arena.cap_path
        return path.startswith("data.") or getattr(*locate(self._game, path)) is CAP

    def _take_counter(self) -> int:
        holder, name = locate(self._game, self._stage.counter)
        if type(used := getattr(holder, name)) is not int:
            raise BudgetDoubt("a new attempt does not set its counter to a whole number")
        setattr(holder, name, 0)
        return used

    def _restart(self, changes: Changes) -> tuple[bytes, int]:
        def reset() -> None:
            if not self._stage.counts_actions:
                self._game._action_count = 1
            try:
                self.arena.restart(action_of(0, False))
            except MemoryError:
                raise
            except Exception as error:
                raise Doubt(f"its RESET raised {type(error).__name__}") from error

        def tidy() -> Callable[[Changes], tuple[bytes, int]]:
            if outcome_of(self._game, self.arena.score) != ALIVE or Bag.was_read:
                raise Doubt("its RESET ends the level, or reads the order of a set")
            if Checks.made or Checks.refused:
                raise BudgetDoubt("its RESET looks at how much was spent")
            used = self._take_counter() if self._priced else 0
            self._tidy()
            return lambda opening: (snapshot_of(opening), used)

        if not (answer := self._restarts.known(changes)):
            self._heap.restore(changes)
            Checks.made, Checks.failing, Bag.was_read = [], -1, False
            if self._priced:
                setattr(*locate(self._game, self._stage.counter), COUNTER)
            answer = self._restarts.find(reset, tidy)
            self._heap.undo()
        return answer  # type: ignore[no-any-return]


def lost(overspent: Result) -> Changes:
    outcome, after, _ = overspent
    if outcome != LOSS or after is None:
        raise BudgetDoubt("passing its cap does not always lose the game")
    return after


def action_of(bit: int, symbolic: bool) -> ActionInput:
    """As `ActionInput(id=..., data=...)`, which takes longer than many games' moves."""
    action = _new(ActionInput)
    data: dict[str, Any] = {}
    if bit >= FIRST_CLICK:
        y, x = divmod(bit - FIRST_CLICK, 64)
        Pointer.at = x, y
        data = {"x": clicks.X, "y": clicks.Y} if symbolic else {"x": x, "y": y}
    _set(action, "__dict__", {"id": ACTIONS[6 if data else bit], "data": data, "reasoning": None})
    _set(action, "__pydantic_fields_set__", {"id", "data"})
    _set(action, "__pydantic_extra__", None)
    _set(action, "__pydantic_private__", None)
    return action
