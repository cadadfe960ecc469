"""Building the levels above a partition, from the links between its blocks."""

import math

import numpy as np

from sbmlimits.inference.blocks._links import Links, contracted, related_order
from sbmlimits.inference.blocks._parents import (
    CANDIDATES,
    MOST_PARENTS,
    Parents,
    merge_parents,
    move_items,
    new_parents,
)
from sbmlimits.inference.blocks._partitions import merged, of_groups, renumbered

_CUT_RATIO = 1.3
_QUICK = np.array([0.7, 0.0, 0.0])  # the temperatures at which items move
_CAREFUL = np.append(np.linspace(2, 0.2, 12), np.zeros(3))
_USUAL_FORESIGHT, _MOST_FORESIGHT = 1.1, 1.5


class LevelBuilder:
    """Refining can make a worse cut the best, so one that is `exploring` blurs its choices, and refines for longer."""

    def __init__(self, table: np.ndarray, edges: int, rng: np.random.Generator, exploring: bool = False) -> None:
        self.table, self.edges, self.rng, self.exploring = table, edges, rng, exploring
        self.foresight = max(rng.uniform(-0.3, _MOST_FORESIGHT), 0.0) if exploring else _USUAL_FORESIGHT

    def levels(self, links: Links, sides: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each in turn: merge its items into a tree, cut that where its shortest hierarchy would, and refine."""
        levels: list[np.ndarray] = []
        while len(sides) > 2 and (labels := self._cut_tree(links, sides)) is not None:
            levels.append(self._refined(links, sides, labels))
            links, sides = contracted(links, levels[-1]), of_groups(sides, levels[-1])
        return tuple(levels)

    def _state(self, links: Links, sides: np.ndarray, labels: np.ndarray) -> Parents:
        between = contracted(links, labels)
        return new_parents(self.table, between, np.bincount(labels), of_groups(sides, labels), self.foresight)

    def _refined(self, links: Links, sides: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The labels after the items have moved between their parents."""
        heat, moved = _CAREFUL if self.exploring else _QUICK, labels.copy()
        noise = self.rng.gumbel(size=(len(heat), len(labels), CANDIDATES + 1)) * heat[:, None, None]
        move_items(links, self._state(links, sides, labels), moved, noise)
        return moved

    def _first_parents(self, links: Links, sides: np.ndarray) -> np.ndarray:
        """A parent for each item or, if they are too many, for each run of related ones."""
        if len(sides) <= MOST_PARENTS:
            return np.arange(len(sides), dtype=np.int32)
        order = related_order(links, self.rng)
        place = np.argsort(order[np.argsort(sides[order], kind="stable")])
        return self._refined(links, sides, renumbered(2 * (place * (MOST_PARENTS - 1) // len(sides)) + sides))

    def _cut_tree(self, links: Links, sides: np.ndarray) -> np.ndarray | None:
        """Each item's parent, or None if the hierarchy is shortest with no further level."""
        start, items, fewest = self._first_parents(links, sides), len(sides), 1 + int(sides.max())
        sizes = np.bincount(start)
        steps = np.arange(math.ceil(math.log(len(sizes) / fewest, _CUT_RATIO)) + 1) + self.exploring * self.rng.random()
        cuts = np.unique([items, *np.maximum(len(sizes) / _CUT_RATIO**steps, fewest).astype(np.int64)])[::-1].copy()
        children, costs = np.zeros((len(cuts), len(sizes)), np.int64), np.full((len(cuts), len(cuts)), np.inf)
        children[0], pairs, scratch = sizes, np.empty((len(sizes) - fewest, 2), np.int64), np.empty((4, len(sizes)))
        merge_parents(self._state(links, sides, start), self.edges, cuts, children, pairs, costs, scratch)
        from_here = np.zeros(len(cuts))  # the shortest length of all levels above each cut
        for cut in reversed(range(len(cuts))):
            totals = costs[cut] + from_here
            from_here[cut] = totals.min()
        chosen = int((totals - self.exploring * math.sqrt(items) * self.rng.gumbel(size=len(cuts))).argmin())
        return merged(start, pairs[: len(sizes) - cuts[chosen]]) if chosen else None
