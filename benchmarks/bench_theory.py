"""`density_evolution` on one core.

In the Gaussian limit it is set against the paper's recursion as a plain loop over scipy.integrate.quad, run for the
same iterations at a tolerance of 1e-10. At finite degree it is set against one simulation with n = 1e6.
"""

import math
from typing import Any

from benchmarks.harness import call, median_seconds

GAUSSIAN = [
    ("symmetric", 2, 0.4, 0.1),
    ("symmetric", 3, 0.3, 0.5),
    ("symmetric", 6, 0.1, 0.1),
    ("hidden", 0.25, 0.3, 1),
    ("hidden", 1, 0.1, 1),
]
FINITE = [
    ("symmetric", 3, 0.3, 0.5, 3),
    ("symmetric", 3, 0.3, 0.5, 8),
    ("symmetric", 6, 0.4, 0.1, 20),
    ("hidden", 1, 0.3, 1, 50),
]
FRACTION = 0.01


def _model(kind: str, signal: float, degree: float | None = None) -> Any:
    import sbmlimits as sl

    return sl.Symmetric(signal, degree) if kind == "symmetric" else sl.Hidden(signal, FRACTION, degree)


def plain_loop(kind: str, signal: float, alpha: float, epsilon: float, iterations: int) -> float:
    """The variance after these iterations of the paper's Lemma 5 or Lemma 10."""
    from scipy.integrate import quad

    ratio = math.log((1 - alpha) / alpha)
    symbols = [(epsilon * (1 - alpha), ratio), (epsilon * alpha, -ratio), (1 - epsilon, 0.0)]

    def integrand(z: float, mean: float, deviation: float) -> float:
        x = mean + deviation * z
        value = math.tanh(x / 2) if kind == "symmetric" else 1 / (FRACTION / (1 - FRACTION) + math.exp(-x))
        return value * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)

    v = 0.0
    for _ in range(iterations):
        terms = (
            p * quad(integrand, -9, 9, (v / 2 + h, math.sqrt(v)), epsabs=0, epsrel=1e-10)[0] for p, h in symbols if p
        )
        v = (signal**2 if kind == "symmetric" else signal) * sum(terms)
    return v


def gaussian(kind: str, signal: float, alpha: float, epsilon: float) -> dict[str, Any]:
    import sbmlimits as sl

    model, side = _model(kind, signal), sl.SideInfo.noisy(alpha, epsilon)
    result = sl.density_evolution(model, side)
    point = (kind, signal, alpha, epsilon, result.iterations)
    difference = abs(plain_loop(*point) / result.variance - 1)
    own, plain = (
        median_seconds(lambda: sl.density_evolution(model, side), 201),
        median_seconds(lambda: plain_loop(*point), 9),
    )
    timings = {"sbmlimits, µs": 1e6 * own, "quad loop, µs": 1e6 * plain, "times faster": plain / own}
    return {"iterations": result.iterations, **timings, "relative difference": difference}


def finite(kind: str, signal: float, alpha: float, epsilon: float, degree: float) -> dict[str, Any]:
    import sbmlimits as sl

    model, side = _model(kind, signal, degree), sl.SideInfo.noisy(alpha, epsilon)

    def simulate(n: int = 10**6) -> None:
        drawn = sl.sample(model, side, n)
        sl.belief_propagation(drawn.graph, drawn.observed, model, side)

    simulate(20_000)
    own, simulated = median_seconds(lambda: sl.density_evolution(model, side), 11), median_seconds(simulate)
    return {"prediction, ms": 1e3 * own, "simulation, ms": 1e3 * simulated, "times faster": simulated / own}


def run() -> dict[str, list[dict[str, Any]]]:
    names = ("model", "mu or lambda", "alpha", "epsilon", "degree")
    return {
        title: [dict(zip(names, case, strict=False)) | call(function, *case).result for case in cases]
        for title, function, cases in (("gaussian", gaussian, GAUSSIAN), ("finite degree", finite, FINITE))
    }
