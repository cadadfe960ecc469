"""Graphs that users already hold in memory."""

from typing import Any

from sbmlimits.graphs.graph import Graph


def as_graph(graph: Any) -> Graph:
    """A Graph from a Graph or a SciPy sparse matrix."""
    if isinstance(graph, Graph):
        return graph
    pattern = graph != 0
    return Graph.from_edges(*pattern.nonzero(), graph.shape[0], directed=(pattern != pattern.T).nnz > 0)
