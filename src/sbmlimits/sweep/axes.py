"""From what a config says about one parameter to its sorted, distinct values."""

from decimal import Decimal
from typing import Any

from sbmlimits.errors import InputError, suggestion
from sbmlimits.parameters import Parameter

MAX_VALUES = 1_000_000
_DEPTH = {"vector": 1, "matrix": 2}
# Null among the values of these means "without".
_OPTIONAL = ("degree", "degree_exponent", "alpha", "side", "iterations", "groups_fixed")
_STEP = Parameter("step", "number", "", bounds="(]")
_COUNT = Parameter("count", "integer", "", 1, MAX_VALUES)
_LOG = Parameter("log", "flag", "")


def axis_values(parameter: Parameter, given: Any) -> tuple[Any, ...]:
    """The values of a single value, a list or a range. A vector or a matrix is one value; a list of them is an axis."""
    if isinstance(given, dict):
        items = _range(parameter, given)
    elif _depth(given) > _DEPTH.get(parameter.kind, 0):
        items = given
    else:
        items = [given]
    if not items:
        raise InputError(f"{parameter.name} is an empty list")
    without = (None,) if parameter.name in _OPTIONAL and None in items else ()
    values = list(dict.fromkeys(parameter.check(item) for item in items if item is not None or not without))
    # Figures number matrices, so those stay in the order given.
    return (*(values if parameter.kind in _DEPTH else sorted(values)), *without)


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _range(parameter: Parameter, given: dict[str, Any]) -> list[Any]:
    try:
        if parameter.kind not in ("number", "integer"):
            raise InputError("only a number can have a range")
        options = {str(key).lower(): value for key, value in given.items()}
        for key in options.keys() - {"from", "to", "step", "count", "log"}:
            raise InputError(f"unknown key '{key}'; {suggestion(key, ['from', 'to', 'step', 'count', 'log'])}")
        if not {"from", "to"} <= options.keys() or ("step" in options) == ("count" in options):
            raise InputError("it needs from, to, and either step or count")
        start, stop = parameter.check(options["from"]), parameter.check(options["to"])
        log = _LOG.check(options.get("log", False))
        if "count" in options:
            values = _counted(start, stop, _COUNT.check(options["count"]), log)
            return [round(value) for value in values] if parameter.kind == "integer" else values
        if log:
            raise InputError("log goes with count, not with step")
        return _stepped(start, stop, _STEP.check(options["step"]))
    except InputError as error:
        raise InputError(f"in the range of {parameter.name}, {error}") from None


def _stepped(start: float, stop: float, step: float) -> list[float]:
    """In decimal arithmetic, so that 0.1 + 0.2 is the 0.3 that a list would hold."""
    first, last, stride = (Decimal(repr(number)) for number in (*sorted((start, stop)), step))
    steps = (last - first) / stride
    if steps >= MAX_VALUES:
        raise InputError(f"step {step:g} gives {steps + 1:.3g} values; the limit is {MAX_VALUES:,}")
    if abs(steps - round(steps)) > 1e-6:
        raise InputError(
            f"step {step:g} does not lead from {start:g} to {stop:g}; both ends are included, so use count"
        )
    return [float(first + index * stride) for index in range(round(steps))] + [float(last)]


def _counted(start: float, stop: float, count: int, log: bool) -> list[float]:
    if log and min(start, stop) <= 0:
        raise InputError("log needs both ends above 0")
    if count == 1 and start != stop:
        raise InputError("count must be at least 2 to include both ends")
    start, stop = sorted((start, stop))
    shares = (index / (count - 1) for index in range(1, count - 1))
    inner = (start * (stop / start) ** share if log else start + (stop - start) * share for share in shares)
    return [start, *(float(f"{value:.14g}") for value in inner), stop]
