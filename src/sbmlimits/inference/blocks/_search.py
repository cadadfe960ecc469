"""The default search: several starts, then rounds of splitting every block, merging down again and annealing."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from sbmlimits.inference.blocks._communities import communities
from sbmlimits.inference.blocks._layout import MOST_AT_ONCE
from sbmlimits.inference.blocks._links import only
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._partitions import Partition, regrouped, renumbered, shortest
from sbmlimits.inference.blocks._patterns import places_on_a_cycle
from sbmlimits.inference.blocks._regimes import COOL, FAINT, FINISH, PATIENT, REGIMES, WARM, Regime
from sbmlimits.inference.blocks._splits import heaviness, split_blocks
from sbmlimits.inference.blocks._steps import Steps
from sbmlimits.threads import in_threads

_FEWEST_ROUNDS = 2
_ROUNDS_WORK = 800  # times E + 2N, so that a graph on which rounds are cheap gets more of them
_PATIENCE = 4
_WORTHWHILE = 1e-4  # nats an edge: a round that saves less has failed
_MERGE_RATIO = 1.4
_FINEST_STEP = 25  # a step merges at least one block in so many
_RESOLUTIONS = (0.7, 2.5)
_TILTS = (0.3, 0.8, math.pi / 2)  # a split follows the edges, both, or the weights
_FIRST_LOOK = 16  # blocks: weak structure may lengthen the description until nearly all of its blocks are there
_SECTORS = 8  # of a cycle of groups
_SMALL_GRAPH = 10_000  # nodes and edges: a graph k times smaller gets k passes, up to _MOST_PASSES
_MOST_PASSES = 8
_STARTS_SHARE = 0.3  # of a pass's time, for the progress bar


class Search(Steps):
    """Fills `best`. With `groups` it aims at exactly that many blocks, and if `nesting` it builds higher levels."""

    def __init__(
        self, objective: Objective, rng: np.random.Generator, threads: int, groups: int | None, nesting: bool
    ) -> None:
        super().__init__(objective, rng, threads)
        self.groups, self.nesting = groups, nesting
        self._sign_of_life: Callable[[], object] = lambda: None

    def run(self, effort: int, advance: Callable[[float], object]) -> None:
        """Each pass improves fresh starts. After the first, it goes on to improve the best partition of all.

        `advance` is told each share of the work as it is done.
        """
        scorer, nesting, best = self.objective.scorer, self.nesting, None
        self._sign_of_life = partial(advance, 0)
        passes = effort * min(max(_SMALL_GRAPH // (scorer.edges + scorer.n), 1), _MOST_PASSES)
        for _ in range(passes):
            self.nesting = False
            start = self._start(lambda share: advance(share * _STARTS_SHARE / passes))
            self.nesting = nesting
            found = self.improve(start, lambda share: advance(share * (1 - _STARTS_SHARE) / passes))
            best = found if best is None else self.improve(shortest(best, found), lambda _: None)

    def _apart(
        self, tasks: Sequence[Callable[[Search], Partition]], seeds: Sequence[int]
    ) -> list[tuple[Search, Partition]]:
        """Run each task in a copy of this search that has its own random numbers."""

        def run(index: int) -> tuple[Search, Partition]:
            branch = copy.copy(self)
            branch.rng, branch.best, branch.work = np.random.default_rng(seeds[index]), dict(self.best), 0
            return branch, tasks[index](branch)

        return in_threads(run, range(len(tasks)), self.threads)

    def _adopt(self, branch: Search, outcome: Partition) -> Partition:
        self.work += branch.work
        for found in branch.best.values():
            self.record(found)
        return outcome

    def _together(self, *tasks: Callable[[Search], Partition]) -> list[Partition]:
        return [self._adopt(*ran) for ran in self._apart(tasks, self.rng.integers(2**63, size=len(tasks)).tolist())]

    def _start(self, advance: Callable[[float], object]) -> Partition:
        objective, coarsest = self.objective, self.coarsest
        clusters: list[np.ndarray] = []  # found beside the splits, which take about as long

        def without_splits(search: Search) -> Partition:
            clusters.extend(communities(objective.links, resolution, search.rng) for resolution in _RESOLUTIONS)
            return search._from_degrees(coarsest.blocks)

        starts = self._together(lambda search: search._from_coarsest(WARM), without_splits)
        advance(0.5)
        most = min(math.isqrt(objective.scorer.edges) + 1, max(8 * shortest(*starts).groups, 96))
        volumes = objective.scorer.degrees.sum(axis=0) + 1
        tasks: list[Callable[[Search], Partition]] = []
        if objective.terms.law:  # groups that only the weights show
            clusters.append(communities(only(objective.links, heaviness(objective.network) > 0), 1, self.rng))
            tasks.append(partial(Search._from_coarsest, regime=WARM, tilt=_TILTS[-1]))
        tasks += [partial(Search._from_degrees, blocks=_pooled(labels, volumes, most)) for labels in clusters]
        starts += self._together(*tasks)
        if coarsest.length - shortest(*starts).length < FAINT * objective.scorer.n:
            starts.append(self._from_coarsest(PATIENT, _TILTS[-1] if objective.terms.law else None))
            if objective.scorer.directed:
                sectors = (_SECTORS * places_on_a_cycle(objective.scorer.graph, self.rng)).astype(np.int32)
                starts.append(self._from_cut(2 * sectors + objective.sides))
        advance(0.5)
        return shortest(*starts)

    def _from_coarsest(self, regime: Regime, tilt: float | None = None) -> Partition:
        """Double B until the description lengthens. This finds weak and disassortative structure."""
        found, scorer = self.coarsest, self.objective.scorer
        enough = max(self.groups or 1, min(_FIRST_LOOK, math.sqrt(scorer.edges)))
        while found.groups < scorer.n:
            before, found = found, self._split(found, regime, tilt)
            if found.groups >= enough and found.length > before.length:
                break
        return self._merge_down(found, regime)

    def _from_degrees(self, blocks: np.ndarray) -> Partition:
        """Cut these blocks by side, into hubs and the rest and, if directed, into net senders and the rest."""
        scorer = self.objective.scorer
        degrees, total = scorer.degrees, scorer.degrees.sum(axis=0)
        median = np.searchsorted(np.cumsum(np.bincount(total, total)), scorer.edges)  # of the degree at an edge's end
        kinds = 4 * self.objective.sides + 2 * (total > median) + (degrees[0] > degrees[-1])
        return self._from_cut(8 * blocks + kinds)

    def _from_cut(self, blocks: np.ndarray) -> Partition:
        found = self.relax(renumbered(blocks), (), COOL.settling)
        while found.groups < (self.groups or 1):
            found = self._split(found, COOL)
        return self._merge_down(found, COOL)

    def improve(self, best: Partition, advance: Callable[[float], object]) -> Partition:
        """Split and merge, in one regime for as long as it helps, until the work or the patience runs out.

        A second thread runs the round that would follow a failure, so that the answer does not depend on the threads.
        """
        scorer, first_seed = self.objective.scorer, int(self.rng.integers(2**62))
        base = best = self._renested(best)
        rounds = failures = regime = tried = 0
        began, allowed, shown = self.work, _ROUNDS_WORK * (scorer.edges + 2 * scorer.n), 0.0
        waiting: list[tuple[Search, Partition]] = []
        while rounds < _FEWEST_ROUNDS or (failures < _PATIENCE and self.work - began < allowed):
            if not waiting:
                ahead = range(min(self.threads, 2) if 2 * base.groups <= MOST_AT_ONCE else 1)
                tasks = [partial(Search._round, start=base, regime=REGIMES[(regime + i) % len(REGIMES)]) for i in ahead]
                waiting = self._apart(tasks, [first_seed + tried + i for i in ahead])
            found, tried = self._adopt(*waiting.pop(0)), tried + 1
            rounds += not (found.groups > 1.2 * base.groups and found.length < base.length)  # it is still growing
            best = shortest(best, found)
            if found.length < base.length - _WORTHWHILE * scorer.edges:
                base, failures, waiting = found, 0, []
            else:
                failures, regime = failures + 1, regime + 1
            done = 0.9 * min(rounds / _FEWEST_ROUNDS, max((self.work - began) / allowed, failures / _PATIENCE), 1)
            advance(max(done - shown, 0))
            shown = max(done, shown)
        best = self._tidied(best)
        best = self.polished(best) if self.nesting else best
        for temperatures in FINISH:
            best = self._tidied(shortest(best, self.relax(best.blocks, best.parents, temperatures)))
        advance(1 - shown)
        return best

    def _tidied(self, found: Partition) -> Partition:
        """After just those merges that shorten the description, which may be fewer than a step makes."""
        if self.groups or found.groups == self.coarsest.groups:
            return found
        pairs, lengths = self.merge_path(found, found.groups - 1 - found.groups // _FINEST_STEP)
        if not len(pairs) or lengths.min() >= found.length:
            return found
        return shortest(found, self.merged(found, pairs[: lengths.argmin() + 1], np.zeros(2)))

    def _round(self, start: Partition, regime: Regime) -> Partition:
        self.best = {start.groups: start}  # so that a round depends on its start alone
        return self._merge_down(self._split(start, regime), regime)

    def _renested(self, found: Partition) -> Partition:
        return self.nested(found) if self.nesting else found

    def _split(self, found: Partition, regime: Regime, tilt: float | None = None) -> Partition:
        if tilt is None and self.objective.terms.law:
            tilt = self.rng.choice(_TILTS)
        self._sign_of_life()
        halves = split_blocks(self.objective.network, found.blocks, regime.power_steps, tilt, self.rng, self.threads)
        blocks = renumbered(2 * found.blocks + halves)
        return self.relax(blocks, regrouped(found, blocks), regime.settling)

    def _merge_down(self, found: Partition, regime: Regime) -> Partition:
        """Merge in steps, moving nodes between them, until two steps in a row fail to help. Then anneal."""
        best, failures, least = found, 0, self.groups or self.coarsest.groups
        while found.groups > least and failures < 2:
            pairs, lengths = self.merge_path(found, max(int(found.groups / _MERGE_RATIO), least))
            self._sign_of_life()
            leader = shortest(*self.best.values())
            # Near the best B, a step ends at its shortest description, so that it cannot jump over the minimum.
            far_off = self.groups or found.groups > max(2 * leader.groups, 2 * _FIRST_LOOK)
            count = len(pairs) if far_off else max(int(lengths.argmin()) + 1, found.groups // _FINEST_STEP)
            found = self.merged(found, pairs[:count], regime.settling)
            best, failures = (found, 0) if self.groups or found.length < best.length else (best, failures + 1)
        best = self._renested(best)  # only now: a hierarchy built on half-settled blocks holds them there
        return shortest(best, self.relax(best.blocks, best.parents, regime.annealing))


def _pooled(labels: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Pool the communities that have under 1 / `most` of the weight, those of like mean weight together."""
    volumes = np.bincount(labels, weights)
    share = volumes.sum() / most
    order = np.argsort(volumes / np.bincount(labels), kind="stable")
    small = order[volumes[order] < share]
    into = most + np.cumsum(volumes >= share)
    into[small] = (np.cumsum(volumes[small]) - volumes[small]) // share
    return renumbered(into[labels])
