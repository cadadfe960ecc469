"""A graph under one criterion, and the length of a whole partition, counted from its edges."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr, gammaln, xlogy

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks._integer_partitions import log_q
from sbmlimits.inference.blocks._terms import LEAST_TABLED, grouping_length, sum_spread_lengths, top_length
from sbmlimits.inference.blocks._weights import Covariates, possible_families
from sbmlimits.io.convert import as_graph
from sbmlimits.parameters import checked, checked_or_none
from sbmlimits.threads import in_threads, thread_count

MAX_MULTIGRAPH_EDGES = 10**8
_WORTH_THREADS = 10**5  # edges
UNRELATED = "unrelated"  # weights that are described in fewer nats without the blocks

Levels = Sequence[np.ndarray]


class Criterion:
    """One graph under one criterion. Its methods take groups numbered from 0, with none empty."""

    def __init__(self, graph: Any, degree_corrected: bool, criterion: str | None, weights: str = "none") -> None:
        self.degree_corrected: bool = checked("degree_corrected", degree_corrected)
        self.microcanonical: bool = checked_or_none("criterion", criterion) != "peixoto2013"
        self.graph, weights = as_graph(graph), checked("weights_as", weights)
        self._settings = degree_corrected, criterion, weights
        self.n, self.directed = self.graph.n_nodes, self.graph.directed
        if self.n == 0:
            raise InputError("the graph has no nodes")
        self.ends, self._repeats = self.graph.edges(), 0.0
        self.multigraph, self._may_be_unrelated = weights == "multiplicity", weights == "auto"
        if self.multigraph:
            self.ends, self._repeats = _multigraph(self.graph)
        self.edges = len(self.ends[0])
        degrees = np.array([np.bincount(end, minlength=self.n) for end in self.ends])
        self.degrees = degrees if self.directed else degrees.sum(axis=0, keepdims=True)  # a row for each direction
        self.threads = thread_count() if self.edges > _WORTH_THREADS else 1
        self.covariates = _covariates(self.graph, weights)

    def of(self, graph: Graph) -> Criterion:
        """The same criterion for another graph."""
        return Criterion(graph, *self._settings)

    def length(self, *levels: np.ndarray) -> float:
        """Sigma = S + L, for the nodes' blocks and then the parents on each higher level."""
        return self.lengths([levels])[0]

    def lengths(self, hierarchies: Sequence[Levels]) -> list[float]:
        """Sigma for several partitions, which share one pass of the recurrence for q."""
        totals = [self._totals(levels[0]) for levels in hierarchies]
        tasks = list(zip(hierarchies, totals, strict=True))
        lengths = np.array(in_threads(lambda task: self._without_q(task[0], *task[1]), tasks, self.threads))
        if self.microcanonical and self.degree_corrected:
            owners = np.repeat(np.arange(len(totals)), [sums.size for _, sums in totals])
            parts = np.concatenate([np.tile(sizes, len(sums)) for sizes, sums in totals])
            lengths += np.bincount(owners, log_q(np.concatenate([sums.ravel() for _, sums in totals]), parts))
        return lengths.tolist()

    def weights_lengths(self, blocks: np.ndarray) -> dict[str, float]:
        """The weights' length under each family that is in question."""
        if not self.covariates:
            return {}
        pairs = self.pair_keys(self.ends, blocks)
        if pairs.max() > 8 * len(pairs):
            pairs = np.unique(pairs, return_inverse=True)[1]
        by_pair = {family: covariates.length(pairs) for family, covariates in self.covariates.items()}
        return {UNRELATED: self._pooled_weights, **by_pair} if self._may_be_unrelated else by_pair

    @cached_property
    def _pooled_weights(self) -> float:
        return self.weights_length_by(np.zeros(self.edges, np.intp))

    def weights_length_by(self, kinds: np.ndarray) -> float:
        """Their least length, if each kind of edge has a law of its own."""
        return min(covariates.length(kinds) for covariates in self.covariates.values())

    def _without_q(self, levels: Levels, sizes: np.ndarray, sums: np.ndarray) -> float:
        blocks, groups = levels[0], len(sizes)
        pairs = self.block_pairs(blocks)
        total = self._entropy(pairs, sizes, sums) + self.length_of_count(groups)
        total += min(self.weights_lengths(blocks).values(), default=0.0)
        if not self.microcanonical:
            return total + (self._degree_sequence_length if self.degree_corrected else 0.0)
        arrangements = gammaln(sizes + 1).sum()
        total -= arrangements
        if self.degree_corrected:
            for classes in self.degree_classes:
                _, alike = _tally(classes * groups + blocks)
                total += arrangements - gammaln(alike + 1).sum()
        return float(total + self._change_by_nesting(pairs, levels[1:]))

    def _change_by_nesting(self, pairs: tuple[np.ndarray, ...], parents: Levels) -> float:
        """Each level describes the edge counts of the one below, in place of their uniform prior."""
        (r, s, edges), change = pairs, 0.0
        for level in parents:
            sizes = np.bincount(level)
            keys, pair = np.unique(self.pair_keys((r, s), level), return_inverse=True)
            (r, s), edges = np.divmod(keys, len(sizes)), np.bincount(pair, edges).astype(np.int64)
            table = gammaln(np.arange(LEAST_TABLED) + 1.0)
            change += sum_spread_lengths(table, sizes[r], sizes[s], (r == s) & (not self.directed), edges)
            change += grouping_length(len(level), len(sizes)) - gammaln(sizes + 1).sum()
            change += top_length(len(sizes), self.edges, self.directed) - top_length(
                len(level), self.edges, self.directed
            )
        return change

    def length_of_count(self, groups: int) -> float:
        """The part of a flat L that depends on the partition through B alone."""
        if self.microcanonical:
            return top_length(groups, self.edges, self.directed) + grouping_length(self.n, groups)
        cells = groups**2 if self.directed else groups * (groups + 1) // 2
        # E h(cells / E), which tends to 0 with E
        matrices = self.edges and self.edges * math.log1p(cells / self.edges) + cells * math.log1p(self.edges / cells)
        return matrices + self.n * math.log(groups)

    def entropy(self, blocks: np.ndarray) -> float:
        """S."""
        return self._entropy(self.block_pairs(blocks), *self._totals(blocks))

    def information(self, blocks: np.ndarray) -> float:
        """E I: what the blocks at one end of the edges say about those at the other."""
        sums = self._totals(blocks)[1]
        r, s, edges = self.block_pairs(blocks)
        both_ways = np.where((r == s) & (not self.directed), 2, 1)
        return float(xlogy(edges, edges * both_ways * (sums[0].sum() / sums[0, r]) / sums[-1, s]).sum())

    def dense_entropy(self, blocks: np.ndarray) -> float:
        """The traditional S without the sparse limit."""
        sizes = np.bincount(blocks)
        r, s, edges = self.block_pairs(blocks)
        room = sizes[r] * sizes[s] / np.where((r == s) & (not self.directed), 2, 1)
        return float((room * (entr(edges / room) + entr(1 - edges / room))).sum())

    def count_term(self, counts: np.ndarray) -> np.ndarray:
        """F(x), in which both criteria are written: ln x!, or its Stirling form x ln x - x."""
        return gammaln(counts + 1) if self.microcanonical else xlogy(counts, counts) - counts

    @cached_property
    def degree_classes(self) -> np.ndarray:
        """For each direction, the rank of each node's degree among the distinct ones."""
        return np.array([(np.cumsum(np.bincount(degrees) > 0) - 1)[degrees] for degrees in self.degrees])

    def _entropy(self, pairs: tuple[np.ndarray, ...], sizes: np.ndarray, sums: np.ndarray) -> float:
        r, s, edges = pairs
        total = (
            self._repeats - self.count_term(edges).sum() - (0 if self.directed else math.log(2) * edges[r == s].sum())
        )
        if self.degree_corrected:
            return float(total + self.count_term(sums).sum() - self._degree_orderings)
        return float(total + (sums * np.log(sizes)).sum())

    def _totals(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """n_r, and e_r for each direction."""
        return np.bincount(blocks), np.array([np.bincount(blocks, degrees) for degrees in self.degrees], np.int64)

    def block_pairs(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs of blocks that have edges, and how many. An undirected edge counts once, with r <= s."""
        pairs, edges = _tally(self.pair_keys(self.ends, blocks))
        return *np.divmod(pairs, int(blocks.max()) + 1), edges

    def pair_keys(self, ends: tuple[np.ndarray, np.ndarray], labels: np.ndarray) -> np.ndarray:
        r, s = labels.take(ends[0]), labels.take(ends[1])
        if not self.directed:
            r, s = np.minimum(r, s), np.maximum(r, s)
        return r * (labels.max() + np.int64(1)) + s

    @cached_property
    def _degree_orderings(self) -> float:
        degrees, nodes = _tally(self.degrees.ravel())
        return float((nodes * gammaln(degrees + 1)).sum())

    @cached_property
    def _degree_sequence_length(self) -> float:
        """-N sum p_k ln p_k, with k the pair (k+, k-) if directed."""
        _, nodes = _tally(self.degrees[0] * (self.degrees[-1].max() + 1) + self.degrees[-1])
        return float(self.n * entr(nodes / self.n).sum())


def _tally(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys and how often each occurs, without sorting where the keys are small."""
    if keys.max(initial=0) > 8 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    present = np.flatnonzero(counts)
    return present, counts[present]


def _multigraph(graph: Graph) -> tuple[tuple[np.ndarray, np.ndarray], float]:
    """The ends of each edge and loop, as often as its weight says, and ln of the orderings that change nothing."""
    loops = np.zeros(graph.n_nodes) if graph.loops is None else graph.loops
    counts = np.append(np.ones(graph.n_edges) if graph.weights is None else graph.weights, loops)
    if (odd := (counts < 0) | (counts % 1 != 0)).any():
        raise InputError(f"multiplicities must be positive whole numbers, and one is {counts[odd][0]:g}")
    if counts.sum() > MAX_MULTIGRAPH_EDGES:
        raise InputError(
            f"the multiplicities add up to {counts.sum():,.0f} edges; the limit is {MAX_MULTIGRAPH_EDGES:,}"
        )
    nodes = np.arange(graph.n_nodes, dtype=np.int32)
    sources, targets = (np.append(end, nodes).repeat(counts.astype(np.int64)) for end in graph.edges())
    return (sources, targets), gammaln(counts + 1).sum() + (0 if graph.directed else math.log(2) * loops.sum())


def _covariates(graph: Graph, weights: str) -> dict[str, Covariates]:
    if weights in ("none", "multiplicity") or not graph.n_edges:
        return {}
    given = np.ones(graph.n_edges) if graph.weights is None else graph.weights
    if weights == "auto" and not np.ptp(given):
        return {}
    return {
        family: Covariates(given, family) for family in (possible_families(given) if weights == "auto" else [weights])
    }
