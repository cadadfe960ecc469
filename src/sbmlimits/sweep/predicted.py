"""What analyses by density evolution share."""

from sbmlimits.errors import InputError
from sbmlimits.sweep.analysis import Point
from sbmlimits.sweep.points import model_and_side
from sbmlimits.theory.channel import why_unpredictable


def check_predictable(point: Point) -> None:
    if reason := why_unpredictable(model_and_side(point)[0]):
        raise InputError(reason)


def evolution_seconds(point: Point) -> float:
    """Of one run of density evolution."""
    iterations = point.get("iterations", 40)
    if "degree" not in point and point["model"] != "blocks":
        return 3e-5 + 3e-7 * iterations
    return 1e-4 * iterations * (1 + point.get("degree", 0) ** 0.5 / 30)
