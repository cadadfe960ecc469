"""How the error on a user's own network falls with the number of labels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse.csgraph import connected_components

from sbmlimits.errors import InputError
from sbmlimits.inference.labelling._em import affinity
from sbmlimits.inference.labelling._selection import Estimate
from sbmlimits.inference.labelling._verdict import SLIGHT_LUCK
from sbmlimits.inference.labelling.infer import Problem
from sbmlimits.models import BlockModel, SideInfo
from sbmlimits.parameters import Parameter
lazy from sbmlimits.theory.population import PopulationDynamics

REACH = 16  # a measured curve is extrapolated to this many times the labels, and no further
_COUNT = Parameter("a count of labels", "integer", "", low=1)
_MOST_CLASSES = 20  # past it, density evolution takes seconds for each count
_DECAY = 0.8  # what one doubling of the labels gains, over what the last one did
_NEXT_GAIN, _MOST_GAIN = 0.35, 0.22  # of the next doubling: over what halving shows, and as a share of the error
_CAUTION_FADES = 1.5  # as this power of the labels
_REPEATS = 2  # subsets at each size

Change = Callable[[int], tuple[float, float]]  # from a count of labels to the change in the error, and its spread


class Curve:
    """The error of `infer` on the unlabelled nodes, at any number of labels like those that were given."""

    def __init__(self, problem: Problem) -> None:
        self.given, self.nodes = len(problem.labels), problem.graph.n_nodes
        self.estimate = found = problem.estimator.estimate(problem.labels, problem.known)
        learner = found.learner
        plain = learner and not learner.degree_corrected and learner.known.features is None
        self.by_theory = bool(plain and found.verdict.informative and problem.labels.groups <= _MOST_CLASSES)
        reach = self.nodes - 1 if self.by_theory else min(REACH * self.given, self.nodes - 1)
        self.most = max(reach, self.given)
        self._change = _by_density_evolution(problem, found) if self.by_theory else _measured(problem, found)

    def row(self, count: int) -> dict[str, Any]:
        verdict = self.estimate.verdict
        if count > self.most:
            return {"labels": count, "error": math.nan, "low": math.nan, "high": math.nan, "method": "past the data"}
        (change, spread), now = self._change(count), verdict.expected_error
        low, high = (math.hypot(bound - now, 1.645 * spread) for bound in verdict.error_interval)
        # A forecast should miss as little as it can, so the present estimate's caution fades from it.
        error = now + change - verdict.caution * max(1 - (self.given / count) ** _CAUTION_FADES, 0)
        bounds = now + change - low, now + change + high
        if verdict.luck > SLIGHT_LUCK:  # there may be nothing to learn
            bounds = bounds[0], max(bounds[1], verdict.error_interval[1])
        error, low, high = np.clip([max(error, bounds[0]), *bounds], 0, 1).tolist()
        method = "density evolution" if self.by_theory else "measured" if count <= self.given else "extrapolated"
        return {"labels": count, "error": error, "low": low, "high": high, "method": method}

    def table(self, counts: list[int]) -> pd.DataFrame:
        return pd.DataFrame([self.row(count) for count in counts], columns=["labels", "error", "low", "high", "method"])

    def usual_counts(self) -> list[int]:
        """From an eighth of the given labels to as many as the data can speak of."""
        counts = np.geomspace(max(self.given / 8, 2), self.most, 25).round().astype(int)
        return sorted({*counts.tolist(), self.given})


def _by_density_evolution(problem: Problem, found: Estimate) -> Change:
    learner, n = found.learner, problem.graph.n_nodes
    assert learner is not None
    mixing = (learner.mixing + learner.mixing.T) / 2
    model = BlockModel(learner.sizes, affinity(problem.estimator.slices.mean_degree, mixing, learner.sizes))

    def error(count: int) -> float:
        solver = PopulationDynamics(
            model, SideInfo.noisy(learner.alpha, count / n, model.groups), None, standard_error=2e-3
        )
        return solver.error_without_symbols(solver.run(0, None))

    now = error(len(problem.labels))

    def change(count: int) -> tuple[float, float]:
        moved = 0.0 if count == len(problem.labels) else error(count) - now
        return moved, 0.15 * abs(moved)

    return change


def _doublings(ratio: Any) -> Any:
    """The gain at `ratio` times the labels, in units of what the next doubling gains."""
    return (1 - _DECAY ** np.log2(ratio)) / (1 - _DECAY)


def _with_fewer(problem: Problem, found: Estimate, part: int) -> tuple[float, float]:
    """With one `part` of the labels: the rise in the error, by the beliefs from all labels, and the answers changed.

    Every node has a belief, so this is steadier than a test on the labels that are left.
    """
    labels, beliefs, nodes = problem.labels, found.left_out, np.arange(problem.graph.n_nodes)
    best, dealt, runs = beliefs.argmax(axis=1), labels.dealt(part), []
    for repeat in range(_REPEATS if len(labels) < 10_000 else 1):
        shown = labels[dealt == repeat]
        answers = np.full(len(nodes), shown.classes[0])  # all that labels of one class can teach
        if np.ptp(shown.classes):
            answers = problem.estimator.estimate(shown, problem.known).left_out.argmax(axis=1)
        runs.append(((beliefs[nodes, best] - beliefs[nodes, answers]).mean(), (answers != best).mean()))
    rise, changed = np.mean(runs, axis=0).tolist()
    return rise, changed


def _by_reach(problem: Problem, found: Estimate) -> Callable[[float], float]:
    """The change in the error as more components get a label. That gain grows with each doubling, at first."""
    n, given = problem.graph.n_nodes, len(problem.labels)
    components = connected_components(problem.estimator.views.walks.adjacency)[1]
    sizes, others = np.bincount(components), problem.labels.others(n)[0]
    reached, doubts = (
        np.isin(components[others], components[problem.labels.nodes]),
        1 - found.left_out[others].max(axis=1),
    )
    lead = max(doubts[~reached].mean() - doubts[reached].mean(), 0) if 0 < reached.mean() < 1 else 0.0

    def unreached(count: float) -> float:
        return float(sizes @ (1 - count / n) ** (sizes - 1)) / n

    return lambda count: lead * (unreached(count) - unreached(given))


def _measured(problem: Problem, found: Estimate) -> Change:
    """The error is measured with subsets of the labels. A power law leads on past the whole set."""
    labels, verdict = problem.labels, found.verdict
    parts = (2, 4, 8) if len(labels) >= 8 * labels.groups else (2,)
    rises, changed = zip(*(_with_fewer(problem, found, part) for part in parts), strict=True)
    by_reach = _by_reach(problem, found)
    rest, left = max(rises[0] - by_reach(len(labels) / 2), 0), verdict.expected_error - verdict.caution
    # Beliefs understate what is left to learn where they are vague, and changed answers overstate it.
    gain = min(_NEXT_GAIN * math.sqrt(rest * changed[0]), _MOST_GAIN * max(left + by_reach(problem.graph.n_nodes), 0))
    gain, spread = (1 - verdict.luck) * gain, 0.5 * gain + 0.004
    measured = np.maximum.accumulate([0, *rises])  # fewer labels are never better

    def change(count: int) -> tuple[float, float]:
        ratio = count / len(labels)
        if ratio >= 1:
            reach = (1 - verdict.luck) * by_reach(count)
            return reach - gain * _doublings(ratio), math.hypot(spread * _doublings(ratio), 0.15 * reach)
        least = max(ratio, 1 / parts[-1])
        rise = np.interp(-math.log(least), np.log([1, *parts]), measured) + gain * (
            _doublings(least) - _doublings(ratio)
        )
        return max(min(rise, 1 - 1 / labels.groups - verdict.expected_error), 0), -spread * _doublings(ratio)

    return change


def learning_curve(
    graph: Any,
    labels: Any,
    counts: ArrayLike | None = None,
    features: Any = None,
    alpha: float | None = None,
    shares: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The error that `infer` would have on the unlabelled nodes, with more or fewer labels of the same quality.

    If a block model with Poisson degrees and up to 20 classes passed its tests, this is its density evolution.
    Otherwise it is measured on subsets of the labels, and extrapolated as error = a + b labels^-0.32
    up to 16 times as many.

    Parameters
    ----------
    counts
        The numbers of labels; by default, 25 over the range that the data can speak of.
    graph, labels, features, alpha, shares, seed
        As in `infer`.

    Returns
    -------
    DataFrame
        A row for each count: `labels`, `error`, the 90% interval from `low` to `high`, and `method`. That is "density
        evolution", "measured", "extrapolated", or "past the data", where the three numbers are NaN.

    Examples
    --------
    >>> drawn = sl.sample(sl.Planted(2, 0.75, 6), n=10_000)
    >>> curve = sl.learning_curve(drawn.graph, dict(enumerate(drawn.truth[:500])), [500, 5000])
    >>> curve.method[1], bool(curve.error[1] < curve.error[0])
    ('density evolution', True)
    """
    asked = None if counts is None else [_COUNT.check(count) for count in np.ravel(counts).tolist()]
    problem = Problem(graph, labels, features, alpha, shares, seed)
    if asked and max(asked) > problem.graph.n_nodes:
        raise InputError(f"counts asks for {max(asked):,} labels, but the network has {problem.graph.n_nodes:,} nodes")
    curve = Curve(problem)
    return curve.table(curve.usual_counts() if asked is None else asked)
