"""Edges that are returned more often than blocks explain. A block model counts each such pair as two witnesses."""

import math
from collections.abc import Iterator

import numpy as np

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks.criterion import Criterion


def _is_returned(graph: Graph) -> np.ndarray:
    """For each edge, whether its reverse is one too."""
    matrix = graph.to_scipy()
    return (matrix + matrix.multiply(matrix.T)).data > 1


def has_echoes(scorer: Criterion, blocks: np.ndarray) -> bool:
    """Whether clearly more edges are returned than in the degree-corrected model with these blocks.

    In that, v -> u has the probability out_v in_u e_sr / (out_s in_r), for u in block r and v in block s.
    """
    if not scorer.directed:
        return False
    (sources, targets), (r, s, edges), groups = scorer.ends, scorer.block_pairs(blocks), np.int64(blocks.max() + 1)
    out, into = (degrees / np.maximum(np.bincount(blocks, degrees), 1)[blocks] for degrees in scorer.degrees)
    keys, wanted = r * groups + s, blocks[targets] * groups + blocks[sources]
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    expected = -np.expm1(-out[targets] * into[sources] * edges[at] * (keys[at] == wanted)).sum()
    return bool(np.count_nonzero(_is_returned(scorer.graph)) > 1.25 * expected + 4 * math.sqrt(expected + 1))


def each_pair_once(graph: Graph, rng: np.random.Generator) -> Iterator[Graph]:
    """The graph without directions and then, unless all edges are mutual, with one edge of each pair at random."""
    yield graph.undirected()
    (sources, targets), returned = graph.edges(), _is_returned(graph)
    if not returned.all():
        mutual, kept = rng.permutation(np.flatnonzero(returned)), ~returned
        pairs = np.minimum(sources, targets) * np.int64(graph.n_nodes) + np.maximum(sources, targets)
        kept[mutual[np.unique(pairs[mutual], return_index=True)[1]]] = True
        weights = None if graph.weights is None else graph.weights[kept]
        yield Graph.from_edges(sources[kept], targets[kept], graph.nodes, True, weights).changed(sides=graph.sides)
