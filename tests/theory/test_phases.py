"""Thresholds along a parameter, and the phase of one model, against independent and published values."""

import json

import pytest

import sbmlimits as sl
from sbmlimits.cli.main import main

noisy = sl.SideInfo.noisy


def places(found):
    return found.dynamic, found.it, found.bp


@pytest.mark.parametrize(
    ("groups", "labels", "expected"),
    [
        (5, None, (4.950103, 4.954785, 5)),
        (50, None, (26.111673, 27.026384, 50)),
        (10, (0.1, 0.005), (8.720304, 8.781039, 9.122586)),
        (20, (0.2, 0.02), (14.249059, 14.456783, 15.718961)),
    ],
)
def test_equal_classes(groups, labels, expected):
    found = sl.thresholds_along(
        lambda mu: sl.Symmetric(mu, groups=groups), 1, 2 * groups, labels and noisy(*labels, groups)
    )
    assert places(found) == pytest.approx(expected, abs=1e-5)
    assert not found.continuous


@pytest.mark.parametrize(("share", "expected"), [(0.05, (0.58068, 0.60005, 1)), (0.2, (0.99880, 0.99893, 1))])
def test_unequal_communities(share, expected):
    assert places(sl.thresholds_along(lambda snr: sl.Unequal(snr, share), 0.2, 2)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "bound"),
    [
        (lambda mu: sl.Symmetric(mu, groups=4), 4),
        (lambda snr: sl.Unequal(snr, 0.22), 1),
        (lambda degree: sl.Planted(3, 0, degree), 4),
    ],
)
def test_a_continuous_transition_is_at_the_kesten_stigum_bound(family, bound):
    found = sl.thresholds_along(family, 0.5, 7)
    assert found.continuous
    assert places(found) == pytest.approx([bound] * 3)


def test_enough_labels_end_the_transition():
    found = sl.thresholds_along(lambda mu: sl.Symmetric(mu, groups=10), 5, 12, noisy(0.1, 0.05, 10))
    assert not found.has_transition
    assert places(found) == (None, None, None)


def test_five_colouring():
    found = sl.thresholds_along(lambda degree: sl.Planted(5, 0, degree), 10, 18)
    assert places(found) == pytest.approx((12.84, 13.23, 16), rel=5e-3)


@pytest.mark.parametrize(("degree", "tolerance"), [(None, 1e-7), (1000, 5e-3)])
def test_the_hidden_community_agrees_with_its_curve_of_fixed_points(degree, tolerance):
    found = sl.thresholds_along(lambda signal: sl.Hidden(signal, 0.01, degree), 0.05, 0.5, noisy(0.3))
    assert places(found) == pytest.approx(places(sl.thresholds(0.01, noisy(0.3), degree)), rel=tolerance)


def test_a_parameter_that_makes_recovery_harder():
    found = sl.thresholds_along(lambda x: sl.Symmetric(20 - x, groups=10), 5, 15)
    assert places(found) == pytest.approx((20 - 8.756478, 20 - 8.840181, 10), abs=1e-5)
    assert [found.phase(x) for x in (9, 11, 12)] == ["easy", "hard", "impossible"]


@pytest.mark.parametrize(("degree", "name"), [(12, "impossible"), (13, "impossible"), (14, "hard"), (17, "easy")])
def test_the_phases_of_five_colouring(degree, name):
    found = sl.phase(sl.Planted(5, 0, degree))
    assert found.name == name
    assert (found.best.error_reached < 0.1) == (name != "impossible")
    assert (found.bp.error_reached < 0.1) == (name == "easy")


def test_predict_gives_the_best_error_in_a_hard_phase(capsys):
    command = ["predict", "--model", "planted", "--groups", "5", "--c", "0", "--degree", "14"]
    main(command)
    assert "phase is hard" in capsys.readouterr().out
    main([*command, "--json"])
    answer = json.loads(capsys.readouterr().out)
    assert (answer["error"], answer["best_error"]) == pytest.approx((0.8, 0.0782), abs=1e-3)


def test_a_study_follows_formulas_along_a_name_of_its_own():
    study = {"analysis": "threshold", "model": "symmetric", "vary": {"q": [4, 10]}, "groups": "=q"}
    results = sl.sweep(study | {"mu": "=q * x", "along": {"x": [0.5, 1.5]}})
    assert results.table.dynamic.tolist() == pytest.approx([1, 0.8756478])
    assert results.table.continuous.tolist() == [True, False]
    assert results.plot().axes[0].get_ylabel() == "$x$"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"mu": 3}, "needs along"),
        ({"mu": 3, "along": {"mu": [1, 5]}}, "leave 'mu' out"),
        ({"mu": 3, "along": {"degre": [1, 5]}}, "nothing depends on 'degre'"),
        ({"along": {"groups": [2, 5]}}, "takes any number"),
        ({"along": {"mu": 3}}, "two ends"),
    ],
)
def test_a_mistaken_range_is_named(more, message):
    with pytest.raises(sl.InputError, match=message):
        sl.sweep({"analysis": "threshold", "model": "symmetric"} | more)


def test_each_point_has_its_own_degree_correction():
    study = {
        "analysis": "simulation",
        "model": "blocks",
        "sizes": [0.5, 0.5],
        "affinity": [[14, 6], [6, 3]],
        "n": 50_000,
    }
    table = sl.sweep(study | {"degree_exponent": [2.5, None]}).table
    assert table.degree_corrected.tolist() == [True, False]
    assert table.error.tolist() == pytest.approx(table.predicted_error.tolist(), abs=0.01)
    assert table.overlap.tolist() == pytest.approx((1 - 2 * table.error).tolist())
    assert sl.sweep(study | {"degree_corrected": True}).table.predicted_error.isna().all()


def test_a_two_mode_model_has_the_thresholds_of_what_lies_within_its_sides():
    found = sl.thresholds_along(lambda c: sl.Bipartite(4, c, 6), 0.55, 0.9)
    assert found.continuous and found.bp == pytest.approx((1 + 6**-0.5) / 2)
    assert [sl.phase(sl.Bipartite(4, c, 6)).name for c in (0.6, 0.85)] == ["impossible", "easy"]


@pytest.mark.parametrize(
    ("groups", "low", "high"), [(10, 8.77, 8.82), (10, 8.9, 9.5), (10, 11, 12), (10, 5, 6), (2, 3, 5), (2, 0.5, 1.5)]
)
def test_the_phase_is_known_where_the_thresholds_lie_outside_the_range(groups, low, high):
    found, middle = sl.thresholds_along(lambda mu: sl.Symmetric(mu, groups=groups), low, high), (low + high) / 2
    assert found.phase(middle) == sl.phase(sl.Symmetric(middle, groups=groups)).name
    with pytest.raises(sl.InputError, match="outside the range"):
        found.phase(2 * high)


def test_a_phase_that_is_hard_without_labels_has_no_threshold_at_the_first_few():
    found = sl.thresholds_along(lambda share: (sl.Symmetric(9, groups=10), noisy(0.1, share, 10)), 0, 0.2)
    assert (found.dynamic, found.it, found.phase(0)) == (None, None, "hard")
    assert len(sl.fixed_points(sl.Symmetric(9, groups=10), noisy(0.1, 1e-8, 10))) == 3


def test_a_range_with_a_transition_at_each_end_is_refused():
    with pytest.raises(sl.InputError, match="both eases and hardens"):
        sl.thresholds_along(lambda c: sl.Planted(5, c, 14), 0, 1)


@pytest.mark.parametrize(
    ("model", "side", "twins"),
    [
        (sl.BlockModel([0.25, 0.25, 0.5], [[20, 2, 2], [2, 20, 2], [2, 2, 20]]), None, 1 / 2),
        (sl.Symmetric(10, groups=3), sl.SideInfo([[0.9, 0.1], [0.1, 0.9], [0.1, 0.9]]), 2 / 3),
    ],
)
def test_nothing_names_classes_that_are_interchangeable(model, side, twins):
    found = sl.density_evolution(model, side)
    assert found.error == pytest.approx(twins / 2, abs=0.01) and not found.stable and found.error_broken < 0.02
