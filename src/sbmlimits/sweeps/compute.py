"""Computing a batch of points into the store."""

import gc
import textwrap
import time
from collections.abc import Callable, Sequence

from sbmlimits.analyses.base import Result
from sbmlimits.errors import InputError
from sbmlimits.sweeps.store import Store, as_rows
from sbmlimits.sweeps.study import Study

CHECKPOINT_SECONDS = 15
_FAILURES_SHOWN = 10
_LARGE_POINT_SECONDS = 0.1

Failure = tuple[str, str]  # a point in words, and what went wrong


class FailedPointsError(InputError):
    """Some points raised. All the others are in the store."""

    @classmethod
    def of(cls, failures: Sequence[Failure], total: int) -> FailedPointsError:
        lines, last = [f"{len(failures):,} of {total:,} points failed; the others are stored."], None
        for point, cause in failures[:_FAILURES_SHOWN]:
            shown = "the same" if cause == last and "\n" in cause else textwrap.indent(cause, "    ").lstrip()
            lines.append(f"  at {point}: {shown}")
            last = cause
        if len(failures) > _FAILURES_SHOWN:
            lines.append(f"  and {len(failures) - _FAILURES_SHOWN:,} more")
        return cls("\n".join(lines))


def compute_points(
    study: Study, indices: Sequence[int], store: Store, on_point: Callable[[], object] = lambda: None
) -> list[Failure]:
    """Compute these points of the study, saving as it goes. A point that raises does not stop the others."""
    unsaved: list[Result] = []
    failures: list[Failure] = []
    saved_at = time.monotonic()

    def save() -> None:
        study.check_inputs_unchanged()
        if unsaved:
            store.append(as_rows(unsaved, study.analysis.columns))
            unsaved.clear()

    try:
        for index in indices:
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                save()
                saved_at = time.monotonic()
            begun, point = time.monotonic(), study.point(index)
            try:
                unsaved.append({"point": study.key(point), **study.compute(point)})
            except Exception as error:
                cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                failures.append((study.describe(index), cause))
            if time.monotonic() - begun > _LARGE_POINT_SECONDS:
                gc.collect(0)  # jobs collect rarely, and a large point may leave large cycles
            on_point()
    finally:
        save()
    return failures
