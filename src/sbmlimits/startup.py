"""Making short processes shorter."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """Keep the garbage collector from walking the libraries as they load and at exit: a quarter of a short run."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
