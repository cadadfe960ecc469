"""Features as side information for a block model: normal around a mean for each class, with one covariance."""

import numpy as np

_MOST_NODES = 200_000  # enough to learn the means
_MOST_TESTED, _ABNORMAL = 20_000, 5  # nodes, and standard deviations
_LEAST_LEFT = 1e-3  # of the variance, within classes; categories that are taken for the classes leave none


def _whitening(centred: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh((centred.T @ centred).astype(float) / len(centred))
    kept = values > 1e-5 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def looks_normal(features: np.ndarray, beliefs: np.ndarray, rng: np.random.Generator) -> bool:
    """Mardia's test of kurtosis, within classes drawn from the `beliefs`."""
    nodes = rng.permutation(len(features))[:_MOST_TESTED]
    some, chances = features[nodes], beliefs[nodes].astype(float)
    members = rng.multinomial(1, chances / chances.sum(axis=1, keepdims=True))
    residuals = some - members @ (members.T @ some / np.maximum(members.sum(axis=0), 1)[:, None])
    if residuals.var(axis=0).sum() <= _LEAST_LEFT * some.var(axis=0).sum():
        return False
    whitened = residuals @ _whitening(residuals)
    count, width = whitened.shape
    kurtosis = np.square(np.square(whitened).sum(axis=1)).mean()
    normal = width * (width + 2) * (count - 1) / (count + 1)
    return bool(abs(kurtosis - normal) <= _ABNORMAL * np.sqrt(8 * normal / count))


class GaussianFeatures:
    """`features` are centred."""

    def __init__(self, features: np.ndarray) -> None:
        self.features, self._rows = features, slice(None, None, -(-len(features) // _MOST_NODES))
        some = features[self._rows]
        self._whitening = _whitening(some)

    def likelihood(self, beliefs: np.ndarray) -> np.ndarray:
        """P(features | class) by node and class, up to a factor for each node.

        The means are weighted by `beliefs`, and shrunk by what chance would give, so that noise cannot confirm itself.
        """
        some, shares = beliefs[self._rows], beliefs.mean(axis=0)
        centred, count, width = some - shares, len(some), self._whitening.shape[1]
        spread = np.diag(shares) - np.outer(shares, shares)
        values, vectors = np.linalg.eigh(count * spread)
        vectors, values = vectors[:, 1:], np.maximum(values[1:], 1e-9)
        means = (
            (self.features[self._rows].T @ (centred @ vectors).astype(np.float32)).T @ self._whitening / values[:, None]
        )
        chance = (width + 2 * np.sqrt(2 * width)) / values
        means = vectors @ (means * np.maximum(1 - chance / (np.square(means).sum(axis=1) + 1e-30), 0)[:, None])
        means -= shares @ means
        # Whitened, the covariance within classes is 1 less that between them.
        values, vectors = np.linalg.eigh(means.T @ spread @ means)
        pulls = means @ (vectors / (1 - np.minimum(values, 0.95))) @ vectors.T
        logs = self.features @ (self._whitening @ pulls.T).astype(np.float32) - (pulls * means).sum(axis=1) / 2
        return np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -30))
