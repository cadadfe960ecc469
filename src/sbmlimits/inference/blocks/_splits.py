"""Cutting every block in two along the strongest pattern that the partition does not yet explain."""

import math
from itertools import pairwise

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._options import LEAN
from sbmlimits.inference.blocks._state import Network
from sbmlimits.inference.blocks._weights import standard_scores
from sbmlimits.threads import in_threads

_CLIP = 2.0  # standard deviations


def heaviness(network: Network) -> np.ndarray:
    """For each entry of `neighbours`, its weight in standard deviations from the mean."""
    return np.clip(standard_scores(network.values), -_CLIP, _CLIP)


def split_blocks(
    network: Network, blocks: np.ndarray, steps: int, tilt: float | None, rng: np.random.Generator, threads: int
) -> np.ndarray:
    """Whether each node is in the upper part of its block. Every block of two or more nodes has both parts.

    Random values are averaged over neighbours `steps` times, and standardised inside each block at every step. Centring
    removes what the blocks explain. Eigenvalues of either sign grow, so the pattern may be assortative or not. Clipping
    stops it from collapsing onto a hub or a clique. If directed, the two directions have weights a and b that swap at
    each step, which makes two steps M^T M for M = a A + b A^T. A `tilt` from 0 to pi / 2 turns the
    pattern from that of the edges to that of their weights.
    """
    (n, directions), sizes, starts = network.degrees.shape, np.bincount(blocks), network.starts
    angle = rng.uniform(0, math.pi) if directions == 2 else math.pi / 4
    mix, moments = np.array([math.cos(angle), math.sin(angle)]), np.empty((len(sizes), 3))
    values, means = rng.standard_normal(n * directions, np.float32), np.empty(n, np.float32)
    strengths = np.zeros(0, np.float32) if tilt is None else heaviness(network) * math.sin(tilt) + math.cos(tilt)
    parts = list(pairwise([0, *np.searchsorted(starts, np.arange(1, threads) * (starts[-1] // threads)).tolist(), n]))
    for step in range(steps):
        in_threads(lambda part: _average(*part, starts, network.neighbours, strengths, values, means), parts, threads)
        _standardise(starts, blocks.view(np.uint32), means, moments, mix, step, values)
    untied = means + 1e-6 * rng.random(n)
    return untied > (np.bincount(blocks, untied) / sizes).take(blocks)


@kernel(**LEAN)
def _average(
    first: int,
    stop: int,
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    values: np.ndarray,
    means: np.ndarray,
) -> None:
    for node in range(first, stop):
        total = np.float32(0)
        if len(strengths):
            for edge in range(starts[node], starts[node + 1]):
                total += strengths[np.uint64(edge)] * values[neighbours[np.uint64(edge)]]
        else:
            for edge in range(starts[node], starts[node + 1]):
                total += values[neighbours[np.uint64(edge)]]
        means[node] = total / np.float32(starts[node + 1] - starts[node] + 1)


@kernel(**LEAN)
def _standardise(
    starts: np.ndarray,
    blocks: np.ndarray,
    means: np.ndarray,
    moments: np.ndarray,
    mix: np.ndarray,
    step: int,
    values: np.ndarray,
) -> None:
    n = len(blocks)
    for r in range(len(moments)):
        moments[r, 0], moments[r, 1], moments[r, 2] = 1e-9, 0.0, 0.0
    for node in range(n):
        degree, r, mean = starts[node + 1] - starts[node], blocks[node], means[node]
        moments[r, 0] += degree
        moments[r, 1] += degree * mean
        moments[r, 2] += degree * mean * mean
    for r in range(len(moments)):
        moments[r, 1] /= moments[r, 0]
        moments[r, 2] = 1 / math.sqrt(max(moments[r, 2] / moments[r, 0] - moments[r, 1] ** 2, 1e-12))
    for d in range(len(values) // n):
        weight = mix[(step + d) & 1]
        for node in range(n):
            r = blocks[node]
            values[d * n + node] = weight * min(max((means[node] - moments[r, 1]) * moments[r, 2], -_CLIP), _CLIP)
