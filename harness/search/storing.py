"""Graphs as blobs."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from harness.games.sealed import MOST_GRAPH_BLOBS
from harness.search.answers import Answer, Found, Part
from harness.search.explore import Exploration
from harness.search.graph import Graph, pieces
from ledger.receipts import Blob

_PIECE_BYTES = 32 << 20


def store(found: Sequence[Exploration], salt: str = "") -> tuple[tuple[Part, ...], tuple[Blob, ...]]:
    parts, blobs = [], []
    for exploration in found:
        data, problem = exploration.graph.encode(salt), exploration.problem
        blobs += (cut := list(map(Blob, pieces(data, _PIECE_BYTES))))
        parts.append(Part(problem.setting, problem.method, len(cut), sha256(data).hexdigest()))
    return tuple(parts), tuple(blobs)


def padding(answer: Answer, salt: str) -> tuple[Blob, ...]:
    """With a graph for each cap, the number of a secret seal's blobs would give its answer away. These follow them."""
    first = sum(part.pieces for part in answer.parts)
    return tuple(Blob(f"{salt}\n{n}".encode()) for n in range(first, MOST_GRAPH_BLOBS) if answer.costs == "fixed")


def read_graphs(answer: Answer, names: Sequence[str], read: Callable[[str], bytes]) -> list[Graph]:
    graphs, first = [], 0
    if sum(part.pieces for part in answer.parts) != len(names):
        Found.FORMAT.fail("Its answer and its receipt list different graphs.")
    for part in answer.parts:
        data = b"".join(map(read, names[first : first + part.pieces]))
        first += part.pieces
        try:
            if sha256(data).hexdigest() != part.sha256:
                raise ValueError("it is not the one that the answer names")
            graphs.append(Graph.decode(data))
        except ValueError as error:
            Found.FORMAT.fail(f"A graph cannot be read: {error}.")
    return graphs
