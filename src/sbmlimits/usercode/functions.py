"""A user's function with a digest of all that it depends on, always run as it was when that digest was taken."""

import ast
import inspect
import json
import os
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from sbmlimits.atomic import replacing
from sbmlimits.errors import InputError, suggestion
from sbmlimits.fingerprint import digest, file_digest, package_fingerprint
from sbmlimits.usercode.sources import imported_files, is_own, module_files, parsed

# By digest: a function and its own modules, which live as long as the process so that nothing is compiled twice.
_LOADED: dict[str, tuple[Callable[..., Any], dict[str, ModuleType]]] = {}


class UserCodeError(InputError):
    """A user's function raised. The message holds its traceback."""


class UserFunction:
    """`files` are the user's modules behind the function, by name, and `folders` is where imports look first.

    `records` is a folder in which to note the files that turn up only at run time, as after a change to sys.path.
    """

    name: str
    files: dict[str, Path]
    folders: list[Path]
    records: Path
    portable = True  # whether another process can run it

    def _load(self) -> Callable[..., Any]:
        raise NotImplementedError

    def _identity(self) -> Any:
        """What the files do not say."""
        return None

    @cached_property
    def digest(self) -> str:
        return self.digest_now()

    def digest_now(self) -> str:
        """A recorded file counts only once it differs from its record, so that finding it recomputes nothing."""
        contents = {name: file_digest(path) for name, path in self.files.items()}
        edited = {
            str(path): now
            for name, path, first in recorded_imports(self.records, self.name)
            if (now := digest_if_present(path)) != first
        }
        return digest(self.name.rpartition(":")[2], self._identity(), contents, edited, package_fingerprint())

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with self.loaded() as function:
            return function(*arguments, **keywords)

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        with self.loaded() as function:
            signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        return {name: parameter.kind for name, parameter in signature.parameters.items()}

    def asked(self, offered: Mapping[str, Any], only_by_name: Container[str]) -> dict[str, Any]:
        """Those of the `offered` keywords that the function names. A ** takes all but those `only_by_name`."""
        takes_all = inspect.Parameter.VAR_KEYWORD in self._parameters.values()
        wanted = (name for name in offered if name in self._parameters or (takes_all and name not in only_by_name))
        return {name: offered[name] for name in wanted}

    @contextmanager
    def loaded(self) -> Iterator[Callable[..., Any]]:
        """The function, with its own modules in place of any older ones that the caller has imported."""
        function, modules = _LOADED.get(self.digest, (None, {}))
        own = self._own_modules
        hidden = {name: sys.modules.pop(name) for name in {*own, *modules} if name in sys.modules}
        sys.modules.update(modules)
        before, path = len(sys.modules), list(sys.path)
        sys.path[:0] = map(str, self.folders)
        try:
            if function is None:
                invalidate_caches()
                for source in own.values():  # bytecode is matched to its source only by size and whole seconds
                    with suppress(OSError):
                        Path(cache_from_source(str(source))).unlink()
                function = self._load()
                _LOADED[self.digest] = function, modules
            yield function
        except (Exception, SystemExit) as error:
            raise UserCodeError(f"{self.name} failed:\n{_own_traceback(error)}") from error
        finally:
            for name, module in list(sys.modules.items())[before:] if len(sys.modules) > before else ():
                if is_own(getattr(module, "__file__", None)):
                    modules[name] = module
                    self._record(name, Path(str(module.__file__)))
            for name in modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)
            self.folders += [Path(entry) for entry in sys.path if entry not in path and Path(entry) not in self.folders]
            sys.path[:] = path

    @cached_property
    def _own_modules(self) -> dict[str, Path]:
        known = self.files | {name: path for name, path, _ in recorded_imports(self.records, self.name)}
        return {name: path for name, path in known.items() if is_own(path)}

    def _record(self, name: str, path: Path) -> None:
        note = self.records / f"{digest(self.name)}-{digest(name, os.path.relpath(path))}.json"
        if name not in self.files and not note.exists():
            with replacing(note) as temporary:
                temporary.write_text(json.dumps([name, os.path.relpath(path), file_digest(path)]))


class NamedFunction(UserFunction):
    """FILE:FUNCTION or MODULE:FUNCTION, sought in the working folder and then in the folder `beside`."""

    def __init__(self, name: str, beside: Path, records: Path) -> None:
        place, _, self._function = name.rpartition(":")
        self.name, self.records, self._file = name, records, None
        if place.lower().endswith(".py"):
            found = find_file(place, beside)
            if found is None:
                raise InputError(f"there is no file '{place}' in the working folder or beside the config")
            self._file, self._module = found.resolve(), found.stem
            self.folders, known = [self._file.parent, Path.cwd()], {self._module: self._file}
        else:
            self._module, self.folders = place, [Path.cwd(), beside.resolve()]
            known = module_files(place, self.folders) if all(map(str.isidentifier, place.split("."))) else {}
            if place not in known:
                raise InputError(f"there is no Python module '{place}'; name a file with its ending, as in mine.py:f")
        self.files = imported_files([], self.folders, known)
        self._check_defined(known[self._module])

    def _check_defined(self, path: Path) -> None:
        nodes = list(ast.walk(parsed(path)))
        defined = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        bound = [node.id for node in nodes if isinstance(node, ast.Name)]
        bound += [node.asname or node.name for node in nodes if isinstance(node, ast.alias)]
        if not {self._function, "*", "__getattr__"} & {*defined, *bound}:
            hint = suggestion(self._function, defined) if defined else "it defines none"
            raise InputError(f"{path.name} has no function '{self._function}'; {hint}")

    def _load(self) -> Callable[..., Any]:
        if self._file is None:
            return getattr(import_module(self._module), self._function)
        spec = spec_from_file_location(self._module, self._file)
        assert spec is not None and spec.loader is not None
        module = sys.modules[self._module] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, self._function)


def recorded_imports(records: Path, function: str) -> list[tuple[str, Path, str]]:
    """Each module that turned up only when the function ran: its name, its file, and the digest that it had then."""
    notes = (json.loads(note.read_bytes()) for note in sorted(records.glob(f"{digest(function)}-*.json")))
    return [(name, Path(path), first) for name, path, first in notes]


def digest_if_present(path: Path) -> str | None:
    return file_digest(path) if path.is_file() else None


def find_file(name: str, beside: Path) -> Path | None:
    """A file in the working folder, or else in the folder `beside`."""
    expanded = os.path.expanduser(name)  # noqa: PTH111  (Path's raises for an unknown user)
    return next((path for path in (Path(expanded), beside / name) if os.path.isfile(path)), None)  # noqa: PTH113


def _own_traceback(error: BaseException) -> str:
    """From the user's first frame on."""
    frames = error.__traceback__
    while frames and _is_plumbing(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _is_plumbing(filename: str) -> bool:
    return filename.startswith(("<frozen", str(Path(__file__).parent))) or Path(filename).name == "contextlib.py"
