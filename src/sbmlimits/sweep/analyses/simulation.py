"""Belief propagation on sampled graphs, beside what density evolution predicts."""

from functools import lru_cache

from sbmlimits.models import Hidden, Symmetric
from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
from sbmlimits.sweep.analysis import Analysis, Point, Result
from sbmlimits.sweep.points import Identity, identity, model_and_side
from sbmlimits.sweep.sampled import algorithm_seed, check_propagation, draw, propagation_cost
from sbmlimits.theory.channel import why_unpredictable


def compute(point: Point) -> Result:
    from sbmlimits.inference import scores
    from sbmlimits.inference.propagation import belief_propagation

    (model, side), drawn = model_and_side(point), draw(point)
    options: Result = {name: point.get(name) for name in ("iterations", "field", "degree_corrected")}
    beliefs = belief_propagation(drawn.graph, drawn.observed, model, side, seed=algorithm_seed(point), **options)
    up_to_swap = model.has_unnamed_classes(side)
    posterior = scores.aligned(beliefs.posterior, drawn.truth) if up_to_swap else beliefs.posterior
    result: Result = {
        "error": scores.error(posterior, drawn.truth),
        "information": scores.information(posterior, drawn.truth),
        "iterations": beliefs.iterations,
        "converged": beliefs.converged,
        "up_to_swap": up_to_swap,
    }
    if isinstance(model, Hidden):
        result["error_per_member"] = result["error"] / drawn.truth.mean()
        result["error_top_k"] = scores.error_top_k(posterior, drawn.truth)
    return result | _predictions(identity(point, ("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "iterations")))


@lru_cache(maxsize=4096)
def _predictions(given: Identity) -> Result:
    """At convergence, a run that breaks the symmetry is set against `error_broken`."""
    from sbmlimits.theory.evolution import Evolution, density_evolution, gaussian_evolution

    point = dict(given)
    (model, side), iterations = model_and_side(point), point.get("iterations")
    if why_unpredictable(model):
        return {}

    def error(evolution: Evolution) -> float:
        return evolution.error_reached if iterations is None else evolution.error

    tree = density_evolution(model, side, iterations)
    broken = iterations is None and not tree.stable
    return {
        "predicted_error": error(tree),
        "predicted_error_per_member": error(tree) / model.fraction if isinstance(model, Hidden) else None,
        "predicted_error_gaussian": (
            error(gaussian_evolution(model, side, iterations)) if isinstance(model, Symmetric | Hidden) else None
        ),
        "predicted_information": tree.information_broken if broken else tree.information,
        "predicted_converged": tree.converged,
        "error_broken": tree.error_broken,
    }


ANALYSIS = Analysis(
    caption="Belief propagation on sampled graphs (mean and standard error over replicates), "
    "beside density evolution at the same degree and in the Gaussian limit.",
    parameters=(
        *("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS),
        *("n", "replicates", "iterations", "field", "degree_corrected"),
    ),
    required=("model", "n"),
    defaults=lambda given: {"replicates": 1, "field": True, "degree_corrected": "degree_exponent" in given},
    columns={
        **dict.fromkeys(("error", "error_per_member", "error_top_k", "information"), float),
        **dict.fromkeys(("predicted_error", "predicted_error_gaussian", "predicted_information"), float),
        **dict.fromkeys(("predicted_error_per_member", "error_broken"), float),
        "iterations": int,
        **dict.fromkeys(("converged", "predicted_converged", "up_to_swap"), bool),
    },
    compute=compute,
    check=check_propagation,
    cost=propagation_cost,
    figures=("lines", "map"),
)
