"""What the description length can detect (Peixoto 2013), before any graph is drawn. Everything is in nats."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from sbmlimits.models import Model
from sbmlimits.models.degrees import PowerLaw
from sbmlimits.parameters import Parameter, checked, checked_or_none
from sbmlimits.theory.roots import root

_GROUPS = Parameter("groups", "integer", "number of planted groups", low=2)  # no matrix is built, so there is no limit
_EDGES = Parameter("edges", "number", "number of edges")


@dataclass(frozen=True)
class Detectability:
    """Whether a model's own classes describe its graphs in fewer nats than a single block does."""

    information: float  # I, between 0 and ln B
    degree_needed: float  # the mean degree above which they do, for E >> B^2; infinite if I = 0
    detectable: bool  # given n, whether sigma_b < 0; otherwise whether the degree is above degree_needed
    sigma_b_per_edge: float | None  # the predicted sigma_b / E, given n


def detectability(model: Model, degree_corrected: bool = False, n: int | None = None) -> Detectability:
    """The bound for any prescribed block structure: sigma_b = E h(B(B+1) / 2E) + N ln B - E I, less the same at B = 1.

    I = sum m_rs ln(m_rs / (w_r w_s)), where m_rs is the share of edge ends between classes r and s and w_r the share of
    nodes in r. With degree correction, w_r is the share of edge ends at r. For E >> B^2, sigma_b < 0 once the mean
    degree passes 2 ln B / I. If directed, that is ln B / I, and B^2 replaces B(B+1) / 2.

    Parameters
    ----------
    model, degree_corrected
        Any model with a degree, and whether the description takes the degrees as given.
    n
        The number of nodes; without it, the limit E >> B^2.

    Returns
    -------
    Detectability

    Examples
    --------
    >>> sl.detectability(sl.Planted(10, 0.7, 6)).detectable
    True
    """
    shares = np.outer(model.sizes, model.sizes)
    ends = shares * model.affinity
    degree = float(ends.sum())
    ends /= degree
    expected = np.outer(ends.sum(axis=1), ends.sum(axis=0)) if checked("degree_corrected", degree_corrected) else shares
    information = float(rel_entr(ends, expected).sum())
    if information < 1e-14:  # rounding, in a model without structure
        information = 0.0
    needed = _ends_per_edge(model.directed) * math.log(model.groups) / information if information else math.inf
    if n is None:
        return Detectability(information, needed, degree > needed, None)
    n = checked("n", n)
    edges = model.expected_edges(n)
    matrix = _h(_cells(model.groups, model.directed) / edges) - _h(1 / edges)
    per_edge = matrix + n * math.log(model.groups) / edges - information
    return Detectability(information, needed, per_edge < 0, per_edge)


def c_mdl(groups: int, degree: float, directed: bool = False) -> float | None:
    """The share of edges inside groups above which a planted partition is detectable, or None if none is enough.

    It is the root above 1/B of c ln(Bc) + (1-c) ln(B(1-c) / (B-1)) = 2 ln B / <k> (directed: ln B / <k>).

    Parameters
    ----------
    groups, degree, directed
        As in `Planted`.

    Returns
    -------
    float or None

    Examples
    --------
    >>> round(sl.c_mdl(groups=10, degree=6), 3)
    0.606
    """
    groups, degree, ends = _GROUPS.check(groups), checked("degree", degree), _ends_per_edge(directed)
    if degree <= ends:
        return None

    def surplus(c: float) -> float:
        return rel_entr(c, 1 / groups) + rel_entr(1 - c, 1 - 1 / groups) - ends * math.log(groups) / degree

    return root(surplus, 1 / groups, 1) if surplus(1) > 0 else 1.0


def c_ks(
    groups: int, degree: float, directed: bool = False, degree_exponent: float | None = None, n: int | None = None
) -> float:
    """The Kesten-Stigum threshold of the planted partition, (1 + (B-1) / sqrt(<k>)) / B. Above 1, it is out of reach.

    Parameters
    ----------
    groups, degree, directed
        As in `Planted`. A directed graph's node has 2 <k> neighbours, each as informative as an undirected one.
    degree_exponent, n
        Heavy tails multiply <k> by the weights' <w^2>, whose cut-off depends on n; without n, there is none.

    Returns
    -------
    float
        The share of edges inside groups.

    Examples
    --------
    >>> sl.c_ks(groups=2, degree=4)
    0.75
    """
    groups, neighbours = _GROUPS.check(groups), checked("degree", degree) * 2 / _ends_per_edge(directed)
    if degree_exponent is not None:
        tail = PowerLaw.of_graph(checked("degree_exponent", degree_exponent), degree, checked_or_none("n", n))
        neighbours *= tail.second_moment
    return (1 + (groups - 1) / math.sqrt(neighbours)) / groups


def b_max(n: int, edges: float, directed: bool = False) -> float | None:
    """The most blocks that can be detected, a real number, or None if E <= N.

    It minimises E h(B(B+1) / 2E) - (E - N) ln B (directed: h(B^2 / E)), and is at least 1.

    Parameters
    ----------
    n, edges, directed
        N, E, and whether the edges have directions.

    Returns
    -------
    float or None

    Examples
    --------
    >>> round(sl.b_max(10_000, 50_000))
    157
    """
    n, edges, directed = checked("n", n), _EDGES.check(edges), checked("directed", directed)
    if edges <= n:
        return None

    def slope(groups: float) -> float:
        """B times the derivative in B."""
        growth = 2 * groups if directed else groups + 0.5
        return groups * growth * math.log1p(edges / _cells(groups, directed)) - (edges - n)

    return root(slope, 1, 2 * math.sqrt(edges)) if slope(1) < 0 else 1.0


def _ends_per_edge(directed: bool) -> int:
    """<k> N / E."""
    return 1 if checked("directed", directed) else 2


def _cells(groups: float, directed: bool) -> float:
    """The free entries of the block matrix."""
    return groups**2 if directed else groups * (groups + 1) / 2


def _h(x: float) -> float:
    return (1 + x) * math.log1p(x) - x * math.log(x)
