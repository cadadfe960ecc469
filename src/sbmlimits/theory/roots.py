"""Root finding, with SciPy loaded only when a root is wanted."""

from collections.abc import Callable

lazy from scipy.optimize import brentq


def root(function: Callable[[float], float], low: float, high: float, tolerance: float = 1e-14) -> float:
    """A zero of `function`, which changes sign between `low` and `high`, to this relative tolerance."""
    return brentq(function, low, high, xtol=1e-300, rtol=tolerance, maxiter=2000)
