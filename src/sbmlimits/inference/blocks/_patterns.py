"""The patterns that non-backtracking walks amplify: belief propagation from faint beliefs, in all models at once."""

import math

import numpy as np

from sbmlimits.graphs.graph import Graph

_STRETCHES, _STEPS = 6, 14  # the patterns are made orthogonal between stretches


def growing_patterns(
    graph: Graph, sides: np.ndarray, count: int, branching: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, float]]:
    """For each sign of eigenvalue: `count` patterns, the fastest first, and its signed growth over that of noise.

    Walks follow X(t + 1) = A X(t) - (D - 1) X(t - 1). Across two sides, the two signs are the same patterns.
    """
    scale = np.float32(1 / math.sqrt(max(branching, 1)))
    adjacency, degrees = graph.to_scipy().astype(np.float32) * scale, graph.degrees.astype(np.float32)[:, None]
    common = np.eye(sides.max() + 1, dtype=np.float32)[sides] * degrees  # what walks amplify without any classes
    common /= np.maximum(np.linalg.norm(common, axis=0), 1)
    returning = (degrees - 1) * scale**2
    before, now = rng.standard_normal((2, graph.n_nodes, count), np.float32)
    for _ in range(_STRETCHES):
        strengths, mix = np.linalg.eigh((now.T @ now).astype(float))
        whitening = (mix / np.sqrt(np.maximum(strengths, 1e-6 * strengths[-1] + 1e-30))).astype(np.float32)
        before, now = before @ whitening, now @ whitening
        for _ in range(_STEPS):
            before, now = now, adjacency @ now - returning * before
            now -= common @ (common.T @ now)
    growth = max(float(np.linalg.norm(now, 2) / (np.linalg.norm(before, 2) or 1)), 1)
    found = []
    for sign in (1, -1)[: 2 - sides.max()]:
        patterns = before + np.float32(sign / growth) * now
        patterns = patterns @ np.linalg.eigh(patterns.T @ patterns)[1][:, ::-1]
        found.append((patterns / np.maximum(patterns.std(axis=0), 1e-12), float(sign * growth)))
    return found
