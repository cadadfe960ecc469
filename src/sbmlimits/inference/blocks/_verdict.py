"""Where the shortest description is not the best answer: blocks that only rank the degrees, and faint classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sbmlimits.inference.blocks._classes import Classes, ClassSearch
from sbmlimits.inference.blocks._partitions import Partition, renumbered
from sbmlimits.inference.blocks._regimes import FAINT
from sbmlimits.inference.blocks._search import Search
from sbmlimits.inference.blocks.criterion import Criterion

_LAYERS_SAVING = 0.2  # nats an edge: correlations between degrees save less in graphs that have nothing else
_OVERDISPERSED = 1.3  # variance over mean
_RESTLESS = 0.02  # if fewer nodes move at the posterior's temperature, summing over partitions changes nothing
_WORTH_A_LONGER_DESCRIPTION = 0.015  # of expected NMI


class Answer(NamedTuple):
    partition: Partition
    found_by: str = "description length"
    classes: Classes | None = None


@dataclass(frozen=True)
class _Gain:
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


def judged(search: Search, found: Partition) -> Answer:
    """The minimum `found`, unless its blocks are no groups, or a sum over partitions finds the classes better."""
    objective, answer = search.objective, Answer(found)
    scorer, coarsest = objective.scorer, search.coarsest
    if objective.terms.law or scorer.multigraph or not scorer.edges or search.groups == coarsest.groups:
        return answer
    gain = _Gain(scorer, found, coarsest)
    if not search.groups and _only_ranks_degrees(gain):
        found, answer, gain = coarsest, Answer(coarsest, "degrees alone"), _Gain(scorer, coarsest, coarsest)
    classes = _likeliest_classes(search, gain)
    if classes is None:
        return answer
    blocks = renumbered(classes.posterior.argmax(axis=1))
    gained = _expected_nmi(blocks, classes.posterior) - _expected_nmi(found.blocks, classes.posterior)
    if gained < _WORTH_A_LONGER_DESCRIPTION or (search.groups or blocks.max() + 1) != blocks.max() + 1:
        return answer
    return Answer(search.measured(blocks), "belief propagation", classes)


def _only_ranks_degrees(gain: _Gain) -> bool:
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


def _likeliest_classes(search: Search, gain: _Gain) -> Classes | None:
    objective, scorer, found, coarsest = search.objective, gain.scorer, gain.found, gain.coarsest
    if found.groups > ClassSearch.most_classes(scorer.edges, coarsest.groups) or scorer.n < 4 * found.groups:
        return None
    # Belief propagation takes the degrees as given, so what layers of degree save is no rival to its evidence.
    layered = gain.leaves_a_tail and gain.on_edges < gain.saving
    saving, candidates = gain.on_edges if layered else gain.saving, []
    models = ClassSearch(scorer.graph, scorer.degree_corrected, objective.given_sides, search.rng)
    if not models.may_be_tree_like:
        return None
    if saving > 0 and (search.relax(found.blocks, found.parents, np.ones(3)).blocks != found.blocks).mean() > _RESTLESS:
        counts, (r, s, edges) = np.full((found.groups,) * 2, 1 / found.groups), scorer.block_pairs(found.blocks)
        counts[r, s] += edges
        counts += 0 if scorer.directed else counts.T
        if not models.is_tree_like(counts):
            return None
        candidates.append(models.from_blocks(found.blocks, counts / counts.sum(), objective.sides_of(found.blocks)))
    if layered or saving < FAINT * scorer.n:
        fewest = 0 if layered else found.groups - coarsest.groups
        candidates += models.from_nothing(search.groups or fewest, bool(search.groups))
    return models.convincing(candidates, saving)


def _expected_nmi(blocks: np.ndarray, posterior: np.ndarray) -> float:
    joint = np.array([np.bincount(blocks, column) for column in posterior.T]) / len(blocks)
    separate = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return float(2 - 2 * entr(joint).sum() / separate) if separate > 1e-9 else 0.0
