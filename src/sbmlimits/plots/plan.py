"""Quantity against quality of labels: each target is a contour of the error over (alpha, epsilon)."""

from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, lines_or_map
from sbmlimits.plots.sheet import Sheet


def draw(sheet: Sheet) -> Figure:
    if "alpha" in sheet.swept and sheet.options.get("series") != "alpha":
        sheet.options = {"x": "alpha", "log_y": False, **sheet.options}
    lines_or_map(sheet, [Trace(sheet.options.get("y", "epsilon_needed"))], empty="out of reach")
    sheet.notes.append("error per member" if sheet.grid["model"] == ("hidden",) else "error over all nodes")
    return sheet.finish()
