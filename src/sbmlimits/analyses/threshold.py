"""Thresholds `along` any parameter; without it, the hidden community's in lambda or, given lambda alone, in alpha."""

from typing import Any

from sbmlimits.analyses._points import identity, model_and_side
from sbmlimits.analyses._predicted import check_predictable, evolution_seconds, hidden_setting, hidden_thresholds
from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.errors import InputError, located, suggestion
from sbmlimits.formulas import evaluate, in_order, is_formula, names_in
from sbmlimits.models import build_model, build_side, features_of
from sbmlimits.parameters import MODEL_PARAMETERS, PARAMETERS, SIDE_PARAMETERS, read_span
from sbmlimits.plotting.charts import Trace, line_chart
from sbmlimits.plotting.facets import Facets
from sbmlimits.plotting.labels import symbol
from sbmlimits.plotting.phase_diagram import phase_diagram
lazy from sbmlimits.theory.phases import thresholds_along
lazy from sbmlimits.theory.transition import alpha_bp, critical_point


def _seeks_alpha(point: Point) -> bool:
    return "lambda" in point and "alpha" not in point and "side" not in point


def _at(point: Point, x: float) -> dict[str, Any]:
    """The point with x for the parameter that `along` names, and the formulas in it worked out."""
    values = {**point, read_span(point["along"])[0]: x}
    for name in in_order({name: names_in(value) for name, value in values.items() if is_formula(value)}):
        value = evaluate(values[name], values)
        values[name] = PARAMETERS[name].check(value) if name in PARAMETERS else value
    return values


def _along(point: Point) -> Result:
    found = thresholds_along(lambda x: model_and_side(_at(point, x)), *read_span(point["along"])[1:], n=point.get("n"))
    return {name: getattr(found, name) for name in ("has_transition", "bp", "it", "dynamic", "continuous", "rising")}


def compute(point: Point) -> Result:
    if "along" in point:
        return _along(point)
    fraction, epsilon, degree = point["fraction"], point.get("epsilon", 1.0), point.get("degree")
    separation = point.get("separation")
    result: Result = {"has_transition": False}
    if degree is None and "side" not in point:
        result["alpha_critical"], result["lambda_critical"] = critical_point(fraction, epsilon, separation) or (
            None,
            None,
        )
    if _seeks_alpha(point):
        result["alpha_bp"] = alpha_bp(point["lambda"], fraction, epsilon, degree, features_of(separation, 2))
        if result["alpha_bp"] is None:  # easy with any labels, or past the end of the transition
            unlabelled = hidden_thresholds(identity(point, ("fraction", "degree", "separation")))
            return result | {"phase": "easy" if unlabelled.phase(point["lambda"]) == "easy" else "smooth"}
        point = {**point, "alpha": result["alpha_bp"]}
    found = hidden_thresholds(hidden_setting(point))
    if "lambda" in point and "alpha_bp" not in result:
        result["phase"] = found.phase(point["lambda"])
    lambdas = {"lambda_bp": found.bp, "lambda_it": found.it, "lambda_dynamic": found.dynamic}
    return result | lambdas | {"has_transition": found.has_transition}


def check(point: Point) -> None:
    if "along" in point:
        name, *ends = read_span(point["along"])
        read = {read for value in point.values() if is_formula(value) for read in names_in(value)}
        if name not in (*MODEL_PARAMETERS, *SIDE_PARAMETERS, *read):
            raise InputError(
                f"along: nothing depends on '{name}'; {suggestion(name, MODEL_PARAMETERS + SIDE_PARAMETERS)}"
            )
        for end in ends:
            with located(f"at {name} {end:g}"):
                check_predictable(_at(point, end))
        return
    if point["model"] != "hidden":
        raise InputError(
            f"the {point['model']} model needs along, a parameter and its range, as in {{degree: [10, 18]}}"
        )
    build_model({"lambda": 1, **point})
    if not _seeks_alpha(point):
        build_side(point, 2)


def cost(point: Point) -> Cost:
    if "along" in point:
        return Cost(0.1 + 100 * evolution_seconds(_at(point, read_span(point["along"])[2])))
    once = 1e-3 if point.get("degree") is None else 0.4 + point["degree"] ** 0.5 / 100
    return Cost(once * (8 if _seeks_alpha(point) else 1))


ANALYSIS = Analysis(
    caption="Thresholds. Past the BP one, belief propagation reaches the low-error branch; between that and the "
    "information-theoretic one the branch is optimal but out of its reach; short of both, no algorithm reaches it.",
    parameters=("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "n", "along"),
    required=(),
    defaults=lambda given: {"model": "hidden"},
    columns={
        "has_transition": bool,
        **dict.fromkeys(("lambda_bp", "lambda_it", "lambda_dynamic", "alpha_bp"), float),
        **dict.fromkeys(("alpha_critical", "lambda_critical"), float),
        "phase": str,
        **dict.fromkeys(("dynamic", "it", "bp"), float),
        **dict.fromkeys(("continuous", "rising"), bool),
    },
    compute=compute,
    check=check,
    cost=cost,
)


def draw(facets: Facets) -> None:
    along = read_span(facets.grid["along"][0])[0] if "along" in facets.grid else None
    seeks_alpha = not along and "lambda" in facets.grid and not {"alpha", "side"} & facets.grid.keys()
    unused = not along and not seeks_alpha and "lambda" not in map(facets.options.get, ("x", "series"))
    if unused and "lambda" in facets.swept:
        facets.hold("lambda")  # the boundaries are the same at every lambda
    x, y = facets.pick_x(), along or "lambda"
    boundaries = [
        Trace(name, words, line) if along else Trace(f"lambda_{name}", symbol(f"lambda_{name}"), line)
        for name, words, line in (
            ("bp", "BP threshold", "-"),
            ("it", "IT threshold", "--"),
            ("dynamic", "dynamic", ":"),
        )
    ]
    if "y" in facets.options or seeks_alpha:
        line_chart(facets, [[Trace(facets.options.get("y", "alpha_bp"))]], x, empty="no transition")
    elif x is None or x == y or not facets.is_numeric(x) or "series" in facets.options or len(facets.grid[x]) < 4:
        line_chart(facets, [boundaries], x, empty="no transition", y_label=facets.axis_label(y))
    else:
        for panel, (ax,) in facets.panels([x], as_series=False):
            phase_diagram(facets, ax, facets.rows(panel), x, y, boundaries)
