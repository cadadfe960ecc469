"""The share of labelled nodes that a target error needs."""

from dataclasses import asdict

from sbmlimits.models import build_model
from sbmlimits.parameters import MODEL_PARAMETERS
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result
from sbmlimits.sweep.predicted import check_predictable, evolution_seconds


def compute(point: Point) -> Result:
    from sbmlimits.theory.planner import plan

    return asdict(plan(build_model(point), point["alpha"], point["target_error"]))


ANALYSIS = Analysis(
    caption="The smallest share of labelled nodes that reaches a target error: quantity against quality of labels.",
    parameters=("model", *MODEL_PARAMETERS, "alpha", "target_error"),
    required=("model", "alpha", "target_error"),
    columns={
        **dict.fromkeys(("epsilon_needed", "error_reached", "best_error"), float),
        "error_measure": str,
        "up_to_swap": bool,
        "converged": bool,
    },
    compute=compute,
    check=check_predictable,
    cost=lambda point: Cost(12 * evolution_seconds(point)),
    figures=("lines", "map"),
)
