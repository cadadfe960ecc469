"""Building the levels above a partition, from the links between its blocks."""

import math

import numpy as np

from sbmlimits.inference.blocks._links import Links, contracted, related_order
from sbmlimits.inference.blocks._parents import CANDIDATES, MOST_PARENTS, merge_parents, move_items, new_parents
from sbmlimits.inference.blocks._partitions import merged, of_groups, renumbered

_CUT_RATIO = 1.3
_QUICK = np.array([0.7, 0.0, 0.0])  # the temperatures at which items move
_CAREFUL = np.append(np.linspace(2, 0.2, 12), np.zeros(3))


def build_levels(
    table: np.ndarray, links: Links, sides: np.ndarray, edges: int, rng: np.random.Generator, exploring: bool = False
) -> tuple[np.ndarray, ...]:
    """Each level in turn: merge its items into a tree, cut it where the shortest hierarchy in it would, and refine.

    Refining can make a worse cut the best, so when `exploring` the cuts are blurred, and the items move for longer.
    """
    levels: list[np.ndarray] = []
    while len(sides) > 2:
        start = _first_parents(table, links, sides, rng)
        labels = _cut_tree(table, links, sides, edges, start, rng if exploring else None)
        if labels is None:
            break
        levels.append(_refined(table, links, sides, labels, _CAREFUL if exploring else _QUICK, rng))
        links, sides = contracted(links, levels[-1]), of_groups(sides, levels[-1])
    return tuple(levels)


def _refined(
    table: np.ndarray, links: Links, sides: np.ndarray, labels: np.ndarray, heat: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The labels after the items have moved between their parents."""
    parents = new_parents(table, contracted(links, labels), np.bincount(labels), of_groups(sides, labels))
    labels = labels.copy()
    move_items(links, parents, labels, rng.gumbel(size=(len(heat), len(labels), CANDIDATES + 1)) * heat[:, None, None])
    return labels


def _first_parents(table: np.ndarray, links: Links, sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A parent for each item or, if they are too many, for each run of related ones."""
    if len(sides) <= MOST_PARENTS:
        return np.arange(len(sides), dtype=np.int32)
    order = related_order(links, rng)
    place = np.argsort(order[np.argsort(sides[order], kind="stable")])
    return _refined(
        table, links, sides, renumbered(2 * (place * (MOST_PARENTS - 1) // len(sides)) + sides), _QUICK, rng
    )


def _cut_tree(
    table: np.ndarray, links: Links, sides: np.ndarray, edges: int, start: np.ndarray, blur: np.random.Generator | None
) -> np.ndarray | None:
    """Each item's parent, or None if the hierarchy is shortest with no further level."""
    sizes, items, fewest = np.bincount(start), len(start), 1 + int(sides.max())
    steps = np.arange(math.ceil(math.log(len(sizes) / fewest, _CUT_RATIO)) + 1) + (blur.random() if blur else 0)
    cuts = np.unique([items, *np.maximum(len(sizes) / _CUT_RATIO**steps, fewest).astype(np.int64)])[::-1].copy()
    children, costs = np.zeros((len(cuts), len(sizes)), np.int64), np.full((len(cuts), len(cuts)), np.inf)
    children[0], pairs = sizes, np.empty((len(sizes) - fewest, 2), np.int64)
    parents = new_parents(table, contracted(links, start), sizes, of_groups(sides, start))
    merge_parents(parents, edges, cuts, children, pairs, costs, np.empty((4, len(sizes))))
    from_here = np.zeros(len(cuts))  # the shortest length of all levels above each cut
    for cut in reversed(range(len(cuts))):
        totals = costs[cut] + from_here
        from_here[cut] = totals.min()
    chosen = int((totals - (math.sqrt(items) * blur.gumbel(size=len(cuts)) if blur else 0)).argmin())
    return merged(start, pairs[: len(sizes) - cuts[chosen]]) if chosen else None
