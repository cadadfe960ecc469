"""Iterations against the distance to the threshold."""

from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, line_chart
from sbmlimits.plots.sheet import Sheet


def draw(sheet: Sheet) -> Figure:
    counted = Trace(sheet.options.get("y", "iterations"), "density evolution", "", measured=True)
    law = [Trace("predicted_iterations", r"$\pi/\sqrt{\kappa\delta}$")] if counted.column == "iterations" else []
    sheet.options = {"log_y": sheet.has("iterations"), **sheet.options}
    line_chart(sheet, [[counted, *law]], sheet.pick_x(), empty="no transition")
    return sheet.finish()
