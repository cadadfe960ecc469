import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.graphs.sampling import sample_graph
from sbmlimits.inference.blocks.fit import fit_blocks
from sbmlimits.inference.blocks.length import description_length
from sbmlimits.inference.scores import nmi
from sbmlimits.io.reading import read_graph
from sbmlimits.models import BlockModel, Planted

THIRDS = np.full(3, 1 / 3)
STRUCTURES = {  # the model, and whether to correct for degrees
    "assortative": (Planted(6, 0.8, 12), True),
    "disassortative": (Planted(3, 0.01, 20), True),
    "bipartite": (BlockModel([0.25] * 4, np.kron([[0, 1], [1, 0]], [[9, 1], [1, 9]]), 16, degree_exponent=2.8), True),
    "core-periphery": (BlockModel([0.2, 0.8], [[30, 5], [5, 1]], 12), False),
    "directed cycle": (BlockModel(THIRDS, np.roll(np.eye(3), 1, axis=1) + 0.02, 8, directed=True), True),
    # Without its directions, this is a random graph.
    "one-way": (BlockModel([0.5, 0.5], [[1, 2], [0, 1]], 12, directed=True), True),
}


@pytest.mark.parametrize("criterion", ["microcanonical", "peixoto2013"])
@pytest.mark.parametrize("name", STRUCTURES)
def test_finds_planted_structure(name, criterion):
    model, corrected = STRUCTURES[name]
    graph, truth = sample_graph(model, 2000, seed=1)
    fit = fit_blocks(graph, corrected, criterion)
    assert fit.groups == model.groups
    assert nmi(truth, fit.blocks) > 0.9
    assert fit.description_length <= description_length(graph, truth, corrected, criterion) + 1e-6


def test_one_block_on_a_random_graph(variant):
    directed, *options = variant
    fit = fit_blocks(sample_graph(Planted(2, 0.5, 8, directed), 1500, seed=2)[0], *options)
    assert (fit.groups, fit.sigma_b) == (1, 0)


def test_finds_weak_structure():
    graph, truth = sample_graph(Planted(10, 0.5, 10), 10_000, seed=3)
    fit = fit_blocks(graph)
    assert fit.groups == 10
    assert nmi(truth, fit.blocks) > 0.69


@pytest.mark.parametrize(
    ("name", "corrected", "groups", "sigma_b"),
    [
        ("football", False, 10, -259.9985),
        ("football", True, 10, -258.9738),
        ("polbooks", False, 6, -205.1997),
        ("polbooks", True, 3, -160.2564),
    ],
)
def test_reaches_the_best_known_values(public_data, name, corrected, groups, sigma_b):
    graph = read_graph(public_data / name / f"{name}.gml")
    fits = [fit_blocks(graph, corrected, "peixoto2013", seed) for seed in range(10)]
    assert sum(fit.groups == groups and fit.sigma_b < sigma_b + 1e-4 for fit in fits) >= 9


def test_reaches_the_minimum_over_all_partitions_of_a_tiny_graph(variant):
    directed, *options = variant
    graph = Graph.from_edges(*zip(*itertools.product(range(2), range(2, 6)), (2, 3), strict=True), 6, directed)
    partitions = {tuple(blocks.index(r) for r in blocks) for blocks in itertools.product(range(3), repeat=6)}
    for groups in (2, 3):
        least = min(description_length(graph, blocks, *options) for blocks in partitions if len(set(blocks)) == groups)
        assert fit_blocks(graph, *options, groups=groups).description_length == pytest.approx(least)


@settings(max_examples=8)
@pytest.mark.parametrize("method", ["default", "paper"])
@given(seed=st.integers(0, 10**6), n=st.integers(1, 25), edges=st.integers(0, 60), share=st.none() | st.floats(0, 1))
def test_result_is_consistent_on_any_graph(random_graph, variant, method, seed, n, edges, share):
    directed, *options = variant
    graph = random_graph(np.random.default_rng(seed), n, edges, directed)
    groups = None if share is None else 1 + round(share * (n - 1))
    fit = fit_blocks(graph, *options, seed, groups, method=method)
    table = fit.by_groups.set_index("groups")
    assert fit.groups == (groups or table["description_length"].idxmin())
    assert table.loc[fit.groups].tolist() == [fit.description_length, fit.sigma_b]
    assert table.loc[1, "sigma_b"] == 0
    assert np.array_equal(fit.blocks, fit.partitions[fit.groups])
    for count, length in table["description_length"].items():
        assert set(fit.partitions[count]) == set(range(count))
        assert length == pytest.approx(description_length(graph, fit.partitions[count], *options))


def test_many_components_and_isolated_nodes():
    edges = [pair for first in range(0, 240, 12) for pair in itertools.combinations(range(first, first + 12), 2)]
    graph = Graph.from_edges(*zip(*edges, strict=True), 300, directed=False)
    fit, components = fit_blocks(graph), np.minimum(np.arange(300) // 12, 20)
    assert nmi(components, fit.blocks) > 0.95
    assert fit.description_length <= description_length(graph, components) + 1e-6


@pytest.mark.parametrize("method", ["default", "paper"])
def test_graph_without_edges(method):
    graph = Graph.from_edges([], [], 20, directed=False)
    assert fit_blocks(graph, method=method).groups == 1
    assert set(fit_blocks(graph, groups=7, method=method).blocks) == set(range(7))


def test_seed_decides_the_answer_and_effort_never_worsens_it():
    graph, _ = sample_graph(Planted(12, 0.6, 8, degree_exponent=2.5), 2500, seed=4)
    first = fit_blocks(graph, seed=5)
    with threadpool_limits(1):
        assert np.array_equal(fit_blocks(graph, seed=5).blocks, first.blocks)
    assert fit_blocks(graph, seed=5, effort=3).description_length <= first.description_length + 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": 6000}, "cannot fill 6,000 blocks with 5,000 nodes"),
        ({"groups": 4097, "method": "paper"}, "the limit is 4,096"),
        ({"nested": True, "criterion": "peixoto2013"}, "need the criterion microcanonical"),
        ({"nested": True, "method": "paper"}, "only flat blocks"),
        ({"weights_as": "poisson"}, "unknown weights_as"),
        ({"groups": 0}, "at least 1"),
        ({"effort": 0}, "effort must be"),
        ({"criterion": "peixoto"}, "did you mean 'peixoto2013'"),
        ({"method": "fast"}, "unknown method"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        fit_blocks(Graph.from_edges([0], [1], 5000, directed=False), **options)


def test_structure_that_the_criterion_rejects_still_shows_at_its_own_b():
    graph, truth = sample_graph(Planted(10, 0.60644, 5), 10_000, seed=1)
    fit = fit_blocks(graph, False, "peixoto2013", groups=10)
    assert fit.sigma_b > 0
    assert nmi(truth, fit.blocks) > 0.35
