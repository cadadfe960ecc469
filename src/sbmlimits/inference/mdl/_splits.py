"""Cutting every block in two along the strongest pattern that the partition does not yet explain."""

import math

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.mdl._options import LEAN
from sbmlimits.inference.mdl._state import Network


@kernel(**LEAN)
def power_iterate(
    network: Network,
    blocks: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    moments: np.ndarray,
    mix: np.ndarray,
    steps: int,
    clip: float,
    tau: float,
) -> None:
    """Average `values` over neighbours `steps` times, standardising them inside each block after every step.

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
            for edge in range(network.starts[node], network.starts[node + 1]):
                total += values[network.neighbours[np.uint64(edge)]]
            degree, r = network.starts[node + 1] - network.starts[node], blocks[node]
            sums[node] = mean = total / np.float32(degree + tau)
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
                sums_value = min(max((sums[node] - moments[r, 1]) * moments[r, 2], -clip), clip)
                values[d * n + node] = weight * sums_value
