"""A study: one analysis over a grid of points, and the hashes that identify its results."""

import hashlib
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from sbmlimits.analyses.base import ANALYSES, DEFAULT_ALGORITHM, Analysis, Cost, Result, analysis_module, load_analysis
from sbmlimits.errors import InputError, located
from sbmlimits.fingerprint import digest, file_digest, fingerprint
from sbmlimits.formulas import evaluate, in_order, is_formula, names_in
from sbmlimits.parameters import PARAMETERS, Parameter, read_span
from sbmlimits.version import __version__
lazy from sbmlimits.usercode.functions import UserFunction

_UNKNOWN_SECONDS = 600  # what a whole study of a user's code is taken to need, at up to a second a point


@cache
def library_versions(*names: str) -> dict[str, str]:
    return {name: version(name) for name in names}


def tuples(value: Any) -> Any:
    return tuple(map(tuples, value)) if isinstance(value, list) else value


type Functions = dict[str, UserFunction]  # a dataclass would evaluate this, and import what only some studies need


@dataclass(frozen=True)
class Study:
    """`grid` holds each parameter's distinct values, and those of the named axes in `vary`.

    `files` holds the digest of each input file and of each of the user's functions; those are in `functions`.
    `cost` is the user's estimate for one point.
    """

    name: str
    analysis_name: str
    grid: dict[str, tuple[Any, ...]]
    seed: int
    files: dict[str, str] = field(default_factory=dict)
    plot: dict[str, Any] = field(default_factory=dict)
    vary: tuple[str, ...] = ()
    cost: dict[str, float] = field(default_factory=dict)
    functions: Functions = field(default_factory=dict, compare=False)

    @classmethod
    def thaw(cls, frozen: Mapping[str, Any]) -> Study:
        """The inverse of `freeze` after a trip through JSON, without the functions."""
        grid = {name: tuples(values) for name, values in frozen["grid"].items()}
        return replace(cls(**frozen), grid=grid, vary=tuple(frozen.get("vary", ())))

    def freeze(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.compare}

    @property
    def is_built_in(self) -> bool:
        return self.analysis_name in ANALYSES

    @property
    def module(self) -> str:
        """The module of the analysis."""
        return analysis_module(self.analysis_name if self.is_built_in else "custom")

    @cached_property
    def analysis(self) -> Analysis:
        return load_analysis(self.module)

    def parameter(self, name: str) -> Parameter | None:
        """What checks the values of a key; None for a name of the user's own."""
        return PARAMETERS.get(name) if self.is_built_in else None

    @cached_property
    def tables(self) -> list[str]:
        return self.analysis.tables(self.grid)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    @cached_property
    def formulas(self) -> list[str]:
        """The keys that have a formula among their values, each after those that it reads."""
        reads = {
            name: {read for value in values if is_formula(value) for read in names_in(value)}
            for name, values in self.grid.items()
            if getattr(self.parameter(name), "kind", "") != "text" and any(map(is_formula, values))
        }
        return in_order(reads)

    @cached_property
    def along(self) -> str | None:
        """The parameter in which thresholds are sought. It has no value at a point, nor have formulas that read it."""
        return read_span(self.grid["along"][0])[0] if self.is_built_in and "along" in self.grid else None

    def resolve(self, values: Iterable[Any]) -> dict[str, Any]:
        """The point with these values, one for each key of the grid, and with its formulas worked out.

        A null is the same as leaving the parameter out. The seed counts only where something may be drawn.
        """
        point = dict(zip(self.grid, values, strict=True))
        waiting = {self.along}
        for name in self.formulas:
            if is_formula(point[name]) and waiting & names_in(point[name]):
                waiting.add(name)
            elif is_formula(point[name]):
                with located(f"{name}, at {self._axes_in_words(point)}" if self.size > 1 else name):
                    point[name] = self._checked(name, evaluate(point[name], point))
        if not self.is_built_in:
            return point | {"seed": self.seed}
        point |= {name: default(point) for name, default in self.analysis.follows.items() if point[name] is None}
        point = {name: value for name, value in point.items() if value is not None}
        if "alpha" in self.grid and "alpha" not in point:
            point.pop("epsilon", None)
        if point.get("algorithm") == DEFAULT_ALGORITHM:
            del point["algorithm"]
        if "replicate" in point:
            point["seed"] = self.seed
        return point

    def _checked(self, name: str, value: Any) -> Any:
        if parameter := self.parameter(name):
            return parameter.check(value)
        return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else tuples(value)

    def _axes_in_words(self, point: Mapping[str, Any]) -> str:
        return ", ".join(f"{name} {point[name]}" for name, values in self.grid.items() if len(values) > 1)

    def points(self) -> Iterator[dict[str, Any]]:
        """Every point, with the last parameter changing fastest."""
        return map(self.resolve, product(*self.grid.values()))

    def point(self, index: int) -> dict[str, Any]:
        backwards = []
        for values in reversed(self.grid.values()):
            index, position = divmod(index, len(values))
            backwards.append(values[position])
        return self.resolve(reversed(backwards))

    def compute(self, point: Mapping[str, Any]) -> Result:
        """The analysis's result. It is handed the user's functions themselves, not their names."""
        if not self.is_built_in:
            return self.analysis.compute({"function": self.functions[self.analysis_name], **self._arguments(point)})
        if point.get("algorithm") in self.functions:
            point = {
                **point,
                "algorithm": self.functions[point["algorithm"]],
                "offered": {name: point[name] for name in (*self.vary, "iterations") if name in point},
            }
        return self.analysis.compute(point)

    def _arguments(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """A function is given its named axes, the replicate and a seed of the point's own only if it asks for them."""
        offered = {name: point[name] for name in (*self.vary, "replicate") if name in point}
        offered["seed"] = int(digest(_canonical(point)), 16) % 2**32
        return {"arguments": {name: point[name] for name in point if name not in offered}, "offered": offered}

    def cost_of(self, point: Mapping[str, Any]) -> Cost:
        cost = self.analysis.cost(point)
        if not self.is_built_in or point.get("algorithm") in self.files:
            cost = replace(cost, seconds=max(cost.seconds, min(1, _UNKNOWN_SECONDS / self.size)))
        return replace(cost, **self.cost) if self.cost else cost  # type: ignore[arg-type]

    def key(self, point: Mapping[str, Any]) -> str:
        """A point's identity in the store: a hash of its parameters and of the content of its files and code."""
        # A user's code may read the named axes, and so may a formula that is still to be worked out.
        if self.vary and self.is_built_in and not self.along and point.get("algorithm") not in self.files:
            point = {name: value for name, value in point.items() if name not in self.vary}
        contents = [self.files.get(value) for value in point.values() if isinstance(value, str)]
        return hashlib.blake2s(repr((point, contents)).encode(), digest_size=12).hexdigest()

    @cached_property
    def keys(self) -> list[str]:
        return [self.key(point) for point in self.points()]

    def lacking(self, held: Container[str]) -> list[int]:
        """The index of each point whose key is not `held`, and of only the first where keys repeat."""
        first = {key: index for index, key in reversed(list(enumerate(self.keys))) if key not in held}
        return sorted(first.values())

    @cached_property
    def point_names(self) -> list[str]:
        """The keys, with -2, -3, ... after those that formulas have made repeat."""
        if not (self.vary or self.formulas):
            return self.keys
        seen: Counter[str] = Counter()
        return [key if (seen.update([key]) or seen[key]) == 1 else f"{key}-{seen[key]}" for key in self.keys]

    @cached_property
    def libraries(self) -> dict[str, str]:
        return library_versions("numba", "numpy", "scipy")

    @cached_property
    def store_name(self) -> str:
        """Names the code behind the points, so that no other code is ever served them."""
        code = [fingerprint(self.module), fingerprint("sbmlimits.sweeps.compute"), self.files.get(self.analysis_name)]
        return f"{self.module.rpartition('.')[2]}-{digest(code, __version__, self.libraries)}"

    @cached_property
    def table_key(self) -> str:
        """Changes whenever the study's tables would."""
        inputs = (self.name, self.analysis_name, self.grid, self.vary, self.seed, self.files)
        return digest(self.store_name, fingerprint("sbmlimits.sweeps.table"), inputs)

    def check_inputs_unchanged(self) -> None:
        for name, expected in self.files.items():
            if (self.functions[name].digest_now() if name in self.functions else file_digest(Path(name))) != expected:
                raise InputError(f"{name} changed during the run; run the same command again")

    def describe(self, index: int) -> str:
        """A point in words, for messages."""
        return ", ".join(f"{name} {value}" for name, value in self.point(index).items())


def _canonical(point: Mapping[str, Any]) -> dict[str, Any]:
    """With 2.0 as 2, so that a range and a list give the same seeds."""
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value for name, value in point.items()
    }
