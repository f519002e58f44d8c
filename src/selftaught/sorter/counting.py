"""Class counts for the whole of a run's DATA, corrected by its audits."""

from collections import Counter
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.io.audit_record import AuditRecord
from selftaught.metrics.counts import estimate_counts
from selftaught.sorter.outcome import Outcome


def corrected_counts(outcome: Outcome, record: AuditRecord) -> dict[str, Any]:
    """Over all of DATA. Labels that were not drawn at random count as they are, and say nothing of the rest."""
    sample: list[str] = []
    for draw in record.seen:
        if not record.answers.keys() >= set(draw.ids):
            break
        sample += draw.ids
    settled = list({name for draw in record.seen for name in draw.settled if name in record.answers} - set(sample))
    known = Counter(outcome.label[outcome.is_given].tolist()) + Counter(record.answers[name] for name in settled)
    is_open = ~outcome.is_given & ~outcome.mask(settled)
    places = (np.cumsum(is_open) - 1)[[outcome.row_of[name] for name in sample]]
    truth = [record.answers[name] for name in sample]
    found = estimate_counts(outcome.label[is_open], places, truth, classes=list(known))
    return {
        name: {"estimate": known[name] + estimate, "interval": [known[name] + low, known[name] + high]}
        for name, estimate, low, high in zip(
            found.classes.tolist(), _as_whole(found.estimate), found.low.tolist(), found.high.tolist()
        )
    }


def _as_whole(estimates: Array) -> list[int]:
    """Whole numbers with the same sum: those with the largest fractions are rounded up."""
    whole = np.floor(estimates).astype(int)
    n_left = round(estimates.sum()) - whole.sum()
    whole[np.argsort(whole - estimates, kind="stable")[:n_left]] += 1
    return whole.tolist()
