"""Every analysis and command through each interface, on one core, at a small size and at ten times that.

Python is timed inside a warm process. The command line and the workflow are whole processes, set against the least
that they could take: Python's time plus that of starting (`python -c "import numba, pandas"`, or a one-rule Snakefile).
A first run starts from an empty cache of compiled kernels.
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.bench_workflow import idle_snakefile_seconds, plain_loop, workflow, write_config
from benchmarks.harness import Measured, call, measure, median_seconds

SBMLIMITS = [sys.executable, "-m", "sbmlimits"]
SYMMETRIC = {"model": "symmetric", "mu": 2.7}
PLANTED = {"model": "planted", "groups": 6, "c": 0.66, "degree": 13}


def _alphas(count: int) -> dict[str, Any]:
    return {"alpha": {"from": 0.02, "to": 0.47, "count": count}}


# Each study as a function of its scale, 1 or 10.
STUDIES: dict[str, Callable[[int], dict[str, Any]]] = {
    "evolution": lambda scale: SYMMETRIC | {"degree": 14, "epsilon": 0.3} | _alphas(70 * scale),
    "exit": lambda scale: SYMMETRIC | _alphas(30 * scale),
    "j_fit": lambda scale: {"fraction": 0.03} | _alphas(20 * scale),
    "threshold": lambda scale: {"fraction": 0.004} | _alphas(300 * scale),
    "bottleneck": lambda scale: {"fraction": 0.004, "distance": 3e-6} | _alphas(100 * scale),
    "simulation": lambda scale: SYMMETRIC | {"degree": 14, "alpha": 0.15, "epsilon": 0.3, "n": 130_000 * scale},
    "plan": lambda scale: SYMMETRIC | {"degree": 14, "target_error": 0.2} | _alphas(6 * scale),
    "mdl_bounds": lambda scale: {"groups": 7, "n": 10**5, "degree": {"from": 3, "to": 90, "count": 2000 * scale}},
    "mdl": lambda scale: PLANTED | {"n": 3000 * scale},
}


def _options(values: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def _command_line(name: str, scale: int) -> list[str]:
    """`sample` writes the files that `infer` and `fit` read. Predictions are scaled by their degree."""
    predicted = _options(SYMMETRIC | {"degree": 14 * scale, "alpha": 0.15})
    return [name] + {
        "sample": _options(PLANTED | {"alpha": 0.15, "epsilon": 0.1, "n": 3000 * scale, "out": scale}),
        "infer": [f"{scale}/edges.csv", "--labels", f"{scale}/labels.csv", "--out", "answer.csv"],
        "fit": [f"{scale}/edges.csv", "--out", "blocks.csv"],
        "predict": predicted,
        "plan": [*predicted, "--target-error=0.1"],
    }[name]


def in_python(name: str, scale: int, folder: str) -> float:
    import sbmlimits as sl

    files, model = Path(folder, str(scale)), sl.Symmetric(2.7, 14 * scale)
    action = {
        "sample": lambda: sl.sample(sl.Planted(6, 0.66, 13), sl.SideInfo.noisy(0.15, 0.1, 6), 3000 * scale),
        "infer": lambda: sl.infer(sl.read_graph(files / "edges.csv"), sl.read_labels(files / "labels.csv")),
        "fit": lambda: sl.fit_blocks(sl.read_graph(files / "edges.csv")),
        "predict": lambda: sl.density_evolution(model, sl.SideInfo.noisy(0.15)),
        "plan": lambda: sl.plan(model, 0.15, 0.1),
    }[name]
    action()
    return median_seconds(action, 1)


def _typical(command: list[Any], folder: Path, repeats: int = 7, **variables: str) -> float:
    return statistics.median(measure(command, 1, folder, **variables).seconds for _ in range(repeats))


def _row(name: str, python: list[float], whole: list[Measured], start: float, interface: str) -> dict[str, Any]:
    return {
        "": f"`{name}`",
        "Python, s": f"{python[0]:.2g} / {python[1]:.2g}",
        "growth": python[1] / python[0],
        f"{interface}, s": f"{whole[0].seconds:.2f} / {whole[1].seconds:.2f}",
        "times the least": " / ".join(f"{w.seconds / (p + start):.1f}" for w, p in zip(whole, python, strict=True)),
        "peak MB": " / ".join(f"{w.peak_mb:.0f}" for w in whole),
    }


def _commands(folder: Path, imports: float) -> list[dict[str, Any]]:
    rows = []
    for name in ("sample", "infer", "fit", "predict", "plan"):
        cache = {"NUMBA_CACHE_DIR": str(folder / f"cache of {name}")}
        lines = [[*SBMLIMITS, *_command_line(name, scale)] for scale in (1, 10)]
        first = measure(lines[0], 1, folder, **cache).seconds
        whole = [measure(line, 1, folder, **cache) for line in lines]
        python = [call(in_python, name, scale, folder).result for scale in (1, 10)]
        rows.append(_row(name, python, whole, imports, "command") | {"first run, s": first})
    return rows


def _analyses(folder: Path) -> list[dict[str, Any]]:
    rows, bare = [], idle_snakefile_seconds()
    for name, study in STUDIES.items():
        places = [folder / f"{name} {scale}" for scale in (1, 10)]
        configs = [
            write_config(place, {"analysis": name, **study(s)}) for place, s in zip(places, (1, 10), strict=True)
        ]
        python = [call(plain_loop, config).result for config in configs]
        rows.append(_row(name, python, [workflow(place, 1) for place in places], bare, "workflow"))
    return rows


def _start_up(folder: Path, imports: float) -> list[dict[str, Any]]:
    measure([*SBMLIMITS, "sample", *_options(PLANTED | {"n": 120, "out": "tiny"})], 1, folder)
    commands = {
        "--help": ["--help"],
        "predict, Gaussian": ["predict", *_options(SYMMETRIC), "--alpha=0.15"],
        "predict, finite degree": _command_line("predict", 1),
        "fit, 120 nodes": ["fit", "tiny/edges.csv", "--out", "blocks.csv"],
        "clean": ["clean", folder / "evolution 10"],
    }
    seconds = {name: _typical([*SBMLIMITS, *arguments], folder) for name, arguments in commands.items()}
    seconds["init"] = _typical([*SBMLIMITS, "init", "new"], folder, 1)
    seconds["run, nothing to do"] = _typical([*SBMLIMITS, "run"], folder / "evolution 10")
    return [
        {"command": name, "seconds": s, "times importing numba and pandas": s / imports} for name, s in seconds.items()
    ]


def run() -> dict[str, list[dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        imports = _typical([sys.executable, "-c", "import numba, pandas"], folder)
        return {
            "commands": _commands(folder, imports),
            "analyses": _analyses(folder),
            "start-up": _start_up(folder, imports),
        }
