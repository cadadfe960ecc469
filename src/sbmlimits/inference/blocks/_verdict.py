"""Where the shortest description is not the best answer: mutual edges, layers of degree, and faint classes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks._classes import MOST_CLASSES, Classes, ClassSearch
from sbmlimits.inference.blocks._fitting import Request, minimise, new_search
from sbmlimits.inference.blocks._layers import Gain, given_strengths, only_ranks_degrees, weights_follow_degrees
from sbmlimits.inference.blocks._mutual import each_pair_once, has_echoes
from sbmlimits.inference.blocks._partitions import Partition, renumbered
from sbmlimits.inference.blocks._regimes import COOL, FAINT
from sbmlimits.inference.blocks._search import Search
from sbmlimits.inference.blocks.criterion import Criterion

_RESTLESS = 0.02  # if fewer nodes move at the posterior's temperature, summing over partitions changes nothing
_WORTH_A_LONGER_DESCRIPTION = 0.015  # of expected NMI


class Answer(NamedTuple):
    partition: Partition
    found_by: str = "description length"
    classes: Classes | None = None


def judged(search: Search, found: Partition, request: Request) -> Answer:
    """The minimum `found`, unless its blocks are no groups, or a sum over partitions finds the classes better."""
    objective, answer = search.objective, Answer(found)
    scorer, coarsest = objective.scorer, search.coarsest
    if scorer.multigraph or not scorer.edges or search.groups == coarsest.groups:
        return answer
    if has_echoes(scorer, found.blocks):
        return _second_opinion(search, found, request, each_pair_once(scorer.graph, search.rng), "pairs counted once")
    if objective.terms.law:
        if weights_follow_degrees(scorer, found.blocks):
            return _second_opinion(search, found, request, given_strengths(scorer, search.rng), "degrees given")
        return answer
    gain = Gain(scorer, found, coarsest)
    if not search.groups:
        answer = _without_layers(search, gain, request)
    kept = answer.partition
    classes = _likeliest_classes(search, replace(gain, found=coarsest) if kept is coarsest else gain)
    classes = classes or _within_the_largest(search, kept)
    if classes is None:
        return answer
    blocks = renumbered(classes.posterior.argmax(axis=1))
    gained = _expected_nmi(blocks, classes.posterior) - _expected_nmi(kept.blocks, classes.posterior)
    if gained < _WORTH_A_LONGER_DESCRIPTION or (search.groups or blocks.max() + 1) != blocks.max() + 1:
        return answer
    return Answer(search.measured(blocks), "belief propagation", classes)


def _second_opinion(search: Search, found: Partition, request: Request, graph: Graph, how: str) -> Answer:
    """The answer for a `graph` that is rid of a cause of false blocks, if it has faint classes or half the blocks."""
    scorer, half = search.objective.scorer.of(graph), max(found.groups // 2, search.coarsest.groups)
    if found.groups > MOST_CLASSES * search.coarsest.groups:  # one round of merges may spare a second fit
        if search.groups:
            return Answer(found)
        trial = new_search(scorer, request, next(iter(scorer.covariates), None), search.rng)
        start = trial.relax(found.blocks, (), COOL.settling)
        halved = trial.merged(start, trial.merge_path(start, half)[0], COOL.settling)
        if trial.nested(halved).length >= trial.nested(start).length:
            return Answer(found)
    other, found_by, classes = judged(*minimise(scorer, request, search.rng), request)
    if classes is None and not half >= other.groups < found.groups:
        return Answer(found)
    found_by = how if found_by == "description length" else found_by
    return Answer(search.measured(other.blocks, other.parents), found_by, classes)


def _without_layers(search: Search, gain: Gain, request: Request) -> Answer:
    """The paper's criterion takes the degrees as given, so only the edges can pay for its blocks."""
    scorer, found, coarsest = gain.scorer, gain.found, gain.coarsest
    answer = Answer(coarsest, "degrees alone") if only_ranks_degrees(gain) else Answer(found)
    if gain.saving <= 0 or not gain.is_layered:
        return answer
    neutral, joined = minimise(Criterion(scorer.graph, True, "peixoto2013"), replace(request, nested=False), search.rng)
    other = Gain(neutral.objective.scorer, joined, neutral.coarsest)
    if joined.groups == coarsest.groups or only_ranks_degrees(other):
        return answer
    if answer.partition is coarsest or (joined.groups < found.groups and other.on_edges > gain.on_edges):
        return Answer(search.measured(joined.blocks), "degrees given")
    return answer


def _likeliest_classes(search: Search, gain: Gain) -> Classes | None:
    objective, scorer, found, coarsest = search.objective, gain.scorer, gain.found, gain.coarsest
    if found.groups > ClassSearch.most_classes(scorer.edges, coarsest.groups) or scorer.n < 4 * found.groups:
        return None
    # Belief propagation takes the degrees as given, so what layers of degree save is no rival to its evidence.
    layered = gain.is_layered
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


def _within_the_largest(search: Search, found: Partition) -> Classes | None:
    """Faint classes in a block (one on each side) that holds most edges. A small clique must not hide them."""
    scorer, sides = search.objective.scorer, search.objective.sides
    if search.groups or found.groups == search.coarsest.groups:
        return None
    largest = [np.bincount(found.blocks[sides == side]).argmax() for side in range(search.coarsest.groups)]
    members = np.isin(found.blocks, largest)
    inside = members[scorer.ends[0]] & members[scorer.ends[1]]
    if np.count_nonzero(inside) <= scorer.edges / 2:
        return None
    place = np.cumsum(members) - 1
    sources, targets = (place[end[inside]] for end in scorer.ends)
    graph = Graph.from_edges(sources, targets, int(place[-1]) + 1, scorer.directed)
    models = ClassSearch(graph, scorer.degree_corrected, sides[members] if len(largest) > 1 else None, search.rng)
    classes = models.convincing(models.from_nothing(0, False), 0) if models.may_be_tree_like else None
    if classes is None:
        return None
    posterior = np.zeros((scorer.n, found.groups + len(classes.mixing)), np.float32)
    posterior[~members, found.blocks[~members]], posterior[members, found.groups :] = 1, classes.posterior
    return classes._replace(posterior=posterior)


def _expected_nmi(blocks: np.ndarray, posterior: np.ndarray) -> float:
    joint = np.array([np.bincount(blocks, column) for column in posterior.T]) / len(blocks)
    separate = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return float(2 - 2 * entr(joint).sum() / separate) if separate > 1e-9 else 0.0
