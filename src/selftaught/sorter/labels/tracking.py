"""Which row of DATA each of the ledger's samples is in now."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import first_few
from selftaught.base.rows import Array, other_rows
from selftaught.data.dataset import Dataset, Followed, Pile, pair_off, rows_by_content
from selftaught.storage.ledger import ANSWER, LABEL, SAMPLE, SECOND_LOOK, SETTING, Ledger

MIN_OVERLAP = 0.5  # of two piles' samples, for them to be one pile at two times


class Rekeyed(NamedTuple):
    """The last pile, whose samples have other keys now: other columns are read, or they were saved again."""

    pile: Pile
    rows: Array  # -1 for one that has gone

    def rows_of(self, some: Pile) -> Array:
        """Of samples that are known by their old keys."""
        return np.append(self.rows, -1)[rows_by_content(some, self.pile, by_ids=True)]


class Tracker:
    """The ledger knows a sample by a number, and notes its last id, its key and whether it has gone."""

    def __init__(self, ledger: Ledger, dataset: Dataset) -> None:
        self.ledger, self.dataset = ledger, dataset
        self.row_of: dict[int, int] = {}  # by sample, unless it has gone
        self.sample_at: dict[int, int] = {}  # by row, once the ledger has had cause to know it
        self.moved: set[int] = set()  # the samples that had another id when DATA was last opened
        self.is_other_pile = False
        self.rekeyed: Rekeyed | None = None
        self.pile: int = 0
        self._n_known = 0
        self._news: list[str] = []

    @property
    def is_outdated(self) -> bool:
        """Whether another process has since opened the run on DATA that has changed."""
        return self.ledger[SETTING].get("pile", 0) != self.pile

    def follow(self, place: str | None, are_ids_the_same: bool) -> None:
        """Record where every sample is now. `place` is DATA's."""
        dataset, known, settings = self.dataset, self.ledger[SAMPLE], self.ledger[SETTING]
        self.pile, self._n_known = settings.get("pile", 0), len(known)
        before = self.earlier_pile(self.pile) or Pile([], dataset.keys[:0])
        followed = dataset.follow(before)
        if are_ids_the_same:
            followed = Followed(dataset.namesakes(before.ids), np.zeros(len(before.ids), bool))
        is_alike = followed.unchanged_rows >= 0
        if (dataset.keys[followed.rows[is_alike]] != before.keys[is_alike]).any():
            self.rekeyed = Rekeyed(before, followed.unchanged_rows)
        n_alike = int(is_alike.sum())
        n_expected = min(len(before.ids), len(dataset)) if place == settings.get("data") else len(before.ids)
        self.is_other_pile = n_alike < MIN_OVERLAP * n_expected

        some = np.flatnonzero(np.isin(before.keys, np.array([key for _, key, _ in known.values()], np.uint64))).tolist()
        places = {(before.ids[place], int(before.keys[place])): place for place in some}
        rows, edited, strays = followed.rows.tolist(), [], []
        for sample, (name, key, is_gone) in known.items():
            if is_gone or (name, key) not in places:
                strays.append(sample)
            elif (row := rows[places[name, key]]) >= 0 and row not in self.sample_at:
                self._bind(sample, row)
                edited += [sample] if followed.is_edited[places[name, key]] else []
        self._find(strays, other_rows(len(dataset), followed.unchanged_rows).tolist())
        self._record(edited)
        if not before.equals(dataset.pile) or before.file_digest != dataset.file_digest:
            self.pile = self.ledger.add_pile(*dataset.pile)
        self.ledger.record("data", {SETTING: {"pile": self.pile, "data": place}})

    def rows_of(self, pile: Pile) -> Array:
        """Where an earlier pile's samples are now, or -1 for one that has gone or was edited."""
        if self.rekeyed is not None and self.rekeyed.pile.equals(pile):
            return self.rekeyed.rows
        return self.dataset.follow(pile).unchanged_rows

    def earlier_pile(self, number: int) -> Pile | None:
        parts = self.ledger.pile(number)
        return parts and Pile(*parts)

    def tell_news(self) -> None:
        for message in self._news:
            warnings.warn(message, stacklevel=2)

    def catch_up(self) -> None:
        """With the samples that another process has added to the ledger, or that a failed step did not."""
        n_known = len(self.ledger[SAMPLE])
        for sample in range(n_known, self._n_known):
            if sample in self.row_of:
                del self.sample_at[self.row_of.pop(sample)]
        self._find(list(range(self._n_known, n_known)), [])
        self._n_known = n_known

    def samples_at(self, rows: Iterable[int]) -> list[int]:
        """The ledger comes to know any that it does not."""
        rows = list(rows)
        with self.ledger.writing():
            self.catch_up()
            new = [row for row in dict.fromkeys(rows) if row not in self.sample_at]
            for sample, row in zip(self._add([self._described(row) for row in new]), new):
                self._bind(sample, row)
        return [self.sample_at[row] for row in rows]

    def absent_samples(self, wanted: list[tuple[str, int]]) -> list[int]:
        """Those with these last ids and keys, which DATA does not hold."""
        absent = {key: sample for sample, (_, key, _) in self.ledger[SAMPLE].items() if sample not in self.row_of}
        return [absent.pop(key) if key in absent else self._add([[name, key, True]])[0] for name, key in wanted]

    def _add(self, described: list[list[object]]) -> range:
        samples = range(self._n_known, self._n_known + len(described))
        self.ledger.record("data", {SAMPLE: dict(zip(samples, described))})
        self._n_known = samples.stop
        return samples

    def _described(self, row: int) -> list[object]:
        return [self.dataset.ids[row], int(self.dataset.keys[row]), False]

    def _bind(self, sample: int, row: int) -> None:
        self.row_of[sample], self.sample_at[row] = row, sample

    def _find(self, samples: list[int], new_rows: list[int]) -> None:
        """One that had gone may come back in any new row, but never takes the place of a copy that was there."""
        dataset, known = self.dataset, self.ledger[SAMPLE]
        for sample in samples:
            name, key, _ = known[sample]
            row = dataset.row_of.get(name)
            if row is not None and row not in self.sample_at and dataset.keys[row] == key:
                self._bind(sample, row)
        for were_gone, rows in (True, new_rows), (False, range(len(dataset))):
            if some := [sample for sample in samples if sample not in self.row_of and known[sample][2] == were_gone]:
                paired, free = np.full(len(some), -1), (row for row in rows if row not in self.sample_at)
                pair_off(paired, [known[sample][1] for sample in some], dataset.keys.tolist(), free)
                for sample, row in zip(some, paired.tolist()):
                    if row >= 0:
                        self._bind(sample, row)

    def _record(self, edited: list[int]) -> None:
        known = self.ledger[SAMPLE]
        self.moved = {sample for sample, row in self.row_of.items() if known[sample][0] != self.dataset.ids[row]}
        gone = [sample for sample in known if sample not in self.row_of and not known[sample][2]]
        judged = {*self.ledger[LABEL], *self.ledger[ANSWER]}
        for samples, what in [
            (self.moved, "have other ids now, and keep their labels"),
            (gone, "have gone or changed, whose labels are kept for their return"),
            (edited, "were edited, whose labels stay but are suspect until you confirm them in the app"),
        ]:
            if names := [repr(known[sample][0]) for sample in sorted(samples) if sample in judged]:
                self._news.append(f"Labeled samples that {what} ({len(names):,}): {first_few(names)}.")
        now = {sample: self._described(row) for sample, row in self.row_of.items()}
        now |= {sample: [*known[sample][:2], True] for sample in gone}
        self.ledger.record("data", {SAMPLE: now, SECOND_LOOK: dict.fromkeys(judged.intersection(edited), "edited")})
