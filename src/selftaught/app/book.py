"""The user's labels: always the same in memory as in their file, with undo and redo."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.io.cells import as_label
from selftaught.io.ids import IdFinder
from selftaught.io.labels import JUNK, plain_form, read_labels
from selftaught.io.labels_file import LabelsFile

LONGEST_NAME, MOST_STEPS = 200, 1000
Changes = Mapping[int, str | None]  # by row; None takes a label away


class Step(NamedTuple):
    before: Changes
    after: Changes

    def backward(self) -> "Step":
        return Step(self.after, self.before)


class LabelBook:
    """`ids` are the samples'. The file may also name `other_ids`, such as files that cannot be read."""

    def __init__(self, path: Path, ids: Sequence[str], other_ids: Iterable[str] = ()) -> None:
        self.path, self.ids, self._all_ids = path, ids, [*ids, *other_ids]
        self.labels: dict[int, str] = {}
        self.counts: Counter[str] = Counter()  # in the order that the classes appeared
        self.is_labeled = np.zeros(len(ids), bool)
        self.version = 0
        self.trouble: str | None = None  # why the file cannot be used at present
        self.undoable: deque[Step] = deque(maxlen=MOST_STEPS)
        self.redoable: deque[Step] = deque(maxlen=MOST_STEPS)
        self._load()

    @property
    def classes(self) -> list[str]:
        return [name for name in self.counts if name != JUNK]

    def rows_of(self, label: str) -> list[int]:
        return [row for row, own in self.labels.items() if own == label]

    def catch_up(self) -> None:
        """Take in what was edited elsewhere."""
        if self.trouble is None and not self._file.is_stale():
            return
        try:
            self._load()
            self.trouble = None
        except (InputError, OSError) as error:
            self.trouble = str(error)

    def change(self, changes: Changes) -> None:
        after = {row: label for row, label in changes.items() if self.labels.get(row) != label}
        if after:
            step = Step({row: self.labels.get(row) for row in after}, after)
            self._write(after)
            self.undoable.append(step)
            self.redoable.clear()

    def restore(self) -> None:
        """Write the file again if it has been removed."""
        if self.labels and not self.path.exists():
            self._file.save()

    def next_undo(self, *, redo: bool = False) -> Changes:
        """What `undo` would change. A label that has since been edited elsewhere stays."""
        steps = self.redoable if redo else self.undoable
        if not steps:
            return {}
        before, after = steps[-1]
        return {row: label for row, label in before.items() if self.labels.get(row) == after[row]}

    def undo(self, *, redo: bool = False) -> Changes:
        steps, opposite = (self.redoable, self.undoable) if redo else (self.undoable, self.redoable)
        changes = self.next_undo(redo=redo)
        if steps:
            self._write(changes)
            opposite.append(steps.pop().backward())
        return changes

    def _write(self, changes: Changes) -> None:
        if self.trouble is not None:
            raise InputError(f"Nothing can be saved until this is mended: {self.trouble}")
        for row, label in changes.items():
            names = self._names.setdefault(row, [self.ids[row]])
            for name in names:
                if label is None:
                    self._file.remove(name)
                else:
                    self._file.set(name, label)
        try:
            self._file.save()
        except (InputError, OSError):
            self._load()  # forget what did not reach the disk
            raise
        self._remember(changes)

    def _load(self) -> None:
        file, finder = LabelsFile(self.path, self._all_ids), IdFinder(self._all_ids)
        if self.labels and not self.path.stat().st_size:  # as it is for a moment while some editors save
            raise InputError(f"{self.path} is empty. To start afresh, leave the line id,label in it.")
        if any(file.labels.values()):
            read_labels(self.path, self._all_ids)  # refuses what every other command would
        names: dict[int, list[str]] = defaultdict(list)
        labels: dict[int, str | None] = dict.fromkeys(self.labels)  # None unless the file still has it
        for name, label in file.labels.items():
            rows = finder.find(name)
            if len(rows) == 1 and rows[0] < len(self.ids):
                names[rows[0]].append(name)
                labels[rows[0]] = label or labels.get(rows[0])
        self._file, self._names = file, dict(names)
        self._remember({row: label for row, label in labels.items() if self.labels.get(row) != label})

    def _remember(self, changes: Changes) -> None:
        for row, label in changes.items():
            if row in self.labels:
                self.counts[self.labels.pop(row)] -= 1
            if label is not None:
                self.labels[row] = label
                self.counts[label] += 1
            self.is_labeled[row] = label is not None
        self.counts = +self.counts
        self.version += bool(changes)


def spelled(typed: str, classes: Iterable[str]) -> str:
    """The class that a typed name stands for: a known one that differs only in case or spacing, or else a new one."""
    name = as_label(" ".join(typed.split()))
    if typed in classes:
        return typed
    if not name or len(name) > LONGEST_NAME or not name.replace("\u200c", "").replace("\u200d", "").isprintable():
        raise InputError(f"A class needs a name of 1 to {LONGEST_NAME} printable characters.")
    return next((known for known in (JUNK, *classes) if plain_form(known) == plain_form(name)), name)
