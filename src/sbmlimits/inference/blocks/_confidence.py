"""How far a partition can be trusted: near itself by a chain, and further off by fits from other seeds."""

from collections.abc import Callable, Iterator

import numpy as np

from sbmlimits.inference.blocks._partitions import Partition
from sbmlimits.inference.blocks._steps import Steps

SURE = 0.95
_FEWEST_FITS, _USUAL_FITS, _MOST_FITS = 2, 8, 19  # among 19, one dissent takes a node below SURE
_EDGES_FOR_FITS = 4 * 10**6
_RECENT = 4
_SETTLED = 0.025  # the share of sure nodes that a fit may still move
_LOOKS, _SWEEPS = 30, np.ones(2)


def staying_shares(steps: Steps, found: Partition) -> np.ndarray:
    """How often each node is in its block while all of them move at the posterior's temperature."""
    visits, now = np.zeros(len(found.blocks)), found
    for _ in range(_LOOKS):
        now = steps.relax(now.blocks, now.parents, _SWEEPS)
        visits += now.blocks == found.blocks
    return visits / _LOOKS


class Jury:
    """Hears fits from other seeds until they no longer move the nodes that are still sure."""

    def __init__(self, sure: np.ndarray, edges: int) -> None:
        self._sure, self._moved = sure, list[float]()
        self.most = int(np.clip(_EDGES_FOR_FITS // (edges + 1), _FEWEST_FITS, _MOST_FITS))

    def fits(self) -> Iterator[int]:
        """Numbers the fits to run. Each must be passed to `hear`."""
        for number in range(self.most):
            if number >= _USUAL_FITS and self.surprise < _SETTLED:
                return
            yield number

    def hear(self, unmoved: np.ndarray, sure: np.ndarray) -> None:
        """Note which nodes a fit left in their blocks, and which are sure after it."""
        self._moved.append(1 - unmoved[self._sure].mean() if self._sure.any() else 0.0)
        self._sure = sure

    @property
    def surprise(self) -> float:
        """The share of sure nodes that one more fit would move, judged by the last few, which had fewer before them."""
        return float(np.mean(self._moved[1:][-_RECENT:]))


def confidence(blocks: np.ndarray, staying: np.ndarray, edges: int, refit: Callable[[float], np.ndarray]) -> np.ndarray:
    """The lesser of `staying` and the share of other fits that agree, less the chance of a surprise.

    `refit` is told its share of the most work that there can be.
    """
    jury, votes, heard = Jury(staying > SURE, edges), np.zeros(len(blocks)), 0
    for _ in jury.fits():
        unmoved = _in_matched_blocks(blocks, refit(1 / jury.most))
        votes, heard = votes + unmoved, heard + 1
        jury.hear(unmoved, np.minimum(staying, votes / heard) > SURE)
    return np.minimum(staying, votes / heard) * (1 - jury.surprise)


def _in_matched_blocks(blocks: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each node's two blocks overlap more with each other than with any third."""
    keys, pair, overlaps = np.unique(blocks * (others.max() + np.int64(1)) + others, False, True, True)
    matched, by_size = np.ones(len(keys), bool), np.argsort(-overlaps, kind="stable")
    for labels in np.divmod(keys, others.max() + 1):
        matched &= np.isin(np.arange(len(keys)), by_size[np.unique(labels[by_size], return_index=True)[1]])
    return matched[pair]
