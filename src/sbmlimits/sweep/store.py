"""The append-only store of computed points: a folder of parquet parts for each version of an analysis's code."""

import sys
import time
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sbmlimits.atomic import replacing
from sbmlimits.sweep.analysis import Analysis, Result
from sbmlimits.sweep.folders import STORE

_TYPES = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.string()}


def schema_of(analysis: Analysis) -> pa.Schema:
    """One row per point: its key, then its results, arrays as lists."""
    results = [
        (name, pa.list_(_TYPES[kind]) if "." in name else _TYPES[kind]) for name, kind in analysis.columns.items()
    ]
    return pa.schema([("point", pa.string()), *results])


def as_rows(results: Sequence[Result], schema: pa.Schema) -> pa.Table:
    """NaN becomes null, so that "none" has one spelling."""
    columns = [
        pa.array([result.get(column.name) for result in results], column.type, from_pandas=True) for column in schema
    ]
    return pa.table(columns, schema=schema)


def write_parquet(table: pa.Table, path: Path) -> None:
    with replacing(path) as temporary:
        pq.write_table(table, temporary, write_page_checksum=True)


class Store:
    """Parts are written whole and never changed, so any number of jobs can share the store and be killed at will."""

    def __init__(self, name: str) -> None:
        self.folder = STORE / name

    def parts(self) -> list[Path]:
        """Newest first, so that a forced recomputation wins."""
        return sorted(self.folder.glob("part-*.parquet"), reverse=True)

    def append(self, rows: pa.Table) -> None:
        write_parquet(rows, self.folder / f"part-{time.time_ns():020}-{uuid.uuid4().hex[:8]}.parquet")

    def held(self, keys: Iterable[str]) -> set[str]:
        """Those of the keys whose rows are stored and can be read."""
        rows = self.read(keys)
        return set() if rows is None else set(rows["point"].to_pylist())

    def read(self, keys: Iterable[str]) -> pa.Table | None:
        """The rows of those keys that are stored, in the order of `keys`; None if there are none.

        A damaged part counts as absent, so its points are computed again.
        """
        # Testing every part against a long list would cost parts x keys, so all parts' keys are tested at once.
        listed = {path: rows["point"] for path in self.parts() if (rows := _read_part(path, ["point"])) is not None}
        if not listed:
            return None
        wanted = pa.array(keys, pa.string())
        hits = pc.is_in(pa.concat_arrays([points.combine_chunks() for points in listed.values()]), wanted)
        found, start = [], 0
        for path, points in listed.items():
            mask, start = hits.slice(start, len(points)), start + len(points)
            if mask.true_count and (rows := _read_part(path, None)) is not None:
                found.append(rows.filter(mask))
        if not found:
            return None
        table = pa.concat_tables(found)
        return table.take(pc.index_in(wanted, table["point"].combine_chunks()).drop_null())


def _read_part(path: Path, columns: list[str] | None) -> pa.Table | None:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
            return file.read(columns, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        print(f"sbmlimits: ignoring {path}, which cannot be read ({str(error).splitlines()[0]})", file=sys.stderr)
        return None
