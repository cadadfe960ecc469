"""`infer` with features, on graphs that are no block model, and what it says of itself."""

import json
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import KDTree

import sbmlimits as sl
from sbmlimits.cli.main import main
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._ridge import regression

noisy = sl.SideInfo.noisy


@cache
def geometric(n=3000, groups=4):
    """Neighbours in the plane, full of triangles. Classes are sectors, blurred."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n, 2))
    blurred = points + rng.normal(0, 0.2, (n, 2))
    truth = ((np.arctan2(*blurred.T) / (2 * np.pi) + 0.5) * groups).astype(int) % groups
    neighbours = KDTree(points).query(points, 7)[1][:, 1:]
    return sl.Graph.from_edges(np.arange(n).repeat(6), neighbours.ravel(), n, False), truth


def some_labels(truth, count, alpha=0.0, seed=0):
    rng, groups = np.random.default_rng(seed), truth.max() + 1
    nodes = rng.choice(len(truth), count, replace=False)
    return pd.Series((truth[nodes] + (rng.random(count) < alpha) * rng.integers(1, groups, count)) % groups, nodes)


def true_error(found, truth, labels):
    return np.delete(found.posterior.idxmax(axis=1).to_numpy() != truth, labels.index).mean()


@pytest.mark.parametrize("view", ["narrow", "wide", "sparse"])
def test_left_out_forecasts_do_not_see_their_label(view):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(4000, {"narrow": 150, "wide": 400, "sparse": 3000}[view])).astype(np.float32)
    rows = sparse.csr_array(rows * (rows > 2)) if view == "sparse" else rows
    labels = Labels(np.arange(count := 2500 if view == "sparse" else 300), rng.integers(2, size=count), 2)
    assert (regression(rows, labels)[:count].argmax(axis=1) == labels.classes).mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("count", "width"), [(60, 10), (40, 100), (330, 400)])
def test_a_left_out_forecast_is_that_of_a_refit(count, width, monkeypatch):
    monkeypatch.setattr("sbmlimits.inference.labelling._ridge._PENALTIES", np.ones(1))
    rng = np.random.default_rng(2)
    rows, classes = rng.normal(1, 1, (count, width)).astype(np.float32), rng.integers(3, size=count)
    others, targets = rows[1:] - rows[1:].mean(axis=0), np.eye(3)[classes[1:]]
    penalty = rows[:160].var(axis=0).sum()
    refit = np.linalg.solve(others.T @ others + penalty * np.eye(width), others.T @ targets)
    found = regression(rows, Labels(np.arange(count), classes, 3))[0]
    assert found == pytest.approx((rows[0] - rows[1:].mean(axis=0)) @ refit, abs=1e-3)


def test_it_beats_label_spreading_and_noise_features_cost_nothing():
    (graph, truth), errors = geometric(), []
    for seed in range(3):
        labels, noise = some_labels(truth, 300, 0.2, seed), np.random.default_rng(seed).normal(size=(len(truth), 30))
        observed = labels.reindex(range(len(truth)), fill_value=4).to_numpy()
        spread = sl.label_spreading(graph, observed, sl.Planted(4, 0.9, 7), noisy(0.2, 0.1, 4)).argmax(axis=1)
        found = [sl.infer(graph, labels, features) for features in (None, noise)]
        assert found[0].pooled
        assert found[0].signal_to_noise is None
        errors.append([*(true_error(one, truth, labels) for one in found), (spread != truth)[observed == 4].mean()])
    plain, with_noise, spreading = np.mean(errors, axis=0)
    assert plain < spreading - 0.03
    assert with_noise < plain + 0.01


@pytest.mark.parametrize("kind", ["numbers", "words", "categories"])
def test_features_of_every_kind_help(kind):
    (graph, truth), rng = geometric(), np.random.default_rng(2)
    features = {
        "numbers": np.where(rng.random((3000, 4)) < 0.1, np.nan, 3 * np.eye(4)[truth] + rng.normal(size=(3000, 4))),
        "words": sparse.csr_array(rng.poisson(0.01 + 0.08 * (np.arange(600) % 4 == truth[:, None]))),
        "categories": pd.DataFrame({"town": np.array(list("wxyz"))[truth]}).sample(frac=0.9, random_state=0),
    }[kind]
    labels = some_labels(truth, 300, 0.1)
    errors = [true_error(sl.infer(graph, labels, given), truth, labels) for given in (None, features)]
    assert errors[1] < 0.6 * errors[0]


@pytest.mark.parametrize(("model", "separation"), [(sl.Planted(2, 0.7, 5), 1), (sl.Planted(4, 0.5, 8), 1.5)], ids=repr)
def test_gaussian_features_reach_the_prediction(model, separation):
    side = noisy(0.1, 0.03, model.groups) & sl.SideInfo.gaussian(separation, model.groups)
    drawn = sl.sample(model, side, 60_000)
    labels = pd.Series(drawn.observed[:, 0].astype(int)).loc[lambda symbols: symbols < model.groups]
    found = sl.infer(drawn.graph, labels, drawn.observed[:, 1:])
    wrong = (found.posterior.idxmax(axis=1) != drawn.truth).mean()
    assert wrong == pytest.approx(sl.density_evolution(model, side).error, abs=0.005)


def test_classes_that_avoid_each_other_are_found_among_triangles():
    rng = np.random.default_rng(0)
    points, truth = rng.random((1000, 2)), rng.integers(2, size=1000)
    ends = np.stack([np.arange(1000).repeat(19), KDTree(points).query(points, 20)[1][:, 1:].ravel()])
    kept = rng.random(19_000) < np.where(truth[ends[0]] == truth[ends[1]], 0.06, 0.5)
    graph, errors = sl.Graph.from_edges(*ends[:, kept], 1000), []
    for seed in range(4):
        found = sl.infer(graph, labels := some_labels(truth, 100, 0.2, seed))
        assert found.pooled
        errors.append(true_error(found, truth, labels))
    assert np.mean(errors) < 0.1


def test_a_class_between_two_others_is_found_from_its_features():
    graph, rng = geometric()[0], np.random.default_rng(3)
    truth = rng.integers(3, size=3000)
    found = sl.infer(graph, labels := some_labels(truth, 150, 0.1), truth + rng.normal(0, 0.25, 3000))
    assert true_error(found, truth, labels) < 0.06  # the best possible is 0.03


def test_noise_features_cost_little_with_a_dozen_labels():
    (graph, truth), costs = geometric(n=150, groups=2), []
    for seed in range(20):
        labels, noise = some_labels(truth, 12, 0.1, seed), np.random.default_rng(seed).normal(size=(150, 20))
        costs.append(np.diff([true_error(sl.infer(graph, labels, given), truth, labels) for given in (None, noise)]))
    assert np.mean(costs) < 0.01


def test_directions_and_weights_are_heard():
    cycle = sl.sample(sl.BlockModel([0.25] * 4, np.roll(np.eye(4), 1, 1), 10, directed=True), n=2000)
    labels = some_labels(cycle.truth, 100, 0.1)
    assert true_error(sl.infer(cycle.graph, labels), cycle.truth, labels) < 0.01
    drawn = sl.sample(sl.Planted(2, 0.5, 20), n=2000)
    ends, labels = drawn.graph.edges(), some_labels(drawn.truth, 100, 0.1)
    weights = np.random.default_rng(0).poisson(np.where(drawn.truth[ends[0]] == drawn.truth[ends[1]], 20, 4)) + 1
    assert true_error(sl.infer(sl.Graph.from_edges(*ends, 2000, weights=weights), labels), drawn.truth, labels) < 0.1


@pytest.mark.parametrize("alpha", [0, 0.2])
@pytest.mark.parametrize(("count", "draws", "widest"), [(20, 20, 0.65), (300, 20, 0.32), (2000, 8, 0.25)])
def test_the_interval_covers_and_the_estimate_does_not_flatter(count, draws, widest, alpha):
    (graph, truth), covered, flattery, widths = geometric(), [], [], []
    for seed in range(draws):
        labels = some_labels(truth, count, alpha, seed)
        found = sl.infer(graph, labels)
        wrong = true_error(found, truth, labels)
        covered.append(found.error_interval[0] <= wrong <= found.error_interval[1])
        flattery.append(wrong - found.expected_error)
        widths.append(np.ptp(found.error_interval))
    assert np.mean(widths) < widest
    assert np.mean(covered) >= 0.85
    assert np.mean(flattery) < 0.05


def test_errors_among_a_few_doubtful_nodes_are_counted():
    (graph, sectors), misses = geometric(groups=24), []
    truth = (sectors < 2).astype(int)
    for seed in range(8):
        found = sl.infer(graph, labels := some_labels(truth, 1500, 0, seed))
        misses.append(found.expected_error - true_error(found, truth, labels))
    assert np.abs(misses).mean() < 0.008


def test_confident_mistakes_are_not_taken_for_label_noise():
    """A tenth of the nodes are in a class that nothing about them shows, and every label is right."""
    drawn, rng, misses = sl.sample(sl.Planted(3, 0.9, 6), n=1500), np.random.default_rng(0), []
    ring = np.argsort(drawn.truth)
    ends = np.hstack([drawn.graph.edges(), [ring[1:], ring[:-1]], [ring[2:], ring[:-2]]])
    truth = (drawn.truth + (rng.random(1500) < 0.1) * rng.integers(1, 3, 1500)) % 3
    for seed in range(10):
        found = sl.infer(sl.Graph.from_edges(*ends, 1500), labels := some_labels(truth, 300, 0, seed))
        misses.append(true_error(found, truth, labels) - np.array([found.expected_error, found.error_interval[1]]))
    flattery, uncovered = np.transpose(misses)
    assert flattery.mean() < 0.05
    assert (uncovered > 0).mean() < 0.15


def test_few_labels_do_not_make_a_block_model_of_a_graph_without_triangles():
    """Two-mode and geometric: any way to cut it up gives sure groups, and these are not the classes."""
    rng = np.random.default_rng(0)
    points, flattery = rng.random((1200, 2)), []
    near = KDTree(points[600:]).query(points[:600], 6)[1] + 600
    graph, truth = sl.Graph.from_edges(np.arange(600).repeat(6), near.ravel(), 1200), (points[:, 0] * 8).astype(int) % 3
    for seed in range(30):
        found = sl.infer(graph, labels := some_labels(truth, 20, 0, seed))
        assert found.pooled
        flattery.append(true_error(found, truth, labels) - found.expected_error)
    assert np.mean(flattery) < 0.05


@pytest.mark.parametrize(("count", "draws"), [(20, 50), (200, 10)])
def test_couplings_fitted_to_the_labels_do_not_flatter_a_faint_model(count, draws):
    drawn, flattery = sl.sample(sl.Planted(5, 0.35, 8), n=2000), []
    for seed in range(draws):
        found = sl.infer(drawn.graph, labels := some_labels(drawn.truth, count, 0, seed))
        assert found.alpha is None
        assert found.suspects.probability_wrong.max() < 0.5
        flattery.append(true_error(found, drawn.truth, labels) - found.expected_error)
    assert np.mean(flattery) < 0.05


def test_labels_on_hubs_only_do_not_flatter():
    drawn = sl.sample(sl.Planted(3, 0.65, 6, degree_exponent=2.2), n=2000)
    hubs = np.argsort(-drawn.graph.degrees)[:150]
    found = sl.infer(drawn.graph, labels := pd.Series(drawn.truth[hubs], hubs))
    wrong = true_error(found, drawn.truth, labels)
    assert wrong - 0.05 < found.expected_error
    assert found.error_interval[0] < wrong < found.error_interval[1]


def test_hubs_of_one_class_say_little_about_the_rest():
    """Nearly every hub is in class 0, and the other nodes are in either class at random."""
    rng, (ring, _) = np.random.default_rng(0), geometric()
    graph = sl.Graph.from_edges(*np.hstack([ring.edges(), rng.integers(200, size=(2, 3000))]), 3000)
    truth = (rng.random(3000) < np.where(np.arange(3000) < 200, 0.03, 0.5)).astype(int)
    found = sl.infer(graph, labels := pd.Series(truth[:200]))
    assert found.expected_error > true_error(found, truth, labels) - 0.05
    assert not found.informative


@pytest.mark.parametrize("favoured", [0, 1])
def test_a_class_that_is_labelled_eight_times_as_often_does_not_flatter(favoured):
    graph, rng, runs = geometric()[0], np.random.default_rng(0), []
    truth = (rng.random(3000) < 0.35).astype(int)
    features, chances = truth + rng.normal(size=3000), np.where(truth == favoured, 8, 1)
    for _ in range(10):
        nodes = rng.choice(3000, 400, replace=False, p=chances / chances.sum())
        found = sl.infer(graph, labels := pd.Series(truth[nodes], nodes), features)
        wrong = true_error(found, truth, labels)
        runs.append((wrong, wrong - found.expected_error, wrong <= found.error_interval[1]))
    wrong, flattery, covered = np.mean(runs, axis=0)
    assert wrong < 0.37  # the best possible is 0.28, and the labels' own shares give up to 0.55
    assert flattery < 0.05
    assert covered >= 0.85


@pytest.mark.parametrize("count", [20, 80])
def test_classes_that_split_a_group_of_a_block_model_are_covered(count):
    drawn, runs = sl.sample(sl.Planted(2, 0.9, 10), n=2000), []
    truth = drawn.truth * np.random.default_rng(0).integers(1, 3, 2000)
    for seed in range(20):
        found = sl.infer(drawn.graph, labels := some_labels(truth, count, 0.2, seed))
        wrong = true_error(found, truth, labels)
        runs.append((wrong - found.expected_error, found.error_interval[0] <= wrong <= found.error_interval[1]))
    flattery, covered = np.mean(runs, axis=0)
    assert flattery < 0.05
    assert covered >= 0.85


def test_twenty_coin_flips_on_a_clear_block_model_do_not_flatter():
    graph, coins = sl.sample(sl.Planted(2, 0.9, 10), n=1000).graph, np.random.default_rng(0).integers(2, size=1000)
    assert np.mean([sl.infer(graph, some_labels(coins, 20, 0, seed)).expected_error for seed in range(60)]) > 0.45


def test_the_unlikeliest_classes_show_the_label_noise():
    (graph, truth), excess = geometric(groups=8), []
    for seed in range(5):
        found = sl.infer(graph, labels := some_labels(truth, 600, 0.2, seed))
        excess.append(found.expected_error - true_error(found, truth, labels))
    assert 0 < np.mean(excess) < 0.1  # taking all noise for mistakes would add 0.15


@pytest.mark.parametrize("kind", ["skewed", "category"])
def test_clusters_of_features_that_are_not_normal_are_not_taken_for_the_classes(kind):
    drawn, rng, flattery = (
        sl.sample(sl.BlockModel([0.75, 0.25], [[6, 6], [6, 9]], 6), n=3000),
        np.random.default_rng(0),
        [],
    )
    numbers = rng.normal(size=(3000, 10)) * (1 + 0.3 * drawn.truth[:, None]) + 0.4 * drawn.truth[:, None]
    features = np.exp(numbers) if kind == "skewed" else pd.DataFrame({"hint": (numbers.mean(axis=1) > 0.2).astype(str)})
    for seed in range(8):
        found = sl.infer(drawn.graph, labels := some_labels(drawn.truth, 300, 0.2, seed), features)
        flattery.append(true_error(found, drawn.truth, labels) - found.expected_error)
    assert np.mean(flattery) < 0.05


def test_a_known_alpha_narrows_the_interval():
    graph, truth = geometric()
    misses = []
    for seed in range(10):
        labels = some_labels(truth, 500, 0.2, seed)
        blind, told = sl.infer(graph, labels), sl.infer(graph, labels, alpha=0.2)
        assert np.ptp(told.error_interval) < np.ptp(blind.error_interval)
        misses.append(told.expected_error - true_error(told, truth, labels))
    assert np.abs(misses).mean() < 0.03


def test_coin_flips_are_no_better_than_guessing():
    found = sl.infer(geometric()[0], some_labels(np.random.default_rng(5).integers(2, size=3000), 400))
    assert (found.informative, found.alpha, found.signal_to_noise) == (False, None, None)
    assert found.expected_error == pytest.approx(0.5, abs=0.06)
    assert found.suspects.probability_wrong.max() < 0.5
    assert "not clearly better" in repr(found)


@pytest.mark.parametrize(
    "graph",
    [nx.complete_graph(200), nx.gnp_random_graph(200, 0.8, 0), nx.star_graph(199)],
    ids=["complete", "dense", "star"],
)
def test_coin_flips_on_a_graph_without_structure_do_not_flatter(graph):
    claims = []
    for rng in map(np.random.default_rng, range(12)):
        found = sl.infer(graph, dict(enumerate(rng.integers(2, size=80))))
        claims.append((found.expected_error, found.informative, found.error_interval[1] > 0.5))
    error, informative, covered = np.mean(claims, axis=0)
    assert error > 0.44
    assert informative < 0.1
    assert covered >= 0.85


def test_more_coin_flips_promise_little():
    graph, rows = sl.sample(sl.Planted(2, 0.8, 6), n=2000).graph, []
    for rng in map(np.random.default_rng, range(12)):
        rows.append(sl.learning_curve(graph, dict(enumerate(rng.integers(2, size=50))), [200]))
    rows = pd.concat(rows)
    assert rows.error.mean() > 0.43
    assert (rows.high > 0.5).mean() >= 0.85


@pytest.mark.parametrize("left", [1, 5, 10])
def test_a_few_unlabelled_nodes_are_judged_like_the_rest(left):
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=2000)
    for graph, truth in ((drawn.graph, drawn.truth), geometric()):
        errors = [sl.infer(graph, dict(enumerate(truth[:stop]))).expected_error for stop in (-left, None)]
        assert errors[0] == pytest.approx(errors[1], abs=0.02)


def test_features_that_are_only_names_change_nothing():
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=1000)
    labels, names = some_labels(drawn.truth, 100), pd.DataFrame({"name": [f"n{k}" for k in range(1000)]})
    assert sl.infer(drawn.graph, labels, names).posterior.equals(sl.infer(drawn.graph, labels).posterior)


def test_the_curve_of_many_classes_is_measured():
    drawn = sl.sample(sl.Planted(40, 0.7, 12), n=2000)
    assert sl.learning_curve(drawn.graph, some_labels(drawn.truth, 400), [800]).method[0] == "extrapolated"


def test_as_many_labels_from_each_class_do_not_make_a_rare_class_common():
    graph, classes = geometric(groups=12)
    truth, called = (classes == 0).astype(int), []
    for rng in map(np.random.default_rng, range(6)):
        nodes = np.concatenate([rng.choice(np.flatnonzero(truth == side), 50, replace=False) for side in (0, 1)])
        found = [sl.infer(graph, pd.Series(truth[nodes], nodes), shares=shares) for shares in (None, {0: 11, 1: 1})]
        called.append([one.posterior.idxmax(axis=1).mean() for one in found])
    blind, told = np.mean(called, axis=0)
    assert blind == pytest.approx(truth.mean(), abs=0.03)
    assert told == pytest.approx(truth.mean(), abs=0.02)


def test_a_component_without_labels_is_in_doubt():
    drawn = sl.sample(sl.Planted(2, 0.95, 10), n=1000)
    graph = nx.disjoint_union(nx.from_scipy_sparse_array(drawn.graph.to_scipy()), nx.cycle_graph(8))
    assert sl.infer(graph, some_labels(drawn.truth, 100)).posterior[0][1000:].to_numpy() == pytest.approx(0.5, abs=0.1)
    ring = nx.disjoint_union(nx.circulant_graph(40, [1, 2, 3]), nx.cycle_graph(3))
    found = sl.infer(ring, {node: node // 20 for node in range(0, 40, 4)})
    assert found.pooled
    assert found.posterior[0][40:].to_numpy() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("seed", [3, 20])
def test_a_group_that_no_label_names_rightly_is_found_or_in_doubt(seed):
    drawn = sl.sample(sl.Planted(5, 0.9, 15), noisy(0.2, 0.01, 5), 2000, seed)
    found = sl.infer(drawn.graph, pd.Series(drawn.observed).loc[lambda symbols: symbols < 5])
    right = (found.posterior.idxmax(axis=1) == drawn.truth).groupby(drawn.truth).mean() > 0.99
    confidence = found.posterior.max(axis=1).groupby(drawn.truth).mean()
    assert right.sum() >= 4
    assert (confidence[right] > 0.8).all()
    assert (confidence[~right] < 0.5).all()


@pytest.mark.parametrize("seed", [9, 11])
def test_a_few_noisy_labels_leave_only_the_names_in_doubt(seed):
    drawn = sl.sample(sl.Planted(2, 0.9, 15), noisy(0.35, 0.01), 2000, seed)
    labels = pd.Series(drawn.observed).loc[lambda symbols: symbols < 2]
    found = sl.infer(drawn.graph, labels)
    assert abs(true_error(found, drawn.truth, labels) - 0.5) > 0.49
    assert found.expected_error > 0.01
    assert found.error_interval[0] <= true_error(found, drawn.truth, labels) <= found.error_interval[1]


@settings(max_examples=25)
@given(st.integers(2, 25), st.integers(0, 60), st.integers(1, 4), st.booleans(), st.integers(0, 10**6))
@pytest.mark.filterwarnings("error")
def test_any_small_input_with_features_gives_probabilities(n, edges, width, directed, seed):
    rng = np.random.default_rng(seed)
    graph = sl.Graph.from_edges(*rng.integers(n, size=(2, edges)), n, directed, weights=rng.normal(size=edges))
    nodes = rng.permutation(n)[: rng.integers(2, n + 1)]
    features = rng.choice([0, 1, np.nan], (n, width))
    found = sl.infer(graph, pd.Series(np.arange(len(nodes)) % 3, nodes), features)
    assert found.posterior.to_numpy().sum(axis=1) == pytest.approx(1)
    assert 0 <= found.error_interval[0] <= found.expected_error <= found.error_interval[1] <= 1


def test_the_curve_of_a_block_model_forecasts_four_times_the_labels():
    drawn = sl.sample(sl.Planted(3, 0.58, 7), n=20_000)
    labels = some_labels(drawn.truth, 6000, 0.1)
    row = sl.learning_curve(drawn.graph, labels.iloc[:1500], [6000]).iloc[0]
    assert row.method == "density evolution"
    assert row.error == pytest.approx(true_error(sl.infer(drawn.graph, labels), drawn.truth, labels), abs=0.03)


def test_a_measured_curve_falls_and_says_where_it_ends():
    graph, truth = geometric()
    labels = some_labels(truth, 600)
    curve = sl.learning_curve(graph, labels.iloc[:150], [40, 150, 600, 2900])
    assert curve.method.tolist() == ["measured", "measured", "extrapolated", "past the data"]
    assert curve.error[:3].is_monotonic_decreasing
    assert curve.low[2] <= true_error(sl.infer(graph, labels), truth, labels) <= curve.high[2]
    assert np.isnan(curve.error[3])


@pytest.mark.filterwarnings("error")
def test_two_labels_give_a_curve():
    curve = sl.learning_curve(nx.karate_club_graph(), {0: "a", 33: "b"}, [2, 8])
    assert ((curve.low <= curve.error) & (curve.error <= curve.high)).all()


def test_the_commands_take_features_and_plan_on_a_network(capsys, tmp_path):
    model = "--model planted --groups 2 --c 0.75 --degree 5 --alpha 0.1 --epsilon 0.05 --separation 2"
    main(f"sample {model} --n 5000 --out demo".split())
    capsys.readouterr()

    def answer(command):
        assert main(f"{command} demo/edges.csv --labels demo/labels.csv --json".split()) == 0
        return json.loads(capsys.readouterr().out)

    plain = answer("infer")
    assert answer("infer --features demo/features.csv")["error_interval"][1] < plain["error_interval"][0]
    planned = answer(f"plan --target-error {plain['expected_error'] - 0.03} --plot curve.png --out curve.csv")
    assert plain["labelled"] < planned["labels_needed"] < 5000
    assert pd.read_csv(tmp_path / "curve.csv").error.is_monotonic_decreasing or planned["method"] == "density evolution"
    assert answer("plan --target-error 0.001")["labels_needed"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.5}, "alpha must be below 0.5"),
        ({"shares": {"a": 1}}, "shares names the classes"),
        ({"shares": [1, -1]}, "above 0 for each"),
        ({"features": 3}, "write seed=3"),
        ({"features": np.zeros((9, 2))}, "9"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.infer(nx.path_graph(4), {0: "a", 3: "b"}, **options)
