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
_OVERDISPERSED = 1.3  # variance over mean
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


def _leaves_a_tail(scorer: Criterion, blocks: np.ndarray) -> bool:
    """Whether degrees vary inside the blocks by more than chance. If not, they mark real classes."""
    degrees = scorer.degrees.sum(axis=0)
    means = (np.bincount(blocks, degrees) / np.bincount(blocks)).take(blocks)
    return scorer.degree_corrected and bool(((degrees - means) ** 2).sum() > _OVERDISPERSED * degrees.sum())


def _only_ranks_degrees(scorer: Criterion, found: Partition, coarsest: Partition) -> bool:
    """Whether the blocks cut a heavy tail into layers.

    Such blocks shorten the description of the degrees themselves, above all if those in and out go together. Or they
    follow the degrees and save a little on the edges: hubs that would share several edges share one, and in a growing
    network the youngest nodes share none.
    """
    saving = coarsest.length - found.length
    if saving <= 0 or not _leaves_a_tail(scorer, found.blocks):
        return False
    if scorer.information(found.blocks) - scorer.information(coarsest.blocks) < saving:
        return True
    if saving > _LAYERS_SAVING * scorer.edges:
        return False
    degrees = scorer.degrees.sum(axis=0)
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
    # Belief propagation takes the degrees as given, so what layers of degree save is no rival to its evidence.
    saving, candidates = coarsest.length - found.length, []
    on_edges = _saving_on_edges(scorer, found.blocks) - _saving_on_edges(scorer, coarsest.blocks)
    layered = on_edges < saving and _leaves_a_tail(scorer, found.blocks)
    saving = on_edges if layered else saving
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
    if layered or saving < FAINT * scorer.n:
        fewest = 0 if layered else found.groups - coarsest.groups
        candidates += models.from_nothing(search.groups or fewest, bool(search.groups))
    return models.convincing(candidates, saving)


def _saving_on_edges(scorer: Criterion, blocks: np.ndarray) -> float:
    """E I less N times the entropy of the blocks' sizes."""
    return scorer.information(blocks) - scorer.n * entr(np.bincount(blocks) / scorer.n).sum()


def _expected_nmi(blocks: np.ndarray, posterior: np.ndarray) -> float:
    joint = np.array([np.bincount(blocks, column) for column in posterior.T]) / len(blocks)
    separate = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return float(2 - 2 * entr(joint).sum() / separate) if separate > 1e-9 else 0.0
