"""Measuring a run against labels that it has not seen."""

import warnings
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.labels.own import own_labels
from selftaught.data.labels.reading import labels_as_text, read_labels
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.model.linear import SHARP_C, fit_logistic, spread_sample
from selftaught.proof.certificate import check_precision
from selftaught.proof.draws import as_classes
from selftaught.proof.record import Result
from selftaught.proof.sampling import RISK, accuracy_interval
from selftaught.proof.verdict import USUAL_PRECISION, Verdict, judge
from selftaught.report.result import Standing, update_report
from selftaught.sorter.jobs.near_copies import find_near_copies
from selftaught.sorter.labels.judgements import drawn_for_others, read_record, write_record
from selftaught.sorter.labels.merging import record_answers
from selftaught.sorter.labels.recovery import ledger_of, load_ledger
from selftaught.sorter.run import REPORT, Run
from selftaught.sorter.settings import Settings
from selftaught.sorter.sorter import Sorter
from selftaught.storage.ledger import Ledger
from selftaught.storage.lock import holding

MAX_BASELINE_LABELS = 2000


class Evaluation(NamedTuple):
    figures: dict[str, Any]  # what `evaluate --json` prints
    verdict: list[str]  # the certificate in words, or why there is none; then commands for RUN that would prove more


def evaluate_run(run: Run, source: Source, file: Path | None, precision: float = USUAL_PRECISION) -> Evaluation:
    """The labels are no lesson for the run. Only those that answer its audit go into its ledger."""
    check_precision(precision)
    dataset, labels, n_blank = _read(run, source.with_options(labels=[file] if file else []), file)
    if not labels:
        mend = "Fill in its label column." if file else "Pass --labels FILE; selftaught audit makes one."
        raise InputError(f"{file or source.title} gives no labels to measure against. {mend}")
    measured, n_blank, risk = _audit_among(run, dataset, labels, file) or (labels, n_blank, RISK)
    figures, verdict = _measure(run, dataset, measured, n_blank, risk), Verdict([])
    if run.metadata.ids:
        with holding(run.folder), ExitStack() as stack:
            run.check_current()
            try:
                ledger = stack.enter_context(ledger_of(run))
                verdict = _judge_and_record(run, ledger, dataset, labels, figures, precision)
            except OSError as error:
                warnings.warn(
                    f"The result cannot be kept in {run.folder} for the report and export: {error}", stacklevel=2
                )
                ledger = stack.enter_context(closing(load_ledger(run.folder, run)))
                ledger.detach()
                verdict = _judge_and_record(run, ledger, dataset, labels, figures, precision)
    figures |= {"counts": verdict.counts, "certified": verdict.certified}
    return Evaluation(figures, [*verdict.sentences, *verdict.advice])


def finish_audit(sorter: Sorter) -> None:
    """Evaluate the answers that the ledger holds."""
    learner, judgements = sorter.learner, sorter.judgements
    learner.settle()
    with judgements.lock:
        answers, awaited = dict(judgements.answers), judgements.awaited
    if not learner.is_held or learner.run is None or not awaited or not answers.keys() >= set(awaited):
        raise InputError("Label every sample of the audit first. Leaving out the hard ones would flatter.")
    dataset = replace(sorter.dataset, samples=learner.trainer.samples)
    risk = read_record(judgements.ledger, learner.run.outcome.fingerprint).interval_risk
    figures = _measure(learner.run, dataset, {row: answers[row] for row in awaited}, 0, risk)
    with holding(learner.folder):
        _judge_and_record(learner.run, judgements.ledger, dataset, answers, figures, USUAL_PRECISION)


def _read(run: Run, source: Source, file: Path | None) -> tuple[Dataset, dict[int, str], int]:
    """If DATA is the run's own, its ledger knows what the file's ids meant when they were written."""
    if file is None or not run.metadata.ids:
        dataset = run.read(source)
    else:
        with Sorter.from_settings(Settings(source, run.folder, fitted=run, only_looks=True)) as sorter:
            dataset, files = sorter.dataset, sorter.judgements.files
            if file.is_file() and not sorter.judgements.tracker.is_other_pile:
                listed = files.listed_in(file)
                return dataset, {row: label for row, label in listed.items() if label}, files.copy_at(file).n_blank
    if file is None:
        return dataset, own_labels(dataset), 0
    labels, n_blank = read_labels(file, dataset)
    return dataset, {row: label for row, label in enumerate(labels_as_text(labels).tolist()) if label}, n_blank


def _audit_among(
    run: Run, dataset: Dataset, labels: dict[int, str], file: Path | None
) -> tuple[dict[int, str], int, float] | None:
    """If these are the audit: its rows' labels, how many lack one, and its risk. Chosen labels would bias it."""
    if not run.metadata.ids:
        return None
    outcome = run.outcome
    with warnings.catch_warnings(action="ignore"), closing(load_ledger(run.folder, run)) as ledger:  # told later
        record = read_record(ledger, outcome.fingerprint)
    drawn, places = record.drawn_ids(), outcome.places_in(dataset).tolist()
    if all(row in labels for row, is_given in zip(places, outcome.is_given.tolist()) if not is_given):
        return None  # no one chose among them
    rows = {name: row for name in drawn if (row := places[outcome.row_of[name]]) in labels}
    if not rows or (len(rows) < len(drawn) and (file is None or file.name != record.file_name)):
        return None
    answers = as_classes(outcome, {name: labels[row] for name, row in rows.items()})
    return {rows[name]: answer for name, answer in answers.items()}, len(drawn) - len(rows), record.interval_risk


def _judge_and_record(
    run: Run, ledger: Ledger, dataset: Dataset, labels: dict[int, str], figures: dict[str, Any], precision: float
) -> Verdict:
    outcome = run.outcome
    given = {name: labels[row] for name, row in zip(outcome.ids, outcome.places_in(dataset).tolist()) if row in labels}
    with ledger.writing():
        record = read_record(ledger, outcome.fingerprint)
        earlier = dict(record.answers)
        verdict = judge(outcome, record, given, precision, drawn_for_others(ledger, outcome.fingerprint))
        is_stale = not earlier.items() <= record.answers.items()
        if verdict.counts or is_stale or not (record.result and record.result.counts):  # other labels oust no audit
            measured = figures["n_correct"], figures["n_evaluated"], figures["interval"]
            found = verdict.counts, verdict.certified, verdict.sentences
            record.result = Result(*measured, *found, list(verdict.advice), verdict.n_more)
        write_record(ledger, record)
        record_answers(ledger, {record.samples[name]: one for name, one in record.answers.items() - earlier.items()})
    if ledger.path is not None:
        update_report(
            run.folder / REPORT, Standing.of(outcome.fingerprint, outcome.label, outcome.is_given, record.result)
        )
    return verdict


def _measure(run: Run, dataset: Dataset, labels: dict[int, str], n_blank: int, risk: float) -> dict[str, Any]:
    rows = np.array(sorted(labels))
    labeled = dataset.samples.take(rows)
    seen = (run.metadata.find_labeled(labeled) >= 0) | run.metadata.was_junk(labeled) | find_near_copies(run, labeled)
    if seen.all():
        raise InputError(
            "The model was trained on every one of these labels, as it is on an audit's once the predictions have "
            "changed. Label a new sample from selftaught audit."
        )
    samples, truth = dataset.samples.take(rows[~seen]), np.array([labels[row] for row in rows[~seen].tolist()])
    with samples.store.remembering():  # the baseline needs the same features
        guesses = _guess(run, samples)
        baseline = None if not run.metadata.ids or _has_anchors(run) else _guess_from_labels_alone(run.model, samples)

    right = truth == guesses
    confusions = Counter(zip(truth[~right].tolist(), guesses[~right].tolist()))
    return {
        "accuracy": float(right.mean()),
        "interval": list(accuracy_interval(int(right.sum()), len(right), 1 - risk)),
        "n_correct": int(right.sum()),
        "n_evaluated": len(right),
        "n_left_out": int(seen.sum()),
        "n_blank": n_blank,
        "n_unreadable": len(dataset.unreadable),
        "labels_only_accuracy": None if baseline is None else float((baseline == truth).mean()),
        "per_class": {name: _recall(right[truth == name], risk) for name in np.unique(truth).tolist()},
        "confusions": [{"true": true, "predicted": guess, "n": n} for (true, guess), n in confusions.most_common()],
        "unknown_classes": np.setdiff1d(truth, run.model.classes_.astype(str)).tolist(),
    }


def _recall(is_right: Array, risk: float) -> dict[str, Any]:
    interval = accuracy_interval(int(is_right.sum()), len(is_right), 1 - risk)
    return {"recall": float(is_right.mean()), "n": len(is_right), "interval": list(interval)}


def _guess(run: Run, samples: Samples) -> Array:
    """A sample of the pool is judged by the label that the run gave it."""
    places = run.metadata.find(samples)
    guesses = run.model.transduction_[places]
    if (places < 0).any():
        guesses[places < 0] = run.model._details_of(samples.take(np.flatnonzero(places < 0))).label
    return guesses.astype(str)


def _has_anchors(run: Run) -> bool:
    """Whether some class is known only by its name, and so could not be learned from the labels alone."""
    return not run.metadata.labeled[
        [row for row in run.model._labeled_features()[0] if row < len(run.metadata.ids)]
    ].all()


def _guess_from_labels_alone(model: Any, samples: Samples) -> Array:
    """What the labels give without the pool: logistic regression on the model's own features."""
    rows, features = model._labeled_features()
    classes = np.searchsorted(model.classes_, model.transduction_[rows])
    some = spread_sample(classes, MAX_BASELINE_LABELS, np.random.default_rng(0))
    linear = fit_logistic(features[some], classes[some], SHARP_C)
    parts = (linear.scores(model._features_of(chunk)).argmax(axis=1) for chunk in samples.chunks(4096))
    return model.classes_.astype(str)[np.concatenate(list(parts))]
