"""Functions that are passed as objects, as from a notebook."""

import dis
import functools
import hashlib
import io
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from sbmlimits.errors import InputError
from sbmlimits.usercode.functions import NamedFunction, UserFunction, recorded_imports
from sbmlimits.usercode.sources import imported_files, is_own


def from_object(function: Callable[..., Any], records: Path) -> UserFunction:
    """The function under the name that a config would give it, if its file still makes this very function."""
    snapshot = Snapshot(function, records)
    module, name = sys.modules.get(getattr(function, "__module__", "")), getattr(function, "__name__", "")
    if module is None or module.__name__ == "__main__" or getattr(module, name, None) is not function:
        return snapshot
    file = getattr(module, "__file__", None)
    place = os.path.relpath(str(file)) if is_own(file) and "." not in module.__name__ else module.__name__
    with suppress(InputError):
        named = NamedFunction(f"{place}:{name}", Path(), records)
        with named.loaded() as fresh:
            modules = {name: import_module(name) for name in snapshot.live}
            with _own_modules_by_value():
                if _describe((fresh, modules))[0] == snapshot.content:
                    return named
    return snapshot


class Snapshot(UserFunction):
    """A copy of a function with its closure, the globals that it reads, and the user's modules among them.

    `live` names the user's modules that it would find in sys.modules by importing them; those are copied too.
    One that cannot be copied runs in this process only, and its points are never reused.
    """

    def __init__(self, function: Callable[..., Any], records: Path) -> None:
        self.name = getattr(function, "__name__", type(function).__name__).replace(":", "")
        self.records, self.folders = records, [Path.cwd()]
        self.files, self.live = {}, []
        recorded = [name for name, *_ in recorded_imports(records, self.name)]
        try:
            with _own_modules_by_value() as own:
                self.files = imported_files(imports := _describe(function)[1], self.folders, {})
                packages = {name.partition(".")[0] for name in (*imports, *self.files, *recorded)} - {"__main__"}
                modules = {name: own[name] for name in sorted(own) if name.partition(".")[0] in packages}
                _Pickler(stream := io.BytesIO()).dump((function, modules))
                self.content = _describe((function, modules))[0]
            self._pickled, self.live = stream.getvalue(), list(modules)
            self.files |= {name: Path(str(module.__file__)) for name, module in modules.items()}
        except (pickle.PicklingError, TypeError, ValueError, AttributeError, RuntimeError):
            self.portable, self._original, self.content = False, function, uuid.uuid4().hex
            self._own_modules = {}  # it runs among the caller's modules, so none is hidden

    def _identity(self) -> str:
        return self.content

    def _load(self) -> Callable[..., Any]:
        if not self.portable:
            return self._original
        function, modules = pickle.loads(self._pickled)
        sys.modules.update(modules)
        for name, module in modules.items():  # a folder without __init__.py is not copied, and so lacks its modules
            if (parts := name.rpartition("."))[0]:
                vars(import_module(parts[0])).setdefault(parts[2], module)
        return function


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A cached function would be pickled by its name, which says nothing about its code.

        A class or a numba function would get a random id, which differs in each process and leads back to the original.
        """
        if isinstance(value, functools._lru_cache_wrapper) and _is_users(value):
            added = {name: item for name, item in vars(value).items() if not name.startswith(("__", "cache_"))}
            return _cached, (value.__wrapped__, value.cache_parameters()), added
        if _is_jitted(value):
            name = value.__qualname__
            if not _is_users(value) and value is vars(sys.modules[value.__module__]).get(name):
                return name
            if _compiles_alone(value):
                fixed = None if value._can_compile else value.nopython_signatures
                return _jitted, (value.py_func, fixed, {"locals": value.locals, **value.targetoptions})
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            build, (*arguments, _id, extra), *state = reduced
            return build, (*arguments, None, extra), *state
        return reduced


def _is_users(value: Any) -> bool:
    module = sys.modules.get(name := getattr(value, "__module__", ""))
    return name == "__main__" or module is None or is_own(vars(module).get("__file__"))


def _is_jitted(value: Any) -> bool:
    return type(value).__name__ == "CPUDispatcher"  # without importing numba, which is slow


def _compiles_alone(jitted: Any) -> bool:
    """A copy cannot call a user's overload, which numba knows by identity, nor itself while it is being made."""
    function = jitted.py_func
    names = {name for code in _nested(function.__code__) for name in code.co_names}
    read = [*map(function.__globals__.get, names), *(cell.cell_contents for cell in function.__closure__ or ())]
    for item in read:
        if isinstance(item, ModuleType):
            read += [found for found in map(vars(item).get, names) if not any(found is seen for seen in read)]
        elif callable(item) and not _is_jitted(item) and _is_users(item):
            return False
    return jitted._can_compile or not any(item is jitted for item in read)


def _jitted(function: Callable[..., Any], signatures: Any, options: dict[str, Any]) -> Any:
    import numba

    return numba.jit(signatures, **options)(function)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextmanager
def _own_modules_by_value() -> Iterator[dict[str, ModuleType]]:
    """By default a module is pickled by its name, which says nothing about its code."""
    own = {
        name: module
        for name, module in list(sys.modules.items())
        if getattr(module, "__name__", None) == name and is_own(vars(module).get("__file__"))
    }
    added = own.keys() - cloudpickle.list_registry_pickle_by_value()
    for name in added:
        cloudpickle.register_pickle_by_value(own[name])
    try:
        yield own
    finally:
        for name in added:
            cloudpickle.unregister_pickle_by_value(own[name])


def _nested(code: CodeType) -> list[CodeType]:
    return [code, *(inner for value in code.co_consts if isinstance(value, CodeType) for inner in _nested(value))]


def _imported_by(function: FunctionType) -> Iterator[str]:
    for code in _nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):  # left for the call to report
                    yield resolve_name("." * level.argval + step.argval, function.__globals__.get("__package__"))
        if {"import_module", "__import__"} & set(code.co_names):
            yield from (text for text in code.co_consts if isinstance(text, str) and re.fullmatch(r"\w+(\.\w+)*", text))


def _is_unordered(value: Any) -> bool:
    """Whether it is a set whose order differs from process to process."""
    return type(value) in (set, frozenset) and not all(isinstance(item, int | float) for item in value)


def _describe(content: Any) -> tuple[str, list[str]]:
    """A hash that ignores where functions were typed, and the modules that their bodies import."""
    imports: list[str] = []
    sets: dict[int, tuple[Any, list[Any]]] = {}

    class Describer(_Pickler):
        def reducer_override(self, value: Any) -> Any:
            reduced = super().reducer_override(value)
            if isinstance(value, FunctionType) and reduced is not NotImplemented:  # it is copied, not named
                imports.extend(_imported_by(value))
            return reduced

        def persistent_id(self, value: Any) -> Any:
            if isinstance(value, str):  # or the hash would depend on which equal strings are one object
                return value.encode(errors="backslashreplace").removeprefix(f"{Path.cwd()}{os.sep}".encode())
            if _is_unordered(value):  # with one list for each set, so that sharing it still shows
                return sets.setdefault(id(value), (value, [type(value), *sorted(value, key=repr)]))[1]
            return repr(described(value)).encode() if isinstance(value, CodeType) else None

    def described(code: CodeType) -> Any:
        constants = [described(value) if isinstance(value, CodeType) else value for value in code.co_consts]
        constants = [sorted(value, key=repr) if _is_unordered(value) else value for value in constants]
        counts = (code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        return code.co_code, constants, code.co_names, code.co_varnames, code.co_exceptiontable, counts

    Describer(stream := io.BytesIO()).dump(content)
    return hashlib.sha256(stream.getvalue()).hexdigest(), imports
