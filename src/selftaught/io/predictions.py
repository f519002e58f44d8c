"""The predictions file."""

import heapq
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.rows import Array
from selftaught.io.cache import CACHE, Cache
from selftaught.io.cells import write_csv
from selftaught.io.keeping import keep_copy
from selftaught.io.labels import JUNK

COLUMNS = ("id", "label", "confidence", "status", "unsure", "outlier", "suspect", "runner_up", "nearest_labeled")
MARK = b"nearest_labeled"
WRITTEN, MOST_REMEMBERED = "predictions-written.npz", 10_000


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


def write_predictions(
    path: Path, ids: Sequence[str], found: Predictions, unreadable: Iterable[str], training_ids: Sequence[str]
) -> None:
    def words(flags: Array, yes: str = "true", no: str = "false") -> list[str]:
        return np.array([no, yes], object)[flags.astype(int)].tolist()

    columns: Iterable[Sequence[str]] = (
        ids,
        found.label.astype(str).tolist(),
        [f"{share:.4f}" for share in found.confidence.tolist()],
        words(found.labeled, "labeled", "predicted"),
        *map(words, (found.unsure, found.outlier, found.suspect)),
        found.runner_up.astype(str).tolist(),
        np.asarray(training_ids, object)[found.nearest_labeled].tolist(),
    )
    if missing := [(name, "", "", "unreadable", "false", "false", "false", "", "") for name in unreadable]:
        columns = zip(*heapq.merge(zip(*columns), missing))  # only files go missing, and they are sorted
    write_csv(path, COLUMNS, columns)
    _note_written(path)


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
    entry = _cache_beside(path).read(WRITTEN, "digests")
    return entry["digests"].tolist() if entry else []


def _note_written(path: Path) -> None:
    digests = [*_written_beside(path)[-MOST_REMEMBERED:], xxh3_64_intdigest(path.read_bytes())]
    _cache_beside(path).write(WRITTEN, digests=np.array(digests, np.uint64))


def _cache_beside(path: Path) -> Cache:
    return Cache(path.resolve().parent / CACHE, writable=True)
