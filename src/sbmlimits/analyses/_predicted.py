"""What analyses by density evolution share."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from sbmlimits.analyses._points import Identity, identity, model_and_side
from sbmlimits.analyses.base import Point
from sbmlimits.errors import InputError
from sbmlimits.models import build_model, build_side
from sbmlimits.parameters import SIDE_PARAMETERS
from sbmlimits.plotting.charts import Mark
from sbmlimits.plotting.facets import Choice, Facets
from sbmlimits.plotting.labels import symbol
from sbmlimits.theory.solver import check_solvable
lazy from sbmlimits.theory.transition import Thresholds


def check_predictable(point: Point) -> None:
    check_solvable(*model_and_side(point), point.get("n"))


def evolution_seconds(point: Point) -> float:
    """Of one run of density evolution."""
    iterations = point.get("iterations", 40)
    groups = len(point["sizes"]) if "sizes" in point else point.get("groups", 2)
    finite = "degree" in point or point["model"] == "blocks"
    if finite and (groups > 2 or "degree_exponent" in point or point.get("directed")):
        return 5e-4 * iterations * groups * (1 + point.get("degree", 10) / 50)
    if groups > 2:
        return 5e-4 * iterations
    if not finite:
        return 3e-5 + 3e-7 * iterations
    return 1e-4 * iterations * (1 + point.get("degree", 0) ** 0.5 / 30)


def draw_thresholds(facets: Facets) -> Callable[[Choice, str], list[Mark]]:
    """What finds the thresholds that a series crosses along an axis."""

    def along(choice: Choice, x: str) -> list[Mark]:
        if facets.grid["model"] != ("hidden",):
            return _kesten_stigum(facets, choice, x)
        first, last = (facets.point(choice, {x: facets.grid[x][end]}) for end in (0, -1))
        if x != "lambda" or hidden_setting(first) != hidden_setting(last):
            return []
        found = hidden_thresholds(hidden_setting(first))
        return [Mark(found.bp, symbol("lambda_bp"), "--"), Mark(found.it, symbol("lambda_it"), "-.")]

    return along


def hidden_setting(point: Point) -> Identity:
    return identity(point, ("fraction", "degree", *SIDE_PARAMETERS))


@lru_cache(maxsize=4096)
def hidden_thresholds(given: Identity) -> Thresholds:
    from sbmlimits.theory.transition import thresholds

    point = dict(given)
    return thresholds(point["fraction"], build_side(point, 2), point.get("degree"))


def _kesten_stigum(facets: Facets, choice: Choice, x: str) -> list[Mark]:
    """Where the ratio passes 1, if the classes have equal degrees: otherwise those already tell them apart."""
    values, ratios = [], []
    for value in facets.fine_values(choice, x):
        with suppress(InputError):  # as between two even numbers of groups
            model = build_model(point := facets.point(choice, {x: value}))
            if not model.has_equal_degrees:
                return []
            ratios.append(model.kesten_stigum(point.get("n")))
            values.append(value)
    crossings = np.flatnonzero(np.diff(np.greater(ratios, 1)))
    places = (
        values[at] + (values[at + 1] - values[at]) * (1 - ratios[at]) / (ratios[at + 1] - ratios[at])
        for at in crossings
    )
    return [Mark(place, "Kesten-Stigum bound", "--") for place in places]
