"""The temperatures at which the default search moves nodes. The posterior's own is 1."""

from typing import NamedTuple

import numpy as np


def _cooling(hottest: float, coolest: float, sweeps: int, greedy_sweeps: int) -> np.ndarray:
    return np.concatenate([np.linspace(hottest, coolest, sweeps), np.zeros(greedy_sweeps)])


class Regime(NamedTuple):
    power_steps: int  # for each split
    settling: np.ndarray  # the temperatures of the sweeps after each split or merge
    annealing: np.ndarray  # and of those that end a round


# Weak structure needs the posterior's own temperature to emerge from noise. The same heat melts the fine structure of
# a sparse, clustered graph, which then freezes worse than it was. The borders in a spatial graph need more to move.
WARM = Regime(40, _cooling(1, 0.5, 6, 1), _cooling(1, 0.15, 30, 5))
COOL = Regime(24, _cooling(0.5, 0.17, 4, 1), _cooling(0.6, 0.15, 30, 5))
HOT = Regime(40, _cooling(1.5, 0.7, 10, 1), _cooling(1.5, 0.2, 60, 5))
REGIMES = (WARM, COOL, HOT)
# Near the detectability limit, where the best start saves under FAINT nats a node, structure emerges only slowly.
PATIENT = Regime(150, _cooling(0.8, 0.8, 30, 0), _cooling(1, 0.15, 100, 5))
FAINT = 0.5
FINISH = tuple(_cooling(hottest, hottest / 5, 30, 5) for hottest in (0.5, 0.3, 0.2, 0.1))
SLOW_COOLING = np.append(np.ones(400), _cooling(1, 0, 40, 0))  # for a start that is barely better than chance
