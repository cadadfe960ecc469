"""A partition made ready for the kernels: cut into windows, each with a state of its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sbmlimits.inference.blocks._ancestry import count_ancestry, empty_ancestry
from sbmlimits.inference.blocks._links import Links, by_group, contracted, related_order
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._partitions import of_groups
from sbmlimits.inference.blocks._state import BlockState, count_edges

MOST_AT_ONCE = 512  # blocks. A move scores every block of its window, and a window's counts are a dense matrix
WINDOW = 192  # blocks, once there are more than that


class Window(NamedTuple):
    """Blocks that are worked on together, while all others stand still."""

    blocks: np.ndarray  # sorted by side and parent
    members: np.ndarray
    touched: np.ndarray  # the other blocks that they have edges with


class Layout:
    """The windows of a partition, and the state of its higher levels. Without `rng`, there is one window."""

    def __init__(
        self,
        objective: Objective,
        blocks: np.ndarray,
        parents: tuple[np.ndarray, ...] = (),
        links_of_blocks: Callable[[], Links] | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.objective, self.blocks, self.groups = objective, blocks, int(blocks.max()) + 1
        self.sides = objective.sides_of(blocks)
        self.kin = self.sides.astype(np.int64)  # blocks may merge only if this is the same
        self.ancestry = empty_ancestry(objective.scorer.directed)
        self.length = objective.length_of_count(self.groups, parents)  # all but the windows' shares
        rng = rng if self.groups > MOST_AT_ONCE else None
        if parents or rng:
            links = links_of_blocks() if links_of_blocks else contracted(objective.links, blocks)
        if parents:
            self.ancestry, above = count_ancestry(objective.terms.f, links, parents)
            self.length, self.kin = self.length + above, self.kin * self.groups + parents[0]
        order = np.argsort(self.kin, kind="stable")
        if rng is None:
            self.windows = [Window(order, objective.nodes, np.zeros(0, np.int64))]
            return
        runs = _runs(links, parents, rng)
        of_nodes = runs.take(blocks)
        members = np.split(by_group(of_nodes), np.cumsum(np.bincount(of_nodes)))
        touches = np.zeros((runs.max() + 1, links.directions * self.groups), bool)
        touches[np.repeat(runs, np.diff(links.starts)), links.neighbours] = True
        self.windows = [
            Window(
                order[runs[order] == run],
                members[run],
                np.flatnonzero(row.reshape(-1, self.groups).any(axis=0) & (runs != run)),
            )
            for run, row in enumerate(touches)
        ]

    def state(self, window: Window) -> tuple[BlockState, float]:
        """The window's counts, and its share of the length. Its ancestry is the layout's own, not a copy."""
        objective, seen = self.objective, np.concatenate([window.blocks, window.touched])
        groups, reach, directions = len(window.blocks), len(seen), objective.directions
        rows = directions * reach + objective.class_rows
        numbers = np.zeros(self.groups, np.uint16 if directions * reach < 2**16 else np.uint32)
        numbers[seen] = np.arange(reach)
        labels, homes = numbers.take(self.blocks), self.ancestry.homes
        state = BlockState(
            members=window.members,
            labels=labels if directions == 1 else np.concatenate([labels, np.add(labels, reach)]),
            reach=reach,
            border=int((self.sides[window.blocks] == 0).sum()) % groups,
            counts=np.zeros((rows, groups), np.uint32),
            sums=np.zeros((directions * reach * bool(objective.terms.law), groups, 2)),
            totals=np.zeros((groups, 3), np.int64),
            own=np.empty(groups),
            ancestry=self.ancestry._replace(homes=homes[seen]) if len(homes) else self.ancestry,
            tally=np.zeros(rows, np.int32),
            tally_sums=np.zeros((rows, 2)),
            rows=np.empty(rows + 1, np.uint32),
        )
        return state, count_edges(objective.network, objective.terms, state)


def _runs(links: Links, parents: tuple[np.ndarray, ...], rng: np.random.Generator) -> np.ndarray:
    """Each block's window: an even number of runs of related blocks, which differ from call to call."""
    groups = len(links.inside)
    if parents:
        place = rng.permutation(parents[-1].max() + 1)
        for level in reversed(parents):
            place = np.argsort(np.argsort(place[level] + rng.random(len(level))))
        family = parents[0]
        place = np.where(np.bincount(family)[family] < WINDOW // 2, of_groups(place, family)[family], place)
    else:
        place = np.argsort(related_order(links, rng))
    count = 2 * -(-groups // (2 * WINDOW))
    return np.unique((place + rng.integers(groups)) % groups * count // groups, return_inverse=True)[1].astype(np.int32)
