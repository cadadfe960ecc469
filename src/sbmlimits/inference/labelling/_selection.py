"""The choice between a block model's own beliefs and a pool of views."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.labelling._calibration import calibrated
from sbmlimits.inference.labelling._clusters import clusters, look_alikes, nearly_independent, untested
from sbmlimits.inference.labelling._em import Known, Learner, Start
from sbmlimits.inference.labelling._gaussian import looks_normal
from sbmlimits.inference.labelling._models import CLEAR, BlockModels, tempered
from sbmlimits.inference.labelling._names import judged_by_model
from sbmlimits.inference.labelling._noise import MOST_NOISE, Labels, fit_noise
from sbmlimits.inference.labelling._pool import Forecast, Regime, Source, pooled
from sbmlimits.inference.labelling._shift import Sample
from sbmlimits.inference.labelling._spreading import Folds, log_evidence, mean_field, propagated
from sbmlimits.inference.labelling._verdict import Verdict, discounted, judged
from sbmlimits.inference.labelling._views import Views

_HEARSAY = 0.15  # what is left of the links' evidence in a clear group that holds no label
_AFFORDABLE = 300_000  # edges times the terms of a message, up to which belief propagation is run fold by fold
_CLEARLY_ALIKE = 8  # standard deviations; paths of two steps give some skill even where like avoids like
_ALPHA_SLACK = 2  # over the root of the labels, about three standard errors of a fitted alpha
_SUSPICION = 2.5  # the log odds against a regime that the data without labels do not suggest
_CLUSTER_FOLDS = 5
_WORTH_A_CHANGE = 0.03  # in expected error, from a block model to the pool
_EDGES_FOR_A_COUPLING = 25  # with fewer, a model is too well fitted to be taken at its word
_BY_FEATURES = (Regime.SHARED_FEATURES, Regime.OWN_FEATURES)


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


class Pool(NamedTuple):
    """Logits, each source's share of them, and the labels that can test them.

    If labels come in clusters, `within` holds the logits that have heard a label's own cluster. Those that
    only the features show would mislead a block model too.
    """

    logits: np.ndarray
    sources: dict[str, float]
    tests: Labels
    within: np.ndarray | None = None
    by_features: bool = False


class Estimator:
    """Labels one graph, from any number of sets of labels."""

    def __init__(self, graph: Graph, features: Any, groups: int, rng: np.random.Generator) -> None:
        self.views, self.rng = Views(graph, features, groups, rng), rng
        self.graph, self.slices = self.views.plain, Slices(self.views.plain)
        self.models = BlockModels(self.views, self.slices, rng)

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
        pool = self.pool(labels, known, fair)
        if learner and views.features is not None and not pool.by_features and models.is_tree_like(learner):
            start, given = Start(guess=softmax(pool.logits, axis=1)), replace(known, features=views.features)
            richer = Learner(self.slices, labels, learner.degree_corrected, start, known=given)
            if models.passes_tests(richer) and richer.noise().evidence[0] > learner.noise().evidence[0]:
                if looks_normal(views.features, richer.beliefs(), self.rng):
                    trusted = richer
                else:  # it may be sure of clusters that are no classes, so the labels must weigh it
                    pool = self.pool(labels, known, [*fair, richer])
        if trusted and views.sees_more and (not pool.by_features or trusted.resolves_every_class()):
            rival = fit_noise(softmax(pool.logits[tested.nodes], axis=1), tested)
            by_model = self._by_model(trusted) if trusted.noise().evidence[0] > rival.evidence[0] - CLEAR else None
        if by_model and not by_model.skewed:
            return by_model
        found = Estimate(*self.assessed(pool, labels, known), None, None, pool.sources)
        keeps = by_model and by_model.verdict.expected_error < found.verdict.expected_error + _WORTH_A_CHANGE
        return by_model if by_model and keeps else found

    def pool(self, labels: Labels, known: Known, learners: list[Learner]) -> Pool:
        """From all views and from these block models. Labels in clusters test the views of the other clusters."""
        forecasts, adjacency = self._forecasts(labels, learners), self.views.walks.adjacency
        within, sources = pooled(forecasts, labels, known.alpha, self._regimes(forecasts))
        found, by_features = self._clusters(labels, within)
        # Labels of a rare class lie close together too, and beliefs that suit the labels call many more nodes rare.
        if found is not None and (
            skew := Sample(within, labels, labels, self.graph.degrees, known, self.rng).correction
        ):
            found, by_features = self._clusters(labels, within + skew.biases)
        if found is None:
            return Pool(within, sources, labels)
        folds, tests = self.rng.permutation(found.max() + 1)[found] % _CLUSTER_FOLDS, nearly_independent(found, labels)
        for fold in np.unique(folds):
            hidden, shown = labels.nodes[folds == fold], labels[folds != fold]
            blind = self._forecasts(shown, []) if len(shown) > 1 else []
            for forecast in forecasts:
                twin = next((one for one in blind if one.source is forecast.source), None)
                forecast.evidence[hidden] = twin.evidence[hidden] if twin else 0
                blind = [one for one in blind if one is not twin]
        logits, sources = pooled(forecasts, tests, known.alpha, self._regimes(forecasts))
        if not by_features:  # links also join many unlabelled nodes to the clusters, and there the first weights hold
            unlabelled = np.delete(np.arange(len(logits)), labels.nodes)
            logits[unlabelled] = (logits[unlabelled] + within[unlabelled]) / 2
        by_links = sum(sources.get(title, 0) for title in {source.title for source in Source if source.from_links})
        logits[untested(adjacency, labels, folds)] *= 1 - (1 - _HEARSAY) * by_links
        return Pool(logits, sources, tests, within, by_features)

    def _clusters(self, labels: Labels, logits: np.ndarray) -> tuple[np.ndarray | None, bool]:
        """Each label's cluster, if there are any, and whether only the features show them."""
        found = clusters(self.views.walks.adjacency, labels, answers := logits.argmax(axis=1))
        if found is None and self.views.features is not None:
            return look_alikes(self.views.features, labels, answers), True
        return found, False

    def _forecasts(self, labels: Labels, learners: list[Learner]) -> list[Forecast]:
        folds = Folds(labels, self.graph.n_nodes)
        forecasts = [*self.views.forecasts(folds), *self._planted(folds)]
        # On a tree-like graph, a belief without the node's label is a fair forecast.
        forecasts += [
            Forecast(Source.LEARNT_MODEL, log_evidence(one)) for one in filter(self.models.is_tree_like, learners)
        ]
        adrift, unnamed = self.views.walks.adrift(labels), self.views.unnamed(labels)
        for forecast in forecasts:
            if forecast.source.from_links:
                forecast.evidence[adrift] = 0
                forecast.evidence[unnamed] *= _HEARSAY
        return forecasts

    def assessed(self, pool: Pool, labels: Labels, known: Known) -> tuple[np.ndarray, Verdict]:
        """A pool's beliefs, and the verdict on them. How sharp they may be depends on the noise that it finds."""
        sample = Sample(pool.logits, labels, pool.tests, self.graph.degrees, known, self.rng)
        logits = pool.logits + sample.correction.biases if sample.correction else pool.logits
        verdict = judged(softmax(logits, axis=1), sample, known.alpha, self.rng)
        beliefs = calibrated(logits, labels, sample, verdict.likely_alpha)
        if known.shares is not None:  # matching them has changed some answers
            verdict = judged(beliefs, sample, known.alpha, self.rng)
        if pool.within is not None:  # its cluster is the best witness of a label, and so of their noise
            witnessed, noise = self.assessed(Pool(pool.within, pool.sources, labels), labels, known)
            beliefs[labels.nodes] = witnessed[labels.nodes]
            verdict = replace(verdict, alpha=noise.alpha, least_alpha=noise.least_alpha)
        return beliefs, verdict

    def _planted(self, folds: Folds) -> Iterator[Forecast]:
        """Planted partitions in which like links to like and, unless that is clearly so, the opposite."""
        labels, contrast, (plain, *weighted) = folds.labels, self.views.walks.contrast(), self.views.undirected
        yield (alike := Forecast(Source.MEAN_FIELD, mean_field(plain, contrast, folds)))
        yield from (Forecast(Source.MEAN_FIELD, mean_field(links, contrast, folds)) for links in weighted)
        source, against = Source.PLANTED_MODEL, -min(contrast, 0.9 / (labels.groups - 1))
        if (skill := alike.skill(labels)) < _CLEARLY_ALIKE:
            yield (unlike := Forecast(Source.OPPOSITE_FIELD, mean_field(plain, against, folds)))
            if unlike.skill(labels) > skill + self.models.clustered:  # triangles suggest like to like
                source, contrast = Source.OPPOSITE_MODEL, against
        if self.views.features_matter or (contrast > 0 and self.models.dense):  # messages would add nothing
            return
        if self.graph.n_edges * labels.groups ** (1 if contrast > 0 else 2) <= _AFFORDABLE:
            yield Forecast(source, propagated(self.slices, contrast, Folds(labels, folds.n, costly=True)))

    def _regimes(self, forecasts: list[Forecast]) -> dict[Regime, float]:
        """The log odds against each. Features that follow the links are no noise, and triangles join like nodes."""
        if self.views.features_matter:
            return dict.fromkeys(_BY_FEATURES, 0)
        regimes = {Regime.COMMUNITIES: 0.0}
        if any(forecast.source is Source.OPPOSITE_FIELD for forecast in forecasts):
            regimes[Regime.OTHER] = _SUSPICION * self.models.clustered
        if self.views.features_matter is None:  # they share one prior probability
            regimes |= dict.fromkeys(_BY_FEATURES, _SUSPICION + np.log(len(_BY_FEATURES)))
        return regimes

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
