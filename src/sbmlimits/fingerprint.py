"""A hash of the source behind a module, so that neither compiled code nor stored results can go stale."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent
# A pattern, because parsing every module would double the time of a run with nothing to do.
_IMPORT = re.compile(r"^\s*from (sbmlimits[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> str | None:
    stem = _ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            return path.read_text(encoding="utf-8")
    return None


@cache
def _imports(module: str) -> list[str]:
    found = []
    for package, names in _IMPORT.findall(_source(module) or ""):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in found if _source(name) is not None]


def dependencies(module: str) -> list[str]:
    """`module` and every module of this package that it imports, directly or not, at its top or in a function."""
    seen, waiting = {module}, [module]
    while waiting:
        fresh = set(_imports(waiting.pop())) - seen
        seen |= fresh
        waiting += fresh
    return sorted(seen)


@cache
def fingerprint(module: str) -> str:
    """Changes whenever the text of any of `dependencies(module)` does."""
    text = "\0".join(_source(name) or "" for name in dependencies(module))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
