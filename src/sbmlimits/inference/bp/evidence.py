"""What each node says about its own class, checked and brought into the order of the graph's nodes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.joining import by_node
from sbmlimits.models import SideInfo, side_for


class Evidence(NamedTuple):
    """Node i has the likelihood `table[s, cases[i]]` in class s, scaled so that its largest is 1.

    `log_scale` is the mean over nodes of ln of that largest likelihood.
    """

    table: np.ndarray
    cases: np.ndarray
    log_scale: float

    @classmethod
    def from_logs(cls, logs: np.ndarray, cases: np.ndarray) -> Evidence:
        counts = np.bincount(cases, minlength=logs.shape[1])
        logs = np.where(counts > 0, logs, 0)  # a case that never occurs tells no classes apart
        largest = logs.max(axis=0)
        return cls(np.exp(logs - largest), cases, float((largest * counts).sum()) / len(cases))

    def logs(self) -> np.ndarray:
        """ln of the likelihoods up to a constant for each node, as classes x nodes."""
        with np.errstate(divide="ignore"):
            return np.log(self.table).take(self.cases, axis=1) + self.log_scale

    def profiles(self) -> np.ndarray:
        """A number for each class, equal for classes that no node's likelihood tells apart."""
        return (self.table * np.sqrt(np.arange(self.table.shape[1]) + 2)).sum(axis=1, keepdims=True)


def observed_evidence(
    graph: Graph, observed: Any, side: SideInfo | None, groups: int, likelihood: Any = None
) -> Evidence:
    """The product of P(observed | class) under `side`, and of `likelihood`."""
    n, channel = graph.n_nodes, side_for(groups, side)
    if not n:
        raise InputError("the graph has no nodes")
    if side is None:
        if observed is not None and (_in_node_order(graph, observed, "observed") != 0).any():
            raise InputError("observed needs `side`, which says how likely each observation is in each class")
        logs, cases = np.zeros((groups, 1)), np.zeros(n, np.intp)
    elif observed is None:
        raise InputError("side information needs `observed`, what is seen at each node")
    else:
        values = _in_node_order(graph, observed, "observed")
        if values.shape[:1] != (n,):
            raise InputError(f"observed needs an entry for each of the {n} nodes, but has shape {values.shape}")
        logs, cases = channel.evidence(values)
    if likelihood is not None:
        with np.errstate(divide="ignore"):
            logs = logs.take(cases, axis=1) + np.log(_checked_likelihood(graph, likelihood, groups)).T
        cases = np.arange(n)
    if (impossible := np.isneginf(logs.max(axis=0))).any():
        _refuse(graph, impossible[cases], "what is known of node {} rules out every class")
    return Evidence.from_logs(logs, cases)


def _checked_likelihood(graph: Graph, likelihood: Any, groups: int) -> np.ndarray:
    values = _in_node_order(graph, likelihood, "likelihood")
    if values.shape != (graph.n_nodes, groups):
        raise InputError(
            f"likelihood needs a row for each of the {graph.n_nodes} nodes and a column for each of the {groups} "
            f"classes, but has shape {values.shape}"
        )
    if values.dtype.kind not in "biuf":
        raise InputError("likelihood must hold numbers")
    _refuse(graph, ~np.isfinite(values).all(axis=1), "likelihood is NaN or infinite at node {}")
    _refuse(graph, (values < 0).any(axis=1), "likelihood is negative at node {}; give probabilities, not their logs")
    _refuse(graph, ~values.any(axis=1), "likelihood is 0 in every class at node {}; a row of ones says nothing")
    return values.astype(float, copy=False)


def _refuse(graph: Graph, at_fault: Any, message: str) -> None:
    if at_fault.any():
        raise InputError(message.format(repr(graph.nodes[at_fault].tolist()[0])))


def _in_node_order(graph: Graph, values: Any, what: str) -> np.ndarray:
    """A dict, a Series or a DataFrame is by node, and anything else follows `graph.nodes`."""
    if isinstance(values, pd.DataFrame):
        rows = by_node(graph, pd.Series(np.arange(len(values)), values.index), what).to_numpy(np.intp)
        values = values.to_numpy()[rows]
    elif isinstance(values, Mapping | pd.Series):
        values = by_node(graph, values, what).to_numpy()
    try:
        array = np.asarray(values)
        return np.array(array.tolist()) if array.dtype == object else array
    except ValueError:
        raise InputError(f"{what} has rows of different lengths") from None
