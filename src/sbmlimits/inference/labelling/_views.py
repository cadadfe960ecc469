"""Ways to see a node, each of which forecasts its class: its features, its neighbours, and its place in the graph."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.baselines import kmeans
from sbmlimits.inference.labelling._features import prepared
from sbmlimits.inference.labelling._forest import forest
from sbmlimits.inference.labelling._matrices import (
    along_links,
    damped_rows,
    emphasised,
    leading_vectors,
    likenesses,
    normalised,
    row_sums,
    standardised,
    unit_rows,
)
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._pool import Forecast, Source
from sbmlimits.inference.labelling._products import times
from sbmlimits.inference.labelling._ridge import regression
from sbmlimits.inference.labelling._spreading import Folds, walk_length, walks
from sbmlimits.inference.labelling._walks import Walks

_PLACE_RANK = 24
_SMOOTHING_STEPS, _RESTART = 10, 0.1  # as in APPNP
_HEAVIEST = 5  # mean weights, so that a few heavy edges do not drown the rest
_MOST_MUTUAL = 0.5  # of the links; more would say much the same as all
_GAP = 1.15  # between two singular values, for the groups above it to be clear
_OUTSIDE = 1.07  # over the bulk's edge; sampled graphs stay below 1, even with heavy tails
_LEAST_GROUP = 30  # nodes
_ALIKE = 4  # standard deviations
_MOST_KEPT = 20_000_000  # cells of features, up to which the views made from them are kept


def _as_evidence(excess: np.ndarray) -> np.ndarray:
    """From P(class) - its frequency. Near 0 this is the log evidence, and far from it, it grows as a logarithm does."""
    return np.arcsinh(excess.shape[1] * excess)


class Views:
    """All that does not depend on the labels is worked out when first needed, and kept unless it is large."""

    def __init__(self, graph: Graph, features: Any, groups: int, rng: np.random.Generator) -> None:
        self.graph, self._groups, self._rng = graph, groups, rng
        self.plain = graph.undirected()
        self.walks = Walks(self.plain)
        self._given = None if features is None else prepared(features, rng)
        self.features: Any = self._given and self._given.reduced
        self._weighted = graph.weights is not None and bool(np.ptp(graph.weights) > 0)

    @property
    def sees_more(self) -> bool:
        """Whether there are features, weights or directions, which a plain block model would leave out."""
        return self.features is not None or self._weighted or self.graph.directed

    @cached_property
    def features_matter(self) -> bool | None:
        """True if neighbours are clearly alike or unlike in them, as noise would not be; None if only labels can tell.

        If features ignore the links, sum_edges x_i . x_j has mean 0 and variance edges * trace(covariance^2).
        """
        if self.features is None:
            return False
        spread = np.linalg.norm(self.features.T @ self.features) / len(self.features) * np.sqrt(self.plain.n_edges)
        alike = np.einsum("ij,ij->i", times(self.walks.adjacency, self.features), self.features).sum(dtype=float) / 2
        return bool(abs(alike) > _ALIKE * spread) or None

    def forecasts(self, folds: Folds) -> Iterator[Forecast]:
        """For each view, evidence by node and class. No node's evidence has seen its own label."""
        labels = folds.labels
        for links, length in zip(self.undirected, self._walk_lengths, strict=True):
            yield from map(Forecast, (Source.WALKS, Source.RELATIVE_WALKS), walks(links, length, folds), strict=True)
        for source, view in self._regressors(labels):
            evidence = _as_evidence(regression(view, labels))
            del view
            yield Forecast(source, evidence)
        if self._given and self._given.columns.size:
            yield Forecast(Source.TREES, _as_evidence(forest(self._given.columns, labels, self._rng)))

    def unnamed(self, labels: Labels) -> np.ndarray:
        """The nodes of clear groups that hold no label, if the graph shows more groups than there are classes."""
        if self._further_groups is None:
            return np.zeros(0, int)
        return np.flatnonzero(~np.isin(self._further_groups, self._further_groups[labels.nodes]))

    @cached_property
    def _further_groups(self) -> np.ndarray | None:
        """Each node's group, if the singular values fall by a gap past those of the classes."""
        spectrum = self._spectrum
        counts = 1 + np.flatnonzero(spectrum[:-1] > _GAP * spectrum[1:])
        # The last singular values are not accurate, and those of a tiny graph are all far apart.
        counts = counts[(counts > self._groups) & (counts <= min(len(spectrum) - 4, self.graph.n_nodes / _LEAST_GROUP))]
        return self.groups_shown(counts[0]) if len(counts) else None

    def groups_shown(self, count: int) -> np.ndarray:
        """Each node's spectral cluster, out of `count`."""
        return kmeans(unit_rows(self._singular[0][:, -count:].copy()), count, self._rng)

    def has_further_structure(self) -> bool:
        """Whether a singular value past those of the classes lies outside the bulk, as in no block model.

        The bulk of a random matrix ends at twice the length of a typical row.
        """
        if len(self._spectrum) <= self._groups:
            return False
        matrix = normalised(self.walks.adjacency, regularised=True)
        squares = row_sums(matrix, np.square(matrix.data))
        return bool(self._spectrum[self._groups] > _OUTSIDE * 2 * np.sqrt(squares @ squares / squares.sum()))

    @cached_property
    def _spectrum(self) -> np.ndarray:
        """The leading singular values of the plain links, largest first."""
        return np.linalg.norm(self._singular[0], axis=0)[::-1] if self._singular else np.zeros(0)

    @cached_property
    def undirected(self) -> list[Any]:
        """The adjacency matrix; the weighted one, if that differs; and that of mutual links, if many are not."""
        found = [self.walks.adjacency]
        if self._weighted:
            weighted = self.graph.to_scipy(weighted=True)
            weighted.data = np.clip(weighted.data / np.abs(weighted.data).mean(), -_HEAVIEST, _HEAVIEST)
            found.append((weighted + weighted.T if self.graph.directed else weighted).astype(np.float32))
        if self.graph.n_nodes / 2 < self.graph.n_edges - self.plain.n_edges < _MOST_MUTUAL * self.plain.n_edges:
            out = self.graph.to_scipy().astype(np.float32)
            found.append(sparse.csr_array(out.multiply(out.T)))
        return found

    @cached_property
    def _links(self) -> list[Any]:
        """The undirected matrices and, if links have directions, those out of each node and into it."""
        if not self.graph.directed:
            return self.undirected
        out = self.graph.to_scipy().astype(np.float32)
        return [*self.undirected, out, out.T.tocsr()]

    @cached_property
    def _walk_lengths(self) -> list[int]:
        return [walk_length(links, self._groups, self._rng) for links in self.undirected]

    @cached_property
    def _singular(self) -> list[np.ndarray]:
        """The groups that the graph shows without labels: singular vectors of the regularised, normalised links."""
        rank = min(max(_PLACE_RANK, self._groups + 8), self.graph.n_nodes)
        return [
            leading_vectors(normalised(links, regularised=True), rank, 6, self._rng)
            for links in (self._links if self.plain.n_edges else ())
        ]

    @cached_property
    def _degrees(self) -> np.ndarray:
        """A node's own degrees, and those around it."""
        own = [np.log1p(row_sums(links, np.abs(links.data))) for links in self._links]
        step = normalised(self.walks.adjacency, power=1)
        near = step @ np.column_stack([own[0], np.exp(-own[0])])
        return standardised(np.column_stack([*own, np.square(own[0]), own[0] == 0, near, step @ near[:, 0]]))

    def _regressors(self, labels: Labels) -> Iterator[tuple[Source, Any]]:
        known = labels.by_node(self.graph.n_nodes)
        labelled = known.sum(axis=1)
        known[labels.nodes] -= labels.counts() / len(labels)
        # The mean that was taken off holds a node's own label. On a dense graph that would give it away.
        own = known / max(len(labels) - 1, 1)
        heard = [
            (links @ known + (links @ labelled)[:, None] * own) / np.sqrt(1 + abs(links) @ labelled)[:, None]
            for links in self._links
        ]
        del known, own
        yield Source.NEIGHBOURS_LABELS, np.hstack(heard)
        yield Source.DEGREES, self._degrees
        yield from ((Source.SHARED_NEIGHBOURS, damped_rows(links)) for links in self._links)
        for vectors in self._singular:
            yield Source.GROUPS, unit_rows(vectors[:, -self._groups :].copy())
            yield Source.PLACE, unit_rows(vectors.copy())
        if self.features_matter is not False:
            yield from self._kept_features if self.features.size <= _MOST_KEPT else self._from_features()

    @cached_property
    def _kept_features(self) -> list[tuple[Source, np.ndarray]]:
        return list(self._from_features())

    def _from_features(self) -> Iterator[tuple[Source, np.ndarray]]:
        yield Source.FEATURES, self.features
        if self._given and self._given.measurements is not None:
            yield Source.FEATURES, self._given.measurements
        yield Source.LIKE_FEATURES, likenesses(self.features, self._rng)
        yield Source.MAIN_FEATURES, (view := emphasised(self.features))
        yield Source.LIKE_MAIN_FEATURES, (view := likenesses(view, self._rng))
        yield Source.NEIGHBOURS_FEATURES, (view := times(normalised(self.walks.adjacency, power=1), self.features))
        yield Source.LINKED_FEATURES, (view := along_links(self.features, view))
        del view
        yield Source.SMOOTHED_FEATURES, emphasised(self._smoothed())

    def _smoothed(self) -> np.ndarray:
        """Personalised PageRank means of the features, up to a factor."""
        with_loops = self.walks.adjacency + sparse.eye_array(self.graph.n_nodes, dtype=np.float32, format="csr")
        step, smoothed = normalised(with_loops) * (1 - _RESTART), self.features / _RESTART
        for _ in range(min(_SMOOTHING_STEPS, self._walk_lengths[0])):
            smoothed = times(step, smoothed)
            smoothed += self.features
        return smoothed
