import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.graphs.sampling import sample_graph
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._paper import Chain, fibonacci_search
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.inference.blocks.fit import fit_blocks
from sbmlimits.inference.blocks.marginals import block_marginals
from sbmlimits.inference.scores import nmi
from sbmlimits.models import Planted


def test_chain_samples_the_exact_distribution(variant):
    directed, *options = variant
    # A triangle with a tail, one edge both ways, and an isolated node.
    length_of = Criterion(Graph.from_edges([0, 1, 2, 2, 1], [1, 2, 0, 3, 0], 5, directed), *options)
    states = [blocks for blocks in itertools.product(range(3), repeat=5) if len(set(blocks)) == 3]
    exact = np.exp([-length_of.length(np.array(blocks)) for blocks in states])
    chain, visits = Chain(Objective(length_of), np.array(states[0]), np.random.default_rng(0)), dict.fromkeys(states, 0)
    for _ in range(60_000):
        chain.sweep(1.0)
        visits[tuple(chain.blocks.tolist())] += 1
    # Labellings of one partition are equally likely, so pooling them leaves less noise and the same test.
    _, partition = np.unique([[blocks.index(r) for r in blocks] for blocks in states], axis=0, return_inverse=True)
    difference = np.bincount(partition, np.array(list(visits.values())) / 60_000 - exact / exact.sum())
    assert np.abs(difference).sum() / 2 < 0.015


@given(largest=st.integers(1, 3000), share=st.floats(0, 1))
def test_fibonacci_search_finds_the_minimum_of_a_convex_function(largest, share):
    best, asked = 1 + round(share * (largest - 1)), set()
    assert fibonacci_search(lambda groups: asked.add(groups) or abs(groups - best), largest) == best
    assert asked <= set(range(1, largest + 1))
    assert len(asked) <= 3 + 2 * np.log2(largest)


@pytest.mark.parametrize("directed", [False, True])
def test_paper_method_finds_planted_blocks(directed):
    graph, truth = sample_graph(Planted(5, 0.85, 12, directed), 400, seed=1)
    fit = fit_blocks(graph, criterion="peixoto2013", method="paper")
    assert fit.groups == 5
    assert nmi(truth, fit.blocks) > 0.97


def test_marginals_are_sure_inside_cliques_and_even_between_them():
    cliques = [pair for first in (0, 8) for pair in itertools.combinations(range(first, first + 8), 2)]
    graph = Graph.from_edges(*zip(*cliques, (16, 0), (16, 8), strict=True), 17, directed=False)
    marginals = block_marginals(graph, ["left"] * 8 + ["right"] * 9, sweeps=5000)
    assert marginals["left"].to_numpy() == pytest.approx([1] * 8 + [0] * 8 + [0.5], abs=0.04)
    assert marginals.sum(axis=1).to_numpy() == pytest.approx(1)
    with pytest.raises(InputError, match="sweeps must be at least 1"):
        block_marginals(graph, [0] * 17, sweeps=0)
