"""The limit of unbounded degree, where one number, the variance v, describes all beliefs."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import minimize_scalar

from sbmlimits.errors import InputError
from sbmlimits.models import Model, SideInfo, side_for
from sbmlimits.theory import _quadrature
from sbmlimits.theory.channel import Channel, information
from sbmlimits.theory.roots import root
from sbmlimits.theory.solver import Outcome, has_one_variance
lazy from sbmlimits.theory import _many_classes

MAX_ITERATIONS = 10**7
_NO_PATH = np.empty(0)
_CERTAIN = 1e5  # the variance of the informed start


@dataclass(frozen=True)
class FixedPoint:
    """A solution of v = step(v). It is stable when the slope there is at most 1."""

    variance: float
    error: float
    information: float
    slope: float
    stable: bool


class Recursion(ABC):
    """v' = step(v) = offset + gain m(v), where the overlap m rises from 0 to 1. The model's degree is not used."""

    offset: float
    gain: float
    entropy: float
    silent: bool
    _stiffness: float  # of the free energy

    @abstractmethod
    def step(self, v: float) -> float: ...

    @abstractmethod
    def slope(self, v: float) -> float: ...

    @abstractmethod
    def error(self, v: float) -> float: ...

    @abstractmethod
    def information(self, v: float) -> float:
        """J(v) in bits."""

    @abstractmethod
    def variance(self, information: float) -> float:
        """The inverse of J."""

    @abstractmethod
    def turning_points(self) -> list[float]:
        """The extrema of v / step(v) above 0, in order."""

    @abstractmethod
    def iterate(self, start: float, iterations: int | None, path: np.ndarray = _NO_PATH) -> tuple[float, int, bool]:
        """The last v, the number of iterations, and whether it is the fixed point. `path` takes each v."""

    def run(self, revealed: float, iterations: int | None, after: Outcome | None = None) -> Outcome:
        start = _CERTAIN if revealed else 0.0 if after is None else after.state
        # A silent start stays exactly where it is, so that rounding cannot act as a push.
        v, count, converged = (
            (0.0, iterations or 0, True) if self.silent and not start else self.iterate(start, iterations)
        )
        return Outcome(self.error(v), self.information(v), count, converged, partial(self._trace, start, count), v, v)

    def path(self, iterations: int | None, start: float = 0.0) -> np.ndarray:
        """v at iteration 0, 1, ..."""
        path = np.zeros(1 + (self.iterate(start, None)[1] if iterations is None else iterations))
        if start or not self.silent:
            self.iterate(start, len(path) - 1, path)
        return path

    def _trace(self, start: float, iterations: int) -> dict[str, Any]:
        path = self.path(iterations, start)
        return {
            "error": list(map(self.error, path)),
            "information": list(map(self.information, path)),
            "variance": path,
        }

    def broken(self, symmetric: Outcome) -> Outcome | None:
        if not (self.silent and symmetric.state == 0 and self.slope(0) > 1):
            return None
        found = self.fixed_points()[1]
        return Outcome(found.error, found.information, 0, True, dict, found.variance, found.variance)

    def free_energy(self, outcome: Outcome) -> float:
        return self.potential(outcome.state)

    def potential(self, v: float) -> float:
        """F(v) = I(v) + stiffness (offset + gain - v)^2 / gain, in nats."""
        return self.information(v) * math.log(2) + self._stiffness * (self.offset + self.gain - v) ** 2 / self.gain

    def load(self, v: float) -> float:
        """v / step(v), which is 1 at a fixed point. The recursion climbs where it is below 1."""
        if self.silent and v == 0:
            return 1 / self.slope(0) if self.gain else math.inf
        return v / self.step(v) if self.gain else math.inf

    def fixed_points(self) -> list[FixedPoint]:
        """All solutions of v = step(v), in order: there is at most one between two turning points."""
        found = [0.0] if self.silent else []
        for low, high in pairwise([0.0, *self.turning_points(), 2 * (self.offset + self.gain) + 2e3]):
            if (self.load(low) < 1) != (self.load(high) < 1):
                found.append(root(lambda v: self.load(v) - 1, low, high))
        return [FixedPoint(v, self.error(v), self.information(v), self.slope(v), self.slope(v) <= 1) for v in found]


class TwoClasses(Recursion):
    """m(v) = 1 - mmse(v) / (pi (1 - pi))."""

    def __init__(self, model: Model, side: SideInfo | None) -> None:
        self.offset, self.gain = model.gaussian_limit()
        self.channel = channel = Channel(model, side)
        self.joint, self.pi, self.entropy = channel.joint, channel.pi, channel.entropy
        self._extra = channel.feature_variance
        self.silent = self.gain == 0 or (self.offset == 0 and not channel.side.informative)
        self._stiffness = self.pi * (1 - self.pi) / 4

    def derivatives(self, v: float) -> tuple[float, float, float]:
        """step(v), step'(v) and step''(v)."""
        m, slope, curvature = _quadrature.overlap(self.joint, self.pi, v + self._extra)
        return self.offset + self.gain * m, self.gain * slope, self.gain * curvature

    def step(self, v: float) -> float:
        return self.derivatives(v)[0]

    def slope(self, v: float) -> float:
        return self.derivatives(v)[1]

    def error(self, v: float) -> float:
        return _quadrature.map_error(self.joint, v + self._extra)

    def information(self, v: float) -> float:
        return self.channel.information(_quadrature.equivocation(self.joint, v + self._extra))

    def variance(self, information: float) -> float:
        return max(_quadrature.variance_at(self.joint, (self.entropy - information) * math.log(2)) - self._extra, 0.0)

    def iterate(self, start: float, iterations: int | None, path: np.ndarray = _NO_PATH) -> tuple[float, int, bool]:
        limit, extra = MAX_ITERATIONS if iterations is None else iterations, self._extra
        v, count, converged = _quadrature.iterate(
            self.joint, self.pi, self.offset + extra, self.gain, start + extra, limit, iterations is None, path
        )
        if len(path):
            path[:] = np.append(start, path[1:] - extra)
        return v - extra, count, converged

    def turning_points(self) -> list[float]:
        """They solve step = v step'. The difference is monotone between the zeros of step'', which stay far apart
        even where two extrema merge, so none is missed."""

        def curvature(v: float) -> float:
            return self.derivatives(v)[2]

        def tangency(v: float) -> float:
            value, slope, _ = self.derivatives(v)
            return value - v * slope

        scan = np.geomspace(1e-3, 1e3, 100)
        convex = [curvature(v) > 0 for v in scan]
        inflections = [root(curvature, scan[i], scan[i + 1]) for i in np.flatnonzero(np.diff(convex))]
        pieces = pairwise([0.0, *inflections, 1e3]) if inflections else ()
        return [root(tangency, low, high) for low, high in pieces if tangency(low) * tangency(high) < 0]


class EqualClasses(Recursion):
    """m = (q E psi_true - 1) / (q - 1), where the graph gives the log likelihoods x [s is true] + sqrt(x) z, v = 2x."""

    def __init__(self, model: Model, side: SideInfo | None) -> None:
        self._integrals, self._groups, side = _many_classes, model.groups, side_for(model.groups, side)
        self.offset, self.gain = model.gaussian_limit()
        self._cases = _many_classes.cases_of((side.matrices or [np.ones((model.groups, 1))])[0])
        self.entropy, self._extra = math.log2(model.groups), side.separation**2
        self.silent = self.gain == 0 or not side.informative
        self._stiffness = (model.groups - 1) / model.groups / 8

    def step(self, v: float) -> float:
        q = self._groups
        if self.silent and v < 1e-7:  # where the integral would be lost in rounding
            return self.gain * v / (2 * q)
        return self.gain * (
            1 - self._integrals.doubt_and_equivocation(self._cases, (v + self._extra) / 2)[0] * q / (q - 1)
        )

    def slope(self, v: float) -> float:
        if self.silent and v == 0:
            return self.gain / (2 * self._groups)
        low, high = max(v - 1e-4, 0), v + 1e-4
        return (self.step(high) - self.step(low)) / (high - low)

    def error(self, v: float) -> float:
        return self._integrals.map_error(self._cases, (v + self._extra) / 2)

    def information(self, v: float) -> float:
        if self.silent and v + self._extra == 0 and len(self._cases) == 1:
            return 0.0
        return information(self.entropy, self._integrals.doubt_and_equivocation(self._cases, (v + self._extra) / 2)[1])

    def variance(self, information: float) -> float:
        if not self.information(0) < information < self.entropy * (1 - 1e-13):
            return 0.0 if information <= self.information(0) else math.inf
        return root(lambda v: self.information(v) - information, 0, 2 * self._integrals.CERTAIN, 1e-11)

    def iterate(self, start: float, iterations: int | None, path: np.ndarray = _NO_PATH) -> tuple[float, int, bool]:
        """A run that is slow, as beside a threshold, ends at the fixed point that it is heading for."""
        v, change, count, converged = start, math.nan, 0, False
        path[:1] = start
        while count < (2000 if iterations is None else iterations) and not (converged and iterations is None):
            count, earlier, change = count + 1, change, self.step(v) - v
            v += change
            path[count : count + 1] = v
            converged = abs(change) <= 1e-13 * (1 + v) or (
                0 < change / earlier < 1 and abs(change) / (1 - change / earlier) <= 1e-10 * v
            )
            change = change or math.nan
        if iterations is None and not converged:
            ahead = [point.variance for point in self.fixed_points() if (point.variance - v) * change >= 0]
            return min(ahead, key=lambda end: abs(end - v), default=v), count, bool(ahead)
        return v, count, converged

    def turning_points(self) -> list[float]:
        scan = np.geomspace(1e-3, 200, 110)
        rising = np.diff([self.load(v) for v in scan]) > 0 if self.gain else np.zeros(1)
        turns = [(rising[at], scan[[at, at + 2]]) for at in np.flatnonzero(np.diff(rising))]
        if self.gain and not self.silent and not rising[0]:  # the load starts at 0, so faint labels put a peak below
            turns.insert(0, (True, np.array([0, scan[1]])))
        return [minimize_scalar(lambda v, up=up: self.load(v) * (-1 if up else 1), bounds=ends).x for up, ends in turns]


def recursion_for(model: Model, side: SideInfo | None) -> Recursion:
    if model.groups == 2:
        return TwoClasses(model, side)
    if side is not None and not has_one_variance(side_for(model.groups, side)):
        raise InputError("no single variance describes many classes with this side information; use density_evolution")
    return EqualClasses(model, side)


def fixed_points(model: Model, side: SideInfo | None = None) -> list[FixedPoint]:
    """Every solution of v = step(v) in the limit of unbounded degree. Belief propagation stops at the first stable one.

    Parameters
    ----------
    model, side
        A model without a degree, and any side information.

    Returns
    -------
    list of FixedPoint
        By increasing variance.

    Examples
    --------
    >>> [point.stable for point in sl.fixed_points(sl.Symmetric(9, groups=10))]
    [True, False, True]
    """
    if model.degree is not None:
        raise InputError("fixed_points is for the limit of unbounded degree; leave the model's degree out")
    return recursion_for(model, side).fixed_points()


def j(variance: ArrayLike, model: Model, side: SideInfo | None = None) -> np.ndarray:
    """J(v) = I(class; belief), when the graph gives two classes a log likelihood ratio N(+-v/2, v).

    Parameters
    ----------
    variance
        A number or an array.
    model, side
        Of the model, only the class sizes matter.

    Returns
    -------
    ndarray
        Bits, in the shape of `variance`.

    Examples
    --------
    >>> sl.j([0, 4], sl.Symmetric(1)).round(4).tolist()
    [0.0, 0.4859]
    """
    if not np.all(np.asarray(variance) >= 0):
        raise InputError("a variance must be at least 0")
    return np.vectorize(recursion_for(model, side).information, otypes=[float])(variance)[()]


def j_inverse(information: ArrayLike, model: Model, side: SideInfo | None = None) -> np.ndarray:
    """The variance v with J(v) = `information`.

    Parameters
    ----------
    information
        Bits, from J(0) to the entropy of the class: a number or an array.
    model, side
        As in `j`.

    Returns
    -------
    ndarray
        Infinite at the entropy.

    Examples
    --------
    >>> round(float(sl.j_inverse(0.4859, sl.Symmetric(1))), 2)
    4.0
    """
    recursion = recursion_for(model, side)
    low, high, values = recursion.information(0), recursion.entropy, np.asarray(information)
    if not np.all((values >= low - 1e-12) & (values <= high + 1e-12)):
        raise InputError(f"information must lie between J(0) = {low:.6g} and the class entropy {high:.6g} bits")
    return np.vectorize(recursion.variance, otypes=[float])(values)[()]
