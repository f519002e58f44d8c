"""What `export` and `predict` write to a table's file: DATA's own rows, each with its label and what is known of it."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.export.tables import WRITERS, fill_in, rows_of, write_table
from selftaught.data.files.cells import open_grid
from selftaught.data.files.headers import ROWS_LOOKED_AT
from selftaught.data.labels.cells import BY_MODEL, CONFIDENCE, FLAG, GUESS, SOURCE, SPLIT
from selftaught.data.predictions import note_written, was_written
from selftaught.storage.safe_writes import keep_copy, replacing
from selftaught.views.view import find_blank

SOURCES = {"labeled": "person", "audited": "audit", "predicted": BY_MODEL}
N_LINES_SHOWN = 5  # of a document, beside its id


class Labelled(NamedTuple):
    """One entry in each field for every sample to write."""

    place: Array  # its row in DATA as it is now
    label: Array
    status: Array  # labeled, audited or predicted
    confidence: Array
    flag: Array  # suspect, empty, unsure, or none
    guess: Array  # the model's own, or none
    split: Array  # train, test, or none

    def take(self, chosen: Array) -> "Labelled":
        return Labelled(*(values[chosen] for values in self))


def is_table_file(path: Path) -> bool:
    return path.suffix.lower() in WRITERS and not path.is_dir()


def find_empty(dataset: Dataset) -> Array:
    """Whatever a model makes of these is no ground for a label."""
    return find_blank(dataset.samples, None) | dataset.samples.kind.find_unfilled(dataset.samples)


def table_ids(dataset: Dataset) -> list[str]:
    """Of each row that is written: DATA's own if it is a table, and otherwise the samples and the unreadable files."""
    ids = np.array([*dataset.ids, *dataset.unreadable], object)
    if dataset.table_rows is not None:
        ids[[*dataset.table_rows, *np.setdiff1d(np.arange(len(ids)), dataset.table_rows)]] = ids.copy()
    return ids.tolist()


def check_table_output(path: Path, data: Path | None) -> None:
    """It may replace one of its kind, and nothing else."""
    if not path.is_file() or not path.stat().st_size or (was_written(path) and not _is_same(path, data)):
        return
    if _is_same(path, data):
        raise InputError(f"{path} is the data, which is never changed. Give another name.")
    with suppress(InputError):
        if any(SOURCE in map(str, row.cells) for row in islice(open_grid(path).rows(), ROWS_LOOKED_AT)):
            return
    raise InputError(f"{path} is a file that no export wrote. Move it, or give another name.")


def write_labelled(path: Path, dataset: Dataset, labelled: Labelled, is_held: Array, hidden: int) -> None:
    """A guess that `is_held` for review is no row's label."""
    ids = table_ids(dataset)
    rows = labelled.place if dataset.table_rows is None else dataset.table_rows[labelled.place]

    def column(values: Any, default: Any = None) -> list[Any]:
        cells = np.full(len(ids), default, object)
        cells[rows] = [value or default if isinstance(value, str) else value for value in values]
        return cells.tolist()

    is_withheld = is_held & (labelled.status == "predicted")
    labels = column(labelled.label)
    for row in rows[is_withheld].tolist():
        labels[row] = ""
    beside = {
        SOURCE: column(np.where(is_withheld, "review", [SOURCES[status] for status in labelled.status])),
        CONFIDENCE: column(None if np.isnan(share) else round(share, 4) for share in labelled.confidence.tolist()),
        FLAG: ["unreadable" if one in dataset.unreadable else flag for one, flag in zip(ids, column(labelled.flag))],
        GUESS: column(labelled.guess),
    } | ({SPLIT: column(labelled.split)} if any(labelled.split) else {})
    own = dataset.own_rows() if dataset.own_rows else rows_of(_described(dataset, ids))
    if path.is_file() and path.stat().st_size and not was_written(path):
        keep_copy(path, "has been edited since it was written")
    with replacing(path, hidden=hidden | dataset.hidden_at(path)) as (draft,):
        write_table(draft, fill_in(own, labels, beside))
        dataset.check_unchanged()
        note_written(draft)


def _described(dataset: Dataset, ids: list[str]) -> dict[str, list[str]]:
    kind = dataset.samples.kind
    if not dataset.samples.text_columns:
        return {"id": ids}
    starts = [kind.summary(dataset, row, N_LINES_SHOWN) for row in range(len(dataset))]
    return {"id": ids, "text": starts + [""] * len(dataset.unreadable)}


def _is_same(path: Path, data: Path | None) -> bool:
    return data is not None and data.exists() and path.samefile(data)
