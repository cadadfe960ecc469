import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import sbmlimits as sl
from sbmlimits.theory.mdl_bounds import c_mdl

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "tutorial.md"


def test_the_tutorial_runs_and_its_numbers_hold(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    results, variables = {}, {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE.read_text()):
        if language == "python":
            exec(code, variables)
            capsys.readouterr()
        else:
            program, name, *arguments = shlex.split(code)
            assert program == "sbmlimits"
            results.setdefault(name, []).append(command(name, *arguments, *["--json"] * (name != "fit")))
    low, high = results["infer"][0]["error_interval"]
    assert results["infer"][0]["pooled"]
    assert low < variables["error"] < high
    assert [plan["method"] for plan in results["plan"]] == ["extrapolated", "density evolution"]
    assert all(plan["labels_needed"] > plan["labelled"] for plan in results["plan"])
    truth = pd.read_csv("truth.csv").label.to_numpy()
    more = dict(enumerate(variables["labels"][: results["plan"][0]["labels_needed"]]))
    ends = [node for node in range(4000) for _ in range(4)], variables["friends"].ravel()
    found = sl.infer(sl.Graph.from_edges(*ends, 4000), more, variables["features"])
    wrong = found.posterior.idxmax(axis=1).to_numpy() != truth
    assert wrong[len(more) :].mean() == pytest.approx(0.22, abs=0.04)
    assert "Found 2 blocks" in results["fit"][0]
    assert c_mdl(2, 6) == pytest.approx(0.83, abs=0.005)


def python_in(page):
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], namespace)
    return namespace


def test_the_readme_sets_an_algorithm_against_the_optimum():
    python_in("README.md")
    curves = [line.get_ydata() for line in pyplot.gcf().axes[0].lines if len(line.get_ydata()) == 4]
    best, worst = sorted(curves, key=sum)[:: len(curves) - 1]
    assert (worst - best > 0.05).all() and best[-1] < 0.05


def test_the_page_on_groups_finds_its_hierarchy():
    assert python_in("docs/blocks.md")["table"].nunique().tolist()[:3] == [64, 16, 4]
