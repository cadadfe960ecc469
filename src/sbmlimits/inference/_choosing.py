"""Which block model explains the labels best, and whether its beliefs can be taken at their word."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference._learning import Learner, Start, Starter, edge_mixing
from sbmlimits.inference._noise import Labels, NoiseFit
from sbmlimits.inference._pooling import FOLDS, Forecast, pooled
from sbmlimits.inference._slices import Slices
from sbmlimits.inference._walks import Walks

MAX_ITERATIONS = 200
_TOLERANCE = 2e-4
_TRIAL = (40, 2e-3)  # the iterations and the tolerance of a fit that is only compared or pooled
_OVERDISPERSED = 1.2  # the variance of the degrees over their mean, which is 1 without degree correction


@dataclass(frozen=True, eq=False)
class Estimate:
    """`left_out` holds each node's beliefs without its own label. The rest is as in `Labelling` and `Learner`."""

    left_out: np.ndarray
    noise: NoiseFit
    sizes: np.ndarray
    mixing: np.ndarray
    degree_corrected: bool
    signal_to_noise: float
    pooled: bool
    converged: bool
    iterations: int


def estimate(graph: Graph, labels: Labels, rng: np.random.Generator) -> Estimate:
    """The best block model's beliefs if the graph could have come from it, and otherwise a calibrated pool."""
    slices, walks = Slices(graph), Walks(graph)
    learner, starter, sound = _best_fit(graph, slices, walks, labels)
    converged = learner.run(MAX_ITERATIONS, _TOLERANCE)
    sizes, mixing = learner.sizes, learner.mixing
    trusted = sound and converged and not walks.has_excess_triangles(mixing, rng)
    if trusted:
        left_out, noise = learner.passing.posterior(with_side=False), learner.noise()
    else:
        left_out, noise = pooled(_forecasts(slices, walks, learner.degree_corrected, starter), labels, FOLDS)
    ends = np.sqrt(mixing.sum(axis=1))
    second = np.sort(np.abs(np.linalg.eigvalsh(mixing / np.outer(ends, ends))))[-2]
    ratio = float(second**2 * walks.branching)
    return Estimate(
        left_out, noise, sizes, mixing, learner.degree_corrected, ratio, not trusted, converged, learner.iterations
    )


def _planted_start(walks: Walks, ratio: float, sign: int = 1) -> Starter:
    """A planted partition with this Kesten-Stigum ratio, or as near to it as can be."""
    start = Start(sign * min(math.sqrt(ratio / walks.branching), 0.9))
    return lambda _: start


def _attempts(graph: Graph, walks: Walks) -> Iterator[tuple[bool, Starter]]:
    """Whether to correct for degrees, and where to start: the likeliest to succeed first."""

    def from_walks(labels: Labels) -> Start:
        return Start(guess=walks.guess(labels))

    corrected = bool(graph.degrees.var() > _OVERDISPERSED * graph.degrees.mean())
    if corrected:
        yield False, from_walks  # the degrees may vary only because the classes' do
    for starter in (_planted_start(walks, 3), from_walks, _planted_start(walks, 3, -1)):
        yield corrected, starter


def _best_fit(graph: Graph, slices: Slices, walks: Walks, labels: Labels) -> tuple[Learner, Starter, bool]:
    """The first fit that is sound (True), or else the one that predicts the labels best (False)."""
    best = None
    for corrected, starter in _attempts(graph, walks):
        learner = Learner(slices, labels, corrected, starter(labels))
        learner.run(*_TRIAL)
        if learner.resolves_every_class() and (corrected or _degrees_fit(graph, learner)):
            return learner, starter, True
        score = learner.noise().evidence[0]
        if best is None or score > best[0]:
            best = score, learner, starter
    assert best is not None
    return best[1], best[2], False


def _degrees_fit(graph: Graph, learner: Learner) -> bool:
    """Whether the degrees vary no more than those of Poisson classes."""
    mean = graph.degrees.mean()
    between = learner.sizes @ np.square(mean * learner.mixing.sum(axis=1) / learner.sizes - mean)
    return bool(graph.degrees.var() - between <= _OVERDISPERSED * mean)


def _forecasts(slices: Slices, walks: Walks, corrected: bool, best: Starter) -> list[Forecast]:
    def propagation(corrected: bool, starter: Starter, fixed: bool) -> Forecast:
        def forecast(labels: Labels) -> np.ndarray:
            learner = Learner(slices, labels, corrected, starter(labels), fixed)
            learner.run(*_TRIAL)
            return learner.passing.posterior()

        return forecast

    tempered = [propagation(True, _planted_start(walks, ratio), fixed=True) for ratio in (1, 4)]
    return [walks.diffusion, *tempered, propagation(corrected, best, fixed=False)]
