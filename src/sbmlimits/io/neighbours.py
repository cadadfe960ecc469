"""Tables that are no list of pairs: adjacency lists, SIF, and edges in columns."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.edge_lists import LISTED, from_ends, read_edge_list
from sbmlimits.io.names import NODE, SOURCE, is_named
from sbmlimits.io.options import Reading
from sbmlimits.io.tables import from_arrow
from sbmlimits.io.text import Text

_NEIGHBOUR_WITH_SPACES = r"[^\s,;|\[\]{}()'\"][^,;|\[\]{}()'\"]*"


def read_adjacency_list(text: Text, reading: Reading) -> Graph:
    """Each row is a node and its neighbours, also as in `a: b c` and `a,"[b, c]"`."""
    rows = list(text.rows())
    first = rows[0].cells
    named = is_named(first[0], f"{NODE}|{SOURCE}") and len(first[0]) > 1 and text.occurrences(first[0]) == 1
    if named if reading.header is None else reading.header:
        reading.pass_over("the header", [rows.pop(0)])
    lists = [list(filter(None, row.cells)) for row in rows]
    if all(re.match(r"[^:]+:(\s|$)", cells[0]) for cells in lists):
        lists = [[*filter(None, map(str.strip, cells[0].split(":", 1))), *cells[1:]] for cells in lists]
    if max(map(len, lists), default=0) == 2:
        spaced = any(" " in cells[0] for cells in lists)  # then a space parts no neighbours
        pattern = _NEIGHBOUR_WITH_SPACES if spaced else LISTED
        lists = [[cells[0], *re.findall(pattern, "".join(cells[1:]))] for cells in lists]
    return _from_lists(lists, reading)


def read_sif(text: Text, reading: Reading) -> Graph:
    """Each row is a node, a relation, and the nodes that it relates to; or a node alone."""
    rows = [row._replace(cells=list(filter(None, row.cells))) for row in text.rows()]
    for row in (row for row in rows if len(row.cells) == 2):
        raise InputError(f"{row} has a node and a relation, but no second node")
    reading.pass_over("the kinds of relation", dict.fromkeys(row.cells[1] for row in rows if len(row.cells) > 1))
    return _from_lists(([row.cells[0], *row.cells[2:]] for row in rows), reading)


def _from_lists(lists: Iterable[list[str]], reading: Reading) -> Graph:
    lists = list(lists)
    lengths = np.array([len(cells) for cells in lists], int)
    codes, ids = pd.factorize(pd.Index([cell for cells in lists for cell in cells], dtype=str))
    heads = np.cumsum(lengths) - lengths
    return from_ends(codes[heads].repeat(lengths - 1), np.delete(codes, heads), ids, None, [], reading)


def read_transposed(text: Text, reading: Reading) -> Graph:
    """The first row holds the sources, the second the targets, and a third the weights."""
    rows = list(text.rows())
    if len({len(row.cells) for row in rows}) > 1 or not 2 <= len(rows) <= 3:
        raise InputError("a transposed list has two or three rows of equal length")
    named = is_named(rows[0].cells[0], SOURCE) and text.occurrences(rows[0].cells[0]) == 1
    named = named if reading.header is None else reading.header
    names = [row.cells[0] if named else str(number) for number, row in enumerate(rows)]
    return read_edge_list(from_arrow(pa.table([row.cells[named:] for row in rows], names)), reading)
