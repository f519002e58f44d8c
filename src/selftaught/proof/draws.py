"""Which of a run's draws may be tested: the rules that keep a certificate true.

The whole risk is spent on one test, so for each precision one draw decides, for good: the largest that had been
seen when that precision could first be tested. Rows seen before a draw may have swayed its size, so they are no
evidence in it.
"""

import numpy as np

from selftaught.base.rows import Array
from selftaught.proof.certificate import least_audit
from selftaught.proof.record import AuditRecord, Draw, Outcome

N_ERRORS_FORESEEN = 3


def take_in(record: AuditRecord, labels: dict[str, str]) -> None:
    """A draw is seen from its first label on, even if it is unfinished: one that looks bad cannot be dropped."""
    for draw in sorted(record.waiting, key=lambda draw: -np.mean([name in labels for name in draw.ids])):
        earlier = {name for seen in record.seen for name in seen.ids}
        fresh = [name for name in draw.ids if name not in earlier]
        if not labels.keys().isdisjoint(fresh):
            record.waiting.remove(draw)
            record.seen.append(Draw(draw.file_name, fresh, sorted({*draw.settled, *earlier})))
    news = {name: labels[name] for draw in record.seen for name in draw.ids + draw.settled if name in labels}
    changed = [name for name, label in news.items() if record.answers.get(name, label) != label]
    record.changed = sorted({*record.changed, *changed})
    record.answers |= news


def choose_draw(outcome: Outcome, record: AuditRecord, precision: float) -> None:
    if record.seen and deciding_draw(record, precision) is None:
        able = [place for place, draw in enumerate(record.seen) if is_large_enough(outcome, draw, precision)]
        record.tests[repr(precision)] = max(able, key=lambda place: len(record.seen[place].ids), default=None)


def deciding_draw(record: AuditRecord, precision: float) -> Draw | None:
    place = record.tests.get(repr(precision))
    return None if place is None else record.seen[place]


def is_large_enough(outcome: Outcome, draw: Draw, precision: float) -> bool:
    return len(draw.ids) >= useful_sizes(outcome, len(draw.settled), precision)[0]


def useful_sizes(outcome: Outcome, n_settled: int, precision: float) -> tuple[int, int]:
    """The smallest audit that can certify, and one that can do so despite a few errors."""
    return useful_sizes_among(int((~outcome.is_given).sum()), n_settled, precision)


def useful_sizes_among(n_predicted: int, n_settled: int, precision: float) -> tuple[int, int]:
    roomy = least_audit(n_predicted, precision, n_settled, N_ERRORS_FORESEEN)
    rounded_up = -(-roomy // 10) * 10
    return least_audit(n_predicted, precision, n_settled), min(rounded_up, n_predicted - n_settled)


def findings(outcome: Outcome, record: AuditRecord, draw: Draw) -> tuple[Array, Array, Array]:
    """Among the predictions: which were drawn, which were settled, and which of either are not known to be right."""
    known = draw.ids + draw.settled
    wrong = [name for name in known if record.answers.get(name) != outcome.label[outcome.row_of[name]]]
    is_predicted = ~outcome.is_given
    is_audited, is_settled, is_wrong = (outcome.mask(ids)[is_predicted] for ids in (draw.ids, draw.settled, wrong))
    return is_audited, is_settled, is_wrong
