"""Thresholds of the hidden community, found on the curve of fixed points and never by waiting for a run to end."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

from sbmlimits.errors import InputError
from sbmlimits.models import Hidden, SideInfo, features_of
from sbmlimits.parameters import checked
from sbmlimits.theory.gaussian import TwoClasses
from sbmlimits.theory.roots import root
from sbmlimits.theory.tree_curve import TreeCurve


@dataclass(frozen=True)
class Thresholds:
    """The values of a parameter that bound the phases; all None where the error falls smoothly.

    Past `bp`, belief propagation reaches the low-error branch. Between `it` and `bp` that branch is optimal but
    belief propagation misses it. It first exists at `dynamic`. "Past" is above if recovery eases as the parameter is
    `rising`. In a `continuous` transition the three coincide, at the Kesten-Stigum bound.
    """

    bp: float | None = None
    it: float | None = None
    dynamic: float | None = None
    rising: bool = field(default=True, repr=False)
    continuous: bool = False
    jumps: bool = field(default=False, repr=False, compare=False)  # also where the range ends before a threshold
    hardest: str | None = field(default=None, repr=False, compare=False)  # the phase short of all that are in range
    span: tuple[float, float] = field(default=(-math.inf, math.inf), repr=False, compare=False)  # that was searched

    @property
    def has_transition(self) -> bool:
        return self.jumps or self.bp is not None or self.dynamic is not None

    def phase(self, lambda_: float) -> str:
        """One of easy, hard and impossible; or smooth, where there is no transition."""
        if not self.span[0] <= lambda_ <= self.span[1]:
            raise InputError(
                f"{lambda_:g} lies outside the range that was searched, {self.span[0]:g} to {self.span[1]:g}"
            )
        past = [edge is not None and (lambda_ > edge if self.rising else lambda_ < edge) for edge in (self.bp, self.it)]
        short = self.hardest or ("impossible" if self.has_transition else "smooth")
        return "easy" if past[0] else "hard" if past[1] else short


class Curve(Protocol):
    """All fixed points, laid out along one coordinate: each is a fixed point for exactly one lambda."""

    tolerance: float

    def lambda_at(self, position: float) -> float: ...

    def potential_at(self, position: float) -> float: ...

    def landmarks(self) -> list[float]:
        """A position below all others that matter, the extrema of lambda in order, and one above."""


class GaussianCurve:
    """lambda(v) = v / step(v; lambda = 1)."""

    tolerance = 1e-14

    def __init__(self, fraction: float, side: SideInfo | None) -> None:
        self.fraction, self.side = fraction, side
        self.unit = TwoClasses(Hidden(1, fraction), side)

    def lambda_at(self, position: float) -> float:
        return position / self.unit.step(position)

    def potential_at(self, position: float) -> float:
        return TwoClasses(Hidden(self.lambda_at(position), self.fraction), self.side).potential(position)

    def landmarks(self) -> list[float]:
        return [0.0, *self.unit.turning_points(), 1e3 / self.fraction]


def _curve(fraction: float, side: SideInfo | None, degree: float | None) -> Curve:
    return GaussianCurve(fraction, side) if degree is None else TreeCurve(fraction, side, degree)


def _main_fold(curve: Curve) -> list[float] | None:
    """The highest maximum of lambda and the minimum after it, between the landmarks on either side."""
    marks = curve.landmarks()
    if len(marks) < 4:
        return None
    peak = max(range(1, len(marks) - 2, 2), key=lambda index: curve.lambda_at(marks[index]))
    return marks[peak - 1 : peak + 3]


def thresholds(fraction: float, side: SideInfo | None = None, degree: float | None = None) -> Thresholds:
    """The thresholds in lambda of a hidden community that holds this `fraction` of the nodes.

    lambda_bp and lambda_dynamic are the local maximum and minimum of lambda along the curve of fixed points.
    At lambda_it the two stable fixed points have equal potential.

    Parameters
    ----------
    side, degree
        Any side information, and the mean degree; without one, the limit of unbounded degree.

    Returns
    -------
    Thresholds

    Examples
    --------
    >>> round(sl.thresholds(0.01, sl.SideInfo.noisy(0.3)).bp, 4)
    0.2453
    """
    curve = _curve(fraction, side, degree)
    fold = _main_fold(curve)
    if fold is None:
        return Thresholds()
    before, bp, dynamic, after = (curve.lambda_at(position) for position in fold)

    def potential(lambda_: float, low: float, high: float) -> float:
        return curve.potential_at(root(lambda x: curve.lambda_at(x) - lambda_, low, high, curve.tolerance))

    @cache
    def advantage(lambda_: float) -> float:
        return potential(lambda_, fold[0], fold[1]) - potential(lambda_, fold[2], fold[3])

    low, high = max(before, dynamic), min(bp, after)
    # Next to the end of the transition the potentials differ by less than rounding; there the fold is a cubic,
    # whose equal-area point is its middle.
    if bp - dynamic < 1e-2 * math.sqrt(curve.tolerance) * bp or advantage(low) * advantage(high) >= 0:
        return Thresholds(bp, (low + high) / 2, dynamic)
    return Thresholds(bp, root(advantage, low, high, 100 * curve.tolerance), dynamic)


def _lambda_bp_by_alpha(
    fraction: float, epsilon: float, degree: float | None, side: SideInfo | None
) -> Callable[[float], float]:
    """lambda_bp as a function of alpha, with 0 for no transition."""

    @cache
    def lambda_bp(alpha: float) -> float:
        labels = SideInfo.noisy(alpha, epsilon)
        curve = _curve(fraction, labels if side is None else labels & side, degree)
        fold = _main_fold(curve)
        return 0.0 if fold is None else curve.lambda_at(fold[1])

    return lambda_bp


def alpha_bp(
    lambda_: float, fraction: float, epsilon: float = 1.0, degree: float | None = None, side: SideInfo | None = None
) -> float | None:
    """The label noise below which belief propagation reaches a hidden community's low-error branch.

    Parameters
    ----------
    lambda_, fraction, degree
        As in `Hidden`.
    epsilon
        The share of nodes that have a label.
    side
        What is observed besides the labels, such as features.

    Returns
    -------
    float or None
        The alpha at which lambda_bp = `lambda_`; None if the error never jumps.

    Examples
    --------
    >>> round(sl.alpha_bp(0.25, fraction=0.01), 3)
    0.304
    """
    lambda_, lambda_bp = checked("lambda", lambda_), _lambda_bp_by_alpha(fraction, epsilon, degree, side)
    if not lambda_bp(0) < lambda_ <= lambda_bp(0.5):
        return None
    tolerance = 1e-12 if degree is None else 1e-5
    alpha = root(lambda alpha: lambda_bp(alpha) - lambda_, 0, 0.5, tolerance)
    # Otherwise the search has only found where the transition ends.
    return alpha if math.isclose(lambda_bp(alpha), lambda_, rel_tol=100 * tolerance) else None


@cache
def critical_point(
    fraction: float, epsilon: float = 1.0, separation: float | None = None
) -> tuple[float, float] | None:
    """The (alpha, lambda) at which better labels end the transition, in the Gaussian limit; None if they do not."""
    lambda_bp = _lambda_bp_by_alpha(fraction, epsilon, None, features_of(separation, 2))
    if lambda_bp(0) or not lambda_bp(0.5):
        return None
    alpha = root(lambda alpha: 1 if lambda_bp(alpha) else -1, 0, 0.5, 1e-10) * (1 + 1e-9)
    return alpha, lambda_bp(alpha)


@dataclass(frozen=True)
class Bottleneck:
    """The passage just above lambda_bp: how long it takes, and what the curvature law says."""

    lambda_bp: float
    iterations: int
    predicted_iterations: float
    converged: bool


def bottleneck(fraction: float, side: SideInfo | None, distance: float) -> Bottleneck | None:
    """Count the iterations that reach the low-error branch at lambda = lambda_bp + distance.

    The curvature law is pi / sqrt(kappa delta), with kappa = step''(v*) / 2 and delta = step(v*) - v* at the
    tangency v*. None if there is no transition.
    """
    curve = GaussianCurve(fraction, side)
    fold = _main_fold(curve)
    if fold is None:
        return None
    lambda_bp = curve.lambda_at(fold[1])
    recursion = TwoClasses(Hidden(lambda_bp + checked("distance", distance), fraction), side)
    value, _, curvature = recursion.derivatives(fold[1])
    path = recursion.path(None)
    passed = path >= fold[2]
    law = math.pi / math.sqrt(curvature / 2 * (value - fold[1]))
    return Bottleneck(lambda_bp, int(passed.argmax()) if passed[-1] else len(path) - 1, law, bool(passed[-1]))
