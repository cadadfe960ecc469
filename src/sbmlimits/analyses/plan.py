"""The share of labelled nodes that a target error needs."""

from dataclasses import asdict

from sbmlimits.analyses._predicted import check_predictable, evolution_seconds
from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.models import build_model, features_of
from sbmlimits.parameters import MODEL_PARAMETERS
from sbmlimits.plotting.charts import Trace, lines_or_map
from sbmlimits.plotting.facets import Facets
lazy from sbmlimits.theory.planner import plan


def compute(point: Point) -> Result:
    model = build_model(point)
    features = features_of(point.get("separation"), model.groups)
    return asdict(plan(model, point["alpha"], point["target_error"], features, point.get("n")))


ANALYSIS = Analysis(
    caption="The smallest share of labelled nodes that reaches a target error: quantity against quality of labels.",
    parameters=("model", *MODEL_PARAMETERS, "n", "alpha", "separation", "target_error"),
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


def draw(facets: Facets) -> None:
    if "alpha" in facets.swept and facets.options.get("series") != "alpha":
        facets.options = {"x": "alpha", "log_y": False, **facets.options}
    lines_or_map(facets, [Trace(facets.options.get("y", "epsilon_needed"))], empty="out of reach")
    facets.notes.append("error per member" if facets.grid["model"] == ("hidden",) else "error over all nodes")
