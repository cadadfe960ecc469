"""The impossible, the hard and the easy phase, between three thresholds."""

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from sbmlimits.parameters import read_span
from sbmlimits.plotting.charts import Trace
from sbmlimits.plotting.facets import Facets

_PHASES = {"impossible": "#F3C9AE", "hard": "#FBEBB5", "easy": "#C4E1F2"}


def phase_diagram(facets: Facets, ax: Axes, rows: pd.DataFrame, x: str, y: str, boundaries: list[Trace]) -> None:
    """`boundaries` are the columns of the BP, the information-theoretic and the dynamic threshold, as values of `y`."""
    columns = [trace.column for trace in boundaries]
    found = rows[rows["has_transition"]].set_index(x)[columns].astype(float)
    ax.set_xlim(facets.grid[x][0], facets.grid[x][-1])
    facets.label_x(ax, x)
    facets.name_axes(ax, y=facets.axis_label(y))
    if found.isna().all(axis=None):
        facets.say_empty(ax, "no threshold in this range" if len(found) else "no transition")
        return
    if end := _end_of_transition(rows, found, x):
        found.loc[end[0]] = end[1]
        ax.plot(*end, "o", color="black", markersize=4.5, zorder=5)
        facets.explain("transition ends", marker="o", linestyle="", markersize=4.5)
    found = found.sort_index()
    low, high, asked = found.min().min(), found.max().max(), facets.grid.get(y, ())
    searched = read_span(facets.grid["along"][0])[1:] if "along" in facets.grid else (0, np.inf)
    low, high = np.clip(
        [
            min(low - 0.3 * (high - low), low - 0.1 * abs(low), *asked),
            max(high + 0.1 * (high - low), high + 0.05 * abs(high), *asked),
        ],
        *searched,
    )
    hardest, easiest = (low, high) if rows["rising"].ne(False).all() else (high, low)
    # A threshold outside the range searched leaves its phase to fill the rest.
    it = found[columns[1]].fillna(found[columns[2]].isna().map({True: hardest, False: easiest}))
    limits = [hardest, it, found[columns[0]].fillna(easiest), easiest]
    for (phase, colour), below, above in zip(_PHASES.items(), limits, limits[1:], strict=False):
        ax.fill_between(found.index, below, above, color=colour, linewidth=0)
        facets.explain(phase, color=colour, linewidth=7, solid_capstyle="butt")
    for trace in boundaries:
        ax.plot(found[trace.column], trace.line, color="0.15")
        facets.explain(trace.label, linestyle=trace.line)
    ax.set_ylim(low, high)
    for _, run in rows.groupby(rows["has_transition"].cumsum()):
        _name_the_smooth_region(ax, run[~run["has_transition"]][x])


def _end_of_transition(rows: pd.DataFrame, found: pd.DataFrame, x: str) -> tuple[float, float] | None:
    """Known for the hidden community. Otherwise extrapolated: near a cusp, (bp - dynamic)^(2/3) is linear in x."""
    first = rows.iloc[0]
    if x == "alpha" and rows["alpha"].min() <= first["alpha_critical"] <= found.index.min():
        return first["alpha_critical"], first["lambda_critical"]
    smooth, whole = rows.loc[~rows["has_transition"], x], found.dropna()
    if "bp" not in found or smooth.empty or len(whole) < 2:
        return None
    last = whole.iloc[np.argsort(np.abs(whole.index - smooth.mean()))[:2]]
    widths = (last["bp"] - last["dynamic"]).abs().to_numpy() ** (2 / 3)
    if not 0 < widths[0] < widths[1]:
        return None
    beyond = widths[0] / (widths[1] - widths[0])
    end_x, end_y = (values[0] + beyond * (values[0] - values[1]) for values in (last.index, last["it"].to_numpy()))
    return end_x, end_y


def _name_the_smooth_region(ax: Axes, xs: pd.Series) -> None:
    if xs.empty:
        return
    ends = (ax.transScale + ax.transLimits).transform(np.column_stack([[xs.min(), xs.max()], [1, 1]]))[:, 0]
    if np.ptp(ends) > 0.04:
        ax.text(ends.mean(), 0.6, "no transition", transform=ax.transAxes, ha="center", va="center", rotation=90)
