import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sbmlimits as sl
from sbmlimits.plotting import hierarchy, network
from sbmlimits.plotting.network import draw_block_matrix, draw_partition, similar_order


def test_blocks_are_drawn_apart_and_marked_nodes_are_ringed():
    ax = Figure().subplots()
    sources, targets = np.array(nx.barbell_graph(6, 0).edges).T
    draw_partition(ax, sources, targets, np.array([0] * 6 + [1] * 6 + [2]), marked=np.array([7]))
    links, first, second, isolated, rings = ax.collections
    assert len(links.get_segments()) == len(sources)
    assert first.get_offsets()[:, 0].mean() * second.get_offsets()[:, 0].mean() < 0
    assert np.isfinite(isolated.get_offsets()).all()
    assert np.array_equal(rings.get_offsets(), second.get_offsets()[[1]])


@pytest.mark.parametrize(("size", "numbers"), [(1, 1), (2, 4), (400, 0)])
def test_a_block_matrix_has_numbers_only_where_they_fit(size, numbers):
    ax, counts = Figure().subplots(), np.arange(size**2).reshape(size, size)
    draw_block_matrix(ax, counts)
    ax.figure.draw_without_rendering()
    assert np.array_equal(ax.images[0].get_array().filled(0), counts)
    assert len(ax.texts) == numbers


def test_similar_blocks_end_up_side_by_side():
    side = np.arange(30) % 2
    counts = (side[:, None] != side) * np.random.default_rng(0).integers(5, 9, (30, 30))
    assert np.count_nonzero(np.diff(side[similar_order(counts)])) == 1


@pytest.fixture
def figures(monkeypatch):
    """Those that have been saved."""
    saved, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *given, **options: saved.append(given[0]) or save(*given, **options))
    return saved


@pytest.mark.parametrize("nodes", [1, 2, 400])
def test_fit_draws_a_network_of_any_size(command, write, figures, tmp_path, nodes):
    edges = "".join(f"{node},{(node + 1) % nodes}\n" for node in range(nodes))
    report = command("fit", write(edges), "--plot", tmp_path / "picture.png", "--json")
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    drawing, levels, lengths = figures[0].axes
    if nodes > network.MAX_DRAWN_NODES:
        assert drawing.images[0].get_array().sum() == 2 * report["edges"]
    else:
        assert [text.get_text() for text in drawing.texts] == list(map(str, range(nodes)))
    assert [len(row.get_paths()) for row in levels.collections] == report["groups_by_level"]
    assert lengths.lines[-1].get_xydata().tolist() == [[report["groups"], report["sigma_b"]]]


def test_a_labelling_shows_its_classes_its_doubts_and_its_confidence(figures, tmp_path):
    graph, classes = sl.as_graph(nx.barbell_graph(4, 0)), np.repeat([1, 0], [5, 3])
    network.save_labelling(tmp_path / "a.png", graph, classes, ["x", "y"], np.repeat([0.62, 1], [2, 6]), np.array([4]))
    drawing, histogram = figures[0].axes
    _, x, y, rings = (marks.get_offsets() for marks in drawing.collections)
    assert (len(x), len(y), rings.tolist()) == (3, 5, y[[4]].tolist())
    assert [text.get_text() for text in drawing.get_legend().texts] == ["x", "y"]
    assert {round(bar.get_x(), 2): bar.get_height() for bar in histogram.patches if bar.get_height()} == {
        0.6: 2,
        0.96: 6,
    }


def test_a_learning_curve_is_dashed_from_its_last_measurement_on():
    error, methods = np.array([0.4, 0.3, 0.25, 0.2]), ["measured"] * 2 + ["extrapolated"] * 2
    curve = pd.DataFrame({"labels": [10, 20, 40, 80], "error": error, "low": error - 0.1, "high": error + 0.2})
    (ax,) = sl.plot_learning_curve(curve.assign(method=methods), target_error=0.22).axes
    lines = {line.get_linestyle(): list(line.get_ydata()) for line in ax.lines}
    assert lines == {"-": [0.4, 0.3], "--": [0.3, 0.25, 0.2], ":": [0.22, 0.22]}
    assert ax.collections[0].get_paths()[0].get_extents().extents == pytest.approx([10, 0.1, 80, 0.6])
    assert [tick for tick in ax.get_xticks() if 10 <= tick <= 80] == [10, 20, 50]


def test_a_hierarchy_puts_each_group_over_its_children():
    levels = [np.repeat(np.arange(5), [6, 5, 4, 3, 2]), np.array([0, 1, 2, 0, 1]), np.array([0, 1, 0])]
    rows = [row.get_paths() for row in sl.plot_hierarchy(levels).axes[0].collections]
    spans = [[tuple(box.get_extents().intervalx) for box in row] for row in rows]
    assert spans == [
        [(0, 6), (6, 9), (9, 13), (13, 18), (18, 20)],
        [(0, 9), (9, 13), (13, 20)],
        [(0, 13), (13, 20)],
    ]


@pytest.mark.parametrize("blocks", [6, 5000])
def test_a_fit_shows_mean_weights_on_a_level_that_can_be_seen(figures, tmp_path, blocks):
    n, path = 10_000, tmp_path / "fit.png"
    levels = [np.arange(n) * blocks // n, np.arange(blocks) * 3 // blocks]
    parents, (u, v) = levels[1][levels[0]], np.random.default_rng(0).integers(n, size=(2, 3000))
    graph = sl.Graph.from_edges(u, v, n, weights=np.where(parents[u] == parents[v], 2.0, -1.0))
    hierarchy.save_fit(path, graph, levels, pd.DataFrame({"groups": [1, blocks], "sigma_b": [0, -5]}), weighted=True)
    expected = np.kron(3 * np.eye(3) - 1, np.ones((2, 2) if blocks == 6 else 1))
    assert np.asarray(figures[0].axes[0].images[0].get_array()) == pytest.approx(expected, abs=0.02)


def test_signs_and_directions_show():
    graph = sl.as_graph([("a", "b", 1), ("b", "c", -1), ("c", "a", 1)], directed=True)
    links, arrows, *_ = sl.plot_network(graph).axes[0].collections
    assert [dashes is not None for _, dashes in links.get_linestyles()] == [False, True, False]
    steps = np.diff(links.get_segments(), axis=1)[:, 0]
    assert np.column_stack([arrows.U, arrows.V]) == pytest.approx(steps / np.linalg.norm(steps, axis=1, keepdims=True))


def test_the_names_of_narrow_groups_do_not_collide():
    figure, parents = Figure((3.4, 3)), np.repeat(np.arange(12), [6] * 9 + [1] * 3)
    graph = sl.as_graph(nx.cycle_graph(570))
    hierarchy._draw_matrix(ax := figure.subplots(), graph, [np.arange(570) // 10, parents], weighted=False)
    figure.draw_without_rendering()
    for names in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [name.get_window_extent() for name in names]
        assert len(boxes) >= 10 and all(box.count_overlaps(boxes) == 1 for box in boxes)
