"""Labelled nodes are often no random sample. What can be seen of that: their classes, and their degrees."""

import numpy as np
from scipy.special import chdtri, fdtrc, softmax

from sbmlimits.inference.labelling._em import Known
from sbmlimits.inference.labelling._errors import DEPENDENCE
from sbmlimits.inference.labelling._noise import Labels, label_probability

_CHANCE = 1e-3  # a random sample is taken for a skewed one this often
_FEWEST = 30  # labels more than classes; with fewer, leaving one out skews the beliefs by itself
_BINS = 5
_AS_GUESS = (0.4, 1.6)  # the Beta law of how far towards a guess a stratum without labels falls
_MOST_TESTED, _MOST_OTHERS, _RESAMPLINGS = 4000, 20_000, 200


class Sample:
    """The `tested` labels, as a sample of the `size` nodes without one, of which `others` are some.

    `mixes` holds draws of each label's share among those nodes, and is None if the labels' own shares will do.
    """

    def __init__(
        self, logits: np.ndarray, labels: Labels, degrees: np.ndarray, known: Known, rng: np.random.Generator
    ) -> None:
        tested, shares = labels[:_MOST_TESTED], known.shares
        self.tested, self.shares = tested, shares
        others = np.delete(np.arange(len(logits)), labels.nodes) if len(labels) < len(logits) else labels.nodes
        self.size, self.others = len(others), rng.permutation(others)[:_MOST_OTHERS]
        self._weights = rng.gamma(1 / DEPENDENCE, DEPENDENCE, (_RESAMPLINGS, len(tested)))  # a Bayesian bootstrap
        self._stratum, self._strata = _degree_strata(degrees, tested.nodes, self.others)
        self.mixes: np.ndarray | None = None
        if shares is not None:
            self.mixes = np.tile(label_probability(shares, known.alpha or 0, labels.groups), (_RESAMPLINGS, 1))
        elif len(labels) < len(logits):
            held_out, theirs = (softmax(logits[nodes], axis=1) for nodes in (tested.nodes, self.others))
            self.mixes = _label_shares(held_out, theirs, tested, self._weights, rng)
        self.is_random = self.mixes is None and len(self._strata) == 1

    def miss_rates(self, beliefs: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draws of how often labels of the other nodes would differ from the commonest label, and from the answers;
        and of how much of the second is due to classes and degrees, beyond what the confidences show."""
        tested, weights, held_out = self.tested, self._weights, beliefs[self.tested.nodes]
        wrong, confidence = 1.0 * (held_out.argmax(axis=1) != tested.classes), held_out.max(axis=1)
        if not self.is_random:
            slope = np.clip(np.cov(wrong, confidence)[0, 1] / (confidence.var() + 1e-9), -1, 0)
            wrong -= slope * (confidence - beliefs[self.others].max(axis=1).mean())
        own = _rate(wrong, weights)
        if self.mixes is not None:
            totals = np.maximum(weights @ tested.indicators(), 1e-9)
            weights = weights * (self.mixes * len(tested) / totals)[:, tested.classes]
        commonest = (tested.counts() if self.mixes is None else self.mixes.mean(axis=0)).argmax()
        guessing, disagreement = _rate(tested.classes != commonest, weights), _rate(wrong, weights)
        if len(self._strata) > 1:
            # A stratum without labels may fare as the labelled nodes do, or as badly as a guess.
            unseen = disagreement + rng.beta(*_AS_GUESS, _RESAMPLINGS) * np.maximum(guessing - disagreement, 0)
            members = self._stratum[:, None] == np.arange(len(self._strata))
            rates = (weights @ (members * wrong[:, None]) + 2 * unseen[:, None]) / (weights @ members + 2)
            disagreement = rates @ self._strata
        # A few labels that all agree must not rule out that others would differ.
        unseen = rng.gamma(0.6, 1 / (len(tested) + 2), (2, _RESAMPLINGS))
        return guessing + unseen[0], disagreement + unseen[1], disagreement - own


def _rate(events: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ events / weights.sum(axis=1)


def _label_shares(
    held_out: np.ndarray, others: np.ndarray, labels: Labels, resampled: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """For each resampling of the labels, the share of each label among unlabelled nodes; None for a random sample.

    The mean belief of the `others` is the mix, by these shares, of the mean `held_out` beliefs under each label
    (Lipton, Wang and Smola 2018). Where beliefs are too weak to say, the shares spread out as their prior does.
    """
    counts, groups, indicators = labels.counts(), labels.groups, labels.indicators()
    target = others.mean(axis=0, dtype=float)
    if not (labels.by_quota() or _differ(held_out, target, len(others))):
        return None
    means = indicators.T @ held_out / np.maximum(counts, 1)[:, None]
    within = np.cov((held_out - means[labels.classes]).T) + 1e-4 * np.eye(groups)
    trust = np.linalg.inv(within * (1 / np.maximum(counts, 1).mean() / groups + 1 / len(others)))
    # A class that falls short of a quota is rare. Otherwise the labels' own shares are only a hint.
    centre = counts / counts.mean() if labels.by_quota() else (groups * labels.frequencies() + 1) / 2
    centre = np.maximum(centre, 0.01)
    # Each share's prior has a spread as large as its mean.
    drawn, stiffness = rng.exponential(centre, (len(resampled), groups)), groups * (groups + 1) / centre**2
    drawn /= drawn.sum(axis=1, keepdims=True)
    summing = 1e3 * groups**2  # holds the shares' sum at 1
    for shares, weights in zip(drawn, resampled, strict=True):
        members = indicators.T * weights
        profile = (members @ held_out + 1e-9 * target) / (members.sum(axis=1) + 1e-9)[:, None] - target
        # The likeliest shares under a prior centred on a draw from itself are a draw from the posterior.
        curvature = profile @ trust @ profile.T + np.diag(stiffness) + summing
        shares[:] = np.maximum(np.linalg.solve(curvature, stiffness * shares + summing), 0.05 * centre / groups)
    return drawn / drawn.sum(axis=1, keepdims=True)


def _differ(held_out: np.ndarray, target: np.ndarray, others: int) -> bool:
    """Hotelling's test of whether the mean held-out belief is the `target`, itself a mean of so many `others`."""
    (count, groups), gap = held_out.shape, held_out.mean(axis=0) - target
    if count < _FEWEST + groups:
        return False
    noise = (np.cov(held_out.T) + 1e-4 * np.eye(groups)) * (1 / count + 1 / others)
    rest = count - groups + 1
    return bool(
        fdtrc(groups - 1, rest, gap @ np.linalg.solve(noise, gap) * rest / (groups - 1) / (count - 1)) < _CHANCE
    )


def _degree_strata(degrees: np.ndarray, labelled: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each labelled node's stratum, and the share of the `others` in each. A random sample has just one."""
    edges = np.unique(np.quantile(degrees[others], np.linspace(0, 1, _BINS + 1)[1:]))
    stratum, theirs = (np.searchsorted(edges, degrees[nodes]) for nodes in (labelled, others))
    table = np.array([np.bincount(bins, minlength=len(edges) + 1) for bins in (stratum, theirs)])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) + 1) / (table.sum() + table.shape[1])
    if (np.square(table - expected) / (expected + 1)).sum() < chdtri(len(edges), _CHANCE):
        return np.zeros(len(labelled), int), np.ones(1)
    return stratum, table[1] / len(others)
