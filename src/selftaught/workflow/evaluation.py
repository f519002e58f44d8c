"""Measuring a run against labels that it has not seen."""

import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.engine.folds import spread_sample
from selftaught.engine.linear import SHARP_C, fit_logistic
from selftaught.io.audit_record import Result, read_record, write_record
from selftaught.io.contents import Contents
from selftaught.io.lock import holding
from selftaught.io.samples import Samples
from selftaught.metrics.certificate import check_precision
from selftaught.metrics.sampling import accuracy_interval
from selftaught.report.result import Standing, update_report
from selftaught.workflow.changes import check_labeled_samples
from selftaught.workflow.near_copies import find_near_copies
from selftaught.workflow.outcome import Outcome
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.reimporting import with_exported_labels
from selftaught.workflow.run import REPORT, Run
from selftaught.workflow.verdict import USUAL_PRECISION, Verdict, judge

MOST_BASELINE_LABELS = 2000


class Evaluation(NamedTuple):
    figures: dict[str, Any]  # what `evaluate --json` prints
    verdict: list[str]  # the certificate in words, or why there is none


def evaluate_run(run: Run, options: DataOptions, precision: float = USUAL_PRECISION) -> Evaluation:
    check_precision(precision)
    contents = with_exported_labels(options, run.read(options))
    check_labeled_samples(run, options, contents, only_taught=False)
    figures, verdict = _measure(run, options, contents), Verdict([])
    if run.notes.data_path is not None:
        with holding(run.folder):
            run.check_current()
            verdict = _judge_and_record(run, contents, figures, precision)
    return Evaluation(figures | {"counts": verdict.counts, "certified": verdict.certified}, verdict.sentences)


def _judge_and_record(run: Run, contents: Contents, figures: dict[str, Any], precision: float) -> Verdict:
    outcome = Outcome.of_run(run)
    record, places = read_record(run.folder).about(outcome.fingerprint), outcome.places_in(contents)
    rows = np.flatnonzero((places >= 0) & has_label(contents.labels[places]))
    verdict = judge(outcome, record, {outcome.ids[row]: contents.labels[places[row]] for row in rows}, precision)
    if verdict.is_news or record.result is None or record.result.counts is None:  # other labels never oust an audit
        measured = figures["n_correct"], figures["n_evaluated"], figures["interval"]
        record.result = Result(*measured, verdict.counts, verdict.certified, verdict.sentences)
    try:
        write_record(run.folder, record)
        standing = Standing.of(outcome.fingerprint, outcome.label, outcome.is_given, record.result)
        update_report(run.folder / REPORT, standing)
    except (OSError, InputError) as error:
        warnings.warn(f"The result cannot be kept in {run.folder} for the report and export: {error}", stacklevel=2)
    return verdict


def _measure(run: Run, options: DataOptions, contents: Contents) -> dict[str, Any]:
    rows = np.flatnonzero(has_label(contents.labels))
    if not len(rows):
        mend = "Fill in its label column." if options.labels else "Pass --labels FILE; selftaught audit makes one."
        raise InputError(f"{options.labels or options.path} gives no labels to measure against. {mend}")
    labeled = contents.samples.take(rows)
    seen = (run.notes.find_labeled(labeled) >= 0) | run.notes.was_junk(labeled)
    if seen.all():
        raise InputError(
            "The model was trained on every one of these labels. Label a new sample from selftaught audit."
        )
    samples, truth = contents.samples.take(rows[~seen]), contents.labels[rows[~seen]].astype(str)
    _warn_of_copies(run, samples, [contents.ids[row] for row in rows[~seen]])
    with samples.store.remembering():  # the baseline needs the same features
        guesses = _guess(run, samples)
        baseline = None if run.notes.data_path is None else _guess_from_labels_alone(run.model, samples)

    right = truth == guesses
    confusions = Counter(zip(truth[~right].tolist(), guesses[~right].tolist()))
    return {
        "accuracy": float(right.mean()),
        "interval": list(accuracy_interval(int(right.sum()), len(right))),
        "n_correct": int(right.sum()),
        "n_evaluated": len(right),
        "n_left_out": int(seen.sum()),
        "n_blank": contents.n_blank,
        "n_unreadable": len(contents.unreadable),
        "labels_only_accuracy": None if baseline is None else float((baseline == truth).mean()),
        "per_class": {
            name: {"recall": float(right[truth == name].mean()), "n": int((truth == name).sum())}
            for name in np.unique(truth).tolist()
        },
        "confusions": [{"true": true, "predicted": guess, "n": n} for (true, guess), n in confusions.most_common()],
        "unknown_classes": np.setdiff1d(truth, run.model.classes_.astype(str)).tolist(),
    }


def _warn_of_copies(run: Run, samples: Samples, ids: list[str]) -> None:
    if copies := find_near_copies(run, samples):
        row, original = min(copies.items())
        warnings.warn(
            f"{len(copies):,} of these {len(ids):,} images seem to be copies of ones that the model was trained on, "
            f"as {ids[row]!r} is of {original!r}. They are counted, so the accuracy flatters.",
            stacklevel=2,
        )


def _guess(run: Run, samples: Samples) -> Array:
    """A sample of the pool is judged by the label that the run gave it."""
    places = run.notes.find(samples)
    guesses = run.model.transduction_[places]
    if (places < 0).any():
        guesses[places < 0] = run.model._details_of(samples.take(np.flatnonzero(places < 0))).label
    return guesses.astype(str)


def _guess_from_labels_alone(model: Any, samples: Samples) -> Array:
    """What the labels give without the pool: logistic regression on the model's own features."""
    rows, features = model._labeled_features()
    classes = np.searchsorted(model.classes_, model.transduction_[rows])
    some = spread_sample(classes, MOST_BASELINE_LABELS, np.random.default_rng(0))
    linear = fit_logistic(features[some], classes[some], SHARP_C)
    parts = (linear.scores(model._features_of(chunk)).argmax(axis=1) for chunk in samples.chunks(4096))
    return model.classes_.astype(str)[np.concatenate(list(parts))]
