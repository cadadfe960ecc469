"""The classes' shares among the unlabelled nodes, if some classes were likelier to be labelled than others."""

import numpy as np
from scipy.special import expit, gammaln, logit, softmax

from sbmlimits.inference.labelling._noise import Labels

_SKEWED = 0.15  # the prior probability that they were
_EVENNESS, _MOST_FACTOR = 3, 5  # the Dirichlet law of true shares, and how far that may move the odds
_LEAST = 1e-4  # variance of a belief; finer differences may come from leaving labels out


def label_shares(
    held_out: np.ndarray, others: np.ndarray, labels: Labels, draws: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """The probability of such a skew and, given it, draws of each label's share among the `others`.

    The mean belief of the `others` is the mix, by these shares, of the mean `held_out` beliefs under each label
    (Lipton, Wang and Smola 2018). Both come as logits.
    Where beliefs are too weak to say, the shares spread out as their prior does.
    """
    count, groups, by_quota = len(labels), labels.groups, labels.by_quota()
    counts = np.maximum(labels.counts(), 0.5)
    held_out, others = (softmax(logits.astype(float), axis=1) for logits in (held_out, others))
    mean = held_out.mean(axis=0)
    own, profiles = counts / counts.sum(), labels.indicators().T @ (held_out - mean) / counts[:, None]
    # Beliefs that disfavour the labels do so only by leaving them out.
    profiles *= own @ profiles.diagonal() > 0
    # In units of the spread within classes, the variance of a class's profile is 1 / its labels.
    within = np.cov((held_out - profiles[labels.classes]).T) + _LEAST * np.eye(groups)
    # Fitting the profiles and then inverting each cost about as many degrees of freedom as there are classes.
    inflation = count / max(count - 2 * groups, count / 3)
    whitening = np.linalg.inv(np.linalg.cholesky(within * inflation)).T
    profiles, gap = profiles @ whitening, (others.mean(axis=0, dtype=float) - mean) @ whitening
    signal = max(own @ np.square(profiles).sum(axis=1) / (groups - 1) - (groups - 1) / count, 1 / count)
    reliability = signal / (signal + (1 - own @ own) / counts)  # as for random effects
    by_chance = 1 / count + 1 / len(others)
    # A class with a label or two shows no spread among the labels, so the others' spread is averaged in.
    random = (
        by_chance
        * whitening.T
        @ ((np.cov(held_out.T) + np.cov(others.T, ddof=0)) / 2 + _LEAST * np.eye(groups))
        @ whitening
    )
    profiles *= reliability[:, None]

    # A class that falls short of a quota is rare. Otherwise the labels' own shares are only a hint.
    centre = groups * own if by_quota else (groups * own + 3) / 4
    moves = rng.exponential(centre, (draws, groups))
    moves = moves / moves.sum(axis=1, keepdims=True) - own
    spread, gaps = np.cov(moves.T), moves @ profiles
    noise = by_chance + np.square(moves).mean(axis=0) @ (reliability / counts)
    skewed = profiles.T @ spread @ profiles + noise * np.eye(groups)
    # Beliefs sum to 1, so one direction holds nothing but the ratio of the two noises.
    odds = (
        _log_density(gap - gaps.mean(axis=0), skewed)
        - _log_density(gap, random)
        + np.log(noise / by_chance * inflation) / 2
    )
    # Draws from the prior, each moved by a Kalman step towards its own noisy copy of the gap, are posterior draws.
    moves += (gap - gaps + rng.normal(0, np.sqrt(noise), gaps.shape)) @ np.linalg.solve(skewed, profiles.T @ spread)
    shares = np.maximum(own + moves, 0.05 * centre / groups)
    return 1.0 if by_quota else float(expit(odds + _prior_odds(labels))), shares / shares.sum(axis=1, keepdims=True)


def _prior_odds(labels: Labels) -> float:
    """The log odds of a skew, given the labels' shares alone. Very uneven ones come more often from skewed samples."""
    groups, logs = labels.groups, np.log(labels.frequencies()).sum()
    even = gammaln(_EVENNESS * groups) - groups * gammaln(_EVENNESS) + (_EVENNESS - 1) * logs
    return float(logit(_SKEWED) + np.clip(gammaln(groups) - even, -np.log(_MOST_FACTOR), np.log(_MOST_FACTOR)))


def _log_density(point: np.ndarray, covariance: np.ndarray) -> float:
    """Of a centred normal law, up to a constant."""
    return float(-point @ np.linalg.solve(covariance, point) - np.linalg.slogdet(covariance)[1]) / 2
