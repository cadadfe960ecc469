"""The one rule by which labels, and any other values by node, meet a graph's nodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.options import question
from sbmlimits.io.reading import ids_from
from sbmlimits.io.spreadsheet import MISSING

SETTLED = "placeholders settled"  # in a Series' attrs: every label in it is a class
PLACEHOLDERS = (*MISSING, "?", "-")
_NAMING_ATTRIBUTES = ("id", "label", "name")
_MOST_ALONE = 50  # one label for each class may be meant: on a tenth of the nodes or, up to so many, on half


def other_ids(graph: Graph) -> dict[str, pd.Index]:
    """A GML node has both an id and a label, and a table of classes may go by either."""
    candidates = {name: ids_from(graph, name) for name in _NAMING_ATTRIBUTES}
    return {name: ids for name, ids in candidates.items() if ids is not None and not ids.equals(graph.nodes)}


def known_ids(graph: Graph | None) -> pd.Index | None:
    """All that a table may call the graph's nodes."""
    return None if graph is None else graph.nodes.append(list(other_ids(graph).values()))


def _as_text(ids: pd.Index) -> pd.Index:
    return pd.Index(ids.astype(str).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True))


def match(graph: Graph, ids: pd.Index) -> tuple[np.ndarray, str | None]:
    """The position of each id in the graph or -1, and the node attribute that they go by if not the nodes' own ids.

    Ids that match nothing as they are may match as text, so that 7, 7.0 and "7" are one node.
    """
    positions, attribute = graph.nodes.get_indexer(ids), None
    if (positions < 0).any():
        for name, known in (other_ids(graph) | {"": graph.nodes}).items():
            if (texts := _as_text(known)).is_unique and ((found := texts.get_indexer(_as_text(ids))) >= 0).sum() > (
                2 if name else 1
            ) * (positions >= 0).sum():
                positions, attribute = found, name or None
    return positions, attribute


def as_series(graph: Graph, values: Any, what: str) -> pd.Series:
    """A dict or Series is by node, and a sequence follows `graph.nodes`."""
    if isinstance(values, Mapping):
        return pd.Series(list(values.values()), pd.Index(list(values), tupleize_cols=False), dtype=object)
    if isinstance(values, pd.Series):
        return values.set_axis(values.index.to_flat_index())
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{what} must be a sequence that follows graph.nodes, or a dict or a pandas Series by node")
    series = pd.Series(values)
    if len(series) == graph.n_nodes:
        return series.set_axis(graph.nodes)
    numbered = graph.nodes.dtype.kind in "iu" and graph.nodes.is_monotonic_increasing and graph.n_nodes
    if not (numbered and graph.nodes[0] >= 0 and graph.nodes[-1] < len(series)):  # else its rest is isolated nodes
        raise InputError(f"{what} has {len(series):,} labels, but the graph has {graph.n_nodes:,} nodes")
    return series


def by_node(graph: Graph, values: Any, what: str) -> pd.Series:
    """A value for every node, in the order of `graph.nodes`."""
    series = as_series(graph, values, what)
    if not series.index.equals(graph.nodes):
        if not series.index.is_unique:
            raise InputError(f"{what} lists node {series.index[series.index.duplicated()][0]!r} twice")
        positions = match(graph, series.index)[0]
        series = series[positions >= 0].set_axis(positions[positions >= 0]).reindex(range(graph.n_nodes))
    if series.hasnans:
        raise InputError(f"{what} has no label for node {graph.nodes.tolist()[series.isna().argmax()]!r}")
    return series.infer_objects()


def join_labels(graph: Graph, labels: Any, classes_matter: bool = True) -> tuple[Graph, pd.Series]:
    """The graph with every node that the labels list, under the ids that they use, and each node's label or NaN.

    None, NaN and "" are no label. A node that is only in the labels is an isolated node.
    """
    listed = as_series(graph, labels, "labels")
    notes: list[str] = []
    try:
        listed.nunique()  # raises for a label that is a list
        blank = listed.astype(object).isin([""])
        listed = one_per_node(listed.mask(blank) if blank.any() else listed)
        if not getattr(labels, "attrs", {}).get(SETTLED) and not isinstance(listed.dtype, pd.CategoricalDtype):
            listed = without_placeholder(listed, None, notes, by_position=not isinstance(labels, Mapping | pd.Series))
    except TypeError as problem:
        raise InputError(f"each label must be one class, such as a number or a name: {problem}") from None
    (positions, attribute), given = match(graph, listed.index), listed.notna().to_numpy()
    if given.any() and (positions[given] < 0).all():
        swapped = (graph.nodes.get_indexer(pd.Index(listed[given])) >= 0).all()
        cause = misspelling(graph, listed.index[given]) or "; the columns seem to be swapped" * bool(swapped)
        raise InputError(
            f"none of the {given.sum():,} labelled nodes is in the network: the labels name nodes like "
            f"{_examples(listed.index[given])}, and the network has {_examples(graph.nodes)}{cause}"
        )
    most_alone = max(graph.n_nodes / 10, min(_MOST_ALONE, graph.n_nodes / 2), 3)
    if classes_matter and mostly_alone(listed) and given.sum() > most_alone:
        doubt = f"nearly every one of the {listed.nunique():,} classes has one node, as if they were names"
        raise question(doubt, "the column that holds the classes (for a command, --labels-columns NODE CLASS)")
    if attribute:
        graph = graph.changed(nodes=other_ids(graph)[attribute])
        notes.append(f"Nodes go by their attribute {attribute!r}, as in the labels.")
    if len(new := listed.index[positions < 0]):
        positions[positions < 0] = graph.n_nodes + np.arange(len(new))
        example = f"such as {new.tolist()[0]!r}{misspelling(graph, new)}"
        notes.append(f"Added as isolated: {len(new):,} only in the labels, {example}.")
        graph = _with_isolated(graph, new)
    if len(np.unique(positions)) < len(positions):
        raise InputError(f"the labels spell a node in two ways, as in {look_alikes(listed.index.astype(str))}")
    joined = listed[given].astype(object).set_axis(positions[given]).reindex(range(graph.n_nodes)).set_axis(graph.nodes)
    joined.attrs = {"notes": [*getattr(labels, "attrs", {}).get("notes", ()), *notes], SETTLED: True}
    return graph, joined


def _examples(ids: pd.Index) -> str:
    return ", ".join(map(repr, ids[:3].tolist()))


def _with_isolated(graph: Graph, new: pd.Index) -> Graph:
    """In a two-mode network, each goes to the side whose ids begin as its own does, and otherwise to side 0."""
    changes: dict[str, Any] = {
        "indptr": np.pad(graph.indptr, (0, len(new)), mode="edge"),
        "nodes": graph.nodes.append(new),
    }
    changes["attributes"] = {name: np.append(values, [None] * len(new)) for name, values in graph.attributes.items()}
    if graph.loops is not None:
        changes["loops"] = np.pad(graph.loops, (0, len(new)))
    if graph.sides is not None:
        name, colon, _ = str(graph.nodes[graph.sides.argmax()]).partition(":")
        changes["sides"] = np.append(graph.sides, new.astype(str).str.startswith(name + colon) & bool(colon)).astype(
            np.int8
        )
    return graph.changed(**changes)


def one_per_node(labels: pd.Series) -> pd.Series:
    """A node may be listed again, but not with another label."""
    if labels.index.is_unique:
        return labels
    given = pd.DataFrame({"node": labels.index, "label": labels.array}).dropna().drop_duplicates()
    for node in given["node"][given["node"].duplicated()]:
        first, second = [label for other, label in given.itertuples(index=False) if other == node][:2]
        raise InputError(f"node {node!r} has two labels, {first!r} and {second!r}; keep one, or leave it unlabelled")
    return labels.groupby(level=0, sort=False).first()


def mostly_alone(labels: pd.Series) -> bool:
    """Whether nearly every class has one node."""
    counts = labels.value_counts()
    return bool(
        len(counts) and (counts == 1).sum() >= 0.8 * (counts > 0).sum() and 2 * (counts == 1).sum() > counts.sum()
    )


def without_placeholder(
    labels: pd.Series, placeholder: str | None, notes: list[str], by_position: bool = False
) -> pd.Series:
    """With NaN for a label that stands for none: -1 as in scikit-learn, or a word such as NA among numbers."""
    counts = {str(label).removesuffix(".0"): (label, count) for label, count in labels.value_counts().items()}
    if placeholder is None:
        placeholder = next((text for text in counts if text == "-1" or text.lower() in PLACEHOLDERS), "")
        others = set(counts) - {placeholder}
        if not placeholder or "-2" in others or (len(others) < 2 and not (placeholder == "-1" and others == {"0"})):
            return labels
        most, numbers = (
            counts[placeholder][1] > labels.count() / 2,
            all(text.lstrip("+-").isdecimal() for text in others),
        )
        if placeholder == "-1":
            unclear = others <= {"0", "1", "+1"} and not by_position and not (most and len(others) > 1)
        elif not numbers and not most:
            return labels
        else:
            unclear = not numbers
        if unclear:
            doubt = f"cannot tell whether {placeholder} is a class or means no label"
            raise question(
                doubt,
                f"--unlabelled={placeholder} if it means none",
                '--unlabelled="" if it is a class (in Python, None or a Categorical)',
            )
    if (placeholder := str(placeholder).removesuffix(".0")) not in counts:
        return labels
    notes.append(f"{placeholder} is read as no label, for {counts[placeholder][1]:,} nodes.")
    return labels.astype(object if labels.dtype.kind in "iu" else labels.dtype).mask(labels == counts[placeholder][0])


def look_alikes(names: pd.Index) -> list[str]:
    """Distinct names that differ only in case, in how Unicode spells them, or in padding zeros: one set, if any."""
    keys = _plain(names)
    repeated = keys[keys.duplicated()]
    return list(names[keys == repeated.iloc[0]]) if len(repeated) else []


def misspelling(graph: Graph, strangers: pd.Index) -> str:
    """The end of a message about ids that are not in the network, if most are look-alikes of ids that are."""
    ids, nodes = _as_text(strangers[:1000]), _as_text(graph.nodes.append(list(other_ids(graph).values())))
    keys, known = _plain(ids), _plain(nodes)
    if (alike := keys.isin(known)).mean() <= 0.5:
        return ""
    theirs, ours = ids[alike.argmax()], nodes[(known == keys[alike.argmax()]).argmax()]
    cause = "padding zeros" if theirs.lstrip("0") == ours.lstrip("0") else "spelling"
    return f"; ids are compared as text, and {theirs!r} differs from the network's {ours!r} in its {cause}"


def _plain(names: pd.Index) -> pd.Series:
    """What look-alikes have in common."""
    plain = pc.utf8_lower(pc.utf8_normalize(pa.array(names, pa.large_string()), "NFKC"))
    return pc.utf8_ltrim(pc.replace_substring_regex(plain, r"\.0*$", ""), "0").to_pandas()
