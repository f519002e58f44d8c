"""The desk: everything that the page can ask for or change, once DATA is open. Its callers hold `lock`."""

import warnings
from collections.abc import Sequence
from threading import RLock
from typing import Any

from selftaught.app.book import Changes, LabelBook, spelled
from selftaught.app.learner import Learner
from selftaught.app.lists import QUEUES, Lists
from selftaught.app.proof import Proof
from selftaught.app.shortcuts import assign_keys
from selftaught.app.tiles import LONG, Tile, Tiles
from selftaught.base.errors import InputError
from selftaught.io.labels import JUNK

N_UPCOMING = 8


class VoidsAudit(Exception):
    """The change needs the user's word that the audit may be given up."""


class Desk:
    def __init__(self, learner: Learner, book: LabelBook) -> None:
        self.learner, self.book = learner, book
        self.lock = RLock()
        self.proof = Proof(learner, book)
        self.lists, self.tiles = Lists(book, self.proof), Tiles(learner.workspace.contents, book, self.proof)
        self._skipped: dict[int, None] = {}  # in order
        self._keys: dict[str, str] = {}

    @property
    def classes(self) -> list[str]:
        """The user's, with any that only the audit has met."""
        met = [name for name in self.proof.labels().values() if name != JUNK]
        return list(dict.fromkeys([*self.book.classes, *met]))

    @property
    def is_behind(self) -> bool:
        """Whether the model has yet to learn from some change."""
        has_news = self.learner.labels != self.book.labels or self.learner.better_pool is not None
        return has_news and not self.proof.stands

    def catch_up(self) -> None:
        self.book.catch_up()
        self.proof.catch_up()

    def label(self, rows: Sequence[int], typed: str | None, may_void: bool) -> None:
        self._change(dict.fromkeys(rows, None if typed is None else spelled(typed, self.classes)), may_void)

    def confirm(self, number: int, places: Sequence[int]) -> None:
        """The guesses at these places of a list, as that list shows them, become the user's labels."""
        rows, snapshot = self.lists.find(number)
        chosen = [row for row in rows[list(places)].tolist() if row not in self.proof.audited]
        labels = {row: self.book.labels.get(row) or snapshot.guess(row) for row in chosen}
        if gone := set(labels.values()) - {None, JUNK, *self.classes}:
            raise InputError(f"The class {gone.pop()!r} no longer exists. Sort the list again.")
        self._change(labels, may_void=False)

    def rename(self, old: str, typed: str | None, may_void: bool) -> str | None:
        """A name that another class has merges the two, and None takes the class's labels away."""
        others = [name for name in self.classes if name != old]
        new = None if typed is None else spelled(typed, others)
        audited = [row for row, label in self.proof.labels().items() if label == old and row not in self.book.labels]
        if self.proof.stands:
            self._give_up_audit(dict.fromkeys([*self.book.rows_of(old), *audited], new), may_void)
        else:
            self.book.change(dict.fromkeys(self.book.rows_of(old), new))
        return new

    def undo(self, redo: bool, may_void: bool) -> list[int]:
        changes = self.book.next_undo(redo=redo)
        if self.proof.is_voided_by(changes):
            self._give_up_audit(changes, may_void)
        else:
            self.book.undo(redo=redo)
        return list(changes)

    def skip(self, row: int) -> None:
        """It comes back when nothing else is left."""
        self._skipped.pop(row, None)
        self._skipped[row] = None

    def answer_audit(self, row: int, typed: str) -> None:
        if row not in self.proof.drawn_rows:
            raise InputError("This sample is not part of an audit that is under way.")
        self._answers().change({row: spelled(typed, self.classes)})

    def undo_answer(self, redo: bool) -> list[int]:
        return list(self._answers().undo(redo=redo))

    def give_up_audit(self) -> None:
        self._give_up_audit({}, may_void=True)

    def adopt_orphaned_answers(self) -> None:
        """An audit can be voided from outside, as by a new file in DATA. Its answers are labels all the same."""
        if self.proof.stands or not (answers := self.proof.leftover_answers()):
            return
        self.book.change({row: label for row, label in answers.items() if row not in self.book.labels})
        self.proof.forget_answers()
        message = f"A change to the labels or data has voided the audit. Its {len(answers):,} answers are labels now."
        warnings.warn(message, stacklevel=2)

    def describe(self) -> dict[str, Any]:
        snapshot, answers = self.learner.snapshot, self.proof.answers
        self._keys = assign_keys(self.classes, self._keys)
        classes = [
            {"name": name, "key": key, "n_given": self.book.counts[name]}
            | {"n_guessed": len(self.lists.guessed(name, snapshot))}
            for name, key in self._keys.items()
        ]
        return {
            "kind": self.tiles.contents.samples.kind,
            "n_samples": len(self.book.ids),
            "n_given": len(self.book.labels) + sum(row not in self.book.labels for row in self.proof.labels()),
            "n_guessed": len(self.lists.guessed(None, snapshot)) if snapshot.found else 0,
            "n_uncertified": len(self.lists.uncertified(snapshot)) if self.proof.stands else None,
            "n_junk": self.book.counts[JUNK],
            "junk": JUNK,
            "classes": classes,
            "queues": {name: len(self.lists.queue(name, snapshot)) for name in QUEUES},
            "labels_version": self.book.version,
            "model_version": snapshot.number,
            "has_features": snapshot.atlas is not None,
            "has_model": snapshot.found is not None,
            "is_behind": self.is_behind,
            "can_undo": bool(self.book.undoable),
            "can_redo": bool(self.book.redoable),
            "trouble": self.book.trouble or (answers and answers.trouble),
            "upcoming": [self.tiles.judged(row, snapshot, LONG) for row in self._upcoming()],
            "audit": self.proof.describe() | {"upcoming": self._upcoming_in_audit()},
        }

    def _change(self, changes: Changes, may_void: bool) -> None:
        repeated = [row for row, label in changes.items() if label is not None and self.book.labels.get(row) == label]
        if self.proof.is_voided_by(changes):
            self._give_up_audit(changes, may_void)
        else:
            self.book.change(changes)
        self.lists.checked.update(repeated)

    def _give_up_audit(self, changes: Changes, may_void: bool) -> None:
        """Its answers become labels, in the same step as the change."""
        if not may_void:
            raise VoidsAudit
        answers = {row: label for row, label in self.proof.labels().items() if row not in self.book.labels}
        self.book.change({**answers, **changes})
        self.proof.is_given_up = True
        self.proof.forget_answers()

    def _answers(self) -> LabelBook:
        if not (self.proof.stands and self.proof.drawn_rows and self.proof.answers):
            raise InputError("No audit is under way.")
        return self.proof.answers

    def _upcoming(self) -> list[int]:
        snapshot = self.learner.snapshot

        def is_open(row: int) -> bool:
            return row not in self.book.labels and row not in self.proof.audited

        rows = [row for row in snapshot.suggested if is_open(row) and row not in self._skipped]
        if len(rows) < N_UPCOMING:  # the user is quicker than the model
            others = self.lists.guessed(None, snapshot)[: N_UPCOMING + len(self._skipped)].tolist()
            rows += [row for row in others if is_open(row) and row not in self._skipped]
            rows += filter(is_open, self._skipped)
        return list(dict.fromkeys(rows))[:N_UPCOMING]

    def _upcoming_in_audit(self) -> list[Tile]:
        waiting = [row for row, answer in self.proof.audited.items() if answer is None]
        return [self.tiles.blind(row, LONG) for row in waiting[:N_UPCOMING]]
