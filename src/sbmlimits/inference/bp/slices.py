"""A graph laid out for vector kernels: nodes sorted by degree and taken sixteen at a time (sliced ELLPACK)."""

from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.graphs._adjacency import adjacency
from sbmlimits.graphs.graph import Graph, SampledGraph
from sbmlimits.inference.bp._filling import count_ends, scatter, transpose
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
        drawn, ends = graph.drawn if isinstance(graph, SampledGraph) else None, 2 * graph.n_edges
        kinds = _rows(graph) if drawn is None else []
        degrees = [np.diff(indptr) for indptr, _ in kinds] or list(count_ends(drawn, self.n, graph.directed))
        self.node_degrees, self.mean_degree = sum(degrees[1:], degrees[0]), ends / self.n
        self._place(degrees, self.node_degrees > max(_LEAST_HUB, ends // _MOST_HUBS))
        self.count, copies = -(-len(self.order) // LANES), self.hubs * LANES
        self.degrees = aligned_zeros((len(degrees), self.count * LANES))
        widths = np.zeros((len(degrees), self.count + 1), np.int64)
        for kind, values in enumerate(degrees):
            held = values.take(self.order)
            held[:copies] = (held[:copies] + LANES - 1 - np.arange(copies) % LANES) // LANES
            self.degrees[kind, : len(held)] = held
            widths[kind, 1:] = np.maximum.reduceat(held, np.arange(0, len(held), LANES))
        self.starts = np.cumsum(widths).reshape(widths.shape)
        self.rows = int(self.starts[-1, -1])
        self.neighbours = aligned_zeros((self.rows + LOOKAHEAD, LANES), np.uint32)
        if kinds or self.hubs:
            for (indptr, indices), starts in zip(kinds or _rows(graph), self.starts, strict=True):
                self._fill(indptr.view(np.uint32), indices.view(np.uint32), starts)
        else:
            scatter(drawn, self.position, self.starts, self.neighbours.reshape(-1))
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
        in_stretches(lambda part: transpose(part.start, part.stop, *layout), self.n)

    def arranged(self, values: np.ndarray | float) -> np.ndarray:
        """A float for each position, from a value for each node. A hub's further copies and the padding get 0."""
        result = aligned_zeros((self.count * LANES,))
        result[: len(self.order)] = values.take(self.order) if isinstance(values, np.ndarray) else values
        result.reshape(-1, LANES)[: self.hubs, 1:] = 0
        return result


_LAST: WeakKeyDictionary[Graph, Slices] = WeakKeyDictionary()


def slices_of(graph: Graph) -> Slices:
    """The last graph's are kept while it lives, since sweeps run on one graph with many kinds of side information."""
    if (slices := _LAST.get(graph)) is None:
        _LAST.clear()
        slices = _LAST[graph] = Slices(graph)
    return slices


def _rows(graph: Graph) -> list[tuple[np.ndarray, np.ndarray]]:
    """`indptr` and `indices` for each kind of neighbour."""
    into = [adjacency(*graph.edges()[::-1], graph.n_nodes, True)] if graph.directed else []
    return [(graph.indptr, graph.indices), *into]


@kernel
def _sort(degrees: np.ndarray, at_most: np.ndarray, order: np.ndarray, position: np.ndarray) -> None:
    """A counting sort by falling degree, where `at_most[k]` nodes have a degree of k or less."""
    for node in range(len(degrees)):
        position[node] = len(degrees) - at_most[degrees[node]]
        order[position[node]] = node
        at_most[degrees[node]] -= 1
