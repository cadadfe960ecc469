"""Simulation against theory."""

from matplotlib.figure import Figure

from sbmlimits.plots.charts import Trace, is_shared, lines_or_map
from sbmlimits.plots.sheet import Sheet


def draw(sheet: Sheet) -> Figure:
    y = sheet.options.get("y", "error")
    beside = {
        "error": [
            Trace("error_top_k", "simulated, $K$ largest", "", measured=True, hollow=True),
            Trace("predicted_error", "predicted"),
            Trace("predicted_error_gaussian", "Gaussian limit", ":"),
        ],
        "information": [Trace("predicted_information", "predicted")],
    }.get(y, [])
    # Markers are joined only where no prediction of their own runs through them.
    predicted = (
        bool(beside) and sheet.has("predicted_error") and not is_shared(sheet, "predicted_error", sheet.pick_x())
    )
    lines_or_map(sheet, [Trace(y, "simulated", "" if predicted else "-", measured=True), *beside])
    return sheet.finish()
