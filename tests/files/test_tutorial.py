import re
import shlex
from pathlib import Path

import pytest

from sbmlimits.theory.mdl_bounds import c_mdl

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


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
    assert "Found 2 blocks" in results["fit"][0]
    assert c_mdl(2, 6) == pytest.approx(0.83, abs=0.005)
