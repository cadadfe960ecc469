"""What shortens a description without being a group, and what must not hide one."""

import numpy as np
import pytest

import sbmlimits as sl
from sbmlimits.inference.scores import nmi


def meetings(n, count, groups, lean, tail, seed):
    """Both ends by their activity, except that a share `lean` of the targets is drawn in the source's group."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % groups
    activity = rng.pareto(tail, n) + 1 if tail else np.ones(n)
    sources, targets = rng.choice(n, (2, count), p=activity / activity.sum())
    leaning = rng.random(count) < lean
    for group in range(groups):
        redrawn, inside = leaning & (truth[sources] == group), activity * (truth == group)
        targets[redrawn] = rng.choice(n, redrawn.sum(), p=inside / inside.sum())
    return sources, targets, truth


def simple(sources, targets, n):
    return sl.Graph.from_edges(sources, targets, n, directed=True).changed(weights=None)


@pytest.mark.parametrize("returned", [0.05, 0.3, 1])
@pytest.mark.parametrize(
    ("n", "count", "groups", "lean", "tail"), [(500, 2500, 1, 0, 0), (500, 2500, 1, 0, 2), (600, 3000, 4, 0.8, 0)]
)
def test_mutual_edges_add_no_block(n, count, groups, lean, tail, returned):
    sources, targets, truth = meetings(n, count, groups, lean, tail, seed=1)
    back = slice(int(returned * count))
    fit = sl.fit_blocks(simple(np.append(sources, targets[back]), np.append(targets, sources[back]), n))
    assert fit.groups == groups and nmi(fit.blocks, truth) > 0.95


def test_mutual_edges_do_not_hide_faint_classes():
    drawn = sl.sample(sl.Planted(2, 0.8, 6), n=3000, seed=1)
    fit = sl.fit_blocks(simple(*drawn.graph.to_scipy().nonzero(), 3000))
    assert (fit.groups, fit.found_by) == (2, "belief propagation")
    assert nmi(fit.blocks, drawn.truth) == pytest.approx(nmi(sl.fit_blocks(drawn.graph).blocks, drawn.truth), abs=0.02)


@pytest.mark.parametrize("kind", ["undirected", "directed", "two-mode"])
def test_counts_that_follow_activity_add_no_block(kind):
    sources, targets, _ = meetings(400, 8000, 1, 0, 1.5, seed=1)
    if kind == "two-mode":
        graph = sl.Graph.from_edges(sources, 400 + targets, 800).with_sides(np.arange(800) // 400)
    else:
        graph = sl.Graph.from_edges(sources, targets, 400, kind == "directed")
    fit = sl.fit_blocks(graph)
    assert fit.groups == 1 + (kind == "two-mode") and fit.found_by.startswith("degrees")


@pytest.mark.parametrize("seed", range(3))
def test_layers_of_degree_neither_hide_nor_cut_groups(seed):
    sources, targets, truth = meetings(1000, 10_000, 2, 0.7, 1.2, seed)
    fit = sl.fit_blocks(simple(sources, targets, 1000))
    assert (fit.groups, fit.found_by) == (2, "degrees given") and nmi(fit.blocks, truth) > 0.65


def test_a_clique_does_not_hide_faint_classes():
    drawn, clique = sl.sample(sl.Planted(2, 0.78, 6), n=4000, seed=1), 4000 + np.array(np.triu_indices(12, 1))
    fit = sl.fit_blocks(sl.Graph.from_edges(*np.hstack([drawn.graph.edges(), clique]), 4012))
    assert fit.groups == 3 and (fit.blocks[4000:] == 2).all()
    assert nmi(fit.blocks[:4000], drawn.truth) > nmi(sl.fit_blocks(drawn.graph).blocks, drawn.truth) - 0.02


def test_weights_that_are_products_of_activities_add_no_block():
    rng, ends = np.random.default_rng(1), np.triu_indices(80, 1)
    weights = rng.lognormal(size=80)[np.array(ends)].prod(axis=0) * rng.lognormal(0, 0.5, len(ends[0]))
    assert sl.fit_blocks(sl.Graph.from_edges(*ends, 80, weights=weights)).groups == 1


def test_a_busy_core_is_a_group():
    drawn = sl.sample(sl.BlockModel([1 / 3, 2 / 3], [[90, 18], [18, 9]]), n=300, seed=1)
    means = np.array([10, 3, 1])[drawn.truth[np.array(drawn.graph.edges())].sum(axis=0)]
    fit = sl.fit_blocks(drawn.graph.changed(weights=1.0 + np.random.default_rng(1).poisson(means)))
    assert fit.groups == 2 and nmi(fit.blocks, drawn.truth) > 0.95


def test_groups_that_only_directions_show_outlast_mutual_edges():
    drawn = sl.sample(sl.BlockModel([1 / 3] * 3, np.roll(np.eye(3), 1, 1) + 0.5 * np.eye(3), 10, True), n=450, seed=1)
    sources, targets = drawn.graph.edges()
    fit = sl.fit_blocks(simple(np.append(sources, targets[::4]), np.append(targets, sources[::4]), 450))
    assert nmi(fit.blocks, drawn.truth) > 0.9


def test_groups_that_only_a_flow_around_a_cycle_shows():
    onward = np.roll(np.eye(5), 1, 1)
    drawn = sl.sample(sl.BlockModel([0.2] * 5, 1 + onward - onward.T, 10, True), n=2000, seed=0)
    assert sl.fit_blocks(drawn.graph).description_length <= sl.description_length(drawn.graph, drawn.truth)
