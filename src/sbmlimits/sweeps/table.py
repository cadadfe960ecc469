"""Assembling a study's tables from the store."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sbmlimits.errors import InputError
from sbmlimits.formulas import is_formula
from sbmlimits.sweeps.axes import as_axis
from sbmlimits.sweeps.store import Store
from sbmlimits.sweeps.study import Study, tuples
from sbmlimits.version import __version__

FORMAT_VERSION = 2
_TYPES = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "flag": pa.bool_(),
    "text": pa.string(),
    "pair": pa.list_(pa.string()),
    "vector": pa.list_(pa.float64()),
    "matrix": pa.list_(pa.list_(pa.float64())),
}


def provenance(study: Study) -> dict[str, Any]:
    """What made a table. Its `config`, saved as YAML, makes the same table again."""
    entry: dict[str, Any] = {"analysis": study.analysis_name, **({"vary": {}} if study.vary else {})}
    for name, values in study.grid.items():
        alone = len(values) == 1 and (study.parameter(name) or not isinstance(values[0], tuple))
        if name == "replicate":
            entry["replicates"] = len(values)
        else:
            (entry["vary"] if name in study.vary else entry)[name] = values[0] if alone else values
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "seed": study.seed,
        "config": {"seed": study.seed, "studies": {study.name: entry}},
        "files": study.files,
        "libraries": study.libraries,
        "store": study.store_name,
    }


def recorded_study(made: dict[str, Any]) -> Study:
    """The study behind `provenance`, in any format version. It needs neither its files nor the user's code."""
    if made["format_version"] > FORMAT_VERSION:
        raise InputError(f"it has format version {made['format_version']}, from a later sbmlimits; upgrade to open it")
    ((name, entry),) = made["config"]["studies"].items()
    keys = dict(entry)
    analysis, vary, replicates = keys.pop("analysis"), keys.pop("vary", {}), keys.pop("replicates", None)
    study = Study(name, analysis, {}, made["seed"], made["files"], vary=tuple(vary))
    for key, given in (vary | keys).items():
        study.grid[key] = tuples(as_axis(getattr(study.parameter(key), "kind", ""), given))
    if replicates:
        study.grid["replicate"] = tuple(range(replicates))
    return study


def build_tables(study: Study, store: Store, names: Iterable[str] | None = None) -> dict[str, pa.Table]:
    """The study's tables by name (default: all). Every row carries its point's parameters and key."""
    stored = store.read(study.keys)
    if stored is None or len(stored) < study.size:
        raise InputError("some points went missing from the store during the run; run the same command again")
    parameters = _parameter_columns(study)
    scalars = {name: stored[name] for name in stored.column_names if "." not in name and name != "point"}
    for name in (name for name in scalars if f"table.{name}" in stored.column_names):
        raise InputError(
            f"the result '{name}' is an array at some points and one value at others; return an array at all"
        )
    made = json.dumps(provenance(study))
    tables = {}
    for name in names or study.tables:
        per_point = pa.table(parameters | (scalars if name == "table" else {}) | {"point": study.point_names})
        # pandas shows the second key as DataFrame.attrs.
        metadata = {"sbmlimits": made, "PANDAS_ATTRS": made}
        tables[name] = _with_arrays(per_point, stored, f"{name}.").replace_schema_metadata(metadata)
    return tables


def _parameter_columns(study: Study) -> dict[str, pa.Array]:
    def typed(name: str, values: Sequence[Any]) -> pa.Array:
        try:
            return pa.array(values, _TYPES.get(getattr(study.parameter(name), "kind", "")))
        except pa.ArrowException, OverflowError:  # a key of the user's own, with both numbers and text
            return pa.array([None if value is None else str(value) for value in values])

    worked_out = [*study.formulas, *(name for name in study.analysis.follows if None in study.grid[name])]
    points = list(study.points()) if worked_out else []
    positions = np.indices([len(values) for values in study.grid.values()]).reshape(len(study.grid), study.size)
    return {
        name: typed(name, [None if is_formula(point.get(name)) else point.get(name) for point in points])
        if name in worked_out
        else typed(name, values).take(at)
        for (name, values), at in zip(study.grid.items(), positions, strict=True)
    }


def _with_arrays(per_point: pa.Table, stored: pa.Table, prefix: str) -> pa.Table:
    """`per_point` with a row for each element of the arrays under `prefix`."""
    arrays = {name.removeprefix(prefix): stored[name] for name in stored.column_names if name.startswith(prefix)}
    if not arrays:
        return per_point
    lengths = np.max([pc.list_value_length(lists).fill_null(0).to_numpy() for lists in arrays.values()], axis=0)
    if prefix == "table.":  # no point may vanish from the main table
        lengths = np.maximum(lengths, 1)
    table = per_point.take(np.repeat(np.arange(len(lengths)), lengths))
    for name, lists in arrays.items():
        present = np.repeat(pc.list_value_length(lists).fill_null(0).to_numpy() > 0, lengths)
        values = pc.list_flatten(lists).take(pa.array(np.cumsum(present) - 1, mask=~present))
        table = table.add_column(table.num_columns - 1, name, values)
    return table
