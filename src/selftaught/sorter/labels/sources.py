"""Where a run's labels come from: one labels file, several, or DATA's own folders or column."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from selftaught.base.errors import InputError, MissingFile, first_few
from selftaught.data.files.folders import is_folder_or_zip
from selftaught.data.labels.editing import EDITABLE_ENDINGS
from selftaught.data.labels.own import own_labels
from selftaught.data.labels.reading import JUNK, plain_form
from selftaught.sorter.labels.copies import Edit
from selftaught.sorter.labels.merging import FROM_FILE, LabelFiles
from selftaught.sorter.labels.versions import Versions
from selftaught.storage.ledger import LABEL, OWN_LABEL, SAMPLE, SECOND_LOOK, SETTING

FROM_DATA, SET_ASIDE = "data", "set aside"
BORNE = (FROM_FILE, FROM_DATA, SET_ASIDE)  # such labels count only while the run is given that file or DATA


class LabelSources:
    def __init__(self, files: LabelFiles) -> None:
        self.files, self.tracker, self.ledger, self.settings = files, files.tracker, files.ledger, files.settings

    def settle(self) -> None:
        """Choose them, and take in what was edited in them since the run was last open."""
        settings, remembered = self.settings, self._remembered_path()
        if len(settings.labels_files) > 1:
            return self._settle_several()
        were_own_used = self.ledger[SETTING].get("uses own labels")
        turns_to_own = not were_own_used and self._fit_turns_to_own_labels()
        path = settings.labels or (None if turns_to_own else self._usual_path(remembered))
        has_file = path is not None and path.is_file() and path.stat().st_size > 0
        missing = self.files.copy_at(path) if path is not None and not path.exists() else None
        is_lost = missing is not None and missing.versions and missing.is_editable
        if path is not None and not (has_file or is_lost or settings.is_interactive):
            raise InputError(f"{path} is empty.") if path.exists() else MissingFile(f"{path} does not exist.")
        if remembered is not None and not (has_file or turns_to_own or self.tracker.is_other_pile):
            self.files.merge_edit(self.files.copy_at(remembered).read(), FROM_FILE)

        self.files.main = main = self.files.copy_at(path) if path else None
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
        amends_own = bool(were_own_used) and is_other_file and self._amends_own_labels(edit.after)
        uses_own = turns_to_own or amends_own or (bool(were_own_used) and not is_other_file)
        if uses_own:
            self._merge_own_labels(turns_to_own)
        if is_switch:
            self._switch((self._merged_own_labels() if amends_own else {}) | edit.after, path)
        self.files.merge_edit(edit, FROM_FILE, is_switch)
        chosen = {"labels file": main and main.versions.place, "uses own labels": uses_own}
        chosen |= {"merged files": None} if is_switch else {}
        self.ledger.record("settings", {SETTING: chosen})
        self.files.pull_audits()

    def _settle_several(self) -> None:
        """None of them is written to. The run's own file holds what they come to, and takes a person's last word."""
        ledger, own = self.ledger, self.settings.folder / "labels.csv"
        self.files.main = main = self.files.copy_at(own)
        paths = [path for path in self.settings.labels_files if self.files.copy_at(path) is not main]
        if missing := [path for path in paths if not (path.is_file() and path.stat().st_size)]:
            raise MissingFile(f"{missing[0]} does not exist, or is empty.")
        before = _votes(Versions(ledger, one).latest().labels for one in ledger[SETTING].get("merged files", ()))
        said = [self.files.copy_at(path).read().after for path in paths]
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
        self.files.merge_edit(edit, FROM_FILE)
        ledger.record(FROM_FILE, {SECOND_LOOK: disputes})
        self.files.merge_edit(main.read(), FROM_FILE)
        places = [self.files.copy_at(path).versions.place for path in paths]
        chosen = {"labels file": main.versions.place, "uses own labels": False, "merged files": places}
        ledger.record("settings", {SETTING: chosen})
        self._note_disputes(after, own)
        self.files.pull_audits()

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
        self.files.notes.append(note)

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

    def _amends_own_labels(self, labels: dict[int, str]) -> bool:
        """Whether a file mostly corrects or adds to them. A few of the same, or other classes, take their place."""
        own = {sample: plain_form(label) for sample, label in self._merged_own_labels().items()}
        classes, said = {*own.values(), plain_form(JUNK)}, {one: plain_form(label) for one, label in labels.items()}
        return 2 * sum(label in classes and label != own.get(one) for one, label in said.items()) > len(said)

    def _merged_own_labels(self) -> dict[int, str]:
        return {one: label for one, label in self.ledger[OWN_LABEL].items() if one in self.tracker.row_of}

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
        edit = Edit(self._merged_own_labels(), dict(zip(self.tracker.samples_at(own), own.values())))
        if is_switch:
            if n_others := sum(self.ledger[LABEL].get(one, label) != label for one, label in edit.after.items()):
                self.files.notes.append(
                    f"Without --labels, DATA's own labels count, and {n_others:,} differ from the last file's. "
                    "To keep those, give that file again."
                )
            self._switch(edit.after, self.tracker.dataset.title, FROM_DATA)
        self.files.merge_edit(edit, FROM_DATA, is_switch)
        self.ledger.record(FROM_DATA, {OWN_LABEL: edit.changes})

    def _without_batch_folders(self, own: dict[int, str], is_switch: bool) -> dict[int, str]:
        """In a pile that began loose, a later folder such as `week-2` names a class only if there is such a class."""
        known, names = self.ledger[SETTING], set(own.values())
        if not is_folder_or_zip(self.tracker.dataset.path):
            return own
        told = known.get("batch folders", False if own else [])  # False for a pile that came in class folders
        if told is False or (len(names) > 1 and (is_switch or not self.ledger[LABEL])):
            self.ledger.record("settings", {SETTING: {"batch folders": False}})
            return own
        classes = {*map(plain_form, [*self.ledger[LABEL].values(), *(known.get("classes") or ())])}
        batches = {name for name in names if name in told or plain_form(name) not in classes}
        if new := sorted(batches - set(told)):
            self.files.notes.append(
                f"New folders that name no class of this pile count as unlabelled: {first_few(new)}."
            )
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
            self.files.notes.append(
                f"{title} lacks {len(lacking):,} labels that the run had from another file or from DATA. They are left "
                "out until it is given those again."
            )


def _votes(files: Iterable[Mapping[int, str]]) -> dict[int, Counter[str]]:
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for labels in files:
        for sample, label in labels.items():
            votes[sample][label] += 1
    return dict(votes)
