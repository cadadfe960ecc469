"""Ridge regression of the labels on a view of the nodes. Its leave-one-out forecasts come in closed form."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from sbmlimits.inference.labelling._noise import Labels

_PENALTIES = np.geomspace(0.03, 3000, 11)  # in units of the rows' total variance
_BATCH = 1200  # labels for one kernel; more are split, and the regressions averaged, so that time stays linear
_TRIAL = 160  # labels that choose a kernel's penalty, which takes its eigenvectors
_MOST_SCORED = 5000  # labels whose left-out errors are compared

Fit = tuple[np.ndarray, np.ndarray, np.ndarray]  # coefficients, residuals, and 1 - leverage


def regression(view: Any, labels: Labels) -> np.ndarray:
    """P(class) - its frequency, by node and class. No labelled node's forecast has seen its own label.

    `view` has a row for each node. The intercept is free, so the classes' shares among the unlabelled nodes are not
    drawn towards those of the labels.
    """
    narrow = isinstance(view, np.ndarray) and view.shape[1] < len(labels)
    batches = np.array_split(np.arange(len(labels)), 1 if narrow else -(-len(labels) // _BATCH))
    coefficients, own_part = np.zeros((view.shape[1], labels.groups), np.float32), labels.indicators()
    offset, penalty = np.zeros(labels.groups, np.float32), None
    for batch in batches:
        rows, targets = view[labels.nodes[batch]], own_part[batch] - own_part[batch].mean(axis=0)
        if narrow:
            found, residuals, freedom = _primal(rows, targets)
        else:
            (found, residuals, freedom), penalty = _dual(rows, targets, penalty)
        coefficients += found
        offset += (rows @ found).mean(axis=0)
        # The last term is the label's part in the intercept, which is no part of the forecast.
        own_part[batch] = residuals / freedom[:, None] - residuals - targets / (len(batch) - 1)
    forecast = view @ (coefficients / len(batches))
    forecast -= offset / len(batches)
    forecast[labels.nodes] -= own_part / len(batches)
    return forecast


def _primal(rows: np.ndarray, targets: np.ndarray) -> Fit:
    rows = rows - rows.mean(axis=0, dtype=float)
    values, vectors = np.linalg.eigh(rows.T @ rows)
    values, turned = np.maximum(values, 0), rows @ vectors
    penalty, residuals, freedom = _tuned(turned, values, targets)
    return vectors @ (turned.T @ residuals / penalty), residuals, freedom


def _dual(rows: Any, targets: np.ndarray, penalty: float | None) -> tuple[Fit, float]:
    kernel = rows @ rows.T
    kernel = kernel if isinstance(kernel, np.ndarray) else kernel.toarray()
    if penalty is None:
        values, vectors = np.linalg.eigh(_centred(kernel[:_TRIAL, :_TRIAL]))
        values, some = np.maximum(values, 0), targets[:_TRIAL]
        penalty, residuals, freedom = _tuned(vectors * np.sqrt(values), values, some - some.mean(axis=0))
    if len(kernel) > _TRIAL:
        kernel = _centred(kernel)
        # Rounding in single precision may leave the kernel slightly indefinite.
        penalty = max(penalty, 1e-6 * float(kernel.trace()))
        kernel[np.diag_indices_from(kernel)] += penalty
        root = lapack.dtrtri(lapack.dpotrf(kernel.T, overwrite_a=True)[0], overwrite_c=True)[0]
        residuals = penalty * root @ (root.T @ targets)
        freedom = penalty * np.einsum("ij,ij->i", root, root) - 1 / len(kernel)
    return (rows.T @ (residuals / penalty).astype(np.float32), residuals, freedom), penalty


def _centred(kernel: np.ndarray) -> np.ndarray:
    means = kernel.mean(axis=0, dtype=float)
    return kernel - means - (means - means.mean())[:, None]


def _tuned(turned: np.ndarray, values: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """A penalty, its residuals and 1 - leverage. The columns of `turned` are orthogonal, with squared norms `values`.

    The log penalties are averaged by how likely they make the left-out labels, which is steadier than the best one.
    """
    (count, groups), moments, squares = targets.shape, turned.T @ targets, np.square(turned)

    def solved(penalties: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        inverses = 1 / (values[:, None] + penalties)
        fitted = turned[rows] @ (inverses[:, :, None] * moments[:, None]).reshape(len(values), -1)
        return targets[rows, None] - fitted.reshape(-1, len(penalties), groups), 1 - 1 / count - squares[
            rows
        ] @ inverses

    penalties = _PENALTIES * max(values.sum() / count, 1e-6)
    residuals, freedom = solved(penalties, slice(_MOST_SCORED))
    losses = (np.einsum("ips,ips->ip", residuals, residuals) / np.square(freedom)).sum(axis=0) + 1e-12
    chances = (losses.min() / losses) ** (len(freedom) * (groups - 1) / 2)
    penalty = np.exp(chances @ np.log(penalties) / chances.sum(), out=np.empty(1))
    residuals, freedom = solved(penalty, slice(None))
    return float(penalty[0]), residuals[:, 0], freedom[:, 0]
