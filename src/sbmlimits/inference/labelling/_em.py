"""A block model and the label noise, learnt by expectation maximisation interleaved with belief propagation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.bp.state import MessageState
from sbmlimits.inference.labelling._gaussian import GaussianFeatures
from sbmlimits.inference.labelling._noise import Labels, NoiseFit, fit_noise
from sbmlimits.inference.scores import best_match
from sbmlimits.inference.stride import Stride

_UPDATE_EVERY = 3  # parameters that follow each iteration chase the beliefs' transients, and can run away
_UNDAMPED = 24
_FIRST_ALPHA = 0.2
_ALPHA_STEP = 0.05
_LONGEST_STRIDE = 8


@dataclass(frozen=True, eq=False)
class Start:
    """Where learning begins: a planted partition of this `contrast` (its second eigenvalue), or a `guess`."""

    contrast: float = 0.0
    guess: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Known:
    """What the user gave besides the labels. `features` are centred."""

    alpha: float | None = None
    shares: np.ndarray | None = None
    features: np.ndarray | None = None


Starter = Callable[[Labels], Start]


def planted(shares: np.ndarray, contrast: float) -> np.ndarray:
    """The share of edges between each two classes, if a share `contrast` of them is moved inside the classes."""
    mixing = contrast * np.diag(shares) + (1 - contrast) * np.outer(shares, shares)
    return np.maximum(mixing, 0.05 * np.outer(shares, shares)) if contrast < 0 else mixing


def edge_mixing(slices: Slices, beliefs: np.ndarray) -> np.ndarray:
    """The share of edges between each two classes, if the nodes' classes were drawn independently from `beliefs`."""
    groups = beliefs.shape[1]
    messages = MessageState(slices, groups, degree_corrected=False)
    messages.assume(np.full(groups, 1 / groups), np.ones((groups, groups)))
    messages.start(beliefs)
    messages.step(count=True)
    return _smoothed(messages.edge_counts)


def affinity(mean_degree: float, mixing: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """n times the mean edge probability between each two classes."""
    return mean_degree * mixing / np.outer(sizes, sizes)


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """Shares of edges, with one more edge for each class placed by chance, so that none is ruled out."""
    shares = (counts.sum(axis=1) + 1) / (counts.sum() + len(counts))
    return (counts + len(counts) * np.outer(shares, shares)) / (counts.sum() + len(counts))


class Learner:
    """Belief propagation whose parameters follow its beliefs.

    `mixing[r, s]` is the share of edge ends that lead from class r to class s. With `fixed`, the class sizes and the
    mixing stay as they start, and so does the label noise. What is `known` is never learnt.
    """

    def __init__(
        self,
        slices: Slices,
        labels: Labels,
        degree_corrected: bool,
        start: Start,
        fixed: bool = False,
        known: Known = Known(),
    ) -> None:
        self.labels, self.degree_corrected, self.iterations = labels, degree_corrected, 0
        self._fixed, self.tested = fixed, labels.sample()
        self._change, self._stride = np.inf, Stride(_LONGEST_STRIDE)
        self.messages = MessageState(slices, labels.groups, degree_corrected)
        self.known, self.alpha = known, _FIRST_ALPHA if known.alpha is None else max(known.alpha, 1e-4)
        self._features = None if known.features is None else GaussianFeatures(known.features)
        self._by_features: np.ndarray | None = None
        self.sizes = labels.frequencies() if start.guess is None else start.guess.mean(axis=0)
        self.mixing = planted(self.sizes, start.contrast) if start.guess is None else edge_mixing(slices, start.guess)
        self._assume()
        if self._features and start.guess is not None:
            self._by_features = self._features.likelihood(start.guess)
        self._observe()
        self.messages.start(start.guess)

    def run(self, until: int, tolerance: float) -> bool:
        """Iterate until the beliefs change by less than `tolerance` (True), or up to iteration `until` (False)."""
        while self._change >= tolerance and self.iterations < until:
            damping, changes = 0.5 if self._fixed or self.iterations >= _UNDAMPED else 0.0, []
            for left in reversed(range(_UPDATE_EVERY)):
                self.messages.step(damping=damping, count=not left and not self._fixed)
                changes.append(self.messages.change / (1 - damping))
            self.iterations, self._change = self.iterations + _UPDATE_EVERY, max(changes)
            if not self._fixed:
                self._update()
        self.converged = bool(self._change < tolerance)
        return self.converged

    def noise(self) -> NoiseFit:
        """How well the labels agree with what the rest of the graph says about their nodes."""
        return fit_noise(self.left_out(), self.tested)

    def resolves_every_class(self) -> bool:
        """Whether the graph is fairly sure of the nodes that it puts in each class, and most of their labels agree."""
        beliefs, groups = self.left_out(), self.labels.groups
        found = beliefs.argmax(axis=1)
        agreeing, sure = (np.bincount(found, x, groups) for x in (found == self.tested.classes, beliefs.max(axis=1)))
        return bool((np.minimum(agreeing / 0.5, sure / 0.7) > np.bincount(found, minlength=groups)).all())

    def best_names(self) -> np.ndarray:
        """For each label, the class found that goes best with it."""
        return best_match(self.tested.indicators().T @ self.left_out())

    def left_out(self) -> np.ndarray:
        """The beliefs of the `tested` nodes, each without its own label."""
        return self.beliefs(self.tested.nodes)

    def beliefs(self, nodes: np.ndarray | None = None) -> np.ndarray:
        """Of `nodes` (default: all), each without its own label."""
        beliefs = self.messages.posterior(nodes, with_side=False)
        if self._by_features is not None:
            beliefs *= self._by_features if nodes is None else self._by_features[nodes]
            beliefs /= beliefs.sum(axis=1, keepdims=True)
        return beliefs

    def _observe(self) -> None:
        labels, matrix = self.labels, self.labels.likelihood(self.alpha)
        if self._by_features is None:
            self.messages.observe(matrix, labels.classes, labels.nodes)
            return
        likelihood = self._by_features.T.copy()
        likelihood[:, labels.nodes] *= matrix[:, labels.classes]
        self.messages.observe(likelihood, np.arange(likelihood.shape[1]))

    def _update(self) -> None:
        """The maximisation step, lengthened for as long as successive steps point the same way."""
        messages, groups = self.messages, self.labels.groups
        sizes = (messages.shares * messages.slices.n + 1) / (messages.slices.n + groups)
        old, new = np.append(self.sizes, self.mixing), np.append(sizes, _smoothed(messages.edge_counts))
        new = self._stride.onward(old, new)
        self.sizes = new[:groups] / new[:groups].sum() if self.known.shares is None else self.known.shares
        self.mixing = new[groups:].reshape(groups, groups) / new[groups:].sum()
        self._assume()
        # A jump in alpha would echo back through the neighbours' damped beliefs, and look like evidence.
        alpha = self.alpha + np.clip((self.noise().alpha - self.alpha) / 2, -_ALPHA_STEP, _ALPHA_STEP)
        moved = self.known.alpha is None and abs(alpha - self.alpha) > 0.01 * alpha
        self.alpha = alpha if moved else self.alpha
        if self._features:
            self._by_features = self._features.likelihood(messages.posterior())
        if moved or self._features:
            self._observe()

    def _assume(self) -> None:
        mass = self.mixing.sum(axis=1) if self.degree_corrected else self.sizes
        self.messages.assume(self.sizes, affinity(self.messages.slices.mean_degree, self.mixing, mass))
