"""Adding up the weights of repeated edges."""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.graphs._adjacency import ONE


@kernel
def _count_edges(indptr: np.ndarray, indices: np.ndarray, directed: bool, firsts: np.ndarray) -> None:
    for u in range(len(indptr) - 1):
        count = 0
        for position in range(indptr[u], indptr[u + 1]):
            count += directed | (indices[position] > u)
        firsts[u + 1] = firsts[u] + count


@kernel
def _group_rows(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, directed: bool, starts: np.ndarray, rows: np.ndarray
) -> None:
    """Sort by the first end (undirected: the smaller). A row becomes 2 x its other end + direction, and a weight."""
    for row in range(len(sources)):
        starts[sources[row] if directed else min(sources[row], targets[row])] += ONE
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for row in range(len(sources)):
        u, v = sources[row], targets[row]
        backwards = u > v and not directed
        u, v = (v, u) if backwards else (u, v)
        starts[u] -= ONE
        rows[starts[u], 0], rows[starts[u], 1] = 2.0 * v + backwards, weights[row] if len(weights) else 1.0


@kernel
def _add_up(
    indptr: np.ndarray,
    indices: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    firsts: np.ndarray,
    counts: bool,
    totals: np.ndarray,
) -> None:
    downs = np.zeros(np.diff(firsts).max())
    for u in range(len(indptr) - 1):
        first, count = firsts[u], firsts[u + 1] - firsts[u]
        neighbours = indices[indptr[u + 1] - count : indptr[u + 1]]
        for row in range(starts[u], starts[u + 1]):
            v, backwards = np.int64(rows[row, 0]) >> 1, np.int64(rows[row, 0]) & 1
            low, size = 0, count
            while size > 1:
                half = size >> 1
                low, size = low + half * (neighbours[low + half] <= v), size - half
            if v != u:
                totals[first + low] += rows[row, 1] * (1 - backwards)
                downs[low] += rows[row, 1] * backwards
        for edge in range(count):
            up, down, downs[edge] = totals[first + edge], downs[edge], 0
            mirrored = abs(up - down) <= 1e-9 * abs(up)  # equal but for rounding, as in a matrix of correlations
            totals[first + edge] = max(up, down) if counts else up if mirrored else up + down


def merged_weights(
    indptr: np.ndarray,
    indices: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    directed: bool,
    weights: np.ndarray,
) -> np.ndarray:
    """The weight of each edge of `adjacency`, by the rule of `Graph.from_edges`. With no `weights`, rows count."""
    firsts, starts = np.zeros(len(indptr), np.int64), np.zeros(len(indptr), np.uint32)
    rows = np.empty((len(sources), 2))
    _count_edges(indptr, indices, directed, firsts)
    _group_rows(sources.view(np.uint32), targets.view(np.uint32), weights, directed, starts, rows)
    totals = np.zeros(firsts[-1])
    _add_up(indptr, indices, starts, rows, firsts, not len(weights), totals)
    return totals
