"""The workflow's own cost, on two cores.

A sweep's computing time is that of its points in a plain loop in one process, halved: two cores shared perfectly.
"""

import shutil
import statistics
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import ROOT, Measured, call, measure

SNAKEMAKE = [sys.executable, "-m", "snakemake"]
CHEAP = {"analysis": "evolution", "model": "symmetric", "mu": {"from": 1, "to": 6, "count": 100}}
SIMULATIONS = {
    **{"analysis": "simulation", "model": "symmetric", "mu": {"from": 2, "to": 5, "count": 25}},
    **{"degree": 10, "alpha": 0.3, "epsilon": 0.5, "n": 200_000, "replicates": 40},
}
_ONE_FIGURE = """
import gc; gc.disable()
import numba, pandas, pyarrow.parquet, matplotlib.figure
figure = matplotlib.figure.Figure(layout="constrained")
figure.subplots().plot([1, 2])
figure.savefig("figure.png", dpi=200), figure.savefig("figure.pdf")
"""


def write_config(folder: Path, study: dict[str, Any]) -> Path:
    (folder / "config").mkdir(parents=True)
    path = folder / "config" / "config.yaml"
    path.write_text(yaml.safe_dump({"studies": {"timed": study}}))
    return path


def workflow(folder: Path, cores: int = 2) -> Measured:
    return measure([*SNAKEMAKE, "--snakefile", ROOT / "Snakefile", "--cores", cores], cores, folder)


def plain_loop(config: str, stride: int = 1) -> float:
    """Seconds for all points of the config's study, from one in `stride`, after one that loads the code."""
    from sbmlimits.sweeps.config import read_config

    (study,) = read_config(Path(config))
    study.analysis.compute(study.point(study.size - 1) | {"seed": 12345})
    start = time.perf_counter()
    for point in islice(study.points(), 0, None, stride):
        study.analysis.compute(point)
    return (time.perf_counter() - start) * stride


def idle_snakefile_seconds() -> float:
    """Of a one-rule Snakefile with nothing to do."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Snakefile").write_text('rule one:\n    output: touch("done")\n')
        return statistics.median(measure([*SNAKEMAKE, "--cores", 2], 2, Path(folder)).seconds for _ in range(7))


def _small_run(scratch: Path, cores: int) -> dict[str, Any]:
    """First runs, in turn: six points, a Snakefile of one shell rule, and the least that any figure could take."""
    times = []
    for attempt in range(5):
        ours, bare = scratch / f"ours {attempt}", scratch / f"bare {attempt}"
        write_config(ours, CHEAP | {"mu": [1, 2, 3], "alpha": [0.1, 0.2]})
        bare.mkdir()
        (bare / "Snakefile").write_text('rule one:\n    output: "done"\n    shell: "touch {output}"\n')
        # As in our profile, without the rate limit whose timer holds up the exit for a second.
        others = (
            [*SNAKEMAKE, "--cores", cores, "--max-jobs-per-timespan", "1000/0s"],
            [sys.executable, "-c", _ONE_FIGURE],
        )
        times.append([workflow(ours, cores).seconds, *(measure(command, cores, bare).seconds for command in others)])
    own, one_rule, figure = map(statistics.median, zip(*times, strict=True))
    return {
        "cores": cores,
        "workflow, s": own,
        "one rule, s": one_rule,
        "added, s": own - one_rule,
        "script, s": figure,
    }


def _idle(folder: Path) -> float:
    return statistics.median(workflow(folder).seconds for _ in range(5))


def run() -> dict[str, list[dict[str, Any]]]:
    def cheap(alphas: int) -> dict[str, Any]:
        return CHEAP | {
            "alpha": {"from": 0.01, "to": 0.4, "count": alphas},
            "epsilon": {"from": 0.1, "to": 1, "count": 10},
        }

    with tempfile.TemporaryDirectory() as name:
        scratch, rows = Path(name), []
        bare = idle_snakefile_seconds()
        sweeps = {
            "10,000 cheap points": cheap(10),
            "100,000 cheap points": cheap(100),
            "1,000 simulations": SIMULATIONS,
        }
        for title, study in sweeps.items():
            computing = (
                call(plain_loop, write_config(scratch / title, study), 10 if study is SIMULATIONS else 1).result / 2
            )
            first = workflow(scratch / title)
            rows.append(_row(title, first, computing, _idle(scratch / title), bare))
        default = scratch / "default"
        shutil.copytree(ROOT / "config", default / "config")
        first = workflow(default)
        rows.append(_row("the default config", first, None, _idle(default), bare))
        small = [_small_run(scratch / f"small {cores}", cores) for cores in (1, 2)]
    return {"workflow": rows, "a small run": small}


def _row(title: str, first: Measured, computing: float | None, idle: float, bare: float) -> dict[str, Any]:
    return {
        "sweep": title,
        "workflow, s": first.seconds,
        "computing, s": computing,
        "added, s": computing and first.seconds - computing,
        "added, %": computing and 100 * (first.seconds / computing - 1),
        "peak MB": first.peak_mb,
        "nothing to do, s": idle,
        "times a one-rule Snakefile": idle / bare,
    }
