"""The multigraph between the groups of a partition."""

from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._options import LEAN
from sbmlimits.threads import in_threads


class Links(NamedTuple):
    """Of n items, item v has the entries `starts[v]:starts[v + 1]`: u for edges v -> u, and n + u for u -> v.

    An undirected edge is of the first kind at both its ends.
    """

    starts: np.ndarray
    neighbours: np.ndarray
    counts: np.ndarray  # the edges behind each entry; empty if all are 1
    inside: np.ndarray  # each item's loops, which have no entry
    directions: int


def only(links: Links, kept: np.ndarray) -> Links:
    """Of a network's links, those whose entries are `kept`."""
    starts = np.append(np.uint32(0), np.cumsum(kept, dtype=np.uint32))[links.starts]
    return links._replace(starts=starts, neighbours=links.neighbours[kept])


def by_group(labels: np.ndarray) -> np.ndarray:
    """The items, sorted by their labels."""
    order, sizes = np.empty(len(labels), np.uint32), np.bincount(labels)
    _deal(labels, np.cumsum(sizes) - sizes, order)
    return order


@kernel(**LEAN)
def _deal(labels: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
    for item in range(len(labels)):
        order[places[labels[item]]] = item
        places[labels[item]] += 1


def contracted(links: Links, labels: np.ndarray, threads: int = 1) -> Links:
    """The links between the groups that `labels` numbers from 0, none empty."""
    groups, directions, order = int(labels.max()) + 1, links.directions, by_group(labels)
    rows = labels.astype(np.uint16 if directions * groups < 2**16 else np.uint32)  # small, to stay in cache
    rows = rows if directions == 1 else np.concatenate([rows, np.add(rows, groups)])
    lengths, inside = np.zeros(groups + 1, np.uint32), np.zeros(groups, np.uint32)

    def of_part(items: np.ndarray) -> np.ndarray:
        entries = np.empty((2, min(len(links.neighbours), directions * groups**2)), np.uint32)
        scratch = np.zeros((2, directions * groups + 1), np.uint32)
        return entries[:, : _contract(links, rows, items, lengths[1:], inside, entries, scratch)]

    parts = [order]
    if threads > 1:
        firsts = np.append(0, np.cumsum(np.bincount(labels)))
        parts = np.split(order, firsts[np.searchsorted(firsts, np.arange(1, threads) * len(order) // threads)])
    neighbours, counts = np.concatenate(in_threads(of_part, parts, threads), axis=1)
    return Links(np.cumsum(lengths, dtype=np.uint32), neighbours, counts, inside, directions)


@kernel(**LEAN)
def _contract(
    links: Links,
    rows: np.ndarray,
    order: np.ndarray,
    lengths: np.ndarray,
    inside: np.ndarray,
    entries: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """Write the neighbours and counts of the groups in `order` to `entries`, and return how many they are."""
    found = written = 0
    tally, seen, counted, back = scratch[0], scratch[1], len(links.counts) > 0, (links.directions - 1) * len(inside)
    for position, item in enumerate(order):
        home = rows[item]
        inside[home] += links.inside[item]
        for entry in range(links.starts[item], links.starts[item + 1]):
            seen[np.uint64(found)] = row = rows[links.neighbours[np.uint64(entry)]]
            found += tally[row] == 0
            tally[row] += links.counts[np.uint64(entry)] if counted else np.uint32(1)
        if position + 1 == len(order) or rows[order[position + 1]] != home:
            inside[home] += tally[home] // (3 - links.directions)
            for row in seen[:found]:
                if row != home and row != back + home:
                    entries[0, written], entries[1, written] = row, tally[row]
                    written, lengths[home] = written + 1, lengths[home] + 1
                tally[row] = 0
            found = 0
    return written


def related_order(links: Links, rng: np.random.Generator) -> np.ndarray:
    """The items in an order that keeps most strong links short: depth first through a random tree of them."""
    n = len(links.inside)
    items = np.repeat(np.arange(n), np.diff(links.starts))
    others = links.neighbours % np.int64(n)
    once = links.neighbours < n if links.directions == 2 else items < others
    items, others, counts = items[once], others[once], links.counts[once]
    volumes = np.bincount(items, counts, n) + np.bincount(others, counts, n)
    distances = np.sqrt(volumes[items] * volumes[others]) / counts * rng.uniform(0.5, 1, len(items))
    # Item n joins every component, by links that are longer than all others.
    ends = np.append(items, np.arange(n)).astype(np.int32), np.append(others, np.full(n, n)).astype(np.int32)
    lengths = np.append(distances, (distances.max(initial=0) + 1) * rng.uniform(1, 2, n))
    tree = minimum_spanning_tree(csr_array((lengths, ends), shape=(n + 1, n + 1)))
    return depth_first_order(tree, n, directed=False, return_predecessors=False)[1:]
