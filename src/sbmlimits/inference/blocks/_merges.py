"""Greedy merges of whole blocks, by their exact change in length. Only kin merge: siblings, or blocks of one side."""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._ancestry import losing_a_child
from sbmlimits.inference.blocks._options import CALLED, INLINED, LEAN
from sbmlimits.inference.blocks._partitions import least_at
from sbmlimits.inference.blocks._state import BlockState, pair_weights
from sbmlimits.inference.blocks._terms import Terms, inside_term, own_length


@kernel(**INLINED)
def _best_partner(
    terms: Terms, state: BlockState, directions: int, r: int, first: int, stop: int, shared: np.ndarray
) -> tuple[int, float]:
    """The block from `first` to `stop` that is cheapest to merge with r, and the change below the parents."""
    counts, totals, f = state.counts, state.totals, terms.f
    back = (directions - 1) * state.reach
    for s in range(first, stop):
        shared[s] = 0.0
    for row in range(len(counts)):
        a = counts[row, r]
        if a:
            alone, counts[row, r] = f[a], 0  # r with itself could run off the end of f
            for s in range(np.uint64(first), np.uint64(stop)):
                b = counts[row, s]
                shared[s] += f[np.uint64(a + b)] - f[b] - alone
            counts[row, r] = a
    if terms.law:
        _share_weights(terms, state, directions, r, first, stop, shared)
    partner, least = r, np.inf
    for s in range(first, stop):
        if s == r or totals[s, 0] == 0:
            continue
        change = -shared[s] - state.own[r] - state.own[s]
        # The four entries among r and s become one, not two as the loop above has it.
        for row in (r, s, back + r, back + s):
            a, b = counts[row, r], counts[row, s]
            change += (f[np.uint64(a + b)] - f[a] - f[b]) * (0.5 * directions)
        rr, ss, rs, sr = np.int64(counts[r, r]), np.int64(counts[s, s]), counts[r, s], counts[s, r]
        change += inside_term(f, directions, rr) + inside_term(f, directions, ss) + (f[rs] + f[sr]) * (0.5 * directions)
        change -= inside_term(f, directions, rr + ss + rs + sr)
        size, out_sum, in_sum = totals[r, 0] + totals[s, 0], totals[r, 1] + totals[s, 1], totals[r, 2] + totals[s, 2]
        change += own_length(terms, directions, size, out_sum, in_sum)
        if change < least:
            partner, least = s, change
    return partner, least


@kernel(**CALLED)
def _share_weights(
    terms: Terms, state: BlockState, directions: int, r: int, first: int, stop: int, shared: np.ndarray
) -> None:
    """Add to shared[s] what the weights save if r and s merge."""
    counts, sums, back = state.counts, state.sums, (directions - 1) * state.reach
    for row in range(len(sums)):
        if counts[row, r] == 0 or row == r or row == back + r:
            continue
        alone = pair_weights(terms, state, row, r, False, 0, 0.0, 0.0)
        for s in range(first, stop):
            if counts[row, s] and s != r and row != s and row != back + s:
                together = pair_weights(terms, state, row, s, False, counts[row, r], sums[row, r, 0], sums[row, r, 1])
                shared[s] += alone + pair_weights(terms, state, row, s, False, 0, 0.0, 0.0) - together
    for s in range(first, stop):
        if s != r:
            count, total, squares = 0, 0.0, 0.0
            for i, (row, column) in enumerate(((r, r), (s, s), (r, s), (s, r))):
                if i < 2 + directions:
                    shared[s] += pair_weights(terms, state, row, column, i < 2 and directions == 1, 0, 0.0, 0.0)
                if i:
                    count += counts[row, column]
                    total, squares = total + sums[row, column, 0], squares + sums[row, column, 1]
            shared[s] -= pair_weights(terms, state, r, r, directions == 1, count, total, squares)


@kernel(**INLINED)
def _pour(state: BlockState, row: int, column: int, into_row: int, into_column: int) -> None:
    state.counts[into_row, into_column] += state.counts[row, column]
    state.counts[row, column] = 0
    for j in range(2 if row < len(state.sums) else 0):
        state.sums[into_row, into_column, j] += state.sums[row, column, j]
        state.sums[row, column, j] = 0.0


@kernel(**INLINED)
def _merge(terms: Terms, state: BlockState, directions: int, r: int, s: int) -> None:
    """Empty block r into s."""
    totals = state.totals
    for row in range(len(state.counts)):
        _pour(state, row, r, row, s)
    for d in range(directions):
        for t in range(len(state.own)):
            _pour(state, d * state.reach + r, t, d * state.reach + s, t)
    for j in range(3):
        totals[s, j] += totals[r, j]
        totals[r, j] = 0
    state.own[s] = own_length(terms, directions, totals[s, 0], totals[s, 1], totals[s, 2])
    if len(state.ancestry.homes):
        state.ancestry.sizes[state.ancestry.homes[r]] -= 1


@kernel(**LEAN)
def merge_blocks(
    terms: Terms,
    state: BlockState,
    directions: int,
    kin: np.ndarray,
    pairs: np.ndarray,
    changes: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """Make the cheapest merge, up to len(pairs) times, and return how many there were.

    Block r may merge with those from kin[0, r] up to kin[1, r]. Merge i empties pairs[i, 0] into pairs[i, 1] and costs
    changes[i]. Each block's cheapest merge is remembered, and worked out again only when it looks the cheapest of all.
    The state's labels are left as they were.
    """
    groups = len(state.own)
    cheapest, partners, known_at, shared = scratch[0], scratch[1], scratch[2], scratch[3]
    above, above_at, homes = scratch[4], scratch[5], state.ancestry.homes  # for a family, under its first block
    for r in range(groups):
        cheapest[r], known_at[r], above[r], above_at[r] = -np.inf, -1, 0.0, -1
    done = 0
    while done < len(pairs):
        r = least_at(cheapest)
        if cheapest[r] == np.inf:
            break
        if known_at[r] != done:
            partners[r], cheapest[r] = _best_partner(terms, state, directions, r, kin[0, r], kin[1, r], shared)
            known_at[r], family = done, kin[0, r]
            if len(homes) and partners[r] != r and above_at[family] != done:
                above[family], above_at[family] = losing_a_child(terms.f, state.ancestry, homes[r]), done
            cheapest[r] += above[family]
            continue
        s = int(partners[r])
        pairs[done, 0], pairs[done, 1], changes[done] = r, s, cheapest[r]
        _merge(terms, state, directions, r, s)
        cheapest[r], cheapest[s] = np.inf, -np.inf
        done += 1
    return done
