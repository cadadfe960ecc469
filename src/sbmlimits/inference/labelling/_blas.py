"""BLAS's threads slow the many small products here, tenfold on a busy machine, and change their rounding."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_LIBRARIES = ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _LIBRARIES.limit(limits=1, user_api="blas"):
        yield
