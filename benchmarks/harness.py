"""What every benchmark needs: peers in environments of their own, pinned cores, timing and peak memory."""

import json
import os
import statistics
import subprocess
import sys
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
    "torch": ["pytorch-cpu>=2.10", "numpy"],
}
# A child inherits its parent's peak memory, so commands are started from a process that has none to speak of.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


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
    """The interpreter of a peer's environment, created on first use (graph-tool and torch need micromamba)."""
    folder, packages = PEERS / name, _PEER_PACKAGES[name]
    python = folder / "bin" / "python"
    if python.exists():
        return python
    if name in ("graph-tool", "torch"):  # PyPI's torch brings gigabytes of CUDA
        subprocess.run(["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *packages], check=True)
    else:  # PGMax needs an old JAX, and that an old Python
        subprocess.run(["uv", "venv", "--python", "3.11", folder], check=True)
        subprocess.run(["uv", "pip", "install", "--python", python, *packages], check=True)
    return python


def measure(command: Sequence[Any], cores: int = 1, cwd: Path = ROOT, **variables: str) -> Measured:
    """Run a command pinned to `cores` cores: its wall time, the peak memory of its largest process, its output."""
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), str(len(allowed)))
    done = subprocess.run(
        ["taskset", "-c", ",".join(map(str, allowed)), sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)],
        cwd=cwd,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | threads | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
    seconds, peak_kb = map(float, done.stderr.splitlines()[-1].split())
    return Measured(seconds, peak_kb / 1024, done.stdout)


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


def repeats_for(edges: float) -> int:
    """A run of milliseconds needs more of them for a steady median."""
    return 21 if edges < 500_000 else 3
