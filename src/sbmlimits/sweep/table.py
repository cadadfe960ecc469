"""Assembling a study's tables from the store."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sbmlimits import __version__
from sbmlimits.errors import InputError
from sbmlimits.parameters import PARAMETERS
from sbmlimits.sweep.store import Store
from sbmlimits.sweep.study import FORMAT_VERSION, Study

_TYPES = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "flag": pa.bool_(),
    "text": pa.string(),
    "vector": pa.list_(pa.float64()),
    "matrix": pa.list_(pa.list_(pa.float64())),
}


def provenance(study: Study) -> dict[str, Any]:
    """What made a table. Its `config`, saved as YAML, makes the same table again."""
    entry = {name: values[0] if len(values) == 1 else values for name, values in study.grid.items()}
    if entry.pop("replicate", None) is not None:
        entry["replicates"] = len(study.grid["replicate"])
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "seed": study.seed,
        "config": {"seed": study.seed, "studies": {study.name: {"analysis": study.analysis_name, **entry}}},
        "files": study.files,
        "libraries": study.libraries,
        "store": study.store_name,
    }


def build_tables(study: Study) -> dict[str, pa.Table]:
    """Each of the study's tables by name. Every row carries its point's parameters and key."""
    stored = Store(study.store_name).read(study.keys)
    if stored is None or len(stored) < study.size:
        raise InputError("some points went missing from the store during the run; run the same command again")
    positions = np.unravel_index(np.arange(study.size), [len(values) for values in study.grid.values()])
    parameters = {
        name: pa.array(values, _TYPES[PARAMETERS[name].kind] if name in PARAMETERS else pa.int64()).take(position)
        for (name, values), position in zip(study.grid.items(), positions, strict=True)
    }
    scalars = {name: stored[name] for name in study.analysis.columns if "." not in name}
    made = json.dumps(provenance(study))
    tables = {}
    for name in study.analysis.tables:
        per_point = pa.table(parameters | (scalars if name == "table" else {}) | {"point": stored["point"]})
        table = _with_arrays(per_point, stored, f"{name}.")
        # pandas shows the second key as DataFrame.attrs.
        if len(table):
            tables[name] = table.replace_schema_metadata({"sbmlimits": made, "PANDAS_ATTRS": made})
    return tables


def _with_arrays(per_point: pa.Table, stored: pa.Table, prefix: str) -> pa.Table:
    """`per_point` with a row for each element of the arrays under `prefix`, the first of which sets the length."""
    arrays = {name.removeprefix(prefix): stored[name] for name in stored.column_names if name.startswith(prefix)}
    if not arrays:
        return per_point
    lengths = pc.list_value_length(next(iter(arrays.values()))).fill_null(0).to_numpy()
    table = per_point.take(np.repeat(np.arange(len(lengths)), lengths))
    for name, lists in arrays.items():
        present = np.repeat(pc.is_valid(lists).to_numpy(), lengths)
        values = pc.list_flatten(lists).take(pa.array(np.cumsum(present) - 1, mask=~present))
        table = table.add_column(table.num_columns - 1, name, values)
    return table
