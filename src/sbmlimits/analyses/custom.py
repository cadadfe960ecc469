"""A user's own analysis: a function of the study's keys that returns a dict of columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.errors import InputError
from sbmlimits.plotting.charts import Trace, lines_or_map, rows_as_curves
from sbmlimits.plotting.facets import Facets


def compute(point: Point) -> Result:
    """Columns that are arrays give the point a row for each of their entries."""
    function, arguments = point["function"], point["arguments"]
    asked = function.asked(point["offered"], only_by_name=("seed", "replicate"))
    returned = function(**{name: _as_list(value) for name, value in (arguments | asked).items()})
    if not hasattr(returned, "items") or not len(returned):
        raise InputError(f"{function.name} must return a dict of columns, such as {{'gap': 0.5}}, not {returned!r:.60}")
    result, lengths, keys = {}, set(), arguments | point["offered"]
    for name, value in returned.items():
        if not isinstance(name, str) or "." in name or name == "point":
            raise InputError(
                f"{function.name} returned the column {name!r}; a name is text without '.', and not 'point'"
            )
        array = _checked(value, f"{function.name} returned for '{name}'")
        if name in keys.keys() - {"seed"}:
            if not np.array_equal(array, keys[name]):
                raise InputError(
                    f"{function.name} returned the column '{name}', which is a key of the study; rename it"
                )
        elif array.ndim:
            result[f"table.{name}"] = array.tolist()
            lengths.add(len(array))
        else:
            result[name] = array.item()
    if len(lengths) > 1:
        raise InputError(f"{function.name} returned columns of different lengths, {sorted(lengths)}")
    return result


def _as_list(value: Any) -> Any:
    return list(map(_as_list, value)) if isinstance(value, tuple) else value


def _checked(value: Any, what: str) -> np.ndarray:
    array = np.asarray(value, object)
    plain = (bool, int, float, str, type(None), np.bool_, np.integer, np.floating)
    if array.ndim > 1 or isinstance(value, Mapping) or not all(isinstance(item, plain) for item in array.flat):
        found = f"an array of shape {array.shape}" if array.ndim > 1 else f"{value!r:.60}"
        raise InputError(f"{what} {found}; a column is a number, a flag, a text, or a flat list of them")
    if any(type(item) is int and abs(item) >= 2**63 for item in array.flat):
        raise InputError(f"{what} a whole number past 64 bits; return it as a float or as text")
    return np.array([item.item() if isinstance(item, np.generic) else item for item in array.flat], object).reshape(
        array.shape
    )


ANALYSIS = Analysis(
    caption="The results of your own function.",
    parameters=(),
    required=(),
    columns={},
    compute=compute,
    check=lambda point: None,
    cost=lambda point: Cost(0),
    figures=("lines", "map"),
)


def draw(facets: Facets) -> None:
    """The first numeric column. Where a point has several rows, the second against the first."""
    table = facets.table
    numeric = [name for name in table.select_dtypes(["number", "bool"]) if name not in facets.grid]
    within = [name for name in numeric if table.groupby("point")[name].nunique().max() > 1]
    if len(within) > 1 and facets.options.get("y", within[1]) in within[1:] and "x" not in facets.options:
        rows_as_curves(facets, within[0], facets.options.get("y", within[1]))
    elif numeric:
        lines_or_map(facets, [Trace(facets.options.get("y", numeric[0]), measured=True)])
    else:
        for _, (ax,) in facets.panels(facets.swept):
            facets.say_empty(ax, "no numeric column to draw")
