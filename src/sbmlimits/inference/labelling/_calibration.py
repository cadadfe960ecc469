"""From a pool's logits to probabilities that hold for the unlabelled nodes."""

import numpy as np
from scipy.special import softmax

from sbmlimits.inference.labelling._noise import Labels, label_probability
from sbmlimits.inference.labelling._shift import Sample

_SHARPNESS = np.geomspace(0.25, 4, 13)
_MATCHING = 30  # steps that bring the mean belief to given shares
_MOST_MATCHED = 20_000


def calibrated(logits: np.ndarray, labels: Labels, sample: Sample, alpha: float) -> np.ndarray:
    """Beliefs as sharp as the left-out labels support at this `alpha`, and in the shares that the user gave."""
    logits = np.float32(_sharpness(logits[sample.tested.nodes], sample.tested, alpha)) * logits
    if sample.shares is not None:
        logits += _matching(logits, sample.shares)
    beliefs = softmax(logits, axis=1)
    # Good and Turing's share of the nodes about which the labels teach nothing. It moves no node to another class.
    untaught = (np.count_nonzero(labels.counts() == 1) + 1) / (len(labels) + 2)
    beliefs += np.float32(untaught) * (1 / labels.groups - beliefs)
    return beliefs


def _matching(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to the logits for the mean belief to be `shares`."""
    some, added = logits[:: -(-len(logits) // _MOST_MATCHED)].T.copy(), np.zeros(len(shares), np.float32)
    for _ in range(_MATCHING):
        added += np.log(shares / (softmax(some + added[:, None], axis=0).mean(axis=1) + 1e-30))
    return added


def _sharpness(logits: np.ndarray, tested: Labels, alpha: float) -> float:
    """The posterior mean of a factor on the logits."""
    named = softmax(np.multiply.outer(_SHARPNESS, logits.T), axis=1)[:, tested.classes, np.arange(len(tested))]
    scores = np.log(label_probability(named, max(alpha, 2e-3), tested.groups)).sum(axis=1)
    return float(softmax(scores - np.log(_SHARPNESS) ** 2) @ _SHARPNESS)
