"""Several forecasts of the classes, weighted and calibrated on labels that they did not see."""

from collections.abc import Callable, Sequence

import numpy as np

from sbmlimits.inference._noise import Labels, NoiseFit, fit_noise, label_probability

Forecast = Callable[[Labels], np.ndarray]
_ENOUGH_TESTS = 2000
_DOUBT = 0.05  # the share of each forecast that is spread evenly, so that none has a veto
_SPREAD = 0.25  # the prior's standard deviation of each weight
_TEMPERATURES = np.linspace(0, 2, 21)


def pooled(forecasts: Sequence[Forecast], labels: Labels, folds: int) -> tuple[np.ndarray, NoiseFit]:
    """Beliefs proportional to prod_m forecast_m^w_m, and the label noise. No node's belief uses its own label.

    The labels are dealt into `folds` folds, and each forecast is made once without each. The weights and the noise
    are fitted to the held-out labels; a labelled node gets its held-out belief, and any other the mean over the folds.
    """
    fold_of = np.arange(len(labels)) % folds
    mean, held_out = 0.0, np.empty((len(forecasts), len(labels), labels.groups))
    for fold in range(min(folds, len(labels))):
        hidden = fold_of == fold
        made = np.array([np.log((1 - _DOUBT) * f(labels[~hidden]) + _DOUBT / labels.groups) for f in forecasts])
        held_out[:, hidden] = made[:, labels.nodes[hidden]]
        mean = mean + made / min(folds, len(labels))
    logs = np.asarray(mean)
    logs[:, labels.nodes] = held_out
    logs = np.concatenate([logs, np.broadcast_to(np.log(labels.frequencies()), (1, *logs.shape[1:]))])
    return calibrated(logs, labels)


def calibrated(logs, labels):
    tested = labels[:_ENOUGH_TESTS]
    weights = _weights(logs[:, tested.nodes], tested)
    graph_part = np.tensordot(weights[:-1], logs[:-1] - logs[-1], 1)
    base = (weights.sum()) * logs[-1, 0]
    noise = fit_noise(softmax(_TEMPERATURES[:, None, None] * graph_part[tested.nodes] + base), tested)
    chance = softmax(noise.evidence)
    return softmax(chance @ _TEMPERATURES * graph_part + base), noise


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _weights(logs: np.ndarray, labels: Labels) -> np.ndarray:
    """The most probable weights, under a prior centred on equal ones. The last, of the class sizes, may be negative."""
    from scipy.optimize import minimize

    rows, groups, count = np.arange(len(labels)), labels.groups, len(logs) - 1
    centre = np.append(np.full(count, 1 / count), 0)

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, alpha = point[:-1], point[-1]
        beliefs = softmax(np.tensordot(weights, logs, 1))
        named = beliefs[rows, labels.classes]
        chances = label_probability(named, alpha, groups)
        slopes = named * (logs[:, rows, labels.classes] - (logs * beliefs).sum(axis=-1))
        by_weight = slopes @ ((1 - alpha * groups / (groups - 1)) / chances) - (weights - centre) / _SPREAD**2
        by_alpha = ((1 - groups * named) / (groups - 1) / chances).sum()
        value = np.log(chances).sum() - np.square(weights - centre).sum() / (2 * _SPREAD**2)
        return -value, -np.append(by_weight, by_alpha)

    bounds = [*[(0, None)] * count, (None, None), (0.01, 0.8 * (1 - 1 / groups))]
    return minimize(cost, np.append(centre, 0.1), jac=True, bounds=bounds).x[:-1]
