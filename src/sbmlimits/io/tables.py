"""A table of edges or of labels, from text or parquet: where it starts, and whether its first row is a header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import parquet

from sbmlimits.errors import InputError
from sbmlimits.io.names import ROW_NUMBER, TOTAL, is_named, kind_of, position, roles, twins, usual_columns
from sbmlimits.io.options import Reading, Row, question
from sbmlimits.io.spreadsheet import MISSING, is_amount, is_number
from sbmlimits.io.text import HEAD_ROWS, Text, usual_width

MAX_TITLE_ROWS = 10


@dataclass(frozen=True)
class Table:
    """`head` is its first rows. `read` gives whole columns as text, and `locate` finds a row's cells for a message."""

    names: list[str] | None
    head: list[Row]
    width: int
    read: Callable[[Sequence[int]], list[pa.ChunkedArray]]
    locate: Callable[..., Row]
    delimited: bool  # so that formulas may have been escaped

    def cells(self, column: int) -> list[str]:
        """The filled cells of a column's head."""
        return [row.cells[column] for row in self.head if row.cells[column : column + 1] not in ([], [""])]

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names and self.names[column] else str(column + 1)

    def others(self, used: Sequence[int | None]) -> list[int]:
        """The columns that are not `used`, and not plainly empty."""
        unused = (column for column in range(self.width) if column not in used)
        return [at for at in unused if at >= HEAD_ROWS or len(self.head) > HEAD_ROWS / 2 or self.cells(at)]

    def chosen(self, reading: Reading) -> tuple[int, int] | None:
        """The two columns that the user asked for."""
        both = " and the ".join(reading.roles)
        if self.width < 2:
            raise question(f"{self.head[0]} has one column, but the {both} need one each", reading.option("separator"))
        if reading.columns is None:
            return None
        if isinstance(reading.columns, str) or len(reading.columns) != 2:
            raise InputError(f"columns must be two names or numbers, for the {both}; found {reading.columns!r}")
        first, second = (position(column, self.names, self.width) for column in reading.columns)
        if first == second:
            raise InputError(f"the {both} cannot both be column {first + 1}")
        return first, second

    def filled(self, columns: list[pa.ChunkedArray], reading: Reading) -> list[pa.ChunkedArray]:
        """Without the rows whose first two columns are empty. A row that lacks only an id is an error."""
        ids = 1 if reading.of_labels else 2
        if all(pc.min(pc.binary_length(column)).as_py() != 0 for column in columns[:ids]):
            return columns
        present = [pc.not_equal(column, "") for column in columns[:2]]
        for role in range(ids):
            if (row := pc.index(pc.and_not(present[1 - role], present[role]), True).as_py()) >= 0:
                raise InputError(
                    f"{self.locate(*(column[row].as_py() for column in columns[:2]))} has no {reading.roles[role]}"
                )
        reading.pass_over("rows", [f"{len(present[0]) - pc.sum(present[0]).as_py():,} with no {reading.roles[0]}"])
        return [column.filter(present[0]) for column in columns]


def from_parquet(data: bytes) -> Table:
    try:
        table = parquet.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read it as parquet: {error}") from None
    # pandas puts its index last, and a named one that counts up only in the metadata.
    for index in reversed((table.schema.pandas_metadata or {}).get("index_columns", [])):
        if isinstance(index, str):
            table = table.drop_columns(index).add_column(0, index, table[index])
        elif index["name"] is not None or table.num_columns == 1:
            table = table.add_column(0, str(index["name"] or ""), [range(index["start"], index["stop"], index["step"])])
    return from_arrow(table)


def from_arrow(table: pa.Table) -> Table:
    def text(values: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_floating(values.type):  # whole numbers with gaps, as pandas stores them
            values = pc.if_else(pc.is_nan(values), None, values)
            if pc.all(pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))).as_py():
                values = values.cast(pa.int64(), safe=False)
        try:
            return values.cast(pa.string()).fill_null("")
        except pa.ArrowException:
            raise InputError(f"a column holds {values.type}, not text or numbers") from None

    top = zip(*(column[:HEAD_ROWS].to_pylist() for column in table.columns), strict=True)
    head = [Row(0, ["" if cell is None else str(cell).removesuffix(".0") for cell in cells]) for cells in top]
    names = None if table.column_names == [str(column) for column in range(table.num_columns)] else table.column_names
    read = lambda wanted: [text(table.column(column)) for column in wanted]  # noqa: E731
    return Table(names, head or [Row(0, [])], table.num_columns, read, lambda *cells: Row(0, list(cells)), False)


def from_text(text: Text) -> Table:
    reading, width = text.reading, usual_width(text.head)
    start = _first_row(text.head, width, reading)
    reading.pass_over("titles", text.head[:start])
    first, *below = text.head[start:]
    names, rows = first.cells, below
    if reading.header is not False and _is_above_row_names(first, below, width):
        names = ["", *first.cells]
    elif not reading.header and (commented := _commented_names(text, first, below)):
        names, rows = commented, [first, *below]
    elif width < 2 or len(first.cells) < 2 or not _is_header(text, first, below):
        names, rows = [], [first, *below]
        if len(first.cells) < width and not reading.of_labels:
            raise text.misfit(first, width)
    width = max(width, len(names))

    def read(wanted: Sequence[int]) -> list[pa.ChunkedArray]:
        columns = text.columns(rows[0], width, wanted) if rows else [pa.chunked_array([], pa.string())] * len(wanted)
        return _without_stray_rows(columns, text, [(names + [""] * width)[column] for column in wanted[:2]])

    return Table(
        (names + [""] * width)[:width] if names else None, rows or [Row(0, [])], width, read, text.locate, True
    )


def _without_stray_rows(columns: list[pa.ChunkedArray], text: Text, names: list[str]) -> list[pa.ChunkedArray]:
    """Without the headers that joining or sorting files has left among the rows, or a total at the end."""
    reading, last = text.reading, [column[-1].as_py() for column in columns[:2] if len(column)]
    if reading.header is False or not last:
        return columns
    seen = [names] if all(names) else [last, *(row.cells[:2] for row in text.head)]
    headers = [
        cells for cells in seen if cells == names or (usual_columns(cells, reading) and min(map(len, cells)) > 1)
    ]
    totals = [last] * (is_named(last[0], TOTAL) and is_amount(last[1] or "0"))
    for cells in (*headers, *totals):
        if not is_number(cells[0]) and any(pc.any(pc.equal(column, cells[0])).as_py() for column in columns[:2]):
            copies = pc.and_(pc.equal(columns[0], cells[0]), pc.equal(columns[1], cells[1]))
            rest, ids = [column.filter(pc.invert(copies)) for column in columns], 1 if reading.of_labels else 2
            words = pa.array([cell for cell in cells[:ids] if not is_number(cell)])
            if not any(pc.any(pc.is_in(column, words)).as_py() for column in rest[:ids]):
                reading.pass_over("rows that are no data", [", ".join(cells)] * (len(rest[0]) < len(copies)))
                columns = rest
            elif cells == names and reading.header is None and reading.columns is None:
                raise _header_question(text.locate(*cells), reading)
    return columns


def _shape(cell: str) -> str:
    return "0" if is_number(cell) else re.sub("[0-9]+", "0", cell)


def _numbered_alike(cell: str, others: Sequence[str]) -> bool:
    """Whether the cell has a number in it, and others differ from it only in theirs, as n7 does from n12."""
    shape = _shape(cell)
    return is_number(cell) or ("0" in shape and any(other != cell and _shape(other) == shape for other in others))


def _is_code(cell: str) -> bool:
    """Capitals and then digits, like TP53."""
    return re.fullmatch("[A-Z]{2,}[0-9][A-Z0-9]*", cell) is not None


def _has_names(row: Row, below: Sequence[Row], reading: Reading) -> bool:
    """Whether the row has the names that the user asked for, or usual ones that are unlike the ids."""
    if wanted := [str(column).casefold() for column in reading.columns or () if not str(column).isdecimal()]:
        return any(cell.casefold() in wanted for cell in row.cells)
    named = usual_columns(row.cells, reading) or (None if reading.of_labels else twins(row.cells))
    others = [cell for other in below if other.cells != row.cells for cell in other.cells[:20]]
    if named is None or _numbered_alike(name := row.cells[named[0]], others):
        return False
    return not (_is_code(name) and any(map(_is_code, others)))


def _first_row(rows: Sequence[Row], width: int, reading: Reading) -> int:
    """The index of the table's first row. A row as wide as the table is a title only above usual names."""

    def is_like_ids(row: Row, below: Sequence[Row]) -> bool:
        ids = [cell for other in below for cell in other.cells[: 2 - reading.of_labels]]
        known = ids if reading.known is None else reading.known
        return all(c in ids or c in known or _numbered_alike(c, ids) for c in row.cells[: 2 - reading.of_labels] if c)

    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if reading.header is not False and _has_names(row, rows[index + 1 :], reading):
            above = [other for other in rows[:index] if sum(map(bool, other.cells)) >= max(width, 2)]
            if all(other.cells[0].endswith(":") for other in above) or (
                (usual_columns(row.cells, reading) or reading.columns)
                and min(map(len, row.cells[:2])) > 1
                and not any(is_like_ids(other, rows[index + 1 :]) for other in above)
            ):
                return index
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        below = rows[index + 1 :]
        full = len(row.cells) >= width and (sum(map(bool, row.cells)) > 1 or not row.cells[0] or not below)
        if (full and len(row.cells) == width) or _is_above_row_names(row, below, width):
            return index
        if row.cells[0] and (len(row.cells) > 1 or is_number(row.cells[0])) and is_like_ids(row, below):
            return index
    return 0


def _is_above_row_names(row: Row, below: Sequence[Row], width: int) -> bool:
    """Whether the row is a header as R writes it: one name short, above a first column of 1, 2, 3 and so on."""
    counted = all(other.cells[0] == str(number) for number, other in enumerate(below, start=1))
    return len(row.cells) == width - 1 > 1 and counted and not is_number(row.cells[0])


def _commented_names(text: Text, first: Row, below: Sequence[Row]) -> list[str] | None:
    """The names in a comment just above the first row, as in '# FromNodeId ToNodeId' and '# index, label, value'."""
    row = Row(0, text.comments[-1] if text.comments else [])
    if (
        len(row.cells) != len(first.cells)
        or _has_names(first, below, text.reading)
        or row.cells[:1] == [first.cells[0][1:]]
    ):
        return None
    indexed = text.reading.of_labels and is_named(row.cells[0], ROW_NUMBER)
    return row.cells if indexed or _has_names(row, [first, *below], text.reading) else None


def _is_header(text: Text, first: Row, below: Sequence[Row]) -> bool:
    """Whether the first row names the columns, or an InputError where the evidence is absent or divided."""
    reading, cells = text.reading, first.cells
    if reading.header is not None:
        return reading.header
    if any(not str(column).isdecimal() for column in (*(reading.columns or ()), reading.weight or 1)):
        return True
    numbering = [str(column) for column in range(len(cells))]  # what pandas calls columns that have no names
    if not cells[0]:
        return (
            cells[1:] == numbering[:-1]
            or (len(cells) > 3 and all(cells[1:]))
            or not (is_number(cells[1]) or text.occurrences(cells[1]) > 1)
        )
    numbered = [int(column) - 1 for column in reading.columns or () if 0 < int(column) <= len(cells)]
    pair = numbered if len(numbered) == 2 else list(usual_columns(cells, reading) or (0, 1))
    ids = 1 if reading.of_labels else 2
    if _has_names(first, below, reading):
        if not any(
            len(cells[at]) == 1 and text.occurrences(cells[at]) > 1 for at in pair[:ids]
        ):  # u and v are also ids
            return True
    elif cells == numbering and _is_numbering_a_header(text, first, below):
        raise _header_question(first, reading)

    def is_data(role: int) -> bool:
        cell, columns = cells[pair[role]], pair[:ids] if role < ids else pair[1:]
        others = [row.cells[column] for row in below for column in columns if column < len(row.cells)]
        known = role < ids and reading.known is not None and cell in reading.known
        coded = _is_code(cell) and not twins(cells) and any(map(_is_code, others))
        return not cell or known or coded or _numbered_alike(cell, others) or text.occurrences(cell) > 1

    def is_over_numbers(column: int) -> bool:
        under = [row.cells[column] for row in below if row.cells != cells and row.cells[column : column + 1] > [""]]
        return (
            not is_amount(cells[column]) and cells[column].lower() not in MISSING and all(map(is_amount, under or "x"))
        )

    data = [is_data(0), is_data(1)]
    named = [len(cells[at]) > 1 and is_named(cells[at], role) for at, role in zip(pair, roles(reading), strict=True)]
    over_numbers = [is_over_numbers(column) for column in range(min(len(cells), HEAD_ROWS))]
    if not any(data) and (any(named) or any(over_numbers) or all(kind_of(cells[at]) for at in pair)):
        return True
    # A word above numbers may belong to a title, such as "Karate 1977".
    odd = [not data[role] and (named[role] or any(over_numbers[pair[role] : pair[role] + 1])) for role in (0, 1)]
    if any(data) and not (any(odd) or all(named) or all(over_numbers[2:] or [False])):
        return False
    raise _header_question(first, reading)


def _is_numbering_a_header(text: Text, first: Row, below: Sequence[Row]) -> bool:
    """Whether a first row of 0, 1, ... stands apart from the rows below."""
    if text.reading.of_labels:
        known = text.reading.known
        apart = any(row.cells[0] == "0" for row in below) or (
            known is not None and "0" not in known and "1" not in known
        )
    else:
        apart = bool(below) and all(text.occurrences(cell) == 1 for cell in first.cells[:2])
    columns = list(zip(*(row.cells for row in below), strict=False))[:HEAD_ROWS]
    return apart or any(not any(cell.isdecimal() for cell in column) for column in columns)


def _header_question(row: Row, reading: Reading) -> InputError:
    return question(f"cannot tell whether {row} names the columns or is data", reading.either("header"))
