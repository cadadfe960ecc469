"""The limits of description length."""

from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, lines_or_map, map_axes
from sbmlimits.plots.labels import axis_label, symbol
from sbmlimits.plots.sheet import Sheet


def draw(sheet: Sheet) -> Figure:
    if sheet.has("information") and ("c" in sheet.swept or not sheet.has("c_ks")):
        default = "sigma_b_per_edge" if sheet.has("sigma_b_per_edge") else "degree_needed"
    elif "n" in sheet.swept or not sheet.has("c_ks"):
        default = "b_max"
    else:
        default = "c_gap" if map_axes(sheet) else "c_mdl"
    y = sheet.options.get("y", default)
    beside = [Trace("c_ks", symbol("c_ks"), "--")] if y == "c_mdl" else []
    lines_or_map(
        sheet, [Trace(y, symbol(y)), *beside], empty="undetectable", y_label=axis_label("c") if beside else None
    )
    return sheet.finish()
