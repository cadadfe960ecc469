"""How far a partition can be trusted: near itself by a chain, and further off by fits from other seeds."""

from collections.abc import Callable

import numpy as np

from sbmlimits.inference.blocks._partitions import Partition
from sbmlimits.inference.blocks._steps import Steps

SURE = 0.95
_FEWEST_FITS, _USUAL_FITS, _MOST_FITS = 2, 6, 19  # among 19, one dissent takes a node below SURE
_EDGES_FOR_FITS = 4 * 10**6
_STABLE = 0.9  # if every block has always been found with this overlap, more fits would say the same
_CAUTIOUS_VOTES = 2
_LOOKS, _SWEEPS = 30, np.ones(2)


def staying_shares(steps: Steps, found: Partition) -> np.ndarray:
    """How often each node is in its block while all of them move at the posterior's temperature."""
    visits, now = np.zeros(len(found.blocks)), found
    for _ in range(_LOOKS):
        now = steps.relax(now.blocks, now.parents, _SWEEPS)
        visits += now.blocks == found.blocks
    return visits / _LOOKS


class Jury:
    """Fits from other seeds, matched block by block to one partition.

    A few fits can agree by chance. So the jury also has cautious votes, which doubt a node as far as the worst fit
    changed its block.
    """

    def __init__(self, blocks: np.ndarray, edges: int) -> None:
        self.blocks, self.heard, self._sizes = blocks, 0, np.bincount(blocks)
        self.most = int(np.clip(_EDGES_FOR_FITS // (edges + 1), _FEWEST_FITS, _MOST_FITS))
        self._worst = np.ones(len(self._sizes))  # each block's least Jaccard index with its match

    @property
    def wants_more(self) -> bool:
        return self.heard < self.most and (self.heard < _USUAL_FITS or bool(self._worst.min() < _STABLE))

    def hear(self, others: np.ndarray) -> np.ndarray:
        """The match of each of their blocks, or -1. Two blocks match if neither overlaps more with a third."""
        other_sizes = np.bincount(others)
        keys, overlaps = np.unique(self.blocks * np.int64(len(other_sizes)) + others, return_counts=True)
        order = np.argsort(-overlaps, kind="stable")
        ours, theirs = np.divmod(keys[order], len(other_sizes))
        mutual = np.intersect1d(np.unique(ours, return_index=True)[1], np.unique(theirs, return_index=True)[1])
        ours, theirs, shared = ours[mutual], theirs[mutual], overlaps[order][mutual]
        matches, jaccard = np.full(len(other_sizes), -1), np.zeros(len(self._sizes))
        matches[theirs], jaccard[ours] = ours, shared / (self._sizes[ours] + other_sizes[theirs] - shared)
        self.heard, self._worst = self.heard + 1, np.minimum(self._worst, jaccard)
        return matches

    def doubt(self) -> np.ndarray:
        """For each node, the share of all votes that the cautious ones cast against it."""
        return (_CAUTIOUS_VOTES * (1 - self._worst) / (self.heard + _CAUTIOUS_VOTES))[self.blocks]


def confidence(blocks: np.ndarray, staying: np.ndarray, edges: int, refit: Callable[[float], np.ndarray]) -> np.ndarray:
    """The lesser of `staying` and the jury's share of votes. `refit` is told its least share of the work."""
    jury, votes = Jury(blocks, edges), np.zeros(len(blocks))
    while jury.wants_more:
        others = refit(1 / jury.most)
        votes += jury.hear(others)[others] == blocks
    return np.minimum(staying, votes / jury.heard * (1 - jury.doubt()))
