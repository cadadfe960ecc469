"""The two kinds of file that hold features: tables with a node column, and bare matrices."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.sparse import csr_array, issparse

from sbmlimits.errors import InputError, suggestion
from sbmlimits.graphs.graph import Graph
from sbmlimits.io import matrices, tables
from sbmlimits.io.files import as_utf8
from sbmlimits.io.joining import mostly_alone
from sbmlimits.io.names import NODE, ROW_NUMBER, is_named
from sbmlimits.io.options import Reading, question
from sbmlimits.io.spreadsheet import MISSING, NUMBER, is_amount, unescape, with_decimal_points
from sbmlimits.io.text import Text, usual_width

_ARRAY_NAMES = "(node)?(feat(ure)?s?|attr(ibute)?s?|x)(matrix)?"
# A number as it is displayed, such as $1,200, 5 % or 1.234,5. As categories, these would be lost without a word.
_SIGNS = "[-+\u2212($€£¥%)\\s\u00a0\u202f]*"
_DISPLAYED = f"^{_SIGNS}(\\d+|\\d{{1,3}}([.,' \u2019\u00a0\u202f]\\d{{2,3}})*)([.,]\\d+)?{_SIGNS}$"


class FeatureReading(Reading):
    """A table of features is laid out as one of labels is, but has options of its own."""

    @property
    def roles(self) -> tuple[str, str]:
        return ("node", "features")

    def option(self, name: str) -> str:
        return f"--features-{name}"


def from_table(data: bytes, reading: Reading) -> pd.DataFrame:
    table, separator = (tables.from_parquet(data), ",") if data.startswith(b"PAR1") else _from_text(data, reading)
    table.chosen(reading)  # raises for a single column
    node, *other_ids = _id_columns(table, reading)
    reading.pass_over("columns", map(table.title, other_ids))
    wanted = [at for at in range(table.width) if at != node and at not in other_ids]
    ids, *texts = table.filled(table.read([node, *wanted]), reading) if wanted else [[]]
    if not len(ids):
        raise InputError("it holds no features")
    nodes = pd.Index((unescape(ids) if table.delimited else ids).to_pandas().astype(str), name="node")
    if nodes[:100].str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*(e.\d+)?").mean() > 0.5 and not _is_known(nodes, reading):
        raise InputError(f"column {table.title(node)} holds fractions, not node ids; add a column named node")

    columns = {}
    for at, text in zip(wanted, texts, strict=True):
        name = table.names[at] if table.names and table.names[at] else str(at + 1)
        values = _typed(text, table, at, nodes, separator)
        if (table.names and table.names[at]) or not pd.isna(values).all():  # else a spreadsheet's empty margin
            columns[at] = name, values
    features = pd.DataFrame({at: values for at, (_, values) in columns.items()}, nodes)
    features = _one_per_node(features.set_axis([name for name, _ in columns.values()], axis=1), reading)
    unshared = [
        table.title(at)
        for at, (_, values) in columns.items()
        if isinstance(values, pd.Categorical) and mostly_alone(pd.Series(values))
    ]
    if unshared:
        reading.notes.append(f"Text that nodes hardly share says little, as in column {', '.join(unshared[:8])}.")
    features.attrs = {"notes": reading.notes}
    return features


def _from_text(data: bytes, reading: Reading) -> tuple[tables.Table, str]:
    text = Text(data, reading)
    if reading.header is None and _has_header(text):
        reading.header = True
    return tables.from_text(text), text.separator


def _has_header(text: Text) -> bool:
    """Evidence that labels never give: a node column beside any names, or words above numbers with commas or gaps."""
    width = usual_width(text.head)
    rows = [row.cells for row in text.head if len(row.cells) == width and sum(map(bool, row.cells)) > 1]
    rows[1:] = [cells for cells in rows[1:] if cells != rows[0]]  # joining files repeats the header
    if not rows or any(rows[0][0] in cells for cells in rows[1:]) or _is_known(pd.Index(rows[0][:1]), text.reading):
        return False
    if is_named(rows[0][0], NODE):
        return True
    if any(is_amount(cell) for cell in rows[0]):
        return False
    columns = (cells for cells in zip(*rows, strict=True) if cells[0].lower() not in MISSING)
    filled = ([cell for cell in cells[1:] if cell.lower() not in MISSING] for cells in columns)
    return any(cells and all(map(is_amount, cells)) for cells in filled)


def _is_known(ids: pd.Index, reading: Reading) -> bool:
    return reading.known is not None and bool(ids[:200].isin(reading.known.astype(str)).any())


def _id_columns(table: tables.Table, reading: Reading) -> list[int]:
    """The node column, and then any other ids and row numbers. A word count named "user" is neither, as it repeats."""
    names = table.names or []

    def is_distinct(at: int) -> bool:
        return len(set(cells := table.cells(at))) > 0.9 * len(cells)

    named = [at for at, name in enumerate(names) if is_named(name, NODE) and (at == 0 or is_distinct(at))]
    node = next((at for at in (*named, 0) if _is_known(pd.Index(table.cells(at)), reading)), (named or [0])[0])
    counted = [0] if names and is_named(names[0], ROW_NUMBER) and is_distinct(0) else []
    return list(dict.fromkeys([node, *counted, *filter(is_distinct, named)]))


def _typed(text: pa.ChunkedArray, table: tables.Table, at: int, nodes: pd.Index, separator: str) -> Any:
    """A column as floats, or else as categories."""
    try:
        if not np.isinf(numbers := text.cast(pa.float64()).to_numpy()).any():
            return numbers
    except pa.ArrowInvalid:
        pass
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)
    plain = text if separator == "," else with_decimal_points(text, separator) or text
    numeric = pc.match_substring_regex(plain, f"^{NUMBER}$")
    if pc.all(numeric, min_count=0).as_py():
        return plain.cast(pa.float64()).to_numpy()
    if pc.mean(pc.or_(numeric, pc.match_substring_regex(text, _DISPLAYED))).as_py() <= 0.5:
        return pd.Categorical((unescape(text) if table.delimited else text).to_pandas())
    row = pc.index(numeric, False).as_py()
    raise InputError(
        f"column {table.title(at)} holds numbers, but {text[row].as_py()!r} for node {nodes[row]!r}; "
        "write a plain number such as 1234.5, or leave the cell empty"
    )


def _one_per_node(features: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A row may be repeated, but a node cannot have two different ones."""
    again = features.index.duplicated()
    if not again.any():
        return features
    hashes = pd.util.hash_pandas_object(features)
    if (different := again & ~hashes.duplicated().to_numpy()).any():
        raise InputError(f"node {features.index[different][0]!r} has two different rows; keep one")
    reading.pass_over("repeated rows of nodes", features.index[again])
    return features[~again]


def from_arrays(data: bytes, ending: str, graph: Graph | None, reading: Reading) -> Any:
    if ending in (".npz", ".npy"):
        matrix = _chosen(matrices.load_arrays(data), reading)
    else:
        matrix = matrices.load_matrix_market(as_utf8(data, reading))[0]
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(f"features are a matrix of real numbers, not {matrix.dtype} in {matrix.ndim} dimensions")
    matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
    matrix = csr_array(matrix) if issparse(matrix) else matrix
    if graph is None:
        return matrix
    rows = _row_numbers(graph.nodes, matrix.shape[0])
    return matrix if np.array_equal(rows, np.arange(matrix.shape[0])) else matrix[rows]


def _chosen(arrays: dict[str, Any], reading: Reading) -> Any:
    if not arrays:
        raise InputError("it holds no array of numbers")
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    if reading.sheet is not None and reading.sheet not in arrays:
        raise InputError(f"it holds no '{reading.sheet}'; {suggestion(reading.sheet, arrays)}")
    named = [reading.sheet] if reading.sheet else [name for name in arrays if is_named(name, _ARRAY_NAMES)]
    if len(named) != 1:
        doubt = f"cannot tell which of the arrays {', '.join(list(named or arrays)[:8])} holds the features"
        raise question(doubt, f"{reading.option('sheet')} NAME")
    return arrays[named[0]]


def _row_numbers(nodes: pd.Index, count: int) -> np.ndarray:
    """Of each node in a matrix of `count` rows."""
    ids = nodes.astype(str)
    if not (whole := np.asarray(ids.str.fullmatch(r"(0|[1-9][0-9]{0,17})(\.0+)?"))).all():
        raise InputError(
            f"a matrix has no node ids, so its row i belongs to node i, but the network has node {ids[~whole][0]!r}; "
            "use a table with a node column"
        )
    rows = np.asarray(pd.to_numeric(ids), np.int64)
    if np.array_equal(np.sort(rows), np.arange(1, count + 1)):
        return rows - 1
    if rows.max(initial=-1) >= count:
        raise InputError(
            f"its {count:,} rows belong to nodes 0 to {count - 1}, but the network has node {rows.max()}; "
            "use a table with a node column"
        )
    return rows
