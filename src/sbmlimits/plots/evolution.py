"""The predicted error over the grid."""

from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, lines_or_map, map_axes
from sbmlimits.plots.sheet import Sheet


def draw(sheet: Sheet) -> Figure:
    y = sheet.options.get("y", "error_per_member" if sheet.has("error_per_member") else "error")
    broken = [Trace(f"{y}_broken", "after breaking\nthe symmetry", "--")] if y in ("error", "information") else []
    if broken and sheet.has(broken[0].column) and map_axes(sheet):
        sheet.table[y] = sheet.table[broken[0].column].fillna(sheet.table[y])
        sheet.notes.append("up to a swap where labels say nothing")
    lines_or_map(sheet, [Trace(y, "from no knowledge"), *broken])
    return sheet.finish()
