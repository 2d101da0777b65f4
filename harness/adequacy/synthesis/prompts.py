"""What the LLM is asked, and how its replies are read. An audit rebuilds each prompt, so these texts never change."""

import re
from collections.abc import Sequence

from harness.adequacy.referee import as_contract
from harness.adequacy.world import Answer, Board, State

_CONTRACT = """\
Write a Python module that implements the two-player game described below. Use only the standard library.

A state is {"board": [int, ...], "current_player": 1 or 2}, with no other keys. An action is an int.
Define these functions at module level. None may change its arguments, print, or keep anything between calls.

initial_state() gives the opening state.
legal_actions(state) gives a list of actions, which is empty once the game is over.
apply_action(state, action) gives a new state.
is_terminal(state) says whether the game is over.
returns(state) gives {1: payoff, 2: payoff}. Both are 0 until the game is over."""
_BELIEFS = """\
The game hides information, so define these too.

initial_states() gives every deal, each equally likely.
observation(state, player) gives the board, with -1 for each entry that the player cannot see.
infer_states(observed_board, player) gives every state that the player could be in."""
_REPLY = "Reply with the whole module in one fenced Python block."


def example(state: State, answer: Answer, action: int, after: Answer) -> str:
    lines = [
        f"state: {as_contract(state)}",
        f"legal_actions: {list(answer.actions)}",
        *(f"observation for player {player}: {list(seen)}" for player, seen in enumerate(answer.observations, 1)),
        f"after action {action}: {as_contract(answer.successors[answer.actions.index(action)])}",
        f"is_terminal: {after.terminal}; returns: {dict(enumerate(map(float, after.returns), 1))}",
    ]
    return "\n".join(lines)


def _task(rules: str, hides: bool) -> list[str]:
    return [_CONTRACT, *[_BELIEFS] * hides, f"The rules:\n\n{rules.strip()}"]


def first(rules: str, hides: bool, examples: Sequence[str]) -> str:
    shown = ["Some steps from real games:", *examples] if examples else []
    return "\n\n".join([*_task(rules, hides), *shown, _REPLY])


def repair(rules: str, hides: bool, code: str, problems: Sequence[str]) -> str:
    listed = "\n".join(f"- {problem}" for problem in problems)
    attempt = f"This attempt is not right yet:\n\n```python\n{code}```"
    return "\n\n".join([*_task(rules, hides), attempt, f"Where it parts from the real game:\n{listed}", _REPLY])


def move(rules: str, seen: Board, player: int, actions: Sequence[int]) -> str:
    return (
        f"Play this game to win.\n\n{rules.strip()}\n\nYou are player {player}, and see the board {list(seen)}.\n"
        f"Your legal actions are {list(actions)}. End your reply with the one that you choose, as a number."
    )


def code_in(reply: str) -> str:
    """The longest fenced block, or else the whole reply."""
    blocks = [block.partition("\n")[2] for block in f"\n{reply}".replace("\r\n", "\n").split("\n```")[1::2]]
    return max(blocks, key=len, default=reply).strip("\n\ufeff") + "\n"


def action_in(reply: str) -> int | None:
    numbers = re.findall(r"-?[0-9]{1,18}", reply)
    return int(numbers[-1]) if numbers else None
