"""Description length: against a parameter, against the number of blocks, or as the partition itself."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, line_chart, lines_or_map
from sbmlimits.plots.labels import axis_label, symbol
from sbmlimits.plots.network import draw_block_matrix, draw_partition, is_drawable, similar_order
from sbmlimits.plots.sheet import Choice, Series, Sheet
from sbmlimits.plots.style import GUIDE

# For each x axis, the thresholds marked along it: their column, line and label.
_THRESHOLDS: dict[str | None, list[tuple[str, str, str]]] = {
    "c": [("c_mdl", "--", symbol("c_mdl")), ("c_ks", ":", symbol("c_ks"))],
    "degree": [("degree_needed", "--", "MDL bound")],
}


def draw(sheet: Sheet) -> Figure:
    x = sheet.pick_x()
    along_x = x is not None and (sheet.is_numeric(x) or "x" in sheet.options or "y" in sheet.options)
    default = "lines" if along_x else "partition" if "graph" in sheet.grid else "by_groups"
    kind = sheet.options.get("kind", default)
    if kind == "by_groups":
        series_name = sheet.pick_series("groups_fixed")
        for panel, axes in sheet.panels([series_name, "groups_fixed"], stack=1 + sheet.has("nmi")):
            for ax, column in zip(axes, ("sigma_b_per_edge", "nmi"), strict=False):
                for series in sheet.series(series_name, panel):
                    _against_blocks(sheet, ax, column, series)
    elif kind == "partition":
        _partitions(sheet)
    elif kind == "matrix":
        for panel, (ax,) in sheet.panels([], aspect=1.05):
            _block_matrix(sheet, ax, panel | {"replicate": 0})
    else:
        _against_parameter(sheet, x)
    return sheet.finish()


def _against_parameter(sheet: Sheet, x: str | None) -> None:
    def thresholds(ax: Axes, series: Series) -> None:
        first, span = sheet.rows(series.choice).iloc[0], sheet.coordinates(x)
        for column, line, label in _THRESHOLDS.get(x, ()):
            if span[0] <= float(first[column] or np.nan) <= span[-1]:
                ax.axvline(first[column], color=series.colour, linestyle=line, linewidth=0.8)
                sheet.explain(label, linestyle=line, linewidth=0.8)

    length = [Trace("sigma_b_per_edge", measured=True)]
    agreement = [Trace("nmi", "description length", measured=True)]
    agreement.append(Trace("nmi_bp", "belief propagation", "", measured=True, hollow=True))
    if "y" in sheet.options:
        lines_or_map(sheet, [Trace(sheet.options["y"], measured=True)], extra=thresholds)
    elif not sheet.has("nmi"):
        lines_or_map(sheet, length)
    elif x in ("groups_fixed", "degree") and sheet.options.get("kind") != "map":
        line_chart(sheet, [length, agreement], x, extra=thresholds)
    else:
        lines_or_map(sheet, agreement, extra=thresholds)


def _shortest(sheet: Sheet, choice: Choice) -> Choice:
    """The first replicate and, where B is swept, the B with the shortest description."""
    choice = choice | {"replicate": 0}
    if "groups_fixed" in sheet.swept:
        choice["groups_fixed"] = int(sheet.rows(choice)["description_length"].argmin())
    return choice


def _against_blocks(sheet: Sheet, ax: Axes, column: str, series: Series) -> None:
    """Each B that was fitted or else, more roughly, that the search passed through, up to a few times the answer."""
    choice, best = series.choice | {"replicate": 0}, sheet.rows(_shortest(sheet, series.choice)).iloc[0]
    if "groups_fixed" in sheet.swept:
        tried = sheet.rows(choice).rename(columns={"groups_found": "groups_tried"})
    else:
        tried = sheet.rows(choice, "by_groups")
    tried = tried[tried["groups_tried"] <= 2 * sheet.table["groups_found"].max() + 10].sort_values("groups_tried")
    ax.plot(tried["groups_tried"], tried[column], color=series.colour, marker=series.marker, ms=2.5, linewidth=0.8)
    ax.plot(best["groups_found"], best[column], "*", color=series.colour, markersize=9, mec="black", mew=0.4)
    sheet.explain("shortest", marker="*", linestyle="", markersize=9, mfc="white", mew=0.6)
    ax.set(xlabel=axis_label("groups_tried"), ylabel=axis_label(column))
    ax.locator_params("x", integer=True)
    if column != "nmi":
        ax.axhline(0, color=GUIDE, linewidth=0.6, zorder=0)


def _partitions(sheet: Sheet) -> None:
    """The length against B for every variant, above the partition of the last one."""
    series_name = sheet.options.get("series") or ("degree_corrected" if "degree_corrected" in sheet.swept else None)
    for panel, (lengths, drawing) in sheet.panels([series_name, "groups_fixed"], stack=2, aspect=0.72):
        for series in sheet.series(series_name, panel):
            _against_blocks(sheet, lengths, "sigma_b_per_edge", series)
        choice = _shortest(sheet, series.choice)
        best = sheet.rows(choice).iloc[0]
        edges = sheet.rows(choice, "edges") if "edges" in sheet.tables else None
        if edges is None or len(edges) < best["edges"] or not is_drawable(best["nodes"], best["edges"]):
            _block_matrix(sheet, drawing, choice)
            continue
        nodes = sheet.rows(choice, "partition")
        columns = (edges["source"], edges["target"], nodes["block"], nodes["mismatched"])
        draw_partition(drawing, *(column.to_numpy() for column in columns))
        variant = "degree-corrected" if best["degree_corrected"] else "traditional"
        drawing.set_title(f"{variant}, $B$ = {best['groups_found']}")
        if nodes["mismatched"].any():
            sheet.explain("differs from the\nknown class", marker="o", linestyle="", mfc="white", mec="red", ms=6)


def _block_matrix(sheet: Sheet, ax: Axes, choice: Choice) -> None:
    groups = sheet.rows(choice)["groups_found"].iloc[0]
    counts = np.zeros((groups, groups), int)
    if "block_matrix" in sheet.tables:  # absent when no graph has an edge
        cells = sheet.rows(choice, "block_matrix")
        counts[cells["row"], cells["column"]] = cells["edges"]
    order = similar_order(counts) if groups > 1 else np.zeros(1, int)
    draw_block_matrix(ax, counts[np.ix_(order, order)])
