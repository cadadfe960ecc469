"""The kernels that group the items of one level under parents.

Whether one item moves or two parents merge, a bundle of items is lifted out of the counts and put down again. Its
profile of edges picks a few likely parents, and the exact cost of joining each decides.

Alone, that cost is the same for merging like counts as unlike ones: only the levels above tell the difference. They are
not built yet, so `foresight` stands in for them.
"""

from typing import NamedTuple

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._links import Links
from sbmlimits.inference.blocks._options import CALLED, INLINED, LEAN
from sbmlimits.inference.blocks._partitions import least_at
from sbmlimits.inference.blocks._terms import grouping_length, log_factorial, slots_between, spread_length, top_length

CANDIDATES = 4
MOST_PARENTS = 1024  # their counts are a dense matrix


class Parents(NamedTuple):
    """P parents, some of them empty. As in a block state, entry t means "to t" and, if directed, P + t "from t"."""

    table: np.ndarray  # ln x!
    foresight: float  # the levels above are taken to charge this times ln(1 + M) for the M edges between two parents
    sides: np.ndarray
    sizes: np.ndarray  # for each entry, so twice over if directed
    edges: np.ndarray  # parent x entry, without the edges inside it
    inside: np.ndarray
    profiles: np.ndarray  # entry x parent: ln(1 + edges), with those inside
    norms: np.ndarray  # the sum of squares of each parent's profile
    bundle: np.ndarray  # the edges of the bundle in hand, by entry
    scores: np.ndarray
    candidates: np.ndarray
    entries: np.ndarray


def new_parents(table: np.ndarray, links: Links, sizes: np.ndarray, sides: np.ndarray, foresight: float) -> Parents:
    """The state of parents that have these links between them."""
    count, entries = len(sizes), links.directions * len(sizes)
    parents = Parents(
        table=table,
        foresight=foresight,
        sides=sides,
        sizes=np.tile(sizes, links.directions),
        edges=np.zeros((count, entries), np.int32),
        inside=links.inside.astype(np.int64),
        profiles=np.zeros((entries, count), np.float32),
        norms=np.zeros(count),
        bundle=np.zeros(entries, np.int32),
        scores=np.empty(count, np.float32),
        candidates=np.empty(CANDIDATES + 1, np.int64),
        entries=np.empty(entries + 1, np.uint32),
    )
    _fill(links, parents)
    return parents


@kernel(**INLINED)
def _log1p(table: np.ndarray, edges: int) -> float:
    return table[edges + 1] - table[edges]


@kernel(**INLINED)
def _set_profile(parents: Parents, entry: int, r: int, edges: int) -> None:
    value = np.float32(_log1p(parents.table, edges))
    parents.norms[r] += value**2 - parents.profiles[entry, r] ** 2
    parents.profiles[entry, r] = value


@kernel(**LEAN)
def _fill(links: Links, parents: Parents) -> None:
    count = len(parents.inside)
    for r in range(count):
        for i in range(links.starts[r], links.starts[r + 1]):
            parents.edges[r, links.neighbours[i]] = links.counts[i]
            _set_profile(parents, links.neighbours[i], r, links.counts[i])
        for d in range(links.directions):
            _set_profile(parents, d * count + r, r, parents.inside[r])


@kernel(**CALLED)
def _put(parents: Parents, r: int, size: int, inside: int) -> None:
    """Add the bundle to parent r or, if its `size` is negative, take it out."""
    sign = np.sign(size)
    count, bundle, edges = len(parents.inside), parents.bundle, parents.edges
    back = len(bundle) - count
    parents.inside[r] += sign * (inside + bundle[r] + (bundle[back + r] if back else 0))
    for entry in range(len(bundle)):
        t, mirrored = (entry, back + r) if entry < count else (entry - count, r)
        if t == r:
            parents.sizes[entry] += size
            _set_profile(parents, entry, r, parents.inside[r])
        elif bundle[entry]:
            edges[r, entry] = edges[t, mirrored] = now = edges[r, entry] + sign * bundle[entry]
            _set_profile(parents, entry, r, now)
            _set_profile(parents, mirrored, t, now)


@kernel(**CALLED)
def _joining(parents: Parents, s: int, size: int, inside: int) -> float:
    """The change in length when the bundle, which is not in the counts, joins s."""
    table, bundle, sizes, row = parents.table, parents.bundle, parents.sizes, parents.edges[s]
    back, before, after = len(bundle) - len(parents.inside), sizes[s], sizes[s] + size
    change = log_factorial(table, before) - log_factorial(table, after)
    entries, found, above = parents.entries, 0, 0.0
    for entry in range(len(bundle)):
        entries[np.uint64(found)] = entry
        found += (row[entry] | bundle[entry]) != 0
    for entry in entries[:found]:
        if entry != s and entry != back + s:
            change += spread_length(table, after * sizes[entry], row[entry] + bundle[entry])
            change -= spread_length(table, before * sizes[entry], row[entry])
            if bundle[entry]:
                above += _log1p(table, row[entry] + bundle[entry]) - _log1p(table, row[entry])
    inside += parents.inside[s] + bundle[s] + (bundle[back + s] if back else 0)
    change += spread_length(table, slots_between(after, after, back == 0), inside)
    change += parents.foresight * (above + _log1p(table, inside) - _log1p(table, parents.inside[s]))
    return change - spread_length(table, slots_between(before, before, back == 0), parents.inside[s])


@kernel(**CALLED)
def _likely_parents(parents: Parents, home: int, inside: int) -> int:
    """Fill `candidates` with the occupied parents, other than `home`, whose profiles are nearest the bundle's."""
    scores, count, table = parents.scores, len(parents.inside), parents.table
    for s in range(count):
        scores[s] = 0
    for entry in range(len(parents.bundle)):
        edges = parents.bundle[entry] + (inside if entry == home or entry == count + home else 0)
        if edges:
            value, profile = np.float32(_log1p(table, edges)), parents.profiles[entry]
            for s in range(count):
                scores[s] += value * profile[s]
    # Positive floats sort as their bits do, so the lowest bits can hold the parent, and the search vectorises.
    keys, side = scores.view(np.int32), parents.sides[home]
    sizes, sides, norms = parents.sizes, parents.sides, parents.norms
    for s in range(count):
        score = scores[s] + np.float32(1e-3)
        scores[s] = score * score / np.float32(norms[s] + 1)
    for s in range(count):
        keys[s] = (keys[s] & -MOST_PARENTS | s) if (sizes[s] > 0) & (sides[s] == side) else -1
    keys[home] = -1
    for found in range(CANDIDATES):
        best = np.int32(-1)
        for s in range(count):
            best = max(best, keys[s])
        if best < 0:
            return found
        parents.candidates[found], keys[best & (MOST_PARENTS - 1)] = best & (MOST_PARENTS - 1), -1
    return CANDIDATES


@kernel(**LEAN)
def move_items(links: Links, parents: Parents, labels: np.ndarray, noise: np.ndarray) -> float:
    """For each row of `noise`, put each item where its cost less the noise is least. Returns the change in length."""
    items, count, total = len(labels), len(parents.inside), 0.0
    for sweep in range(len(noise)):
        for item in range(items):
            home, size, inside = np.int64(labels[item]), np.int64(1), np.int64(links.inside[item])
            if parents.sizes[home] == 1:
                continue
            for entry in range(len(parents.bundle)):
                parents.bundle[entry] = 0
            for i in range(links.starts[item], links.starts[item + 1]):
                other = links.neighbours[i]
                parents.bundle[labels[other] if other < items else count + labels[other - items]] += links.counts[i]
            _put(parents, home, -size, inside)
            staying = _joining(parents, home, size, inside)
            best, change, least = home, 0.0, -noise[sweep, item, CANDIDATES] - 1e-7
            for i in range(_likely_parents(parents, home, inside)):
                cost = _joining(parents, parents.candidates[i], size, inside) - staying
                if cost - noise[sweep, item, i] < least:
                    best, change, least = parents.candidates[i], cost, cost - noise[sweep, item, i]
            _put(parents, best, size, inside)
            labels[item], total = best, total + change
    return total


@kernel(**INLINED)
def _take_all(parents: Parents, r: int) -> tuple[int, int]:
    """Make all of parent r the bundle, and return its size and inner edges."""
    for entry in range(len(parents.bundle)):
        parents.bundle[entry] = parents.edges[r, entry]
    return parents.sizes[r], parents.inside[r]


@kernel(**CALLED)
def _best_partner(parents: Parents, r: int) -> tuple[int, float]:
    size, inside = _take_all(parents, r)
    found = _likely_parents(parents, r, inside)
    _put(parents, r, -size, inside)
    partner, least, alone = r, np.inf, _joining(parents, r, size, inside)
    for i in range(found):
        change = _joining(parents, parents.candidates[i], size, inside) - alone
        if change < least:
            partner, least = parents.candidates[i], change
    _put(parents, r, size, inside)
    return partner, least


@kernel(**CALLED)
def _level_length(parents: Parents, children: np.ndarray, items: int, groups: int) -> float:
    """The length of a level that puts children[r] of its `items` under parent r."""
    count, table = len(parents.inside), parents.table
    undirected, length = len(parents.bundle) == count, grouping_length(items, groups)
    for r in range(count):
        if children[r]:
            length += spread_length(table, slots_between(children[r], children[r], undirected), parents.inside[r])
            length -= log_factorial(table, children[r])
            for s in range(r if undirected else count):
                length += spread_length(table, children[r] * children[s], parents.edges[r, s])
    return length


@kernel(**LEAN)
def merge_parents(
    parents: Parents,
    edges: int,
    cuts: np.ndarray,
    children: np.ndarray,
    pairs: np.ndarray,
    costs: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Merge greedily, noting the `pairs`, and price the tree at each number of groups in `cuts`.

    cuts[0] counts the items, and children[0] those under each parent. costs[i, j] becomes the length of a level that
    puts the groups of cut i under those of a later cut j, and costs[i, i] that of ending the hierarchy at cut i.
    """
    count, directed = len(parents.inside), len(parents.bundle) > len(parents.inside)
    cheapest, partners, known_at, changed_at, done = scratch[0], scratch[1], scratch[2], scratch[3], 0
    for cut in range(len(cuts)):
        # Every merge makes the others a little cheaper, so costs kept for long would favour those last worked out.
        for r in range(count):
            cheapest[r], partners[r], known_at[r], changed_at[r] = -np.inf if parents.sizes[r] else np.inf, r, -1, 0
        while count - done > cuts[cut]:
            r = least_at(cheapest)
            s = int(partners[r])
            if known_at[r] < max(changed_at[r], changed_at[s]):
                (partners[r], cheapest[r]), known_at[r] = _best_partner(parents, r), done
                continue
            size, inside = _take_all(parents, r)
            _put(parents, r, -size, inside)
            _put(parents, s, size, inside)
            for finer in range(cut):
                children[finer, s], children[finer, r] = children[finer, s] + children[finer, r], 0
            pairs[done, 0], pairs[done, 1], cheapest[r], cheapest[s] = r, s, np.inf, -np.inf
            done = changed_at[r] = changed_at[s] = done + 1
        for finer in range(cut):
            if finer == 0 or cuts[finer] <= 16 * cuts[cut]:
                costs[finer, cut] = _level_length(parents, children[finer], cuts[finer], cuts[cut])
        costs[cut, cut] = top_length(cuts[cut], edges, directed)
        for r in range(count if cut else 0):
            children[cut, r] = parents.sizes[r] > 0
