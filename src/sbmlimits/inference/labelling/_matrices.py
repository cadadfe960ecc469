"""Scalings and reductions of matrices that have a row for each node."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from sbmlimits.inference.labelling._products import times

_LANDMARKS, _LOCALITY = 64, 2  # a typical pair of nodes has a likeness of exp(-_LOCALITY)
_FURTHEST = 5  # standard deviations; outliers would drown a regression
_HEAVY_TAIL = 10  # kurtosis, which is 3 for a normal law


def normalised(links: Any, regularised: bool = False, power: float = 0.5) -> Any:
    """D_out^-power A D_in^(power - 1), with the mean degree added to both if `regularised`."""
    lengths, sizes = np.diff(links.indptr), np.abs(links.data)
    out, into = row_sums(links, sizes), np.bincount(links.indices, sizes, len(lengths)).astype(np.float32)
    out, into = (np.maximum(degrees + regularised * degrees.mean(), 1e-6) for degrees in (out, into))
    return with_values(links, links.data * np.repeat(out**-power, lengths) * (into ** (power - 1))[links.indices])


def as_dense(matrix: Any) -> np.ndarray:
    return np.ascontiguousarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def with_values(matrix: Any, values: np.ndarray) -> Any:
    """A sparse matrix that shares this one's pattern."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_sums(matrix: Any, values: np.ndarray) -> np.ndarray:
    """Of `values`, one for each entry of a sparse matrix."""
    return np.diff(np.append(0, values.cumsum(dtype=float))[matrix.indptr]).astype(np.float32)


def damped_rows(matrix: Any, power: float = 0.5) -> Any:
    """Each row of a sparse matrix over its length to this power. At a half, hubs neither rule nor vanish."""
    lengths = np.sqrt(row_sums(matrix, np.square(matrix.data))) + 1e-20
    return with_values(matrix, matrix.data / np.repeat(lengths**power, np.diff(matrix.indptr)))


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """In place."""
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None] + 1e-20
    return matrix


def centred(matrix: np.ndarray) -> np.ndarray:
    """In place."""
    matrix -= matrix.mean(axis=0, dtype=float).astype(matrix.dtype)
    return matrix


def standardised(matrix: np.ndarray, tamed: bool = False) -> np.ndarray:
    """Each column with mean 0 and variance 1, a missing value at the mean, and no outliers.

    With `tamed`, a column with a heavy tail counts by the normal scores of its ranks.
    """
    result = np.empty(matrix.shape, np.float32)
    for start in range(0, matrix.shape[1], 16):
        columns = matrix[:, start : start + 16].astype(float)
        missing = np.isnan(columns)
        columns[missing], counts = 0, np.maximum(len(columns) - missing.sum(axis=0), 1)
        columns -= columns.sum(axis=0) / counts
        columns[missing] = 0
        columns /= np.sqrt(np.einsum("ij,ij->j", columns, columns) / counts) + 1e-300
        if tamed:
            squares = np.square(columns)
            for at in np.flatnonzero(np.einsum("ij,ij->j", squares, squares) > _HEAVY_TAIL * counts):
                columns[~missing[:, at], at] = _normal_scores(columns[~missing[:, at], at])
        result[:, start : start + 16] = columns.clip(-_FURTHEST, _FURTHEST)
    return centred(result)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    ranks, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    scores = ndtri((counts.cumsum() - counts / 2) / len(values))[ranks]
    return (scores - scores.mean()) / scores.std()


def emphasised(matrix: np.ndarray) -> np.ndarray:
    """Unit rows, after each principal component is weighted by its own spread; and the same once more.

    Classes show as directions in which all nodes vary, so this learns from the unlabelled ones too.
    """
    matrix = centred(_turned(matrix, matrix.T @ matrix, 0.5))
    return _turned(matrix, matrix.T @ matrix, 0.5)


def along_links(matrix: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Unit rows, with each direction weighted by how far it varies with the means `around` the nodes, or against."""
    covariance = matrix.T @ around
    return _turned(matrix, covariance + covariance.T, 1)


def _turned(matrix: np.ndarray, form: np.ndarray, power: float) -> np.ndarray:
    """Unit rows in the eigenvectors of `form`, each scaled by its eigenvalue to this power."""
    values, vectors = np.linalg.eigh(form.astype(float))
    return unit_rows(matrix @ (vectors * np.abs(values / (np.abs(values).max() or 1)) ** power).astype(np.float32))


def squared_distances(rows: np.ndarray, marks: np.ndarray) -> np.ndarray:
    squares = rows @ (-2 * marks.T)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", marks, marks)
    return np.maximum(squares, 0, out=squares)


def likenesses(matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Nystrom's features of a Gaussian kernel. A linear view cannot single out a class that lies between two others."""
    marks = matrix[rng.permutation(len(matrix))[:_LANDMARKS]]
    between, found = squared_distances(marks, marks), squared_distances(matrix, marks)
    found *= (scale := -_LOCALITY / (between.mean() or 1))
    values, vectors = np.linalg.eigh(np.exp(scale * between.astype(float)))
    kept = values > 1e-4 * values[-1]
    return np.exp(found, out=found) @ (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)


def leading_vectors(matrix: Any, rank: int, rounds: int, rng: np.random.Generator) -> np.ndarray:
    """About U S of the `rank` largest singular values, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    basis, transposed = rng.standard_normal((matrix.shape[1], rank), np.float32), matrix.T
    transposed = transposed if isinstance(matrix, np.ndarray) else transposed.tocsr()
    for _ in range(rounds):
        basis = times(transposed, times(matrix, basis))
        values, vectors = np.linalg.eigh((basis.T @ basis).astype(float))
        basis = basis @ (vectors / np.sqrt(np.maximum(values, 1e-7 * values[-1] + 1e-30))).astype(np.float32)
    left = times(matrix, basis)
    return left @ np.linalg.eigh((left.T @ left).astype(float))[1].astype(np.float32)
