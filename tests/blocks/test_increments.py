"""Every incremental change, against the length recomputed from nothing."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks import _hierarchy, _layout, _parents
from sbmlimits.inference.blocks._layout import Layout
from sbmlimits.inference.blocks._links import contracted
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._paper import Chain
from sbmlimits.inference.blocks._partitions import merged, of_groups, regrouped
from sbmlimits.inference.blocks._steps import Steps
from sbmlimits.inference.blocks.criterion import Criterion

cases = given(seed=st.integers(0, 10**6), n=st.integers(12, 40), edges=st.integers(0, 200), groups=st.integers(4, 12))
models = pytest.mark.parametrize(
    ("directed", "corrected", "criterion", "weights_as", "depth"),
    [
        *itertools.product([False, True], [False, True], ["microcanonical", "peixoto2013"], ["none"], [0]),
        *itertools.product([False, True], [False, True], ["microcanonical"], ["none", "multiplicity"], [1, 2]),
        *itertools.product(
            [False, True],
            [True],
            ["microcanonical"],
            ["bernoulli", "geometric", "exponential", "normal", "ranks"],
            [0, 2],
        ),
    ],
)


class Case:
    """A random graph with loops and counts, under random levels."""

    def __init__(self, directed, corrected, criterion, weights_as, depth, seed, n, edges, groups):
        self.rng = rng = np.random.default_rng(seed)
        ends = (n * rng.random((2, edges)) ** 2).astype(np.int32)
        graph = Graph.from_edges(*ends, n, directed, rng.integers(1, 5, edges))
        if weights_as == "bernoulli":
            graph = graph.changed(weights=rng.choice([-1.0, 1.0], graph.n_edges))
        self.scorer = Criterion(graph, corrected, criterion, weights_as)
        self.objective = Objective(self.scorer, self.scorer.covariates.get(weights_as))
        self.steps = Steps(self.objective, rng)
        counts = [n, groups, 3, 2][: depth + 2]
        self.blocks, *parents = ((rng.permutation(a) % b).astype(np.int32) for a, b in itertools.pairwise(counts))
        self.parents = tuple(parents)
        self.tolerance = 1e-3 if self.scorer.covariates else 1e-8  # the search holds weights in single precision

    def recomputed(self, blocks, parents=()):
        """Less the constant that the search leaves out."""
        coarsest = self.steps.coarsest
        length = self.scorer.length(blocks, *parents) - self.scorer.length(coarsest.blocks) + coarsest.length
        return pytest.approx(length, abs=self.tolerance)


@cases
def test_metropolis_moves(variant, seed, n, edges, groups):
    case = Case(*variant, "none", 0, seed, n, edges, groups)
    chain = Chain(case.objective, case.blocks, case.rng)
    for beta in (0.0, 1.0, np.inf):
        chain.sweep(beta)
        assert chain.length == case.recomputed(chain.blocks)
    layout = Layout(case.objective, chain.blocks)
    assert np.array_equal(chain.state.counts, layout.state(layout.windows[0])[0].counts)


@models
@settings(max_examples=15)
@cases
def test_heat_bath_moves(directed, corrected, criterion, weights_as, depth, seed, n, edges, groups):
    case = Case(directed, corrected, criterion, weights_as, depth, seed, n, edges, groups)
    start = case.steps.measured(case.blocks, case.parents)
    hot, greedy = (case.steps.relax(case.blocks, case.parents, np.array(heat)) for heat in ([5.0, 1.0], [0.0, 0.0]))
    for found in (start, hot, greedy):
        assert found.length == case.recomputed(found.blocks, case.parents)
    assert greedy.length <= start.length + 1e-8
    assert len(np.unique(hot.blocks)) == groups
    assert edges < 20 or n < 2 * groups or (hot.blocks != case.blocks).any()


@models
@settings(max_examples=10)
@cases
def test_merges(directed, corrected, criterion, weights_as, depth, seed, n, edges, groups):
    case = Case(directed, corrected, criterion, weights_as, depth, seed, n, edges, groups)
    start = case.steps.measured(case.blocks, case.parents)

    def after(pairs):
        blocks = merged(case.blocks, np.array(pairs))
        return case.recomputed(
            blocks, (of_groups(case.parents[0][case.blocks], blocks), *case.parents[1:]) if depth else ()
        )

    pairs, lengths = case.steps.merge_path(start, 1)
    assert len(pairs) == groups - (3 if depth else 1)
    assert list(lengths) == [after(pairs[: done + 1]) for done in range(len(pairs))]
    kin = case.parents[0] if depth else np.zeros(groups)
    every_merge = [after([pair]) for pair in itertools.combinations(range(groups), 2) if kin[pair[0]] == kin[pair[1]]]
    assert lengths[0] == min(every_merge, key=lambda length: length.expected)
    blocks = merged(case.blocks, pairs)
    assert case.steps.measured(blocks, regrouped(start, blocks)).length <= lengths[-1] + case.tolerance


@pytest.mark.parametrize("directed", [False, True])
@cases
def test_moves_between_parents_and_the_prices_of_a_tree(directed, seed, n, edges, groups):
    case = Case(directed, True, "microcanonical", "multiplicity", 1, seed, n, edges, groups)
    table, links, labels = case.objective.terms.f, contracted(case.objective.links, case.blocks), case.parents[0].copy()
    parents = _parents.new_parents(table, contracted(links, labels), np.bincount(labels), np.zeros(3, np.int32), 0.0)
    before = case.steps.measured(case.blocks, case.parents)
    change = _parents.move_items(
        links, parents, labels, 20 * case.rng.gumbel(size=(3, groups, _parents.CANDIDATES + 1))
    )
    assert before.length + change == case.recomputed(case.blocks, (labels,))

    cuts, sizes = np.array([groups, 3, 2]), np.ones(groups, np.int64)
    children, costs, pairs = np.tile(sizes, (3, 1)), np.zeros((3, 3)), np.empty((groups - 2, 2), np.int64)
    parents = _parents.new_parents(table, links, sizes, np.zeros(groups, np.int32), 0.0)
    _parents.merge_parents(parents, case.scorer.edges, cuts, children, pairs, costs, np.empty((4, groups)))
    lower, upper = (merged(np.arange(groups), pairs[: groups - cut]) for cut in (3, 2))
    without_top = case.steps.measured(case.blocks).length - costs[0, 0]
    assert without_top + costs[0, 1] + costs[1, 2] + costs[2, 2] == case.recomputed(
        case.blocks, (lower, of_groups(upper, lower))
    )
    for nested in (case.steps.nested(before), case.steps.polished(before)):
        assert nested.length == case.recomputed(nested.blocks, nested.parents)


@models
def test_windows(monkeypatch, directed, corrected, criterion, weights_as, depth):
    """Alone, a window changes the length by exactly what it says, though it sees only some blocks."""
    monkeypatch.setattr(_layout, "MOST_AT_ONCE", 8)
    monkeypatch.setattr(_layout, "WINDOW", 8)
    monkeypatch.setattr(_hierarchy, "MOST_PARENTS", 16)
    case = Case(directed, corrected, criterion, weights_as, depth, 1, 120, 150, 40)
    windows = Layout(case.objective, case.blocks, case.parents, rng=case.rng).windows
    assert len(windows) > 4
    assert sorted(np.concatenate([window.members for window in windows])) == list(range(120))
    found = case.steps.relax(case.blocks, case.parents, np.ones(3))
    assert found.length == case.recomputed(found.blocks, case.parents)
    pairs, lengths = case.steps.merge_path(found, 30)
    blocks = merged(found.blocks, pairs[:1])
    assert lengths[0] == case.recomputed(blocks, regrouped(found, blocks))
    if criterion == "microcanonical":
        nested = case.steps.nested(found)
        assert nested.length == case.recomputed(nested.blocks, nested.parents)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n", "edges"), [(500, 600), (1000, 4000), (2000, 40_000)])
def test_blocks_too_large_for_the_exact_table_of_q(directed, n, edges):
    case = Case(directed, True, "microcanonical", "none", 0, 0, n, edges, 3)
    case.tolerance = 0.05
    found = case.steps.relax(case.blocks, (), np.ones(3))
    assert found.length == case.recomputed(found.blocks)
