"""Labelled nodes are often no random sample. What can be seen of that: their classes, and their degrees."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, softmax

from sbmlimits.inference.labelling._case_control import correction, reweighted
from sbmlimits.inference.labelling._em import Known
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._shares import label_shares

_CHANCE = 1e-3  # the degrees of a random sample are taken for skewed ones this often
_FEWEST = 30  # labels more than classes; with fewer, leaving one out skews the beliefs by itself
_FEWEST_ALONE = 3  # classes with one label, to suggest others with none
_LIKELY = 0.3  # a less likely skew in the classes only widens the interval
_BINS, _OVERLAP = 5, 0.6  # strata of degrees, and the share of them that is common to two like samples
_LEAD_KEPT, _MOST_KEPT = (1.3, 0.38), 1.1  # a Beta law, and its scale
_EXTRAPOLATION = 0.5  # the relative error of what confidences say about other degrees
_MOST_TESTED, _MOST_OTHERS, _RESAMPLINGS = 4000, 20_000, 200


class MissRates(NamedTuple):
    """Draws of how often labels of the other nodes would differ from the commonest label, and from the answers; and
    of how much of the second is due to classes and degrees, beyond what the confidences show."""

    guessing: np.ndarray
    disagreement: np.ndarray
    correction: np.ndarray


class Sample:
    """The `tested` labels, as a sample of the `size` nodes without one, of which `others` are some.

    With probability `skew` the labels' own shares do not hold for those nodes. If that is likely, there is a
    `correction` for the logits, and the labels are drawn anew by its weights, as a random sample would have come.
    `given` are those before that, and `fitted` their uncorrected beliefs.
    `unnamed` holds draws of their share in classes that no label names.
    """

    def __init__(
        self,
        logits: np.ndarray,
        labels: Labels,
        tests: Labels,
        degrees: np.ndarray,
        known: Known,
        rng: np.random.Generator,
    ) -> None:
        # Good and Turing: classes that no label names hold about the share of those that one does. That is no noise.
        alone, self.unnamed = labels.counts()[tests.classes] == 1, np.zeros(1)
        if _FEWEST_ALONE <= alone.sum() < len(tests) / 3:
            tests, self.unnamed = tests[~alone], rng.beta(alone.sum() / 2, (~alone).sum() / 2, _RESAMPLINGS)
        tested, shares = tests[:_MOST_TESTED], known.shares
        self.tested, self.given, self.shares = tested, tested, shares
        others, self.size = labels.others(len(logits))
        self.others = rng.permutation(others)[:_MOST_OTHERS]
        # A Bayesian bootstrap. The weights have variance 2, which allows for the tests' dependence.
        self._weights = np.square(rng.standard_normal((_RESAMPLINGS, len(tested))))
        self._stratum, self._strata = _degree_strata(degrees, tested.nodes, self.others)
        self.skew, self._if_skewed, self._copies = float(shares is not None), self._weights, np.ones(len(tested), int)
        held_out, theirs = logits[tested.nodes], logits[self.others]
        self.fitted = softmax(held_out, axis=1)
        if shares is None and len(others) < len(logits) and self._can_show_shares():
            self.skew, mixes = label_shares(held_out, theirs, tested, _RESAMPLINGS, rng)
            self._if_skewed = len(tested) * reweighted(self._weights, tested.indicators().T, mixes)
        self.correction = None
        if self.skew > _LIKELY:
            self.correction = correction(held_out, theirs, tested, known, self._weights, rng)
            self._if_skewed = len(tested) * self.correction.resamplings
            stands_for = self._if_skewed.sum(axis=0) / self._weights.sum(axis=0)
            drawn = _resampled(stands_for, np.lexsort((held_out.argmax(axis=1), tested.classes)))
            self.tested, self._copies = tested[drawn], np.bincount(drawn, minlength=len(tested))

    def _can_show_shares(self) -> bool:
        """Beliefs at other degrees are softer or sharper, which would pass for other shares."""
        tested, seen = self.given, np.bincount(self._stratum, minlength=len(self._strata)) / len(self.given)
        enough = len(tested) >= _FEWEST + tested.groups or tested.by_quota()
        return enough and bool(np.minimum(seen, self._strata).sum() > _OVERLAP)

    def miss_rates(self, beliefs: np.ndarray, skewed: bool, rng: np.random.Generator) -> MissRates:
        """With the classes in the other nodes' shares if the labels' are `skewed`, and otherwise in those."""
        tested, weights, held_out = self.given, self._weights, beliefs[self.given.nodes]
        wrong, confidence = 1.0 * (held_out.argmax(axis=1) != tested.classes), held_out.max(axis=1)
        if skewed or len(self._strata) > 1:
            slope = np.clip(np.cov(wrong, confidence)[0, 1] / (confidence.var() + 1e-9), -1, 0)
            by_confidence = slope * (beliefs[self.others].max(axis=1).mean() - confidence)
            wrong += by_confidence
        own = _rate(wrong, weights * self._copies)
        weights = self._if_skewed if skewed else weights
        commonest = np.bincount(tested.classes, weights.mean(axis=0) if skewed else None).argmax()
        guessing, disagreement = _rate(tested.classes != commonest, weights), _rate(wrong, weights)
        if len(self._strata) > 1:
            # A stratum without labels has any mix of classes, and keeps some of the answers' lead over a guess.
            mixes = rng.dirichlet(np.ones(tested.groups), _RESAMPLINGS)
            answers = np.bincount(beliefs[self.others].argmax(axis=1), minlength=tested.groups) / len(self.others)
            lead = np.clip((guessing - disagreement) / (guessing + 2 / len(tested)), 0, 1)
            kept = np.minimum(lead * _MOST_KEPT * rng.beta(*_LEAD_KEPT, _RESAMPLINGS), 1)
            disagreement = self._by_stratum(wrong, weights, (1 - mixes @ answers) * (1 - kept))
            guessing = self._by_stratum(tested.classes != commonest, weights, 1 - mixes[:, commonest])
            disagreement += rng.normal(0, _EXTRAPOLATION, _RESAMPLINGS) * by_confidence.mean()
        # A few labels that all agree must not rule out that others would differ.
        unseen = rng.gamma(0.6, 1 / (len(tested) + 2), (2, _RESAMPLINGS))
        return MissRates(guessing + unseen[0], disagreement + unseen[1], disagreement - own)

    def _by_stratum(self, events: np.ndarray, weights: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """The rate of `events` over the other nodes' strata. In each, the `unseen` rate counts as two labels."""
        members = self._stratum[:, None] == np.arange(len(self._strata))
        return (weights @ (members * events[:, None]) + 2 * unseen[:, None]) / (weights @ members + 2) @ self._strata


def _resampled(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Evenly spaced draws by weight along this `order`, as many as the weights are worth (Kish)."""
    count, sums = max(round(weights.sum() ** 2 / (weights @ weights)), 2), weights[order].cumsum()
    return order[sums.searchsorted((np.arange(count) + 0.5) / count * sums[-1])]


def _rate(events: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ events / weights.sum(axis=1)


def _degree_strata(degrees: np.ndarray, labelled: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each labelled node's stratum, and the share of the `others` in each. A random sample has just one."""
    edges = np.unique(np.quantile(degrees[others], np.linspace(0, 1, _BINS + 1)[1:]))
    stratum, theirs = (np.searchsorted(edges, degrees[nodes]) for nodes in (labelled, others))
    table = np.array([np.bincount(bins, minlength=len(edges) + 1) for bins in (stratum, theirs)])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) + 1) / (table.sum() + table.shape[1])
    if (np.square(table - expected) / (expected + 1)).sum() < chdtri(len(edges), _CHANCE):
        return np.zeros(len(labelled), int), np.ones(1)
    return stratum, table[1] / len(others)
