"""The two charts that serve any table: results against one axis, and a result over two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.ticker import LogLocator, MaxNLocator

from sbmlimits.plots.labels import axis_label
from sbmlimits.plots.sheet import Series, Sheet, is_geometric, say_empty

_MAP_SIDE = 12  # two axes this long are drawn as a map


@dataclass(frozen=True)
class Trace:
    """One column in a line chart. Measured values are markers with the standard error over replicates."""

    column: str
    label: str = ""
    line: str = "-"
    measured: bool = False
    hollow: bool = False


def line_chart(
    sheet: Sheet,
    stack: Sequence[Sequence[Trace]],
    x: str | None,
    empty: str = "no value",
    extra: Callable[[Axes, Series], None] | None = None,
    y_label: str | None = None,
) -> None:
    """Each list of traces against `x`, in a panel of its own; `extra` can add to each series."""
    series_name = sheet.pick_series(x)
    stack = [[traces[0], *(trace for trace in traces[1:] if sheet.has(trace.column))] for traces in stack]
    if sheet.has(stack[0][0].column) and sheet.table[stack[0][0].column].isna().any():
        sheet.notes.append(f"{empty} where nothing is drawn")
    for panel, axes in sheet.panels([x, series_name], len(stack), sharey="row" if len(stack) > 1 else True):
        for ax, traces in zip(axes, stack, strict=True):
            for series in sheet.series(series_name, panel):
                for trace in traces:
                    _draw_trace(sheet, ax, trace, series, x)
                    if len(traces) > 1:
                        sheet.explain(trace.label, **_look(trace, "o", "0.15"))
                _mark_unconverged(sheet, ax, traces[0].column, series, x)
                if extra:
                    extra(ax, series)
            sheet.label_x(ax, x)
            if len(stack) > 1 or ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                ax.set_ylabel(y_label or axis_label(traces[0].column))
            if sheet.rows(panel)[traces[0].column].isna().all():
                say_empty(ax, empty)
            if sheet.options.get("log_y", not traces[0].measured and _spans_decades(sheet.table[traces[0].column])):
                ax.set_yscale("log")


def _spans_decades(values: pd.Series) -> bool:
    """Whether values span decades, but not so many that the largest would be lost in a corner."""
    return bool(values.notna().any() and 0 < 200 * values.min() < values.max() < 1e12 * values.min())


def is_shared(sheet: Sheet, column: str, x: str | None) -> bool:
    """Whether all series would draw the same curve, as a prediction does for every n."""
    name = sheet.pick_series(x)
    if name is None:
        return False
    values, positions = sheet.table[column].astype(float).to_numpy(), sheet.positions(name, sheet.table)
    first = values[positions == 0]
    return all(np.array_equal(first, values[positions == at], equal_nan=True) for at in range(1, len(sheet.grid[name])))


def _look(trace: Trace, marker: str, colour: Any) -> dict[str, Any]:
    if not trace.measured:
        return {"linestyle": trace.line}
    return {"linestyle": trace.line, "linewidth": 0.7, "marker": marker, "mfc": "white" if trace.hollow else colour}


def _draw_trace(sheet: Sheet, ax: Axes, trace: Trace, series: Series, x: str | None) -> None:
    rows = sheet.rows(series.choice)
    grouped = rows[trace.column].astype(float).groupby(sheet.positions(x, rows))
    mean, at = grouped.mean(), sheet.coordinates(x)
    colour = series.colour if trace.measured or not is_shared(sheet, trace.column, x) else "0.15"
    look: dict[str, Any] = _look(trace, series.marker, colour) | {"color": colour}
    if trace.measured:
        ax.errorbar(at, mean, grouped.sem().fillna(0), elinewidth=0.8, capsize=1.5, zorder=3, **look)
    elif x is None or not sheet.is_numeric(x) or len(at) == 1:
        ax.hlines(mean, at - 0.3, at + 0.3, **look)
    else:
        ax.plot(at, mean, **look)
        alone = (mean.notna() & mean.shift(1).isna() & mean.shift(-1).isna()).to_numpy()
        around = np.arange(len(at))[alone] + np.array([[-0.35], [0.35]])  # a value on its own gets a short line
        ax.hlines(mean[alone], *np.interp(around, np.arange(len(at)), at), **look)


def _mark_unconverged(sheet: Sheet, ax: Axes, column: str, series: Series, x: str | None) -> None:
    rows = sheet.rows(series.choice)
    if "converged" not in rows or "iterations" in sheet.grid:
        return
    positions = sheet.positions(x, rows)
    stuck = rows["converged"].eq(False).groupby(positions).any().to_numpy()
    if stuck.any():
        look: dict[str, Any] = {"marker": "x", "linestyle": "", "color": "black", "markersize": 5, "mew": 0.7}
        ax.plot(sheet.coordinates(x)[stuck], rows[column].groupby(positions).mean()[stuck], zorder=4, **look)
        sheet.explain("not all converged", **look)


def map_axes(sheet: Sheet) -> tuple[str, str] | None:
    """The two axes to draw as a map, if a map is asked for or the grid is dense enough for one."""
    x = sheet.pick_x()
    y = sheet.pick_series(x)
    if x is None or y is None or not (sheet.is_numeric(x) and sheet.is_numeric(y)):
        return None
    shorter = min(len(sheet.grid[x]), len(sheet.grid[y]))
    kind = sheet.options.get("kind", "map" if shorter >= _MAP_SIDE else "lines")
    return (x, y) if kind == "map" and shorter > 1 else None


def map_chart(sheet: Sheet, values: pd.Series, label: str, x: str, y: str) -> None:
    """`values`, one for each row of the table, in colour and contours. Cells without a value are grey."""
    values = values.astype(float).replace([np.inf, -np.inf], np.nan)
    diverging = values.min() < 0 < values.max()
    logarithmic = sheet.options.get("log_y", _spans_decades(values)) and values.max() > 0
    norm = CenteredNorm() if diverging else LogNorm() if logarithmic else Normalize()
    norm.autoscale(values.dropna().to_numpy() if values.notna().any() else [0, 1])
    panels = sheet.panels([x, y], aspect=0.9, sharey=True)
    xs, ys = sheet.coordinates(x), sheet.coordinates(y)
    for panel, (ax,) in panels:
        rows = sheet.rows(panel)
        cells = values[rows.index].groupby([sheet.positions(y, rows), sheet.positions(x, rows)]).mean().unstack()
        colours = "RdBu_r" if diverging else "viridis"
        mesh = ax.pcolormesh(_edges(xs), _edges(ys), cells, norm=norm, cmap=colours, rasterized=True)
        sheet.label_x(ax, x)
        ax.set(facecolor="0.88", xlim=xs[[0, -1]], ylim=ys[[0, -1]], yscale="log" if is_geometric(ys) else "linear")
        _contours(ax, xs, ys, cells.to_numpy(), norm)
        if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set_ylabel(axis_label(y))
    sheet.figure.colorbar(mesh, ax=[ax for _, (ax,) in panels], label=label, aspect=30)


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


def lines_or_map(sheet: Sheet, traces: Sequence[Trace], **options: Any) -> None:
    """The first trace as a map where that suits the grid; otherwise all of them as lines."""
    if axes := map_axes(sheet):
        map_chart(sheet, sheet.table[traces[0].column], axis_label(traces[0].column), *axes)
    else:
        line_chart(sheet, [traces], sheet.pick_x(), **options)
