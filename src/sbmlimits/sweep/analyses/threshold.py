"""The hidden community's thresholds in lambda or, given lambda and no alpha, in alpha."""

from functools import lru_cache
from typing import TYPE_CHECKING

from sbmlimits.errors import InputError
from sbmlimits.parameters import SIDE_PARAMETERS
from sbmlimits.side import build_side
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result
from sbmlimits.sweep.points import Identity, identity

if TYPE_CHECKING:
    from sbmlimits.theory.transition import Thresholds


def _seeks_alpha(point: Point) -> bool:
    return "lambda" in point and "alpha" not in point and "side" not in point


@lru_cache(maxsize=4096)
def _thresholds(given: Identity) -> "Thresholds":
    from sbmlimits.theory.transition import thresholds

    point = dict(given)
    return thresholds(point["fraction"], build_side(point, 2), point.get("degree"))


def compute(point: Point) -> Result:
    from sbmlimits.theory.transition import alpha_bp, critical_point

    fraction, epsilon, degree = point["fraction"], point.get("epsilon", 1.0), point.get("degree")
    result: Result = {"has_transition": False}
    if degree is None and "side" not in point:
        result["alpha_critical"], result["lambda_critical"] = critical_point(fraction, epsilon) or (None, None)
    if _seeks_alpha(point):
        result["alpha_bp"] = alpha_bp(point["lambda"], fraction, epsilon, degree)
        if result["alpha_bp"] is None:  # easy with any labels, or past the end of the transition
            unlabelled = _thresholds(identity(point, ("fraction", "degree")))
            return result | {"phase": "easy" if unlabelled.phase(point["lambda"]) == "easy" else "smooth"}
        point = {**point, "alpha": result["alpha_bp"]}
    found = _thresholds(identity(point, ("fraction", "degree", *SIDE_PARAMETERS)))
    if "lambda" in point and "alpha_bp" not in result:
        result["phase"] = found.phase(point["lambda"])
    lambdas = {"lambda_bp": found.bp, "lambda_it": found.it, "lambda_dynamic": found.dynamic}
    return result | lambdas | {"has_transition": found.has_transition}


def check_hidden(point: Point) -> None:
    if point["model"] != "hidden":
        raise InputError("model must be hidden: only the hidden community has these thresholds")
    if not _seeks_alpha(point):
        build_side(point, 2)


def cost(point: Point) -> Cost:
    once = 1e-3 if point.get("degree") is None else 0.4 + point["degree"] ** 0.5 / 100
    return Cost(once * (8 if _seeks_alpha(point) else 1))


ANALYSIS = Analysis(
    caption="Thresholds of the hidden community. Above lambda_bp belief propagation reaches the low-error branch; "
    "down to lambda_it that branch is optimal but out of its reach; below, no algorithm reaches it.",
    parameters=("model", "lambda", "fraction", "degree", *SIDE_PARAMETERS),
    required=("fraction",),
    defaults=lambda given: {"model": "hidden"},
    columns={
        "has_transition": bool,
        **dict.fromkeys(("lambda_bp", "lambda_it", "lambda_dynamic", "alpha_bp"), float),
        **dict.fromkeys(("alpha_critical", "lambda_critical"), float),
        "phase": str,
    },
    compute=compute,
    check=check_hidden,
    cost=cost,
)
