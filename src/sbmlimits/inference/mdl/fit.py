"""The blocks, and the number of them, that describe a graph in the fewest nats."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sbmlimits.errors import InputError
from sbmlimits.inference.mdl._landscape import Landscape, largest_first
from sbmlimits.inference.mdl._paper import paper_search
from sbmlimits.inference.mdl._search import Search
from sbmlimits.inference.mdl.length import MAX_BLOCKS, Coding
from sbmlimits.parameters import checked


@dataclass(frozen=True, eq=False, repr=False)
class BlockFit:
    """The best partition found. Blocks are numbered from 0, the largest first, and arrays follow `graph.nodes`."""

    blocks: np.ndarray
    description_length: float  # nats
    groups: int
    sigma_b: float  # the length less that of a single block
    by_groups: pd.DataFrame  # groups, description_length, sigma_b: the best found at each B tried
    partitions: dict[int, np.ndarray]  # the blocks behind each row of by_groups

    def __repr__(self) -> str:
        return f"<Block fit: B = {self.groups}, {self.description_length:.2f} nats, sigma_b = {self.sigma_b:.2f}>"


def fit_blocks(
    graph: Any,
    degree_corrected: bool = True,
    criterion: str = "microcanonical",
    seed: int = 0,
    groups: int | None = None,
    effort: int = 1,
    method: str = "default",
) -> BlockFit:
    """Search for the partition with the shortest description length.

    `groups` fixes the number of occupied blocks; without it, the search chooses. Time grows in proportion to `effort`.
    `method="paper"` is the 2013 paper's chain and Fibonacci search, which is slower and seldom does better.
    Both run on one thread, and give the same answer for the same seed.
    """
    rng, effort = np.random.default_rng(checked("seed", seed)), checked("effort", effort)
    method = checked("method", method)
    coding = Coding(graph, degree_corrected, criterion)
    if groups is not None:
        groups = checked("groups_fixed", groups)
        if groups > coding.n:
            raise InputError(f"cannot fill {groups:,} blocks with {coding.n:,} nodes")
        if groups > MAX_BLOCKS:
            raise InputError(f"cannot fit {groups:,} blocks; the limit is {MAX_BLOCKS:,}")
    landscape = Landscape(coding)
    landscape.record(*landscape.state(np.zeros(coding.n, np.uint16)))
    if groups != 1 and (groups or coding.edges):
        if method == "paper":
            paper_search(landscape, groups, effort, rng)
        else:
            Search(landscape, groups, rng).run(effort)

    partitions = {count: largest_first(landscape.best[count].blocks) for count in sorted(landscape.best)}
    lengths = dict(zip(partitions, coding.lengths(list(partitions.values())), strict=True))
    table = pd.DataFrame({"groups": list(lengths), "description_length": list(lengths.values())})
    table["sigma_b"] = table["description_length"] - lengths[1]
    groups = groups or min(lengths, key=lengths.__getitem__)
    return BlockFit(partitions[groups], lengths[groups], groups, lengths[groups] - lengths[1], table, partitions)
