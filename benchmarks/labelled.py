"""Networks with known classes, and the draws of labels on which `infer` and its peers are compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import sbmlimits as sl
from benchmarks import generated
from benchmarks.harness import PUBLIC_DATA

WITH_FEATURES = ("cora", "chameleon", "chameleon_filtered", "actor", "twitch_ptbr", "tolokers")
CHALLENGE = "graphchallenge-5000/simulated_blockmodel_graph_5000_nodes"
FILES = {
    "polblogs": ("polblogs/polblogs.gml", None),
    "email-Eu-core": ("email-eu-core/email-Eu-core.txt", "email-eu-core/email-Eu-core-department-labels.txt"),
    "football": ("football/football.gml", None),
    "polbooks": ("polbooks/polbooks.gml", None),
    "dolphins": ("dolphins/dolphins.edges", "dolphins/dolphins.clusters"),
    "karate": ("karate/karate.edges", "karate/karate.clusters"),
    "Graph Challenge": (f"{CHALLENGE}.tsv", f"{CHALLENGE}_truePartition.tsv"),
}
# Graphs of each item's eight nearest neighbours, from scikit-learn's data sets.
NEIGHBOURS = {
    name: f"load_{name.replace(' ', '_')}" for name in ("digits", "breast cancer", "wine", "iris", "diabetes")
}
HELD_OUT = ("embeddings", "ranks", "frauds")  # no view or constant of `infer` was chosen on these
GENERATED = {
    name: getattr(generated, name.replace(" ", "_"))
    for name in ("regions", "communities", "citations", "teams", "food web", "purchases", *HELD_OUT)
}
SETTINGS = ("10%, a fifth wrong", "20 a class")


@dataclass(frozen=True)
class Network:
    """The graph is undirected, and its nodes are 0, 1, ... An edge that is listed again has a higher weight."""

    graph: sl.Graph
    truth: np.ndarray
    features: Any = None


def network(name: str) -> Network:
    if name in WITH_FEATURES:
        arrays = np.load(PUBLIC_DATA / "features" / f"{name}.npz")
        edges, truth, features = arrays["edges"].T, arrays["node_labels"], arrays["node_features"]
    elif name in NEIGHBOURS:
        from sklearn import datasets, neighbors

        features, truth = getattr(datasets, NEIGHBOURS[name])(return_X_y=True)
        edges = neighbors.kneighbors_graph(features, 8).nonzero()
        if name == "diabetes":  # a number, cut into thirds
            truth = np.digitize(truth, np.quantile(truth, [1 / 3, 2 / 3]))
    elif name in GENERATED:
        edges, truth, features = GENERATED[name](np.random.default_rng(0))
    else:
        file, classes = FILES[name]
        graph = sl.read_graph(PUBLIC_DATA / file)
        known = sl.read_labels(PUBLIC_DATA / classes, graph)[graph.nodes] if classes else graph.attributes["value"]
        edges, truth, features = graph.edges(), pd.factorize(known)[0], None
    return Network(sl.Graph.from_edges(*edges, len(truth), False), truth, features)


def draw_labels(truth: np.ndarray, setting: str, seed: int) -> pd.Series:
    """Classes by node, in one of SETTINGS. At least two nodes for each class are labelled, on average."""
    rng, groups = np.random.default_rng(seed), truth.max() + 1
    if setting == SETTINGS[1]:
        members = (rng.permutation(np.flatnonzero(truth == group)) for group in range(groups))
        nodes = np.concatenate([some[: min(20, (len(some) + 1) // 2)] for some in members])
        return pd.Series(truth[nodes], nodes)
    return random_labels(truth, max(len(truth) // 10, 2 * groups), 0.2, rng)


def random_labels(truth: np.ndarray, count: int, alpha: float, rng: np.random.Generator) -> pd.Series:
    """They name at least two classes."""
    groups = truth.max() + 1
    while True:
        nodes = rng.choice(len(truth), count, replace=False)
        shift = np.where(rng.random(count) < alpha, rng.integers(1, groups, count), 0)
        labels = pd.Series((truth[nodes] + shift) % groups, nodes)
        if labels.nunique() > 1:
            return labels
