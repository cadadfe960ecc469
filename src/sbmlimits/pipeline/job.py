"""The program that every rule runs: python -m sbmlimits.pipeline.job SPEC LOG [BATCH THREADS ATTEMPT]."""

import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads: its threads would only fight the kernels'

from sbmlimits.atomic import replacing
from sbmlimits.errors import InputError
from sbmlimits.startup import rare_collections, without_pandas
from sbmlimits.sweeps.compute import CHECKPOINT_SECONDS, FailedPointsError, compute_points
from sbmlimits.sweeps.folders import UNFINISHED, Folders
from sbmlimits.sweeps.published import FIGURE, Published
from sbmlimits.sweeps.store import Store, write_parquet
from sbmlimits.sweeps.study import Study
from sbmlimits.sweeps.table import build_tables
from sbmlimits.threads import at_most
from sbmlimits.usercode.functions import NamedFunction
lazy from sbmlimits.pipeline.report import write_figure

_MARK = ".unfinished"  # Snakemake would remove an empty folder, which `clean` takes for giving the study up
_SHELLS = ("bash", "sh", "dash", "zsh", "cmd.exe", "bash.exe")


def _compute(published: Published, store: Store, plan: dict[str, Any], number: int, threads: int, attempt: int) -> None:
    """A second attempt takes up where the first one stopped."""
    study, folders, batch = published.study, published.folders, plan["batches"][number]
    if (
        "SLURM_ARRAY_JOB_ID" in os.environ
        and int(os.environ.get("SLURM_MEM_PER_NODE", sys.maxsize)) < 0.9 * batch["memory_mb"]
    ):
        raise InputError("a job array gave this job another job's memory; run without --slurm-array-jobs")
    study.functions.update(
        {name: NamedFunction(name, Path(plan["beside"]), folders.imports) for name in plan["functions"]}
    )
    study.check_inputs_unchanged()
    with replacing(folders.outdated / study.name / UNFINISHED) as temporary:
        temporary.write_text(json.dumps({"study": plan["study"], "store": plan["store"]}))
    (published.folder / _MARK).touch()
    keys = {index: study.key(study.point(index)) for index in batch["indices"]} if attempt > 1 else {}
    held = store.held(list(keys.values())) if keys else ()
    indices = [index for index in batch["indices"] if keys.get(index) not in held]
    label = study.name + (f" (job {number + 1} of {plan['new']})" if number < plan["new"] > 1 else "")
    started = reported = time.monotonic()
    done, ending = 0, ExitStack()

    def report() -> None:
        nonlocal done, reported
        done += 1
        if done == len(indices):
            ending.enter_context(without_pandas())
        if done == len(indices) or time.monotonic() - reported > CHECKPOINT_SECONDS:
            reported = time.monotonic()
            print(f"{label}: {done:,} of {len(indices):,} points, {reported - started:.0f} s", file=sys.stderr)

    with at_most(threads), ending:
        if failures := compute_points(study, indices, store, report):
            raise FailedPointsError.of(failures, len(indices))


def _publish(published: Published, store: Store, spec: dict[str, Any]) -> None:
    study, output = published.study, spec["output"]
    with published.writing(output, spec["config"]) as paths:
        if output == FIGURE:
            write_figure(published, paths)
            print(f"{study.name}: wrote {published.folder}/", file=sys.stderr)
        else:
            with without_pandas():
                write_parquet(build_tables(study, store, [output])[output], *paths.values())
    if output == "table":
        (published.folders.outdated / study.name / UNFINISHED).unlink(missing_ok=True)
        (published.folder / _MARK).unlink(missing_ok=True)
        for folder in (published.folders.runs / study.name).glob("*/"):
            if not folder.name.startswith(study.table_key):
                shutil.rmtree(folder, ignore_errors=True)


def _end_with_the_run() -> None:
    """If the process that started this job is killed, stop as if told to."""
    starter = next((parent for parent in psutil.Process().parents() if parent.name() not in _SHELLS), None)

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        signal.raise_signal(signal.SIGTERM)

    if starter:
        threading.Thread(target=watch, args=[starter], daemon=True).start()


@rare_collections()
def main(spec_path: str, log_path: str, *batch: str) -> int:
    """The log is empty after a success, and otherwise says why not."""
    spec, log = json.loads(Path(spec_path).read_bytes()), Path(log_path)
    published = Published(Study.thaw(spec["study"]), Folders(Path(spec["results"]), Path(spec["state"])))
    store, place = Store(published.folders.store / spec["store"]), f"study '{published.study.name}'"
    # A cluster's time limit arrives as SIGTERM; leaving by an exception saves the finished points.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        log.write_text(f"{place}: a job crashed, or was killed for want of memory or time.", encoding="utf-8")
        with suppress(psutil.Error):
            _end_with_the_run()
        if published.study.store_name != spec["store"]:
            raise InputError("sbmlimits itself changed during the run; run the same command again")
        published.retire(spec["outdated"])
        if batch:
            _compute(published, store, spec, *map(int, batch))
            Path(spec_path).with_name(f"{batch[0]}.done").touch()
        else:
            _publish(published, store, spec)
        message = ""
    except KeyboardInterrupt:
        message = f"{place}: stopped on request, or at a time limit."
    except (InputError, OSError) as error:
        message = f"{place}: {error}"
    except Exception as error:
        traceback.print_exc()
        message = f"{place}: {error!r}"
    with suppress(OSError):  # the disk may be full
        print(message, end="\n" * bool(message), file=sys.stderr)
        log.write_text(message, encoding="utf-8")
    return bool(message)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
