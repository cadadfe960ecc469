"""Simple graphs and side information drawn from a block model, in time linear in the edges."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sbmlimits.compiled import kernel
from sbmlimits.graphs._adjacency import adjacency
from sbmlimits.graphs._uniforms import ROUGHNESS, rough_logs, uniforms
from sbmlimits.graphs.graph import Graph, SampledGraph
from sbmlimits.models import Bipartite, Model, SideInfo, side_for
from sbmlimits.parameters import checked
from sbmlimits.threads import in_threads, shares_of

_CACHED = 2**15  # numbers that stay in the cache from one pass to the next
_MOST_UNSORTED = 2**19  # nodes; past the cache, belief propagation finds edges faster in sorted rows
_ONE = np.uint64(1)


@dataclass(frozen=True, eq=False)
class Sample:
    """A graph, each node's true class, the symbol observed at each node, and what they were drawn from."""

    graph: Graph
    truth: np.ndarray
    observed: np.ndarray
    model: Model
    side: SideInfo | None


def sample(model: Model, side: SideInfo | None = None, n: int = 10_000, seed: int = 0) -> Sample:
    """Draw a graph of `n` nodes from `model`, and each node's symbol from `side`.

    Classes have their exact sizes, in random order. Nodes of classes r and s are joined with probability c_rs / n.
    The graph does not depend on `side`.

    Parameters
    ----------
    model, side
        Any model with a degree, and any side information.
    n, seed
        The number of nodes. A seed gives the same graph on any number of threads.

    Returns
    -------
    Sample

    Examples
    --------
    >>> drawn = sl.sample(sl.Symmetric(3, degree=10), sl.SideInfo.noisy(0.1), n=1000)
    >>> drawn.graph.n_nodes, int(drawn.truth.sum())
    (1000, 500)
    """
    channel = side_for(model.groups, side)
    graph, truth = sample_graph(model, n, seed)
    return Sample(graph, truth, observe(truth, channel, seed), model, side)


def sample_graph(model: Model, n: int, seed: int) -> tuple[Graph, np.ndarray]:
    """The graph and the true classes. Stored results redraw graphs from their seeds, so draws must not change."""
    n, rng = checked("n", n), np.random.default_rng([checked("seed", seed), 0])
    counts = model.class_counts(n)
    members, starts, truth = np.empty(n, np.uint32), np.concatenate([[0], np.cumsum(counts)]), np.empty(n, np.int64)
    _deal(starts, uniforms(rng, np.empty(n)), truth, members)
    ends = (_uniform_edges if model.degree_exponent is None else _heavy_tailed_edges)(model, members, starts, rng)
    sides = (truth % 2).astype(np.int8) if isinstance(model, Bipartite) else None
    if model.degree_exponent is None and n <= _MOST_UNSORTED:  # heavy tails give repeats, which sorting removes
        return SampledGraph.of(ends[:, ::-1], n, model.directed, sides), truth
    rows = adjacency(ends[:, 0], ends[:, 1], n, model.directed)
    return Graph.unchecked(*rows, pd.RangeIndex(n), model.directed).changed(sides=sides), truth


@kernel
def _deal(starts: np.ndarray, chances: np.ndarray, truth: np.ndarray, members: np.ndarray) -> None:
    """Shuffle the classes into `truth` (Fisher and Yates, inside out), then list each one's `members` in order."""
    for r in range(len(starts) - 1):
        for node in range(starts[r], starts[r + 1]):
            other = np.uint64(chances[node] * (node + 1))
            truth[node] = truth[other]
            truth[other] = r
    cursor = starts.astype(np.uint64)
    for node in range(len(truth)):
        group = np.uint64(truth[node])
        members[cursor[group]] = node
        cursor[group] += np.uint64(1)


def observe(truth: np.ndarray, side: SideInfo, seed: int) -> np.ndarray:
    return side.sample(truth, np.random.default_rng([checked("seed", seed), 1]))


def _uniform_edges(model: Model, members: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Visit only the pairs that are edges: the gaps between them are geometric, floor(ln U / ln(1 - p))."""
    counts, directed = np.diff(starts), model.directed
    probability = model.affinity / len(members)
    expected = counts @ probability @ counts / (1 if directed else 2)
    room = int(expected + 12 * math.sqrt(expected) + 100)  # passed with probability below 1e-30
    places, chances = np.empty(room, np.int64), np.empty(min(room, _CACHED))
    block, pair, found = 0, -1, 0
    while block < probability.size and found < room:
        part = uniforms(rng, chances[: room - found])
        block, pair, count = _skip_through_pairs(probability, starts, directed, block, pair, part, places[found:])
        found += count
    ends = places[:found].view(np.uint32)  # fresh memory costs as much as the work
    in_threads(lambda part: _look_up(members, ends[part]), shares_of(len(ends)))
    return ends.reshape(-1, 2)[:, ::-1]  # the source is the high half of a word


@kernel
def _skip_through_pairs(
    probability: np.ndarray,
    starts: np.ndarray,
    directed: bool,
    block: int,
    pair: int,
    chances: np.ndarray,
    places: np.ndarray,
) -> tuple[int, int, int]:
    """Go on from `pair` in `block`, a pair of classes, until `chances` run out. Returns how far, and the edges found.

    `places` gets where each edge's ends are among the members, in one word.
    """
    found, used, logs = np.uint64(0), np.uint64(0), rough_logs(chances)
    while block < probability.size:
        r, s = divmod(block, len(probability))
        if probability[r, s] and (directed or s <= r):
            triangle, width = r == s and not directed, starts[s + 1] - starts[s] - (r == s)
            count = (starts[r + 1] - starts[r]) * width // (1 + triangle)
            per_log, first = 1 / math.log1p(-probability[r, s]), found
            while used < len(logs) and pair < count:
                most = min(logs[used] * per_log * (1 + ROUGHNESS), 4e18)
                gap = int(most)
                if gap > most * (1 - 2 * ROUGHNESS):  # too near a whole number to tell
                    gap = int(min(math.log(1 - chances[used]) * per_log, 4e18))
                pair += 1 + gap
                places[found] = pair
                used, found = used + _ONE, found + _ONE
            found -= np.uint64(pair >= count and found > first)
            _unrank(places[first:found], (starts[r] << 32) + starts[s], width, triangle, r == s)
            if pair < count:
                break
        block, pair = block + 1, -1
    return block, pair, int(np.int64(found))


@kernel(inline="always")
def _unrank(pairs: np.ndarray, origin: int, width: int, triangle: bool, diagonal: bool) -> None:
    """Pairs are numbered row by row. Inside a class a row skips the `diagonal` and, in a `triangle`, ends there."""
    # The estimate of the row is never too low, and at most one too high. The casts are those that AVX2 has.
    if triangle:
        for k in range(len(pairs)):
            row = np.int64(np.int32(math.sqrt(2.0 * np.uint64(pairs[k]) + 0.25) + 0.501))
            column = pairs[k] - (row * row - row >> 1)
            if column < 0:
                row, column = row - 1, column + row - 1
            pairs[k] = origin + (row << 32) + column
    else:
        per_column, length = 1 / width, np.int64(np.int32(width))
        for k in range(len(pairs)):
            row = np.int64(np.int32(np.uint64(pairs[k]) * per_column + 1e-3))
            column = pairs[k] - row * length
            if column < 0:
                row, column = row - 1, column + length
            pairs[k] = origin + (row << 32) + column + (diagonal & (column >= row))


@kernel
def _look_up(members: np.ndarray, ends: np.ndarray) -> None:
    for k in range(len(ends)):
        ends[k] = members[ends[k]]


def _heavy_tailed_edges(model: Model, members: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Join i and j with probability 1 - exp(-w_i w_j c_rs / n), for power-law weights w of mean 1 in each class."""
    n, counts, law = len(members), np.diff(starts), model.weight_law(len(members))
    assert law is not None
    cutoff, power = law.cutoff, 1 - law.exponent
    cumulative = np.concatenate([[0], np.cumsum(rng.uniform(cutoff**power, 1, n) ** (1 / power))])
    means = np.outer(counts, counts) * model.affinity / (n if model.directed else 2 * n)
    draws = rng.poisson(means).ravel()
    ends = np.empty((draws.sum(), 2), np.uint32)
    guide = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], n + 1)).astype(np.uint32)
    sides = [(classes.ravel(), uniforms(rng, np.empty(len(ends)))) for classes in np.indices(means.shape)]
    in_threads(lambda end: _pick(draws, *sides[end], starts, cumulative, guide, members, ends[:, end]), range(2))
    return ends


@kernel
def _pick(
    draws: np.ndarray,
    classes: np.ndarray,
    chances: np.ndarray,
    starts: np.ndarray,
    cumulative: np.ndarray,
    guide: np.ndarray,
    members: np.ndarray,
    picked: np.ndarray,
) -> None:
    """Pick `draws[k]` members of `classes[k]` by weight. The search starts from `guide`, for evenly spaced sums."""
    done, per_weight = 0, len(members) / cumulative[-1]
    for count, group in zip(draws, classes):  # noqa: B905  (numba has no `strict`)
        first, last = starts[group], starts[group + 1] - 1
        for edge in range(done, done + count):
            place = cumulative[first] + (cumulative[last + 1] - cumulative[first]) * chances[edge]
            at = min(max(guide[int(place * per_weight)] - 1, first), last)
            while at < last and cumulative[at + 1] <= place:
                at += 1
            picked[edge] = members[at]
        done += count
