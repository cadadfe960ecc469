"""The verdict on a block model that passed its tests. A few labels may leave in doubt which group has which name."""

from collections import Counter

import numpy as np
from scipy.special import expit, gammaln, logit

from sbmlimits.inference.labelling._errors import DRAWS
from sbmlimits.inference.labelling._noise import (
    MOST_NOISE,
    Labels,
    NoiseFit,
    fit_noise,
    label_probability,
    noise_density,
)
from sbmlimits.inference.labelling._verdict import BLIND, FEWEST, Verdict, blindly, cautious, evened, interval
from sbmlimits.inference.scores import best_match

_STEPS = 4000
_SPREAD = 2.0  # of the error between graphs, over that of independent nodes: neighbours err together


def namings(
    left_out: np.ndarray, labels: Labels, alpha: float | None, rng: np.random.Generator
) -> dict[tuple[int, ...], float]:
    """The posterior of the group that each label names, by Metropolis swaps. The graph is as likely under each."""
    groups, count = labels.groups, len(labels)
    agreements = labels.indicators().T @ left_out
    alphas = np.linspace(0, MOST_NOISE, 41)[1:-1] if alpha is None else np.array([max(alpha, 1e-3)])
    levels = np.linspace(0, count, 200)[:, None]
    logs = levels * np.log1p(-alphas) + (count - levels) * np.log(alphas / (groups - 1))
    if alpha is None:
        logs += np.log(noise_density(alphas))
    evidence = np.logaddexp.reduce(logs, axis=1)
    order, visits = best_match(agreements).tolist(), Counter[tuple[int, ...]]()
    agreed, table = float(agreements[range(groups), order].sum()), agreements.tolist()
    now = np.interp(agreed, levels[:, 0], evidence)
    for (a, b), threshold in zip(
        rng.integers(groups, size=(_STEPS, 2)).tolist(), -rng.exponential(size=_STEPS), strict=True
    ):
        swapped = agreed + table[a][order[b]] + table[b][order[a]] - table[a][order[a]] - table[b][order[b]]
        if swapped > agreed - 30 and (then := np.interp(swapped, levels[:, 0], evidence)) - now > threshold:
            order[a], order[b], agreed, now = order[b], order[a], swapped, then
        visits[tuple(order)] += 1
    return {order: visited / _STEPS for order, visited in visits.items()}


def judged_by_model(
    beliefs: np.ndarray, labels: Labels, noise: NoiseFit, ratio: float, alpha: float | None, rng: np.random.Generator
) -> tuple[np.ndarray, Verdict]:
    """Beliefs averaged over the namings, and their own account of their error."""
    groups, tested = labels.groups, labels.sample()
    orders, chances = (
        np.array(list(part)) for part in zip(*namings(beliefs[tested.nodes], tested, alpha, rng).items(), strict=True)
    )
    named = beliefs @ np.tensordot(chances, np.eye(groups)[orders], 1).T
    others, size = labels.others(len(beliefs))
    answers = named[others].argmax(axis=1)
    hits = np.stack([np.bincount(answers, column, groups) for column in beliefs[others].T], axis=1) / len(others)
    errors = np.maximum(1 - hits[range(groups), orders].sum(axis=1), 0)
    least = errors.min()
    # Near the detectability limit, the parameters are learnt less well.
    spread = _SPREAD * np.sqrt((least * (1 - least) + 1 / len(others)) / len(others) * (1 + 2 / max(ratio - 1, 0.2)))
    draws = errors[rng.choice(len(errors), DRAWS, p=chances)] + rng.normal(0, spread, DRAWS)
    # The groups may have nothing to do with the classes. The model's evidence is averaged over all namings.
    by_model = fit_noise(beliefs[tested.nodes][:, orders[chances.argmax()]], tested).evidence[0]
    by_model -= np.log(chances.max()) + gammaln(groups + 1)
    sizes = hits.sum(axis=0)[orders[chances.argmax()]]
    by_chance = max(np.log(label_probability(sizes, noise.alpha, groups)) @ tested.counts(), tested.by_chance())
    luck, shares = float(expit(logit(BLIND) + by_chance - by_model)), tested.frequencies()
    lower, upper = draws.clip(0, 1), blindly(draws, evened(1 - sizes @ shares, tested), luck, rng).clip(0, 1)
    point, highest = min(cautious(upper), 1 - 1 / groups), np.quantile(upper, 0.95)
    if size < len(others):
        lower, upper = rng.binomial(size, [lower, upper]) / size
    bounds = interval(lower, upper, point)
    guess_error = float((1 - luck) * (1 - sizes.max()) + luck * evened(1 - shares.max(), tested))
    informative = bool(max(highest, point) < guess_error)
    fitted = fit_noise(named[tested.nodes], tested).alpha if alpha is None else alpha
    claimed = alpha is not None or (noise.determined and len(tested) >= FEWEST and informative)
    return named, Verdict(point, bounds, guess_error, informative, fitted if claimed else None, fitted, fitted, luck)
