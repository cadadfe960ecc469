"""Which block model explains the labels best, and whether its beliefs can be taken at their word."""

import math

import numpy as np
from scipy.special import softmax

from sbmlimits.graphs.graph import Graph
from sbmlimits.inference.bp.slices import Slices
from sbmlimits.inference.labelling._em import Known, Learner, Start, Starter
from sbmlimits.inference.labelling._noise import Labels, NoiseFit, fit_noise
from sbmlimits.inference.labelling._views import Views
from sbmlimits.inference.labelling._walks import Walks
from sbmlimits.inference.loops import clustering, exceeds_chance
from sbmlimits.inference.scores import best_match

MAX_ITERATIONS = 300
_TOLERANCE = 1e-3
_TRIAL = (42, 5e-3)  # the iterations and the tolerance of a fit that is only compared
_OVERDISPERSED = 1.2  # the variance of the degrees over their mean, which is 1 without degree correction
CLEAR = 4.0  # a difference in log evidence that chance seldom makes
_LOOPY = 0.05  # past this clustering by chance, hubs close too many loops for the beliefs to be calibrated
_RARE = 0.03  # the share of a class that is guessed to be rare
_HANDFUL = 25  # labels for each class


class BlockModels:
    """Fits block models to one graph, and tests them."""

    def __init__(self, views: Views, slices: Slices, rng: np.random.Generator) -> None:
        self.views, self.slices, self.graph, self.walks = views, slices, views.plain, views.walks
        self.overdispersed = bool(self.graph.degrees.var() > _OVERDISPERSED * self.graph.degrees.mean())
        self._closed, self._by_chance = clustering(self.graph, rng)
        self._rng, self.dense = rng, bool(self._by_chance > _LOOPY)
        self.clustered = self._is_loopy(1, False)

    def _is_loopy(self, excess: float, corrected: bool) -> bool:
        """Whether there are more triangles than `excess` times those of chance, or too many among the hubs."""
        return exceeds_chance(self._closed, self._by_chance * excess) or (corrected and self.dense)

    def _is_ruled_out(self, labels: Labels) -> bool:
        """By more triangles than classes that never mix would close, or by more structure than the classes can hold.

        The second takes singular vectors, so it is asked only where short loops hint at it or labels could not tell.
        """
        if self._is_loopy(labels.groups, self.overdispersed):
            return True
        in_doubt = self.clustered or _is_handful(labels) or exceeds_chance(*clustering(self.graph, self._rng, 3))
        return in_doubt and self.views.has_further_structure()

    def is_tree_like(self, learner: Learner) -> bool:
        excess = np.linalg.matrix_power(learner.mixing / learner.mixing.sum(axis=0), 3).trace()
        return not self._is_loopy(excess, learner.degree_corrected)

    def ratios(self, learner: Learner) -> np.ndarray:
        """The learnt model's Kesten-Stigum ratio for each way in which its classes differ, largest first."""
        roots = np.sqrt(learner.mixing.sum(axis=1) if learner.degree_corrected else learner.sizes)
        values = np.sort(np.abs(np.linalg.eigvalsh(learner.mixing / np.outer(roots, roots))))[::-1]
        branching = self.walks.branching if learner.degree_corrected else self.slices.mean_degree
        return values[1:] ** 2 / values[0] * branching

    def is_overfitted(self, learner: Learner) -> bool:
        """Whether only the labels set its couplings, with less than a handful for each. It would flatter itself."""
        labels = learner.labels
        few = len(labels) < _HANDFUL * labels.groups * (labels.groups + 1) / 2
        return few and self.ratios(learner)[0] < 1 and not (learner.resolves_every_class() or _is_sure(learner))

    def passes_tests(self, learner: Learner) -> bool:
        """Whether the beliefs predict labels that they leave out, and would not do clearly better if less sure.

        A handful of labels can show neither, and then clear groups are taken to be the classes, if they are as many.
        """
        # Groups that explain extra triangles are strong, and show long before learning has settled.
        for iterations, tolerance in (*[_TRIAL] * self.clustered, (MAX_ITERATIONS, _TOLERANCE)):
            learner.run(iterations, tolerance)
            if not (self.is_tree_like(learner) and self._predicts(learner)):
                return False
        return True

    def _predicts(self, learner: Learner) -> bool:
        own, *softer = tempered(learner, [1, 0.5, 0.25]).evidence
        by_frequency = np.log(learner.labels.frequencies())[learner.tested.classes].sum()
        by_fitting = learner.mixing.size / 2  # the parameters have seen the labels, even where the beliefs have not
        predicts = (
            own > by_frequency + by_fitting + CLEAR
            or learner.resolves_every_class()
            or (_is_handful(learner.labels) and _is_sure(learner))
        )
        return bool(own > max(softer) - CLEAR and predicts)

    def best_fit(self, labels: Labels, known: Known) -> Learner | None:
        """The first fit that resolves every class, or else the one that predicts the labels best; or None."""
        if self._is_ruled_out(labels):
            return None
        graph, walks, overdispersed = self.graph, self.walks, self.overdispersed
        common, rare = _walk_starts(walks)
        attempts = [(overdispersed, common)]
        if not self.clustered:  # the other starts are for faint groups, which close no more triangles than chance
            # The degrees may vary only because those of the classes do.
            attempts = [(False, common)] * overdispersed + attempts
            attempts += [(overdispersed, _planted_start(sign * walks.contrast(3))) for sign in (1, -1)]
            attempts += [(False, rare)]
        attempts += [(overdispersed, self._spectral_start)] if graph.n_edges else []

        def fit(corrected: bool, start: Start) -> tuple[float, Learner]:
            learner = Learner(self.slices, labels, corrected, start, known=known)
            learner.run(*_TRIAL)
            admissible = corrected or _degrees_fit(graph, learner)
            return learner.noise().evidence[0] if admissible else -math.inf, learner

        best = None
        for corrected, starter in attempts:
            score, learner = fit(corrected, starter(labels))
            resolved = score > -math.inf and learner.resolves_every_class()
            clearer = best is not None and _is_sure(learner) and not _is_sure(best[1])
            if best is None or score > best[0] - (CLEAR if resolved or clearer else 0):
                best = score, learner
                if resolved:
                    break
        assert best is not None
        score, learner = best
        names = learner.best_names()
        plain = not learner.degree_corrected or _degrees_fit(graph, learner)
        if (names != np.arange(labels.groups)).any() or (plain and learner.degree_corrected):
            rival_score, rival = fit(not plain, _hard_start(learner.messages.posterior()[:, names]))
            learner = rival if rival_score > score - (CLEAR if plain and learner.degree_corrected else 0) else learner
        return learner

    def _spectral_start(self, labels: Labels) -> Start:
        """The groups that the graph shows by itself, which a few wrong labels cannot merge."""
        found = np.eye(labels.groups)[self.views.groups_shown(labels.groups)]
        return _hard_start(found[:, best_match(labels.indicators().T @ found[labels.nodes])])


def _is_handful(labels: Labels) -> bool:
    """Whether the labels are too few to test a block model."""
    return len(labels) < _HANDFUL * labels.groups


def _is_sure(learner: Learner) -> bool:
    """Whether every class holds nodes, of which the graph is sure."""
    beliefs = learner.beliefs(np.arange(0, learner.messages.slices.n, -(-learner.messages.slices.n // 5000)))
    found, groups = beliefs.argmax(axis=1), learner.labels.groups
    return bool(
        (np.bincount(found, beliefs.max(axis=1), groups) > 0.85 * (np.bincount(found, minlength=groups) + 1)).all()
    )


def _planted_start(contrast: float) -> Starter:
    return lambda _: Start(contrast)


def _walk_starts(walks: Walks) -> tuple[Starter, Starter]:
    """Classes guessed from walks: about as common as their labels, or with all but the commonest one rare.

    Wrong labels make a small class look large, and learning takes very long to shrink it.
    """

    def common(labels: Labels) -> Start:
        return _hard_start(walks.class_scores(labels) / np.sqrt(labels.frequencies()))

    def rare(labels: Labels) -> Start:
        scores = walks.class_scores(labels)
        scores -= np.quantile(scores, 1 - _RARE, axis=0)
        scores[:, labels.frequencies().argmax()] = 0
        return _hard_start(scores)

    return common, rare


def _hard_start(scores: np.ndarray) -> Start:
    groups = scores.shape[1]
    return Start(guess=(0.98 * np.eye(groups) + 0.02 / groups).take(scores.argmax(axis=1), axis=0))


def _degrees_fit(graph: Graph, learner: Learner) -> bool:
    """Whether the degrees vary no more than those of Poisson classes."""
    mean = graph.degrees.mean()
    between = learner.sizes @ np.square(mean * learner.mixing.sum(axis=1) / learner.sizes - mean)
    return bool(graph.degrees.var() - between <= _OVERDISPERSED * mean)


def tempered(learner: Learner, powers: list[float]) -> NoiseFit:
    """The noise fitted to the left-out beliefs with the graph's evidence raised to each of `powers`."""
    sizes, logs = np.log(learner.sizes), np.log(np.maximum(learner.left_out(), 1e-30))
    return fit_noise(softmax(np.multiply.outer(powers, logs - sizes) + sizes, axis=-1), learner.tested)
