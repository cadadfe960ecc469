"""Density evolution for any block model, by population dynamics.

A pool of beliefs stands for their law. A neighbour with the belief psi sends m = c psi, and a node of class r hears it
at a rate in proportion to m_r. Drawing messages by that rate, and not by a stored true class, makes every new belief an
exact posterior whatever the pool's own noise. So the mean belief stays at the class sizes with no correction.

Several pools run independently, and their spread gives the standard error.
"""

import math
from functools import cache, cached_property
from itertools import cycle
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtri, xlogy

from sbmlimits.models import Model, SideInfo
from sbmlimits.simd import LANES
from sbmlimits.theory import _pools
from sbmlimits.theory.channel import information
from sbmlimits.theory.solver import PUSH, Outcome
from sbmlimits.threads import in_threads

RELATIVE_ERROR, ABSOLUTE_ERROR = 5e-3, 2e-4  # by default, the standard error is under the larger of these
MAX_ITERATIONS = 3000
POOLS, POOL_SIZE = 10, 16384
_SCOUTS = 3
_BIAS = 2.0  # at most, over the size of a pool
_MARGIN = 0.6  # stopping just at the target would favour runs whose spread is small by chance
_FEWEST_MEMBERS = 1024  # of a class
_DENSE = 30  # above this degree, the noise in a pool's mean message would add up over a node's neighbours
_BITS = 1 / math.log(2)


@cache
def _normals() -> np.ndarray:
    """The quantiles of the normal law, shuffled."""
    values = np.random.default_rng(0).permutation(ndtri((np.arange(2**16) + 0.5) / 2**16))
    return np.append(values, values[:LANES]).astype(np.float32) / np.float32(values.std())


class Pool:
    """One population: a column of `beliefs` for each member. `history` has each iteration's doubt and equivocation."""

    def __init__(self, solver: PopulationDynamics, seed: Any, beliefs: np.ndarray | None) -> None:
        self.solver, self.rng = solver, np.random.default_rng(seed)
        self.history: list[np.ndarray] = []
        self.symmetric = True
        groups, size = solver.groups, len(solver.weights)
        self.beliefs = np.empty((groups, size), np.float32) if beliefs is None else beliefs.copy()
        self._rates, self._logs = np.empty((2, groups, size * len(solver.couplings)), np.float32)
        self._orders = [self.rng.permutation(count).astype(np.int32) for count in solver.counts]
        self._pools = {
            count: np.zeros((len(solver.symbols) + 1, groups, count + LANES), np.float32) for count in solver.counts
        }
        self._scratch = np.empty_like(self.beliefs) if solver.heavy else self.beliefs

    def copy(self, seed: Any) -> Pool:
        twin = Pool(self.solver, seed, self.beliefs)
        twin.history, twin.symmetric = list(self.history), self.symmetric
        return twin

    def reveal(self, share: float) -> None:
        """Tell this share of members their class, drawn from their own belief."""
        self.symmetric = False
        told = np.flatnonzero(self.rng.random(self.beliefs.shape[1]) < share)
        cumulative = np.cumsum(self.beliefs[:, told], axis=0)
        classes = (self.rng.random(len(told)) * cumulative[-1] > cumulative).sum(axis=0)
        self.beliefs[:, told] = np.arange(len(self.beliefs))[:, None] == classes

    def step(self, hear: bool = True) -> None:
        """One iteration or, without `hear`, the side information alone."""
        solver, totals = self.solver, np.zeros(2)
        means, mixing = solver.gaussian_part(self.beliefs if hear else None)
        hear = hear and bool(solver.couplings)
        for kind, coupling in enumerate(solver.couplings if hear else ()):
            _pools.emit(
                self.beliefs, coupling, solver.alike, kind * len(solver.weights) // LANES, self._rates, self._logs
            )
        heard = self._rates * solver.message_weights if hear and not solver.alike else np.ones((1, 1))
        shift = np.log2(heard.sum(axis=1, dtype=float)) if hear and not solver.alike else np.zeros(solver.groups)
        for r, count in enumerate(solver.counts):
            pools, chosen, order = self._pools[count], np.zeros(count, np.int32), self._orders[r]
            for (matrix, table), pool in zip(solver.symbols, pools, strict=False):
                _pools.stratify(matrix[r], self.rng.random(), chosen)
                _pools.deal(table, chosen, order, np.zeros(solver.groups), pool)
            if hear:
                self._deal_messages(r, heard, shift, chosen, pools[-1])
            for laws, target in zip(solver.degree_laws, (self.beliefs, self._scratch), strict=False):
                sums, (law, by_degree) = np.zeros((2, LANES)), laws
                _pools.stratify(law[r] if hear else np.ones(1), self.rng.random(), chosen)
                terms = (by_degree[: hear * len(by_degree)], means[r], mixing, _normals())
                _pools.grow(pools, chosen, *terms, self._seed(), solver.starts[r] // LANES, target, sums)
            totals += sums.sum(axis=1) * solver.weights[solver.starts[r]]
        if self.symmetric and solver.symmetrise is not None:  # or rounding errors would grow, and name the classes
            self.beliefs[:] = solver.symmetrise @ self.beliefs
        self.history.append(totals / [1, _BITS])

    def _seed(self) -> np.uint64:
        return np.uint64(self.rng.bit_generator.random_raw())

    def _deal_messages(
        self, r: int, heard: np.ndarray, shift: np.ndarray, chosen: np.ndarray, pool: np.ndarray
    ) -> None:
        solver, size = self.solver, len(chosen)
        if solver.alike:
            _pools.deal_alike(self._rates, self._logs, self._orders[r], self._seed(), pool)
        else:
            _pools.stratify(heard[r], self.rng.random(), chosen)
            _pools.deal(self._logs, chosen, self._orders[r], shift, pool)
        if solver.degrees[r] > _DENSE:
            if solver.alike:
                own = (self._rates * self._logs).mean(dtype=float)
                exact = np.append(
                    own,
                    [(solver.groups * self._logs.mean(dtype=float) - own) / (solver.groups - 1)] * (solver.groups - 1),
                )
            else:
                exact = np.einsum("si,i->s", self._logs, heard[r], dtype=float) / 2 ** shift[r] - shift
            # Only for weak messages: a few decisive ones would move the mean, and mean nothing to the other members.
            weak = np.abs(pool).max(axis=1) < 2
            pool += (weak * (exact - pool[:, :size].mean(axis=1, dtype=float)))[:, None].astype(np.float32)

    def interaction(self) -> float:
        """E[g(psi c psi')] / 2 - sum_s pi_s E[g((c psi)_s)], with g(x) = x ln(x / d) - x + d."""
        solver, beliefs, weights = self.solver, self.beliefs.astype(float), self.solver.weights
        if not solver.couplings:
            overlap = solver.overlap(self.beliefs)
            return float(solver.signal * (np.square(overlap).sum() / 4 - np.sum(overlap * solver.prior_covariance) / 2))

        def g(x: np.ndarray) -> np.ndarray:
            return xlogy(x, x / solver.mean_degree) - x + solver.mean_degree

        total = 0.0
        for coupling in solver.model.couplings():
            sent, partner = coupling @ beliefs, self.rng.permutation(len(weights))
            turns = self.rng.permutation(np.arange(1, solver.groups))[: 15 * solver.alike]
            pairs = [g((np.roll(sent, turn, axis=0) * beliefs[:, partner]).sum(axis=0)) for turn in (0, *turns)]
            edges = (
                pairs[0]
                if len(pairs) == 1
                else (pairs[0] + (solver.groups - 1) * np.mean(pairs[1:], axis=0)) / solver.groups
            )
            total += np.average(edges, weights=weights * weights[partner]) / 2 - solver.sizes @ g(sent) @ weights
        return float(total)


class PopulationDynamics:
    """Classes that are all alike share one pool, of class 0. Otherwise each class has a stretch of it."""

    def __init__(
        self,
        model: Model,
        side: SideInfo,
        n: int | None,
        seed: int = 0,
        standard_error: float | None = None,
        pools: int = POOLS,
        size: int = POOL_SIZE,
    ) -> None:
        self.model, self.side, self.groups, self.sizes = model, side, model.groups, model.sizes
        self._n, self._target, self._pool_count = n, standard_error, pools
        self._seeds = np.random.SeedSequence([seed, 4])
        size = int(size * min(max(ABSOLUTE_ERROR / (standard_error or 1), 1), 64))
        self.entropy = float(-self.sizes @ np.log2(self.sizes))
        self.heavy = model.degree_exponent is not None
        couplings = model.couplings() if model.degree else []
        self.degrees = sum((coupling @ self.sizes for coupling in couplings), np.zeros(self.groups))
        self.mean_degree = float(self.sizes @ self.degrees)
        self.couplings = [
            (matrix / np.maximum(self.degrees, 1e-30)[:, None]).astype(np.float32) for matrix in couplings
        ]
        self.alike = bool(couplings) and self.groups > 1 and model.is_planted and side.is_symmetric
        shares = np.ones(1) if self.alike else self.sizes
        self.counts = [
            LANES * math.ceil(max(size * share, size / len(shares) / 2, _FEWEST_MEMBERS) / LANES) for share in shares
        ]
        self.starts = [0, *np.cumsum(self.counts).tolist()]
        self.weights = np.repeat(shares / self.counts, self.counts)
        self.message_weights = np.tile(self.weights, len(couplings)).astype(np.float32)
        informative = [matrix for matrix in side.matrices if np.ptp(matrix, axis=0).any()]
        self.symbols = [
            (np.array(matrix), np.log2(matrix / (matrix.max(axis=0) + 1e-300) + 2.0**-100).astype(np.float32))
            for matrix in informative
        ]
        flat = [np.ptp(coupling @ self.sizes) <= 1e-9 * self.mean_degree for coupling in couplings]
        self.silent = not side.informative and all(flat)
        families = np.arange(self.groups) if self.alike else model.families(side)
        shared = (families[:, None] == families) * self.sizes[:, None]
        self.symmetrise = (shared / shared.sum(axis=0)).astype(np.float32) if families.max() + 1 < self.groups else None
        self.signal = 0.0 if couplings else model.gaussian_limit()[1] * self.groups / 2  # mu^2
        self.prior_covariance = np.diag(self.sizes) - np.outer(self.sizes, self.sizes)

    @cached_property
    def degree_laws(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """P(k | class) and its logarithms: for a neighbour's further neighbours and, if that differs, for a node's."""
        tail = self.model.weight_law(self._n)
        most = self.degrees.max() * (tail.cutoff / tail.mean if tail else 1)
        k = np.arange(int(most + 10 * math.sqrt(most) + 20))
        distinct, of_class = np.unique(self.degrees.round(9), return_inverse=True)
        if tail:
            logs = np.array([tail.log_degree_law(k, degree) for degree in distinct])
            laws = [logs[:, 1:] + np.log(k[1:] / np.maximum(distinct, 1e-12)[:, None]), logs]
        else:
            laws = [xlogy(k, distinct[:, None] + 1e-30) - distinct[:, None] - gammaln(k + 1)]
        rows = of_class if len(distinct) > 1 else of_class[:0]
        return [
            (np.exp(law)[of_class], np.maximum((law - law.max(axis=0))[rows] * _BITS, -1e4).astype(np.float32))
            for law in laws
        ]

    def overlap(self, beliefs: np.ndarray) -> np.ndarray:
        centred = beliefs - (beliefs @ self.weights)[:, None]
        return np.einsum("ri,si->rs", centred * self.weights, centred)

    def gaussian_part(self, beliefs: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The mean of a log belief for each true class, and the matrix that mixes standard normals into it.

        They come from the features and, in the limit of unbounded degree, from the neighbours' `beliefs`.
        """
        if beliefs is None or not self.signal:
            return self._of_features
        covariance = self.side.separation**2 / 2 * np.eye(self.groups) + self.signal * self.overlap(beliefs)
        values, vectors = np.linalg.eigh(covariance)
        return self._in_bits(covariance, vectors * np.sqrt(np.maximum(values, 0)))

    @cached_property
    def _of_features(self) -> tuple[np.ndarray, np.ndarray]:
        mixing = self.side.separation / math.sqrt(2) * np.eye(self.groups)
        return self._in_bits(mixing**2, mixing[: self.groups * (self.side.separation > 0)])

    def _in_bits(self, covariance: np.ndarray, mixing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = covariance - covariance.diagonal() / 2 + np.log(self.sizes)
        return np.ascontiguousarray(means * _BITS, np.float32), np.ascontiguousarray(mixing * _BITS, np.float32)

    def start(self, revealed: float, after: Outcome | None = None, count: int | None = None) -> list[Pool]:
        """New pools at iteration 0."""
        seeds = self._seeds.spawn(count or self._pool_count)
        fits = after is not None and after.state and after.state[0].beliefs.shape[1] == len(self.weights)
        pools = [
            Pool(self, seed, after.state[number % len(after.state)].beliefs if after and fits else None)
            for number, seed in enumerate(seeds)
        ]
        for pool in pools:
            if fits and after:
                pool.history.append(after.state[0].history[-1])
                pool.symmetric &= after.state[0].symmetric
            else:
                pool.step(hear=False)
            if revealed:
                pool.reveal(revealed)
                pool.history[0] = pool.history[0] * (1 - revealed)
        return pools

    def advance(self, pools: list[Pool], iterations: int) -> np.ndarray:
        """Run on, and return the whole history by pool, iteration and quantity."""

        def work(pool: Pool) -> None:
            for _ in range(iterations):
                pool.step()

        in_threads(work, pools)
        return np.array([pool.history for pool in pools])

    def _wanted(self, error: float) -> float:
        return _MARGIN * (self._target or max(RELATIVE_ERROR * error, ABSOLUTE_ERROR))

    def run(self, revealed: float, iterations: int | None, after: Outcome | None = None) -> Outcome:
        if self.silent and not revealed and after is None:
            error = 1 - float(self.sizes.max())
            return Outcome(error, 0.0, iterations or 0, True, lambda: {"error": error, "information": 0.0})
        if iterations is None:
            pools, history, kept, settled = self._until_settled(revealed, after)
        else:
            pools = self.start(revealed, after)
            history = self.advance(pools, iterations)
            while not self._is_precise(history[:, -1:]) and len(history) < 100 * POOLS:
                history = np.concatenate([history, self.advance(self.start(revealed, after), iterations)])
            kept = history[:, -1:]
            settled = self._is_precise(kept) and _is_settled(
                history[:, iterations // 2 + 1 :], self._wanted(kept[..., 0].mean()), self.entropy
            )
        error, count = kept[..., 0].mean(), history.shape[1] - 1
        # A finite pool's own noise raises the error a little, by an amount that the spread of the pools cannot show.
        spread = math.hypot(_standard_error(kept[..., 0].mean(axis=1)), min(_BIAS, 30 * error) / len(self.weights))
        course = history.mean(axis=0)
        columns = {"error": course[:, 0], "information": [information(self.entropy, value) for value in course[:, 1]]}
        bits = information(self.entropy, float(kept[..., 1].mean()))
        return Outcome(float(error), bits, count, settled, lambda: columns, pools, standard_error=float(spread))

    def _is_precise(self, kept: np.ndarray) -> bool:
        return _standard_error(kept[..., 0].mean(axis=1)) <= self._wanted(kept[..., 0].mean())

    def _until_settled(self, revealed: float, after: Outcome | None) -> tuple[list[Pool], np.ndarray, np.ndarray, bool]:
        """The pools, their history, the part of it to average, and whether that is settled and precise.

        A few scouts run through the transient. Copies of them then run until they have parted, and are averaged.
        """
        pools = self.start(revealed, after, min(_SCOUTS, self._pool_count))
        history, burn_in = self.advance(pools, 12), None
        while True:
            count = history.shape[1] - 1
            wanted, more = self._wanted(history[:, -1, 0].mean()), max(4, count // 4)
            if burn_in is None:
                if _is_settled(history[:, count // 2 + 1 :], wanted, self.entropy):
                    seeds = self._seeds.spawn(self._pool_count - len(pools))
                    pools += [scout.copy(seed) for scout, seed in zip(cycle(list(pools)), seeds, strict=False)]
                    burn_in, more = count + 1 + count // 6, count // 6 + max(6, count)
            elif not _is_settled(history[:, burn_in:], wanted, self.entropy, deviations=3):
                burn_in, more = (burn_in + count) // 2, max(more, (count - burn_in) // 2)
            elif self._is_precise(history[:, burn_in:]):
                return pools, history, history[:, burn_in:], True
            if count >= MAX_ITERATIONS:
                return pools, history, history[:, -count // 4 :], False
            history = self.advance(pools, min(more, MAX_ITERATIONS))

    def broken(self, symmetric: Outcome) -> Outcome | None:
        """One push after another, since a split may become unstable only once a coarser one has been found."""
        if not self.model.has_unnamed_classes(self.side) and not self.silent:
            return None
        if symmetric.state is None and self.model.kesten_stigum(self._n) <= 1 + 1e-12:
            return None
        found = symmetric
        for _ in range(1 if self.alike else self.groups):
            pushed = self.run(PUSH, None, found)
            noise = math.hypot(pushed.standard_error, found.standard_error)
            if found.state is not None and pushed.error > found.error - 5 * noise - ABSOLUTE_ERROR:
                break
            found = pushed
        return None if found is symmetric else found

    def error_without_symbols(self, outcome: Outcome) -> float:
        """Of nodes whose own symbols are hidden, such as the unlabelled ones. It uses up the outcome's pools."""
        if outcome.state is None:
            return outcome.error
        symbols, self.symbols = self.symbols, [(matrix, 0 * table) for matrix, table in self.symbols]
        error = self.advance(outcome.state, 1)[:, -1, 0].mean()
        self.symbols = symbols
        return float(error)

    def free_energy(self, outcome: Outcome) -> float:
        """Minus the Bethe free entropy, over some further iterations."""
        pools, values = outcome.state or self.start(0), []
        for _ in range(16 if outcome.state else 1):
            self.advance(pools, 1 if outcome.state else 0)
            values += [pool.interaction() - pool.history[-1][1] for pool in pools]
        return float(np.mean(values))


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else 0.0


def _is_settled(history: np.ndarray, wanted: float, entropy: float, deviations: float = 2) -> bool:
    """Whether the two halves of a stretch agree, within their noise or far within the error that is wanted.

    The information is judged against its own size, since a push starts small and may grow slowly.
    """
    if not (half := history.shape[1] // 2):
        return False
    changes = history[:, -half:].mean(axis=1) - history[:, :half].mean(axis=1)
    gained = entropy * math.log(2) - history[:, -half:, 1].mean()
    allowed = (wanted / 2, max(min(wanted, 2e-3 * gained), 1e-6))
    pairs = zip(changes.T, allowed, strict=True)
    return all(abs(change.mean()) <= max(deviations * _standard_error(change), limit) for change, limit in pairs)
