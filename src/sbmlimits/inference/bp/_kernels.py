"""The two halves of an iteration, for any number of classes and, faster, for two. Each works on a range of slices.

`collect` turns the neighbours' beliefs into each node's evidence, log2 of the product of its incoming messages.
`believe` turns evidence into beliefs.

There is no index of reverse edges. With f(x)_s = sum_r c_sr x_r, the message from j to i is

    m_ji(t + 1) = f(b_j(t) / m_ij(t)),   m_ij(t) = f(b_i(t - 1) / m_ji(t - 1)),

so node i recomputes what it sent from what it holds, and the only random access is to b_j(t). `messages` enters as
m(t - 1) and leaves as m(t + 1). `sent_with` is the c that made m(t), as the neighbour sees it; all ones makes m(t) say
nothing. A directed graph is collected twice, over out-neighbours with c and over in-neighbours with its transpose.

An affinity that is one constant off its diagonal makes f linear in the classes (`planted`):
f(x)_s = c_ss x_s + c_01 sum_(r != s) x_r. That sum is taken from both ends, since the total minus x_s would lose every
digit where x_s is nearly all of it.

Nothing overflows: affinities lie in [LEAST_AFFINITY, 1], beliefs are at least 2^-RANGE, and a product of messages
is kept as a mantissa and an exponent.
"""

from typing import Any

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.bp.slices import LOOKAHEAD
from sbmlimits.simd import (
    LANES,
    TILE,
    accumulate,
    exp2,
    fma,
    gather,
    gather_tile,
    load,
    load_tile,
    log2,
    prefetch,
    split,
    spread,
    store,
    store_tile,
    stream,
    where_positive,
)

LEAST_AFFINITY = 2.0**-24
RANGE = 60.0
_CACHED_NODES = 2**20  # up to here, prefetching one float for each neighbour costs more than it saves
_STREAM = 32  # rows ahead; random reads keep the processor from fetching even the sequential ones in time
_SLICES_AHEAD = 8
_RUN = 16  # slices summed in single precision, before the sum joins one in double precision
SCRATCH_ROWS = 6  # for each class
# What `believe` sums for each class, over nodes of weight w and belief b: b, w b and w |change in b|.
SHARE, MASS, CHANGE = range(3)


@kernel(inline="always")
def _product(matrix: np.ndarray, s: int, scratch: np.ndarray, first: int) -> Any:
    """Entry s of `matrix` times the vector in the rows of `scratch` from `first` on."""
    total = spread(0.0)
    for r in range(len(matrix)):
        total = fma(matrix[s, r], load(scratch, first + r), total)
    return total


@kernel
def collect(
    first: int,
    stop: int,
    starts: np.ndarray,
    neighbours: np.ndarray,
    degrees: np.ndarray,
    sent_with: np.ndarray,
    affinity: np.ndarray,
    planted: bool,
    earlier: np.ndarray,
    beliefs: np.ndarray,
    messages: np.ndarray,
    gain: float,
    keep: float,
    evidence: np.ndarray,
    scratch: np.ndarray,
    tallies: tuple[np.ndarray, np.ndarray] | None,
) -> None:
    """The evidence becomes `gain` times the fresh one plus `keep` times the old.

    `tallies` is (pairs, energy), or None for a kernel without them, whose loop fits the registers better. Unless
    `pairs` is empty, pairs[r, s] c_rs gains each edge's probability of joining class r to class s. Unless `energy` is
    empty, it gains log2(m_ji,0^2 / Z_ij), where Z_ij is c averaged over the edge's two cavity beliefs.
    """
    groups, width = len(affinity), beliefs.shape[1]
    own, mine, theirs, others, mantissas, exponents = 0, width, 2 * width, 3 * width, 4 * width, 5 * width
    ahead = 1 + (LOOKAHEAD - 1) * TILE // width
    sent_between, between = sent_with[0, -1], affinity[0, -1]
    for block in range(first, stop):
        for s in range(0, width, TILE):
            load_tile(earlier, block, width, s, scratch, own + s)
        for s in range(groups):
            stream(earlier, (block + 1) * width + s)
            stream(evidence, block * groups + s)
            store(scratch, mantissas + s, spread(1.0))
            store(scratch, exponents + s, spread(0.0))
        remaining = load(degrees, block)
        for row in range(starts[block], starts[block + 1]):
            stream(neighbours, row + _STREAM)
            if LANES % width and width % LANES:  # a node's beliefs may end on a further cache line
                prefetch(beliefs, neighbours, row + ahead, width, width - 1)
            for s in range(0, width, TILE):
                if s % LANES == 0:
                    prefetch(beliefs, neighbours, row + ahead, width, s)
                gather_tile(beliefs, neighbours, row, width, s, scratch, theirs + s)
            held = spread(0.0)
            for s in range(groups):
                cavity = load(scratch, own + s) / load(messages, row * groups + s)
                store(scratch, mine + s, cavity)
                store(scratch, others + s, held)
                held += cavity
            later, total = spread(0.0), spread(0.0)
            for s in range(groups - 1, -1, -1):
                stream(messages, (row + 2) * groups - s + _STREAM)
                if planted:
                    sent = fma(
                        sent_with[s, s], load(scratch, mine + s), sent_between * (load(scratch, others + s) + later)
                    )
                    later += load(scratch, mine + s)
                else:
                    sent = _product(sent_with, s, scratch, mine)
                cavity = load(scratch, theirs + s) / sent
                store(scratch, theirs + s, cavity)
                store(scratch, others + s, total)
                total += cavity
            scale, both, before = 1.0 / total, spread(0.0), spread(0.0)
            for s in range(groups):
                if planted:
                    message = fma(
                        affinity[s, s], load(scratch, theirs + s), between * (load(scratch, others + s) + before)
                    )
                    before += load(scratch, theirs + s)
                else:
                    message = _product(affinity, s, scratch, theirs)
                both = fma(message, load(scratch, mine + s), both)
                message = where_positive(remaining, message * scale, 1.0)
                store(messages, row * groups + s, message)
                mantissa, exponent = split(load(scratch, mantissas + s) * message)
                store(scratch, mantissas + s, mantissa)
                store(scratch, exponents + s, load(scratch, exponents + s) + exponent)
            if tallies is not None:
                pairs, energy = tallies
                for s in range(len(pairs)):
                    weight = where_positive(remaining, load(scratch, mine + s) / both, 0.0)
                    for r in range(groups):
                        accumulate(pairs, s * groups + r, weight * load(scratch, theirs + r))
                if len(energy):
                    to_first = load(messages, row * groups)
                    ratio = to_first * to_first * (held / (both * scale))
                    accumulate(energy, 0, where_positive(remaining, log2(ratio), 0.0))
            remaining = remaining - 1.0
        # Only differences between classes matter, and small numbers keep more of their digits.
        largest = load(scratch, exponents)
        for s in range(groups):
            largest = max(largest, load(scratch, exponents + s))
        for s in range(groups):
            fresh = load(scratch, exponents + s) - largest + log2(load(scratch, mantissas + s))
            store(evidence, block * groups + s, gain * fresh + keep * load(evidence, block * groups + s))


@kernel(inline="always")
def _odds(
    block: int,
    weight: Any,
    evidence: np.ndarray,
    side: np.ndarray,
    prior: np.ndarray,
    field: np.ndarray,
    scratch: np.ndarray,
) -> tuple[Any, Any]:
    """Put a slice's beliefs over their largest in the first rows of `scratch`. Returns log2 of that, and their sum."""
    largest, total = spread(-np.inf), spread(0.0)
    for s in range(len(field)):
        at = block * len(field) + s
        logit = load(evidence, at) + weight * field[s] + load(side, at) + prior[s]
        store(scratch, s, logit)
        largest = max(largest, logit)
    for s in range(len(field)):
        stream(evidence, (block + 1) * len(field) + s)
        stream(side, (block + 1) * len(field) + s)
        odds = exp2(max(load(scratch, s) - largest, -RANGE))
        store(scratch, s, odds)
        total += odds
    return largest, total


@kernel
def believe(
    first: int,
    stop: int,
    evidence: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    field: np.ndarray,
    earlier: np.ndarray,
    beliefs: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """b_s is proportional to 2^(evidence_s + side_s + prior_s + weight field_s)."""
    groups, width = len(field), beliefs.shape[1]
    sums[:] = 0
    for block in range(first, stop):
        weight = load(weights, block)
        _, total = _odds(block, weight, evidence, side, prior, field, scratch)
        scale = 1.0 / total
        for s in range(0, width, TILE):
            load_tile(earlier, block, width, s, scratch, width + s)
        for s in range(groups):
            stream(earlier, (block + 1) * width + s)
            stream(beliefs, (block + 1) * width + s)
            belief = load(scratch, s) * scale
            step = belief - load(scratch, width + s)
            store(scratch, s, belief)
            accumulate(sums, MASS * groups + s, weight * belief)
            accumulate(sums, SHARE * groups + s, where_positive(weight, belief, 0.0))
            accumulate(sums, CHANGE * groups + s, weight * max(step, 0.0 - step))
        for s in range(0, width, TILE):
            store_tile(beliefs, block, width, s, scratch, s)


@kernel
def sum_nodes(
    evidence: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    field: np.ndarray,
    is_node: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum each class's beliefs and, in the last row, log2 of their normaliser with class 0's evidence taken as 0."""
    groups, slices = len(field), len(weights) // LANES
    for block in range(slices):
        largest, total = _odds(block, load(weights, block), evidence, side, prior, field, scratch)
        counted = load(is_node, block)
        for s in range(groups):
            accumulate(sums, s, counted * load(scratch, s) / total)
        accumulate(sums, groups, counted * (largest - load(evidence, block * groups) + log2(total)))


@kernel
def collect_two(
    first: int,
    stop: int,
    starts: np.ndarray,
    neighbours: np.ndarray,
    degrees: np.ndarray,
    sent_with: np.ndarray,
    affinity: np.ndarray,
    planted: bool,
    earlier: np.ndarray,
    beliefs: np.ndarray,
    messages: np.ndarray,
    gain: float,
    keep: float,
    evidence: np.ndarray,
    scratch: np.ndarray,
    tallies: tuple[np.ndarray, np.ndarray] | None,
) -> None:
    """`collect` with each belief and message as one number, its odds of class 1. Class 0's evidence stays 0."""
    a00, a01, a10, a11 = sent_with[0, 0], sent_with[0, 1], sent_with[1, 0], sent_with[1, 1]
    c00, c01, c10, c11 = affinity[0, 0], affinity[0, 1], affinity[1, 0], affinity[1, 1]
    theirs = gather(beliefs, neighbours, starts[first], 1, 0)  # a row ahead, so that no step waits for it
    for block in range(first, stop):
        own, remaining = load(earlier, block), load(degrees, block)
        mantissa, exponents = spread(1.0), spread(0.0)
        if len(beliefs) > _CACHED_NODES:
            stream(earlier, block + _SLICES_AHEAD)
            stream(degrees, block + _SLICES_AHEAD)
            stream(evidence, 2 * (block + _SLICES_AHEAD) + 1)
        for row in range(starts[block], starts[block + 1]):
            stream(neighbours, row + _STREAM)
            stream(messages, row + _STREAM)
            if len(beliefs) > _CACHED_NODES:
                prefetch(beliefs, neighbours, row + LOOKAHEAD, 1, 0)
            # Both cavity beliefs are left as unnormalised pairs, (held, own) and (zero, one), to save divisions.
            held = load(messages, row)
            zero = fma(a10, held, a11 * own)
            one = fma(a00, held, a01 * own) * theirs
            theirs = gather(beliefs, neighbours, row + 1, 1, 0)
            message = where_positive(remaining, fma(c10, zero, c11 * one) / fma(c00, zero, c01 * one), 1.0)
            store(messages, row, message)
            mantissa, exponent = split(mantissa * message)
            exponents += exponent
            if tallies is not None:
                pairs, energy = tallies
                scale = 1.0 / (c00 * zero + c01 * one)
                weight = where_positive(remaining, 1.0 / (held + own * message), 0.0)
                if len(pairs):
                    accumulate(pairs, 0, weight * held * (zero * scale))
                    accumulate(pairs, 1, weight * held * (one * scale))
                    accumulate(pairs, 2, weight * own * (zero * scale))
                    accumulate(pairs, 3, weight * own * (one * scale))
                if len(energy):
                    ratio = weight * (held + own) / (scale * (zero + one))
                    accumulate(energy, 0, where_positive(remaining, log2(ratio), 0.0))
            remaining = remaining - 1.0
        fresh = exponents + log2(mantissa)
        store(evidence, 2 * block + 1, fma(gain, fresh, keep * load(evidence, 2 * block + 1)))


@kernel
def believe_two(
    first: int,
    stop: int,
    evidence: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    field: np.ndarray,
    earlier: np.ndarray,
    beliefs: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`believe` with each belief as its odds of class 1."""
    tilt, bias = field[1] - field[0], prior[1] - prior[0]
    sums[:] = 0
    for run in range(first, stop, _RUN):
        end = min(run + _RUN, stop)
        for block in range(run, end):  # in two loops, the chains of steps are short enough for several to overlap
            stream(side, 2 * block + _STREAM)
            stream(side, 2 * block + _STREAM + 1)
            stream(weights, block + _STREAM)
            seen = load(side, 2 * block + 1) - load(side, 2 * block)
            logit = load(evidence, 2 * block + 1) + fma(load(weights, block), tilt, bias) + seen
            store(beliefs, block, exp2(min(max(logit, -RANGE), RANGE)))
        share_0 = share_1 = mass_0 = mass_1 = change = spread(0.0)
        for block in range(run, end):
            weight, odds, before = load(weights, block), load(beliefs, block), load(earlier, block)
            zero = where_positive(weight, 1.0 / (1.0 + odds), 0.0)
            share_0, share_1 = share_0 + zero, fma(zero, odds, share_1)
            mass_0, mass_1 = fma(weight, zero, mass_0), fma(weight * zero, odds, mass_1)
            step = weight * zero * (odds - before) / (1.0 + before)
            change += max(step, 0.0 - step)
        for s, (share, mass) in enumerate(((share_0, mass_0), (share_1, mass_1))):
            accumulate(sums, 2 * SHARE + s, share)
            accumulate(sums, 2 * MASS + s, mass)
            accumulate(sums, 2 * CHANGE + s, change)


@kernel
def update_field(coupling: np.ndarray, mass: np.ndarray, damping: float, field: np.ndarray) -> None:
    """Move the field towards -coupling @ mass, shifted so that its largest is 0."""
    felt = np.zeros(len(mass))
    for s in range(len(mass)):
        for r in range(len(mass)):
            felt[s] += coupling[s, r] * mass[r]
    least = felt.min()
    for s in range(len(mass)):
        field[s] = damping * field[s] + (1 - damping) * (least - felt[s])


@kernel
def add_parts(sums: np.ndarray, n: int, means: np.ndarray) -> float:
    """The means over nodes of what `believe` summed for each part. Returns the change over all classes."""
    for what, s in np.ndindex(means.shape):
        total = 0.0
        for part in range(len(sums)):
            for lane in range(LANES):
                total += sums[part, what, s, lane]
        means[what, s] = total / n
    return means[CHANGE].sum()
