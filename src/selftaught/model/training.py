"""From a pool and some labels to an ensemble. This is quick, and is redone at every change of a label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from selftaught.base.rows import Array, draw_rows
from selftaught.data.samples import Samples
from selftaught.model.base_learners import fit_base_learners
from selftaught.model.calibration import calibrate
from selftaught.model.ensemble import Ensemble, SpaceModel
from selftaught.model.linear import SHARP_C, fit_logistic
from selftaught.model.meta_features import held_out_scores, measure_meta_features
from selftaught.model.pool import Pool
from selftaught.model.propagation import NodeLabels, Propagation, propagate
from selftaught.model.scorer import LinearScorer, Scorer, add_scorers, vote_shares
from selftaught.model.similarity import novelty_threshold
from selftaught.model.weighting import Weights, space_terms, weigh

MAX_ROWS_EXAMINED = 10_000
MIN_CALIBRATED, MAX_CALIBRATED = 30, 1000  # rows
# The classes' prior is a power of their numbers of labels. While a typical class has few, those say nothing of it,
# and the power is negative, to undo the kernel's and the trees' lean toward a class that has many.
TYPICAL_COUNTS, COUNT_POWERS = (3, 9), (-0.5, 0.5)
INVERSE_TEMPERATURES = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0)
MAX_SMOOTHING = 0.4  # that a prior adds: any more, and a small class could not win even where the scores are sure of it


class Supervision(NamedTuple):
    targets: Array  # each sample's class number, or -1
    prior: Array | None  # the classes' shares of the pool
    method: str


class WarmStart(NamedTuple):
    weights: Weights
    potentials: list[Array]
    targets: Array


def fit_ensemble(
    pool: Pool, samples: Samples, supervision: Supervision, n_jobs: int | None, earlier: Ensemble | None = None
) -> Ensemble:
    """An `earlier` ensemble, from nearly the same labels of the same classes, lends its weights and its solutions."""
    targets, prior, method = supervision
    rows, n_classes = np.flatnonzero(targets >= 0), int(targets.max()) + 1
    starts = [None] * len(pool.spaces) if earlier is None else earlier.warm_start.potentials
    propagations = [
        propagate(space.index, NodeLabels(nodes, targets[rows], n_classes), start, n_jobs, labeled)
        for space, labeled, nodes, start in zip(pool.spaces, *pool.locate(samples, rows, n_jobs), starts)
    ]
    if earlier is None:
        weights, scorers = _weighed_scorers(pool, propagations, supervision, n_jobs)
    else:
        weights = earlier.warm_start.weights
        scorers = _fit_scorers(propagations, weights, method, n_jobs)
    models = [
        SpaceModel(add_scorers(own, by_learner), float(share), one.labels.nodes, one.reached)
        for one, own, share, by_learner in zip(propagations, scorers, weights.spaces, weights.learners)
    ]
    counts = propagations[0].labels.counts
    ensemble = Ensemble(
        tuple(models),
        offsets=np.interp(np.median(counts), TYPICAL_COUNTS, COUNT_POWERS) * np.log(counts + 1),
        smoothing=weights.smoothing,
        base_rates=np.full(n_classes, 1 / n_classes),
        labeled_rows=rows,
        suspect=_contradicted(propagations, weights.spaces),
        novelty_threshold=np.inf,
        warm_start=WarmStart(weights, [one.potentials for one in propagations], targets),
    )
    if prior is not None:
        ensemble = with_prior(ensemble, pool, prior, propagations[0].modularity)
    return replace(ensemble, novelty_threshold=novelty_threshold(ensemble.label_embeddings(pool), targets[rows]))


def _weighed_scorers(
    pool: Pool, propagations: list[Propagation], supervision: Supervision, n_jobs: int | None
) -> tuple[Weights, list[list[Scorer]]]:
    """The weights, and each space's base learners."""
    views, method = pool.choice.views, supervision.method
    terms = [
        space_terms(spec.traits(views), measure_meta_features(one, spec.has_columns(views)), one.labels.counts)
        for spec, one in zip(pool.choice.specs, propagations)
    ]
    weights = weigh(terms, is_graph_only=method == "graph")
    scorers = _fit_scorers(propagations, weights, "auto", n_jobs)
    places = np.flatnonzero(supervision.targets[pool.rows] < 0)
    places = places if len(places) >= MIN_CALIBRATED else np.arange(len(pool.rows))
    placed = pool.own(places[draw_rows(len(places), MAX_CALIBRATED, np.random.default_rng(0))])
    scores = np.array([[one.scores(here) for one in own] for own, here in zip(scorers, placed)], np.float32)
    weights = calibrate(weights, terms, scores)
    if method != "linear":
        return weights, scorers
    return weights._replace(learners=weights.spaces[:, None]), _fit_scorers(propagations, weights, method, n_jobs)


def _fit_scorers(
    propagations: list[Propagation], weights: Weights, method: str, n_jobs: int | None
) -> list[list[Scorer]]:
    if method == "linear":
        return [[_fit_on_labels_alone(one)] for one in propagations]
    return [fit_base_learners(one, own > 0, n_jobs) for one, own in zip(propagations, weights.learners)]


def _fit_on_labels_alone(propagation: Propagation) -> Scorer:
    points = propagation.labeled.points
    linear = fit_logistic(points, propagation.labels.classes, SHARP_C)
    return LinearScorer(linear.offsets, plain=linear.weights.astype(points.dtype))


def _contradicted(propagations: list[Propagation], shares: Array) -> Array:
    """Labels for which the other labels and most of their neighbours agree on another class."""
    _, classes, n_classes = propagations[0].labels
    by_others, by_neighbors = np.zeros((2, len(classes), n_classes))
    for share, one in zip(shares, propagations):
        by_others += share * held_out_scores(one.labeled.smoothed, one.index.smoothed_spread, one.labels)
        by_neighbors += share * vote_shares(one.labeled.votes, one.graph_guesses, n_classes)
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
    confidences = []
    for scale in INVERSE_TEMPERATURES:
        offsets = _matching_offsets(scale * scores, prior)
        probabilities = (1 - ensemble.smoothing) * softmax(
            scale * scores + offsets, axis=1
        ) + ensemble.smoothing * prior
        confidences.append(probabilities.max(axis=1).mean())
        by_chance = prior[probabilities.argmax(axis=1)].mean()
        added = np.clip((confidences[-1] - confidences[0]) / max(confidences[-1] - by_chance, 1e-6), 0, MAX_SMOOTHING)
        guesses = ((1 - added) * probabilities + added * prior).argmax(axis=1)
        if (np.bincount(guesses, minlength=len(prior)) >= min_counts).all():
            break
    models = tuple(one._replace(scorer=add_scorers([one.scorer], [scale])) for one in ensemble.models)
    smoothing = float(1 - (1 - ensemble.smoothing) * (1 - added))
    return replace(ensemble, models=models, offsets=offsets, smoothing=smoothing, base_rates=prior)


def _matching_offsets(scores: Array, prior: Array) -> Array:
    offsets = np.zeros(len(prior))
    for _ in range(300):
        step = np.log(prior / (softmax(scores + offsets, axis=1).mean(axis=0) + 1e-12))
        offsets += step
        if np.abs(step).max() < 1e-3:
            break
    return offsets
