"""The default fit on large planted graphs of degree 20: its wall time on one core and on two, and its peak memory."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.block_cases import found_levels, save, timed_fits
from benchmarks.harness import call
from sbmlimits.graphs.sampling import sample_graph
from sbmlimits.inference.scores import nmi
from sbmlimits.models import Planted


def at_scale(groups: int, n: int, path: Path) -> dict[str, Any]:
    graph, truth = sample_graph(Planted(groups, 0.8, 20), n, seed=7)
    save(graph, path)
    (one, blocks), (two, again) = (
        (call(timed_fits, path, [0], "auto", "perf_counter", cores=cores), found_levels(path, 0)[0]) for cores in (1, 2)
    )
    return {
        "groups": groups,
        "edges": graph.n_edges,
        "one core, s": one.result[0],
        "two cores, s": two.result[0],
        "speed-up": one.result[0] / two.result[0],
        "same answer": "yes" if np.array_equal(blocks, again) else "no",
        "peak MB": max(one.peak_mb, two.peak_mb),
        "B": int(blocks.max()) + 1,
        "NMI": nmi(truth, blocks),
    }


def run() -> dict[str, list[dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        return {"blocks at scale": [at_scale(groups, n, path) for groups in (10, 1000) for n in (10**5, 10**6)]}
