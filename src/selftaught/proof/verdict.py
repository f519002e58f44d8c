"""What an audit proves of a run's outcome, in plain words, and what would help when it proves nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import first_few
from selftaught.base.rows import Array
from selftaught.proof.certificate import Certificate, plan_tests, run_tests
from selftaught.proof.counts import estimate_counts
from selftaught.proof.draws import choose_draw, deciding_draw, findings, is_large_enough, take_in, useful_sizes
from selftaught.proof.record import AuditRecord, Draw, Outcome
from selftaught.proof.sampling import RISK

USUAL_PRECISION = 0.95
ROUND_PRECISIONS = (0.999, 0.995, 0.99, 0.98, 0.97, 0.96, 0.95, 0.9, 0.85, 0.8)
REFIT = "add the audit's labels to your labels, fit again, and draw a new audit"


class Verdict(NamedTuple):
    sentences: list[str]
    counts: dict[str, Any] | None = None  # None if the labels are not a whole audit
    certified: dict[str, Any] | None = None
    is_news: bool = False  # whether it takes the place of an earlier audit's verdict


def prospects(outcome: Outcome, record: AuditRecord, draw: Draw) -> list[str]:
    """What a draw can prove, said before it is labelled."""
    if tested := deciding_draw(record, USUAL_PRECISION):
        return [
            f"These rows will sharpen the accuracy and the counts, but not the certificate at {USUAL_PRECISION:.0%}: "
            f"an audit of {len(tested.ids):,} has already put these predictions to that test, and a second try "
            f"would void it. For a new certificate, {REFIT}."
        ]
    size = f"An audit of {len(draw.ids):,}" + (" new rows" if record.seen else "")
    best = next((precision for precision in ROUND_PRECISIONS if is_large_enough(outcome, draw, precision)), None)
    if best is None:
        sentences = [f"{size} measures accuracy, but is too small to certify labels."]
    else:
        sentences = [f"{size} can at best, with no errors, certify that labels are {_percent(best)} right."]
    least, roomy = useful_sizes(outcome, len(draw.settled), USUAL_PRECISION)
    if len(draw.ids) < roomy:
        sentences.append(
            f"To certify {USUAL_PRECISION:.0%} takes at least {least:,} rows, and {roomy:,} leave room for errors. "
            f"To add the rest, run this again with -n {roomy - len(draw.ids)} before you evaluate."
        )
    return sentences


def judge(
    outcome: Outcome, record: AuditRecord, labels: dict[str, str], precision: float, voided: Iterable[str]
) -> Verdict:
    """`labels` are those that `evaluate` was given, by id. The record learns that they have been seen.

    `voided` are the ids that were drawn for earlier predictions.
    """
    take_in(record, labels)
    choose_draw(outcome, record, precision)
    if fault := _fault(record, labels, precision, voided):
        return Verdict([f"No certificate or counts: {fault}"])
    counts, draw = corrected_counts(outcome, record), deciding_draw(record, precision)
    if draw is None:
        return Verdict([_too_small(outcome, record, precision)], counts, is_news=True)
    if not labels.keys() >= set(draw.ids):
        again = (
            f"No certificate from these labels: the audit in {draw.file_name} has already put these predictions "
            f"to the test, and a second try would void the guarantee. Evaluate that file, or {REFIT}."
        )
        return Verdict([again], counts)

    confidence = outcome.confidence[~outcome.is_given]
    is_audited, is_settled, is_wrong = findings(outcome, record, draw)
    certificate = run_tests(confidence, is_audited, is_wrong, is_settled, precision)
    cautions = _cautions(outcome, record, draw, labels)
    if not certificate.n:
        return Verdict([*_why_not(outcome, record, draw, precision), *cautions], counts, is_news=True)
    certified = {"n": certificate.n, "min_confidence": certificate.min_confidence, "precision": precision}
    return Verdict([*_in_words(certificate), *cautions], counts, certified, is_news=True)


def _fault(record: AuditRecord, labels: dict[str, str], precision: float, voided: Iterable[str]) -> str | None:
    """Why these labels are not a whole audit of these predictions, and the mend."""
    touched = [draw for draw in record.seen if not labels.keys().isdisjoint(draw.ids)]
    if not touched:
        if record.waiting or record.seen:
            file_name = (record.waiting or record.seen)[-1].file_name
            return f"these labels are not the audit that was drawn. Pass --labels {file_name}, with the run's own DATA."
        if not labels.keys().isdisjoint(voided):
            return "the predictions have changed since this audit was drawn. Draw a new one with selftaught audit."
        return "these labels are not a random sample that selftaught audit drew for this run. Draw one with it."
    deciding = deciding_draw(record, precision)
    for draw in record.seen:
        is_whole = labels.keys() >= set(draw.ids)
        was_whole = record.answers.keys() >= set(draw.ids)
        is_excused = was_whole and (draw not in touched or draw is not deciding)
        if not (is_whole or is_excused):
            return _unfinished(draw, labels)
        if draw is deciding:
            break
    if not any(labels.keys() >= set(draw.ids) for draw in touched):
        return _unfinished(touched[-1], labels)
    return None


def _unfinished(draw: Draw, labels: dict[str, str]) -> str:
    missing = [name for name in draw.ids if name not in labels]
    return (
        f"there is no label for {len(missing):,} of the {len(draw.ids):,} rows that were drawn into {draw.file_name} "
        f"({first_few(missing)}), and leaving out hard ones flatters. Label every one; a new label such as "
        "'unclear' will do, and counts as an error. selftaught audit puts back deleted rows."
    )


def _in_words(certificate: Certificate) -> list[str]:
    n_all, n_rest = len(certificate.certified), len(certificate.certified) - certificate.n
    claim = f"at least {_percent(certificate.precision)} right, with {1 - RISK:.0%} confidence"
    if not n_rest:
        return [f"Certified: all {n_all:,} of the model's labels, taken together, are {claim}."]
    return [
        f"Certified: these {certificate.n:,} of the model's {n_all:,} labels are {claim}. Review the other {n_rest:,}.",
        f"They are those with a confidence of {certificate.min_confidence:.4f} or more in predictions.csv.",
    ]


def _too_small(outcome: Outcome, record: AuditRecord, precision: float) -> str:
    last = record.seen[-1]
    least = useful_sizes(outcome, len(last.settled), precision)[0]
    n_settled = len({*last.ids, *last.settled})
    reason = (
        f"Nothing is certified: even with no errors, proving {_percent(precision)} takes an audit of {least:,} rows, "
        f"and this one has {len(last.ids):,}."
    )
    if record.waiting:
        return f"{reason} Label the rows that await it in {record.waiting[-1].file_name}."
    if not (roomy := useful_sizes(outcome, n_settled, precision)[1]):
        return f"{reason} But every sample now has a label, and selftaught export uses them."
    return (
        f"{reason} Draw more with selftaught audit -n {roomy}, since rows that have been evaluated cannot count "
        "towards a later certificate; or ask for less with --precision."
    )


def _why_not(outcome: Outcome, record: AuditRecord, draw: Draw, precision: float) -> list[str]:
    confidence = outcome.confidence[~outcome.is_given]
    is_audited, is_settled, is_wrong = findings(outcome, record, draw)
    is_surest = confidence >= plan_tests(confidence, len(draw.ids), is_settled, precision).thresholds[0]
    n_audited, n_wrong = (is_surest & is_audited).sum(), (is_surest & is_audited & is_wrong).sum()
    reason = (
        f"Nothing is certified at {_percent(precision)}: among the model's {is_surest.sum():,} surest labels, "
        f"{n_wrong:,} of the {n_audited:,} that were audited are wrong."
    )
    if n_known_wrong := (is_surest & is_settled & is_wrong).sum():
        reason += f" Another {n_known_wrong:,} were labelled otherwise, or left blank, before this audit."
    if n_wrong < (1 - precision) * n_audited:
        n_left = len(confidence) - len(draw.ids)
        larger = f"A larger audit may succeed: {REFIT} of {min(2 * len(draw.ids), n_left):,}."
        return [f"{reason} So few rows cannot rule out that more are.", larger]
    return [reason, f"The model needs more labels: {REFIT}. Or ask for less with --precision."]


def _cautions(outcome: Outcome, record: AuditRecord, draw: Draw, labels: dict[str, str]) -> list[str]:
    cautions = []
    others = [name for name in labels.keys() - set(draw.ids) if not outcome.is_given[outcome.row_of[name]]]
    if others:
        cautions.append(
            f"The test rests on the {len(draw.ids):,} rows of one draw. The other {len(others):,} labels were not "
            "drawn with them, and cannot strengthen it."
        )
    if n_changed := len(set(record.changed) & {*draw.ids, *draw.settled}):
        cautions.append(
            f"Audit labels changed since they were first evaluated: {n_changed:,}. The guarantee holds only if "
            "those were slips, and not second thoughts on seeing the model's answers."
        )
    # A precision that could not be tested was no try, unless what it showed could sway whether more was drawn.
    tries = sorted(float(key) for key, place in record.tests.items() if place is not None or len(record.seen) > 1)
    if len(tries) > 1:
        tried = ", ".join(map(_percent, tries))
        cautions.append(
            f"Several precisions have been tried ({tried}). Each test has a risk of {RISK:.0%}, so picking the "
            f"best of them has one of up to {min(1, RISK * len(tries)):.0%}."
        )
    return cautions


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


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
    counts = estimate_counts(outcome.label[is_open], places, truth, classes=list(known))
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
