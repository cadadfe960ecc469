"""A study: one analysis over a grid of points, and the hashes that identify its results."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator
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

    def _as_point(self, values: Iterable[Any]) -> dict[str, Any]:
        """A null is the same as leaving the parameter out. The seed counts only where something is drawn."""
        point = {name: value for name, value in zip(self.grid, values, strict=True) if value is not None}
        if "alpha" in self.grid and "alpha" not in point:
            point.pop("epsilon", None)
        if "replicate" in point:
            point["seed"] = self.seed
        return point

    def points(self) -> Iterator[dict[str, Any]]:
        """Every point, with the last parameter changing fastest."""
        return map(self._as_point, product(*self.grid.values()))

    def point(self, index: int) -> dict[str, Any]:
        backwards = []
        for values in reversed(self.grid.values()):
            index, position = divmod(index, len(values))
            backwards.append(values[position])
        return self._as_point(reversed(backwards))

    @cached_property
    def keys(self) -> list[str]:
        """Each point's identity: a hash of its parameters and of the content of its files."""

        def key(point: dict[str, Any]) -> str:
            contents = [self.files.get(value) for value in point.values() if isinstance(value, str)]
            return hashlib.blake2s(repr((point, contents)).encode(), digest_size=12).hexdigest()

        return [key(point) for point in self.points()]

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
        return ", ".join(f"{name} {value}" for name, value in self.point(index).items())
