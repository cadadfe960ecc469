"""A sparse matrix times a dense one. On a large graph SciPy waits for each row that it reads, so this fetches ahead."""

from typing import Any

import numpy as np

from sbmlimits.compiled import kernel
from sbmlimits.simd import LANES, fma, load_from, spread, store_from, stream
from sbmlimits.threads import in_stretches

_AHEAD = 24  # entries


def times(matrix: Any, dense: np.ndarray) -> np.ndarray:
    """`matrix @ dense` for single-precision matrices, of which the first is dense or in compressed rows."""
    if isinstance(matrix, np.ndarray) or dense.shape[1] < LANES:
        return matrix @ dense
    dense, result = np.ascontiguousarray(dense, np.float32), np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    entries = matrix.indices.astype(np.int32, copy=False).view(np.uint32), matrix.data.astype(np.float32, copy=False)
    starts = matrix.indptr.astype(np.uint32)
    in_stretches(lambda rows: _multiply(starts[rows.start :], *entries, dense, result[rows]), len(result))
    return result


@kernel
def _multiply(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray) -> None:
    """Sixteen columns at a time. The last sixteen may overlap those before."""
    width, last = dense.shape[1], np.uint64(len(columns) - 1)
    for row in range(len(out)):
        for first in range(0, width, LANES):
            at, total = min(first, width - LANES), spread(0.0)
            for entry in range(starts[row], starts[row + 1]):
                coming = columns[min(entry + np.uint64(_AHEAD), last)] * width + at
                stream(dense, coming >> 4)
                stream(dense, coming + LANES - 1 >> 4)
                total = fma(values[entry], load_from(dense, columns[entry] * width + at), total)
            store_from(out, row * width + at, total)
