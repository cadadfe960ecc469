"""The terms of the description length that belong to one block, or to one pair of blocks."""

import math
from typing import NamedTuple

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._integer_partitions import quick_log_q
from sbmlimits.inference.blocks._options import CALLED, INLINED, LEAN

LN2 = math.log(2)
UNWEIGHTED, BERNOULLI, GEOMETRIC, EXPONENTIAL, NORMAL = range(5)  # the law of the weights between two blocks
LEAST_TABLED = 256  # Stirling's series takes over past the table, and is exact to rounding from here


class Terms(NamedTuple):
    """The criterion."""

    f: np.ndarray  # F(0), F(1), ...: ln x!, or its Stirling form x ln x - x
    exact_q: np.ndarray
    grid_q: np.ndarray
    degree_corrected: bool
    microcanonical: bool
    law: int
    normalisers: np.ndarray  # for each number of weights, the part of their length that depends on nothing else


@kernel(**INLINED)
def own_length(terms: Terms, directions: int, size: int, out_sum: int, in_sum: int) -> float:
    """The terms that depend on one block's size and degree sums alone."""
    f = terms.f
    if not terms.degree_corrected:
        return (out_sum + in_sum) * math.log(size) - (f[size] if terms.microcanonical else 0.0)
    length = f[out_sum] + f[in_sum]
    if terms.microcanonical:
        length += quick_log_q(out_sum, size, terms.exact_q, terms.grid_q, f)
        if directions == 2:
            length += quick_log_q(in_sum, size, terms.exact_q, terms.grid_q, f) + f[size]
    return length


@kernel(**INLINED)
def inside_term(f: np.ndarray, directions: int, count: int) -> float:
    """F for a diagonal entry, which counts an undirected edge twice."""
    return f[count] if directions == 2 else f[count >> 1] + (count >> 1) * LN2


@kernel(**CALLED)
def _stirling(x: float) -> float:
    return (x + 0.5) * math.log(x) - x + 0.5 * math.log(2 * math.pi) + (1 - 1 / (30.0 * x * x)) / (12.0 * x)


@kernel(**INLINED)
def log_factorial(table: np.ndarray, x: int) -> float:
    return table[np.uint64(x)] if x < len(table) else _stirling(float(x))


@kernel(**INLINED)
def slots_between(size: int, other_size: int, unordered: bool) -> int:
    """The pairs of children of two parents; `unordered` for one parent with itself in an undirected graph."""
    return size * (size + 1) >> 1 if unordered else size * other_size


@kernel(**INLINED)
def spread_length(table: np.ndarray, slots: int, edges: int) -> float:
    """ln ((slots, edges)): how the edges between two parents are spread over the pairs of their children."""
    if edges == 0:
        return 0.0
    return log_factorial(table, slots + edges - 1) - log_factorial(table, edges) - log_factorial(table, slots - 1)


@kernel(**LEAN)
def sum_spread_lengths(
    table: np.ndarray, sizes: np.ndarray, other_sizes: np.ndarray, unordered: np.ndarray, edges: np.ndarray
) -> float:
    total = 0.0
    for i in range(len(edges)):
        total += spread_length(table, slots_between(sizes[i], other_sizes[i], unordered[i]), edges[i])
    return total


@kernel(**LEAN)
def grouping_length(items: int, groups: int) -> float:
    """ln C + ln binom(C - 1, B - 1) + ln C!: the prior of a partition, but for -sum ln n_r!."""
    return 2 * math.lgamma(items + 1) - math.lgamma(groups) - math.lgamma(items - groups + 1)


@kernel(**LEAN)
def top_length(groups: int, edges: int, directed: bool) -> float:
    """ln ((pairs of blocks, E)): the edge counts of the last level."""
    slots = slots_between(groups, groups, not directed)
    return math.lgamma(slots + edges) - math.lgamma(edges + 1) - math.lgamma(slots)


@kernel(**CALLED)
def _discrete_length(law: int, count: int, total: float) -> float:
    if law == BERNOULLI:
        return -math.lgamma(total + 1) - math.lgamma(count - total + 1)
    return math.lgamma(count + total + 2) - math.lgamma(total + 1)


@kernel(**INLINED)
def weights_length(law: int, normalisers: np.ndarray, count: int, total: float, squares: float) -> float:
    """-ln P of `count` standardised weights with these sums, under the law's conjugate prior."""
    if law == NORMAL:
        return normalisers[count] + 0.5 * (count + 3) * math.log(3 + squares - total * total / (count + 1))
    if law == EXPONENTIAL:
        return normalisers[count] + (count + 1) * math.log(1 + total)
    return normalisers[count] + _discrete_length(law, count, total)


@kernel(**LEAN)
def sum_weights_lengths(law: int, normalisers: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> float:
    total = 0.0
    for i in range(len(counts)):
        total += weights_length(law, normalisers, counts[i], sums[i, 0], sums[i, 1])
    return total


@kernel(**INLINED)
def next_weight(law: int, count: float, total: float, squares: float) -> tuple[float, float, float]:
    """(a, b, c) such that one more weight y has about the log probability a + b y + c y^2, up to a constant."""
    if law == NORMAL:
        mean = total / (count + 1)
        precision = (count + 3) * (count + 1) / ((3 + squares - total * mean) * (count + 2))
        return 0.5 * (math.log(precision) - precision * mean * mean), precision * mean, -0.5 * precision
    if law == BERNOULLI:
        return math.log((count - total + 1) / (count + 2)), math.log((total + 1) / (count - total + 1)), 0.0
    rate = (count + 1) / (total + 1)
    if law == EXPONENTIAL:
        return math.log(rate), -rate, 0.0
    return -math.log1p(1 / rate), -math.log1p(rate), 0.0
