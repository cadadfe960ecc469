"""The views' forecasts, pooled with weights that left-out labels decide."""

from dataclasses import dataclass
from enum import Enum, IntEnum, unique

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sbmlimits.inference.labelling._noise import Labels, label_probability

_FEW_LABELS = 60  # with so few, leaving one out is a poor test, and the usual weights count for more
_ENOUGH = 3000  # labels to fit the weights
_SPREAD, _COMMON_SPREAD, _BIAS_SPREAD = 1.7, 0.5, 0.3  # of each log weight, of all together, and of a class's bias
_USUAL_ALPHA, _ALPHA_LABELS = 0.15, 10  # the prior of the noise, and how many labels it is worth


class Regime(IntEnum):
    """What tells the classes apart: communities, other or fainter patterns of links, features that run along
    communities, or a node's own features."""

    COMMUNITIES, OTHER, SHARED_FEATURES, OWN_FEATURES = range(4)


@unique
class Source(Enum):
    """Where a forecast comes from: its name for the user, whether only links inform it, and its usual weights.

    There is a weight for each Regime, before any label tests it. They gave about the best mean accuracy on graphs
    other than those held out in benchmarks/labelled.py.
    """

    WALKS = "walks", True, (1.7, 0.05, 0.35, 0.03)
    RELATIVE_WALKS = "walks", True, (0.9, 0.04, 0.55, 0.02)
    MEAN_FIELD = "block model", True, (0.07, 0.1, 0.2, 0.04)
    OPPOSITE_FIELD = "block model", True, (0.005, 0.07, 0.015, 0.02)
    PLANTED_MODEL = "block model", True, (0.035, 0.3, 0.015, 0.01)
    OPPOSITE_MODEL = "block model", True, (0.005, 0.5, 0.03, 0.03)
    LEARNT_MODEL = "block model", True, (0.25, 0.4, 0.25, 0.25)
    NEIGHBOURS_LABELS = "neighbours' labels", True, (0.02, 0.05, 0.02, 0.03)
    DEGREES = "degrees", True, (0.1, 0.2, 0.1, 0.35)
    SHARED_NEIGHBOURS = "shared neighbours", True, (0.04, 0.15, 0.04, 0.25)
    GROUPS = "place", True, (0.15, 0.25, 0.04, 0.07)
    PLACE = "place", True, (0.08, 0.15, 0.14, 0.12)
    FEATURES = "features", False, (0.02, 0.02, 0.09, 0.7)
    MAIN_FEATURES = "features", False, (0.02, 0.02, 0.1, 0.55)
    LIKE_FEATURES = "features", False, (0.02, 0.02, 0.14, 0.3)
    LIKE_MAIN_FEATURES = "features", False, (0.01, 0.01, 0.08, 0.35)
    LINKED_FEATURES = "features", False, (0.01, 0.01, 0.13, 0.25)
    TREES = "features", False, (0.02, 0.02, 0.06, 0.3)
    NEIGHBOURS_FEATURES = "neighbours' features", False, (0.01, 0.02, 0.05, 0.17)
    SMOOTHED_FEATURES = "smoothed features", False, (0.01, 0.01, 0.65, 0.07)

    def __init__(self, title: str, from_links: bool, usual_weights: tuple[float, ...]) -> None:
        self.title, self.from_links, self.usual_weights = title, from_links, usual_weights


@dataclass(frozen=True, eq=False)
class Forecast:
    """Log evidence by node and class that has not seen a node's own label."""

    source: Source
    evidence: np.ndarray

    def skill(self, labels: Labels) -> float:
        """By how many standard deviations it favours the labels more than it would shuffled ones."""
        evidence, shares = np.tanh(self.evidence[labels.nodes]), labels.counts() / len(labels)
        evidence = evidence - evidence.mean(axis=0)
        evidence -= (evidence @ shares)[:, None]
        named = evidence[np.arange(len(labels)), labels.classes]
        return float(named.sum() / np.sqrt((np.square(evidence) @ shares).sum() + 1e-12))


def pooled(
    forecasts: list[Forecast], labels: Labels, alpha: float | None, regimes: dict[Regime, float]
) -> tuple[np.ndarray, dict[str, float]]:
    """Logits, ln frequency + bias + sum_v w_v evidence_v, and each view's share of them.

    A labelled node's logits come from the weights that the other labels would give, to first order. The weights'
    prior is that of the likeliest of the `regimes`, each of which comes with the log odds against it.
    """
    sources, posterior = [forecast.source for forecast in forecasts], _Posterior(forecasts, labels, alpha)

    def fit(regime: Regime) -> tuple[float, np.ndarray]:
        # A source that comes again, with weights or directions, shares its usual weight.
        cost, point = posterior.mode([source.usual_weights[regime] / sources.count(source) for source in sources])
        return cost + regimes[regime], point

    best = min(map(fit, regimes), key=lambda one: one[0])[1]
    weights, biases = np.exp(best[: len(sources)]), best[len(sources) : -1]
    logits = np.tile((posterior.prior + biases).astype(np.float32), (len(forecasts[0].evidence), 1))
    for weight, forecast in zip(weights.astype(np.float32), forecasts, strict=True):
        logits += weight * forecast.evidence
    logits[posterior.tested.nodes] -= posterior.own_parts(best)
    if not labels.by_quota():  # its own label also raised its class's frequency
        counts = labels.frequencies()[labels.classes] * (len(labels) + labels.prior_count)
        logits[labels.nodes, labels.classes] += np.log1p(-1 / counts)
    return logits, _shares(forecasts, weights)


class _Posterior:
    """Of a point that holds each forecast's log weight, each class's bias, and the label noise."""

    def __init__(self, forecasts: list[Forecast], labels: Labels, alpha: float | None) -> None:
        # The only label of a class tests nothing: without it, no view knows that class.
        self.tested, self.prior = labels[labels.counts()[labels.classes] > 1][:_ENOUGH], np.log(labels.frequencies())
        self._count, self._groups = count, groups = len(forecasts), labels.groups
        self._evidence = np.array([forecast.evidence[self.tested.nodes].T for forecast in forecasts], float)
        self._named = np.ascontiguousarray(self.tested.indicators().T)
        self._precision = np.eye(count + groups) / _BIAS_SPREAD**2
        own = _SPREAD**2 * len(labels) / (len(labels) + _FEW_LABELS)
        self._precision[:count, :count] = np.linalg.inv(own * np.eye(count) + _COMMON_SPREAD**2)
        self._noises = (0.005, 0.8 * (1 - 1 / groups)) if alpha is None else (max(alpha, 0.005),) * 2

    def mode(self, usual_weights: list[float]) -> tuple[float, np.ndarray]:
        """The least of minus the log posterior, and its point."""
        centre = np.append(np.log(usual_weights), np.zeros(self._groups))
        start = np.append(centre, np.clip(0.1, *self._noises))
        bounds = [*[(-9, 3)] * self._count, *[(None, None)] * self._groups, self._noises]
        found = minimize(self._cost, start, (centre,), jac=True, bounds=bounds, options={"ftol": 1e-5})
        return found.fun, found.x

    def own_parts(self, point: np.ndarray) -> np.ndarray:
        """What each tested label adds to its node's logits by its pull on `point`, in one step of Newton's method."""
        count, weights, by_logit = self._count, np.exp(point[: self._count]), self._slopes(point)[2]
        gradients = np.vstack([np.einsum("vsi,si->vi", self._evidence, by_logit) * weights[:, None], by_logit])
        moves = np.linalg.solve(gradients @ gradients.T + self._precision, gradients)
        moves /= np.maximum(1 - (moves * gradients).sum(axis=0), 0.2)
        return np.einsum("vi,vsi->is", -weights[:, None] * np.expm1(-moves[:count]), self._evidence) + moves[count:].T

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each label: its probability, the belief in it, and the gradient of its logarithm by the logits."""
        count, groups, noise = self._count, self._groups, point[-1]
        logits = (np.exp(point[:count]) @ self._evidence.reshape(count, -1)).reshape(self._named.shape)
        beliefs = softmax(logits + (self.prior + point[count:-1])[:, None], axis=0)
        named = (beliefs * self._named).sum(axis=0)
        chances = label_probability(named, noise, groups)
        return chances, named, (self._named - beliefs) * (named * (1 - noise * groups / (groups - 1)) / chances)

    def _cost(self, point: np.ndarray, centre: np.ndarray) -> tuple[float, np.ndarray]:
        (chances, named, by_logit), count, groups, noise = self._slopes(point), self._count, self._groups, point[-1]
        wrong, right = _ALPHA_LABELS * _USUAL_ALPHA, _ALPHA_LABELS * (1 - _USUAL_ALPHA)
        pull = self._precision @ (point[:-1] - centre)
        value = np.log(chances).sum() + wrong * np.log(noise) + right * np.log1p(-noise)
        by_weight = self._evidence.reshape(count, -1) @ by_logit.ravel() * np.exp(point[:count])
        by_noise = ((1 - groups * named) / (groups - 1) / chances).sum() + wrong / noise - right / (1 - noise)
        gradient = np.concatenate([by_weight, by_logit.sum(axis=1), [by_noise]])
        return pull @ (point[:-1] - centre) / 2 - value, np.append(pull, 0) - gradient


def _shares(forecasts: list[Forecast], weights: np.ndarray) -> dict[str, float]:
    """Of the variation in the logits, by the sources' titles."""
    some = slice(None, None, -(-len(forecasts[0].evidence) // 500))
    evidence = np.array([forecast.evidence[some] for forecast in forecasts])
    sizes = weights * (evidence - evidence.mean(axis=1, keepdims=True)).std(axis=2).mean(axis=1)
    shares: dict[str, float] = {}
    for forecast, size in zip(forecasts, (sizes / (sizes.sum() or 1)).tolist(), strict=True):
        shares[forecast.source.title] = shares.get(forecast.source.title, 0) + size
    return shares
