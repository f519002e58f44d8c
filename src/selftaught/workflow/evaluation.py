"""Measuring a run against labels that it has not seen."""

from collections import Counter
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.engine.evidence import SHARP_C
from selftaught.engine.folds import spread_sample
from selftaught.engine.linear import fit_logistic
from selftaught.io.samples import Samples
from selftaught.metrics.accuracy import accuracy_interval
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.run import Run

MOST_BASELINE_LABELS = 2000


def evaluate_run(run: Run, options: DataOptions) -> dict[str, Any]:
    """The figures that `evaluate --json` prints."""
    contents = run.read(options)
    rows = np.flatnonzero(has_label(contents.labels))
    if not len(rows):
        mend = "Fill in its label column." if options.labels else "Pass --labels FILE; selftaught audit makes one."
        raise InputError(f"{options.labels or options.path} gives no labels to measure against. {mend}")
    seen = run.notes.find_labeled(contents.samples.take(rows)) >= 0
    if seen.all():
        raise InputError(
            "The model was trained on every one of these labels. Label a new sample from selftaught audit."
        )
    samples, truth = contents.samples.take(rows[~seen]), contents.labels[rows[~seen]].astype(str)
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
