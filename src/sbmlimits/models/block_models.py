"""Block models."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbmlimits.errors import InputError
from sbmlimits.models.degrees import PowerLaw
from sbmlimits.models.side import SideInfo, side_for
from sbmlimits.parameters import MAX_GROUPS, MODEL_PARAMETERS, checked, checked_groups, checked_or_none

MAX_EDGES = 10**9  # both directions of every edge are numbered in 32 bits


class Model:
    """Classes of relative `sizes`, joined with probability `affinity[r, s]` / n.

    `degree` is the mean degree (directed: the mean out-degree), or None for the Gaussian limit of unbounded degree.
    With `degree_exponent`, each node's expected degree is scaled by a power-law weight of mean 1.
    """

    groups: int = 2
    degree: float | None
    directed: bool = False
    degree_exponent: float | None = None

    @property
    def sizes(self) -> np.ndarray:
        """The share of nodes in each class."""
        return np.array([1 / self.groups] * self.groups)

    @property
    def affinity(self) -> np.ndarray:
        """c_rs, n times the probability of an edge from class r to class s."""
        if self.degree is None:
            raise InputError("this needs a model with a degree; without one it is the limit of unbounded degree")
        return self._affinity(self.degree)

    def _affinity(self, degree: float) -> np.ndarray:
        raise NotImplementedError

    def class_counts(self, n: int) -> np.ndarray:
        """How many of n nodes each class gets, or an InputError if no such graph can be drawn."""
        largest = self.affinity.max()
        if largest > n:
            raise InputError(
                f"n = {n} is too small for this model: an edge would have probability {largest / n:.3g}. "
                f"Use n of at least {math.ceil(largest)}, or a lower degree"
            )
        if self.expected_edges(n) > MAX_EDGES:
            raise InputError(f"n and degree give {self.expected_edges(n):.3g} edges; the limit is {MAX_EDGES:.0e}")
        counts = np.diff(np.rint(np.cumsum(self.sizes) * n).astype(np.int64), prepend=0)
        if counts.min() == 0:
            raise InputError(f"n = {n} is too small for this model: class {counts.argmin()} would be empty")
        return counts

    def couplings(self) -> list[np.ndarray]:
        """For each kind of neighbour, the rate at which class r (row) has one of class s: both, out, or in.

        Directions say nothing if the affinity is symmetric, and then only double the neighbours.
        """
        affinity = self.affinity
        if not self.directed:
            return [affinity]
        return [2 * affinity] if np.allclose(affinity, affinity.T, rtol=1e-9, atol=0) else [affinity, affinity.T]

    def class_degrees(self) -> np.ndarray:
        """Each class's expected neighbours, a column for each kind. Unbounded degrees count as equal."""
        if self.degree is None:
            return np.ones((self.groups, 1))
        return np.column_stack([coupling @ self.sizes for coupling in self.couplings()])

    @property
    def has_equal_degrees(self) -> bool:
        """Whether all classes expect as many neighbours, so that a node's degree says nothing of its class."""
        degrees = self.class_degrees()
        return bool(np.ptp(degrees, axis=0).max() <= 1e-9 * degrees.max())

    @property
    def is_planted(self) -> bool:
        """Whether all classes are alike: of one size, with one affinity inside and one between."""
        between = self.affinity[~np.eye(self.groups, dtype=bool)]
        alike = (self.sizes, self.affinity.diagonal(), between)
        return all(np.allclose(values, values[:1], rtol=1e-12, atol=0) for values in alike)

    def weight_law(self, n: float | None) -> PowerLaw | None:
        """The law of the weights in a graph of n nodes, if degrees are heavy-tailed."""
        if self.degree_exponent is None or self.degree is None:
            return None
        return PowerLaw.of_graph(self.degree_exponent, self.degree, n)

    def gaussian_limit(self) -> tuple[float, float]:
        """The offset and the gain of the recursion at unbounded degree."""
        raise InputError("only the symmetric, the hidden and the unequal model have a limit of unbounded degree")

    def overlap(self, error: float) -> float:
        """1 - error / (the error of always naming the largest class): 0 for guessing, and 1 for no mistake."""
        return 1 - error / (1 - max(self.sizes.tolist())) if self.groups > 1 else 1.0

    def has_unnamed_classes(self, side: SideInfo | None) -> bool:
        """Whether some classes can be told apart only by breaking a symmetry, and so only up to a swap."""
        return has_twins(side_for(self.groups, side).profiles(), self.class_degrees())

    def families(self, side: SideInfo | None) -> np.ndarray:
        """A number for each class, shared by those that look alike however far one walks (colour refinement)."""
        looks, count = side_for(self.groups, side).profiles(), 0
        couplings = [coupling / coupling.max() for coupling in self.couplings()] if self.degree else []
        while (found := np.unique(looks.round(9), axis=0, return_inverse=True)[1].ravel()).max() >= count:
            count = int(found.max()) + 1
            shares = np.eye(count)[found] * self.sizes[:, None]
            looks = np.column_stack([found, *(coupling @ shares for coupling in couplings)])
        return found

    def within_sides(self) -> Model:
        """What is left to find once a two-mode model's sides are known, as they are from any connected graph."""
        return self

    def kesten_stigum(self, n: int | None = None) -> float:
        """Above 1, the trivial fixed point is unstable, and the graph alone reveals the classes.

        It is lambda_2^2 / lambda_1 for the eigenvalues of c_rs sizes_s, summed over out- and in-neighbours. Heavy tails
        multiply it by <w^2> of the weights, whose cut-off depends on `n`; without `n`, it is the limit of large graphs.
        """
        if self.groups == 1:
            return 0.0
        if self.degree is None:
            return (
                self.gaussian_limit()[1] / (2 * self.groups) * (1 if self.groups > 2 else 4 * float(self.sizes.prod()))
            )
        roots, tail = np.sqrt(self.sizes), self.weight_law(checked_or_none("n", n))
        matrices = [coupling * np.outer(roots, roots) for coupling in self.couplings()]
        ratio = kesten_stigum_ratio(matrices[0]) if len(matrices) == 1 else _growth_of_covariance(matrices)
        return float(ratio * (tail.second_moment if tail and ratio > 1e-20 else 1))

    def expected_edges(self, n: int) -> float:
        """n times the degree, halved if undirected."""
        return n * float(self.sizes @ self.affinity @ self.sizes) / (1 if self.directed else 2)

    def __repr__(self) -> str:
        given = (f"{name.lstrip('_')}={np.asarray(value).tolist()}" for name, value in vars(self).items())
        return f"{type(self).__name__}({', '.join(given)})"


def checked_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"model must be a block model such as Symmetric(mu, degree), not {type(model).__name__}")
    return model


def kesten_stigum_ratio(matrix: np.ndarray) -> float:
    """lambda_2^2 / lambda_1 of a symmetric matrix, such as c_rs sqrt(sizes_r sizes_s)."""
    second, first = np.sort(np.abs(np.linalg.eigvalsh(matrix)))[-2:]
    return float(second**2 / first)


def has_twins(profiles: np.ndarray, degrees: np.ndarray) -> bool:
    """Whether two classes look alike from a node's own observation and degree, so that only chance can part them."""
    looks = np.column_stack([profiles, degrees / (degrees.max() or 1)])
    return len({tuple(row) for row in looks.round(4).tolist()}) < len(looks)


def _growth_of_covariance(matrices: list[np.ndarray]) -> float:
    """The leading eigenvalue of Q -> sum_k M_k Q M_k^T / lambda_1(M_k), apart from the direction of the degrees."""
    left, values, right = np.linalg.svd(matrices[0])
    rest = matrices[0] - values[0] * np.outer(left[:, 0], right[0])
    covariance, growth = np.eye(len(rest)), 0.0
    for _ in range(300):
        covariance = (rest @ covariance @ rest.T + rest.T @ covariance @ rest) / values[0] + growth * covariance
        growth = float(np.linalg.norm(covariance)) - growth  # the shift keeps the iteration from swinging
        covariance /= np.linalg.norm(covariance) or 1
    return max(growth, 0.0)


def _positive_root(linear: float, constant: float) -> float:
    """The x >= 0 with x^2 + linear x = constant, in the form that does not cancel."""
    root = math.sqrt(linear**2 + 4 * constant)
    return 2 * constant / (linear + root) if linear > 0 else (root - linear) / 2


class Symmetric(Model):
    """q equal classes, with the affinity a inside and b between: a = b + mu sqrt(b), degree = (a + (q - 1) b) / q.

    Parameters
    ----------
    mu
        The signal; negative for classes that avoid themselves. The Kesten-Stigum ratio tends to (mu / groups)^2.
    degree
        The mean degree; None for the limit of unbounded degree.
    groups
        The number of classes.

    Examples
    --------
    >>> sl.Symmetric(mu=2, degree=6).affinity.round(2).tolist()
    [[8.0, 4.0], [4.0, 8.0]]
    """

    def __init__(self, mu: float, degree: float | None = None, groups: int = 2) -> None:
        self.mu: float = checked("mu", mu)
        self.degree = checked_or_none("degree", degree)
        self.groups = 2 if groups == 2 else checked_groups(groups)
        if self.mu < 0 and self.degree is not None and self.degree * (1 + 1e-12) < self.mu**2 * (1 - 1 / self.groups):
            least = self.mu**2 * (1 - 1 / self.groups)
            raise InputError(
                f"mu = {self.mu:g} needs a degree of at least {least:g}, or the affinity inside is negative"
            )

    def gaussian_limit(self) -> tuple[float, float]:
        return 0.0, 2 * self.mu**2 / self.groups

    def _affinity(self, degree: float) -> np.ndarray:
        root_b = _positive_root(self.mu / self.groups, degree)
        return np.maximum(root_b**2 + self.mu * root_b * np.eye(self.groups), 0)


class Unequal(Model):
    """Two classes of unequal size and equal expected degree (Caltagirone, Lelarge and Miolane).

    c_rs = degree (1 + l v_r v_s), with l = sqrt(snr / degree) and v the class indicator, centred and of unit variance.

    Parameters
    ----------
    snr
        The Kesten-Stigum ratio, at most the degree.
    fraction
        The share of nodes in class 1.
    degree
        The mean degree; None for the limit of unbounded degree.

    Examples
    --------
    >>> round(sl.Unequal(snr=0.8, fraction=0.1, degree=50).kesten_stigum(), 6)
    0.8
    """

    def __init__(self, snr: float, fraction: float, degree: float | None = None) -> None:
        self.snr: float = checked("snr", snr)
        self.fraction: float = checked("fraction", fraction)
        self.degree = checked_or_none("degree", degree)
        if self.snr > (self.degree or math.inf):
            raise InputError(f"snr can be at most the degree, {self.degree:g}, not {self.snr:g}")

    @property
    def sizes(self) -> np.ndarray:
        return np.array([1 - self.fraction, self.fraction])

    def gaussian_limit(self) -> tuple[float, float]:
        return 0.0, self.snr / (self.fraction * (1 - self.fraction))

    def _affinity(self, degree: float) -> np.ndarray:
        indicator = (np.arange(2) - self.fraction) / math.sqrt(self.fraction * (1 - self.fraction))
        return np.maximum(degree + math.sqrt(self.snr * degree) * np.outer(indicator, indicator), 0)


class Hidden(Model):
    """One community (class 1) of K = fraction n nodes, with c = [[nq, nq], [nq, np]].

    lambda = K^2 (p - q)^2 / ((n - K) q), and degree = nq + fraction^2 (np - nq).

    Parameters
    ----------
    lambda_, fraction
        The signal, and the community's share of the nodes.
    degree
        The mean degree; None for the limit of unbounded degree.

    Examples
    --------
    >>> sl.Hidden(lambda_=0.3, fraction=0.01).sizes.tolist()
    [0.99, 0.01]
    """

    def __init__(self, lambda_: float, fraction: float, degree: float | None = None) -> None:
        self.lambda_: float = checked("lambda", lambda_)
        self.fraction: float = checked("fraction", fraction)
        self.degree = checked_or_none("degree", degree)

    @property
    def sizes(self) -> np.ndarray:
        return np.array([1 - self.fraction, self.fraction])

    def gaussian_limit(self) -> tuple[float, float]:
        offset = self.lambda_ * (1 - self.fraction)
        return offset, offset * (1 - self.fraction) / self.fraction

    def _affinity(self, degree: float) -> np.ndarray:
        signal = math.sqrt(self.lambda_ * (1 - self.fraction))
        root_nq = _positive_root(self.fraction * signal, degree)
        return root_nq**2 + np.diag([0, signal * root_nq / self.fraction])


class Planted(Model):
    """The planted partition: equal classes, with one affinity inside and one between.

    Parameters
    ----------
    groups, c
        The number of classes, and the share of all edges that lie inside them; 0 is planted colouring.
    degree, directed
        The mean degree or, if directed, the mean out-degree.
    degree_exponent
        Above 2: each node's expected degree is scaled by a power-law weight with this exponent.

    Examples
    --------
    >>> round(sl.Planted(groups=5, c=0, degree=16).kesten_stigum(), 6)
    1.0
    """

    def __init__(
        self, groups: int, c: float, degree: float, directed: bool = False, degree_exponent: float | None = None
    ) -> None:
        self.groups = checked_groups(groups)
        self.c: float = checked("c", c)
        self.degree = checked("degree", degree)
        self.directed = checked("directed", directed)
        self.degree_exponent = checked_or_none("degree_exponent", degree_exponent)

    def _affinity(self, degree: float) -> np.ndarray:
        affinity = np.full((self.groups, self.groups), degree * self.groups * (1 - self.c) / (self.groups - 1))
        np.fill_diagonal(affinity, degree * self.groups * self.c)
        return affinity


class Bipartite(Planted):
    """A planted partition on two sides: even classes join only odd ones, a share `c` of edges joining 2k to 2k + 1.

    Parameters
    ----------
    groups, c, degree, directed, degree_exponent
        As in `Planted`; `groups` is even, and at least 4.

    Examples
    --------
    >>> sl.Bipartite(groups=4, c=0.75, degree=1).affinity[0].tolist()
    [0.0, 3.0, 0.0, 1.0]
    """

    def _affinity(self, degree: float) -> np.ndarray:
        if self.groups % 2 or self.groups < 4:
            raise InputError(f"a bipartite model needs an even number of groups, at least 4, not {self.groups}")
        pairs = Planted(self.groups // 2, self.c, 2 * degree).affinity
        return np.kron(pairs, 1 - np.eye(2))

    def within_sides(self) -> Model:
        assert self.degree is not None
        return Planted(self.groups // 2, self.c, self.degree, self.directed, self.degree_exponent)


class BlockModel(Model):
    """Any block model.

    Parameters
    ----------
    sizes, affinity
        The classes' shares of the nodes, and c_rs: n times the probability of an edge from class r to class s.
    degree
        If given, the affinity is rescaled to this mean degree.
    directed, degree_exponent
        As in `Planted`.

    Examples
    --------
    >>> sl.BlockModel([0.25, 0.75], [[16, 4], [4, 8]]).degree
    7.0
    """

    def __init__(
        self,
        sizes: ArrayLike,
        affinity: ArrayLike,
        degree: float | None = None,
        directed: bool = False,
        degree_exponent: float | None = None,
    ) -> None:
        shares, matrix = np.array(checked("sizes", sizes)), np.array(checked("affinity", affinity))
        self.groups = len(shares)
        self.directed = checked("directed", directed)
        self.degree_exponent = checked_or_none("degree_exponent", degree_exponent)
        if self.groups > MAX_GROUPS:
            raise InputError(f"sizes has {self.groups} classes; the limit is {MAX_GROUPS}")
        if abs(shares.sum() - 1) > 1e-6:
            raise InputError(f"sizes are shares and must sum to 1, not {shares.sum():.7g}")
        if matrix.shape != (self.groups, self.groups):
            rows, columns = matrix.shape
            raise InputError(f"affinity must be {self.groups} by {self.groups} to match sizes, not {rows} by {columns}")
        if not self.directed and not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
            raise InputError("affinity must be symmetric, unless the model is directed")
        if not matrix.any():
            raise InputError("affinity is all zeros, so the model has no edges")
        self._sizes = shares / shares.sum()
        self._matrix = matrix
        self.degree = checked("degree", self._sizes @ matrix @ self._sizes if degree is None else degree)

    @property
    def sizes(self) -> np.ndarray:
        return self._sizes.copy()

    def _affinity(self, degree: float) -> np.ndarray:
        return self._matrix * (degree / (self._sizes @ self._matrix @ self._sizes))


# The class, then its required and its optional parameters, in the order of the constructor.
MODELS: dict[str, tuple[type[Model], tuple[str, ...], tuple[str, ...]]] = {
    "symmetric": (Symmetric, ("mu",), ("degree", "groups")),
    "hidden": (Hidden, ("lambda", "fraction"), ("degree",)),
    "unequal": (Unequal, ("snr", "fraction"), ("degree",)),
    "planted": (Planted, ("groups", "c", "degree"), ("directed", "degree_exponent")),
    "bipartite": (Bipartite, ("groups", "c", "degree"), ("directed", "degree_exponent")),
    "blocks": (BlockModel, ("sizes", "affinity"), ("degree", "directed", "degree_exponent")),
}


def build_model(values: Mapping[str, Any]) -> Model:
    """The model that the config's or the command line's parameters describe."""
    kind = values["model"]
    model_class, required, optional = MODELS[kind]
    given = {name: values[name] for name in MODEL_PARAMETERS if values.get(name) is not None}
    for name in required:
        if name not in given:
            raise InputError(f"the {kind} model needs {name}")
    for name, value in given.items():
        if name not in required + optional and value is not False:
            raise InputError(f"the {kind} model takes no {name}; its parameters are {', '.join(required + optional)}")
    return model_class(*(given[name] for name in required), **{name: given[name] for name in optional if name in given})
