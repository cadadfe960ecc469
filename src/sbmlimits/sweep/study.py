"""A study: one analysis over a grid of points, and the hashes that identify its results."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from sbmlimits import __version__
from sbmlimits.fingerprint import fingerprint
from sbmlimits.sweep.analysis import Analysis, analysis_module, load_analysis

FORMAT_VERSION = 1


def digest(*parts: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path | str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def library_versions(*names: str) -> dict[str, str]:
    return {name: version(name) for name in names}


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class Study:
    """`grid` holds each parameter's sorted, distinct values; `files` the digest of each file that it names."""

    name: str
    analysis_name: str
    grid: dict[str, tuple[Any, ...]]
    seed: int
    files: dict[str, str] = field(default_factory=dict)
    plot: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def thaw(cls, frozen: dict[str, Any]) -> "Study":
        """The inverse of `freeze`, after a trip through JSON."""
        return replace(cls(**frozen), grid={name: _tuples(values) for name, values in frozen["grid"].items()})

    def freeze(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def analysis(self) -> Analysis:
        return load_analysis(self.analysis_name)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    @property
    def axes(self) -> list[str]:
        """The parameters that are swept."""
        return [name for name, values in self.grid.items() if len(values) > 1 and name != "replicate"]

    @cached_property
    def _constants(self) -> dict[str, int]:
        """The seed is part of a point only where something is drawn at random."""
        return {"seed": self.seed} if "replicate" in self.grid else {}

    def points(self) -> Iterator[dict[str, Any]]:
        """Every point, with the last parameter changing fastest."""
        return (dict(zip(self.grid, values, strict=True), **self._constants) for values in product(*self.grid.values()))

    def point(self, index: int) -> dict[str, Any]:
        point = dict(self._constants)
        for name in reversed(self.grid):
            index, position = divmod(index, len(self.grid[name]))
            point[name] = self.grid[name][position]
        return point

    @cached_property
    def keys(self) -> list[str]:
        """Each point's identity: a hash of its parameters and of the content of its files."""
        axes = [
            ["" if value is None else f"{name}={value!r}{self.files.get(value, '')};" for value in values]
            for name, values in self.grid.items()
        ]
        start = repr(self._constants)
        texts = (start + "".join(parts) for parts in product(*axes))
        return [hashlib.blake2s(text.encode(), digest_size=12).hexdigest() for text in texts]

    @cached_property
    def libraries(self) -> dict[str, str]:
        return library_versions("numba", "numpy", "scipy")

    @cached_property
    def store_name(self) -> str:
        """Names the code behind the points, so that no other code is ever served them."""
        code = [fingerprint(analysis_module(self.analysis_name)), fingerprint("sbmlimits.sweep.compute")]
        return f"{self.analysis_name}-{digest(code, __version__, self.libraries)}"

    @cached_property
    def table_key(self) -> str:
        """Changes whenever the study's tables would."""
        return digest(
            self.name, self.store_name, fingerprint("sbmlimits.sweep.table"), self.grid, self.seed, self.files
        )

    def describe(self, index: int) -> str:
        """A point in words, for messages."""
        point = self.point(index)
        return ", ".join(f"{name} {point[name]}" for name in self.grid if point[name] is not None)
