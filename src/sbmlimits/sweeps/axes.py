"""From what a config says about one parameter to its sorted, distinct values."""

import math
from contextlib import suppress
from decimal import Decimal
from typing import Any

from sbmlimits.errors import InputError, suggestion
from sbmlimits.formulas import is_formula, names_in
from sbmlimits.parameters import Parameter

MAX_VALUES = 1_000_000
_DEPTH = {"vector": 1, "pair": 1, "matrix": 2}
# Null among the values of these means "without".
_OPTIONAL = ("degree", "degree_exponent", "alpha", "side", "separation", "iterations", "groups_fixed")
_STEP = Parameter("step", "number", "", bounds="(]")
_COUNT = Parameter("count", "integer", "", 1, MAX_VALUES)
_LOG = Parameter("log", "flag", "")


class Unquoted(str):
    """A YAML scalar as it was typed, for its parameter to read."""


def as_axis(kind: str, given: Any) -> list[Any]:
    """The values in a list, or the one value. A vector or a matrix is one value, and a list of them an axis."""
    if not isinstance(given, list):
        return [given]
    whole_formulas = any(is_formula(item) and (kind == "matrix" or "[" in item) for item in given)
    return given if whole_formulas or _depth(given) > _DEPTH.get(kind, 0) else [given]


def axis_values(parameter: Parameter, given: Any) -> tuple[Any, ...]:
    """The values of a single value, a list or a range, and after them any formulas."""
    items = (
        _range(parameter, given)
        if isinstance(given, dict) and parameter.kind != "span"
        else as_axis(parameter.kind, given)
    )
    if not items:
        raise InputError(f"{parameter.name} is an empty list")
    without = (None,) if parameter.name in _OPTIONAL and None in items else ()
    items, formulas = (items, []) if parameter.kind in ("text", "flag", "pair", "span") else _without_formulas(items)
    values = list(dict.fromkeys(parameter.check(item) for item in items if item is not None or not without))
    # Figures number matrices, so those stay in the order given.
    return (*(values if parameter.kind in _DEPTH else sorted(values)), *formulas, *without)


def free_values(name: str, given: Any) -> tuple[Any, ...]:
    """As `axis_values`, for a name of the user's own. Its values keep the type that they were written with."""
    if isinstance(given, dict):
        items = _range(Parameter(name, "number", "", low=-math.inf), given)
        whole = all(type(_typed(name, value)) is not float for value in given.values())
        items = list(map(int, items)) if whole and all(item.is_integer() for item in items) else items
    else:
        items = given if isinstance(given, list) else [given]
    if not items:
        raise InputError(f"{name} is an empty list")
    items, formulas = _without_formulas(items)
    values = list(dict.fromkeys(_typed(name, item) for item in items))
    return (*(sorted(values) if all(type(value) in (int, float) for value in values) else values), *formulas)


def _typed(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_typed(name, item) for item in value)
    if isinstance(value, Unquoted):
        with suppress(ValueError):
            return int(value)
        with suppress(ValueError):
            number = float(value)
            value = int(number) if number.is_integer() and "." not in value and abs(number) < 2**53 else number
        if isinstance(value, str):
            return {"true": True, "false": False}.get(value.lower(), str(value))
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"{name} must not be NaN; leave a value out with null")
    if value is not None and not isinstance(value, str | int | float):
        raise InputError(f"{name} must hold numbers, text, true, false or lists of them, not {value!r:.60}")
    return value


def _without_formulas(items: list[Any]) -> tuple[list[Any], list[str]]:
    """The plain values and the formulas. A vector or a matrix with a formula in it becomes one formula."""

    def has_formula(value: Any) -> bool:
        return any(map(has_formula, value)) if isinstance(value, list) else is_formula(value)

    def written(value: Any) -> str:
        return f"[{', '.join(map(written, value))}]" if isinstance(value, list) else str(value).removeprefix("=")

    formulas = list(dict.fromkeys(f"={written(item)}" for item in items if has_formula(item)))
    for formula in formulas:
        names_in(formula)
    return [item for item in items if not has_formula(item)], formulas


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
