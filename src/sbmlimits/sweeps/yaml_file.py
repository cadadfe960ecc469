"""YAML as people type it, and the same content from Python."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml

from sbmlimits.errors import InputError, suggestion
from sbmlimits.sweeps.axes import Unquoted

_MAX_DEPTH = 8
_MAX_ITEMS = 10**7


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
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


_Loader.add_constructor(
    "tag:yaml.org,2002:str", lambda _, node: node.value if vars(node)["style"] else Unquoted(node.value)
)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark is not None and error.problem_mark.buffer is not None
        number = error.problem_mark.line
        line = "".join(error.problem_mark.buffer.rstrip("\0").split("\n")[number : number + 1])
        advice = "; put a formula in quotes" if "=" in line else ""
        raise InputError(f"line {number + 1}: {error.problem}, in {line!r:.80}{advice}") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"is not UTF-8 text ({str(error).splitlines()[0]})") from None
    except RecursionError:
        raise InputError("has lists nested too deeply") from None


def section(content: Any, known: Collection[str] | None, what: str) -> dict[str, Any]:
    """A mapping with its keys in lower case and with _ for -. With `known`, any other key is refused."""
    if not isinstance(content, Mapping):
        raise InputError(f"{what} must be a set of 'key: value' lines, but is {content or 'empty'!r:.60}")
    found = {}
    for written, value in content.items():
        key = str(written).strip().lower().replace("-", "_")
        if known is not None and key not in known:
            raise InputError(f"unknown key '{key}' in {what}; {suggestion(key, known)}")
        if known is not None and key in found:
            raise InputError(f"'{written}' is given twice in {what}, in two spellings")
        found[key] = value
    return found


def plain_values(content: Any, from_snakemake: bool = False) -> Any:
    """With tuples, ranges and arrays as lists and paths as text. Refuses aliases that explode.

    Snakemake, like most readers of YAML, leaves 1e5 as text, and does not say whether it was in quotes.
    """
    count = 0

    def plain(value: Any, key: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > _MAX_DEPTH or count > _MAX_ITEMS or (isinstance(value, range) and len(value) > _MAX_ITEMS):
            raise InputError(f"{key} holds itself, or far too many values")
        if isinstance(value, Mapping):
            return {name: plain(item, name, depth + 1) for name, item in value.items()}
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple | range | set):
            return [plain(item, key, depth + 1) for item in value]
        if from_snakemake and isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+[eE][-+]?\d+", value):
            return Unquoted(value)
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return plain(content, "a study", 0)
