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
# What grows tenfold in each.
ONLY_IN_PYTHON = {
    "sweep": "3,000 points",
    "sweep, all stored": "3,000 points",
    "load": "3,000 points",
    "thresholds_along": "7 classes, unbounded degree",
    "density_evolution": "degree 13, by population dynamics",
    "read_graph": "20,000 edges",
    "read_features": "3,000 nodes",
}


def _options(values: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def _command_lines(scale: int) -> dict[str, list[str]]:
    """`sample` writes the files that the others read. Predictions are scaled by their degree."""
    predicted = _options(SYMMETRIC | {"degree": 14 * scale, "alpha": 0.15})
    drawn = PLANTED | {"alpha": 0.15, "epsilon": 0.1, "separation": 1.2, "n": 3000 * scale, "out": scale}
    labelled = [f"{scale}/edges.csv", "--labels", f"{scale}/labels.csv"]
    return {
        "sample": ["sample", *_options(drawn)],
        "infer": ["infer", *labelled, "--out", "answer.csv"],
        "infer --features": ["infer", *labelled, "--features", f"{scale}/features.csv", "--out", "answer.csv"],
        "plan EDGES": ["plan", *labelled, "--target-error=0.02"],
        "fit": ["fit", f"{scale}/edges.csv"],
        "predict": ["predict", *predicted],
        "predict, 6 classes": ["predict", *_options(PLANTED | _many_classes(scale) | {"alpha": 0.15, "epsilon": 0.1})],
        "plan": ["plan", *predicted, "--target-error=0.1"],
    }


def _many_classes(scale: int) -> dict[str, float]:
    """A Kesten-Stigum ratio of 2 at either degree."""
    return {"degree": 13 * scale, "c": (1 + 5 * (2 / (13 * scale)) ** 0.5) / 6}


def in_python(name: str, scale: int, folder: str) -> float:
    """The work of a command, or of one of `ONLY_IN_PYTHON`, the second time that it is done."""
    import sbmlimits as sl

    files, model, noisy = Path(folder, str(scale)), sl.Symmetric(2.7, 14 * scale), sl.SideInfo.noisy(0.15, 0.1, 6)
    many, study = sl.Planted(6, **_many_classes(scale)), {"analysis": "evolution", **SYMMETRIC, **_alphas(3000 * scale)}

    def labelled() -> tuple[Any, Any]:
        return sl.read_graph(files / "edges.csv"), sl.read_labels(files / "labels.csv")

    def sweep(force: bool) -> Any:
        return sl.sweep(study, folder=files, progress=False, force=force)

    if name == "load":
        sweep(False).save(files / "saved")
    action = {
        "sample": lambda: sl.sample(sl.Planted(6, 0.66, 13), noisy & sl.SideInfo.gaussian(1.2, 6), 3000 * scale),
        "infer": lambda: sl.infer(*labelled()),
        "infer --features": lambda: sl.infer(*labelled(), features=sl.read_features(files / "features.csv")),
        "plan EDGES": lambda: sl.learning_curve(*labelled()),
        "fit": lambda: sl.fit_blocks(sl.read_graph(files / "edges.csv")),
        "predict": lambda: sl.phase(model, sl.SideInfo.noisy(0.15)),
        "predict, 6 classes": lambda: sl.phase(many, noisy),
        "plan": lambda: sl.plan(model, 0.15, 0.1),
        "sweep": lambda: sweep(True),
        "sweep, all stored": lambda: sweep(False),
        "load": lambda: sl.load(files / "saved"),
        "thresholds_along": lambda: sl.thresholds_along(lambda mu: sl.Symmetric(mu, groups=7 * scale), 1, 9 * scale),
        "density_evolution": lambda: sl.density_evolution(many, noisy),
        "read_graph": lambda: sl.read_graph(files / "edges.csv"),
        "read_features": lambda: sl.read_features(files / "features.csv"),
    }[name]
    action()
    return median_seconds(action, 1)


def _typical(command: list[Any], folder: Path, repeats: int = 5, **variables: str) -> float:
    return statistics.median(measure(command, 1, folder, **variables).seconds for _ in range(repeats))


def _code(name: str) -> str:
    code, comma, words = name.partition(",")
    return f"`{code}`{comma}{words}"


def _peaks(runs: list[Measured]) -> str:
    return " / ".join(f"{run.peak_mb:.0f}" for run in runs)


def _row(name: str, python: list[float], whole: list[Measured], start: float, interface: str) -> dict[str, Any]:
    return {
        "": _code(name),
        "Python, s": f"{python[0]:.2g} / {python[1]:.2g}",
        "growth": python[1] / python[0],
        f"{interface}, s": f"{whole[0].seconds:.2f} / {whole[1].seconds:.2f}",
        "times the least": " / ".join(f"{w.seconds / (p + start):.1f}" for w, p in zip(whole, python, strict=True)),
        "peak MB": _peaks(whole),
    }


def _commands(folder: Path, imports: float) -> list[dict[str, Any]]:
    rows = []
    for name in _command_lines(1):
        cache = {"NUMBA_CACHE_DIR": str(folder / f"cache of {name}")}
        lines = [[*SBMLIMITS, *_command_lines(scale)[name]] for scale in (1, 10)]
        first = measure(lines[0], 1, folder, **cache).seconds
        whole = [measure(line, 1, folder, **cache) for line in lines]
        python = [call(in_python, name, scale, folder).result for scale in (1, 10)]
        rows.append(_row(name, python, whole, imports, "command") | {"first run, s": first})
    return rows


def _functions(folder: Path) -> list[dict[str, Any]]:
    rows = []
    for name, size in ONLY_IN_PYTHON.items():
        small, large = (call(in_python, name, scale, folder) for scale in (1, 10))
        times = {"seconds": f"{small.result:.2g} / {large.result:.2g}", "growth": large.result / small.result}
        rows.append({"": _code(name), "small input": size, **times, "peak MB": _peaks([small, large])})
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
        "predict, finite degree": _command_lines(1)["predict"],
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
            "functions": _functions(folder),
            "analyses": _analyses(folder),
            "start-up": _start_up(folder, imports),
        }
