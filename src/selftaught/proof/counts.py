"""How many samples each class truly has."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.proof.sampling import RISK, check_audit, most_marked

PRIOR_ROWS = 2  # the audit's overall pattern of errors weighs as much as this many rows of one predicted class


@dataclass(frozen=True)
class Counts:
    """What `estimate_counts` finds. Each field has one entry for each class."""

    classes: Array  # sorted: those that were predicted, found by the audit or asked for
    estimate: Array  # these add up to the number of predictions
    low: Array  # the 95% interval's lower end
    high: Array  # and its upper end


def estimate_counts(predicted: Any, audit_rows: Any, audit_labels: Any, *, classes: Any = None) -> Counts:
    """The true number of samples in each class: the tally of predictions, corrected by an audit.

    Audited rows count as what they are. The others of each predicted class are shared out as its audited
    rows were, drawn a little towards the whole audit's pattern of errors. Each class's 95% interval joins exact
    limits on its members among the rows that were predicted to be in it, and among the rest. So a class that the
    audit happened to miss still gets a wide one.

    Args:
        predicted: The model's labels, `(n_samples,)`, without the rows that it was given labels for.
        audit_rows: Row numbers drawn uniformly at random without replacement, `(n_audited,)`.
        audit_labels: Their true labels, `(n_audited,)`, with none missing.
        classes: More classes to count, such as those of the model that it never predicted.

    Examples:
        >>> import numpy as np
        >>> truth, predicted = np.repeat(["cat", "dog"], [200, 800]), np.repeat(["cat", "dog"], [400, 600])
        >>> rows = np.random.default_rng(0).permutation(1000)[:150]
        >>> counts = estimate_counts(predicted, rows, truth[rows])
        >>> counts.classes.tolist(), bool(counts.low[0] <= 200 <= counts.high[0] < 400)
        (['cat', 'dog'], True)
    """
    return counts_at_risk(predicted, audit_rows, audit_labels, classes, RISK)


def counts_at_risk(predicted: Any, audit_rows: Any, audit_labels: Any, classes: Any, risk: float) -> Counts:
    predicted, rows, labels = check_audit(predicted, audit_rows, audit_labels)
    seen = np.union1d(predicted, labels)
    classes = seen if classes is None or not len(classes) else np.union1d(seen, np.asarray(classes).tolist())
    guesses, truths = np.searchsorted(classes, predicted), np.searchsorted(classes, labels)
    tally = np.bincount(guesses, minlength=len(classes))
    confusions = np.zeros((len(classes), len(classes)), int)  # predicted by true
    np.add.at(confusions, (guesses[rows], truths), 1)
    estimate = _estimate(confusions, tally)
    low, high = _interval(confusions, tally, risk)
    low, high = np.minimum(low, estimate).round(6), np.maximum(high, estimate).round(6)
    return Counts(classes, estimate, np.floor(low).astype(int), np.ceil(high).astype(int))


def _estimate(confusions: Array, tally: Array) -> Array:
    n_audited, n_found = confusions.sum(axis=1), confusions.sum(axis=0)
    # The pattern: a prediction is either right, or says nothing, so that the sample is of any class that was missed.
    n_missed = n_found - confusions.diagonal()
    pattern = np.eye(len(tally)) * confusions.trace() + n_missed
    pattern = pattern / n_audited.sum()
    shares = (confusions + PRIOR_ROWS * pattern) / (n_audited + PRIOR_ROWS)[:, None]
    return n_found + (tally - n_audited) @ shares


def _interval(confusions: Array, tally: Array, risk: float) -> tuple[Array, Array]:
    """Row 0 of each array is for the samples that were predicted to be in a class, and row 1 for the rest."""
    n_right, n_audited = confusions.diagonal(), confusions.sum(axis=1)
    n_found = np.stack([n_right, confusions.sum(axis=0) - n_right])
    n_drawn = np.stack([n_audited, n_audited.sum() - n_audited])
    n_pool = np.stack([tally, tally.sum() - tally])
    most = most_marked(n_found, n_drawn, n_pool, risk / 2)
    fewest = n_pool - most_marked(n_drawn - n_found, n_drawn, n_pool, risk / 2)
    likeliest = np.clip(n_pool * n_found / np.maximum(n_drawn, 1), fewest, most)
    # The two parts are sampled independently, so their margins add in squares.
    low = likeliest.sum(axis=0) - np.hypot(*(likeliest - fewest))
    high = likeliest.sum(axis=0) + np.hypot(*(most - likeliest))
    return low, high
