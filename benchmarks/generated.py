"""Networks with classes and features that no block model gives. Each function returns edges, classes and features."""

import numpy as np
from scipy.spatial import KDTree

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


def words(topics: np.ndarray, length: int, on_topic: float, rng: np.random.Generator) -> np.ndarray:
    """Bags of about `length` words out of 1,000, of which a share `on_topic` follows the node's topic."""
    usual = 1 / np.arange(10, 1010)
    own = usual * rng.gamma(0.15, size=(topics.max() + 1, len(usual)))
    rates = on_topic * own / own.sum(axis=1, keepdims=True) + (1 - on_topic) * usual / usual.sum()
    return (rng.poisson(length * rates[topics]) > 0).astype(np.float32)


def regions(rng: np.random.Generator, n: int = 3000) -> Parts:
    """Neighbours in the plane. Each of four classes holds several blurred regions, and shifts 12 numbers a little."""
    points = rng.random((n, 2))
    truth = KDTree(rng.random((14, 2))).query(points + rng.normal(0, 0.04, (n, 2)))[1] % 4
    edges = np.stack([np.arange(n).repeat(5), KDTree(points).query(points, 6)[1][:, 1:].ravel()])
    return edges, truth, (rng.normal(0, 0.3, (4, 12))[truth] + rng.normal(size=(n, 12))).astype(np.float32)


def communities(rng: np.random.Generator, n: int = 3000) -> Parts:
    """Thirty communities of unequal size, with heavy tails. Most of each is in one of five classes, and words tell."""
    group = rng.choice(30, n, p=rng.dirichlet(np.full(30, 2)))
    truth = np.where(rng.random(n) < 0.85, group % 5, rng.integers(5, size=n))
    stubs = np.arange(n).repeat(np.minimum(3 * (1 + rng.pareto(1.8, n)), 100).astype(int))
    keys = np.where(rng.random(len(stubs)) < 0.7, group[stubs], -1) + rng.random(len(stubs))
    return stubs[keys.argsort()][: len(stubs) // 2 * 2].reshape(-1, 2).T, truth, words(truth, 20, 0.2, rng)


def citations(rng: np.random.Generator, n: int = 3000) -> Parts:
    """Each new node cites one node, mostly of its own class, and copies some of its references. Six classes."""
    truth = rng.choice(6, n, p=[0.3, 0.22, 0.18, 0.14, 0.1, 0.06])
    cited: list[list[int]] = [[]]
    for node in range(1, n):
        liking = np.where(truth[:node] == truth[node], 12.0, 1.0)
        first, *more = rng.choice(node, rng.integers(1, 3), p=liking / liking.sum()).tolist()
        cited.append([first, *more, *(other for other in cited[first] if rng.random() < 0.35)])
    edges = np.array([(node, other) for node, others in enumerate(cited) for other in others]).T
    return edges, truth, words(truth, 25, 0.2, rng)


def teams(rng: np.random.Generator, n: int = 2500) -> Parts:
    """Overlapping cliques, each drawn from one of 40 circles. The circles lean to one of three classes."""
    circle = rng.integers(40, size=n)
    truth = (rng.dirichlet([0.6, 0.4, 0.25], 40).cumsum(axis=1)[circle] < rng.random((n, 1))).sum(axis=1)
    activity, edges = rng.lognormal(0, 0.8, n), []
    for home in rng.integers(40, size=n):
        chances = activity * np.where(circle == home, 150, 1)
        members = rng.choice(n, 2 + rng.poisson(1.2), replace=False, p=chances / chances.sum())
        edges.append(members[np.array(np.triu_indices(len(members), 1))])
    numbers = rng.normal(0, 0.25, (3, 8))[truth] + rng.normal(size=(n, 8))
    return np.hstack(edges), truth, np.exp(numbers).astype(np.float32)


def food_web(rng: np.random.Generator, n: int = 2000) -> Parts:
    """Nodes link to others a step down a scale and near by on a circle. The four classes are bands of the scale."""
    level, angle = rng.random(n), rng.random(n) * 2 * np.pi
    places, eaters = np.column_stack([6 * level, np.cos(angle), np.sin(angle)]), rng.integers(n, size=5 * n)
    eaters = eaters[level[eaters] > 0.2]
    prey = KDTree(places).query(places[eaters] - [1.8, 0, 0] + rng.normal(0, 0.3, (len(eaters), 3)))[1]
    truth = np.digitize(level + rng.normal(0, 0.05, n), [0.3, 0.55, 0.8])
    return np.stack([eaters, prey]), truth, words(truth, 15, 0.15, rng)


def purchases(rng: np.random.Generator, n: int = 2400) -> Parts:
    """A third of the nodes are goods, which the others buy by taste and fame. Four classes share out the tastes."""
    tastes, goods = rng.normal(size=(n, 4)), n // 3
    appeal = 1.2 * tastes[goods:] @ tastes[:goods].T + rng.normal(0, 0.7, goods) + rng.gumbel(size=(n - goods, goods))
    bought = np.argsort(-appeal, axis=1)[:, :5]
    truth = (tastes + rng.normal(0, 0.3, (n, 4)) + [0.5, 0.2, 0, -0.3]).argmax(axis=1)
    features = tastes @ rng.normal(0, 0.2, (4, 20)) + rng.normal(size=(n, 20))
    return np.stack([np.arange(goods, n).repeat(5), bought.ravel()]), truth, features.astype(np.float32)


def embeddings(rng: np.random.Generator, n: int = 3000) -> Parts:
    """Nodes link by topic and by style. The eight topics are the classes, but style rules their 64 dense features."""
    truth, style = rng.choice(8, n, p=rng.dirichlet(np.full(8, 4))), rng.normal(size=(n, 5))
    places = np.column_stack([1.7 * np.eye(8)[truth] + rng.normal(0, 0.6, (n, 8)), 0.6 * style])
    edges = np.stack([np.arange(n).repeat(4), KDTree(places).query(places, 5)[1][:, 1:].ravel()])
    features = rng.normal(0, 0.2, (8, 64))[truth] + style @ rng.normal(0, 0.7, (5, 64)) + rng.normal(size=(n, 64))
    return edges, truth, features.astype(np.float32)


def ranks(rng: np.random.Generator, n: int = 2500) -> Parts:
    """Each node reports to one of a higher rank, and knows some who report to the same. Ranks are classes."""
    truth = np.sort(rng.choice(4, n, p=[0.08, 0.17, 0.3, 0.45]))
    starts = np.searchsorted(truth, range(4))
    above = rng.integers(starts[np.maximum(truth - 1, 0)], starts[np.maximum(truth, 1)])
    order, gossip = np.argsort(above, kind="stable"), rng.integers(n, size=(2, n))
    peers = np.stack([order[1:], order[:-1]])[:, rng.random(n - 1) < 0.5]
    return np.hstack([[np.arange(n), above], peers, gossip]), truth, words(truth, 12, 0.15, rng)


def frauds(rng: np.random.Generator, n: int = 3000) -> Parts:
    """A quarter of the nodes work in small rings, and hide behind links to popular nodes. Ten skewed numbers hint."""
    truth, fame = (rng.random(n) < 0.25).astype(int), 1 + rng.pareto(1.5, n)
    cheats = np.flatnonzero(truth)
    first = rng.integers(len(cheats), size=len(cheats))
    rings = cheats[[first, np.minimum(first // 8 * 8 + rng.integers(8, size=len(first)), len(cheats) - 1)]]
    cover = [rng.integers(n, size=3 * n), rng.choice(n, 3 * n, p=fame / fame.sum())]
    numbers = rng.normal(size=(n, 10)) * (1 + 0.3 * truth[:, None]) + np.outer(truth, rng.normal(0, 0.4, 10))
    return np.hstack([rings, cover]), truth, np.exp(numbers).astype(np.float32)
