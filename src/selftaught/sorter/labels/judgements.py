"""All that a person has said of a dataset's rows: labels, an audit's answers, classes and their keys, with undo."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.data.files.cells import as_label
from selftaught.data.labels.reading import JUNK, plain_form
from selftaught.proof.record import AuditRecord, Result, up_to_date
from selftaught.sorter.labels.merging import LabelFiles
from selftaught.sorter.labels.shortcuts import assign_shortcuts
from selftaught.sorter.labels.sources import BORNE
from selftaught.storage.ledger import (
    ANSWER,
    AUDIT,
    CHECKED,
    LABEL,
    REDO,
    SECOND_LOOK,
    SETTING,
    SHORTCUT,
    SKIP,
    UNDO,
    Facts,
    Ledger,
)

__all__ = ["JUNK", "REDO", "UNDO", "Changes", "Judgements"]

LABELS = "labels"  # the stack of steps to undo
MAX_NAME_LETTERS = 200
Changes = Mapping[int, str | None]  # by row; None takes a label away


class Reversal(NamedTuple):
    """What an undo or a redo would do."""

    changes: Changes
    skipped: list[int]  # rows
    checked: list[int]
    is_of_classes: bool  # whether it renames one, or gives one back
    is_of_audit: bool  # whether it ends one, or brings one back
    is_of_goal: bool


class Judgements:
    """A change is in the ledger when its method returns. Callers on several threads hold `lock`."""

    def __init__(self, files: LabelFiles) -> None:
        self.files, self.tracker, self.ledger, self.lock = files, files.tracker, files.ledger, files.ledger.lock
        self.labels: dict[int, str] = {}  # that the model may learn from, the latest last
        self.answers: dict[int, str] = {}  # to the audit that stands
        self.counts: Counter[str] = Counter()
        self.is_labeled = np.zeros(len(self.tracker.dataset), bool)
        self.drawn_rows: set[int] = set()  # for a goal, as of its last questions
        self.version, self._last_declared = 0, dict[str, str]()
        self.ledger.take_news()
        self._refresh([*self.ledger[LABEL], *self.ledger[ANSWER]])

    @property
    def said(self) -> dict[int, str]:
        """The person's last word on each row."""
        return self.answers | self.labels

    @property
    def classes(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.declared, *self.counts, *self.answers.values()]) if name != JUNK]

    @property
    def declared(self) -> dict[str, str]:
        """The classes that were named beforehand, with their descriptions."""
        return self.ledger[SETTING].get("classes", {})

    @property
    def shortcuts(self) -> dict[str, str]:
        return self.shortcuts_of(self.classes)

    def shortcuts_of(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.ledger[SHORTCUT].get(name, "") for name in names}

    def give_shortcuts(self, names: list[str]) -> None:
        """To answers that are offered before they are classes."""
        if not self.ledger[SHORTCUT].keys() >= set(names):
            with self.changing():
                keys = assign_shortcuts([*self.classes, *names], self.ledger[SHORTCUT])
                self.ledger.record("classes", {SHORTCUT: keys})

    @property
    def second_looks(self) -> list[int]:
        """The labeled rows that were edited, or whose label was changed in two places at once."""
        rows = map(self.tracker.row_of.get, self.ledger[SECOND_LOOK])
        return [row for row in rows if row in self.labels or row in self.answers]

    def second_look(self, row: int) -> str | None:
        """Why its label needs one: "edited" or "disputed"."""
        is_judged = row in self.labels or row in self.answers
        return self.ledger[SECOND_LOOK].get(self.tracker.sample_at[row]) if is_judged else None

    @property
    def skipped(self) -> list[int]:
        """The rows that were passed over, the latest last."""
        return [row for row in map(self.tracker.row_of.get, self.ledger[SKIP]) if row is not None]

    def is_checked(self, row: int) -> bool:
        """Whether its label was kept on a second look."""
        return self.ledger[CHECKED].get(self.tracker.sample_at.get(row), "") == self.labels.get(row)

    def is_suspect(self, row: int, doubted: str) -> bool:
        """For a label that the model doubts: whether it still stands, and has not been kept on a second look."""
        return (self.labels.get(row) or self.answers.get(row)) == doubted and not self.is_checked(row)

    def is_brought(self, row: int) -> bool:
        """Whether its label came with a file or with DATA, so that nobody has looked at it here."""
        return self.ledger.source_of(self.tracker.sample_at.get(row, -1)) in BORNE and not self.is_checked(row)

    @property
    def audited(self) -> str | None:
        """The fingerprint of the predictions whose audit stands."""
        return self.ledger[SETTING].get("audit")

    @property
    def result(self) -> Result | None:
        """Of the audit that stands."""
        fields = up_to_date(self.ledger[AUDIT].get(self.audited, {}))
        return (
            Result(**fields["result"]) if fields.get("result") and not has_other_answers(self.ledger, fields) else None
        )

    @property
    def blind_rows(self) -> set[int]:
        """Those of the audit that stands, for which no guess may be shown."""
        return {*self.awaited, *self.answers}

    @property
    def awaited(self) -> list[int]:
        """The rows of the audit that is being labelled, or whose answers have changed since it was evaluated."""
        fields = up_to_date(self.ledger[AUDIT].get(self.audited, {}))
        if not fields or (fields["n_evaluated"] == fields["n_drawn"] and not has_other_answers(self.ledger, fields)):
            return []
        rows = (self.tracker.row_of.get(fields["samples"][name]) for name in fields["order"][: fields["n_drawn"]])
        return [row for row in rows if row is not None]

    def catch_up(self, *, at_once: bool = False) -> None:
        """With other processes and with edits to the files. A long file follows only if it is to be `at_once`."""
        with self.lock:
            self.ledger.catch_up()
            self.tracker.catch_up()
            self.files.pull()
            self._refresh(self.ledger.take_news())
            self.files.push(at_once=at_once)
            self._refresh(self.ledger.take_news())
            self.files.tell_news()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Inside, all is current. The steps reach the ledger together, and then the files."""
        with self.lock:
            if self.ledger.is_writing:
                yield
                return
            self.files.pull()
            try:
                with self.ledger.writing():
                    self.tracker.catch_up()
                    self._refresh(self.ledger.take_news())
                    yield
                    self._refresh(self.ledger.take_news())
            finally:
                self.tracker.catch_up()  # before another process can reuse the numbers of a step that failed
                self.catch_up()

    def label(self, changes: Changes, source: str, *, ends_audit: bool = False) -> None:
        with self.changing():
            self._record_labels(dict(zip(self.tracker.samples_at(changes), changes.values())), {}, source, ends_audit)

    def say(self, changes: Changes, source: str) -> None:
        """As labels; or as answers, where the audit awaits one or has had one."""
        with self.changing():
            asked = self.blind_rows
            samples = dict(zip(changes, self.tracker.samples_at(changes)))
            labels = {samples[row]: label for row, label in changes.items() if row not in asked or row in self.labels}
            self._record_labels(
                labels, {ANSWER: {samples[row]: changes[row] for row in asked & changes.keys()}}, source, False
            )

    def skip(self, row: int, source: str) -> None:
        with self.changing():
            (sample,) = self.tracker.samples_at([row])
            self.ledger.record(source, {SKIP: {sample: 1 + self.ledger[SKIP].get(sample, 0)}}, LABELS)

    def keep(self, rows: list[int], source: str) -> None:
        """Their labels are right, whatever made them suspect."""
        with self.changing():
            kept = dict(zip(self.tracker.samples_at(rows), map(self.said.get, rows)))
            self.ledger.record(source, {CHECKED: kept, SECOND_LOOK: dict.fromkeys(kept)}, LABELS)

    def declare(self, classes: Mapping[str, str], *, can_undo: bool = False) -> None:
        """In place of those that were named before."""
        with self.changing():
            known = [name for name in self.classes if name in self.counts]
            spelled = {self.spelled(name, known): text for name, text in classes.items()}
            self.ledger.record("classes", {SETTING: {"classes": spelled}}, LABELS if can_undo else None)

    def rename(self, old: str, new: str | None, source: str) -> None:
        """A name that another class has merges the two, and None takes its labels away. It ends any audit."""
        with self.changing():
            ledger = self.ledger
            changes = {one: new for one, label in (ledger[ANSWER] | ledger[LABEL]).items() if label == old}
            facts: dict[str, Any] = {}
            if new is not None and new != old and new not in self.classes:
                facts[SHORTCUT] = {old: None, new: ledger[SHORTCUT].get(old)}
            model_settings = ledger[SETTING].get("model", {})
            if old in (prior := dict(model_settings.get("class_prior", {}))) and new is not None:
                prior[new] = prior.pop(old) + prior.get(new, 0)
                facts[SETTING] = {"model": model_settings | {"class_prior": prior}}
            if old in self.declared:
                renamed = {new if name == old else name: text for name, text in self.declared.items()}
                declared = {name: self.declared.get(name, text) for name, text in renamed.items() if name is not None}
                facts[SETTING] = facts.get(SETTING, {}) | {"classes": declared}
            if new is not None:
                facts[SETTING] = facts.get(SETTING, {}) | renamed_search(ledger, old, new)
            self._record_labels(changes, facts, source, ends_audit=True)

    def end_audit(self) -> None:
        """For good, since its predictions or the labels behind them are gone. Its answers become labels."""
        with self.changing():
            self.ledger.record("audit", audit_ending(self.ledger))

    def can_reverse(self, how: str) -> bool:
        return self.ledger.can_reverse(LABELS, how)

    def next_reversal(self, how: str) -> Reversal:
        facts, row_of = self.ledger.reversal(LABELS, how), self.tracker.row_of

        def by_row(subject: str) -> dict[int, Any]:
            return {row_of[one]: value for one, value in facts.get(subject, {}).items() if one in row_of}

        answers, settings = by_row(ANSWER), facts.get(SETTING, {})
        changes = answers | {row: label or answers.get(row) for row, label in by_row(LABEL).items()}
        is_of_classes = SHORTCUT in facts or "classes" in settings
        is_of_goal = not is_of_classes and bool(settings.keys() & {"goal", "find"})
        skipped, checked = list(by_row(SKIP)), list(by_row(CHECKED))
        return Reversal(changes, skipped, checked, is_of_classes, "audit" in settings, is_of_goal)

    def reverse(self, how: str, *, ends_audit: bool = False) -> None:
        """To end an audit first is no step to undo, since this very one would be in its way."""
        with self.changing():
            if ends_audit:
                self.ledger.record("audit", audit_ending(self.ledger))
            if self.can_reverse(how):
                facts = self.ledger.reversal(LABELS, how)
                if facts.get(SETTING, {}).get("audit") and self.ledger[ANSWER]:
                    raise InputError("Another audit is under way, so the earlier one cannot come back.")
                if facts.get(SETTING, {}).get("audit", "") is None:  # it may have other answers by now
                    for sample in self.ledger[ANSWER].keys() - facts[ANSWER].keys():
                        facts[ANSWER][sample], facts[LABEL][sample] = None, self.ledger[ANSWER][sample]
                self.ledger.record(how, facts, LABELS)

    def spelled(self, typed: str, classes: Iterable[str]) -> str:
        """The class that a typed name stands for: one that differs only in case or spacing, or else a new one."""
        name = as_label(" ".join(typed.split()))
        if typed in classes:
            return typed
        if (
            not name
            or len(name) > MAX_NAME_LETTERS
            or not name.replace("\u200c", "").replace("\u200d", "").isprintable()
        ):
            raise InputError(
                f"A class needs a name of 1 to {MAX_NAME_LETTERS} printable characters, not {typed[:40]!r}."
            )
        away = (label for one, label in self.ledger[LABEL].items() if one not in self.tracker.row_of)
        known = (JUNK, *classes, *(() if len(self.labels) == len(self.ledger[LABEL]) else away))
        return next((one for one in known if plain_form(one) == plain_form(name)), name)

    def _record_labels(self, labels: Mapping[int, str | None], facts: Facts, source: str, ends_audit: bool) -> None:
        corrected = {sample: label for sample, label in labels.items() if sample in self.ledger[ANSWER]}
        step = audit_ending(self.ledger) if ends_audit else {ANSWER: corrected}
        for subject, values in {**facts, LABEL: labels, SECOND_LOOK: dict.fromkeys(labels)}.items():
            step[subject] = {**step.get(subject, {}), **values}
        self.ledger.record(source, step, LABELS)

    def _refresh(self, samples: Iterable[int]) -> None:
        samples = list(samples)
        self.files.note_changes(samples)
        has_new_names, self._last_declared = self.declared != self._last_declared, self.declared
        is_news = has_new_names
        for sample in samples:
            if (row := self.tracker.row_of.get(sample)) is None:
                continue
            label, answer = self.ledger[LABEL].get(sample), self.ledger[ANSWER].get(sample)
            self.answers.pop(row, None)
            if answer is not None:
                self.answers[row] = answer
            if label != self.labels.get(row):
                is_news = True
                if row in self.labels:
                    self.counts[self.labels.pop(row)] -= 1
                if label is not None:
                    self.labels[row] = label
                    self.counts[label] += 1
                self.is_labeled[row] = label is not None
        self.counts = +self.counts
        self.version += is_news
        if (samples or has_new_names) and not self.ledger[SHORTCUT].keys() >= set(self.classes):
            with self.ledger.writing():
                self.ledger.record("classes", {SHORTCUT: assign_shortcuts(self.classes, self.ledger[SHORTCUT])})


def renamed_search(ledger: Ledger, old: str, new: str) -> dict[str, Any]:
    """The settings that keep a search, with its evidence, on a class that gets another name."""
    searches, find = dict(ledger[SETTING].get("searches", {})), ledger[SETTING].get("find")
    if find is None or plain_form(find) != plain_form(old):
        return {}
    searches.setdefault(plain_form(new), searches.pop(plain_form(old)))
    return {"find": new, "searches": searches}


def audit_ending(ledger: Ledger) -> dict[str, dict[Any, Any]]:
    answers = ledger[ANSWER]
    labels = {sample: answer for sample, answer in answers.items() if sample not in ledger[LABEL]}
    return {SETTING: {"audit": None}, ANSWER: dict.fromkeys(answers), LABEL: labels}


def has_other_answers(ledger: Ledger, fields: dict[str, Any]) -> bool:
    """Whether a person's word on an audit's sample is no longer the one that its record was evaluated with."""
    if not fields["result"]:
        return False
    said = {name: ledger[ANSWER].get(one) or ledger[LABEL].get(one, "") for name, one in fields["samples"].items()}
    return any(
        said[name] != one and plain_form(said[name]) != plain_form(one) for name, one in fields["answers"].items()
    )


def read_record(ledger: Ledger, fingerprint: str) -> AuditRecord:
    fields = ledger[AUDIT].get(fingerprint)
    return AuditRecord(fingerprint) if fields is None else AuditRecord.of(fields)


def write_record(ledger: Ledger, record: AuditRecord) -> None:
    ledger.record("audit", {AUDIT: {record.fingerprint: asdict(record)}})


def drawn_for_others(ledger: Ledger, fingerprint: str) -> dict[str, int]:
    """The ids and samples of the audits of other predictions."""
    records = (record for own, record in ledger[AUDIT].items() if own != fingerprint)
    return {name: sample for record in records for name, sample in record["samples"].items()}
