"""The fixtures `seals` and `sealed-games`, and forgeries of what a search found."""

import dataclasses
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import msgspec
import numpy as np

from harness.games.library import Library
from harness.games.sealed import Recipe, Sealing
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row
from harness.search.answers import Found
from harness.search.graph import Graph
from harness.search.sealing import reveal, seal
from harness.search.terms import LOSS, MOVE, WIN


def _build(stage: Stage) -> None:
    """A secret seal of a level with a budget and a hidden facing, and its reveal."""
    with stage.workspace.writer() as log:
        tank = stage.workspace.library().find("tank")
        reveal(log, seal(log, tank, 1, counter="spent", cap="cap", actions="advertised", secret=True).id)


def _build_played(stage: Stage) -> None:
    """A level that an earlier one leads to, and a run on it."""
    with stage.workspace.writer() as log:
        made = seal(log, stage.workspace.library().find("tank"), 2, counter="spent", cap="cap", actions="advertised")
    stage.commit({"route.txt": "\n".join(made.route)})
    conditions = 'target = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"'
    agent = '[agent]\nkind = "script"\nmoves = "route.txt"\n[budget]\nactions = 50'
    stage.register("sealed", f'games = ["{made.id}"]\n{conditions}\n{agent}\n')
    stage.run("sealed")


SEALS = Fixture("seals", _build, unseen=("seal.engine", "drop reveal"))
PLAYED = Fixture("sealed-games", _build_played, slow=True)


def edit_answer(forge: Forge, row: Row, edit: Callable[[Row], object]) -> None:
    salt, newline, text = forge.blobs[row["answer"]].rpartition(b"\n")
    edit(answer := msgspec.json.decode(text))
    row["answer"] = forge.store(salt + newline + msgspec.json.encode(answer))
    for shown in forge.find("reveal"):
        shown["blobs"] = [row["recipe"], row["answer"], *row["graphs"]]


def edit_graph(forge: Forge, row: Row, edit: Callable[[Graph], Graph]) -> None:
    """The first graph. The count of states follows it."""
    graph = Graph.decode(forge.blobs[row["graphs"][0]])
    data = (forged := edit(graph)).encode()
    row["graphs"][0], row["states"] = forge.store(data), row["states"] + forged.states - graph.states
    edit_answer(forge, row, lambda answer: answer["parts"][0].update(sha256=sha256(data).hexdigest()))


def _without(graph: Graph, edges: Any) -> Graph:
    degrees = graph.degrees - np.bincount(graph.sources[edges], minlength=graph.states).astype(np.int32)
    return dataclasses.replace(graph, degrees=degrees, rows=np.delete(graph.rows, edges, axis=0))


def _reseal(forge: Forge, **changes: Any) -> None:
    """Seal the same graph as another game."""
    row = forge.one("seal")
    recipe = msgspec.json.decode(forge.blobs[row["recipe"]], type=Recipe)
    recipe = msgspec.structs.replace(recipe, setting=msgspec.structs.replace(recipe.setting, **changes))
    source = recipe.game(Library().find("tank")).identity.sha256
    row.update(sealed=recipe.id, source=source, recipe=forge.store(recipe.encode()))
    for shown in forge.find("reveal"):
        shown["sealed"] = recipe.id
    edit_answer(forge, row, lambda answer: answer.update(cleared=recipe.setting.cap))


@SEALS.forgery(Found.EDGE)
def pruned_edge(forge: Forge) -> None:
    """One edge is left out of the graph."""
    edit_graph(forge, forge.one("seal"), lambda graph: _without(graph, [int(graph.starts[1])]))


@SEALS.forgery(Found.EDGE)
def hidden_winning_edge(forge: Forge) -> None:
    """The winning edges are stored as losses."""

    def hide(graph: Graph) -> Graph:
        graph.targets[graph.targets == WIN] = LOSS
        return graph

    edit_graph(forge, forge.one("seal"), hide)


@SEALS.forgery(Found.EDGE)
def dropped_action(forge: Forge) -> None:
    """No edge has ACTION2, though the claim covers it."""
    edit_graph(forge, forge.one("seal"), lambda g: dataclasses.replace(g, sets=[m & ~4 or 2 for m in g.sets]))


@SEALS.forgery(Found.EDGE)
def dropped_opening(forge: Forge) -> None:
    """Every RESET is said to lead back to the first opening, so the other facings go unsearched."""

    def drop(graph: Graph) -> Graph:
        graph.targets[graph.rows[:, 0] != MOVE] = 0
        return graph

    edit_graph(forge, forge.one("seal"), drop)


@SEALS.forgery(Found.SCOPE)
def reset_left_out(forge: Forge) -> None:
    """The seal is made without RESET."""
    edit_answer(forge, forge.one("seal"), lambda answer: answer.update(resets=False))


@SEALS.forgery(Found.BOUND)
def bound_one_too_high(forge: Forge) -> None:
    """The level is sealed at the cap that wins."""
    _reseal(forge, cap=8)


@SEALS.forgery(Found.ROUTE)
def bound_one_too_low(forge: Forge) -> None:
    """The least cap is given as one less than it is."""
    _reseal(forge, cap=6)


@SEALS.forgery(Found.COUNT)
def inflated_state_count(forge: Forge) -> None:
    """States that nothing leads to are added to the graph."""
    edit_graph(forge, forge.one("seal"), lambda g: dataclasses.replace(g, degrees=np.pad(g.degrees, (0, 1000))))


@SEALS.forgery(Found.COUNT)
def repeated_state(forge: Forge) -> None:
    """One state is stored twice, with the same edges."""

    def repeat(graph: Graph) -> Graph:
        twice = graph.rows[: graph.degrees[0]].copy()
        graph.targets[np.flatnonzero(graph.targets == 0)[-1]] = graph.states
        return dataclasses.replace(graph, degrees=np.append(graph.degrees, len(twice)), rows=np.r_[graph.rows, twice])

    edit_graph(forge, forge.one("seal"), repeat)


@SEALS.forgery(Found.FORMAT)
def swapped_graph(forge: Forge) -> None:
    """The graph is not the one that the answer names."""
    edit_answer(forge, forge.one("seal"), lambda answer: answer["parts"][0].update(sha256="0" * 64))


@SEALS.forgery(Sealing.RECIPE)
def easier_sealed_game(forge: Forge) -> None:
    """The sealed game's source is not what its recipe makes."""
    forge.one("seal")["source"] = sha256(b"another game").hexdigest()


@SEALS.forgery(Sealing.REVEAL)
def answer_changed_after_commitment(forge: Forge) -> None:
    """The answer that is revealed is not the one that was committed to."""
    forge.one("reveal")["blobs"][1] = forge.store(b"another answer")


@PLAYED.forgery(Found.ARRIVALS)
def dropped_arrival(forge: Forge) -> None:
    """It is said to cover every way in from level 1, and covers another."""
    forge.rows = forge.rows[: forge.position(row := forge.one("seal")) + 1]
    edit_answer(forge, row, lambda answer: answer["parts"][0]["setting"].update(route=[], jump=True))
    _reseal(forge, route=(), jump=True)


@PLAYED.forgery(Sealing.RECIPE)
def other_game_under_a_sealed_id(forge: Forge) -> None:
    """A run's game has the sealed id and another source."""
    row = forge.find("game")[-1]
    row["source"] = forge.store(forge.blobs[row["source"]].replace(b"'cap': 5", b"'cap': 6"))
