"""The posterior of an answer's error and of the label noise, from labels that the answer has not seen.

A node is in each class with probability softmax(slope logits + offset [it is the answer]), except that a share of the
nodes, however sure, is in any other class. Wrong labels look just the same, so the labels show only the sum of the two:
the floor at which the unlikeliest classes are still named. No number of labels splits it, so that is left to a prior.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from sbmlimits.inference.labelling._noise import Labels, label_probability, noise_density

DRAWS = 600
DEPENDENCE = 1.75  # the variance of held-out tests over that of independent ones
_SLOPES, _SLOPE_SPREAD = np.geomspace(0.15, 4, 12, dtype=np.float32), 0.5  # of the log slope, which calibration makes 0
_OFFSETS, _OFFSET_SPREAD = np.sinh(np.linspace(-5, 5, 101)), 0.5
_FEW = 40  # labels, which double the variance of what beliefs get wrong about themselves
_TAIL = 6  # the exponent of the Lomax law of confident mistakes
_CONFIDENCES = expit(np.sinh(np.arange(-4, 9) / 3))  # the edges of bins
_SURPRISES, _ACCURACIES, _FLOORS = 8, 16, 28
_MOST_OTHERS = 2000


@dataclass(frozen=True)
class Prior:
    """What is assumed where the labels cannot tell."""

    clean: float  # the probability that no label is wrong
    mistakes: float  # the mean share of confident mistakes
    trust: float = math.inf  # the curve's form is only roughly right: at most so many labels place the floor


# Chosen for coverage and bias on the graphs of benchmarks/labelled.py that are not held out.
BOLD, USUAL, WARY = Prior(0.0, 0.003, 300), Prior(0.4, 0.006), Prior(0.6, 0.04)


class ErrorPosterior:
    """A grid by slope, floor and accuracy above the floor, from the `held_out` beliefs of the `tested` nodes.

    `evidence` is the log probability of their labels, with DEPENDENCE allowed for.
    """

    def __init__(self, held_out: np.ndarray, tested: Labels, others: np.ndarray, alpha: float | None) -> None:
        groups, count, least = tested.groups, len(tested), alpha or 0.0
        self._groups, self._count, self._alpha, self._doubt = groups, count, alpha, math.sqrt(1 + _FEW / count)
        self._floors = floors = least + (1 - 1 / groups - least) * (np.arange(_FLOORS) / _FLOORS) ** 1.5
        (odds, rivals), bins, hits = _sloped(held_out), _bins(held_out), held_out.argmax(axis=1) == tested.classes
        offsets, priors = self._offsets(*_means(odds, bins), (hits.sum() + 1) / (count + 2))

        # Labels are alike if their answers are about as sure, and the classes that they name about as surprising.
        named = rivals[:, np.arange(count), tested.classes]
        surprises = np.minimum(1 - np.log(named[np.searchsorted(_SLOPES, 1)] + 1e-9), _SURPRISES).astype(int)
        kinds = np.unique(np.where(hits, 0, surprises) + bins * (_SURPRISES + 1), return_inverse=True)[1]
        (odds, sizes), (named, _), (hits, _) = (_means(values, kinds) for values in (odds, named, hits[None]))
        chances = label_probability(
            named + (hits - named) * _right(odds, offsets), floors[:, None].astype(np.float32), groups
        )
        logs = np.tensordot(sizes, np.log(np.maximum(chances, 1e-6)), 1) / DEPENDENCE
        self._joint = np.exp(logs - logs.max(), dtype=float) * priors
        self.evidence = float(logs.max() + np.log(self._joint.sum(axis=(0, 2)) @ self._splits(USUAL)[1][:, -1]))
        odds, sizes = _means(_sloped(others[:_MOST_OTHERS])[0], _bins(others[:_MOST_OTHERS]))
        self._accuracies = np.tensordot(sizes / sizes.sum(), _right(odds, offsets), 1)

    def draws(self, prior: Prior, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Of the disagreement that labels of the other nodes would show, and of alpha."""
        alphas, splits = self._splits(prior)
        by_floor = splits[:, -1]
        if self._alpha is None:
            by_floor = by_floor / (self._joint.sum(axis=(0, 2)) + 1e-300) ** (1 / (1 + prior.trust / self._count))
        joint = (self._joint * by_floor[:, None] + 1e-300).cumsum()
        chosen = joint.searchsorted(joint[-1] * (rng.permutation(DRAWS) + 0.5) / DRAWS)
        floor = np.unravel_index(chosen, self._joint.shape)[1]
        noise = alphas[(splits[floor] >= rng.random((DRAWS, 1)) * splits[floor, -1:]).argmax(axis=1)]
        return 1 - label_probability(self._accuracies.ravel()[chosen], self._floors[floor], self._groups), noise

    def _offsets(self, odds: np.ndarray, sizes: np.ndarray, agreement: float) -> tuple[np.ndarray, np.ndarray]:
        """For each cell its offset, and the prior of that and its slope. Cells lie near the labels' `agreement`."""
        reach = min(4 * math.sqrt(DEPENDENCE * agreement * (1 - agreement) / self._count), 1)
        # Labels may agree more or less than a floor allows, by chance.
        low = np.clip(accuracy(agreement - reach, self._floors, self._groups), 0, 1 - reach)
        high = np.clip(accuracy(agreement + reach, self._floors, self._groups), reach, 1)
        edges = _odds(np.linspace(low, high, _ACCURACIES + 1).T)
        curves = _odds(np.tensordot(sizes.astype(float), expit(odds[..., 0] + _OFFSETS), 1) / self._count)
        spread = _OFFSET_SPREAD * self._doubt
        below = np.arctan(np.array([np.interp(edges, curve, _OFFSETS) for curve in curves]) / spread)  # Cauchy's law
        slopes = softmax(-2 * np.log1p(np.square(np.log(_SLOPES) / _SLOPE_SPREAD) / 3))  # Student's law
        offsets = spread * np.tan((below[..., 1:] + below[..., :-1]) / 2)
        return offsets.astype(np.float32), np.diff(below) / np.pi * slopes[:, None, None]

    def _splits(self, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
        """Values of alpha, and for each floor the prior of it and of an alpha up to each of them."""
        floors, worthless = self._floors, 1 - 1 / self._groups
        alphas, chances = floors[:1], np.ones(1)
        edges = np.concatenate([[0], (floors[1:] + floors[:-1]) / 2, [worthless]])
        if self._alpha is None:
            alphas, density = floors, noise_density(floors) * np.diff(edges)
            chances = (1 - prior.clean) * density / density.sum() + prior.clean * (alphas == 0)
        mistakes = np.maximum(edges[:, None] - alphas, 0) / (1 - alphas / worthless)
        joint = -np.diff((1 + mistakes / (prior.mistakes * self._doubt) / (_TAIL - 1)) ** -_TAIL, axis=0) * chances
        return alphas, joint.cumsum(axis=1)


def accuracy(agreement: np.ndarray | float, alpha: np.ndarray | float, groups: int) -> np.ndarray:
    """The accuracy that gives this agreement with noisy labels."""
    return np.asarray((agreement - alpha / (groups - 1)) / (1 - alpha * groups / (groups - 1)))


def _odds(chances: np.ndarray) -> np.ndarray:
    return logit(chances.clip(1e-12, 1 - 1e-12))


def _right(odds: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """expit(odds + offsets), which SciPy takes ten times as long over."""
    return 1 / (1 + np.exp(np.minimum(-odds - offsets, 30)))


def _sloped(beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each slope: the log odds of each node's answer, and its other classes' shares of the remaining belief."""
    logits = np.log(np.maximum(beliefs / beliefs.max(axis=1, keepdims=True), 1e-6), dtype=np.float32)
    rivals = np.exp(np.multiply.outer(_SLOPES, logits))
    rivals[:, np.arange(len(beliefs)), beliefs.argmax(axis=1)] = 0
    total = rivals @ np.ones(beliefs.shape[1], np.float32)
    return -np.log(total), rivals / total[..., None]


def _bins(beliefs: np.ndarray) -> np.ndarray:
    """By confidence, and narrowest where the answers' chances change fastest."""
    return np.unique(np.searchsorted(_CONFIDENCES, beliefs.max(axis=1)), return_inverse=True)[1]


def _means(values: np.ndarray, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row of `values`, by bin and row with two more axes for the grid; and the bins' sizes."""
    sizes = np.bincount(bins).astype(np.float32)
    return (np.array([np.bincount(bins, row) for row in values], np.float32) / sizes).T[..., None, None], sizes
