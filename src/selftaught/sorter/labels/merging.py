"""Merging three ways: the ledger, and what was edited in the labels file, in audits' files and in DATA's own labels."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from selftaught.base.errors import InputError, MissingFile, first_few
from selftaught.data.labels.editing import EDITABLE_ENDINGS, SavedMeanwhile
from selftaught.data.labels.own import own_labels
from selftaught.data.labels.reading import is_as_excel_saves, plain_form
from selftaught.sorter.labels.copies import Edit, LabelsCopy
from selftaught.sorter.labels.tracking import Tracker
from selftaught.sorter.labels.versions import Versions
from selftaught.sorter.settings import Settings
from selftaught.storage.ledger import ANSWER, AUDIT, LABEL, OWN_LABEL, SAMPLE, SECOND_LOOK, SETTING, Ledger
from selftaught.storage.lock import holding_file
from selftaught.storage.safe_writes import remove_abandoned

# The sources of labels that come with a file or with DATA, and that count only while the run is given that one.
FROM_FILE, FROM_DATA, SET_ASIDE = BORNE = ("file", "data", "set aside")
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
        self._notes: list[str] = []

    @property
    def trouble(self) -> str | None:
        """Why some file cannot be read or written at present."""
        if self.tracker.is_outdated:
            return f"{self.tracker.dataset.title} has been opened again since it changed. Start again here too."
        return next(iter(self._troubles.values()), None)

    def open(self) -> None:
        """Settle where labels come from, and take in what was edited since the run was last open."""
        settings, remembered = self.settings, self._remembered_path()
        if len(settings.labels_files) > 1:
            return self._open_several()
        were_own_used = self.ledger[SETTING].get("uses own labels")
        turns_to_own = not were_own_used and self._fit_turns_to_own_labels()
        path = settings.labels or (None if turns_to_own else self._usual_path(remembered))
        has_file = path is not None and path.is_file() and path.stat().st_size > 0
        is_lost = (
            path is not None and not path.exists() and self.copy_at(path).versions and self.copy_at(path).is_editable
        )
        if path is not None and not (has_file or is_lost or settings.is_interactive):
            raise InputError(f"{path} is empty.") if path.exists() else MissingFile(f"{path} does not exist.")
        if remembered is not None and not (has_file or turns_to_own or self.tracker.is_other_pile):
            self._merge_edit(self.copy_at(remembered).read(), FROM_FILE)

        self.main = main = self.copy_at(path) if path else None
        is_known = (
            main is not None and bool(main.versions) and main.versions.place == self.ledger[SETTING].get("labels file")
        )
        edit = main.read() if main else Edit({}, {})
        is_switch = main is not None and has_file and not is_known and not main.stems_from_kin
        is_other_file = (
            is_switch and main is not None and main.versions.place != self.ledger[SETTING].get("labels file")
        )
        if were_own_used is None and not has_file:
            turns_to_own = turns_to_own or self._began_with_own_labels()
        uses_own = turns_to_own or (bool(were_own_used) and not is_other_file)
        if uses_own:
            self._merge_own_labels(turns_to_own)
        if is_switch:
            self._switch(edit.after, path)
        self._merge_edit(edit, FROM_FILE, is_switch)
        chosen = {"labels file": main and main.versions.place, "uses own labels": uses_own}
        chosen |= {"merged files": None} if is_switch else {}
        self.ledger.record("settings", {SETTING: chosen})
        self._pull(self._audit_copies())

    def tell_news(self) -> None:
        notes, self._notes = self._notes, []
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

    def pull(self) -> None:
        self._pull([self.main, *self._audit_copies()] if self.main else self._audit_copies())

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

    def _open_several(self) -> None:
        """None of them is written to. The run's own file holds what they come to, and takes a person's last word."""
        ledger, own = self.ledger, self.settings.folder / "labels.csv"
        self.main = main = self.copy_at(own)
        paths = [path for path in self.settings.labels_files if self.copy_at(path) is not main]
        if missing := [path for path in paths if not (path.is_file() and path.stat().st_size)]:
            raise MissingFile(f"{missing[0]} does not exist, or is empty.")
        before = _votes(Versions(ledger, one).latest().labels for one in ledger[SETTING].get("merged files", ()))
        said = [self.copy_at(path).read().after for path in paths]
        spelled = {plain_form(label): label for labels in reversed(said) for label in labels.values()}
        after = _votes({sample: spelled[plain_form(label)] for sample, label in labels.items()} for labels in said)
        edit = Edit(*({sample: votes.most_common(1)[0][0] for sample, votes in one.items()} for one in (before, after)))
        if not before and not own.exists():
            self._switch(edit.after, " with ".join(map(str, paths)))
        disputes: dict[int, str | None] = {}
        for sample in (one for one, votes in after.items() if len(votes) > 1 or len(before.get(one, ())) > 1):
            label = ledger[LABEL].get(sample)
            is_settled = label and (ledger.source_of(sample) not in BORNE or label != edit.before.get(sample, label))
            if after[sample] == before.get(sample) or (is_settled and len(after[sample]) > 1):
                edit.before[sample] = edit.after[sample]  # no news, whatever the files' order
            else:
                disputes[sample] = "disputed" if len(after[sample]) > 1 else None
        self._merge_edit(edit, FROM_FILE)
        ledger.record(FROM_FILE, {SECOND_LOOK: disputes})
        self._merge_edit(main.read(), FROM_FILE)
        places = [self.copy_at(path).versions.place for path in paths]
        chosen = {"labels file": main.versions.place, "uses own labels": False, "merged files": places}
        ledger.record("settings", {SETTING: chosen})
        self._note_disputes(after, own)
        self._pull(self._audit_copies())

    def _note_disputes(self, votes: dict[int, Counter[str]], own: Path) -> None:
        shared, disputed = (
            [one for one in votes if votes[one].total() > 1],
            [one for one in votes if len(votes[one]) > 1],
        )
        if not disputed:
            return
        note = (
            f"The labels files disagree on {len(disputed):,} of the {len(shared):,} samples that several of them "
            f"label ({len(disputed) / len(shared):.0%})."
        )
        unsettled = (one for one in disputed if one in self.ledger[SECOND_LOOK])
        if names := [f"{self.ledger[SAMPLE][one][0]!r} ({' or '.join(votes[one])})" for one in unsettled]:
            note += (
                f" These have the commonest label, or the first file's, and are suspect: {first_few(names)}. Settle "
                f"them in the app or a Sorter, which ask about them, or in {own}."
            )
        self._notes.append(note)

    def _remembered_path(self) -> Path | None:
        place = self.ledger[SETTING].get("labels file")
        path = None if place is None else self.settings.path_at(place)
        return path if path is not None and path.is_file() and path.stat().st_size else None

    def _usual_path(self, remembered: Path | None) -> Path | None:
        """The run's own file, if it can serve: a person at work needs one that can be written."""
        if not self.settings.is_interactive:
            return None if self.tracker.is_other_pile else remembered
        return (
            remembered if remembered and remembered.suffix.lower() in EDITABLE_ENDINGS else self.settings.usual_labels
        )

    def _fit_turns_to_own_labels(self) -> bool:
        """`fit` without a file takes DATA's labels, if it has any, unless the run holds a person's work."""
        settings = self.settings
        if settings.labels or settings.fitted or settings.is_interactive:
            return False
        present = (sample for sample in self.ledger[LABEL] if sample in self.tracker.row_of)
        is_all_borne = all(self.ledger.source_of(sample) in BORNE for sample in present)
        return is_all_borne and len(set(self._own_labels_if_any().values())) > 1

    def _began_with_own_labels(self) -> bool:
        """A new run does. One from before there was a ledger does not say, but its labels tell."""
        labels, own = self.ledger[LABEL], self._own_labels_if_any() if self.ledger[LABEL] else {}
        n_own = sum(own.get(self.tracker.row_of.get(sample, -1)) == label for sample, label in labels.items())
        return 2 * n_own > len(labels) if labels else self.settings.fitted is None

    def _own_labels(self) -> dict[int, str]:
        is_for_proof = self.settings.is_interactive or "goal" in self.ledger[SETTING]
        return own_labels(self.tracker.dataset, is_for_proof=is_for_proof)

    def _own_labels_if_any(self) -> dict[int, str]:
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            return self._own_labels()
        return {}

    def _merge_own_labels(self, is_switch: bool) -> None:
        own = self._own_labels_if_any() if self.settings.fitted else self._own_labels()
        own = self._without_batch_folders(own, is_switch)
        before = {one: label for one, label in self.ledger[OWN_LABEL].items() if one in self.tracker.row_of}
        edit = Edit(before, dict(zip(self.tracker.samples_at(own), own.values())))
        if is_switch:
            self._switch(edit.after, self.tracker.dataset.title, FROM_DATA)
        self._merge_edit(edit, FROM_DATA, is_switch)
        self.ledger.record(FROM_DATA, {OWN_LABEL: edit.changes})

    def _without_batch_folders(self, own: dict[int, str], is_switch: bool) -> dict[int, str]:
        """In a pile that began loose, a later folder such as `week-2` names a class only if there is such a class."""
        path, known, names = self.tracker.dataset.path, self.ledger[SETTING], set(own.values())
        if path is None or not (path.is_dir() or path.suffix.lower() == ".zip"):
            return own
        told = known.get("batch folders", False if own else [])  # False for a pile that came in class folders
        if told is False or (len(names) > 1 and (is_switch or not self.ledger[LABEL])):
            self.ledger.record("settings", {SETTING: {"batch folders": False}})
            return own
        classes = {*map(plain_form, [*self.ledger[LABEL].values(), *(known.get("classes") or ())])}
        batches = {name for name in names if name in told or plain_form(name) not in classes}
        if new := sorted(batches - set(told)):
            self._notes.append(f"New folders that name no class of this pile count as unlabelled: {first_few(new)}.")
        self.ledger.record("settings", {SETTING: {"batch folders": [*told, *new]}})
        return {row: name for row, name in own.items() if name not in batches}

    def _switch(self, labels: dict[int, str], title: object, source: str = FROM_FILE) -> None:
        """A new file takes the place of the last. What a person said in the app, to a Sorter or in an audit stays."""
        is_borne = {
            sample: self.ledger.source_of(sample) in (None, *BORNE) for sample in (*self.ledger[LABEL], *labels)
        }
        lacking = [
            one for one in self.ledger[LABEL] if is_borne[one] and one in self.tracker.row_of and one not in labels
        ]
        self.ledger.record(SET_ASIDE, {LABEL: dict.fromkeys(lacking)})
        self.ledger.record(source, {LABEL: {sample: label for sample, label in labels.items() if is_borne[sample]}})
        if lacking:
            self._notes.append(
                f"{title} lacks {len(lacking):,} labels that the run had from another file or from DATA. They are left "
                "out until it is given those again."
            )

    def _merge_edit(self, edit: Edit, source: str, is_switch: bool = False) -> None:
        """Where both sides changed a label, the file's is the later. A row's deletion never undoes a newer label."""
        labels, changes, disputed = self.ledger[LABEL], {}, []
        for sample, label in _in_known_spellings(self.ledger, edit.changes).items():
            is_disputed = labels.get(sample) not in (None, label, edit.before.get(sample))
            if label is not None or not (is_disputed or is_switch):
                changes[sample] = label
                disputed += [sample] if is_disputed else []
        if disputed:
            names = [f"{self.ledger[SAMPLE][one][0]!r} (was {labels[one]!r})" for one in disputed]
            self._notes.append(
                f"Labels that were changed in two places, and are marked as suspect: {first_few(names)}."
            )
        self._notes += _notes_of_slips(changes, labels)
        looks = {sample: None for sample, label in changes.items() if label != labels.get(sample)}
        self.ledger.record(source, {LABEL: changes, SECOND_LOOK: looks | dict.fromkeys(disputed, "disputed")})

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
            self._merge_edit(edit, FROM_FILE)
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
            self._notes.append(f"{reason} Meanwhile that file is passed over, and labels are kept in the run's ledger.")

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


def _votes(files: Iterable[Mapping[int, str]]) -> dict[int, Counter[str]]:
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for labels in files:
        for sample, label in labels.items():
            votes[sample][label] += 1
    return dict(votes)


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
