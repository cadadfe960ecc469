"""The cost of passing just above the threshold."""

from dataclasses import asdict

from sbmlimits.parameters import SIDE_PARAMETERS
from sbmlimits.side import build_side
from sbmlimits.sweep.analyses.threshold import check_hidden
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result


def compute(point: Point) -> Result:
    from sbmlimits.theory.transition import bottleneck

    passage = bottleneck(point["fraction"], build_side(point, 2), point["distance"])
    return {"has_transition": passage is not None} | (asdict(passage) if passage else {})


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
