"""The one way to make a numba kernel: compiled on first use, cached outside the install, never stale."""

import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from sbmlimits.atomic import replacing
from sbmlimits.fingerprint import fingerprint

_SETTINGS: Any = numba.config  # its attributes are made at run time


class _CompileNotice(event.Listener):
    """Tells the user, once, why the first call waits."""

    told = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""  # code made by `exec` has none
        if not self.told and module.startswith("sbmlimits."):
            self.told = True
            print("sbmlimits: compiling for this machine; later runs skip this wait.", file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class _KernelCache(NullCache):
    """One file for each source, signature and processor, named after all three and written whole.

    Numba's own cache misses an edit to a callee in another file. It also numbers its files in a shared index, so two
    machines that compile at once can leave each other's code under the wrong number.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        module, name = self._function.__module__, self._function.__qualname__
        key = repr((module, list(map(str, signature)), codegen.magic_tuple(), numba.__version__, sys.version))
        folder = Path(_SETTINGS.CACHE_DIR or user_cache_path("sbmlimits")) / fingerprint(module)
        return folder / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that stored code needs; the rest of `context.refresh()` takes 0.3 s
        try:  # decompressing checks the content, so a damaged file is compiled again
            stored = zlib.decompress(self._path(signature, context.codegen()).read_bytes())
        except OSError, zlib.error:
            return None
        return CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Without a writable folder, as on some compute nodes, each process compiles for itself.
        with suppress(OSError), replacing(self._path(signature, compiled.codegen)) as temporary:
            temporary.write_bytes(zlib.compress(serialize.dumps(compiled._reduce()), 1))


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with a disk cache, no GIL and NumPy's rules for division. Use as @kernel or @kernel(**options)."""
    if function is None:
        return partial(kernel, **options)
    dispatcher: Any = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    if not _SETTINGS.DISABLE_JIT:
        dispatcher._cache = _KernelCache(function)
    return dispatcher
