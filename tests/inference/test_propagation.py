import itertools
import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sbmlimits as sl
from sbmlimits.inference.bp import propagation, search, slices
from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.bp.state import MessageState
from sbmlimits.inference.scores import aligned, error

NOISY = sl.SideInfo.noisy


def solved(model, side, n, seed=0, **options):
    drawn = sl.sample(model, side, n, seed)
    return sl.belief_propagation(drawn.graph, drawn.observed, model, side, seed=seed, **options), drawn.truth


def random_problem(rng, groups, n, directed):
    affinity = rng.exponential(3, (groups, groups))
    model = sl.BlockModel(rng.dirichlet(np.full(groups, 5)), affinity + affinity.T * (not directed), None, directed)
    return model, sl.SideInfo(rng.dirichlet(np.ones(3), groups)), rng.integers(3, size=n)


def both_ways(model):
    return model.affinity + model.affinity.T * model.directed


def enumerated(graph, observed, model, side):
    """The posterior and the free energy, summed over all assignments in the field of the class sizes."""
    states = np.array(list(itertools.product(range(model.groups), repeat=graph.n_nodes)))
    field = both_ways(model) @ model.sizes
    prior = model.sizes * np.exp(model.sizes @ field / 2 - field)
    u, v = graph.edges()
    weights = (prior[states] * side.matrix[states, observed]).prod(axis=1)
    weights *= model.affinity[states[:, u], states[:, v]].prod(axis=1)
    posterior = np.tensordot(weights, np.eye(model.groups)[states], 1) / weights.sum()
    return posterior, -np.log(weights.sum()) / graph.n_nodes


def textbook(graph, observed, model, side, iterations):
    """The beliefs and the Bethe free energy from two messages on every edge, in double precision."""
    (u, v), c, own = graph.edges(), model.affinity, model.sizes * side.matrix.T[observed]
    beliefs, free_energy = own / own.sum(axis=1, keepdims=True), None
    cavities = [beliefs[u], beliefs[v]]
    for _ in range(iterations):
        incoming, mass = [cavities[1] @ c.T, cavities[0] @ c], beliefs.mean(axis=0)
        beliefs = own * np.exp(-both_ways(model) @ mass)
        np.multiply.at(beliefs, np.append(u, v), np.vstack(incoming))
        logs = np.log(beliefs.sum(axis=1)).sum() - np.log((cavities[0] * incoming[0]).sum(axis=1)).sum()
        free_energy = -logs / len(own) - mass @ both_ways(model) @ mass / 2
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        cavities = [beliefs[u] / incoming[0], beliefs[v] / incoming[1]]
        cavities = [cavity / cavity.sum(axis=1, keepdims=True) for cavity in cavities]
    return beliefs, free_energy


@given(st.integers(2, 4), st.integers(1, 7), st.booleans(), st.integers(0, 10**6))
def test_without_the_field_it_is_exact_on_trees(groups, n, directed, seed):
    rng = np.random.default_rng(seed)
    ends = np.array([rng.permutation([node, rng.integers(node)]) for node in range(1, n)]).reshape(-1, 2)
    graph = sl.Graph.from_edges(*ends.T, n, directed)
    model, side, observed = random_problem(rng, groups, n, directed)
    result = sl.belief_propagation(graph, observed, model, side, field=False)
    posterior, free_energy = enumerated(graph, observed, model, side)
    assert result.converged
    assert result.posterior == pytest.approx(posterior, abs=1e-5)
    assert result.free_energy == pytest.approx(free_energy, abs=1e-4)


@given(st.integers(2, 5), st.integers(0, 5), st.booleans(), st.booleans(), st.integers(0, 10**6))
def test_each_iteration_is_the_textbook_one_on_graphs_with_loops(groups, iterations, directed, hubs, seed):
    rng = np.random.default_rng(seed)
    graph = sl.Graph.from_edges(*(50 * rng.random((2, 120)) ** (1 + hubs)).astype(int), 50, directed)
    model, side, observed = random_problem(rng, groups, 50, directed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slices, "_LEAST_HUB", 8 if hubs else 50)
        result = sl.belief_propagation(graph, observed, model, side, iterations)
    assert result.iterations == iterations
    assert result.posterior == pytest.approx(textbook(graph, observed, model, side, iterations)[0], abs=1e-4)


@pytest.mark.parametrize("least_hub", [12, 4096])
@pytest.mark.parametrize(
    "model",
    [
        sl.BlockModel([0.3, 0.7], [[12, 3], [3, 7]]),
        sl.Planted(3, 0.7, 6),
        sl.BlockModel([0.3, 0.7], [[5, 1], [4, 3]], directed=True),
        sl.BlockModel([0.2, 0.3, 0.5], [[1, 9, 2], [2, 1, 7], [6, 1, 1]], directed=True),
    ],
)
def test_the_free_energy_is_the_textbook_one(model, least_hub, monkeypatch):
    monkeypatch.setattr(slices, "_LEAST_HUB", least_hub)
    monkeypatch.setattr(slices, "_MOST_HUBS", 10**6)
    side = NOISY(0.2, 0.5, model.groups)
    drawn = sl.sample(model, side, 1001)
    result = sl.belief_propagation(drawn.graph, drawn.observed, model, side)
    posterior, free_energy = textbook(drawn.graph, drawn.observed, model, side, 100)
    assert result.posterior == pytest.approx(posterior, abs=1e-3)
    assert result.free_energy == pytest.approx(free_energy, abs=1e-4)


def test_features_and_labels_count_as_their_likelihood():
    model, side = sl.Planted(3, 0.8, 8), NOISY(0.2, 0.3, 3) & sl.SideInfo.gaussian(1.5, 3)
    drawn = sl.sample(model, side, 2000)
    labels, features = drawn.observed[:, 0].astype(int), drawn.observed[:, 1:]
    density = np.exp(-np.square(features[:, None] - 1.5 / np.sqrt(2) * np.eye(3)).sum(axis=2) / 2)
    direct = sl.belief_propagation(drawn.graph, drawn.observed, model, side).posterior
    mixed = sl.belief_propagation(drawn.graph, labels, model, NOISY(0.2, 0.3, 3), likelihood=density)
    alone = sl.belief_propagation(drawn.graph, None, model, likelihood=density * side.parts[0].T[labels])
    assert mixed.posterior == pytest.approx(direct, abs=1e-4)
    assert alone.posterior == pytest.approx(direct, abs=1e-4)
    assert alone.free_energy == pytest.approx(mixed.free_energy, abs=1e-5)
    for baseline in (sl.label_spreading, sl.bethe_hessian):
        found = baseline(drawn.graph, drawn.observed, model, side)
        assert ((found.argmax(axis=1) if found.ndim == 2 else found) != drawn.truth).mean() < 0.2


def test_values_by_node_may_come_in_any_order():
    model, side = sl.Symmetric(3, 6), NOISY(0.2, 0.5)
    drawn = sl.sample(model, side, 300)
    graph = sl.Graph.from_edges(*drawn.graph.edges(), [f"n{node}" for node in range(300)])
    scores = pd.DataFrame(np.random.default_rng(0).random((300, 2)), graph.nodes)
    expected = sl.belief_propagation(graph, drawn.observed, model, side, likelihood=scores.to_numpy())
    series = pd.Series(drawn.observed, graph.nodes)[::-1]
    for observed in (series, series.to_dict(), series.to_frame()):
        result = sl.belief_propagation(graph, observed, model, side, likelihood=scores[::-1])
        assert result.posterior == pytest.approx(expected.posterior, abs=1e-5)
        assert result.nodes.equals(graph.nodes)


@pytest.mark.parametrize(
    ("model", "n", "most"),
    [
        (sl.BlockModel([0.3, 0.7], [[19, 6.1], [6.1, 11.7]]), 10_000, 0.19),
        (sl.BlockModel([0.1, 0.2, 0.3, 0.4], np.diag([60, 30, 20, 15]) + 2), 5000, 0.025),
        (sl.Unequal(2, 0.2, 20), 10_000, 0.09),
        (sl.BlockModel([0.2, 0.3, 0.5], 2 + np.roll(np.diag([30, 20, 12]), 1, axis=1), directed=True), 3000, 0.02),
    ],
)
def test_without_labels_every_run_gives_the_groups_their_right_names(model, n, most):
    for seed in range(10):
        result, truth = solved(model, None, n, seed)
        assert result.converged
        assert error(result.posterior, truth) < most


def test_the_callback_counts_through_restarts_and_a_run_that_suits_the_model_has_none():
    seen = []
    result, _ = solved(sl.Unequal(3, 0.3, 10), None, 3000, callback=lambda t, _: seen.append(t))
    assert seen == list(range(result.iterations + 1))
    for model, side in ((sl.Planted(4, 0.7, 10), None), (sl.Unequal(3, 0.3, 10), NOISY(0.2, 0.2))):
        result, _ = solved(model, side, 10_000)
        assert not solved(model, side, 10_000, iterations=result.iterations - 1)[0].converged


def test_directions_alone_reveal_a_cycle_of_classes():
    model = sl.BlockModel([1 / 3] * 3, 1 + 12 * np.roll(np.eye(3), 1, axis=1), directed=True)
    result, truth = solved(model, NOISY(0.2, 0.02, 3), 10_000)
    assert error(result.posterior, truth) == pytest.approx(1 - result.posterior.max(axis=1).mean(), abs=0.005)
    assert error(result.posterior, truth) < 0.03


@pytest.mark.parametrize("iterations", [0, 1, 2, None])
@pytest.mark.parametrize(
    "model",
    [
        sl.BlockModel([0.5, 0.5], [[14, 6], [6, 3]], degree_exponent=2.5),
        sl.BlockModel([0.4, 0.6], [[12, 2], [2, 3]], degree_exponent=2.5),
        sl.BlockModel([0.4, 0.6], [[6, 1], [3, 2]], directed=True, degree_exponent=2.5),
    ],
)
def test_with_heavy_tails_the_beliefs_are_calibrated_and_use_the_degrees(model, iterations):
    side = NOISY(0.3, 0.3)
    result, truth = solved(model, side, 50_000, iterations=iterations)
    wrong = error(result.posterior, truth)
    assert wrong == pytest.approx(1 - result.posterior.max(axis=1).mean(), abs=0.007)
    if iterations is None:
        assert wrong == pytest.approx(sl.density_evolution(model, side, n=50_000).error_reached, abs=0.008)


def test_a_star_takes_no_more_memory_than_a_path():
    model, peaks, others = sl.Planted(10, 0.5, 2), [], np.arange(1, 30_000)
    sl.belief_propagation(sl.Graph.from_edges([0], [1], 2), None, model, iterations=1)
    for sources in (others - 1, others * 0):
        graph = sl.Graph.from_edges(sources, others, 30_000)
        tracemalloc.start()
        sl.belief_propagation(graph, None, model, iterations=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize("degree_corrected", [False, True])
def test_the_two_class_kernel_agrees_with_the_general_one(degree_corrected):
    model, side = sl.BlockModel([0.3, 0.7], [[12, 3], [3, 7]]), NOISY(0, 0.1)
    drawn, runs = sl.sample(model, side, 3001), []
    for general in (False, True):
        passing = MessageState(Slices(drawn.graph), 2, degree_corrected, general)
        passing.observe(side.matrix, drawn.observed)
        passing.assume(model.sizes, model.affinity)
        passing.start()
        for damping in (0.0, 0.0, 0.5, 0.0, 0.0):
            passing.step(damping=damping, count=True)
        assert passing.edge_counts.sum() == pytest.approx(2 * drawn.graph.n_edges, rel=1e-5)
        runs.append(np.append(passing.posterior(), [*passing.edge_counts.ravel() / 3001, passing.change]))
    assert runs[0] == pytest.approx(runs[1], abs=1e-4)


@pytest.mark.parametrize(
    ("model", "side", "errors", "tolerance"),
    [  # from density evolution on the Poisson tree
        (sl.Symmetric(3, 8), NOISY(0.3, 0.5), {0: 0.4, 1: 0.3307, 5: 0.2284, 60: 0.2076}, 0.004),
        (sl.Hidden(1, 0.1, 10), NOISY(0.2), {0: 0.1, 1: 0.07612, 5: 0.06484, 60: 0.06478}, 0.002),
    ],
)
def test_errors_follow_density_evolution(model, side, errors, tolerance):
    seen = {}
    _, truth = solved(model, side, 300_000, iterations=60, callback=lambda t, p: t in errors and seen.update({t: p}))
    assert {t: error(posterior, truth) for t, posterior in seen.items()} == pytest.approx(errors, abs=tolerance)


def test_the_literal_algorithm_collapses():
    result, truth = solved(sl.Symmetric(3, 20), NOISY(0.3, 0.5), 20_000, iterations=20, field=False)
    assert error(result.posterior, truth) > 0.49


@pytest.mark.parametrize(
    ("model", "side"),
    [
        (sl.Symmetric(4, 10), None),
        (sl.Hidden(1, 0.02, 50), None),
        (sl.Planted(2, 0, 3), None),
        (sl.Planted(2, 0.42, 100), NOISY(0.4, 0.1)),
        (sl.Planted(3, 0, 10), None),
        (sl.Planted(10, 0.9, 30), None),  # chance merges two groups
        (sl.Planted(3, 0.7, 5, directed=True), NOISY(0.1, 0.1, 3)),
        (sl.Planted(4, 0.6, 10, degree_exponent=2.5), NOISY(0.2, 0.05, 4)),
        (sl.BlockModel([0.3, 0.7], [[9, 2], [2, 5]], 20), None),  # equal degrees, so chance may swap the names
        (sl.BlockModel([0.2, 0.8], [[0, 1], [1, 0]], 3), NOISY(0.3, 0.1)),
        (sl.BlockModel([0.25] * 4, [[0, 0, 9, 1], [0, 0, 1, 9], [9, 1, 0, 0], [1, 9, 0, 0]], 10), None),
    ],
    ids=repr,
)
@pytest.mark.parametrize("seed", range(3))
def test_it_converges_to_calibrated_beliefs(model, side, seed):
    result, truth = solved(model, side, 10_000, seed)
    wrong = error(result.posterior if side else aligned(result.posterior, truth), truth)
    assert result.converged
    assert wrong < 0.2
    assert wrong == pytest.approx(1 - result.posterior.max(axis=1).mean(), abs=0.015)


def test_a_few_noisy_labels_undo_a_swap_of_unequal_classes():
    model = sl.BlockModel([0.3, 0.7], [[9, 2], [2, 5]], 100)
    for seed in range(12):
        result, truth = solved(model, NOISY(0.35, 0.03), 5000, seed)
        assert error(result.posterior, truth) < 0.01


def test_below_the_kesten_stigum_bound_it_claims_nothing():
    result, _ = solved(sl.Symmetric(1.5, 10), None, 10_000)
    assert result.converged
    assert result.posterior == pytest.approx(0.5, abs=1e-3)


def test_a_run_that_reaches_the_cap_says_so(monkeypatch):
    monkeypatch.setattr(propagation, "MAX_ITERATIONS", 3)
    result, _ = solved(sl.Symmetric(3, 10), NOISY(0.3), 1000)
    assert not result.converged


@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize("field", [False, True])
@pytest.mark.parametrize("c", [0.8, 1])
def test_a_hub_follows_a_majority_of_one_in_100000_certain_labels(groups, field, c):
    leaves, model = 100_001, sl.Planted(groups, c, 2)
    graph = sl.Graph.from_edges(np.zeros(leaves), np.arange(1, leaves + 1), leaves + 2, False)
    observed = np.concatenate([[groups], np.arange(leaves) >= leaves // 2, [groups]])
    posterior = sl.belief_propagation(graph, observed, model, NOISY(0, 0.5, groups), field=field).posterior
    assert np.array_equal(posterior[1:-1], np.eye(groups)[observed[1:-1]])
    assert posterior[0, 1] == pytest.approx(model.affinity[0, 0] / model.affinity[0, :2].sum(), abs=2e-3)
    assert posterior[-1, 0] == pytest.approx(posterior[-1, 1], abs=1e-3)


@pytest.mark.parametrize("degree_corrected", [False, True])
def test_a_graph_without_edges_keeps_its_side_information(degree_corrected):
    graph, model = sl.Graph.from_edges([], [], 3, False), sl.Symmetric(3, 1)
    result = sl.belief_propagation(graph, [0, 1, 2], model, NOISY(0.2, 0.5), degree_corrected=degree_corrected)
    assert result.posterior[:, 0] == pytest.approx([0.8, 0.2, 0.5], abs=1e-6)


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("groups", [2, 3])
def test_threads_do_not_change_the_answer(groups):
    threads = numba.get_num_threads()
    many, _ = solved(sl.Planted(groups, 0.8, 12), None, 150_000)
    numba.set_num_threads(1)
    try:
        one, _ = solved(sl.Planted(groups, 0.8, 12), None, 150_000)
    finally:
        numba.set_num_threads(threads)
    assert np.array_equal(one.posterior, many.posterior)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observed": None}, "needs `observed`"),
        ({"observed": [0, 1]}, "each of the 3 nodes"),
        ({"observed": [0, 1, 3]}, "from 0 to 2"),
        ({"observed": [0, 1, 2]}, "symbol 2 at position 2"),
        ({"model": sl.Symmetric(3)}, "with a degree"),
        ({"iterations": -1}, "at least 0"),
        ({"graph": sl.Graph.from_edges([0], [1], 3, True)}, "graph is directed"),
        ({"side": None}, "observed needs `side`"),
        ({"observed": {0: 1, 1: 0}}, "observed has no label for node 2"),
        ({"likelihood": np.ones((2, 3))}, "each of the 3 nodes and a column for each of the 2"),
        ({"likelihood": [[1, 1], [1], [1, 1]]}, "different lengths"),
        ({"likelihood": [["a", "b"]] * 3}, "must hold numbers"),
        ({"likelihood": [[1, 1], [1, -1], [1, 1]]}, "negative at node 1"),
        ({"likelihood": [[1, 1], [1, 1], [np.nan, 1]]}, "NaN or infinite at node 2"),
        ({"likelihood": [[0, 0], [1, 1], [1, 1]]}, "0 in every class at node 0"),
        ({"likelihood": [[1, 0]] * 3, "side": NOISY(0)}, "node 1 rules out every class"),
    ],
)
def test_bad_input_is_named(change, message):
    graph = sl.Graph.from_edges([0], [1], 3, False)
    arguments = {"graph": graph, "observed": [0, 1, 1], "model": sl.Symmetric(3, 2), "side": NOISY(0.1)}
    with pytest.raises(sl.InputError, match=message):
        sl.belief_propagation(**arguments | change)


@pytest.mark.parametrize("groups", [3, 7, 21])
@pytest.mark.parametrize("inside", [0, 0.3, 30])
def test_an_affinity_that_is_constant_off_its_diagonal_takes_a_shortcut_to_the_same_beliefs(groups, inside):
    rng = np.random.default_rng(groups)
    affinity = 4 + np.diag(4 * (inside * rng.uniform(0.5, 1, groups) + 1e-4) - 4)
    model, side = sl.BlockModel(rng.dirichlet(np.full(groups, 20)), affinity), NOISY(1e-6, 0.5, groups)
    drawn = sl.sample(model, side, 501)
    result = sl.belief_propagation(drawn.graph, drawn.observed, model, side, 6)
    assert result.posterior == pytest.approx(textbook(drawn.graph, drawn.observed, model, side, 6)[0], rel=1e-3)


def test_dropping_restarts_that_return_saves_iterations_and_changes_no_belief(monkeypatch):
    model = sl.BlockModel([0.2, 0.3, 0.5], np.diag([20, 12, 8]) + 2)
    short, _ = solved(model, None, 3000)
    monkeypatch.setattr(search, "_RETURNED", 0)
    full, _ = solved(model, None, 3000)
    assert short.posterior == pytest.approx(full.posterior, abs=1e-3)
    assert short.iterations < full.iterations
