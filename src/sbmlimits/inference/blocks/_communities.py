"""Modularity communities by the Louvain method (Blondel et al. 2008): a start that moves whole clusters at once."""

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.inference.blocks._links import Links, contracted
from sbmlimits.inference.blocks._options import LEAN
from sbmlimits.inference.blocks._partitions import renumbered

_PASSES = 6


def communities(links: Links, resolution: float, rng: np.random.Generator) -> np.ndarray:
    """Each node's community, numbered from 0, with directions ignored."""
    n, pull = len(links.inside), resolution / max(len(links.neighbours), 1)
    links = links._replace(
        neighbours=links.neighbours % np.uint32(n) if links.directions == 2 else links.neighbours, directions=1
    )
    volumes, membership = np.diff(links.starts).astype(float), np.arange(n, dtype=np.int32)
    while True:
        labels, scratch = np.arange(n, dtype=np.uint32), np.zeros((2, n + 1), np.uint32)
        _move_nodes(links, volumes, pull, rng.permutation(n), labels, volumes.copy(), *scratch, np.ones(n, bool))
        groups = renumbered(labels)
        membership, left = groups[membership], int(groups.max()) + 1
        if left == n:
            return membership
        links, volumes, n = contracted(links, groups), np.bincount(groups, volumes), left


@kernel(**LEAN)
def _move_nodes(
    graph: Links,
    volumes: np.ndarray,
    pull: float,
    order: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    links: np.ndarray,
    seen: np.ndarray,
    awake: np.ndarray,
) -> None:
    """Move each node to the neighbouring community c with the largest links[c] - pull * volume * totals[c]."""
    starts, neighbours, counted = graph.starts, graph.neighbours, len(graph.counts) > 0
    for _ in range(_PASSES):
        for node in order:
            if not awake[node]:
                continue
            awake[node], found = False, 0
            for edge in range(starts[node], starts[node + 1]):
                seen[found] = c = labels[neighbours[edge]]
                found += links[c] == 0
                links[c] += graph.counts[edge] if counted else np.uint32(1)
            best = home = labels[node]
            totals[home] -= volumes[node]
            most = links[home] - pull * volumes[node] * totals[home]
            for i in range(found):
                c = seen[i]
                gain, links[c] = links[c] - pull * volumes[node] * totals[c], 0
                if gain > most:
                    best, most = c, gain
            totals[best] += volumes[node]
            labels[node] = best
            if best != home:
                for edge in range(starts[node], starts[node + 1]):
                    awake[neighbours[edge]] |= labels[neighbours[edge]] != best
