import math

import pytest

import sbmlimits as sl
from sbmlimits.theory.transition import bottleneck, critical_point

noisy = sl.SideInfo.noisy

REFERENCE = [  # fraction, alpha, dynamic, it, bp
    (0.01, 0.5, 0.185420158, 0.198467765, 0.396274619),
    (0.01, 0.4, 0.182277544, 0.194044186, 0.347119084),
    (0.01, 0.3, 0.171610365, 0.179510435, 0.245332002),
    (0.01, 0.2, 0.147260568, 0.148752581, 0.153228717),
    (0.01, 0.1, None, None, None),
    (0.001, 0.5, 0.0266402187, 0.0300858159, 0.370606755),
    (0.001, 0.1, 0.0203134042, 0.0217748456, 0.0484585549),
    (0.04, 0.5, 0.508166369, 0.50882086, 0.509869784),
    (0.05, 0.5, None, None, None),
]


@pytest.mark.parametrize(("fraction", "alpha", "dynamic", "it", "bp"), REFERENCE)
def test_reference(fraction, alpha, dynamic, it, bp):
    found = sl.thresholds(fraction, noisy(alpha))
    assert (found.dynamic, found.it, found.bp) == (pytest.approx((dynamic, it, bp), rel=1e-8) if bp else (None,) * 3)
    assert found.has_transition == (bp is not None)


def test_the_transition_ends_at_the_known_fraction():
    assert not sl.thresholds(0.0413917).has_transition
    found = sl.thresholds(0.0413915)
    assert found.dynamic < found.it < found.bp


def test_small_communities_approach_one_over_e_lambda():
    assert sl.thresholds(1e-7, noisy(0.3)).bp == pytest.approx(1 / (math.e * (0.49 / 0.3 + 0.09 / 0.7)), rel=1e-5)


@pytest.mark.parametrize("fraction", [1e-2, 1e-4])
def test_the_error_jumps_within_a_hair_of_the_threshold(fraction):
    bp = sl.thresholds(fraction, noisy(0.4)).bp
    below, above = (sl.density_evolution(sl.Hidden(bp * (1 + d), fraction), noisy(0.4)) for d in (-1e-9, 1e-9))
    assert below.converged and above.converged
    assert above.error_per_member < 0.03 < 0.99 < below.error_per_member


def test_alpha_bp_inverts_lambda_bp():
    assert sl.alpha_bp(0.245332002, 0.01) == pytest.approx(0.3, abs=1e-8)
    assert sl.alpha_bp(0.5, 0.01) is None  # easy with any labels
    assert sl.alpha_bp(0.1, 0.01) is None  # past the end of the transition


def test_alpha_bp_at_finite_degree():
    assert sl.thresholds(0.01, noisy(sl.alpha_bp(0.3, 0.01, degree=300)), degree=300).bp == pytest.approx(0.3, abs=1e-4)


def test_the_three_thresholds_meet_at_the_critical_point():
    alpha, lambda_ = critical_point(0.01)
    assert not sl.thresholds(0.01, noisy(alpha - 1e-6)).has_transition
    found = sl.thresholds(0.01, noisy(alpha + 1e-6))
    assert (found.dynamic, found.it, found.bp) == pytest.approx([lambda_] * 3, abs=1e-5)


@pytest.mark.parametrize(("distance", "iterations"), [(1e-3, 97), (1e-4, 307), (1e-5, 972)])
def test_curvature_law(distance, iterations):
    passage = bottleneck(0.01, noisy(0.4), distance)
    assert (passage.iterations, passage.predicted_iterations) == pytest.approx((iterations, iterations), abs=1)


@pytest.mark.parametrize(
    ("fraction", "alpha", "degree"), [(0.01, 0.4, 200), (0.001, 0.3, 100), (1e-4, 0.3, 1000), (1e-5, 0.5, 100)]
)
def test_finite_degree_threshold_is_where_plain_iteration_jumps(fraction, alpha, degree):
    bp = sl.thresholds(fraction, noisy(alpha), degree).bp
    runs = [sl.density_evolution(sl.Hidden(bp + d, fraction, degree), noisy(alpha)) for d in (-3e-4, -1e-4, 1e-4)]
    assert runs[2].information - runs[1].information > 20 * (runs[1].information - runs[0].information) > 0


def test_finite_degree_thresholds_tend_to_the_gaussian_ones():
    # The leading correction falls as 1 / sqrt(degree), so two degrees extrapolate.
    low, high = (sl.thresholds(0.01, noisy(0.3), degree) for degree in (2e4, 8e4))
    limits = [2 * getattr(high, name) - getattr(low, name) for name in ("dynamic", "it", "bp")]
    assert limits == pytest.approx([0.171610365, 0.179510435, 0.245332002], abs=3e-4)
    assert not sl.thresholds(0.01, noisy(0.3), degree=10).has_transition
