"""Networks from files: which format a file has, and who reads it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sbmlimits.errors import InputError, located, suggestion
from sbmlimits.graphs.graph import Graph
from sbmlimits.io import markup, matrices, neighbours, tables
from sbmlimits.io.convert import finished, from_array
from sbmlimits.io.edge_lists import read_edge_list
from sbmlimits.io.files import PathLike, as_utf8, load
from sbmlimits.io.names import usual_columns
from sbmlimits.io.options import Reading, question
from sbmlimits.io.text import Text
from sbmlimits.parameters import checked, checked_or_none

# How each format begins. The content is believed before the name.
_SIGNS = {
    "graphml": rb"(?s)<.*<graphml\b|<graphml\b",
    "gexf": rb"(?s)<.*<gexf\b|<gexf\b",
    "mtx": rb"(?i)%%matrixmarket",
    "konect": rb"% *(sym|asym|bip)\b",
    "pajek": rb"(?i)(%[^\n]*\n\s*)*\*(vertices|network)\b",
    "npz": rb"\x93NUMPY",
    "gml": markup.GML_START.pattern,
}
_ENDINGS = {".graphml": "graphml", ".gexf": "gexf", ".gml": "gml", ".npz": "npz", ".sif": "sif", ".adjlist": "adjlist"}
_OF_TEXT = {
    "adjlist": neighbours.read_adjacency_list,
    "sif": neighbours.read_sif,
    "transposed": neighbours.read_transposed,
    "matrix": matrices.read_text_matrix,
    "incidence": matrices.read_text_matrix,
}
_EDGE_ARRAYS = ("edges", "edge_index", "edge_list", "adj", "adjacency", "adj_matrix", "A", "matrix")


def read_graph(
    path: PathLike,
    directed: bool | None = None,
    *,
    bipartite: bool | None = None,
    format: str | None = None,
    header: bool | None = None,
    columns: Sequence[str | int] | None = None,
    weight: str | int | None = None,
    weights: bool = True,
    separator: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    sheet: str | None = None,
    node_id: str | None = None,
) -> Graph:
    """The network in a file. Where it can be read in two ways, an InputError names the option that settles which.

    Parameters
    ----------
    directed
        An edge list is undirected unless this is True. A format that states its direction is believed, though False
        always ignores directions.
    bipartite
        Whether the two columns, or a matrix's rows and columns, are different kinds of node.
    format
        One of edgelist, adjlist, transposed, matrix, incidence, sif, konect, pajek, gml, graphml, gexf, mtx and npz.
    header, separator, comments
        Whether the first row names the columns; the separator; whether lines that begin with # or % are comments.
    columns
        The source and the target column, each by name or by number from 1.
    weight, weights
        The column or edge attribute that holds the weights; False to ignore weights and counts.
    skip_rows, encoding, sheet
        How many lines to pass over at the top; the text's encoding; the sheet of a workbook, or the file in an archive.
    node_id
        The attribute that identifies the nodes. By default a GML, GEXF or Pajek node goes by its label if each has
        its own, and any other node by its id.

    Returns
    -------
    Graph
        Ids are text. `graph.cleaning` says what was merged, dropped or passed over.

    Examples
    --------
    >>> _ = open("ratings.csv", "w").write("userId,movieId,rating\\n1,1,4\\n1,2,5\\n2,2,3\\n")
    >>> sl.read_graph("ratings.csv")
    <Undirected two-mode graph: 4 nodes, 3 weighted edges>
    """
    format, skip_rows = checked_or_none("format", format), checked("skip_rows", skip_rows)
    reading = Reading(
        directed=directed,
        bipartite=bipartite,
        format=format,
        header=header,
        columns=columns,
        weight=weight,
        weights=weights,
        separator=separator,
        comments=comments,
        skip_rows=skip_rows,
        encoding=encoding,
        sheet=sheet,
    )
    with located(path):
        graph = _read(*load(path, reading), reading)
        if graph.n_nodes == 0:
            raise InputError("it holds no nodes and no edges")
        if node_id is None and reading.format in ("gml", "gexf", "pajek") and ids_from(graph, "label") is not None:
            node_id = "label"
        return finished(graph if node_id is None else _renamed(graph, node_id), reading)


def _read(data: bytes, ending: str, reading: Reading) -> Graph:
    if data.startswith(b"PAR1"):
        return read_edge_list(tables.from_parquet(data), reading)
    top = data[:4000].removeprefix(b"\xef\xbb\xbf").lstrip()
    shown = next((name for name, sign in _SIGNS.items() if re.match(sign, top)), None)
    reading.format = reading.format or shown or (None if reading.columns and ending == ".sif" else _ENDINGS.get(ending))
    match reading.format:
        case "graphml" | "gexf":
            return markup.read_xml(data, reading)
        case "gml":
            return markup.read_gml(as_utf8(data, reading), reading)
        case "pajek":
            return markup.read_pajek(as_utf8(data, reading), reading)
        case "mtx":
            return matrices.read_matrix_market(as_utf8(data, reading), reading)
        case "konect":
            _follow_konect_header(top, reading)
        case "sif" if reading.separator is None:
            reading.separator = "\t" if b"\t" in data else None
    if reading.format == "npz" or ending in (".npz", ".npy"):
        return _read_arrays(data, reading)
    text = Text(data, reading)
    reading.separator = text.separator
    if reading.format is None and reading.columns is None and matrices.looks_like_matrix(text):
        reading.notes.append("It is read as an adjacency matrix.")
        reading.format = "matrix"
    elif (
        reading.format is None
        and len(text.head) < 4
        and usual_columns([row.cells[0] for row in text.head], reading) == (0, 1)
        and len(text.head[0].cells) > 2
    ):
        reading.notes.append("Each column is read as an edge.")
        reading.format = "transposed"
    if reading.format in _OF_TEXT:
        return _OF_TEXT[reading.format](text, reading)
    return read_edge_list(tables.from_text(text), reading)


def _follow_konect_header(top: bytes, reading: Reading) -> None:
    """A two-mode network numbers each column from 1."""
    kind = top.lstrip(b"% ")
    reading.header, reading.comments = False, True
    reading.bipartite = kind.startswith(b"bip") if reading.bipartite is None else reading.bipartite
    reading.directed = kind.startswith(b"asym") and reading.directed is not False


def _read_arrays(data: bytes, reading: Reading) -> Graph:
    """Arrays with an entry for each node become attributes."""
    arrays = matrices.load_arrays(data)
    wanted = [reading.sheet] if reading.sheet else list(arrays) if len(arrays) == 1 else _EDGE_ARRAYS
    name = next((name for name in wanted if name in arrays), None)
    if name is None:
        raise question(f"cannot tell which of the arrays {', '.join(arrays)} is the network", "--sheet NAME")
    array = arrays.pop(name)
    if isinstance(array, np.ndarray):
        nodes = max((arrays[other].shape[0] for other in arrays if re.search("label|feature|^[xy]$", other)), default=0)
        graph = from_array(array.T if name == "edge_index" and len(array) == 2 else array, reading, nodes)
    else:
        graph = matrices.from_matrix(array, reading)
    attributes = {other: values for other, values in arrays.items() if values.shape == (graph.n_nodes,)}
    reading.pass_over("arrays", (other for other in arrays if other not in attributes))
    return graph.changed(nodes=graph.nodes.astype(str), attributes=attributes)


def ids_from(graph: Graph, attribute: str) -> pd.Index | None:
    """The attribute as text, if every node has a value of its own."""
    if attribute not in graph.attributes or pd.isna(graph.attributes[attribute]).any():
        return None
    ids = pd.Index([str(value) for value in graph.attributes[attribute]], dtype=str)
    return ids if ids.is_unique and "" not in ids else None


def _renamed(graph: Graph, attribute: str) -> Graph:
    graph = graph.changed(attributes={"id": graph.nodes.to_numpy(), **graph.attributes})
    if attribute not in graph.attributes:
        raise InputError(f"its nodes have no attribute {attribute!r}; {suggestion(attribute, graph.attributes)}")
    if (ids := ids_from(graph, attribute)) is None:
        raise InputError(f"{attribute!r} cannot identify the nodes, as some lack it or share a value")
    return graph.changed(nodes=ids)
