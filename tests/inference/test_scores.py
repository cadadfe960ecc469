import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlimits.errors import InputError
from sbmlimits.inference.scores import aligned, error, error_top_k, information, nmi


def entropy(p):
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


def test_error_shares_ties_evenly():
    posterior = [[0.5, 0.5, 0], [1 / 3, 1 / 3, 1 / 3], [0.2, 0.7, 0.1], [0.5, 0.5, 0]]
    assert error(posterior, [0, 2, 1, 2]) == pytest.approx((1 / 2 + 2 / 3 + 0 + 1) / 4)


@pytest.mark.parametrize("members", [5_000, 100])
def test_information_of_calibrated_beliefs_is_that_of_the_channel(members):
    counts = np.array([[10_000 - members], [members]]) // 5 * [[4, 1], [1, 4]]
    truth, symbols = np.repeat([0, 0, 1, 1], counts.ravel()), np.repeat([0, 1, 0, 1], counts.ravel())
    posterior = (counts / counts.sum(axis=0)).T[symbols]
    assert information(posterior, truth) == pytest.approx(entropy(symbols.mean()) - entropy(1 / 5))


def test_information_of_wrong_or_collapsed_beliefs_is_zero():
    truth = np.arange(100) % 2
    assert information(np.eye(2)[1 - truth], truth) == 0
    assert information(np.eye(2)[0 * truth], truth) == 0
    assert information(np.eye(2)[truth], truth) == pytest.approx(1)


def test_top_k_ranks_beliefs_that_round_to_one():
    posterior = [[1e-30, 1], [1e-20, 1], [0, 1], [1, 0]]
    assert error_top_k(posterior, [1, 0, 1, 0]) == 0
    assert error_top_k(posterior, [0, 1, 1, 0]) == 0.5


def test_top_k_of_equal_beliefs_is_a_random_choice():
    assert error_top_k(np.full((100, 2), 0.5), np.arange(100) < 10) == pytest.approx(2 * 0.1 * 0.9)


@given(st.integers(2, 6).flatmap(lambda groups: st.permutations(range(groups))))
def test_aligned_undoes_any_renaming(names):
    truth = np.arange(60) % len(names)
    posterior = 0.5 * np.eye(len(names))[truth] + 0.5 / len(names)
    assert np.array_equal(aligned(posterior[:, names], truth), posterior)


def test_aligned_keeps_every_column_when_two_classes_are_merged():
    truth = np.repeat([0, 1, 2], [5, 3, 4])
    assert error(aligned(np.eye(3)[np.array([2, 2, 0])[truth]], truth), truth) == 3 / 12


def test_nmi():
    assert nmi(["a", "a", "b", None], [7, 7, 1, 2]) == 1
    assert nmi([0, 0, 1, 1], [0, 1, 0, 1]) == 0
    assert nmi([0, 0, 1, 1], [0, 1, 2, 3]) == pytest.approx(2 / 3)


@pytest.mark.parametrize("truth", [[0], [0, 2], [0, -1], [0.0, 1.0]])
def test_bad_truth_is_refused(truth):
    with pytest.raises(InputError):
        error(np.eye(2), truth)
