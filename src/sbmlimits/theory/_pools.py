"""The kernels of population dynamics. Logarithms are to base 2, and arrays have a row for each class.

Sixteen members take their j-th neighbours from sixteen consecutive places of a shuffled pool, so a message costs a
sixteenth of a vector addition for each class, and one random number serves sixteen messages.
"""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.simd import (
    LANES,
    accumulate,
    exp2,
    fma,
    load,
    load_from,
    log2,
    spread,
    store,
    where_positive,
)

FLOOR = 60.0  # no belief is below 2^-FLOOR
DOUBT, EQUIVOCATION = range(2)


@kernel(inline="always")
def _next(seed: np.uint64) -> np.uint64:
    return seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's generator


@kernel(inline="always")
def _below(seed: np.uint64, stop: int) -> np.int64:
    return np.int64(((seed >> np.uint64(32)) * np.uint64(stop)) >> np.uint64(32))


@kernel
def stratify(weights: np.ndarray, offset: float, chosen: np.ndarray) -> None:
    """Systematic sampling: `chosen` becomes sorted indices, each as often as its weight asks to within one."""
    total = 0.0
    for weight in weights:
        total += weight
    scale, last, reached = len(chosen) / total, len(chosen) - 1, offset
    chosen[:] = 0
    for index in range(len(weights)):
        first = int(reached)
        reached += weights[index] * scale
        if first <= last and weights[index] > 0:
            chosen[first] = index
    for place in range(1, len(chosen)):
        chosen[place] = max(chosen[place], chosen[place - 1])


@kernel
def deal(table: np.ndarray, chosen: np.ndarray, order: np.ndarray, shift: np.ndarray, pool: np.ndarray) -> None:
    """The `chosen` columns of `table`, less `shift`, in shuffled `order`. The pool's end repeats its start."""
    for s in range(len(pool)):
        row, source, less = pool[s], table[s], np.float32(shift[s])
        for place in range(len(chosen)):
            row[place] = source[np.uint32(chosen[np.uint32(order[place])])] - less
        row[len(chosen) :] = row[:LANES]


@kernel
def deal_alike(rates: np.ndarray, logs: np.ndarray, order: np.ndarray, seed: np.uint64, pool: np.ndarray) -> None:
    """For classes that are all alike: each message's receiver is in a class drawn by `rates`, renamed class 0."""
    groups, size = rates.shape
    levels, drawn = np.empty(size, np.float32), np.zeros(size, np.int32)
    for member in range(size):  # evenly spread, as members are sorted by degree
        levels[member] = np.float32(np.uint32((seed >> np.uint64(32)) + np.uint64(member * 2654435769))) * np.float32(
            groups / 2**32
        )
    for s in range(groups - 1):
        for member in range(size):
            levels[member] -= rates[s, member]
            drawn[member] += levels[member] >= 0
    for place in range(size):
        sender, seed = np.uint32(order[place]), _next(seed)
        receiver, other = drawn[sender], _below(seed, groups - 1)
        pool[0, place] = logs[np.uint32(receiver), sender]
        for s in range(1, groups):
            other = np.int64(0) if other == groups - 2 else other + 1
            pool[s, place] = logs[np.uint32(other + (other >= receiver)), sender]
    for s in range(groups):
        pool[s, size:] = pool[s, :LANES]


@kernel
def grow(
    pools: np.ndarray,
    degrees: np.ndarray,
    by_degree: np.ndarray,
    means: np.ndarray,
    mixing: np.ndarray,
    normals: np.ndarray,
    seed: np.uint64,
    first: int,
    beliefs: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The beliefs of new members of one class, from the block `first` on, and their summed doubt and equivocation.

    A member's log belief is `means` + `mixing` z + `by_degree`, one entry of each side pool, and `degrees` entries of
    the last pool, which holds the messages.
    """
    sides, groups, stride = len(pools) - 1, len(means), pools.shape[2]
    blocks, size = beliefs.shape[1] // LANES, len(degrees)
    offsets, noise = np.empty(sides + degrees[-1], np.int64), np.empty((groups, LANES), np.float32)
    logits, counts = np.zeros((groups, LANES), np.float32), np.empty(LANES, np.float32)
    for block in range(size // LANES):
        fewest, most = sides + degrees[block * LANES], sides + degrees[block * LANES + LANES - 1]
        for j in range(most):
            seed = _next(seed)
            offsets[j] = min(j, sides) * groups * stride + _below(seed, size)
        for s in range(len(mixing)):
            seed = _next(seed)
            store(noise, s, load_from(normals, _below(seed, len(normals) - LANES)))
        for lane in range(LANES if most > fewest else 0):
            counts[lane] = sides + degrees[block * LANES + lane]
        for s in range(len(by_degree)):
            for lane in range(LANES):
                logits[s, lane] = by_degree[s, degrees[block * LANES + lane]]
        largest = spread(-np.inf)
        for s in range(groups):
            logit = load(logits, s) + means[s] if len(by_degree) else spread(means[s])
            for r in range(len(mixing)):
                if mixing[s, r] != 0:
                    logit = fma(mixing[s, r], load(noise, r), logit)
            for j in range(fewest):
                logit += load_from(pools, offsets[j] + s * stride)
            for j in range(fewest, most):
                logit += where_positive(load(counts, 0) - float(j), load_from(pools, offsets[j] + s * stride), 0.0)
            store(logits, s, logit)
            largest = max(largest, logit)
        total, mean_gap = spread(0.0), spread(0.0)
        for s in range(groups):
            gap = max(load(logits, s) - largest, -FLOOR)
            odds = exp2(gap)
            store(logits, s, odds)
            total, mean_gap = total + odds, fma(odds, gap, mean_gap)
        scale = 1.0 / total
        for s in range(groups):
            store(beliefs, s * blocks + first + block, load(logits, s) * scale)
        accumulate(sums, DOUBT, max(1.0 - scale, 0.0))
        accumulate(sums, EQUIVOCATION, log2(total) - mean_gap * scale)


@kernel
def emit(
    beliefs: np.ndarray, coupling: np.ndarray, alike: bool, first: int, rates: np.ndarray, logs: np.ndarray
) -> None:
    """The messages `coupling` @ beliefs and their logarithms, into the columns from the block `first` on."""
    groups, blocks, stride = len(beliefs), beliefs.shape[1] // LANES, rates.shape[1] // LANES
    for s in range(groups):
        for block in range(blocks):
            if alike:
                own = load(beliefs, s * blocks + block)
                rate = fma(coupling[0, 0], own, coupling[0, 1] * (1.0 - own))
            else:
                rate = spread(0.0)
                for r in range(groups):
                    rate = fma(coupling[s, r], load(beliefs, r * blocks + block), rate)
            rate = max(rate, 2.0**-24)
            store(rates, s * stride + first + block, rate)
            store(logs, s * stride + first + block, log2(rate))
