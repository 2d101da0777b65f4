"""Finds the least cap that wins a level, and seals the level one below it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.recorded import record_games
from harness.games.sealed import Edit, Recipe, Reveal, Seal, Setting
from harness.search import answers
from harness.search.answers import Answer, caps_to_store, salted_answer, seal_statement
from harness.search.arrivals import arrivals
from harness.search.explore import Effort, Exploration, explore
from harness.search.recipes import budget_of
from harness.search.sealed import Sealed, find_seal, load_sealed
from harness.search.searching import action_set, ask_plain, confirm, notes_on, setting_of
from harness.search.storing import padding, store
from harness.search.workers import Doubted, Problem
from harness.text import counted, suggestion
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.receipts import Blob
from ledger.writer import Ledger

__all__ = ["SealResult", "Sealed", "load_sealed", "reveal", "seal", "suggest"]

_MOST_FIXED_CAPS = 200


@dataclass(frozen=True)
class SealResult:
    id: str
    min_cap: int | None
    """None if no cap wins, or if the answer is secret."""
    route: list[Move]
    states: int
    secret: bool
    statement: str
    notes: list[str]
    receipt: int

    def __str__(self) -> str:
        route = [f"Route: {', '.join(self.route)}"] if self.route else []
        return "\n".join(
            [f"Sealed as {self.id}.", self.statement, *route, counted(self.states, "state") + ".", *self.notes]
        )


@dataclass(frozen=True)
class Suggestion:
    counters: list[str]
    caps: list[str]

    def __str__(self) -> str:
        counters, caps = (", ".join(paths[:8]) or "none found" for paths in (self.counters, self.caps))
        return f"Candidates for --counter: {counters}. For --cap: {caps}."


def suggest(game: Game, level: Setting | int) -> Suggestion:
    if known := budget_of(game.identity):
        return Suggestion([known.counter], [known.cap])
    _, seen, _ = ask_plain(game, setting_of(level), "survey")
    return Suggestion(seen.counters, seen.caps)


def seal(
    log: Ledger,
    game: Game,
    level: Setting | int,
    *,
    counter: str = "",
    cap: str = "",
    actions: str = "all",
    edits: Sequence[Edit | str] = (),
    secret: bool = False,
    effort: Effort = Effort(),
) -> SealResult:
    """Given a level's number and no way in, it tries every way in that the earlier levels allow."""
    setting = setting_of(level, edits)
    counter, cap_path = _budget(game, setting, counter, cap)
    setting = setting_of(structs.replace(setting, cap_path=cap_path))
    problem = Problem(game, setting, action_set(game, setting, actions), "counter" if cap else "limit", True, counter)
    routes = arrivals(game, level, problem.moves) if isinstance(level, int) else None
    entries = [structs.replace(setting, route=route, jump=False) for route in routes] if routes else [setting]
    found, least, notes = _least_cap(problem, entries, effort)
    if least == 0:
        raise Refused(f"Level {setting.level} is won at cap 0, so there is no lower cap to seal it at.")
    salt = secrets.token_hex(16)
    parts, graphs = store(found, salt)
    answer = Answer(
        moves=f"{problem.moves:x}",
        costs=found[0].problem.costs,
        resets=True,
        counter=counter,
        parts=parts,
        every_arrival=bool(routes),
        cleared=None if least is None else least - 1,
        route=tuple(found[0].route),
    )
    confirm(game, answer)
    recipe = Recipe(salt=salt, base=game.identity, setting=parts[0].setting.capped(answer.cleared))
    receipt = Seal(
        sealed=recipe.id,
        game=game.identity.id,
        source=recipe.game(game).identity.sha256,
        secret=secret,
        recipe=Blob(recipe.encode()),
        answer=Blob(salted_answer(salt, answer)),
        graphs=graphs + (padding(answer, salt) if secret else ()),
        states=sum(part.graph.states for part in found),
        engine=answers.engine(),
    )
    with log.locked():
        record_games(log, [game])
        position = log.append(receipt).position
    if secret:
        said = f"Its answer is committed, and bundles withhold it until `proofbook reveal {recipe.id}`."
        return SealResult(recipe.id, None, [], receipt.states, True, said, notes, position)
    return SealResult(
        recipe.id, least, found[0].route, receipt.states, False, seal_statement(recipe, answer), notes, position
    )


def reveal(log: Ledger, name: str) -> SealResult:
    with log.locked():
        position, _, receipt = find_seal(log, name)
        if not receipt.secret or any(entry.receipt.sealed == receipt.sealed for entry in log.entries(Reveal)):
            raise Refused(f"The answer of {receipt.sealed} is not secret.")
        sealed = load_sealed(log, name)
        blobs = tuple(Blob(log.blob(position, blob)) for blob in receipt.blobs)
        position = log.append(Reveal(sealed=receipt.sealed, blobs=blobs)).position
    said = seal_statement(sealed.recipe, sealed.answer)
    return SealResult(sealed.id, sealed.min_cap, sealed.route, receipt.states, False, said, [], position)


def _budget(game: Game, setting: Setting, counter: str, cap: str) -> tuple[str, str]:
    """The two paths in their one spelling."""
    if not counter and not cap:
        return "", ""
    if not counter or not cap:
        raise BadInput(f"Give both --counter and --cap, or neither. {suggest(game, setting)}")
    numbers = ask_plain(game, setting, "survey")[1].numbers
    counter, cap = (path.strip().removeprefix("self.").removeprefix("game.") for path in (counter, cap))
    key = "data." + cap.removeprefix("level.").removeprefix("data.").removeprefix("data:")
    # A game may work things out from its level data as the level loads, so that is the better place for the cap.
    cap = key if key in numbers and numbers.get(cap, numbers[key]) == numbers[key] else cap
    for option, path in (("--counter", counter), ("--cap", cap)):
        if path not in numbers or (path == counter and path.startswith("data.")) or counter == cap:
            raise BadInput(
                f"{option} {path[:80]} names no whole number that fits. {suggestion(path, numbers.keys() - {path})}"
            )
    return counter, cap


def _least_cap(
    problem: Problem, entries: list[Setting], effort: Effort
) -> tuple[list[Exploration], int | None, list[str]]:
    """The graphs to store, the winning one first; the least cap; and notes."""
    try:
        found = [_decided(replace(problem, setting=entry), effort) for entry in entries]
        found.sort(key=lambda part: (part.cap is None, part.cap))
        return found, found[0].cap, notes_on(found[0])
    except Doubted as doubt:
        if problem.costs != "counter":
            raise
        found, least = _cap_by_cap(replace(problem, costs="fixed"), entries, effort)
        return found, least, [f"Each cap was searched by itself, because {doubt}.", *notes_on(found[0])]


def _cap_by_cap(problem: Problem, entries: list[Setting], effort: Effort) -> tuple[list[Exploration], int]:
    def at(entry: Setting, cap: int) -> Exploration:
        left = effort.states - sum(part.graph.states for part in lost)
        return _decided(replace(problem, setting=entry.capped(cap)), replace(effort, states=left))

    lost: list[Exploration] = []
    for cap in range(1, _MOST_FIXED_CAPS):  # Many games take a cap of 0 to mean none.
        for entry in entries:
            if (part := at(entry, cap)).route:
                lost += [at(other, 0) for other in entries if 0 in caps_to_store(cap)]
                below = [part for part in lost if part.problem.setting.cap != cap]
                if any(part.route for part in below):
                    raise Refused("The level is won at every cap, so --cap does not name its budget.")
                return [part, *below], cap
            lost.append(part)
    raise CannotCheck(f"No cap below {_MOST_FIXED_CAPS} wins, and higher caps are not searched.")


def _decided(problem: Problem, effort: Effort) -> Exploration:
    found = explore(problem, effort)
    if found.faults:
        raise CannotCheck(
            "The game raises an error on some moves, so it cannot be sealed. Leave them out of --actions."
        )
    if not found.route and not found.closed:
        raise CannotCheck(
            f"Undecided after {counted(found.graph.states, 'state')}: no cap up to {found.cleared} wins. "
            f"Run it again with a higher --max-states to go on from there. {' '.join(notes_on(found))}".strip()
        )
    return found
