"""Hashes of values, files and this package's source, so that neither compiled code nor results can go stale."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parent.parent
# A pattern, because parsing every module would double the time of a run with nothing to do.
_IMPORT = re.compile(r"^\s*(?:lazy )?from (sbmlimits[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_FIGURE_PART = "\ndef draw"


def digest(*parts: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path | str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def _source(module: str, figures: bool) -> str | None:
    if not figures and module.startswith("sbmlimits.plotting"):
        return None
    stem = _ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            text = path.read_text(encoding="utf-8")
            return text if figures else text.partition(_FIGURE_PART)[0]
    return None


@cache
def _imports(module: str, figures: bool) -> list[str]:
    found = []
    for package, names in _IMPORT.findall(_source(module, figures) or ""):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in found if _source(name, figures) is not None]


def dependencies(module: str, figures: bool = False) -> list[str]:
    """`module` and every module of this package that it imports, directly or not, at its top or in a function."""
    seen, waiting = {module}, [module]
    while waiting:
        fresh = set(_imports(waiting.pop(), figures)) - seen
        seen |= fresh
        waiting += fresh
    return sorted(seen)


@cache
def fingerprint(module: str, figures: bool = False) -> str:
    """Changes whenever the text of any of `dependencies(module)` does.

    Without `figures`, that leaves out plotting/, and each module from its first `def draw` on.
    """
    return digest([_source(name, figures) for name in dependencies(module, figures)])


@cache
def package_fingerprint() -> str:
    """Of all that a user's code can call, figures apart."""
    paths = sorted((_ROOT / "sbmlimits").rglob("*.py"))
    return digest([_source(".".join(path.relative_to(_ROOT).with_suffix("").parts), False) for path in paths])
