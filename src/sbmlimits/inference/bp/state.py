"""The state of belief propagation on one graph, advanced one synchronous iteration at a time."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from sbmlimits.compiled import kernel
from sbmlimits.errors import InputError
from sbmlimits.inference.bp import _kernels
from sbmlimits.inference.bp._kernels import LEAST_AFFINITY, MASS, RANGE, SCRATCH_ROWS, SHARE
from sbmlimits.inference.bp.slices import Slices
from sbmlimits.simd import LANES, TILE, aligned_zeros
from sbmlimits.threads import in_stretches, thread_count

_BITS = 1 / math.log(2)
_LANES = np.uint32(LANES)  # unsigned indices spare numba its test for negative ones
_NO_PAIRS, _NO_ENERGY = np.zeros((0, 0, LANES)), np.zeros((0, LANES))


class MessageState:
    """Beliefs b_is proportional to sizes_s P(symbol_i | s) exp(weight_i field_s) prod_j m_ji,s.

    The weight is 1, or with degree correction the node's degree over the mean degree. Call `observe`, `assume` and
    `start`, then `step` as often as needed; the first two may be called again between steps. Each step leaves
    `shares` (the mean belief), `mass` (the mean weighted belief) and `change` (how far the beliefs moved, on average,
    relative to the prior's uncertainty).
    """

    def __init__(self, slices: Slices, groups: int, degree_corrected: bool, general: bool = False) -> None:
        self.slices, self.groups = slices, groups
        self._corrected = degree_corrected
        self._two = two = groups == 2 and not general
        self._collect = _kernels.collect_two if two else _kernels.collect
        self._believe = _kernels.believe_two if two else _kernels.believe
        width, positions = 1 if two else groups, slices.count * LANES
        _refuse_if_too_large(8 * width * (slices.rows * LANES + positions) + 16 * groups * positions, groups)
        self._messages = [aligned_zeros((slices.rows, width, LANES)) for _ in range(2)]
        padded = 1 if two else -(-groups // TILE) * TILE
        self._beliefs = [aligned_zeros((positions, padded)) for _ in range(2)]
        self._evidence, self._side = (aligned_zeros((slices.count, groups, LANES)) for _ in range(2))
        mean_degree = slices.mean_degree
        self._weights = slices.arranged(slices.node_degrees if degree_corrected and mean_degree else 1.0)
        self._weights /= mean_degree if degree_corrected and mean_degree else 1
        self._tolerance = max(1e-5, 1e-6 * math.sqrt(mean_degree))  # rounding errors add up over a node's edges
        threads = min(thread_count(), len(slices.parts))
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self._shares = [range(thread, len(slices.parts), threads) for thread in range(threads)]
        self._scratch = aligned_zeros((threads, SCRATCH_ROWS * max(padded, groups), LANES))
        self._sums = aligned_zeros((len(slices.parts), 3, groups, LANES), np.float64)
        self._kinds = list(zip(slices.starts, slices.degrees, strict=True))

    def observe(self, likelihood: np.ndarray, symbols: np.ndarray, nodes: np.ndarray | None = None) -> None:
        """Give `nodes` (default: all) their `symbols`, where likelihood[s, m] = P(symbol m | class s)."""
        with np.errstate(divide="ignore", invalid="ignore"):
            table = np.log2(likelihood / likelihood.max(axis=0)).astype(np.float32)
        positions = self.slices.position if nodes is None else self.slices.position[nodes]
        _place(table, symbols.astype(np.intp, copy=False), positions, self._side)

    def assume(self, sizes: np.ndarray, affinity: np.ndarray) -> None:
        """Set the model. The affinity is symmetric unless the graph is directed."""
        couplings = np.array([affinity, affinity.T][: len(self.slices.starts)], order="C")
        self._prior, self._coupling, self._scale = np.log2(sizes), couplings.sum(axis=0) * _BITS, affinity.max() or 1
        self._affinities = list(np.maximum(couplings / self._scale, LEAST_AFFINITY).astype(np.float32))
        between = self._affinities[0][~np.eye(self.groups, dtype=bool)]
        self._planted = bool((between == between[:1]).all())
        self._uncertainty = float(1 - sizes @ sizes) or 1

    def start(self, guess: np.ndarray | None = None) -> None:
        """Iteration 0: side information alone. Nodes first send the beliefs in `guess` instead, if it is given."""

        def silence(part: slice) -> None:
            for messages in self._messages:
                messages[part] = 1

        in_stretches(silence, self.slices.rows)
        self._sent_with, self._was_planted = list(np.ones_like(self._affinities)), True
        self._field = np.zeros(self.groups)
        self._evidence.fill(0)
        self._beliefs[0].fill(1)
        self._update_beliefs()
        self.converged = False
        if guess is not None:
            filled, beliefs = len(self.slices.order), guess.take(self.slices.order, axis=0)
            np.maximum(beliefs, 2**-RANGE, out=beliefs)
            self.mass = np.einsum("i,is->s", self._weights[:filled], beliefs) / self.slices.n
            self._beliefs[0][:filled, : self.groups] = beliefs[:, 1:] / beliefs[:, :1] if self._two else beliefs
            self._beliefs[1][:] = self._beliefs[0]

    def step(self, mass: np.ndarray | None = None, damping: float = 0.0, count: bool = False) -> None:
        """One iteration, in the field -affinity @ mass. By default `mass` is the mean of the last weighted beliefs.

        `damping` is the share of the last log beliefs to keep. With `count`, `edge_counts[r, s]` becomes the expected
        number of edges from class r to class s, an undirected edge counting in both directions.
        """
        self._sweep(self.mass if mass is None else mass, damping, count, with_energy=False)

    def measure(self, mass: np.ndarray | None = None, count: bool = False) -> tuple[float, np.ndarray]:
        """Take a step. Returns the Bethe free energy per node in nats, and the mean belief of all nodes.

        -n F = sum_i ln Z_i - sum_edges ln Z_ij + n/2 mass . c . mass, where Z_i normalises node i's belief. Each
        node's largest likelihood counts as 1.
        """
        slices, mass = self.slices, self.mass if mass is None else mass
        over_edges = self._sweep(mass, 0.0, count, with_energy=True)
        sums = np.zeros((self.groups + 1, LANES))
        terms = (self._evidence, self._side, self._weights, self._prior, self._field)
        _kernels.sum_nodes(*terms, slices.arranged(1.0) if self._corrected else self._weights, self._scratch[0], sums)
        means, felt = sums.sum(axis=1) / slices.n, self._coupling @ mass
        left_out = slices.mean_degree / 2 * math.log2(self._scale) - felt.min()  # of the affinity, and of the field
        return -float(means[-1] + over_edges / (2 * slices.n) + mass @ felt / 2 + left_out) / _BITS, means[:-1]

    def stop(self) -> None:
        """Free all that only further steps need."""
        del self._messages, self._beliefs

    def _sweep(self, mass: np.ndarray, damping: float, count: bool, with_energy: bool) -> float:
        """On a small graph, each NumPy call here would add a hundredth to a plain step, so that makes none."""
        slices, (beliefs, earlier) = self.slices, self._beliefs
        _kernels.update_field(self._coupling, mass, damping, self._field)
        planted = self._planted and self._was_planted
        counts: dict[int, np.ndarray] = {}
        energies: dict[int, float] = {}
        if slices.hubs:
            copies = earlier.reshape(slices.count, LANES, -1)[: slices.hubs]
            copies[:] = copies[:, :1]

        def sweep(first: int, stop: int, scratch: np.ndarray) -> None:
            pairs = aligned_zeros((self.groups, self.groups, LANES), np.float64) if count else _NO_PAIRS
            energy = np.zeros((1, LANES)) if with_energy else _NO_ENERGY
            for kind, (starts, degrees) in enumerate(self._kinds):
                model = (self._sent_with[-1 - kind], self._affinities[kind], planted)
                state = (earlier, beliefs, self._messages[0], 1 - damping, 1.0 if kind else damping, self._evidence)
                tallies = (_NO_PAIRS if kind else pairs, energy) if count or with_energy else None
                self._collect(first, stop, starts, slices.neighbours, degrees, *model, *state, scratch, tallies)
            if first < slices.hubs:  # the first copy gathers the others' evidence
                shared = self._evidence[first : min(stop, slices.hubs)]
                total = shared.sum(axis=2, dtype=float)
                shared[:] = 0
                shared[:, :, 0] = total - (0 if self._two else total.max(axis=1, keepdims=True))
            if count:
                counts[first] = pairs.sum(axis=-1)
            if with_energy:
                energies[first] = energy.sum()

        self._update_beliefs(sweep)
        if count:
            one_way = sum(counts[first] for first, _ in slices.parts) * self._affinities[0]
            self.edge_counts = one_way if len(self._kinds) > 1 else (one_way + one_way.T) / 2
        self._messages.reverse()
        self._sent_with, self._was_planted = self._affinities, self._planted
        self.converged = self.change < self._tolerance * (1 - damping)
        return math.fsum(energies.values())

    def posterior(self, nodes: np.ndarray | None = None, with_side: bool = True) -> np.ndarray:
        """The beliefs of `nodes` (default: all) in double precision, with or without each node's own symbol."""
        positions = self.slices.position if nodes is None else self.slices.position[nodes]
        result = np.empty((len(positions), self.groups))
        terms = (self._evidence, self._side, with_side, self._weights, self._prior, self._field)

        def fill(part: slice) -> None:
            _log_beliefs(positions[part], *terms, result[part])
            _normalise(np.exp(result[part], out=result[part]))  # NumPy's exponential is vectorised

        in_stretches(fill, len(positions))
        return result

    @property
    def shares(self) -> np.ndarray:
        return self._means[SHARE] / self._means[SHARE].sum()

    def _update_beliefs(self, before: Callable[[int, int, np.ndarray], None] | None = None) -> None:
        """Overwrite the older beliefs, part by part, straight after `before(first, stop, scratch)` has it in cache."""
        terms = (self._evidence, self._side, self._weights, self._prior, self._field, *self._beliefs)

        def work(thread: int) -> None:
            scratch = self._scratch[thread]
            for part in self._shares[thread]:
                first, stop = self.slices.parts[part]
                if before:
                    before(first, stop, scratch)
                self._believe(first, stop, *terms, scratch, self._sums[part])

        if self._pool:
            list(self._pool.map(work, range(len(self._shares))))
        else:
            work(0)
        self._beliefs.reverse()
        self._means = np.empty((3, self.groups))
        self.change = _kernels.add_parts(self._sums, self.slices.n, self._means) / (2 * self._uncertainty)
        self.mass = self._means[MASS]


def _refuse_if_too_large(needed: int, groups: int) -> None:
    if needed > 2**28 and needed > (present := psutil.virtual_memory().total):
        raise InputError(
            f"belief propagation with {groups} classes on this graph needs {needed / 1e9:.1f} GB, "
            f"and this machine has {present / 1e9:.1f} GB"
        )


@kernel
def _place(table: np.ndarray, symbols: np.ndarray, positions: np.ndarray, side: np.ndarray) -> None:
    for node in range(len(positions)):
        block, lane, symbol = positions[node] // _LANES, positions[node] % _LANES, np.uint64(symbols[node])
        for s in range(len(table)):
            side[block, s, lane] = table[s, symbol]


@kernel
def _log_beliefs(
    positions: np.ndarray,
    evidence: np.ndarray,
    side: np.ndarray,
    with_side: bool,
    weights: np.ndarray,
    prior: np.ndarray,
    field: np.ndarray,
    result: np.ndarray,
) -> None:
    """In nats, with each node's largest as 0."""
    for node in range(len(positions)):
        p, largest = positions[node], -np.inf
        for s in range(len(field)):
            at = (p // _LANES, s, p % _LANES)
            logit = evidence[at] + weights[p] * field[s] + (side[at] if with_side else 0.0) + prior[s]
            result[node, s], largest = logit, max(largest, logit)
        for s in range(len(field)):
            result[node, s] = (result[node, s] - largest) * math.log(2)


@kernel
def _normalise(rows: np.ndarray) -> None:
    for node in range(len(rows)):
        total = 0.0
        for s in range(rows.shape[1]):
            total += rows[node, s]
        for s in range(rows.shape[1]):
            rows[node, s] /= total
