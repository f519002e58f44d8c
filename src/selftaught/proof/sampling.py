"""What a random sample, drawn without replacement, says of the pool that it came from."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binomtest, hypergeom

from selftaught.base.errors import InputError
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array
from selftaught.base.validation import check_count, check_number

RISK = 0.05  # the chance that a certificate, or a count's interval, is allowed to be wrong


class AccuracyInterval(NamedTuple):
    low: float
    high: float


def accuracy_interval(n_correct: int, n_total: int, confidence: float = 0.95) -> AccuracyInterval:
    """The Clopper-Pearson interval for an accuracy measured on a random sample.

    It covers the true accuracy with probability at least `confidence`, whatever that accuracy is.

    Examples:
        >>> low, high = accuracy_interval(47, 50)
        >>> round(low, 3), round(high, 3)
        (0.835, 0.987)
    """
    check_count("n_total", n_total)
    check_count("n_correct", n_correct, 0)
    check_number("n_correct", n_correct, 0, n_total)
    check_number("confidence", confidence, 0, 1, above=True)
    return AccuracyInterval(*map(float, binomtest(n_correct, n_total).proportion_ci(confidence, method="exact")))


def chance_of_so_few(n_found: Any, n_drawn: Any, n_marked: Any, n_pool: Any) -> Array:
    """The chance of at most `n_found` marked items among `n_drawn`, from `n_pool` of which `n_marked` are marked."""
    chance = hypergeom.cdf(n_found, np.maximum(n_pool, 1), np.clip(n_marked, 0, n_pool), n_drawn)
    return np.where(np.greater(n_marked, n_pool), 0.0, chance)


def most_marked(n_found: Array, n_drawn: Array, n_pool: Array, risk: float) -> Array:
    """The exact upper limit on the marked items in each pool: the most that leave so few a chance above `risk`."""
    low, high = n_found, n_pool - (n_drawn - n_found)
    while (low < high).any():
        middle = (low + high + 1) // 2
        is_plausible = chance_of_so_few(n_found, n_drawn, middle, n_pool) > risk
        low, high = np.where(is_plausible, middle, low), np.where(is_plausible, high, middle - 1)
    return low


def check_audit(predicted: Any, audit_rows: Any, audit_labels: Any) -> tuple[Array, Array, Array]:
    """The three as arrays, provided that each audited row appears once and has a label."""
    predicted, rows = np.asarray(predicted), np.asarray(audit_rows)
    if predicted.ndim != 1 or not len(predicted):
        raise InputError(f"predicted must hold one label for each sample, got shape {predicted.shape}.")
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu":
        raise InputError("audit_rows must be a list of row numbers, such as rng.permutation(len(predicted))[:150].")
    if rows.min() < 0 or rows.max() >= len(predicted):
        raise InputError(f"audit_rows must lie between 0 and {len(predicted) - 1}, the rows of predicted.")
    if len(np.unique(rows)) < len(rows):
        raise InputError("audit_rows repeats a row. Draw the audit without replacement.")
    has_prediction, predicted = split_labels(predicted, None)
    if not has_prediction.all():
        raise InputError(f"Row {has_prediction.argmin()} of predicted has no label. Leave out such rows.")
    is_a_class = predicted.dtype.kind in "if" and -1 in predicted
    has_label, labels = split_labels(audit_labels, None if is_a_class or predicted.dtype.kind == "U" else -1)
    if len(has_label) != len(rows):
        raise InputError(f"There are {len(rows)} audit_rows but {len(has_label)} audit_labels.")
    if not has_label.all():
        raise InputError(
            f"{(~has_label).sum()} of the audit_labels are missing. Leaving out the hard rows would flatter the "
            "result, so label every one; any label that is not a class counts as an error."
        )
    if (predicted.dtype.kind == "U") != (labels.dtype.kind == "U"):
        raise InputError("Of predicted and audit_labels, one holds text and the other numbers. Convert one.")
    return predicted, rows, labels
