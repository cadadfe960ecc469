"""graph-tool's side of the block benchmark. A graph travels as an .npz of `edges`, `n` and `directed`.

export NAME GRAPH.npz     write a graph of graph-tool's collection
fit GRAPH.npz SEED OUT    run minimize_blockmodel_dl with its defaults, and write the blocks to OUT
"""

import json
import sys
import time

import graph_tool.all as gt  # importing graph_tool.inference first fails on a circular import
import numpy as np


def export(name: str, path: str) -> dict:
    graph = gt.collection.data[name]
    np.savez(path, edges=graph.get_edges(), n=graph.num_vertices(), directed=graph.is_directed())
    return {}


def fit(path: str, seed: str, out: str) -> dict:
    stored = np.load(path)
    graph = gt.Graph(directed=bool(stored["directed"]))
    graph.add_vertex(int(stored["n"]))
    graph.add_edge_list(stored["edges"])
    gt.openmp_set_num_threads(1)
    gt.seed_rng(int(seed) + 1)  # 0 would mean "seed from the clock"
    np.random.seed(int(seed))  # noqa: NPY002 (graph-tool draws from the global generator)
    start = time.process_time()
    state = gt.minimize_blockmodel_dl(graph)
    seconds = time.process_time() - start
    np.save(out, state.get_blocks().a)
    return {"seconds": seconds, "length": state.entropy()}


print(json.dumps({"export": export, "fit": fit}[sys.argv[1]](*sys.argv[2:])))
