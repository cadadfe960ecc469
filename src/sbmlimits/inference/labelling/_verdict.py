"""What may be claimed of an answer: its error, with an interval, and the noise of the labels."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from sbmlimits.inference.labelling._errors import BOLD, DEPENDENCE, DRAWS, USUAL, WARY, ErrorPosterior, Prior, accuracy
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._shift import Sample

_AVERSION = 4  # to flattery: an estimate lies half this many variances above the mean
BLIND = 0.5  # the prior probability that neither links nor features say anything of the classes
SLIGHT_LUCK = 0.05  # below this probability, the answers are taken not to be blind
_BLIND_SPREAD = 0.03  # of the error of answers that owe nothing to their nodes
_OPTIMISM = 0.8  # labels that agree only because the pool was fitted to them: each is left out only to first order
_FOLD_LOSS = 0.035  # the share of held-out errors that may be owed to hiding a whole fold of labels
FEWEST = 50  # labels, to claim an alpha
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
    luck: float  # the probability that the answers owe nothing to their nodes
    caution: float = 0.0  # what `expected_error` has over an estimate that errs as often either way


def interval(lower: np.ndarray, upper: np.ndarray, point: float) -> tuple[float, float]:
    """The 5% quantile of one set of draws, and the 95% quantile of the other."""
    low, high = np.clip([np.quantile(lower, 0.05), np.quantile(upper, 0.95)], 0, 1)
    return min(float(low), point), max(float(high), point)


def cautious(errors: np.ndarray) -> float:
    """The best estimate if flattery costs exponentially and modesty linearly (Varian's LINEX loss)."""
    return float(np.log(np.exp(_AVERSION * errors).mean()) / _AVERSION)


def judged(beliefs: np.ndarray, sample: Sample, alpha: float | None, rng: np.random.Generator) -> Verdict:
    """From beliefs that leave out each node's own label. The interval runs from a bold prior's to a wary one's."""
    tested, groups, theirs = sample.tested, sample.tested.groups, beliefs[sample.others]
    posterior = ErrorPosterior(beliefs[tested.nodes], tested, theirs, alpha)
    rates = sample.miss_rates(beliefs, sample.correction is not None, rng)
    correction = np.resize(rates.correction, DRAWS)
    # Whether the answers are blind is best told by the labels as they came, and the beliefs that suit them.
    given, fitted = sample.given, sample.fitted
    evidence = (ErrorPosterior(fitted, given, fitted, alpha) if sample.correction else posterior).evidence
    luck = float(expit(logit(BLIND) + given.by_chance() / DEPENDENCE - evidence))

    def error(disagreement: np.ndarray | float, noise: np.ndarray | float) -> np.ndarray:
        return np.clip(1 - accuracy(1 - disagreement, noise, groups), 0, 1)

    answers = theirs.argmax(axis=1)
    blind = error(evened(1 - tested.frequencies()[answers].mean(), tested) + correction, alpha or 0)
    worst = 1.0
    if sample.shares is not None:
        blind, worst = np.array(1 - sample.shares[answers].mean()), _worst_error(sample, answers)

    def drawn(prior: Prior, optimism: float, luck: float) -> tuple[np.ndarray, np.ndarray]:
        disagreement, noises = posterior.draws(prior, rng)
        named = error(disagreement + correction + rng.exponential(optimism / len(tested), DRAWS), noises)
        unnamed = 0 if prior is BOLD else np.resize(sample.unnamed, DRAWS)  # the user may know all classes
        return 1 - (1 - blindly(named, blind, luck, rng).clip(0, worst)) * (1 - unnamed), noises

    lower, most_noise = drawn(BOLD, 0, 0)
    (usual, usual_noise), (upper, least_noise) = (drawn(prior, _OPTIMISM, luck) for prior in (USUAL, WARY))
    point = min(cautious(upper if alpha is None else usual), 1 - 1 / groups)
    if sample.correction is None and sample.skew > 0.02:
        further = np.resize(sample.miss_rates(beliefs, True, rng).correction, DRAWS) - correction
        upper = np.clip(upper + further * (np.arange(DRAWS) < sample.skew * DRAWS), 0, 1)
    lower = np.minimum(lower, blindly(lower, blind, luck, rng))  # left-out labels may do worse than blind ones
    # Of which nodes happen to be unlabelled.
    lower, upper = rng.binomial(sample.size, [lower * (1 - _FOLD_LOSS), upper]) / sample.size

    informative = bool(np.quantile(rates.guessing - rates.disagreement, 0.025) > 0)
    least_alpha = float(np.quantile(least_noise, 0.1)) if informative or alpha is not None else 0.0
    likely_alpha = float(np.median(usual_noise)) if luck < SLIGHT_LUCK or alpha is not None else 0.0
    if alpha is None and informative and len(tested) >= FEWEST:
        alpha = _determined(least_alpha, usual_noise, most_noise)
    guess_error = min(float(error(evened(rates.guessing.mean(), tested), likely_alpha)), 1 - 1 / groups)
    return Verdict(
        point,
        interval(lower, upper, point),
        guess_error if sample.shares is None else 1 - float(sample.shares.max()),
        informative,
        alpha,
        least_alpha,
        likely_alpha,
        luck,
        caution=(1 - luck) * max(point - float(usual.mean()), 0),
    )


def _worst_error(sample: Sample, answers: np.ndarray) -> float:
    """The most that known shares allow: all nodes and answers outside one class are wrong (Frechet's bound)."""
    assert sample.shares is not None
    outside = (1 - sample.shares) * (1 + len(sample.given) / sample.size)  # they may all be unlabelled
    return min(float((outside + 1 - np.bincount(answers, minlength=len(outside)) / len(answers)).min()), 1.0)


def evened(disagreement: float, labels: Labels) -> float:
    """The `disagreement` of answers that follow the labels' shares, without the gain from unevenness that is chance."""
    shares, even = labels.frequencies(), 1 / labels.groups
    chance = (1 - shares @ shares) / max(len(labels) * np.square(shares - even).sum(), 1e-9)
    return float(disagreement + min(chance, 1) * max(1 - even - disagreement, 0))


def blindly(errors: np.ndarray, blind: np.ndarray | float, luck: float, rng: np.random.Generator) -> np.ndarray:
    """Draws of the error, a share `luck` of them replaced by that of answers that owe nothing to their nodes."""
    return np.where(rng.random(DRAWS) < luck, rng.normal(blind, _BLIND_SPREAD, DRAWS).clip(0, 1), errors)


def _determined(low: float, usual: np.ndarray, bold: np.ndarray) -> float | None:
    """Alpha, if a `low` bound and its draws under these two priors pin it down."""
    high = np.quantile(bold, 0.95)
    return float(np.median(usual)) if high < _NEGLIGIBLE_ALPHA or (low > 0 and high - low < _WIDEST_ALPHA) else None


def discounted(verdict: Verdict, parameters: int, labels: Labels) -> Verdict:
    """Allows for parameters that the labels set. Fitted to chance, they gain about sqrt(share parameters / labels) / 2
    on the share of the nodes that is in doubt."""
    worst, (low, high) = 1 - 1 / labels.groups, verdict.error_interval
    gain = math.sqrt(min(verdict.expected_error / worst, 1) * parameters / len(labels)) / 2
    error = max(min(verdict.expected_error + gain, worst), verdict.expected_error)
    informative = verdict.informative and error + gain < verdict.guess_error
    return replace(
        verdict, expected_error=error, error_interval=(low, min(high + 2 * gain, 1)), informative=informative
    )
