"""The graphs of the block benchmarks, and a fit of each beside graph-tool's.

Each side fits the same graph with three seeds; graph-tool stops once it has taken half a minute. Times are medians
of the processor time of the call alone, after compilation. Both sides' partitions are scored by `description_length`,
and lengths are medians too. Graphs marked as held out played no part in tuning the search.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import PUBLIC_DATA, call, call_peer
from sbmlimits.graphs.graph import Graph
from sbmlimits.graphs.sampling import sample_graph
from sbmlimits.inference.blocks.fit import fit_blocks
from sbmlimits.inference.blocks.length import description_length
from sbmlimits.inference.scores import nmi
from sbmlimits.io.reading import read_graph
from sbmlimits.models import Bipartite, BlockModel, Planted

SEEDS = (0, 1, 2)
PEER = ("graph-tool", "graph_tool_blocks.py")
PEER_SECONDS = 30

Case = tuple[Graph, np.ndarray | None]  # a graph, and its planted blocks if it has any


def bipartite(blocks: int, n: int, degree: float) -> tuple[Graph, np.ndarray]:
    """Each block has a partner on the other side, which receives 80% of its edges."""
    return sample_graph(Bipartite(blocks, 0.8, degree, degree_exponent=2.5), n, seed=7)


def planted(c: float, n: int = 10_000) -> Case:
    return sample_graph(Planted(10, c, 10), n, seed=7)


def collected(name: str, weighted: bool = False) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        call_peer(*PEER, "export", name, Path(folder) / "graph.npz")
        graph = load(Path(folder) / "graph.npz")
    return graph if weighted else graph.changed(weights=None), None


def public(path: str, directed: bool) -> Case:
    return read_graph(PUBLIC_DATA / path, directed=directed).changed(weights=None), None


def held_out_model() -> Case:
    """Thirty directed blocks of unequal sizes, with a sparse random affinity and power-law degrees."""
    rng = np.random.default_rng(30)
    affinity = 0.02 + (rng.random((30, 30)) < 0.1)
    return sample_graph(BlockModel(rng.dirichlet(np.full(30, 4)), affinity, 8, True, 2.8), 3000, seed=7)


CASES: dict[str, Callable[[], Case]] = {
    **{name: partial(collected, name) for name in ("polblogs", "power", "as-22july06", "cond-mat", "email-Enron")},
    "planted, c = 0.8": partial(planted, 0.8),
    "planted, c = 0.5": partial(planted, 0.5),
    "bipartite, 20 blocks": partial(bipartite, 20, 5000, 10),
    "Graph Challenge": partial(public, "graphchallenge-5000/simulated_blockmodel_graph_5000_nodes.tsv", True),
    "Cora (held out)": partial(public, "cora/cora.cites", True),
    "astro-ph": partial(collected, "astro-ph"),
    "30 directed blocks (held out)": held_out_model,
}


def save(graph: Graph, path: Path) -> None:
    weights = {} if graph.weights is None else {"weights": graph.weights}
    np.savez(path, edges=np.column_stack(graph.edges()), n=graph.n_nodes, directed=graph.directed, **weights)


def load(path: Path | str) -> Graph:
    with np.load(path) as stored:
        graph = Graph.from_edges(*stored["edges"].T, int(stored["n"]), bool(stored["directed"]), stored.get("weights"))
        return graph if "weights" in stored else graph.changed(weights=None)


def timed_fits(path: str, seeds: list[int], criterion: str, clock: str = "process_time") -> list[float]:
    """Each fit's levels go to `levels_path`."""
    graph, seconds = load(path), []
    for warming in (planted(0.8, 500)[0], sample_graph(Planted(3, 0.62, 8), 2000, seed=7)[0]):
        fit_blocks(warming)
    for seed in seeds:
        start = getattr(time, clock)()
        levels = fit_blocks(graph, criterion=criterion, seed=seed).levels
        seconds.append(getattr(time, clock)() - start)
        np.savez(levels_path(path, seed), *levels)
    return seconds


def levels_path(path: Path | str, seed: int) -> Path:
    return Path(path).with_name(f"levels{seed}.npz")


def found_levels(path: Path, seed: int) -> list[np.ndarray]:
    with np.load(levels_path(path, seed)) as stored:
        return list(stored.values())


def side_by_side(name: str, case: Case, path: Path, nested: bool, family: str = "") -> dict[str, Any]:
    """graph-tool's levels count up to wherever they are shortest, as it always ends in a single group."""
    graph, truth = case
    save(graph, path)

    def medians(seconds: list[float]) -> tuple[float, float, int, float | None]:
        found = [found_levels(path, seed) for seed in SEEDS[: len(seconds)]]
        lengths = [min(description_length(graph, levels[: top + 1]) for top in range(len(levels))) for levels in found]
        return (
            statistics.median(seconds),
            statistics.median(lengths),
            int(statistics.median(len(np.unique(levels[0])) for levels in found)),
            None if truth is None else statistics.median(nmi(truth, levels[0]) for levels in found),
        )

    criterion, peer_seconds = "auto" if nested else "microcanonical", list[float]()
    seconds, length, groups, agreement = medians(call(timed_fits, path, SEEDS, criterion).result)
    for seed in SEEDS:
        if sum(peer_seconds) < PEER_SECONDS:
            arguments = (
                ("nest", path, seed, levels_path(path, seed), family)
                if nested
                else ("fit", path, seed, levels_path(path, seed))
            )
            peer_seconds.append(call_peer(*PEER, *arguments).result["seconds"])
    peer = medians(peer_seconds)
    row = {
        "graph": name,
        "edges": graph.n_edges,
        "seconds": seconds,
        "graph-tool, seconds": peer[0],
        "speed-up": peer[0] / seconds,
        "graph-tool, length": peer[1],
        "change in length": f"{length - peer[1]:+,.1f}",
        "B": groups,
        "graph-tool, B": peer[2],
        "NMI": agreement,
        "graph-tool, NMI": peer[3],
    }
    print(row, flush=True)
    return row


def with_mean(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [*rows, {"graph": "geometric mean", "speed-up": statistics.geometric_mean(row["speed-up"] for row in rows)}]
