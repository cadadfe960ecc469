"""The two charts that serve any table: results against one axis, and a result over two."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import CenteredNorm, LogNorm, Normalize
lazy from matplotlib.ticker import LogLocator, MaxNLocator

from sbmlimits.errors import InputError
from sbmlimits.plotting.facets import Choice, Facets, Series, is_geometric
from sbmlimits.plotting.style import GUIDE

_MAP_SIDE = 12  # two axes this long are drawn as a map
_INK = "0.15"  # of what all series share
_REFINEMENTS = 12  # more points for a curve, each where it bends most


@dataclass(frozen=True)
class Trace:
    """One column in a line chart. Measured values are markers with the standard error over replicates.

    `between` gives the column's value at any point, so that theory is a smooth curve however few were simulated.
    """

    column: str
    label: str = ""
    line: str = "-"
    measured: bool = False
    hollow: bool = False
    between: Callable[[Mapping[str, Any]], float | None] | None = None
    same_along: str | None = None  # an axis that is not about this column, which then takes none of its colours


@dataclass(frozen=True)
class Mark:
    """A threshold on the x axis; there is none if `place` is None."""

    place: float | None
    label: str
    line: str


def line_chart(
    facets: Facets,
    stack: Sequence[Sequence[Trace]],
    x: str | None,
    empty: str = "no value",
    thresholds: Callable[[Choice, str], list[Mark]] | None = None,
    y_label: str | None = None,
) -> None:
    """Each list of traces against `x`, in a panel of its own, with the `thresholds` of each series."""
    series_name, stack = facets.pick_series(x), stack[-facets.room_for(len(stack)) :]
    stack = [[traces[0], *(trace for trace in traces[1:] if facets.has(trace.column))] for traces in stack]
    if facets.has(stack[0][0].column) and facets.table[stack[0][0].column].isna().any():
        facets.notes.append(f"{empty} where nothing is drawn")
    for panel, axes in facets.panels([x, series_name], len(stack), sharey="row" if len(stack) > 1 else True):
        every = list(facets.series(series_name, panel))
        for ax, traces in zip(axes, stack, strict=True):
            for trace in traces:
                shared = not trace.measured and is_shared(facets, trace.column, x)
                shared |= trace.same_along in facets.grid and {*facets.series_axes(series_name)} <= {trace.same_along}
                if len(traces) > 1:
                    facets.explain(trace.label, **_look(trace, "o", _INK))
                for series in (
                    every[:1] if shared else [one for one in every if not one.choice.get(trace.same_along or "")]
                ):
                    _draw_trace(facets, ax, trace, series, x, _INK if shared else series.colour)
            for series in every:
                _mark_unconverged(facets, ax, traces[0].column, series, x)
            if thresholds and x and facets.is_numeric(x) and len(facets.grid[x]) > 1:
                _mark_thresholds(facets, ax, {series.colour: thresholds(series.choice, x) for series in every}, x)
            facets.label_x(ax, x)
            if len(stack) > 1 or facets.starts_row(ax):
                facets.name_axes(ax, y=y_label or facets.axis_label(traces[0].column))
            if facets.rows(panel)[traces[0].column].isna().all():
                facets.say_empty(ax, empty)
            if facets.options.get("log_y", not traces[0].measured and _spans_decades(facets.table[traces[0].column])):
                ax.set_yscale("log")


def rows_as_curves(facets: Facets, x: str, y: str) -> None:
    """Two columns against each other, for points that have several rows."""
    series_name = facets.pick_series()
    for panel, (ax,) in facets.panels([series_name], sharey=True):
        for series in facets.series(series_name, panel):
            grouped = facets.rows(series.choice).groupby(x)[y]
            _draw_measured(facets, ax, grouped.mean().index, grouped, {"color": series.colour})
        facets.name_axes(ax, facets.axis_label(x), facets.axis_label(y))


def _spans_decades(values: pd.Series) -> bool:
    """Whether values span decades, but not so many that the largest would be lost in a corner."""
    return bool(values.notna().any() and 0 < 200 * values.min() < values.max() < 1e12 * values.min())


def is_shared(facets: Facets, column: str, x: str | None) -> bool:
    """Whether all series would draw the same curve, as a prediction does for every n."""
    names, values = facets.series_axes(facets.pick_series(x)), facets.table[column].astype(float).to_numpy()
    for name in names:
        positions = facets.positions(name, facets.table)
        others = (values[positions == at] for at in range(1, len(facets.grid[name])))
        if not all(np.array_equal(values[positions == 0], other, equal_nan=True) for other in others):
            return False
    return bool(names)


def _look(trace: Trace, marker: str, colour: Any) -> dict[str, Any]:
    if not trace.measured:
        return {"linestyle": trace.line}
    look = {"linestyle": trace.line, "linewidth": 0.7, "marker": marker, "mfc": colour}
    return look | {"mfc": "none", "ms": 5.5, "mew": 0.5} if trace.hollow else look  # a ring around what it agrees with


def _draw_trace(facets: Facets, ax: Axes, trace: Trace, series: Series, x: str | None, colour: Any) -> None:
    rows = facets.rows(series.choice)
    grouped = rows[trace.column].astype(float).groupby(facets.positions(x, rows))
    mean, at = grouped.mean(), facets.coordinates(x)
    look: dict[str, Any] = _look(trace, series.marker, colour) | {"color": colour}
    if trace.measured:
        _draw_measured(facets, ax, at, grouped, look | ({} if x and facets.is_numeric(x) else {"linestyle": ""}))
    elif x is None or not facets.is_numeric(x) or len(at) == 1:
        ax.hlines(mean, at - 0.3, at + 0.3, **look)
    elif trace.between:
        ax.plot(*_smooth_curve(facets, trace.between, series.choice, x, mean.tolist()), **look)
    else:
        ax.plot(at, mean, **look)
        alone = (mean.notna() & mean.shift(1).isna() & mean.shift(-1).isna()).to_numpy()
        if alone.any():  # a value on its own gets a short line
            around = np.arange(len(at))[alone] + np.array([[-0.35], [0.35]])
            ax.hlines(mean[alone], *np.interp(around, np.arange(len(at)), at), **look)


def _draw_measured(facets: Facets, ax: Axes, at: Any, grouped: Any, look: dict[str, Any]) -> None:
    if grouped.size().max() == 1:
        ax.plot(at, grouped.mean(), zorder=3, **look)
        return
    ax.errorbar(at, grouped.mean(), grouped.sem(), elinewidth=0.8, capsize=1.5, zorder=3, **look)
    over = f"{facets.replicates} runs" if grouped.size().max() == facets.replicates else "a point's rows"
    facets.explain(f"± standard error of {over}", marker="|", markersize=9, linestyle="", mew=0.8)


def _smooth_curve(
    facets: Facets, between: Callable[[Mapping[str, Any]], float | None], choice: Choice, x: str, known: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    curve: dict[Any, float | None] = dict(zip(facets.grid[x], known, strict=True))

    def extend(value: Any) -> tuple[np.ndarray, np.ndarray]:
        with suppress(InputError):  # the model may not exist there
            if value not in curve:
                curve[value] = between(facets.point(choice, {x: value}))
        return np.array(sorted(curve), float), np.array([curve[at] for at in sorted(curve)], float)

    for value in facets.fine_values(choice, x):
        xs, ys = extend(value)
    for _ in range(_REFINEMENTS if len(xs) > 2 and np.ptp(ys) > 0 else 0):
        off_line = np.abs(ys[1:-1] - ys[:-2] - (ys[2:] - ys[:-2]) * (xs[1:-1] - xs[:-2]) / (xs[2:] - xs[:-2]))
        at = int(off_line.argmax()) + 1
        if off_line.max() < 2e-3 * np.ptp(ys):
            break
        xs, ys = extend((xs[at] + xs[at + (1 if xs[at + 1] - xs[at] > xs[at] - xs[at - 1] else -1)]).item() / 2)
    return xs, ys


def _mark_thresholds(facets: Facets, ax: Axes, by_colour: dict[Any, list[Mark]], x: str) -> None:
    """In each series' colour, or in grey if they all have the same."""
    first, *others = by_colour.values()
    for colour, marks in ({GUIDE: first} if all(marks == first for marks in others) else by_colour).items():
        for mark in marks:
            if mark.place is not None and facets.grid[x][0] <= mark.place <= facets.grid[x][-1]:
                ax.axvline(mark.place, color=colour, linestyle=mark.line, linewidth=0.8, zorder=1)
                facets.explain(mark.label, linestyle=mark.line, linewidth=0.8, color=GUIDE)


def _mark_unconverged(facets: Facets, ax: Axes, column: str, series: Series, x: str | None) -> None:
    rows = facets.rows(series.choice)
    if "converged" not in rows or "iterations" in facets.grid:
        return
    positions = facets.positions(x, rows)
    stuck = rows["converged"].eq(False).groupby(positions).any().to_numpy()
    if stuck.any():
        look: dict[str, Any] = {"marker": "x", "linestyle": "", "color": "black", "markersize": 5, "mew": 0.7}
        ax.plot(
            facets.coordinates(x)[stuck], rows[column].astype(float).groupby(positions).mean()[stuck], zorder=4, **look
        )
        facets.explain("not all converged", **look)


def map_axes(facets: Facets) -> tuple[str, str] | None:
    """The two axes to draw as a map, if a map is asked for or the grid is dense enough for one."""
    x = facets.pick_x()
    y = facets.pick_series(x)
    if x is None or y is None or not (facets.is_numeric(x) and facets.is_numeric(y)):
        return None
    shorter = min(len(facets.grid[x]), len(facets.grid[y]))
    kind = facets.options.get("kind", "map" if shorter >= _MAP_SIDE else "lines")
    return (x, y) if kind == "map" and shorter > 1 else None


def map_chart(facets: Facets, values: pd.Series, label: str, x: str, y: str) -> None:
    """`values`, one for each row of the table, in colour and contours. Cells without a value are grey."""
    values = values.astype(float).replace([np.inf, -np.inf], np.nan)
    diverging = values.min() < 0 < values.max()
    logarithmic = facets.options.get("log_y", _spans_decades(values)) and values.max() > 0
    norm = CenteredNorm() if diverging else LogNorm() if logarithmic else Normalize()
    norm.autoscale(values.dropna().to_numpy() if values.notna().any() else [0, 1])
    panels = facets.panels([x, y], aspect=0.9, as_series=False, sharey=True)
    xs, ys = facets.coordinates(x), facets.coordinates(y)
    for panel, (ax,) in panels:
        rows = facets.rows(panel)
        cells = values[rows.index].groupby([facets.positions(y, rows), facets.positions(x, rows)]).mean().unstack()
        colours = "RdBu_r" if diverging else "viridis"
        mesh = ax.pcolormesh(_edges(xs), _edges(ys), cells, norm=norm, cmap=colours, rasterized=True)
        facets.label_x(ax, x)
        ax.set(facecolor="0.88", xlim=xs[[0, -1]], ylim=ys[[0, -1]], yscale="log" if is_geometric(ys) else "linear")
        _contours(ax, xs, ys, cells.to_numpy(), norm)
        if facets.starts_row(ax):
            facets.name_axes(ax, y=facets.axis_label(y))
    ax.figure.colorbar(mesh, ax=[ax for _, (ax,) in panels], label=label, aspect=30)


def _contours(ax: Axes, xs: np.ndarray, ys: np.ndarray, cells: np.ndarray, norm: Normalize) -> None:
    """At round values that the panel crosses. A jump shows by itself, and contours would only pile up along it."""
    shade = np.ma.filled(norm(np.ma.masked_invalid(cells)), np.nan)
    smooth = np.ma.masked_where(~(np.hypot(*np.gradient(shade)) < 0.2), cells)
    if min(cells.shape) < 4 or not smooth.count():
        return
    diverging = isinstance(norm, CenteredNorm)
    locator = LogLocator(numticks=6) if isinstance(norm, LogNorm) else MaxNLocator(6, steps=[1, 2, 5, 10])
    levels = [0] if diverging else locator.tick_values(smooth.min(), smooth.max())
    crossed = [level for level in levels if norm(smooth.min()) + 0.01 < norm(level) < norm(smooth.max()) - 0.01]
    if crossed:
        inks = ["black" if diverging or norm(level) > 0.6 else "white" for level in crossed]
        contours = ax.contour(xs, ys, smooth, crossed, colors=inks, linewidths=0.6)
        longest = [max(pieces, key=len) for pieces in contours.allsegs if pieces]
        ax.clabel(contours, fontsize=7, fmt="%g", manual=[line[len(line) // 2] for line in longest if len(line) > 8])


def _edges(centres: Any) -> np.ndarray:
    middles = np.sqrt(centres[1:] * centres[:-1]) if is_geometric(centres) else (centres[1:] + centres[:-1]) / 2
    return np.concatenate([centres[:1], middles, centres[-1:]])


def lines_or_map(facets: Facets, traces: Sequence[Trace], **options: Any) -> None:
    """The first trace as a map where that suits the grid; otherwise all of them as lines."""
    if axes := map_axes(facets):
        map_chart(facets, facets.table[traces[0].column], facets.axis_label(traces[0].column), *axes)
    else:
        line_chart(facets, [traces], facets.pick_x(), **options)
