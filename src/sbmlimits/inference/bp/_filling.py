"""Kernels that put each node's neighbours into its column of a slice, from a graph's rows or from its edges.

Both ways leave a column in the order of the neighbours' numbers, so beliefs are rounded alike.
"""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.simd import LANES, load, store

_ROW = np.uint32(LANES)


@kernel
def transpose(
    start: int,
    stop: int,
    hubs: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    position: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Put the neighbours of these nodes in their columns, or a hub's along its rows.

    A loop over each node's neighbours would mispredict its end, so one loop takes them all and jumps where told.
    """
    ends, rows = indices[indptr[start] : indptr[stop]], indptr[start : stop + 1]
    jumps = np.zeros(len(ends) + 1, np.uint32)
    for node, p in enumerate(position[start:stop]):
        jumps[np.uint64(rows[node] - rows[0])] = starts[np.uint64(p // LANES)] * LANES + p % LANES + 1
    at, past_hubs = np.int64(0), starts[hubs] * LANES
    for k in range(len(ends)):
        jump, following = np.int64(jumps[k]), at + (LANES if at > past_hubs else 1)
        at = following + (jump - following) * (jump > 0)
        neighbours[np.uint64(at - 1)] = position[ends[k]]


@kernel
def count_ends(ends: np.ndarray, n: int, directed: bool) -> np.ndarray:
    """Each node's degree, by kind of neighbour."""
    degrees = np.zeros((1 + directed, n), np.int32)
    out, into = degrees[0], degrees[-1]
    for edge in range(len(ends)):
        into[ends[edge, 0]] += 1
        out[ends[edge, 1]] += 1
    return degrees


@kernel
def scatter(ends: np.ndarray, position: np.ndarray, starts: np.ndarray, neighbours: np.ndarray) -> None:
    """Put each edge in the columns of both its ends, and sort them. There must be no hubs, and under 2^24 nodes."""
    # Until it is sorted, node j is the float n - j, so that the padding comes last.
    n, keys = len(position), neighbours.view(np.float32)
    cursors, of_key = np.empty((len(starts), n), np.uint32), np.zeros(n + 1, np.uint32)
    for node, p in enumerate(position):
        of_key[n - node] = p
        for kind in range(len(starts)):
            cursors[kind, node] = starts[kind, p // _ROW] * LANES + p % _ROW
    out, into = cursors[0], cursors[-1]
    for edge in range(len(ends)):
        target, source = ends[edge, 0], ends[edge, 1]
        first, second = out[source], into[target]
        keys[first], keys[second] = n - target, n - source
        out[source], into[target] = first + _ROW, second + _ROW
    for rows in starts:
        for block in range(len(rows) - 1):
            _sort_columns(keys, rows[block], rows[block + 1] - rows[block])
            for at in range(np.uint64(rows[block] * LANES), np.uint64(rows[block + 1] * LANES)):
                neighbours[at] = of_key[np.uint32(keys[at])]


@kernel(inline="always")
def _sort_columns(keys: np.ndarray, first: int, count: int) -> None:
    """Largest first, in `count` rows. Batcher's merge exchange makes the same comparisons for all sixteen."""
    top = 1
    while 2 * top < count:
        top *= 2
    bit = top
    while bit:
        reach, distance, wanted = 2 * top, bit, 0
        while distance:
            for run in range(wanted, count - distance, 2 * bit):
                for row in range(first + run, first + min(run + bit, count - distance)):
                    upper, lower = load(keys, row), load(keys, row + distance)
                    store(keys, row, max(upper, lower))
                    store(keys, row + distance, min(upper, lower))
            reach //= 2
            distance, wanted = reach - bit, bit
        bit //= 2
