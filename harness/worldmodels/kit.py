"""What a world model imports. It runs in the sandbox, so it needs only the standard library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from harness.games.moves import Move, move_parts

EFFECTS = ("played", "solved", "lost", "reset")
NEVER, ALWAYS = 1 << 40, -(1 << 40)
"""The least counter of a world that a certificate rules out, and of one that it allows with any."""


class Price(NamedTuple):
    """A move at counter `used` is allowed if `used + check <= cap`, and leaves `max(used + change, floor)`."""

    check: int | None
    change: int
    floor: int | None = None

    def after(self, used: int) -> int:
        return used + self.change if self.floor is None else max(used + self.change, self.floor)

    def pay(self, used: int, cap: float) -> int | None:
        return None if self.check is not None and used + self.check > cap else self.after(used)


FREE = Price(None, 0)


def cost(amount: int) -> Price:
    return Price(amount, amount)


def click(move: Move) -> tuple[int, ...] | None:
    """The x and y of a click, and None for any other move."""
    return move_parts(move)[1:] or None


class Screen(Protocol):
    level: int
    frame: Any

    @property
    def world(self) -> Any: ...

    @property
    def budget(self) -> tuple[int, int] | None: ...


class Transition:
    """One move, between the screens before and after it. Frames are parsed only when a rule asks for a world."""

    def __init__(self, start: Screen, move: Move, effect: str, end: Screen) -> None:
        self.start, self.move, self.effect, self.end = start, move, effect, end
        self.level, self.frame_before, self.frame_after = start.level, start.frame, end.frame
        self.action, self.click = move_parts(move)[0], click(move)

    @property
    def before(self) -> Any:
        return self.start.world

    @property
    def after(self) -> Any:
        """None once the level is solved, because the frame then shows the next one."""
        return None if self.effect == "solved" else self.end.world

    @property
    def paid(self) -> int:
        """How far the move raised the counter that the model's `budget` reads."""
        if not (self.start.budget and self.end.budget):
            raise ValueError("t.paid needs a function `budget` in the model")
        return self.end.budget[0] - self.start.budget[0]


Checker = Callable[[Transition], object]


@dataclass(frozen=True)
class Rule:
    name: str
    claim: str
    check: Checker
    scope: Checker | None
    predict: Callable[[Any, Move], object] | None
    evidence: tuple[str, ...]
    effects: tuple[str, ...]


BOOK: list[Rule] = []
"""The rules of the one model that this process has loaded."""


def rule(
    claim: str,
    *,
    scope: Checker | None = None,
    predict: Callable[[Any, Move], object] | None = None,
    evidence: Sequence[str] = (),
    effects: Sequence[str] = ("played",),
    name: str = "",
) -> Callable[[Checker], Checker]:
    """Enter a checker in the concept book. It returns True, False, or None where it has nothing to say.

    `predict(before, move)` gives the next world, some of its fields as a dict, the next frame, or None. It and the
    rule's scope are asked before the outcome is shown. `evidence` lists the ids of the transitions that suggested the
    rule, which do not count towards its score.
    """
    if not isinstance(claim, str):
        raise TypeError('a rule begins with its claim, as in @rule("Walls block.")')
    evidence, effects = ((given,) if isinstance(given, str) else tuple(given) for given in (evidence, effects))
    if not set(effects) <= set(EFFECTS):
        raise ValueError(f"a rule's effects are among {', '.join(EFFECTS)}")

    def enter(check: Checker) -> Checker:
        cited = tuple(each.strip().lower() for each in evidence)
        BOOK.append(Rule(name or check.__name__, claim, check, scope, predict, cited, tuple(effects)))
        return check

    return enter
