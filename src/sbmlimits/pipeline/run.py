"""One run of the workflow: what Snakemake's rules and hooks ask, answered from the config and the store."""

import os
import re
import shutil
import sys
import textwrap
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from platformdirs import user_cache_path

from sbmlimits.errors import InputError, located
from sbmlimits.pipeline.published import Published, Stage
from sbmlimits.pipeline.resources import memory_limit_mb, refuse_too_large, request
from sbmlimits.pipeline.spec import job_path, read_spec, write_spec
from sbmlimits.sweep.batches import Batch, Machine, share_out
from sbmlimits.sweep.config import DEFAULT_CONFIG, check_points, read_config
from sbmlimits.sweep.folders import OUTDATED, RESULTS, RUNS, UNFINISHED

_FILES: dict[Stage, str] = {"table": "table.parquet", "figure": "figure.png"}


@contextmanager
def _one_message() -> Iterator[None]:
    """Snakemake would wrap an exception in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"sbmlimits: error: {error}")


class Run:
    """Only missing points get jobs, and a study that is up to date loads neither the store nor its points."""

    def __init__(self, workflow: Any, checkout: Path) -> None:
        self.workflow, self.id = workflow, uuid.uuid4().hex[:8]
        self.results: dict[str, Published] = {}
        self.batches: dict[str, list[Batch]] = {}
        self.stale: dict[Stage, set[str]] = {"table": set(), "figure": set()}
        if workflow.is_main_process:
            with _one_message():
                self._read_config(checkout)

    def _read_config(self, checkout: Path) -> None:
        settings = self.workflow.config_settings
        if len(settings.configfiles) > 1:
            raise InputError("give one config file at a time; they are not merged")
        default = DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else checkout / DEFAULT_CONFIG
        path = Path(settings.configfiles[0] if settings.configfiles else default).resolve()
        self.config = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        settings.configfiles = []  # or Snakemake would have cluster jobs read it again
        self.results = {study.name: Published(study) for study in read_config(self.config, settings.config)}
        with located(self.config):
            for name, published in self.results.items():
                published.check_owner(self.config)
                if not published.is_current("table"):
                    check_points(published.study)
                    self.stale["table"].add(name)
                if name in self.stale["table"] or not published.is_current("figure"):
                    self.stale["figure"].add(name)

    @property
    def name_pattern(self) -> str:
        return "|".join(map(re.escape, self.results)) or "[^/]+"

    def aliases(self, name: str) -> list[str]:
        """Other ways to ask for a study. As plain paths, Snakemake would call them done whenever they exist."""
        folder = RESULTS / name
        more = [f"{folder}/{table}.parquet" for table in self.results[name].study.analysis.tables[1:]]
        return [alias for alias in (name, str(folder), f"{folder}/", *more) if not self.workflow.is_rule(alias)]

    @cached_property
    def machine(self) -> Machine:
        """Known only once the rules are read. Jobs on this machine share its memory, unless the user set a limit."""
        if not self.workflow.local_exec:
            return Machine(self.workflow.nodes or 1, cluster=True)
        if self.workflow.scheduling_settings:  # the rate limit protects clusters; here its timer only delays the exit
            self.workflow.scheduling_settings.max_jobs_per_timespan = None
        if "mem_mb" not in self.workflow.global_resources:
            self.workflow.register_resource("mem_mb", memory_limit_mb())
        return Machine(self.workflow.resource_settings.cores or 1)

    @property
    def _memory_mb(self) -> float:
        return self.workflow.global_resources.get("mem_mb").value or float("inf")

    def _forced(self, name: str) -> bool:
        """Whether the command line asks for the study's points to be computed again."""
        settings = self.workflow.dag_settings
        targets = (settings.targets or ["all"]) if settings.forcetargets else []
        asked = {os.path.relpath(target) for target in (*settings.forcerun, *targets)}
        meant = {"compute_points", "collect_table", name, str(RESULTS / name), str(RESULTS / name / _FILES["table"])}
        return settings.forceall or bool(asked & meant)

    def _require(self, stage: Stage, name: str) -> None:
        if name in self.stale[stage]:
            self.workflow.dag.forcefiles.add(str(RESULTS / name / _FILES[stage]))

    def table_inputs(self, wildcards: Any) -> list[str]:
        """A marker for each job that the study's missing points need."""
        name = wildcards.study
        if name not in self.batches:
            with _one_message():
                self.batches[name] = self._plan(name)
        self._require("table", name)
        return [str(job_path(self.id, name, str(number), "done")) for number in range(len(self.batches[name]))]

    def _plan(self, name: str) -> list[Batch]:
        study, machine, stored = self.results[name].study, self.machine, set()
        if self._forced(name):
            self.stale["table"].add(name)
        elif name not in self.stale["table"]:
            return []
        else:
            from sbmlimits.sweep.store import Store

            stored = Store(study.store_name).held(study.keys)
        batches = share_out(study, [index for index, key in enumerate(study.keys) if key not in stored], machine)
        refuse_too_large(study, batches, self._memory_mb)
        return batches

    def figure_inputs(self, wildcards: Any) -> str:
        self._require("figure", wildcards.study)
        return str(RESULTS / wildcards.study / _FILES["table"])

    def resources(self, wildcards: Any, attempt: int = 1) -> dict[str, int]:
        """Threads, memory and time of a job. On a cluster node, only the job's spec knows them."""
        if self.workflow.is_main_process:
            batch = self.batches[wildcards.study][int(wildcards.batch)]
        else:
            batch = Batch(**read_spec(job_path(wildcards.run, wildcards.study, wildcards.batch, "json"))["batch"])
        return request(batch, attempt, self._memory_mb)

    def caption(self, wildcards: Any) -> str:
        """In reStructuredText, with all of the user's text inside a literal block."""
        study = self.results[wildcards.study].study
        shown: dict[str, Any] = {
            key: values if len(values) <= 6 else [values[0], "...", values[-1]] for key, values in study.grid.items()
        }
        shown = {key: values[0] if len(values) == 1 else values for key, values in shown.items()}
        entry = yaml.safe_dump(
            shown | study.plot, default_flow_style=None, sort_keys=False, allow_unicode=True, width=70
        )
        outdated = study.name in self.stale["figure"] and self.workflow.executor_plugin is None
        warning = "**Out of date: run the workflow again.** " if outdated else ""
        return f"{warning}{study.analysis.caption}\n\n::\n\n{textwrap.indent(entry, '    ')}"

    def start(self) -> None:
        """Before the first job: take the folder, set outdated results aside, and freeze every job's instructions."""
        from sbmlimits.pipeline.lock import lock_folder

        with _one_message():
            if self.workflow.touch:
                raise InputError("--touch has no use here: results are judged by their content, not by their time")
            self._lock = lock_folder()
            # Where bytecode may not go beside the source, every job would spend seconds compiling the libraries.
            if os.environ.pop("PYTHONDONTWRITEBYTECODE", ""):
                os.environ.setdefault("PYTHONPYCACHEPREFIX", str(user_cache_path("sbmlimits") / "bytecode"))
            shutil.rmtree(RUNS, ignore_errors=True)
            waiting = {(job.rule.name, job.wildcards.get("study")) for job in self.workflow.dag.needrun_jobs()}
            for name, published in self.results.items():
                stages: list[Stage] = ["table", "figure"] if ("collect_table", name) in waiting else ["figure"]
                if len(stages) == 2 or ("draw_figure", name) in waiting:
                    published.check_owner(self.config)
                    self._prepare(published, stages)

    def _prepare(self, published: Published, stages: list[Stage]) -> None:
        study = published.study
        for stage in stages:
            published.retire(stage)
        published.claim(self.config)
        common = {"study": study.freeze(), "store": study.store_name}
        for stage in stages:
            write_spec(job_path(self.id, study.name, stage, "json"), common | {"stage": stage})
        if "table" in stages:
            write_spec(OUTDATED / study.name / UNFINISHED, common)
        batches = self.batches.get(study.name, [])
        for number, batch in enumerate(batches):
            spec = {
                "stage": "compute",
                "label": study.name + (f" (job {number + 1} of {len(batches)})" if len(batches) > 1 else ""),
                "forced": self._forced(study.name),
                "batch": vars(batch),
                "keys": [study.keys[index] for index in batch.indices],
            }
            write_spec(job_path(self.id, study.name, str(number), "json"), common | spec)

    def finish(self) -> None:
        shutil.rmtree(RUNS / self.id, ignore_errors=True)

    def fail(self) -> None:
        """End with the causes, which would otherwise have scrolled away."""
        causes = [log.read_text() for log in sorted((RUNS / self.id).glob("*/*.log"))]
        summary = "\n".join(filter(None, causes)) or "A job was killed or ran out of memory, time or disk; see above."
        print(
            f"\nsbmlimits: the run failed.\n{summary}\nFinished points are kept; the same command resumes.",
            file=sys.stderr,
        )
