"""Belief propagation: time for each directed message beside PGMax, by classes, on more cores, and at ten million nodes.

Ours is one call of `belief_propagation` with 50 iterations, so it includes checking the input, laying out the graph and
building the posterior. PGMax's is its compiled sum-product loop alone, on the same graph and core, for 5 iterations;
building its factor graph and compiling are left out. "Stream" is the time for NumPy to read the neighbour array and
to read and write one array of messages and one of beliefs, once, and "iteration" is ours without the set-up.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import sbmlimits as sl
from benchmarks.harness import call, call_peer, median_seconds, repeats_for
from sbmlimits.graphs.sampling import Sample

ITERATIONS, PEER_ITERATIONS = 50, 5
AGAINST_PGMAX = [  # classes, nodes, degree
    *[(2, 20_000, degree) for degree in (5, 12, 100)],
    (2, 100_000, 100),
    (2, 1_000_000, 5),
    (2, 1_000_000, 12),
    (2, 4_000_000, 5),
    (4, 20_000, 10),
    (4, 300_000, 10),
    (10, 20_000, 5),
]


def problem(groups: int, n: int, degree: int) -> tuple[Sample, sl.Planted, sl.SideInfo]:
    model, side = sl.Planted(groups, 0.75, degree), sl.SideInfo.noisy(0.2, 0.2, groups)
    return sl.sample(model, side, n, seed=1), model, side


def nanoseconds(groups: int, n: int, degree: int) -> dict[str, float]:
    drawn, model, side = problem(groups, n, degree)
    messages = len(drawn.graph.indices)

    def seconds(iterations: int) -> float:
        def run() -> None:  # on a copy, since the layout of the last graph is kept
            sl.belief_propagation(drawn.graph.changed(), drawn.observed, model, side, iterations)

        return median_seconds(run, repeats_for(messages * (groups - 1)))

    whole, setup = seconds(ITERATIONS), seconds(0)
    held = np.ones((messages + n) * (1 if groups == 2 else groups), np.float32)
    stream = median_seconds(lambda: (drawn.graph.indices.max(), np.negative(held, out=held)), 9)
    times = {"whole": whole / ITERATIONS, "iteration": (whole - setup) / ITERATIONS, "stream": stream}
    return {name: 1e9 * value / messages for name, value in times.items()}


def pgmax_nanoseconds(groups: int, n: int, degree: int) -> float:
    drawn, model, side = problem(groups, n, degree)
    sources, targets = drawn.graph.edges()
    log_prior = np.log(side.matrix.T[drawn.observed])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "problem.npz"
        np.savez(path, sources=sources, targets=targets, affinity=model.affinity, log_prior=log_prior)
        seconds = call_peer("pgmax", "pgmax_propagation.py", path, PEER_ITERATIONS).result
    return 1e9 * seconds / PEER_ITERATIONS / len(drawn.graph.indices)


def peer_row(groups: int, n: int, degree: int) -> dict[str, object]:
    ours, theirs = call(nanoseconds, groups, n, degree).result, pgmax_nanoseconds(groups, n, degree)
    return {
        "classes": groups,
        "nodes": n,
        "degree": degree,
        "sbmlimits (ns)": ours["whole"],
        "PGMax (ns)": theirs,
        "times faster": theirs / ours["whole"],
        "iteration (ns)": ours["iteration"],
        "iteration / stream": ours["iteration"] / ours["stream"],
    }


def classes_row(n: int, degree: int) -> dict[str, object]:
    few, many = (call(nanoseconds, groups, n, degree).result["whole"] / groups for groups in (10, 100))
    return {"nodes": n, "degree": degree, "10 classes (ns)": few, "100 classes (ns)": many, "ratio": many / few}


def solve(n: int) -> dict[str, float]:
    for iterations in (1, None):  # the first pass loads the kernels, and has a virtual machine map the memory
        drawn = result = None
        start = time.perf_counter()
        drawn, model, side = problem(2, n, 10)
        sampled = time.perf_counter()
        result = sl.belief_propagation(drawn.graph, drawn.observed, model, side, iterations)
        solving = time.perf_counter() - sampled
    per_message = 1e9 * solving / result.iterations / len(drawn.graph.indices)
    return {"sample (s)": sampled - start, "solve (s)": solving, "iterations": result.iterations, "ns": per_message}


def scale_row(n: int, cores: int) -> dict[str, object]:
    measured = call(solve, n, cores=cores)
    return {"nodes": n, "cores": cores} | measured.result | {"peak MB": measured.peak_mb}


def run() -> dict[str, list[dict[str, object]]]:
    return {
        "belief propagation against PGMax": [peer_row(*case) for case in AGAINST_PGMAX],
        "belief propagation by classes": [classes_row(*case) for case in ((20_000, 5), (20_000, 20), (100_000, 5))],
        "belief propagation at scale": [scale_row(n, cores) for n in (10**6, 10**7) for cores in (1, 2)],
    }
