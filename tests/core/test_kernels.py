"""Compiled code on machines that differ."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import sbmlimits as sl

PREDICT = "import sbmlimits as sl; print(sl.density_evolution(sl.Symmetric(3), sl.SideInfo.noisy(0.2)).error)"
PROPAGATE = """
import hashlib, sbmlimits as sl
for groups in (2, 3):
    drawn = sl.sample(sl.Planted(groups, 0.7, 6), sl.SideInfo.noisy(0.2, 0.05, groups), n=3000)
    beliefs = sl.belief_propagation(drawn.graph, drawn.observed, drawn.model, drawn.side, iterations=30)
    print(hashlib.sha256(beliefs.posterior.astype("f4")).hexdigest())
"""


def python(program, **variables):
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_damaged_cache_is_compiled_again_and_processors_keep_apart():
    answer = python(PREDICT, NUMBA_CACHE_DIR="cache")
    files = set(Path("cache").glob("*/*"))
    for number, path in enumerate(files):
        path.write_bytes(path.read_bytes()[: 100 * number])
    assert python(PREDICT, NUMBA_CACHE_DIR="cache") == answer
    python(PREDICT, NUMBA_CACHE_DIR="cache", NUMBA_CPU_NAME="generic")
    assert len(set(Path("cache").glob("*/*"))) == 2 * len(files) > 0


def test_without_a_home_nothing_is_cached_in_the_install():
    assert float(python(PREDICT, HOME=os.devnull, XDG_CACHE_HOME=os.devnull)) > 0
    assert not [path for path in Path(sl.__file__).parent.rglob("*") if path.suffix in (".nbi", ".nbc", ".kernel")]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has processors without fused multiply-add")
def test_a_processor_without_fma_gives_the_same_bits():
    assert python(PROPAGATE, NUMBA_CPU_NAME="generic") == python(PROPAGATE)


def test_a_users_parallel_code_survives_a_fork():
    forking = """
import numba, numpy, os
total = numba.njit(parallel=True)(lambda x: (x * x).sum())
if not os.fork():
    os._exit(int(total(numpy.ones(9)) != 9))
assert os.wait()[1] == 0
"""
    assert python(PROPAGATE + forking)


def test_a_users_own_compiled_function_needs_no_module():
    sl.sample(sl.Planted(2, 0.8, 5), n=100)  # from now on, we hear of all that numba compiles
    made = {}
    exec("def double(x): return 2 * x", made)
    assert numba.njit(made["double"])(2) == 4
