"""A block model and the label noise, learnt by expectation maximisation with one update for each iteration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sbmlimits.inference._noise import Labels, NoiseFit, fit_noise
from sbmlimits.inference._passing import Passing
from sbmlimits.inference._slices import Slices

_WARM_UP = 3  # iterations before the first update, while the beliefs hold little but the start
_UNDAMPED = 25
_FIRST_ALPHA = 0.2


@dataclass(frozen=True, eq=False)
class Start:
    """Where learning begins: a planted partition of this `contrast` (its second eigenvalue), or a `guess`."""

    contrast: float = 0.0
    guess: np.ndarray | None = None


Starter = Callable[[Labels], Start]


def planted(shares: np.ndarray, contrast: float) -> np.ndarray:
    """The share of edges between each two classes, if a share `contrast` of them is moved inside the classes."""
    mixing = contrast * np.diag(shares) + (1 - contrast) * np.outer(shares, shares)
    return np.maximum(mixing, 0.05 * np.outer(shares, shares)) if contrast < 0 else mixing


def contrast_of(mixing: np.ndarray) -> float:
    """The inverse of `planted`, which is Newman's assortativity coefficient."""
    by_chance = mixing.sum(axis=1) @ mixing.sum(axis=1)
    return float((mixing.trace() - by_chance) / (1 - by_chance))


def edge_mixing(slices: Slices, beliefs: np.ndarray) -> np.ndarray:
    """The share of edges between each two classes, if the nodes' classes were drawn independently from `beliefs`."""
    groups = beliefs.shape[1]
    passing = Passing(slices, groups, degree_corrected=False)
    passing.assume(np.full(groups, 1 / groups), np.ones((groups, groups)))
    passing.start(beliefs)
    passing.step(count=True)
    return _smoothed(passing.edge_counts)


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """Shares of edges, with one more edge for each class placed by chance, so that none is ruled out."""
    shares = (counts.sum(axis=1) + 1) / (counts.sum() + len(counts))
    return (counts + len(counts) * np.outer(shares, shares)) / (counts.sum() + len(counts))


class Learner:
    """Belief propagation whose parameters follow its beliefs.

    `mixing[r, s]` is the share of edge ends that lead from class r to class s. With `fixed`, the class sizes and the
    mixing stay as they start, and only the label noise is learnt.
    """

    def __init__(self, slices: Slices, labels: Labels, degree_corrected: bool, start: Start, fixed: bool = False):
        self.labels, self.degree_corrected, self.iterations = labels, degree_corrected, 0
        self._fixed, self._tested = fixed, labels.sample()
        self.passing = Passing(slices, labels.groups, degree_corrected)
        self.sizes, self.alpha = labels.frequencies(), _FIRST_ALPHA
        self.mixing = planted(self.sizes, start.contrast) if start.guess is None else edge_mixing(slices, start.guess)
        self._mass = self.mixing.sum(axis=1) if degree_corrected else self.sizes
        self._assume()
        self.passing.observe(labels.likelihood(self.alpha), labels.classes, labels.nodes)
        self.passing.start(start.guess)

    def run(self, until: int, tolerance: float) -> bool:
        """Iterate until the beliefs change by less than `tolerance` (True), or up to iteration `until` (False)."""
        while self.iterations <= _WARM_UP + 1 or self.passing.change >= tolerance:
            if self.iterations >= until:
                return False
            self.iterations += 1
            learning = self.iterations > _WARM_UP and not self._fixed
            self.passing.step(damping=0.5 if self._fixed or self.iterations > _UNDAMPED else 0.0, count=learning)
            if learning:
                self._update()
        return True

    def noise(self) -> NoiseFit:
        """How well the labels agree with what the rest of the graph says about their nodes."""
        return fit_noise(self._left_out(), self._tested)

    def resolves_every_class(self) -> bool:
        """Whether most labels of the nodes that the graph puts in a class name that class, for every class."""
        found, groups = self._left_out().argmax(axis=1), self.labels.groups
        agreeing = np.bincount(found, found == self._tested.classes, groups)
        return bool((2 * agreeing > np.bincount(found, minlength=groups)).all())

    def _left_out(self) -> np.ndarray:
        return self.passing.posterior(self._tested.nodes, with_side=False)

    def _update(self) -> None:
        passing, labels = self.passing, self.labels
        self.mixing = _smoothed(passing.edge_counts)
        self.sizes, self._mass = (
            (share * passing.slices.n + 1) / (passing.slices.n + labels.groups)
            for share in (passing.shares, passing.mass)
        )
        self._assume()
        alpha = self.noise().alpha
        if abs(alpha - self.alpha) > 0.01 * alpha:
            self.alpha = alpha
            passing.observe(labels.likelihood(alpha), labels.classes, labels.nodes)

    def _assume(self) -> None:
        self.passing.assume(
            self.sizes, self.passing.slices.mean_degree * self.mixing / np.outer(self._mass, self._mass)
        )
