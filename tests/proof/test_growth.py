"""An audit that grows along one order, and is evaluated again and again."""

from dataclasses import asdict
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.stats import beta, binom

from selftaught.proof.certificate import Claims, least_audit
from selftaught.proof.draws import draw
from selftaught.proof.growth import GrowingTest
from selftaught.proof.record import AuditRecord, Outcome
from selftaught.proof.verdict import judge


def outcome_of(n, lowest=0.5):
    return Outcome(
        list(map(str, range(n))), np.arange(n), np.full(n, "cat"), np.linspace(1, lowest, n), np.zeros(n, bool)
    )


def audited(outcome, *sizes, seed=0):
    record = AuditRecord(outcome.fingerprint)
    for size in sizes:
        draw(outcome, record, size, seed)
    return record


def verdict_of(outcome, record, wrong=(), right="cat"):
    labels = {name: "dog" if place in wrong else right for place, name in enumerate(record.drawn_ids())}
    return judge(outcome, record, labels, 0.95, ())


def planned(confidence, n_first, precision):
    none = np.zeros(len(confidence), bool)
    return GrowingTest(Claims(confidence, none, none, precision), n_first)


@pytest.mark.parametrize("n_first", [2, 14, 17])
def test_the_risk_holds_over_every_order_and_every_look(n_first):
    """With equal confidences an order is the places of its errors, and 3 in 20 are just too many for 90%."""
    test, is_false = planned(confidence := np.ones(20), n_first, 0.9), []
    for places in combinations(range(20), 3):
        is_wrong = np.isin(np.arange(20), places)
        is_false.append(places[0] > 5 and any(test.threshold(confidence[:n], is_wrong[:n]) <= 1 for n in (*places, 20)))
    assert 0 < np.mean(is_false) <= 0.05


def test_growing_to_fit_the_errors_gains_nothing(rng):
    confidence, is_wrong, n_false = np.ones(1000), np.arange(1000) < 51, 0
    test = planned(confidence, 60, 0.95)
    for _ in range(600):
        found, size = rng.permutation(is_wrong), 60
        while size < (needed := least_audit(1000, 0.95, int(found[:size].sum()))) <= 1000:
            size = needed
        n_false += test.threshold(confidence[:size], found[:size]) <= 1
    assert n_false / 600 <= 0.06


@pytest.mark.parametrize("n", [60, 970, 20_000])
def test_the_least_audit_still_certifies_and_one_row_fewer_does_not(n):
    outcome, least = outcome_of(n), least_audit(n, 0.95)
    assert verdict_of(outcome, audited(outcome, least)).certified["n"] == n
    assert verdict_of(outcome, audited(outcome, least - 1)).certified is None


@pytest.mark.parametrize(("sizes", "wrong"), [((50, 50), ()), ((50, 100), (7,)), ((60, 340), (7, 99, 200))])
@pytest.mark.parametrize("n", [970, 20_000])
def test_a_grown_audit_certifies_a_good_model(n, sizes, wrong):
    outcome = outcome_of(n)
    assert verdict_of(outcome, audited(outcome, *sizes), wrong).certified["n"] == n


def test_later_rows_can_take_a_certificate_away():
    record = audited(outcome := outcome_of(970), 60)
    assert verdict_of(outcome, record).certified
    draw(outcome, record, 40, 0)
    assert verdict_of(outcome, record, range(60, 100)).certified is None


def test_growth_is_advised_only_where_it_helps():
    outcome = outcome_of(970)
    hopeless = verdict_of(outcome, audited(outcome, 150), range(0, 150, 4))
    assert hopeless.n_more == 0 and ["selftaught finish RUN" in one for one in hopeless.advice] == [True]
    unlucky = verdict_of(outcome, record := audited(outcome, 60), [0])
    assert unlucky.certified is None and f"selftaught audit RUN -n {unlucky.n_more}" in unlucky.advice[0]
    draw(outcome, record, unlucky.n_more, 0)
    assert verdict_of(outcome, record, range(0, 970, 60)).certified


def test_only_the_first_seed_counts_and_other_predictions_get_other_rows():
    record = audited(outcome := outcome_of(970), 50)
    draw(outcome, record, 50, seed=1)
    assert record.order == audited(outcome, 100).order
    for other in audited(outcome, 100, seed=1), audited(outcome_of(970, lowest=0.6), 100):
        assert len({*other.order} & {*record.order}) < 25


def test_another_case_of_a_class_is_no_error():
    record = audited(outcome := outcome_of(970), 60)
    assert list(verdict_of(outcome, record, right="Cat ").counts) == ["cat"] and not record.errors


def test_separate_draws_of_an_earlier_release_keep_their_certificate_and_get_no_new_risk():
    outcome = outcome_of(970)
    ids = audited(outcome, 500).order
    small, tested = {"ids": ids[:20], "settled": []}, {"ids": ids[20:80], "settled": ids[:20]}
    fields = {
        "fingerprint": outcome.fingerprint,
        "waiting": [],
        "seen": [one | {"file_name": "audit.csv"} for one in (small, tested)],
        "answers": dict.fromkeys(ids[:80], "cat"),
        "changed": [],
        "tests": {"0.95": 1},
        "result": None,
    }
    record = AuditRecord.of(fields)
    assert AuditRecord.of(asdict(record)) == record
    assert verdict_of(outcome, record).certified["n"] == 970
    draw(outcome, record, 400, 0)
    assert verdict_of(outcome, record, [0]).certified is None and {*record.order}.isdisjoint(ids[:20])


@pytest.mark.parametrize("sizes", [(150, 200, 300, 500, 900), (50, 100, 150, 250, 400, 700)])
@pytest.mark.parametrize("wanted", [0.9, 0.95])
def test_intervals_hold_for_an_audit_that_is_grown_until_it_looks_good(sizes, wanted):
    """Summed over every way that it can go, on an endless pile. With no allowance, about one in ten may miss."""
    accuracies = np.linspace(0.8, 0.99, 96)
    chances, missed = np.ones((len(accuracies), 1)), 0  # of each number of right rows, while it goes on
    for before, n in pairwise((0, *sizes)):
        steps = binom.pmf(np.arange(n - before + 1), n - before, accuracies[:, None])
        chances = np.array(list(map(np.convolve, chances, steps)))
        risk, right = AuditRecord("", n_first=sizes[0], n_drawn=n).interval_risk, np.arange(n + 1)
        low = np.nan_to_num(beta.ppf(risk / 2, right, n - right + 1))
        high = np.nan_to_num(beta.isf(risk / 2, right + 1, n - right), nan=1)
        stops = (low >= wanted) | (n == sizes[-1])
        missed += (chances * stops * ((accuracies[:, None] < low) | (accuracies[:, None] > high))).sum(axis=1)
        chances *= ~stops
    assert missed.max() <= 0.05, missed.max()


def test_a_grown_audits_counts_are_wider():
    outcome = outcome_of(5000)
    once, grown = (verdict_of(outcome, audited(outcome, *sizes), range(20)) for sizes in ([150], [50, 100]))
    (low, high), (lower, higher) = (one.counts["dog"]["interval"] for one in (once, grown))
    assert lower < low < high < higher
