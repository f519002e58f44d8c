"""Which predictions an audit proves to be right often enough."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.validation import check_number
from selftaught.proof.sampling import RISK, chance_of_so_few, check_audit

N_STEPS = 100  # the sets grow by a hundredth of the predictions
LAST_START = 0.9  # as a share of the predictions; the least sure tenth holds most of a good model's errors
MARGIN = 2.5  # standard deviations by which the first set's audited rows should exceed those that it needs


@dataclass(frozen=True)
class Certificate:
    """What `certify` proves. If it proves nothing, `n` is 0 and `min_confidence` is infinite."""

    n: int  # how many predictions are certified
    min_confidence: float  # they are those whose confidence is at least this
    precision: float  # at least this share of them is right, with 95% confidence
    certified: Array  # for each prediction, whether it is one of them


class AuditPlan(NamedTuple):
    """The tests that an audit will face. They follow from its size and the confidences, never from its labels."""

    thresholds: Array  # falling; each names the set of predictions that are at least so confident
    risks: Array  # the part of the risk that each set is given


def certify(
    predicted: Any, confidence: Any, audit_rows: Any, audit_labels: Any, *, precision: float = 0.95
) -> Certificate:
    """The largest set of most confident predictions that an audit proves to be at least `precision` right.

    Over the draw of the audit, the chance of certifying a set in which a smaller share is right is at most 5%,
    however poor the model or its confidence. That needs the predictions and the audit's size to be fixed before
    its labels are seen, and one call: enlarging a failed audit and calling again voids the guarantee.

    Args:
        predicted: The model's labels, `(n_samples,)`, without the rows that it was given labels for.
        confidence: `(n_samples,)`. Any score will do that is higher for safer predictions.
        audit_rows: Row numbers drawn uniformly at random without replacement, `(n_audited,)`.
        audit_labels: Their true labels, `(n_audited,)`, with none missing.
        precision: The share of the certified predictions that must be right, above 0 and below 1.

    Examples:
        >>> import numpy as np
        >>> truth, confidence = np.arange(1000) % 2, np.linspace(1, 0.5, 1000)
        >>> predicted = np.where(np.arange(1000) < 900, truth, 0)  # half of the last hundred are wrong
        >>> rows = np.random.default_rng(0).permutation(1000)[:150]
        >>> certificate = certify(predicted, confidence, rows, truth[rows])
        >>> certificate.n > 900, bool((predicted == truth)[certificate.certified].mean() >= 0.95)
        (True, True)
    """
    predicted, rows, labels = check_audit(predicted, audit_rows, audit_labels)
    check_precision(precision)
    confidence = np.asarray(confidence)
    if confidence.shape != predicted.shape or confidence.dtype.kind not in "iuf" or not np.isfinite(confidence).all():
        raise InputError(f"confidence must hold a finite number for each of the {len(predicted)} predictions.")
    is_audited, is_wrong = np.zeros((2, len(predicted)), bool)
    is_audited[rows], is_wrong[rows] = True, predicted[rows] != labels
    return run_tests(confidence, is_audited, is_wrong, np.zeros_like(is_audited), precision)


def check_precision(precision: float) -> None:
    check_number("precision", precision, -math.inf)
    if not 0 < precision < 1:
        raise InputError(f"The precision must be above 0 and below 1, such as 0.95; got {precision:g}.")


def run_tests(
    confidence: Array, is_audited: Array, is_wrong: Array, is_settled: Array, precision: float
) -> Certificate:
    """Settled rows were known before the draw, and left out of it: their errors count, but are no evidence."""
    plan = plan_tests(confidence, int(is_audited.sum()), is_settled, precision)

    def count(chosen: Array) -> Array:
        return _count_within(confidence[chosen], plan.thresholds)

    n_too_many = _too_many_errors(_count_within(confidence, plan.thresholds), precision)
    n_hidden = n_too_many - count(is_settled & is_wrong)
    p_values = chance_of_so_few(count(is_audited & is_wrong), count(is_audited), n_hidden, count(~is_settled))

    # A set that passes hands its risk on to the next, and one that fails loses it.
    min_confidence, risk = math.inf, 0.0
    for threshold, own_risk, p_value in zip(plan.thresholds.tolist(), plan.risks, p_values):
        risk += own_risk
        if risk and p_value <= risk:
            min_confidence = threshold
        else:
            risk = 0.0
    certified = confidence >= min_confidence
    return Certificate(int(certified.sum()), min_confidence, precision, certified)


def plan_tests(confidence: Array, n_audited: int, is_settled: Array, precision: float) -> AuditPlan:
    """Nested sets, from the first that is large enough to pass. There are none if the audit is too small."""
    n_all, n_settled = len(confidence), int(is_settled.sum())
    if n_audited < least_audit(n_all, precision, n_settled):
        return AuditPlan(np.empty(0), np.empty(0))
    steps = np.arange(1, N_STEPS + 1)
    thresholds = np.sort(confidence)[::-1][(steps * n_all - 1) // N_STEPS]
    n_too_many = _too_many_errors(_count_within(confidence, thresholds), precision)
    n_open = _count_within(confidence[~is_settled], thresholds)
    share = n_open / (n_all - n_settled)
    variance = n_audited * share * (1 - share) * (1 - n_audited / (n_all - n_settled))
    n_likely = np.floor(n_audited * share - MARGIN * np.sqrt(variance)).clip(0).astype(int)
    best_p_values = chance_of_so_few(0, n_likely, n_too_many, n_open)

    starts = _starts(best_p_values)
    risks = np.bincount(starts, minlength=N_STEPS) * RISK / len(starts)
    distinct, places = np.unique(-thresholds[starts[0] :].astype(float), return_inverse=True)  # ties make sets alike
    return AuditPlan(-distinct, np.bincount(places, risks[starts[0] :]))


def least_audit(n_predictions: int, precision: float, n_settled: int = 0, n_errors: int = 0) -> int:
    """The smallest audit that certifies all the predictions though it finds `n_errors`."""
    n_open, n_too_many = n_predictions - n_settled, _too_many_errors(n_predictions, precision)

    def is_enough(n_audited: int) -> bool:
        return bool(chance_of_so_few(n_errors, n_audited, n_too_many, n_open) <= RISK)

    return 1 + bisect_left(range(1, n_open + 1), True, key=is_enough)


def _starts(best_p_values: Array) -> list[int]:
    """The steps that share the risk, about one for each doubling, so that one early error does not end all."""

    def first_able(risk: float) -> int:
        return min(1 + int(np.flatnonzero(best_p_values > risk).max(initial=-1)), N_STEPS - 1)

    last = round(LAST_START * N_STEPS) - 1
    alone = first_able(RISK)
    n_starts = 1 + math.ceil(math.log2((last + 1) / (alone + 1))) if alone < last else 1
    first = first_able(RISK / n_starts)
    if first >= last:
        return [alone]
    return (np.geomspace(first + 1, last + 1, n_starts).round().astype(int) - 1).tolist()


def _too_many_errors(n_predictions: Any, precision: float) -> Array:
    """The fewest errors that put a set below the precision. The rounding keeps 100 * (1 - 0.9) from being 9."""
    return np.floor(np.round(n_predictions * (1 - precision), 6)).astype(int) + 1


def _count_within(confidence: Array, thresholds: Array) -> Array:
    return len(confidence) - np.searchsorted(np.sort(confidence), thresholds)
