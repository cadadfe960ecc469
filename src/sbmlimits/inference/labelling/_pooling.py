"""Which views are pooled, on which labels they are tested, and what may be claimed of the result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sbmlimits.inference.labelling._calibration import calibrated
from sbmlimits.inference.labelling._clusters import clusters, look_alikes, nearly_independent, untested
from sbmlimits.inference.labelling._em import Known, Learner
from sbmlimits.inference.labelling._models import BlockModels
from sbmlimits.inference.labelling._noise import Labels
from sbmlimits.inference.labelling._pool import Forecast, Regime, Source, pooled
from sbmlimits.inference.labelling._shift import Sample
from sbmlimits.inference.labelling._spreading import Folds, log_evidence, mean_field, propagated
from sbmlimits.inference.labelling._verdict import Verdict, judged

_HEARSAY = 0.15  # what is left of the links' evidence in a clear group that holds no label
_AFFORDABLE = 300_000  # edges times the terms of a message, up to which belief propagation is run fold by fold
_CLEARLY_ALIKE = 8  # standard deviations; paths of two steps give some skill even where like avoids like
_SUSPICION = 2.5  # the log odds against a regime that the data without labels do not suggest
_CLUSTER_FOLDS = 5
_BY_FEATURES = (Regime.SHARED_FEATURES, Regime.OWN_FEATURES)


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


class Pooler:
    """Pools the views of one graph, for any number of sets of labels."""

    def __init__(self, models: BlockModels, rng: np.random.Generator) -> None:
        self.models, self.rng = models, rng
        self.views, self.graph, self.slices = models.views, models.graph, models.slices

    def pool(self, labels: Labels, known: Known, learners: list[Learner]) -> Pool:
        """From all views and from these block models. Labels in clusters test the views of the other clusters."""
        forecasts, adjacency = self._forecasts(labels, learners), self.views.walks.adjacency
        within, sources = pooled(forecasts, labels, known.alpha, self._regimes(forecasts))
        found, by_features = self._clusters(labels, within)
        # Labels of a rare class lie close together too, and beliefs that suit the labels call many more nodes rare.
        skew = found is not None and Sample(within, labels, labels, self.graph.degrees, known, self.rng).correction
        if skew:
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
