"""The graph type."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse import csr_array

from sbmlimits.errors import InputError
from sbmlimits.graphs._adjacency import adjacency
from sbmlimits.graphs._weights import merged_weights
from sbmlimits.models.block_models import MAX_EDGES
from sbmlimits.parameters import MAX_NODES


@dataclass(frozen=True)
class Cleaning:
    """What was done to the input to make it a simple graph."""

    self_loops: int = 0
    repeated_edges: int = 0  # includes an undirected edge listed both ways
    weighted: bool = False  # some given weight differed from 1
    zero_weights: int = 0  # rows that are no edge, for their weight or their sum is 0
    notes: tuple[str, ...] = field(default=(), compare=False)  # each row or column passed over, and each choice made


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A graph with no loops, and at most one edge from a node to another. It is checked when built, and cannot change.

    Attributes
    ----------
    indptr, indices
        Node i has the sorted neighbours `indices[indptr[i]:indptr[i + 1]]`. An undirected edge is in the rows of both
        its ends; a directed one only in the row of its source.
    nodes
        Each node's id.
    attributes
        What a file says about the nodes: a value per node, under the attribute's name.
    cleaning
        What was merged, dropped or passed over.
    weights
        Each edge's weight or count, in the order of `edges()`; None if all are 1.
    sides
        0 or 1 for each node of a two-mode network, and otherwise None.
    loops
        The weight or count of each node's dropped self-loops; None if there were none.

    Examples
    --------
    >>> graph = sl.Graph.from_edges([0, 0, 1], [1, 1, 2], nodes=3)
    >>> graph, graph.weights
    (<Undirected graph: 3 nodes, 2 weighted edges>, array([2., 1.]))
    """

    indptr: np.ndarray
    indices: np.ndarray
    nodes: pd.Index
    directed: bool = False
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    cleaning: Cleaning = Cleaning()
    weights: np.ndarray | None = None
    sides: np.ndarray | None = None
    loops: np.ndarray | None = None

    def __post_init__(self) -> None:
        nodes, indices = _ids(self.nodes), _positions(self.indices, len(_ids(self.nodes)), "indices").copy()
        indptr = _positions(self.indptr, len(indices) + 1, "indptr").copy()
        if len(indptr) != len(nodes) + 1 or indptr[0] or indptr[-1] != len(indices) or (np.diff(indptr) < 0).any():
            raise InputError(
                f"indptr must rise from 0 to len(indices) in {len(nodes) + 1} entries, one more than nodes"
            )
        sources = np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(indptr))
        rebuilt = adjacency(sources, indices, len(nodes), bool(self.directed))
        if not all(map(np.array_equal, rebuilt, (indptr, indices), strict=True)):
            raise InputError(
                "each row must be sorted and free of loops and repeats, and an undirected edge must be in the rows "
                "of both its ends; Graph.from_edges builds that from any list of edges"
            )
        self._set(indptr=indptr, indices=indices, nodes=nodes, directed=bool(self.directed))
        for name, count in (("weights", self.n_edges), ("loops", self.n_nodes)):
            if getattr(self, name) is not None:
                self._set(**{name: _numbers(getattr(self, name), count, name).copy()})
        if self.weights is not None and not self.weights.all():
            raise InputError("a weight of 0 is no edge; Graph.from_edges drops those")
        if self.sides is not None:
            self._set(sides=self.with_sides(self.sides).sides)

    def _set(self, **values: Any) -> Graph:
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)
        return self

    @classmethod
    def unchecked(cls, indptr: np.ndarray, indices: np.ndarray, nodes: pd.Index, directed: bool) -> Graph:
        """For rows that `adjacency` has just made."""
        return object.__new__(cls)._set(indptr=indptr, indices=indices, nodes=nodes, directed=directed, attributes={})

    def changed(self, **values: Any) -> Graph:
        """As `dataclasses.replace`, for values that are known to be valid."""
        return object.__new__(Graph)._set(**{entry.name: getattr(self, entry.name) for entry in fields(self)} | values)

    def noting(self, notes: Sequence[str]) -> Graph:
        return self.changed(cleaning=replace(self.cleaning, notes=(*notes, *self.cleaning.notes)))

    @classmethod
    def from_edges(
        cls,
        sources: ArrayLike,
        targets: ArrayLike,
        nodes: pd.Index | Sequence[Any] | int,
        directed: bool = False,
        weights: ArrayLike | None = None,
    ) -> Graph:
        """The graph with edges between these positions in `nodes` (their ids, or how many there are).

        Repeated rows add up. An undirected edge that is listed both ways is one edge: with equal weights it has that
        weight, with unequal ones their sum, and without weights the larger count. A weight of 0 is no edge.
        """
        ids = _ids(nodes)
        u, v = _positions(sources, len(ids), "edges"), _positions(targets, len(ids), "edges")
        if len(u) != len(v) or len(u) > MAX_EDGES:
            raise InputError(
                f"there are {len(u):,} sources and {len(v):,} targets; they must match, up to {MAX_EDGES:,}"
            )
        given, zeros = np.ones(0) if weights is None else _numbers(weights, len(u), "weights"), 0
        weighted = bool((given != 1).any())
        if not given.all():
            zeros, u, v, given = int((given == 0).sum()), u[given != 0], v[given != 0], given[given != 0]
        graph, looped = cls.unchecked(*adjacency(u, v, len(ids), directed), ids, bool(directed)), np.flatnonzero(u == v)
        cleaning = Cleaning(len(looped), len(u) - len(looped) - graph.n_edges, weighted, zeros)
        loops = np.bincount(u[looped], given[looped] if weighted else None, len(ids)) * 1.0 if len(looped) else None
        if weighted or cleaning.repeated_edges:
            each = np.require(given, requirements="W") if weighted else np.ones(0)
            merged = merged_weights(graph.indptr, graph.indices, u, v, bool(directed), each)
            if not merged.all():
                graph = cls.from_edges(*graph.edges(), ids, directed, merged)
                cleaning = replace(cleaning, zero_weights=zeros + graph.cleaning.zero_weights)
            elif (merged != 1).any():
                graph = graph.changed(weights=merged)
        return graph.changed(cleaning=cleaning, loops=loops)

    def with_sides(self, sides: ArrayLike) -> Graph:
        """The same graph as a two-mode network, with 0 or 1 for each node."""
        values = np.asarray(sides)
        if values.shape != (self.n_nodes,) or not np.isin(values, (0, 1)).all():
            raise InputError(f"sides must be 0 or 1 for each of the {self.n_nodes:,} nodes")
        values, (u, v) = values.astype(np.int8), self.edges()
        for edge in np.flatnonzero(values[u] == values[v]):
            raise InputError(f"the edge from {self.nodes[u[edge]]!r} to {self.nodes[v[edge]]!r} lies within one side")
        return self.changed(sides=values)

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_edges(self) -> int:
        return len(self.indices) // (1 if self.directed else 2)

    @property
    def degrees(self) -> np.ndarray:
        """Each node's number of neighbours (directed: its out-degree)."""
        return np.diff(self.indptr)

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the two ends of every edge, each edge once."""
        sources = np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.degrees)
        once = slice(None) if self.directed else sources < self.indices
        return sources[once], self.indices[once]

    def undirected(self) -> Graph:
        """The same graph with directions ignored, as `from_edges` would merge them."""
        if not self.directed:
            return self
        ends = self.edges()
        counted = self.weights if self.cleaning.repeated_edges and not self.cleaning.weighted else None
        if counted is not None and (counted == counted.round().clip(1)).all():  # they may have been replaced
            counts = counted.astype(int)
            merged = Graph.from_edges(ends[0].repeat(counts), ends[1].repeat(counts), self.nodes)
            repeated = merged.cleaning.repeated_edges
        else:
            merged = Graph.from_edges(*ends, self.nodes, weights=self.weights)
            repeated = self.cleaning.repeated_edges + merged.cleaning.repeated_edges
        rows = {name: getattr(merged, name) for name in ("indptr", "indices", "weights", "directed")}
        return self.changed(**rows, cleaning=replace(self.cleaning, repeated_edges=repeated))

    def to_scipy(self, weighted: bool = False) -> csr_array:
        """The adjacency matrix, with rows in the order of `nodes`: of ones or, if `weighted`, of the weights."""
        shape = (self.n_nodes, self.n_nodes)
        if not weighted or self.weights is None:
            return csr_array((np.ones(len(self.indices)), self.indices.copy(), self.indptr.copy()), shape=shape)
        matrix = csr_array((self.weights, self.edges()), shape=shape)
        return matrix if self.directed else matrix + matrix.T

    def __repr__(self) -> str:
        kind = ("Directed" if self.directed else "Undirected") + ("" if self.sides is None else " two-mode")
        return (
            f"<{kind} graph: {self.n_nodes} nodes, {self.n_edges}{'' if self.weights is None else ' weighted'} edges>"
        )


class SampledGraph(Graph):
    """A graph that sorts its edges into rows when first asked for them. Belief propagation never asks.

    Until then, `drawn` holds each edge once, as its target and its source.
    """

    drawn: np.ndarray | None = None

    @classmethod
    def of(cls, drawn: np.ndarray, n: int, directed: bool, sides: np.ndarray | None) -> Graph:
        """For edges that are known to have no loops or repeats."""
        nodes = pd.RangeIndex(n)
        return object.__new__(cls)._set(drawn=drawn, nodes=nodes, directed=directed, attributes={}, sides=sides)

    @cached_property
    def indptr(self) -> np.ndarray:
        return self._with_rows().indptr

    @cached_property
    def indices(self) -> np.ndarray:
        return self._with_rows().indices

    @property
    def n_edges(self) -> int:
        return super().n_edges if (drawn := self.drawn) is None else len(drawn)

    def _with_rows(self) -> Graph:
        if (drawn := self.drawn) is not None:  # another thread may have sorted them
            indptr, indices = adjacency(drawn[:, 1], drawn[:, 0], self.n_nodes, self.directed)
            self._set(indptr=indptr, indices=indices, drawn=None)
        return self


def _ids(nodes: Any) -> pd.Index:
    if isinstance(nodes, int | np.integer):
        if not 0 <= nodes <= MAX_NODES:
            raise InputError(f"a graph has from 0 to {MAX_NODES:,} nodes, not {nodes:,}")
        return pd.RangeIndex(nodes)
    ids = nodes if isinstance(nodes, pd.Index) else pd.Index(list(nodes), tupleize_cols=False)
    if not ids.is_unique:
        raise InputError(f"two nodes have the id {ids[ids.duplicated()][0]!r}")
    return ids


def _positions(values: ArrayLike, stop: int, what: str) -> np.ndarray:
    array = np.asarray(values)
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == np.floor(array)).all())
    if array.ndim != 1 or (len(array) and not (whole and array.min() >= 0 and array.max() < min(stop, 2**31))):
        raise InputError(f"{what} must hold positions: whole numbers from 0 to {stop - 1}")
    return np.require(array, np.int32, ["C", "W"])


def _numbers(values: ArrayLike, count: int, what: str) -> np.ndarray:
    try:
        array = np.ascontiguousarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from None
    if array.shape != (count,) or not np.isfinite(array).all():
        raise InputError(f"{what} must be {count:,} finite numbers")
    return array
