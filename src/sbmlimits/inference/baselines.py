"""Simple algorithms to set beside belief propagation. Each has the signature of a user's own."""

from typing import Any
lazy import warnings

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.cluster.vq import kmeans2, vq
lazy from scipy.sparse import diags_array
lazy from scipy.sparse.linalg import eigsh

from sbmlimits.inference.bp.evidence import observed_evidence
from sbmlimits.inference.scores import best_match
from sbmlimits.io.convert import as_graph
from sbmlimits.models import Model, SideInfo
from sbmlimits.parameters import checked

_REACH = 0.8  # the weight of each further step of label spreading
_STEPS = 30  # after which a walk weighs 1e-3
_KMEANS_STARTS = 5
_KMEANS_SAMPLE = 20_000


def bethe_hessian(
    graph: Any, observed: ArrayLike | None, model: Model, side: SideInfo | None = None, seed: int = 0
) -> np.ndarray:
    """Spectral clustering: k-means on the lowest eigenvectors of H(r) = (r^2 - 1) I - r A + D.

    r^2 = <k^2> / <k> - 1 (Saade, Krzakala and Zdeborova 2014). H(r) gives a vector for each positive eigenvalue of the
    model, and H(-r) for each negative one. Labels serve only to name the clusters.

    Parameters
    ----------
    graph, observed, model, side, seed
        As in `belief_propagation`.

    Returns
    -------
    ndarray
        Each node's class.

    Examples
    --------
    >>> model, side = sl.Planted(3, 0.9, 15), sl.SideInfo.noisy(0.1, 0.05, groups=3)
    >>> drawn = sl.sample(model, side, n=3000)
    >>> bool((sl.bethe_hessian(drawn.graph, drawn.observed, model, side) != drawn.truth).mean() < 0.01)
    True
    """
    graph, rng = as_graph(graph).undirected(), np.random.default_rng(checked("seed", seed))
    likelihood, symbols, _ = observed_evidence(graph, observed, side, model.groups)
    affinity, roots = (model.affinity + model.affinity.T) / (1 if model.directed else 2), np.sqrt(model.sizes)
    spectrum, class_degrees = np.linalg.eigvalsh(affinity * np.outer(roots, roots)), affinity @ model.sizes
    negative = int((spectrum < -1e-9 * spectrum[-1]).sum())
    vectors = _lowest_vectors(graph.to_scipy(), model.groups - negative, negative, rng)
    if np.allclose(class_degrees, class_degrees[0]):  # the first vector and the rows' lengths then hold only degrees
        vectors = vectors[:, 1:] / (np.linalg.norm(vectors[:, 1:], axis=1, keepdims=True) + 1e-300)
    clusters = kmeans(vectors, model.groups, rng)
    by_degree = np.outer(graph.degrees, np.log(class_degrees + 1e-9)) - class_degrees
    logs = np.log(likelihood + 1e-9).T[symbols] + np.log(model.sizes) + by_degree
    return best_match(np.stack([np.bincount(clusters, column, model.groups) for column in logs.T], axis=1))[clusters]


def _lowest_vectors(adjacency: Any, positive: int, negative: int, rng: np.random.Generator) -> np.ndarray:
    degrees, found = adjacency.sum(axis=1), []
    r = np.sqrt(max(degrees @ degrees / max(degrees.sum(), 1) - 1, 2))
    for sign, count in ((1, positive), (-1, negative)):
        hessian = (diags_array(degrees + r**2 - 1) - sign * r * adjacency).tocsr()
        if count and len(degrees) <= max(200, 3 * count):
            found.append(np.linalg.eigh(hessian.toarray())[1][:, :count])
        elif count:
            # ARPACK's tolerance is relative, and the eigenvalues that matter lie near 0.
            shifted = hessian + diags_array(np.full(len(degrees), r**2))
            values, vectors = eigsh(shifted, count, which="SA", v0=rng.normal(size=len(degrees)), tol=1e-3)
            found.append(vectors[:, np.argsort(values)])
    return np.hstack(found)


def kmeans(points: np.ndarray, groups: int, rng: np.random.Generator) -> np.ndarray:
    some = points[rng.permutation(len(points))[:_KMEANS_SAMPLE]]
    some = some + rng.normal(0, 1e-9, some.shape)  # k-means++ needs as many distinct points as clusters
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
        centres = [kmeans2(some, groups, minit="++", rng=rng)[0] for _ in range(_KMEANS_STARTS)]
    return vq(points, min(centres, key=lambda found: np.square(vq(some, found)[1]).sum()))[0]


def label_spreading(
    graph: Any, observed: ArrayLike | None, model: Model, side: SideInfo | None = None, seed: int = 0
) -> np.ndarray:
    """Labels diffused over the graph: F = sum_t (0.8 D^-1/2 A D^-1/2)^t Y (Zhou et al. 2004).

    A row of Y is P(class | the node's observation), or 0 where that says nothing.

    Parameters
    ----------
    graph, observed, model, side, seed
        As in `belief_propagation`. Nothing is random.

    Returns
    -------
    ndarray
        F with each row scaled to sum to 1; the class sizes for a node that no label reaches.

    Examples
    --------
    >>> model, side = sl.Planted(2, 0.9, 15), sl.SideInfo.noisy(0.1, 0.2)
    >>> drawn = sl.sample(model, side, n=3000)
    >>> found = sl.label_spreading(drawn.graph, drawn.observed, model, side).argmax(axis=1)
    >>> bool((found != drawn.truth).mean() < 0.05)
    True
    """
    graph = as_graph(graph).undirected()
    likelihood, symbols, _ = observed_evidence(graph, observed, side, model.groups)
    joint = likelihood.T * model.sizes
    labels = joint / joint.sum(axis=1, keepdims=True) * (np.ptp(likelihood, axis=0) > 1e-12)[:, None]
    degrees, adjacency = np.maximum(graph.degrees, 1)[:, None], graph.to_scipy()
    source = scores = labels[symbols] / np.sqrt(degrees)
    for _ in range(_STEPS):
        scores = source + adjacency @ scores * (_REACH / degrees)
    scores += 1e-300 * model.sizes
    return scores / scores.sum(axis=1, keepdims=True)
