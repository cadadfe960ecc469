"""How sure each node's block is: the marginals of the 2013 paper's chain at beta = 1."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sbmlimits.errors import InputError
from sbmlimits.inference.blocks._confidence import Jury
from sbmlimits.inference.blocks._fitting import Request, minimise
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._paper import PATIENCE, Chain
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.inference.blocks.length import block_numbers
from sbmlimits.parameters import MAX_DENSE_BLOCKS, Parameter, checked

MAX_ENTRIES = 5 * 10**8  # nodes times blocks: 4 GB
_LIKE_COUNT = 1.5  # fits choose their own number of blocks, if that is within this factor of the given one
_SWEEPS = Parameter("sweeps", "integer", "sweeps of the chain to average over", low=1, high=1e9)


def block_marginals(
    graph: Any,
    blocks: Any,
    degree_corrected: bool = True,
    criterion: str | None = None,
    seed: int = 0,
    sweeps: int = 1000,
) -> pd.DataFrame:
    """The probability of each node (row) being in each block (column), under the flat model's exp(-Sigma).

    One chain starts at `blocks`, usually those of `fit_blocks`, and runs for `sweeps` sweeps once it is in equilibrium.
    A chain seldom leaves the arrangement that it starts in, so shorter ones start at up to 19 other fits. A block of
    theirs that matches none of these counts for all alike. Where the structure is too weak to hold a chain, the
    marginals tend to 1 / B.

    Parameters
    ----------
    graph, blocks, degree_corrected, criterion
        As in `description_length`.
    seed, sweeps
        Of the chains, and of the first one.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> drawn = sl.sample(sl.Planted(3, 0.9, 20), n=300)
    >>> bool(sl.block_marginals(drawn.graph, drawn.truth).max(axis=1).mean() > 0.99)
    True
    """
    rng, sweeps = np.random.default_rng(checked("seed", seed)), _SWEEPS.check(sweeps)
    scorer = Criterion(graph, degree_corrected, criterion)
    numbers, labels = block_numbers(scorer.graph, blocks)
    if len(labels) > MAX_DENSE_BLOCKS or scorer.n * len(labels) > MAX_ENTRIES:
        raise InputError(
            f"marginals of {scorer.n:,} nodes in {len(labels):,} blocks are past the limit of "
            f"{MAX_DENSE_BLOCKS:,} blocks and {MAX_ENTRIES:.0e} entries"
        )
    objective, nodes, groups = Objective(scorer), np.arange(scorer.n), len(labels)
    total, unmatched = np.zeros((scorer.n, groups)), np.zeros(scorer.n)

    def follow(start: np.ndarray, matches: np.ndarray, count: int) -> None:
        chain = Chain(objective, start, rng)
        chain.equilibrate(1.0, PATIENCE)
        for _ in range(count):
            chain.sweep(1.0)
            matched = matches[chain.blocks]
            total[nodes, matched] += (matched >= 0) / count
            unmatched[matched < 0] += 1 / count

    follow(numbers, np.arange(groups), sweeps)
    jury, request = Jury(numbers, scorer.edges), Request(None, nested=criterion in (None, "auto"), thorough=False)
    while jury.wants_more and groups > 1:
        found = minimise(scorer, request, rng)[1]
        if not groups / _LIKE_COUNT <= found.groups <= min(groups * _LIKE_COUNT, MAX_DENSE_BLOCKS):
            request = replace(request, groups=groups)
            continue
        follow(found.blocks, jury.hear(found.blocks), -(-sweeps // jury.most))
    kept = (1 - jury.doubt()) / (jury.heard + 1)
    total *= kept[:, None]
    total += ((kept * unmatched + jury.doubt()) / groups)[:, None]
    return pd.DataFrame(total, scorer.graph.nodes, labels, copy=False)
