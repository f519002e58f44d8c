"""Fitting the weighting's constants to draws of labels, by L-BFGS on a loss with an exact gradient."""

from collections import defaultdict

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from experiments.piles import IMAGES
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.model.weighting import Weights, find_levels, term_names, weights_from

# The terms that each level may use.
LAYOUT = {
    "space": "agreement stranded held_out_evidence network patches words columns",
    "inverse_temperature": "classes untested held_out_fit separation agreement stranded network",
    "counts": "one labels",
    "smoothing": "one untested classes agreement agreed_modularity held_out_fit separation evenness",
    "poisson": "one labels classes modularity ridge_modularity stranded text table",
    "harmonic": "one labels classes evenness agreement modularity ridge_modularity stranded text table",
    "ridge": "one labels modularity evenness agreement text",
    "logistic": "one labels classes modularity plain_gain table",
    "discriminant": "one labels classes evenness modularity ridge_modularity stranded text",
    "mbo": "one modularity",
}
DEFAULT_TERMS = "one labels modularity"  # for a base learner that is not listed
PENALTY = 4e-5
# By labels a class: how far confidence may lie below and above accuracy before it is penalised.
GAPS_ALLOWED, GAP_PENALTY = {1: (-1, 0.14), 3: (-0.07, 0.05), 10: (-0.06, 0.05)}, 80.0
ABSENT = -1e3  # the level of a space that a draw does not have
TEXT_WEIGHTS = [(learner, "text") for learner in BASE_LEARNERS]
TEXT_CONFIDENCE = [(level, name) for level in ("inverse_temperature", "smoothing") for name in ("text", "text_labels")]
HEAVY_SMOOTHING = 1.0  # a level at which the log loss is nearly linear in the true class's probability


class Problem:
    """The loss of the constants on some draws. A cell is one task at one budget of labels."""

    def __init__(self, draws, entries=None, gap_penalty=GAP_PENALTY):
        self.draws, self.gap_penalty = draws, gap_penalty
        layout = LAYOUT | {name: LAYOUT.get(name, DEFAULT_TERMS) for name in BASE_LEARNERS}
        self.entries = entries or [(level, name) for level, names in layout.items() for name in names.split()]
        n_spaces = np.array([len(draw.terms) for draw in draws])
        self.present = np.arange(n_spaces.max()) < n_spaces[:, None]
        self.terms = {name: np.zeros(self.present.shape) for name in term_names(self.table(self.start()))}
        for name, values in self.terms.items():
            values[self.present] = [terms.get(name, 0) for draw in draws for terms in draw.terms]

        cells = sorted({(draw.task, draw.budget) for draw in draws})
        self.cell = np.array([cells.index((draw.task, draw.budget)) for draw in draws])
        self.cell_sizes = np.bincount(self.cell)
        # Images with the network count double, and so do labels that are dealt evenly.
        importance = np.array([(1 + (task in IMAGES)) * (1 + is_even) for task, (_, is_even) in cells])
        self.importance = importance / importance.sum()
        self.allowed = np.array([GAPS_ALLOWED[n] if is_even else (-1, 1) for _, (n, is_even) in cells]).T

    def start(self):
        return np.zeros(len(self.entries))

    def values_in(self, table):
        return np.array([table.get(level, {}).get(name, 0.0) for level, name in self.entries])

    def table(self, values):
        table = defaultdict(dict)
        for (level, name), value in zip(self.entries, values.tolist()):
            table[level][name] = value
        return dict(table)

    def fit(self, values, rounds, free=None):
        """Accuracy has no slope, so overconfidence is measured against what it was as each round of steps began.

        Only the entries in `free` move, if it is given.
        """
        held = [free is not None and entry not in free for entry in self.entries]
        bounds = [(value, value) if is_held else (None, None) for value, is_held in zip(values, held)]
        for n_steps in rounds:
            weights = weights_from(self.levels(values))
            guesses = [self.probabilities(number, weights).argmax(axis=0) for number in range(len(self.draws))]
            accuracies = np.array([np.mean(guess == draw.truth) for guess, draw in zip(guesses, self.draws)])
            options = {"maxiter": n_steps, "maxcor": 50, "ftol": 1e-7}
            values = minimize(self.loss, values, (accuracies,), "L-BFGS-B", jac=True, bounds=bounds, options=options).x
        return values

    def levels(self, values):
        levels = find_levels(self.terms, self.table(values))
        return levels | {"space": np.where(self.present, levels["space"], ABSENT)}

    def loss(self, values, accuracies):
        """The mean over cells of the root of the log loss, so that easy ones count too, and of any miscalibration."""
        levels = self.levels(values)
        weights = weights_from(levels)
        predicted = [self.probabilities(number, weights) for number in range(len(self.draws))]
        losses, confidences = np.transpose([measure(*each) for each in zip(predicted, self.draws, weights.smoothing)])
        log_loss, overconfidence = (
            np.bincount(self.cell, by_draw) / self.cell_sizes for by_draw in (losses, confidences - accuracies)
        )
        root, excess = np.sqrt(log_loss + 0.05), overconfidence - np.clip(overconfidence, *self.allowed)
        total = self.importance @ (root + self.gap_penalty * excess**2) + PENALTY * values @ values

        by_loss = (self.importance / (2 * root) / self.cell_sizes)[self.cell].tolist()
        by_confidence = (self.importance * 2 * self.gap_penalty * excess / self.cell_sizes)[self.cell].tolist()
        by_weight = Weights(*map(np.zeros_like, weights))
        for number, draw in enumerate(self.draws):
            factors = float(weights.smoothing[number]), by_loss[number], by_confidence[number]
            by_score, by_weight.smoothing[number] = slopes(predicted[number], draw.truth, *factors)
            by_weight.learners[number].ravel()[: len(draw.scores)] = draw.scores @ by_score.ravel()
            by_weight.count_power[number] = draw.log_counts @ by_score.sum(axis=1)
        by_level = through_weights(levels, weights, by_weight)
        gradient = np.array([np.sum(by_level[level] * self.terms[name]) for level, name in self.entries])
        return total, gradient + 2 * PENALTY * values

    def probabilities(self, number, weights):
        """One draw's probabilities before smoothing, `(n_classes, n_rows)`."""
        draw = self.draws[number]
        scores = weights.learners[number].ravel()[: len(draw.scores)].astype(draw.scores.dtype) @ draw.scores
        scores = scores.reshape(len(draw.log_counts), -1)
        scores += float(weights.count_power[number]) * draw.log_counts[:, None]
        powers = np.exp(np.maximum(scores - scores.max(axis=0), -40))
        return powers / powers.sum(axis=0)


def refit_for_texts(table, draws, n_steps):
    """The table with new factors for texts, which no other kind of sample feels.

    On texts, the log loss keeps weak base learners as insurance against a few bad draws of labels. So they are
    weighed under heavy smoothing, which forgives those, and the confidence is fitted afterwards.
    """

    def refit(table, free, gap_penalty):
        factors = {(level, name): factor for level in table for name, factor in table[level].items()}
        factors |= {entry: 0.0 for entry in free if entry not in factors}
        problem = Problem(draws, list(factors), gap_penalty)
        return problem.table(problem.fit(np.array(list(factors.values())), [n_steps, n_steps], free))

    weighed = refit(table | {"smoothing": {"one": HEAVY_SMOOTHING}}, TEXT_WEIGHTS, gap_penalty=0)
    return refit(weighed | {"smoothing": table["smoothing"]}, TEXT_CONFIDENCE, GAP_PENALTY)


def measure(predicted, draw, smoothing):
    """The log loss, and the mean confidence."""
    of_truth, floor = predicted[draw.truth, np.arange(len(draw.truth))], smoothing / len(predicted)
    return -np.log((1 - smoothing) * of_truth + floor).mean(), (1 - smoothing) * predicted.max(axis=0).mean() + floor


def slopes(predicted, truth, smoothing, by_loss, by_confidence):
    """Of `by_loss * log loss + by_confidence * confidence`, in the scores and in the smoothing weight."""
    n_classes, n_rows = predicted.shape
    rows = np.arange(n_rows)
    targets = [(truth, -by_loss / ((1 - smoothing) * predicted[truth, rows] + smoothing / n_classes))]
    if by_confidence:
        targets.append((predicted.argmax(axis=0), by_confidence))
    by_score, by_smoothing = np.zeros_like(predicted), 0.0
    for classes, by_probability in targets:
        chosen = predicted[classes, rows]
        pull = by_probability * (1 - smoothing) * chosen / n_rows
        by_score -= pull * predicted
        by_score[classes, rows] += pull
        by_smoothing += np.mean(by_probability * (1 / n_classes - chosen))
    return by_score, by_smoothing


def through_weights(levels, weights, by_weight):
    """The slopes in the levels, from those in the weights."""
    by_learner, smoothings = by_weight.learners * weights.learners, expit(levels["smoothing"])
    by_level = {learner: by_learner[..., number] for number, learner in enumerate(BASE_LEARNERS)}
    by_level["inverse_temperature"] = by_learner.sum(axis=-1)
    by_level["counts"] = by_weight.count_power[:, None] * weights.spaces
    by_mean = by_weight.smoothing[:, None] * weights.spaces
    by_level["smoothing"] = by_mean * smoothings * (1 - smoothings)
    by_log_share = by_level["inverse_temperature"] + by_level["counts"] * levels["counts"] + by_mean * smoothings
    by_level["space"] = by_log_share - weights.spaces * by_log_share.sum(axis=-1, keepdims=True)
    return by_level
