"""graph-tool's side of the block benchmarks. A graph is an .npz of `edges`, `n`, `directed` and maybe `weights`.

export NAME GRAPH.npz               write a graph of graph-tool's collection
fit GRAPH.npz SEED OUT              run minimize_blockmodel_dl with its defaults, and write the blocks to OUT
nest GRAPH.npz SEED OUT [FAMILY]    run minimize_nested_blockmodel_dl, with the weights as covariates of that family
"""

import json
import sys
import time

import graph_tool.all as gt  # importing graph_tool.inference first fails on a circular import
import numpy as np


def export(name: str, path: str) -> dict:
    graph = gt.collection.data[name]
    weights = {"weights": graph.get_edges([graph.ep["value"]])[:, 2]} if "value" in graph.ep else {}
    np.savez(path, edges=graph.get_edges(), n=graph.num_vertices(), directed=graph.is_directed(), **weights)
    return {}


def prepared(path: str, seed: str) -> gt.Graph:
    stored = np.load(path)
    graph = gt.Graph(directed=bool(stored["directed"]))
    graph.add_vertex(int(stored["n"]))
    graph.add_edge_list(stored["edges"])
    gt.openmp_set_num_threads(1)
    gt.seed_rng(int(seed) + 1)  # 0 would mean "seed from the clock"
    np.random.seed(int(seed))  # noqa: NPY002 (graph-tool draws from the global generator)
    return graph


def fit(path: str, seed: str, out: str) -> dict:
    graph, start = prepared(path, seed), time.process_time()
    state = gt.minimize_blockmodel_dl(graph)
    seconds = time.process_time() - start
    np.savez(out, state.get_blocks().a)
    return {"seconds": seconds}


def nest(path: str, seed: str, out: str, family: str = "") -> dict:
    graph, covariates = prepared(path, seed), {}
    if family:
        weights = np.load(path)["weights"]
        values = {"geometric": weights - 1, "lognormal": np.log(np.abs(weights))}.get(family, weights)
        kind = {"geometric": "discrete-geometric", "exponential": "real-exponential"}.get(family, "real-normal")
        covariates = {"recs": [graph.new_ep("double", vals=values)], "rec_types": [kind]}
    start = time.process_time()
    state = gt.minimize_nested_blockmodel_dl(graph, state_args=covariates)
    seconds = time.process_time() - start
    levels, occupied = [], np.arange(graph.num_vertices())
    for level in state.get_bs():  # graph-tool leaves gaps in its numbering
        occupied, parents = np.unique(np.asarray(level)[occupied], return_inverse=True)
        levels.append(parents)
        if len(occupied) == 1:
            break
    np.savez(out, *levels)
    return {"seconds": seconds}


print(json.dumps({"export": export, "fit": fit, "nest": nest}[sys.argv[1]](*sys.argv[2:])))
