"""Measuring a run against labels that it has not seen."""

from collections import Counter
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import flat, map_rows, take_rows
from selftaught.io.arrays import is_array_file
from selftaught.io.labels import read_label_rows
from selftaught.metrics.accuracy import accuracy_interval
from selftaught.workflow.run import Run
from selftaught.workflow.source import Source, pixel_digests


def evaluate_run(run: Run, source: Source) -> dict[str, Any]:
    """The figures that `evaluate --json` prints."""
    data, notes = run.read(source), run.notes
    rows = np.flatnonzero(data.labels != None)  # noqa: E711
    if not len(rows):
        mend = "Fill in its label column." if source.labels else "Pass --labels FILE; selftaught audit makes one."
        raise InputError(f"{source.labels or source.path} gives no labels to measure against. {mend}")
    contents = data._digests()[rows]
    seen = np.isin(contents, notes.digests[notes.labeled])
    seen |= np.isin(pixel_digests(take_rows(data.samples, rows)), notes.labeled_pixel_digests)
    if seen.all():
        raise InputError(
            "The model was trained on every one of these labels. Label a new sample from selftaught audit."
        )
    rows, contents = rows[~seen], contents[~seen]

    # A sample of the pool is judged by the label that the run gave it.
    pool_rows = dict(zip(notes.digests.tolist(), range(len(notes.digests))))
    places = np.array([pool_rows.get(content, -1) for content in contents.tolist()])
    guesses = run.model.transduction_[places]
    if (places < 0).any():
        guesses[places < 0] = run.model.predict(take_rows(data.samples, rows[places < 0]))
    truth, guesses, classes = data.labels[rows].astype(str), guesses.astype(str), run.model.classes_.astype(str)

    right, baseline = truth == guesses, None
    if (linear := notes.baseline) is not None:
        scores = map_rows(lambda X: linear.scores(flat(X)), take_rows(data.samples, rows), None)
        baseline = float((classes[scores.argmax(axis=1)] == truth).mean())
    confusions = Counter(zip(truth[~right].tolist(), guesses[~right].tolist()))
    return {
        "accuracy": float(right.mean()),
        "interval": list(accuracy_interval(int(right.sum()), len(right))),
        "n_correct": int(right.sum()),
        "n_evaluated": len(right),
        "n_left_out": int(seen.sum()),
        "n_blank": _count_blanks(source),
        "n_unreadable": len(data.unreadable),
        "labels_only_accuracy": baseline,
        "per_class": {
            name: {"recall": float(right[truth == name].mean()), "n": int((truth == name).sum())}
            for name in np.unique(truth).tolist()
        },
        "confusions": [{"true": true, "predicted": guess, "n": n} for (true, guess), n in confusions.most_common()],
        "unknown_classes": np.setdiff1d(truth, classes).tolist(),
    }


def _count_blanks(source: Source) -> int:
    if source.labels is None or is_array_file(source.labels):
        return 0
    return sum(not label for _, _, label in read_label_rows(source.labels))
