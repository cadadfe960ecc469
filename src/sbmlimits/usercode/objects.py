"""Functions that are passed as objects, as from a notebook."""

import dis
import hashlib
import os
import pickle
import sys
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

from sbmlimits.errors import InputError
from sbmlimits.usercode.copying import Copier, Pickler, dumped
from sbmlimits.usercode.functions import NamedFunction, UserFunction
from sbmlimits.usercode.sources import constants, imported_files, is_own

Attributes = dict[type, dict[str, Any]]
_CLASSES: dict[str, Attributes] = {}  # by snapshot, as its copy has them


def from_object(function: Callable[..., Any], records: Path) -> UserFunction:
    """The function under the name that a config would give it, if its file still makes this very function."""
    snapshot = Snapshot(function, records)
    _warn_of_lost_values(snapshot)
    module, name = sys.modules.get(getattr(function, "__module__", "")), getattr(function, "__name__", "")
    if module is None or module.__name__ == "__main__" or getattr(module, name, None) is not function:
        return snapshot
    file = getattr(module, "__file__", None)
    place = os.path.relpath(str(file)) if is_own(file) and "." not in module.__name__ else module.__name__
    with suppress(InputError):
        named = NamedFunction(f"{place}:{name}", Path(), records)
        with named.loaded() as fresh:
            if _describe(fresh)[0] == snapshot.content:
                return named
    return snapshot


def _warn_of_lost_values(function: UserFunction) -> None:
    """A module that it imports in its body comes from its file. That file may be newer, so this is no error."""
    for module in function.files.keys() & sys.modules.keys():
        for name, written in constants(function.files[module]).items():
            live = getattr(sys.modules[module], name, written)
            if type(live) not in (type(written), int, float) or live != written:
                warnings.warn(
                    f"{function.name} will see {module}.{name} = {written!r}, as in its file, and not {live!r:.40}. To "
                    f"use the value that you set, import {module} outside the function, or pass it as a parameter.",
                    stacklevel=1,
                )


class Snapshot(UserFunction):
    """A copy of a function with its closure, the globals that it reads, and the user's modules among them.

    One that cannot be copied runs in this process only, and its points are never reused.
    """

    def __init__(self, function: Callable[..., Any], records: Path) -> None:
        self.name = getattr(function, "__name__", type(function).__name__).replace(":", "")
        self.records, self.folders = records, [Path.cwd()]
        try:
            copier, self._pickled = dumped(function, Copier)
            self._submodules = copier.submodules
            self.content, imports = _describe(function)
            _CLASSES.setdefault(self.content, {kind: {} for kind in copier.classes})
        except pickle.PicklingError, TypeError, ValueError, AttributeError, RuntimeError, ImportError, NameError:
            self.portable, self._original, self.content, imports = False, function, uuid.uuid4().hex, []
        self.files = imported_files(imports, self.folders, {})

    @contextmanager
    def loaded(self) -> Iterator[Callable[..., Any]]:
        """In the process that made it, the copy shares the caller's classes, and gives them its own methods."""
        copied = _CLASSES.get(self.content, {})
        callers = _exchanged(copied)
        try:
            with super().loaded() as function:
                yield function
        finally:
            copied.update(_exchanged(callers))

    def _identity(self) -> str:
        return self.content

    def _load(self) -> Callable[..., Any]:
        if not self.portable:
            return self._original
        for name in self._submodules:
            import_module(name)
        return pickle.loads(self._pickled)


def _exchanged(attributes: Attributes) -> Attributes:
    """Give each class these attributes. Returns those that it had."""
    before = {kind: dict(vars(kind)) for kind in attributes}
    for kind, wanted in attributes.items():
        for name, value in wanted.items():
            if before[kind].get(name) is not value:
                setattr(kind, name, value)
    return before


def _is_set_of_text(value: Any) -> bool:
    """The order of such a set differs from process to process."""
    return type(value) in (set, frozenset) and all(type(item) is str for item in value)


def _describe(function: Callable[..., Any]) -> tuple[str, list[str]]:
    """A hash of the function that ignores where it was typed, and the modules that its body imports."""
    imports: list[str] = []
    sets: dict[int, tuple[Any, list[Any]]] = {}

    class Describer(Pickler):
        def persistent_id(self, value: Any) -> Any:
            if isinstance(value, str):  # or the hash would depend on which equal strings are one object
                return value.encode(errors="backslashreplace").removeprefix(f"{Path.cwd()}{os.sep}".encode())
            if isinstance(value, TypeVar):  # its copy has a random id
                return repr(value).encode()
            if _is_set_of_text(value):  # with one list for each set, so that sharing it still shows
                return sets.setdefault(id(value), (value, [type(value), *sorted(value)]))[1]
            return repr(described(value)).encode() if isinstance(value, CodeType) else None

    def described(code: CodeType) -> Any:
        imports.extend(step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME")
        constants = [described(value) if isinstance(value, CodeType) else value for value in code.co_consts]
        constants = [sorted(value) if _is_set_of_text(value) else value for value in constants]
        counts = (code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        return code.co_code, constants, code.co_names, code.co_varnames, code.co_exceptiontable, counts

    return hashlib.sha256(dumped(function, Describer)[1]).hexdigest(), list(filter(None, imports))
