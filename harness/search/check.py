"""Checks a stored answer: its bound on the graph, the graph against the engine, and its route on the plain engine."""

import contextlib
import random
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from harness.executor import cores
from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.player import Player
from harness.games.sealed import Setting, derive
from harness.games.verdict import Effect
from harness.search import spot, terms
from harness.search.answers import Answer, Found, caps_to_store
from harness.search.arrivals import arrivals
from harness.search.graph import UNREACHED, Graph, price_table
from harness.search.reach import reach_within
from harness.search.sealed import Sealed
from harness.search.terms import FAULT, WIN, key_of
from harness.search.workers import Crew, Doubted, Expansion, Problem
from harness.text import counted
from ledger.errors import BadInput, CannotCheck

SMALL_GRAPH, SAMPLE = 100, 24
"""Up to this many edges, all are replayed on the plain engine. Otherwise, this many."""
_ANY_CAP = 1 << 19


def check_seal(base: Game, sealed: Sealed, *, thorough: bool) -> str:
    answer, setting = sealed.answer, sealed.recipe.setting
    _check_scope(sealed)
    if answer.every_arrival:
        routes = arrivals(base, setting.level, answer.action_set, setting.seed)
        if routes is None or not set(routes) <= {part.setting.route for part in answer.parts if not part.setting.jump}:
            Found.ARRIVALS.fail("The earlier levels may hand over in a state that it does not start from.")
    return check_answer(base, answer, sealed.graphs, sealed.receipt.states, thorough=thorough)


def check_answer(game: Game, answer: Answer, graphs: Sequence[Graph], states: int, *, thorough: bool) -> str:
    if (stored := sum(graph.states for graph in graphs)) != states:  # 1. The count is the graphs',
        Found.COUNT.fail(f"It claims {states:,} states, and stores {stored:,}.")
    for graph in graphs:  # 2. nothing in them wins within the bound, and nothing is left open,
        check_bound(graph, answer)
    replayed = 0
    try:
        for part, graph in zip(answer.parts, graphs, strict=True):  # 3. they are the engine's,
            problem = Problem(
                game, part.setting, answer.action_set, answer.costs, answer.resets, answer.counter, part.method
            )
            with Crew(problem, cores()) as crew:
                spot.before_trusting(crew)
                replayed += _replay_edges(crew, graph, answer, _check_edges(crew, graph), thorough)
    except Doubted as doubt:
        raise CannotCheck(f"Snapshots cannot be trusted on this game: {doubt}.") from doubt
    except BadInput as error:
        Found.SCOPE.fail(str(error))
    check_route(game, answer)  # 4. and the route wins at one more.
    edges = sum(len(graph.rows) for graph in graphs)
    means = "by replay" if all(part.method == "replay" for part in answer.parts) else "with snapshots"
    route = " So was the route." if answer.route else ""
    faults = sum(int((graph.targets == FAULT).sum()) for graph in graphs)
    if faults:
        route += f" The game raises an error on {counted(faults, 'edge')}, and plays through those are not covered."
    return (
        f"Each of {counted(edges, 'edge')} was checked against the engine {means}. "
        f"{replayed:,} were also replayed from the start on the plain engine, with drawing on.{route}"
    )


def check_bound(graph: Graph, answer: Answer) -> None:
    """The least counters come from a search, and are then checked edge by edge."""
    cap = UNREACHED // 2 if answer.cleared is None else answer.cleared
    least = reach_within(graph, cap).least[: graph.states]
    targets, ends = graph.targets, set[int]()
    assert least[0] <= graph.used
    for rows, after in graph.edges_within(least, cap):
        leads_on = rows[:, 2] >= 0
        assert (least[rows[leads_on, 2]] <= after[leads_on]).all()
        ends.update(np.unique(rows[~leads_on, 2]).tolist())
    within = "at all" if answer.cleared is None else f"within {cap}"
    if WIN in ends:
        Found.BOUND.fail(f"It says that nothing wins {within}, but its own graph has such a win.")
    if answer.costs == "actions" and not answer.route:  # A retirement rests on this being all that was searched.
        if (targets == WIN).any():
            Found.BOUND.fail("It says that it found no win, but its own graph has one.")
        if (least[graph.degrees > 0] == UNREACHED).any():
            Found.BOUND.fail(
                f"It expands states beyond {cap} actions before all nearer ones, so it is not breadth-first."
            )
    can_move = {"actions": least < cap, "fixed": least <= cap}.get(answer.costs, least < UNREACHED)
    if (open_states := np.flatnonzero(can_move & (graph.degrees == 0))).size:
        Found.BOUND.fail(f"It says that nothing wins {within}, but state {open_states[0]} was never expanded.")
    if (answer.cleared is None or answer.costs != "actions") and FAULT in ends:
        Found.BOUND.fail("The game raises an error on one of its moves, and what follows was not searched.")


def _check_edges(crew: Crew, graph: Graph) -> dict[bytes, int]:
    """Expand every stored state again. Returns each state's number by the hash of its snapshot."""
    if graph.used != crew.used:
        Found.EDGE.fail(f"Its counter starts at {graph.used}; the game's starts at {crew.used}.")
    numbers, seen = {key_of(crew.first.opening): 0}, {0}
    wave = {0: crew.first.opening}
    while states := [state for state in wave if graph.degrees[state]]:
        fresh: dict[int, bytes] = {}
        pending = iter(states)
        with contextlib.closing(crew.expand(states, wave.__getitem__)) as expansions:
            for expansion in expansions:
                rows, keys = iter(expansion.rows.tolist()), list(map(key_of, expansion.snapshots))
                for degree, state in zip(expansion.degrees, pending, strict=False):
                    made = [next(rows) for _ in range(degree)]
                    for index, target in _paired(graph, state, made, expansion):
                        if numbers.get(keys[index]) == target:
                            continue
                        if target in seen:
                            Found.EDGE.fail(f"An edge of state {state} does not lead to state {target}.")
                        if keys[index] in numbers:
                            Found.COUNT.fail(f"States {numbers[keys[index]]} and {target} are the same state.")
                        seen.add(target)
                        numbers[keys[index]], fresh[target] = target, expansion.snapshots[index]
        wave = fresh
    if len(seen) != graph.states:
        Found.COUNT.fail(f"It stores {graph.states:,} states, but its edges lead to only {len(seen):,}.")
    return numbers


def _paired(graph: Graph, state: int, made: list[list[int]], expansion: Expansion) -> list[tuple[int, int]]:
    """For each edge that leads on: the engine's snapshot, and the stored state."""
    stored = graph.edges_of(state)
    theirs = [(kind, graph.sets[moves], min(end, 0), graph.prices[price]) for kind, moves, end, price in stored]
    ours = [(kind, expansion.sets[moves], min(end, 0), expansion.prices[price]) for kind, moves, end, price in made]
    if ours != theirs:
        _, moves, end, _ = next((edge for edge in ours if edge not in theirs), ours[0])
        effect = {WIN: "wins", terms.LOSS: "loses", FAULT: "raises an error"}.get(end, "leads on")
        Found.EDGE.fail(f"In state {state}, {terms.move_at(terms.lowest(moves))} {effect}, and no stored edge matches.")
    return [(row[2], other[2]) for row, other in zip(made, stored, strict=False) if row[2] >= 0 <= other[2]]


def _replay_edges(crew: Crew, graph: Graph, answer: Answer, numbers: dict[bytes, int], thorough: bool) -> int:
    """The sample is the auditor's own, so a forger cannot know it."""
    chance = random.Random()
    reach = reach_within(graph, _ANY_CAP if answer.cleared is None else answer.cleared + 1, overspending=False)
    if answer.cleared is None:
        reach.cap = int(reach.least[reach.least < UNREACHED].max() + max(0, price_table(graph.prices)[:, 0].max()))
    edges = np.flatnonzero(reach.least[graph.sources] < UNREACHED)
    if not thorough and len(edges) > SMALL_GRAPH:
        edges = edges[chance.sample(range(len(edges)), SAMPLE)]
    return sum(spot.check_edge(crew, reach, graph.sources[edge], edge, numbers.get, chance) for edge in edges.tolist())


def check_route(game: Game, answer: Answer) -> None:
    if not answer.route:
        return
    setting, least = answer.parts[0].setting, answer.least
    if least is None or terms.set_of(answer.route) & ~(answer.action_set | answer.resets):
        Found.ROUTE.fail("Its route has no cap, or uses a move outside its action set.")
    elif answer.costs == "actions":
        if len(answer.route) != least or not wins(game, setting, answer.route):
            Found.ROUTE.fail(f"Its route of {len(answer.route)} moves does not win in {least}.")
    elif not wins(game, setting.capped(least), answer.route):
        Found.ROUTE.fail(f"Its route does not win at cap {least}.")
    elif wins(game, setting.capped(least - 1), answer.route):
        Found.ROUTE.fail(f"Its route wins at cap {least - 1} too.")


def wins(game: Game, setting: Setting, route: Sequence[Move]) -> bool:
    """On the plain engine, just as a run would play it."""
    with Player(derive(game, setting)) as player:
        effects = [step.effect for step in player.play(route, "competition")]
        return player.view.state == "WIN" and Effect.FAULT not in effects


def _check_scope(sealed: Sealed) -> None:
    """The graphs must be of the sealed game: its level and budget, RESET included, at every cap up to its own."""
    answer, setting = sealed.answer, sealed.recipe.setting
    fitting = ("counter", "fixed") if setting.cap_path and answer.counter else () if setting.cap_path else ("limit",)
    if answer.costs not in fitting or not answer.resets or bool(answer.route) == (answer.cleared is None):
        Found.SCOPE.fail("Its graphs leave out RESET, count another budget, or decide nothing.")
    if answer.costs == "fixed" and not answer.route:
        Found.SCOPE.fail("Its graphs are each for one cap, so they cannot show that no cap wins.")
    if setting.cap != answer.cleared:
        Found.SCOPE.fail(f"Its game has the cap {setting.cap}, and its answer is for {answer.cleared}.")
    entries = dict.fromkeys((part.setting.route, part.setting.jump) for part in answer.parts)
    caps: list[int | None] = [None]
    wanted = {setting.capped(None)}
    if answer.costs == "fixed":
        caps, wanted = [*caps_to_store(answer.least or 0)], {setting.capped(answer.least)}
    wanted |= {structs.replace(setting, route=route, jump=jump, cap=cap) for route, jump in entries for cap in caps}
    stored = [part.setting for part in answer.parts]
    if set(stored) != wanted or len(stored) != len(wanted) or stored[0].capped(setting.cap) != setting:
        Found.SCOPE.fail("Its graphs are not those of its game, once each, for every entry and cap.")
