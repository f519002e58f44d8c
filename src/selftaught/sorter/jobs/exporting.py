"""`export`: the samples with their labels, and those that need review set apart."""

import re
import warnings
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError, first_few
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.export.folder import CERTIFICATE, METADATA, ExportFolder, Maker, Manifest, read_manifest
from selftaught.data.export.originals import Originals, SeparateFiles, SharedFile
from selftaught.data.export.safe_names import MAX_BYTES, folder_names, room_in
from selftaught.data.export.tables import check_format
from selftaught.data.files.cells import write_csv
from selftaught.data.labels.reading import JUNK
from selftaught.data.predictions import Predictions
from selftaught.proof.record import Outcome
from selftaught.sorter.goal_record import GoalRecord, with_held
from selftaught.sorter.jobs.certificates import Statement, audit_statement, goal_statement, write_statement
from selftaught.sorter.jobs.splitting import choose_test
from selftaught.sorter.jobs.table_files import Labelled, check_table_output, find_empty, is_table_file, write_labelled
from selftaught.sorter.labels.judgements import Judgements, drawn_for_others, has_other_answers, read_record
from selftaught.sorter.run import Run
from selftaught.sorter.settings import relative_path
from selftaught.storage.ledger import AUDIT, SETTING, Ledger
from selftaught.storage.safe_writes import replacing

# Of folders beside the export, since loaders take any folder inside it for a class.
REVIEW_ENDING, KEPT_ENDING = "-review", "-kept"
SPLITS = ("train", "test")
# Where any name has one, Hugging Face's loaders take it for a split's, and drop all other files. They mind the case.
SPLIT_WORD = re.compile(r"(?<![^-._ 0-9])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)(?![^-._ 0-9])")


class Exported(NamedTuple):
    n_by_people: int
    n_by_model: int
    n_for_review: int
    review_folder: Path  # or the table's file, which keeps those rows
    remarks: list[str]  # the certificate, in words


class Wanted(NamedTuple):
    certified: bool = False
    min_confidence: float | None = None
    link: bool = False
    test_share: float | None = None


def export_run(judgements: Judgements, run: Run, target: Path, wanted: Wanted) -> Exported:
    """To a folder, or to a table's file if that is how its name ends."""
    if wanted.certified and wanted.min_confidence is not None:
        raise InputError("Give --certified or --min-confidence, not both.")
    settings, dataset, outcome = judgements.files.settings, judgements.tracker.dataset, run.outcome
    _check_target(target, dataset.path, wanted.link)
    with judgements.lock:
        everything, threshold, statement = _settle(judgements, run, wanted)
    if settings.is_interactive and dataset.path is not None:  # its files may have changed since they were opened
        dataset = run.read(settings.source.with_options(labels=()))
        everything = everything._replace(place=_places(outcome, dataset))
    if n_new := len(dataset) - len(outcome.ids):
        mend = "To take them in, open the run in the app, or use selftaught finish."
        warnings.warn(f"Samples left out, since they came after the fit: {n_new:,}. {mend}", stacklevel=2)

    is_guess, is_junk = everything.status == "predicted", everything.label == JUNK
    is_empty = is_guess & find_empty(dataset)[everything.place]
    everything.confidence[is_empty], everything.flag[is_empty] = np.nan, "empty"
    is_held = (is_guess & ~(everything.confidence >= threshold) & (threshold > 0)) | is_junk
    is_held |= is_empty & wanted.certified
    if wanted.test_share is not None:
        everything.split[~is_held] = _splits(dataset, run, everything.take(~is_held), wanted.test_share)
    if is_table_file(target):
        write_labelled(target, dataset, everything, is_held, run.hidden)
        _write_beside(target, statement, dataset.hidden_at(target))
    else:
        _write_folders(judgements.ledger, run, dataset, target, everything, is_held, statement, wanted)
    is_search = judgements.ledger[SETTING].get("find")  # its rare finds are always unlike their neighbours
    if not is_search and (n_suspect := int((everything.flag == "suspect").sum())):
        warnings.warn(
            f"Your labels that look wrong, and went out as they are, flagged as suspect: {n_suspect:,}. "
            "The app goes through them.",
            stacklevel=2,
        )
    counts = (int(chosen.sum()) for chosen in (~is_guess & ~is_held, is_guess & ~is_held, is_held))
    review = target if is_table_file(target) else _beside(target, REVIEW_ENDING)
    return Exported(next(counts), next(counts), next(counts), review, statement["summary"] if statement else [])


def certificate_of(target: Path, is_split: bool) -> Path:
    if is_table_file(target):
        return target.with_name(f"{target.name}.{CERTIFICATE}")
    return target / SPLITS[0] / CERTIFICATE if is_split else target / CERTIFICATE


def _check_target(target: Path, data: Path | None, link: bool) -> None:
    check_format(target)
    if is_table_file(target):
        check_table_output(target, data)
        if link:
            raise InputError(f"{target} is a table, and holds no links. Leave out --link, or give a folder.")
    elif data is not None:
        for folder in target, _beside(target, REVIEW_ENDING), _beside(target, KEPT_ENDING):
            _check_apart(folder, data)


def _settle(judgements: Judgements, run: Run, wanted: Wanted) -> tuple[Labelled, float, Statement | None]:
    """Every sample's label, the confidence that a guess needs, and what is proven of those that have it."""
    places = _places(run.outcome, judgements.tracker.dataset)
    statement = None if wanted.min_confidence else goal_statement(judgements, run, places)
    threshold, held = wanted.min_confidence or 0.0, GoalRecord(judgements).held_guesses()
    if wanted.certified and statement and statement["is_proven"]:
        threshold = 0.0 if statement["find"] is None else np.inf  # a search proves nothing of the guesses
    elif wanted.certified:
        threshold = _certified_threshold(judgements.ledger, run.outcome, statement)
        statement, held = audit_statement(judgements, run.outcome, places), {}
    delivered = with_held(run.predictions(), {row: held[one] for row, one in enumerate(places.tolist()) if one in held})
    return _labelled(Outcome.of(run.metadata.pile, delivered), delivered, judgements, places), threshold, statement


def _splits(dataset: Dataset, run: Run, part: Labelled, share: float) -> Array:
    is_test = choose_test(dataset.samples, run.model, part.place, part.label, share)
    if len(is_test) and abs(is_test.mean() - share) > share / 4:
        warnings.warn(
            f"The test set has {is_test.mean():.0%} of the samples, since classes are small, or near-copies and "
            "recordings are kept on one side.",
            stacklevel=2,
        )
    return np.array(SPLITS, object)[is_test.astype(int)]


def _write_beside(target: Path, statement: Statement | None, hidden: int) -> None:
    """The last export's certificate must not seem to be this one's."""
    path = certificate_of(target, False)
    if statement is None:
        return path.unlink(missing_ok=True)
    with replacing(path, hidden=hidden) as (draft,):
        write_statement(draft, statement)


def _write_folders(
    ledger: Ledger,
    run: Run,
    dataset: Dataset,
    folder: Path,
    everything: Labelled,
    is_held: Array,
    statement: Statement | None,
    wanted: Wanted,
) -> None:
    originals = dataset.originals(wanted.link)
    _warn_of_omissions(dataset, originals, wanted.link)
    room = room_in(_beside(folder, REVIEW_ENDING))
    folders = folder_names(everything.label.tolist(), room // 2) if isinstance(originals, SeparateFiles) else {}
    if (room := room - max(map(len, folders.values()), default=0)) < MAX_BYTES:
        originals.shorten_names(room)
    folders = {label: _unlike_a_split(name) for label, name in folders.items()}
    parts = {folder: ~is_held & (everything.split == ""), _beside(folder, REVIEW_ENDING): is_held}
    parts |= {
        folder / name: everything.split == name
        for name in SPLITS
        if wanted.test_share is not None or read_manifest(folder / name)  # the last export's must go
    }
    exports = []
    for target, chosen in parts.items():
        files, manifest = _plan(dataset, originals, everything.take(chosen), folders)
        if statement is not None and chosen is not is_held and files:
            files[CERTIFICATE] = partial(write_statement, statement=statement)
        manifest.run = [ledger[SETTING]["id"], relative_path(run.folder, target)]
        exports.append(ExportFolder(target, files, manifest, dataset.hidden_at(target)))
    _write(exports, set(dataset.keys.tolist()), originals, _beside(folder, KEPT_ENDING))
    _warn_of_surprises(exports, folders)


def _write(exports: list[ExportFolder], keys: set[int], originals: Originals, refuge: Path) -> None:
    """No folder loses its last export until all the new ones are ready."""
    for export in exports:
        export.check_is_of_this_run()
        if export.own and (inside := next((one for one in originals.places() if export.holds(one)), None)):
            raise InputError(f"{inside} is part of the data, and lies in {export.path}. Give another folder.")
    if (held := set().union(*(export.held_keys() for export in exports))) and held.isdisjoint(keys):
        raise InputError(f"{exports[0].path} holds the export of another pile. Give this one a folder of its own.")
    if refuge.is_file() and any(export.own for export in exports):
        raise InputError(f"{refuge} is in the way of the folder for an earlier export's files. Move it away.")
    with ExitStack() as stack:
        for export in exports:
            stack.enter_context(export.drafting())
        marks = {mark for export in exports for mark in export.marks()} if any(one.own for one in exports) else set()
        for export in exports:
            export.clear_out(keys | set(originals.column_keys()), marks, refuge)


def _beside(folder: Path, ending: str) -> Path:
    named = folder if folder.name not in ("", "..") else folder.resolve()
    if not named.name:
        raise InputError(f"-o {folder}: give the export a folder of its own.")
    return named.with_name(named.name + ending)


def _unlike_a_split(name: str) -> str:
    """
    >>> _unlike_a_split("test_1.jpg"), _unlike_a_split("train"), _unlike_a_split("latest.jpg")
    ('Test_1.jpg', 'Train', 'latest.jpg')
    """
    return SPLIT_WORD.sub(lambda word: word[0].capitalize(), name)


def _check_apart(folder: Path, data_path: Path) -> None:
    folder_place, data_place = folder.resolve(), data_path.resolve()
    if folder_place.is_relative_to(data_place):
        raise InputError(f"{folder} would be part of the data, {data_path}. Give a folder outside it.")
    if data_place.is_relative_to(folder_place):
        raise InputError(f"{folder} holds the data, {data_path}. Give the export a folder of its own.")


def _certified_threshold(ledger: Ledger, outcome: Outcome, statement: Statement | None) -> float:
    fields, record = ledger[AUDIT].get(outcome.fingerprint), read_record(ledger, outcome.fingerprint)
    if fields and has_other_answers(ledger, fields):
        raise InputError("The audit's answers have changed since it was evaluated. Evaluate it again.")
    if record.result and record.result.certified:
        return record.result.certified["min_confidence"]
    if statement is not None:
        raise InputError(f"The goal is not proven yet. {statement['summary'][0]} Go on with selftaught finish.")
    if record.result:
        reason = record.result.verdict[0]
        raise InputError(f"This run has no certificate. {reason} Leave out --certified, or use --min-confidence.")
    if drawn_for_others(ledger, outcome.fingerprint) and not record.drawn_ids():
        why = "The predictions have changed since the last audit, so this run has no certificate."
    else:
        why = "This run has no certificate yet."
    raise InputError(
        f"{why} Run selftaught finish; or label a sample from selftaught audit, and pass it to selftaught evaluate."
    )


def _places(outcome: Outcome, dataset: Dataset) -> Array:
    places = outcome.places_in(dataset)
    if len(lost := np.flatnonzero(places < 0)):
        raise InputError(
            f"{dataset.title} has changed since the fit: {len(lost):,} samples differ or have gone, such as "
            f"{outcome.ids[lost[0]]!r}. Put them back, or fit again. The app and a Sorter do so when they are opened."
        )
    return places


def _labelled(outcome: Outcome, predictions: Predictions, judgements: Judgements, places: Array) -> Labelled:
    """A person's label takes the place of the model's, which can only make a certified set more right."""
    labels, confidence = outcome.label.astype(object), outcome.confidence.copy()
    status, said = np.full(len(labels), "predicted", object), judgements.said
    guesses = np.where(outcome.is_given, np.where(predictions.suspect, predictions.runner_up, ""), labels)
    flags, doubted = np.where(predictions.unsure, "unsure", "").astype(object), set(judgements.second_looks)
    for row, place in enumerate(places.tolist()):
        if place in said:
            is_answer, is_as_fitted = judgements.answers.get(place) == said[place], said[place] == labels[row]
            is_contradicted = predictions.suspect[row] and judgements.is_suspect(place, labels[row])
            confidence[row] = confidence[row] if is_as_fitted else np.nan  # or it is of another label
            labels[row], status[row] = said[place], "audited" if is_answer else "labeled"
            flags[row] = "suspect" if place in doubted or is_contradicted else ""
        elif outcome.is_given[row]:  # taken back since the fit, so the model only repeats it
            confidence[row], guesses[row] = np.nan, labels[row]
    return Labelled(places, labels, status, confidence, flags, guesses, np.full(len(labels), "", object))


def _plan(
    dataset: Dataset, originals: Originals, part: Labelled, folders: dict[str, str]
) -> tuple[dict[str, Maker], Manifest]:
    labels, rows, files = part.label.tolist(), part.place.tolist(), dict[str, Maker]()
    manifest = Manifest({}, {name: label for label, name in folders.items()}, int((part.status == "predicted").sum()))
    if not rows:
        return files, manifest
    beside: dict[str, list[str]] = {}
    if isinstance(originals, SeparateFiles):
        key = "file_name"
        names = [f"{folders[label]}/{_unlike_a_split(originals.names[row])}" for row, label in zip(rows, labels)]
        for row, label, name in zip(rows, labels, names):
            files |= {f"{folders[label]}/{_unlike_a_split(own)}": one for own, one in originals.makers(row).items()}
            manifest.keys[name] = [int(dataset.keys[row])]
        if (exact := originals.exact) is not None:
            files[exact.name] = partial(exact.write, part.place, labels)
            manifest.keys[exact.name] = dataset.keys[part.place].tolist()
    else:
        assert isinstance(originals, SharedFile)
        key, names = "id", [dataset.ids[row] for row in rows]
        places_in, beside = defaultdict(list), originals.columns(part.place)
        for place, row in enumerate(rows):
            places_in[originals.name_of(row)].append(place)
        for name, places in places_in.items():
            files[name] = partial(originals.write, part.place[places], part.label[places].tolist())
            manifest.keys[name] = dataset.keys[part.place[places]].tolist() + originals.column_keys()
    ids = map(str, range(len(rows))) if any(name.endswith(".npz") for name in files) and key == "id" else names
    manifest.guesses = {name: label for name, label, by in zip(ids, labels, part.status) if by == "predicted"}
    confidences = ["" if np.isnan(share) else f"{share:.4f}" for share in part.confidence.tolist()]
    columns = {key: names, "label": labels, "status": part.status.tolist(), "confidence": confidences} | beside
    if "suspect" in part.flag:
        columns["suspect"] = np.where(part.flag == "suspect", "true", "false").tolist()
    files[METADATA] = partial(write_csv, header=list(columns), columns=columns.values())
    return files, manifest


def _warn_of_omissions(dataset: Dataset, originals: Originals, link: bool) -> None:
    if dataset.unreadable and (lost := dataset.unreadable.keys() - originals.companions()):
        warnings.warn(f"Files left out, since they cannot be read: {len(lost):,}.", stacklevel=2)
    if link and dataset.path is not None and not any(originals.places()):
        warnings.warn(
            f"Only a folder's files can be linked, so the samples of {dataset.path} are copied.", stacklevel=2
        )


def _warn_of_surprises(exports: list[ExportFolder], folders: dict[str, str]) -> None:
    export = next((one for one in exports if one.files and not one.path.name.endswith(REVIEW_ENDING)), exports[0])
    if kept := [str(place) for one in exports for place in one.kept]:
        warnings.warn(
            f"Files of an earlier export that are set aside, since DATA no longer holds what they do ({len(kept):,}): "
            f"{first_few(kept)}.",
            stacklevel=2,
        )
    if renamed := [f"{label!r} in {name!r}" for label, name in folders.items() if label != name]:
        warnings.warn(f"Some classes' folders needed safer names: {first_few(renamed)}.", stacklevel=2)
    if strangers := export.strangers():
        message = f"{export.path} also holds files that this export did not write: {first_few(strangers)}."
        warnings.warn(f"{message} Loaders may take them for part of it.", stacklevel=2)
