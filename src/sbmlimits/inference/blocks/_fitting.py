"""The shortest description under a criterion, with the weights' family chosen along the way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sbmlimits.inference.blocks._classes import in_extreme_edges
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._paper import paper_search
from sbmlimits.inference.blocks._partitions import Partition, renumbered, shortest
from sbmlimits.inference.blocks._regimes import FAINT, SLOW_COOLING
from sbmlimits.inference.blocks._search import Search
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.parameters import SEARCH_DEFAULTS

_REFIT_SHARE = 0.4  # of the time, for the progress bar


@dataclass(frozen=True)
class Request:
    """What to fit. `thorough` is the default fit, which also keeps sides apart and looks for faint classes."""

    groups: int | None
    nested: bool
    thorough: bool
    effort: int = SEARCH_DEFAULTS["effort"]
    method: str = SEARCH_DEFAULTS["method"]


def minimise(
    scorer: Criterion, request: Request, rng: np.random.Generator, advance: Callable[[float], object] = lambda _: None
) -> tuple[Search, Partition]:
    """The search that found the best partition, and that partition.

    Noise cannot fool the first family. If another describes the weights in fewer nats for the blocks that it finds, the
    search goes on in that family; if they are unrelated to the blocks, it starts again without them.
    """
    seed = rng.integers(2**63)

    def search_in(family: str | None, start: Partition | None, share: float) -> tuple[Search, Partition]:
        search = new_search(scorer, request, family, np.random.default_rng(seed))
        if request.groups != search.coarsest.groups and (request.groups or scorer.edges):
            if request.method == "paper":
                paper_search(search, request.groups, request.effort)
            elif start is None:
                search.run(request.effort, lambda done: advance(share * done))
            else:
                search.improve(search.measured(start.blocks, start.parents), lambda done: advance(share * done))
        return search, search.best[request.groups] if request.groups else shortest(*search.best.values())

    first = next(iter(scorer.covariates), None)
    search, found = search_in(first, None, 1 - _REFIT_SHARE * bool(first))
    if first and request.thorough and request.groups != search.coarsest.groups:
        found = _from_extreme_edges(search, found)
    family = best_family(scorer, found.blocks)
    if family == first:
        return search, found
    del search
    return search_in(family, found if family in scorer.covariates else None, _REFIT_SHARE)


def _from_extreme_edges(search: Search, found: Partition) -> Partition:
    """Where weights save little, belief propagation on some of the edges gives a start that splits seldom find."""
    scorer, saving = search.objective.scorer, search.coarsest.length - found.length
    if saving >= FAINT * scorer.n:
        return found
    classes = in_extreme_edges(scorer, search.objective.given_sides, search.groups, search.rng)
    if classes is None:
        return found
    blocks = renumbered(classes.posterior.argmax(axis=1))
    if search.groups not in (None, blocks.max() + 1):
        return found
    return shortest(found, search.improve(search.relax(blocks, (), SLOW_COOLING), lambda _: None))


def new_search(scorer: Criterion, request: Request, family: str | None, rng: np.random.Generator) -> Search:
    sides = scorer.graph.sides if request.thorough and request.groups != 1 else None
    objective = Objective(scorer, scorer.covariates.get(family or ""), sides)
    return Search(objective, rng, scorer.threads, request.groups, request.nested)


def best_family(scorer: Criterion, blocks: np.ndarray) -> str | None:
    """The one that describes the weights in the fewest nats; of equals, the first."""
    lengths = scorer.weights_lengths(blocks)
    least = min(lengths.values(), default=0)
    return next((family for family, length in lengths.items() if length < least + 1e-6), None)
