import json
import subprocess
import sys

import pytest

from sbmlimits.cli.main import COMMANDS, main
from sbmlimits.fingerprint import dependencies

SYMMETRIC = ["--model", "symmetric", "--mu", "3", "--degree", "20", "--alpha", "0.3"]


def test_predict(capsys):
    assert main(["predict", *SYMMETRIC, "--epsilon", "0.5", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["error"] == pytest.approx(0.1632, rel=1e-3)
    main(["predict", "--model", "blocks", "--sizes", "[0.5,0.5]", "--affinity", "[[9,1],[1,9]]"])
    assert "up to a swap" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("target", "words"), [("0.15", "Label 79.5"), ("0.01", "out of reach"), ("0.3", "graph alone")]
)
def test_plan(capsys, target, words):
    main(["plan", *SYMMETRIC, "--target-error", target])
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict --model symmetric --mu 3 --alpha 2", "alpha must be at least 0 and at most 1"),
        ("predict --model symetric --mu 3", "did you mean 'symmetric'"),
        ("predict --model hidden --lambda 1", "needs fraction"),
        ("predict --model symmetric --mu 3 --epsilon 0.5", "epsilon needs alpha"),
        ("predict --model symmetric --mu 3 --side [[1],", "cannot read"),
        ("run missing.yaml", "missing.yaml: cannot be read"),
        ("run", "sbmlimits init"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, message):
    done = subprocess.run(
        [sys.executable, "-m", "sbmlimits", *arguments.split()], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode != 0 and message in done.stderr and done.stderr.count("\n") == 1


def loaded_by(program):
    listing = f"import sys\ntry:\n {program}\nfinally:\n print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stderr.split()
    )


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_loads_no_numerical_library(command):
    assert not {"numpy", "snakemake"} & loaded_by(f"from sbmlimits.cli.main import main; main({[*command, '--help']})")


@pytest.mark.parametrize(
    "module", ["inference.blocks.fit", "inference.labelling.infer", "theory.exit_chart", "pipeline.report"]
)
def test_the_fingerprint_covers_every_module_that_is_loaded(module):
    module = f"sbmlimits.{module}"
    loaded = {name for name in loaded_by(f"import {module}") if name.startswith("sbmlimits.")}
    packages = {name.rpartition(".")[0] for name in loaded}
    assert loaded - packages - {"sbmlimits.version"} <= set(dependencies(module, figures=True))
