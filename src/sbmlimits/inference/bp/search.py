"""The search for the fixed point of lowest Bethe free energy.

Where chance decides which group gets which name, a run can settle with names swapped, or with two groups in one class
and another in two. The search restarts from changes to the best run so far, until that run is evidently right.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, cycle, islice

import numpy as np

from sbmlimits.inference.bp.evidence import Evidence
from sbmlimits.inference.bp.naming import Census, side_gains
from sbmlimits.inference.bp.state import MessageState

UNDAMPED_ITERATIONS = 200
_PUSH = 5e-3  # breaks a symmetry, and is too small to show in the beliefs
_SHOVE = 0.3  # of a restart, which need not wait for a small push to grow
_BUDGET = 3  # times the iterations that one start may take
_ROUND = 20  # iterations between looks at a run that has not converged
_TROUBLES = 3  # looks at which a run may be restless or not fit; damping begins after the second
_MISFIT = 4.0  # standard deviations
_SAME = 0.3  # standard deviations, within which two runs' class sizes mark one fixed point
_DECISIVE = 1.0  # nats
_RESTLESS = 0.03  # a change that is no longer a slow approach
_SLOW = 1e-3  # a change after which the free energy falls little more
_NAMED = 1.0  # nats over the root of n: side information and degrees that outweigh chance in naming two groups
_SHARP = 0.02  # an uncertainty so low that the census sees the groups as they are
_BLANK = 1e-3  # the share of the prior's uncertainty that beliefs must remove to have found any groups
_TESTED = 2**16  # the most nodes times pairs of classes on which side information tests the names
_RETURNED = 0.1  # of the rival's spread of beliefs: a distance from which a run only falls back into it
_WATCHED = 256  # nodes on which that distance is taken
_SHUFFLES = 10  # random namings to improve on, for a run that does not fit


@dataclass(frozen=True, eq=False)
class Run:
    """Where one start has led after `age` iterations."""

    posterior: np.ndarray
    converged: bool
    free_energy: float
    change: float
    age: int
    census: Census

    @property
    def fits(self) -> bool:
        return self.census.misfit < _MISFIT

    @cached_property
    def uncertainty(self) -> float:
        """The chance that two classes drawn from a node's beliefs differ."""
        return 1 - float(np.einsum("is,is->", self.posterior, self.posterior)) / self.census.n

    @property
    def blank(self) -> bool:
        """Whether all nodes have the same beliefs."""
        return bool(self.uncertainty > (1 - _BLANK) * (1 - self.census.shares @ self.census.shares))

    def repeats(self, other: Run) -> bool:
        return not self.beats(other) and bool(np.abs(self.census.excess - other.census.excess).max() < _SAME)

    def beats(self, other: Run) -> bool:
        """The free energy of beliefs that still move can be too low, by about as much as they move."""
        return self.free_energy + self.change + _DECISIVE / self.census.n < other.free_energy + other.change


def pushed(beliefs: np.ndarray, rng: np.random.Generator, push: float = _PUSH) -> np.ndarray:
    return np.multiply(beliefs, rng.uniform(1 - push, 1 + push, beliefs.shape), dtype=np.float32)


class Search:
    """Drives `messages`, once started, and calls `after_step` after each iteration.

    `mass` is the model's mean weighted belief, and `detectable` tells whether it is above the Kesten-Stigum bound.
    No start gets more than `limit` iterations, and none is tried once all together have had a few times as many.
    """

    def __init__(
        self,
        messages: MessageState,
        sizes: np.ndarray,
        mass: np.ndarray,
        affinity: np.ndarray,
        evidence: Evidence,
        rng: np.random.Generator,
        limit: int,
        after_step: Callable[[], None],
        detectable: Callable[[], bool],
    ) -> None:
        self._messages, self._sizes, self._rng, self._after_step = messages, sizes, rng, after_step
        self._limit, self._left = limit, _BUDGET * limit
        self._mass, self._detectable = mass, detectable
        self._latest: Run | None = None  # the run whose messages are still there
        self._both_ways = 2 / len(messages.slices.starts)
        self._affinity = affinity / self._both_ways
        telling = np.flatnonzero((evidence.table.min(axis=0) < 1).take(evidence.cases))
        most = max(_TESTED // len(sizes) ** 2, 1000)
        self._tested = telling if len(telling) <= most else rng.choice(telling, most, replace=False)
        self._likelihood = evidence.table.take(evidence.cases[self._tested], axis=1)
        self._watched = np.arange(0, messages.slices.n, -(-messages.slices.n // _WATCHED))
        self._stands_for = len(telling) / max(len(self._tested), 1)

    def best(self) -> Run:
        """The run of lowest free energy, continued to convergence if it can be."""
        best = self._descend(None, None)
        restarts = self._restarts(best)
        while self._left > 0 and (guess := next(restarts, None)) is not None:
            run = self._descend(guess, best)
            if run.beats(best):
                best, restarts = run, self._restarts(run)
        if best.converged or best.age >= self._limit:
            return best
        if best is not self._latest:
            self._messages.start(best.posterior)
        return self._measured(best.age + self._iterate(self._limit - best.age, damped=True)[0])

    def _descend(self, guess: np.ndarray | None, rival: Run | None) -> Run:
        """Settle, and rename the groups for as long as that lowers the free energy."""
        run = self._settle(guess, rival)
        while self._left > 0 and not (rival and run.repeats(rival)):
            starts = [np.arange(len(self._sizes))]
            starts += [self._rng.permutation(starts[0]) for _ in range(0 if run.fits else _SHUFFLES)]
            names = max(map(run.census.improved, starts), key=run.census.gain)
            if run.census.gain(names) < _DECISIVE:
                break
            renamed = self._settle(run.posterior[:, np.argsort(names)], rival or run)
            if not renamed.beats(run):
                break
            run = renamed
        return run

    def _settle(self, guess: np.ndarray | None, rival: Run | None) -> Run:
        """Iterate to convergence, unless the run lasts, stays in trouble, or returns to or slows behind `rival`."""
        if guess is not None:
            self._messages.start(guess)
        age, troubles = 0, 0
        while True:
            steps = min(self._limit - age, _ROUND if rival else 2 * _ROUND)
            taken, returned = self._iterate(steps, damped=troubles > 1, rival=rival)
            if rival and returned:
                self._latest = None
                return rival
            age += taken
            run = self._latest = self._measured(age)
            troubles += not run.fits or run.change > _RESTLESS
            behind = rival is not None and run.change < _SLOW and not run.beats(rival)
            if run.converged or age >= min(self._limit, UNDAMPED_ITERATIONS) or behind or troubles > _TROUBLES:
                return run

    def _iterate(self, steps: int, damped: bool, rival: Run | None = None) -> tuple[int, bool]:
        """How many of the steps it took, and whether they led back to `rival`, as most restarts do."""
        for step in range(1, steps + 1):
            self._messages.step(damping=0.5 if damped else 0.0)
            self._left -= 1
            self._after_step()
            if self._messages.converged:
                return step, False
            if rival and self._messages.change < _RETURNED and self._is_near(rival):
                return step, True
        return steps, False

    def _is_near(self, rival: Run) -> bool:
        theirs = rival.posterior[self._watched]
        distance = np.abs(self._messages.posterior(self._watched) - theirs).sum()
        return bool(distance < _RETURNED * np.abs(theirs - rival.census.shares).sum())

    def _measured(self, age: int) -> Run:
        messages = self._messages
        posterior, converged = messages.posterior(), messages.converged
        gains = self._stands_for * side_gains(messages.posterior(self._tested, with_side=False).T, self._likelihood)
        free_energy, shares = messages.measure(count=True)
        edges = messages.edge_counts / self._both_ways
        census = Census(len(posterior), self._sizes, self._affinity, shares, messages.mass, edges, gains)
        return Run(posterior, converged, free_energy, 0.0 if converged else messages.change, age, census)

    def _restarts(self, run: Run) -> Iterator[np.ndarray]:
        """Beliefs to start again from: none if the run is evidently right, and the more, the worse it looks."""
        census, beliefs, groups = run.census, run.posterior, len(self._sizes)
        first, second = np.triu_indices(groups, 1)
        losses = -census.swap_gains(np.arange(groups))[first, second]
        by_side = -(census.side_gains + census.side_gains.T)[first, second]
        matters = np.abs(losses - by_side) > 1e-3  # else the model is the same under both namings
        sound = run.fits and run.change < _SLOW
        if sound and run.blank:  # right only below the Kesten-Stigum bound, though damping can lead here above it
            yield from islice(self._fresh(), 4 if self._detectable() else 0)
            return
        if sound:
            matters &= by_side + census.degree_losses(self._mass)[first, second] < _NAMED * np.sqrt(census.n)
            if not matters.any() or run.uncertainty < _SHARP:
                return
        overlaps = np.einsum("ir,is->rs", beliefs, beliefs) / census.n
        pairs = ([first[k], second[k]] for k in np.argsort(losses, kind="stable") if matters[k])
        kinds = [
            _mirrored(beliefs, census.shares, overlaps),
            (_swapped(beliefs, pair) for pair in pairs),
            self._fresh(),
            (self._regrouped(run, overlaps, turn) for turn in count()),
        ]
        in_turn = (guess for kind in cycle(kinds) for guess in islice(kind, 1))
        # Chance can mislead in groups - 1 directions. A sound run with just one needs only its mirror image.
        yield from islice(in_turn, len(kinds) * (groups - 2) + 1 if sound else 2 * len(kinds) * (groups - 1))

    def _fresh(self) -> Iterator[np.ndarray]:
        """Random beliefs, each followed by its opposite, since often only one of the two grows into the classes."""
        while True:
            guess = pushed(np.broadcast_to(self._sizes, (self._messages.slices.n, len(self._sizes))), self._rng, _SHOVE)
            yield guess
            yield 2 * self._sizes - guess

    def _regrouped(self, run: Run, overlaps: np.ndarray, turn: int) -> np.ndarray:
        """Merge a group that is too small into the one most like it, and split one that is too large in its place."""
        excess, beliefs = run.census.excess, run.posterior.copy()
        if turn:  # ever less by the evidence, and more by chance
            excess = excess + self._rng.normal(0, turn / 2 * excess.std(), len(excess))
        freed, full = int(excess.argmin()), int(excess.argmax())
        likeness = overlaps[freed] / (run.census.shares + 1e-12)
        likeness[freed] = -1
        beliefs[:, likeness.argmax() if turn % 3 < 2 else full] += beliefs[:, freed]
        pair = [freed, full]
        beliefs[:, pair] = beliefs[:, [full]] * self._sizes[pair] / self._sizes[pair].sum()
        return pushed(beliefs, self._rng, _SHOVE)


def _swapped(beliefs: np.ndarray, pair: list[int]) -> np.ndarray:
    result = beliefs.copy()
    result[:, pair] = beliefs[:, pair[::-1]]
    return result


def _mirrored(beliefs: np.ndarray, shares: np.ndarray, overlaps: np.ndarray) -> Iterator[np.ndarray]:
    """Each principal component of the beliefs in turn with its sign reversed: chance chose that sign as it grew."""
    roots = np.sqrt(shares + 1e-12)
    for mode in np.linalg.eigh(overlaps / np.outer(roots, roots) - np.outer(roots, roots))[1].T[:0:-1]:
        guess = np.maximum(beliefs - 2 * np.outer(np.einsum("is,s->i", beliefs, mode / roots), mode * roots), 1e-3)
        yield guess / guess.sum(axis=1, keepdims=True)
