"""`infer`: its accuracy on public and on sampled graphs, and its speed and memory.

Public graphs: 10% of the nodes (at least two for each class, on average) are labelled at random, and each label is
wrong with probability 0.2. Accuracy is on the unlabelled nodes, and is the mean of ten draws. The peers are label
spreading (Zhou et al., with alpha 0.2, 0.8 and 0.99) and scikit-network's Diffusion and PageRank classifiers; the
table shows the one that is best on each graph.

Sampled graphs: 20,000 nodes and about 1,000 labels, ten draws, beside belief propagation with the true parameters.

Speed: one core, beside one run of belief propagation to convergence with the true parameters, after compiling.
"""

import time

import numpy as np
import pandas as pd

import sbmlimits as sl
from benchmarks.harness import PUBLIC_DATA, call
from sbmlimits.inference.scores import error

DRAWS = 10
CHALLENGE = "graphchallenge-5000/simulated_blockmodel_graph_5000_nodes"
PUBLIC = {
    "Cora": ("cora/cora.cites", "cora/cora.labels"),
    "polblogs": ("polblogs/polblogs.gml", None),
    "email-Eu-core": ("email-eu-core/email-Eu-core.txt", "email-eu-core/email-Eu-core-department-labels.txt"),
    "football": ("football/football.gml", None),
    "polbooks": ("polbooks/polbooks.gml", None),
    "dolphins": ("dolphins/dolphins.edges", "dolphins/dolphins.clusters"),
    "karate": ("karate/karate.edges", "karate/karate.clusters"),
    "Graph Challenge": (f"{CHALLENGE}.tsv", f"{CHALLENGE}_truePartition.tsv"),
}
# Graphs of each item's eight nearest neighbours, from scikit-learn's data sets. They played no part in tuning.
NEIGHBOURS = {
    "digits (held out)": "load_digits",
    "breast cancer (held out)": "load_breast_cancer",
    "wine (held out)": "load_wine",
}
SAMPLED = {
    "2 classes": sl.Planted(2, 0.75, 8),
    "2, disassortative": sl.Planted(2, 0.2, 6),
    "2, core and periphery": sl.BlockModel([0.2, 0.8], [[6, 2], [2, 1]], 8),
    "4 classes": sl.Planted(4, 0.6, 10),
    "4, mixed signs": sl.BlockModel([0.25] * 4, [[9, 1, 1, 1], [1, 1, 9, 1], [1, 9, 1, 1], [1, 1, 1, 9]], 8),
    "5, disassortative": sl.Planted(5, 0, 16),
    "10 classes": sl.Planted(10, 0.5, 10),
}


def public_graph(name: str) -> tuple[sl.Graph, np.ndarray]:
    if name in NEIGHBOURS:
        from sklearn import datasets, neighbors

        features, truth = getattr(datasets, NEIGHBOURS[name])(return_X_y=True)
        return sl.Graph.from_edges(*neighbors.kneighbors_graph(features, 8).nonzero(), len(truth), False), truth
    edges, classes = PUBLIC[name]
    graph = sl.read_graph(PUBLIC_DATA / edges).undirected()
    truth = sl.read_labels(PUBLIC_DATA / classes, graph)[graph.nodes] if classes else graph.attributes["value"]
    return graph, pd.factorize(truth)[0]


def noisy_labels(truth: np.ndarray, seed: int) -> pd.Series:
    """Classes by position, from at least two classes."""
    rng, groups = np.random.default_rng(seed), truth.max() + 1
    while True:
        nodes = rng.choice(len(truth), max(len(truth) // 10, 2 * groups), replace=False)
        shift = np.where(rng.random(len(nodes)) < 0.2, rng.integers(1, groups, len(nodes)), 0)
        labels = pd.Series((truth[nodes] + shift) % groups, nodes)
        if labels.nunique() > 1:
            return labels


def peer_predictions(graph: sl.Graph, labels: pd.Series) -> dict[str, np.ndarray]:
    from scipy.sparse import csr_matrix
    from sknetwork.classification import DiffusionClassifier, PageRankClassifier

    adjacency = csr_matrix(graph.to_scipy())
    predictions = {
        "Diffusion": DiffusionClassifier().fit_predict(adjacency, labels.to_dict()),
        "PageRank": PageRankClassifier().fit_predict(adjacency, labels.to_dict()),
    }
    scale = 1 / np.sqrt(np.maximum(graph.degrees, 1))[:, None]
    seeds = np.zeros((graph.n_nodes, labels.max() + 1))
    seeds[labels.index, labels] = 1
    for alpha in (0.2, 0.8, 0.99):
        spread = seeds
        for _ in range(30):
            spread = alpha * scale * (adjacency @ (scale * spread)) + (1 - alpha) * seeds
        predictions[f"spreading {alpha}"] = spread.argmax(axis=1)
    return predictions


def public_row(name: str) -> dict[str, object]:
    graph, truth = public_graph(name)
    ours, peers = [], []
    for seed in range(DRAWS):
        labels = noisy_labels(truth, seed)
        unlabelled = np.delete(np.arange(graph.n_nodes), labels.index)
        start = time.perf_counter()
        found = sl.infer(graph, labels.set_axis(graph.nodes[labels.index]))
        seconds = time.perf_counter() - start
        right = found.posterior.idxmax(axis=1).to_numpy() == truth
        ours.append((right[unlabelled].mean(), found.expected_error, seconds))
        peers.append({peer: (p == truth)[unlabelled].mean() for peer, p in peer_predictions(graph, labels).items()})
    accuracy, expected_error, _ = np.mean(ours, axis=0).tolist()
    best = pd.DataFrame(peers).mean()
    return {
        "graph": name,
        "classes": int(truth.max() + 1),
        "accuracy": accuracy,
        "best peer": best.idxmax(),
        "its accuracy": float(best.max()),
        "error": 1 - accuracy,
        "expected error": expected_error,
        "seconds": float(np.median(ours, axis=0)[2]),
    }


def revealed(observed: np.ndarray, groups: int) -> pd.Series:
    return pd.Series(observed)[observed < groups]


def sampled_row(name: str) -> dict[str, object]:
    model, draws = SAMPLED[name], []
    side = sl.SideInfo.noisy(0.2, 0.05, model.groups)
    for seed in range(DRAWS):
        drawn = sl.sample(model, side, 20_000, seed)
        known = sl.belief_propagation(drawn.graph, drawn.observed, model, side)
        found = sl.infer(drawn.graph, revealed(drawn.observed, model.groups))
        errors = (error(result.posterior, drawn.truth) for result in (known, found))
        draws.append((*errors, found.expected_error, found.alpha))
    headings = ("error, true parameters", "error, infer", "expected error", "alpha (true: 0.2)")
    return {"model": name} | dict(zip(headings, np.array(draws, float).mean(axis=0).tolist(), strict=True))


def timed(n: int, c: float, epsilon: float) -> dict[str, float]:
    model, side = sl.Planted(4, c, 10), sl.SideInfo.noisy(0.1, epsilon, 4)
    for size in (20_000, n):  # the first pass loads the kernels
        drawn = sl.sample(model, side, size, seed=1)
        labels = revealed(drawn.observed, 4)
        start = time.perf_counter()
        sl.belief_propagation(drawn.graph, drawn.observed, model, side)
        middle = time.perf_counter()
        sl.infer(drawn.graph, labels)
        known, learnt = middle - start, time.perf_counter() - middle
    return {"known parameters (s)": known, "infer (s)": learnt, "ratio": learnt / known}


def speed_row(n: int, c: float, epsilon: float) -> dict[str, object]:
    measured = call(timed, n, c, epsilon)
    return {"nodes": n, "c": c, "labelled": epsilon} | measured.result | {"peak MB": measured.peak_mb}


def run() -> dict[str, list[dict[str, object]]]:
    cases = ((10**5, 0.7, 0.05), (10**6, 0.7, 0.05), (10**6, 0.55, 0.001), (10**6, 0.0, 0.05))
    tables = {
        "infer speed": [speed_row(*case) for case in cases],
        "infer on sampled graphs": [sampled_row(name) for name in SAMPLED],
    }
    if PUBLIC_DATA.is_dir():
        tables["infer on public graphs"] = [public_row(name) for name in (*PUBLIC, *NEIGHBOURS)]
    return tables
