"""`infer`: its accuracy and honesty on public and on sampled graphs, and its speed and memory."""

import time
from typing import Any

import numpy as np
import pandas as pd

import sbmlimits as sl
from benchmarks.harness import PUBLIC_DATA, call, median_seconds
from benchmarks.labelled import (
    FILES,
    GENERATED,
    HELD_OUT,
    NEIGHBOURS,
    SETTINGS,
    WITH_FEATURES,
    Network,
    draw_labels,
    network,
    random_labels,
)
from benchmarks.neural import peer_results
from sbmlimits.inference.scores import error

DRAWS, FEW_DRAWS = 10, 3
TESTED = ("cora", "chameleon", "regions", "citations", "teams", *HELD_OUT)  # for intervals and forecasts
SAMPLED = {
    "2 classes": sl.Planted(2, 0.75, 8),
    "2, disassortative": sl.Planted(2, 0.2, 6),
    "2, core and periphery": sl.BlockModel([0.2, 0.8], [[6, 2], [2, 1]], 8),
    "4 classes": sl.Planted(4, 0.6, 10),
    "4, mixed signs": sl.BlockModel([0.25] * 4, [[9, 1, 1, 1], [1, 1, 9, 1], [1, 9, 1, 1], [1, 1, 1, 9]], 8),
    "5, disassortative": sl.Planted(5, 0, 16),
    "10 classes": sl.Planted(10, 0.5, 10),
}


def peer_predictions(graph: sl.Graph, labels: pd.Series) -> dict[str, np.ndarray]:
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression
    from sknetwork.classification import DiffusionClassifier, PageRankClassifier

    adjacency = csr_matrix(graph.to_scipy())
    predictions = {
        "Diffusion": DiffusionClassifier().fit_predict(adjacency, labels.to_dict()),
        "PageRank": PageRankClassifier().fit_predict(adjacency, labels.to_dict()),
        "adjacency rows": LogisticRegression(max_iter=200).fit(adjacency[labels.index], labels).predict(adjacency),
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


def wrong_share(found: sl.Labelling, truth: np.ndarray, labels: pd.Series) -> float:
    return float(np.delete(found.posterior.idxmax(axis=1).to_numpy() != truth, labels.index).mean())


def title(name: str) -> str:
    return name + "*" * (name in HELD_OUT)


def measured(net: Network, setting: str, draws: int, features: Any) -> dict[str, Any]:
    runs = []
    sl.infer(net.graph, draw_labels(net.truth, setting, 0), features)
    for seed in range(draws):
        labels, start = draw_labels(net.truth, setting, seed), time.perf_counter()
        found = sl.infer(net.graph, labels, features)
        seconds, wrong = time.perf_counter() - start, wrong_share(found, net.truth, labels)
        runs.append((1 - wrong, 1 - found.expected_error, seconds))
    return dict(zip(("accuracy", "claimed", "seconds"), np.mean(runs, axis=0).tolist(), strict=True))


def beside(own: dict[str, Any], peers: pd.Series) -> dict[str, Any]:
    return own | {"best peer": peers.idxmax(), "lead": round(own["accuracy"] - float(peers.max()), 3)}


def plain_row(name: str) -> dict[str, Any]:
    from scipy.sparse import csr_matrix
    from sknetwork.classification import DiffusionClassifier

    net, peers = network(name), []
    draws = FEW_DRAWS if len(net.truth) >= 5000 else DRAWS if len(net.truth) > 800 else 4 * DRAWS
    for seed in range(draws):
        labels = draw_labels(net.truth, SETTINGS[0], seed)
        answers = peer_predictions(net.graph, labels)
        peers.append({peer: np.delete(answer == net.truth, labels.index).mean() for peer, answer in answers.items()})
    own, adjacency = measured(net, SETTINGS[0], draws, None), csr_matrix(net.graph.to_scipy())
    diffusion = median_seconds(lambda: DiffusionClassifier().fit_predict(adjacency, labels.to_dict()), 5)
    own = {"graph": title(name), **own, "in diffusions": own["seconds"] / diffusion}
    return beside(own, pd.DataFrame(peers).mean())


def featured_row(name: str, setting: str) -> dict[str, Any]:
    net = network(name)
    draws = DRAWS if len(net.truth) < 1000 else FEW_DRAWS
    peers = (
        pd.concat(pd.DataFrame(peer_results(name, setting, seed)).T for seed in range(draws)).groupby(level=0).mean()
    )
    own = {"graph": title(name), "labels": setting, **measured(net, setting, draws, net.features)}
    return beside(own | {"APPNP, s": float(peers["seconds"]["APPNP"])}, peers["accuracy"])


def interval_row(name: str, count: int, draws: int) -> dict[str, Any]:
    """Without features, on clean and on noisy labels."""
    net, row = network(name), {"graph": title(name), "labels": count, "draws": draws}
    for kind, alpha in (("clean", 0), ("noisy", 0.2)):
        runs = []
        for seed in range(draws):
            labels = random_labels(net.truth, count, alpha, np.random.default_rng(seed))
            found = sl.infer(net.graph, labels)
            wrong, (low, high) = wrong_share(found, net.truth, labels), found.error_interval
            runs.append((low <= wrong <= high, high - low, found.expected_error - wrong))
        means = np.mean(runs, axis=0).round(2).tolist()
        row |= {f"{kind}: {column}": mean for column, mean in zip(("covered", "width", "excess"), means, strict=True)}
    return row


def forecast_row(name: str) -> dict[str, Any]:
    """From a tenth of the nodes to four times as many, without features, on clean and noisy labels in turn."""
    net, runs = network(name), []
    count = len(net.truth) // 10
    for seed in range(8):
        labels = random_labels(net.truth, 4 * count, 0.2 * (seed % 2), np.random.default_rng(seed))
        row = sl.learning_curve(net.graph, labels.iloc[:count], [4 * count]).iloc[0]
        wrong = wrong_share(sl.infer(net.graph, labels), net.truth, labels)
        runs.append((row.error, wrong, abs(row.error - wrong), row.low <= wrong <= row.high))
    means = np.mean(runs, axis=0).tolist()
    return {"graph": title(name)} | dict(zip(("forecast", "error", "mean miss", "covered"), means, strict=True))


def labelled_tables() -> dict[str, list[dict[str, Any]]]:
    featured, sizes = (*WITH_FEATURES, *NEIGHBOURS, *GENERATED), ((20, 20), (2000, 8))
    return {
        "infer on public graphs": [plain_row(name) for name in (*WITH_FEATURES, *FILES, *NEIGHBOURS, *GENERATED)],
        "infer with features": [featured_row(name, setting) for setting in SETTINGS for name in featured],
        "infer intervals": [interval_row(name, *size) for size in sizes for name in TESTED],
        "infer forecasts": [forecast_row(name) for name in TESTED],
    }


def at_scale(triangles: bool) -> float:
    """A million nodes, 1e7 edges, 100 features, ten classes and 1e5 labels. Triangles rule a block model out."""
    n, rng = 10**6, np.random.default_rng(0)
    drawn = sl.sample(sl.Planted(10, 0.35, 16 if triangles else 20), n=n)
    graph, truth = drawn.graph, drawn.truth
    if triangles:
        ring = np.argsort(truth + rng.random(n))
        ends = [
            np.concatenate(end) for end in zip(graph.edges(), (ring[1:], ring[:-1]), (ring[2:], ring[:-2]), strict=True)
        ]
        graph = sl.Graph.from_edges(*ends, n, False)
    features = rng.standard_normal((n, 100), np.float32)
    features[np.arange(n), truth] += 1
    start = time.perf_counter()
    sl.infer(graph, pd.Series(truth[: n // 10]), features)
    return time.perf_counter() - start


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
    run = call(timed, n, c, epsilon)
    return {"nodes": n, "c": c, "labelled": epsilon} | run.result | {"peak MB": run.peak_mb}


def run() -> dict[str, list[dict[str, object]]]:
    cases = ((10**5, 0.7, 0.05), (10**6, 0.7, 0.05), (10**6, 0.55, 0.001), (10**6, 0.0, 0.05))
    tables = {
        "infer speed": [speed_row(*case) for case in cases],
        "infer on sampled graphs": [sampled_row(name) for name in SAMPLED],
    }
    large = {name: call(at_scale, name == "with triangles") for name in ("a block model", "with triangles")}
    tables["infer at scale"] = [
        {"graph": name, "seconds": one.result, "peak MB": one.peak_mb} for name, one in large.items()
    ]
    if PUBLIC_DATA.is_dir():
        tables |= call(labelled_tables).result
    return tables
