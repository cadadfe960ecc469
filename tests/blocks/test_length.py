import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks._integer_partitions import log_q
from sbmlimits.inference.blocks.length import block_edge_counts, description_length, entropy
from sbmlimits.io.reading import read_graph

# name, directed, degree_corrected, then under peixoto2013 S, Sigma and sigma_b, then the microcanonical length
REFERENCE = [
    ("football", False, False, 1384.526904, 1913.864793, -164.484249, 1805.463515),
    ("football", False, True, 1139.269895, 1803.294133, -162.897773, 1857.529598),
    ("polbooks", False, False, 1337.882964, 1485.061599, -76.874911, 1458.648855),
    ("polbooks", False, True, 985.932680, 1407.062353, -70.490946, 1422.013144),
    ("polblogs", False, False, 80447.892511, 81509.558427, -5349.862240, 81494.574215),
    ("polblogs", False, True, 48115.458590, 54829.579139, -5308.674743, 55012.768318),
    ("polblogs", True, False, 102024.528763, 103095.186711, -6476.895298, 103076.117535),
    ("polblogs", True, True, 54635.310691, 63311.682519, -6433.638678, 65210.063860),
]
PATH = Graph.from_edges([0, 1, 2], [1, 2, 3], pd.Index(list("abcd")), directed=False)


@pytest.mark.parametrize("row", REFERENCE)
def test_reference_lengths(public_data, row):
    name, directed, corrected, *expected = row
    graph = read_graph(public_data / name / f"{name}.gml")
    blocks, graph = graph.attributes["value"], graph if directed else graph.undirected()
    length = description_length(graph, blocks, corrected, "peixoto2013")
    found = [
        entropy(graph, blocks, corrected, "peixoto2013"),
        length,
        length - description_length(graph, np.zeros(graph.n_nodes), corrected, "peixoto2013"),
        description_length(graph, blocks, corrected),
    ]
    assert found == pytest.approx(expected, rel=1e-8)


def test_integer_partitions():
    @cache
    def q(m, n):
        return 1 if m == 0 else sum(q(m - part, part) for part in range(1, min(n, m) + 1))

    totals, parts = np.mgrid[0:30, 1:35].reshape(2, -1)
    assert np.exp(log_q(totals, parts)) == pytest.approx(list(map(q, totals.tolist(), parts.tolist(), strict=True)))
    large = log_q(np.array([100, 10_000, 10_001, 10**6, 20_000]), np.array([10, 500, 500, 10**5, 2]))
    assert large == pytest.approx([15.654801, 245.237478, 245.254626, 2549.348549, math.log(19_999 / 2)], abs=1e-6)


def test_dense_entropy_by_hand():
    # Each block holds one edge, e_rr / n_r^2 = 1/2, and one of the four pairs between them is an edge.
    expected = 4 * math.log(2) - 4 * (0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    assert entropy(PATH, [0, 0, 1, 1], False, "peixoto2013", dense=True) == pytest.approx(expected)
    with pytest.raises(InputError, match="dense entropy exists only"):
        entropy(PATH, [0, 0, 1, 1], dense=True)


@pytest.mark.parametrize("directed", [False, True])
def test_dense_entropy_has_the_sparse_one_as_its_limit(random_graph, directed):
    rng = np.random.default_rng(0)
    arguments = random_graph(rng, 20_000, 30_000, directed), rng.integers(4, size=20_000), False, "peixoto2013"
    assert 0 < entropy(*arguments) - entropy(*arguments, dense=True) < 5


@given(seed=st.integers(0, 10**6), n=st.integers(1, 30), edges=st.integers(0, 80))
def test_length_ignores_the_order_of_nodes_and_blocks(random_graph, variant, seed, n, edges):
    directed, *options = variant
    rng = np.random.default_rng(seed)
    graph, blocks, order = random_graph(rng, n, edges, directed), rng.integers(5, size=n), rng.permutation(n)
    shuffled = Graph.from_edges(*(np.argsort(order)[end] for end in graph.edges()), n, directed)
    expected = description_length(graph, blocks, *options)
    assert description_length(shuffled, 7 - 3 * blocks[order], *options) == pytest.approx(expected)


def test_blocks_in_any_form():
    by_node = {"d": "y", "a": "x", "c": "y", "b": "y"}
    for blocks in (by_node, pd.Series(by_node), ["x", 2, 2, 2], np.array([True, False, False, False])):
        assert description_length(PATH, blocks) == pytest.approx(description_length(PATH, [0, 1, 1, 1]))


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([0, 1], "2 labels, but the graph has 4"),
        ({"a": 0, "b": 0, "d": 1}, "no label for node 'c'"),
        ([0, math.nan, 1, 1], "no label for node 'b'"),
        (pd.Series([0, 1], ["a", "a"]), "twice"),
        (np.zeros((4, 2)), "must be a sequence"),
        (3, "must be a sequence"),
        ([[0], [0], [1], [1]], "one label"),
    ],
)
def test_bad_blocks(blocks, message):
    with pytest.raises(InputError, match=message):
        description_length(PATH, blocks)


def test_block_edge_counts():
    counts = block_edge_counts(PATH, ["y", "y", "y", "x"])
    assert counts.to_dict() == {"x": {"x": 0, "y": 1}, "y": {"x": 1, "y": 4}}
    directed = Graph.from_edges(*PATH.edges(), 4, directed=True)
    assert block_edge_counts(directed, [0, 0, 0, 1]).to_numpy().tolist() == [[2, 1], [0, 0]]
