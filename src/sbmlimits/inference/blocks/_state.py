"""A partition's counts, and the exact change in length when a node moves.

Apart from terms that depend on B alone, every criterion is

    sum_r own(n_r, e_r) - sum over pairs of blocks F(edges between them) - sum_rk F(eta_rk) - ln 2 (edges inside blocks)
    + sum over pairs of blocks W(their weights) + the levels above

with the eta term only for the microcanonical degree prior, and the ln 2 only if undirected.

A state describes a window of K blocks, which in most fits is all of them. It numbers these first, and then the others
that they touch, up to R. Column s of `counts` describes block s. Its first R rows count the edges from s to each block.
If directed, the next R count the edges into s from each block. The rest count the members of s with each degree. A node
is a sparse column of the same kind, so directed and undirected graphs share all code.
"""

from typing import NamedTuple

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._ancestry import Ancestry, shift_edges
from sbmlimits.inference.blocks._options import INLINED, LEAN
from sbmlimits.inference.blocks._terms import Terms, inside_term, own_length, weights_length


class Network(NamedTuple):
    """Node v's neighbours are `neighbours[starts[v]:starts[v + 1]]`: u for an edge v -> u, and N + u for u -> v."""

    starts: np.ndarray
    neighbours: np.ndarray
    loops: np.ndarray
    values: np.ndarray  # for each entry of `neighbours`, the standardised weight and its square; no rows if unweighted
    degrees: np.ndarray  # node x direction
    classes: np.ndarray  # node x direction: its degree's row, from the first such row. No columns without that prior


class BlockState(NamedTuple):
    """A partition into occupied blocks, as seen from the K blocks of a window."""

    members: np.ndarray  # the nodes in the window
    labels: np.ndarray  # the row of `counts` for each value in `neighbours`: the blocks, then R + the blocks
    reach: int  # R
    border: int  # the first block on the second side of a two-mode network, and otherwise 0
    counts: np.ndarray
    sums: np.ndarray  # the sums of `values` over the edges in each entry of `counts`
    totals: np.ndarray  # block x (n_r, e_r out, e_r in); the last is 0 if undirected
    own: np.ndarray  # own(n_r, e_r)
    ancestry: Ancestry
    tally: np.ndarray  # the column of the node in hand, and zero between nodes
    tally_sums: np.ndarray
    rows: np.ndarray  # the rows where `tally` is not zero


@kernel(**INLINED)
def pair_weights(
    terms: Terms, state: BlockState, row: int, s: int, halved: bool, count: int, total: float, squares: float
) -> float:
    """W of an entry with so much added. It is `halved` on an undirected diagonal, which holds each edge twice."""
    share, sums = 0.5 if halved else 1.0, state.sums
    count = (state.counts[row, s] + np.int64(count)) >> halved
    total, squares = share * (sums[row, s, 0] + total), share * (sums[row, s, 1] + squares)
    return weights_length(terms.law, terms.normalisers, count, total, squares)


@kernel(**LEAN)
def count_edges(network: Network, terms: Terms, state: BlockState) -> float:
    """Fill a zeroed state from its labels.

    Returns the window's share of the lowest level's length, less the terms that no partition into B changes.
    """
    labels, counts, totals, f = state.labels, state.counts, state.totals, terms.f
    directions, groups = network.degrees.shape[1], len(state.own)
    for node in state.members:
        r = labels[node]
        for edge in range(network.starts[node], network.starts[node + 1]):
            counts[labels[network.neighbours[edge]], r] += 1
        for edge in range(network.starts[node], network.starts[node + 1] if terms.law else 0):
            for j in range(2):
                state.sums[labels[network.neighbours[edge]], r, j] += network.values[edge, j]
        counts[r, r] += network.loops[node]
        counts[(directions - 1) * state.reach + r, r] += network.loops[node]
        totals[r, 0] += 1
        for d in range(directions):
            totals[r, 1 + d] += network.degrees[node, d]
        for d in range(network.classes.shape[1]):
            counts[directions * state.reach + network.classes[node, d], r] += 1
    length = 0.0
    for row in range(len(counts)):
        share = 0.5 if row < directions * state.reach else 1.0  # each pair of blocks is there twice
        for s in range(groups):
            length -= share * f[counts[row, s]]
    for row in range(len(state.sums)):
        for s in range(groups):
            if counts[row, s]:
                halved = row == s and directions == 1
                length += (0.5 + 0.5 * halved) * pair_weights(terms, state, row, s, halved, 0, 0.0, 0.0)
    for r in range(groups):
        state.own[r] = own_length(terms, directions, totals[r, 0], totals[r, 1], totals[r, 2])
        length += state.own[r] + 0.5 * directions * f[counts[r, r]] - inside_term(f, directions, counts[r, r])
    return length


@kernel(**INLINED)
def tally_node(network: Network, state: BlockState, node: int) -> int:
    """Put the node's column in `tally`, and return the number of its `rows`. Those of its degrees come last."""
    tally, rows, found = state.tally, state.rows, 0
    for edge in range(network.starts[node], network.starts[node + 1]):
        row = state.labels[network.neighbours[np.uint64(edge)]]
        rows[np.uint64(found)] = row
        found += tally[row] == 0
        tally[row] += 1
    if len(state.sums):
        for edge in range(network.starts[node], network.starts[node + 1]):
            row = state.labels[network.neighbours[np.uint64(edge)]]
            state.tally_sums[row, 0] += network.values[np.uint64(edge), 0]
            state.tally_sums[row, 1] += network.values[np.uint64(edge), 1]
    for d in range(network.classes.shape[1]):
        class_row = network.degrees.shape[1] * state.reach + network.classes[node, d]
        rows[found], tally[class_row] = class_row, 1
        found += 1
    return found


@kernel(**INLINED)
def clear_tally(state: BlockState, found: int) -> None:
    for i in range(found):
        state.tally[state.rows[i]] = 0
    for i in range(found if len(state.sums) else 0):
        state.tally_sums[state.rows[i], 0] = state.tally_sums[state.rows[i], 1] = 0.0


@kernel(**INLINED)
def move_change(network: Network, terms: Terms, state: BlockState, node: int, found: int, r: int, s: int) -> float:
    """The change on the lowest level if the node in hand leaves r, which it does not empty, for s."""
    counts, tally, totals, f = state.counts, state.tally, state.totals, terms.f
    directions = network.degrees.shape[1]
    back = (directions - 1) * state.reach
    change = 0.0
    for i in range(found):
        row = state.rows[i]
        # Entries between r and s change at both ends, so they wait until after the loop.
        k = tally[row] * ((row != r) & (row != s) & (row != back + r) & (row != back + s))
        left, joined = counts[row, r], counts[row, s]
        change += f[left] - f[np.uint64(left - k)] + f[joined] - f[np.uint64(joined + k)]
    to_r, to_s, from_r, from_s = tally[r], tally[s], tally[back + r], tally[back + s]
    loops = (3 - directions) * np.int64(network.loops[node])
    for block, more in ((r, -to_r - from_r - loops), (s, to_s + from_s + loops)):
        inside = np.int64(counts[block, block])
        change += inside_term(f, directions, inside) - inside_term(f, directions, inside + more)
    change += f[counts[s, r]] - f[counts[s, r] + from_r - to_s]
    k_out, k_in = network.degrees[node, 0], 0
    if directions == 2:
        change += f[counts[r, s]] - f[counts[r, s] + to_r - from_s]
        k_in = network.degrees[node, 1]
    change += own_length(terms, directions, totals[r, 0] - 1, totals[r, 1] - k_out, totals[r, 2] - k_in)
    change += own_length(terms, directions, totals[s, 0] + 1, totals[s, 1] + k_out, totals[s, 2] + k_in)
    if terms.law:
        change += _weights_change(terms, state, directions, found - network.classes.shape[1], r, s)
    return change - state.own[r] - state.own[s]


@kernel(**INLINED)
def _weights_change(terms: Terms, state: BlockState, directions: int, found: int, r: int, s: int) -> float:
    """Each entry that changes gains the node's edges of up to two rows, with a sign for each."""
    back, change = (directions - 1) * state.reach, 0.0
    tally, sums = state.tally, state.tally_sums
    among = (
        (r, r, r, -1, back + r, -1),
        (s, s, s, 1, back + s, 1),
        (s, r, s, -1, back + r, 1),
        (r, s, r, 1, back + s, -1),
    )
    for i in range(2 * found + 2 + directions):
        if i < 2 * found:
            row = state.rows[i >> 1] + np.int64(0)
            if (row == r) | (row == s) | (row == back + r) | (row == back + s):
                continue
            column, one, sign, other, other_sign = s if i & 1 else r, row, 2 * (i & 1) - 1, row, 0
        else:
            row, column, one, sign, other, other_sign = among[i - 2 * found]
        count = sign * tally[one] + other_sign * tally[other]
        total = sign * sums[one, 0] + other_sign * sums[other, 0]
        squares = sign * sums[one, 1] + other_sign * sums[other, 1]
        halved = row == column and directions == 1
        change += pair_weights(terms, state, row, column, halved, count, total, squares)
        change -= pair_weights(terms, state, row, column, halved, 0, 0.0, 0.0)
    return change


@kernel(**INLINED)
def mirror(row: int, reach: int, directions: int) -> tuple[int, int]:
    """For a row of edges: (offset, t) such that counts[row, r] is counts[offset + r, t], seen from the other end."""
    return (0, row - reach) if row >= reach else ((directions - 1) * reach, row)


@kernel(**INLINED)
def price_above(state: BlockState, row: int, s: int) -> float:
    """About what the higher levels charge for one more edge in counts[row, s]."""
    homes, prices = state.ancestry.homes, state.ancestry.prices
    return prices[homes[s], homes[row]] if row < state.reach else prices[homes[row - state.reach], homes[s]]


@kernel(**INLINED)
def move_above(network: Network, terms: Terms, state: BlockState, node: int, found: int, r: int, s: int) -> float:
    """Shift the edges of the node in hand from r's ancestors to s's, and return the exact change on their levels."""
    homes, change = state.ancestry.homes, 0.0
    old, new, edge_rows = homes[r], homes[s], found - network.classes.shape[1]
    for i in range(edge_rows + (network.loops[node] > 0)):
        ends, count = (old, old, new, new), np.int64(network.loops[node])
        if i < edge_rows:
            row = state.rows[i]
            t, count = homes[row - state.reach * (row >= state.reach)], np.int64(state.tally[row])
            ends = (old, t, new, t) if row < state.reach else (t, old, t, new)
        change += shift_edges(terms.f, state.ancestry, ends[0], ends[1], ends[2], ends[3], count)
    return change


@kernel(**INLINED)
def move(network: Network, terms: Terms, state: BlockState, node: int, found: int, r: int, s: int) -> None:
    """Move the node in hand from r to s, on the lowest level."""
    counts, totals, sums = state.counts, state.totals, state.sums
    (n, directions), groups = network.degrees.shape, len(state.own)
    for i in range(found):
        row = state.rows[i]
        k = state.tally[row]
        counts[row, r] -= k
        counts[row, s] += k
        if row < directions * state.reach:
            offset, t = mirror(row, state.reach, directions)
            if t < groups:
                counts[offset + r, t] -= k
                counts[offset + s, t] += k
            for j in range(2 if terms.law else 0):
                value = state.tally_sums[row, j]
                sums[row, r, j] -= value
                sums[row, s, j] += value
                if t < groups:
                    sums[offset + r, t, j] -= value
                    sums[offset + s, t, j] += value
    for d in range(directions):
        state.labels[d * n + node] = d * state.reach + s
    for block, sign in ((r, -1), (s, 1)):
        counts[block, block] += sign * network.loops[node]
        counts[(directions - 1) * state.reach + block, block] += sign * network.loops[node]
        totals[block, 0] += sign
        for d in range(directions):
            totals[block, 1 + d] += sign * network.degrees[node, d]
        state.own[block] = own_length(terms, directions, totals[block, 0], totals[block, 1], totals[block, 2])
