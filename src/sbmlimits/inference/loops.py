"""How tree-like an undirected graph is, which decides whether belief propagation can be trusted on it."""

import math

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.graphs.graph import Graph

PATHS = 20_000  # sampled to count short loops


def branching(graph: Graph) -> float:
    """How many ways lead on from the end of a random edge."""
    return float(graph.degrees @ (graph.degrees - 1.0)) / max(len(graph.indices), 1)


def clustering(graph: Graph, rng: np.random.Generator, length: int = 2) -> tuple[float, float]:
    """The share of paths of `length` edges that close, and that share in a random graph with these degrees."""
    degrees = graph.degrees
    if not graph.n_edges:
        return 0.0, 0.0
    middle = graph.indices[rng.integers(len(graph.indices), size=PATHS)]
    u, v = graph.indices[graph.indptr[middle] + rng.integers(degrees[middle], size=(2, PATHS))]
    is_path = u != v
    for _ in range(length - 2):
        onward = graph.indices[graph.indptr[v] + rng.integers(degrees[v])]
        is_path &= (onward != middle) & (onward != u)
        middle, v = v, onward
    u, v = u[is_path], v[is_path]
    closed = _count_edges(graph.indptr, graph.indices, u, v)
    by_chance = (degrees[u] - 1.0) @ (degrees[v] - 1.0) / len(graph.indices)
    return closed / max(len(u), 1), float(by_chance) / max(len(u), 1)


@kernel
def _count_edges(indptr: np.ndarray, indices: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> int:
    """How many of these pairs are edges, by bisecting each source's sorted neighbours."""
    count = 0
    for pair in range(len(sources)):
        low, size = np.int64(indptr[sources[pair]]), np.int64(indptr[sources[pair] + 1] - indptr[sources[pair]])
        while size > 1:
            low += size // 2 * (indices[low + size // 2] <= targets[pair])
            size -= size // 2
        count += indices[low] == targets[pair]
    return count


def exceeds_chance(closed: float, expected: float) -> bool:
    """Whether a share of paths that close is clearly above what was expected."""
    return bool(closed > 1.25 * expected + 1e-3 + 4 * math.sqrt(expected / PATHS))
