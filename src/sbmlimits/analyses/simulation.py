"""Algorithms on sampled graphs, beside what density evolution predicts."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from sbmlimits.analyses._points import Identity, identity, model_and_side
from sbmlimits.analyses._predicted import draw_thresholds, evolution_seconds
from sbmlimits.analyses._sampled import algorithm_seed, check_propagation, propagation_cost, sample_at
from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.errors import InputError
from sbmlimits.models import Hidden, Symmetric, Unequal, build_model
from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
from sbmlimits.plotting.charts import Trace, is_shared, lines_or_map
from sbmlimits.plotting.facets import Facets
from sbmlimits.theory.solver import check_solvable
lazy from sbmlimits.graphs.sampling import Sample
lazy from sbmlimits.inference import baselines, scores
lazy from sbmlimits.inference.bp.propagation import belief_propagation
lazy from sbmlimits.theory.evolution import Evolution, density_evolution


def compute(point: Point) -> Result:
    drawn = sample_at(point)
    posterior, result = _run_other(point, drawn) if "algorithm" in point else _run_propagation(point, drawn)
    result.setdefault("iterations", point.get("iterations"))  # the prediction goes by it, whichever algorithm ran
    unlabelled = drawn.side is None or not drawn.side.informative
    result["up_to_swap"] = unlabelled or drawn.model.has_unnamed_classes(drawn.side)
    best_named = scores.aligned(posterior, drawn.truth)
    result["error_up_to_swap"] = scores.error(best_named, drawn.truth)
    posterior = best_named if result["up_to_swap"] else posterior
    result["error"] = scores.error(posterior, drawn.truth)
    result["overlap"] = drawn.model.overlap(result["error"])
    result.setdefault("information", scores.information(posterior, drawn.truth))
    if isinstance(drawn.model, Hidden):
        result["error_per_member"] = result["error"] / drawn.truth.mean()
        result["error_top_k"] = scores.error_top_k(posterior, drawn.truth)
    return result | predictions(point)


def _run_propagation(point: Point, drawn: Sample) -> tuple[np.ndarray, Result]:
    options: Result = {name: point.get(name) for name in ("iterations", "field", "degree_corrected")}
    beliefs = belief_propagation(
        drawn.graph, drawn.observed, drawn.model, drawn.side, seed=algorithm_seed(point), **options
    )
    return beliefs.posterior, {"iterations": beliefs.iterations, "converged": beliefs.converged}


def _run_other(point: Point, drawn: Sample) -> tuple[np.ndarray, Result]:
    """A baseline or a user's function. It gets copies, since the next algorithm is to see the same graph."""
    algorithm, given = point["algorithm"], deepcopy(replace(drawn, graph=drawn.graph.changed()))
    function = algorithm if callable(algorithm) else getattr(baselines, algorithm)
    more = algorithm.asked(point["offered"], only_by_name=("iterations",)) if callable(algorithm) else {}
    answer = function(given.graph, given.observed, given.model, given.side, algorithm_seed(point) % 2**32, **more)
    answer = _checked_answer(getattr(answer, "posterior", answer), str(getattr(algorithm, "name", algorithm)), drawn)
    if answer.ndim == 2:
        return answer / answer.sum(axis=1, keepdims=True), {}
    # As beliefs, bare classes would be sure and sometimes wrong, and so score no information at all.
    return np.eye(drawn.model.groups)[answer], {"information": scores.mutual_information(answer, drawn.truth)}


def _checked_answer(answer: Any, name: str, drawn: Sample) -> np.ndarray:
    n, groups = drawn.graph.n_nodes, drawn.model.groups
    if hasattr(answer, "reindex") and len(answer) == n:
        answer = answer.reindex(drawn.graph.nodes)
    try:
        array = np.asarray(answer, float)
    except TypeError, ValueError:
        array = np.zeros(())
    if array.shape not in ((n,), (n, groups)):
        found = f"an array of shape {array.shape}" if array.ndim else f"{answer!r:.60}"
        raise InputError(
            f"{name} returned {found}; an algorithm returns a class for each node, of shape ({n},), "
            f"or probabilities, of shape ({n}, {groups})"
        )
    if array.ndim == 1:
        for node in np.flatnonzero(~np.isin(array, range(groups))):
            raise InputError(f"{name} returned {array[node]:g} for node {node}; the classes are 0 to {groups - 1}")
        return array.astype(int)
    for node in np.flatnonzero(~((array >= 0).all(axis=1) & (np.abs(array.sum(axis=1) - 1) < 1e-2))):
        raise InputError(f"{name} returned {array[node]} for node {node}; probabilities are at least 0 and sum to 1")
    return array


def predictions(point: Point) -> Result:
    """For belief propagation, whichever algorithm ran. There is none for a run that misreads informative degrees."""
    model, heavy = build_model(point), _is_heavy(point)
    if point.get("degree_corrected", heavy) != heavy and not model.has_equal_degrees:
        return {}
    return _predictions(_setting(point))


def _setting(point: Point) -> Identity:
    """All that a prediction depends on."""
    return identity(point, ("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "iterations", *["n"] * _is_heavy(point)))


def _is_heavy(point: Point) -> bool:
    return point.get("degree_exponent") is not None


@lru_cache(maxsize=4096)
def _predictions(given: Identity) -> Result:
    """At convergence, a run that breaks the symmetry is set against `error_broken`."""
    point = dict(given)
    (model, side), iterations = model_and_side(point), point.get("iterations")
    try:
        check_solvable(model, side, point.get("n"))
    except InputError:  # past the limits of theory, a graph can still be simulated
        return {}

    def error(evolution: Evolution) -> float:
        return evolution.error_reached if iterations is None else evolution.error

    found = density_evolution(model, side, iterations, n=point.get("n"))
    broken = iterations is None and not found.stable
    limit = build_model(point | {"degree": None}) if isinstance(model, Symmetric | Hidden | Unequal) else None
    return {
        "predicted_error": error(found),
        "predicted_standard_error": found.standard_error,
        "predicted_overlap": model.overlap(error(found)),
        "predicted_error_per_member": error(found) / model.fraction if isinstance(model, Hidden) else None,
        "predicted_error_gaussian": limit and error(density_evolution(limit, side, iterations)),
        "predicted_information": found.information_broken if broken else found.information,
        "predicted_converged": found.converged,
        "error_broken": found.error_broken,
    }


def _usual_correction(given: Mapping[str, tuple[Any, ...]]) -> bool | None:
    """What `_is_heavy` says of every point, or None where that differs."""
    kinds = {exponent is not None for exponent in given.get("degree_exponent", [None])}
    return kinds.pop() if len(kinds) == 1 else None


def cost(point: Point) -> Cost:
    """Other algorithms use one thread, and hold a copy of the graph and a matrix of it."""
    usual = propagation_cost(point)
    usual = replace(usual, seconds=usual.seconds + (0 if point["replicate"] else evolution_seconds(point)))
    return Cost(2 * usual.seconds, 2 * usual.memory_mb) if "algorithm" in point else usual


ANALYSIS = Analysis(
    caption="Recovery on sampled graphs (mean and standard error over replicates), "
    "beside what density evolution predicts for belief propagation.",
    parameters=(
        *("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS),
        *("n", "algorithm", "replicates", "iterations", "field", "degree_corrected"),
    ),
    required=("model", "n"),
    defaults=lambda given: {"replicates": 1, "field": True, "degree_corrected": _usual_correction(given)},
    follows={"degree_corrected": _is_heavy},
    columns={
        **dict.fromkeys(("error", "error_up_to_swap", "error_per_member", "error_top_k", "information"), float),
        **dict.fromkeys(("predicted_error", "predicted_error_gaussian", "predicted_information"), float),
        **dict.fromkeys(("predicted_error_per_member", "error_broken"), float),
        **dict.fromkeys(("overlap", "predicted_overlap", "predicted_standard_error"), float),
        "iterations": int,
        **dict.fromkeys(("converged", "predicted_converged", "up_to_swap"), bool),
    },
    compute=compute,
    check=check_propagation,
    cost=cost,
    figures=("lines", "map"),
)


def draw(facets: Facets) -> None:
    y, compared = facets.options.get("y", "error"), facets.grid.get("algorithm", ("bp",)) != ("bp",)

    def predicted(column: str, label: str = "", line: str = "-") -> Trace:
        label = label or ("predicted for BP" if "algorithm" in facets.grid else "predicted")
        return Trace(column, label, line, between=lambda point: predictions(point).get(column), same_along="algorithm")

    beside = {
        "error": [
            *([] if compared else [Trace("error_top_k", "simulated, $K$ largest", "", measured=True, hollow=True)]),
            predicted("predicted_error"),
            *([] if compared else [predicted("predicted_error_gaussian", "Gaussian limit", ":")]),
        ],
        "error_up_to_swap": [predicted("predicted_error")],
        "error_per_member": [predicted("predicted_error_per_member")],
        "overlap": [predicted("predicted_overlap")],
        "information": [predicted("predicted_information")],
    }.get(y, [])
    if y == "error" and "iterations" in facets.grid:
        beside.append(predicted("error_broken", "limit after breaking\nthe symmetry", "-."))
    if compared and y in ("error", "error_up_to_swap", "overlap") and "iterations" not in facets.grid:
        beside += _optimum(facets, y == "overlap")
    if facets.table["up_to_swap"].any():
        facets.notes.append("up to a swap where labels say nothing")
    if "algorithm" in facets.swept and facets.options.get("x") != "algorithm" and len(facets.swept) > 1:
        facets.options = {"series": "algorithm", **facets.options}
    # Markers are joined only where no prediction of their own runs through them.
    followed = bool(beside) and facets.has("predicted_error") and not compared
    joined = not followed or is_shared(facets, "predicted_error", facets.pick_x())
    simulated = Trace(y, "simulated", "-" if joined else "", measured=True)
    lines_or_map(facets, [simulated, *beside], thresholds=draw_thresholds(facets))


def _optimum(facets: Facets, as_overlap: bool) -> list[Trace]:
    """The best that any algorithm can do, if the grid has a hard phase. Elsewhere that is the prediction for BP."""
    from sbmlimits.theory.phases import phase

    @cache
    def best(setting: Identity) -> tuple[float, bool]:
        model, side = model_and_side(dict(setting))
        found = phase(model, side, dict(setting).get("n"))
        return model.overlap(found.best.error_reached) if as_overlap else found.best.error_reached, found.name == "hard"

    if facets.table["predicted_error"].isna().any():
        return []
    values, hard = zip(*(best(_setting(point)) for point in facets.points()), strict=True)
    if not any(hard):
        facets.notes.append("BP is optimal at these points")
        return []
    facets.table["optimum"] = values
    return [Trace("optimum", "best possible", ":", between=lambda at: best(_setting(at))[0], same_along="algorithm")]
