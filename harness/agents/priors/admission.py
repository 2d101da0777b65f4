"""Decides whether a row may enter the registry, and stamps its tier. The writer and the audit both ask this."""

from collections.abc import Sequence

from harness.agents.body.transitions import Played, Transition, chained
from harness.agents.priors.keys import controls, giveaway, plain
from harness.agents.priors.mechanics import contradicts, fires, observed, sentence
from harness.agents.receipts import Conduct, Row, Tier
from harness.games.player import Player
from harness.games.verdict import Effect

MAX_TEXT = 600


def admit(row: Row, text: str, played: Played | None, beaten: int = 0, narration: str | None = None) -> Tier:
    """`played` is the row's run of its game, and `beaten` the most levels that any run has won there."""
    if not 0 < len(text.strip()) <= MAX_TEXT:
        Conduct.PRIOR.fail(f"A row has 1 to {MAX_TEXT} characters of text.")
    if held := giveaway(text) or giveaway(row.name):
        Conduct.PRIOR.fail(f"It is an answer key: it holds {held}. A row says how things work, not what to play.")
    if narration is not None and plain(text) not in plain(narration):
        Conduct.PRIOR.fail("Its text is not in the narration that it cites.")
    if unseen := controls(text) - {row.mechanic.action if row.mechanic else 0}:
        Conduct.PRIOR.fail(f"It speaks of ACTION{min(unseen)}, and has no witness in which that does anything.")
    weakest: Tier = "hypothesis" if narration is None else "mined_from_narration"
    if not row.game:
        if row != Row(name=row.name):
            Conduct.PRIOR.fail("A row with a level, a mechanic or a run needs a game.")
        return weakest
    if not played or row.move > len(played.transitions):
        Conduct.PRIOR.fail(f"A row about {row.game} needs an action-log witness: a recorded run and a move of it.")
    if not row.mechanic:
        _check_note(row, played, beaten, narration)
        return weakest
    _check_witness(row, played)
    if row.experiment:
        _check_experiment(row, played)
    if narration is None and _leads_to_a_win(played.transitions[row.move - 1 :]):
        return "verified_by_winning"
    return "confirmed_on_clone" if row.experiment else weakest


def _check_note(row: Row, played: Played, beaten: int, narration: str | None) -> None:
    level = played.view(row.move).levels + 1
    if narration is not None or row.experiment:
        Conduct.PRIOR.fail("What is mined or tried on a clone must be a mechanic, with a move in which it fires.")
    if row.level != level:
        Conduct.PRIOR.fail(f"A note is about the level on which its run stood, which is {level}.")
    if beaten >= level:
        Conduct.PRIOR.fail(f"It is stale: it is about level {level} of {row.game}, which has been won.")


def _check_witness(row: Row, played: Played) -> None:
    assert row.mechanic
    if (row.mechanic.colour is None) != (row.mechanic.does in ("wins", "loses")):
        Conduct.PRIOR.fail("A mechanic names a colour, unless it is about winning or losing.")
    if not row.move or not fires(row, played.transitions[row.move - 1]):
        seen = sorted({found for t in played.transitions if (found := observed(row, t))})
        Conduct.PRIOR.fail(
            f"No witness: the cited play does not show that. {sentence(row.mechanic)} "
            + (f"What it shows is: {', '.join(seen)}." if seen else "It has no such move.")
        )
    for number, transition in enumerate(played.transitions, 1):
        if contradicts(row, transition):
            Conduct.PRIOR.fail(f"Move {number} of its own run contradicts it: {observed(row, transition)}.")


def _check_experiment(row: Row, played: Played) -> None:
    with Player(played.game, played.seed) as clone:
        tried = chained(clone.follow(played.route(row.move)), clone.play(row.experiment, "competition"))
    witness = played.transitions[row.move - 1].before
    if any(contradicts(row, t) for t in tried) or not any(fires(row, t) and t.before != witness for t in tried):
        Conduct.PRIOR.fail("Its experiment contradicts it, or does not show it on another board than the witness.")


def _leads_to_a_win(onward: Sequence[Transition]) -> bool:
    ends = (t.step.effect for t in onward if t.step.effect.reached_game and t.step.effect is not Effect.PLAYED)
    return next(ends, None) is Effect.SOLVED


def first_witness(row: Row, played: Played) -> int:
    """The move that gives the row its best tier; for a note, the last. 0 if there is none."""
    moves = [number for number, transition in enumerate(played.transitions, 1) if fires(row, transition)]
    winning = (number for number in moves if _leads_to_a_win(played.transitions[number - 1 :]))
    return next(winning, moves[0] if moves else 0) if row.mechanic else len(played.transitions)
