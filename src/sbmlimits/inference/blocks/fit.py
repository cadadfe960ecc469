"""The blocks of a graph, their number, and the larger groups that they form."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from sbmlimits.errors import InputError
from sbmlimits.inference.blocks._confidence import SURE, confidence, staying_shares
from sbmlimits.inference.blocks._fitting import Request, best_family, minimise, new_search
from sbmlimits.inference.blocks._partitions import Partition, largest_first
from sbmlimits.inference.blocks._verdict import Answer, judged
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.parameters import SEARCH_DEFAULTS, check_search, checked, checked_or_none
from sbmlimits.progress import progress_bar

__all__ = ["SURE", "BlockFit", "fit_blocks"]

_BAR_AFTER = 3  # seconds


@dataclass(frozen=True, eq=False, repr=False)
class BlockFit:
    """The best answer found. Groups are numbered from 0, the largest first, and arrays follow `nodes`.

    Attributes
    ----------
    blocks, groups
        Each node's block, and the number of blocks.
    levels
        `blocks`, then the parent of each block, the parent of each parent, and so on.
    description_length, sigma_b
        In nats, and less the length with a single block.
    by_groups, partitions
        The shortest length seen at each number of blocks tried, and the blocks behind it.
    found_by
        "description length"; "belief propagation", for classes that it finds better; "degrees alone", for no groups
        in a graph whose shortest description only ranks its degrees; "degrees given", for groups that it would cut into
        such ranks; or "pairs counted once", for groups that it would break up for their mutual edges.
    evidence
        From belief propagation, ln of the odds for its classes against none; otherwise None.
    weights_as
        The weights' family, "unrelated" if they say nothing about the blocks, "multiplicity", or "none".
    """

    blocks: np.ndarray
    description_length: float
    groups: int
    sigma_b: float
    by_groups: pd.DataFrame
    partitions: dict[int, np.ndarray]
    nodes: pd.Index
    levels: list[np.ndarray]
    found_by: str
    evidence: float | None
    weights_as: str
    _confidence: Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def confidence(self) -> np.ndarray:
        """How likely each node is to keep its block. The first use takes the time of up to 19 more fits."""
        return self._confidence()

    def memberships(self) -> pd.DataFrame:
        """Each node's group on every level: the columns `block`, `level_1`, `level_2` and so on."""
        columns, labels = {"block": self.blocks}, self.blocks
        for number, parents in enumerate(self.levels[1:], 1):
            columns[f"level_{number}"] = labels = parents[labels]
        return pd.DataFrame(columns, self.nodes)

    def __repr__(self) -> str:
        counts = " in ".join(str(level.max() + 1) for level in self.levels)
        how = "" if self.found_by == "description length" else f", by {self.found_by}"
        weights = "" if self.weights_as == "none" else f", weights: {self.weights_as}"
        return (
            f"<Block fit: B = {counts}, {self.description_length:.2f} nats, sigma_b = {self.sigma_b:.2f}{how}{weights}>"
        )


def fit_blocks(
    graph: Any,
    degree_corrected: bool = SEARCH_DEFAULTS["degree_corrected"],
    criterion: str | None = None,
    seed: int = 0,
    groups: int | None = None,
    effort: int = SEARCH_DEFAULTS["effort"],
    method: str = SEARCH_DEFAULTS["method"],
    nested: bool | None = None,
    weights_as: str | None = None,
    progress: bool | None = None,
) -> BlockFit:
    """Find a graph's groups at every scale.

    By default this minimises the nested microcanonical description length, with the weights as covariates and the sides
    of a two-mode network kept apart. Classes too faint for that are found by belief propagation.

    Parameters
    ----------
    degree_corrected
        As in `description_length`.
    criterion
        "microcanonical" or "peixoto2013" asks for that minimum and nothing else: by default flat and unweighted.
    seed
        Decides the answer, on any number of threads.
    groups, effort
        Fix the number of blocks, which the search otherwise chooses. Time grows in proportion to `effort`.
    method
        "paper" is the 2013 paper's chain and Fibonacci search, for a flat minimum. It is slower and seldom better.
    nested, weights_as
        Whether to build higher levels, and how to model weights, as in `description_length`.
    progress
        Show a bar once the fit has taken a few seconds. By default, only in a terminal.

    Returns
    -------
    BlockFit

    Examples
    --------
    >>> drawn = sl.sample(sl.Planted(3, 0.9, 20), n=300)
    >>> fit = sl.fit_blocks(drawn.graph)
    >>> fit.groups, bool(fit.confidence.mean() > 0.99)
    (3, True)
    >>> faint = sl.fit_blocks(sl.sample(sl.Planted(2, 0.8, 6), n=5000).graph)
    >>> faint.groups, faint.found_by
    (2, 'belief propagation')
    """
    seed, method = checked("seed", seed), checked("method", method)
    thorough = criterion in (None, "auto") and method == "default"
    nested = thorough if nested is None else checked("nested", nested)
    weights_as = ("auto" if thorough else "none") if weights_as is None else weights_as
    scorer = Criterion(graph, degree_corrected, criterion, weights_as)
    request = Request(checked_or_none("groups_fixed", groups), nested, thorough, checked("effort", effort), method)
    check_search(criterion, method, nested, weights_as, request.groups)
    if (request.groups or 1) > scorer.n:
        raise InputError(f"cannot fill {request.groups:,} blocks with {scorer.n:,} nodes")
    with _shares_done("fitting", progress) as advance:
        answer, seen = _answer(scorer, request, np.random.default_rng(seed), advance)

    seen = {1: Partition(0, 1, np.zeros(scorer.n, np.int32))} | seen | {answer.partition.groups: answer.partition}
    hierarchies = {count: largest_first(seen[count]) for count in sorted(seen)}
    lengths = dict(zip(hierarchies, scorer.lengths(list(hierarchies.values())), strict=True))
    table = pd.DataFrame({"groups": list(lengths), "description_length": list(lengths.values())})
    table["sigma_b"] = table["description_length"] - lengths[1]
    count, classes = answer.partition.groups, answer.classes
    if not request.groups and answer.found_by == "description length":  # the search's lengths are good to 0.01 a block
        fewest = 2 if thorough and scorer.graph.sides is not None and len(lengths) > 1 else 1
        count = min((count for count in lengths if count >= fewest), key=lengths.__getitem__)
    levels = [level.astype(np.int64) for level in hierarchies[count]]
    staying = None if classes is None else classes.posterior.max(axis=1)
    criterion_of = partial(Criterion, scorer.graph, degree_corrected, criterion, weights_as)
    return BlockFit(
        blocks=levels[0],
        description_length=lengths[count],
        groups=count,
        sigma_b=lengths[count] - lengths[1],
        by_groups=table,
        partitions={count: levels[0] for count, levels in hierarchies.items()},
        nodes=scorer.graph.nodes,
        levels=levels,
        found_by=answer.found_by,
        evidence=None if classes is None else float(classes.evidence),
        weights_as=best_family(scorer, levels[0]) or ("multiplicity" if scorer.multigraph else "none"),
        _confidence=partial(_confidence, criterion_of, request, seed, hierarchies[count], staying, progress),
    )


def _answer(
    scorer: Criterion, request: Request, rng: np.random.Generator, advance: Callable[[float], object]
) -> tuple[Answer, dict[int, Partition]]:
    search, found = minimise(scorer, request, rng, advance)
    seen = dict(search.best)
    return judged(search, found, request) if request.thorough else Answer(found), seen


def _confidence(
    criterion_of: Callable[[], Criterion],
    request: Request,
    seed: int,
    levels: list[np.ndarray],
    staying: np.ndarray | None,
    progress: bool | None,
) -> np.ndarray:
    scorer, rng = criterion_of(), np.random.default_rng([seed, 1])
    if staying is None:
        search = new_search(scorer, request, best_family(scorer, levels[0]), rng)
        staying = staying_shares(search, search.measured(levels[0], tuple(levels[1:])))
        del search
    with _shares_done("confidence", progress) as advance:

        def refit(share: float) -> np.ndarray:
            return _answer(scorer, request, rng, lambda done: advance(share * done))[0].partition.blocks

        return confidence(levels[0], staying, scorer.edges, refit)


@contextmanager
def _shares_done(name: str, shown: bool | None) -> Iterator[Callable[[float], object]]:
    """Gives a function that takes each share of the work as it is done."""
    layout, hidden = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}", None if shown is None else not shown
    options = {"bar_format": layout, "delay": _BAR_AFTER, "disable": hidden, "leave": False, "miniters": 0}
    with progress_bar(name, total=1 + 1e-9, **options) as bar:  # the shares add up to 1, but for rounding
        yield bar.update
