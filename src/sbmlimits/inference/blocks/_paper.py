"""The 2013 paper's method: its chain at each B, started from a larger B merged down, in a Fibonacci search over B."""

import math
from collections.abc import Callable

import numpy as np

from sbmlimits.inference.blocks._layout import Layout
from sbmlimits.inference.blocks._metropolis import half_edges, metropolis_sweep
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._partitions import Partition, merged
from sbmlimits.inference.blocks._steps import Steps
from sbmlimits.parameters import MAX_DENSE_BLOCKS

PATIENCE = 50  # the paper's T at effort 1


class Chain:
    """A Markov chain over the partitions into B occupied blocks, whose steady state is exp(-beta Sigma)."""

    def __init__(self, objective: Objective, blocks: np.ndarray, rng: np.random.Generator) -> None:
        self.objective, self.rng = objective, rng
        layout = Layout(objective, blocks)
        self.state, length = layout.state(layout.windows[0])
        self.length = layout.length + length
        self.blocks = self.state.labels[: len(blocks)]  # a view, which follows the chain
        self._lists = half_edges(objective.network, self.state)

    def sweep(self, beta: float) -> None:
        """Propose one move for each node."""
        network, terms, uniforms = self.objective.network, self.objective.terms, self.rng.random((len(self.blocks), 3))
        self.length += metropolis_sweep(network, terms, self.state, self._lists, beta, uniforms)

    def equilibrate(self, beta: float, patience: int) -> None:
        """Sweep until `patience` sweeps in a row have set neither a new lowest nor a new highest length."""
        lowest, highest, quiet = self.length, self.length, 0
        while quiet < patience:
            self.sweep(beta)
            quiet = quiet + 1 if lowest - 1e-6 <= self.length <= highest + 1e-6 else 0
            lowest, highest = min(lowest, self.length), max(highest, self.length)


def paper_search(steps: Steps, groups: int | None, effort: int) -> None:
    """Fill `steps.best`: at `groups` if that is given, and otherwise wherever the search over B looks."""
    objective, scorer, best, rng = steps.objective, steps.objective.scorer, steps.best, steps.rng
    # b_max is below sqrt(2E) for sparse graphs, and the paper assumes only its order.
    largest = min(max(math.isqrt(2 * scorer.edges), 2 * (groups or 1)), scorer.n, MAX_DENSE_BLOCKS)

    def minimise(blocks: np.ndarray) -> Partition:
        chain = Chain(objective, blocks, rng)
        for beta in (1.0, 1.0, math.inf):  # the second run at beta = 1 gets over the hump that follows a merge
            chain.equilibrate(beta, PATIENCE * effort)
        return steps.record(Partition(chain.length, len(chain.state.own), chain.blocks.astype(np.int32)))

    def length_at(count: int) -> float:
        while count not in best:
            larger = best[min(tried for tried in best if tried > count)]
            pairs, _ = steps.merge_path(larger, max(count, larger.groups // 2))
            minimise(merged(larger.blocks, pairs))
        return best[count].length

    minimise(rng.permutation(scorer.n) % largest)
    if groups:
        length_at(groups)
    else:
        fibonacci_search(length_at, largest)


def fibonacci_search(length_at: Callable[[int], float], largest: int) -> int:
    """A local minimum of `length_at` on 1..largest, from O(ln largest) values."""
    low, high = 1, largest
    middle = _cut(low, high)
    while high - low > 2:
        probe = _cut(low, middle) if middle - low > high - middle else _cut(middle, high)
        left, right = sorted((middle, probe))
        if length_at(right) < length_at(left):
            low, middle = left, right
        else:
            middle, high = left, right
    return min(range(high, low - 1, -1), key=length_at)


def _cut(low: int, high: int) -> int:
    """`high` less the largest Fibonacci number below high - low."""
    previous, current = 1, 1
    while previous + current < high - low:
        previous, current = current, previous + current
    return high - current
