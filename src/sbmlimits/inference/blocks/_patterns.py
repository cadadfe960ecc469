"""The patterns that walks amplify, as starts where the groups are faint."""

import math

import numpy as np

from sbmlimits.graphs.graph import Graph

_STRETCHES, _STEPS = 6, 14  # the patterns are made orthogonal between stretches


def growing_patterns(
    graph: Graph, sides: np.ndarray, count: int, branching: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, float]]:
    """For each sign of eigenvalue: `count` patterns, the fastest first, and its signed growth over that of noise.

    This is belief propagation from faint beliefs, in all models at once. Non-backtracking walks follow
    X(t + 1) = A X(t) - (D - 1) X(t - 1). Across two sides, the two signs are the same patterns.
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


def places_on_a_cycle(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Each node's angle, as a share of a turn, in the plane that the net flow A - A^T turns fastest.

    Edges may lead from group to group around a cycle. No cut in two shows that, as the flows across it cancel.
    """
    links = graph.to_scipy().astype(np.float32)
    flow, scale = (links - links.T).tocsr(), (1 / (links.sum(axis=0) + links.sum(axis=1) + 1)).astype(np.float32)
    now = rng.standard_normal(graph.n_nodes, np.float32)
    for _ in range(_STRETCHES * _STEPS):
        before, now = now, scale * (flow @ now)
        now = np.clip((now - now.mean()) / (now.std() + 1e-20), -2, 2)
    return np.arctan2(before, now) / (2 * math.pi) % 1
