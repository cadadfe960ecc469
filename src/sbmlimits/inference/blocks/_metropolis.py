"""The 2013 paper's Metropolis-Hastings chain. A sweep takes O(N + E) time, whatever B is."""

import math
from typing import NamedTuple

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._options import INLINED, LEAN
from sbmlimits.inference.blocks._state import BlockState, Network, clear_tally, move, move_change, tally_node
from sbmlimits.inference.blocks._terms import Terms


class HalfEdges(NamedTuple):
    """Each block's half-edges, unordered, in pages from one pool: O(1) to add, remove or draw, in O(E + B^2) memory."""

    pool: np.ndarray  # positions in Network.neighbours
    slots: np.ndarray  # where each half-edge is in the pool
    pages: np.ndarray  # block x page: where that page starts in the pool
    sizes: np.ndarray  # how many half-edges each block has
    free: np.ndarray  # free[0] counts the unused pages, whose starts follow it
    page_bits: int


def half_edges(network: Network, state: BlockState) -> HalfEdges:
    total, groups = len(network.neighbours), len(state.own)
    page_bits = (total // groups // 4).bit_length()
    full_pages = total >> page_bits
    starts = np.arange(full_pages + groups) << page_bits
    lists = HalfEdges(
        pool=np.empty(len(starts) << page_bits, np.uint32),
        slots=np.empty(total, np.uint32),
        pages=np.empty((groups, full_pages + 1), np.uint32),
        sizes=np.zeros(groups, np.int64),
        free=np.concatenate([[len(starts)], starts]),
        page_bits=page_bits,
    )
    _list_all(network, state.labels, lists)
    return lists


@kernel(**INLINED)
def _slot(lists: HalfEdges, block: int, index: int) -> int:
    return lists.pages[block, index >> lists.page_bits] + (index & ((1 << lists.page_bits) - 1))


@kernel(**INLINED)
def _add(lists: HalfEdges, block: int, edge: int) -> None:
    index = lists.sizes[block]
    if index & ((1 << lists.page_bits) - 1) == 0:
        lists.pages[block, index >> lists.page_bits] = lists.free[lists.free[0]]
        lists.free[0] -= 1
    lists.slots[edge] = slot = _slot(lists, block, index)
    lists.pool[slot] = edge
    lists.sizes[block] += 1


@kernel(**INLINED)
def _remove(lists: HalfEdges, block: int, edge: int) -> None:
    lists.sizes[block] = index = lists.sizes[block] - 1
    last = lists.pool[_slot(lists, block, index)]
    lists.pool[lists.slots[edge]], lists.slots[last] = last, lists.slots[edge]
    if index & ((1 << lists.page_bits) - 1) == 0:
        lists.free[0] += 1
        lists.free[lists.free[0]] = lists.pages[block, index >> lists.page_bits]


@kernel(**LEAN)
def _list_all(network: Network, labels: np.ndarray, lists: HalfEdges) -> None:
    for node in range(len(network.degrees)):
        for edge in range(np.int64(network.starts[node]), network.starts[node + 1]):
            _add(lists, np.int64(labels[node]), edge)


@kernel(**INLINED)
def _hastings_ratio(
    state: BlockState, sizes: np.ndarray, directions: int, degree: int, found: int, r: int, s: int
) -> float:
    """sum_t p_t p(s -> r | t) / sum_t p_t p(r -> s | t), the numerator with the counts after the move.

    p(r -> s | t) = (e_ts + 1) / (e_t + B), with directions ignored.
    """
    counts, tally, groups = state.counts, state.tally, len(state.own)
    back, both = (directions - 1) * groups, directions - 1
    with_r = tally[r] + both * tally[back + r]
    forward = backward = 0.0
    for i in range(found):
        row = state.rows[i]
        if row < directions * groups:
            t = row - groups * (row >= groups)
            gained = (t == s) - np.int64(t == r)
            forward += tally[row] * (counts[t, s] + both * counts[back + t, s] + 1) / (sizes[t] + groups)
            after = counts[t, r] + both * (counts[back + t, r] - tally[back + t]) - tally[t] + gained * with_r
            backward += tally[row] * (after + 1) / (sizes[t] + gained * degree + groups)
    return backward / forward if degree else 1.0


@kernel(**LEAN)
def metropolis_sweep(
    network: Network, terms: Terms, state: BlockState, lists: HalfEdges, beta: float, uniforms: np.ndarray
) -> float:
    """Propose a move for each node, using its row of three `uniforms`. Returns the change in length."""
    (n, directions), groups = network.degrees.shape, len(state.own)
    total = 0.0
    for node in range(n):
        r, first = np.int64(state.labels[node]), np.int64(network.starts[node])
        degree = network.starts[node + 1] - first
        t, choices = 0, groups
        if degree:
            t = state.labels[network.neighbours[first + int(uniforms[node, 0] * degree)]] % groups
            choices += lists.sizes[t]
        s = int(uniforms[node, 1] * choices)
        if s >= groups:
            s = state.labels[network.neighbours[lists.pool[_slot(lists, t, s - groups)]]] % groups
        if s == r or state.totals[r, 0] == 1:
            continue
        found = tally_node(network, state, node)
        change = move_change(network, terms, state, node, found, r, s)
        if beta == np.inf:
            accepted = change < -1e-7
        else:
            ratio = _hastings_ratio(state, lists.sizes, directions, degree, found, r, s)
            accepted = uniforms[node, 2] < math.exp(-beta * change) * ratio
        if accepted:
            total += change
            move(network, terms, state, node, found, r, s)
            for edge in range(first, first + degree):
                _remove(lists, r, edge)
                _add(lists, s, edge)
        clear_tally(state, found)
    return total
