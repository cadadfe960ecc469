"""Simple graphs and side information drawn from a block model, in time linear in the edges."""

import math
from dataclasses import dataclass

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.graphs.graph import Graph
from sbmlimits.models import Model
from sbmlimits.parameters import checked
from sbmlimits.side import SideInfo, side_for


@dataclass(frozen=True, eq=False)
class Sample:
    """A graph, each node's true class, and the symbol observed at each node."""

    graph: Graph
    truth: np.ndarray
    observed: np.ndarray


def sample(model: Model, side: SideInfo | None = None, n: int = 10_000, seed: int = 0) -> Sample:
    """Draw a graph of `n` nodes from `model`, and each node's symbol from `side`.

    Classes have their exact sizes, in random order. Nodes of classes r and s are joined with probability c_rs / n.
    The graph does not depend on `side`.
    """
    side = side_for(model.groups, side)
    graph, truth = sample_graph(model, n, seed)
    return Sample(graph, truth, observe(truth, side, seed))


def sample_graph(model: Model, n: int, seed: int) -> tuple[Graph, np.ndarray]:
    """The graph and the true classes."""
    n, rng = checked("n", n), np.random.default_rng([checked("seed", seed), 0])
    counts = model.class_counts(n)
    truth = np.repeat(np.arange(model.groups), counts)
    rng.shuffle(truth)
    members = np.argsort(truth.astype(np.uint16), kind="stable").astype(np.int32)  # 16 bits: a radix sort
    starts = np.concatenate([[0], np.cumsum(counts)])
    draw = _uniform_edges if model.degree_exponent is None else _heavy_tailed_edges
    return Graph.from_edges(*draw(model, members, starts, rng), n, model.directed), truth


def observe(truth: np.ndarray, side: SideInfo, seed: int) -> np.ndarray:
    """A symbol for each node, drawn from its class's row of `side`."""
    rng = np.random.default_rng([checked("seed", seed), 1])
    cumulative = np.cumsum(side.matrix, axis=1)
    symbols = np.empty(len(truth), np.int64)
    _invert_rows(cumulative / cumulative[:, -1:], truth, rng.random(len(truth)), symbols)
    return symbols


@kernel
def _invert_rows(cumulative: np.ndarray, rows: np.ndarray, uniforms: np.ndarray, symbols: np.ndarray) -> None:
    for node in range(len(rows)):
        symbol = 0
        for level in cumulative[rows[node]]:
            symbol += uniforms[node] >= level
        symbols[node] = symbol


def _uniform_edges(
    model: Model, members: np.ndarray, starts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.diff(starts)
    probability = model.affinity / len(members)
    expected = counts @ probability @ counts / (1 if model.directed else 2)
    room = int(expected + 12 * math.sqrt(expected) + 100)  # passed with probability below 1e-30
    sources, targets = np.empty(room, np.int32), np.empty(room, np.int32)
    # In bulk, where NumPy's logarithm is vectorised. Each pair of classes takes one more, to step past its end.
    logs = rng.random(room + probability.size)
    np.log(np.subtract(1, logs, out=logs), out=logs)
    found = _skip_through_pairs(probability, members, starts, model.directed, logs, sources, targets)
    return sources[:found], targets[:found]


@kernel
def _skip_through_pairs(
    probability: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    directed: bool,
    logs: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
) -> int:
    """Visit only the pairs that are edges: the gaps between them are geometric, floor(ln U / ln(1 - p))."""
    found = used = 0
    for r in range(len(probability)):
        for s in range(len(probability) if directed else r + 1):
            if probability[r, s] == 0:
                continue
            per_log = 1 / math.log1p(-probability[r, s])
            rows, columns = starts[r + 1] - starts[r], starts[s + 1] - starts[s]
            # Inside a class, a row has no diagonal entry and, if undirected, nothing to its right.
            triangle = r == s and not directed
            width = columns - 1 if r == s else columns
            row, column = 0, -1
            while True:
                column += 1 + int(min(logs[used] * per_log, 4e18))
                used += 1
                if not triangle and column >= 4 * width > 0:  # walking would cost n for each of many classes
                    row, column = row + column // width, column % width
                while column >= (row if triangle else width) and row < rows:
                    column -= row if triangle else width
                    row += 1
                if row >= rows or found == len(sources):
                    break
                sources[found] = members[starts[r] + row]
                targets[found] = members[starts[s] + column + (r == s and column >= row)]
                found += 1
    return found


def _heavy_tailed_edges(
    model: Model, members: np.ndarray, starts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Join i and j with probability 1 - exp(-w_i w_j c_rs / n), for power-law weights w of mean 1 in each class.

    The weights are cut off at sqrt(n / degree) times the smallest, where edges between hubs would begin to repeat.
    """
    assert model.degree is not None and model.degree_exponent is not None
    n, counts, power = len(members), np.diff(starts), 1 - model.degree_exponent
    cutoff = max(math.sqrt(n / model.degree), 1)
    cumulative = np.concatenate([[0], np.cumsum(rng.uniform(cutoff**power, 1, n) ** (1 / power))])
    means = np.outer(counts, counts) * model.affinity / (n if model.directed else 2 * n)
    pairs = np.repeat(np.arange(means.size), rng.poisson(means).ravel())

    def ends(classes: np.ndarray) -> np.ndarray:
        first, stop = starts[classes], starts[classes + 1]
        positions = np.searchsorted(cumulative, rng.uniform(cumulative[first], cumulative[stop]), side="right") - 1
        return members[np.minimum(positions, stop - 1)]

    return ends(pairs // model.groups), ends(pairs % model.groups)
