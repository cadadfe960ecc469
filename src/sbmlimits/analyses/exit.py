"""EXIT curves and staircases and, given n, the staircase measured on sampled graphs."""

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from sbmlimits.analyses._points import model_and_side
from sbmlimits.analyses._predicted import check_predictable, evolution_seconds
from sbmlimits.analyses._sampled import algorithm_seed, check_propagation, propagation_cost, sample_at
from sbmlimits.analyses.base import Analysis, Cost, Point, Result, nested
from sbmlimits.errors import InputError
from sbmlimits.models import build_model
from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
from sbmlimits.plotting.facets import Facets, Series
from sbmlimits.plotting.style import GUIDE
from sbmlimits.theory.solver import check_use_fit
lazy from sbmlimits.inference import scores
lazy from sbmlimits.inference.bp.propagation import belief_propagation
lazy from sbmlimits.theory.exit_chart import exit_chart


def compute(point: Point) -> Result:
    chart = exit_chart(*model_and_side(point), point.get("iterations"), point["use_fit"], point.get("n"))
    staircase = chart.staircase
    if "n" in point:
        # A run leaves an unstable point in its own time, while the predicted staircase stays there.
        measured = _measure(point, len(staircase) - 1 if chart.stable else point.get("iterations"))
        steps = range(len(measured["measured_error"]))
        staircase = staircase.reindex(steps, method="ffill").assign(iteration=steps, **measured)
    return {
        "converged": chart.converged,
        "stable": chart.stable,
        **nested("table", chart.curve),
        **nested("trajectory", staircase),
    }


def _measure(point: Point, iterations: int | None) -> dict[str, list[float]]:
    (model, side), drawn = model_and_side(point), sample_at(point)
    errors, informations, up_to_swap = [], [], model.has_unnamed_classes(side)

    def score(_: int, posterior: np.ndarray) -> None:
        if up_to_swap:
            posterior = scores.aligned(posterior, drawn.truth)
        errors.append(scores.error(posterior, drawn.truth))
        informations.append(scores.information(posterior, drawn.truth))

    belief_propagation(drawn.graph, drawn.observed, model, side, iterations, algorithm_seed(point), callback=score)
    return {"measured_error": errors, "measured_information": informations}


def check(point: Point) -> None:
    check_predictable(point)
    check_use_fit(build_model(point), point["use_fit"])
    if "n" in point:
        check_propagation(point)
    elif "replicate" in point:
        raise InputError("replicates needs n, the size of the graphs to measure on")


def cost(point: Point) -> Cost:
    return propagation_cost(point) if "n" in point else Cost(0.01 + 4 * evolution_seconds(point), 0.1)


ANALYSIS = Analysis(
    caption="EXIT chart: the information that a node sends against the information that it received. "
    "Belief propagation climbs the staircase between the curve and the diagonal, and stops where they first meet.",
    parameters=("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "iterations", "use_fit", "n", "replicates"),
    defaults=lambda given: {"use_fit": False} | ({"replicates": 1} if "n" in given else {}),
    columns={
        "converged": bool,
        "stable": bool,
        **nested("table", {"i_in": float, "i_out": float, "start": str}),
        "trajectory.iteration": int,
        **nested("trajectory", dict.fromkeys(("i_in", "i_out", "information", "error", "variance"), float)),
        **nested("trajectory", {"measured_information": float, "measured_error": float}),
    },
    compute=compute,
    check=check,
    cost=cost,
    max_points=20_000,
)


def draw(facets: Facets) -> None:
    series_name = facets.pick_series()
    enlarge = facets.room_for(2) == 2 and _bottleneck(facets.table) is not None
    for panel, axes in facets.panels([series_name], stack=1 + enlarge, aspect=0.8):
        every = list(facets.series(series_name, panel))
        chart, rows = axes[0], facets.rows(panel)
        chart.axline((0, 0), slope=1, color=GUIDE, linewidth=0.6)
        for series in every:
            _draw_series(facets, chart, series, staircase=len(every) <= _MOST_STAIRCASES)
        whole = (0, rows["i_in"].max() * 1.02 or 1)
        chart.set(xlim=whole, ylim=whole)
        facets.name_axes(chart, _INPUT, r"$I_\mathrm{out}$ (bits)")
        if enlarge:
            _enlarge(facets, chart, axes[1], every, _bottleneck(rows))
    if not facets.table["stable"].all():
        facets.notes.append("a stop at (0, 0) under a curve that rises above the diagonal is unstable")


def _curve_and_steps(facets: Facets, series: Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    first = series.choice | ({"replicate": 0} if "replicate" in facets.grid else {})
    return facets.rows(first), facets.rows(first, "trajectory")


def _draw_series(facets: Facets, ax: Axes, series: Series, staircase: bool) -> None:
    curve, steps = _curve_and_steps(facets, series)
    # At finite degree the curve is known only at these pairs, and not between the two starts' fixed points.
    for start, branch in curve.groupby(curve["start"].fillna("")):
        ax.plot(branch["i_in"], branch["i_out"], color=series.colour, marker="." if start else "", markersize=3)
    if staircase:
        ax.plot(*_staircase(steps["information"]), color=series.colour, linewidth=0.5)
        facets.explain("staircase", linewidth=0.5)
    ax.plot(*curve[["i_in", "i_out"]].iloc[0], "o", color=series.colour, mfc="white", mew=0.8, zorder=4, clip_on=False)
    facets.explain("first iteration", marker="o", linestyle="", mfc="white", mew=0.8)
    end = steps["information"].iloc[-1]
    ax.plot(end, end, "o", color=series.colour, zorder=4, clip_on=False)
    facets.explain("where it stops", marker="o", linestyle="")
    for _, run in facets.rows(series.choice, "trajectory").dropna(subset="measured_information").groupby("point"):
        measured = run["measured_information"].to_numpy()
        ax.plot(measured[:-1], measured[1:], "+", color="black", markersize=5, mew=0.6, zorder=5)
        facets.explain("measured", marker="+", linestyle="", markersize=5, mew=0.6)


def _staircase(information: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    corners = np.repeat(information.to_numpy(), 2)
    return corners[:-1], corners[1:]


def _bottleneck(rows: pd.DataFrame) -> tuple[float, float] | None:
    """The range of information around the places where curves dip towards the diagonal and rise again."""
    dips = []
    for _, curve in rows.groupby("point", sort=False):
        gap = (curve["i_out"] - curve["i_in"]).to_numpy()
        lowest = np.flatnonzero((gap[1:-1] < gap[:-2]) & (gap[1:-1] < gap[2:]) & (curve["start"].isna()[1:-1])) + 1
        if len(lowest) and gap[lowest[0] :].max() - gap[lowest[0]] > 1e-3 * curve["i_in"].max():
            dips.append((curve["i_in"].iloc[0], curve["i_in"].iloc[lowest[0]]))
    if not dips:
        return None
    start, dip = min(start for start, _ in dips), max(dip for _, dip in dips)
    return max(start - 0.05 * (dip - start), 0), dip + 0.4 * (dip - start)


def _enlarge(facets: Facets, chart: Axes, ax: Axes, every: list[Series], window: tuple[float, float] | None) -> None:
    """The height above the diagonal, which is what one iteration gains, within the chart's shaded band."""
    if window is None:
        ax.set_axis_off()
        return
    chart.axvspan(*window, color="0.93", zorder=0)
    ax.axhline(0, color=GUIDE, linewidth=0.6)
    for series in every:
        curve, steps = _curve_and_steps(facets, series)
        for rows, look in ((curve, "-"), (steps[1:], ".")):
            inside = rows[rows["i_in"].between(*window)]
            ax.plot(inside["i_in"], inside["i_out"] - inside["i_in"], look, color=series.colour, markersize=4)
    facets.explain("each iteration", marker=".", linestyle="", markersize=4)
    ax.set(xlabel=_INPUT, ylabel=r"$I_\mathrm{out}-I_\mathrm{in}$ (bits)", xlim=window, facecolor="0.96")
    ax.set_title("the bottleneck, enlarged")
    ax.locator_params(nbins=5)


_MOST_STAIRCASES = 4
_INPUT = r"$I_\mathrm{in}$ (bits)"
