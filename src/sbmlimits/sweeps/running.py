"""A sweep from Python."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy from joblib import Parallel, cpu_count, delayed

from sbmlimits.errors import InputError
from sbmlimits.parameters import Parameter, checked
from sbmlimits.progress import progress_bar
from sbmlimits.sweeps.batches import CORES, Batch, Machine, refuse_too_large, share_out
from sbmlimits.sweeps.compute import FailedPointsError, Failure, compute_points
from sbmlimits.sweeps.config import check_points, parse_study
from sbmlimits.sweeps.folders import Folders
from sbmlimits.sweeps.memory import memory_limit_mb
from sbmlimits.sweeps.results import Results
from sbmlimits.sweeps.store import Store
from sbmlimits.sweeps.study import Study
from sbmlimits.sweeps.table import build_tables
from sbmlimits.threads import at_most

_WORTH_WORKERS = 2.5  # seconds of work: starting the workers takes about half of this


def sweep(
    study: Mapping[str, Any],
    seed: int = 0,
    *,
    name: str = "sweep",
    folder: str | os.PathLike[str] = ".",
    cores: int | None = None,
    memory_mb: float | None = None,
    progress: bool = True,
    force: bool = False,
) -> Results:
    """Run one study, computing only the points that the folder's store lacks. The table is the workflow's own.

    Parameters
    ----------
    study
        The keys of a study in a config. An axis may also be a tuple, a range or an array, and a function may stand
        for its name under `analysis` and `algorithm`.
    seed
        The config's seed.
    name
        What the results are called in legends and in their provenance.
    folder
        The working folder whose store, .sbmlimits/, is shared with the workflow. Nothing else is written.
    cores, memory_mb
        The most to use. By default all cores, and four fifths of the memory.
    progress
        Show a bar on standard error.
    force
        Compute stored points again.

    Returns
    -------
    Results
        If a point fails, the others are stored, and an InputError names it and the cause.

    Examples
    --------
    >>> results = sl.sweep({"analysis": "evolution", "model": "symmetric", "mu": [2, 3], "alpha": 0.1})
    >>> results.table.error.round(3).tolist()
    [0.08, 0.039]
    """
    if not isinstance(study, Mapping):
        raise InputError(f"a study is a dict such as {{'analysis': 'evolution', ...}}, not {study!r:.60}")
    folders = Folders.under(Path(folder).absolute())
    parsed = parse_study(name, study, checked("seed", seed), Path(folder), folders)
    check_points(parsed)
    store = Store(folders.store / parsed.store_name)
    missing = parsed.lacking(() if force else store.held(parsed.keys))
    if missing:
        cores = cpu_count() if cores is None else CORES.check(cores)
        limit = memory_limit_mb() if memory_mb is None else Parameter("memory_mb", "number", "").check(memory_mb)
        batches = share_out(parsed, missing, Machine(cores, shortest=0.5, longest=2))
        for batch in batches:
            refuse_too_large(parsed, batch, limit, "raise memory_mb")
        with progress_bar(name, total=len(missing), unit=" points", disable=not progress) as bar:
            failures = _compute(parsed, batches, store, cores, limit, bar.update)
        if failures:
            raise FailedPointsError.of(failures, len(missing))
    return Results(replace(parsed, functions={}), build_tables(parsed, store))


def _compute(
    study: Study, batches: Sequence[Batch], store: Store, cores: int, limit_mb: float, advance: Callable[..., object]
) -> list[Failure]:
    """In worker processes if that pays, and otherwise here, where one large graph gets all the threads."""
    workers = min(cores, len(batches), int(limit_mb // max(batch.memory_mb for batch in batches)))
    portable = all(function.portable for function in study.functions.values())
    if workers == 1 or not portable or sum(batch.seconds for batch in batches) < _WORTH_WORKERS:
        with at_most(cores):
            return compute_points(study, [index for batch in batches for index in batch.indices], store, advance)
    light = replace(study)  # without the keys that it has cached
    tasks = (delayed(_in_worker)(light, batch.indices, store, Path.cwd(), cores // workers) for batch in batches)
    failures = []
    for count, failed in Parallel(workers, return_as="generator_unordered", batch_size=1)(tasks):
        advance(count)
        failures += failed
    return failures


def _in_worker(study: Study, indices: list[int], store: Store, cwd: Path, threads: int) -> tuple[int, list[Failure]]:
    with chdir(cwd), at_most(threads):
        return len(indices), compute_points(study, indices, store)
