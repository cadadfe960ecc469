"""Adjacency and incidence matrices: in memory, as text, and in Matrix Market and NumPy files."""

import io
import re
import zipfile
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from scipy.io import mminfo, mmread
lazy from scipy.sparse import coo_array, csr_array, load_npz

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.edge_lists import thousands_question, two_mode
from sbmlimits.io.names import NODE, TOTAL, is_named
from sbmlimits.io.options import Reading, Row, question
from sbmlimits.io.spreadsheet import MISSING, doubtful_mark, is_amount, is_number
from sbmlimits.io.text import Text, usual_width

MAX_DECLARED_NODES = 10**8  # a file of three lines can claim any size
_MARGIN = f"{TOTAL}|all"


def from_matrix(
    matrix: Any, reading: Reading, row_ids: pd.Index | None = None, column_ids: pd.Index | None = None
) -> Graph:
    """An edge for each entry that is not 0. A square matrix is undirected if symmetric, and any other is two-mode."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"a matrix has two dimensions and holds real numbers, not {matrix.ndim} and {matrix.dtype}")
    if max(matrix.shape) > MAX_DECLARED_NODES:
        raise InputError(f"the matrix has {max(matrix.shape):,} rows or columns; the limit is {MAX_DECLARED_NODES:,}")
    entries = coo_array(matrix, dtype=float).tocsr()
    entries.eliminate_zeros()
    if not np.isfinite(entries.data).all():
        raise InputError("the matrix holds NaN or infinity; an absent edge is 0")
    (height, width), cells = entries.shape, entries.tocoo()
    row_ids = pd.RangeIndex(height) if row_ids is None else row_ids
    column_ids = pd.RangeIndex(width) if column_ids is None else column_ids
    weights = cells.data if reading.weights else None
    if reading.bipartite or reading.format == "incidence" or height != width:
        if reading.bipartite is False or (reading.format == "matrix" and not reading.bipartite):
            raise InputError(f"an adjacency matrix must be square, not {height} by {width}; use --format incidence")
        return two_mode(cells.row, cells.col, row_ids, column_ids, weights, (), reading)
    symmetric = not cells.nnz or abs(entries - entries.T).max() <= 1e-9 * abs(entries).max()
    if reading.directed or not (symmetric or reading.directed is False):
        return Graph.from_edges(cells.row, cells.col, row_ids, True, weights)
    once = cells.row <= cells.col if symmetric else slice(None)
    return Graph.from_edges(
        cells.row[once], cells.col[once], row_ids, False, None if weights is None else weights[once]
    )


def _numbered(count: int, first: int) -> pd.Index:
    return pd.RangeIndex(first, first + count).astype(str)


def _is_entry(cell: str) -> bool:
    return is_amount(cell) or cell.lower() in (*MISSING, "true", "false", "x", "-")


def looks_like_matrix(text: Text) -> bool:
    """Whether it is plainly an adjacency matrix. Where it may be one, the user is asked."""
    width = usual_width(text.head)
    head = [row for row in text.head if len(row.cells) >= width - 1 and sum(map(bool, row.cells)) > 1]
    if width < 3 or len(head) < 2 or not all(_is_entry(cell) for row in head[1:4] for cell in row.cells[1:]):
        return False
    if len(head) > width + 1 or not width - 2 <= len(head if len(text.head) < 4 else list(text.rows())) <= width + 3:
        return False
    try:
        values, row_ids, column_ids = _parse(text, Reading())
    except InputError:
        return False
    if values.shape[0] != values.shape[1]:
        return False
    if row_ids is not None and column_ids is not None:
        return set(row_ids.str.casefold()) == set(column_ids.str.casefold())
    plain = (values == values.T).all() or not values.diagonal().any() or np.isin(values, (0, 1)).all()
    if plain and len(values) == 3 and row_ids is column_ids is None and not np.isin(values, (0, 1)).all():
        raise question("its three rows may be a matrix", "--format matrix", "--format edgelist if they are edges")
    return bool(plain)


def _parse(text: Text, reading: Reading) -> tuple[np.ndarray, pd.Index | None, pd.Index | None]:
    """The entries, and the names of the rows and of the columns where they have them."""
    rows, titles = list(text.rows()), 0
    while len(rows) > titles + 1 and sum(map(bool, rows[titles].cells)) < 2 and rows[titles].cells[0]:
        titles += 1
    while len(rows) > titles + 1 and len(rows[titles].cells) < usual_width(rows) - 1:
        titles += 1
    reading.pass_over("titles", rows[:titles])
    first, *below = rows = rows[titles:]
    if all(not row.cells[-1] for row in rows):
        first, *below = rows = [Row(row.line, row.cells[:-1]) for row in rows]
    short = bool(below) and len(first.cells) == len(below[0].cells) - 1
    sides = [row.cells[0] for row in below]
    numbering = len(rows) == len(first.cells) + 1 and _counts_up(first.cells)
    nodes = slice(-1 if is_named(rows[-1].cells[0], _MARGIN) else None)
    titled = not _is_entry(first.cells[0]) and _counts_up(sides[nodes])
    named = not all(map(_is_entry, first.cells[1:])) or short or numbering or titled
    corner = not first.cells[0] and all(first.cells[1:]) and all(sides)
    same = len(set(first.cells[1:])) == len(below) > 2 and first.cells[1:] == sides
    header = (
        (named or corner or (same and (not is_number(first.cells[0]) or _counts_up(sides))))
        if text.reading.header is None
        else text.reading.header
    )
    body = below if header else rows
    indexed = (
        short or (header and (corner or same or titled)) or not all(_is_entry(row.cells[0]) for row in body[nodes])
    )
    width = max((len(row.cells) for row in rows), default=0)
    if not indexed and (width != len(body) or reading.format == "incidence"):
        indexed = _has_numbers_for_names(body[nodes], first.cells * header, reading.format != "incidence")
        reading.notes.extend(["The first column names the rows."] * indexed)
    _refuse_thousands([cell for row in body for cell in row.cells[indexed:] if len(cell) > 1], text.separator)
    values = np.zeros((len(body), width - indexed))
    for target, row in zip(values, body, strict=True):
        cells = row.cells[indexed:]
        if len(row.cells) != width and (reading.format is None or len(body) != width - indexed):  # but for a triangle
            raise InputError(f"{row} has {len(row.cells)} cells, but other rows of the matrix have {width}")
        try:
            target[: len(cells)] = cells
        except ValueError:
            for cell in (cell for cell in cells if not _is_entry(cell)):
                raise InputError(f"{row} holds {cell!r}, but a matrix holds numbers") from None
            target[: len(cells)] = [
                cell.replace(",", ".") if is_amount(cell) else cell.lower() in ("true", "x") for cell in cells
            ]
    row_ids = pd.Index([row.cells[0] for row in body], dtype=str) if indexed else None
    column_ids = pd.Index(first.cells[-values.shape[1] :], dtype=str) if header else None
    values, row_ids = _without_margins(np.nan_to_num(values, posinf=np.inf), row_ids, "rows", reading)
    values, column_ids = _without_margins(values.T, column_ids, "columns", reading)
    return values.T, row_ids, column_ids


def _refuse_thousands(cells: list[str], separator: str) -> None:
    if example := doubtful_mark(pa.chunked_array([cells], pa.string()), separator):
        raise thousands_question(example)


def _counts_up(cells: list[str]) -> bool:
    """Whether these are ids in order: 0 or 1 and the next ones, or more rising whole numbers than chance gives."""
    if len(cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(cells)]
    return min(steps) > 0 and (len(cells) > 5 or (max(steps) == 1 and int(cells[0]) < 2))


def _has_numbers_for_names(rows: list[Row], titles: list[str], square: bool) -> bool:
    """Whether the first column has ids: in order, or all different under a title such as id, or site before sp1."""
    cells = [row.cells[0] for row in rows]
    if len(cells) < 2 or len(set(cells)) < len(cells) or not all(cell.isdecimal() for cell in cells):
        return False
    numbered = [title[-1:].isdecimal() for title in titles]
    titled = len(titles) > 2 and (is_named(titles[0], NODE) or (all(numbered[1:]) and not numbered[0]))
    return titled or (_counts_up(cells) and (square or len(cells) > 5))


def _without_margins(
    values: np.ndarray, ids: pd.Index | None, noun: str, reading: Reading
) -> tuple[np.ndarray, pd.Index | None]:
    """Without a last row that totals the others, or rows that have neither a name nor an entry."""
    if ids is None or len(ids) < 2:
        return values, ids
    margin = np.asarray(ids == "") & ~values.any(axis=1)
    margin[-1] |= is_named(ids[-1], _MARGIN) and np.allclose(values[-1], values[:-1].sum(axis=0), rtol=0.01)
    reading.pass_over(f"{noun} that are no node", map(repr, ids[margin]))
    return values[~margin], ids[~margin]


def _matching_columns(rows: pd.Index, columns: pd.Index) -> np.ndarray | slice:
    """Each row's column: by name, in any case and punctuation, or else by position."""
    for spelt in (str, str.casefold, lambda name: re.sub(r"^x(?=\d)|\.0$|[\W_]", "", name.casefold())):
        wanted, given = rows.map(spelt), columns.map(spelt)
        if given.is_unique and set(wanted) == set(given):
            return given.get_indexer(wanted)
    return slice(None)


def read_text_matrix(text: Text, reading: Reading) -> Graph:
    """Rows and columns without names are numbered from 0."""
    values, row_ids, column_ids = _parse(text, reading)
    if reading.format != "incidence" and not reading.bipartite and values.shape[0] == values.shape[1]:
        if row_ids is not None and column_ids is not None:
            values = values[:, _matching_columns(row_ids, column_ids)]
        row_ids = column_ids if row_ids is None else row_ids
        if not (np.tril(values, -1).any() and np.triu(values, 1).any()) and reading.directed is None:
            reading.notes.append("Only one triangle is filled, so the edges are read as undirected.")
            reading.directed = False
    numbered = (
        _numbered(size, 0) if ids is None else ids
        for ids, size in zip((row_ids, column_ids), values.shape, strict=True)
    )
    return from_matrix(values, reading, *numbered)


def load_matrix_market(text: bytes) -> tuple[Any, str]:
    """The matrix, sparse or dense as it is stored, and the symmetry that its header declares."""
    text = re.sub(rb"\r\n?", b"\n", text).strip() + b"\n"
    try:
        rows, columns, entries, _, _, symmetry = mminfo(io.BytesIO(text))
        if max(rows, columns) > MAX_DECLARED_NODES or entries > len(text):
            raise ValueError(
                f"it declares {entries:,} entries in {rows:,} rows; the limit is {MAX_DECLARED_NODES:,} rows"
            )
        return mmread(io.BytesIO(text), spmatrix=False), symmetry
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"cannot read it as Matrix Market: {error}") from None


def read_matrix_market(text: bytes, reading: Reading) -> Graph:
    matrix, symmetry = load_matrix_market(text)
    rows, columns = matrix.shape
    reading.directed = reading.directed and symmetry == "general"
    return from_matrix(
        abs(matrix) if matrix.dtype.kind == "c" else matrix, reading, _numbered(rows, 1), _numbered(columns, 1)
    )


def load_arrays(data: bytes) -> dict[str, Any]:
    """The arrays of a .npy or .npz file, with the parts of each sparse matrix put together."""
    try:
        content = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(content, np.ndarray):
            return {"matrix": content}
        if "format" in content and "shape" in content:
            return {"matrix": load_npz(io.BytesIO(data))}
        arrays = {name: content[name] for name in content if not _is_pickled(content, name)}
        for stem in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
            parts = tuple(arrays.pop(stem + part) for part in ("data", "indices", "indptr"))
            arrays[stem.rstrip("._")] = csr_array(parts, shape=tuple(arrays.pop(f"{stem}shape")))
        for matrix in (array for array in arrays.values() if hasattr(array, "check_format")):
            matrix.check_format()
    except (ValueError, OSError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read it as NumPy arrays: {error}") from None
    return arrays


def _is_pickled(content: Any, name: str) -> bool:
    with content.zip.open(f"{name}.npy") as member:
        return b"'|O'" in member.read(128)
