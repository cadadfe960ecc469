"""What may be claimed of an answer: its error, with an interval, and the noise of the labels."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from sbmlimits.inference.labelling._errors import (
    BOLD,
    DEPENDENCE,
    DRAWS,
    NEUTRAL,
    USUAL,
    WARY,
    ErrorPosterior,
    Prior,
    accuracy,
)
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._shift import Sample

_CAUTION = 0.6  # the quantile of the error that is reported, while alpha is unknown
BLIND = 0.4  # the prior probability that neither links nor features say anything of the classes
_BLIND_SPREAD = 0.03  # of the error of answers that owe nothing to their nodes
_OPTIMISM = 0.6  # labels that agree only because the pool was fitted to them: each is left out only to first order
_FOLD_LOSS = 0.02  # the share of held-out errors that may be owed to hiding a whole fold of labels
_MANY = 150  # labels
_FEWEST = 50  # labels, to claim an alpha
_WIDEST_ALPHA, _NEGLIGIBLE_ALPHA = 0.18, 0.06  # of its 90% interval: the width, and a high end that means clean labels


@dataclass(frozen=True)
class Verdict:
    """`alpha` is None unless the data determine it. Labels are doubted by `least_alpha`, which the data show, and
    beliefs are calibrated by `likely_alpha`."""

    expected_error: float
    error_interval: tuple[float, float]
    guess_error: float
    informative: bool
    alpha: float | None
    least_alpha: float
    likely_alpha: float
    caution: float = 0.0  # what `expected_error` has over an estimate that errs as often either way


def interval(lower: np.ndarray, upper: np.ndarray, point: float) -> tuple[float, float]:
    """The 5% quantile of one set of draws, and the 95% quantile of the other."""
    low, high = np.clip([np.quantile(lower, 0.05), np.quantile(upper, 0.95)], 0, 1)
    return min(float(low), point), max(float(high), point)


def judged(beliefs: np.ndarray, sample: Sample, alpha: float | None, rng: np.random.Generator) -> Verdict:
    """From beliefs that leave out each node's own label. The interval runs from a bold prior's to a wary one's."""
    tested, groups, theirs = sample.tested, sample.tested.groups, beliefs[sample.others]
    posterior, confidence = ErrorPosterior(beliefs[tested.nodes], tested, alpha), theirs.max(axis=1)
    guessing, disagreement, correction = sample.miss_rates(beliefs, rng)

    def drawn(prior: Prior) -> tuple[np.ndarray, np.ndarray]:
        rates, noises = posterior.draws(prior, confidence, rng)
        return error(rates + np.resize(correction, DRAWS), noises), noises

    def error(rates: np.ndarray | float, noises: np.ndarray | float) -> np.ndarray:
        return np.clip(1 - accuracy(1 - rates, noises, groups), 0, 1)

    (lower, most), (errors, noises), (upper, _) = map(drawn, (BOLD, USUAL if alpha is None else NEUTRAL, WARY))
    errors, upper = (np.minimum(some + _OPTIMISM / len(tested), 1) for some in (errors, upper))
    informative = bool(np.quantile(guessing - disagreement, 0.025) > 0)
    # Unless the labels speak against it, a share USUAL.clean of the draws is 0.
    quantiles = np.quantile(noises, [USUAL.clean / 2, 1 - _CAUTION]) * (informative or alpha is not None)
    least_alpha, likely_alpha = quantiles.tolist()
    point = float(np.quantile(errors, _CAUTION if alpha is None else 0.5))

    shares, worst = tested.frequencies() if sample.mixes is None else sample.mixes.mean(axis=0), 1 - 1 / groups

    def without_chance(rate: float) -> float:
        """The error of answers that follow the labels' shares, part of whose unevenness is chance."""
        chance = (1 - shares @ shares) / max(len(tested) * np.square(shares - 1 / groups).sum(), 1e-9)
        return min(float(error(rate + min(chance, 1) * (worst - rate), likely_alpha)), worst)

    blind = 1 - float(shares[theirs.argmax(axis=1)].mean())
    luck, blind = _luck(float(disagreement.mean()), blind, len(tested)), without_chance(blind)
    # The pull is one-sided, so it fades where a known alpha and many labels allow an estimate without caution.
    pull = luck if alpha is None else luck / (1 + (len(tested) / _MANY) ** 2)
    point = min(point + pull * max(blind - point, 0), worst)
    caution = max(point - float(np.median(drawn(NEUTRAL)[0])), 0) if alpha is None and informative else 0.0
    upper = np.maximum(upper, blindly(np.zeros(DRAWS), blind, luck, rng))
    lower *= 1 - _FOLD_LOSS
    lower, upper = rng.binomial(sample.size, [lower, upper]) / sample.size  # of which nodes happen to be unlabelled
    if alpha is None and informative and len(tested) >= _FEWEST:
        alpha = _determined(noises, most)
    guess_error = without_chance(guessing.mean()) if sample.shares is None else 1 - float(sample.shares.max())
    return Verdict(
        point, interval(lower, upper, point), guess_error, informative, alpha, least_alpha, likely_alpha, caution
    )


def blindly(errors: np.ndarray, blind: float, luck: float, rng: np.random.Generator) -> np.ndarray:
    """Draws of the error, a share `luck` of them replaced by that of answers that owe nothing to their nodes."""
    return np.where(rng.random(DRAWS) < luck, rng.normal(blind, _BLIND_SPREAD, DRAWS).clip(0, 1), errors)


def _determined(usual: np.ndarray, bold: np.ndarray) -> float | None:
    """Alpha, if its draws under these two priors pin it down."""
    low, high = np.quantile(usual, 0.05), np.quantile(bold, 0.95)
    return float(np.median(usual)) if high < _NEGLIGIBLE_ALPHA or (low > 0 and high - low < _WIDEST_ALPHA) else None


def discounted(verdict: Verdict, parameters: int, labels: Labels) -> Verdict:
    """Allows for parameters that the labels set. Fitted to chance, they gain about sqrt(parameters / labels) / 2."""
    worst, (low, high) = 1 - 1 / labels.groups, verdict.error_interval
    gain = math.sqrt(parameters / len(labels)) / 2 * min(verdict.expected_error / worst, 1)
    error = max(min(verdict.expected_error + gain, worst), verdict.expected_error)
    informative = verdict.informative and error + gain < verdict.guess_error
    return replace(
        verdict, expected_error=error, error_interval=(low, min(high + 2 * gain, 1)), informative=informative
    )


def _luck(disagreement: float, blind: float, count: int) -> float:
    """The probability that answers owe nothing to their nodes, in which case `blind` of the labels would disagree."""
    rates = np.linspace(blind, 0, 200).clip(1e-4, 1 - 1e-4)
    seen = np.clip(disagreement, 0, blind)
    chances = softmax((seen * np.log(rates) + (1 - seen) * np.log1p(-rates)) * count / DEPENDENCE)
    return float(BLIND * chances[0] / (BLIND * chances[0] + (1 - BLIND) * chances.mean()))
