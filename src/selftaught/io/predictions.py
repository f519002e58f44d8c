"""The predictions file."""

import heapq
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.io.cells import write_csv

COLUMNS = (
    "id",
    "label",
    "confidence",
    "status",
    "unsure",
    "outlier",
    "suspect",
    "runner_up",
    "nearest_labeled",
)
MARK = b"nearest_labeled"


class Predictions(NamedTuple):
    """One entry in each field for every readable sample."""

    label: Array
    confidence: Array
    labeled: Array
    unsure: Array
    outlier: Array
    suspect: Array
    runner_up: Array
    nearest_labeled: Array  # a row of the training data
    outlier_score: Array


def write_predictions(
    path: Path, ids: Sequence[str], found: Predictions, unreadable: Iterable[str], training_ids: Sequence[str]
) -> None:
    rows = zip(
        ids,
        map(str, found.label.tolist()),
        (f"{share:.4f}" for share in found.confidence.tolist()),
        np.where(found.labeled, "labeled", "predicted").tolist(),
        *(np.where(flag, "true", "false").tolist() for flag in (found.unsure, found.outlier, found.suspect)),
        map(str, found.runner_up.tolist()),
        (str(training_ids[row]) for row in found.nearest_labeled.tolist()),
    )
    missing = [(name, "", "", "unreadable", "false", "false", "false", "", "") for name in unreadable]
    write_csv(
        path, COLUMNS, heapq.merge(rows, missing) if missing else rows
    )  # only files go missing, and they are sorted
