"""EXIT charts, with any bottleneck enlarged."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sbmlimits.plots.sheet import Series, Sheet
from sbmlimits.plots.style import GUIDE

_MOST_STAIRCASES = 4
_INPUT = r"$I_\mathrm{in}$ (bits)"


def draw(sheet: Sheet) -> Figure:
    series_name = sheet.pick_series()
    enlarge = _bottleneck(sheet.table) is not None
    for panel, axes in sheet.panels([series_name], stack=1 + enlarge, aspect=0.8):
        every = list(sheet.series(series_name, panel))
        chart, rows = axes[0], sheet.rows(panel)
        chart.axline((0, 0), slope=1, color=GUIDE, linewidth=0.6)
        for series in every:
            _draw_series(sheet, chart, series, staircase=len(every) <= _MOST_STAIRCASES)
        whole = (0, rows["i_in"].max() * 1.02 or 1)
        chart.set(xlabel=_INPUT, ylabel=r"$I_\mathrm{out}$ (bits)", xlim=whole, ylim=whole)
        if enlarge:
            _enlarge(sheet, chart, axes[1], every, _bottleneck(rows))
    if not sheet.table["stable"].all():
        sheet.notes.append("a stop at (0, 0) under a curve that rises above the diagonal is unstable")
    return sheet.finish()


def _curve_and_steps(sheet: Sheet, series: Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    first = series.choice | ({"replicate": 0} if "replicate" in sheet.grid else {})
    return sheet.rows(first), sheet.rows(first, "trajectory")


def _draw_series(sheet: Sheet, ax: Axes, series: Series, staircase: bool) -> None:
    curve, steps = _curve_and_steps(sheet, series)
    # At finite degree the curve is known only at these pairs, and not between the two starts' fixed points.
    for start, branch in curve.groupby(curve["start"].fillna("")):
        ax.plot(branch["i_in"], branch["i_out"], color=series.colour, marker="." if start else "", markersize=3)
    if staircase:
        ax.plot(*_staircase(steps["information"]), color=series.colour, linewidth=0.5)
        sheet.explain("staircase", linewidth=0.5)
    ax.plot(*curve[["i_in", "i_out"]].iloc[0], "o", color=series.colour, mfc="white", mew=0.8, zorder=4, clip_on=False)
    sheet.explain("first iteration", marker="o", linestyle="", mfc="white", mew=0.8)
    end = steps["information"].iloc[-1]
    ax.plot(end, end, "o", color=series.colour, zorder=4, clip_on=False)
    sheet.explain("where it stops", marker="o", linestyle="")
    for _, run in sheet.rows(series.choice, "trajectory").dropna(subset="measured_information").groupby("point"):
        measured = run["measured_information"].to_numpy()
        ax.plot(measured[:-1], measured[1:], "+", color="black", markersize=5, mew=0.6, zorder=5)
        sheet.explain("measured", marker="+", linestyle="", markersize=5, mew=0.6)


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


def _enlarge(sheet: Sheet, chart: Axes, ax: Axes, every: list[Series], window: tuple[float, float] | None) -> None:
    """The height above the diagonal, which is what one iteration gains, within the chart's shaded band."""
    if window is None:
        ax.remove()
        return
    chart.axvspan(*window, color="0.93", zorder=0)
    ax.axhline(0, color=GUIDE, linewidth=0.6)
    for series in every:
        curve, steps = _curve_and_steps(sheet, series)
        for rows, look in ((curve, "-"), (steps[1:], ".")):
            inside = rows[rows["i_in"].between(*window)]
            ax.plot(inside["i_in"], inside["i_out"] - inside["i_in"], look, color=series.colour, markersize=4)
    sheet.explain("each iteration", marker=".", linestyle="", markersize=4)
    ax.set(xlabel=_INPUT, ylabel=r"$I_\mathrm{out}-I_\mathrm{in}$ (bits)", xlim=window, facecolor="0.96")
    ax.set_title("the bottleneck, enlarged")
    ax.locator_params(nbins=5)
