"""Edge lists. A table is read as one only on positive evidence: usual names, or two columns of ids and no third."""

import re
from collections.abc import Sequence
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.io import names as usual
from sbmlimits.io._interning import intern
from sbmlimits.io.options import Reading, question
from sbmlimits.io.spreadsheet import (
    MISSING,
    NUMBER,
    doubtful_mark,
    is_amount,
    is_number,
    one_spelling,
    unescape,
    with_decimal_points,
)
from sbmlimits.io.tables import Table
from sbmlimits.io.text import HEAD_ROWS

LISTED = r"[^\s,;|\[\]{}()'\"]+"  # an item of a list in a cell
_FIRST_TIME = 1e8  # unnamed numbers that are all larger are seconds since 1970
_AS_NEIGHBOURS = "--format adjlist if each row is a node and its neighbours"
_QUOTES = "quotes around ids that hold spaces"
_AS_INCIDENCE = "--format incidence if each row and each column is a node, and the cells are their links"


def read_edge_list(table: Table, reading: Reading) -> Graph:
    ends, weight = choose_columns(table, reading)
    columns = table.filled(table.read([*ends, *([] if weight is None else [weight])]), reading)
    weights = None if weight is None else _weights(columns, table, weight, reading)
    sources, targets, found = intern(columns[0], columns[1])
    ids = one_spelling(unescape(found) if table.delimited else found, "Ids", reading.notes)
    nodes = pd.Index(ids.to_pandas(), dtype=str)
    if ids is not found and not nodes.is_unique:
        codes, nodes = pd.factorize(nodes)
        sources, targets = codes[sources], codes[targets]
    if reading.format is None and reading.header is None and table.names is None and table.delimited:
        _refuse_size_line(table, len(nodes), len(sources), reading)
    return from_ends(sources, targets, nodes, weights, [table.names[at] for at in ends] if table.names else [], reading)


def choose_columns(table: Table, reading: Reading) -> tuple[tuple[int, int], int | None]:
    """The columns of the two ends, and that of the weights."""
    if (ends := table.chosen(reading)) is None:
        ends = _named_ends(table, table.names, reading) if table.names else (0, 1)
        if reading.format is None and not (table.names and usual.usual_columns(table.names, reading)):
            _refuse_other_shapes(table, ends, reading)
    weight = _weight_column(table, ends, reading)
    reading.pass_over("columns", map(table.title, others := table.others([*ends, weight])))
    if reading.directed is None and any(
        {cell.lower() for cell in table.cells(at)} == {"directed"} for at in others[:20]
    ):
        reading.notes.append("The edges are marked as directed; --directed keeps their directions.")
    return ends, weight


def _named_ends(table: Table, names: Sequence[str], reading: Reading) -> tuple[int, int]:
    if named := usual.usual_columns(names, reading) or usual.twins(names) or usual.twins(names, "ab"):
        return named
    left = [column for column in range(table.width) if names[column] or column >= HEAD_ROWS or table.cells(column)]
    if len(left) > 2 and usual.is_named(names[0], usual.ROW_NUMBER):
        del left[0]
    if len(left) > 2:
        left = [at for at in left if not usual.is_named(names[at], f"{usual.WEIGHT}|(time|date|unix).*")]
    if len(left) > 2 and len(of_kinds := [at for at in left if usual.kind_of(names[at])]) == 2:
        left = of_kinds
    if len(left) != 2 or _holds_flags(table, left[1]):
        matrix = len(left) > 1 and all(map(is_amount, table.cells(left[1]) + table.cells(left[-1])))
        answers = ["--columns SOURCE TARGET, by name or number"] + [_AS_INCIDENCE] * matrix
        if matrix and {name.casefold() for name in names} & {cell.casefold() for cell in table.cells(0)}:
            raise question(
                "its rows are named like its columns, but it is no plain square of numbers", "--format matrix"
            )
        doubt = f"cannot tell which of the columns {', '.join(names[:12])} hold the source and the target"
        raise question(doubt, *answers[:: -1 if matrix and _holds_flags(table, left[-1]) else 1])
    if any(usual.is_named(names[column], usual.WEIGHT) for column in left):
        raise question(f"the columns are {', '.join(names)}, so an end of the edges is missing", "--columns 1 2 if not")
    swapped = usual.is_named(names[left[0]], usual.TARGET) or usual.is_named(names[left[1]], usual.SOURCE)
    return (left[1], left[0]) if swapped and not usual.is_named(names[left[0]], usual.SOURCE) else (left[0], left[1])


def _holds_flags(table: Table, column: int) -> bool:
    cells = table.cells(column)
    return table.width > 2 and len(cells) > 2 and {cell.removesuffix(".0") for cell in cells} <= {"0", "1"}


def _refuse_other_shapes(table: Table, ends: tuple[int, int], reading: Reading) -> None:
    """Each doubt is settled by --columns or --format."""
    sources, targets = (table.cells(column) for column in ends)
    ids, as_edges = {*sources, *targets}, f"--columns {ends[0] + 1} {ends[1] + 1} if those are the ends of edges"
    lists = [parts for cell in targets if len(parts := re.findall(LISTED, cell)) > 1]
    if lists and sum(part in ids for parts in lists for part in parts) > sum(map(len, lists)) / 2:
        raise question(f"column {table.title(ends[1])} seems to hold lists of nodes", _AS_NEIGHBOURS, as_edges)
    if 2 * sum(bool(re.fullmatch(r"[(\[][^)\]]*", cell)) for cell in sources) > len(sources):
        raise question(f"ids such as {sources[-1]} open a bracket", "a file without the brackets", as_edges)
    if table.names:
        owners = (
            at for at in table.others(ends)[:20] if usual.is_named(table.names[at], f"node|vertex|{usual.SOURCE}")
        )
        for column in (at for at in owners if ids & set(table.cells(at))):
            raise question(f"column {table.title(column)} names nodes too", _AS_NEIGHBOURS, as_edges)
        return
    numbers = [float(cell) for cell in ids if is_number(cell)]
    fractions = len(numbers) == len(ids) and not all(number.is_integer() for number in numbers)
    flags = _holds_flags(table, 1) and (_holds_flags(table, 0) or table.width > 3)
    sparse = table.width > 8 and 2 * targets.count("0") > len(targets) > 0
    if table.width > 2 and (fractions or flags or sparse):
        raise question(f"{table.head[0]} looks like a row of a matrix", _AS_INCIDENCE, "--format matrix", as_edges)
    further = table.others(ends)[:20]
    counts_rows = sources in ([*map(str, range(first, first + len(sources)))] for first in (0, 1))
    alike = [at for at in further if _is_like_ids(table, at, [1] if counts_rows else ends, strictly=len(further) < 3)]
    if len(table.head) <= 3 and table.width > (3 if alike and (numbers or reading.separator != " ") else 8):
        raise question(
            "it has few rows and many columns",
            "--format transposed if each column is an edge",
            _AS_NEIGHBOURS,
            as_edges,
        )
    if (
        2 in further
        and len(set(targets)) < len(targets) / 2
        and not set(targets) & {*sources, *table.cells(2)}
        and set(sources) & set(table.cells(2))
        and not any(map(is_number, targets))
    ):
        raise question("column 2 seems to name a relation", "--format sif", "--columns 1 3", as_edges)
    if alike and counts_rows and table.width < 5:
        raise question("column 1 counts the rows", "--columns 2 3 if they are edges", _AS_NEIGHBOURS, as_edges)
    if alike:
        doubt = f"column {alike[0] + 1} is as like ids as the first two, as in {table.head[0]}"
        last = [_AS_INCIDENCE] if len(numbers) == len(ids) else [_QUOTES] * (reading.separator == " ")
        raise question(doubt, _AS_NEIGHBOURS, as_edges, *last)
    if reading.separator == " " and further and not all(is_amount(cell) for cell in table.cells(2)):
        raise question(f"{table.head[0]} has {table.width} words", _QUOTES, as_edges)


def _is_like_ids(table: Table, column: int, ends: Sequence[int], strictly: bool) -> bool:
    """Whether a column's values are as many as the ids, and in their range or among them.

    `strictly` also asks that a row never names a node twice, which weights do by chance and neighbours do not.
    """
    cells, of_ends = table.cells(column), [set(table.cells(end)) for end in ends]
    ids = set().union(*of_ends)
    if not cells or not ids or len(set(cells)) < min(*map(len, of_ends), len(cells)) / 2:
        return False
    if not all(cell.isdecimal() for cell in ids):
        shapes = {re.sub(r"\d+", "0", cell) for cell in ids if not cell.isalpha()}
        words = all(cell.isalpha() for cell in ids) and len(set(cells)) > 0.8 * len(cells)
        like = (cell in ids or re.sub(r"\d+", "0", cell) in shapes or (words and cell.isalpha()) for cell in cells)
        return sum(like) > len(cells) / 3
    if not all(cell.isdecimal() for cell in cells) or (len(set(cells)) == 1 and len(cells) > 1):
        return False
    values, low, high = list(map(int, cells)), min(map(int, ids)), max(map(int, ids))
    repeats = sum(row.cells[column] in row.cells[ends[0] : 2] for row in table.head if column < len(row.cells))
    largest = high + 2 * (high - low) + 1 if len(ends) == 2 else _FIRST_TIME  # one sorted column shows no range
    spans = low + (high - low) / 8 <= median(values) and high / 2 <= max(values) <= largest
    return spans and not (strictly and repeats > len(cells) / 50)


def _refuse_size_line(table: Table, nodes: int, edges: int, reading: Reading) -> None:
    first = table.head[0]
    if len(first.cells) == 2 and edges > 4 and first.cells[1] == str(edges - 1) and first.cells[0].isdecimal():
        largest = max((int(cell) for row in table.head[1:] for cell in row.cells[:2] if cell.isdecimal()), default=0)
        if max(largest, nodes - 2) <= int(first.cells[0]) <= 2 * nodes:
            doubt = f"{first} may count the nodes and the edges"
            raise question(doubt, f"--skip-rows {first.line} if so", "--no-header if it is an edge")


def _weight_column(table: Table, ends: tuple[int, int], reading: Reading) -> int | None:
    """The one asked for or named like a weight, or else numbers that are neither times nor ids."""
    if not reading.weights or reading.weight is not None:
        return usual.position(reading.weight, table.names, table.width) if reading.weights and reading.weight else None
    names = table.names or [""] * table.width
    numbers = {
        at: found
        for at in range(min(table.width, HEAD_ROWS))
        if at not in ends
        if 2 * len(found := [float(cell.replace(",", ".")) for cell in filter(is_amount, table.cells(at))])
        > len(table.cells(at))
    }
    for pattern in ("weight", usual.WEIGHT):
        for at in (at for at in numbers if usual.is_named(names[at], pattern)):
            return at
    possible = [
        at
        for at, found in numbers.items()
        if min(found) < _FIRST_TIME and not usual.is_named(names[at], usual.NO_WEIGHT)
        if at > max(ends) or not all(map(float.is_integer, found))  # whole numbers in front count the rows
    ]
    return possible[0] if possible and (len(possible) == 1 if table.names else possible[0] == max(ends) + 1) else None


def _weights(columns: list[pa.ChunkedArray], table: Table, column: int, reading: Reading) -> np.ndarray:
    text, title = columns[2], table.title(column)
    if reading.separator == ";" and (example := doubtful_mark(text, ";")):
        raise thousands_question(example)
    try:
        values = text.cast(pa.float64())
    except pa.ArrowInvalid:
        if (cells := with_decimal_points(text, reading.separator)) is None:
            raise thousands_question(text.filter(pc.match_substring(text, ","))[0].as_py()) from None
        cells = pc.utf8_ltrim(cells, "+")
        known = pc.or_(pc.match_substring_regex(cells, f"^{NUMBER}$"), pc.is_in(pc.utf8_lower(text), pa.array(MISSING)))
        values = pc.if_else(pc.match_substring_regex(cells, f"^{NUMBER}$"), cells, pc.if_else(known, "nan", "inf"))
        values = values.cast(pa.float64())
    weights = values.to_numpy()
    for row in np.flatnonzero(np.isinf(weights)):
        place = table.locate(*(column[row].as_py() for column in columns))
        raise question(
            f"the weight in {place} is no finite number", "--weight COLUMN for another column", "--no-weights"
        )
    if missing := int(np.isnan(weights).sum()):
        weights = np.nan_to_num(weights, nan=1)
    reading.notes.append(
        f"Weights are from column {title}" + f"; {missing:,} rows have none, and count 1" * bool(missing) + "."
    )
    return weights


def thousands_question(example: str) -> InputError:
    doubt = f"cannot tell decimal marks from thousands separators in weights such as {example}"
    return question(doubt, "a comma-separated file with decimal points and no other marks", "--no-weights")


def from_ends(
    sources: np.ndarray,
    targets: np.ndarray,
    ids: pd.Index,
    weights: np.ndarray | None,
    names: list[str],
    reading: Reading,
) -> Graph:
    """The graph of these positions in `ids`, with a side for each column if the option or the columns' names say so."""
    bipartite = reading.bipartite
    if bipartite is None and names and not usual.usual_columns(names, reading):
        kinds = [usual.kind_of(name) for name in names]
        bipartite = all(kinds) and kinds[0] != kinds[1]
        numbered = all(usual.is_named(name, ".+id") and not usual.is_named(name, usual.ANOTHER_NODE) for name in names)
        if not bipartite and numbered and not usual.twins(names) and (sources == targets).any():
            doubt = f"cannot tell whether {names[0]} {ids[sources[sources == targets][0]]} is also that {names[1]}"
            raise question(doubt, "--bipartite if they are different kinds of node", "--no-bipartite if not")
    if not bipartite:
        return Graph.from_edges(sources, targets, len(ids), bool(reading.directed), weights).changed(nodes=ids)
    (rows, row_ids), (columns, column_ids) = (pd.factorize(end) for end in (sources, targets))
    return two_mode(rows, columns, ids[row_ids], ids[column_ids], weights, names, reading)


def two_mode(
    rows: np.ndarray,
    columns: np.ndarray,
    row_ids: pd.Index,
    column_ids: pd.Index,
    weights: np.ndarray | None,
    names: Sequence[str],
    reading: Reading,
) -> Graph:
    """Side 0, and then side 1. If the two share an id, every id gets its side's name in front."""
    sides = [row_ids, column_ids]
    if not (nodes := row_ids.append(column_ids)).is_unique:
        names = names if len(set(names) - {""}) == 2 else ("row", "column")
        sides = [f"{name}:" + ids.astype(str) for name, ids in zip(names, sides, strict=True)]
        nodes = sides[0].append(sides[1])
        reading.notes.append(f"The two sides share ids, so nodes are called like {sides[0][0]} and {sides[1][0]}.")
    if len(rows) and (rows.max() >= len(row_ids) or columns.max() >= len(column_ids)):
        raise InputError("an edge names a node that its side does not have")
    graph = Graph.from_edges(rows, columns + len(row_ids), nodes, bool(reading.directed), weights)
    return graph.changed(sides=np.repeat(np.array([0, 1], np.int8), [len(row_ids), len(column_ids)]))
