"""Reading a config, and checking it whole."""

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sbmlimits.analyses.base import ALGORITHMS, ANALYSES, DEFAULT_ALGORITHM, Analysis, analysis_module, load_analysis
from sbmlimits.errors import InputError, located, suggestion
from sbmlimits.fingerprint import file_digest
from sbmlimits.formulas import CONSTANTS, FUNCTIONS, is_formula, names_in
from sbmlimits.parameters import PARAMETERS, Parameter, checked, read_span
from sbmlimits.sweeps.axes import axis_values, free_values
from sbmlimits.sweeps.folders import Folders
from sbmlimits.sweeps.plot_options import checked_plot_options
from sbmlimits.sweeps.study import Study
from sbmlimits.sweeps.yaml_file import plain_values, read_yaml, section
from sbmlimits.usercode.functions import NamedFunction, find_file
lazy from sbmlimits.usercode.functions import UserFunction
lazy from sbmlimits.usercode.objects import from_object

DEFAULT_CONFIG = Path("config/config.yaml")
STUDY_NAME = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}"
_TOP_KEYS = ("seed", "studies")
_STUDY_KEYS = ("analysis", "vary", "plot", "cost")
_RESERVED = (*_STUDY_KEYS, "seed", "replicate", "point")
_COSTS = {name: Parameter(name, "number", "", bounds="(]") for name in ("seconds", "memory_mb")}


def study_entries(path: Path) -> dict[str, Any]:
    """The file's studies as written."""
    return top_level(read_yaml(path), shared=True)["studies"]


def top_level(content: Any, shared: bool = False) -> dict[str, Any]:
    """`seed` and `studies`. A `shared` config may have keys for the user's own rules, unless they look like slips."""
    if shared and isinstance(content, Mapping):
        content = {key: value for key, value in content.items() if _is_meant_for_us(str(key).lower(), value)}
    top = section(content, _TOP_KEYS, "a config")
    if not isinstance(top.get("studies"), Mapping) or not top["studies"]:
        raise InputError("a config needs 'studies', with one entry under each study's name")
    return top


def _is_meant_for_us(key: str, value: Any) -> bool:
    misplaced = key in (*PARAMETERS, *_STUDY_KEYS) or (isinstance(value, Mapping) and "analysis" in value)
    return misplaced or bool(get_close_matches(key.strip(), _TOP_KEYS, cutoff=0.75))


def read_config(path: Path, folders: Folders = Folders()) -> list[Study]:  # noqa: B008  (frozen)
    """The studies of a config file, with every key and value checked. `check_points` checks their combinations."""
    with located(path):
        return parse_config(top_level(read_yaml(path)), path.parent, folders)


def parse_config(top: Mapping[str, Any], beside: Path, folders: Folders) -> list[Study]:
    """The studies under `top_level`. Files are sought in the working folder, and then in `beside`."""
    seed, studies = checked("seed", top.get("seed", 0)), []
    for name, entry in top["studies"].items():
        with located(f"study '{name}'"):
            studies.append(parse_study(name, entry, seed, beside, folders))
    return studies


def check_points(study: Study) -> None:
    """Refuse the study if any of its points is impossible."""
    for index, point in enumerate(study.points()):
        try:
            if not point.get("replicate"):
                study.analysis.check(point)
        except InputError as error:
            raise InputError(f"{error} (at {study.describe(index)})") from None


def parse_study(name: Any, entry: Any, seed: int, beside: Path, folders: Folders) -> Study:
    """One entry of a config, or the same as a dict from Python, where a function may stand for its name."""
    name = str(name) if type(name) is int else name
    if not isinstance(name, str) or not re.fullmatch(STUDY_NAME, name):
        raise InputError("a name is up to 100 letters, digits, '_', '-' and '.', and starts with none of the last two")
    entry = plain_values(entry)
    keys = section(entry, None, "a study")
    if keys.get("analysis") is None:
        raise InputError(f"the key 'analysis' is missing; choose from: {', '.join(ANALYSES)}")
    functions = _Functions(beside, folders)
    analysis_name = functions.name_of("analysis", keys["analysis"], ANALYSES)
    analysis = load_analysis(analysis_module(analysis_name if analysis_name in ANALYSES else "custom"))
    grid = _built_in_grid(entry, analysis_name, analysis, functions) if analysis_name in ANALYSES else _own_grid(entry)
    taken = [*grid, *([*PARAMETERS, *analysis.columns] if analysis_name in ANALYSES else [])]
    with located("vary"):
        named_axes = _named_axes(keys.get("vary") or {}, taken)
    files = _find_files(grid, beside, strict=analysis_name in ANALYSES)
    files |= {name: function.digest for name, function in functions.found.items()}
    costs = section(keys.get("cost") or {}, _COSTS, "cost")
    cost = {key: _COSTS[key].check(value) for key, value in costs.items()}
    study = Study(str(name), analysis_name, named_axes | grid, seed, files, {}, (*named_axes,), cost, functions.found)
    _check_formulas(study)
    if study.size > analysis.max_points:
        shape = " x ".join(f"{len(values):,} {key}" for key, values in study.grid.items() if len(values) > 1)
        raise InputError(f"the grid has {study.size:,} points ({shape}); the limit is {analysis.max_points:,}")
    with located("plot"):
        numeric = [name for name, kind in analysis.columns.items() if kind in (float, int) and "." not in name]
        study.plot.update(checked_plot_options(keys.get("plot") or {}, study, numeric))
    return study


class _Functions:
    """Collects the user's functions that a study names."""

    def __init__(self, beside: Path, folders: Folders) -> None:
        self.beside, self.records = beside, folders.imports
        self.found: dict[str, UserFunction] = {}

    def name_of(self, key: str, given: Any, built_in: Collection[str]) -> str:
        if callable(given):
            function = from_object(given, self.records)
            name, number = function.name, 1
            while name in built_in or (name in self.found and self.found[name].digest != function.digest):
                number += 1
                name = f"{function.name} {number}"
            self.found[name] = function
            return name
        text = Parameter(key, "text", "").check(given).strip()
        if ":" in text:
            with located(key):
                self.found[text] = NamedFunction(text, self.beside, self.records)
            return text
        if (name := re.sub("[- ]", "_", text.lower())) not in built_in:
            raise InputError(f"unknown {key} {text!r}; {suggestion(name, built_in)} (yours is FILE.py:FUNCTION)")
        return name


def _built_in_grid(entry: Any, name: str, analysis: Analysis, functions: _Functions) -> dict[str, tuple[Any, ...]]:
    """With defaults filled in and parameters in one fixed order, so that equal studies are equal."""
    keys = section(entry, [*_STUDY_KEYS, *(key for key in PARAMETERS if key != "seed")], "a study")
    keys = {key: value for key, value in keys.items() if value is not None and key not in _STUDY_KEYS}
    for key in keys.keys() - analysis.parameters:
        raise InputError(f"the {name} analysis takes no '{key}'; it takes {', '.join(analysis.parameters)}")
    for key in (key for key in analysis.required if key not in keys):
        raise InputError(f"the {name} analysis needs '{key}' ({PARAMETERS[key].meaning})")
    if "algorithm" in keys:
        listed = keys["algorithm"] if isinstance(keys["algorithm"], list) else [keys["algorithm"]]
        keys["algorithm"] = [functions.name_of("algorithm", one, ALGORITHMS) for one in listed]
    given = {key: axis_values(PARAMETERS[key], value) for key, value in keys.items()}
    if "algorithm" in given:
        given["algorithm"] = tuple(sorted(given["algorithm"], key=lambda one: one != DEFAULT_ALGORITHM))
    defaults = analysis.defaults(given)
    if "alpha" in given and "epsilon" in analysis.parameters:
        defaults["epsilon"] = 1.0
    for along, *_ in map(read_span, given.get("along", ())):
        if along in given or len(given["along"]) > 1:
            raise InputError(f"along takes one parameter, which has no other value in the study; leave '{along}' out")
        defaults.pop(along, None)
    values = {key: (value,) for key, value in defaults.items()} | given
    if len(values.get("model", ())) > 1:
        raise InputError("model takes one value, not a list or a range")
    if None in values.get("alpha", ()) and len(values.get("epsilon", ())) > 1:
        raise InputError("alpha cannot include null while epsilon is swept; for no labels, include epsilon 0")
    return _with_replicates({key: values[key] for key in PARAMETERS if key in values})


def _own_grid(entry: Mapping[Any, Any]) -> dict[str, tuple[Any, ...]]:
    """The arguments of a user's analysis. Their names keep their letter case."""
    grid = {}
    for key, value in sorted(entry.items(), key=lambda item: str(item[0])):
        if (plain := str(key).strip().lower()) == "replicates":
            grid[plain] = axis_values(PARAMETERS[plain], value)
        elif plain not in _STUDY_KEYS:
            name = _own_name(key, ())
            grid[name] = free_values(name, value)
    return _with_replicates(grid)


def _with_replicates(grid: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
    if "replicates" in grid:
        count, *more = grid.pop("replicates")
        if more or is_formula(count):
            raise InputError("replicates takes one value, not a list, a range or a formula")
        grid["replicate"] = tuple(range(count))
    return grid


def _own_name(key: Any, taken: Iterable[str]) -> str:
    name = str(key).strip().replace("-", "_")
    if not name.isidentifier():
        raise InputError(f"'{key}' cannot be a name; use letters, digits and '_', with no digit first")
    if name in (*_RESERVED, *taken):
        where = (
            "; it goes at the top of the config, or is sl.sweep's argument" if name == "seed" else "; choose another"
        )
        raise InputError(f"the name '{name}' is taken{where}")
    return name


def _named_axes(given: Any, taken: Collection[str]) -> dict[str, tuple[Any, ...]]:
    if not isinstance(given, Mapping):
        raise InputError(f"it holds names and their values, as in {{r: [1, 2, 3]}}, not {given!r:.60}")
    axes = {}
    for key in sorted(given, key=str):
        name = _own_name(key, [*taken, *FUNCTIONS])
        axes[name] = free_values(name, given[key])
        for value in axes[name]:
            if not (
                is_formula(value)
                or isinstance(value, tuple)
                or (isinstance(value, int | float) and math.isfinite(value))
            ):
                raise InputError(f"{name} must be a number, not {value!r}")
    return axes


def _check_formulas(study: Study) -> None:
    known = [*(name for name in study.grid if name != "replicate"), *CONSTANTS, *filter(None, [study.along])]
    for key in study.formulas:
        for formula in filter(is_formula, study.grid[key]):
            for name in sorted(names_in(formula).difference(known)):
                raise InputError(f"{key}: the study has no '{name}' for {formula!r:.80}; {suggestion(name, known)}")


def _find_files(grid: dict[str, tuple[Any, ...]], beside: Path, strict: bool) -> dict[str, str]:
    """The digest of each file under `graph` and `truth`. The second may also be no file."""
    files = {}
    for key in grid.keys() & {"graph", "truth"}:
        names = []
        for name in grid[key]:
            found = find_file(name, beside) if isinstance(name, str) else None
            if found is None and key == "graph" and strict:
                raise InputError(f"graph: there is no file '{name}' in the working folder or beside the config")
            names.append(name if found is None or found == Path(name) else os.fspath(found))
            if found is not None:
                files[names[-1]] = file_digest(found)
        grid[key] = tuple(names)
    return files
