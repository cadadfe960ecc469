"""The posterior of an answer's error and of the label noise, from labels that the answer has not seen.

An answer of confidence c is right with probability expit(slope logit(c) + offset), except that a share of the nodes,
however sure, is in any other class. Wrong labels look just the same, so the labels show only the sum of the two: the
floor at which disagreement levels off. No number of labels splits it, so the posterior is drawn under several priors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, expit, logit, softmax

from sbmlimits.inference.labelling._noise import Labels, label_probability

DRAWS = 600
MOST_NOISE = 0.42  # past it, noisy labels cannot be told from classes that the data only half show
DEPENDENCE = 1.4  # the variance of held-out tests over that of independent ones
_USUAL_NOISE = 0.3  # up to which any noise is as likely
_SLOPES, _SLOPE_SPREAD = np.geomspace(0.25, 5, 8), 0.7  # the spread is of the log slope, which calibration makes 0
_OFFSETS, _OFFSET_SPREAD = np.linspace(-30, 30, 121), 1.6
_TAIL = 6  # the exponent of the Lomax law of confident mistakes
_BINS, _ACCURACIES, _FLOORS = 10, 20, 32


@dataclass(frozen=True)
class Prior:
    """What is assumed where the labels cannot tell."""

    clean: float  # the probability that no label is wrong
    mistakes: float  # the mean share of confident mistakes
    accuracy: tuple[float, float]  # a Beta law
    trust: float  # the curve's form is only roughly right, so it places the floor as well as so many labels at most


# Chosen for coverage and bias on the graphs of benchmarks/labelled.py that are not held out.
BOLD = Prior(0.0, 0.003, (1.0, 0.5), 500)
USUAL = Prior(0.2, 0.06, (0.5, 0.9), 3000)
NEUTRAL = Prior(0.25, 0.012, (0.7, 0.7), 1000)  # for an estimate without caution, as where alpha is known
WARY = Prior(0.5, 0.06, (0.3, 1.4), 3000)


class ErrorPosterior:
    """A grid by slope, floor and accuracy above the floor. The accuracies are those near what the labels show."""

    def __init__(self, beliefs: np.ndarray, tested: Labels, alpha: float | None) -> None:
        groups, count, least = tested.groups, len(tested), alpha or 0.0
        self._groups, self._count, self._alpha = groups, count, alpha
        bins, odds, sizes = _binned(beliefs.max(axis=1))
        hits = np.bincount(bins, beliefs.argmax(axis=1) == tested.classes)
        self._floors = floors = least + (1 - 1 / groups - least) * (np.arange(_FLOORS) / _FLOORS) ** 1.5
        rate = (hits.sum() + 1) / (count + 2)
        reach = 4.5 * np.sqrt(DEPENDENCE * rate * (1 - rate) / count)
        # Labels may agree more or less than a floor allows, by chance.
        low = np.clip(accuracy(rate - reach, floors, groups), 0, 1 - min(reach, 1))
        self._edges = np.linspace(
            low, np.clip(accuracy(rate + reach, floors, groups), min(reach, 1), 1), _ACCURACIES + 1
        ).T

        sloped, wanted = np.outer(_SLOPES, odds), _odds((self._edges[:, 1:] + self._edges[:, :-1]) / 2)
        means = _odds(expit(sloped[:, None] + _OFFSETS[:, None]) @ sizes / count, 1e-12)
        self._offsets = np.array([np.interp(wanted, mean, _OFFSETS) for mean in means])
        right = 1 / (1 + np.exp(-(sloped.T[:, :, None, None] + self._offsets).astype(np.float32)))
        chances = label_probability(right, floors[:, None].astype(np.float32), groups).clip(1e-6, 1 - 1e-6)
        logs = (
            np.tensordot(hits, np.log(chances), 1) + np.tensordot(sizes - hits, np.log(1 - chances), 1)
        ) / DEPENDENCE
        # The offset is judged where the confidences are, so that its prior does not depend on the slope.
        moved = self._offsets + ((_SLOPES - 1) * (odds @ sizes) / count)[:, None, None]
        logs -= 2 * np.log1p(np.square(moved / _OFFSET_SPREAD) / 3)  # Student's law
        self._likelihood = softmax(logs - np.square(np.log(_SLOPES) / _SLOPE_SPREAD)[:, None, None] / 2)

    def draws(self, prior: Prior, confidence: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Of the disagreement with labels among nodes of these confidences, and of alpha."""
        alphas, splits = self._splits(prior)
        by_floor = splits[:, -1]
        if self._alpha is None:
            by_floor = by_floor / (self._likelihood.sum(axis=(0, 2)) + 1e-300) ** (1 / (1 + prior.trust / self._count))
        joint = (
            self._likelihood * by_floor[:, None] * np.diff(betainc(*prior.accuracy, self._edges)) + 1e-300
        ).cumsum()
        chosen = joint.searchsorted(joint[-1] * (rng.permutation(DRAWS) + 0.5) / DRAWS)
        slope, floor, cell = np.unravel_index(chosen, self._likelihood.shape)
        noise = alphas[(splits[floor] >= rng.random((DRAWS, 1)) * splits[floor, -1:]).argmax(axis=1)]
        _, odds, sizes = _binned(confidence)
        right = expit(self._offsets[slope, floor, cell, None] + np.outer(_SLOPES[slope], odds)) @ sizes / sizes.sum()
        return 1 - label_probability(right, self._floors[floor], self._groups), noise

    def _splits(self, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
        """Values of alpha, and for each floor the prior of it and of an alpha up to each of them."""
        floors, worthless = self._floors, 1 - 1 / self._groups
        alphas, chances = floors[:1], np.ones(1)
        edges = np.concatenate([[0], (floors[1:] + floors[:-1]) / 2, [worthless]])
        if self._alpha is None:
            alphas, density = floors, np.interp(floors, [_USUAL_NOISE, MOST_NOISE], [1, 0]) * np.diff(edges)
            chances = (1 - prior.clean) * density / density.sum() + prior.clean * (alphas == 0)
        mistakes = np.maximum(edges[:, None] - alphas, 0) / (1 - alphas / worthless)
        joint = -np.diff((1 + mistakes / prior.mistakes / (_TAIL - 1)) ** -_TAIL, axis=0) * chances
        return alphas, joint.cumsum(axis=1)


def accuracy(agreement: np.ndarray | float, alpha: np.ndarray | float, groups: int) -> np.ndarray:
    """The accuracy that gives this agreement with noisy labels."""
    return np.asarray((agreement - alpha / (groups - 1)) / (1 - alpha * groups / (groups - 1)))


def _odds(chances: np.ndarray, least: float = 1e-4) -> np.ndarray:
    return logit(chances.astype(float).clip(least, 1 - least))


def _binned(confidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's bin, and the bins' mean log odds and sizes, which are about equal."""
    bins = np.empty(len(confidence), int)
    bins[np.argsort(confidence)] = np.arange(len(bins)) * min(_BINS, len(bins)) // len(bins)
    sizes = np.bincount(bins)
    return bins, np.bincount(bins, _odds(confidence)) / sizes, sizes
