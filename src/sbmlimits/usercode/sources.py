"""The files behind a user's module, found by reading and never by running them."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from sbmlimits.errors import InputError


@cache
def _libraries() -> tuple[Path, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return (*(Path(folder).resolve() for folder in folders), Path(__file__).resolve().parents[1])


def is_own(path: Path | str | None) -> bool:
    """Whether this is a user's source file, as opposed to that of Python, a library or this package."""
    if not str(path).endswith(".py") or not Path(str(path)).is_file():
        return False
    return not any(Path(str(path)).resolve().is_relative_to(folder) for folder in _libraries())


def parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path.name} is not valid Python: {error}") from None


def constants(path: Path) -> dict[str, object]:
    """The names that a file binds just once, at its top level and to a literal."""
    tree = parsed(path)
    bound = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    found: dict[str, object] = {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(value)) if bound.count(name) == 1:
                found[name] = value
    return found


def module_files(name: str, folders: Sequence[Path]) -> dict[str, Path]:
    """The source of a module and of the packages above it, by name. `folders` come before sys.path."""
    parts, found = name.split("."), {}
    places = [folder / parts[0] for folder in folders]
    if not any(_source_at(place) for place in places):
        places += _installed(parts[0])
    for depth in range(1, len(parts) + 1):
        if source := next(filter(None, map(_source_at, places)), None):
            found[".".join(parts[:depth])] = source
        places = [place.joinpath(*parts[depth : depth + 1]) for place in places]
    return found


def _source_at(place: Path) -> Path | None:
    return next((path for path in (place / "__init__.py", place.with_name(f"{place.name}.py")) if path.is_file()), None)


def _installed(name: str) -> list[Path]:
    try:
        spec = None if name in sys.stdlib_module_names else find_spec(name)
    except ImportError, ValueError:
        return []
    if spec is None:
        return []
    return list(map(Path, spec.submodule_search_locations or [(spec.origin or name).removesuffix(".py")]))


def imported_files(names: Iterable[str], folders: Sequence[Path], known: dict[str, Path]) -> dict[str, Path]:
    """`known`, the user's modules among `names`, and all that these import of the user's or of a known package."""
    found, packages = dict(known), {name.partition(".")[0] for name in known}
    waiting = [*names, *(imported for name, path in known.items() for imported in _imports(name, path))]
    seen = set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        for name, path in module_files(wanted, folders).items():
            if name not in found and (name.partition(".")[0] in packages or is_own(path)):
                found[name] = path
                waiting += _imports(name, path)
    return found


def _imports(module: str, path: Path) -> Iterator[str]:
    """Every name that the file may import, at its top or in a function."""
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*(package[: len(package) + 1 - node.level] if node.level else []), *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)
