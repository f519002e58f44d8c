"""`export`: the samples with their labels, and those that need review in a folder of their own."""

import re
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError, first_few
from selftaught.base.rows import Array
from selftaught.io.audit_record import AuditRecord, read_record
from selftaught.io.cells import write_csv
from selftaught.io.contents import Contents
from selftaught.io.export_folder import ExportFolder, Maker
from selftaught.io.labels import JUNK
from selftaught.io.originals import SeparateFiles, SharedFile, open_originals
from selftaught.io.safe_names import folder_names
from selftaught.workflow.outcome import Outcome, locate_data
from selftaught.workflow.run import Run

METADATA = "metadata.csv"
REVIEW_ENDING = "-review"  # a folder beside the export, since loaders take any folder inside it for a class
SPLIT_WORD = re.compile(r"(^|[-._ 0-9/])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)[-._ 0-9/]")


class Exported(NamedTuple):
    n_by_people: int
    n_by_model: int
    n_for_review: int
    review_folder: Path
    remarks: list[str]


class Labelled(NamedTuple):
    """One entry in each field for every sample to write."""

    place: Array  # its row in DATA as it is now
    id: Array
    label: Array
    status: Array
    confidence: Array

    def take(self, chosen: Array) -> "Labelled":
        return Labelled(*(values[chosen] for values in self))


def export_run(
    run: Run,
    folder: Path,
    data_path: Path | None,
    *,
    certified: bool,
    min_confidence: float | None,
    link: bool,
) -> Exported:
    if certified and min_confidence is not None:
        raise InputError("Give --certified or --min-confidence, not both.")
    options = locate_data(run, data_path, "export")
    review_folder = _review_folder(folder)
    for target in folder, review_folder:
        _check_apart(target, options.path)
    outcome = Outcome.of_run(run)
    record = read_record(run.folder).about(outcome.fingerprint)
    threshold, remarks = _certified_threshold(record) if certified else (min_confidence or 0.0, [])

    contents = run.read(options)
    everything = _labelled(outcome, record, _places(outcome, contents, options.path))
    is_guess = everything.status == "predicted"
    is_doubtful = (is_guess & (everything.confidence < threshold)) | (everything.label == JUNK)
    originals = open_originals(options.path, options.exclude, contents.ids, link)
    folders = folder_names(everything.label.tolist()) if isinstance(originals, SeparateFiles) else {}
    main = _plan(folder, originals, everything.take(~is_doubtful), folders)
    review = _plan(review_folder, originals, everything.take(is_doubtful), folders)
    with main.filling(), review.filling():
        pass  # neither replaces its predecessor until both are ready

    _warn_of_surprises(main, folders)
    n_by_model = int((is_guess & ~is_doubtful).sum())
    return Exported(int((~is_guess & ~is_doubtful).sum()), n_by_model, int(is_doubtful.sum()), review_folder, remarks)


def _review_folder(folder: Path) -> Path:
    named = folder if folder.name not in ("", "..") else folder.resolve()
    if not named.name:
        raise InputError(f"-o {folder}: give the export a folder of its own.")
    return named.with_name(named.name + REVIEW_ENDING)


def _check_apart(folder: Path, data_path: Path) -> None:
    folder_place, data_place = folder.resolve(), data_path.resolve()
    if folder_place.is_relative_to(data_place):
        raise InputError(f"{folder} would be part of the data, {data_path}. Give a folder outside it.")
    if data_place.is_relative_to(folder_place):
        raise InputError(f"{folder} holds the data, {data_path}. Give the export a folder of its own.")


def _certified_threshold(record: AuditRecord) -> tuple[float, list[str]]:
    if record.result and record.result.certified:
        return record.result.certified["min_confidence"], record.result.verdict
    if record.result:
        reason = record.result.verdict[0]
        raise InputError(f"This run has no certificate. {reason} Leave out --certified, or use --min-confidence.")
    if record.voided and not record.drawn_ids():
        why = "The predictions have changed since the last audit, so this run has no certificate."
    else:
        why = "This run has no certificate yet."
    raise InputError(f"{why} Label a sample from selftaught audit, and pass it to selftaught evaluate.")


def _places(outcome: Outcome, contents: Contents, path: Path) -> Array:
    places = outcome.places_in(contents)
    if len(lost := np.flatnonzero(places < 0)):
        raise InputError(
            f"{path} has changed since the fit: {len(lost):,} samples differ or have gone, such as "
            f"{outcome.ids[lost[0]]!r}. Put them back, or fit again. The app does so when it starts."
        )
    if n_new := len(contents.ids) - len(places):
        warnings.warn(f"Samples left out, since they came after the fit: {n_new:,}.", stacklevel=2)
    if contents.unreadable:
        warnings.warn(f"Files left out, since they cannot be read: {len(contents.unreadable):,}.", stacklevel=2)
    return places


def _labelled(outcome: Outcome, record: AuditRecord, places: Array) -> Labelled:
    """A person's label takes the place of the model's, which can only make a certified set more right."""
    labels = outcome.label.astype(object)
    status = np.where(outcome.is_given, "labeled", "predicted").astype(object)
    confidence = outcome.confidence.copy()
    for name, answer in (record.answers | record.later_labels).items():
        row = outcome.row_of[name]
        if answer != labels[row]:
            confidence[row] = np.nan  # the model's figure was for another label
        labels[row], status[row] = answer, "labeled" if name in record.later_labels else "audited"
    return Labelled(places, np.array(outcome.ids, object), labels, status, confidence)


def _plan(folder: Path, originals: SeparateFiles | SharedFile, part: Labelled, folders: dict[str, str]) -> ExportFolder:
    labels, files = part.label.tolist(), dict[str, Maker]()
    if isinstance(originals, SeparateFiles):
        key, names = "file_name", [f"{folders[label]}/{originals.names[row]}" for row, label in zip(part.place, labels)]
        files |= {name: originals.maker(row) for name, row in zip(names, part.place)}
    else:
        key, names = "id", part.id.tolist()
        files[originals.name] = partial(originals.write, part.place, labels)
    confidences = ["" if np.isnan(share) else f"{share:.4f}" for share in part.confidence.tolist()]
    columns = names, labels, part.status.tolist(), confidences
    files[METADATA] = partial(write_csv, header=(key, "label", "status", "confidence"), columns=columns)
    classes = {name: label for label, name in folders.items()}
    return ExportFolder(folder, files if labels else {}, classes, int((part.status == "predicted").sum()))


def _warn_of_surprises(export: ExportFolder, folders: dict[str, str]) -> None:
    if renamed := [f"{label!r} in {name!r}" for label, name in folders.items() if label != name]:
        warnings.warn(f"Some classes' folders needed safer names: {first_few(renamed)}.", stacklevel=2)
    if strangers := export.strangers():
        message = f"{export.path} also holds files that this export did not write: {first_few(strangers)}."
        warnings.warn(f"{message} Loaders may take them for part of it.", stacklevel=2)
    if like_splits := list(filter(SPLIT_WORD.search, export.files)):
        warnings.warn(
            f"Hugging Face takes a name such as {like_splits[0]!r} for that of a split. To load every file, "
            f"pass data_files='{export.path.as_posix()}/**' rather than data_dir.",
            stacklevel=2,
        )
