"""Classes that no single partition can vouch for, found by summing over all partitions with belief propagation.

Each candidate model is learnt by expectation maximisation. Its evidence is the Bethe log-likelihood that it gains over
one class, less half of ln E for each parameter but the first.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks._patterns import growing_patterns
from sbmlimits.inference.blocks._weights import standard_scores
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.bp.state import MessageState
from sbmlimits.inference.loops import branching, clustering, exceeds_chance
from sbmlimits.inference.stride import Stride

MOST_CLASSES = 12
_MOST_MESSAGES = 10**8  # classes times edges: 1.6 GB
_LEAST_EVIDENCE = 3.0  # nats: above all that some hundreds of random graphs gave
_LEAST_RATIO = 1.15  # of Kesten and Stigum, in the first model: below 1 every start fades
_UPDATE_EVERY = 4
_LOOPY = 0.1  # past this clustering by chance, hubs close loops that pass for classes
_CUTS = (0, 0.6, 1.1)  # standard deviations: the more classes, the fewer edges lie inside them
_FIRST_LEAN = 0.5
_MOST_UPDATES = 50
_SETTLED, _UNSETTLED = 5e-4, 2e-3
_LONGEST_STRIDE = 6


class Classes(NamedTuple):
    """A learnt model. `mixing[r, s]` is the share of edges that lead from class r to class s."""

    evidence: float
    posterior: np.ndarray
    mixing: np.ndarray


class ClassSearch:
    """The block models of one graph. With `sides`, class k is on side k % 2."""

    def __init__(
        self, graph: Graph, degree_corrected: bool, sides: np.ndarray | None, rng: np.random.Generator
    ) -> None:
        self.graph, self.degree_corrected, self.sides, self.rng = graph, degree_corrected, sides, rng
        self.modes = 1 if sides is None else 2
        self._undirected = graph.undirected()
        self._branching = branching(self._undirected)
        self._closed, self._by_chance = clustering(self._undirected, rng)

    @staticmethod
    def most_classes(edges: int, modes: int) -> int:
        return min(MOST_CLASSES * modes, _MOST_MESSAGES // edges)

    def is_tree_like(self, mixing: np.ndarray) -> bool:
        """Whether the graph has no more triangles than this mixing explains, and few among its hubs."""
        both_ways = mixing + mixing.T
        excess = np.linalg.matrix_power(both_ways / both_ways.sum(axis=0), 3).trace()
        return not exceeds_chance(self._closed, self._by_chance * excess) and self._by_chance < _LOOPY

    @property
    def may_be_tree_like(self) -> bool:
        """No model closes more triangles than one whose classes never mix."""
        return self.is_tree_like(np.eye(MOST_CLASSES))

    def from_blocks(self, blocks: np.ndarray, mixing: np.ndarray, block_sides: np.ndarray) -> Classes:
        """The model learnt from a partition."""
        guess = np.eye(len(mixing), dtype=np.float32)[blocks] + np.float32(0.2 / len(mixing))
        return self._learn(mixing, guess / guess.sum(axis=1, keepdims=True), block_sides, planted=False)

    def from_nothing(self, fewest: int, exactly: bool) -> list[Classes]:
        """Planted partitions of either sign, with more classes for as long as that helps, and the best one set free."""
        first, most = max(fewest // self.modes, 2), self.most_classes(self.graph.n_edges, self.modes) // self.modes
        counts = range(first, min(first if exactly else most, most, self.graph.n_nodes // 4) + 1)
        if not counts or (exactly and fewest % self.modes):
            return []
        graph, found = self._undirected, []
        for patterns, growth in growing_patterns(graph, self._node_sides, counts[-1] - 1, self._branching, self.rng):
            best, failures = None, 0
            for count in counts:
                tried = self._from_patterns(patterns[:, : count - 1], growth)
                best, failures = (
                    (tried, 0)
                    if tried.evidence > (best.evidence if best else 0) + (_LEAST_EVIDENCE if best else 1)
                    else (best, failures + 1)
                )
                if failures == 2:
                    break
            found += [best] if best else []
        if best := strongest(*found):
            found.append(self._learn(best.mixing, best.posterior, None, planted=False))
        return found

    def _from_patterns(self, patterns: np.ndarray, growth: float) -> Classes:
        """The planted partition learnt from a start that leans towards the corners of a simplex in these patterns."""
        count = patterns.shape[1] + 1
        contrast = math.copysign(math.sqrt(max(growth**2, _LEAST_RATIO) / max(self._branching, 1)), growth)
        corners = np.linalg.svd(np.eye(count) - 1 / count)[2][:-1] * math.sqrt(count / (count - 1))
        guess = np.exp(_FIRST_LEAN * np.clip(patterns @ corners, -3, 3)).repeat(self.modes, axis=1)
        return self._learn(self._planted(count, np.clip(contrast, -0.9 / (count - 1), 0.9)), guess, None, planted=True)

    @cached_property
    def _node_sides(self) -> np.ndarray:
        return np.zeros(self.graph.n_nodes, np.intp) if self.sides is None else self.sides

    def convincing(self, candidates: list[Classes], saving: float) -> Classes | None:
        """The best model, if it has more evidence than chance gives, and than one partition's `saving`."""
        best = strongest(*candidates)
        return (
            best if best and best.evidence > max(_LEAST_EVIDENCE, saving) and self.is_tree_like(best.mixing) else None
        )

    @cached_property
    def _slices(self) -> Slices:
        return Slices(self.graph)

    @cached_property
    def _without_classes(self) -> float:
        """The free energy when nothing but the sides tells the classes apart."""
        messages = self._messages(self._planted(2, 0), None, None)
        for _ in range(3):
            messages.step()
        return messages.measure()[0]

    def _planted(self, count: int, contrast: float) -> np.ndarray:
        """Equal classes with this second eigenvalue."""
        return np.kron((contrast * np.eye(count) + (1 - contrast) / count) / count, self._side_mixing)

    @cached_property
    def _side_mixing(self) -> np.ndarray:
        if self.sides is None:
            return np.ones((1, 1))
        leaving = np.bincount(self.sides, self.graph.degrees) / len(self.graph.indices)
        return np.fliplr(np.diag(leaving)) + 1e-9

    def _messages(self, mixing: np.ndarray, guess: np.ndarray | None, class_sides: np.ndarray | None) -> MessageState:
        groups = len(mixing)
        class_sides = np.arange(groups) % self.modes if class_sides is None else class_sides
        likelihood = np.maximum(np.eye(self.modes)[class_sides], 1e-12)
        messages = MessageState(self._slices, groups, self.degree_corrected)
        messages.observe(likelihood, self._node_sides)
        allowed = likelihood.T[self._node_sides] * (1 if guess is None else guess)
        allowed /= allowed.sum(axis=1, keepdims=True)
        self._assume(messages, allowed.mean(axis=0), mixing)
        messages.start(allowed)
        return messages

    def _assume(self, messages: MessageState, sizes: np.ndarray, mixing: np.ndarray) -> None:
        mass = (mixing.sum(axis=0) + mixing.sum(axis=1)) / 2 if self.degree_corrected else sizes
        edges_per_node = len(self.graph.indices) / self.graph.n_nodes
        messages.assume(sizes, edges_per_node * mixing / np.outer(mass, mass))

    def _learn(self, mixing: np.ndarray, guess: np.ndarray, class_sides: np.ndarray | None, planted: bool) -> Classes:
        """Expectation maximisation from this mixing and these beliefs, kept to equal classes if `planted`."""
        groups, messages = len(mixing), self._messages(mixing, guess, class_sides)
        stride = Stride(_LONGEST_STRIDE)
        for update in range(_MOST_UPDATES):
            if update:
                sizes, learnt = self._likeliest_parameters(messages, planted)
                mixing = stride.onward(mixing, learnt)
                mixing /= mixing.sum()
                self._assume(messages, sizes, mixing)
            # Damping is a last resort: near the threshold its echoes keep noise alive.
            damping = 0.0 if update < 2 * _MOST_UPDATES // 3 else 0.5
            for left in reversed(range(_UPDATE_EVERY * (1 if update else 3))):
                messages.step(damping=damping, count=not left)
            if update > 1 and messages.change < _SETTLED:
                break
        gain = -math.inf  # the free energy means nothing away from a fixed point
        if messages.change < _UNSETTLED:
            gain = self.graph.n_nodes * (self._without_classes - messages.measure()[0])
        free = (groups**2 if self.graph.directed else groups * (groups + 1) // 2) // self.modes + groups - 2
        penalty = 0 if planted else (free - 1) * math.log(self.graph.n_edges) / 2
        return Classes(gain - penalty, messages.posterior().astype(np.float32), mixing)

    def _likeliest_parameters(self, messages: MessageState, planted: bool) -> tuple[np.ndarray, np.ndarray]:
        """The sizes and the mixing, with a little added so that nothing is ruled out."""
        groups, n, count = messages.groups, self.graph.n_nodes, messages.groups // self.modes
        mixing = (messages.edge_counts + 1 / groups) / (messages.edge_counts.sum() + groups)
        if not planted:
            return (messages.shares * n + 1) / (n + groups), mixing
        inside = mixing.reshape(count, self.modes, count, self.modes).sum(axis=(1, 3)).trace()
        sizes = np.tile(np.bincount(self._node_sides) / (n * count), count)
        return sizes, self._planted(count, (inside * count - 1) / (count - 1))


def in_extreme_edges(
    scorer: Criterion, sides: np.ndarray | None, groups: int | None, rng: np.random.Generator
) -> Classes | None:
    """The most convincing classes in the graphs of just the heavier, the heaviest or the lightest edges."""
    scores, found = standard_scores(next(iter(scorer.covariates.values())).values), []
    tails = (
        [scores > 0, scores < 0]
        if len(np.unique(scores)) == 2
        else [*(scores > cut for cut in _CUTS), scores < -_CUTS[1]]
    )
    for kept in tails:
        if kept.sum() > scorer.n / 2:
            graph = Graph.from_edges(scorer.ends[0][kept], scorer.ends[1][kept], scorer.n, scorer.directed)
            models = ClassSearch(graph, scorer.degree_corrected, sides, rng)
            if models.may_be_tree_like:
                found.append(models.convincing(models.from_nothing(groups or 0, bool(groups)), 0))
    return strongest(*found)


def strongest(*candidates: Classes | None) -> Classes | None:
    return max(filter(None, candidates), key=lambda classes: classes.evidence, default=None)
