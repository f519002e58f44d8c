"""Merging three ways: the ledger, and what was edited in the labels file and in audits' files."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path

from selftaught.base.errors import InputError, first_few
from selftaught.data.labels.editing import SavedMeanwhile
from selftaught.data.labels.reading import is_as_excel_saves, plain_form
from selftaught.sorter.labels.copies import Edit, LabelsCopy
from selftaught.sorter.labels.tracking import Tracker
from selftaught.sorter.labels.versions import Versions
from selftaught.sorter.settings import Settings
from selftaught.storage.ledger import ANSWER, AUDIT, LABEL, SAMPLE, SECOND_LOOK, SETTING, Ledger
from selftaught.storage.lock import holding_file
from selftaught.storage.safe_writes import remove_abandoned

FROM_FILE = "file"
MAX_ROWS_AT_ONCE = 2000  # a longer file is written at the next pause, so that no label waits for it
N_TRIES = 5
MAX_SLIPS = 20  # new names that are looked at; more come from a whole new file
Wanted = Mapping[int, str | None]


class LabelFiles:
    def __init__(self, tracker: Tracker, settings: Settings) -> None:
        self.tracker, self.ledger, self.settings = tracker, tracker.ledger, settings
        self.main: LabelsCopy | None = None
        self._copies: dict[str, LabelsCopy] = {}
        self._troubles: dict[Path, str] = {}
        self._unwritten: dict[int, None] = {}  # samples of which the files may be behind
        self._is_all_unwritten = True
        self.notes: list[str] = []

    @property
    def trouble(self) -> str | None:
        """Why some file cannot be read or written at present."""
        if self.tracker.is_outdated:
            return f"{self.tracker.dataset.title} has been opened again since it changed. Start again here too."
        return next(iter(self._troubles.values()), None)

    def tell_news(self) -> None:
        notes, self.notes = self.notes, []
        for note in notes:
            warnings.warn(note, stacklevel=2)

    def clear_drafts(self) -> None:
        """That a killed process left."""
        for folder in {self.settings.folder, *(copy.path.parent for copy in self._copies.values())}:
            remove_abandoned(folder)

    def copy_at(self, path: Path) -> LabelsCopy:
        place = self.settings.place_of(path)
        if place not in self._copies:
            kin = Versions(self.ledger, self.ledger[SETTING].get("labels file", "")) or Versions(self.ledger, "")
            is_audits = self.main is not None and place in self.ledger[SETTING].get("audit files", ())
            ids = None if is_audits else self.settings.ids
            self._copies[place] = LabelsCopy(path, Versions(self.ledger, place), kin, self.tracker, ids)
        return self._copies[place]

    def listed_in(self, path: Path) -> dict[int, str]:
        """The rows that any labels file lists, each with its label or a blank."""
        copy = self.copy_at(path)
        self._take_in_if_stale(copy)
        rows = sorted(copy.rows.values(), key=lambda row: bool(row.label)) if copy.n_blank else copy.rows.values()
        return {self.tracker.row_of[row.sample]: row.label for row in rows if row.sample in self.tracker.row_of}

    def merge_edit(self, edit: Edit, source: str, is_switch: bool = False) -> None:
        """Where both sides changed a label, the file's is the later. A row's deletion never undoes a newer label."""
        labels, changes, disputed = self.ledger[LABEL], {}, []
        for sample, label in _in_known_spellings(self.ledger, edit.changes).items():
            is_disputed = labels.get(sample) not in (None, label, edit.before.get(sample))
            if label is not None or not (is_disputed or is_switch):
                changes[sample] = label
                disputed += [sample] if is_disputed else []
        if disputed:
            names = [f"{self.ledger[SAMPLE][one][0]!r} (was {labels[one]!r})" for one in disputed]
            self.notes.append(f"Labels that were changed in two places, and are marked as suspect: {first_few(names)}.")
        self.notes += _notes_of_slips(changes, labels)
        looks = {sample: None for sample, label in changes.items() if label != labels.get(sample)}
        self.ledger.record(source, {LABEL: changes, SECOND_LOOK: looks | dict.fromkeys(disputed, "disputed")})

    def pull(self) -> None:
        self._pull([self.main, *self._audit_copies()] if self.main else self._audit_copies())

    def pull_audits(self) -> None:
        self._pull(self._audit_copies())

    def note_changes(self, samples: Iterable[int]) -> None:
        self._unwritten |= dict.fromkeys(samples)

    def push(self, *, at_once: bool = True) -> None:
        """Bring the files up to date. A failure loses nothing, since the ledger has it all."""
        main = self.main
        if self.settings.only_looks or self.tracker.is_outdated:
            return
        if not (at_once or main is None or len(main.rows) <= MAX_ROWS_AT_ONCE):
            return
        copies = [main] if main is not None and main.is_editable else []
        if main is not None and not main.path.exists():
            self._is_all_unwritten = True
        if not (self._unwritten or self._is_all_unwritten):
            return
        is_done = True
        for copy in (*copies, *self._audit_copies()):
            try:
                self.write(copy, self._labels_for if copy is main else self._answers_for)
                self._troubles.pop(copy.path, None)
            except (InputError, OSError) as error:
                is_done = False
                self._complain(copy, error)
        if is_done:
            self._unwritten, self._is_all_unwritten = {}, False

    def write(self, copy: LabelsCopy, wanted: Callable[[LabelsCopy], Wanted]) -> None:
        """Whatever was saved there meanwhile is taken in first. Runs that share the file take turns."""
        is_trusted = self.settings.run is not None
        if not copy.is_stale and copy.is_current(wanted(copy), is_trusted):
            return
        for n_left in reversed(range(N_TRIES)):
            with holding_file(copy.path):
                self._take_in_if_stale(copy)
                try:
                    with self.ledger.writing():
                        self.tracker.catch_up()
                        return copy.write(wanted(copy), is_trusted)
                except SavedMeanwhile:
                    if not n_left:
                        raise

    def _audit_copies(self) -> list[LabelsCopy]:
        paths = map(self.settings.path_at, self.ledger[SETTING].get("audit files", ()))
        copies = [self.copy_at(path) for path in paths if path.is_file() and not self.tracker.is_other_pile]
        return [copy for copy in copies if copy is not self.main]

    def _pull(self, copies: list[LabelsCopy]) -> None:
        for copy in (copy for copy in copies if copy.is_stale and not self.tracker.is_outdated):
            try:
                self._take_in_if_stale(copy)
                self._troubles.pop(copy.path, None)
            except (InputError, OSError) as error:
                self._complain(copy, error)

    def _take_in_if_stale(self, copy: LabelsCopy) -> None:
        if not copy.is_stale:
            return
        try:
            with self.ledger.writing():
                self._take_in(copy)
        except BaseException:
            copy.forget()
            self.tracker.catch_up()
            raise

    def _take_in(self, copy: LabelsCopy) -> None:
        self.tracker.catch_up()
        if copy.rows and copy.path.is_file() and not copy.path.stat().st_size:  # as while some editors save
            raise InputError(f"{copy.path} is empty. Delete it, and it is written again.")
        edit, self._is_all_unwritten = copy.read(), True
        if copy is self.main:
            self.merge_edit(edit, FROM_FILE)
        elif copy.versions.place in self.ledger[SETTING].get("audit files", ()):
            drawn = {sample for record in self.ledger[AUDIT].values() for sample in record["samples"].values()}
            typed = {one: label for one, label in edit.changes.items() if one in drawn and copy.names_of.get(one)}
            record_answers(
                self.ledger, {one: label for one, label in typed.items() if label or one in self.ledger[ANSWER]}
            )

    def _complain(self, copy: LabelsCopy, error: Exception) -> None:
        reason = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.strerror else str(error)
        if self._troubles.get(copy.path) != reason:
            self._troubles[copy.path] = reason
            self.notes.append(f"{reason} Meanwhile that file is passed over, and labels are kept in the run's ledger.")

    def _behind(self, copy: LabelsCopy) -> Iterable[int]:
        self.note_changes(self.ledger.news)
        return dict.fromkeys([*copy.names_of, *self.ledger[LABEL]]) if self._is_all_unwritten else self._unwritten

    def _labels_for(self, copy: LabelsCopy) -> Wanted:
        """A row that awaits its label stays."""
        labels = self.ledger[LABEL]
        return {one: labels.get(one) for one in self._behind(copy) if one in labels or _has_label(copy, one)}

    def _answers_for(self, copy: LabelsCopy) -> Wanted:
        """An earlier audit's rows follow their labels, so that no mistake comes back from there."""
        ledger = self.ledger
        drawn = set(ledger[AUDIT].get(ledger[SETTING].get("audit"), {}).get("samples", {}).values())
        earlier = {sample for record in ledger[AUDIT].values() for sample in record["samples"].values()} - drawn
        wanted: dict[int, str | None] = {one: ledger[ANSWER].get(one, "") for one in drawn if copy.names_of.get(one)}
        return wanted | {one: ledger[LABEL].get(one) for one in earlier if _has_label(copy, one)}


def record_answers(ledger: Ledger, answers: Wanted) -> None:
    """Answers are kept from the model while their audit stands. Those that come after its end are plain labels."""
    record = ledger[AUDIT].get(ledger[SETTING].get("audit"), {})
    drawn = set(record.get("samples", {}).values())
    answers = _in_known_spellings(ledger, answers)
    labels = {one: label for one, label in answers.items() if label and (one not in drawn or one in ledger[LABEL])}
    ledger.record("audit", {ANSWER: {one: answers[one] for one in answers if one in drawn}, LABEL: labels})


def _in_known_spellings(ledger: Ledger, changes: Wanted) -> Wanted:
    """A file may hold only some of the classes, and spell another otherwise. Excel respells some by itself."""
    if not changes:
        return changes
    said = ledger[ANSWER] | ledger[LABEL]
    others = {label for one, label in said.items() if one not in changes}
    known = {plain_form(label): label for label in others}
    spelled = {label: known.get(plain_form(label), label) for label in set(changes.values()) - others if label}
    mangled = {new: said[one] for one, new in changes.items() if new and is_as_excel_saves(said.get(one, ""), new)}
    spelled |= mangled
    return {sample: spelled.get(label or "", label) for sample, label in changes.items()}


def _notes_of_slips(changes: Wanted, before: Mapping[int, str]) -> list[str]:
    """A new class of one sample, whose name is a letter or so from that of a larger one."""
    added = Counter(filter(None, changes.values()))
    if not (singles := [name for name, count in added.items() if count == 1]):
        return []
    counts = Counter(before.values())
    new = [name for name in singles if name not in counts and not any(map(str.isdigit, name))]
    common = [name for name, count in (counts + added).items() if count > 1]
    pairs = ((name, get_close_matches(name, common, 1, 0.8)) for name in new[:MAX_SLIPS])
    return [
        f"{name!r} is a new class, of one sample. If {like[0]!r} was meant, correct it." for name, like in pairs if like
    ]


def _has_label(copy: LabelsCopy, sample: int) -> bool:
    return any(copy.rows[name].label for name in copy.names_of.get(sample, ()))
