"""Values that follow other values, such as "=log(n)"."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
lazy from simpleeval import SimpleEval

from sbmlimits.errors import InputError, suggestion

MAX_LENGTH = 20_000  # characters
MAX_ENTRIES = 10**6  # of any list that it builds
CONSTANTS = {"pi": math.pi, "e": math.e}
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh")},
    **{name: getattr(np, name) for name in ("abs", "floor", "ceil", "round")},
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
_OPERATORS: dict[Any, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive},
}
_SYNTAX = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, ast.Constant, ast.List, *_OPERATORS)
_KEYWORD = "lambda"  # a parameter here, and reserved in Python


def is_formula(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("=")


@cache
def _parsed(formula: str) -> ast.expr:
    """The formula's tree, with all numbers as floats: these overflow at once, where integers would grow without end."""
    if len(formula) > MAX_LENGTH:
        raise InputError(f"a formula has at most {MAX_LENGTH:,} characters, not {len(formula):,}")
    try:
        tree = ast.parse(re.sub(rf"\b{_KEYWORD}\b", f"{_KEYWORD}_", " ".join(formula[1:].split())), mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise InputError(f"cannot read the formula {formula!r:.80}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.BitXor):
            raise InputError(f"in the formula {formula!r:.80}, write a power with **, not with ^")
        if not isinstance(node, _SYNTAX) or (isinstance(node, ast.Constant) and type(node.value) not in (int, float)):
            raise InputError(
                f"the formula {formula!r:.80} may hold only numbers, names, lists, arithmetic and functions"
            )
        if isinstance(node, ast.Constant):
            node.value = float(str(node.value))
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", "?")
            if name not in FUNCTIONS:
                raise InputError(f"unknown function '{name}' in {formula!r:.80}; {suggestion(name, FUNCTIONS)}")
            if (len(node.args) > 1) != (name in ("min", "max")) or not node.args:
                raise InputError(f"in {formula!r:.80}, min and max take several values, and other functions one")
    return tree


@cache
def names_in(formula: str) -> frozenset[str]:
    """The values that the formula reads."""
    nodes = list(ast.walk(_parsed(formula)))
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = {node.id for node in nodes if isinstance(node, ast.Name) and id(node) not in called}
    return frozenset(_KEYWORD if name == f"{_KEYWORD}_" else name for name in names)


def in_order(reads: Mapping[str, Iterable[str]]) -> list[str]:
    """The keys, each after those that its formulas read."""
    try:
        return [name for name in TopologicalSorter(reads).static_order() if name in reads]
    except CycleError as error:
        raise InputError(f"the formulas go round in a circle: {' -> '.join(error.args[1])}") from None


def evaluate(formula: str, point: Mapping[str, Any]) -> Any:
    """A float, or nested lists of them. Arithmetic on lists goes entry by entry."""

    def as_array(node: ast.List) -> np.ndarray:
        items = [evaluator.eval(formula, item) for item in node.elts]
        if any(np.ndim(item) > 1 for item in items) or sum(map(np.size, items)) > MAX_ENTRIES:
            raise ValueError("it builds more than a vector or a small matrix")
        return np.array(items, float)

    names = {}
    for name in names_in(formula):
        value = point.get(name, CONSTANTS.get(name))
        if value is None or isinstance(value, str):
            raise InputError(f"the formula {formula!r:.80} needs a number for {name}, not {value or 'null'}")
        names[f"{name}_" if name == _KEYWORD else name] = np.array(value, float)[()]
    evaluator = SimpleEval(_OPERATORS, FUNCTIONS, names)
    evaluator.nodes[ast.List] = as_array
    try:
        with np.errstate(all="raise", under="ignore"):
            result = np.asarray(evaluator.eval(formula, _parsed(formula)))
    except (ArithmeticError, ValueError, RecursionError) as error:
        raise InputError(f"the formula {formula!r:.80} has no value: {error}") from None
    # 3 * 0.1 is then the 0.3 that one would type, and so the same point with the same graphs.
    return np.reshape([float(f"{entry:.15g}") for entry in result.flat], result.shape).tolist()
