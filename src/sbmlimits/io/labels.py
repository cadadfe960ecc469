"""Labels from files."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from sbmlimits.errors import located
from sbmlimits.io import names as usual
from sbmlimits.io import tables
from sbmlimits.io.convert import as_graph
from sbmlimits.io.files import PathLike, load
from sbmlimits.io.joining import PLACEHOLDERS, SETTLED, known_ids, mostly_alone, one_per_node, without_placeholder
from sbmlimits.io.options import Reading, question
from sbmlimits.io.spreadsheet import is_number, one_spelling, unescape
from sbmlimits.io.text import Text
from sbmlimits.parameters import checked

_MOST_ALONE = 20  # up to so many labels, one for each class may be meant
_NEVER_CLASSES = "x|y|z|pos|size|r|g|b|colou?r|timeset|.*(degree|centrality|rank)"  # what layouts and Gephi add


def read_labels(
    path: PathLike,
    graph: Any = None,
    *,
    header: bool | None = None,
    columns: Sequence[str | int] | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    sheet: str | None = None,
    unlabelled: str | None = None,
    keep_empty: bool = False,
) -> pd.Series:
    """Each labelled node's class, from a table in text, parquet or a workbook. An empty label is no label.

    Parameters
    ----------
    graph
        The network that the labels belong to. Its nodes help to tell a header from a first label.
    columns
        The node and the class column, each by name or by number from 1. The options after it are `read_graph`'s.
    unlabelled
        The label that means "none", such as "-1"; "" if every label is a class.
    keep_empty
        Also return the nodes that are listed without a label, with a missing value.

    Returns
    -------
    Series
        From node to class, both as text. `attrs["notes"]` names what was passed over.

    Examples
    --------
    >>> _ = open("nodes.csv", "w").write("Id,Label,party\\n1,Ann,red\\n2,Bob,red\\n3,Cy,blue\\n4,Di,\\n")
    >>> sl.read_labels("nodes.csv").to_dict()
    {'1': 'red', '2': 'red', '3': 'blue'}
    """
    reading = Reading(True, header=header, columns=columns, separator=separator, comments=comments, sheet=sheet)
    reading.skip_rows, reading.encoding = checked("skip_rows", skip_rows), encoding
    graph = None if graph is None else as_graph(graph)
    reading.known = known_ids(graph)
    with located(path):
        data, _ = load(path, reading)
        table = tables.from_parquet(data) if data.startswith(b"PAR1") else tables.from_text(Text(data, reading))
        chosen = table.chosen(reading) or _columns(table, reading)
        reading.pass_over("columns", map(table.title, table.others(chosen)))
        texts = (
            unescape(column) if table.delimited else column for column in table.filled(table.read(chosen), reading)
        )
        nodes, classes = (column.to_pandas().astype(str) for column in texts)
        classes = _in_one_spelling(classes, unlabelled, reading.notes)
        labels = one_per_node(pd.Series(classes.mask(classes == "").array, pd.Index(nodes, name="node"), name="label"))
        if columns is None and not keep_empty and labels.count() >= _MOST_ALONE and mostly_alone(labels):
            doubt = f"nearly every class in column {table.title(chosen[1])} has one node, as if they were names"
            raise question(doubt, "--labels-columns NODE CLASS to choose the column")
        labels = without_placeholder(labels, unlabelled, reading.notes)
    labels = labels if keep_empty else labels.dropna()
    labels.attrs = {"notes": reading.notes, SETTLED: True}
    return labels


def _in_one_spelling(classes: pd.Series, unlabelled: str | None, notes: list[str]) -> pd.Series:
    """Classes follow the rule for ids, whatever word stands among them for no label."""
    written = [
        name for name in classes.unique() if is_number(name) or not (name == unlabelled or name.lower() in PLACEHOLDERS)
    ]
    read = one_spelling(pa.chunked_array([written], pa.string()), "Classes", notes).to_pylist()
    return classes if read == written else classes.map(dict(zip(written, read, strict=True))).fillna(classes)


def _columns(table: tables.Table, reading: Reading) -> tuple[int, int]:
    """The node column, and the one whose name says that it holds classes or, failing that, the only one that can."""
    names, present = table.names or [""] * table.width, sorted({0, 1, *table.others(())})
    if len(present) > 2 and not table.names:
        raise question(
            f"cannot tell which of the {len(present)} columns hold the node and the class", "--labels-columns 1 2"
        )
    nodes = [at for at in present if usual.is_named(names[at], usual.NODE)]
    if len(present) == 2:
        swapped = nodes == present[1:] or (usual.is_named(names[0], usual.CLASS) and not nodes)
        return (present[1], present[0]) if swapped else (present[0], present[1])
    counted = [0] if usual.is_named(names[0], usual.ROW_NUMBER) else []
    known = [
        at
        for at in (*nodes, *counted)
        if reading.known is not None and pd.Index(table.cells(at)).isin(reading.known).any()
    ]
    first_if_index = counted if usual.is_named(names[0], "index") else []
    node = next(iter(known or first_if_index or nodes or counted or [0]))
    possible = [
        at
        for at in present[:200]
        if at not in (node, *nodes, *counted) and not usual.is_named(names[at], _NEVER_CLASSES)
        if table.cells(at) and not (len(table.cells(at)) > 2 and mostly_alone(pd.Series(table.cells(at))))
    ]
    named = [at for at in possible if usual.is_named(names[at], usual.CLASS)]
    if len(named or possible) != 1 or (
        not named
        and not counted
        and not any(usual.is_named(name, usual.CLASS) for name in names)
        and len(table.head) < 3
    ):
        listed = ", ".join(names[at] for at in (possible or present)[:12])
        raise question(
            f"cannot tell which of the columns {listed} holds the class",
            f"--labels-columns {names[node] or node + 1} CLASS",
        )
    reading.notes.append(f"Classes are from column {table.title((named or possible)[0])}.")
    return node, (named or possible)[0]
