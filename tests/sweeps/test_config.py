from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlimits.errors import InputError, located
from sbmlimits.parameters import PARAMETERS
from sbmlimits.pipeline.planning import Sweeps
from sbmlimits.sweeps.axes import axis_values
from sbmlimits.sweeps.batches import Machine, share_out
from sbmlimits.sweeps.config import check_points, parse_study, read_config
from sbmlimits.sweeps.folders import Folders

EVOLUTION = "analysis: evolution, model: symmetric, mu: 3"
SIMULATION = "analysis: simulation, model: symmetric, mu: 3, degree: 10"
MDL = "analysis: mdl, model: planted, groups: 2, c: 0.9, degree: 5, n: 1e4"


def load(folder, text):
    (folder / "path.csv").write_text("1,2\n2,3\n")
    (folder / "c.yaml").write_text(text)
    studies = read_config(folder / "c.yaml")
    for study in studies:
        with located(f"study '{study.name}'"):
            check_points(study)
    return studies


def one_study(folder, entry):
    return load(folder, f"studies:\n  mine: {{{entry}}}")[0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (f"{EVOLUTION}, alpah: 0.1", "unknown key 'alpah'.*did you mean 'alpha'"),
        (f"{EVOLUTION}, replicates: 3", "takes no 'replicates'"),
        (f"{EVOLUTION}, alpha: [0.1, 1.5]", "alpha must be at least 0 and at most 1, not 1.5"),
        (f"{EVOLUTION}, alpha: '0,1'", "alpha must be a number"),
        (f"{EVOLUTION}, degree: ", "degree must be a number"),
        (f"{EVOLUTION}, alpha: []", "alpha is an empty list"),
        (f"{EVOLUTION}, epsilon: 0.5", "epsilon needs alpha"),
        (f"{EVOLUTION}, lambda: 1", "symmetric model takes no lambda"),
        (f"{EVOLUTION}, alpha: 0.1, side: [[1], [1]]", "either side or alpha"),
        (f"{EVOLUTION}, side: [[0.5, 0.4], [0.5, 0.5]]", "row 1 sums to 0.9"),
        (f"{EVOLUTION}, alpha: {{from: 0, to: 1, step: 0.3}}", "range of alpha, step 0.3 does not lead"),
        (f"{EVOLUTION}, alpha: {{from: 0, to: 1, step: 1e-12}}", "range of alpha.*the limit is"),
        (f"{EVOLUTION}, alpha: {{from: 0, to: 1, count: 5, log: true}}", "log needs both ends above 0"),
        (f"{EVOLUTION}, alpha: {{from: 0, to: 1, cont: 5}}", "did you mean 'count'"),
        (f"{EVOLUTION}, alpha: &r {{from: 0, to: 1, count: 2000}}, epsilon: *r", "4,000,000 points.*alpha.*limit"),
        (f"{EVOLUTION}, plot: {{titel: x}}", "plot: unknown key 'titel'.*'title'"),
        (f"{EVOLUTION}, plot: {{x: alpha}}", "plot: unknown x 'alpha'"),
        (f"{SIMULATION}, n: [5, 1e3]", "n = 5 is too small"),
        (f"{SIMULATION}, n: 100.5", "n must be a whole number"),
        (f"{EVOLUTION}, plot: {{x: mu, series: mu}}", "they must differ"),
        (SIMULATION, "needs 'n'"),
        ("analysis: simulation, model: symmetric, mu: 3, n: 100", "needs 'degree'"),
        ("analysis: evolution, model: planted, groups: 3, c: 0.5, degree: 5, degree_exponent: 2.5", "needs n"),
        ("analysis: evolutoin", "did you mean 'evolution'"),
        ("analysis: mdl, graph: nowhere.csv", "no file 'nowhere.csv'"),
        ("analysis: mdl, graph: ~data/x.csv", "no file '~data/x.csv'"),
        ("analysis: mdl, graph: path.csv, truth: party", "truth 'party' is neither a file nor a node attribute"),
        ("analysis: mdl, graph: path.csv, groups_fixed: 4", "cannot exceed the 3 nodes"),
        (f"{MDL}, groups_fixed: 5000, method: paper", "the limit is 4,096"),
        (f"{MDL}, criterion: peixoto2013, nested: true", "need the criterion microcanonical"),
        (f"{MDL}, groups_fixed: 2, groups-fixed: 3", "'groups-fixed' is given twice"),
        (f"{EVOLUTION}, MU: 4", "'MU' is given twice"),
        (f"{EVOLUTION}, alpha: &x [*x]", "alpha holds itself"),
        (f"{EVOLUTION}, plot: &x {{title: *x}}", "holds itself"),
        (f"{SIMULATION}, n: 100, algorithm: bethe", "unknown algorithm 'bethe'"),
        (f"{SIMULATION}, n: 100, algorithm: 'nowhere.py:f'", "no file 'nowhere.py'"),
        (f"{SIMULATION}, n: 100, algorithm: 'nowhere:f'", "no Python module 'nowhere'"),
        (f"{EVOLUTION}, vary: {{alpha: [1, 2]}}", "the name 'alpha' is taken"),
        (f"{EVOLUTION}, vary: {{error: [1, 2]}}", "the name 'error' is taken"),
        (f"{EVOLUTION}, vary: {{r: [1, two]}}", "r must be a number"),
        (f"{EVOLUTION}, vary: {{rho: [1, 2]}}, alpha: =rh / 2", "no 'rh'.*did you mean 'rho'"),
        (f"{EVOLUTION}, vary: {{r: [1, 2]}}, alpha: =r", "alpha, at r 2: alpha must be at least 0 and at most 1"),
        (f"{EVOLUTION}, alpha: =epsilon, epsilon: =alpha", "in a circle"),
        (f"{EVOLUTION}, plot: {{size: [3]}}", "the width and the height"),
    ],
)
def test_a_mistake_names_the_study_and_the_key(tmp_path, entry, message):
    with pytest.raises(InputError, match=f"study 'mine': .*{message}"):
        one_study(tmp_path, entry)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a set of 'key: value' lines"),
        ("seed: 1", "needs 'studies'"),
        ("studies:\n  a: {mu: 1}\n  a: {mu: 2}", "line 3: 'a' is given twice"),
        ("studies:\n\ta: 1", "line 2"),
        *((f"studies:\n  '{name}': {{{EVOLUTION}}}", "a name is") for name in ("../x", "a b", "$(x)", "-rf", "..")),
    ],
)
def test_a_malformed_file_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_spellings_that_people_use(tmp_path):
    clean = one_study(tmp_path, f"{SIMULATION}, n: 100000, replicates: 10, field: false")
    typed = "Analysis: Simulation, MODEL: Symmetric, mu: 3.0, degree: 1e1, n: 1e5, replicates: 010, field: No, side: ~"
    assert one_study(tmp_path, typed) == clean


def test_a_matrix_is_one_value_and_a_list_of_them_an_axis(tmp_path):
    assert one_study(tmp_path, f"{EVOLUTION}, side: [[1, 0], [0.5, 0.5]]").size == 1
    assert one_study(tmp_path, f"{EVOLUTION}, side: [[[1, 0], [0.5, 0.5]], [[1], [1]]]").size == 2


@given(st.integers(0, 500), st.integers(1, 50), st.integers(1, 10))
def test_a_range_has_the_values_that_one_would_type(first, step, count):
    typed = tuple((first + step * index) / 1000 for index in range(count + 1))
    for how in ({"step": step / 1000}, {"count": count + 1}):
        assert axis_values(PARAMETERS["alpha"], {"from": typed[0], "to": typed[-1], **how}) == typed


@pytest.mark.parametrize("name", ["config", "publication", "example"])
def test_the_shipped_configs_are_valid(name):
    studies = read_config(Path(__file__).parents[2] / "config" / f"{name}.yaml")
    for study in studies:
        check_points(study)
    assert studies


def test_cheap_points_share_a_few_jobs_and_costly_ones_spread(tmp_path):
    cheap = one_study(tmp_path, f"{EVOLUTION}, alpha: &r {{from: 0, to: 1, count: 100}}, epsilon: *r")
    assert len(share_out(cheap, range(cheap.size), Machine(64))) <= 3
    costly = one_study(tmp_path, f"{SIMULATION}, n: [1e4, 3e7], replicates: 20")
    batches = share_out(costly, range(costly.size), Machine.cluster_of(100))
    assert sorted(index for batch in batches for index in batch.indices) == list(range(40))
    small, *large = batches
    assert len(large) >= 15 and all(batch.memory_mb > 10 * small.memory_mb for batch in large)


def test_one_large_graph_gets_all_cores(tmp_path):
    assert share_out(one_study(tmp_path, f"{SIMULATION}, n: 1e6"), [0], Machine(4))[0].threads == 4


def test_a_null_is_the_same_point_as_leaving_the_parameter_out(tmp_path):
    apart = [one_study(tmp_path, f"{SIMULATION}, n: 100{more}") for more in (", alpha: 0.3", "")]
    together = one_study(tmp_path, f"{SIMULATION}, n: 100, alpha: [0.3, null]")
    assert together.keys == [study.keys[0] for study in apart]
    assert [together.point(index) for index in (0, 1)] == [study.point(0) for study in apart]


def workflow(study, cores=1):
    """As from a Snakefile whose config has no file behind it."""
    sweeps = Sweeps({"studies": {"mine": study}}, [])
    sweeps.place("results/mine/table.parquet", ".sbmlimits/runs/mine/plan/0.done", lambda: cores, 0)
    return sweeps


def test_a_workflow_needs_a_core():
    with pytest.raises(InputError, match="cores must be"):
        _ = workflow({}, cores=0).machine


def test_text_that_looks_like_a_number_stays_text_where_its_quotes_are_known(tmp_path):
    (tmp_path / "mine.py").write_text("def f(x): ...")
    assert one_study(tmp_path, "analysis: mine.py:f, x: ['1e5', 1e5]").grid["x"] == ("1e5", 100_000)
    study = {"analysis": "mine.py:f", "x": "1e5"}
    assert parse_study("mine", study, 0, tmp_path, Folders()).grid["x"] == ("1e5",)
    assert workflow(study).studies["mine"].study.grid["x"] == (100_000,)
