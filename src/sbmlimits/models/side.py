"""Side information: what is observed about each node apart from the graph."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbmlimits.errors import InputError
from sbmlimits.parameters import checked, checked_groups


class SideInfo:
    """Independent observations of a node's class: symbols, Gaussian features, or any combination `a & b`.

    Parameters
    ----------
    matrix
        P(symbol m | class s) at [s, m], with any number of symbols. `noisy` and `gaussian` build the other kinds.

    Attributes
    ----------
    parts
        Each observation in order: its matrix, or its features' separation. The theory needs only `matrices` and the
        features' joint `separation`, the root of the sum of squares.

    Examples
    --------
    >>> side = sl.SideInfo([[0.8, 0.2], [0.3, 0.7]]) & sl.SideInfo.gaussian(1.0)
    >>> sl.sample(sl.Symmetric(3, 10), side, n=100).observed.shape  # a symbol, then two features
    (100, 3)
    """

    groups: int
    parts: tuple[np.ndarray | float, ...]

    def __init__(self, matrix: ArrayLike) -> None:
        rows = np.array(checked("side", matrix))
        totals = rows.sum(axis=1, keepdims=True)
        for row, total in enumerate(totals.flat, start=1):
            if abs(total - 1) > 1e-6:
                raise InputError(f"side needs a row per class that sums to 1, but row {row} sums to {total:.7g}")
        self._set(len(rows), rows / totals)

    def _set(self, groups: int, *parts: Any) -> SideInfo:
        self.groups, self.parts = groups, parts
        self.matrices: list[np.ndarray] = [part for part in parts if not isinstance(part, float)]
        self.separation = math.hypot(*(part for part in parts if isinstance(part, float)))
        for matrix in self.matrices:
            matrix.flags.writeable = False
        return self

    @classmethod
    def noisy(cls, alpha: float, epsilon: float = 1.0, groups: int = 2) -> SideInfo:
        """A label revealed with probability `epsilon`, and then wrong with probability `alpha`.

        Symbol k reports class k, and the last symbol is "not revealed". A wrong label is uniform over the others.
        """
        alpha, epsilon, groups = checked("alpha", alpha), checked("epsilon", epsilon), checked_groups(groups)
        matrix = np.full((groups, groups + 1), epsilon * alpha / (groups - 1))
        np.fill_diagonal(matrix, epsilon * (1 - alpha))
        matrix[:, -1] = 1 - epsilon
        return object.__new__(cls)._set(groups, matrix)

    @classmethod
    def gaussian(cls, separation: float, groups: int = 2) -> SideInfo:
        """A normal vector of unit variance, whose class means lie `separation` apart: (separation / sqrt 2) e_s."""
        return object.__new__(cls)._set(checked_groups(groups), checked("separation", separation))

    def __and__(self, other: SideInfo) -> SideInfo:
        if not isinstance(other, SideInfo):
            return NotImplemented
        if other.groups != self.groups:
            raise InputError(
                f"side information for {self.groups} classes cannot be combined with that for {other.groups}"
            )
        return object.__new__(SideInfo)._set(self.groups, *self.parts, *other.parts)

    @property
    def is_one_symbol(self) -> bool:
        """Whether an observation is one whole number. Otherwise it is a row: a column for each symbol and feature."""
        return len(self.parts) == len(self.matrices) == 1

    @property
    def matrix(self) -> np.ndarray:
        if not self.is_one_symbol:
            raise InputError("only side information of one symbol has a matrix; see its parts")
        return self.matrices[0]

    @property
    def informative(self) -> bool:
        """Whether any observation is likelier in one class than in another, beyond rounding."""
        columns = (column for matrix in self.matrices for column in matrix.T.tolist())
        return self.separation > 0 or any(max(column) - min(column) > 1e-14 * max(column) for column in columns)

    @property
    def is_symmetric(self) -> bool:
        """Whether renaming the classes only renames the symbols. A swap and a rotation generate all renamings."""
        orders = (np.roll(np.arange(self.groups), 1), np.r_[1, 0, 2 : self.groups])

        def symbols(matrix: np.ndarray) -> np.ndarray:
            return matrix[:, np.lexsort(matrix.round(12))]

        pairs = ((symbols(matrix), symbols(matrix[order])) for matrix in self.matrices for order in orders)
        return all(np.allclose(*pair, rtol=1e-10, atol=0) for pair in pairs)

    def profiles(self) -> np.ndarray:
        """A row for each class; equal rows cannot be told apart."""
        return np.hstack([*self.matrices, np.arange(self.groups)[:, None] * (self.separation > 0)])

    def sample(self, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An observation of each node, given its class."""
        columns = []
        for part in self.parts:
            if isinstance(part, float):
                columns.append(rng.standard_normal((len(truth), self.groups)))
                columns[-1][np.arange(len(truth)), truth] += part / math.sqrt(2)
            else:
                columns.append(_symbols(part, truth, rng))
        return columns[0] if self.is_one_symbol else np.column_stack(columns)

    def evidence(self, observed: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """ln P(observation | class) up to a constant for each node, as classes x cases; and each node's case."""
        values, widths = np.asarray(observed), [self.groups if isinstance(part, float) else 1 for part in self.parts]
        if self.is_one_symbol and values.ndim == 1:
            return _of_symbols(self.matrix, values)
        if values.shape[1:] != (sum(widths),) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InputError(
                f"observed needs a row of {sum(widths)} numbers for each node, not the shape {values.shape}"
            )
        total = np.zeros((self.groups, len(values)))
        for part, block in zip(self.parts, np.split(values, np.cumsum(widths)[:-1], axis=1), strict=True):
            if isinstance(part, float):
                total += block.T * (part / math.sqrt(2))
            else:
                table, symbols = _of_symbols(part, block[:, 0])
                total += table[:, symbols]
        return total, np.arange(len(values))

    def __repr__(self) -> str:
        return " & ".join(
            f"SideInfo.gaussian({part}, {self.groups})" if isinstance(part, float) else f"SideInfo({part.tolist()})"
            for part in self.parts
        )


def _symbols(matrix: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    symbols = np.zeros(len(truth), np.int64)
    if matrix.shape[1] > 1:
        cumulative, uniforms = np.cumsum(matrix, axis=1), rng.random(len(truth))
        for levels in (cumulative / cumulative[:, -1:]).T[:-1]:
            symbols += uniforms >= levels.take(truth)
    return symbols


def _of_symbols(matrix: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    whole = values.dtype.kind in "iub" or (values.dtype.kind == "f" and (values == np.floor(values)).all())
    if not whole or values.min() < 0 or values.max() >= matrix.shape[1]:
        raise InputError(f"observed must hold whole numbers from 0 to {matrix.shape[1] - 1}, the symbols of side")
    symbols, possible = values.astype(np.intp, copy=False), np.asarray(matrix.any(axis=0))
    for position in () if possible.all() else np.flatnonzero(~possible[symbols]):
        raise InputError(
            f"observed has symbol {symbols[position]} at position {position}, "
            "but side gives it probability 0 in every class"
        )
    with np.errstate(divide="ignore"):
        return np.log(np.where(possible, matrix, 1)), symbols


def side_for(groups: int, side: SideInfo | None) -> SideInfo:
    """`side` checked against a model's classes; None becomes a single symbol that says nothing."""
    if side is None:
        return object.__new__(SideInfo)._set(groups, np.ones((groups, 1)))
    if not isinstance(side, SideInfo):
        raise InputError(f"side must be a SideInfo or None, not {type(side).__name__}; use SideInfo(matrix)")
    if side.groups != groups:
        raise InputError(
            f"side has {side.groups} rows, but the model has {groups} classes and needs one for each; "
            f"noisy and gaussian take groups={groups}"
        )
    return side


def features_of(separation: float | None, groups: int) -> SideInfo | None:
    return None if separation is None else SideInfo.gaussian(separation, groups)


def build_side(values: Mapping[str, Any], groups: int) -> SideInfo | None:
    """The side information that `alpha`, `epsilon`, `side` and `separation` describe in a config or a command."""
    alpha, epsilon, matrix = values.get("alpha"), values.get("epsilon"), values.get("side")
    if matrix is not None and (alpha is not None or epsilon is not None):
        raise InputError("give either side or alpha and epsilon, not both")
    if alpha is None and epsilon is not None:
        raise InputError("epsilon needs alpha, the probability that a revealed label is wrong (0: never)")
    side = None if matrix is None else side_for(groups, SideInfo(matrix))
    if alpha is not None:
        side = SideInfo.noisy(alpha, 1.0 if epsilon is None else epsilon, groups)
    features = features_of(values.get("separation"), groups)
    return side & features if side and features else side or features
