"""The changes that a person makes in the app. Each returns a sentence that says what truly happened."""

from collections.abc import Iterable
from typing import NamedTuple

from selftaught.app.lists import Listing, Lists
from selftaught.app.questions import Questions
from selftaught.base.errors import InputError
from selftaught.sorter.labels.judgements import JUNK, REDO, UNDO, Changes
from selftaught.sorter.settings import typed_classes
from selftaught.sorter.structure import MAX_IN_A_STACK

SOURCE = "app"


class VoidsAudit(Exception):
    """The change needs the user's word that the audit may be given up."""


class Choice(NamedTuple):
    """What the page showed as about to be saved."""

    row: int
    label: str | None
    mates: list[int]


class Edits:
    def __init__(self, lists: Lists, questions: Questions) -> None:
        self.lists, self.tiles, self.questions = lists, lists.tiles, questions
        self.learner, self.judgements = lists.learner, lists.judgements

    def label(self, choices: Iterable[Choice], is_new: bool, may_void: bool) -> str:
        """No class is made unless it `is_new`, so one that has gone since it was shown does not come back."""
        choices = list(choices)
        names = {name: self._class(name, is_new) for name in {choice.label for choice in choices}}
        changes = {row: names[one.label] for one in choices for row in self._stack(one)}
        n_changed = self._change(changes, may_void)
        (name, *others), rows = set(names.values()) or {None}, list(changes)
        if not n_changed:
            has = f"had the label {name} already" if name else "had no label of yours"
            return f"Nothing changed: {self._named(rows)} {has}."
        if name is None and not others:
            return f"Took your label from {self._named(rows, n_changed)}."
        return f"Saved {self._named(rows, n_changed)}{'' if others else f' as {name}'}."

    def confirm(self, choices: Iterable[Choice]) -> str:
        """Guesses become labels, but not for a sample that has since been given one, or been drawn at random."""
        choices, blind = list(choices), self.tiles.blind_rows()
        names = {name: self._class(name, is_new=False) for name in {choice.label for choice in choices}}
        open_ones = [one for one in choices if one.label and one.row not in blind and not self.tiles.label_of(one.row)]
        changes = {row: names[one.label] for one in open_ones for row in self._stack(one)}
        self._change(changes, may_void=False)
        n_left = len(choices) - len(open_ones)
        left = f" Left out {n_left:,} that had been labelled or drawn at random meanwhile." if n_left else ""
        if len(changes) == 1 and not left:
            return f"Saved {self._named(list(changes))} as {next(iter(changes.values()))}."
        return f"Confirmed {len(changes):,} guess{'es' * (len(changes) != 1)}.{left}"

    def label_all(self, listing: Listing, name: str | None, is_new: bool, may_void: bool) -> str:
        """A random question must be seen to be answered."""
        blind = self.tiles.blind_rows()
        return self.label((Choice(row, name, []) for row in listing.every_row if row not in blind), is_new, may_void)

    def confirm_all(self, listing: Listing) -> str:
        guesses = ((row, listing.snapshot.guess(row)) for row in listing.every_row if not self.tiles.label_of(row))
        return self.confirm(Choice(row, guess, []) for row, guess in guesses if guess)

    def keep(self, row: int) -> str:
        if (label := self.tiles.label_of(row)) is None:
            raise InputError(f"{self._named([row])} has no label of yours to keep.")
        self.judgements.keep([row], SOURCE)
        return f"Kept {self._named([row])} as {label}."

    def skip(self, row: int) -> str:
        if row in self.judgements.awaited:
            raise InputError("An audit needs every answer, since leaving out the hard ones would flatter.")
        self.judgements.skip(row, SOURCE)
        self.questions.skip(row)
        return f"Skipped {self._named([row])}. It comes back later."

    def reverse(self, redo: bool, may_void: bool) -> tuple[str, int | None]:
        """With the row that it was about, if there is one to show."""
        how, did = (REDO, "Redid") if redo else (UNDO, "Undid")
        if not self.judgements.can_reverse(how):
            return f"Nothing to {how}.", None
        changes, skipped, checked, is_of_classes, is_of_audit, is_of_goal = self.judgements.next_reversal(how)
        ends_audit = not is_of_audit and self.learner.would_end_audit(changes)
        self._check_audit(ends_audit, may_void)
        self.judgements.reverse(how, ends_audit=ends_audit)
        rows, ended = list(changes), " That ended the audit." if ends_audit else ""
        if is_of_audit:
            return "The audit is ended again." if redo else "The audit is back.", None
        if skipped or checked:
            return f"{did} {'skipping' if skipped else 'keeping'} {self._named(skipped or checked)}.", (
                skipped or checked
            )[0]
        if is_of_classes or is_of_goal:
            return f"{did} a change to the {'goal' if is_of_goal else 'classes'}.{ended}", None
        if not rows:
            return f"Nothing to {how} in that step: its samples have gone, or were changed elsewhere since.", None
        name, *others = {self.tiles.label_of(row) for row in rows}
        now = "changed" if others else f"is now {name}" if name else "has no label now"
        now = now if len(rows) == 1 else now.replace("is now", "are now", 1).replace("has no", "have no", 1)
        may_be_a_stack = not others and len(rows) <= MAX_IN_A_STACK  # after a restart, the stacks may be other ones
        return f"{did} the last step: {self._named(rows)} {now}.{ended}", rows[0] if may_be_a_stack else None

    def name_classes(self, text: str) -> str:
        judgements = self.judgements
        before = dict.fromkeys(judgements.classes, "") | judgements.declared
        classes = typed_classes(text, before)
        if classes == before and judgements.declared == classes:
            return "Those classes were named already."
        judgements.declare(classes, can_undo=True)
        return f"There are {len(classes):,} classes now."

    def rename(self, old: str, typed: str, may_void: bool) -> tuple[str, str]:
        """With the name as it is spelled."""
        others = [name for name in self.judgements.classes if name != self._class(old, is_new=False)]
        if (new := self.judgements.spelled(typed, others)) in (JUNK, *others):
            raise InputError(f"There is a class {new} already. To make one of the two, merge them.")
        self._replace(old, new, may_void)
        return f"{old} is now called {new}.", new

    def merge(self, old: str, into: str | None, may_void: bool) -> str:
        """Into None, its labels are taken away."""
        n_labels = len(self.lists.given(self._class(old, is_new=False)))
        self._replace(old, self._class(into, is_new=False), may_void)
        labels = f"{n_labels:,} label{'s' * (n_labels != 1)}"
        return f"Merged {old}, with {labels}, into {into}." if into else f"Deleted {old}, and took away {labels}."

    def _replace(self, old: str, new: str | None, may_void: bool) -> None:
        self._check_audit(self.judgements.audited is not None, may_void)
        self.judgements.rename(old, new, SOURCE)

    def _stack(self, choice: Choice) -> list[int]:
        return [choice.row, *self.lists.fellows(choice.row, choice.mates)]

    def _class(self, typed: str | None, is_new: bool) -> str | None:
        if typed is None:
            return None
        name = self.judgements.spelled(typed, classes := self.questions.choices)
        if not is_new and name not in (JUNK, *classes):
            raise InputError(f"There is no class {name} any more, so nothing was saved.")
        return name

    def _named(self, rows: list[int], n: int | None = None) -> str:
        n = len(rows) if n is None else n
        if len(rows) != 1:
            return f"{n:,} sample{'s' * (n != 1)}"
        name = self.learner.dataset.ids[rows[0]]
        return name if self.learner.dataset.ids_last else f"row {name}"

    def _check_audit(self, ends_audit: bool, may_void: bool) -> None:
        if ends_audit and not may_void:
            raise VoidsAudit

    def _change(self, changes: Changes, may_void: bool) -> int:
        """Returns how many labels differ now."""
        n_changed = sum(self.tiles.label_of(row) != label for row, label in changes.items())
        ends_audit = self.learner.would_end_audit(changes)
        self._check_audit(ends_audit, may_void)
        if ends_audit:
            self.judgements.label(changes, SOURCE, ends_audit=True)
        else:
            self.judgements.say(changes, SOURCE)
        return n_changed
