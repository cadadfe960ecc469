import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sbmlimits as sl
from sbmlimits.graphs.sampling import observe
from sbmlimits.inference.scores import error


def labelled_sample(model, alpha=0.2, epsilon=0.1, n=10_000):
    side = sl.SideInfo.noisy(alpha, epsilon, model.groups)
    drawn = sl.sample(model, side, n, seed=1)
    return drawn, side, pd.Series(drawn.observed)[drawn.observed < model.groups]


@pytest.mark.parametrize(
    "model",
    [
        sl.Planted(2, 0.75, 8),
        sl.Planted(2, 0.2, 6),
        sl.Planted(5, 0, 16),
        sl.Planted(10, 0.5, 10),
        sl.Planted(4, 0.6, 10, degree_exponent=2.5),
        sl.Hidden(2, 0.1, 10),
        sl.BlockModel([0.1, 0.2, 0.3, 0.4], [[9, 1, 1, 1], [1, 1, 9, 1], [1, 9, 1, 1], [1, 1, 1, 6]], 8),
    ],
    ids=repr,
)
def test_it_learns_what_the_true_parameters_give(model):
    drawn, side, labels = labelled_sample(model)
    heavy = model.degree_exponent is not None
    known = sl.belief_propagation(drawn.graph, drawn.observed, model, side, degree_corrected=heavy)
    found = sl.infer(drawn.graph, labels)
    assert (found.converged, found.pooled, found.degree_corrected) == (True, False, heavy)
    assert error(found.posterior, drawn.truth) < error(known.posterior, drawn.truth) + 0.01
    assert found.alpha == pytest.approx(0.2, abs=0.04)
    assert found.sizes.to_numpy() == pytest.approx(model.sizes, abs=0.03)
    assert found.affinity.to_numpy() == pytest.approx(model.affinity, abs=0.2 * model.affinity.max())
    unlabelled = drawn.observed == model.groups
    wrong = error(found.posterior[unlabelled], drawn.truth[unlabelled])
    assert found.expected_error == pytest.approx(wrong, abs=0.02)


def test_suspects_and_the_distance_to_the_limit():
    drawn, _, labels = labelled_sample(sl.Planted(3, 0.8, 10))
    found = sl.infer(drawn.graph, labels)
    suspects = found.suspects
    wrong = suspects["given"] != drawn.truth[suspects["node"]]
    assert sorted(suspects["node"]) == list(labels.index)
    assert suspects["probability_wrong"].is_monotonic_decreasing
    assert wrong[:150].mean() > 0.98
    assert suspects["probability_wrong"].mean() == pytest.approx(wrong.mean(), abs=0.01)
    assert found.signal_to_noise == pytest.approx(10 * 0.7**2, rel=0.05)


@pytest.mark.parametrize("groups", [2, 4])
def test_a_random_graph_determines_nothing(groups):
    drawn, _, labels = labelled_sample(sl.Planted(groups, 1 / groups, 8), epsilon=0.3)
    found = sl.infer(drawn.graph, labels)
    assert found.alpha is None
    assert found.expected_error > 0.85 * (1 - 1 / groups)
    assert not found.informative
    assert (found.signal_to_noise or 0) < 1


def test_ids_and_classes_keep_their_type():
    graph = nx.relabel_nodes(nx.barbell_graph(6, 0), lambda node: ("n", node))
    labels = {("n", 0): 7, ("n", 1): 7, ("n", 2): None, ("n", 3): "", ("n", 4): np.nan, ("n", 10): 3, ("n", 11): 3}
    found = sl.infer(graph, labels | {"alone": 3})
    assert list(found.posterior.index) == [*graph, "alone"]
    assert found.posterior.idxmax(axis=1).tolist() == [7] * 6 + [3] * 7
    assert found.posterior.columns.dtype.kind == "i"
    assert len(found.suspects) == 5


def test_the_seed_fixes_the_answer():
    graph, labels = nx.karate_club_graph(), {0: "a", 1: "a", 32: "b", 33: "b"}
    assert sl.infer(graph, labels, seed=3).posterior.equals(sl.infer(graph, labels, seed=3).posterior)


@given(st.integers(2, 25), st.integers(0, 60), st.integers(2, 5), st.integers(0, 10**6))
@pytest.mark.filterwarnings("error")
def test_any_small_input_gives_probabilities(n, edges, groups, seed):
    rng = np.random.default_rng(seed)
    graph = sl.Graph.from_edges(*rng.integers(n, size=(2, edges)), n, False)
    nodes = rng.permutation(n)[: rng.integers(2, n + 1)]
    found = sl.infer(graph, pd.Series(np.arange(len(nodes)) % min(groups, max(len(nodes) // 2, 2)), nodes))
    assert found.posterior.to_numpy().min() >= 0
    assert found.posterior.to_numpy().sum(axis=1) == pytest.approx(1)
    assert 0 <= found.expected_error < 1
    assert 0 <= found.error_interval[0] <= found.expected_error <= found.error_interval[1] <= 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"x": "a", "y": "b"}, "none of the 2 labelled nodes.*'x', 'y'.*0, 1, 2"),
        ({0: "a", 1: "a", 2: None}, "every label is 'a'"),
        ({0: None}, "no node has a label"),
        ({}, "no node has a label"),
        ({0: [1], 1: [2]}, "must be one class"),
        ([0, 1], "labels has . labels, but the graph"),
        (pd.Series(["a", "b", "b"], [0, 1, 0]), "node 0 has two labels"),
        ({node: node for node in range(300)}, "300 classes"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(sl.InputError, match=message):
        sl.infer(nx.path_graph(4), labels)


def test_on_cora_it_beats_label_spreading_and_knows_its_error(public_data):
    graph = sl.read_graph(public_data / "cora" / "cora.cites")
    truth = sl.read_labels(public_data / "cora" / "cora.labels", graph)
    codes, draws = pd.factorize(truth[graph.nodes])[0], []
    for seed in range(10):
        observed = observe(codes, sl.SideInfo.noisy(0.2, 0.1, 7), seed)
        found = sl.infer(graph, pd.Series(observed, graph.nodes)[observed < 7])
        draws.append((error(found.posterior[observed == 7], codes[observed == 7]), found.expected_error))
    wrong, expected = np.mean(draws, axis=0)
    assert wrong < 0.27  # label spreading errs on 0.29
    assert -0.02 < expected - wrong < 0.08  # cautious, since the noise is not known


def test_one_label_for_each_of_many_classes():
    drawn = sl.sample(sl.Planted(60, 0.9, 10), n=1200, seed=1)
    found = sl.infer(drawn.graph, {int(np.argmax(drawn.truth == name)): name for name in range(60)})
    assert (found.posterior.idxmax(axis=1) == drawn.truth).mean() > 0.9
