"""What the searches do to a partition, and the record of the best one seen at each B."""

from functools import partial

import numpy as np

from sbmlimits.inference.blocks._ancestry import priced
from sbmlimits.inference.blocks._hierarchy import LevelBuilder
from sbmlimits.inference.blocks._layout import MOST_AT_ONCE, Layout, Window
from sbmlimits.inference.blocks._links import Links, contracted
from sbmlimits.inference.blocks._merges import merge_blocks
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._partitions import Partition, merged, of_groups, regrouped, shortest
from sbmlimits.inference.blocks._sweeps import LANES, NOISE_OFFSETS, SLOPE_ROWS, sweep
from sbmlimits.threads import in_threads

_POLISHING_COST = 3  # one hierarchy is tried for every so many edges to each link between its items
_OVERHEAD = 100  # links: what a hierarchy costs however few it has
_MOST_HIERARCHIES = 16
_SMALL = 3000  # edges: a smaller graph gets as many tries


class Steps:
    """One line of work, with its own random numbers. Several can share an objective, and run at once."""

    def __init__(self, objective: Objective, rng: np.random.Generator, threads: int = 1) -> None:
        self.objective, self.rng, self.threads = objective, rng, threads
        self.best: dict[int, Partition] = {}
        self.work = 0  # counted, not timed, so that the answer does not depend on the machine's load
        self._noise = rng.gumbel(size=NOISE_OFFSETS + MOST_AT_ONCE).astype(np.float32)
        self._linked: tuple[np.ndarray, Links] | None = None
        self.coarsest = self.measured(objective.sides)  # one block, or one for each side

    def links_of(self, blocks: np.ndarray) -> Links:
        """The last answer is kept, as one step starts where another ended."""
        if self._linked is None or self._linked[0] is not blocks:
            self._linked = blocks, contracted(self.objective.links, blocks, self.threads)
        return self._linked[1]

    def _layout(self, blocks: np.ndarray, parents: tuple[np.ndarray, ...]) -> Layout:
        return Layout(self.objective, blocks, parents, partial(self.links_of, blocks), self.rng)

    def merged(self, found: Partition, pairs: np.ndarray, temperatures: np.ndarray) -> Partition:
        """Make these merges, and then move nodes."""
        into = merged(np.arange(found.groups), pairs)
        blocks = into.take(found.blocks)
        if self._linked and self._linked[0] is found.blocks:
            self._linked = blocks, contracted(self._linked[1], into)
        return self.relax(blocks, regrouped(found, blocks), temperatures)

    def record(self, found: Partition) -> Partition:
        self.best[found.groups] = shortest(self.best.get(found.groups, found), found)
        return found

    def measured(self, blocks: np.ndarray, parents: tuple[np.ndarray, ...] = ()) -> Partition:
        layout = self._layout(blocks, parents)
        length = layout.length + sum(in_threads(lambda window: layout.state(window)[1], layout.windows, self.threads))
        return self.record(Partition(length, layout.groups, blocks, parents))

    def relax(self, blocks: np.ndarray, parents: tuple[np.ndarray, ...], temperatures: np.ndarray) -> Partition:
        """Move nodes at each of these temperatures in turn."""
        objective, layout, moved = self.objective, self._layout(blocks, parents), blocks.copy()
        layout.ancestry = priced(layout.ancestry)

        def within(task: tuple[Window, int]) -> tuple[float, int]:
            (window, seed), (state, length) = task, layout.state(task[0])
            groups = len(state.own)
            if groups == 1:
                return length, 0
            if len(layout.windows) > 1:
                state = state._replace(ancestry=state.ancestry._replace(edges=state.ancestry.edges.copy()))
            width = -(-groups // LANES) * LANES
            gains = np.zeros((len(state.counts) + 2 * len(state.sums) + SLOPE_ROWS, width), np.float32)
            gains[-SLOPE_ROWS, groups:] = -np.inf
            scratch = gains, np.empty(width, np.float32), np.ones(len(state.labels), bool)
            change, work = sweep(objective.network, objective.terms, state, *scratch, self._noise, temperatures, seed)
            members = window.members if len(layout.windows) > 1 else slice(len(blocks))
            moved[members] = window.blocks.take(state.labels[members])
            return length + change, work

        seeds = self.rng.integers(2**63, size=len(layout.windows)).tolist()
        lengths, work = zip(
            *in_threads(within, list(zip(layout.windows, seeds, strict=True)), self.threads), strict=True
        )
        self.work += sum(work)
        if len(layout.windows) > 1:  # each window took the others to stand still
            return self.measured(moved, parents)
        return self.record(Partition(layout.length + lengths[0], layout.groups, moved, parents))

    def merge_path(self, found: Partition, groups: int) -> tuple[np.ndarray, np.ndarray]:
        """The greedy merges that lead towards `groups` blocks, and the length after each."""
        objective, layout = self.objective, self._layout(found.blocks, found.parents)

        def within(window: Window) -> tuple[np.ndarray, np.ndarray]:
            size, kin = len(window.blocks), layout.kin[window.blocks]
            most = -(-size * (found.groups - groups) // found.groups)
            pairs, changes = np.empty((most, 2), np.int64), np.empty(most)
            ranges = np.array([np.searchsorted(kin, kin), np.searchsorted(kin, kin + 1)])
            state, scratch = layout.state(window)[0], np.empty((6, size))
            state = state._replace(ancestry=state.ancestry._replace(sizes=state.ancestry.sizes.copy()))
            done = merge_blocks(objective.terms, state, objective.directions, ranges, pairs, changes, scratch)
            return window.blocks[pairs[:done]], changes[:done]

        pairs, changes = zip(*in_threads(within, layout.windows, self.threads), strict=True)
        # The windows take turns, the cheapest first, and each keeps its own order.
        order = np.argsort(np.concatenate([np.maximum.accumulate(path) for path in changes]), kind="stable")
        order = order[: found.groups - groups]
        counts = range(found.groups, found.groups - len(order) - 1, -1)
        of_count = objective.lengths_of_counts(counts, found.parents)
        lengths = found.length + np.cumsum(np.concatenate(changes)[order]) + of_count[1:] - of_count[0]
        return np.concatenate(pairs)[order], lengths

    def nested(self, found: Partition) -> Partition:
        """The same blocks under new higher levels, if those are shorter."""
        objective = self.objective
        links, sides = self.links_of(found.blocks), objective.sides_of(found.blocks)
        parents = LevelBuilder(objective.terms.f, objective.scorer.edges, self.rng).levels(links, sides)
        change = objective.length_from(links, parents) - objective.length_from(links, found.parents)
        return self.record(shortest(found, found._replace(length=found.length + change, parents=parents)))

    def polished(self, found: Partition) -> Partition:
        """The best of many hierarchies over these blocks. The higher a level, the cheaper, so the more are tried."""
        objective, edges, parents = self.objective, self.objective.scorer.edges, found.parents
        links, sides, depth = self.links_of(found.blocks), objective.sides_of(found.blocks), 0
        length = found.length
        while len(sides) > 2:
            least = objective.length_from(links, parents[depth:])
            cost = len(links.neighbours) + len(sides) ** 2 // 4 + _OVERHEAD  # its counts are a dense matrix
            affordable = max(edges, _SMALL) // (_POLISHING_COST * cost)
            for _ in range(min(affordable, _MOST_HIERARCHIES)):
                above = LevelBuilder(objective.terms.f, edges, self.rng, exploring=True).levels(links, sides)
                for count in range(max(len(above) - 1, 0), len(above) + 1):
                    if (tried := objective.length_from(links, above[:count])) < least:
                        parents, length, least = parents[:depth] + above[:count], length + tried - least, tried
            if depth == len(parents):
                break
            links, sides, depth = contracted(links, parents[depth]), of_groups(sides, parents[depth]), depth + 1
        return self.record(found._replace(length=length, parents=parents))
