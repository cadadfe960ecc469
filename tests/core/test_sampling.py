import copy
import dataclasses
import math
import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import sbmlimits as sl
from sbmlimits import threads
from sbmlimits.graphs import _adjacency, sampling
from sbmlimits.graphs._uniforms import ROUGHNESS, rough_logs, uniforms
from sbmlimits.inference.bp.slices import Slices


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=80), st.booleans())
def test_adjacency_equals_a_set_of_pairs(pairs, directed):
    graph = sl.Graph.from_edges([u for u, _ in pairs], [v for _, v in pairs], 12, directed)
    arcs = {(u, v) for u, v in pairs if u != v}
    arcs |= set() if directed else {(v, u) for u, v in arcs}
    assert list(zip(np.repeat(np.arange(12), graph.degrees), graph.indices, strict=True)) == sorted(arcs)
    assert graph.n_edges + graph.cleaning.self_loops + graph.cleaning.repeated_edges == len(pairs)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("n", [1, 700, 2**16, 2**22 + 1])
@pytest.mark.parametrize(("count", "narrow_bits"), [(1, 24), (3, 24), (3, 0)])
def test_adjacency_equals_scipys_for_any_size_of_key_and_number_of_threads(
    n, directed, count, narrow_bits, monkeypatch
):
    monkeypatch.setattr(_adjacency, "_NARROW_BITS", narrow_bits)
    monkeypatch.setattr(threads, "thread_count", lambda: count)
    monkeypatch.setattr(threads, "_SHARE", 100)
    u, v = n - 1 - (n * np.random.default_rng(0).random((2, 20_000)) ** 6).astype(np.int32)  # hubs and repeats
    indptr, indices = _adjacency.adjacency(u, v, n, directed)
    expected = sparse.csr_array((1.0 * (u != v), (u, v)), shape=(n, n))
    expected = expected if directed else expected + expected.T
    expected.eliminate_zeros()
    expected.sort_indices()
    assert np.array_equal(indptr, expected.indptr)
    assert np.array_equal(indices, expected.indices)


@pytest.mark.parametrize(
    "model", [sl.Planted(5, 0.7, 6), sl.Planted(2, 0.9, 400, directed=True), sl.Planted(3, 0.7, 6, degree_exponent=2.5)]
)
def test_threads_do_not_change_the_graph(model, monkeypatch):
    monkeypatch.setattr(threads, "_SHARE", 100)
    graphs = []
    for count in (1, 2, 7):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        graphs.append(np.array(sl.sample(model, n=1000).graph.edges()))
    assert all(np.array_equal(graph, graphs[0]) for graph in graphs)


def test_degrees_and_triangles_are_those_of_independent_edges():
    graph = sl.sample(sl.Planted(2, 0.5, 30), n=20_000).graph
    matrix = graph.to_scipy()
    assert graph.degrees.var() == pytest.approx(30, rel=0.04)
    assert ((matrix @ matrix) * matrix).sum() / 6 == pytest.approx(30**3 / 6, rel=0.06)


@pytest.mark.parametrize("directed", [False, True])
def test_every_pair_is_an_edge_with_its_own_probability(directed):
    affinity = np.array([[3.5, 1, 0], [2 if directed else 1, 7, 0.5], [0, 0.5, 4]])
    model, draws = sl.BlockModel([3 / 7, 3 / 7, 1 / 7], affinity, directed=directed), 3000
    counts = np.zeros((7, 7))
    for seed in range(draws):
        drawn = sl.sample(model, n=7, seed=seed)
        order = np.argsort(drawn.truth, kind="stable")
        counts += drawn.graph.to_scipy().toarray()[np.ix_(order, order)]
    classes = np.repeat([0, 1, 2], [3, 3, 1])
    probability = affinity[np.ix_(classes, classes)] / 7 * (1 - np.eye(7))
    assert (np.abs(counts - draws * probability) <= 4 * np.sqrt(draws * probability * (1 - probability)) + 1e-6).all()


@pytest.mark.parametrize(
    "model",
    [
        sl.Symmetric(3, 8),
        sl.Hidden(1, 0.05, 20),
        sl.Planted(5, 0.7, 6),
        sl.Bipartite(6, 0.7, 6),
        sl.Planted(3, 0.1, 6, directed=True),
        sl.Planted(4, 0.7, 8, degree_exponent=2.5),
        sl.BlockModel([0.3, 0.7], [[1, 4], [0, 2]], 5, directed=True, degree_exponent=3),
    ],
)
def test_block_counts_match_the_model(model):
    drawn = sl.sample(model, n=100_000, seed=1)
    members = np.eye(model.groups)[drawn.truth]
    expected = 100_000 * np.outer(model.sizes, model.sizes) * model.affinity
    found = members.T @ drawn.graph.to_scipy() @ members
    assert (np.abs(found - expected) <= 6 * np.sqrt(expected) + 0.005 * expected).all()
    assert drawn.graph.degrees.mean() == pytest.approx(model.degree, rel=0.01)
    assert abs(np.corrcoef(np.arange(100_000), drawn.truth)[0, 1]) < 0.02  # a node's number gives nothing away


def test_heavy_tails_have_their_exponent():
    degrees = sl.sample(sl.Planted(2, 0.8, 20, degree_exponent=2.5), n=200_000, seed=1).graph.degrees
    assert np.log2((degrees > 50).sum() / (degrees > 100).sum()) == pytest.approx(1.5, abs=0.15)


def test_symbols_follow_the_side_information_and_leave_the_graph_alone():
    model, side = sl.Planted(3, 0.5, 4), sl.SideInfo.noisy(0.2, 0.5, groups=3)
    drawn = sl.sample(model, side, n=90_000, seed=2)
    for row, probabilities in enumerate(side.matrix):
        assert stats.chisquare(np.bincount(drawn.observed[drawn.truth == row]), 30_000 * probabilities).pvalue > 1e-3
    assert np.array_equal(drawn.graph.indices, sl.sample(model, None, n=90_000, seed=2).graph.indices)


@given(st.floats(0, 30), st.floats(0.5, 1e4), st.floats(1e-3, 0.9))
def test_models_meet_their_definitions(signal, degree, fraction):
    (a, b), _ = sl.Symmetric(signal, degree).affinity
    assert (a, (a + b) / 2) == pytest.approx((b + signal * b**0.5, degree))
    (q, _), (_, p) = sl.Hidden(signal, fraction, degree).affinity
    found = (fraction**2 * (p - q) ** 2 / ((1 - fraction) * q), q + fraction**2 * (p - q))
    assert found == pytest.approx((signal, degree), abs=1e-9)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sl.Symmetric(-4, 3), "mu = -4 needs a degree of at least 8"),
        (lambda: sl.Hidden(1, 1), "fraction must be .* below 1"),
        (lambda: sl.Planted(2.5, 0.5, 3), "groups must be a whole number"),
        (lambda: sl.BlockModel([0.5, 0.6], np.ones((2, 2))), "must sum to 1"),
        (lambda: sl.BlockModel([0.5, 0.5], [[1, 2], [3, 1]]), "symmetric"),
        (lambda: sl.SideInfo([[0.5, 0.5], [0.2, 0.7]]), "row 2 sums to 0.9"),
        (lambda: sl.SideInfo.noisy(float("nan")), "alpha must be a number"),
        (lambda: sl.sample(sl.Symmetric(3), n=100), "needs a model with a degree"),
        (lambda: sl.sample(sl.Symmetric(3, 50), n=20), "n = 20 is too small"),
        (lambda: sl.sample(sl.Symmetric(3, 50), n=10**9), "the limit is"),
        (lambda: sl.sample(sl.Planted(3, 0.5, 5), sl.SideInfo.noisy(0.1), n=100), "2 rows, but the model has 3"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(sl.InputError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("model", "checksum"),
    [
        (sl.Planted(3, 0.7, 6), 2951355168),
        (sl.Planted(3, 0.1, 6, directed=True), 4236394539),
        (sl.Planted(4, 0.7, 8, degree_exponent=2.5), 1628989606),
    ],
)
@pytest.mark.parametrize("batch", [3, 2**15])
def test_a_seed_gives_the_graph_of_the_first_release(model, checksum, batch, monkeypatch):
    monkeypatch.setattr(sampling, "_CACHED", batch)
    assert zlib.crc32(sl.sample(model, n=5000, seed=3).graph.indices.astype("<i4")) == checksum


@given(st.integers(0, 2**64), st.lists(st.integers(0, 300), max_size=4))
def test_uniform_numbers_are_numpys(seed, lengths):
    ours, theirs = np.random.default_rng(seed), np.random.default_rng(seed)
    for length in lengths:
        assert np.array_equal(uniforms(ours, np.empty(length)), theirs.random(length))
    assert ours.poisson(1e6) == theirs.poisson(1e6)


@pytest.mark.parametrize(
    ("model", "n"),
    [
        (sl.Planted(2, 0.8, 0.01), 20),
        (sl.Planted(3, 0.7, 5), 1001),
        (sl.Planted(2, 0.6, 150), 600),
        (sl.BlockModel([0.3, 0.7], [[40, 9], [1, 4]], directed=True), 777),
        (sl.BlockModel([0.0002, 0.9998], [[0, 4900], [4900, 2]]), 5000),  # a hub
    ],
)
def test_edges_as_drawn_are_laid_out_as_sorted_rows_are(model, n):
    graph = sl.sample(model, n=n).graph
    edges, direct = graph.n_edges, Slices(graph)
    assert (graph.drawn is None) == bool(direct.hubs)
    from_rows = Slices(sl.Graph(graph.indptr, graph.indices, graph.nodes, graph.directed))
    assert graph.drawn is None
    assert graph.n_edges == edges
    for name in ("neighbours", "degrees", "order", "starts"):
        assert np.array_equal(getattr(direct, name), getattr(from_rows, name))


@pytest.mark.parametrize("copied", [copy.deepcopy, dataclasses.replace, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_sampled_graph_is_copied_whole_before_its_rows_are_sorted(copied):
    graph, twin = (sl.sample(sl.Planted(2, 0.8, 5), n=100).graph for _ in range(2))
    assert np.array_equal(copied(graph).edges(), twin.edges())


def test_rough_logarithms_keep_their_bound():
    small = np.geomspace(2**-53, 1, 10_000, endpoint=False)
    chances = np.concatenate([[0], small, 1 - small, np.random.default_rng(0).random(10_000)])
    assert rough_logs(chances) == pytest.approx(np.log(1 - chances), rel=ROUGHNESS / 10, abs=0)


def test_gaps_on_the_brink_of_a_whole_number_are_exact():
    probability, starts = 0.01, np.array([0, 1, 10**6])
    chances = 1 - (1 - probability) ** np.arange(1, 400)
    places = np.empty(len(chances), np.int64)
    sampling._skip_through_pairs(np.array([[0, probability], [0, 0]]), starts, True, 0, -1, chances, places)
    per_log = 1 / math.log1p(-probability)
    assert np.diff(places, prepend=0).tolist() == [1 + int(math.log(1 - chance) * per_log) for chance in chances]


@given(st.integers(1, 2 * 10**9 - 1), st.data())
def test_pairs_are_unranked_exactly_up_to_the_largest_graph(width, data):
    row = data.draw(st.integers(1, width))
    for triangle, start, length in ((True, row * (row - 1) // 2, row), (False, row * width, width)):
        columns = [0, length // 2, length - 1] * 8  # enough for the vector loop
        pairs = start + np.array(columns)
        sampling._unrank(pairs, 0, width, triangle, False)
        assert pairs.tolist() == [(row << 32) + column for column in columns]
