"""Where the shortest description is not the best answer: blocks that only rank the degrees, and faint classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sbmlimits.inference.blocks._classes import Classes, ClassSearch
from sbmlimits.inference.blocks._partitions import Partition, renumbered
from sbmlimits.inference.blocks._regimes import FAINT
from sbmlimits.inference.blocks._search import Search
from sbmlimits.inference.blocks.criterion import Criterion

_LAYERS_SAVING = 0.2  # nats an edge: correlations between degrees save less in graphs that have nothing else
_OVERDISPERSED = 3  # variance over mean
_RESTLESS = 0.02  # if fewer nodes move at the posterior's temperature, summing over partitions changes nothing
_WORTH_A_LONGER_DESCRIPTION = 0.015  # of expected NMI


class Answer(NamedTuple):
    partition: Partition
    found_by: str = "description length"
    classes: Classes | None = None


def judged(search: Search, found: Partition) -> Answer:
    """The minimum `found`, unless its blocks are no groups, or a sum over partitions finds the classes better."""
    objective, answer = search.objective, Answer(found)
    scorer, coarsest = objective.scorer, search.coarsest
    if objective.terms.law or scorer.multigraph or not scorer.edges or search.groups == coarsest.groups:
        return answer
    if not search.groups and _only_ranks_degrees(scorer, found, coarsest):
        found, answer = coarsest, Answer(coarsest, "degrees alone")
    classes = _likeliest_classes(search, found)
    if classes is None:
        return answer
    blocks = renumbered(classes.posterior.argmax(axis=1))
    gained = _expected_nmi(blocks, classes.posterior) - _expected_nmi(found.blocks, classes.posterior)
    if gained < _WORTH_A_LONGER_DESCRIPTION or (search.groups or blocks.max() + 1) != blocks.max() + 1:
        return answer
    return Answer(search.measured(blocks), "belief propagation", classes)


def _only_ranks_degrees(scorer: Criterion, found: Partition, coarsest: Partition) -> bool:
    """Whether the blocks cut a heavy tail into layers: the degrees give the blocks, and the blocks not the degrees.

    Hubs that would share several edges share one, and in a growing network the youngest nodes share none. Degree
    correction expects neither.
    """
    if not scorer.degree_corrected or not 0 < coarsest.length - found.length < _LAYERS_SAVING * scorer.edges:
        return False
    degrees, sizes = scorer.degrees.sum(axis=0), np.bincount(found.blocks)
    means = np.bincount(found.blocks, degrees) / sizes
    if (np.bincount(found.blocks, degrees**2.0) / sizes - means**2 <= _OVERDISPERSED * means).all():
        return False
    bands = (4 * np.log2(scorer.degrees + 1)).astype(np.int64)

    def misplaced(kinds: np.ndarray) -> float:
        """The edges' ends whose node is not in the commonest block of its kind."""
        kinds = renumbered(kinds)
        table = np.bincount(kinds * np.int64(found.groups) + found.blocks, degrees, (kinds.max() + 1) * found.groups)
        return float(degrees.sum() - table.reshape(-1, found.groups).max(axis=1).sum())

    return misplaced(2 * (128 * bands[0] + bands[-1]) + coarsest.blocks) < misplaced(coarsest.blocks) / 3


def _likeliest_classes(search: Search, found: Partition) -> Classes | None:
    objective = search.objective
    scorer, coarsest = objective.scorer, search.coarsest
    if found.groups > ClassSearch.most_classes(scorer.edges, coarsest.groups) or scorer.n < 4 * found.groups:
        return None
    saving, candidates = coarsest.length - found.length, []
    models = ClassSearch(scorer.graph, scorer.degree_corrected, objective.given_sides, search.rng)
    if not models.may_be_tree_like:
        return None
    if saving > 0 and (search.relax(found.blocks, found.parents, np.ones(3)).blocks != found.blocks).mean() > _RESTLESS:
        pairs = found.blocks[scorer.ends[0]] * found.groups + found.blocks[scorer.ends[1]]
        counts = np.bincount(pairs, minlength=found.groups**2).reshape(found.groups, -1) + 1 / found.groups
        counts += 0 if scorer.directed else counts.T
        if not models.is_tree_like(counts):
            return None
        candidates.append(models.from_blocks(found.blocks, counts / counts.sum(), objective.sides_of(found.blocks)))
    if saving < FAINT * scorer.n:
        candidates += models.from_nothing(search.groups or found.groups - coarsest.groups, bool(search.groups))
    return models.convincing(candidates, saving)


def _expected_nmi(blocks: np.ndarray, posterior: np.ndarray) -> float:
    joint = np.array([np.bincount(blocks, column) for column in posterior.T]) / len(blocks)
    separate = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return float(2 - 2 * entr(joint).sum() / separate) if separate > 1e-9 else 0.0
