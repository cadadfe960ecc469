"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on the features as they were given.

They find what no weighted sum does: one column among hundreds, a threshold, a missing value, an interaction. A labelled
node hears only the trees that were grown without it. One kernel grows all of them in the time that a library takes to
set up a few.
"""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.labelling._noise import Labels

_TREES, _BAG = 64, 2 / 3  # and the share of the labels that each is grown on
_MOST_LABELS, _MOST_COLUMNS = 3000, 1000
_LEAF, _FEWEST_TRIES = 3, 8  # labels, and random cuts at a fork


def forest(columns: np.ndarray, labels: Labels, rng: np.random.Generator) -> np.ndarray:
    """P(class) - its frequency, by node and class. No labelled node's forecast has seen its own label."""
    used = labels[:_MOST_LABELS]
    size = max(int(_BAG * len(used)), 1)
    bags = rng.permuted(np.tile(np.arange(len(used)), (_TREES, 1)), axis=1)[:, :size].copy()
    cuts = np.zeros((_TREES, 2 * size // _LEAF + 1), np.float32)
    forks = np.zeros((*cuts.shape, 2), np.uint32)
    leaves = np.zeros((*cuts.shape, labels.groups), np.float32)
    _grow(np.ascontiguousarray(columns[used.nodes].T), used.classes, bags, rng.integers(2**32), forks, cuts, leaves)
    deaf, result = np.zeros(len(columns), np.uint64), np.zeros((len(columns), labels.groups), np.float32)
    for tree, bag in enumerate(bags):
        deaf[used.nodes[bag]] |= np.uint64(1 << tree)
    _vote(columns, deaf, forks, cuts, leaves, result)
    return result


@kernel
def _grow(
    values: np.ndarray,
    classes: np.ndarray,
    bags: np.ndarray,
    seed: int,
    forks: np.ndarray,
    cuts: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """A fork holds its column and its first child, to which values up to its cut go. NaN goes to the second."""
    np.random.seed(seed)  # noqa: NPY002  (numba's own generator, one for each thread)
    width, groups = len(values), leaves.shape[2]
    spans, total, left = np.empty((cuts.shape[1], 2), np.int64), np.empty(groups, np.int64), np.empty(groups, np.int64)
    for tree in range(len(bags)):
        bag, at, count = bags[tree], 0, 1
        spans[0, 0], spans[0, 1] = 0, len(bag)
        while at < count:
            members, best = bag[spans[at, 0] : spans[at, 1]], 1e-9
            total[:] = 0
            for member in members:
                total[classes[member]] += 1
            for s in range(groups):
                leaves[tree, at, s] = total[s] / len(members)
            tries = max(_FEWEST_TRIES, min(width, _MOST_COLUMNS) * len(members) // len(bag))
            first = np.random.randint(width)  # noqa: NPY002
            for attempt in range(tries if 2 * _LEAF <= len(members) > total.max() else 0):
                column = (first + attempt) % width
                cut = values[column, members[np.random.randint(len(members))]]  # noqa: NPY002
                cut, size, gain = np.inf if np.isnan(cut) else cut, 0, 0.0
                left[:] = 0
                for member in members:
                    goes = values[column, member] <= cut
                    left[classes[member]] += goes
                    size += goes
                if _LEAF <= size <= len(members) - _LEAF:
                    for s in range(groups):  # the fall in Gini's impurity
                        gain += (left[s] - total[s] * size / len(members)) ** 2 / (size * (len(members) - size))
                    if gain > best:
                        best, forks[tree, at, 0], forks[tree, at, 1], cuts[tree, at] = gain, column, count, cut
            if forks[tree, at, 1]:
                size = 0
                for k in range(len(members)):
                    if values[forks[tree, at, 0], members[k]] <= cuts[tree, at]:
                        members[size], members[k], size = members[k], members[size], size + 1
                spans[count, 0], spans[count + 1, 1] = spans[at, 0], spans[at, 1]
                spans[count, 1] = spans[count + 1, 0] = spans[at, 0] + size
                count += 2
            at += 1


@kernel
def _vote(
    columns: np.ndarray, deaf: np.ndarray, forks: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, result: np.ndarray
) -> None:
    """The mean over trees of a node's leaf less the root, but for the trees whose bits are set in `deaf`."""
    places = np.empty(len(forks), np.uint32)
    for node in range(len(columns)):
        row, moving, heard = columns[node], 1, 0
        places[:] = 0
        while moving:  # all trees step together, so that none waits for its last step
            moving = 0
            for tree, at in enumerate(places):
                child = forks[tree, at, 1]
                onward = child + (not row[forks[tree, at, 0]] <= cuts[tree, at])
                places[tree], moving = at + (onward - at) * (child > 0), moving | child
        for tree, at in enumerate(places):
            if not deaf[node] >> np.uint64(tree) & np.uint64(1):
                heard += 1
                for s in range(result.shape[1]):
                    result[node, s] += leaves[tree, at, s] - leaves[tree, 0, s]
        for s in range(result.shape[1]):
            result[node, s] /= max(heard, 1)
