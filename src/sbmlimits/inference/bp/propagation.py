"""Belief propagation with side information, for a block model whose parameters are known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.bp.evidence import Evidence, observed_evidence
from sbmlimits.inference.bp.search import UNDAMPED_ITERATIONS, Search, pushed
from sbmlimits.inference.bp.slices import Slices, slices_of
from sbmlimits.inference.bp.state import MessageState
from sbmlimits.io.convert import as_graph
from sbmlimits.models import SideInfo
from sbmlimits.models.block_models import Model, checked_model, has_twins
from sbmlimits.parameters import checked, checked_or_none

MAX_ITERATIONS = 1000


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What belief propagation ends with.

    Attributes
    ----------
    posterior
        The probability that node `nodes[i]` is in class s, at [i, s].
    converged
        Whether these beliefs have stopped changing.
    iterations
        How many were run, from all starts together.
    nodes
        The graph's node ids.
    free_energy
        The Bethe free energy per node, in nats; lower is better. It estimates -ln P(graph, observations) / n up to a
        constant, and holds only once the beliefs have converged.
    """

    posterior: np.ndarray
    converged: bool
    iterations: int
    nodes: pd.Index
    free_energy: float


def belief_propagation(
    graph: Any,
    observed: ArrayLike | Mapping[Any, Any] | None,
    model: Model,
    side: SideInfo | None = None,
    iterations: int | None = None,
    seed: int = 0,
    field: bool = True,
    degree_corrected: bool | None = None,
    callback: Callable[[int, np.ndarray], object] | None = None,
    likelihood: ArrayLike | Mapping[Any, Any] | None = None,
) -> Beliefs:
    """Each node's posterior over the classes of `model`, given the graph and what is `observed` through `side`.

        b_is ~ sizes_s P(observed_i | s) exp(h_s) prod_j sum_r c_sr b_jr(without i),   h_s = -sum_r c_sr mean_j b_jr

    In a directed graph, an in-neighbour has c_rs in place of c_sr, and h has their sum.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `as_graph` takes.
    observed
        Each node's symbol, or its row of symbols and features; None without `side`. An array follows `graph.nodes`,
        and a dict, a Series or a DataFrame goes by node.
    model, side
        The block model, and the law of the observations in each class.
    iterations
        Run exactly this many synchronous iterations; iteration 0 is the side information alone. By default, run until
        the beliefs stop changing, and restart in search of a lower free energy if they do not suit the model.
    seed
        Breaks the symmetry between classes that neither the side information nor the degrees tell apart.
    field
        False puts `sizes` in place of the mean belief in h, and never restarts. That is the paper's algorithm, and
        exact on a tree.
    degree_corrected
        Take each node's degree as given. It then counts by its law in each class if the model has a `degree_exponent`,
        and otherwise says nothing. By default, True just for a model with a `degree_exponent`.
    callback
        Called with (t, posterior) for t = 0, 1, ...
    likelihood
        P(anything else known of the node | class), as nodes x classes, in any scale for each node. It goes by node as
        `observed` does, with columns in the order of the classes, and multiplies the side information.

    Returns
    -------
    Beliefs
        With `posterior`, `nodes`, `converged`, `iterations` and `free_energy`.

    Examples
    --------
    >>> model, side = sl.Symmetric(mu=5, degree=10), sl.SideInfo.gaussian(1.0)
    >>> drawn = sl.sample(model, side, n=5000)
    >>> beliefs = sl.belief_propagation(drawn.graph, drawn.observed, model, side)
    >>> beliefs.converged, bool((beliefs.posterior.argmax(axis=1) != drawn.truth).mean() < 0.1)
    (True, True)

    A classifier's scores can stand in for side information. Here the middle of a path follows its ends:

    >>> path = sl.Graph.from_edges([0, 1], [1, 2], nodes=["a", "b", "c"])
    >>> scores = {"a": [0.9, 0.1], "b": [1, 1], "c": [0.9, 0.1]}
    >>> beliefs = sl.belief_propagation(path, None, sl.Planted(2, 0.75, 1), field=False, likelihood=scores)
    >>> beliefs.posterior[1].round(3).tolist()
    [0.845, 0.155]
    """
    graph, couplings = _as_modelled(as_graph(graph), model)
    evidence = observed_evidence(graph, observed, side, model.groups, likelihood)
    iterations, rng = checked_or_none("iterations", iterations), np.random.default_rng([checked("seed", seed), 2])
    field, corrected = checked("field", field), checked_or_none("degree_corrected", degree_corrected)
    corrected = model.degree_exponent is not None if corrected is None else corrected
    slices, sizes, mass = slices_of(graph), model.sizes, model.sizes
    class_degrees = couplings.sum(axis=0) @ sizes
    if corrected and graph.n_edges:
        couplings, mass = _per_unit_degree(sizes, couplings, class_degrees, slices.mean_degree)

    messages = MessageState(slices, model.groups, corrected)
    messages.observe(evidence.table, evidence.cases)
    messages.assume(sizes, couplings[0])
    messages.start()
    if callback:
        callback(0, messages.posterior())
    if corrected and iterations != 0 and (by_degree := _degree_logs(model, slices, class_degrees)) is not None:
        # Degrees count from iteration 1 on. So far, a neighbour is known only to be at the end of an edge.
        guess = messages.posterior() * class_degrees + 1e-300
        guess /= guess.sum(axis=1, keepdims=True)
        evidence = Evidence.from_logs(evidence.logs() + by_degree, np.arange(slices.n))
        messages.observe(evidence.table, evidence.cases)
    else:
        guess = None
    if iterations != 0 and has_twins(evidence.profiles(), (couplings @ mass).T):
        guess = pushed(messages.posterior() if guess is None else guess, rng)
    if guess is not None:
        messages.start(guess)
    t = 0

    def after_step() -> None:
        nonlocal t
        t += 1
        if callback:
            callback(t, messages.posterior())

    def detectable() -> bool:
        return slices.n > 1 and model.kesten_stigum(slices.n) > 1

    if iterations is None and field:
        run = Search(messages, sizes, mass, couplings[0], evidence, rng, MAX_ITERATIONS, after_step, detectable).best()
        return Beliefs(run.posterior, run.converged, t, graph.nodes, run.free_energy - evidence.log_scale)
    fixed_mass = None if field else mass
    while t < iterations - 1 if iterations is not None else t < MAX_ITERATIONS and not messages.converged:
        messages.step(fixed_mass, 0.5 if iterations is None and t >= UNDAMPED_ITERATIONS else 0.0)
        after_step()
    if iterations:  # the last one also measures, and the posterior then takes the messages' memory
        free_energy = messages.measure(fixed_mass)[0]
        messages.stop()
        after_step()
        posterior, converged = messages.posterior(), messages.converged
    else:
        posterior, converged = messages.posterior(), messages.converged
        free_energy = messages.measure(fixed_mass)[0]
    return Beliefs(posterior, converged, t, graph.nodes, free_energy - evidence.log_scale)


def _as_modelled(graph: Graph, model: Model) -> tuple[Graph, np.ndarray]:
    """The graph, without directions where those say nothing, and the affinity for each kind of neighbour."""
    couplings = np.array(checked_model(model).couplings())
    if graph.directed and not model.directed:
        raise InputError("the graph is directed and the model is not; pass graph.undirected(), or a symmetric matrix")
    if model.directed and not graph.directed and graph.n_edges:
        raise InputError("the model is directed and the graph is not")
    if len(couplings) == 1:
        return graph.undirected(), couplings
    return graph if graph.directed else graph.changed(directed=True), couplings


def _per_unit_degree(
    sizes: np.ndarray, couplings: np.ndarray, degrees: np.ndarray, mean_degree: float
) -> tuple[np.ndarray, np.ndarray]:
    """The couplings between two nodes of the graph's mean degree, and each class's share of the edges' ends."""
    scale = np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0)
    return couplings * np.outer(scale, scale) * (sizes @ degrees) * mean_degree, sizes * degrees / (sizes @ degrees)


def _degree_logs(model: Model, slices: Slices, class_degrees: np.ndarray) -> np.ndarray | None:
    """ln P(degree | class) as classes x nodes, if degrees are heavy-tailed and differ between the classes."""
    law = model.weight_law(slices.n)
    if law is None or not slices.mean_degree or np.allclose(class_degrees, class_degrees[0], rtol=1e-9, atol=0):
        return None
    occurs = np.bincount(slices.node_degrees) > 0
    table = np.array([law.log_degree_law(np.flatnonzero(occurs), mean) for mean in class_degrees.tolist()])
    return table.take((np.cumsum(occurs) - 1)[slices.node_degrees], axis=1)
