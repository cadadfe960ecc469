"""The default fit: nested, weighted, faint, and sure only where it should be."""

import itertools
import pickle
import re

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import sbmlimits as sl
from sbmlimits.inference.blocks import criterion
from sbmlimits.inference.scores import nmi


def planted(groups, degree, ratio, n, seed, **options):
    """At this Kesten-Stigum ratio, which is negative for disassortative classes."""
    contrast = np.sign(ratio) * np.sqrt(abs(ratio) / degree)
    model = sl.Planted(groups, (1 + (groups - 1) * contrast) / groups, degree, **options)
    return model, sl.sample(model, n=n, seed=seed)


def ring_of_cliques(count, size):
    inside = np.array(list(itertools.combinations(range(size), 2)))
    firsts = np.arange(count) * size
    edges = np.vstack([(firsts[:, None, None] + inside).reshape(-1, 2), np.c_[firsts, np.roll(firsts, 1) + 1]])
    return sl.Graph.from_edges(*edges.T, count * size), np.arange(count * size) // size


def test_finds_more_groups_than_a_flat_model_can():
    drawn = sl.sample(sl.Planted(300, 0.9, 12), n=6000, seed=1)
    fit = sl.fit_blocks(drawn.graph)
    assert abs(fit.groups - 300) <= 1 and nmi(fit.blocks, drawn.truth) > 0.999
    assert fit.description_length == pytest.approx(sl.description_length(drawn.graph, fit.levels), abs=1e-6)
    flat = sl.fit_blocks(drawn.graph, criterion="microcanonical")
    assert flat.groups < 200 and len(flat.levels) == 1


def test_the_number_of_blocks_has_no_cap():
    graph, cliques = ring_of_cliques(4500, 10)
    fit = sl.fit_blocks(graph)
    assert fit.groups > 4096 and nmi(fit.blocks, cliques) > 0.995


@pytest.mark.parametrize("directed", [False, True])
def test_finds_groups_within_groups(directed):
    affinity = 1 + np.kron(np.eye(4), 30 + 250 * np.eye(6))
    drawn = sl.sample(sl.BlockModel(np.full(24, 1 / 24), affinity, 25, directed), n=1200, seed=1)
    fit = sl.fit_blocks(drawn.graph)
    table = fit.memberships()
    assert nmi(table["block"], drawn.truth) > 0.99
    assert max(nmi(table[name], drawn.truth // 6) for name in table) > 0.99


def test_finds_three_levels():
    affinity = 1 + np.kron(np.eye(4), 15 + np.kron(np.eye(4), 200 + 1500 * np.eye(4)))
    drawn = sl.sample(sl.BlockModel(np.full(64, 1 / 64), affinity, 30), n=3200, seed=1)
    table = sl.fit_blocks(drawn.graph).memberships()
    assert [nmi(table.iloc[:, depth], drawn.truth // 4**depth) for depth in range(3)] == pytest.approx([1, 1, 1])


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 40),
    edges=st.integers(0, 120),
    directed=st.booleans(),
    two_mode=st.booleans(),
    weights=st.sampled_from([None, "counts", "signed"]),
    groups=st.none() | st.integers(1, 12),
)
def test_result_is_consistent_on_any_graph(seed, n, edges, directed, two_mode, weights, groups):
    rng = np.random.default_rng(seed)
    u, v = (n * rng.random((2, edges)) ** 2).astype(int)
    u, v = (u[(u + v) % 2 == 1], v[(u + v) % 2 == 1]) if two_mode else (u, v)
    values = {None: None, "counts": 1 + rng.poisson(2, len(u)), "signed": rng.normal(size=len(u))}[weights]
    graph, groups = sl.Graph.from_edges(u, v, n, directed, values), groups and min(groups, n)
    graph = graph.with_sides(np.arange(n) % 2) if two_mode else graph
    fit = sl.fit_blocks(graph, seed=seed, groups=groups)
    assert fit.description_length == pytest.approx(sl.description_length(graph, fit.levels))
    assert fit.groups == (groups or fit.groups) == len(set(fit.blocks)) == fit.blocks.max() + 1
    assert [len(level) for level in fit.levels[1:]] == [level.max() + 1 for level in fit.levels[:-1]]
    assert (np.diff(np.bincount(fit.blocks)) <= 0).all()
    if two_mode and groups != 1:
        assert not set(fit.blocks[::2]) & set(fit.blocks[1::2])


def test_a_bar_shows_the_progress(monkeypatch, capsys):
    monkeypatch.setattr("sbmlimits.inference.blocks.fit._BAR_AFTER", 0)
    graph = sl.sample(sl.Planted(40, 0.8, 12), n=8000).graph
    sl.fit_blocks(graph)
    assert "fitting" not in capsys.readouterr().err  # this is no terminal
    sl.fit_blocks(graph, progress=True)
    shares = [int(share) for share in re.findall(r"fitting: +(\d+)%", capsys.readouterr().err)]
    assert shares == sorted(shares) and 0 == shares[0] < shares[-1] <= 100


def test_threads_do_not_change_the_answer(monkeypatch):
    monkeypatch.setattr(criterion, "_WORTH_THREADS", 0)
    for graph in (ring_of_cliques(700, 7)[0], sl.sample(sl.Planted(12, 0.6, 8, degree_exponent=2.5), n=2500).graph):
        answers = []
        for threads in (1, 3):
            monkeypatch.setattr(criterion, "thread_count", lambda threads=threads: threads)
            answers.append([level.tolist() for level in sl.fit_blocks(graph).levels])
        assert answers[0] == answers[1]


WEIGHTS = {  # by whether an edge is inside a group
    "counts": lambda rng, inside: np.maximum(rng.poisson(np.where(inside, 20, 4)), 1),
    "geometric counts": lambda rng, inside: rng.geometric(np.where(inside, 0.01, 0.5)),
    "flows": lambda rng, inside: rng.lognormal(np.where(inside, 3, 0)),
    "signed": lambda rng, inside: rng.normal(np.where(inside, 1.5, -1.5)),
    "signs": lambda rng, inside: np.where(inside ^ (rng.random(len(inside)) < 0.05), 1, -1),
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", WEIGHTS)
def test_finds_groups_that_only_the_weights_show_in_any_unit(name, directed):
    drawn = sl.sample(sl.Planted(4, 0.25, 12 if directed else 24, directed), n=400, seed=1)
    u, v = drawn.graph.edges()
    weights = WEIGHTS[name](np.random.default_rng(0), drawn.truth[u] == drawn.truth[v])
    fit, rescaled = (sl.fit_blocks(sl.Graph.from_edges(u, v, 400, directed, weights * unit)) for unit in (1, 0.003))
    assert fit.groups == 4 and nmi(fit.blocks, drawn.truth) > 0.95
    assert np.array_equal(fit.blocks, rescaled.blocks) and fit.weights_as == rescaled.weights_as != "unrelated"


@pytest.mark.parametrize(("groups", "degree", "mean", "least"), [(6, 16, 1.5, 0.85), (4, 12, 1.2, 0.8)])
def test_finds_groups_that_the_weights_barely_show(groups, degree, mean, least):
    drawn = sl.sample(sl.Planted(groups, 1 / groups, degree), n=2000, seed=1)
    u, v = drawn.truth[np.array(drawn.graph.edges())]
    graph = drawn.graph.changed(weights=np.random.default_rng(0).normal(np.where(u == v, mean, -mean)))
    fit = sl.fit_blocks(graph)
    assert fit.groups == groups and nmi(fit.blocks, drawn.truth) > least
    assert fit.description_length <= sl.description_length(graph, [drawn.truth])


def test_a_family_that_fits_is_chosen():
    drawn = sl.sample(sl.Planted(2, 0.5, 30), n=400, seed=1)
    (u, v), rng = drawn.graph.edges(), np.random.default_rng(0)
    inside = drawn.truth[u] == drawn.truth[v]
    laws = {
        "lognormal": rng.lognormal(6 * inside),
        "normal": rng.normal(8 * inside - 4),
        "geometric": rng.geometric(np.where(inside, 0.02, 0.6)),
        "exponential": rng.exponential(1 + 300 * inside),
    }
    assert [sl.fit_blocks(drawn.graph.changed(weights=1.0 * x)).weights_as for x in laws.values()] == list(laws)


NOISE = {
    "counts": lambda rng, size: rng.geometric(0.25, size),
    "mostly ones": lambda rng, size: 1 + (rng.random(size) < 0.2),
    "heavy counts": lambda rng, size: rng.zipf(2, size),
    "heavy reals": lambda rng, size: rng.pareto(1, size),
    "tied reals": lambda rng, size: np.where(rng.random(size) < 0.6, 0.5, rng.lognormal(size=size)),
    "wild signs": lambda rng, size: rng.standard_cauchy(size),
    "signs": lambda rng, size: rng.choice([-1, 1], size, p=[0.2, 0.8]),
}


@pytest.mark.parametrize("groups", [1, 5])
@pytest.mark.parametrize("name", NOISE)
def test_weights_that_are_noise_change_nothing(name, groups):
    graph = sl.sample(sl.Planted(5, 0.8 if groups > 1 else 0.2, 14), n=500, seed=2).graph
    fit = sl.fit_blocks(graph.changed(weights=1.0 * NOISE[name](np.random.default_rng(1), graph.n_edges)))
    assert (fit.groups, fit.weights_as) == (groups, "unrelated")
    assert np.array_equal(fit.blocks, sl.fit_blocks(graph).blocks)


def test_repeated_edges_may_count_as_edges():
    drawn = sl.sample(sl.Planted(3, 0.9, 10), n=300, seed=1)
    graph = drawn.graph.changed(weights=np.ones(drawn.graph.n_edges), loops=1.0 * (np.arange(300) % 9 == 0))
    fit = sl.fit_blocks(graph, weights_as="multiplicity")
    assert nmi(fit.blocks, drawn.truth) > 0.95
    assert fit.description_length == pytest.approx(sl.description_length(graph, fit.levels, weights_as="multiplicity"))


def test_no_group_on_any_level_mixes_the_sides():
    drawn = sl.sample(sl.Bipartite(40, 0.85, 6, degree_exponent=2.2), n=4000, seed=1)
    table = sl.fit_blocks(drawn.graph).memberships()
    assert (drawn.graph.degrees == 0).any() and len(table.columns) > 1
    for name in table:
        assert table.assign(side=drawn.graph.sides).groupby(name)["side"].nunique().max() == 1


@pytest.mark.parametrize(
    ("groups", "degree", "ratio"),
    [(2, 6, 1.3), (2, 3, -1.3), (3, 8, 1.3), (3, 8, -1.3), (5, 10, 1.3), (4, 5, 2.5), (4, 10, 2.6), (2, 6, 3)],
)
def test_faint_classes_are_found_as_well_as_with_the_true_parameters(groups, degree, ratio):
    model, drawn = planted(groups, degree, ratio, 10_000, seed=1)
    best = nmi(sl.belief_propagation(drawn.graph, None, model).posterior.argmax(axis=1), drawn.truth)
    fit = sl.fit_blocks(drawn.graph)
    assert fit.groups == groups and nmi(fit.blocks, drawn.truth) > best - 0.03
    assert (fit.found_by, fit.evidence is None) in (("belief propagation", False), ("description length", True))


@pytest.mark.parametrize(
    "model",
    [
        sl.Planted(2, 0.8, 6),
        sl.Planted(3, 0.55, 7, directed=True),
        sl.Planted(2, 0.7, 6, degree_exponent=2.5),
        sl.Planted(2, 0.7, 8, directed=True, degree_exponent=2.5),
        sl.Planted(4, 0.85, 8, directed=True, degree_exponent=2.5),
        sl.Bipartite(4, 0.76, 7),
        sl.BlockModel([0.3, 0.7], [[19, 2], [2, 9.3]], 5),
    ],
)
def test_faint_classes_of_other_kinds(model):
    drawn = sl.sample(model, n=6000, seed=1)
    side = None if drawn.graph.sides is None else np.eye(2)[drawn.graph.sides][:, np.arange(model.groups) % 2]
    best = sl.belief_propagation(drawn.graph, None, model, likelihood=side).posterior.argmax(axis=1)
    for groups in (None, model.groups):
        fit = sl.fit_blocks(drawn.graph, groups=groups)
        assert fit.groups == model.groups and nmi(fit.blocks, drawn.truth) > nmi(best, drawn.truth) - 0.03
    assert sl.fit_blocks(drawn.graph, criterion="microcanonical").found_by == "description length"


def test_graphs_without_groups_get_none():
    graphs = [networkx.barabasi_albert_graph(2000, 3, seed=1), networkx.random_regular_graph(4, 1000, seed=1)]
    for seed, (degree, exponent) in enumerate(itertools.product((3, 6, 15), (None, 2.1, 2.5, 3))):
        graphs += [
            sl.sample(sl.Planted(2, 0.5, degree, degree_exponent=exponent), n=n, seed=seed).graph
            for n in (60, 400, 1500)
        ]
        graphs.append(sl.sample(sl.Planted(2, 0.5, degree, True, exponent), n=500, seed=seed).graph)
    for seed in range(10):  # hubs far past the size at which they would share several edges
        shares = np.arange(1, 2001) ** -0.9
        ends = np.random.default_rng(seed).choice(2000, (2, 8000), p=shares / shares.sum())
        graphs.append(sl.Graph.from_edges(*ends, 2000).changed(weights=None))
    assert sum(sl.fit_blocks(graph).groups > 1 for graph in graphs) <= 1


def test_groups_that_differ_in_degree_are_still_groups():
    drawn = sl.sample(sl.BlockModel([0.2, 0.8], [[100, 4], [4, 4]], 10), n=1500, seed=1)
    assert nmi(sl.fit_blocks(drawn.graph).blocks, drawn.truth) > 0.9


def moved(blocks, others):
    overlaps = np.zeros((blocks.max() + 1, others.max() + 1))
    np.add.at(overlaps, (blocks, others), 1)
    match = np.full(len(overlaps), -1)
    rows, match[rows] = (found := linear_sum_assignment(overlaps, maximize=True))[0], found[1]
    return match[blocks] != others


@pytest.fixture(scope="module")
def tangle():
    """Clusters in a plane, where many partitions are about as short, beside two cliques that leave no doubt."""
    plane = networkx.random_geometric_graph(700, 0.08, seed=1)
    return sl.as_graph(networkx.disjoint_union_all([plane, networkx.complete_graph(25), networkx.complete_graph(30)]))


def test_sure_nodes_stay_under_other_seeds(tangle):
    fit = pickle.loads(pickle.dumps(sl.fit_blocks(tangle)))
    changes = np.mean([moved(fit.blocks, sl.fit_blocks(tangle, seed=seed).blocks) for seed in range(1, 7)], axis=0)
    sure = fit.confidence > 0.95
    assert changes.mean() > 1 / 15 and changes[sure].mean() < 1 / 15
    assert sure[700:].all() and np.corrcoef(fit.confidence, changes)[0, 1] < -0.6


def test_sure_marginals_stay_under_other_seeds(tangle):
    blocks, *others = (sl.fit_blocks(tangle, criterion="microcanonical", seed=seed).blocks for seed in range(7))
    marginals = sl.block_marginals(tangle, blocks, sweeps=200).to_numpy()
    sure = marginals.max(axis=1) > 0.95
    assert marginals.sum(axis=1) == pytest.approx(1) and sure[700:].all()
    assert np.mean([moved(blocks, other)[sure] for other in others]) < 1 / 15


def test_confidence_in_faint_classes_is_the_chance_of_being_right():
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=4000, seed=1)
    fit = sl.fit_blocks(drawn.graph)
    assert fit.confidence.mean() == pytest.approx(1 - moved(fit.blocks, drawn.truth).mean(), abs=0.03)
