"""Tables as CSV or parquet, and networks as GraphML or GEXF, written whole or not at all."""

import csv
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv
lazy import networkx
lazy from pyarrow import parquet

from sbmlimits.atomic import replacing
from sbmlimits.errors import InputError
from sbmlimits.io.convert import as_graph
from sbmlimits.io.joining import by_node
from sbmlimits.io.spreadsheet import escape

NETWORK_ENDINGS = (".graphml", ".gexf")
_NEEDS_QUOTES = r'[",;|\t\r\n]|^[\s#%]|\s$'  # a reader would split, trim or skip such a cell


def write_table(columns: Mapping[str, Any], path: Path) -> None:
    """Write the columns as parquet if the name ends with .parquet, and otherwise as CSV in UTF-8.

    In a CSV, a cell that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    table = pa.table(dict(columns))
    with replacing(path) as temporary:
        if path.suffix.lower() == ".parquet":
            parquet.write_table(table, temporary)
        else:
            _write_csv(table, temporary)


def _write_csv(table: pa.Table, path: Path) -> None:
    quoting = "none"  # pyarrow quotes either every text or none
    for index, column in enumerate(table.columns):
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            table = table.set_column(index, table.column_names[index], escape(column))
            if pc.any(pc.match_substring_regex(column, _NEEDS_QUOTES)).as_py():
                quoting = "needed"
    header = io.StringIO()
    csv.writer(header).writerow(escape(pa.array(table.column_names)).to_pylist())
    with path.open("wb") as file:
        file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        write_csv(table, file, WriteOptions(include_header=False, quoting_style=quoting))


def write_graph(graph: Any, path: str | os.PathLike[str], attributes: Mapping[str, Any] | None = None) -> None:
    """Write a network as GraphML or GEXF, ready for Gephi, with its weights, sides and node attributes.

    Parameters
    ----------
    path
        Its ending, .graphml or .gexf, names the format.
    attributes
        More values for the nodes, by name: each a sequence that follows `graph.nodes`, or a dict or Series by node.

    Examples
    --------
    >>> sl.write_graph([("a", "b"), ("b", "c")], "path.gexf", {"block": [0, 0, 1]})
    >>> sl.read_graph("path.gexf").attributes["block"].tolist()
    [0, 0, 1]
    """
    graph, path = as_graph(graph), Path(path)
    if path.suffix.lower() not in NETWORK_ENDINGS:
        raise InputError(f"{path} must end with .graphml or .gexf")
    ids = [str(node) for node in graph.nodes]
    columns = {"label": ids} | {str(name): values for name, values in graph.attributes.items() if name != "id"}
    columns |= {} if graph.sides is None else {"bipartite": graph.sides}
    for name, values in dict({} if attributes is None else attributes).items():
        if name in columns and name != "label":  # the file's own stays beside ours
            columns = set_aside(columns, re.escape(name))
        columns[str(name)] = by_node(graph, values, str(name))
    network = networkx.DiGraph() if graph.directed else networkx.Graph()
    network.add_nodes_from(map(_xml_text, ids))
    for name, values in columns.items():
        present = pd.Series(list(values), ids, dtype=object).dropna().infer_objects()
        as_they_are = present.dtype.kind in "biuf" and name != "label"
        cells = present.tolist() if as_they_are else [_xml_text(str(value)) for value in present]
        networkx.set_node_attributes(network, dict(zip(present.index, cells, strict=True)), _xml_text(name))
    pairs = [(ids[u], ids[v]) for u, v in zip(*(end.tolist() for end in graph.edges()), strict=True)]
    network.add_edges_from(pairs)
    if graph.weights is not None:
        networkx.set_edge_attributes(network, dict(zip(pairs, graph.weights.tolist(), strict=True)), "weight")
    with replacing(path) as temporary:
        (networkx.write_gexf if path.suffix.lower() == ".gexf" else networkx.write_graphml)(network, temporary)


def set_aside(attributes: Mapping[str, Any], pattern: str) -> dict[str, Any]:
    """With original_ before each name that matches, and once more before those that were set aside earlier."""
    return {
        f"original_{name}" if re.fullmatch(f"(original_)*({pattern})", str(name)) else name: values
        for name, values in attributes.items()
    }


def _xml_text(text: str) -> str:
    if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f]", text):
        raise InputError(f"{text!r} holds a control character, which XML cannot; write CSV or parquet instead")
    return text
