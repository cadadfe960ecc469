"""Reading a config file, and checking it whole."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml

from sbmlimits.errors import InputError, located, suggestion
from sbmlimits.parameters import PARAMETERS, Parameter, checked
from sbmlimits.sweep.analysis import ANALYSES, Analysis, load_analysis
from sbmlimits.sweep.axes import axis_values
from sbmlimits.sweep.study import Study, file_digest

DEFAULT_CONFIG = Path("config/config.yaml")
STUDY_NAME = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}"
_ANALYSIS = Parameter("analysis", "text", "", choices=ANALYSES)


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for each parameter to read (YAML would make 1e5 text but 010 eight), and refuses
    a repeated key, where YAML would drop the first in silence."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        start: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
        if start  # a value left blank is a slip, not a null
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if _plain(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(_plain(key.value))
        return node


def _plain(key: Any) -> str:
    return str(key).strip().lower()


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark is not None and error.problem_mark.buffer is not None
        number = error.problem_mark.line
        line = error.problem_mark.buffer.rstrip("\0").split("\n")[number : number + 1]
        raise InputError(f"line {number + 1}: {error.problem}, in {''.join(line)!r:.80}") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"is not UTF-8 text ({str(error).splitlines()[0]})") from None


def study_entries(path: Path) -> dict[str, Any]:
    """The file's studies as written."""
    return _top_level(read_yaml(path))["studies"]


def _top_level(content: Any) -> dict[str, Any]:
    top = _section(content, ("seed", "studies"), "a config")
    if not isinstance(top.get("studies"), dict) or not top["studies"]:
        raise InputError("a config needs 'studies', with one entry under each study's name")
    return top


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> list[Study]:
    """The studies of a config file, with every key and value checked. `check_points` checks their combinations."""
    with located(path):
        top = _top_level(read_yaml(path)) | _section(dict(overrides or {}), ["seed"], "--config")
        seed, studies = checked("seed", top.get("seed", 0)), []
        for name, entry in top["studies"].items():
            with located(f"study '{name}'"):
                studies.append(_study(name, entry, seed, path.parent))
        return studies


def check_points(study: Study) -> None:
    """Refuse the study if any of its points is impossible."""
    for index, point in enumerate(study.points()):
        try:
            if not point.get("replicate"):
                study.analysis.check(point)
        except InputError as error:
            raise InputError(f"study '{study.name}': {error} (at {study.describe(index)})") from None


def _section(content: Any, known: Iterable[str], what: str) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise InputError(f"{what} must be a set of 'key: value' lines, but is {content or 'empty'!r:.60}")
    section = {_plain(key).replace("-", "_"): value for key, value in content.items()}
    for key in section:
        if key not in known:
            raise InputError(f"unknown key '{key}' in {what}; {suggestion(key, known)}")
    return section


def _study(name: Any, entry: Any, seed: int, folder: Path) -> Study:
    if not isinstance(name, str) or not re.fullmatch(STUDY_NAME, name):
        raise InputError("a name is up to 100 letters, digits, '_', '-' and '.', and starts with none of the last two")
    known = ["analysis", "plot", *(key for key in PARAMETERS if key != "seed")]
    given = {key: value for key, value in _section(entry, known, "a study").items() if value is not None}
    if "analysis" not in given:
        raise InputError(f"the key 'analysis' is missing; choose from: {', '.join(ANALYSES)}")
    analysis_name, plot = _ANALYSIS.check(given.pop("analysis")), given.pop("plot", {})
    analysis = load_analysis(analysis_name)
    for key in given.keys() - analysis.parameters:
        raise InputError(f"the {analysis_name} analysis takes no '{key}'; it takes {', '.join(analysis.parameters)}")
    for key in (key for key in analysis.required if key not in given):
        raise InputError(f"the {analysis_name} analysis needs '{key}' ({PARAMETERS[key].meaning})")
    grid = _grid({key: axis_values(PARAMETERS[key], value) for key, value in given.items()}, analysis)
    files = _find_files(grid, folder)
    study = Study(name, analysis_name, grid, seed, files)
    if study.size > analysis.max_points:
        shape = " x ".join(f"{len(values):,} {key}" for key, values in grid.items() if len(values) > 1)
        raise InputError(f"the grid has {study.size:,} points ({shape}); the limit is {analysis.max_points:,}")
    with located("plot"):
        study.plot.update(_plot_options(plot, study))
    return study


def _grid(given: dict[str, tuple[Any, ...]], analysis: Analysis) -> dict[str, tuple[Any, ...]]:
    """With defaults filled in and parameters in one fixed order, so that equal studies are equal."""
    defaults = analysis.defaults(given)
    if "alpha" in given and "epsilon" in analysis.parameters:
        defaults["epsilon"] = 1.0
    values = {key: (value,) for key, value in defaults.items()} | given
    for key in ("model", "replicates"):
        if len(values.get(key, ())) > 1:
            raise InputError(f"{key} takes one value, not a list or a range")
    if None in values.get("alpha", ()) and len(values.get("epsilon", ())) > 1:
        raise InputError("alpha cannot include null while epsilon is swept; for no labels, include epsilon 0")
    grid = {key: values[key] for key in PARAMETERS if key in values}
    if "replicates" in grid:
        grid["replicate"] = tuple(range(grid.pop("replicates")[0]))
    return grid


def _find_files(grid: dict[str, tuple[Any, ...]], folder: Path) -> dict[str, str]:
    """The digest of each file, sought in the working folder and then beside the config. `truth` may be no file."""
    files = {}
    for key in grid.keys() & {"graph", "truth"}:
        names = []
        for name in grid[key]:
            found = next((path for path in (Path(name).expanduser(), folder / name) if path.is_file()), None)
            if found is None and key == "graph":
                raise InputError(f"graph: there is no file '{name}' in the working folder or beside the config")
            names.append(name if found is None or found == Path(name) else str(found))
            if found is not None:
                files[names[-1]] = file_digest(found)
        grid[key] = tuple(names)
    return files


def _plot_options(given: Any, study: Study) -> dict[str, Any]:
    numeric = tuple(name for name, kind in study.analysis.columns.items() if kind in (float, int) and "." not in name)
    options = (
        Parameter("title", "text", ""),
        Parameter("kind", "text", "", choices=study.analysis.figures),
        Parameter("y", "text", "", choices=numeric),
        *(Parameter(name, "text", "", choices=tuple(study.grid)) for name in ("x", "series")),
        *(Parameter(name, "flag", "") for name in ("log_x", "log_y")),
    )
    by_name = {option.name: option for option in options}
    chosen = {key: by_name[key].check(value) for key, value in _section(given or {}, by_name, "plot").items()}
    if "x" in chosen and chosen["x"] == chosen.get("series"):
        raise InputError(f"x and series are both {chosen['x']}; they must differ")
    return chosen
