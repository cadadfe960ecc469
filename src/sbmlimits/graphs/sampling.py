"""Simple graphs and side information drawn from a block model, in time linear in the edges."""

import math
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sbmlimits.compiled import kernel
from sbmlimits.graphs._adjacency import adjacency
from sbmlimits.graphs.graph import Graph
from sbmlimits.models import Bipartite, Model, SideInfo, side_for
from sbmlimits.parameters import checked
from sbmlimits.threads import in_threads, shares_of

_CACHED = 2**15  # numbers that stay in the cache from one pass to the next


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
    _deal(starts, rng.random(n), truth, members)
    ends = (_uniform_edges if model.degree_exponent is None else _heavy_tailed_edges)(model, members, starts, rng)
    graph = Graph.unchecked(*adjacency(ends[:, 0], ends[:, 1], n, model.directed), pd.RangeIndex(n), model.directed)
    return graph.changed(sides=(truth % 2).astype(np.int8)) if isinstance(model, Bipartite) else graph, truth


@kernel
def _deal(starts: np.ndarray, uniforms: np.ndarray, truth: np.ndarray, members: np.ndarray) -> None:
    """Shuffle the classes into `truth` (Fisher and Yates, inside out), then list each one's `members` in order."""
    for r in range(len(starts) - 1):
        for node in range(starts[r], starts[r + 1]):
            other = np.uint64(uniforms[node] * (node + 1))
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
    """Fresh memory costs as much as the work, so one array holds logarithms, then pairs' numbers, then their ends."""
    counts, directed = np.diff(starts), model.directed
    probability = model.affinity / len(members)
    expected = counts @ probability @ counts / (1 if directed else 2)
    room = int(expected + 12 * math.sqrt(expected) + 100)  # passed with probability below 1e-30
    logs = np.empty(room + probability.size)  # each pair of classes takes one more, to step past its end
    parts = shares_of(len(logs))
    streams = [rng, *(_advanced(rng, part.start) for part in parts[1:])]
    in_threads(lambda k: _fill_with_logs(logs[parts[k]], streams[k]), range(len(parts)))
    pairs = logs.view(np.int64)
    firsts = _skip_through_pairs(probability, counts, directed, logs, pairs[:room])
    ends = pairs[: firsts[-1]].view(np.uint32).reshape(-1, 2)
    layout = (firsts, starts, directed, members, pairs, ends)
    in_threads(lambda part: _find_ends(part.start, part.stop, *layout), shares_of(len(ends)))
    return ends


def _advanced(rng: np.random.Generator, draws: int) -> np.random.Generator:
    bits: Any = deepcopy(rng.bit_generator)
    return np.random.Generator(bits.advance(draws))


def _fill_with_logs(logs: np.ndarray, rng: np.random.Generator) -> None:
    """ln U, in bulk, where NumPy's logarithm is vectorised."""
    for start in range(0, len(logs), _CACHED):
        part = rng.random(out=logs[start : start + _CACHED])
        np.log(np.subtract(1, part, out=part), out=part)


@kernel
def _skip_through_pairs(
    probability: np.ndarray, counts: np.ndarray, directed: bool, logs: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Visit only the pairs that are edges: the gaps between them are geometric, floor(ln U / ln(1 - p)).

    Their numbers go into `pairs`. Returns where those of each pair of classes begin.
    """
    firsts, found, used = np.zeros(probability.size + 1, np.int64), 0, 0
    for r, s in np.ndindex(probability.shape):
        if probability[r, s] and (directed or s <= r):
            per_log, pair = 1 / math.log1p(-probability[r, s]), -1
            count = counts[r] * (counts[s] - (r == s)) // (1 + (r == s and not directed))
            while True:
                pair += 1 + int(min(logs[np.uint64(used)] * per_log, 4e18))
                used += 1
                if pair >= count or found == len(pairs):
                    break
                pairs[np.uint64(found)] = pair
                found += 1
        firsts[r * len(counts) + s + 1] = found
    return firsts


@kernel
def _find_ends(
    start: int,
    stop: int,
    firsts: np.ndarray,
    starts: np.ndarray,
    directed: bool,
    members: np.ndarray,
    pairs: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Pairs are numbered row by row. Inside a class a row skips the diagonal and, if undirected, ends there."""
    groups = len(starts) - 1
    for r, s in np.ndindex(groups, groups):
        low, high = max(firsts[r * groups + s], start), min(firsts[r * groups + s + 1], stop)
        if low >= high:
            continue
        held, width, origin = pairs[low:high], starts[s + 1] - starts[s] - (r == s), (starts[r] << 32) + starts[s]
        # The estimate of the row is never too low, and at most one too high.
        if r == s and not directed:
            for k in range(len(held)):
                row = int(math.sqrt(2 * held[k] + 0.25) + 0.501)
                row -= row * (row - 1) >> 1 > held[k]
                held[k] += origin + (row << 32) - (row * (row - 1) >> 1)
        else:
            per_column = 1 / width
            for k in range(len(held)):
                row = int(held[k] * per_column + 1e-3)
                row -= row * width > held[k]
                column = held[k] - row * width
                held[k] = origin + (row << 32) + column + ((r == s) & (column >= row))
    for edge in range(np.uint64(start), np.uint64(stop)):  # apart, so that the loops above become vector code
        both = pairs[edge]
        ends[edge, 0], ends[edge, 1] = members[np.uint32(both >> 32)], members[np.uint32(both)]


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
    sides = [(classes.ravel(), rng.random(len(ends))) for classes in np.indices(means.shape)]
    in_threads(lambda end: _pick(draws, *sides[end], starts, cumulative, guide, members, ends[:, end]), range(2))
    return ends


@kernel
def _pick(
    draws: np.ndarray,
    classes: np.ndarray,
    uniforms: np.ndarray,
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
            place = cumulative[first] + (cumulative[last + 1] - cumulative[first]) * uniforms[edge]
            at = min(max(guide[int(place * per_weight)] - 1, first), last)
            while at < last and cumulative[at + 1] <= place:
                at += 1
            picked[edge] = members[at]
        done += count
