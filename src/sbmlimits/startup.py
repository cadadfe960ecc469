"""Making short processes shorter."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def skip_last_collections() -> None:
    """Keep the garbage collector from walking the libraries at exit."""
    atexit.register(gc.freeze)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Keep it from walking them as they load, too. Together, that is a quarter of a short run."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    skip_last_collections()
    try:
        yield
    finally:
        gc.freeze()  # and back into the oldest generation, or the usual threshold would start a walk at once
        gc.unfreeze()
        gc.set_threshold(*usual)


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """Keep pyarrow from loading pandas only to ask whether a list is a Series. For a process that is about to end."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
