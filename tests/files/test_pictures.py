import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sbmlimits as sl
from sbmlimits.plotting import hierarchy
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


@pytest.mark.parametrize("nodes", [1, 2, 400])
def test_fit_draws_a_network_of_any_size(command, write, tmp_path, nodes):
    edges = "".join(f"{node},{(node + 1) % nodes}\n" for node in range(nodes))
    command("fit", write(edges), "--plot", tmp_path / "picture.png")
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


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
def test_a_fit_shows_mean_weights_on_a_level_that_can_be_seen(monkeypatch, blocks):
    figures, n = [], 10_000
    monkeypatch.setattr(hierarchy, "save", lambda figure, _: figures.append(figure))
    levels = [np.arange(n) * blocks // n, np.arange(blocks) * 3 // blocks]
    parents, (u, v) = levels[1][levels[0]], np.random.default_rng(0).integers(n, size=(2, 3000))
    graph = sl.Graph.from_edges(u, v, n, weights=np.where(parents[u] == parents[v], 2.0, -1.0))
    hierarchy.save_fit(None, graph, levels, pd.DataFrame({"groups": [1, blocks], "sigma_b": [0, -5]}), weighted=True)
    expected = np.kron(3 * np.eye(3) - 1, np.ones((2, 2) if blocks == 6 else 1))
    assert np.asarray(figures[0].axes[0].images[0].get_array()) == pytest.approx(expected, abs=0.02)
