"""Walks on a graph: a start for learning that assumes no structure, and where labels reach."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.loops import branching


class Walks:
    """Walks on one graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._degrees = graph, graph.degrees.astype(np.float32)[:, None]
        self.branching = branching(graph)

    @cached_property
    def adjacency(self) -> Any:
        return self._graph.to_scipy().astype(np.float32)

    def contrast(self, ratio: float = 4.0) -> float:
        """The second eigenvalue of a planted partition with this Kesten-Stigum ratio, or as near to it as can be."""
        return min(math.sqrt(ratio / max(self.branching, 1)), 0.9)

    def adrift(self, labels: Labels) -> np.ndarray:
        """The nodes of components that have a cycle and no label. Beliefs there could only confirm themselves."""
        return np.flatnonzero(_adrift(self._graph.indptr, self._graph.indices, labels.nodes))

    def class_scores(self, labels: Labels) -> np.ndarray:
        """A score by node and class: the labels regressed on the degree and on non-backtracking walks from labels.

        Such walks line up with the classes whatever the signs of the model's eigenvalues, and hardly ever return to
        their own label. Counts of length t follow X(t + 1) = A X(t) - (D - 1) X(t - 1).
        """
        degrees, n, growth = self._degrees, len(self._degrees), self.branching + 2
        length = min(max(math.ceil(math.log(1e3 * n / len(labels), growth)), 4), 12)
        before = labels.by_node(n)
        before[labels.nodes] -= before[labels.nodes].mean(axis=0)
        walks = self.adjacency @ before
        for t in range(1, length):
            walks -= degrees * (walks.sum(axis=0) / max(degrees.sum(), 1))  # the direction that all classes share
            longer = self.adjacency @ walks - (degrees - (t > 1)) * before
            before, walks = walks / growth, longer / growth
        features = np.hstack([before / (before.std() or 1), walks / (walks.std() or 1)]) / np.sqrt(degrees + 1)
        features = np.hstack([features, np.log1p(degrees)])
        features -= features.mean(axis=0)
        features /= np.maximum(features.std(axis=0), 1e-6)
        known, targets = features[labels.nodes].astype(float), labels.indicators()
        ridge = np.eye(known.shape[1])
        fitted = np.linalg.solve(known.T @ known + ridge, known.T @ (targets - targets.mean(axis=0)))
        return features @ fitted.astype(np.float32)


@kernel
def _adrift(indptr: np.ndarray, indices: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Breadth-first searches: from all labelled nodes at once, then from each node that is left."""
    n = len(indptr) - 1
    seen, adrift, queue = np.zeros(n, np.bool_), np.zeros(n, np.bool_), np.empty(n, np.int64)
    seen[labelled], queue[: len(labelled)] = True, labelled
    done, queued = 0, len(labelled)
    for root in range(-1, n):
        if root >= 0 and not seen[root]:
            seen[root], queue[queued], queued = True, root, queued + 1
        first, ends = done, 0
        while done < queued:
            node, done = queue[done], done + 1
            ends += indptr[node + 1] - indptr[node]
            for other in indices[indptr[node] : indptr[node + 1]]:
                if not seen[other]:
                    seen[other], queue[queued], queued = True, other, queued + 1
        if root >= 0 and ends >= 2 * (done - first) > 0:
            adrift[queue[first:done]] = True
    return adrift
