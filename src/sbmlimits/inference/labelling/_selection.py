"""The choice between a block model's own beliefs and a pool of views."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.labelling._blas import one_blas_thread
from sbmlimits.inference.labelling._em import Known, Learner, Start
from sbmlimits.inference.labelling._gaussian import looks_normal
from sbmlimits.inference.labelling._models import CLEAR, BlockModels, tempered
from sbmlimits.inference.labelling._names import judged_by_model
from sbmlimits.inference.labelling._noise import MOST_NOISE, Labels, fit_noise
from sbmlimits.inference.labelling._pooling import Pooler
from sbmlimits.inference.labelling._shift import Sample
from sbmlimits.inference.labelling._verdict import Verdict, discounted, judged
from sbmlimits.inference.labelling._views import Views

_ALPHA_SLACK = 2  # over the root of the labels, about three standard errors of a fitted alpha
_WORTH_A_CHANGE = 0.03  # in expected error, from a block model to the pool
_EDGES_FOR_A_COUPLING = 25  # with fewer, a model is too well fitted to be taken at its word


@dataclass(frozen=True, eq=False)
class Estimate:
    """`left_out` holds each node's beliefs without its own label. `learner` is the block model, if it is trusted.

    It takes the labels for a random sample, so it may be misled if they are `skewed`.
    """

    left_out: np.ndarray
    verdict: Verdict
    learner: Learner | None
    signal_to_noise: float | None
    sources: dict[str, float]
    skewed: bool = False


class Estimator:
    """Labels one graph, from any number of sets of labels."""

    def __init__(self, graph: Graph, features: Any, groups: int, rng: np.random.Generator) -> None:
        self.views, self.rng = Views(graph, features, groups, rng), rng
        self.graph, self.slices = self.views.plain, Slices(self.views.plain)
        self.models = BlockModels(self.views, self.slices, rng)
        self.pooler = Pooler(self.models, rng)

    @one_blas_thread()
    def estimate(self, labels: Labels, known: Known) -> Estimate:
        """A block model's beliefs if the data could have come from it, and otherwise a calibrated pool."""
        views, models, tested = self.views, self.models, labels.sample()
        learner = models.best_fit(labels, known)
        passed = learner and models.passes_tests(learner)
        overfitted = learner and models.is_overfitted(learner)
        trusted = learner if passed and not overfitted else None
        by_model = self._by_model(trusted) if trusted and not views.sees_more else None
        if by_model and not by_model.skewed:
            return by_model
        fair = [learner] if learner and not overfitted else []
        pool = self.pooler.pool(labels, known, fair)
        if learner and views.features is not None and not pool.by_features and models.is_tree_like(learner):
            start, given = Start(guess=softmax(pool.logits, axis=1)), replace(known, features=views.features)
            richer = Learner(self.slices, labels, learner.degree_corrected, start, known=given)
            if models.passes_tests(richer) and richer.noise().evidence[0] > learner.noise().evidence[0]:
                if looks_normal(views.features, richer.beliefs(), self.rng):
                    trusted = richer
                else:  # it may be sure of clusters that are no classes, so the labels must weigh it
                    pool = self.pooler.pool(labels, known, [*fair, richer])
        if trusted and views.sees_more and (not pool.by_features or trusted.resolves_every_class()):
            rival = fit_noise(softmax(pool.logits[tested.nodes], axis=1), tested)
            by_model = self._by_model(trusted) if trusted.noise().evidence[0] > rival.evidence[0] - CLEAR else None
        if by_model and not by_model.skewed:
            return by_model
        found = Estimate(*self.pooler.assessed(pool, labels, known), None, None, pool.sources)
        keeps = by_model and by_model.verdict.expected_error < found.verdict.expected_error + _WORTH_A_CHANGE
        return by_model if by_model and keeps else found

    def _by_model(self, learner: Learner) -> Estimate:
        labels, known = learner.labels, learner.known
        beliefs, ratios, resolved = learner.beliefs(), self.models.ratios(learner), learner.resolves_every_class()
        ratio, faint = float(ratios[0]), int((ratios < 1).sum())
        noise = replace(learner.noise(), determined=tempered(learner, [1, 1.5, 2, 3]).determined)
        if known.features is None:
            beliefs[self.views.walks.adrift(labels)] = learner.sizes
        if learner.degree_corrected and known.features is None:
            _learn_from_isolation(beliefs, self.graph.degrees == 0, labels, learner.sizes, noise.alpha)
        # More noise than can be, or than the user knows of, is the model's own mistakes.
        most = MOST_NOISE if known.alpha is None else known.alpha + _ALPHA_SLACK / np.sqrt(len(learner.tested))
        mistaken = noise.determined and noise.alpha > most
        doubted = mistaken or self.graph.n_edges < _EDGES_FOR_A_COUPLING * labels.groups * (labels.groups + 1) / 2
        # Below the detectability limit only the labels set the coupling, so only they can say how well it does.
        sample = None
        if doubted or not resolved:
            logits = np.log(beliefs + 1e-12)
            sample = Sample(logits, labels, labels, self.graph.degrees, replace(known, shares=None), self.rng)
        if sample and (doubted or ratio <= 1 or sample.correction):
            verdict = judged(beliefs, sample, known.alpha, self.rng)
            fitted = faint * (faint + 1) // 2
        else:
            beliefs, verdict = judged_by_model(beliefs, labels, noise, ratio, known.alpha, self.rng)
            fitted = faint * (faint + 3) // 2  # it takes the sizes at their word too
        # The couplings that the graph alone does not show were fitted to the labels.
        if not resolved or (faint and ratio > 1 and known.features is None):
            verdict = discounted(verdict, fitted, labels)
        signal_to_noise = ratio if verdict.informative or ratio > 1 else None
        skewed = sample and sample.correction and not labels.by_quota()
        return Estimate(beliefs, verdict, learner, signal_to_noise, {"block model": 1.0}, bool(skewed))


def _learn_from_isolation(
    beliefs: np.ndarray, isolated: np.ndarray, labels: Labels, sizes: np.ndarray, alpha: float
) -> None:
    """Give isolated nodes the class shares that the other isolated nodes' labels suggest, shrunk towards `sizes`."""
    seen = labels[isolated[labels.nodes]]
    likelihood, shares = seen.likelihood(alpha).T, sizes
    counts, prior = seen.counts(), 2 * len(sizes) * sizes
    for _ in range(20):
        by_label = likelihood * shares / (likelihood @ shares)[:, None]
        shares = (prior + counts @ by_label) / (prior.sum() + len(seen))
    beliefs[isolated] = shares
    beliefs[seen.nodes] = (prior + counts @ by_label - by_label[seen.classes]) / (prior.sum() + len(seen) - 1)
