"""What a job asks for, and what this machine can give."""

import math
from contextlib import suppress
from pathlib import Path

import psutil

from sbmlimits.errors import InputError
from sbmlimits.sweep.batches import Batch, memory_needed
from sbmlimits.sweep.study import Study

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit_mb() -> int:
    """Four fifths of this machine's memory, or of its container's."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(_CONTAINER_LIMIT.read_text()))
    return int(0.8 * total / 1e6)


def request(batch: Batch, attempt: int, limit_mb: float) -> dict[str, int]:
    """The estimate, with room in time for slow convergence and for compiling. Each retry doubles both."""
    growth = 2 ** (attempt - 1)
    return {
        "threads": batch.threads,
        "mem_mb": int(min(batch.memory_mb * growth, limit_mb)),
        "runtime": math.ceil(5 + 5 * batch.seconds / 60) * growth,
    }


def refuse_too_large(study: Study, batches: list[Batch], limit_mb: float) -> None:
    for batch in (batch for batch in batches if batch.memory_mb > limit_mb):
        needs = {index: memory_needed(study.analysis.cost(study.point(index))) for index in batch.indices}
        largest = max(needs, key=needs.__getitem__)
        raise InputError(
            f"study '{study.name}': the point at {study.describe(largest)} needs about {needs[largest]:,} MB, "
            f"and {limit_mb:,} MB of memory are available. "
            "Lower n or degree, or set the limit with --resources mem_mb=N"
        )
