"""Node features: from a file to a table, and from a table or an array to a matrix that follows a graph's nodes."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import csc_array, csr_array, hstack, issparse

from sbmlimits.errors import InputError, located
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.convert import as_graph
from sbmlimits.io.feature_files import FeatureReading, from_arrays, from_table
from sbmlimits.io.files import PathLike, load
from sbmlimits.io.joining import known_ids, match, misspelling
from sbmlimits.parameters import checked

_MOST_DENSE_INDICATORS = 1 << 22  # cells; more are stored sparsely, if they outnumber the other columns
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")  # as pandas calls columns of objects


def read_features(
    path: PathLike,
    graph: Any = None,
    *,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame | np.ndarray | csr_array:
    """Each node's features, from a table in text, parquet or a workbook, or from a matrix in .npz, .npy or .mtx.

    Parameters
    ----------
    graph
        The network that the features belong to. Its nodes help to find a table's node column, and order a matrix's
        rows: row i is the node with id i, or i + 1 if the ids run from 1 to the number of rows.
    header, separator, comments, skip_rows, encoding, sheet
        As in `read_graph`. `sheet` also chooses among the arrays of an .npz file.

    Returns
    -------
    DataFrame, array or sparse matrix
        A table is indexed by node, as text. Its columns are floats or categories, with NaN where a cell is empty or
        NA, and `attrs["notes"]` names what was passed over. A matrix's rows follow `graph.nodes`, if that is given.

    Examples
    --------
    >>> _ = open("people.csv", "w").write("id,age,town\\n1,34,Ely\\n2,NA,Ely\\n3,51.5,Rye\\n")
    >>> sl.read_features("people.csv").to_dict("list")
    {'age': [34.0, nan, 51.5], 'town': ['Ely', 'Ely', 'Rye']}
    """
    reading = FeatureReading(True, header=header, separator=separator, comments=comments, sheet=sheet)
    reading.skip_rows, reading.encoding = checked("skip_rows", skip_rows), encoding
    graph = None if graph is None else as_graph(graph)
    reading.known = known_ids(graph)
    with located(path):
        data, ending = load(path, reading)
        if ending in (".npz", ".npy", ".mtx") or data[:14].lower() == b"%%matrixmarket":
            return from_arrays(data, ending, graph, reading)
        features = from_table(data, reading)
        if graph is not None:
            features.attrs["notes"] += _unmatched(graph, features.index, _positions(graph, features.index))
        return features


def feature_matrix(graph: Graph, features: Any, *, listed: int | None = None) -> np.ndarray | csr_array:
    """The features in float32, with a row for each of `graph.nodes`. It may share memory with `features`.

    A DataFrame, Series or dict is by node. The rows of anything else follow `graph.nodes`, or its first `listed`.
    Numbers, booleans and times come first, a column each, and then an indicator for each category that nodes share.
    A missing number is NaN, but a node that sparse input lacks has zeros there, as NaN would fill its row.
    """
    if isinstance(features, Mapping) and not issparse(features):
        features = _as_table(list(features.values())).set_axis(pd.Index(list(features), tupleize_cols=False))
    if isinstance(features, pd.Series):
        nested = features.dtype == object and any(map(pd.api.types.is_list_like, features.dropna().iloc[:1]))
        features = _as_table(features.tolist()).set_axis(features.index) if nested else features.to_frame()
    if isinstance(features, pd.DataFrame):
        ids = features.index.to_flat_index()
        positions = _positions(graph, ids, listed)
        if (positions >= 0).sum() < min(len(ids), listed or graph.n_nodes):  # rows are left over, and so are nodes
            warnings.warn(" ".join(_unmatched(graph, ids, positions)), stacklevel=4)  # at the call of `infer`
        return _encoded(graph, features, positions)

    rows = _as_rows(features)
    count = rows.shape[0]
    if count not in (graph.n_nodes, listed) or count > graph.n_nodes:
        raise InputError(
            f"features has {count:,} rows, but the graph has {listed or graph.n_nodes:,} nodes; "
            "give a row for each of graph.nodes, or a DataFrame indexed by node"
        )
    if isinstance(rows, pd.DataFrame):
        return _encoded(graph, rows, np.arange(count))
    matrix = _single_precision(rows)
    _refuse_infinity(matrix, graph.nodes, range(matrix.shape[1]))
    return _placed(matrix, np.arange(count), graph.n_nodes)


def _as_table(rows: list[Any]) -> pd.DataFrame:
    """Each row is one value, a sequence or a dict of them, or None."""
    if not any(map(pd.api.types.is_list_like, rows)):
        return pd.Series(rows).to_frame()
    given = {at: row for at, row in enumerate(rows) if pd.api.types.is_list_like(row) or not pd.isna(row)}
    if all(isinstance(row, Mapping | pd.Series) for row in given.values()):
        return pd.DataFrame(list(map(dict, given.values())), list(given)).reindex(range(len(rows)))
    shapes = {getattr(row, "shape", (len(row),) if isinstance(row, list | tuple) else ()) for row in given.values()}
    if len(shapes) > 1 or len(min(shapes)) != 1:
        raise InputError(f"each node's features must be a flat list of one length; found shapes {sorted(shapes)[:3]}")
    return pd.DataFrame(list(given.values()), list(given)).reindex(range(len(rows)))


def _as_rows(features: Any) -> Any:
    """A matrix of numbers, dense or sparse, or else a DataFrame."""
    if isinstance(features, list | tuple | range):
        return _as_table(list(features))
    if isinstance(features, pd.api.extensions.ExtensionArray | np.ma.MaskedArray) and features.ndim <= 2:
        return pd.DataFrame(features)
    rows = features if issparse(features) else np.asarray(features)
    if rows.ndim not in (1, 2):
        found = f"{rows.ndim} dimensions" if rows.ndim else type(features).__name__
        raise InputError(f"features must be a table, a dict by node or a matrix with a row for each node, not {found}")
    if rows.dtype.kind in "biuf":
        return rows.reshape(-1, 1) if rows.ndim == 1 else rows
    if rows.dtype.kind == "c":
        raise InputError("features must be real numbers, not complex ones")
    return _as_table(rows.tolist()) if rows.dtype == object else pd.DataFrame(rows)


def _positions(graph: Graph, ids: pd.Index, listed: int | None = None) -> np.ndarray:
    """Of each row's node in the graph, or -1."""
    positions = match(graph, ids)[0]
    found = positions >= 0
    unindexed = isinstance(ids, pd.RangeIndex) and ids.name is None and (ids.start, ids.step) == (0, 1)
    if unindexed and len(ids) in (graph.n_nodes, listed) and not found.all():  # on nodes 1 to n, it would be off by one
        raise InputError(
            "the index of features only counts its rows from 0, and those are not the graph's nodes; "
            "use set_index with the node column, or set_axis(graph.nodes) if the rows follow them"
        )
    if not found.any():
        raise InputError(
            f"none of the {len(ids):,} nodes with features is in the network: the features name nodes like "
            f"{ids[:3].tolist()}, and the network has {graph.nodes[:3].tolist()}{misspelling(graph, ids)}"
        )
    if (again := pd.Index(positions).duplicated() & found).any():
        raise InputError(f"features lists node {ids[again].tolist()[0]!r} twice")
    return positions


def _unmatched(graph: Graph, ids: pd.Index, positions: np.ndarray) -> list[str]:
    """Notes on the rows that have no node, and on the nodes that have no row."""
    notes = []
    if len(strangers := ids[positions < 0]):
        notes.append(
            f"Passed over the features of nodes that are not in the network: {len(strangers):,} of {len(ids):,}, "
            f"such as {strangers[:1].tolist()[0]!r}{misspelling(graph, strangers)}."
        )
    if len(bare := graph.nodes.delete(positions[positions >= 0])):
        notes.append(f"Without features: {len(bare):,} of {graph.n_nodes:,} nodes, such as {bare[:1].tolist()[0]!r}.")
    return notes


def _encoded(graph: Graph, table: pd.DataFrame, positions: np.ndarray) -> np.ndarray | csr_array:
    if (positions < 0).any():
        table, positions = table[positions >= 0], positions[positions >= 0]
    kinds = list(table.dtypes)
    sparse = [at for at, kind in enumerate(kinds) if isinstance(kind, pd.SparseDtype) and kind.kind in "biuf"]
    others = {at: _typed(table.iloc[:, at]) for at, kind in enumerate(kinds) if kind.kind not in "biuf"}
    categories = {at: column for at, column in others.items() if isinstance(column, pd.Categorical)}
    dense = sorted(set(range(len(kinds))) - {*sparse, *categories})

    numbers = table if len(dense) == len(kinds) and not others else table.iloc[:, dense].copy(deep=False)
    for place, at in enumerate(dense):
        if at in others:
            numbers.isetitem(place, others[at])
    with np.errstate(over="ignore"):
        plain = all(isinstance(kind, np.dtype) for kind in numbers.dtypes)
        matrix = numbers.to_numpy(np.float32) if plain else numbers.to_numpy(np.float32, na_value=np.nan)
    _refuse_infinity(matrix, graph.nodes[positions], numbers.columns)
    matrix = _placed(np.ascontiguousarray(matrix), positions, graph.n_nodes)

    parts = [_indicators(column.codes) for column in categories.values()]
    if sparse:
        parts.insert(0, _from_sparse_columns(table.iloc[:, sparse]))
        _refuse_infinity(parts[0], graph.nodes[positions], table.columns[sparse])
    width = sum(part.shape[1] for part in parts)
    if not width:
        return matrix
    rest = _placed(hstack(parts, format="csr"), positions, graph.n_nodes)
    if sparse or (width * graph.n_nodes > _MOST_DENSE_INDICATORS and width > len(dense) + 2 * len(categories)):
        return csr_array(hstack([csr_array(matrix), rest], format="csr"))
    return np.hstack([matrix, rest.toarray()])


def _typed(column: pd.Series) -> np.ndarray | pd.Categorical:
    """A column that is not plainly numbers, as numbers or as categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Categorical(column)
    kind = pd.api.types.infer_dtype(column.dropna())
    if kind in _NUMERIC:
        return column.astype(object).where(column.notna(), np.nan).to_numpy(float)
    if kind == "complex":
        raise InputError(f"feature {column.name!r} holds complex numbers, not real ones")
    if kind == "period":
        column, kind = column.astype("period[s]" if column.dtype == object else column.dtype).dt.start_time, "date"
    if kind.startswith(("date", "timedelta")):
        times = pd.to_datetime(column, utc=True) if kind.startswith("date") else pd.to_timedelta(column)
        # Counted from the earliest, as float32 is too coarse for times since 1970.
        return ((times - times.min()) if kind.startswith("date") else times).dt.total_seconds().to_numpy() / 86_400
    try:
        codes, values = pd.factorize(column.mask(column.astype(object).isin([""])))
    except TypeError, NotImplementedError:
        raise InputError(f"each cell of feature {column.name!r} must be one number or category, not a list") from None
    return pd.Categorical.from_codes(codes, pd.RangeIndex(len(values)))


def _indicators(codes: np.ndarray) -> csr_array:
    """A category that one node holds says nothing about any other, and a column of names would have n of them."""
    shared = np.append(np.bincount(codes[codes >= 0]) > 1, False)  # the last is for code -1, which is missing
    rows = np.flatnonzero(shared[codes])
    columns = (shared.cumsum() - 1)[codes[rows]]
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(codes), shared.sum()))


def _from_sparse_columns(table: pd.DataFrame) -> csr_array:
    """pandas' own conversion takes every fill value for 0, or refuses it."""
    rows, values = [], []
    for _, column in table.items():
        array: Any = column.array
        zero_filled = not pd.isna(array.fill_value) and array.fill_value == 0
        rows.append(array.sp_index.indices if zero_filled else np.flatnonzero(np.asarray(array, float)))
        values.append(array.sp_values if zero_filled else np.asarray(array, float)[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    matrix = csc_array((np.concatenate(values, dtype=float), np.concatenate(rows), starts), shape=table.shape)
    return _single_precision(matrix)


def _single_precision(matrix: Any) -> Any:
    with np.errstate(over="ignore"):  # what overflows is refused as infinite
        if isinstance(matrix, np.ndarray):
            return np.ascontiguousarray(matrix, np.float32)
        # SciPy sorts and sums entries in place when it needs to, which must not happen to the caller's.
        matrix = csr_array(matrix, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    return matrix


def _refuse_infinity(matrix: Any, nodes: pd.Index, names: Sequence[Any] | pd.Index) -> None:
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    # These skip NaN, and need no second array of the same size.
    if not any(np.isinf(extreme.reduce(values, axis=None, initial=0)) for extreme in (np.fmin, np.fmax)):
        return
    rows, columns = (abs(matrix) == np.inf).nonzero()
    raise InputError(
        f"feature {list(names)[columns[0]]!r} of node {nodes[rows[:1]].tolist()[0]!r} is infinite, or beyond 3e38; "
        "a missing value is NaN"
    )


def _placed(matrix: Any, positions: np.ndarray, count: int) -> Any:
    """A matrix of `count` rows that has these at `positions`."""
    if np.array_equal(positions, np.arange(count)):
        return matrix
    if isinstance(matrix, np.ndarray):
        placed = np.full((count, matrix.shape[1]), np.nan, np.float32)
        placed[positions] = matrix
        return placed
    entries = matrix.tocoo()
    return csr_array((entries.data, (positions[entries.row], entries.col)), shape=(count, matrix.shape[1]))
