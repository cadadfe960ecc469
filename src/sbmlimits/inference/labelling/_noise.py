"""Noisy labels, and what their agreement with held-out beliefs says about the noise."""

from dataclasses import dataclass

import numpy as np

_MOST_TESTED = 10_000  # enough to find alpha to 0.005
_GRID = (np.arange(60) + 0.5) / 60
_WIDEST_INTERVAL = 0.3
_PRIOR_LABELS = 20
_FEWEST_OTHERS = 100
_RARE_TIE = 0.07
MOST_NOISE = 0.42  # past it, noisy labels cannot be told from classes that the data only half show
_USUAL_NOISE = 0.3  # up to which any noise is as likely


@dataclass(frozen=True, eq=False)
class Labels:
    """Node `nodes[k]` is labelled `classes[k]`, out of `groups` classes. The order is random."""

    nodes: np.ndarray
    classes: np.ndarray
    groups: int

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, chosen: np.ndarray | slice) -> Labels:
        return Labels(self.nodes[chosen], self.classes[chosen], self.groups)

    def sample(self) -> Labels:
        """As many labels as it is worth testing."""
        return self[:_MOST_TESTED]

    def others(self, n: int) -> tuple[np.ndarray, int]:
        """The unlabelled nodes, and how many. If they are too few to speak for the graph, all nodes stand in."""
        left = n - len(self)
        if left < min(_FEWEST_OTHERS, len(self)):
            return np.arange(n), left or n
        return np.delete(np.arange(n), self.nodes), left

    def by_chance(self) -> float:
        """The log probability of the labels if each follows only the shares of the rest."""
        counts = self.counts()
        return float(counts @ np.log(np.maximum(counts, 1) / (len(self) + self.groups - 1)))

    def dealt(self, hands: int) -> np.ndarray:
        """Each label's hand, if each class's labels are dealt out in turn."""
        return np.argsort(np.argsort(self.classes, kind="stable")) % hands

    def counts(self) -> np.ndarray:
        """How many labels name each class."""
        return np.bincount(self.classes, minlength=self.groups)

    def frequencies(self) -> np.ndarray:
        """The share of each class, drawn towards equal shares: the counts of a handful of labels are mostly chance."""
        return (self.counts() + self.prior_count / self.groups) / (len(self) + self.prior_count)

    def by_quota(self) -> bool:
        """Whether all classes have exactly the most labels, or more than would by chance."""
        most = (counts := self.counts()).max()
        tied = np.count_nonzero(counts == most)
        return bool(most >= 5 and (tied == self.groups or most ** ((1 - tied) / 2) < _RARE_TIE))

    @property
    def prior_count(self) -> int:
        return max(_PRIOR_LABELS, self.groups)

    def likelihood(self, alpha: float) -> np.ndarray:
        """P(label | class), a row for each class."""
        return label_probability(np.eye(self.groups), alpha, self.groups)

    def indicators(self) -> np.ndarray:
        """A row for each label, with a 1 in the column of its class."""
        return np.eye(self.groups)[self.classes]

    def by_node(self, n: int) -> np.ndarray:
        """The indicators with a row for each of n nodes."""
        matrix = np.zeros((n, self.groups), np.float32)
        matrix[self.nodes, self.classes] = 1
        return matrix


@dataclass(frozen=True, eq=False)
class NoiseFit:
    """The posterior mean of alpha, whether the data pin it down, and the log evidence for each set of beliefs."""

    alpha: float
    determined: bool
    evidence: np.ndarray


def label_probability(belief: np.ndarray, alpha: np.ndarray | float, groups: int) -> np.ndarray:
    """The probability of a label, given the `belief` in the class that it names."""
    return belief * (1 - alpha) + (1 - belief) * alpha / (groups - 1)


def noise_density(alphas: np.ndarray) -> np.ndarray:
    """The prior of alpha that every verdict assumes, up to a factor."""
    return np.interp(alphas, [_USUAL_NOISE, MOST_NOISE], [1, 0])


def fit_noise(left_out: np.ndarray, labels: Labels) -> NoiseFit:
    """Fit alpha to beliefs (label by class) that did not see their own label. A stack of rival beliefs is averaged.

    The prior falls linearly to 0 at the alpha that makes labels worthless. Alpha counts as determined if the values
    whose likelihood is within a factor e^2 of the best, about a 95% interval, span less than _WIDEST_INTERVAL.
    """
    alphas = _GRID**2 * (1 - 1 / labels.groups)  # finer near 0, where the likelihood is sharper
    beliefs = np.atleast_2d(left_out[..., np.arange(len(labels)), labels.classes]).astype(np.float32)
    chances = label_probability(beliefs[:, None], alphas[:, None].astype(np.float32), labels.groups)
    scores = np.log(chances).sum(axis=-1, dtype=float)
    prior = _GRID * (1 - _GRID**2)
    joint = np.exp(scores - scores.max()) * prior / prior.sum()
    plausible = alphas[scores.max(axis=0) > scores.max() - 2]
    return NoiseFit(
        float(joint.sum(axis=0) @ alphas / joint.sum()),
        bool(np.ptp(plausible) < _WIDEST_INTERVAL),
        np.log(joint.sum(axis=1) + 1e-300) + scores.max(),
    )
