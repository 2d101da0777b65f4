"""The fewest actions that win a level."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.recorded import record_games
from harness.games.sealed import SEALED_ID, Edit, Setting
from harness.search import answers
from harness.search.actions import parse_actions
from harness.search.answers import Answer, Search
from harness.search.check import check_route
from harness.search.explore import Effort, Exploration, explore
from harness.search.storing import store
from harness.search.workers import Problem, Reply, Worker
from harness.text import counted
from ledger.errors import BadInput, CannotCheck, Rejected
from ledger.receipts import Blob
from ledger.writer import Ledger


@dataclass(frozen=True)
class Searched:
    game: str
    level: int
    winnable: bool | None
    min_actions: int | None
    at_least: int | None
    """No win has fewer actions."""
    route: list[Move]
    states: int
    statement: str
    method: str
    notes: list[str]
    receipt: int | None = None

    def __str__(self) -> str:
        route = [f"Route: {', '.join(self.route)}"] if self.route else []
        return "\n".join(
            [self.statement, *route, f"{counted(self.states, 'state')}, {self.method} method.", *self.notes]
        )


def setting_of(level: Setting | int, edits: Sequence[Edit | str] = ()) -> Setting:
    """A number alone means that the level is loaded directly."""
    setting = Setting(level=level, jump=level > 1) if isinstance(level, int) else level
    changes = tuple(Edit.parse(edit) if isinstance(edit, str) else edit for edit in edits)
    try:
        return msgspec.convert(
            msgspec.to_builtins(msgspec.structs.replace(setting, edits=setting.edits + changes)), Setting
        )
    except msgspec.ValidationError as error:
        raise BadInput(f"That is no way to set up a level: {error}.") from error


def ask_plain(game: Game, setting: Setting, question: str = "opening") -> tuple[Reply, Reply, bytes]:
    """What the game says of itself, and its answer to `question`."""
    with contextlib.closing(Worker(Problem(game, setting, method="replay"))) as plain:
        return plain.ready().about, *plain.ask(question)


def action_set(game: Game, setting: Setting, actions: str) -> int:
    if re.match(SEALED_ID, game.identity.id) and game.identity.class_name == "Sealed":
        raise BadInput(f"{game.identity.id} is sealed, so it has been searched. Name the game that it was made from.")
    return parse_actions(actions, lambda: ask_plain(game, setting)[0].available)


def solve(problem: Problem, effort: Effort = Effort()) -> Exploration:
    """RESET is tried only if nothing wins without it, since it can leave hidden state that helps."""
    found = explore(problem, effort)
    if found.closed and not problem.resets:
        again = explore(replace(found.problem, resets=True), effort)
        return replace(again, doubts=found.doubts + again.doubts)
    return found


def search(
    log: Ledger,
    game: Game,
    level: Setting | int,
    *,
    actions: str = "all",
    edits: Sequence[Edit | str] = (),
    effort: Effort = Effort(),
) -> Searched:
    """Search a level, and record the claim."""
    setting = setting_of(level, edits)
    return record(log, solve(Problem(game, setting, action_set(game, setting, actions)), effort))


def record(log: Ledger, found: Exploration, rule: str | None = None) -> Searched:
    problem, game = found.problem, found.problem.game
    parts, graphs = store([found])
    answer = Answer(
        moves=f"{problem.moves:x}",
        costs="actions",
        resets=problem.resets,
        counter="",
        parts=parts,
        every_arrival=False,
        cleared=None if found.closed and not found.faults else found.cleared,
        route=tuple(found.route),
    )
    confirm(game, answer)
    content, states = Blob(msgspec.json.encode(answer)), found.graph.states
    receipt = Search(
        game=game.identity.id, answer=content, graphs=graphs, states=states, engine=answers.engine(), rule=rule
    )
    with log.locked():
        record_games(log, [game])
        position = log.append(receipt).position
    winnable = True if answer.route else False if answer.cleared is None else None
    at_least = None if answer.cleared is None else answer.cleared + 1
    said = answers.search_statement(game.identity.id, answer, states)
    level, notes = problem.setting.level, notes_on(found)
    return Searched(
        game.identity.id,
        level,
        winnable,
        answer.least,
        at_least,
        found.route,
        states,
        said,
        problem.method,
        notes,
        position,
    )


def confirm(game: Game, answer: Answer) -> None:
    try:
        check_route(game, answer)
    except Rejected as rejection:
        raise CannotCheck(f"The plain engine disagrees with the search, so nothing is claimed. {rejection}") from None


def notes_on(found: Exploration) -> list[str]:
    notes = [f"A faster method was given up, because {doubt}." for doubt in found.doubts]
    if found.faults:
        notes.append(
            f"The game raised an error on {counted(found.faults, 'edge')}. Plays through those are not covered."
        )
    if found.random:
        notes.append(f"The game may draw random numbers, so this holds for seed {found.problem.setting.seed} only.")
    return notes
