"""Where the shortest description is not the best answer: mutual edges, layers of degree, and faint classes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.blocks._classes import MOST_CLASSES, Classes, ClassSearch
from sbmlimits.inference.blocks._fitting import Request, minimise, new_search
from sbmlimits.inference.blocks._layers import Gain, given_activity, only_ranks_degrees, weights_follow_activity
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
    gain, echoes, other = Gain(scorer, found, coarsest), has_echoes(scorer, found.blocks), None
    if echoes:
        other = _second_opinion(search, found, request, each_pair_once(scorer.graph, search.rng), "pairs counted once")
    if other is None and objective.terms.law and weights_follow_activity(gain):
        other = _second_opinion(search, found, request, [given_activity(scorer, search.rng)], "degrees given")
    if other or objective.terms.law:
        return other or answer
    if not search.groups:
        answer = _without_layers(search, gain, request)
    if echoes:  # they would fool belief propagation
        return answer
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


def _second_opinion(
    search: Search, found: Partition, request: Request, graphs: Iterable[Graph], how: str
) -> Answer | None:
    """The finest answer for `graphs` without a cause of false blocks, if each has faint classes or half the blocks."""
    half, answers = max(found.groups // 2, search.coarsest.groups), []
    many = found.groups > MOST_CLASSES * search.coarsest.groups
    if many and search.groups:
        return None
    for scorer in map(search.objective.scorer.of, graphs):
        if many and not _merging_pays(scorer, found, half, request, search.rng):
            return None
        answers.append(other := judged(*minimise(scorer, request, search.rng), request))
        if other.classes is None and other.partition.groups > half:
            return None
    (_, groups, blocks, parents), found_by, classes = max(answers, key=lambda answer: answer.partition.groups)
    if classes is None and groups == found.groups:
        return None
    return Answer(search.measured(blocks, parents), how if found_by == "description length" else found_by, classes)


def _merging_pays(scorer: Criterion, found: Partition, groups: int, request: Request, rng: np.random.Generator) -> bool:
    """Whether one round of merges down to `groups` shortens the description. If not, a whole fit can be spared."""
    trial = new_search(scorer, request, next(iter(scorer.covariates), None), rng)
    start = trial.relax(found.blocks, (), COOL.settling)
    merged = trial.merged(start, trial.merge_path(start, groups)[0], COOL.settling)
    return trial.nested(merged).length < trial.nested(start).length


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
    """Faint classes in a block (one on each side) that holds most nodes. A clique must not hide them."""
    scorer, sides = search.objective.scorer, search.objective.sides
    if search.groups or found.groups == search.coarsest.groups:
        return None
    largest = [np.bincount(found.blocks[sides == side]).argmax() for side in range(search.coarsest.groups)]
    members = np.isin(found.blocks, largest)
    inside = members[scorer.ends[0]] & members[scorer.ends[1]]
    if min(np.count_nonzero(members), np.count_nonzero(inside)) <= scorer.n / 2:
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
