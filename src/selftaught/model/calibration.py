"""How sure the ensemble may be: its accuracy on the pool is predicted, and its mean confidence is set to that."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax

from selftaught.base.rows import Array
from selftaught.model import weighting
from selftaught.model.scorer import leads, typical_length
from selftaught.model.weighting import Terms, Weights, level

CLOSE_CALL = 0.25  # a lead over the runner-up, in scores of unit length
SMOOTHED_ERRORS = 0.2  # the share of the errors that is taken to strike anywhere, however clear the scores
INVERSE_TEMPERATURES = 0.5, 30.0  # the least and the greatest, for scores of unit length


def blend(weights: Weights, scores: Array) -> Array:
    """The weighted sum of `(n_spaces, n_learners, n_samples, n_classes)`, centred in each row."""
    total = np.tensordot(weights.learners.astype(scores.dtype), scores, 2)
    return total - total.mean(axis=1, keepdims=True)


def ensemble_terms(weights: Weights, terms: Sequence[Terms], scores: Array) -> Terms:
    """The spaces' mean terms, and those of the base learners' scores on samples that have no label."""
    total = blend(weights, scores)
    agreeing = np.sum(weights.learners * (scores.argmax(axis=3) == total.argmax(axis=1)).mean(axis=2))
    consensus = logit(np.clip(agreeing, 0.005, 0.995))
    means = {name: float(weights.spaces @ [one[name] for one in terms]) for name in terms[0]}
    return means | {
        "consensus": consensus,
        "refuted_consensus": consensus * means["misses"],  # all follow the clumps, and the classes do not
        "close_calls": 3 * float(np.mean(leads(total) < CLOSE_CALL * typical_length(total))),
    }


def calibrate(weights: Weights, terms: Sequence[Terms], scores: Array) -> Weights:
    """With the scale and the smoothing at which these samples' mean confidence is the accuracy to be expected."""
    total, chance = blend(weights, scores), 1 / scores.shape[3]
    accuracy = max(expit(level(ensemble_terms(weights, terms, scores), weighting.FITTED["accuracy"])), chance)
    smoothing, length = SMOOTHED_ERRORS * (1 - accuracy) / (1 - chance), max(typical_length(total), 1e-3)

    def excess(inverse_temperature: float) -> float:
        confidence = softmax(inverse_temperature / length * total, axis=1).max(axis=1).mean()
        return float((1 - smoothing) * confidence + smoothing * chance - accuracy)

    least, greatest = INVERSE_TEMPERATURES
    if excess(least) >= 0 or excess(greatest) <= 0:
        inverse_temperature = least if excess(least) >= 0 else greatest
    else:
        inverse_temperature = brentq(excess, least, greatest, xtol=1e-5)
    return Weights(weights.spaces, inverse_temperature / length * weights.learners, float(smoothing))
