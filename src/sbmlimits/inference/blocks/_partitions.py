"""Partitions as arrays of group numbers, which start at 0 and skip none."""

from typing import Any, NamedTuple

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._options import INLINED


class Partition(NamedTuple):
    """The nodes' blocks, the parents on each higher level, and the length less a constant of the graph."""

    length: float
    groups: int
    blocks: np.ndarray
    parents: tuple[np.ndarray, ...] = ()


def shortest(*partitions: Partition) -> Partition:
    return min(partitions, key=lambda partition: partition.length)


def merged(blocks: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The blocks after these merges."""
    into = np.arange(int(blocks.max()) + 1)
    for emptied, kept in pairs[::-1].tolist():
        into[emptied] = into[kept]
    return renumbered(into).take(blocks)


def renumbered(blocks: np.ndarray) -> np.ndarray:
    """The same partition, with no number skipped."""
    return (np.cumsum(np.bincount(blocks) > 0) - 1).astype(np.int32).take(blocks)


def of_groups(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each group, the value that all its items have."""
    shared = np.zeros(int(labels.max()) + 1, values.dtype)
    shared[labels] = values
    return shared


def regrouped(partition: Partition, blocks: np.ndarray) -> tuple[np.ndarray, ...]:
    """The partition's higher levels over other blocks, each of which lies within one of its parents."""
    if not partition.parents:
        return ()
    parents = of_groups(partition.parents[0].take(partition.blocks), blocks), *partition.parents[1:]
    if len(parents[0]) > parents[0].max() + 1:
        return parents
    return (parents[1][parents[0]], *parents[2:]) if len(parents) > 1 else ()  # a level of only children says nothing


def largest_first(partition: Partition) -> list[np.ndarray]:
    """Its levels, each numbered by falling number of nodes."""
    levels = [partition.blocks, *partition.parents]
    sizes: Any = None
    for depth in range(len(levels)):
        sizes = np.bincount(levels[depth], sizes)
        order = np.argsort(-sizes, kind="stable")
        levels[depth], sizes = np.argsort(order).astype(np.int32).take(levels[depth]), sizes[order]
        if depth + 1 < len(levels):
            levels[depth + 1] = levels[depth + 1][order]
    return levels


@kernel(**INLINED)
def least_at(values: np.ndarray) -> int:
    """`np.argmin`, which would allocate."""
    best = 0
    for i in range(len(values)):
        if values[i] < values[best]:
            best = i
    return best
