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
        "error_per_member": [Trace("predicted_error_per_member", "predicted")],
        "information": [Trace("predicted_information", "predicted")],
    }.get(y, [])
    if y == "error" and "iterations" in sheet.grid:
        beside.append(Trace("error_broken", "limit after breaking\nthe symmetry", "--"))
    if sheet.table["up_to_swap"].any():
        sheet.notes.append("up to a swap where labels say nothing")
    # Markers are joined only where no prediction of their own runs through them.
    predicted = (
        bool(beside) and sheet.has("predicted_error") and not is_shared(sheet, "predicted_error", sheet.pick_x())
    )
    lines_or_map(sheet, [Trace(y, "simulated", "" if predicted else "-", measured=True), *beside])
    return sheet.finish()
