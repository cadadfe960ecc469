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
