"""`infer` on tables and labels as people have them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import sbmlimits as sl
from sbmlimits.inference.labelling._forest import forest
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._products import times

N = 1200


def outcome(graph, truth, labelled, features=None):
    """What `infer` found, and its error on the other nodes."""
    found = sl.infer(graph, pd.Series(truth[labelled], labelled), features)
    return found, np.delete(found.posterior.idxmax(axis=1).to_numpy() != truth, labelled).mean()


def score(truth, rng):
    """Alone, it errs on 2.3% of the nodes."""
    return rng.normal(size=len(truth)) + 4 * truth


def sign_product(truth, rng):
    columns = rng.normal(size=(N, 4))
    columns[:, 0] = np.abs(columns[:, 0]) * np.sign(columns[:, 1]) * (2 * truth - 1)
    return columns


TABLES = {  # each with the error that it allows, and some more
    "beside towns": (
        lambda y, rng: pd.DataFrame({"year": 2000 + score(y, rng), "town": rng.integers(300, size=N).astype(str)}),
        0.05,
    ),
    "skewed": (lambda y, rng: np.exp(2 * score(y, rng)), 0.05),
    "with -999": (lambda y, rng: np.where(rng.random(N) < 0.02, -999, score(y, rng)), 0.06),
    "missing by class": (lambda y, rng: np.where(rng.random(N) < 0.1 + 0.8 * y, np.nan, rng.normal(size=N)), 0.13),
    "one of 300 flags": (lambda y, rng: np.column_stack([rng.random((N, 299)) < 0.3, y]), 0.01),
    "a product": (sign_product, 0.1),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_telling_column_is_found(name):
    (table, allowed), drawn = TABLES[name], sl.sample(sl.Planted(2, 0.6, 6), n=N, seed=1)
    assert outcome(drawn.graph, drawn.truth, np.arange(200), table(drawn.truth, np.random.default_rng(1)))[1] < allowed


def test_trees_do_not_tell_a_node_its_own_label():
    rng = np.random.default_rng(1)
    labels = Labels(np.arange(1000), rng.integers(2, size=1000), 2)
    forecast = forest(rng.normal(size=(1000, 5)).astype(np.float32), labels, rng)
    assert (forecast.argmax(axis=1) == labels.classes).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("kind", ["numbers", "categories", "sparse", "beside others", "filled with 0"])
def test_features_of_the_labelled_nodes_alone_neither_harm_nor_flatter(kind):
    drawn, labelled = sl.sample(sl.Planted(2, 0.78, 6), n=N, seed=1), np.arange(150)
    noise, known = np.random.default_rng(1).normal(size=N), np.arange(N) < 150
    features = {
        "beside others": pd.DataFrame({"age": noise, "answer": np.where(known, drawn.truth.astype(str), "")}),
        "filled with 0": np.where(known, noise + 4 * drawn.truth - 2, 0),
        "numbers": pd.Series(score(drawn.truth[labelled], np.random.default_rng(1))),
        "categories": pd.Series(drawn.truth[labelled].astype(str)),
        "sparse": sparse.csr_array((np.ones(150), (labelled, drawn.truth[labelled])), shape=(N, 2)),
    }[kind]
    found, error = outcome(drawn.graph, drawn.truth, labelled, features)
    assert error < outcome(drawn.graph, drawn.truth, labelled)[1] + 0.02 and found.expected_error > error - 0.05


def test_gaps_that_a_quota_explains_still_tell():
    drawn, rng = sl.sample(sl.BlockModel([0.8, 0.2], np.ones((2, 2)), 6), n=N, seed=1), np.random.default_rng(1)
    form = np.where(rng.random(N) < 0.05 + 0.9 * drawn.truth, rng.normal(size=N), np.nan)
    labelled = np.concatenate([np.flatnonzero(drawn.truth == name)[:60] for name in (0, 1)])
    assert outcome(drawn.graph, drawn.truth, labelled, form)[1] < 0.09


def test_noise_beside_words_and_empty_columns_cost_little():
    drawn, rng = sl.sample(sl.Planted(4, 0.4, 6), n=N, seed=1), np.random.default_rng(1)
    words = rng.random((N, 600)) < np.where(np.arange(600) % 4 == drawn.truth[:, None], 0.06, 0.02)
    hashed = sparse.hstack([sparse.csr_array(words * 1.0), rng.normal(size=(N, 50)), sparse.csr_array((N, 2**20))])
    alone, beside = (outcome(drawn.graph, drawn.truth, np.arange(150), table)[1] for table in (words, hashed))
    assert beside < alone + 0.015


def households(size, between, seed):
    """Cliques that share a class, and `between` random links."""
    rng, pairs = np.random.default_rng(seed), np.array(np.triu_indices(size, 1))
    inside = (pairs[:, None] + np.arange(0, N, size)[:, None]).reshape(2, -1)
    graph = sl.Graph.from_edges(*np.hstack([inside, rng.integers(N, size=(2, between))]), N).changed(weights=None)
    return graph, rng.integers(2, size=N // size).repeat(size)


@pytest.mark.parametrize("between", [0, 1500])
def test_whole_households_say_nothing_of_the_others(between):
    runs = [outcome(*households(4, between, seed), np.arange(200)) for seed in range(6)]
    assert np.mean([found.expected_error - error for found, error in runs]) > -0.06
    assert sum(found.informative for found, _ in runs) <= 1


def test_housemates_show_wrong_labels():
    (graph, truth), wrong = households(4, 1500, 0), np.arange(400) % 12 == 0
    suspects = sl.infer(graph, pd.Series(truth[:400] ^ wrong)).suspects
    assert wrong[suspects.node[suspects.probability_wrong > 0.5]].sum() > 0.8 * wrong.sum()


@settings(max_examples=12)
@given(st.integers(2, 40), st.sampled_from([4, 20, 40]), st.booleans())
def test_any_few_labels_in_a_cluster_get_an_answer(count, size, featured):
    features = np.random.default_rng(count).normal(size=(N, 2)) if featured else None
    curve = sl.learning_curve(households(size, 600, 0)[0], pd.Series(np.arange(count) % 2), [count], features)
    assert 0 <= curve.low[0] <= curve.error[0] <= curve.high[0] <= 1


def test_scattered_labels_in_households_still_count():
    found, error = outcome(*households(4, 1500, 0), np.random.default_rng(0).permutation(N)[:400])
    assert found.informative and found.error_interval[0] < error < found.error_interval[1] < 0.3


def test_a_plan_knows_that_labels_reach_more_components():
    (graph, truth), order = households(5, 0, 1), np.random.default_rng(1).permutation(N)
    forecast = sl.learning_curve(graph, pd.Series(truth[order[:100]], order[:100]), [600]).iloc[0]
    assert forecast.error == pytest.approx(0.5 * 0.5**4, abs=0.06)  # a guess, where all four housemates lack a label


def test_classes_without_a_label_count_as_errors():
    drawn = sl.sample(sl.Planted(60, 0.8, 10), n=N, seed=1)
    runs = [outcome(drawn.graph, drawn.truth, np.arange(start, start + 130)) for start in range(0, 520, 130)]
    assert np.mean([error for _, error in runs]) > 0.08
    assert np.mean([found.expected_error - error for found, error in runs]) == pytest.approx(0, abs=0.06)


def test_classes_that_are_bins_of_a_scale():
    covered = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        places, ends = rng.random(N), rng.integers(N, size=(2, 20 * N))
        near = rng.random(20 * N) < np.exp(-10 * np.abs(places[ends[0]] - places[ends[1]]))
        graph = sl.Graph.from_edges(*ends[:, near], N).changed(weights=None)
        found, error = outcome(graph, (6 * places).astype(int), np.arange(150))
        covered += found.error_interval[0] < error < found.error_interval[1]
    assert covered >= 5


def test_mutual_links_may_say_more_than_the_rest():
    drawn, noise = sl.sample(sl.Planted(2, 0.9, 5), n=N, seed=1), np.random.default_rng(1).integers(N, size=(2, 15 * N))
    graph = sl.Graph.from_edges(*np.hstack([drawn.graph.to_scipy().nonzero(), noise]), N, True).changed(weights=None)
    best = outcome(drawn.graph, drawn.truth, np.arange(150))[1]
    assert outcome(graph, drawn.truth, np.arange(150))[1] < best + 0.02


@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 50), st.floats(0, 1))
def test_sparse_products_are_scipys(rows, columns, width, filled):
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.standard_normal((rows, columns), np.float32) * (rng.random((rows, columns)) < filled))
    dense = rng.standard_normal((columns, width), np.float32)
    assert times(matrix, dense) == pytest.approx(matrix @ dense, abs=1e-4)


@pytest.mark.parametrize("count", [300, 1200])
def test_features_that_only_identify_the_labelled_sites_are_not_trusted(count):
    drawn, runs = sl.sample(sl.Planted(2, 0.7, 6), n=3000), []
    for rng in map(np.random.default_rng, range(3)):
        sites = np.argsort(np.argsort(drawn.truth + rng.random(3000))) // 30  # each of one class
        features = rng.normal(size=(100, 10))[sites] + rng.normal(0, 0.1, (3000, 10))
        labelled = np.flatnonzero(np.isin(sites, rng.permutation(100)[: count // 30]))
        found, wrong = outcome(drawn.graph, drawn.truth, labelled, features)
        runs.append((wrong, found.expected_error))
    wrong, expected = np.mean(runs, axis=0)
    assert wrong < 0.4  # the graph alone gives about 0.3, and the features 0.5
    assert expected > wrong - 0.05


def test_the_answer_does_not_depend_on_the_threads_of_blas():
    drawn, rng = sl.sample(sl.Planted(4, 0.5, 6), n=3000), np.random.default_rng(0)
    features = np.exp(rng.normal(size=(3000, 150)) + np.eye(150)[drawn.truth])
    answers = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            answers.append(outcome(drawn.graph, drawn.truth, np.arange(300), features)[0].posterior)
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {threads}
    pd.testing.assert_frame_equal(*answers, check_exact=True)


def test_calls_from_several_threads_leave_blas_as_it_was():
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=500)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        errors = set(pool.map(lambda _: outcome(drawn.graph, drawn.truth, np.arange(50))[1], range(9)))
        assert len(errors) == 1
        assert {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"} == {2}


@pytest.mark.parametrize("dtype", ["int64[pyarrow]", "double[pyarrow]", "bool[pyarrow]", "string[pyarrow]", "Int64"])
def test_labels_of_any_dtype_give_one_answer(dtype):
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=500)
    labels = pd.Series(drawn.truth[:50])
    expected = sl.infer(drawn.graph, labels).posterior.to_numpy()
    assert (sl.infer(drawn.graph, labels.astype(dtype)).posterior.to_numpy() == expected).all()


def test_numbered_categories_backed_by_arrow_give_the_answer_of_a_categorical():
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=500)
    codes = 3 * drawn.truth + np.arange(500) % 5
    columns = (
        pd.Categorical(codes, pd.unique(codes)),
        pd.arrays.ArrowExtensionArray(pa.array(codes).dictionary_encode()),
    )
    answers = (outcome(drawn.graph, drawn.truth, np.arange(50), pd.DataFrame({"x": x}))[0].posterior for x in columns)
    pd.testing.assert_frame_equal(*answers, check_exact=True)
