"""BLAS's threads slow the many small products here, tenfold on a busy machine, and change their rounding."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_BLAS, _LOCK = ThreadpoolController().select(user_api="blas"), Lock()
_limits: list[Any] = []  # one for each block in progress, in any thread; the first holds the caller's setting


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _LOCK:
        _limits.append(_BLAS.limit(limits=1))
    try:
        yield
    finally:
        with _LOCK:
            _limits.pop().restore_original_limits()
