import os
import runpy
import shutil
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sbmlimits as sl
from sbmlimits.sweeps.config import parse_study
from sbmlimits.sweeps.folders import Folders
from sbmlimits.sweeps.published import Published

SIMULATION = {"analysis": "simulation", "model": "planted", "groups": 2, "c": 0.85, "degree": 10, "n": 2000}
LABELS = {"alpha": 0.1, "epsilon": 0.1}


def sweep(study, **options):
    return sl.sweep(study, **{"cores": 1, "progress": False, **options})


def stored():
    return sum(len(pd.read_parquet(part)) for part in Path().glob(".sbmlimits/store/*/part-*"))


def typed(source, name="f"):
    """As in a notebook's cell."""
    namespace = {"__name__": "__main__"}
    exec(compile(source, f"<cell {len(source)}>", "exec"), namespace)
    return namespace[name]


def test_all_algorithms_see_the_same_graphs_whatever_one_does_to_them():
    def vandal(graph, observed, model, side, seed):
        graph.indices[:], observed[:] = 0, 0
        return observed

    def propagation(graph, observed, model, side, seed):
        return sl.belief_propagation(graph, observed, model, side).posterior

    propagation.__name__ = "z_last"
    table = sweep(SIMULATION | LABELS | {"algorithm": [vandal, propagation, "BP"], "replicates": 3}).table
    errors = table.pivot(index="replicate", columns="algorithm", values="error")
    assert list(errors.bp) == list(errors.z_last) and (errors.vandal == 0.5).all()


def test_all_algorithms_are_scored_alike_and_keep_their_parameters():
    nearly_even = {"model": "blocks", "sizes": [0.49, 0.51], "affinity": [[12, 3], [3, 12]], "n": 1000, "replicates": 6}
    table = sweep({"analysis": "simulation", **nearly_even, "algorithm": ["bp", "bethe_hessian"]}).table
    assert table.up_to_swap.all() and table.error.max() < 0.15
    table = sweep(SIMULATION | LABELS | {"iterations": [0, 2], "algorithm": "label_spreading"}).table
    assert list(table.iterations) == [0, 2]


def test_adding_algorithms_reuses_the_points_of_belief_propagation():
    sweep(SIMULATION)
    sweep(SIMULATION | {"algorithm": ["bp", "label-spreading"]})
    assert stored() == 2


@pytest.mark.parametrize(("groups", "c"), [(2, 0.8), (2, 0.15), (4, 0.65)])
def test_the_baselines_lie_between_the_optimum_and_guessing(groups, c):
    study = SIMULATION | LABELS | {"groups": groups, "c": c, "n": 20_000}
    error = sweep(study | {"algorithm": ["bp", "bethe_hessian", "label_spreading"]}).table.set_index("algorithm").error
    assert error.bp < error.bethe_hessian < error.bp + 0.05
    assert error.bethe_hessian < error.label_spreading and (c < 0.5 or error.label_spreading < 0.4)


def test_label_spreading_solves_its_linear_system():
    drawn = sl.sample(sl.Planted(2, 0.8, 8), sl.SideInfo.noisy(0, 0.3), n=60)
    scale = np.diag(np.maximum(drawn.graph.degrees, 1) ** -0.5)
    exact = np.linalg.solve(np.eye(60) - 0.8 * scale @ drawn.graph.to_scipy() @ scale, np.eye(3, 2)[drawn.observed])
    found = sl.label_spreading(drawn.graph, drawn.observed, drawn.model, drawn.side)
    assert found == pytest.approx(exact / exact.sum(axis=1, keepdims=True), abs=1e-3)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("[0, 1]", r"shape \(2,\).*of shape \(2000,\)"),
        ("None", "returned None"),
        ("[2] * 2000", "returned 2 for node 0; the classes are 0 to 1"),
        ("[0.3] * 2000", "returned 0.3 for node 0"),
        ("[[0.9, 0.9]] * 2000", "probabilities are at least 0 and sum to 1"),
        ("[[float('nan'), 1]] * 2000", "probabilities"),
        ("{}['key']", r"(?s)Traceback.*in f.*KeyError: 'key'"),
        ("__import__('sys').exit(3)", "SystemExit"),
    ],
)
def test_a_bad_algorithm_is_named_with_its_point(answer, message):
    with pytest.raises(sl.InputError, match=message) as raised:
        sweep(SIMULATION | {"algorithm": ["bp", typed(f"def f(*_):\n    return {answer}")]})
    assert "1 of 2 points failed" in str(raised.value) and "c 0.85" in str(raised.value)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("x", "must return a dict of columns"),
        ("{'m': [[1, 2]]}", r"shape \(1, 2\)"),
        ("{'a': [1, 2], 'b': [1]}", "different lengths"),
        ("{'x': 5}", "a key of the study"),
        ("{'a': object()}", "a column is a number"),
        ("{'a': 'one' if x == 1 else 2}", "the same type"),
    ],
)
def test_a_bad_analysis_is_explained(answer, message):
    with pytest.raises(sl.InputError, match=message):
        sweep({"analysis": typed(f"def f(x):\n    return {answer}"), "x": [1, 2]})


def test_an_analysis_gets_typed_values_and_a_seed_for_each_point():
    def f(N, kind, weights, seed):
        return {"size": len(range(N)) * sum(weights), "draw": np.random.RandomState(seed).rand(), "k": kind.upper()}

    study = {"analysis": f, "N": {"from": 1, "to": 3, "step": 2}, "kind": ["b", "a"], "weights": [[1, 2]]}
    results = sweep(study | {"replicates": 2})
    assert results.table.draw.is_unique and list(results.summary()["size"]) == [3, 3, 9, 9]
    assert list(results.summary().k) == ["B", "A", "B", "A"]
    results.save("saved")
    assert sl.load("saved").summary().equals(results.summary())
    assert results.plot(y="draw").axes[0].get_ylabel() == "draw"


def test_arrays_become_rows_and_a_curve():
    results = sweep({"analysis": lambda a: {"t": np.arange(a), "y": a * np.arange(a), "top": a}, "a": [0, 3]})
    assert results.table.a.tolist() == [0, 3, 3, 3]
    assert [0, 3, 6] in [list(line.get_ydata()) for line in results.plot().axes[0].lines]


@pytest.mark.parametrize("decorator", ["", "@functools.cache", "@functools.lru_cache(8)"])
def test_a_notebook_function_is_known_by_all_that_it_reads(decorator):
    source = (
        "import functools\nK = {}\n" + decorator + "\ndef g(x):\n    return K * x\ndef f(x):\n    return {{'y': g(x)}}"
    )
    for factor, padding, total in ((2, "", 1), (2, "\n\n", 1), (3, "", 2)):
        assert sweep({"analysis": typed(padding + source.format(factor)), "x": 5}).table.y[0] == 5 * factor
        assert stored() == total


def test_a_cached_function_keeps_its_attributes():
    source = "import functools\n@functools.cache\ndef g(x):\n    return g.k * x\ng.k = {}\nf = lambda x: {{'y': g(x)}}"
    assert [sweep({"analysis": typed(source.format(k)), "x": 5}).table.y[0] for k in (2, 3)] == [10, 15]


def test_a_function_that_cannot_be_copied_still_runs():
    lock = threading.Lock()
    assert sweep({"analysis": lambda x: {"y": lock.locked()}, "x": range(5)}, cores=2).table.y.sum() == 0


def test_a_function_from_a_file_stands_for_its_name_until_either_changes(monkeypatch):
    Path("mine_a.py").write_text("import helper_a\ndef f(x):\n    return {'y': helper_a.K * x}")
    Path("helper_a.py").write_text("K = 2")
    monkeypatch.syspath_prepend(Path.cwd())
    mine = import_module("mine_a")
    assert sweep({"analysis": mine.f, "x": 5}).table.equals(sweep({"analysis": "mine_a.py:f", "x": 5}).table)
    assert stored() == 1
    Path("helper_a.py").write_text("K = 3")
    assert sweep({"analysis": mine.f, "x": 5}).table.y[0] == 10  # what the object in hand does
    assert sweep({"analysis": "mine_a.py:f", "x": 5}).table.y[0] == 15
    mine.helper_a.K = 4
    assert sweep({"analysis": mine.f, "x": 5}).table.y[0] == 20
    assert sys.modules["mine_a"] is mine


@pytest.mark.parametrize(
    "importing",
    [
        "from lib.inner import K",
        "import importlib; K = importlib.import_module('lib.' + 'values').K",
        "import sys; sys.path.insert(0, 'lib'); from values import K",
    ],
)
def test_any_way_of_importing_a_file_makes_its_edits_count(importing):
    Path("lib").mkdir()
    Path("lib/inner.py").write_text("from .values import K")
    Path("mine.py").write_text(f"def f(x):\n    {importing}\n    return {{'y': K * x}}")
    for factor, total in ((2, 1), (2, 1), (3, 2), (2, 2)):
        Path("lib/values.py").write_text(f"K = {factor}")
        assert (sweep({"analysis": "mine.py:f", "x": 5}).table.y[0], stored()) == (5 * factor, total)


def test_a_script_without_a_main_guard_uses_the_cores_and_shows_progress(capfd):
    Path("script.py").write_text(
        "import os, time, sbmlimits as sl\n"
        "def f(x):\n    time.sleep(0.4)\n    return {'pid': os.getpid()}\n"
        "table = sl.sweep({'analysis': f, 'x': range(10)}, cores=2).table"
    )
    table = runpy.run_path("script.py", run_name="__main__")["table"]
    assert table.pid.nunique() == 2 and os.getpid() not in set(table.pid)
    assert "10/10" in capfd.readouterr().err


def test_an_algorithm_gets_the_named_axes_that_it_asks_for():
    def constant(graph, observed, model, side, seed, k):
        return np.where(np.arange(graph.n_nodes) < k, 0, observed % 2)

    errors = sweep(SIMULATION | {"alpha": 0, "vary": {"k": [0, 2000]}, "algorithm": constant}).table.error
    assert errors.tolist() == [0, 0.5]


def test_a_helper_that_moves_is_still_watched():
    for folder, factor in (("one", 1), ("two", 2), ("two", 3)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "moved.py").write_text(f"K = {factor}")
        Path("mine.py").write_text(
            f"import sys; sys.path.insert(0, '{folder}')\nimport moved\nf = lambda: dict(y=moved.K)"
        )
        assert sweep({"analysis": "mine.py:f"}).table.y[0] == factor


def test_an_algorithm_gets_the_iterations_only_if_it_names_them():
    def named(graph, observed, model, side, seed, iterations=0):
        return observed if iterations == 3 else 1 - observed

    def unnamed(graph, observed, model, side, seed, **options):
        return observed + len(options)

    study = SIMULATION | {"n": 100, "alpha": 0, "iterations": [1, 3, None], "algorithm": [named, unnamed]}
    assert sweep(study).table.groupby("algorithm").error.agg(list).tolist() == [[1, 0, 1], [0, 0, 0]]


def test_published_results_watch_a_helper_after_the_store_is_deleted():
    def published():
        return Published(parse_study("a", {"analysis": "mine.py:f"}, 0, Path(), Folders()), Folders())

    Path("lib").mkdir()
    Path("lib/hidden.py").write_text("K = 1")
    Path("mine.py").write_text("import sys; sys.path.insert(0, 'lib')\nimport hidden\nf = lambda: dict(y=hidden.K)")
    sweep({"analysis": "mine.py:f"})
    for output in ("table", "figure"):
        with published().writing(output, None) as paths:
            for path in paths.values():
                path.touch()
    shutil.rmtree(".sbmlimits")
    assert published().stale == []
    Path("lib/hidden.py").write_text("K = 5")
    assert published().stale == ["table", "figure"]


@pytest.mark.parametrize("cores", [1, 2])
def test_a_copied_module_and_its_functions_share_their_values(monkeypatch, cores):
    name = f"shared_{cores}"
    Path(f"{name}.py").write_text("B = N = 1\ndef run():\n    return 10 * B\ndef put(n):\n    global N\n    N = n")
    monkeypatch.syspath_prepend(Path.cwd())
    source = f"import os, {name} as m\nfrom {name} import put\ndef f(x):\n    m.B = x\n    put(x)\n"
    function = typed(source + "    return {'y': m.run() + m.N, 'pid': os.getpid()}")
    table = sweep({"analysis": function, "x": [2, 3], "cost": {"seconds": 60}}, cores=cores).table
    assert list(table.y) == [22, 33] and (os.getpid() in set(table.pid)) == (cores == 1)
    assert (sys.modules[name].B, sys.modules[name].N) == (1, 1)


def test_a_function_with_sets_of_text_is_known_again_in_another_process():
    script = (
        "from sbmlimits.usercode.objects import Path, Snapshot\n"
        "for WORDS in (set('abcdef'), set('abcdeg')):\n"
        "    print(Snapshot(lambda x: x in WORDS or x in {'ee', 'ff', 'gg', 'hh'}, Path()).content)"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}).split()
        for seed in "12"
    )
    assert first == second and len(set(first)) == 2


def test_a_sweep_leaves_the_callers_classes_as_they_were():
    f = typed("K = 1\nclass C:\n    def get(self): return K\ndef f(x):\n    return {'y': C().get() + x}")
    for k, x in ((1, 0), (2, 0), (1, 5)):
        f.__globals__["K"] = k
        assert sweep({"analysis": f, "x": [x, x + 1]}).table.y.tolist() == [k + x, k + x + 1]
        f.__globals__["K"] = 9
        assert f(0) == {"y": 9}


def test_a_value_that_a_late_import_would_lose_is_named(monkeypatch):
    Path("late_settings.py").write_text("K = 0\nNAME = 'a'\nN = 1\nN += 1\n")
    monkeypatch.syspath_prepend(Path.cwd())
    import_module("late_settings").K = 2
    f = typed("def f(x):\n    import late_settings\n    return {'y': late_settings.K}")
    with pytest.warns(UserWarning, match="late_settings.K = 0, as in its file, and not 2") as caught:
        assert sweep({"analysis": f, "x": 0}).table.y[0] == 0
    assert len(caught) == 1


@pytest.mark.parametrize("start", ["lazy import helper", "lazy from helper import K", "lazy import between"])
@pytest.mark.parametrize("analysis", ["f", "'mine.py:f'"])
def test_what_is_imported_lazily_is_watched_and_its_points_are_reused(start, analysis):
    value = {"helper": "helper.K", "K": "K", "between": "between.helper.K"}[start.split()[-1]]
    Path("between.py").write_text("lazy import helper\n")
    Path("mine.py").write_text(
        f"lazy import math\n{start}\ndef f(x):\n    return {{'y': math.floor({value})}}\n"
        "if __name__ == '__main__':\n"
        "    import sbmlimits as sl\n"
        "    for _ in range(2):\n"
        f"        print(sl.sweep({{'analysis': {analysis}, 'x': 0}}, cores=1, progress=False).table.y[0])\n"
    )
    for k, points in ((1, 1), (1, 1), (20, 2)):
        Path("helper.py").write_text(f"K = {k}\n")
        assert subprocess.check_output([sys.executable, "mine.py"]).split() == [b"%d" % k] * 2 and stored() == points


@pytest.mark.parametrize(
    "source",
    [
        "def f(x: ForTypeCheckers, *, k=1) -> Too:\n    return {'y': x + k}",
        "def f[T](x: T) -> dict[str, T]:\n    return {'y': x + 1}",
        "lazy import xml.sax.saxutils\ndef f(x):\n    return {'y': x + (lambda: len(xml.sax.saxutils.escape('a')))()}",
    ],
)
def test_current_python_runs_in_workers_and_is_known_again(source):
    Path("mine.py").write_text(source)
    assert sweep({"analysis": "mine.py:f", "x": [1, 2]}).table.y.tolist() == [2, 3]
    study = "{'analysis': f, 'x': [1, 2], 'cost': {'seconds': 5}}"
    script = f"{source}\nimport sbmlimits as sl\nprint(*sl.sweep({study}, cores=2, progress=False).table.y)"
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"2", b"3"] and stored() == 4
