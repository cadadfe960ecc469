"""Graphs that users already hold in memory."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import block_array
lazy from scipy.sparse.csgraph import connected_components

from sbmlimits.errors import InputError, suggestion
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.edge_lists import choose_columns, from_ends
from sbmlimits.io.matrices import MAX_DECLARED_NODES, from_matrix
from sbmlimits.io.names import WEIGHT, is_named
from sbmlimits.io.options import Reading, Row
from sbmlimits.io.tables import Table
from sbmlimits.io.text import HEAD_ROWS

_SIDE_ATTRIBUTES = ("bipartite", "type")  # networkx's and igraph's


def as_graph(
    graph: Any,
    directed: bool | None = None,
    bipartite: bool | None = None,
    *,
    columns: Sequence[str | int] | None = None,
    weight: str | int | None = None,
    weights: bool = True,
) -> Graph:
    """A Graph from another library's object. Every function that takes a graph calls this. Ids keep their type.

    Parameters
    ----------
    graph
        A Graph, a networkx or igraph graph, a sparse or dense matrix, a DataFrame of edges, or an E x 2 array.
    directed
        Edges in a DataFrame or an array are undirected unless this is True. A matrix is directed unless symmetric.
    bipartite
        Whether the two columns, or a matrix's rows and columns, are different nodes.
    columns, weight, weights
        A DataFrame's two columns of ends; the column or edge attribute with the weights; False to ignore weights.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import pandas as pd
    >>> sl.as_graph(pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "weight": [2, 5]}), directed=True)
    <Directed graph: 3 nodes, 2 weighted edges>
    """
    reading = Reading(directed=directed, bipartite=bipartite, columns=columns, weight=weight, weights=weights)
    return finished(_converted(graph, reading), reading)


def _converted(graph: Any, reading: Reading) -> Graph:
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, pd.DataFrame):
        return _from_frame(graph, reading)
    # A library that nobody has imported cannot have made the object, and is slow to load.
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(graph):
        return from_matrix(graph, reading)
    if "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph):
        return from_networkx(graph, reading)
    if "igraph" in sys.modules and isinstance(graph, sys.modules["igraph"].Graph):
        return _from_igraph(graph, reading)
    if (
        isinstance(graph, list | tuple)
        and graph
        and all(isinstance(row, tuple) and len(row) in (2, 3) for row in graph)
    ):
        names = ["source", "target", "weight"][: max(map(len, graph))]
        return _from_frame(pd.DataFrame([(*row, 1)[: len(names)] for row in graph], columns=names), reading)
    if hasattr(graph, "__array__") or (isinstance(graph, list) and len({np.shape(row) for row in graph}) == 1):
        return from_array(np.asarray(graph), reading)
    advice = "; read a file with read_graph(path)" * (isinstance(graph, str) or hasattr(graph, "__fspath__"))
    raise InputError(
        "a graph must be a Graph, a networkx or igraph graph, a matrix, or a DataFrame or array of edges, "
        f"not {type(graph).__module__}.{type(graph).__name__}{advice}"
    )


def finished(graph: Graph, reading: Reading) -> Graph:
    """With the options that apply to any graph, and the notes of its reading."""
    if reading.directed is False:
        graph = graph.undirected()
    if not reading.weights:
        graph = graph.changed(weights=None, cleaning=replace(graph.cleaning, weighted=False))
    if reading.bipartite is False:
        graph = graph.changed(sides=None)
    elif reading.bipartite and graph.sides is None:
        graph = graph.with_sides(_two_colours(graph))
    return graph.noting(reading.notes) if reading.notes else graph


def _two_colours(graph: Graph) -> np.ndarray:
    """In the double cover, a node of a two-mode network is apart from its own copy."""
    links = graph.to_scipy()
    parts = connected_components(block_array([[None, links], [links, None]]), directed=False)[1]
    return parts[: graph.n_nodes] > parts[graph.n_nodes :]


def from_array(array: np.ndarray, reading: Reading, nodes: int = 0) -> Graph:
    """A matrix if square or said to be one, and else edges. Ids from 0 up are positions among at least `nodes`."""
    if array.ndim != 2:
        raise InputError(f"an array must be a matrix or a list of edges, not of shape {array.shape}")
    (height, width), numeric = array.shape, array.dtype.kind in "biuf"
    square = height == width and (width > 2 or np.isin(array, (0, 1)).all()) and not nodes
    if numeric and (square or reading.format in ("matrix", "incidence") or (reading.bipartite and width > 3)):
        return from_matrix(array, reading)
    if width not in (2, 3) or (numeric and height > 4 and array[:, :2].max() <= 1):
        raise InputError(
            f"cannot tell what an array of shape {array.shape} is. Edges go in rows, so transpose them with .T if they "
            "are in columns; for an incidence matrix, use as_graph(scipy.sparse.csr_array(matrix), bipartite=True)"
        )
    ends, weights = array[:, :2], array[:, 2] if width == 3 and reading.weights else None
    if numeric and (ends != np.floor(ends)).any():
        raise InputError("the first two columns of an array of edges must hold ids, not fractions")
    codes, ids = pd.factorize((ends.astype(np.int64) if numeric else ends).ravel(), sort=numeric)
    if numeric and len(ids) and ids[0] >= 0 and (nodes or (ids[0] == 0 and ids[-1] < 2 * len(ids))):
        if ids[-1] >= MAX_DECLARED_NODES:
            raise InputError(f"an edge names node {ids[-1]:,}; the limit is {MAX_DECLARED_NODES:,}")
        codes, ids = ids[codes], pd.RangeIndex(max(nodes, ids[-1] + 1))
    return from_ends(codes[::2], codes[1::2], pd.Index(ids), weights, [], reading)


def from_networkx(network: Any, reading: Reading) -> Graph:
    position = {node: index for index, node in enumerate(network)}
    ends = np.fromiter((position[end] for edge in network.edges() for end in edge), np.int32).reshape(-1, 2)
    of_nodes, of_edges = ([record for *_, record in view(data=True)] for view in (network.nodes, network.edges))
    return _with_attributes(
        ends, list(position), network.is_directed(), _by_name(of_nodes), _by_name(of_edges), reading
    )


def _by_name(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _from_igraph(network: Any, reading: Reading) -> Graph:
    of_nodes, of_edges = ({name: view[name] for name in view.attributes()} for view in (network.vs, network.es))
    names = of_nodes.get("name", [None])
    ids = names if None not in names and len(set(names)) == len(names) else list(range(network.vcount()))
    ends = np.array(network.get_edgelist(), int).reshape(-1, 2)
    return _with_attributes(ends, ids, network.is_directed(), of_nodes, of_edges, reading)


def _with_attributes(
    ends: np.ndarray,
    ids: list[Any],
    directed: bool,
    of_nodes: dict[str, list],
    of_edges: dict[str, list],
    reading: Reading,
) -> Graph:
    usual = (name for pattern in ("weight", "value", WEIGHT) for name in of_edges if is_named(str(name), pattern))
    name = next(usual, None) if reading.weight is None else reading.weight
    if name is not None and name not in of_edges:
        raise InputError(
            f"the edges have no attribute {name!r}; {suggestion(name, of_edges) if of_edges else 'they have none'}"
        )
    weights = None
    if name is not None and reading.weights:
        weights = pd.to_numeric(pd.Series(of_edges[str(name)], dtype=object), errors="coerce")
        if weights.isna().all() and reading.weight is None:
            name = weights = None
        else:
            missing = f"; {weights.isna().sum():,} edges have none, and count 1" * weights.hasnans
            reading.notes.append(f"Weights are from the edge attribute {name!r}{missing}.")
            weights = weights.to_numpy(float, na_value=1)
    reading.pass_over("edge attributes", (repr(other) for other in of_edges if other != name or weights is None))
    # These libraries keep no order of an undirected edge's ends, so parallel edges are counts, never mirror images.
    sources, targets = (ends if directed else np.sort(ends, axis=1)).T
    graph = Graph.from_edges(sources, targets, pd.Index(_values(ids), tupleize_cols=False), directed, weights)
    graph = graph.changed(attributes={name: _values(values) for name, values in of_nodes.items()})
    for sides in (np.array(of_nodes[name], object) for name in _SIDE_ATTRIBUTES if name in of_nodes):
        flags = all(isinstance(side, Number | np.bool_) and side in (0, 1) for side in sides)
        if flags and len(ends) and (sides[sources] != sides[targets]).all():
            return graph.with_sides(sides.astype(int))
    return graph


def _values(items: list[Any]) -> np.ndarray:
    """An array of numbers if all are numbers of one type, and otherwise of the objects as they are."""
    objects = np.fromiter(items, object, len(items))
    alike = len(set(map(type, items))) == 1 and isinstance(items[0], Number)
    return pd.Series(objects).infer_objects().to_numpy() if alike else objects


def _from_frame(frame: pd.DataFrame, reading: Reading) -> Graph:
    """A matrix if its rows are named like its columns, and otherwise edges, by the rules for a file."""
    numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    if numeric and reading.columns is None and frame.shape[1] > 2:
        if len(frame) == frame.shape[1] and set(frame.index) == set(frame.columns):
            return from_matrix(frame[frame.index].to_numpy(float, na_value=0), reading, frame.index)
        # A crosstab names both its axes. Without that, an index of whole numbers may only count edges.
        if reading.bipartite and (
            None not in (frame.index.name, frame.columns.name) or frame.index.dtype.kind not in "iu"
        ):
            return from_matrix(frame.to_numpy(float, na_value=0), reading, frame.index, frame.columns)
    names = None if all(isinstance(name, int) for name in frame.columns) else [str(name) for name in frame.columns]
    top = frame.head(HEAD_ROWS).astype(object).itertuples(index=False)
    head = [Row(0, ["" if pd.isna(cell) is True else str(cell).removesuffix(".0") for cell in cells]) for cells in top]
    table = Table(names, head or [Row(0, [])], frame.shape[1], NotImplemented, NotImplemented, delimited=False)
    try:
        ends, weight = choose_columns(table, reading)
    except InputError as error:
        raise InputError(f"{error}. For a DataFrame, that is as_graph(frame, columns=(SOURCE, TARGET))") from None
    sources, targets = (frame.iloc[:, column] for column in ends)
    if sources.dtype != targets.dtype:  # concatenating would turn integers into floats
        sources, targets = sources.astype(object), targets.astype(object)
    by_row = np.arange(2 * len(frame)).reshape(2, -1).T.ravel()
    codes, ids = pd.factorize(pd.concat([sources, targets], ignore_index=True).take(by_row))
    if (codes < 0).any():
        raise InputError(f"row {frame.index[codes.argmin() // 2]} of the edges has a missing node")
    if isinstance(ids, pd.CategoricalIndex):
        ids = ids.astype(ids.categories.dtype)
    weights = None if weight is None else frame.iloc[:, weight].to_numpy(object, na_value=1)
    return from_ends(codes[::2], codes[1::2], ids, weights, [names[at] for at in ends] if names else [], reading)
