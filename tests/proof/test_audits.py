"""Certificates and counts, judged against a truth that is known in full."""

from itertools import combinations

import numpy as np
import pytest

from selftaught import certify, estimate_counts
from selftaught.base.errors import InputError
from selftaught.proof.certificate import least_audit, run_tests

CONFIDENCE = np.linspace(1, 0.5, 1000)
TRUTH = np.zeros(1000, int)


def with_errors(rows):
    return np.isin(np.arange(1000), rows).astype(int)


def audits(rng, n_audits, n_rows=150):
    return [rng.permutation(1000)[:n_rows] for _ in range(n_audits)]


@pytest.mark.parametrize("n_rows", [60, 150, 500])
@pytest.mark.parametrize("first_error", [0, 200], ids=["every set falls short", "only the larger ones do"])
def test_at_most_one_certificate_in_twenty_is_false(rng, n_rows, first_error):
    predicted = with_errors(np.linspace(first_error, 999, 51).astype(int))
    certificates = [certify(predicted, CONFIDENCE, rows, TRUTH[rows]) for rows in audits(rng, 400, n_rows)]
    assert np.mean([predicted[one.certified].sum() > 0.05 * one.n for one in certificates]) <= 0.06


def test_the_risk_holds_over_every_possible_audit_and_settled_errors_count():
    confidence, is_settled = np.linspace(1, 0, 14), np.isin(np.arange(14), [2, 9])
    is_wrong = np.isin(np.arange(14), [0, 2, 5, 8, 11])
    is_false = []
    for rows in combinations(np.flatnonzero(~is_settled), 7):
        found = run_tests(confidence, np.isin(np.arange(14), rows), is_wrong, is_settled, 0.7)
        is_false.append(is_wrong[found.certified].sum() > 0.3 * found.n)
    assert 0 < np.mean(is_false) <= 0.05


def test_a_good_model_is_certified_despite_a_few_confident_errors(rng):
    predicted = with_errors([10, 200, 400, *range(985, 995)])
    assert np.mean([certify(predicted, CONFIDENCE, rows, TRUTH[rows]).n for rows in audits(rng, 100)]) > 930


def test_only_the_sure_part_of_a_weaker_model_is_certified(rng):
    (rows,) = audits(rng, 1)
    found = certify(with_errors(range(750, 1000)), CONFIDENCE, rows, TRUTH[rows])
    assert 750 <= found.n <= 789
    assert found.certified.tolist() == (found.min_confidence <= CONFIDENCE).tolist()


def test_the_smallest_audits_are_the_textbook_ones():
    assert (least_audit(10**7, 0.95), least_audit(10**7, 0.98)) == (59, 149)
    least = least_audit(1000, 0.95)
    enough, too_few = (certify(TRUTH, CONFIDENCE, np.arange(n) * 17, TRUTH[:n]) for n in (least, least - 1))
    assert (enough.n, too_few.n, too_few.min_confidence) == (1000, 0, np.inf)


def test_equal_confidences_stay_together(rng):
    (rows,) = audits(rng, 1)
    confidence = np.repeat(np.float32([0.9, 0.7]), [800, 200])
    assert certify(with_errors(range(800, 1000)), confidence, rows, TRUTH[rows]).n == 800


@pytest.mark.parametrize("accuracy", [0.98, 0.6])
def test_intervals_cover_rare_classes_and_the_estimate_beats_both_its_sources(rng, accuracy):
    sizes = np.array([700, 200, 80, 15, 5])
    truth = np.repeat(np.arange(5), sizes)
    predicted = np.where(rng.random(1000) < accuracy, truth, rng.integers(1, 4, 1000))  # never the rarest
    predicted[truth == 4] = 1
    drawn = audits(rng, 300)
    counts = [estimate_counts(predicted, rows, truth[rows], classes=range(5)) for rows in drawn]
    assert np.mean([(one.low <= sizes) & (sizes <= one.high) for one in counts], axis=0).min() >= 0.93
    assert np.allclose([one.estimate.sum() for one in counts], 1000)
    error = np.mean([np.abs(one.estimate - sizes).sum() for one in counts])
    assert error < np.mean([np.abs(np.bincount(truth[rows], minlength=5) / 0.15 - sizes).sum() for rows in drawn])
    assert error < np.abs(np.bincount(predicted, minlength=5) - sizes).sum()


def test_an_audit_of_everything_gives_the_counts_exactly():
    counts = estimate_counts(["a", "a", "b", "b"], [3, 2, 1, 0], ["c", "a", "a", "a"])
    assert counts.classes.tolist() == ["a", "b", "c"]
    assert counts.estimate.tolist() == counts.low.tolist() == counts.high.tolist() == [3, 0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"audit_labels": [0, -1]}, "are missing"),
        ({"audit_labels": [0, None]}, "are missing"),
        ({"audit_labels": ["0", "1"]}, "text and the other numbers"),
        ({"audit_labels": [0]}, "2 audit_rows but 1"),
        ({"audit_rows": [1, 1]}, "repeats a row"),
        ({"audit_rows": [0, -1]}, "between 0 and 2"),
        ({"audit_rows": [True, False, True]}, "row numbers"),
        ({"confidence": [1, np.nan, 1]}, "finite number"),
        ({"precision": 95}, "below 1"),
    ],
)
def test_mistakes_are_named(change, message):
    arguments = {"predicted": [0, 1, 1], "confidence": [1, 1, 1], "audit_rows": [0, 1], "audit_labels": [0, 1]}
    with pytest.raises(InputError, match=message):
        certify(**arguments | change)
