"""The paper's Levenberg-Marquardt fit of J and its inverse, with the fit's error."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import least_squares

from sbmlimits.models import Model, SideInfo
from sbmlimits.theory.gaussian import Recursion, recursion_for


@dataclass(frozen=True)
class JFit:
    """J(v) ~ start + span (1 - 2^(-h1 v^h2))^h3, where start = J(0) and span = H(pi) - J(0).

    `max_error` is the worst error of J as a share of the span. `max_inverse_error` is the worst relative error of
    the inverse, from 1% to 99% of the span.
    """

    h1: float
    h2: float
    h3: float
    start: float
    span: float
    max_error: float = 0.0
    max_inverse_error: float = 0.0

    def information(self, variance: ArrayLike) -> np.ndarray:
        return self.start + self.span * (1 - np.exp2(-self.h1 * np.asarray(variance) ** self.h2)) ** self.h3

    def variance(self, information: ArrayLike) -> np.ndarray:
        share = ((np.asarray(information) - self.start) / (self.span or 1)).clip(0, 1)
        with np.errstate(divide="ignore"):
            return (np.abs(np.log2(1 - share ** (1 / self.h3))) / self.h1) ** (1 / self.h2)


def j_samples(recursion: Recursion, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`count` exact pairs (v, J(v)), evenly spread over the inside of J's range and denser at its two ends."""
    shares = np.sin(np.linspace(0, np.pi / 2, count + 2)[1:-1]) ** 2
    start = recursion.information(0)
    informations = start + shares * (recursion.entropy - start)
    return np.array([recursion.variance(information) for information in informations]), informations


def fit_j(model: Model, side: SideInfo | None = None) -> JFit:
    """Fit J(v) ~ J(0) + (H - J(0)) (1 - 2^(-h1 v^h2))^h3 by Levenberg-Marquardt.

    Parameters
    ----------
    model, side
        Of the model, only the class sizes matter. Perfect labels make J constant, and h = 1.

    Returns
    -------
    JFit

    Examples
    --------
    >>> sl.fit_j(sl.Symmetric(1)).max_error < 1e-3
    True
    """
    recursion = recursion_for(model, side)
    start = recursion.information(0)
    span = recursion.entropy - start
    if span < 1e-12 * start:
        return JFit(1, 1, 1, start, 0)
    variances, exact = j_samples(recursion, 401)

    def fit_from(logs: np.ndarray) -> JFit:
        h1, h2, h3 = np.exp(logs).tolist()
        return JFit(h1, h2, h3, start, span)

    def residuals(logs: np.ndarray) -> np.ndarray:
        return (fit_from(logs).information(variances) - exact) / span

    solution = least_squares(residuals, np.log([1 / np.median(variances), 1, 1]), method="lm")
    fit = fit_from(solution.x)
    inside = np.abs((exact - start) / span - 0.5) <= 0.49
    inverse_error = np.abs(fit.variance(exact[inside]) / variances[inside] - 1).max()
    return replace(fit, max_error=float(np.abs(solution.fun).max()), max_inverse_error=float(inverse_error))
