"""The default search's node moves: a heat bath over all blocks at once.

`gains` holds, for each entry of `counts`, what one more there would save; then, for each entry of `sums`, what its two
sums would; and last the slopes of each block's own terms. A node's first-order saving in every block is then a short
weighted sum of rows, which vectorises. Gumbel noise turns the largest sum into a heat-bath draw, and the exact change
decides whether the node goes there.
"""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._options import INLINED, LEAN
from sbmlimits.inference.blocks._state import (
    BlockState,
    Network,
    clear_tally,
    mirror,
    move,
    move_above,
    move_change,
    price_above,
    tally_node,
)
from sbmlimits.inference.blocks._terms import Terms, next_weight, own_length

NOISE_OFFSETS = 4096
SLOPE_ROWS = 3
LANES = 8  # rows of `gains` are padded to a multiple of this
_RESTING_MARGIN = 4.0  # a node whose best move costs more temperatures than this rests until a neighbour moves
_PRICE_MARGIN = 1.0  # nats by which frozen prices may overstate a move that is still worth an exact look
BLOCK_BITS = 12  # enough for any window


@kernel(**INLINED)
def _set_slopes(terms: Terms, state: BlockState, directions: int, gains: np.ndarray, r: int) -> None:
    """Linearise own() about block r, exactly for a node that has the block's mean degree."""
    size, out_sum, in_sum = state.totals[r, 0], state.totals[r, 1], state.totals[r, 2]
    first = len(gains) - SLOPE_ROWS
    out_step, in_step = out_sum // size + 1, (in_sum // size + 1) * (directions - 1)
    before = state.own[r]
    for j in range(1 + directions):
        after = own_length(terms, directions, size + 1, out_sum + (j > 0) * out_step, in_sum + (j > 1) * in_step)
        gains[first + j, r] = (before - after) / (1 if j == 0 else out_step if j == 1 else in_step)
        before = after


@kernel(**INLINED)
def _set_gain(terms: Terms, state: BlockState, gains: np.ndarray, row: int, s: int) -> None:
    count = state.counts[row, s]
    gain = terms.f[np.uint64(count + 1)] - terms.f[count]
    if len(state.ancestry.homes) and row < state.reach << state.ancestry.directed:
        gain -= price_above(state, row, s)
    if row < len(state.sums):
        share = 0.5 if row == s and not state.ancestry.directed else 1.0
        a, b, c = next_weight(terms.law, share * count, share * state.sums[row, s, 0], share * state.sums[row, s, 1])
        gain, gains[len(state.counts) + 2 * row, s], gains[len(state.counts) + 2 * row + 1, s] = gain + a, b, c
    gains[row, s] = gain


@kernel(**INLINED)
def _likeliest_block(
    network: Network,
    state: BlockState,
    gains: np.ndarray,
    noise: np.ndarray,
    temperature: float,
    scores: np.ndarray,
    node: int,
    found: int,
) -> int:
    """The block, other than its own, with the largest noisy first-order saving for the node in hand."""
    first, width = len(gains) - SLOPE_ROWS, len(scores)
    heat = np.float32(temperature)
    k_out, k_in = np.float32(network.degrees[node, 0]), np.float32(network.degrees[node, -1])
    for s in range(width):
        scores[s] = heat * noise[s] + gains[first, s] + k_out * gains[first + 1, s] + k_in * gains[first + 2, s]
    for i in range(0, found, 2):
        row, other = state.rows[i], state.rows[min(i + 1, found - 1)]
        k, other_k = np.float32(state.tally[row]), np.float32(state.tally[other] * (i + 1 < found))
        for s in range(width):
            scores[s] += k * gains[row, s] + other_k * gains[other, s]
    for i in range(found - network.classes.shape[1] if len(state.sums) else 0):
        total, squares = np.float32(state.tally_sums[state.rows[i], 0]), np.float32(state.tally_sums[state.rows[i], 1])
        at = np.uint64(len(state.counts) + 2 * state.rows[i])
        for s in range(width):
            scores[s] += total * gains[at, s] + squares * gains[at + np.uint64(1), s]
    if state.border:
        first, stop = (state.border, width) if state.labels[node] < state.border else (0, state.border)
        for s in range(first, stop):
            scores[s] = -np.inf
    # An integer that holds the score above the block's number lets the search for the largest vectorise too.
    level, scores[state.labels[node]] = scores[state.labels[node]], -np.inf
    best = np.int32(-(2**31))
    for s in range(width):
        score = min(max((scores[s] - level) * np.float32(256), np.float32(-500_000)), np.float32(500_000))
        best = max(best, np.int32((np.int32(score) << BLOCK_BITS) | (~s & (2**BLOCK_BITS - 1))))
    return ~best & (2**BLOCK_BITS - 1)


@kernel(**INLINED)
def _change_above(
    network: Network, terms: Terms, state: BlockState, node: int, found: int, r: int, s: int, allowed: float
) -> float:
    """The change on the higher levels. If it is less than `allowed` it is exact, and they have made the move."""
    estimate = 0.0
    for i in range(found - network.classes.shape[1]):
        row = state.rows[i]
        estimate += state.tally[row] * (price_above(state, row, s) - price_above(state, row, r))
    if estimate >= allowed + _PRICE_MARGIN:
        return estimate
    change = np.inf
    for old, new in ((r, s), (s, r)):
        shifted = move_above(network, terms, state, node, found, old, new)
        change = shifted if old == r else change
        if change < allowed:
            break
    return change


@kernel(**LEAN)
def sweep(
    network: Network,
    terms: Terms,
    state: BlockState,
    gains: np.ndarray,
    scores: np.ndarray,
    awake: np.ndarray,
    noise: np.ndarray,
    temperatures: np.ndarray,
    seed: int,
) -> tuple[float, int]:
    """Offer each waking node a move, once for each temperature. No block empties.

    Returns the change in length, and the work done, in units of about the time to read one edge.
    """
    (n, directions), groups = network.degrees.shape, len(state.own)
    for row in range(len(state.counts)):
        for s in range(groups):
            _set_gain(terms, state, gains, row, s)
    for s in range(groups):
        _set_slopes(terms, state, directions, gains, s)
    total, work = 0.0, 0
    for temperature in temperatures:
        for node in state.members:
            r = np.int64(state.labels[node])
            if not (awake[node] | awake[(directions - 1) * n + node]) or state.totals[r, 0] == 1:
                continue
            seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's congruential generator
            window = noise[(seed >> 40) & (NOISE_OFFSETS - 1) :]
            found = tally_node(network, state, node)
            work += network.starts[node + 1] - np.int64(network.starts[node]) + (found + 6) * (3 + len(scores) // 32)
            s = _likeliest_block(network, state, gains, window, temperature, scores, node, found)
            possible = s != r and (s < state.border) == (r < state.border)
            change = move_change(network, terms, state, node, found, r, s) if possible else np.inf
            allowed = temperature * (window[s] - window[r]) - 1e-7
            if possible and len(state.ancestry.homes) and state.ancestry.homes[r] != state.ancestry.homes[s]:
                change += _change_above(network, terms, state, node, found, r, s, allowed - change)
            awake[node] = awake[(directions - 1) * n + node] = change < _RESTING_MARGIN * temperature
            if change < allowed:
                total, work = total + change, work + 10 * (found + 6)
                move(network, terms, state, node, found, r, s)
                for block in (r, s):
                    _set_slopes(terms, state, directions, gains, block)
                    for i in range(found):
                        changed = np.int64(state.rows[i])
                        _set_gain(terms, state, gains, changed, block)
                        offset, t = mirror(changed, state.reach, directions)
                        if changed < directions * state.reach and t < groups:
                            _set_gain(terms, state, gains, offset + block, t)
                for edge in range(network.starts[node], network.starts[node + 1]):
                    awake[network.neighbours[edge]] = True
            clear_tally(state, found)
    return total, work
