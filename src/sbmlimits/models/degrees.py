"""Heavy tails: a node's degree is Poisson with a mean in proportion to its weight, which follows a power law."""

import math
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import gammaln, logsumexp

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)


@dataclass(frozen=True)
class PowerLaw:
    """The density x^-exponent from 1 to `cutoff`. Weights are x over its mean."""

    exponent: float
    cutoff: float

    @classmethod
    def of_graph(cls, exponent: float, degree: float, n: float | None) -> PowerLaw:
        """Cut off at sqrt(n / degree), where edges between hubs would begin to repeat; without `n`, not at all."""
        return cls(exponent, math.inf if n is None else max(math.sqrt(n / degree), 1 + 1e-9))

    def _integral(self, power: float) -> float:
        rise = power + 1 - self.exponent
        return math.expm1(rise * math.log(self.cutoff)) / rise if rise else math.log(self.cutoff)

    @property
    def mean(self) -> float:
        return self._integral(1) / self._integral(0)

    @property
    def second_moment(self) -> float:
        """Of the weights: the factor by which a neighbour has more further neighbours than a node has neighbours."""
        return self._integral(2) * self._integral(0) / self._integral(1) ** 2

    def log_degree_law(self, degrees: np.ndarray, mean_degree: float) -> np.ndarray:
        """ln P(k), the integral of Poisson(k; rate x) over u = ln x, by quadrature around its one peak."""
        rate, top = max(mean_degree, 1e-12) / self.mean, math.log(self.cutoff)
        slope = degrees[:, None] + 1 - self.exponent
        peak = np.clip(np.log(np.maximum(slope, 1e-300) / rate), 0, top)
        steepness = np.abs(slope - rate * np.exp(peak)) / 40 + np.sqrt(rate * np.exp(peak)) / 12
        low, high = np.maximum(peak - 1.5 / steepness, 0), np.minimum(peak + 1 / steepness, top)
        u = (low + high) / 2 + (high - low) / 2 * _NODES
        integral = logsumexp(slope * u - rate * np.exp(u), b=(high - low) / 2 * _WEIGHTS, axis=1)
        return integral + degrees * math.log(rate) - gammaln(degrees + 1) - math.log(self._integral(0))
