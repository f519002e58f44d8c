"""Letting the labels overrule the fitted weights, once there are enough to hold some out."""

from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from selftaught.base.rows import Array
from selftaught.base.threads import thread_map
from selftaught.engine.evidence import NodeLabels, gather_evidence
from selftaught.engine.folds import held_out_masks
from selftaught.engine.pool import Pool
from selftaught.engine.weighing import Weights

MIN_LABELS, MIN_PER_CLASS, N_FOLDS = 60, 6, 3
PRIOR_SPREAD = 0.7  # of the log of the factor by which a witness's weight may be off


def correct_weights(weights: Weights, pool: Pool, labels: list[NodeLabels], n_jobs: int | None) -> Weights:
    """With each witness's weight scaled so as to predict held-out labels best."""
    classes, counts = labels[0].classes, labels[0].counts
    if len(classes) < max(MIN_LABELS, MIN_PER_CLASS * len(counts)):
        return weights
    masks = held_out_masks(classes, N_FOLDS)

    def testify(job: tuple[int, int]) -> Array:
        fold, number = job
        index, (nodes, _, n_classes), mask = pool.spaces[number].index, labels[number], masks[fold]
        scorers = gather_evidence(index, NodeLabels(nodes[~mask], classes[~mask], n_classes)).scorers
        placed = index.own(nodes[mask])
        return np.array([weight * scorer.scores(placed) for weight, scorer in zip(weights.witnesses[number], scorers)])

    jobs = list(product(range(len(masks)), range(len(labels))))
    by_fold: list[Array] = [np.zeros(1)] * len(masks)
    for (fold, _), scores in zip(jobs, thread_map(testify, jobs, n_jobs), strict=True):
        by_fold[fold] = by_fold[fold] + scores
    truth = np.concatenate([classes[mask] for mask in masks])
    offsets = weights.count_power * np.log(counts + 1)
    arguments = np.concatenate(by_fold, axis=1), offsets, float(weights.hedge), truth
    log_factors = minimize(held_out_loss, np.zeros(weights.witnesses.shape[1]), arguments, "L-BFGS-B", jac=True).x
    return weights._replace(witnesses=weights.witnesses * np.exp(log_factors))


def held_out_loss(log_factors: Array, scores: Array, offsets: Array, hedge: float, truth: Array) -> tuple[float, Array]:
    """The log loss plus the prior's penalty, and its gradient. `scores` is `(n_witnesses, n_labels, n_classes)`."""
    factors, rows = np.exp(log_factors), np.arange(len(truth))
    believed = softmax(np.tensordot(factors, scores, 1) + offsets, axis=1)
    unhedged = (1 - hedge) * believed[rows, truth]
    of_truth = unhedged + hedge / len(offsets) + 1e-12
    importance = np.bincount(truth)[truth] ** -0.5  # between equal rows and equal classes
    importance /= importance.mean()
    believed[rows, truth] -= 1
    slopes = factors * np.tensordot(scores, believed * (importance * unhedged / of_truth)[:, None], 2)
    distance = log_factors / PRIOR_SPREAD
    return distance @ distance / 2 - importance @ np.log(of_truth), slopes + distance / PRIOR_SPREAD
