"""Every parameter, defined once: its type, range and meaning for Python, the config and the command line."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from sbmlimits.errors import InputError, suggestion

MAX_NODES = 2 * 10**9  # node numbers are 32-bit
MAX_GROUPS = 2000  # in a model, whose affinity is a dense matrix
MAX_DENSE_BLOCKS = 4096  # wherever a B by B matrix is kept
SEARCH_DEFAULTS: dict[str, Any] = {"degree_corrected": True, "method": "default", "effort": 1}  # of a block fit


@dataclass(frozen=True)
class Parameter:
    """One named input. `bounds` is an interval's brackets, so "(]" is low < value <= high."""

    name: str
    kind: Literal["number", "integer", "flag", "text", "vector", "matrix", "pair", "span"]
    meaning: str
    low: float = 0
    high: float = math.inf
    bounds: str = "[]"
    choices: tuple[str, ...] = ()

    def check(self, value: Any) -> Any:
        """The value in its one canonical form (1e-1, "0.10" and 0.1 are the same), or an InputError."""
        match self.kind:
            case "number":
                return self._number(value)
            case "integer":
                return self._integer(value)
            case "flag":
                return self._flag(value)
            case "text":
                return self._text(value)
            case "span":
                return "{} from {!r} to {!r}".format(*read_span(value))
            case "pair":
                if not isinstance(value, list | tuple) or len(value) != 2:
                    raise InputError(f"{self.name} must be two names or numbers, such as [from, to], not {value!r}")
                return tuple(map(str, value))
            case "vector":
                return self._vector(value, value)
        rows = tuple(self._vector(row, value) for row in self._items(value, value))
        if len({len(row) for row in rows}) > 1:
            raise InputError(f"{self.name} must have rows of equal length, not {[len(row) for row in rows]}")
        return rows

    @property
    def allowed(self) -> str:
        """The range in words."""
        lower = f"{'above' if self.bounds[0] == '(' else 'at least'} {self.low:g}"
        if self.high == math.inf:
            return lower
        return f"{lower} and {'below' if self.bounds[1] == ')' else 'at most'} {self.high:g}"

    def _number(self, value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except TypeError, ValueError, OverflowError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{self.name} must be a number, not {value!r}")
        on_open_end = (number == self.low and self.bounds[0] == "(") or (number == self.high and self.bounds[1] == ")")
        if on_open_end or not self.low <= number <= self.high:
            raise InputError(f"{self.name} must be {self.allowed}, not {value}")
        return number + 0.0  # turns -0.0 into 0.0

    def _integer(self, value: Any) -> int:
        number = self._number(value)
        if not number.is_integer():
            raise InputError(f"{self.name} must be a whole number, not {value}")
        return int(value if str(value).isdecimal() else number)  # a long seed has more digits than a float

    def _flag(self, value: Any) -> bool:
        if str(value).lower() not in ("true", "yes", "on", "false", "no", "off"):
            raise InputError(f"{self.name} must be true or false, not {value!r}")
        return str(value).lower() in ("true", "yes", "on")

    def _text(self, value: Any) -> str:
        value = str(value) if type(value) is int and not self.choices else value
        if not isinstance(value, str) or (not value and self.name != "unlabelled"):
            raise InputError(f"{self.name} must be text, not {value!r}")
        if self.choices and value.lower() not in self.choices:
            raise InputError(f"unknown {self.name} {value!r}; {suggestion(value, self.choices)}")
        return value.lower() if self.choices else str(value)

    def _vector(self, value: Any, whole: Any) -> tuple[float, ...]:
        return tuple(self._number(item) for item in self._items(value, whole))

    def _items(self, value: Any, whole: Any) -> list[Any]:
        items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else []
        if not items:
            shape = "numbers, such as [0.3, 0.7]" if self.kind == "vector" else "rows, such as [[0.8, 0.2], [0.1, 0.9]]"
            raise InputError(f"{self.name} must be a list of {shape}; found {whole!r:.80}")
        return items


FORMATS = (
    *("edgelist", "adjlist", "transposed", "matrix", "incidence", "sif", "konect"),
    *("pajek", "gml", "graphml", "gexf", "mtx", "npz"),
)
_OF_TABLES = (
    Parameter("columns", "pair", "the two columns to read, each by name or by number from 1"),
    Parameter("header", "flag", "whether the first row names the columns"),
    Parameter("separator", "text", "comma, semicolon, tab, space or any one character"),
    Parameter("comments", "flag", "whether lines that begin with a hash or a percent sign are comments"),
    Parameter("skip_rows", "integer", "lines to pass over at the top"),
    Parameter("encoding", "text", "the text's encoding, such as cp1252, if it is not UTF-8"),
    Parameter("sheet", "text", "the sheet of a workbook, the file in an archive, or the array in an .npz file"),
)
_OF_NETWORKS = (
    Parameter("bipartite", "flag", "whether the two columns, or a matrix's rows and columns, are different nodes"),
    Parameter("format", "text", "the file's format", choices=FORMATS),
    Parameter("weight", "text", "the column or edge attribute that holds the weights"),
    Parameter("weights", "flag", "whether to keep weights and counts"),
    Parameter("node_id", "text", "the node attribute that identifies a node, such as id"),
    *_OF_TABLES,
)
_OF_LABELS = (
    *(replace(parameter, name=f"labels_{parameter.name}") for parameter in _OF_TABLES),
    Parameter("unlabelled", "text", "the label that means none, such as -1; empty if every label is a class"),
)
_OF_FEATURES = tuple(
    replace(parameter, name=f"features_{parameter.name}") for parameter in _OF_TABLES if parameter.name != "columns"
)
FEATURES_OPTIONS = tuple(parameter.name for parameter in _OF_FEATURES)
NETWORK_OPTIONS = ("directed", *(parameter.name for parameter in _OF_NETWORKS))
LABELS_OPTIONS = tuple(parameter.name for parameter in _OF_LABELS)

PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter(
            "model",
            "text",
            "the block model",
            choices=("symmetric", "hidden", "unequal", "planted", "bipartite", "blocks"),
        ),
        Parameter("graph", "text", "a network file"),
        Parameter("truth", "text", "the known classes of that network: a labels file or a node attribute"),
        *_OF_NETWORKS,
        *_OF_LABELS,
        *_OF_FEATURES,
        Parameter("mu", "number", "signal of the symmetric model, (a - b) / sqrt(b)", -1e3, 1e3),
        Parameter("lambda", "number", "signal of the hidden community, K^2 (p-q)^2 / ((n-K) q)", high=1e6),
        Parameter("snr", "number", "Kesten-Stigum ratio of the unequal model", high=1e6),
        Parameter(
            "fraction",
            "number",
            "share of nodes in class 1: the hidden community, or the unequal model's",
            1e-9,
            1,
            "[)",
        ),
        Parameter("groups", "integer", "number of planted groups", 2, MAX_NODES),
        Parameter("c", "number", "share of edges that lie inside groups", high=1),
        Parameter("sizes", "vector", "share of nodes in each class", high=1, bounds="(]"),
        Parameter("affinity", "matrix", "n times the edge probability between each pair of classes"),
        Parameter("degree", "number", "mean degree (directed: mean out-degree)", 0, 1e6, "(]"),
        Parameter("directed", "flag", "whether edges have a direction"),
        Parameter("degree_exponent", "number", "power-law exponent of heavy-tailed degrees", 2, 100, "(]"),
        Parameter("alpha", "number", "probability that a revealed label is wrong", high=1),
        Parameter("epsilon", "number", "probability that a node's label is revealed", high=1),
        Parameter("side", "matrix", "side information P(symbol | class), a row per class", high=1),
        Parameter("separation", "number", "distance between the class means of Gaussian features", high=1e3),
        Parameter("n", "integer", "number of nodes", 2, MAX_NODES),
        Parameter("distance", "number", "lambda - lambda_bp", 1e-12, 100),
        Parameter("target_error", "number", "error to reach (hidden model: per member)", 0, 1, "(]"),
        Parameter("algorithm", "text", "what recovers the classes: built in, or FILE:FUNCTION"),
        Parameter("iterations", "integer", "run exactly this many iterations, not to convergence", high=1e7),
        Parameter("informed", "flag", "start density evolution from the truth"),
        Parameter("standard_error", "number", "the standard error to reach in population dynamics", 1e-6, 1),
        Parameter("along", "span", "the parameter in which to find thresholds, and its range"),
        Parameter("field", "flag", "include the non-edge field (false: the paper's literal algorithm)"),
        Parameter("use_fit", "flag", "draw EXIT charts from the fit of J, not from the exact J"),
        Parameter("criterion", "text", "description length", choices=("auto", "microcanonical", "peixoto2013")),
        Parameter("nested", "flag", "describe the blocks by a hierarchy of larger ones"),
        Parameter(
            "weights_as",
            "text",
            "how the blocks model the edges' weights",
            choices=(
                "auto",
                "none",
                "multiplicity",
                "bernoulli",
                "geometric",
                "exponential",
                "lognormal",
                "normal",
                "ranks",
            ),
        ),
        Parameter("degree_corrected", "flag", "use the degree-corrected block model"),
        Parameter("groups_fixed", "integer", "fit exactly this many blocks", 1, MAX_NODES),
        Parameter("method", "text", "block search", choices=("default", "paper")),
        Parameter("effort", "integer", "how hard the block search tries", 1, 1000),
        Parameter("compare_bp", "flag", "also run belief propagation, with the true parameters"),
        Parameter("replicates", "integer", "number of independent runs at each point", 1, 1e6),
        Parameter("seed", "integer", "seed of all randomness", high=2**64),
    )
}
MODEL_PARAMETERS = (
    *("mu", "lambda", "snr", "fraction", "groups", "c", "sizes", "affinity"),
    *("degree", "directed", "degree_exponent"),
)
SIDE_PARAMETERS = ("alpha", "epsilon", "side", "separation")


def read_span(value: Any) -> tuple[str, float, float]:
    """The name and the ends in {degree: [10, 18]}, or in its canonical form "degree from 10.0 to 18.0"."""
    if isinstance(value, str) and len(words := value.split()) == 5:
        value = {words[0]: words[2::2]}
    ((name, ends),) = value.items() if isinstance(value, Mapping) and len(value) == 1 else [("", None)]
    ends = [ends.get("from"), ends.get("to")] if isinstance(ends, Mapping) else ends
    if not isinstance(ends, list | tuple) or len(ends) != 2 or not str(name).isidentifier():
        raise InputError(
            f"along names one parameter and the two ends of its range, as in {{degree: [10, 18]}}, not {value}"
        )
    name = str(name).lower() if str(name).lower() in PARAMETERS else str(name)
    parameter = PARAMETERS.get(name, Parameter(name, "number", "", low=-math.inf))
    if parameter.kind != "number":
        raise InputError(f"along needs a parameter that takes any number, which {name} does not")
    low, high = sorted(map(parameter.check, ends))
    return name, low, high


def reading_options(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The keywords of `read_graph`, `read_labels` or `read_features`, from a point or a command line."""
    return {
        name.removeprefix("labels_").removeprefix("features_"): values[name]
        for name in names
        if values.get(name) is not None
    }


def checked(name: str, value: Any) -> Any:
    """The canonical value of the parameter `name`."""
    return PARAMETERS[name].check(value)


def checked_groups(groups: Any) -> int:
    """A number of classes that a model or a side-information matrix can have."""
    if checked("groups", groups) > MAX_GROUPS:
        raise InputError(f"a model can have at most {MAX_GROUPS} groups, not {groups}")
    return checked("groups", groups)


def checked_or_none(name: str, value: Any) -> Any:
    """As `checked`, for a parameter that may be left out."""
    return None if value is None else checked(name, value)


def check_search(
    criterion: str | None, method: str, nested: bool | None, weights_as: str | None, groups: int | None = None
) -> None:
    """Refuse choices of a block fit that do not go together."""
    if criterion == "peixoto2013" and (nested or weights_as == "multiplicity"):
        raise InputError("higher levels and multiplicities need the criterion microcanonical")
    if method == "paper" and (nested or weights_as not in (None, "none")):
        raise InputError("the method paper fits only flat blocks, without weights")
    if method == "paper" and (groups or 1) > MAX_DENSE_BLOCKS:
        raise InputError(f"the method paper cannot fit {groups:,} blocks; the limit is {MAX_DENSE_BLOCKS:,}")
