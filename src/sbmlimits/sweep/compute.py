"""Computing a batch of points into the store."""

import gc
import sys
import time
from collections.abc import Sequence

from sbmlimits.errors import InputError
from sbmlimits.sweep.analysis import Result
from sbmlimits.sweep.store import Store, as_rows, schema_of
from sbmlimits.sweep.study import Study, file_digest

CHECKPOINT_SECONDS = 15
_FAILURES_SHOWN = 10
_LARGE_POINT_SECONDS = 0.1


class FailedPointsError(Exception):
    """Some points raised. All the others are in the store."""


def compute_points(study: Study, indices: Sequence[int], keys: Sequence[str], label: str) -> None:
    """Compute these points of the study, saving as it goes. A point that raises does not stop the others."""
    store, schema = Store(study.store_name), schema_of(study.analysis)
    unsaved: list[Result] = []
    failures: list[str] = []
    started = saved_at = time.monotonic()

    def save() -> None:
        for path, expected in study.files.items():
            if file_digest(path) != expected:
                raise InputError(f"{path} changed during the run; run the same command again")
        if unsaved:
            store.append(as_rows(unsaved, schema))
            unsaved.clear()

    def report(done: int) -> None:
        print(f"{label}: {done:,} of {len(keys):,} points, {time.monotonic() - started:.0f} s", file=sys.stderr)

    try:
        for done, (index, key) in enumerate(zip(indices, keys, strict=True), start=1):
            begun = time.monotonic()
            try:
                unsaved.append({"point": key, **study.analysis.compute(study.point(index))})
            except Exception as error:
                cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                failures.append(f"  at {study.describe(index)}: {cause}")
            if time.monotonic() - begun > _LARGE_POINT_SECONDS and done < len(keys):
                gc.collect(0)  # jobs collect rarely, and a large point may leave large cycles
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS and done < len(keys):
                save()
                report(done)
                saved_at = time.monotonic()
    finally:
        save()
    if failures:
        more = [f"  and {len(failures) - _FAILURES_SHOWN:,} more"] if len(failures) > _FAILURES_SHOWN else []
        heading = f"{len(failures):,} of {len(keys):,} points in this job failed; the others are stored."
        raise FailedPointsError("\n".join([heading, *failures[:_FAILURES_SHOWN], *more]))
    report(len(keys))
