"""How sure each node's block is: the marginals of the 2013 paper's chain at beta = 1."""

from typing import Any

import numpy as np
import pandas as pd

from sbmlimits.errors import InputError
from sbmlimits.inference.blocks._confidence import SURE, Jury
from sbmlimits.inference.blocks._fitting import Request, minimise
from sbmlimits.inference.blocks._objective import Objective
from sbmlimits.inference.blocks._paper import PATIENCE, Chain
from sbmlimits.inference.blocks.criterion import Criterion
from sbmlimits.inference.blocks.length import block_numbers
from sbmlimits.inference.scores import best_match
from sbmlimits.parameters import MAX_DENSE_BLOCKS, Parameter, checked

MAX_ENTRIES = 5 * 10**8  # nodes times blocks: 4 GB, twice
_SWEEPS = Parameter("sweeps", "integer", "sweeps of the chain to average over", low=1, high=1e9)


def block_marginals(
    graph: Any,
    blocks: Any,
    degree_corrected: bool = True,
    criterion: str = "microcanonical",
    seed: int = 0,
    sweeps: int = 1000,
) -> pd.DataFrame:
    """The probability of each node (row) being in each block (column), under exp(-Sigma) with B held fixed.

    One chain starts at `blocks`, usually those of `fit_blocks`, and runs for `sweeps` sweeps once it is in equilibrium.
    A chain seldom leaves the arrangement that it starts in, so shorter ones start at up to 19 other fits, with their
    blocks matched to these. Where the structure is too weak to hold a chain, the marginals tend to 1 / B.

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
    objective, nodes = Objective(scorer), np.arange(scorer.n)

    def visits_from(start: np.ndarray, count: int) -> np.ndarray:
        chain, visits = Chain(objective, start, rng), np.zeros((scorer.n, len(labels)))
        chain.equilibrate(1.0, PATIENCE)
        for _ in range(count):
            chain.sweep(1.0)
            visits[nodes, chain.blocks] += 1 / count
        return visits

    total = visits_from(numbers, sweeps)
    likeliest, jury, chains = total.argmax(axis=1), Jury(total.max(axis=1) > SURE, scorer.edges), 1
    for _ in jury.fits():
        other = minimise(scorer, Request(len(labels), nested=False, thorough=False), rng)[1].blocks
        overlaps = np.bincount(other * len(labels) + numbers, minlength=len(labels) ** 2).reshape(len(labels), -1)
        visits = visits_from(best_match(overlaps).take(other), -(-sweeps // jury.most))
        total, chains = total + visits, chains + 1
        jury.hear(visits.argmax(axis=1) == likeliest, total[nodes, likeliest] > SURE * chains)
    total *= (1 - jury.surprise) / chains
    total += jury.surprise / len(labels)
    return pd.DataFrame(total, scorer.graph.nodes, labels, copy=False)
