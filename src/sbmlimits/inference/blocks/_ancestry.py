"""The levels above the blocks, as part of the state: their counts, and how they change when edges or blocks move."""

import math
from typing import NamedTuple

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._links import Links
from sbmlimits.inference.blocks._options import INLINED, LEAN
from sbmlimits.inference.blocks._terms import grouping_length, slots_between, spread_length


class Ancestry(NamedTuple):
    """The groups of all higher levels, numbered level after level. A flat model has none."""

    homes: np.ndarray  # each block's parent
    parents: np.ndarray  # each group's parent, and -1 on the last level
    firsts: np.ndarray  # where each level's numbers start, and where the last one's end
    sizes: np.ndarray  # each group's children
    edges: np.ndarray  # from group to group of one level; if undirected, from the lower number to the higher
    prices: np.ndarray  # what one more such edge cost, on this level and above, when they were `priced`
    directed: bool


def empty_ancestry(directed: bool) -> Ancestry:
    none = np.zeros(0, np.int64)
    return Ancestry(
        none, none, np.zeros(1, np.int64), none, np.zeros((0, 0), np.int32), np.zeros((0, 0), np.float32), directed
    )


def count_ancestry(table: np.ndarray, links: Links, parents: tuple[np.ndarray, ...]) -> tuple[Ancestry, float]:
    """The state of these levels over blocks with these links, and their length less `length_of_count`."""
    counts = [int(level.max()) + 1 for level in parents]
    firsts, homes = np.cumsum([0, *counts]), parents[0].astype(np.int64)
    above = np.concatenate(
        [*(level + first for level, first in zip(parents[1:], firsts[1:], strict=False)), np.full(counts[-1], -1)]
    )
    sizes, shape = np.concatenate([np.bincount(level) for level in parents]), (firsts[-1], firsts[-1])
    ancestry = Ancestry(
        homes, above, firsts, sizes, np.zeros(shape, np.int32), np.zeros((0, 0), np.float32), links.directions == 2
    )
    return ancestry, _count(table, links, ancestry)


@kernel(**INLINED)
def _cell(ancestry: Ancestry, source: int, target: int) -> tuple[int, int, int]:
    """Where the edges from one group to another are counted, and their slots."""
    sizes, directed = ancestry.sizes, ancestry.directed
    slots = slots_between(sizes[source], sizes[target], source == target and not directed)
    return (source, target, slots) if directed or source < target else (target, source, slots)


@kernel(**LEAN)
def _count(table: np.ndarray, links: Links, ancestry: Ancestry) -> float:
    homes, parents, firsts, edges = ancestry.homes, ancestry.parents, ancestry.firsts, ancestry.edges
    for block in range(len(homes)):
        edges[homes[block], homes[block]] += links.inside[block]
        for entry in range(links.starts[block], links.starts[block + 1]):
            other = links.neighbours[entry]
            if other < len(homes) and (ancestry.directed or other > block):
                r, s, _ = _cell(ancestry, homes[block], homes[other])
                edges[r, s] += links.counts[entry]
    length, children = 0.0, len(homes)
    for level in range(len(firsts) - 1):
        first, stop = firsts[level], firsts[level + 1]
        length, children = length + (grouping_length(children, stop - first) if level else 0.0), stop - first
        for r in range(first, stop):
            length -= table[ancestry.sizes[r]]
            for s in range(first if ancestry.directed else r, stop):
                if edges[r, s]:
                    length += spread_length(table, _cell(ancestry, r, s)[2], edges[r, s])
                    if parents[r] >= 0:
                        above_r, above_s, _ = _cell(ancestry, parents[r], parents[s])
                        edges[above_r, above_s] += edges[r, s]
    return length


def priced(ancestry: Ancestry) -> Ancestry:
    """With `prices`, which only moves need."""
    ancestry = ancestry._replace(prices=np.empty(ancestry.edges.shape, np.float32))
    _price(ancestry, np.log(ancestry.sizes))
    return ancestry


@kernel(**LEAN)
def _price(ancestry: Ancestry, log_sizes: np.ndarray) -> None:
    parents, firsts, edges, prices = ancestry.parents, ancestry.firsts, ancestry.edges, ancestry.prices
    for level in range(len(firsts) - 2, -1, -1):
        for r in range(firsts[level], firsts[level + 1]):
            for s in range(firsts[level] if ancestry.directed else r, firsts[level + 1]):
                price = log_sizes[r] + log_sizes[s]
                if edges[r, s] or r == s:
                    price = math.log((_cell(ancestry, r, s)[2] + edges[r, s]) / (edges[r, s] + 1))
                prices[r, s] = price + (prices[parents[r], parents[s]] if parents[r] >= 0 else 0.0)
                if not ancestry.directed:
                    prices[s, r] = prices[r, s]


@kernel(**INLINED)
def shift_edges(table: np.ndarray, ancestry: Ancestry, r: int, t: int, s: int, u: int, count: int) -> float:
    """Turn `count` edges from group r to t into edges from s to u, on each level. Returns the change in length."""
    change, parents = 0.0, ancestry.parents
    while r != s or t != u:
        for source, target, more in ((r, t, -count), (s, u, count)):
            low, high, slots = _cell(ancestry, source, target)
            before = ancestry.edges[low, high]
            ancestry.edges[low, high] = before + more
            change += spread_length(table, slots, before + more) - spread_length(table, slots, before)
        r, t, s, u = parents[r], parents[t], parents[s], parents[u]
    return change


@kernel(**INLINED)
def losing_a_child(table: np.ndarray, ancestry: Ancestry, parent: int) -> float:
    """The change in length when two of the parent's children merge, less the terms in B alone."""
    size, edges, directed = ancestry.sizes[parent], ancestry.edges, ancestry.directed
    change = math.log(size)
    for other in range(ancestry.firsts[1]):
        for count in (np.int64(edges[parent, other]), edges[other, parent] * (other != parent)):
            if count:
                before = slots_between(size, ancestry.sizes[other], other == parent and not directed)
                after = slots_between(
                    size - 1, ancestry.sizes[other] - (other == parent), other == parent and not directed
                )
                change += spread_length(table, after, count) - spread_length(table, before, count)
    return change
