"""Whether a transition shows a mechanic, or contradicts it. No I/O."""

from harness.agents.body.colours import named
from harness.agents.body.transitions import Transition
from harness.agents.receipts import Does, Mechanic, Row
from harness.games.moves import move_parts
from harness.games.verdict import Effect


def measure(transition: Transition, colour: int) -> Does | None:
    """What the cells of one colour did. None if it was not there, or if the level ended."""
    was, now = (_cells(view.grid, colour) for view in (transition.before, transition.step.view))
    if transition.step.effect is not Effect.PLAYED or not (was or now):
        return None
    if len(was) != len(now):
        return "grows" if len(now) > len(was) else "shrinks"
    if was == now:
        return "stays"
    dx, dy = (sum(cell[axis] for cell in now) - sum(cell[axis] for cell in was) for axis in (0, 1))
    if bool(dx) == bool(dy):
        return "changes"
    return "moves right" if dx > 0 else "moves left" if dx else "moves down" if dy > 0 else "moves up"


def _cells(grid: bytes, colour: int) -> list[tuple[int, int]]:
    found, at = [], -1
    while (at := grid.find(colour, at + 1)) >= 0:
        found.append((at % 64, at // 64))
    return found


def observed(row: Row, transition: Transition) -> str | None:
    """What happened, in the terms of the row's mechanic. None outside its scope."""
    mechanic, step = row.mechanic, transition.step
    action, *point = move_parts(step.move)
    if not mechanic or action != mechanic.action or row.level not in (None, transition.level):
        return None
    if mechanic.on is not None and not (point and transition.before.grid[64 * point[1] + point[0]] == mechanic.on):
        return None
    if mechanic.colour is not None:
        return measure(transition, mechanic.colour)
    return {Effect.SOLVED: "wins", Effect.LOST: "loses", Effect.PLAYED: "goes on"}.get(step.effect)


def fires(row: Row, transition: Transition) -> bool:
    return row.mechanic is not None and observed(row, transition) == row.mechanic.does


def contradicts(row: Row, transition: Transition) -> bool:
    """A mechanic that holds only at times is contradicted by nothing but motion in another direction."""
    if not row.mechanic or (seen := observed(row, transition)) is None or seen == row.mechanic.does:
        return False
    return row.mechanic.always or (seen.startswith("moves") and row.mechanic.does.startswith("moves"))


def sentence(mechanic: Mechanic) -> str:
    on = "" if mechanic.on is None else f" on {named(mechanic.on)}"
    subject = "the player" if mechanic.colour is None else named(mechanic.colour)
    return (
        f"After ACTION{mechanic.action}{on}, {subject} {'always' if mechanic.always else 'sometimes'} {mechanic.does}."
    )
