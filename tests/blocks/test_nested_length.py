"""Nested, multigraph and weighted lengths, against graph-tool 2.98 and against their own definitions."""

import itertools
import re

import networkx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import sbmlimits as sl
from sbmlimits.errors import InputError
from sbmlimits.inference.blocks._weights import Covariates, possible_families

# graph, directed, degree_corrected, a rule for each level, weights_as, length
REFERENCE = [
    ("tiny", False, True, "i//3", "multiplicity", 36.867086),
    ("tiny", False, True, "i//2;i//2;0", "multiplicity", 45.308470),
    ("tiny", True, True, "i//3", "multiplicity", 48.525203),
    ("tiny", True, True, "i//2;i//2;0", "multiplicity", 55.001059),
    ("karate", False, True, "0", "none", 222.890131),
    ("karate", False, True, "i//5", "none", 291.006362),
    ("karate", False, True, "i//5;0", "none", 292.952272),
    ("karate", False, True, "i//5;i%3", "none", 302.032131),
    ("karate", False, True, "i//5;i%3;0", "none", 303.130743),
    ("karate", False, True, "i//3;i//2;i//4;0", "none", 343.916758),
    ("lesmis", False, True, "0", "multiplicity", 1779.744536),
    ("lesmis", False, True, "i%9", "multiplicity", 1908.223647),
    ("lesmis", False, True, "i%9;i//4;0", "multiplicity", 1927.092779),
    ("polblogs", True, True, "i//758", "none", 65210.063860),
    ("polblogs", True, True, "i//40", "none", 71503.976437),
    ("polblogs", True, True, "i//40;i//5;i//4;0", "none", 71091.541722),
    ("polblogs", True, True, "i//758", "multiplicity", 65358.035935),
    ("polblogs", True, True, "i//40", "multiplicity", 71649.397016),
    ("polblogs", True, True, "i//40;i//5;i//4;0", "multiplicity", 71236.152752),
    ("tiny", False, False, "i//3", "multiplicity", 34.966855),
    ("tiny", False, False, "i//2;i//2;0", "multiplicity", 43.434792),
    ("tiny", True, False, "i//3", "multiplicity", 45.485806),
    ("tiny", True, False, "i//2;i//2;0", "multiplicity", 53.264513),
    ("karate", False, False, "0", "none", 234.651472),
    ("karate", False, False, "i//5", "none", 284.357609),
    ("karate", False, False, "i//5;0", "none", 286.303520),
    ("karate", False, False, "i//5;i%3", "none", 295.383378),
    ("karate", False, False, "i//5;i%3;0", "none", 296.481990),
    ("karate", False, False, "i//3;i//2;i//4;0", "none", 334.445002),
    ("lesmis", False, False, "0", "multiplicity", 2693.227484),
    ("lesmis", False, False, "i%9", "multiplicity", 2720.200042),
    ("lesmis", False, False, "i%9;i//4;0", "multiplicity", 2739.069174),
    ("polblogs", True, False, "i//758", "none", 103076.117535),
    ("polblogs", True, False, "i//40", "none", 107453.909279),
    ("polblogs", True, False, "i//40;i//5;i//4;0", "none", 107041.474563),
    ("polblogs", True, False, "i//758", "multiplicity", 103414.203041),
    ("polblogs", True, False, "i//40", "multiplicity", 107775.998005),
    ("polblogs", True, False, "i//40;i//5;i//4;0", "multiplicity", 107362.753741),
    ("lesmis", False, True, "0", "none", 787.613926),
    ("lesmis", False, True, "0", "geometric", 1298.324232),
    ("lesmis", False, True, "0", "exponential", 1342.145691),
    ("lesmis", False, True, "0", "lognormal", 1299.020972),
    ("lesmis", False, True, "0", "normal", 1479.465740),
    ("lesmis", False, True, "i%9", "none", 989.720355),
    ("lesmis", False, True, "i%9", "geometric", 1519.355091),
    ("lesmis", False, True, "i%9", "exponential", 1566.243386),
    ("lesmis", False, True, "i%9", "lognormal", 1529.072761),
    ("lesmis", False, True, "i%9", "normal", 1668.910348),
    ("lesmis", False, True, "i%9;i//4;0", "none", 1008.241613),
    ("lesmis", False, True, "i%9;i//4;0", "geometric", 1537.876349),
    ("lesmis", False, True, "i%9;i//4;0", "exponential", 1584.764643),
    ("lesmis", False, True, "i%9;i//4;0", "lognormal", 1547.594018),
    ("lesmis", False, True, "i%9;i//4;0", "normal", 1687.431606),
]
TINY = [(0, 0, 2), (0, 1, 3), (1, 0, 1), (1, 2, 1), (2, 3, 1), (3, 4, 4), (4, 5, 2), (5, 3, 1), (5, 5, 1)]


def reference_graph(name, directed, request):
    if name == "tiny":
        sources, targets, counts = np.array(TINY).T
        return sl.Graph.from_edges(sources, targets, 7, directed, counts)
    if name == "polblogs":
        text = (request.getfixturevalue("public_data") / "polblogs" / "polblogs.gml").read_text()
        ends = np.array(re.findall(r"source (\d+)\s+target (\d+)", text), int).T - 1
        return sl.Graph.from_edges(*ends, 1490, True)
    graph = networkx.karate_club_graph() if name == "karate" else networkx.les_miserables_graph()
    return networkx.to_scipy_sparse_array(graph, sorted(graph))


@pytest.mark.parametrize(("name", "directed", "corrected", "rules", "weights_as", "expected"), REFERENCE)
def test_reference_lengths(request, name, directed, corrected, rules, weights_as, expected):
    graph, levels = sl.as_graph(reference_graph(name, directed, request)), []
    for rule in rules.split(";"):
        items = np.arange(levels[-1].max() + 1 if levels else graph.n_nodes)
        levels.append(0 * items if rule == "0" else items % int(rule[2:]) if "%" in rule else items // int(rule[3:]))
    assert sl.description_length(graph, levels, corrected, weights_as=weights_as) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("corrected", [False, True])
def test_multigraphs_have_probabilities_that_add_up_to_the_prior_of_their_levels(directed, corrected):
    pairs = list(
        itertools.product(range(4), repeat=2) if directed else itertools.combinations_with_replacement(range(4), 2)
    )
    total = 0.0
    for edges in itertools.combinations_with_replacement(pairs, 2):
        graph = sl.Graph.from_edges(*zip(*edges, strict=True), 4, directed)
        total += np.exp(-sl.description_length(graph, [[0, 0, 1, 2], [0, 0, 1]], corrected, weights_as="multiplicity"))
    blocks, parents = 4 * 3 * 12, 3 * 2 * 3  # the choices of B, of the sizes, and of the members
    assert total == pytest.approx(1 / (blocks * parents))


@pytest.mark.parametrize("family", ["bernoulli", "geometric", "exponential", "normal"])
def test_weights_have_the_marginal_likelihood_of_their_conjugate_prior(family):
    weights = np.array([1.0, -1, -1, -1, 1] if family == "bernoulli" else [1.0, 2, 7, 3, 1])
    mean, variance, pair = weights.mean(), weights.var(), np.array([0, 0, 1, 1, 1])

    def marginal(x):
        if family == "bernoulli":
            return integrate.quad(lambda p: np.where(x > 0, p, 1 - p).prod(), 0, 1)[0]
        if family == "geometric":
            return integrate.quad(lambda p: stats.geom.pmf(x, p).prod(), 0, 1)[0]
        if family == "exponential":
            return integrate.quad(lambda rate: (rate * np.exp(-rate * x)).prod() * mean * np.exp(-mean * rate), 0, 50)[
                0
            ]
        return stats.multivariate_t(np.full(len(x), mean), variance * (np.eye(len(x)) + 1), df=3).pdf(x)

    expected = -np.log(marginal(weights[:2]) * marginal(weights[2:]))
    assert Covariates(weights, family).length(pair) == pytest.approx(expected, abs=1e-6)


@given(seed=st.integers(0, 1000), unit=st.sampled_from([1e-30, 1e-3, 0.1, 7.0, 1e30]), kind=st.integers(0, 3))
def test_a_unit_changes_no_difference_between_partitions(seed, unit, kind):
    rng = np.random.default_rng(seed)
    graph = sl.sample(sl.Planted(2, 0.7, 6), n=60, seed=seed).graph
    size = graph.n_edges
    weights = [2 + rng.poisson(3, size), rng.lognormal(size=size), rng.normal(size=size), rng.choice([-1, 1], size)][
        kind
    ]
    assert possible_families(weights * unit) == possible_families(weights * 1.0)
    gaps = []
    for scaled in (weights * 1.0, weights * unit):
        lengths = [sl.description_length(graph.changed(weights=scaled), [np.arange(60) % count]) for count in (1, 3)]
        gaps.append(lengths[1] - lengths[0])
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-6)


def test_levels_may_be_named():
    graph, names = networkx.path_graph(6), list("ccaabb")
    expected = sl.description_length(graph, [[2, 2, 0, 0, 1, 1], [0, 1, 0]])
    for parents in (["x", "y", "x"], {"a": 5, "b": 3, "c": 5}, pd.Series({"c": 1, "b": 0, "a": 1})):
        assert sl.description_length(graph, [names, parents]) == pytest.approx(expected)
    assert sl.description_length(graph, [[7, 7, 0, 0, 3, 3], [0, 9, 9, 1, 9, 9, 9, 0]]) == pytest.approx(expected)
    assert sl.description_length(graph, [(name, 1) for name in names]) == sl.description_length(graph, names)


def test_one_partition_is_scored_without_weights_and_levels_with_them():
    graph = networkx.les_miserables_graph()
    blocks, bare = np.arange(77) % 3, sl.as_graph(graph).changed(weights=None)
    assert sl.description_length(graph, blocks) == sl.description_length(bare, [blocks])
    assert sl.description_length(graph, [blocks], criterion="microcanonical") == sl.description_length(bare, blocks)
    assert sl.description_length(graph, [blocks]) > sl.description_length(bare, blocks) + 400


@pytest.mark.parametrize(
    ("levels", "options", "message"),
    [
        ([[0, 0, 1], [0]], {}, "level 1 has 1 entries, for 2 groups"),
        ([[0, 0, 1], {0: 0}], {}, "no parent for the group 1"),
        ([[0, 0, 1], 0], {}, "level 1 must give a parent"),
        ([[0, 0, 1], [0, 0]], {"criterion": "peixoto2013"}, "need the criterion microcanonical"),
        ([0, 0, 1], {"weights_as": "multiplicity"}, "whole numbers, and one is -0.5"),
        ([0, 0, 1], {"weights_as": "lognormal"}, "must be positive"),
        ([0, 0, 1], {"weights_as": "geometric"}, "must be counts"),
    ],
)
def test_bad_input(levels, options, message):
    with pytest.raises(InputError, match=message):
        sl.description_length(sl.Graph.from_edges([0, 1], [1, 2], 3, weights=[2, -0.5]), levels, **options)
