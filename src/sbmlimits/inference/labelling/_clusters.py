"""Labels that were gathered in clusters, such as whole households, a region or a snowball.

One that is left out still has its neighbours' labels, which an unlabelled node lacks. So whole clusters are left out.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.labelling._matrices import normalised, squared_distances
from sbmlimits.inference.labelling._noise import Labels

_CLOSER, _CLEARLY = 1.15, 4  # times as close to other labels as unlabelled nodes are, and by how many standard errors
_MOST_SHARED = 64  # labelled neighbours, past which a node makes none of them close
_LEFT = 0.6  # of the usual closeness, between clusters: chance joins some labels before all that belong together
_FEWEST = 8  # clusters
_FEW_OTHERS = 5  # unlabelled nodes of a class, which show little of what is usual for it
_NEAR, _TOO_MANY = 0.1, 0.25  # the shares of unlabelled nodes, and of labels, that lie near another label
_MARKS, _NEIGHBOURS = 1000, 10  # labels whose features are compared, and links from each node


def clusters(adjacency: Any, labels: Labels, answers: np.ndarray) -> np.ndarray | None:
    """Each label's cluster, or None if they are no closer to other labels than unlabelled nodes with like `answers`.

    Closeness is the chance that a walk stands on another label after one step, plus that after two.
    """
    nodes, degrees = labels.nodes, np.diff(adjacency.indptr)
    labelled = np.bincount(nodes, minlength=len(degrees)).astype(np.float32)
    others = np.flatnonzero((labelled == 0) & (degrees > 0))
    if not 2 * _FEWEST <= len(labels) <= 4 * len(others):
        return None
    step, degrees = normalised(adjacency, power=1), np.maximum(degrees, 1)
    once = step @ labelled
    relays = (once * degrees <= _MOST_SHARED).astype(np.float32)
    closeness = once + step @ (relays * once) - labelled * (step @ (relays / degrees))
    # Where one class has more than its share of labels, all its nodes are close to some.
    sums, sizes = (np.bincount(answers[others], x, labels.groups)[answers[nodes]] for x in (closeness[others], None))
    usual = (sums + closeness[others].mean()) / (sizes + 1)
    excess = (closeness[nodes] - usual) * sizes / (sizes + _FEW_OTHERS)
    error = np.sqrt(2 * excess.var() / len(nodes) + closeness[others].var() / len(others))
    if excess.mean() <= max((_CLOSER - 1) * usual.mean(), _CLEARLY * error):
        return None
    outward = step[nodes]
    between = outward[:, nodes] + outward.multiply(relays).tocsr() @ step[:, nodes]
    return _joined(sparse.csr_array(between), _LEFT * usual.sum())


def look_alikes(features: np.ndarray, labels: Labels, answers: np.ndarray) -> np.ndarray | None:
    """`clusters` in the graph that joins some of the nodes to those most like them in their features."""
    others, marked = labels.others(len(features))[0], labels[:_MARKS]
    if len(labels) < 2 * _FEWEST or len(others) == len(features):
        return None
    nodes, count = np.append(marked.nodes, others[:: -(-len(others) // (3 * _MARKS))]), len(marked)
    rows, marks = features[nodes], features[marked.nodes]
    # That graph is costly, so first see whether many labels lie nearer to another than most other nodes do to any.
    distances = squared_distances(rows[: 2 * count + 100], marks) + 1e-5 * np.square(marks).sum(axis=1).mean()
    np.fill_diagonal(distances, np.inf)
    own, theirs = np.split(distances.min(axis=1), [count])
    if (own < 0.99 * np.quantile(theirs, _NEAR)).mean() < _TOO_MANY:
        return None
    nearest = squared_distances(rows, rows).argpartition(_NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1]
    alike = Graph.from_edges(np.arange(len(nodes)).repeat(_NEIGHBOURS + 1), nearest.ravel(), len(nodes))
    found = clusters(alike.to_scipy(), Labels(np.arange(count), marked.classes, labels.groups), answers[nodes])
    if found is None or count == len(labels):
        return found
    parts = np.array_split(labels.nodes[count:], len(labels) // count)
    return np.concatenate([found, *(found[squared_distances(features[part], marks).argmin(axis=1)] for part in parts)])


def untested(adjacency: Any, labels: Labels, folds: np.ndarray) -> np.ndarray:
    """The nodes that lie further from any label than nine in ten labels do from those of the other `folds`."""

    def steps(sources: np.ndarray) -> np.ndarray:
        return csgraph.dijkstra(adjacency, indices=sources, unweighted=True, min_only=True)

    tested = [steps(labels.nodes[folds != fold])[labels.nodes[folds == fold]] for fold in np.unique(folds)]
    return np.flatnonzero(steps(labels.nodes) > np.quantile(np.concatenate(tested), 0.9, method="lower"))


def _joined(between: Any, allowed: float) -> np.ndarray:
    """Clusters join their closest ones, in rounds, until the closeness `between` them sums to what is `allowed`."""
    found = np.arange(between.shape[0])
    while True:
        between.setdiag(0)
        between.eliminate_zeros()
        count, excess = between.shape[0], between.sum() - allowed
        if excess <= 0 or count <= _FEWEST:
            return found
        density = sparse.csr_array(between.multiply(1 / np.bincount(found)))
        closest = density.argmax(axis=1)
        gains = between[np.arange(count), closest]
        order = np.argsort(-density[np.arange(count), closest], kind="stable")
        joining = order[(gains[order] > 0) & (np.cumsum(gains[order]) - gains[order] < excess)][: count - _FEWEST]
        if not len(joining):
            return found
        links = sparse.coo_array((np.ones(len(joining)), (joining, closest[joining])), shape=between.shape)
        into = csgraph.connected_components(links, directed=False)[1]
        members = sparse.csr_array((np.ones(count), (np.arange(count), into)))
        found, between = into[found], sparse.csr_array(members.T @ between @ members)


def nearly_independent(found: np.ndarray, labels: Labels) -> Labels:
    """Those to test. A cluster errs together, so it counts as less than the root of its size.

    It counts as no more than 1 / rho, if classes have the correlation rho within clusters (Kish).
    """
    order, sizes = np.argsort(found, kind="stable"), np.bincount(found)
    ranks = np.arange(len(found)) - (np.cumsum(sizes) - sizes)[found[order]]
    alike = np.unique(found * labels.groups + labels.classes, return_counts=True)[1]
    inside, overall = _agreement(alike, sizes), _agreement(labels.counts(), np.array([len(labels)]))
    worth = np.minimum(np.sqrt(sizes) - 1, (1 - overall) / max(inside - overall, 1e-3)).round()
    return labels[np.sort(order[ranks < np.maximum(worth[found[order]], _FEWEST // len(sizes) or 1)])]


def _agreement(parts: np.ndarray, wholes: np.ndarray) -> float:
    """The share of the pairs within these `wholes` that lie within their `parts`."""
    return float(parts @ (parts - 1) / max(wholes @ (wholes - 1), 1))
