"""The default fit beside graph-tool 2.98's `minimize_nested_blockmodel_dl` at its defaults, on one core.

graph-tool is told the weights' family. Its normal family is left out: it had not finished after five minutes on
12,000 signed edges, nor after six on the logarithms of hep-th's weights.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.block_cases import CASES, Case, collected, public, side_by_side, with_mean
from sbmlimits.graphs.sampling import sample_graph
from sbmlimits.models import Planted

MORE_CASES = {
    "hep-th": partial(collected, "hep-th"),
    "300 planted groups": partial(sample_graph, Planted(300, 0.9, 12), 6000, seed=7),
    "email-Eu-core (held out)": partial(public, "email-eu-core/email-Eu-core.txt", True),
}


def counts() -> Case:
    """Four groups that only the counts show."""
    graph, truth = sample_graph(Planted(4, 0.25, 20), 1000, seed=7)
    sources, targets = truth[np.array(graph.edges())]
    return graph.changed(weights=1.0 + np.random.default_rng(7).poisson(np.where(sources == targets, 19, 3))), truth


def flows() -> Case:
    """Twelve directed groups, with a scale of flow for each pair."""
    (graph, truth), rng = sample_graph(Planted(12, 0.4, 10, directed=True), 1500, seed=7), np.random.default_rng(7)
    sources, targets = truth[np.array(graph.edges())]
    return graph.changed(weights=rng.exponential(rng.lognormal(0, 1.5, (12, 12))[sources, targets])), truth


WEIGHTED = {
    "four groups, counts": (counts, "geometric"),
    "hep-th": (partial(collected, "hep-th", True), "exponential"),
    "directed flows (held out)": (flows, "exponential"),
    "cond-mat (held out)": (partial(collected, "cond-mat", True), "exponential"),
}


def run() -> dict[str, list[dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        plain = [side_by_side(name, case(), path, True) for name, case in (CASES | MORE_CASES).items()]
        weighted = [side_by_side(name, case(), path, True, family) for name, (case, family) in WEIGHTED.items()]
        return {"nested": with_mean(plain), "nested, weighted": with_mean(weighted)}
