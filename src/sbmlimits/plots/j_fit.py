"""J, its fit and the residual."""

from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, line_chart
from sbmlimits.plots.labels import axis_label
from sbmlimits.plots.sheet import Sheet
from sbmlimits.plots.style import GUIDE


def draw(sheet: Sheet) -> Figure:
    if "y" in sheet.options:
        line_chart(sheet, [[Trace(sheet.options["y"])]], sheet.pick_x())
        return sheet.finish()
    series_name = sheet.pick_series()
    for panel, (values, residuals) in sheet.panels([series_name], stack=2, aspect=0.75):
        for series in sheet.series(series_name, panel):
            curve = sheet.rows(series.choice, "curve")
            values.plot(curve["variance"], curve["exact"], color=series.colour)
            values.plot(curve["variance"][::6], curve["fitted"][::6], "o", color=series.colour, mfc="white", mew=0.7)
            residuals.plot(curve["variance"], 100 * curve["residual"], color=series.colour)
        residuals.axhline(0, color=GUIDE, linewidth=0.6)
        values.set(xlabel=axis_label("variance"), ylabel="$J(v)$ (bits)", xlim=(0, None))
        residuals.set(xlabel=axis_label("variance"), ylabel="residual (% of range)", xlim=(0, None))
    sheet.explain("quadrature")
    sheet.explain("fit", marker="o", linestyle="", mfc="white", mew=0.7)
    return sheet.finish()
