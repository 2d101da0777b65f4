from dataclasses import replace

import numpy as np
import pytest

from harness.proofs import emit
from harness.proofs.certificate import Certificate, Seal, certify, check, propose
from harness.proofs.graph import LOSS, UNKNOWN, UNREACHED, WIN, Graph, Position, Price, reach
from harness.proofs.judge import Named, Submission
from harness.proofs.synthetic import sealed_graph
from harness.proofs.table import is_table_of, tabulate
from ledger.errors import BadInput, CannotCheck, Refused

PRICES = [Price(0, 0), Price(1, 1), Price(2, 2), Price(1, -2, 0), Price(2, -1, -2), Price(None, 0)]


def random_graph(seed, states=25):
    random = np.random.default_rng(seed)
    successors = random.integers(0, states, (2, states))
    successors[random.random(successors.shape) < 0.08] = LOSS
    successors[0, -1] = WIN
    labels = random.choice(len(PRICES), successors.shape, p=[0.05, 0.45, 0.3, 0.08, 0.07, 0.05])
    return Graph(successors, labels, PRICES, [Position(0), Position(1, 1)])


def brute_force(graph, cap):
    """A route to every pair of state and counter, with no appeal to dominance."""
    routes = {tuple(start): (index, ()) for index, start in enumerate(graph.openings)}
    queue = list(routes)
    for state, used in queue:
        for action in range(graph.actions if state >= 0 else 0):
            price = graph.prices[graph.labels[action, state]]
            after = max(used + price.change, -99 if price.floor is None else price.floor)
            position = int(graph.successors[action, state]), after
            if (price.check is None or used + price.check <= cap) and position not in routes:
                opening, route = routes[state, used]
                routes[position] = opening, (*route, action)
                queue.append(position)
    return routes


def least_seal(graph):
    for cap in range(-1, 20):
        if wins := [route for (state, _), route in brute_force(graph, cap + 1).items() if state == WIN]:
            return Seal(cap, *wins[0])
    return None


def line(*successors, price=PRICES[1]):
    return Graph(np.array([successors]), np.zeros((1, len(successors)), int), [price], [Position(0)])


@pytest.mark.parametrize("seed", range(100))
def test_the_search_agrees_with_brute_force(seed):
    graph, cap = random_graph(seed), seed % 7
    positions, found = brute_force(graph, cap), reach(graph, cap)
    least = [min((used for at, used in positions if at == state), default=UNREACHED) for state in range(graph.states)]
    assert found.least.tolist() == least
    assert found.wins == any(state == WIN for state, _ in positions)


@pytest.mark.parametrize("seed", range(5))
def test_the_kernel_accepts_the_true_bound_and_no_higher_one(seed):
    graph = random_graph(seed)
    seal = least_seal(graph)
    certified = certify(graph, seal)
    assert set(certified.axioms) <= {"propext", "Classical.choice", "Quot.sound"}
    if seal:
        higher = Seal(seal.cap + 1, seal.opening, seal.route)
        assert check(replace(certified.certificate, seal=higher)).code == "escape"
        with pytest.raises(Refused, match=f"wins within cap {higher.cap}"):
            certify(graph, higher)


def test_a_bound_that_is_too_low_has_no_route():
    with pytest.raises(Refused, match="route does not win at cap 2"):
        certify(line(1, 2, WIN), Seal(1, 0, (0, 0, 0)))


def test_one_wrong_edge_is_refused():
    graph, seal = sealed_graph(5000, 3, 6)
    honest = propose(graph, seal)
    state = honest.table.states[honest.firsts[3]]
    graph.successors[1, state], graph.labels[1, state] = honest.table.states[honest.firsts[5]], 1
    answer = check(replace(honest, table=tabulate(graph, honest.table.states)))
    assert answer.code == "escape"
    assert "action 1" in answer.reason


@pytest.mark.parametrize("firsts", [(0, 0), (0, 1, 2, 4), (1, 1, 2, 3)])
def test_layers_that_leave_out_the_start_or_take_in_the_win_are_refused(firsts):
    table = tabulate(line(1, 2, WIN), np.arange(3))
    assert check(Certificate(table, Seal(2, 0, (0, 0, 0)), 0, firsts)).code == "escape"


def test_an_unexplored_move_is_never_taken_for_a_dead_end():
    graph = line(1, UNKNOWN)
    with pytest.raises(Refused, match="never explored"):
        certify(graph, None)
    assert check(Certificate(tabulate(graph, np.arange(2)), None, 0, (0, 2))).code == "escape"


def test_a_closure_holds_at_every_budget():
    assert certify(line(1, 0, WIN), None).certificate.statement == "table.Closed"
    winnable = tabulate(line(1, WIN, price=Price(50, 50)), np.arange(2))
    assert check(Certificate(winnable, None, 0, (0, 2))).code == "escape"
    with pytest.raises(Refused, match="nothing to prove"):
        certify(line(LOSS), None)


def test_a_long_route_is_checked():
    graph = line(*range(1, 1000), WIN, price=Price(1, 0))
    assert certify(graph, Seal(0, 0, (0,) * 1000)).certificate.firsts == (0, 1)


def test_every_flipped_bit_of_a_table_is_noticed():
    graph = random_graph(0, states=8)
    graph.successors[graph.successors == LOSS] = UNKNOWN
    table = tabulate(graph, np.random.default_rng(0).permutation(8))
    assert is_table_of(table, graph)
    unnoticed = 0
    for index in np.ndindex(*table.planes.shape, 8):
        planes = table.planes.copy()
        planes[index[:3]] ^= 1 << index[3]
        assert replace(table, planes=planes).digest != table.digest
        # Every row above the win's means "unexplored", so only such an entry may change and keep its meaning.
        unnoticed += is_table_of(replace(table, planes=planes), graph) and (
            graph.successors[index[0], table.states[index[3]]] != UNKNOWN
        )
    assert unnoticed == 0
    assert not is_table_of(table, replace(graph, openings=graph.openings[:1]))
    assert not is_table_of(table, replace(graph, prices=PRICES[::-1]))


@pytest.mark.parametrize("closed", [False, True])
def test_the_emitted_source_proves_the_same_theorem(judge, closed):
    graph, seal = (line(1, 0, price=Price(None, -1, -3)), None) if closed else sealed_graph(20_000, 2, 3)
    spec, files = emit.sources(propose(graph, seal))
    judgement = judge.judge(Submission(spec, Named("Engine.Claim"), files, "Engine.certified"))
    assert judgement.proved, judgement.answer.reason


def test_a_counter_that_falls_for_ever_ends_the_search():
    with pytest.raises(CannotCheck, match="ranges over more than"):
        reach(line(0, price=Price(0, -7)), 3)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"successors": np.array([[2, 0]])}, "successor is not one"),
        ({"successors": np.array([[-4, 0]])}, "successor is not one"),
        ({"successors": np.array([[0.5, 0]])}, "must be integers"),
        ({"labels": np.array([[0, 1]])}, "label is not one"),
        ({"labels": np.array([0, 0])}, "of one shape"),
        ({"openings": []}, "at least one opening"),
    ],
)
def test_a_malformed_graph_is_refused(change, reason):
    with pytest.raises(BadInput, match=reason):
        replace(line(1, 0), **change)
