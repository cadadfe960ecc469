"""Every analysis from a config to a table and a figure, for awkward choices of axes too."""

import pytest

import sbmlimits as sl

SYMMETRIC = {"model": "symmetric", "mu": 3, "alpha": 0.3, "epsilon": 0.5}
HIDDEN = {"model": "hidden", "lambda": 0.25, "fraction": 0.01, "alpha": 0.3}
PLANTED = {"model": "planted", "groups": 3, "c": 0.85, "degree": 12, "n": 600}
DENSE = {"from": 0, "to": 0.5, "count": 13}


@pytest.fixture
def tables():
    def make(analysis, entry):
        results = sl.sweep({"analysis": analysis, **entry}, cores=1, progress=False)
        figure = results.plot()
        figure.savefig("figure.png", dpi=40)
        assert all(ax.has_data() or ax.texts for ax in figure.axes if ax.axison)
        return results.tables

    return make


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("analysis", "entry"),
    [
        ("evolution", SYMMETRIC),
        ("evolution", SYMMETRIC | {"mu": [1, 2, 3, 4], "alpha": DENSE, "epsilon": DENSE, "iterations": [1, 2, 3]}),
        ("evolution", SYMMETRIC | {"mu": 0, "alpha": 0.5, "epsilon": DENSE, "iterations": list(range(13))}),
        ("evolution", {"model": "symmetric", "mu": [1, 3], "degree": [5, None], "alpha": [0.1, None]}),
        ("evolution", {"model": "symmetric", "mu": 2, "side": [[[0.9, 0.1], [0.2, 0.8]], [[1], [1]]]}),
        ("exit", SYMMETRIC | {"alpha": 0, "epsilon": [0, 1], "use_fit": [True, False]}),
        ("exit", HIDDEN | {"fraction": [0.01, 0.3], "lambda": [0.2, 0.3, 0.4]}),
        ("exit", {"model": "symmetric", "mu": [1, 4], "degree": [6, None]}),
        ("evolution", SYMMETRIC | {"epsilon": [0, 0.001, 0.01, 1], "plot": {"series": "alpha", "kind": "map"}}),
        ("simulation", {"model": "symmetric", "mu": 4, "degree": 6, "n": 500, "iterations": [1, 5, None]}),
        (
            "threshold",
            {"fraction": 0.01, "alpha": [0, 0.4], "lambda": [0.1, 0.3], "degree": 50, "plot": {"x": "lambda"}},
        ),
        ("j_fit", {"alpha": [0, 0.2]}),
        ("threshold", {"fraction": 0.3}),
        ("threshold", {"fraction": [0.01, 0.3], "alpha": DENSE, "lambda": [0.1, 0.3]}),
        ("bottleneck", {"fraction": 0.3, "distance": [0.1, 0.01]}),
        ("plan", {"model": "symmetric", "mu": 1, "alpha": 0.4, "target_error": [0.01, 0.02]}),
        ("mdl_bounds", {"groups": [2, 10], "degree": 1.5, "n": 1000}),
        ("mdl_bounds", {"model": "blocks", "sizes": [0.5, 0.5], "affinity": [[5, 1], [1, 5]], "degree": [3, 9]}),
        ("mdl", PLANTED | {"degree_corrected": [True, False], "directed": [True, False], "plot": {"kind": "matrix"}}),
        ("mdl", PLANTED | {"degree": [2, 12], "groups_fixed": [2, 3], "plot": {"kind": "partition"}}),
    ],
)
def test_any_choice_of_axes_gives_a_figure(tables, analysis, entry):
    table = tables(analysis, entry)["table"]
    assert entry.keys() - {"plot"} <= set(table.columns)


def test_exit_with_a_measured_staircase(tables):
    made = tables("exit", SYMMETRIC | {"degree": 8, "n": 200_000, "iterations": 6})
    steps = made["trajectory"]
    assert list(steps.iteration) == list(range(7))
    assert list(steps.measured_information) == pytest.approx(list(steps.information), abs=0.015)


def test_a_measured_run_leaves_the_unstable_point(tables):
    last = tables("exit", {"model": "symmetric", "mu": 5, "degree": 10, "n": 20_000})["trajectory"].iloc[-1]
    assert last.error == 0.5 and last.measured_error < 0.07


def test_thresholds_in_lambda_and_in_alpha(tables):
    table = tables("threshold", {"fraction": 0.01, "alpha": [0.1, 0.3], "lambda": [0.17, 0.2, 0.25]})["table"]
    assert list(table.phase) == ["smooth", "impossible", "smooth", "hard", "smooth", "easy"]
    assert list(table.lambda_bp.isna()) == list(~table.has_transition)
    table = tables("threshold", {"fraction": 0.01, "lambda": [0.245332002, 0.5]})["table"]
    assert table.alpha_bp[0] == pytest.approx(0.3) and table.alpha_bp.isna()[1]


def test_features_count_in_alpha_bp_and_in_the_end_of_the_transition(tables):
    row = tables("threshold", {"fraction": 0.01, "lambda": 0.2, "separation": 0.5})["table"].iloc[0]
    assert row.lambda_bp == pytest.approx(0.2)
    sides = (sl.SideInfo.noisy(share * row.alpha_critical) & sl.SideInfo.gaussian(0.5) for share in (0.999, 1.001))
    assert [sl.thresholds(0.01, side).has_transition for side in sides] == [False, True]


def test_simulation_of_the_hidden_model_reports_both_rules(tables):
    entry = {"model": "hidden", "lambda": 1, "fraction": 0.1, "degree": 10, "alpha": 0.2, "n": 100_000}
    row = tables("simulation", entry)["table"].iloc[0]
    assert (row.predicted_error, row.predicted_error_gaussian) == pytest.approx((0.06478, 0.03748), rel=1e-3)
    assert row.error == pytest.approx(0.06478, abs=0.003) and row.error < row.error_top_k < 0.08


def test_simulation_without_labels_is_scored_up_to_a_swap(tables):
    table = tables("simulation", {"model": "symmetric", "mu": 5, "degree": 10, "n": 30_000, "replicates": 6})["table"]
    assert table.up_to_swap.all() and table.converged.all()
    assert list(table.error) == pytest.approx(list(table.predicted_error), abs=0.01)


def test_the_literal_algorithm_collapses(tables):
    table = tables("simulation", SYMMETRIC | {"degree": 20, "n": 50_000, "iterations": 12, "field": [True, False]})[
        "table"
    ]
    assert list(table.error) == pytest.approx([0.5, 0.164], abs=0.015)


def test_simulation_with_more_classes_has_a_prediction(tables):
    table = tables("simulation", PLANTED | {"alpha": 0.1, "epsilon": 0.1})["table"]
    assert table.error[0] == pytest.approx(table.predicted_error[0], abs=0.01)


def test_mdl_and_its_bounds(tables):
    made = tables("mdl", PLANTED | {"compare_bp": True})
    row, tried = made["table"].iloc[0], made["by_groups"]
    assert row.groups_found == 3 and row.nmi > 0.9 and row.nmi_bp > 0.9
    assert row.description_length == tried.description_length.min()
    assert made["block_matrix"].edges.sum() == 2 * row.edges
    row = tables("mdl_bounds", {"groups": 10, "degree": 10, "n": 10**6})["table"].iloc[0]
    assert (row.c_mdl, row.c_ks, row.b_max) == pytest.approx((0.4766, 0.3846, 1571.9), rel=2e-4)


def test_mdl_is_flat_unless_asked():
    study = {"analysis": "mdl", "model": "planted", "groups": 60, "c": 0.95, "degree": 10, "n": 900}
    flat, nested = sl.sweep(study), sl.sweep(study | {"nested": True})
    assert flat.table.levels[0] == 1 and flat.table.groups_found[0] < 60 == nested.table.groups_found[0]
    tree = nested.tables["hierarchy"]
    assert tree.level.max() + 1 == nested.table.levels[0] and tree.child[tree.level == 1].tolist() == list(range(60))
    faint = {"groups": 2, "c": 0.8, "degree": 6, "n": 3000, "criterion": ["auto", "microcanonical"]}
    table = sl.sweep(study | faint).table.set_index("criterion")
    assert table.groups_found.to_dict() == {"auto": 2, "microcanonical": 1}
    assert table.found_by["auto"] == "belief propagation"
