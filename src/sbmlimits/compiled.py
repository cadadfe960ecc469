"""The one way to make a numba kernel: compiled on first use, cached outside the install, never stale."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from platformdirs import user_cache_path

from sbmlimits.fingerprint import fingerprint

_SETTINGS: Any = numba.config  # its attributes are made at run time


class _CompileNotice(event.Listener):
    """Tells the user, once, why the first call waits."""

    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("sbmlimits."):
            self.told = True
            print("sbmlimits: compiling for this machine; later runs skip this wait.", file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with a disk cache, no GIL and NumPy's rules for division. Use as @kernel or @kernel(**options).

    Numba's own cache misses an edit to a callee in another file, so the cache folder is named after the source of the
    kernel's module and of all that it imports.
    """
    if function is None:
        return partial(kernel, **options)
    chosen = _SETTINGS.CACHE_DIR
    folder = Path(chosen or user_cache_path("sbmlimits")) / fingerprint(function.__module__)
    dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    if _SETTINGS.DISABLE_JIT:
        return dispatcher
    _SETTINGS.CACHE_DIR = str(folder)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # no writable folder anywhere, as on some compute nodes: compile in each process
    finally:
        _SETTINGS.CACHE_DIR = chosen
    return dispatcher
