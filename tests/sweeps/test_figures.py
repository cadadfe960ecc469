"""Each analysis's figure shows the numbers of its tables."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib.colors import to_hex

import sbmlimits as sl

SYMMETRIC = {"model": "symmetric", "mu": 3, "alpha": 0.3, "epsilon": 0.5}


def drawn(analysis, **keys):
    results = sl.sweep({"analysis": analysis, **keys}, cores=1, progress=False)
    return results, results.plot()


def curve(ax, x, y):
    """The line through exactly these points, or None."""
    wanted = np.column_stack([x, y]).astype(float)
    lines = (line for line in ax.lines if line.get_xydata().shape == wanted.shape)
    return next((line for line in lines if np.allclose(line.get_xydata(), wanted, equal_nan=True)), None)


def legend_colours(figure):
    (legend,) = figure.legends
    return {text.get_text(): line.get_color() for text, line in zip(legend.texts, legend.legend_handles, strict=True)}


def test_each_series_has_its_own_rows_and_the_legends_colour():
    results, figure = drawn("evolution", **SYMMETRIC | {"mu": [1, 2, 3, 4], "alpha": [0.1, 0.3]})
    (ax,) = figure.axes
    for alpha, rows in results.table.groupby("alpha"):
        assert curve(ax, rows.mu, rows.error).get_color() == legend_colours(figure)[rf"$\alpha$ = {alpha}"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"signal $\mu$", "error")


@pytest.mark.parametrize("model, words", [("planted", "inside groups"), ("bipartite", "between partner groups")])
def test_c_is_named_for_its_model(model, words):
    _, figure = drawn("mdl", model=model, groups=4, c=[0.8, 0.9], degree=8, n=100)
    assert figure.axes[-1].get_xlabel() == f"share of edges {words} $c$"


def test_a_maps_cells_lie_under_their_parameters():
    axes = {"alpha": {"from": 0, "to": 0.5, "count": 14}, "epsilon": {"from": 0.1, "to": 1, "count": 12}}
    results, figure = drawn("evolution", **SYMMETRIC | axes)
    ax, bar = figure.axes
    table = results.table.assign(reached=results.table.error_broken.fillna(results.table.error))
    expected = table.pivot(index="epsilon", columns="alpha", values="reached")
    assert np.allclose(ax.collections[0].get_array(), expected)
    assert (ax.get_xlim(), ax.get_ylim(), bar.get_ylabel()) == ((0, 0.5), (0.1, 1), "error")


def test_an_exit_charts_staircase_climbs_to_where_the_curve_meets_the_diagonal():
    results, figure = drawn("exit", **SYMMETRIC)
    ax, table, steps = figure.axes[0], results.table, results.tables["trajectory"].information.to_numpy()
    assert curve(ax, table.i_in, table.i_out)
    assert curve(ax, steps.repeat(2)[:-1], steps.repeat(2)[1:])
    assert curve(ax, steps[-1:], steps[-1:]).get_marker() == "o"
    assert np.interp(steps[-1], table.i_in, table.i_out) == pytest.approx(steps[-1], abs=1e-3)


def test_a_phase_diagram_colours_each_point_by_its_phase():
    results, figure = drawn("threshold", fraction=0.01, alpha=[0.1, 0.2, 0.3, 0.4, 0.5])
    (ax,), row = figure.axes, results.table.iloc[3]
    regions = dict(zip(("impossible", "hard", "easy"), ax.collections, strict=True))
    found = sl.thresholds(0.01, sl.SideInfo.noisy(0.4))
    for signal in (0.95 * row.lambda_it, (row.lambda_it + row.lambda_bp) / 2, 1.02 * row.lambda_bp):
        inside = [name for name, region in regions.items() if region.get_paths()[0].contains_point((0.4, signal))]
        assert inside == [found.phase(signal)]
    for name, region in regions.items():
        assert to_hex(region.get_facecolor()[0]) == to_hex(legend_colours(figure)[name])
    assert curve(ax, [row.alpha_critical], [row.lambda_critical])


def test_the_fit_of_j_is_drawn_beside_its_residuals():
    results, figure = drawn("j_fit", alpha=0.2)
    (values, residuals), rows = figure.axes, results.tables["curve"]
    assert curve(values, rows.variance, rows.exact) and curve(values, rows.variance[::6], rows.fitted[::6])
    assert curve(residuals, rows.variance, 100 * rows.residual) and "%" in residuals.get_ylabel()


@pytest.mark.parametrize(
    ("analysis", "keys", "x", "columns"),
    [
        (
            "bottleneck",
            {"fraction": 0.01, "distance": [1e-4, 1e-3, 1e-2]},
            "distance",
            "iterations predicted_iterations",
        ),
        (
            "plan",
            {"model": "symmetric", "mu": 2, "alpha": [0, 0.1, 0.4], "target_error": 0.2},
            "alpha",
            "epsilon_needed",
        ),
        ("mdl_bounds", {"groups": 10, "degree": [4, 8, 12]}, "degree", "c_mdl c_ks"),
    ],
)
def test_line_charts_draw_their_columns(analysis, keys, x, columns):
    results, figure = drawn(analysis, **keys)
    for column in columns.split():
        assert results.table[column].notna().any()
        assert curve(figure.axes[0], results.table[x], results.table[column])


def test_compared_algorithms_are_shown_the_optimum_where_belief_propagation_misses_it():
    keys = {"model": "hidden", "fraction": 0.01, "degree": 1000, "n": 5000, "algorithm": ["bp", "label_spreading"]}
    _, figure = drawn("simulation", **keys | {"lambda": 0.33})
    found = sl.phase(sl.Hidden(0.33, 0.01, 1000))
    levels = [lines.get_segments()[0][0, 1] for lines in figure.axes[0].collections]
    assert found.name == "hard" and "best possible" in legend_colours(figure)
    assert min(levels) == pytest.approx(found.best.error) and max(levels) == pytest.approx(found.bp.error)
    _, figure = drawn("simulation", **SYMMETRIC, degree=8, n=500, algorithm=["bp", "label_spreading"])
    assert "best possible" not in legend_colours(figure) and "BP is optimal" in figure.get_supxlabel()


def test_a_notebook_stays_interactive_after_its_first_figure(tmp_path):
    (tmp_path / "inline.py").write_text(
        "import matplotlib\nfrom matplotlib.backends.backend_agg import FigureCanvas\nmatplotlib.interactive(True)\n"
    )
    program = """
import matplotlib, sbmlimits as sl
matplotlib.use("module://inline")
sl.sweep({"analysis": "mdl_bounds", "groups": 2, "degree": [4, 8]}).plot()
assert matplotlib.is_interactive()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("n", "power"), [(1e4, ""), (1e7, r"$\times\mathdefault{10^{7}}\mathdefault{}$")])
def test_a_scales_power_of_ten_is_typeset(n, power):
    _, figure = drawn("mdl_bounds", groups=2, degree=8, n=[n, 2 * n, 3 * n])
    figure.draw_without_rendering()
    assert figure.axes[0].xaxis.get_offset_text().get_text() == power


PLANTED = {"model": "planted", "groups": 3, "c": 0.85, "degree": 12, "n": 300}


def test_a_block_fits_agreement_is_drawn_between_its_two_thresholds():
    results, figure = drawn("mdl", **PLANTED | {"c": [0.4, 0.6, 0.9], "compare_bp": True})
    (ax,), table = figure.axes, results.table
    assert curve(ax, table.c, table.nmi).get_linestyle() == "-"
    assert curve(ax, table.c, table.nmi_bp).get_markerfacecolor() == "none"
    marks = {line.get_linestyle(): line.get_xdata()[0] for line in ax.lines if list(line.get_ydata()) == [0, 1]}
    assert marks == {"--": sl.c_mdl(3, 12), ":": sl.c_ks(3, 12)}


def test_a_block_fit_is_starred_among_the_lengths_tried_and_its_matrix_holds_its_edges():
    results, figure = drawn("mdl", **PLANTED)
    tried = results.tables["by_groups"].query("groups_tried <= 16")
    for ax, column in zip(figure.axes, ("sigma_b_per_edge", "nmi"), strict=True):
        assert curve(ax, tried.groups_tried, tried[column])
        assert curve(ax, [3], results.table[column]).get_marker() == "*"
    shown, cells = results.plot(kind="matrix").axes[0].images[0].get_array(), results.tables["block_matrix"]
    assert sorted(shown.compressed()) == sorted(cells.edges)
    assert sorted(shown.diagonal()) == sorted(cells.query("row == column").edges)


def test_a_files_partition_rings_the_node_whose_class_differs(tmp_path):
    pairs = [(u + side, v + side) for side in (0, 8) for u in range(8) for v in range(u)]
    (tmp_path / "edges.csv").write_text("".join(f"{u},{v}\n" for u, v in [*pairs, (0, 8)]))
    (tmp_path / "truth.csv").write_text("".join(f"{node},{'ab'[node >= 7]}\n" for node in range(16)))
    ax = drawn("mdl", graph="edges.csv", truth="truth.csv")[1].axes[1]
    links, *blocks, rings = ax.collections
    assert (len(links.get_segments()), [len(block.get_offsets()) for block in blocks]) == (57, [8, 8])
    assert [text.get_text() for text in ax.texts if np.allclose(text.xy, rings.get_offsets())] == ["7"]


def test_a_phase_diagram_turns_over_where_recovery_hardens_along_its_parameter():
    keys = {"model": "symmetric", "mu": "=20 - x", "groups": [8, 10, 12, 14], "along": {"x": [4, 14]}}
    results, figure = drawn("threshold", **keys)
    row, regions = results.table.iloc[1], figure.axes[0].collections
    for x, phase in ((row.it + 0.3, 0), ((row.it + row.bp) / 2, 1), (row.bp - 0.3, 2)):
        assert [region.get_paths()[0].contains_point((10, x)) for region in regions] == [k == phase for k in range(3)]
