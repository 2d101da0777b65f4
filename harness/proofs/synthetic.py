"""Random sealed graphs of any size, for measuring."""

import numpy as np

from harness.proofs.certificate import Seal
from harness.proofs.graph import WIN, Graph, Position, Price


def sealed_graph(states: int, actions: int, cap: int, seed: int = 0) -> tuple[Graph, Seal]:
    """States lie in growing layers of equal least cost, up to `cap + 1`. Moves cost 0, 1 or 2, and go anywhere
    that their cost admits. Action 0 leads from the first state of each layer to that of the next, and then wins."""
    random = np.random.default_rng(seed)
    sizes = np.ones(cap + 2, np.int64)
    weights = np.arange(cap + 2.0) ** 2
    sizes += (weights / weights.sum() * (states - cap - 2)).astype(np.int64)
    sizes[-1] += states - sizes.sum()
    ends, layers = np.cumsum(sizes), np.repeat(np.arange(cap + 2, dtype=np.int16), sizes)
    labels = random.integers(0, 3, (actions, states), np.uint8)
    successors = np.empty((actions, states), np.int32)
    for action in range(actions):
        successors[action] = random.random(states) * ends[np.minimum(layers + labels[action], cap + 1)]
    firsts = ends - sizes
    labels[0, firsts] = 1
    successors[0, firsts] = [*firsts[1:], WIN]
    labels[0, firsts[-1]] = 0
    prices = [Price(cost, cost) for cost in range(3)]
    return Graph(successors, labels, prices, [Position(0)]), Seal(cap, 0, (0,) * (cap + 2))
