"""A user's features, made fit for the views. A table may hold measurements beside words or categories."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sbmlimits.inference.labelling._matrices import as_dense, centred, damped_rows, leading_vectors, standardised

_RANK = 200
_CROWD = 20  # columns that are mostly 0, from which on they may drown the others
_NEVER_0, _SAMPLE = 0.9, 10_000  # a measurement is filled in this share of the rows, and has three values in the first


class Features(NamedTuple):
    """`reduced` holds all of them, centred. `measurements` are those that are seldom 0, if many others are.

    `columns` are as given, for trees: all but wide, sparse counts.
    """

    reduced: np.ndarray
    measurements: np.ndarray | None
    columns: np.ndarray


def prepared(features: Any, rng: np.random.Generator) -> Features:
    """Past _RANK columns, their leading components stand in. Wide, sparse counts are weighted as words are."""
    n, dense = features.shape[0], isinstance(features, np.ndarray)
    if dense:
        present = np.maximum(n - np.count_nonzero(np.isnan(features), axis=0), 1)
        filled = 1 - np.count_nonzero(features == 0, axis=0) / present
    else:
        used, holders = np.unique(np.append(features.indices, 0), return_counts=True)  # hashing leaves most empty
        features, filled = features[:, used], holders / n
    measured, measurements = filled > _NEVER_0, None
    measured[measured] = [len(np.unique(column)) > 2 for column in as_dense(features[:_SAMPLE][:, measured]).T]
    rest = np.count_nonzero(~measured)
    if measured.any() and rest >= _CROWD:
        measurements = _components(as_dense(features[:, measured]), rng)
    if rest <= _RANK or (dense and filled[~measured].mean() >= 1 / 4):
        reduced = _components(columns := as_dense(features), rng)
        in_order = reduced.shape == columns.shape and not np.isnan(columns).any()  # so trees need no second copy
        return Features(reduced, measurements, reduced if in_order else columns)
    reduced = centred(leading_vectors(_as_words(sparse.csr_array(features)[:, ~measured]), _RANK, 2, rng))
    if measurements is not None:  # together they weigh as much as the words' leading component
        reduced = np.hstack([reduced, measurements * (reduced.std(axis=0).max() / measurements.shape[1] ** 0.5)])
    return Features(reduced, measurements, as_dense(features[:, measured]))


def _components(columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    columns = standardised(columns, tamed=True)
    return centred(leading_vectors(columns, _RANK, 2, rng)) if columns.shape[1] > _RANK else columns


def _as_words(counts: Any) -> Any:
    """Unit rows of tf-idf."""
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = np.log((1 + counts.shape[0]) / (1 + holders)).astype(np.float32) + 1
    counts.data = np.nan_to_num(np.arcsinh(counts.data)) * rarity[counts.indices]
    return damped_rows(counts, 1)
