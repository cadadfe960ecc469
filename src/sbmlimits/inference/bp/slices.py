"""A graph laid out for vector kernels: nodes sorted by degree and taken sixteen at a time (sliced ELLPACK)."""

from itertools import pairwise

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.graphs._adjacency import adjacency
from sbmlimits.graphs.graph import Graph
from sbmlimits.simd import LANES, aligned_zeros
from sbmlimits.threads import in_stretches

LOOKAHEAD = 12  # how many rows ahead the kernels prefetch
_PART_ROWS = 2**15  # about half a millisecond of work
_MOST_HUBS = 128  # the other nodes' padding is then at most 16 / 128 of the edges
_LEAST_HUB = 4096  # a smaller degree wastes little memory


class Slices:
    """Node `order[p]` sits at position p, and `position` is the inverse. Slice b is positions 16 b to 16 b + 15.

    There is one kind of neighbour or, in a directed graph, two: out and in. Row `starts[kind, b] + k` of `neighbours`
    holds the position of the k-th such neighbour of each node of slice b, or 0 past `degrees[kind, p]`.

    A slice is as long as its largest degree. So each of the first `hubs` slices is one node in sixteen copies, which
    share out its neighbours; `position` names the first copy.

    `parts` are ranges of slices to hand to threads; they depend on the graph alone, so that sums are taken in one
    order on any number of threads.
    """

    def __init__(self, graph: Graph) -> None:
        self.n = graph.n_nodes
        kinds = [(graph.indptr, graph.indices)]
        if graph.directed:
            kinds.append(adjacency(*graph.edges()[::-1], self.n, True))
        degrees, ends = [np.diff(indptr) for indptr, _ in kinds], len(kinds) * len(graph.indices)
        self.node_degrees, self.mean_degree = sum(degrees[1:], degrees[0]), ends / self.n
        self._place(degrees, self.node_degrees > max(_LEAST_HUB, ends // _MOST_HUBS))
        self.count, copies = -(-len(self.order) // LANES), self.hubs * LANES
        self.degrees = aligned_zeros((len(kinds), self.count * LANES))
        widths = np.zeros((len(kinds), self.count + 1), np.int64)
        for kind, values in enumerate(degrees):
            held = values.take(self.order)
            held[:copies] = (held[:copies] + LANES - 1 - np.arange(copies) % LANES) // LANES
            self.degrees[kind, : len(held)] = held
            widths[kind, 1:] = np.maximum.reduceat(held, np.arange(0, len(held), LANES))
        self.starts = np.cumsum(widths).reshape(widths.shape)
        self.rows = int(self.starts[-1, -1])
        self.neighbours = aligned_zeros((self.rows + LOOKAHEAD, LANES), np.uint32)
        for (indptr, indices), starts in zip(kinds, self.starts, strict=True):
            self._fill(indptr.view(np.uint32), indices.view(np.uint32), starts)
        work = np.cumsum(widths.sum(axis=0)) + 2 * np.arange(self.count + 1)
        total = int(work[-1])
        parts = 1 + total // _PART_ROWS
        self.parts = list(pairwise(sorted(set(work.searchsorted(np.arange(parts + 1) * total / parts).tolist()))))

    def _place(self, degrees: list[np.ndarray], is_hub: np.ndarray) -> None:
        """Hubs first, then by falling degree of the first kind, then of the second."""
        self.hubs = int(np.count_nonzero(is_hub))
        self.order, self.position = np.empty(self.n, np.uint32), np.empty(self.n, np.uint32)
        if len(degrees) == 1:
            _sort(degrees[0], np.cumsum(np.bincount(degrees[0])), self.order, self.position)
        else:
            self.order[:] = np.lexsort((*degrees[::-1], is_hub))[::-1]
            self.position[self.order] = np.arange(self.n)
        if self.hubs:
            self.position += (LANES - 1) * np.minimum(self.position, self.hubs)
            self.order = np.concatenate([self.order[: self.hubs].repeat(LANES), self.order[self.hubs :]])

    def _fill(self, indptr: np.ndarray, indices: np.ndarray, starts: np.ndarray) -> None:
        layout = (self.hubs, indptr, indices, self.position, starts, self.neighbours.reshape(-1))
        in_stretches(lambda part: _transpose(part.start, part.stop, *layout), self.n)

    def arranged(self, values: np.ndarray | float) -> np.ndarray:
        """A float for each position, from a value for each node. A hub's further copies and the padding get 0."""
        result = aligned_zeros((self.count * LANES,))
        result[: len(self.order)] = values.take(self.order) if isinstance(values, np.ndarray) else values
        result.reshape(-1, LANES)[: self.hubs, 1:] = 0
        return result


@kernel
def _sort(degrees: np.ndarray, at_most: np.ndarray, order: np.ndarray, position: np.ndarray) -> None:
    """A counting sort by falling degree, where `at_most[k]` nodes have a degree of k or less."""
    for node in range(len(degrees)):
        position[node] = len(degrees) - at_most[degrees[node]]
        order[position[node]] = node
        at_most[degrees[node]] -= 1


@kernel
def _transpose(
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
