import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from sbmlimits.theory.mdl_bounds import c_mdl

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_runs_and_its_numbers_hold(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    results, variables = {}, {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE.read_text()):
        if language == "python":
            exec(code, variables)
            assert capsys.readouterr().out.endswith("%\n")
        else:
            program, name, *arguments = shlex.split(code)
            assert program == "sbmlimits"
            results[name] = command(name, *arguments)
    learnt = results["infer"]
    assert learnt["expected_error"] == pytest.approx(0.1, abs=0.01)
    assert variables["error"] == pytest.approx(learnt["expected_error"], abs=0.02)
    assert learnt["alpha"] == pytest.approx(0.1, abs=0.03)
    assert learnt["signal_to_noise"] == pytest.approx(2, abs=0.3)
    assert np.allclose(learnt["affinity"], json.loads(re.search(r'--affinity "(.*?)"', PAGE.read_text())[1]), rtol=0.05)
    assert float(re.search(r"epsilon ([\d.]+)", results["plan"])[1]) == pytest.approx(0.38, abs=0.01)
    assert "Found 1 block" in results["fit"]
    assert c_mdl(2, 6) == pytest.approx(0.83, abs=0.005)
