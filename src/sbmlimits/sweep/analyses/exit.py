"""EXIT curves and staircases and, given n, the staircase measured on sampled graphs."""

from sbmlimits.errors import InputError
from sbmlimits.models import build_model
from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result, nested
from sbmlimits.sweep.points import model_and_side
from sbmlimits.sweep.predicted import check_predictable, evolution_seconds
from sbmlimits.sweep.sampled import algorithm_seed, check_propagation, draw, propagation_cost
from sbmlimits.theory.channel import check_use_fit


def compute(point: Point) -> Result:
    from sbmlimits.theory.exit_chart import exit_chart

    chart = exit_chart(*model_and_side(point), point.get("iterations"), point["use_fit"])
    staircase = chart.staircase
    if "n" in point:
        # A run leaves an unstable point in its own time, while the predicted staircase stays there.
        measured = _measure(point, len(staircase) - 1 if chart.stable else point.get("iterations"))
        steps = range(len(measured["measured_error"]))
        staircase = staircase.reindex(steps, method="ffill").assign(iteration=steps, **measured)
    return {
        "converged": chart.converged,
        "stable": chart.stable,
        **nested("table", chart.curve),
        **nested("trajectory", staircase),
    }


def _measure(point: Point, iterations: int | None) -> dict[str, list[float]]:
    import numpy as np

    from sbmlimits.inference import scores
    from sbmlimits.inference.propagation import belief_propagation

    (model, side), drawn = model_and_side(point), draw(point)
    errors, informations, up_to_swap = [], [], model.has_unnamed_classes(side)

    def score(_: int, posterior: np.ndarray) -> None:
        if up_to_swap:
            posterior = scores.aligned(posterior, drawn.truth)
        errors.append(scores.error(posterior, drawn.truth))
        informations.append(scores.information(posterior, drawn.truth))

    belief_propagation(drawn.graph, drawn.observed, model, side, iterations, algorithm_seed(point), callback=score)
    return {"measured_error": errors, "measured_information": informations}


def check(point: Point) -> None:
    check_predictable(point)
    check_use_fit(build_model(point), point["use_fit"])
    if "n" in point:
        check_propagation(point)
    elif "replicate" in point:
        raise InputError("replicates needs n, the size of the graphs to measure on")


def cost(point: Point) -> Cost:
    return propagation_cost(point) if "n" in point else Cost(0.01 + 4 * evolution_seconds(point), 0.1)


ANALYSIS = Analysis(
    caption="EXIT chart: the information that a node sends against the information that it received. "
    "Belief propagation climbs the staircase between the curve and the diagonal, and stops where they first meet.",
    parameters=("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "iterations", "use_fit", "n", "replicates"),
    defaults=lambda given: {"use_fit": False} | ({"replicates": 1} if "n" in given else {}),
    columns={
        "converged": bool,
        "stable": bool,
        **nested("table", {"i_in": float, "i_out": float, "start": str}),
        "trajectory.iteration": int,
        **nested("trajectory", dict.fromkeys(("i_in", "i_out", "information", "error", "variance"), float)),
        **nested("trajectory", {"measured_information": float, "measured_error": float}),
    },
    compute=compute,
    check=check,
    cost=cost,
    max_points=20_000,
)
