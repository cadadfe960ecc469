"""Edge weights as covariates: each family's standardised values, and the families that a graph's weights allow."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.special import gammaln, ndtri

from sbmlimits.errors import InputError
from sbmlimits.inference.blocks._terms import BERNOULLI, EXPONENTIAL, GEOMETRIC, NORMAL, sum_weights_lengths

_TIED = 0.05  # with more of the weights at one value, a density rewards blocks that only gather the ties
_FINEST_STEP = 1000  # counts are whole multiples of a unit that is at least the smallest weight over this


class Covariates:
    """The weights under one family. Their length is `constant` plus a term for each pair of blocks.

    `values` has a row for each edge, with its standardised weight and the square of that. They do not depend on the
    weights' unit, which enters the constant alone.
    """

    def __init__(self, weights: np.ndarray, family: str) -> None:
        self.family, self.law, edges = family, NORMAL, len(weights)
        if family in ("exponential", "lognormal") and weights.min() < 0:
            raise InputError(f"{family} weights must be positive, and one is {weights.min():g}")
        squares = None
        if family == "ranks":
            values, squares, self.constant = _normal_scores(weights)
        elif family == "bernoulli":
            ranks, counts = _distinct(weights)
            if len(counts) > 2:
                raise InputError(f"bernoulli weights must have two values, not {len(counts):,}")
            self.law, values, self.constant = BERNOULLI, ranks.astype(float), 0.0
        elif family == "geometric":
            if (unit := _unit_of_counts(weights)) is None:
                raise InputError("geometric weights must be counts: positive whole multiples of one unit")
            self.law, values, self.constant = GEOMETRIC, np.round(weights / unit) - 1, edges * math.log(unit)
        elif family == "exponential":
            self.law, values, self.constant = EXPONENTIAL, weights / weights.mean(), edges * math.log(weights.mean())
        else:
            peak = np.abs(weights).max()  # so that squares cannot overflow
            values = np.log(weights) if family == "lognormal" else weights / peak
            spread = values.std() if np.ptp(values) else 1.0
            self.constant = edges * math.log(spread) + (values.sum() if family == "lognormal" else edges * np.log(peak))
            values = (values - values.mean()) / spread
        self.values = np.column_stack([values, values**2 if squares is None else squares])

    @cached_property
    def normalisers(self) -> np.ndarray:
        m = np.arange(len(self.values) + 1.0)
        if self.law == BERNOULLI:
            return gammaln(m + 2)
        if self.law != NORMAL:
            return -gammaln(m + 1)
        return gammaln(1.5) - 1.5 * math.log(3) - gammaln((m + 3) / 2) + (np.log1p(m) + m * math.log(math.pi)) / 2

    def length(self, pairs: np.ndarray) -> float:
        """Of all the weights, if edge i joins the pair of blocks that has the number pairs[i]."""
        sums = np.column_stack([np.bincount(pairs, column) for column in self.values.T])
        return float(self.constant + sum_weights_lengths(self.law, self.normalisers, np.bincount(pairs), sums))


def standard_scores(values: np.ndarray) -> np.ndarray:
    """The weights in rows of `Covariates.values`, in standard deviations from their mean."""
    centred = values[:, 0] - values[:, 0].mean()
    return centred / (centred.std() or 1)


def possible_families(weights: np.ndarray) -> list[str]:
    """The families that give these weights a proper code; noise cannot fool the first."""
    counts = _distinct(weights)[1]
    if len(counts) <= 2:
        return ["bernoulli"]
    families = ["ranks"] + ["geometric"] * (_unit_of_counts(weights) is not None)
    if not _tied(counts):
        families += ["exponential", "lognormal", "normal"] if weights.min() > 0 else ["normal"]
    return families


def _distinct(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each weight's rank among the distinct ones, and how often each occurs. Rounding errors break no tie."""
    mantissas, exponents = np.frexp(weights / np.abs(weights).max())
    rounded = np.ldexp(mantissas.astype(np.float32).astype(float), exponents)
    return np.unique(rounded, return_inverse=True, return_counts=True)[1:]


def _tied(counts: np.ndarray) -> bool:
    return bool(counts.max() > _TIED * counts.sum())


def _unit_of_counts(weights: np.ndarray) -> float | None:
    """The largest unit of which all weights are positive whole multiples, if there is one."""
    if weights.min() <= 0 or weights.max() > 2**24 * weights.min():  # past that, the search's values are rounded
        return None
    ratios, steps = weights / weights.min(), 1
    while (inexact := np.abs(ratios * steps - np.round(ratios * steps)) > 1e-6).any():
        finer = Fraction(ratios[inexact.argmax()] * steps).limit_denominator(_FINEST_STEP).denominator
        steps *= finer
        if finer == 1 or steps > _FINEST_STEP:
            return None
    return float(weights.min() / steps)


def _normal_scores(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean and mean square of a standard normal over each weight's range of quantiles, and the Jacobian's length.

    Weights that do not depend on the blocks then follow the normal law exactly, whatever their own law is.
    """
    (ranks, counts), edges = _distinct(weights), len(weights)
    shares, bounds = counts / edges, np.concatenate([[-40], ndtri(np.cumsum(counts[:-1]) / edges), [40]])
    density = np.exp(-(bounds**2) / 2) / math.sqrt(2 * math.pi)
    means, squares = -np.diff(density) / shares, 1 - np.diff(bounds * density) / shares
    if _tied(counts):
        own_law = -counts @ np.log(shares) + edges * math.log(_unit_of_counts(weights) or 1)
    else:  # a histogram with about as many bins as weights in each
        borders = np.unique(np.quantile(weights, np.linspace(0, 1, math.isqrt(edges) + 1), method="lower"))
        filled = np.histogram(weights, borders)[0]
        own_law = -filled @ np.log(filled / edges / np.diff(borders))
    return means[ranks], squares[ranks], own_law - edges * (1 + math.log(2 * math.pi)) / 2
