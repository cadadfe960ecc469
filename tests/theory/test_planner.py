import pytest

import sbmlimits as sl


@pytest.mark.parametrize(
    ("model", "target", "measure"),
    [
        (sl.Symmetric(3, 20), 0.15, "error"),
        (sl.Symmetric(1.5), 0.3, "error"),
        (sl.Hidden(0.3, 0.01), 0.2, "error_per_member"),  # the error jumps at the answer
    ],
)
def test_the_share_is_enough_and_the_next_smaller_is_not(model, target, measure):
    plan = sl.plan(model, 0.3, target)
    enough, short = (
        getattr(sl.density_evolution(model, sl.SideInfo.noisy(0.3, plan.epsilon_needed - less)), measure)
        for less in (0, 1e-4)
    )
    assert enough <= target < short
    assert (plan.error_measure, plan.error_reached) == (measure, enough)


def test_without_a_graph_only_labels_count():
    # error = epsilon alpha + (1 - epsilon) / 2
    assert sl.plan(sl.Symmetric(0), 0.1, 0.3).epsilon_needed == pytest.approx(0.5)
    hopeless = sl.plan(sl.Symmetric(0), 0.1, 0.05)
    assert (hopeless.epsilon_needed, hopeless.best_error) == (None, pytest.approx(0.1))


def test_the_graph_alone_can_suffice_up_to_a_swap():
    plan = sl.plan(sl.Symmetric(5, 20), 0.3, 0.1)
    assert (plan.epsilon_needed, plan.up_to_swap) == (0, True)
    assert not sl.plan(sl.Hidden(2, 0.1, 50), 0.3, 0.5).up_to_swap
