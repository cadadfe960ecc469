"""What every benchmark needs: peers in environments of their own, pinned cores, timing and peak memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PUBLIC_DATA = ROOT.parent / "shared" / "data"
PEERS = ROOT / "benchmarks" / ".peers"
_PEER_PACKAGES = {
    "graph-tool": ["graph-tool-base=2.98", "python=3.12"],
    "pgmax": ["pgmax==0.6.1", "jax==0.4.26", "jaxlib==0.4.26", "numpy<2", "scipy<1.13"],
}


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float
    output: str

    @property
    def result(self) -> Any:
        """The JSON on the last line of the output."""
        return json.loads(self.output.splitlines()[-1])


def peer_python(name: str) -> Path:
    """The interpreter of a peer's environment, which is created on first use (graph-tool needs micromamba)."""
    folder, packages = PEERS / name, _PEER_PACKAGES[name]
    python = folder / "bin" / "python"
    if python.exists():
        return python
    if name == "graph-tool":
        subprocess.run(["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *packages], check=True)
    else:
        subprocess.run(["uv", "venv", "--python", "3.11", folder], check=True)
        subprocess.run(["uv", "pip", "install", "--python", python, *packages], check=True)
    return python


def measure(command: Sequence[Any], cores: int = 1, cwd: Path = ROOT, **variables: str) -> Measured:
    """Run a command pinned to `cores` cores: its wall time, the peak memory of its largest process, its output."""
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), str(len(allowed)))
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", ",".join(map(str, allowed)), *map(str, command)],
            cwd=cwd,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | threads | variables,
            stdout=output,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()[-3000:]}")
        return Measured(seconds, usage.ru_maxrss / 1024, output.read())


def call(function: Callable[..., Any], *arguments: Any, cores: int = 1) -> Measured:
    """Run a top-level function of a benchmark in a fresh process. Arguments and result travel as JSON."""
    program = (
        f"import json, sys; from {function.__module__} import {function.__name__} as function; "
        "print(json.dumps(function(*json.loads(sys.argv[1]))))"
    )
    return measure([sys.executable, "-c", program, json.dumps(arguments, default=str)], cores)


def call_peer(name: str, script: str, *arguments: Any) -> Measured:
    """Run benchmarks/peers/`script` in the peer's environment on one core. It prints its result as JSON."""
    return measure([peer_python(name), ROOT / "benchmarks" / "peers" / script, *arguments])


def median_seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time of `action`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
