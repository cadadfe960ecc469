"""Beliefs for the unlabelled nodes, if some classes were likelier to be labelled than others.

A node x is in class c with probability p_c(x) = softmax(slope evidence + bias), gets label l with probability N_cl, and
is chosen with a chance w_cl. That follows either its class, or its label as with a quota. Each label then has the
likelihood sum_c p_c(x) N_cl w_cl / mean_others sum_cl p_c N_cl w_cl (Lancaster and Imbens 1996).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from sbmlimits.inference.labelling._em import Known
from sbmlimits.inference.labelling._errors import DEPENDENCE
from sbmlimits.inference.labelling._noise import MOST_NOISE, Labels

# The normal priors of the log slope, the logit of the noise and the log chances.
_SLOPE_SPREAD, _NOISE, _NOISE_SPREAD, _CHANCE_SPREAD = 0.4, -3.0, 2.0, 3.0
_SHARE_SPREAD, _QUOTA_SPREAD, _KNOWN_SPREAD = 0.6, 1.4, 0.05  # of the log shares; quotas are set for uneven classes
_MOST_OTHERS = 2000


class Correction(NamedTuple):
    """What to add to the logits, and each resampling of the labels with the weights that suit the other nodes."""

    biases: np.ndarray
    resamplings: np.ndarray


def correction(
    held_out: np.ndarray,
    others: np.ndarray,
    tested: Labels,
    known: Known,
    resamplings: np.ndarray,
    rng: np.random.Generator,
) -> Correction:
    """From the logits of both kinds of node. The two ways to be chosen count as far as the labels favour them."""
    fits = [_Fit(held_out, others[:_MOST_OTHERS], tested, known, by_class) for by_class in (True, False)]
    chances = softmax([-fit.cost for fit in fits])
    weighted = np.where(
        rng.random((len(resamplings), 1)) < chances[0], *(fit.weighted(resamplings, rng) for fit in fits)
    )
    # James and Stein's factor: shares are corrected as far as they clearly differ. A single one is not shrunk.
    mixes, groups = weighted @ tested.indicators(), tested.groups
    noise = mixes.var(axis=0).sum() * (groups - 2) / (groups - 1)
    clear = max(1 - noise / (np.square(mixes.mean(axis=0) - tested.frequencies()).sum() + 1e-12), 0)
    return Correction((clear * chances @ [fit.biases for fit in fits]).astype(np.float32), weighted)


def reweighted(resamplings: np.ndarray, members: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """Each row of weights on the labels, scaled so that the kinds that they are `members` of have that row's mix."""
    return resamplings * (mixes / np.maximum(resamplings @ members.T, 1e-9) @ members)


class _Fit:
    """The mode of the posterior of a point that holds the log slope, the noise, the biases and the log chances."""

    def __init__(self, held_out: np.ndarray, others: np.ndarray, tested: Labels, known: Known, by_class: bool) -> None:
        self._tested, self._alpha, self._by_class = tested, known.alpha, by_class
        groups, own, middle = tested.groups, np.log(tested.frequencies()), others.mean(axis=0, dtype=float)
        self._held_out, self._others = (np.ascontiguousarray((logits - middle).T) for logits in (held_out, others))
        self._named = np.ascontiguousarray(tested.indicators().T)
        if known.shares is not None:
            self._centre, self._share_spread = np.log(known.shares), _KNOWN_SPREAD
        else:  # a class that falls short of a quota is rare
            self._centre, self._share_spread = (own, _QUOTA_SPREAD) if tested.by_quota() else (0 * own, _SHARE_SPREAD)
        # The biases' own prior only keeps their sum from drifting.
        self._precision = np.repeat([_SLOPE_SPREAD, _NOISE_SPREAD, 10, _CHANCE_SPREAD], [1, 1, groups, groups]) ** -2.0
        start = [np.zeros(2), _level(middle - own + self._centre), _level(own - self._centre)]
        bounds = [(-3, 3), *[(-30, 30)] * (1 + 2 * groups)]
        found = minimize(self._cost, np.concatenate(start), jac=True, bounds=bounds, options={"ftol": 1e-5})
        self.cost, self._point = found.fun, found.x
        self.biases = found.x[2 : 2 + groups] / np.exp(found.x[0]) - middle

    def weighted(self, resamplings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each for its own draw of the shares, by Laplace's approximation with the labels' gradients."""
        shares, slopes = self._shares(point := self._point)
        (_, gradients, members), (_, jacobian) = self._labels(point, shares, slopes), self._gaps(shares, slopes)
        gradients -= gradients.mean(axis=1, keepdims=True)
        information = gradients @ gradients.T / DEPENDENCE + jacobian.T @ jacobian + np.diag(self._precision)
        steps = np.linalg.solve(np.linalg.cholesky(information).T, rng.standard_normal((len(point), len(resamplings))))
        mixes = softmax(np.log(shares) + (slopes @ steps).T / shares, axis=1)
        noise = self._tested.likelihood(0 if self._by_class else self._noise(point))
        return reweighted(resamplings, members, mixes @ noise)

    def _noise(self, point: np.ndarray) -> float:
        return MOST_NOISE * float(expit(point[1] + _NOISE)) if self._alpha is None else max(self._alpha, 0.005)

    def _cost(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        shares = self._shares(point)
        (value, gradients, _), (gaps, jacobian) = self._labels(point, *shares), self._gaps(*shares)
        pull = self._precision * point
        cost = (point @ pull + gaps @ gaps) / 2 - value / DEPENDENCE
        return cost, pull + gaps @ jacobian - gradients.sum(axis=1) / DEPENDENCE

    def _beliefs(self, point: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return softmax(np.exp(point[0]) * logits + point[2 : 2 + len(logits), None], axis=0)

    def _shares(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the classes among the other nodes, and their derivatives."""
        beliefs, groups = self._beliefs(point, self._others), self._tested.groups
        shares, slopes = beliefs.mean(axis=1) + 1e-12, np.zeros((groups, len(point)))
        slopes[:, 0] = np.exp(point[0]) * (beliefs * (self._others - (beliefs * self._others).sum(axis=0))).mean(axis=1)
        slopes[:, 2 : 2 + groups] = np.diag(shares) - beliefs @ beliefs.T / beliefs.shape[1]
        return shares, slopes

    def _gaps(self, shares: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many prior standard deviations each log share lies from its centre, and the derivatives of those."""
        gaps, jacobian = _level(np.log(shares) - self._centre), _level(slopes / shares[:, None])
        return gaps / self._share_spread, jacobian / self._share_spread

    def _labels(
        self, point: np.ndarray, shares: np.ndarray, slopes: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Their log likelihood, the gradient of each one's, and its share in each chance of being chosen."""
        groups, classes, slope = self._tested.groups, self._tested.classes, np.exp(point[0])
        alpha = self._noise(point)
        by_noise = np.where(np.eye(groups), -alpha / (1 - alpha), 1) * (1 - alpha / MOST_NOISE) * (self._alpha is None)
        chances = np.exp(point[-groups:])
        chosen = self._tested.likelihood(alpha) * (chances[:, None] if self._by_class else chances)
        total, beliefs = shares @ chosen.sum(axis=1), self._beliefs(point, self._held_out)
        joint, overall = beliefs * chosen[:, classes], shares[:, None] * chosen / total
        likelihoods = joint.sum(axis=0)
        posterior = joint / likelihoods
        members = posterior if self._by_class else self._named
        gradients = np.vstack(
            [
                slope * ((posterior - beliefs) * self._held_out).sum(axis=0),
                (posterior * by_noise[:, classes]).sum(axis=0) - (overall * by_noise).sum(),
                posterior - beliefs,
                members - overall.sum(axis=int(self._by_class))[:, None],
            ]
        )
        return np.log(likelihoods / total).sum(), gradients - (chosen.sum(axis=1) @ slopes / total)[:, None], members


def _level(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=0)
