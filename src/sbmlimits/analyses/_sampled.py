"""What analyses on sampled graphs share: their seeds, their draws and their cost."""

from functools import lru_cache
from typing import Any

from sbmlimits.analyses._points import Identity, identity, model_and_side
from sbmlimits.analyses.base import Cost, Point
from sbmlimits.errors import InputError
from sbmlimits.fingerprint import digest
from sbmlimits.models import build_model, side_for
from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
lazy from sbmlimits.graphs.sampling import Sample, observe, sample_graph


def graph_identity(point: Point) -> Identity:
    """All that a graph depends on. Options are not part of it, so that they are compared on the same graphs."""
    return identity(point, ("seed", "model", *MODEL_PARAMETERS, "n", "replicate"))


def _seed(*parts: Any) -> int:
    return int(digest(*parts), 16)


def algorithm_seed(point: Point) -> int:
    return _seed("algorithm", graph_identity(point))


@lru_cache(maxsize=1)
def _graph(graph: Identity) -> Any:
    _graph.cache_clear()  # frees the last graph before the next is drawn
    return sample_graph(build_model(dict(graph)), dict(graph)["n"], _seed(graph))


def sample_at(point: Point) -> Sample:
    """The point's graph and labels. The labels' seed is the graph's, and the side information."""
    model, side = model_and_side(point)
    graph, truth = _graph(graph_identity(point))
    seed = _seed(graph_identity(point), identity(point, SIDE_PARAMETERS))
    return Sample(graph, truth, observe(truth, side_for(model.groups, side), seed), model, side)


def check_propagation(point: Point) -> None:
    """Refuse a point whose graph cannot be drawn, or on which belief propagation cannot run."""
    model, _ = model_and_side(point)
    if model.degree is None:
        raise InputError("drawing a graph needs 'degree', its mean degree")
    model.class_counts(point["n"])


def propagation_cost(point: Point) -> Cost:
    """Of drawing the point's graph and running belief propagation on it."""
    model = build_model(point)
    n, edges = point["n"], model.expected_edges(point["n"])
    width = 1 if model.groups == 2 and not point.get("degree_corrected") else model.groups
    seconds = 5e-3 + (edges + n) * (5e-8 + 3e-9 * width * point.get("iterations", 60))
    memory = edges * (24 + 16 * width) + n * (60 + 40 * model.groups)
    return Cost(seconds, memory / 1e6, max(1, int(edges / 5e5)))
