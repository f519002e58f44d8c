"""A labels file as the ledger's editable copy: reading what was changed in it, and writing what was elsewhere."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_hexdigest

from selftaught.base.errors import InputError, MissingFile
from selftaught.data.files.arrays import is_array_file
from selftaught.data.labels.editing import EDITABLE_ENDINGS, LabelsFile, file_state
from selftaught.data.labels.ids import IdFinder
from selftaught.data.labels.reading import (
    Entry,
    agreed_labels,
    another_pile,
    check_ids_are_current,
    key_cell,
    key_in,
    labels_as_text,
    read_entries,
    read_labels,
    rows_by_id,
    rows_by_key,
)
from selftaught.sorter.labels.tracking import Tracker
from selftaught.sorter.labels.versions import Row, Version, Versions
from selftaught.sorter.settings import BEFORE, NOW
from selftaught.storage.ledger import SAMPLE

PREVIEW_LINES = 10


class Edit(NamedTuple):
    """A file's labels by sample, as it was opened and as it was saved."""

    before: dict[int, str]
    after: dict[int, str]

    @property
    def changes(self) -> dict[int, str | None]:
        samples = (*self.after, *self.before)
        return {
            sample: self.after.get(sample) for sample in samples if self.before.get(sample) != self.after.get(sample)
        }


class LabelsCopy:
    """A file that the ledger has never seen may be a copy of its `kin`. `ids` settles what is in doubt."""

    def __init__(self, path: Path, versions: Versions, kin: Versions, tracker: Tracker, ids: str | None) -> None:
        self.path, self.versions, self.kin, self.tracker, self.ids = path, versions, kin, tracker, ids
        self.dataset = tracker.dataset
        self.is_editable = path.suffix.lower() in EDITABLE_ENDINGS
        self.rows: dict[str, Row] = {}
        self.names_of: dict[int, list[str]] = {}  # by sample
        self.n_blank = 0
        self.stems_from_kin = False  # as a file does that was moved, or saved under another name
        self._file: LabelsFile | None = None
        self._state: object = "unread"
        self._is_tidy = False  # whether every row has its sample's present id and key

    @property
    def is_stale(self) -> bool:
        return file_state(self.path) != self._state

    @property
    def file(self) -> LabelsFile:
        assert self._file is not None
        return self._file

    def forget(self) -> None:
        self._state = "unread"

    def read(self) -> Edit:
        """One that is missing or empty has no edits. Nothing is recorded of a file that is refused."""
        state = file_state(self.path)
        if state is None and not self.is_editable:
            raise MissingFile(f"{self.path} does not exist.")
        digest = xxh3_128_hexdigest(self.path.read_bytes()) if state else ""
        entries, stamp = self._entries()
        edit, rows = Edit({}, {}), dict[str, Row]()
        if state is not None and state[1]:
            edit, rows = self._compare(entries, stamp, digest)
            self.versions.record("file", Version(rows, self._pile_of(rows), stamp, digest))
        self._state, self._is_tidy, self.n_blank = state, False, sum(not entry.label for entry in entries)
        self._set_rows(rows)
        return edit

    def is_current(self, wanted: Mapping[int, str | None], is_trusted: bool) -> bool:
        """Whether there is nothing to `write`."""
        if self._state is None or any(self._is_news(sample, label) for sample, label in wanted.items()):
            return False
        return self._is_tidy or not self._renumbered(is_trusted)

    def write(self, wanted: Mapping[int, str | None], is_trusted: bool) -> None:
        """A blank asks for a label, and None takes a row out. A file that already says as much is left as it is.

        Without a run to tell what a typed id meant, it is not `is_trusted`, and such a row gets no key.
        """
        if self.is_current(wanted, is_trusted):
            return
        wanted = {sample: label for sample, label in wanted.items() if self._is_news(sample, label)}
        self._state, file = "being written", self.file
        is_recorded = self.tracker.ledger.path is not None  # a stamp that no ledger knows would hide the one it does
        file.set_stamp(self.versions.new_stamp(file.stamp) if is_recorded else file.stamp)
        changes: dict[str, Row | None] = {}
        if not self._is_tidy:
            names = self._renumbered(is_trusted)
            file.rename(names)
            self._set_rows({names.get(name, name): row for name, row in self.rows.items()})
            for name, row in list(self.rows.items()):
                if is_trusted or row.key:
                    self._put(name, row.sample, row.label)
        for sample, label in wanted.items():
            for name in list(self.names_of.get(sample) or [self.dataset.ids[self.tracker.row_of[sample]]]):
                changes[name] = self._put(name, sample, label)
        file.save(self.dataset.hidden_at(self.path))
        version = Version(self.rows, self.tracker.pile, file.stamp)
        self.versions.record("copy", version, changes if self._is_tidy else None)
        self._state, self._is_tidy = file.state, True

    @cached_property
    def _finder(self) -> IdFinder:
        return IdFinder(self.dataset.ids)

    def _entries(self) -> tuple[list[Entry], str]:
        if self.is_editable:
            self._file = LabelsFile(self.path, *self.dataset.naming)
            return self._file.entries, self._file.stamp
        if not is_array_file(self.path):
            return read_entries(self.path, self.dataset.naming)[0], ""
        labels = labels_as_text(read_labels(self.path, self.dataset).labels).tolist()
        return [Entry(row, self.dataset.ids[row], label) for row, label in enumerate(labels) if label], ""

    def _compare(self, entries: list[Entry], stamp: str, digest: str) -> tuple[Edit, dict[str, Row]]:
        typed = {entry.name: "" for entry in entries} | {entry.name: entry.label for entry in entries if entry.label}
        latest = self.versions.latest()
        if is_array_file(self.path) and digest == latest.digest and not self._is_of_other_pile(latest.labels):
            return Edit(latest.labels, latest.labels), latest.rows  # though its places may now be other files'
        readings = [self._interpret(entries, typed, base) for base in self._bases(typed, stamp)]
        first, last = (latest.labels | edit.changes for edit, _ in (readings[0], readings[-1]))
        if sample := [sample for sample in first.keys() | last.keys() if first.get(sample) != last.get(sample)]:
            raise InputError(
                f"{self.path} is as near to two earlier versions of it, by which "
                f"{self.tracker.ledger[SAMPLE][sample[0]][0]!r} would have different labels. Move it away, open the "
                "run in the app or a Sorter, which writes it anew, and make your change there."
            )
        return readings[-1]

    def _bases(self, typed: dict[str, str], stamp: str) -> list[Version]:
        """Someone who shifts DATA's rows may have shifted the file's ids too, so that is one more version."""
        self.stems_from_kin = not self.versions and self.kin.has_stamp(stamp)
        versions = self.versions or self.kin
        latest = versions.latest()
        scored = versions.bases(typed, stamp) if versions else [(0, latest)]
        ids, row_of = self.dataset.ids, self.tracker.row_of
        rows = {ids[row_of[row.sample]]: row for row in latest.rows.values() if row.sample in row_of}
        renumbered = Version(rows, self.tracker.pile)
        if (
            latest.pile != self.tracker.pile
            and renumbered.distance(typed) < scored[0][0]
            and renumbered.is_kept_in(typed)
        ):
            return [renumbered]
        is_new = not (self.versions or self.stems_from_kin) or self.tracker.is_other_pile
        return [base for _, base in scored if not is_new or base.is_kept_in(typed)] or [Version({})]

    def _interpret(self, entries: list[Entry], typed: dict[str, str], base: Version) -> tuple[Edit, dict[str, Row]]:
        self.dataset.samples.kind.check_ids(self.dataset, (entry.name for entry in entries if entry.label), self.path)
        keys = {entry.name: entry.key for entry in entries if entry.key}
        samples = {name: row.sample for name, row in base.rows.items() if name in typed}
        samples = {name: sample for name, sample in samples.items() if keys.get(name) in (None, base.rows[name].key)}
        moved = [name for name in samples if name not in keys and self._has_moved(name, samples[name])]
        changed = [name for name in moved if base.rows[name].label and typed[name] not in ("", base.rows[name].label)]
        if moved := changed or ([] if base.is_kept_in(typed) else moved):
            if self.ids not in (NOW, BEFORE):
                raise self._doubt(next(entry for entry in entries if entry.name == moved[0]))
            samples = {name: sample for name, sample in samples.items() if self.ids == BEFORE or name in keys}
        if keys.keys() - samples.keys():
            samples = self._by_key(entries, samples, is_first_sight=not base.rows)
        if self._is_of_other_pile({samples[name] for name, label in typed.items() if label and name in samples}):
            if self.ids != NOW:
                choices = "If they are the same samples, saved again, add --ids same; if its ids mean these, --ids now"
                raise another_pile(self.path, self.dataset, choices)
            base, samples = Version({}), {}
        samples |= self._by_id([entry for entry in entries if entry.name not in samples], base)
        rows = {name: Row(keys.get(name, ""), samples[name], label) for name, label in typed.items() if name in samples}
        return Edit(base.labels, agreed_labels(self.path, entries, samples)), rows

    def _has_moved(self, name: str, sample: int) -> bool:
        """Whether an id that once meant this sample would now mean another."""
        row = self.dataset.row_of.get(name)
        return row is not None and row != self.tracker.row_of.get(sample)

    def _pile_of(self, rows: dict[str, Row]) -> int:
        """A file whose ids are still those of an earlier pile may gain more such."""
        is_behind = any(self._has_moved(name, row.sample) for name, row in rows.items())
        return (self.versions or self.kin).latest().pile if is_behind else self.tracker.pile

    def _is_of_other_pile(self, samples: set[int] | dict[int, str]) -> bool:
        n_gone = sum(sample not in self.tracker.row_of for sample in samples)
        return self.tracker.is_other_pile and 2 * n_gone > len(samples)

    def _by_key(self, entries: list[Entry], known: dict[str, int], is_first_sight: bool) -> dict[str, int]:
        rows = rows_by_key(self.path, entries, self.dataset)
        if is_first_sight and self.ids is None:
            check_ids_are_current(self.path, entries, rows, self.dataset)
        elif is_first_sight and 2 * sum(row < 0 for row in rows.values()) > len(rows):
            return known
        present = {name: row for name, row in rows.items() if row >= 0 and name not in known}
        absent = {entry.name: key_in(entry.key) for entry in entries if rows.get(entry.name) == -1 and entry.key}
        absent = {name: key for name, key in absent.items() if name not in known}
        numbers = self.tracker.samples_at(present.values()) + self.tracker.absent_samples(list(absent.items()))
        return known | dict(zip([*present, *absent], numbers))

    def _by_id(self, entries: list[Entry], base: Version) -> dict[str, int]:
        """Rows that someone has added. If DATA has changed since the base, an id may be of either time."""
        earlier: dict[str, int] = {}
        if entries and base.rows and base.pile != self.tracker.pile:
            pile = self.tracker.earlier_pile(base.pile)
            if pile is None and self.ids != NOW and not self.dataset.ids_last:
                raise self._doubt(entries[0], can_be_before=False)
            finder = IdFinder(pile.ids if pile else [])
            rows_now = self.dataset.follow(pile).rows if pile else np.empty(0, int)
            for entry in entries:
                then, now = rows_now[finder.find(entry.name)].tolist(), self._finder.find(entry.name)
                if len(then) != 1 or then == now or (now and self.ids == NOW):
                    continue
                if now and self.ids != BEFORE and entry.label:
                    raise self._doubt(entry)
                if now or then[0] >= 0:
                    earlier[entry.name] = then[0]
        rows = rows_by_id(self.path, [entry for entry in entries if entry.name not in earlier], self.dataset)
        rows |= {name: row for name, row in earlier.items() if row >= 0}
        return dict(zip(rows, self.tracker.samples_at(rows.values())))

    def _doubt(self, entry: Entry, can_be_before: bool = True) -> InputError:
        or_else = ", or --ids before if they mean those that had them before" if can_be_before else ""
        return InputError(
            f"{self.path}, line {entry.line}: {entry.name!r} meant another sample before {self.dataset.title} changed, "
            f"and the file was edited too. Give fit or label --ids now if the ids that you typed mean the samples that "
            f"have them now{or_else}."
        )

    def _renumbered(self, is_trusted: bool) -> dict[str, str]:
        """The id that each row needs, if that or its key is out of date. One that has gone makes room."""
        names = {}
        for name, (key, sample, _) in self.rows.items():
            row = self.tracker.row_of.get(sample)
            if not (is_trusted or key):
                continue
            if row is None and name in self.dataset.row_of:
                names[name] = f"{name} (gone {sample})"
            elif row is not None and name != self.dataset.ids[row]:
                has_lost_zeros = self.dataset.ids[row].lstrip("0") == name
                if sample in self.tracker.moved or has_lost_zeros or self._finder.find(name) != [row]:
                    names[name] = self.dataset.ids[row]
            elif key and key_in(key) != self._key_of(sample):
                names[name] = name
        return names

    def _is_news(self, sample: int, label: str | None) -> bool:
        if names := self.names_of.get(sample):
            return any(self.rows[name].label != label for name in names)
        return label is not None and sample in self.tracker.row_of

    def _key_of(self, sample: int) -> int:
        row = self.tracker.row_of.get(sample)
        return self.tracker.ledger[SAMPLE][sample][1] if row is None else int(self.dataset.keys[row])

    def _put(self, name: str, sample: int, label: str | None) -> Row | None:
        row = Row(key_cell(name, self._key_of(sample)), sample, label or "")
        if label is None:
            self.file.remove(name, row.key)
        elif self.rows.get(name) != row:
            self.file.set(name, label, row.key)
            if not label and name not in self.rows and (preview := self._preview(sample)):
                self.file.set_preview(name, preview)
        names = self.names_of.setdefault(sample, [])
        if name not in self.file:
            names.remove(name)
            del self.rows[name]
            return None
        names += [] if name in names else [name]
        self.rows[name] = row
        return row

    def _preview(self, sample: int) -> str:
        """A row's number is easily mistaken for its line in a spreadsheet, which is two or more higher."""
        dataset, kind = self.dataset, self.dataset.samples.kind
        if dataset.ids_last or dataset.own_rows is None or kind.has_pictures:
            return ""
        text = kind.summary(dataset, self.tracker.row_of[sample], PREVIEW_LINES).replace("\n", " | ")
        return re.sub(r'[\s,;"]+', " ", text).strip()  # so that a script may still split the line at its commas

    def _set_rows(self, rows: dict[str, Row]) -> None:
        self.rows, self.names_of = rows, defaultdict(list)
        for name, row in rows.items():
            self.names_of[row.sample].append(name)
