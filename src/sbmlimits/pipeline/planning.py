"""What the rules ask: which studies there are, and which jobs make each one current.

Snakemake judges files by their times, and sbmlimits by their content. The link is each table's and figure's spec, an
input of its job: it is written afresh while the output is stale, and dated 1970 while the output is current.
"""

import json
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
lazy import yaml

from sbmlimits.atomic import replacing
from sbmlimits.errors import InputError, located
from sbmlimits.fingerprint import digest
from sbmlimits.pipeline.bundle import BUNDLE
from sbmlimits.pipeline.report import Caption
from sbmlimits.sweeps.batches import CORES, Batch, Machine, refuse_too_large, share_out
from sbmlimits.sweeps.config import DEFAULT_CONFIG, STUDY_NAME, check_points, parse_config, top_level
from sbmlimits.sweeps.folders import Folders
from sbmlimits.sweeps.published import FIGURE, PNG, Published, files_of
from sbmlimits.sweeps.study import Study
from sbmlimits.sweeps.yaml_file import plain_values, read_yaml
lazy from sbmlimits.sweeps.store import Store

FILE_KEY = "studies_file"  # names a config that Snakemake is not to read, here or in any queued job
RULES = ("all", "compute_points", "collect_table", "draw_figure")
_PLAN = "plan.json"


@contextmanager
def _one_message() -> Iterator[None]:
    """Snakemake would wrap an exception in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"sbmlimits: error: {error}")


class Sweeps:
    """The studies of a Snakemake config. Errors wait to be asked for, since a queued job needs only its plan."""

    folders: Folders

    def __init__(self, config: Mapping[str, Any], configfiles: Sequence[Any]) -> None:
        self._files = [Path(os.path.relpath(file)) for file in configfiles]
        self._file: Path | None = None
        self.error: InputError | None = None
        try:
            self._top = self._read(config)
        except InputError as error:
            self._top, self.error = {"studies": {}}, error
        self.names = [str(name) for name in self._top["studies"] if re.fullmatch(STUDY_NAME, str(name))]

    def _read(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """From the file behind `config` where there is one, as our reader is stricter than Snakemake's."""
        holders = [file for file in self._files if _has_studies(_as_snakemake_reads(file))]
        if FILE_KEY in config:
            self._file = Path(str(config[FILE_KEY]))
        elif _has_studies(config):
            self._file = holders[0] if holders else None
            with located(self._file or "the config"):
                top = top_level({str(key).lower(): value for key, value in config.items()}, shared=True)
                with suppress(RecursionError):  # of a list that holds itself, which is refused later
                    if (
                        not holders
                        or top_level(_as_snakemake_reads(holders[0]), shared=True)["studies"] != top["studies"]
                    ):
                        entries = top["studies"].items()
                        return top | {
                            "studies": {name: plain_values(one, from_snakemake=True) for name, one in entries}
                        }
        else:
            self._file = next(iter(self._files), DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else BUNDLE / DEFAULT_CONFIG)
        assert self._file is not None
        self._files.append(self._file)
        with located(self._file):
            seeds = [("seed", value) for key, value in config.items() if str(key).lower() == "seed"]
            return top_level(read_yaml(self._file), shared=True) | dict(seeds)

    def place(self, table: str, receipt: str, cores: Callable[[], int], cluster_jobs: int) -> None:
        """Take the folders from the rules' output patterns, which a `module` may have given a prefix."""
        self.folders = Folders(Path(table).parents[1], Path(receipt).parents[3])
        self._cores, self._cluster_jobs = cores, cluster_jobs

    @cached_property
    def machine(self) -> Machine:
        if self._cluster_jobs:
            return Machine.cluster_of(self._cluster_jobs)
        cores = 1
        with suppress(Exception):  # Snakemake raises if no cores were given, as for --dag
            cores = self._cores()
        return Machine(CORES.check(cores))

    @property
    def pattern(self) -> str:
        """Matches the studies' names, and so leaves the rest of results/ to the user's own rules."""
        return "|".join(map(re.escape, self.names)) or STUDY_NAME

    def aliases(self, name: str) -> list[str]:
        """Other ways to ask for a study. As plain paths, Snakemake would call them done whenever they exist."""
        return [alias for alias in (name, f"results/{name}", f"results/{name}/") if alias not in RULES]

    @cached_property
    def studies(self) -> dict[str, Published]:
        """All are checked before any job starts. One that is current loads neither the store nor its points."""
        with _one_message():
            if self.error:
                raise self.error
            with located(self._file or "the config"):
                studies = parse_config(self._top, self._beside, self.folders)
                found = {study.name: Published(study, self.folders) for study in studies}
                for name, published in found.items():
                    with located(f"study '{name}'"):
                        if set(published.stale) - {FIGURE}:
                            check_points(published.study)
                        published.check_replaceable(self._files)
        return found

    @property
    def _beside(self) -> Path:
        return self._file.parent if self._file else Path()

    def figures(self, _: Any) -> list[str]:
        return [f"results/{name}/{PNG}" for name in self.studies]

    def table_inputs(self, wildcards: Any) -> dict[str, Any]:
        published = self.studies[wildcards.study]
        if wildcards.table not in published.study.tables:
            return {"spec": f"(study '{wildcards.study}' has no table '{wildcards.table}')"}
        with _one_message():
            receipts = _receipts(self._plan(published))
            return {
                "spec": self._as_input(self._spec(published, wildcards.table)),
                "points": [*map(self._as_input, receipts)],
            }

    def figure_inputs(self, wildcards: Any) -> dict[str, Any]:
        published = self.studies[wildcards.study]
        with _one_message():
            tables = [f"results/{wildcards.study}/{table}.parquet" for table in published.study.tables]
            return {"spec": self._as_input(self._spec(published, FIGURE)), "tables": tables}

    def caption(self, wildcards: Any) -> Caption:
        return Caption(self.studies[wildcards.study])

    def _as_input(self, path: Path) -> str:
        """Without the prefix, which Snakemake adds again."""
        return (Folders.state / path.relative_to(self.folders.state)).as_posix()

    @cache  # noqa: B019  (there is one instance, and it lives as long as the run)
    def _instructions(self, published: Published) -> dict[str, Any]:
        """All that a job needs, frozen, so that editing the config during a run is harmless."""
        study, now = published.study, time.time()
        published.keep_changed_files()
        for path in (published.folder / name for output in published.stale for name in files_of(output)):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime > now - 2:  # it must be older than its spec, also where times are coarse
                    os.utime(path, (now - 2, now - 2))
        places = {"results": self.folders.results, "state": self.folders.state, "beside": self._beside}
        return {
            "study": study.freeze(),
            "store": study.store_name,
            "functions": list(study.functions),
            "config": self._file and str(self._file),
            "outdated": published.outdated_files(),
            **{name: str(path) for name, path in places.items()},
        }

    @cache  # noqa: B019
    def _spec(self, published: Published, output: str) -> Path:
        path = self.folders.runs / published.study.name / f"{output}-{published.key(output)}.json"
        if output in published.stale or not path.exists():
            # With the time, as Snakemake overlooks a newer input whose content it has seen.
            _write(path, self._instructions(published) | {"output": output, "written": time.time()})
        if output not in published.stale:
            os.utime(path, (1, 1))
        return path

    @cache  # noqa: B019
    def _plan(self, published: Published) -> Path:
        """Batches for the missing points, and for the stored ones. Those are marked done, and run only if forced."""
        study, runs = published.study, self.folders.runs / published.study.name
        prefix = f"{study.table_key}-{'cluster' if self.machine.cluster else 'local'}"
        # The last plan is kept while it holds, as Snakemake takes other inputs for a reason to run again.
        last = max(runs.glob(f"{prefix}*/{_PLAN}"), key=os.path.getmtime, default=None)
        if last and not set(published.stale) - {FIGURE}:
            return last
        missing = study.lacking(_held(study, self.folders.store / study.store_name))
        if last and not missing and all(map(Path.exists, _receipts(last))):
            return last
        stored = sorted(set(study.lacking(())).difference(missing))
        new, done = share_out(study, missing, self.machine), share_out(study, stored, self.machine)
        batches = [vars(batch) for batch in (*new, *done)]
        folder = runs / f"{prefix}-{digest(batches, len(new))}"
        _write(folder / _PLAN, self._instructions(published) | {"batches": batches, "new": len(new)})
        for number, receipt in enumerate(_receipts(folder / _PLAN)):
            if number < len(new):
                receipt.unlink(missing_ok=True)
            else:
                receipt.touch()
                os.utime(receipt, (1, 1))
        return folder / _PLAN

    def _plan_of(self, wildcards: Any) -> Path:
        return self.folders.runs / wildcards.study / wildcards.plan / _PLAN

    def batch(self, wildcards: Any) -> Batch:
        return Batch(**_read_plan(self._plan_of(wildcards))["batches"][int(wildcards.batch)])

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        """Each retry doubles the memory and the time."""
        return self.batch(wildcards).memory_mb * 2 ** (attempt - 1)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        """With room for slow convergence and for compiling."""
        return math.ceil(5 + 5 * self.batch(wildcards).seconds / 60) * 2 ** (attempt - 1)

    def checked_plan(self, wildcards: Any, resources: Any) -> str:
        """Snakemake cuts a job's memory down to the limit in silence. The largest job goes first, so none starts."""
        plan = self._plan_of(wildcards)
        if isinstance(resources.mem_mb, int) and resources.mem_mb < self.batch(wildcards).memory_mb:
            with _one_message(), located(f"study '{wildcards.study}'"):
                advice = "raise the limit with --resources mem_mb=..."
                refuse_too_large(Study.thaw(_read_plan(plan)["study"]), self.batch(wildcards), resources.mem_mb, advice)
        return str(plan)

    def start(self) -> None:
        self._started = time.time() - 1
        with _one_message():
            self._lock = self.folders.lock()
        # Where bytecode may not go beside the source, every job would spend seconds compiling the libraries.
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", ""):
            os.environ.setdefault("PYTHONPYCACHEPREFIX", str(user_cache_path("sbmlimits") / "bytecode"))

    def recall_errors(self) -> None:
        """End with the causes, which would otherwise have scrolled away."""
        logs = (log for log in sorted(self.folders.runs.rglob("*.log")) if log.stat().st_mtime >= self._started)
        causes = dict.fromkeys(filter(None, (log.read_text(encoding="utf-8") for log in logs)))
        lines = ["", "sbmlimits: the run failed or was stopped.", *(causes or ["The cause is above."])]
        print(*lines, "Finished points are kept; the same command resumes.", sep="\n", file=sys.stderr)


def own_conda_environment(_: Any) -> str | None:
    """Results are keyed by library versions, so under --sdm conda jobs activate this very environment."""
    return sys.prefix if Path(sys.prefix, "conda-meta").is_dir() else None


@cache
def _as_snakemake_reads(file: Path) -> Any:
    try:
        return yaml.safe_load(file.read_bytes())
    except OSError, ValueError, yaml.YAMLError:
        return None


def _has_studies(content: Any) -> bool:
    return isinstance(content, Mapping) and "studies" in (str(key).lower() for key in content)


@cache
def _read_plan(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _held(study: Study, store: Path) -> set[str]:
    if not store.is_dir():  # spares a first run the import
        return set()
    return Store(store).held(study.keys)


def _receipts(plan: Path) -> list[Path]:
    """The outputs of the plan's jobs. The points themselves go into the store, which outlives any plan."""
    return [plan.with_name(f"{number}.done") for number in range(len(_read_plan(plan)["batches"]))]


def _write(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content))
