"""Pickling a user's function by value, with all of the user's code that it reaches."""

import functools
import io
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import cloudpickle

from sbmlimits.usercode.sources import is_own


class _Imported(Exception):
    """A lazy import was carried out while pickling."""


def dumped[Kind: Pickler](function: Callable[..., Any], kind: type[Kind]) -> tuple[Kind, bytes]:
    """A lazy import may bring further modules of the user's, so pickling starts again after each."""
    while True:
        with suppress(_Imported), _own_modules_by_value() as own:
            (pickler := kind(stream := io.BytesIO(), own)).dump(function)
            return pickler, stream.getvalue()


class Pickler(cloudpickle.Pickler):
    """The copy needs the libraries' `submodules` loaded. It would miss those that only an inner function names."""

    def __init__(self, stream: io.BytesIO, modules: list[ModuleType]) -> None:
        super().__init__(stream)
        self.submodules: set[str] = set()
        self._namespaces = [vars(module) for module in modules]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, LazyImportType):
            for namespace in self._namespaces:
                for name in [name for name, item in namespace.items() if item is value]:
                    namespace[name] = value.resolve()
                    raise _Imported
        elif isinstance(value, functools._lru_cache_wrapper):  # by default pickled by name, which hides its code
            module = sys.modules.get(value.__module__)
            if value.__module__ == "__main__" or module is None or is_own(vars(module).get("__file__")):
                added = {name: item for name, item in vars(value).items() if not name.startswith(("__", "cache_"))}
                return _cached, (value.__wrapped__, value.cache_parameters()), added
        return super().reducer_override(value)

    def _function(self, function: FunctionType) -> Any:
        try:
            reduced = super().reducer_override(function)
        except NameError:  # an annotation that is meant for a type checker alone
            reduced = super().reducer_override(_with_annotations_as_text(function))
        if reduced is not NotImplemented:  # it is copied, not named
            self._namespaces.append(function.__globals__)
            for name in _submodules(function):
                if name not in sys.modules:
                    with suppress(ImportError):  # it may be any name that is imported from a module
                        import_module(name)
                        raise _Imported
                elif not is_own(getattr(sys.modules[name], "__file__", None)):
                    self.submodules.add(name)
        return reduced


def _with_annotations_as_text(function: FunctionType) -> FunctionType:
    parts = (function.__defaults__, function.__closure__, function.__kwdefaults__)
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, *parts)
    vars(copy).update(vars(function))
    copy.__annotations__ = get_annotations(function, format=Format.STRING)
    return copy


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _submodules(function: FunctionType) -> Iterator[str]:
    """Those that it reads as attributes of a package, loaded or awaiting a lazy import."""
    named = _names(function.__code__)
    for package in (value for name in named if isinstance(value := function.__globals__.get(name), ModuleType)):
        prefix = f"{package.__name__}."
        for module in {*sys.modules, *sys.lazy_modules}:
            if module.startswith(prefix) and named.issuperset(module.removeprefix(prefix).split(".")):
                yield module


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class Copier(Pickler):
    """By default a copied module and its functions get separate globals, so neither sees what the other sets."""

    def __init__(self, stream: io.BytesIO, modules: list[ModuleType]) -> None:
        super().__init__(stream, modules)
        self._shared = {id(vars(module)): _Globals(module.__name__) for module in modules}
        self.globals_ref.update(self._shared)
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is ModuleType and id(vars(value)) in self._shared:
            contents = {name: item for name, item in vars(value).items() if name != "__builtins__"}
            return _filled, (self._shared[id(vars(value))].module, contents)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:  # it is copied, not named
            self.classes.append(value)
        return reduced


class _Globals(dict[str, Any]):
    """Unpickled as the dict of `module`, which starts empty so that a function brings only what it reads."""

    def __init__(self, name: str) -> None:
        self.module = ModuleType(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (self.module,), None, None, iter(self.items())


def _filled(module: ModuleType, contents: dict[str, Any]) -> ModuleType:
    vars(module).update(contents)
    return module


@contextmanager
def _own_modules_by_value() -> Iterator[list[ModuleType]]:
    """By default a module is pickled by its name, which says nothing about its code."""
    already = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if getattr(module, "__name__", None) == name and is_own(vars(module).get("__file__"))
    ]
    added = [module for module in own if module.__name__ not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield own
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
