"""Forecasts that spread the labels along links. Loops echo a label, so one fold of labels is hidden at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.labelling._em import Learner, Start
from sbmlimits.inference.labelling._matrices import normalised, row_sums
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._products import times

_FOLDS, _FEWEST_FOLDS = 5, 3
_MOST_CELLS = 25_000_000  # nodes x classes x folds, past which the fewest folds are used
_LONGEST_WALK = 32
_FADED = 0.1  # of a mode for each class: a walk that keeps less has spread over more nodes than a class holds
_PROBES = 4
_FAINT = 1e-3  # of the mean that reaches a node: too little to go by
_STRAY = 0.3  # of its share, what a class always has
_NOISE = 0.2  # that the planted partitions assume
# Both stop early: on a graph that is no block model, the fixed points predict worse than the way to them.
_FIELD_STEPS, _MESSAGE_STEPS = 6, 18
_LEARNING_STEPS = 42
_FLOOR = 1e-4  # added to a belief, so that no forecast has a veto


class Folds:
    """Each class's labels are dealt to the folds in turn."""

    def __init__(self, labels: Labels, n: int, costly: bool = False) -> None:
        self.labels, self.n = labels, n
        costly = costly or n * labels.groups * _FOLDS > _MOST_CELLS
        self.count = min(_FEWEST_FOLDS if costly else _FOLDS, len(labels))
        self.of = labels.dealt(self.count)

    def placed(self, rows: np.ndarray) -> np.ndarray:
        """By class, fold and node: each label's row, except in its own fold."""
        result = np.zeros((self.labels.groups, self.count, self.n), np.float32)
        result[:, :, self.labels.nodes] = rows.T[:, None] * (self.of != np.arange(self.count)[:, None])
        return result

    def held_out(self, values: np.ndarray) -> np.ndarray:
        """By node and class: the mean over the folds or, for a labelled node, the fold that hides its label."""
        result = values.mean(axis=1)
        result[:, self.labels.nodes] = values[:, self.of, self.labels.nodes]
        return np.ascontiguousarray(result.T)


def walk_length(links: Any, groups: int, rng: np.random.Generator) -> int:
    """The steps t after which the trace of (D^-1/2 A D^-1/2)^2t, less its constant mode, has faded."""
    step, root = normalised(links), np.sqrt(row_sums(links, np.abs(links.data)))
    probes = rng.standard_normal((len(root), _PROBES), np.float32)
    probes = step @ (probes - np.outer(root, root @ probes / (root @ root or 1)))
    for length in range(2, _LONGEST_WALK):
        probes = step @ probes
        if np.vdot(probes, probes) < _FADED * (groups - 1) * _PROBES:
            return length
    return _LONGEST_WALK


def walks(links: Any, length: int, folds: Folds) -> Iterator[np.ndarray]:
    """How much more than its share each class's labels reach a node, on walks of this length: in all, then relatively.

    Two successive lengths are added, since walks on a bipartite graph swing between its sides.
    """
    degrees, step = row_sums(links, np.abs(links.data)), normalised(links, power=1)
    sources = folds.placed(folds.labels.indicators())
    shares = sources.sum(axis=2, keepdims=True)
    shares /= shares.sum(axis=0)
    reached = _by_node(sources / np.sqrt(np.maximum(degrees, 1)))
    for _ in range(length - 1):
        reached = times(step, reached)
    reached = _by_class(reached + times(step, reached), sources.shape)
    excess = reached - shares * reached.sum(axis=0)
    found = folds.held_out(excess - (excess @ degrees)[..., None] / (degrees.sum() or 1))
    yield np.arcsinh(found / (found.std() + 1e-20)) / folds.labels.groups  # with more classes, walks blur more of them
    # As a logarithm it can rule a class out, so the labels that still name it show their noise.
    sizes = np.abs(reached)
    total, masses = sizes.sum(axis=0), sizes @ np.abs(degrees)
    del sizes
    padded = total + _FAINT * total.mean()
    expected = (masses / (masses.sum(axis=0) + 1e-20))[..., None] * padded + 1e-20
    unheard = 1 - total / (padded + 1e-20)
    yield folds.held_out(np.log(np.maximum(reached, 0) / expected + unheard + _STRAY) - np.log1p(np.float32(_STRAY)))


def mean_field(links: Any, contrast: float, folds: Folds) -> np.ndarray:
    """Log evidence from a degree-corrected planted partition, with each node's belief as its message.

    That suits dense graphs and cliques, where messages gain nothing, and it costs only edges x classes.
    """
    labels, degrees = folds.labels, row_sums(links, links.data)
    sizes, weights = labels.frequencies().astype(np.float32), np.abs(degrees) / (np.abs(degrees).sum() or 1)
    given = folds.placed(np.log(labels.likelihood(_NOISE).T[labels.classes]))
    evidence = np.zeros_like(given)

    def ratios(logs: np.ndarray) -> np.ndarray:
        """Beliefs over sizes."""
        odds = np.exp(np.maximum(logs - logs.max(axis=0), -30))
        return odds / np.tensordot(sizes, odds, 1)

    for step in range(_FIELD_STEPS):
        sent = np.float32(contrast) * ratios(evidence + given)
        heard = times(links, _by_node(np.log(np.maximum(sent + np.float32(1 - contrast), 0.05))))
        heard = _by_class(heard, given.shape)
        heard -= (sent @ weights)[..., None] * degrees
        evidence = (evidence + heard) / 2 if step else heard
    return folds.held_out(np.log(ratios(evidence) + _FLOOR / sizes[:, None, None]))


def propagated(slices: Slices, contrast: float, folds: Folds) -> np.ndarray:
    """Log evidence from belief propagation on a degree-corrected planted partition.

    Classes can avoid each other in many ways, so from a negative contrast each fold goes on to learn its own.
    """
    found = np.empty((folds.labels.groups, folds.count, folds.n), np.float32)
    for fold in range(folds.count):
        run = Learner(slices, folds.labels[folds.of != fold], True, Start(contrast), fixed=contrast > 0)
        run.run(_MESSAGE_STEPS if contrast > 0 else _LEARNING_STEPS, 5e-3)
        found[:, fold] = log_evidence(run).T
    return folds.held_out(found)


def log_evidence(learner: Learner) -> np.ndarray:
    """What the graph adds to the class sizes, by node and class, without the node's own label."""
    return np.log((learner.beliefs() + _FLOOR) / learner.sizes).astype(np.float32)


def _by_node(values: np.ndarray) -> np.ndarray:
    """Sparse products want a row for each node, and sums over classes a row for each class."""
    return np.ascontiguousarray(values.reshape(-1, values.shape[2]).T)


def _by_class(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(values.T).reshape(shape)
