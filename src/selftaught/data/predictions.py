"""The predictions file."""

import heapq
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.rows import Array
from selftaught.data.files.cells import write_csv
from selftaught.data.labels.reading import JUNK
from selftaught.storage.cache import CACHE, Cache
from selftaught.storage.safe_writes import keep_copy

COLUMNS = ("id", "label", "confidence", "status", "unsure", "outlier", "suspect", "runner_up", "nearest_labeled")
MARK = b"nearest_labeled"
WRITTEN, MAX_REMEMBERED = "predictions-written.npz", 10_000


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
    novel: Array
    novelty: Array

    @property
    def shown_confidence(self) -> Array:
        """To four places, exactly as Python's `round` gives them: NumPy's may differ next to a half."""
        shares = self.confidence.astype(float)
        shown, is_near_half = shares.round(4), np.abs(shares * 1e4 % 1 - 0.5) < 1e-6
        shown[is_near_half] = [round(share, 4) for share in shares[is_near_half].tolist()]
        return shown

    def with_labels(self, labels: Mapping[int, str]) -> "Predictions":
        """With a person's labels in place of any guesses, though the model has not learned from them."""
        rows = np.array([row for row, label in labels.items() if not self.labeled[row]], int)
        label, is_new = self.label.astype(object), np.isin(np.arange(len(self.label)), rows)
        label[rows] = [labels[row] for row in rows.tolist()]
        is_overruled = is_new & (label != self.label)
        return self._replace(
            label=label,
            confidence=np.where(is_overruled, np.nan, self.confidence),
            labeled=self.labeled | is_new,
            unsure=self.unsure & ~is_new,
            runner_up=np.where(is_overruled, self.label, self.runner_up),
        )

    def with_junk(self, rows: Sequence[int]) -> "Predictions":
        """These rows get the given label `JUNK`, and no flag."""
        is_junk = np.isin(np.arange(len(self.label)), rows)
        if not is_junk.any():
            return self
        return self._replace(
            label=np.where(is_junk, JUNK, self.label),
            confidence=np.where(is_junk, 1.0, self.confidence),
            labeled=self.labeled | is_junk,
            unsure=self.unsure & ~is_junk,
            outlier=self.outlier & ~is_junk,
            novel=self.novel & ~is_junk,
        )


def prediction_records(
    ids: Sequence[str], predictions: Predictions, unreadable: Iterable[str], training_ids: Sequence[str]
) -> list[tuple[Any, ...]]:
    """A tuple of `COLUMNS` for each sample, with None for what is not known."""
    columns = (
        ids,
        predictions.label.astype(str).tolist(),
        [share if share == share else None for share in predictions.shown_confidence.tolist()],
        np.where(predictions.labeled, "labeled", "predicted").tolist(),
        *(flags.tolist() for flags in (predictions.unsure, predictions.outlier, predictions.suspect)),
        predictions.runner_up.astype(str).tolist(),
        np.asarray(training_ids, object)[predictions.nearest_labeled].tolist(),
    )
    return _with_unreadable(zip(*columns), unreadable)


def label_records(ids: Sequence[str], labels: Mapping[int, str], unreadable: Iterable[str]) -> list[tuple[Any, ...]]:
    """The same, while too few classes have a label for there to be a model."""
    records = (
        _bare(name, labels.get(row), "labeled" if row in labels else "unlabeled") for row, name in enumerate(ids)
    )
    return _with_unreadable(records, unreadable)


def write_predictions(
    path: Path, records: list[tuple[Any, ...]], beside: Sequence[tuple[str, Sequence[str]]] = ()
) -> None:
    """`beside` has more columns, each with its title."""

    def as_text(values: tuple[Any, ...]) -> list[str]:
        if set(map(type, values)) == {str}:
            return list(values)
        spelled = {value: _cell(value) for value in set(values)}
        return [spelled[value] for value in values]

    columns = [*map(as_text, zip(*records)), *(cells for _, cells in beside)]
    write_csv(path, [*COLUMNS, *(title for title, _ in beside)], columns)
    note_written(path)


def was_written(path: Path) -> bool:
    """Whether it is as a command left it."""
    return xxh3_64_intdigest(path.read_bytes()) in _written_beside(path)


def note_written(path: Path) -> None:
    digests = [*_written_beside(path)[-MAX_REMEMBERED:], xxh3_64_intdigest(path.read_bytes())]
    _cache_beside(path).write(WRITTEN, digests=np.array(digests, np.uint64))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4f}" if isinstance(value, float) else value or ""


def _bare(name: str, label: str | None, status: str) -> tuple[Any, ...]:
    return name, label, None, status, False, False, False, None, None


def _with_unreadable(records: Iterable[tuple[Any, ...]], unreadable: Iterable[str]) -> list[tuple[Any, ...]]:
    missing = [_bare(name, None, "unreadable") for name in unreadable]
    return list(heapq.merge(records, missing, key=itemgetter(0)) if missing else records)  # a folder's ids are sorted


def keep_if_edited(path: Path) -> None:
    """Before new predictions take this file's place."""
    if path.is_file() and path.stat().st_size and _is_edited(path):
        keep_copy(path, "has been edited since it was written")


def _is_edited(path: Path) -> bool:
    content = path.read_bytes()
    if written := _written_beside(path):
        return xxh3_64_intdigest(content) not in written
    return not content.removeprefix(BOM_UTF8).startswith(",".join(COLUMNS).encode() + b"\n")


def _written_beside(path: Path) -> list[int]:
    """The digests of the last predictions that were written in this folder."""
    digests = _cache_beside(path).read(WRITTEN, "digests")
    return [] if digests is None else digests.tolist()


def _cache_beside(path: Path) -> Cache:
    return Cache(path.resolve().parent / CACHE, writable=True)
