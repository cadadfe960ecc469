"""How good beliefs are, measured against the true classes."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.optimize import linear_sum_assignment

from sbmlimits.compiled import kernel
from sbmlimits.errors import InputError

TIE = 1e-6  # beliefs are computed in single precision, so ratios closer to 1 than this are ties
_LEAST_BELIEF = 1e-12  # one certain mistake must not cost an infinite number of bits


def error(posterior: ArrayLike, truth: ArrayLike) -> float:
    """The share of nodes that the MAP rule gets wrong. A tie between k classes is right one time in k."""
    beliefs, classes = _checked(posterior, truth)
    return _mistakes(beliefs, classes) / len(classes)


def information(posterior: ArrayLike, truth: ArrayLike) -> float:
    """I(label; belief) in bits: H(label) + mean log2(belief in the true class), or 0 if that is negative.

    In expectation this is a lower bound, which calibrated beliefs attain.
    """
    beliefs, classes = _checked(posterior, truth)
    bits = _entropy(np.bincount(classes)) + _log_score(beliefs, classes) / len(classes)
    return max(bits, 0.0)


def error_top_k(posterior: ArrayLike, truth: ArrayLike) -> float:
    """The share of all nodes that are wrong when the K with the largest odds of class 1 are called its K members."""
    beliefs, classes = _checked(posterior, truth)
    if beliefs.shape[1] != 2:
        raise InputError(f"the K largest beliefs are defined for two classes, not {beliefs.shape[1]}")
    members = classes == 1
    k = np.count_nonzero(members)
    if k == 0:
        return 0.0
    with np.errstate(divide="ignore", over="ignore"):
        odds = beliefs[:, 1] / beliefs[:, 0]  # still ordered where the belief itself has rounded to 1
    cut = np.partition(odds, -k)[-k]
    above, tied = odds > cut, odds == cut
    found = np.count_nonzero(members & above) + (k - np.count_nonzero(above)) * members[tied].mean()
    return float(2 * (k - found) / len(classes))


def aligned(posterior: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """`posterior` with its columns permuted so that the MAP rule agrees best with `truth`."""
    beliefs, classes = _checked(posterior, truth)
    groups = beliefs.shape[1]
    agreement = np.bincount(classes * groups + beliefs.argmax(axis=1), minlength=groups**2).reshape(groups, groups)
    return beliefs.take(best_match(agreement), axis=1)


def best_match(agreement: np.ndarray) -> np.ndarray:
    """A different column for each row, such that their agreement sums to the most."""
    favourites = agreement.argmax(axis=1)
    if len(set(favourites.tolist())) == len(favourites):  # the usual case, which spares a slow import
        return favourites
    return linear_sum_assignment(agreement, maximize=True)[1]


def mutual_information(a: ArrayLike, b: ArrayLike) -> float:
    """I(a; b) in bits, from the table of two labellings' joint counts."""
    separate, joint = _entropies(a, b)
    return max(separate - joint, 0.0)


def nmi(a: ArrayLike, b: ArrayLike) -> float:
    """The normalised mutual information of two labellings, 2 I(a; b) / (H(a) + H(b)); 1 if both are constant."""
    separate, joint = _entropies(a, b)
    return min(max(2 - 2 * joint / separate, 0.0), 1.0) if separate else 1.0


def _entropies(a: ArrayLike, b: ArrayLike) -> tuple[float, float]:
    """H(a) + H(b), and H(a, b)."""
    first, second = (pd.factorize(pd.Series(labels), use_na_sentinel=False)[0] for labels in (a, b))
    if len(first) != len(second) or not len(first):
        raise InputError(f"the two labellings must cover the same nodes, but have {len(first)} and {len(second)}")
    pairs = pd.factorize(first * (second.max() + 1) + second)[0]
    return _entropy(np.bincount(first)) + _entropy(np.bincount(second)), _entropy(np.bincount(pairs))


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log2(shares))


def _checked(posterior: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    beliefs, classes = np.require(posterior, np.float64, ["C", "W"]), np.asarray(truth)
    if beliefs.ndim != 2 or classes.shape != beliefs.shape[:1] or not len(classes):
        raise InputError(f"posterior needs a row for each true class, but has shape {beliefs.shape} for {classes.size}")
    if classes.dtype.kind not in "iub" or classes.min() < 0 or classes.max() >= beliefs.shape[1]:
        raise InputError(f"true classes must be whole numbers from 0 to {beliefs.shape[1] - 1}")
    return beliefs, np.require(classes, np.int64, ["C", "W"])


@kernel
def _mistakes(beliefs: np.ndarray, classes: np.ndarray) -> float:
    total = 0.0
    for node in range(len(classes)):
        best, ties = 0.0, 0
        for s in range(beliefs.shape[1]):
            best = max(best, beliefs[node, s] * (1 - TIE))
        for s in range(beliefs.shape[1]):
            ties += beliefs[node, s] >= best
        total += 1 - (beliefs[node, classes[node]] >= best) / ties
    return total


@kernel
def _log_score(beliefs: np.ndarray, classes: np.ndarray) -> float:
    """The sum of log2(belief in the true class), with one logarithm for as many factors as a float can hold."""
    total, product = 0.0, 1.0
    for node in range(len(classes)):
        product *= max(beliefs[node, classes[node]], _LEAST_BELIEF)
        if product < 1e-280:
            total, product = total + math.log2(product), 1.0
    return total + math.log2(product)
