"""Fitting the ensemble's constants to draws of labels: three regressions, each by Newton's method from zero."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax

from experiments.piles import IMAGES, TEXTS
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.model.calibration import blend, ensemble_terms
from selftaught.model.selection import best_spaces
from selftaught.model.weighting import serving, space_shares, weigh

SPACE_TERMS = ("ridge_modularity", "agreement", "stranded", "cohesion", "held_out_evidence", "untested_network")
LEARNER_TERMS = ("one", "labels", "classes", "modularity", "ridge_modularity", "agreement", "stranded", "evenness")
LEARNER_TERMS += ("plain_gain",)
ACCURACY_TERMS = ("one", "classes", "chance", "cohesion", "consensus", "close_calls", "refuted_consensus", "misses")
ACCURACY_TERMS += ("held_out_fit", "held_out_accuracy")
SPACE_PENALTY, LEARNER_PENALTY, ACCURACY_PENALTY = 1e-3, 3e-4, 1e-4
PREFERENCE = 6.0  # a space's ideal share is this power of its odds of being right
N_ROUNDS, SCALES, SCALE_COST = 6, (0.3, 20.0), 1e-3
TOLERANCE = 3e-6  # of the loss. Scores are in float32, which allows little less
ABSENT = -1e3  # the level of a space or a base learner that a draw does not have


def fit_constants(draws, start=None):
    """The table for `model/fitted.py`. A `start` for the base learners' factors serves to show that none is needed."""
    sizes = Counter((draw.task, draw.budget) for draw in draws)
    importance = np.array([importance_of(draw) / sizes[draw.task, draw.budget] for draw in draws])
    importance /= importance.sum()
    table = {"space": named(SPACE_TERMS, fit_spaces(draws, importance))}
    draws = [with_best_spaces(draw, table) for draw in draws]
    factors = fit_learners([Blend.of(draw, table) for draw in draws], importance, start)
    table |= {name: named(LEARNER_TERMS, own) for name, own in zip(BASE_LEARNERS, factors)}
    return table | {"accuracy": named(ACCURACY_TERMS, fit_accuracy(draws, importance, table))}


def importance_of(draw):
    """Of all the draws of one task at one budget. The suite's own sets count double, and even labels more."""
    return (1 + (draw.task in (*IMAGES, *TEXTS))) * (1 if draw.budget[0] == "even" else 0.6)


def named(names, factors):
    return {name: round(factor, 2) + 0 for name, factor in zip(names, factors.tolist())}


def design(terms, names):
    return np.array([[one[name] for name in names] for one in terms])


def with_best_spaces(draw, table):
    best = best_spaces(space_shares(draw.terms, table))
    return draw._replace(terms=[draw.terms[n] for n in best], scores=np.float32([draw.scores[n] for n in best]))


def minimise(loss, values, penalty):
    """`loss(values) + penalty / 2 * |values|^2`, where `loss` gives its value, gradient and curvature."""
    value, gradient, curvature = loss(values)
    for _ in range(50):
        slope, before = gradient + penalty * values, value + penalty * values @ values / 2
        step = np.linalg.solve(curvature + penalty * np.eye(len(values)), slope)
        if slope @ step < TOLERANCE:
            return values - step
        for length in 0.5 ** np.arange(10):
            moved = values - length * step
            value, gradient, curvature = loss(moved)
            if value + penalty * moved @ moved / 2 <= before:
                break
        values = moved
    raise RuntimeError("The fit did not converge.")


def fit_spaces(draws, importance):
    """A conditional logit, which is convex. A space must trail the best by a margin that grows with what it loses."""
    shape = len(draws), max(len(draw.terms) for draw in draws)
    terms, odds = np.zeros((*shape, len(SPACE_TERMS))), np.full(shape, ABSENT)
    for number, draw in enumerate(draws):
        terms[number, : len(draw.terms)] = design(draw.terms, SPACE_TERMS)
        odds[number, : len(draw.terms)] = logit((draw.n_right + 2) / (len(draw.truth) + 4))
    ideal = softmax(PREFERENCE * odds, axis=1)
    margins = np.where(odds == ABSENT, ABSENT, odds.max(axis=1, keepdims=True) - odds)

    def loss(factors):
        log_shares = log_softmax(terms @ factors + margins, axis=1)
        shares = np.exp(log_shares)
        centred = terms - np.einsum("ds,dst->dt", shares, terms)[:, None]
        gradient = np.einsum("d,ds,dst->t", importance, shares - ideal, terms)
        curvature = np.einsum("ds,dst,dsu->tu", importance[:, None] * shares, centred, centred)
        return -importance @ (ideal * log_shares).sum(axis=1), gradient, curvature

    return minimise(loss, np.zeros(len(SPACE_TERMS)), SPACE_PENALTY)


class Blend(NamedTuple):
    """One draw, as the fit of the base learners' factors reads it."""

    scores: np.ndarray  # (n_spaces * n_learners, n_classes, n_rows)
    of_truth: np.ndarray  # the true classes' mean score, by each
    terms: np.ndarray
    absences: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, draw, table):
        centred = draw.scores - draw.scores.mean(axis=3, keepdims=True)
        scores = np.ascontiguousarray(centred.reshape(-1, *centred.shape[2:]).transpose(0, 2, 1))
        of_truth = scores[:, draw.truth, np.arange(len(draw.truth))].mean(axis=1)
        absences = np.where(list(map(serving, draw.terms)), 0, ABSENT)
        return cls(scores, of_truth, design(draw.terms, LEARNER_TERMS), absences, space_shares(draw.terms, table))

    def within_spaces(self, factors):
        return softmax(self.terms @ factors.reshape(len(BASE_LEARNERS), -1).T + self.absences, axis=1)

    def loss(self, factors, scale):
        """The log loss, its gradient, and its Gauss-Newton curvature."""
        within = self.within_spaces(factors)
        weights = scale * self.shares[:, None] * within
        by_level = weights[:, :, None] * (np.eye(within.shape[1]) - within[:, None])
        jacobian = (by_level[..., None] * self.terms[:, None, None]).reshape(weights.size, -1)
        value, gradient, curvature = log_loss(weights.ravel(), self.scores, self.of_truth)
        return value, gradient @ jacobian, jacobian.T @ curvature @ jacobian

    def best_scale(self, factors):
        """For the weights, and the log loss at it."""
        weights = (self.shares[:, None] * self.within_spaces(factors)).ravel()
        total = np.tensordot(weights.astype(self.scores.dtype), self.scores, 1)[None]
        length, scale = float(np.sqrt(np.square(total).sum() / total.shape[2])) + 1e-6, np.array([3.0])
        for _ in range(8):
            value, gradient, curvature = log_loss(scale, total / length, np.array([weights @ self.of_truth / length]))
            scale = np.clip(scale - (gradient + SCALE_COST) / (curvature[0] + 1e-9), scale / 2, 2 * scale).clip(*SCALES)
        return scale.item() / length, value


def log_loss(weights, scores, of_truth):
    """Of the softmax of the weighted scores, with its gradient and Hessian in the weights."""
    flat, n_rows = scores.reshape(len(scores), -1), scores.shape[2]
    total = (weights.astype(scores.dtype) @ flat).reshape(-1, n_rows)
    highest = total.max(axis=0)
    powers = np.exp(np.maximum(total - highest, -30))
    sums = powers.sum(axis=0)
    weighted = scores * (powers / sums)
    means = weighted.sum(axis=1)
    hessian = (weighted.reshape(flat.shape) @ flat.T - means @ means.T) / n_rows
    return np.mean(np.log(sums) + highest, dtype=float) - weights @ of_truth, means.mean(axis=1) - of_truth, hessian


def fit_learners(blends, importance, start):
    """The mean root of the log loss, so that easy tasks count too, with each draw at the scale that suits it best.

    That scale leaves confidence to the last regression. Else weak learners would be kept as insurance for bad draws.
    """
    factors = np.zeros(len(BASE_LEARNERS) * len(LEARNER_TERMS)) if start is None else start
    for _ in range(N_ROUNDS):
        scales, losses = np.transpose([one.best_scale(factors) for one in blends])
        weights = importance / np.sqrt(losses + 0.05)
        weights /= weights.sum()

        def loss(values, scales=scales, weights=weights):
            totals = 0, 0, 0
            for one, scale, weight in zip(blends, scales, weights):
                totals = [total + weight * part for total, part in zip(totals, one.loss(values, scale))]
            return totals

        factors = minimise(loss, factors, LEARNER_PENALTY)
    return factors.reshape(len(BASE_LEARNERS), -1)


def fit_accuracy(draws, importance, table):
    """A logistic regression of each draw's accuracy, which is convex."""
    terms, accuracies = [], []
    for draw in draws:
        weights = weigh(draw.terms, table=table)
        terms.append(ensemble_terms(weights, draw.terms, draw.scores))
        accuracies.append(np.mean(blend(weights, draw.scores).argmax(axis=1) == draw.truth))
    terms, accuracies = design(terms, ACCURACY_TERMS), np.array(accuracies)

    def loss(factors):
        levels = terms @ factors
        predicted = expit(levels)
        curvature = terms.T * (importance * predicted * (1 - predicted)) @ terms
        value = importance @ (np.logaddexp(0, levels) - accuracies * levels)
        return value, importance * (predicted - accuracies) @ terms, curvature

    return minimise(loss, np.zeros(len(ACCURACY_TERMS)), ACCURACY_PENALTY)
