"""Labels of which some classes were likelier to be chosen, and some are wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

import sbmlimits as sl
from sbmlimits.inference.labelling._case_control import _Fit, correction
from sbmlimits.inference.labelling._em import Known
from sbmlimits.inference.labelling._noise import Labels


def chosen(truth, count, by_class, rng):
    """Class or label 0 is eight times as likely to be chosen, and a fifth of the labels are wrong."""
    groups = truth.max() + 1
    given = (truth + (rng.random(len(truth)) < 0.2) * rng.integers(1, groups, len(truth))) % groups
    chances = np.where((truth if by_class else given) == 0, 8, 1)
    nodes = rng.permutation(np.argsort(rng.exponential(size=len(truth)) / chances)[:count])
    return Labels(nodes, given[nodes], groups)


def normal_classes(shares, count, by_class, rng):
    """The labels, and exact logits for the shares among them: of the labelled nodes, and of the others."""
    truth = rng.choice(len(shares), 200_000, p=shares)
    labels = chosen(truth, count, by_class, rng)
    logits = 2 * (rng.normal(size=(len(truth), len(shares))) + 2 * np.eye(len(shares))[truth])
    logits += np.log(labels.frequencies())
    return labels, logits[labels.nodes], np.delete(logits, labels.nodes, axis=0)


@pytest.mark.parametrize("by_class", [True, False])
@pytest.mark.parametrize("shares", [[0.3, 0.7], [0.2, 0.5, 0.3]])
def test_the_true_shares_and_those_of_the_labels_are_recovered(shares, by_class):
    rng = np.random.default_rng(0)
    labels, held_out, others = normal_classes(shares, 4000, by_class, rng)
    found = correction(held_out, others, labels, Known(), np.ones((50, len(labels))), rng)
    assert softmax(others + found.biases, axis=1).mean(axis=0) == pytest.approx(shares, abs=0.04)
    assert found.resamplings.mean(axis=0) @ labels.indicators() == pytest.approx(
        shares @ labels.likelihood(0.2), abs=0.04
    )


@pytest.mark.parametrize("by_class", [True, False])
@pytest.mark.parametrize("known", [Known(), Known(0.1, np.array([0.2, 0.5, 0.3]))])
def test_the_gradient_is_that_of_the_cost(known, by_class):
    rng = np.random.default_rng(1)
    labels, held_out, others = normal_classes([0.2, 0.5, 0.3], 100, by_class, rng)
    fit, point = _Fit(held_out, others[:200], labels, known, by_class), rng.normal(0, 0.5, 8)
    assert fit._cost(point)[1] == pytest.approx(approx_fprime(point, lambda x: fit._cost(x)[0]), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("by_class", [True, False])
def test_skewed_noisy_labels_cost_little_and_the_verdict_holds(by_class):
    drawn, runs = sl.sample(sl.Planted(2, 0.55, 4), n=3000), []
    for rng in map(np.random.default_rng, range(5)):
        labels = chosen(drawn.truth, 300, by_class, rng)
        score = np.exp(rng.normal(size=3000) + 3 * drawn.truth)  # alone, it errs on 6.7%
        found = sl.infer(drawn.graph, pd.Series(labels.classes, labels.nodes), score[:, None])
        wrong = np.delete(found.posterior.idxmax(axis=1) != drawn.truth, labels.nodes).mean()
        runs.append((wrong, found.expected_error, found.error_interval[0] <= wrong <= found.error_interval[1]))
    wrong, expected, covered = np.mean(runs, axis=0)
    assert wrong < 0.12
    assert -0.05 < expected - wrong < 0.2
    assert covered >= 0.8


def rare_classes(rng):
    """Nine in ten nodes are of one class out of five. Two features tell a little."""
    shares = np.array([0.9, 0.025, 0.025, 0.025, 0.025])
    drawn = sl.sample(sl.BlockModel(shares, 1 + np.diag(0.6 / shares), 8), n=2000, seed=int(rng.integers(100)))
    return drawn, shares, rng.normal(size=(5, 2))[drawn.truth] + rng.normal(size=(2000, 2))


@pytest.mark.parametrize(("quota", "told"), [(10, True), (50, False)])
def test_a_quota_of_rare_classes_does_no_worse_than_a_guess(quota, told):
    runs = []
    for rng in map(np.random.default_rng, range(4)):
        drawn, shares, features = rare_classes(rng)
        labels = pd.Series(drawn.truth).groupby(drawn.truth).head(quota)
        found = sl.infer(drawn.graph, labels, features, shares=shares if told else None)
        wrong = np.delete(found.posterior.idxmax(axis=1) != drawn.truth, labels.index).mean()
        runs.append((wrong, found.expected_error))
    wrong, expected = np.mean(runs, axis=0)
    assert wrong < 0.1
    assert wrong - 0.05 < expected < 0.16
