"""The blind audit and the export. Both work on the saved run, through the functions that the commands use."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from selftaught.app.book import Changes, LabelBook
from selftaught.app.learner import Learner
from selftaught.base.errors import InputError
from selftaught.io.audit_record import AuditRecord, read_record, write_record
from selftaught.io.lock import holding
from selftaught.workflow.auditing import draw_audit
from selftaught.workflow.draws import useful_sizes_among
from selftaught.workflow.evaluation import evaluate_run
from selftaught.workflow.exporting import Exported, export_run
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import Run
from selftaught.workflow.verdict import USUAL_PRECISION

ANSWERS, MOST_AUDITED = "audit.csv", 2000


class Proof:
    """An audit is of one set of predictions, so while one stands, the model is held as it is.

    Labels may be added meanwhile. They are saved and exported, and learned once the audit is given up.
    """

    def __init__(self, learner: Learner, book: LabelBook) -> None:
        self.learner, self.book, self.folder = learner, book, learner.folder
        self.row_of = {name: row for row, name in enumerate(book.ids)}
        self.record = AuditRecord("")
        self.answers: LabelBook | None = None
        self.is_given_up = False
        self.audited: dict[int, str | None] = {}  # the rows of an audit that stands, with their answers so far

    @property
    def stands(self) -> bool:
        """Whether an audit was drawn for the predictions that are shown, and every label behind those still holds."""
        saved = self.learner.saved
        if saved is None or self.is_given_up or self.record.fingerprint != saved.fingerprint:
            return False
        return bool(self.record.seen or self.record.waiting) and saved.labels.items() <= self.book.labels.items()

    @property
    def drawn_rows(self) -> list[int]:
        """Those of the audit that is being labelled."""
        return [self.row_of[name] for name in self.record.waiting[-1].ids] if self.record.waiting else []

    def refresh(self) -> None:
        """Read the run's record, which a command may have written too."""
        saved = self.learner.saved
        record = read_record(self.folder).about(saved.fingerprint) if saved else AuditRecord("")
        self.is_given_up &= record.fingerprint == self.record.fingerprint
        self.record = record
        if self.answers is None and (record.waiting or (self.folder / ANSWERS).exists()):
            self.answers = self._open_answers()

    def leftover_answers(self) -> dict[int, str]:
        """The answers in the app's own file, whether or not their audit stands."""
        return {} if self.answers is None else dict(self.answers.labels)

    def forget_answers(self) -> None:
        """Once they have become labels. A later audit would take them for errors that are known."""
        if self.answers is not None:
            self.answers.change(dict.fromkeys(self.answers.labels))

    def later_labels(self) -> dict[str, str]:
        """What a person has said, by id, that neither the held model nor a finished audit knows."""
        told, learned = self.labels(), self.learner.labels or {}
        unfinished = {row: told[row] for row in self.drawn_rows if row in told}
        labels = unfinished | dict(self.book.labels)
        return {self.book.ids[row]: label for row, label in labels.items() if row not in learned}

    def record_later_labels(self) -> None:
        """So that the `export` command has them too."""
        if self.stands and (later := self.later_labels()) != self.record.later_labels:
            with holding(self.folder):
                record = read_record(self.folder)
                if record.fingerprint == self.record.fingerprint:
                    self.record = replace(record, later_labels=later)
                    write_record(self.folder, self.record)

    def is_voided_by(self, changes: Changes) -> bool:
        taught = self.learner.saved.labels if self.learner.saved else {}
        return self.stands and any(row in taught and taught[row] != label for row, label in changes.items())

    def catch_up(self) -> None:
        if self.answers is not None:
            self.answers.catch_up()
        if not self.stands:
            self.audited = {}
            return
        recorded = {self.row_of[name]: label for name, label in self.record.answers.items()}
        told = {} if self.answers is None else self.answers.labels
        self.audited = recorded | {row: told.get(row) for row in self.drawn_rows}

    def labels(self) -> dict[int, str]:
        """All that the audit has been told."""
        return {row: label for row, label in self.audited.items() if label is not None}

    def sizes(self) -> dict[str, int]:
        """Of an audit that could be drawn now."""
        n_guessed = len(self.book.ids) - len(self.book.labels)
        least, roomy = useful_sizes_among(n_guessed, 0, USUAL_PRECISION) if n_guessed else (0, 0)
        return {"least": least, "advised": roomy, "most": min(n_guessed, MOST_AUDITED)}

    def start(self, n: int) -> None:
        self.learner.settle()
        self.is_given_up = False
        self.refresh()
        if self.record.waiting:  # a draw may not be dropped for another, in case it looked bad
            return
        draw_audit(self._run(), n, self.folder / ANSWERS, self._data().path, self.learner.workspace.model.random_state)
        self.answers = None
        self.refresh()

    def finish(self) -> None:
        if not self.stands or not self.drawn_rows or not self.labels().keys() >= set(self.drawn_rows):
            raise InputError("Label every sample of the audit first. Leaving out the hard ones would flatter.")
        evaluate_run(self._run(), self._data(self.folder / ANSWERS))
        self.refresh()

    def export(self, folder: Path, *, certified: bool, min_confidence: float | None, link: bool) -> Exported:
        self.learner.settle()
        self.record_later_labels()
        data = self._data().path
        return export_run(self._run(), folder, data, certified=certified, min_confidence=min_confidence, link=link)

    def describe(self) -> dict[str, Any]:
        if not self.stands:
            return {"stage": "none"}
        if self.record.waiting:
            n_done = sum(self.audited.get(row) is not None for row in self.drawn_rows)
            return {"stage": "labelling", "n_drawn": len(self.drawn_rows), "n_done": n_done}
        return {"stage": "done", "result": self.record.result and asdict(self.record.result)}

    def _open_answers(self) -> LabelBook:
        """An audit that a command drew may be partly answered, in its own file beside the labels."""
        answers = LabelBook(self.folder / ANSWERS, self.book.ids)
        if self.record.waiting and not answers.path.exists():
            drawn_into = self.book.path.with_name(self.record.waiting[-1].file_name)
            given = LabelBook(drawn_into, self.book.ids).labels
            answers.change({row: given[row] for row in self.drawn_rows if row in given})
        return answers

    def _run(self) -> Run:
        if self.learner.saved is None:
            raise InputError("There are no predictions yet. Label samples of at least two classes.")
        return Run.open(self.folder)

    def _data(self, labels: Path | None = None) -> DataOptions:
        options = self.learner.workspace.options
        return DataOptions(options.path, labels, options.exclude, text_column=options.text_column)
