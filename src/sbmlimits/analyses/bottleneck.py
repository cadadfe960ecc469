"""The cost of passing just above the threshold."""

from dataclasses import asdict

from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.errors import InputError
from sbmlimits.models import build_side
from sbmlimits.parameters import SIDE_PARAMETERS
from sbmlimits.plotting.charts import Trace, line_chart
from sbmlimits.plotting.facets import Facets
lazy from sbmlimits.theory.transition import bottleneck


def compute(point: Point) -> Result:
    passage = bottleneck(point["fraction"], build_side(point, 2), point["distance"])
    return {"has_transition": passage is not None} | (asdict(passage) if passage else {})


def check_hidden(point: Point) -> None:
    if point["model"] != "hidden":
        raise InputError("model must be hidden: the curvature law is worked out for the hidden community")
    build_side(point, 2)


ANALYSIS = Analysis(
    caption="Iterations that density evolution takes to reach the low-error branch, against the distance above the "
    "threshold, beside the curvature law pi / sqrt(kappa delta).",
    parameters=("model", "fraction", *SIDE_PARAMETERS, "distance"),
    required=("fraction", "distance"),
    defaults=lambda given: {"model": "hidden"},
    columns={
        "has_transition": bool,
        "lambda_bp": float,
        "iterations": int,
        "predicted_iterations": float,
        "converged": bool,
    },
    compute=compute,
    check=check_hidden,
    cost=lambda point: Cost(1e-3 + 2e-6 / point["distance"] ** 0.5),
)


def draw(facets: Facets) -> None:
    counted = Trace(facets.options.get("y", "iterations"), "density evolution", "", measured=True)
    law = [Trace("predicted_iterations", r"$\pi/\sqrt{\kappa\delta}$")] if counted.column == "iterations" else []
    facets.options = {"log_y": facets.has("iterations"), **facets.options}
    line_chart(facets, [[counted, *law]], facets.pick_x(), empty="no transition")
