"""The hidden community's curve of fixed points at finite degree, unstable ones included."""

import math

import numpy as np
lazy from scipy.interpolate import CubicSpline
lazy from scipy.optimize import minimize_scalar

from sbmlimits.errors import InputError
from sbmlimits.models import Hidden, SideInfo
from sbmlimits.parameters import PARAMETERS
from sbmlimits.theory.channel import Channel
from sbmlimits.theory.poisson_tree import Beliefs, Messages, bethe_potential
from sbmlimits.theory.roots import root

_LARGEST_LAMBDA = PARAMETERS["lambda"].high


class _OutOfReachError(ArithmeticError):
    """No lambda gives messages this strong at this degree."""


class TreeCurve:
    """Fixed points by their strength (see `Messages.strength`).

    Retuning lambda at every iteration to hold the strength removes the one slow direction, so a fixed point takes
    a dozen iterations even at the threshold.
    """

    tolerance = 1e-7

    def __init__(self, fraction: float, side: SideInfo | None, degree: float) -> None:
        self.model = Hidden(1, fraction, degree)
        self.channel = Channel(self.model, side)
        self.solved: dict[float, tuple[float, Beliefs]] = {}

    def lambda_at(self, position: float) -> float:
        return self._solve(position)[0]

    def potential_at(self, position: float) -> float:
        lambda_, beliefs = self._solve(position)
        return bethe_potential(beliefs, self._affinity(lambda_), self.model.sizes)

    def landmarks(self) -> list[float]:
        if not Beliefs.start(self.channel).error:  # perfect labels leave nothing to jump
            return []
        strengths: list[float] = []
        lambdas: list[float] = []
        strength = 1e-3 * self.model.fraction**0.5
        # The fold ends once the beliefs' overlap, exp(-strength), is far below the community's share.
        while strength < 3 - math.log(self.model.fraction) or lambdas[-1] < max(lambdas):
            try:
                lambdas.append(self.lambda_at(strength))
            except _OutOfReachError:
                break
            strengths.append(strength)
            strength *= 2 if strength < 0.005 else 1.25
        if len(strengths) < 4:
            return []
        logs, rising = np.log(strengths), np.diff(lambdas) > 0
        turns = [(logs[at], logs[at + 2]) for at in np.flatnonzero(np.diff(rising))]
        if not turns:  # a fold that is about to close can hide between two samples
            roots = CubicSpline(logs, np.log(lambdas)).derivative().roots(extrapolate=False)
            turns = [(root - np.ptp(roots) / 2, root + np.ptp(roots) / 2) for root in roots] if len(roots) == 2 else []
        extrema = [self._extremum(bounds, sign=(-1) ** (number + 1)) for number, bounds in enumerate(turns)]
        return [strengths[0], *extrema, strengths[-1]]

    def _extremum(self, log_bounds: tuple[float, float], sign: int) -> float:
        found = minimize_scalar(
            lambda x: sign * self.lambda_at(math.exp(x)), bounds=log_bounds, options={"xatol": 2e-4}
        )
        return math.exp(found.x)

    def _affinity(self, lambda_: float) -> np.ndarray:
        return Hidden(min(lambda_, _LARGEST_LAMBDA), self.model.fraction, self.model.degree).affinity

    def _solve(self, strength: float) -> tuple[float, Beliefs]:
        if strength in self.solved:
            return self.solved[strength]
        nearest = min(self.solved, key=lambda known: abs(math.log(known / strength)), default=None)
        lambda_, beliefs = (strength, Beliefs.start(self.channel)) if nearest is None else self.solved[nearest]
        for iteration in range(2000):
            earlier, lambda_ = lambda_, self._tune(beliefs, strength, lambda_)
            beliefs = Messages(beliefs, self._affinity(lambda_)).summed(self.channel)
            if iteration and math.isclose(lambda_, earlier, rel_tol=self.tolerance / 10):
                self.solved[strength] = lambda_, beliefs
                return lambda_, beliefs
        raise InputError(
            f"at degree {self.model.degree:g}, the fixed points of a community of {self.model.fraction:g} of the nodes "
            "are too faint to follow; use a larger fraction, or leave the degree out"
        )

    def _tune(self, beliefs: Beliefs, strength: float, guess: float) -> float:
        """The lambda at which these beliefs send messages of this strength."""

        def excess(lambda_: float) -> float:
            return Messages(beliefs, self._affinity(lambda_)).strength / strength - 1

        # The strength is nearly proportional to lambda, so the first bracket is tight and nearly always holds.
        at_guess = excess(guess)
        factor = (1 + at_guess) ** -2
        other = guess * factor
        while abs(at_guess) > 1e-11 and excess(other) * at_guess > 0:
            if other > _LARGEST_LAMBDA:
                raise _OutOfReachError
            factor *= factor
            other *= factor
        return root(excess, guess, other, 1e-10) if abs(at_guess) > 1e-11 else guess
