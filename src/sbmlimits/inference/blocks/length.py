"""The description length of a graph and a partition of its nodes, in nats."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.io.convert import as_graph
from sbmlimits.io.joining import by_node
from sbmlimits.parameters import MAX_DENSE_BLOCKS, check_search


def description_length(
    graph: Any, blocks: Any, degree_corrected: bool = True, criterion: str | None = None, weights_as: str | None = None
) -> float:
    """The nats needed to describe the graph by a block model with these blocks: its entropy, plus the model's length.

    Parameters
    ----------
    blocks
        Any labels: a sequence that follows `graph.nodes`, or a dict or Series by node. A list of levels gives the
        nested length: those labels, then each block's parent, and so on, as a dict or in the labels' sorted order.
    degree_corrected
        Whether the model takes the degrees as given.
    criterion
        "microcanonical" (Peixoto 2017, the default) or "peixoto2013". docs/description-length.md has the formulas.
    weights_as
        "none"; "multiplicity", for a multigraph with its loops; covariates of the family "bernoulli", "geometric",
        "exponential", "lognormal", "normal" or "ranks"; or "auto" for the shortest of those. The default is "auto" for
        a list of levels with no criterion named, as in `fit_blocks`, and otherwise "none".

    Returns
    -------
    float

    Examples
    --------
    >>> drawn = sl.sample(sl.Planted(4, 0.9, 20), n=400)
    >>> sl.description_length(drawn.graph, drawn.truth) < sl.description_length(drawn.graph, [0] * 400)
    True
    >>> triangles = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)]
    >>> round(sl.description_length(triangles, [list("aabbcc"), {"a": 0, "b": 0, "c": 1}]), 2)
    25.57
    """
    graph = as_graph(graph)
    as_levels = isinstance(blocks, list | tuple) and len(blocks) > 0 and _are_levels(graph, blocks)
    lowest, *higher = blocks if as_levels else [blocks]
    if weights_as is None:
        weights_as = "auto" if as_levels and criterion in (None, "auto") else "none"
    check_search(criterion, "default", bool(higher), weights_as)
    scorer = Criterion(graph, degree_corrected, criterion, weights_as)
    numbers, labels = block_numbers(graph, lowest)
    levels = [numbers]
    for depth, parents in enumerate(higher, 1):
        numbers, labels = _numbered(_of_each_group(parents, labels, depth))
        levels.append(numbers)
    return scorer.length(*levels)


def _are_levels(graph: Graph, blocks: Sequence[Any]) -> bool:
    """Not if there is an entry for each node: those are labels, which may be tuples."""
    return is_list_like(blocks[0]) and (len(blocks) != graph.n_nodes or len(blocks[0]) == graph.n_nodes < 3)


def _of_each_group(parents: Any, labels: pd.Index, depth: int) -> pd.Series:
    if not is_list_like(parents):
        raise InputError(f"level {depth} must give a parent for each group of the level below, not {parents!r}")
    if not isinstance(parents, Mapping | pd.Series):
        if len(parents) == len(labels):
            parents = pd.Series(list(parents), labels)
        elif labels.dtype.kind not in "iu" or len(parents) < len(labels):  # numbers with gaps are positions
            raise InputError(
                f"level {depth} has {len(parents):,} entries, for {len(labels):,} groups on the level below"
            )
    found = pd.Series(parents).reindex(labels)
    if found.hasnans:
        raise InputError(f"level {depth} has no parent for the group {labels[found.isna()].tolist()[0]!r}")
    return found


def entropy(
    graph: Any, blocks: Any, degree_corrected: bool = True, criterion: str = "microcanonical", dense: bool = False
) -> float:
    """The entropy S alone: the log of the number of graphs that share this one's block model.

    `dense` gives the 2013 paper's traditional entropy without its sparse limit, 1/2 sum n_r n_s H(e_rs / (n_r n_s)),
    with H the binary entropy and no 1/2 if directed.

    Parameters
    ----------
    graph, blocks, degree_corrected, criterion
        As in `description_length`.

    Returns
    -------
    float
        Nats.

    Examples
    --------
    >>> triangles = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)]
    >>> round(sl.entropy(triangles, [0, 0, 0, 1, 1, 1]), 2)
    2.95
    """
    scorer = Criterion(graph, degree_corrected, criterion)
    numbers, _ = block_numbers(scorer.graph, blocks)
    if not dense:
        return scorer.entropy(numbers)
    if scorer.degree_corrected or scorer.microcanonical:
        raise InputError("the dense entropy exists only for degree_corrected=False and criterion='peixoto2013'")
    return scorer.dense_entropy(numbers)


def block_edge_counts(graph: Any, blocks: Any) -> pd.DataFrame:
    """e_rs, the edges from block r (row) to block s (column). If undirected, e_rr is twice the edges inside r.

    Parameters
    ----------
    graph, blocks
        As in `description_length`.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> triangles = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)]
    >>> sl.block_edge_counts(triangles, list("aaabbb")).to_numpy().tolist()
    [[6, 1], [1, 6]]
    """
    graph = as_graph(graph)
    numbers, labels = block_numbers(graph, blocks)
    groups = len(labels)
    if groups > MAX_DENSE_BLOCKS:
        raise InputError(
            f"blocks has {groups:,} different labels; the limit for a block matrix is {MAX_DENSE_BLOCKS:,}"
        )
    pairs = np.repeat(numbers * groups, graph.degrees) + numbers[graph.indices]
    return pd.DataFrame(np.bincount(pairs, minlength=groups**2).reshape(groups, groups), labels, labels)


def block_numbers(graph: Graph, blocks: Any) -> tuple[np.ndarray, pd.Index]:
    """Each node's block as a number from 0, and the label of each number."""
    return _numbered(by_node(graph, blocks, "blocks"))


def _numbered(labels: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        numbers, names = pd.factorize(labels, sort=True)
    except TypeError as error:
        raise InputError(f"blocks must hold one label, such as a number or a text, for each node: {error}") from None
    return numbers, pd.Index(names)
