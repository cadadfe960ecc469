"""The phase diagram of the hidden community."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, line_chart
from sbmlimits.plots.labels import axis_label, symbol
from sbmlimits.plots.sheet import Choice, Sheet, say_empty

_BOUNDARIES = [
    Trace(name, symbol(name), line)
    for name, line in zip(("lambda_bp", "lambda_it", "lambda_dynamic"), ("-", "--", ":"), strict=True)
]
_PHASES = {"impossible": "#F3C9AE", "hard": "#FBEBB5", "easy": "#C4E1F2"}


def draw(sheet: Sheet) -> Figure:
    seeks_alpha = "lambda" in sheet.grid and not {"alpha", "side"} & sheet.grid.keys()
    if not seeks_alpha and "lambda" in sheet.swept and "lambda" not in map(sheet.options.get, ("x", "series")):
        sheet.hold("lambda")  # the boundaries are the same at every lambda
    x = sheet.pick_x()
    if "y" in sheet.options or seeks_alpha:
        line_chart(sheet, [[Trace(sheet.options.get("y", "alpha_bp"))]], x, empty="no transition")
    elif x is None or x == "lambda" or not sheet.is_numeric(x) or "series" in sheet.options or len(sheet.grid[x]) < 4:
        line_chart(sheet, [_BOUNDARIES], x, empty="no transition", y_label=axis_label("lambda"))
    else:
        for panel, (ax,) in sheet.panels([x]):
            _phase_diagram(sheet, ax, panel, x)
    return sheet.finish()


def _phase_diagram(sheet: Sheet, ax: Axes, panel: Choice, x: str) -> None:
    rows = sheet.rows(panel)
    found = rows[rows["has_transition"]].set_index(x)[[trace.column for trace in _BOUNDARIES]].astype(float)
    ax.set(xlim=(sheet.grid[x][0], sheet.grid[x][-1]), ylabel=axis_label("lambda"))
    sheet.label_x(ax, x)
    if found.empty:
        say_empty(ax, "no transition")
        return
    end = rows.iloc[0]
    if x == "alpha" and rows["alpha"].min() <= end["alpha_critical"] <= found.index.min():
        found.loc[end["alpha_critical"]] = end["lambda_critical"]
        ax.plot(end["alpha_critical"], end["lambda_critical"], "o", color="black", markersize=4.5, zorder=5)
        sheet.explain("transition ends", marker="o", linestyle="", markersize=4.5)
    found = found.sort_index()
    low, high = found.min().min(), found.max().max()
    asked = sheet.grid.get("lambda", ())
    low, high = min(low - 0.3 * (high - low), 0.9 * low, *asked), max(high + 0.1 * (high - low), 1.05 * high, *asked)
    limits = [max(low, 0), found["lambda_it"], found["lambda_bp"], high]
    for (phase, colour), below, above in zip(_PHASES.items(), limits, limits[1:], strict=False):
        ax.fill_between(found.index, below, above, color=colour, linewidth=0)
        sheet.explain(phase, color=colour, linewidth=7, solid_capstyle="butt")
    for trace in _BOUNDARIES:
        ax.plot(found[trace.column], trace.line, color="0.15")
        sheet.explain(trace.label, linestyle=trace.line)
    ax.set_ylim(max(low, 0), high)
    for _, run in rows.groupby(rows["has_transition"].cumsum()):
        _name_the_smooth_region(ax, run[~run["has_transition"]][x])


def _name_the_smooth_region(ax: Axes, xs: pd.Series) -> None:
    if xs.empty:
        return
    ends = (ax.transScale + ax.transLimits).transform(np.column_stack([[xs.min(), xs.max()], [1, 1]]))[:, 0]
    if np.ptp(ends) > 0.04:
        ax.text(ends.mean(), 0.6, "no transition", transform=ax.transAxes, ha="center", va="center", rotation=90)
