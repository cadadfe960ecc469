"""Where density evolution stops."""

from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result
from sbmlimits.sweep.points import model_and_side
from sbmlimits.sweep.predicted import check_predictable, evolution_seconds


def compute(point: Point) -> Result:
    from sbmlimits.theory.evolution import density_evolution

    return density_evolution(*model_and_side(point), point.get("iterations")).values()


ANALYSIS = Analysis(
    caption="The error of belief propagation on an infinite graph, by density evolution.",
    parameters=("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "iterations"),
    columns={
        "error": float,
        "error_per_member": float,
        "information": float,
        "variance": float,
        "iterations": int,
        "converged": bool,
        "stable": bool,
        "error_broken": float,
        "information_broken": float,
    },
    compute=compute,
    check=check_predictable,
    cost=lambda point: Cost(evolution_seconds(point)),
    figures=("lines", "map"),
)
