"""From a pool and some labels to an ensemble. This is quick, and is redone at every change of a label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from selftaught.base.rows import Array
from selftaught.data.samples import Samples
from selftaught.model.base_learners import BASE_LEARNERS, fit_base_learners
from selftaught.model.ensemble import Ensemble, SpaceModel
from selftaught.model.linear import SHARP_C, fit_logistic
from selftaught.model.meta_features import held_out_scores, measure_meta_features
from selftaught.model.pool import Pool
from selftaught.model.propagation import NodeLabels, Propagation, propagate
from selftaught.model.scorer import LinearScorer, Scorer, add_scorers, vote_shares
from selftaught.model.similarity import novelty_threshold
from selftaught.model.weighting import Weights, correct_weights, space_terms, weigh

MAX_ROWS_EXAMINED = 10_000
INVERSE_TEMPERATURES = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0)
MAX_SMOOTHING = 0.4  # that a prior adds: any more, and a small class could not win even where the scores are sure of it


class Supervision(NamedTuple):
    targets: Array  # each sample's class number, or -1
    prior: Array | None  # the classes' shares of the pool
    method: str


class WarmStart(NamedTuple):
    weights: Weights
    potentials: list[Array]


def fit_ensemble(
    pool: Pool, samples: Samples, supervision: Supervision, n_jobs: int | None, earlier: Ensemble | None = None
) -> Ensemble:
    """An `earlier` ensemble, from nearly the same labels of the same classes, lends its weights and its solutions."""
    targets, prior, method = supervision
    rows, n_classes = np.flatnonzero(targets >= 0), int(targets.max()) + 1
    starts = [None] * len(pool.spaces) if earlier is None else earlier.warm_start.potentials
    propagations = [
        propagate(space.index, NodeLabels(nodes, targets[rows], n_classes), start, n_jobs)
        for space, nodes, start in zip(pool.spaces, pool.nodes_of(samples, rows, n_jobs), starts)
    ]
    weights = _find_weights(pool, propagations, n_jobs) if earlier is None else earlier.warm_start.weights
    models = [
        SpaceModel(_fit_scorer(one, method, share, by_learner, n_jobs), float(share), one.labels.nodes, one.reached)
        for one, share, by_learner in zip(propagations, weights.spaces, weights.learners)
    ]
    ensemble = Ensemble(
        tuple(models),
        offsets=weights.count_power * np.log(propagations[0].labels.counts + 1),
        smoothing=float(weights.smoothing),
        base_rates=np.full(n_classes, 1 / n_classes),
        labeled_rows=rows,
        suspect=_contradicted(propagations, weights.spaces),
        novelty_threshold=np.inf,
        warm_start=WarmStart(weights, [one.potentials for one in propagations]),
    )
    if prior is not None:
        ensemble = with_prior(ensemble, pool, prior, propagations[0].modularity)
    return replace(ensemble, novelty_threshold=novelty_threshold(ensemble.label_embeddings(pool), targets[rows]))


def _find_weights(pool: Pool, propagations: list[Propagation], n_jobs: int | None) -> Weights:
    terms = [
        space_terms(spec.traits(pool.choice.views), measure_meta_features(one), one.labels.counts)
        for spec, one in zip(pool.choice.specs, propagations)
    ]
    return correct_weights(weigh(terms), propagations, n_jobs)


def _fit_scorer(propagation: Propagation, method: str, share: float, weights: Array, n_jobs: int | None) -> Scorer:
    if method == "linear":
        points, labels = propagation.index.points, propagation.labels
        linear = fit_logistic(points[labels.nodes], labels.classes, SHARP_C)
        return LinearScorer(share * linear.offsets, plain=(share * linear.weights).astype(points.dtype))
    if method == "graph":  # its learners share the others' weight
        kept = weights * [learner.is_graph_based for learner in BASE_LEARNERS.values()]
        weights = kept * weights.sum() / kept.sum()
    return add_scorers(fit_base_learners(propagation, n_jobs), weights)


def _contradicted(propagations: list[Propagation], shares: Array) -> Array:
    """Labels for which the other labels and most of their neighbours agree on another class."""
    _, classes, n_classes = propagations[0].labels
    by_others, by_neighbors = np.zeros((2, len(classes), n_classes))
    for share, one in zip(shares, propagations):
        by_others += share * held_out_scores(one.index.smoothed, one.index.smoothed_spread, one.labels)
        by_neighbors += share * vote_shares(one.index.votes[one.labels.nodes], one.graph_guesses, n_classes)
    rows, rival = np.arange(len(classes)), by_others.argmax(axis=1)
    has_classmate = np.bincount(classes)[classes] > 1
    is_clear = by_others[rows, rival] - by_others[rows, classes] > 0.5
    return has_classmate & is_clear & (by_neighbors[rows, rival] > 0.5)


def with_prior(ensemble: Ensemble, pool: Pool, prior: Array, modularity: float) -> Ensemble:
    """With the offsets that make the pool's mean probabilities equal the given shares.

    Timid scores meet a small share with slivers from every sample, and so never predict that class. They are
    scaled up until each class gets half its share of the predictions, or nearly all of it on a clear graph.
    More smoothing then takes back the confidence that this gave.
    """
    some = np.arange(0, len(pool.rows), 1 + len(pool.rows) // MAX_ROWS_EXAMINED)
    scores = ensemble.scores(pool.own(some)) - ensemble.offsets
    min_counts = prior * len(some) * np.interp(modularity, (0.7, 0.9), (0.5, 0.95))
    confidences, smoothing = [], ensemble.smoothing
    for scale in INVERSE_TEMPERATURES:
        offsets = _matching_offsets(scale * scores, prior)
        probabilities = (1 - smoothing) * softmax(scale * scores + offsets, axis=1) + smoothing * prior
        guesses = probabilities.argmax(axis=1)
        confidences.append(probabilities.max(axis=1).mean())
        if (np.bincount(guesses, minlength=len(prior)) >= min_counts).all():
            break
    by_chance = prior[guesses].mean()
    added = np.clip((confidences[-1] - confidences[0]) / max(confidences[-1] - by_chance, 1e-6), 0, MAX_SMOOTHING)
    models = tuple(one._replace(scorer=add_scorers([one.scorer], [scale])) for one in ensemble.models)
    smoothing = float(1 - (1 - smoothing) * (1 - added))
    return replace(ensemble, models=models, offsets=offsets, smoothing=smoothing, base_rates=prior)


def _matching_offsets(scores: Array, prior: Array) -> Array:
    offsets = np.zeros(len(prior))
    for _ in range(300):
        step = np.log(prior / (softmax(scores + offsets, axis=1).mean(axis=0) + 1e-12))
        offsets += step
        if np.abs(step).max() < 1e-3:
            break
    return offsets
