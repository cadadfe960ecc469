"""Features that differ between labelled and unlabelled nodes by more than a mix of classes explains.

What the labels teach about such features does not hold for the rest, and left-out labels would not show it.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from sbmlimits.inference.labelling._matrices import as_dense, standardised
from sbmlimits.inference.labelling._noise import Labels

_MORE_GAPS, _SHIFTED = 3, 5  # standard errors
_MOST_ROWS, _MOST_COLUMNS = 2000, 1000


def transferable(features: Any, labels: Labels, rng: np.random.Generator) -> Any:
    """With the gaps of unlabelled nodes copied to labelled ones, and without shifted columns; None if none is left."""
    models = rng.choice(labels.others(features.shape[0])[0], len(labels))
    features = _with_like_gaps(features, labels, models, rng)
    if features.shape[1] <= _MOST_COLUMNS:
        rows = features[np.append(labels.nodes[:_MOST_ROWS], models[:_MOST_ROWS])]
        shifted = _is_shifted(as_dense(rows), labels[:_MOST_ROWS])
        features = features[:, ~shifted] if shifted.any() else features
    return features if features.shape[1] else None


def _with_like_gaps(features: Any, labels: Labels, models: np.ndarray, rng: np.random.Generator) -> Any:
    """Labelled nodes take on the gaps of their unlabelled `models`, if those have clearly more than any class."""
    nodes, n, dense = labels.nodes, features.shape[0], isinstance(features, np.ndarray)

    def gaps(rows: Any) -> np.ndarray:
        empty = (abs(rows) > 0).sum(axis=1)[:, None] == 0
        return np.isnan(rows) | empty if dense else empty

    own, theirs = gaps(features[nodes]), gaps(features[models])
    most = (np.bincount(labels.classes, own.mean(axis=1), labels.groups) / np.maximum(labels.counts(), 1)).max()
    more = theirs.mean(axis=1) - own.mean(axis=1)
    if theirs.mean() - most <= _MORE_GAPS * more.std() / np.sqrt(len(nodes)):
        return features
    theirs &= rng.random((len(nodes), 1)) < more.mean() / (theirs & ~own).mean()
    if not dense:
        return sparse.diags_array(1 - np.bincount(nodes, theirs[:, 0], n), format="csr", dtype=np.float32) @ features
    features = features.copy()
    features[nodes] = np.where(theirs, features[models], features[nodes])
    return features


def _is_shifted(rows: np.ndarray, labels: Labels) -> np.ndarray:
    """Whether each column's mean or mean square misses the nearest mix of the classes' by more than its spread.

    `rows` are those of the labelled nodes, and then of as many others.
    """
    scores = standardised(rows)
    own, theirs = np.split(np.hstack([scores, np.square(scores)]).astype(float), 2)
    errors = _SHIFTED * np.sqrt((own.var(axis=0) + theirs.var(axis=0)) / len(own)) + 1e-3
    spreads, misses = np.maximum(theirs.std(axis=0), own.std(axis=0) / 2) + 1e-3, np.zeros(own.shape[1])
    if (moved := np.abs(theirs.mean(axis=0) - own.mean(axis=0)) > errors).any():
        # Wrong labels draw the classes' means together, so the mix may reach past them.
        by_class = labels.indicators().T @ (own - own.mean(axis=0))[:, moved] / np.maximum(labels.counts(), 1)[:, None]
        gap, reach = (theirs.mean(axis=0) - own.mean(axis=0))[moved] / spreads[moved], 1.5 * by_class / spreads[moved]
        mix = nnls(np.vstack([reach.T, np.full(labels.groups, 100)]), np.append(gap, 100))[0]
        misses[moved] = np.abs(gap - mix @ reach)
    return misses.reshape(2, -1).max(axis=0) > 1
