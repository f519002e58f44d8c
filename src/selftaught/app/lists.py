"""The lists that the page reviews. Once opened, a list keeps its order and its guesses, whatever is learned later."""

from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np

from selftaught.app.aside import Aside
from selftaught.app.tiles import Tile, Tiles
from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.sorter.labels.history import Entry
from selftaught.sorter.labels.judgements import JUNK
from selftaught.sorter.learner import Learner
from selftaught.sorter.snapshot import Snapshot
from selftaught.sorter.structure import Structure

QUEUES = ("unsure", "novel", "outlier", "suspect")
MAX_TABS, MAX_IN_A_TAB = 8, 8  # each open list holds a snapshot in memory
MAX_ALIKE, N_FOR_A_NAME = 500, 5
NO_ROWS = np.empty(0, int)
NUMBERS = count(1)  # of lists, which are not used again when DATA changes
K = TypeVar("K")
V = TypeVar("V")


class OutOfDate(InputError):
    """The page opens the list again."""


class Listing(NamedTuple):
    rows: Array
    snapshot: Snapshot
    mates: dict[int, list[int]]  # by the row on top of each stack
    entries: list[Entry]  # in the history, one for each row

    @property
    def every_row(self) -> list[int]:
        return list(dict.fromkeys([*self.rows.tolist(), *(row for rows in self.mates.values() for row in rows)]))


class Lists:
    def __init__(self, learner: Learner, tiles: Tiles) -> None:
        self.learner, self.judgements, self.tiles = learner, learner.judgements, tiles
        self.finding = Aside[Structure]()
        self._structure: Structure | None = None
        self._groups: tuple[object, list[Array]] = None, []
        self._open: dict[str, dict[int, Listing]] = {}  # by tab

    @property
    def structure(self) -> Structure | None:
        """While a new one is being found, the last serves."""
        if (index := self.learner.snapshot.index) is not None:
            found = self.finding.result(index.pool.leading.index, lambda: Structure(self.learner.dataset, index.pool))
            self._structure = found or self._structure
        return self._structure

    def open(self, tab: str, listing: Listing) -> int:
        listings = _remember(self._open, tab, self._open.get(tab, {}), MAX_TABS)
        _remember(listings, number := next(NUMBERS), listing, MAX_IN_A_TAB)
        return number

    def find(self, tab: str, number: int) -> Listing:
        if number not in self._open.get(tab, {}):
            raise OutOfDate("This list is out of date.")
        listings = _remember(self._open, tab, self._open[tab], MAX_TABS)
        return _remember(listings, number, listings[number], MAX_IN_A_TAB)

    def page(self, listing: Listing, start: int, size: int) -> list[Tile]:
        rows = listing.rows[start : start + size].tolist()
        tiles = self.tiles.judged(rows, listing.snapshot)
        for row, tile in zip(rows, tiles):
            tile["mates"] = list(map(self.tiles.plain, self.fellows(row, listing.mates.get(row, []))))
        for tile, entry in zip(tiles, listing.entries[start : start + size]):
            tile["entry"] = {name: value for name, value in entry._asdict().items() if name != "row"}
        return tiles

    def stacked(self, rows: Array, snapshot: Snapshot) -> Listing:
        """Near-copies with one guess and no label go beneath the first of them."""
        mates: dict[int, list[int]] = {}
        tops: dict[tuple[int, str | None], int] = {}
        if (structure := self.structure) is not None:
            some = self._unlabeled(rows[structure.stack_of[rows] >= 0])
            for row, pair in zip(some.tolist(), zip(structure.stack_of[some].tolist(), snapshot.guesses(some))):
                if (top := tops.setdefault(pair, row)) != row:
                    mates.setdefault(top, []).append(row)
        return Listing(rows[~np.isin(rows, [row for some in mates.values() for row in some])], snapshot, mates, [])

    def mates_of(self, row: int, snapshot: Snapshot) -> list[int]:
        """Of a sample that is shown on its own."""
        mates = self.fellows(row, structure.mates(row) if (structure := self.structure) else [])
        return [one for one in mates if self.tiles.label_of(row) or snapshot.guess(one) == snapshot.guess(row)]

    def fellows(self, row: int, mates: list[int]) -> list[int]:
        """Those that a label for this row may go to as well. A random question stands alone."""
        if not mates or row in (drawn := self.judgements.drawn_rows | self.judgements.blind_rows):
            return []
        return [one for one in mates if one not in drawn and self.tiles.label_of(one) == self.tiles.label_of(row)]

    def guessed(self, name: str | None, snapshot: Snapshot) -> Array:
        """The samples that only the model has labelled, of one class or of all, the least sure first."""
        return self._unlabeled(snapshot.order if name is None else snapshot.by_class.get(name, NO_ROWS))

    def uncertified(self, snapshot: Snapshot) -> Array:
        rows, result = self.guessed(None, snapshot), self.judgements.result
        if snapshot.predictions is None or result is None or result.certified is None:
            return rows
        return rows[snapshot.predictions.confidence[rows].round(4) < result.certified["min_confidence"]]

    def given(self, name: str | None) -> Array:
        """The user's labels and an audit's answers, the latest first."""
        said = self.judgements.labels | self.judgements.answers | self.judgements.labels
        return np.array([row for row, label in said.items() if name in (None, label)], int)[::-1]

    def queue(self, name: str, snapshot: Snapshot) -> Array:
        rows = snapshot.queues.get(name, NO_ROWS)
        if name == "outlier":  # a labelled set has its blank frames too
            judgements = self.judgements
            labeled = rows[judgements.is_labeled[rows]].tolist()
            brought = [row for row in labeled if judgements.is_brought(row) and judgements.labels.get(row) != JUNK]
            return rows[np.isin(rows, np.append(self._unlabeled(rows), brought))]
        if name != "suspect":
            return self._unlabeled(rows)
        doubted = (row for row in rows.tolist() if self.tiles.is_suspect(row, snapshot))
        return np.array(list(dict.fromkeys([*self.judgements.second_looks, *doubted])), int)

    def alike(self, row: int, snapshot: Snapshot) -> Array:
        if snapshot.index is None:
            raise InputError("The features are not ready yet.")
        return np.append(row, snapshot.index.most_alike(row, MAX_ALIKE))

    def groups(self, snapshot: Snapshot) -> list[Array]:
        """Possible new classes. A class that has only a name is stood for by its surest guesses."""
        structure = self.structure
        if structure is not None and self._groups[0] != (key := (structure, snapshot.number)):
            unlabeled = [rows for name, rows in snapshot.by_class.items() if name not in self.judgements.counts]
            named = [row for rows in unlabeled for row in rows[-N_FOR_A_NAME:].tolist()]
            self._groups = key, structure.groups([*self.judgements.said, *named]) if snapshot.predictions else []
        return self._groups[1]

    def _unlabeled(self, rows: Array) -> Array:
        rows, blind = rows[~self.judgements.is_labeled[rows]], self.judgements.blind_rows | self.judgements.drawn_rows
        return rows[~np.isin(rows, list(blind))] if blind else rows


def _remember(recent: dict[K, V], key: K, value: V, at_most: int) -> V:
    """As the last to be forgotten."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > at_most:
        del recent[next(iter(recent))]
    return value
