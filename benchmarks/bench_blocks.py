"""The flat search beside graph-tool 2.98's `minimize_blockmodel_dl` at its defaults, on one core.

The stand-in for the paper's IMDB network is a planted bipartite graph of its size, with 166 blocks on each side and
power-law degrees; it is timed beside igraph's Leiden (modularity, two iterations). The search is not told the sides,
and a stray is a node on the minority side of its block.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.block_cases import CASES, bipartite, found_levels, load, save, side_by_side, timed_fits, with_mean
from benchmarks.harness import call
from sbmlimits.inference.scores import nmi

IMDB_NODES, IMDB_EDGES, IMDB_BLOCKS = 372_787, 1_812_657, 332


def timed_leiden(path: str) -> float:
    import igraph

    graph = load(path)
    converted = igraph.Graph(graph.n_nodes, np.column_stack(graph.edges()))
    start = time.process_time()
    converted.community_leiden("modularity")
    return time.process_time() - start


def stand_in(path: Path) -> dict[str, Any]:
    # Edges between hubs repeat and are merged, so about 4% more are drawn.
    graph, truth = bipartite(IMDB_BLOCKS, IMDB_NODES, 1.042 * 2 * IMDB_EDGES / IMDB_NODES)
    save(graph, path)
    ours, leiden = call(timed_fits, path, [0], "microcanonical"), call(timed_leiden, path).result
    blocks, side = found_levels(path, 0)[0], truth % 2 == 1
    linked = graph.degrees > 0  # an isolated node has no side to find
    majority = 2 * np.bincount(blocks, side & linked) > np.bincount(blocks, linked)
    strays = linked & (side != majority[blocks])
    return {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "seconds": ours.result[0],
        "Leiden, seconds": leiden,
        "times Leiden": ours.result[0] / leiden,
        "peak MB": ours.peak_mb,
        "B": int(blocks.max()) + 1,
        "NMI": nmi(truth, blocks),
        "strays": int(strays.sum()),
        "their largest degree": int(graph.degrees[strays].max(initial=0)),
    }


def run() -> dict[str, list[dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        rows = [side_by_side(name, case(), path, nested=False) for name, case in CASES.items()]
        return {"blocks": with_mean(rows), "blocks-imdb": [stand_in(path)]}
