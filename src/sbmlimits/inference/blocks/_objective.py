"""The length of one graph as a function of its partition, in the form that the kernels take."""

from collections.abc import Iterable

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._ancestry import count_ancestry
from sbmlimits.inference.blocks._integer_partitions import EXACT_TOTAL, lookup_tables
from sbmlimits.inference.blocks._links import Links
from sbmlimits.inference.blocks._options import LEAN
from sbmlimits.inference.blocks._partitions import of_groups
from sbmlimits.inference.blocks._state import Network
from sbmlimits.inference.blocks._terms import LEAST_TABLED, UNWEIGHTED, Terms, grouping_length, top_length
from sbmlimits.inference.blocks._weights import Covariates
from sbmlimits.inference.blocks.criterion import Criterion


class Objective:
    """A graph under a criterion, with one family for its weights and, if `sides` are given, blocks that keep to one."""

    def __init__(
        self, scorer: Criterion, covariates: Covariates | None = None, sides: np.ndarray | None = None
    ) -> None:
        self.scorer, self.directions = scorer, len(scorer.degrees)
        self.network, self.terms = _network(scorer, covariates), _terms(scorer, covariates)
        self.links = Links(*self.network[:2], np.zeros(0, np.uint32), self.network.loops, self.directions)
        self.nodes = np.arange(scorer.n, dtype=np.uint32)
        self.class_rows = int(self.network.classes.max()) + 1 if self.network.classes.size else 0
        self.two_mode = sides is not None and 0 < sides.sum() < scorer.n
        self.sides = sides.astype(np.int32) if sides is not None and self.two_mode else np.zeros(scorer.n, np.int32)

    @property
    def given_sides(self) -> np.ndarray | None:
        return self.sides if self.two_mode else None

    def sides_of(self, blocks: np.ndarray) -> np.ndarray:
        return of_groups(self.sides, blocks) if self.two_mode else np.zeros(int(blocks.max()) + 1, np.int32)

    def length_of_count(self, groups: int, parents: tuple[np.ndarray, ...]) -> float:
        """The part of the length that depends on the lowest level through B alone."""
        return self.lengths_of_counts([groups], parents)[0]

    def lengths_of_counts(self, counts: Iterable[int], parents: tuple[np.ndarray, ...]) -> np.ndarray:
        scorer = self.scorer
        if not parents:
            return np.array([scorer.length_of_count(groups) for groups in counts])
        first, top = int(parents[0].max()) + 1, top_length(int(parents[-1].max()) + 1, scorer.edges, scorer.directed)
        return np.array([top + grouping_length(scorer.n, groups) + grouping_length(groups, first) for groups in counts])

    def length_from(self, links: Links, parents: tuple[np.ndarray, ...]) -> float:
        """The length of the edge counts between some groups, by these levels above them."""
        count, last = len(links.inside), int(parents[-1].max()) + 1 if parents else len(links.inside)
        length = top_length(last, self.scorer.edges, self.scorer.directed)
        if parents:
            length += (
                grouping_length(count, int(parents[0].max()) + 1) + count_ancestry(self.terms.f, links, parents)[1]
            )
        return length


def _network(scorer: Criterion, covariates: Covariates | None) -> Network:
    n, (sources, targets) = scorer.n, scorer.ends
    loops = np.bincount(sources[sources == targets], minlength=n)
    starts = np.cumsum(np.append(0, scorer.degrees.sum(axis=0) - 2 * loops)).astype(np.uint32)
    given = np.zeros((0, 2), np.float32) if covariates is None else covariates.values.astype(np.float32)
    neighbours, values = np.empty(starts[-1], np.uint32), np.empty((2 * len(given), 2), np.float32)
    _list_edges(sources, targets, given, n * scorer.directed, starts[:-1].copy(), neighbours, values)
    classes = np.empty((0, n))
    if scorer.degree_corrected and scorer.microcanonical:
        classes = scorer.degree_classes.copy()
        classes[1:] += classes[0].max() + 1
    degrees, rows = (np.array(array.T, np.uint32, order="C") for array in (scorer.degrees, classes))
    return Network(starts, neighbours, loops.astype(np.uint32), values, degrees, rows)


@kernel(**LEAN)
def _list_edges(
    sources: np.ndarray,
    targets: np.ndarray,
    given: np.ndarray,
    back: int,
    places: np.ndarray,
    neighbours: np.ndarray,
    values: np.ndarray,
) -> None:
    for edge in range(len(sources)):
        u, v = np.int64(sources[edge]), np.int64(targets[edge])
        if u != v:
            for node, neighbour in ((u, v), (v, back + u)):
                neighbours[places[node]] = neighbour
                for j in range(2 if len(given) else 0):
                    values[places[node], j] = given[edge, j]
                places[node] += 1


def _terms(scorer: Criterion, covariates: Covariates | None) -> Terms:
    # The slopes look one mean degree past a block's total.
    largest = int(scorer.degrees[0].sum() + scorer.degrees.max()) + 2
    f = scorer.count_term(np.arange(max(largest, scorer.n + 1, 16 * LEAST_TABLED) + 1.0))
    has_prior = scorer.degree_corrected and scorer.microcanonical
    exact, grid = lookup_tables(min(1 << largest.bit_length(), EXACT_TOTAL)) if has_prior else (np.empty((0, 0)),) * 2
    law, normalisers = (UNWEIGHTED, np.empty(0)) if covariates is None else (covariates.law, covariates.normalisers)
    return Terms(f, exact, grid, scorer.degree_corrected, scorer.microcanonical, law, normalisers)
