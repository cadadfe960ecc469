"""Freeing stored points."""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sbmlimits.errors import InputError
from sbmlimits.pipeline.lock import lock_folder
from sbmlimits.pipeline.spec import read_spec
from sbmlimits.sweep.folders import OUTDATED, RESULTS, RUNS, STATE, STORE, UNFINISHED
from sbmlimits.sweep.store import Store
from sbmlimits.sweep.study import Study


@dataclass(frozen=True)
class Cleaned:
    points_kept: int
    bytes_freed: int
    unfinished: list[str]


def clean() -> Cleaned:
    """Keep the points behind the tables under results/, of every config, in one part per store; delete the rest.

    A study that failed or was stopped keeps its points and its former results while its folder under results/ exists.
    """
    if not STATE.is_dir():
        return Cleaned(0, 0, [])
    with lock_folder():
        published, before, kept = _published_points(), _size(STATE), 0
        unfinished = [
            path.parent.name for path in OUTDATED.glob(f"*/{UNFINISHED}") if (RESULTS / path.parent.name).exists()
        ]
        for spec in (read_spec(OUTDATED / name / UNFINISHED) for name in unfinished):
            published[spec["store"]].update(Study.thaw(spec["study"]).keys)
        for folder in STORE.glob("*/"):
            store, old = Store(folder.name), list(folder.iterdir())
            rows = store.read(list(published[folder.name]))
            if rows is None:
                shutil.rmtree(folder)
                continue
            store.append(rows)
            kept += len(rows)
            for path in old:
                path.unlink()
        for folder in (RUNS, *(path for path in OUTDATED.glob("*") if path.name not in unfinished)):
            shutil.rmtree(folder, ignore_errors=True)
        return Cleaned(kept, max(before - _size(STATE), 0), sorted(unfinished))


def _published_points() -> dict[str, set[str]]:
    points: dict[str, set[str]] = defaultdict(set)
    for path in (stamp.with_name("table.parquet") for stamp in RESULTS.glob("*/.table.json")):
        if not path.exists():
            continue
        try:
            with pq.ParquetFile(path) as file:
                store = json.loads(file.schema_arrow.metadata[b"sbmlimits"])["store"]
                points[store].update(file.read(["point"])["point"].unique().to_pylist())
        except (pa.ArrowException, OSError, KeyError, TypeError):
            raise InputError(f"{path} is damaged, so nothing was freed; run its config again, or delete it") from None
    return points


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
