"""What an audit proves of a run's outcome, in plain words, and what would help when it proves nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import first_few
from selftaught.base.rows import Array
from selftaught.proof.counts import counts_at_risk
from selftaught.proof.draws import findings, is_mistaken, planned_test, take_in
from selftaught.proof.growth import GrowingTest, useful_sizes
from selftaught.proof.record import AuditRecord, Outcome
from selftaught.proof.sampling import RISK

USUAL_PRECISION = 0.95
ROUND_PRECISIONS = (0.999, 0.995, 0.99, 0.98, 0.97, 0.96, 0.95, 0.9, 0.85, 0.8)
LITTLE_ROOM = 0.8  # as a share of the advised size
MAX_DRAWN = 2000  # by one command, and in the app


class Verdict(NamedTuple):
    sentences: list[str]
    counts: dict[str, Any] | None = None  # None if the labels are not a whole audit
    certified: dict[str, Any] | None = None
    advice: Sequence[str] = ()
    n_more: int = 0  # the further rows that it advises


def prospects(outcome: Outcome, record: AuditRecord) -> list[str]:
    """What an audit can prove, said before its new rows are labelled."""
    n = record.n_drawn
    if record.errors:
        return [f"The audit now has {n:,} rows, and all of them count. Errors so far: {len(record.errors):,}."]
    confidence = findings(outcome, record)[0]

    def can_certify(precision: float) -> bool:
        test = planned_test(outcome, record, precision)
        return bool(test.threshold(confidence, np.zeros(n, bool)) == test.claims.thresholds[-1])

    if best := next(filter(can_certify, ROUND_PRECISIONS), None):
        sentences = [f"An audit of {n:,} can at best, with no errors, certify that labels are {_percent(best)} right."]
    else:
        sentences = [f"An audit of {n:,} measures accuracy, but is too small to certify labels."]
    least, roomy = sizes(outcome, record)
    advised = useful_sizes(int((~outcome.is_given).sum()), USUAL_PRECISION)[1]
    if n < roomy:
        sentences.append(
            f"To certify {USUAL_PRECISION:.0%} takes {least:,} rows with no error, and {roomy:,} leave room for a few. "
            f"To add the rest, run this again with -n {roomy - n}."
        )
    elif n == record.n_first and n < LITTLE_ROOM * advised:
        sentences.append(
            f"That leaves less room for errors at {USUAL_PRECISION:.0%} than a first draw of {advised:,}. "
            "If it finds some, evaluate says whether more rows would help."
        )
    return sentences


def sizes(outcome: Outcome, record: AuditRecord) -> tuple[int, int]:
    """Of the whole audit: enough to certify with no errors, and enough to bear a few if any size is planned to."""
    test = planned_test(outcome, record, USUAL_PRECISION)
    return test.least_size(), max(size for size, _ in test.looks)


def judge(
    outcome: Outcome, record: AuditRecord, labels: dict[str, str], precision: float, voided: Iterable[str]
) -> Verdict:
    """`labels` are those that `evaluate` was given, by id. The record learns that they have been seen.

    `voided` are the ids that were drawn for earlier predictions.
    """
    take_in(outcome, record, labels)
    if fault := _fault(record, labels, voided):
        return Verdict([f"No certificate or counts: {fault}"])
    test, (confidence, is_wrong) = planned_test(outcome, record, precision), findings(outcome, record)
    threshold, predicted = test.threshold(confidence, is_wrong), outcome.confidence[~outcome.is_given]
    n_certified = int((predicted >= threshold).sum())
    is_tested = n_certified > 0 or record.n_drawn >= test.least_size()
    record.n_evaluated = record.n_drawn
    if is_tested:
        record.precisions = sorted({*record.precisions, precision})
    if n_certified:
        sentences = _in_words(n_certified, len(predicted), threshold, precision)
    elif is_tested:
        sentences = [_why_not(confidence, is_wrong, precision)]
    else:
        sentences = [
            f"Nothing is certified: even with no errors, proving {_percent(precision)} takes this audit "
            f"{test.least_size():,} rows, and it has {record.n_drawn:,}."
        ]
    sentences += _cautions(outcome, record, labels)
    certified = {"n": n_certified, "min_confidence": threshold, "precision": precision} if n_certified else None
    verdict = Verdict(sentences, corrected_counts(outcome, record), certified)
    if n_certified == len(predicted):
        return verdict
    n_more, foreseen = test.foresee(confidence, is_wrong, threshold, max(0, MAX_DRAWN - record.n_drawn))
    return verdict._replace(advice=_advice(test, record, n_more, (predicted >= foreseen).mean()), n_more=n_more)


def _fault(record: AuditRecord, labels: dict[str, str], voided: Iterable[str]) -> str | None:
    """Why these labels are not a whole audit of these predictions, and the mend."""
    drawn = record.drawn_ids()
    missing = [name for name in drawn if name not in labels]
    if not drawn:
        if not labels.keys().isdisjoint(voided):
            return "the predictions have changed since this audit was drawn. Draw a new one with selftaught audit."
        return "these labels are not a random sample that selftaught audit drew for this run. Draw one with it."
    if len(missing) == len(drawn):
        return (
            f"these labels are not the audit that was drawn. Pass --labels {record.file_name}, with the run's own DATA."
        )
    if missing:
        return (
            f"there is no label for {len(missing):,} of the {len(drawn):,} rows that were drawn into "
            f"{record.file_name} ({first_few(missing)}), and leaving out hard ones flatters. Label every one; a new "
            "label such as 'unclear' will do, and counts as an error. "
            f"selftaught audit -n {min(len(missing), MAX_DRAWN)} puts back deleted rows."
        )
    return None


def _in_words(n_certified: int, n_all: int, threshold: float, precision: float) -> list[str]:
    """They are kept, so they do not say how many are left to review: that falls as a person labels."""
    claim = f"at least {_percent(precision)} right, with {1 - RISK:.0%} confidence"
    if n_certified == n_all:
        return [f"Certified: all {n_all:,} of the model's labels, taken together, are {claim}."]
    return [
        f"Certified: these {n_certified:,} of the model's {n_all:,} labels are {claim}.",
        f"They are those with a confidence of {threshold:.4f} or more in predictions.csv.",
    ]


def _why_not(confidence: Array, is_wrong: Array, precision: float) -> str:
    reason = (
        f"Nothing is certified at {_percent(precision)}: {is_wrong.sum():,} of the {len(is_wrong):,} audited labels "
        "count as wrong"
    )
    if is_wrong.mean() < 1 - precision:
        return f"{reason}, and so few rows cannot rule out that a larger share is."
    is_surest = confidence >= np.median(confidence)
    if is_surest.all():
        return f"{reason}."
    return f"{reason}, and {is_wrong[is_surest].sum():,} of the surest {is_surest.sum():,}."


def _advice(test: GrowingTest, record: AuditRecord, n_more: int, share: float) -> list[str]:
    if record.n_drawn == test.n_open:
        return ["Every sample now has a person's label, and selftaught export uses them."]
    finish = "To go on from these answers to a proof of the whole pile: selftaught finish RUN"
    if not n_more:
        return [finish]
    part = "all" if share == 1 else f"about {share:.0%}"
    grow = f"If {n_more:,} more rows are like these, they will certify {part} of the labels"
    return [f"{grow}: selftaught audit RUN -n {n_more}", finish]


def _cautions(outcome: Outcome, record: AuditRecord, labels: dict[str, str]) -> list[str]:
    cautions = []
    if n_others := sum(not outcome.is_given[outcome.row_of[name]] for name in labels.keys() - {*record.drawn_ids()}):
        cautions.append(
            f"The audit rests on the {record.n_drawn:,} rows that were drawn. The other {n_others:,} labels are "
            "no part of it."
        )
    if n_mended := sum(not is_mistaken(outcome, record, name) for name in record.errors):
        cautions.append(
            f"Answers that were changed to the model's after they were evaluated: {n_mended:,}. The export, the "
            "accuracy and the counts follow them, but for the certificate they stay errors."
        )
    if len(record.precisions) > 1:
        cautions.append(
            f"Several precisions have been tried ({', '.join(map(_percent, record.precisions))}). Each test has a risk "
            f"of {RISK:.0%}, so picking the best of them has one of up to {min(1, RISK * len(record.precisions)):.0%}."
        )
    return cautions


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def corrected_counts(outcome: Outcome, record: AuditRecord) -> dict[str, Any]:
    """Over all of DATA. Labels that were not drawn at random count as they are, and say nothing of the rest."""
    sample, settled = record.drawn_ids(), [name for name in record.settled if name in record.answers]
    known = Counter(outcome.label[outcome.is_given].tolist()) + Counter(record.answers[name] for name in settled)
    is_open = ~outcome.is_given & ~outcome.mask(settled)
    places = (np.cumsum(is_open) - 1)[[outcome.row_of[name] for name in sample]]
    truth = [record.answers[name] for name in sample]
    counts = counts_at_risk(outcome.label[is_open], places, truth, list(known), record.interval_risk)
    return {
        name: {"estimate": known[name] + estimate, "interval": [known[name] + low, known[name] + high]}
        for name, estimate, low, high in zip(
            counts.classes.tolist(), _as_whole(counts.estimate), counts.low.tolist(), counts.high.tolist()
        )
    }


def _as_whole(estimates: Array) -> list[int]:
    """Whole numbers with the same sum: those with the largest fractions are rounded up."""
    whole = np.floor(estimates).astype(int)
    n_left = round(estimates.sum()) - whole.sum()
    whole[np.argsort(whole - estimates, kind="stable")[:n_left]] += 1
    return whole.tolist()
