"""Blocks that shorten the description by cutting a heavy tail into layers of degree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr, ndtri

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks._partitions import Partition, renumbered
from sbmlimits.inference.blocks.criterion import UNRELATED, Criterion

_LAYERS_SAVING = 0.2  # nats an edge: correlations between degrees save less in graphs that have nothing else
_OVERDISPERSED = 1.3  # variance over mean
_PEERS = 32  # edges among which a weight is ranked


@dataclass(frozen=True)
class Gain:
    """What the blocks `found` gain over the `coarsest` partition."""

    scorer: Criterion
    found: Partition
    coarsest: Partition

    @property
    def saving(self) -> float:
        return self.coarsest.length - self.found.length

    @cached_property
    def information(self) -> float:
        """In E I."""
        return self.scorer.information(self.found.blocks) - self.scorer.information(self.coarsest.blocks)

    @property
    def on_edges(self) -> float:
        """In E I less N times the entropy of the blocks' sizes."""
        found, coarsest = (entr(np.bincount(of.blocks) / self.scorer.n).sum() for of in (self.found, self.coarsest))
        return self.information - self.scorer.n * (found - coarsest)

    @cached_property
    def leaves_a_tail(self) -> bool:
        """Whether degrees vary inside the blocks by more than chance. If not, they mark real classes."""
        degrees, blocks = self.scorer.degrees.sum(axis=0), self.found.blocks
        means = (np.bincount(blocks, degrees) / np.bincount(blocks)).take(blocks)
        return self.scorer.degree_corrected and bool(((degrees - means) ** 2).sum() > _OVERDISPERSED * degrees.sum())

    @property
    def is_layered(self) -> bool:
        """Whether part of the saving is on the degrees themselves."""
        return self.leaves_a_tail and self.on_edges < self.saving


def only_ranks_degrees(gain: Gain) -> bool:
    """Whether the blocks cut a heavy tail into layers.

    Such blocks shorten the description of the degrees themselves, above all if those in and out go together. Or they
    follow the degrees and save a little on the edges: hubs that would share several edges share one, and in a growing
    network the youngest nodes share none.
    """
    scorer, found, coarsest = gain.scorer, gain.found, gain.coarsest
    if gain.saving <= 0 or not gain.leaves_a_tail:
        return False
    if gain.information < gain.saving:
        return True
    if gain.saving > _LAYERS_SAVING * scorer.edges:
        return False
    degrees = scorer.degrees.sum(axis=0)
    bands = (4 * np.log2(scorer.degrees + 1)).astype(np.int64)

    def misplaced(kinds: np.ndarray) -> float:
        """The edges' ends whose node is not in the commonest block of its kind."""
        kinds = renumbered(kinds)
        table = np.bincount(kinds * np.int64(found.groups) + found.blocks, degrees, (kinds.max() + 1) * found.groups)
        return float(degrees.sum() - table.reshape(-1, found.groups).max(axis=1).sum())

    return misplaced(2 * (128 * bands[0] + bands[-1]) + coarsest.blocks) < misplaced(coarsest.blocks) / 3


def weights_follow_activity(gain: Gain) -> bool:
    """Whether the ends' other weights save over half of what the blocks do on the weights, and still vary inside them.

    Busy nodes meet more often. If the nodes of each block are about as busy, it is a real class.
    """
    scorer, blocks = gain.scorer, gain.found.blocks
    lengths, weights = scorer.weights_lengths(blocks), scorer.graph.weights
    if UNRELATED not in lengths or not scorer.degree_corrected or weights is None or weights.min() < 0:
        return False
    bands = 2 * np.log2(_activity(scorer))
    by_activity = scorer.weights_length_by((bands - bands.min()).astype(np.intp))
    if by_activity > (lengths[UNRELATED] + min(lengths.values())) / 2:
        return False
    if gain.leaves_a_tail:
        return True
    pairs = np.unique(scorer.pair_keys(scorer.ends, blocks), return_inverse=True)[1]
    scores = next(iter(scorer.covariates.values())).values[:, 0]
    scores = scores - (np.bincount(pairs, scores) / np.bincount(pairs))[pairs]
    by_node = sum(np.bincount(end, scores, scorer.n) for end in scorer.ends)
    return bool(np.square(by_node).sum() > _OVERDISPERSED * 2 * np.square(scores).sum())


def _activity(scorer: Criterion) -> np.ndarray:
    """For each edge, the product of the other weight at its ends."""
    assert scorer.graph.weights is not None
    (sources, targets), weights = scorer.ends, scorer.graph.weights / scorer.graph.weights.max()
    out, into = (np.bincount(end, weights, scorer.n) for end in scorer.ends)
    out, into = (out, into) if scorer.directed else (out + into,) * 2
    least = max(weights.min(), 1e-12)
    return np.maximum(out[sources] - weights, least) * np.maximum(into[targets] - weights, least)


def given_activity(scorer: Criterion, rng: np.random.Generator) -> Graph:
    """With each weight's normal score among the edges whose ends are about as busy."""
    graph, weights, expected = scorer.graph, scorer.graph.weights, _activity(scorer)
    assert weights is not None
    peers = np.empty(scorer.edges, np.intp)
    peers[np.lexsort((rng.random(scorer.edges), -expected))] = np.arange(scorer.edges) // _PEERS
    order, scores = np.lexsort((rng.random(scorer.edges), weights, peers)), np.empty(scorer.edges)
    ranks = np.arange(scorer.edges) % _PEERS + rng.random(scorer.edges)
    scores[order] = ndtri(ranks / np.bincount(peers)[peers[order]])
    return graph.changed(weights=scores)
