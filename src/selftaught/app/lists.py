"""The lists that the page reviews. Once opened, a list keeps its order and its guesses, whatever is learned later."""

from itertools import count
from typing import NamedTuple

import numpy as np

from selftaught.app.book import LabelBook
from selftaught.app.proof import Proof
from selftaught.app.snapshot import Snapshot
from selftaught.base.errors import InputError
from selftaught.base.rows import Array

QUEUES = ("unsure", "novel", "outlier", "suspect")
MOST_OPEN, MOST_ALIKE = 16, 500  # each open list holds a snapshot in memory
NO_ROWS = np.empty(0, int)


class Listing(NamedTuple):
    rows: Array
    snapshot: Snapshot


class Lists:
    def __init__(self, book: LabelBook, proof: Proof) -> None:
        self.book, self.proof = book, proof
        self.checked: set[int] = set()  # labels that the user has given twice, which are no longer suspect
        self._open: dict[int, Listing] = {}
        self._numbers = count(1)

    def open(self, rows: Array, snapshot: Snapshot) -> int:
        number = next(self._numbers)
        self._open[number] = Listing(rows, snapshot)
        if len(self._open) > MOST_OPEN:
            del self._open[next(iter(self._open))]
        return number

    def find(self, number: int) -> Listing:
        if number not in self._open:
            raise InputError("This list is out of date. Choose it again.")
        self._open[number] = self._open.pop(number)  # the last to be forgotten
        return self._open[number]

    def guessed(self, name: str | None, snapshot: Snapshot) -> Array:
        """The samples that only the model has labelled, of one class or of all, the least sure first."""
        return self._unlabeled(snapshot.order if name is None else snapshot.by_class.get(name, NO_ROWS))

    def uncertified(self, snapshot: Snapshot) -> Array:
        rows, result = self.guessed(None, snapshot), self.proof.record.result
        if snapshot.found is None or result is None or result.certified is None:
            return rows
        return rows[snapshot.found.confidence[rows].round(4) < result.certified["min_confidence"]]

    def given(self, name: str | None) -> Array:
        """The user's labels, the latest first."""
        return np.array(list(self.book.labels) if name is None else self.book.rows_of(name), int)[::-1]

    def queue(self, name: str, snapshot: Snapshot) -> Array:
        rows = snapshot.queues.get(name, NO_ROWS)
        if name != "suspect" or snapshot.found is None:
            return self._unlabeled(rows)
        doubted = zip(rows.tolist(), snapshot.found.label[rows].tolist())
        return np.array([row for row, label in doubted if self._is_unchecked(row, label)], int)

    def alike(self, row: int, snapshot: Snapshot) -> Array:
        if snapshot.atlas is None:
            raise InputError("The features are not ready yet.")
        return np.append(row, snapshot.atlas.most_alike(row, MOST_ALIKE))

    def _unlabeled(self, rows: Array) -> Array:
        rows = rows[~self.book.is_labeled[rows]]
        return rows[~np.isin(rows, list(self.proof.audited))] if self.proof.audited else rows

    def _is_unchecked(self, row: int, label: str) -> bool:
        return self.book.labels.get(row) == label and row not in self.checked
