"""Density evolution at finite degree: exact for n -> infinity, with no sampling.

Given its class s, the log likelihood ratio y that a node gets from its neighbours is a compound Poisson sum of
their messages, at rates R_s, less the difference d_1 - d_0 of the expected degrees. Since P_1(y) = e^y P_0(y), one law
holds both: G = sqrt(P_0 P_1), itself compound Poisson at the rate sqrt(R_0 R_1). Deriving both class laws from G keeps
the mean posterior at pi, which is what makes the recursion stable, and keeps tiny errors accurate.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.models import Model, SideInfo
from sbmlimits.theory.channel import Channel
from sbmlimits.theory.solver import Outcome

CERTAIN = 50.0  # a log likelihood ratio beyond this counts as infinite
TOLERANCE = 1e-7
MAX_ITERATIONS = 20_000
_PUSH = 1e-4  # share of nodes revealed, at iteration 0 only, to leave an unstable fixed point
_PLAIN_ITERATIONS = 150  # after a push; a run that takes longer is near the threshold
_LEAPS, _RELAXATION = 60, 30  # the most leaps from there, and the iterations after each
_FEW_SYMBOLS = 8  # more are convolved with the graph's law on a grid, and not each taken with it in turn
_GRID = 0.04
_TAIL = 32  # the grid leaves out a mass of e^-32
_TILTS = np.geomspace(0.004, 64, 15)


def _dot(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Without BLAS, whose threads cost more than they save here and would change the rounding."""
    return np.einsum("...i,i->...", rows, vector)


@dataclass(frozen=True)
class Beliefs:
    """A law of posteriors: at each atom, P(class s and that atom) = `density` * `odds[s]`.

    The density is signed, because cubic interpolation has small negative weights. The last two atoms are certainty.
    """

    density: np.ndarray
    odds: np.ndarray

    @classmethod
    def combine(cls, channel: Channel, ratios: np.ndarray, geometric_mean: np.ndarray) -> Beliefs:
        """Side information together with the graph's law G on the grid `ratios`; the mass that G lacks is certain."""
        doubtful = channel.joint[:, channel.joint.min(axis=0) > 0]
        if channel.feature_variance or doubtful.shape[1] > _FEW_SYMBOLS:
            ratios, geometric_mean = _with_side(channel, ratios, geometric_mean)
            doubtful = np.array([[1 - channel.pi], [channel.pi]])
        up = np.exp(ratios / 2)
        odds = np.empty((2, doubtful.shape[1] * len(up) + 2))
        odds[:, :-2] = (doubtful[:, :, None] * np.stack([1 / up, up])[:, None, :]).reshape(2, -1)
        odds[:, -2:] = np.eye(2)
        density = np.concatenate([*[geometric_mean] * doubtful.shape[1], [0, 0]])
        density[-2:] = (1 - channel.pi, channel.pi) - _dot(odds, density)
        return cls(density, odds)

    @classmethod
    def start(cls, channel: Channel, revealed: float = 0.0) -> Beliefs:
        """Side information alone, with a share of the nodes revealed on top of it."""
        return cls.combine(channel, np.zeros(1), np.array([1.0 - revealed]))

    def scaled(self, factor: float, channel: Channel) -> Beliefs:
        """With every atom this much likelier, and the difference made up by one that holds only the prior."""
        odds = np.hstack([[[1 - channel.pi], [channel.pi]], self.odds])
        return Beliefs(np.append(1 - factor, factor * self.density), odds)

    @property
    def error(self) -> float:
        return max(float(_dot(self.density, self.odds.min(axis=0))), 0.0)

    @property
    def equivocation(self) -> float:
        """H(class | belief) in nats."""
        zero, one = self.odds[:, :-2]
        return float(_dot(self.density[:-2], zero * np.log1p(one / zero) + one * np.log1p(zero / one)))


@dataclass(frozen=True)
class Messages:
    """What neighbours with these beliefs send: a node of class s gets each atom at the rate density * `rates[s]`."""

    beliefs: Beliefs
    affinity: np.ndarray

    @cached_property
    def rates(self) -> np.ndarray:
        return self.affinity @ self.beliefs.odds

    @cached_property
    def strength(self) -> float:
        """The Bhattacharyya distance between the next class laws; v / 8 in the Gaussian limit."""
        zero, one = np.sqrt(self.rates)
        return float(_dot(self.beliefs.density, (one - zero) ** 2)) / 2

    @property
    def rounding(self) -> float:
        """About how far rounding moves the strength."""
        return 1e-14 * (1 + self.affinity.max())

    @property
    def are_silent(self) -> bool:
        """Whether they say nothing, or too little to tell from rounding."""
        return self.strength <= 100 * self.rounding

    def summed(self, channel: Channel) -> Beliefs:
        """The next beliefs, on a grid picked from the size of the messages."""
        density, rates = self.beliefs.density, self.rates
        with np.errstate(divide="ignore", invalid="ignore"):
            jumps = np.log(rates[1] / rates[0])
        finite = np.abs(jumps) <= 2 * CERTAIN
        decisive = _dot(rates[:, ~finite], density[~finite])
        jumps = np.where(finite, jumps, 0)
        weights = np.where(finite, density * np.sqrt(rates[0] * rates[1]), 0)
        spacing, reach = _spacing(jumps, weights)
        binned = np.zeros(2 * reach + 1)
        _spread(jumps / spacing + reach, weights, binned)
        steps = np.arange(-reach, reach + 1)
        # Degrees taken from the binned rates make the class laws sum to 1 whatever the binning did.
        degrees = _dot(np.exp(np.outer([-0.5, 0.5], steps * spacing)), binned) + decisive
        overlap = math.exp(binned.sum() - degrees.mean())
        if overlap < 1e-300:
            return Beliefs.start(channel, revealed=1)
        first, last = _window(steps, binned)
        size = _fast_length(last - first + 1)
        wrapped = np.bincount(steps % size, binned, size)
        law = np.fft.irfft(np.exp(np.fft.rfft(wrapped) - binned.sum()), size)
        shift = degrees[1] - degrees[0]
        first, last = max(first, math.ceil((shift - CERTAIN) / spacing)), min(last, int((shift + CERTAIN) / spacing))
        kept = np.arange(first, last + 1)
        return Beliefs.combine(channel, kept * spacing - shift, overlap * law[kept % size])


def _on_grid(ratios: np.ndarray, weights: np.ndarray) -> tuple[int, np.ndarray]:
    """The number of the first grid point, and the weights from there on."""
    positions = np.clip(ratios, -CERTAIN, CERTAIN) / _GRID
    first = math.floor(positions.min(initial=0)) - 2
    grid = np.zeros(math.ceil(positions.max(initial=0)) - first + 4)
    _spread(positions - first, weights, grid)
    return first, grid


@lru_cache(maxsize=4)
def _side_law(channel: Channel) -> tuple[int, np.ndarray]:
    """The side information's own G."""
    symbols = channel.joint[:, channel.joint.min(axis=0) > 0] / [[1 - channel.pi], [channel.pi]]
    first, law = _on_grid(np.log(symbols[1] / symbols[0]), np.sqrt(symbols[0] * symbols[1]))
    if variance := channel.feature_variance:
        z = np.linspace(-8, 8, 2 * int(40 + 400 * min(math.sqrt(variance), 20)) + 1)
        weights = np.exp(-z * z / 2)
        start, features = _on_grid(math.sqrt(variance) * z, weights / weights.sum() * math.exp(-variance / 8))
        first, law = first + start, np.convolve(law, features)
    return first, law


def _with_side(channel: Channel, ratios: np.ndarray, geometric_mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (first, law), (start, side) = _on_grid(ratios, geometric_mean), _side_law(channel)
    both = np.convolve(law, side)
    ratios = (first + start + np.arange(len(both))) * _GRID
    return ratios[np.abs(ratios) < CERTAIN], both[np.abs(ratios) < CERTAIN]


def _spacing(jumps: np.ndarray, weights: np.ndarray) -> tuple[float, int]:
    """A spacing that resolves both one message and their sum, and how many steps the largest message takes."""
    largest = max(jumps.max(), -jumps.min(), 1e-6)
    spread = math.sqrt(abs(_dot(weights, jumps**2)))
    wanted = spread / max(40, 3 * math.sqrt(abs(weights.sum())))
    spacing = min(max(wanted, largest / 1000), 1 / 16)
    return spacing, int(largest / spacing) + 3


def _window(steps: np.ndarray, rates: np.ndarray) -> tuple[int, int]:
    """Where a compound Poisson sum lies, by Chernoff: P(X > (sum R (e^tx - 1) + T) / t) <= e^-T for any t > 0."""
    tilts = _TILTS / steps[-1]
    exponents = np.outer(tilts, steps)
    convex = np.expm1(exponents) - exponents
    # Absolute values, or a negative weight far out would pull the bound in.
    up, down = (((_dot(convex, np.abs(side)) + _TAIL) / tilts).min() for side in (rates, rates[::-1]))
    mean = rates @ steps
    return math.floor(mean - down), math.ceil(mean + up)


def _fast_length(length: int) -> int:
    """The next length of the form 4, 5 or 6 times a power of two."""
    unit = 1 << max(length.bit_length() - 3, 0)
    return next(factor * unit for factor in (4, 5, 6, 8) if factor * unit >= length)


@kernel
def _spread(positions: np.ndarray, weights: np.ndarray, grid: np.ndarray) -> None:
    """Share each weight among four grid points by cubic Lagrange interpolation, which keeps three moments exactly."""
    for atom in range(len(positions)):
        below = int(positions[atom])
        t, weight = positions[atom] - below, weights[atom] / 6
        grid[below - 1] -= weight * t * (t - 1) * (t - 2)
        grid[below] += 3 * weight * (t + 1) * (t - 1) * (t - 2)
        grid[below + 1] -= 3 * weight * (t + 1) * t * (t - 2)
        grid[below + 2] += weight * (t + 1) * t * (t - 1)


def evolve(
    channel: Channel, affinity: np.ndarray, beliefs: Beliefs, iterations: int | None
) -> Iterator[tuple[Beliefs, bool]]:
    """The beliefs at iteration 0, 1, ..., each with whether they have converged.

    That is judged on the distance left, change / (1 - rate), so a slow bottleneck is not mistaken for it.
    """
    strength, change = math.inf, math.nan
    for _ in range(1 + (MAX_ITERATIONS if iterations is None else iterations)):
        messages = Messages(beliefs, affinity)
        strength, change, earlier = messages.strength, abs(messages.strength - strength), change
        shrinking = change < earlier < math.inf
        # A change below rounding still counts while it grows: that is how a run leaves an unstable point.
        settled = change <= messages.rounding and change <= earlier < math.inf
        converged = bool(settled or (shrinking and change / (1 - change / earlier) <= TOLERANCE * strength))
        yield beliefs, converged
        if converged and iterations is None:
            return
        beliefs = messages.summed(channel)


def _near_threshold(channel: Channel, affinity: np.ndarray, beliefs: Beliefs) -> tuple[Beliefs, bool]:
    """The fixed point that silent side information leads to from `beliefs`, and whether it was reached.

    At a Kesten-Stigum ratio of 1 + x it is 16 / x iterations away. Only the messages' strength moves so slowly, so
    the secant method finds where that stops growing, and a few iterations after each leap restore the law's shape.
    """
    known = math.nan, math.nan
    for _ in range(_LEAPS):
        (previous, _), (beliefs, _) = deque(evolve(channel, affinity, beliefs, _RELAXATION), maxlen=2)
        messages = Messages(beliefs, affinity)
        strength, growth = messages.strength, messages.strength / Messages(previous, affinity).strength - 1
        if abs(growth) * strength <= messages.rounding:
            return beliefs, True
        slope, known = (growth - known[1]) / (1 - known[0] / strength), (strength, growth)
        leap = -growth / slope if slope < 0 else math.copysign(1, growth)
        if abs(leap) <= TOLERANCE:
            return beliefs, True
        beliefs = beliefs.scaled(1 + min(max(leap, -0.5), 1), channel)
    return Messages(beliefs, affinity).summed(channel), False


def bethe_potential(beliefs: Beliefs, affinity: np.ndarray, sizes: np.ndarray) -> float:
    """Minus the Bethe free entropy of a fixed point, up to a constant of the model. The lowest is the optimum.

    With p and p' independent posteriors and g(x) = x ln x - x, it is
    E[g(p c p')] / 2 - sum_s pi_s E[g((c p)_s)] - H(class | belief).
    """
    spacing, reach = 0.1, 35
    total = beliefs.odds.sum(axis=0)
    with np.errstate(divide="ignore"):
        log_odds = np.log(beliefs.odds[1] / beliefs.odds[0]).clip(-reach, reach)
    half = int(reach / spacing) + 3
    mass = np.zeros(2 * half + 1)
    _spread(log_odds / spacing + half, beliefs.density * total, mass)
    posteriors = 1 / (1 + np.exp(np.outer([1, -1], np.arange(-half, half + 1) * spacing)))
    rates = affinity @ posteriors
    pairs = posteriors.T @ rates
    edges, nodes = (x * (np.log(x + 1e-300) - 1) for x in (pairs, rates))
    return mass @ edges @ mass / 2 - sizes @ nodes @ mass - beliefs.equivocation


class PoissonTree:
    """The solver for two classes with Poisson degrees."""

    def __init__(self, model: Model, side: SideInfo | None) -> None:
        self.model, self.channel, (self.affinity,) = model, Channel(model, side), model.couplings()
        self.entropy, self._start = self.channel.entropy, Beliefs.start(self.channel)
        self.silent = Messages(self._start, self.affinity).are_silent

    def run(self, revealed: float, iterations: int | None, after: Outcome | None = None) -> Outcome:
        start = Beliefs.start(self.channel, revealed) if revealed else self._start if after is None else after.state
        if self.silent and start is self._start:  # exactly, so that rounding cannot act as a push
            values = {"error": start.error, "information": self.channel.information(start.equivocation)}
            return Outcome(values["error"], values["information"], iterations or 0, True, values.copy, start)
        count, (end, converged) = deque(enumerate(evolve(self.channel, self.affinity, start, iterations)), maxlen=1)[0]
        trace = partial(self._trace, start, count)
        return Outcome(end.error, self.channel.information(end.equivocation), count, converged, trace, end)

    def _trace(self, start: Beliefs, iterations: int) -> dict[str, Any]:
        states = evolve(self.channel, self.affinity, start, iterations)
        rows = [(beliefs.error, self.channel.information(beliefs.equivocation)) for beliefs, _ in states]
        return dict(zip(("error", "information"), np.array(rows).T, strict=True))

    def broken(self, symmetric: Outcome) -> Outcome | None:
        if not self.silent or self.model.kesten_stigum() <= 1 + 1e-12:
            return None
        states = evolve(self.channel, self.affinity, Beliefs.start(self.channel, _PUSH), None)
        count, (end, converged) = deque(enumerate(islice(states, _PLAIN_ITERATIONS)), maxlen=1)[0]
        if not converged:
            end, converged = _near_threshold(self.channel, self.affinity, end)
        information = self.channel.information(end.equivocation)
        return Outcome(end.error, information, count, converged, lambda: self.run(_PUSH, None).trace(), end)

    def free_energy(self, outcome: Outcome) -> float:
        return bethe_potential(outcome.state, self.affinity, self.model.sizes)
