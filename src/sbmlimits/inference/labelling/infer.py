"""From a graph, its nodes' features and a few noisy labels to calibrated beliefs, with no parameter known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.labelling._blas import one_blas_thread
from sbmlimits.inference.labelling._em import Known, affinity, edge_mixing
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._selection import Estimate, Estimator
from sbmlimits.inference.labelling._transfer import transferable
from sbmlimits.io.convert import as_graph
from sbmlimits.io.features import feature_matrix
from sbmlimits.io.joining import join_labels
from sbmlimits.parameters import checked, checked_or_none

MAX_CLASSES = 200
_DOUBTED = 1.5  # however clean the labels look, about so many may be wrong


@dataclass(frozen=True, eq=False, repr=False)
class Labelling:
    """What `infer` found.

    Attributes
    ----------
    posterior
        The probability of each class (columns) for each node (rows).
    expected_error, error_interval
        The share of unlabelled nodes whose likeliest class is wrong: a cautious estimate, and a 90% interval.
    guess_error, informative
        The error of always naming the commonest class, and whether the answer is clearly better than that.
    alpha
        The share of given labels that are wrong, or None where the data cannot determine it.
    suspects
        Every given label, the likeliest to be wrong first: node, given, label (the likeliest class), probability_wrong.
        It assumes no more noise than the data show.
    pooled, sources
        False if `posterior` is a block model's own, and True if that failed its tests, so that several views of the
        nodes were pooled; and each source's share of the evidence.
    sizes, affinity, degree_corrected
        The share of nodes in each class, and n times the mean edge probability between two.
    signal_to_noise
        The block model's Kesten-Stigum ratio, or None if `pooled`. Below 1, the graph alone would reveal nothing.
    converged, iterations
        Whether learning the block model settled, and after how many iterations; True and 0 if `pooled`.
    """

    posterior: pd.DataFrame
    expected_error: float
    error_interval: tuple[float, float]
    guess_error: float
    informative: bool
    alpha: float | None
    suspects: pd.DataFrame
    pooled: bool
    sources: pd.Series
    sizes: pd.Series
    affinity: pd.DataFrame
    degree_corrected: bool
    signal_to_noise: float | None
    converged: bool
    iterations: int

    def __repr__(self) -> str:
        (nodes, classes), (low, high) = self.posterior.shape, self.error_interval
        return (
            f"<Labelling of {nodes:,} nodes in {classes} classes, from {len(self.suspects):,} labels\n"
            f" error {self.expected_error:.1%} (90% interval {low:.1%} to {high:.1%}); "
            f"guessing has {self.guess_error:.1%}"
            f"{'' if self.informative else ', and this is not clearly better'}\n"
            f" label noise {'undetermined' if self.alpha is None else format(self.alpha, '.1%')}; "
            f"{'pooled views' if self.pooled else 'block model'}{'' if self.converged else ', not converged'}>"
        )


class Problem:
    """The arguments of `infer`, checked and joined by node."""

    @one_blas_thread()
    def __init__(self, graph: Any, labels: Any, features: Any, alpha: float | None, shares: Any, seed: int) -> None:
        self.rng, given = np.random.default_rng([checked("seed", seed), 3]), as_graph(graph)
        self.graph, labelled, self.classes = _matched(given, labels)
        self.labels = labelled[self.rng.permutation(len(labelled))]
        alpha, worthless = checked_or_none("alpha", alpha), 1 - 1 / len(self.classes)
        if alpha is not None and alpha >= worthless:
            raise InputError(
                f"alpha must be below {worthless:.3g}, at which labels of {len(self.classes)} classes say nothing"
            )
        self.known = Known(alpha, None if shares is None else _checked_shares(shares, self.classes))
        if features is not None:
            features = feature_matrix(self.graph, features, listed=given.n_nodes)
            features = transferable(features, self.labels, self.rng) if features.shape[1] else None
        self.estimator = Estimator(self.graph, features, len(self.classes), self.rng)


def infer(
    graph: Any,
    labels: Mapping[Any, Any] | pd.Series | ArrayLike,
    features: Any = None,
    alpha: float | None = None,
    shares: Any = None,
    seed: int = 0,
) -> Labelling:
    """Each node's class, from the graph, the nodes' features, and labels of which an unknown share is wrong.

    If a block model learnt from them passes its tests, the answer is its belief propagation. Otherwise it is
    softmax(sum_v w_v evidence_v) over views of the nodes, with weights fitted to left-out labels.

    Parameters
    ----------
    labels
        From node to class. None, NaN and "" are no label, and a node that is only here is an isolated node.
    features
        A DataFrame by node, or an array or sparse matrix whose rows follow `graph.nodes`: numbers, counts, categories
        or scores. Values and nodes may be missing.
    alpha
        The share of labels that are wrong, if it is known. That narrows the interval of the error.
    shares
        The share of all nodes in each class, if it is known: by class, or in the classes' sorted order.
    seed
        The same seed gives the same answer.

    Returns
    -------
    Labelling

    Examples
    --------
    >>> drawn = sl.sample(sl.Planted(2, 0.9, 10), n=1000)
    >>> found = sl.infer(drawn.graph, dict(enumerate(drawn.truth[:50])))
    >>> found.informative, found.error_interval[1] < 0.02
    (True, True)
    """
    if isinstance(features, int):
        raise InputError(f"features must be a table or a matrix; for a seed, write seed={features}")
    problem = Problem(graph, labels, features, alpha, shares, seed)
    return described(problem, problem.estimator.estimate(problem.labels, problem.known))


def described(problem: Problem, found: Estimate) -> Labelling:
    """An estimate under the user's names for nodes and classes."""
    given, classes, graph, estimator = problem.labels, problem.classes, problem.graph, problem.estimator
    posterior, learner, verdict = found.left_out.astype(float), found.learner, found.verdict
    noise = verdict.alpha if verdict.alpha is not None else max(verdict.least_alpha, _DOUBTED / (len(given) + 2))
    heard = np.maximum(posterior[given.nodes], 1e-300 if learner else 1e-3 / given.groups)
    joint = heard * given.likelihood(noise).T[given.classes]
    posterior[given.nodes] = joint / joint.sum(axis=1, keepdims=True)
    sizes = learner.sizes if learner else posterior.mean(axis=0)
    mixing = learner.mixing if learner else edge_mixing(estimator.slices, posterior)
    return Labelling(
        posterior=pd.DataFrame(posterior, graph.nodes.rename("node"), classes, copy=False),
        expected_error=verdict.expected_error,
        error_interval=verdict.error_interval,
        guess_error=verdict.guess_error,
        informative=verdict.informative,
        alpha=verdict.alpha,
        suspects=_suspects(posterior, given, graph.nodes, classes),
        pooled=learner is None,
        sources=pd.Series(found.sources).sort_values(ascending=False),
        sizes=pd.Series(sizes, classes),
        affinity=pd.DataFrame(affinity(estimator.slices.mean_degree, mixing, sizes), classes, classes),
        degree_corrected=learner.degree_corrected if learner else estimator.models.overdispersed,
        signal_to_noise=found.signal_to_noise,
        converged=learner is None or learner.converged,
        iterations=learner.iterations if learner else 0,
    )


def _checked_shares(shares: Any, classes: pd.Index) -> np.ndarray:
    if isinstance(shares, Mapping | pd.Series):
        by_name = {str(name): share for name, share in shares.items()}
        if by_name.keys() != set(map(str, classes)):
            raise InputError(
                f"shares names the classes {list(by_name)[:9]}, but the labels have {classes.tolist()[:9]}"
            )
        shares = [by_name[str(name)] for name in classes]
    try:
        values = np.array(shares, float)
    except TypeError, ValueError:
        values = np.zeros(0)
    if values.shape != (len(classes),) or not (np.isfinite(values) & (values > 0)).all():
        shown = values.tolist() or shares
        raise InputError(f"shares needs a number above 0 for each of the {len(classes)} classes, not {shown!r:.80}")
    return values / values.sum()


def _matched(graph: Graph, labels: Any) -> tuple[Graph, Labels, pd.Index]:
    """The graph with every node that the labels name, the labels as positions, and the classes in sorted order."""
    graph, joined = join_labels(graph, labels)
    nodes = np.flatnonzero(joined.notna())
    if not len(nodes):
        raise InputError("no node has a label; to find groups without labels, use fit_blocks")
    codes, classes = pd.factorize(joined.iloc[nodes], sort=True)
    classes = pd.Index(classes.tolist(), tupleize_cols=False)
    if len(classes) == 1:
        raise InputError(
            f"every label is {classes.tolist()[0]!r}; telling classes apart needs labels from at least two"
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"the labels name {len(classes):,} classes; the limit is {MAX_CLASSES}")
    return graph, Labels(nodes, codes, len(classes)), classes


def _suspects(posterior: np.ndarray, given: Labels, nodes: pd.Index, classes: pd.Index) -> pd.DataFrame:
    beliefs = posterior[given.nodes]
    wrong = np.where(given.classes[:, None] == np.arange(given.groups), 0, beliefs).sum(axis=1)
    columns = {"node": nodes[given.nodes], "given": classes[given.classes], "label": classes[beliefs.argmax(axis=1)]}
    table = pd.DataFrame(columns | {"probability_wrong": np.minimum(wrong, 1)})
    return table.take(np.lexsort((given.nodes, -wrong))).reset_index(drop=True)
