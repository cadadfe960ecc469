"""Density evolution on the Poisson tree against independent values, exact sums, and belief propagation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sbmlimits as sl
from sbmlimits.inference import scores

noisy = sl.SideInfo.noisy

REFERENCE = [  # model, alpha, epsilon, the error after 1, 5 and 60 iterations
    (sl.Symmetric(3, 8), 0.3, 0.5, (0.3307, 0.2284, 0.2076)),
    (sl.Symmetric(3, 20), 0.3, 0.5, (0.3212, 0.1858, 0.1632)),
    (sl.Symmetric(3, 100), 0.3, 0.5, (0.3112, 0.1432, 0.124)),
    (sl.Symmetric(2, 5), 0.1, 0.1, (0.4084, 0.3588, 0.3567)),
    (sl.Symmetric(6, 100), 0.4, 0.1, (0.4314, 0.005941, 0.004859)),
    (sl.Hidden(0.5, 0.01, 200), 0.3, 1, (0.01, 0.00661, 0.002288)),
    (sl.Hidden(1, 0.01, 50), 0.3, 1, (0.00996, 0.002132, 0.00174)),
    (sl.Hidden(1, 0.1, 10), 0.2, 1, (0.07612, 0.06484, 0.06478)),
]


@pytest.mark.parametrize(("model", "alpha", "epsilon", "errors"), REFERENCE)
def test_reference_and_stability(model, alpha, epsilon, errors):
    found = sl.density_evolution(model, noisy(alpha, epsilon), iterations=1000).trajectory.error
    assert list(found[[1, 5, 60]]) == pytest.approx(errors, rel=1e-3)
    assert np.ptp(found[100:]) < 1e-9


@pytest.mark.parametrize("degree", [1, 7, 300])
def test_first_iteration_without_labels_is_a_test_on_the_degree(degree):
    model = sl.BlockModel([0.6, 0.4], [[1, 1], [1, 1 + 8 / degree**0.5]], degree)
    joint = model.sizes[:, None] * stats.poisson.pmf(np.arange(2000), (model.affinity @ model.sizes)[:, None])
    assert sl.density_evolution(model, iterations=1).error == pytest.approx(joint.min(axis=0).sum(), rel=1e-3)


@pytest.mark.parametrize("c", [0, 1])
@pytest.mark.parametrize("degree", [1, 3, 1e4])
def test_noiseless_edges_and_labels_are_percolation(c, degree):
    unknown = 1.0
    for _ in range(2000):
        unknown = 0.9 * np.exp(-degree * (1 - unknown))
    result = sl.density_evolution(sl.Planted(2, c, degree), noisy(0, 0.1))
    assert (result.error, result.converged) == (pytest.approx(unknown / 2, rel=1e-5), True)


@pytest.mark.parametrize("model", [lambda degree: sl.Symmetric(3, degree), lambda degree: sl.Hidden(1, 0.1, degree)])
def test_tends_to_the_gaussian_limit(model):
    limit, *errors = (sl.density_evolution(model(degree), noisy(0.3)).error for degree in (None, 1e3, 1e4, 1e5))
    gaps = np.array(errors) - limit
    assert gaps[:-1] / gaps[1:] == pytest.approx([10**0.5] * 2, rel=0.1)


@given(
    st.floats(0.02, 0.98),
    st.tuples(*[st.sampled_from([0, 0.1, 1, 3])] * 3).filter(any),
    st.sampled_from([1, 4, 50, 1e4]),
    st.sampled_from([0, 0.1, 0.45]),
    st.sampled_from([0, 1e-3, 0.5]),
)
def test_any_block_model_improves_monotonically_and_ignores_class_order(size, entries, degree, alpha, epsilon):
    (a, b, c), side = entries, noisy(alpha, epsilon)
    one = sl.density_evolution(sl.BlockModel([size, 1 - size], [[a, b], [b, c]], degree), side, 12).trajectory
    other = sl.density_evolution(sl.BlockModel([1 - size, size], [[c, b], [b, a]], degree), side, 12).trajectory
    assert (np.diff(one.information) > -1e-5).all()
    assert list(one.error) == pytest.approx(list(other.error), rel=1e-3, abs=1e-9)


def random_point(seed):
    """Any two-class model and side information, redrawn until it is away from a threshold."""
    rng = np.random.default_rng(seed)
    while True:
        size, (a, b, c) = rng.uniform(0.2, 0.8), rng.uniform(0.1, 1, 3) ** 2
        model = sl.BlockModel([size, 1 - size], [[a, b], [b, c]], degree=rng.uniform(2, 9))
        side = sl.SideInfo(rng.dirichlet(np.ones(3), size=2))
        result = sl.density_evolution(model, side)
        if result.iterations < 30 and 0.01 < result.error < 0.9 * result.trajectory.error[0]:
            return model, side


@pytest.mark.parametrize("seed", range(4))
def test_belief_propagation_follows_it_iteration_by_iteration(seed):
    (model, side), iterations, replicates = random_point(seed), 8, 12
    errors = np.zeros((replicates, iterations + 1))
    for replicate, row in enumerate(errors):
        drawn = sl.sample(model, side, n=10**6, seed=100 * seed + replicate)

        def record(t, posterior, row=row, drawn=drawn):
            row[t] = scores.error(posterior, drawn.truth)

        sl.belief_propagation(drawn.graph, drawn.observed, model, side, iterations, callback=record)
    predicted = sl.density_evolution(model, side, iterations).trajectory.error.to_numpy()
    # The second term is the rounding of class sizes, for iterations at which every replicate gives the same error.
    assert (np.abs(errors.mean(axis=0) - predicted) <= 4 * stats.sem(errors) + 1e-6).all()


def test_symmetry_breaking_reaches_error_broken():
    model = sl.Symmetric(4, 10)
    result = sl.density_evolution(model)
    assert (result.error, result.information, result.stable) == (0.5, 0, False)
    drawn = sl.sample(model, n=200_000, seed=1)
    posterior = sl.belief_propagation(drawn.graph, drawn.observed, model).posterior
    assert scores.error(scores.aligned(posterior, drawn.truth), drawn.truth) == pytest.approx(
        result.error_broken, abs=5e-3
    )
    below = sl.density_evolution(sl.Symmetric(2.2, 10))  # above the bound only in the Gaussian limit
    assert below.stable and below.error_broken is None


def test_exit_curve_closes_in_from_both_starts():
    model, side = sl.Symmetric(3, 8), noisy(0.3, 0.5)
    curve, limit = sl.exit_chart(model, side).curve, sl.density_evolution(model, side).information
    rising, falling = (curve[curve.start == start] for start in ("uninformed", "informed"))
    assert (rising.i_out > rising.i_in).all() and (falling.i_out < falling.i_in).all()
    assert (rising.i_out.max(), falling.i_out.min(), falling.i_in.max()) == pytest.approx((limit, limit, 1), abs=1e-6)


@pytest.mark.parametrize(
    ("inside", "side"), [(9.600001, None), (9.6, noisy(0.3, 1e-12)), (9.6, noisy(0.4999999)), (9.6, noisy(0, 1e-9))]
)
def test_the_faintest_hint_does_not_hide_an_unstable_point(inside, side):
    result = sl.density_evolution(sl.BlockModel([0.5, 0.5], [[9.6, 2.4], [2.4, inside]]), side)
    assert result.converged
    assert result.error_reached == pytest.approx(sl.density_evolution(sl.Planted(2, 0.8, 6)).error_broken, rel=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_unequal_classes_of_equal_degree_reach_error_broken_from_any_seed(seed):
    model = sl.BlockModel([0.2, 0.8], [[26, 6], [6, 11]], degree=10)
    drawn = sl.sample(model, n=30_000, seed=seed)
    beliefs = sl.belief_propagation(drawn.graph, None, model, seed=seed)
    assert beliefs.converged
    assert scores.error(beliefs.posterior, drawn.truth) == pytest.approx(
        sl.density_evolution(model).error_broken, abs=0.01
    )


@pytest.mark.parametrize("degree", [2, 40])
@pytest.mark.parametrize("excess", [1e-5, 1e-3])
def test_just_above_the_threshold_information_grows_in_proportion(degree, excess):
    found = sl.density_evolution(sl.Planted(2, (1 + np.sqrt((1 + excess) / degree)) / 2, degree))
    assert found.converged and found.information_broken == pytest.approx(excess / (2 * np.log(2)), rel=0.01)


@pytest.mark.parametrize("fraction", [0.5, 0.3, 0.1])
def test_near_the_threshold_a_push_ends_where_the_informed_start_does(fraction):
    model = sl.Unequal(1.03, fraction, 8)
    informed = sl.density_evolution(model, informed=True).information
    assert sl.density_evolution(model).information_broken == pytest.approx(informed, rel=1e-5)
