"""What may be claimed of an answer: its error, with an interval, and the noise of the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from sbmlimits.inference.labelling._errors import (
    BOLD,
    DEPENDENCE,
    DRAWS,
    TOLD,
    USUAL,
    WARY,
    ErrorPosterior,
    Prior,
    accuracy,
)
from sbmlimits.inference.labelling._shift import Sample

_CAUTION = 0.65  # the quantile of the error that is reported, while alpha is unknown
_BLIND = 0.3  # the prior probability that neither links nor features say anything of the classes
_OPTIMISM = 0.6  # labels that agree only because the pool was fitted to them: each is left out only to first order
_FEWEST = 50  # labels, to claim an alpha
_WIDEST_ALPHA, _NEGLIGIBLE_ALPHA = 0.18, 0.06  # of its 90% interval: the width, and a high end that means clean labels


@dataclass(frozen=True)
class Verdict:
    """`alpha` is None unless the data determine it. `least_alpha` is what may be assumed in any case."""

    expected_error: float
    error_interval: tuple[float, float]
    guess_error: float
    informative: bool
    alpha: float | None
    least_alpha: float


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

    (lower, most), (errors, noises), (upper, _) = map(drawn, (BOLD, USUAL if alpha is None else TOLD, WARY))
    errors, upper = (np.minimum(some + _OPTIMISM / len(tested), 1) for some in (errors, upper))
    informative = bool(np.quantile(guessing - disagreement, 0.025) > 0)
    least_alpha = float(np.quantile(noises, 1 - _CAUTION)) if informative or alpha is not None else 0.0
    point = float(np.quantile(errors, _CAUTION if alpha is None else 0.5))

    shares = tested.frequencies() if sample.mixes is None else sample.mixes.mean(axis=0)
    blind = 1 - float(shares[theirs.argmax(axis=1)].mean())
    luck, blind = _luck(float(disagreement.mean()), blind, len(tested)), float(error(blind, least_alpha))
    point = min(point + luck * max(blind - point, 0), 1 - 1 / groups)
    upper = np.where(rng.random(DRAWS) < luck, np.maximum(upper, blind), upper)
    lower, upper = rng.binomial(sample.size, [lower, upper]) / sample.size  # of which nodes happen to be unlabelled

    if alpha is None and informative and len(tested) >= _FEWEST:
        low, high = np.quantile(noises, 0.05), np.quantile(most, 0.95)
        determined = high < _NEGLIGIBLE_ALPHA or (low > 0 and high - low < _WIDEST_ALPHA)
        alpha = float(np.median(noises)) if determined else None
    guess_error = error(guessing.mean(), least_alpha) if sample.shares is None else 1 - sample.shares.max()
    bounds = interval(lower, upper, point)
    return Verdict(point, bounds, min(float(guess_error), 1 - 1 / groups), informative, alpha, least_alpha)


def _luck(disagreement: float, blind: float, count: int) -> float:
    """The probability that answers owe nothing to their nodes, in which case `blind` of the labels would disagree."""
    rates = np.linspace(blind, 0, 200).clip(1e-4, 1 - 1e-4)
    seen = np.clip(disagreement, 0, blind)
    chances = softmax((seen * np.log(rates) + (1 - seen) * np.log1p(-rates)) * count / DEPENDENCE)
    return float(_BLIND * chances[0] / (_BLIND * chances[0] + (1 - _BLIND) * chances.mean()))
