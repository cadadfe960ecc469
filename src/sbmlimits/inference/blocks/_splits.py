"""Cutting every block in two along the strongest pattern that the partition does not yet explain."""

import math

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._options import LEAN
from sbmlimits.inference.blocks._state import Network

_CLIP = 2.0  # standard deviations
_TILTS = (0.3, 0.8, math.pi / 2)  # a split follows the edges, their weights, or both


def split_blocks(network: Network, blocks: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """Whether each node is in the upper part of its block. Every block of two or more nodes has both parts."""
    (n, directions), sizes = network.degrees.shape, np.bincount(blocks)
    angle = rng.uniform(0, math.pi) if directions == 2 else math.pi / 4
    mix, moments = np.array([math.cos(angle), math.sin(angle)]), np.empty((len(sizes), 3))
    values, means = rng.standard_normal(n * directions, np.float32), np.empty(n, np.float32)
    strengths = np.zeros(0, np.float32)
    if len(network.values):
        centred, tilt = network.values[:, 0] - network.values[:, 0].mean(), rng.choice(_TILTS)
        strengths = np.clip(centred / (centred.std() or 1), -_CLIP, _CLIP) * math.sin(tilt) + math.cos(tilt)
    _power_iterate(network, strengths, blocks, steps, mix, values, means, moments)
    untied = means + 1e-6 * rng.random(n)
    return untied > (np.bincount(blocks, untied) / sizes).take(blocks)


@kernel(**LEAN)
def _power_iterate(
    network: Network,
    strengths: np.ndarray,
    blocks: np.ndarray,
    steps: int,
    mix: np.ndarray,
    values: np.ndarray,
    means: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Average `values` over neighbours `steps` times, into `means`, standardising inside each block at every step.

    Centring removes what the blocks explain. Eigenvalues of either sign grow, so the pattern may be assortative or
    not. Clipping stops it from collapsing onto a hub or a clique. If directed, the two directions are weighted by
    `mix`, and swap weights at each step, which makes two steps M^T M for M = mix[0] A + mix[1] A^T.
    """
    n, directions = network.degrees.shape
    for step in range(steps):
        for r in range(len(moments)):
            moments[r, 0], moments[r, 1], moments[r, 2] = 1e-9, 0.0, 0.0
        for node in range(n):
            total = np.float32(0)
            if len(strengths):
                for edge in range(network.starts[node], network.starts[node + 1]):
                    total += strengths[np.uint64(edge)] * values[network.neighbours[np.uint64(edge)]]
            else:
                for edge in range(network.starts[node], network.starts[node + 1]):
                    total += values[network.neighbours[np.uint64(edge)]]
            degree, r = network.starts[node + 1] - network.starts[node], blocks[node]
            means[node] = mean = total / np.float32(degree + 1)
            moments[r, 0] += degree
            moments[r, 1] += degree * mean
            moments[r, 2] += degree * mean * mean
        for r in range(len(moments)):
            moments[r, 1] /= moments[r, 0]
            moments[r, 2] = 1 / math.sqrt(max(moments[r, 2] / moments[r, 0] - moments[r, 1] ** 2, 1e-12))
        for d in range(directions):
            weight = mix[(step + d) & 1]
            for node in range(n):
                r = blocks[node]
                standardised = min(max((means[node] - moments[r, 1]) * moments[r, 2], -_CLIP), _CLIP)
                values[d * n + node] = weight * standardised
