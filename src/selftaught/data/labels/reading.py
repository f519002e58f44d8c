"""Labels files: `id,label` tables, and vectors of labels."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError, MissingFile
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array
from selftaught.data.dataset import UNKNOWN, Dataset, Naming, Pile
from selftaught.data.files.arrays import is_array_file, read_label_array
from selftaught.data.files.cells import as_label, read_cells
from selftaught.data.files.grid import Row
from selftaught.data.files.numbers import is_number
from selftaught.data.files.sheet import plain_name
from selftaught.data.labels.cells import check_single, find_fillers, is_disowned
from selftaught.data.labels.header import Header, find_header
from selftaught.data.labels.ids import IdFinder
from selftaught.data.labels.loose_ids import Match, find_doubts

KEY_COLUMN, KEY_CELL = "content_key", re.compile(r"k[0-9a-f]{19}")
PLAIN_NUMBER, SHORT_DATE = re.compile(r"\d+(\.\d+)?"), re.compile(r"\d+[-. ]+[^\W\d]{3,}\.?|[^\W\d]{3}[- ]\d+")
MIN_NUMBERED = 20
JUNK = "(junk)"  # the label of a sample that is set aside: it is no class, and teaches nothing


class GivenLabels(NamedTuple):
    labels: Array  # one for each id: text or None from a table, and as stored from a vector
    n_blank: int = 0  # rows of a table that await a label


class Entry(NamedTuple):
    """A row of a labels file, as typed."""

    line: int
    name: str
    label: str
    key: str = ""  # blank where the row was not written by us


def key_cell(name: str, key: int) -> str:
    """A letter first, so that no spreadsheet takes it for a number. Its end checks the id beside it."""
    return f"k{key:016x}{xxh3_64_intdigest(name.encode()) % 16**3:03x}"


def key_in(cell: str) -> int:
    return int(cell[1:17], 16)


def read_labels(path: Path, dataset: Dataset) -> GivenLabels:
    """What a file says of a dataset, with no run to tell what its ids once meant."""
    if is_array_file(path):
        ids = sorted([*dataset.ids, *dataset.unreadable]) if dataset.unreadable else dataset.ids
        vector = check_label_vector(path, read_label_array(path), len(ids))
        return GivenLabels(vector[[name not in dataset.unreadable for name in ids]])
    entries, _ = read_entries(path, dataset.naming)
    rows = rows_by_key(path, entries, dataset)
    check_ids_are_current(path, entries, rows, dataset)
    rows |= rows_by_id(path, [entry for entry in entries if entry.name not in rows], dataset)
    labels = np.full(len(dataset), None, dtype=object)
    for row, label in agreed_labels(path, entries, {name: row for name, row in rows.items() if row >= 0}).items():
        labels[row] = label
    return GivenLabels(labels, sum(not entry.label for entry in entries))


def read_entries(path: Path, naming: Naming = UNKNOWN) -> tuple[list[Entry], Header]:
    if not path.exists():
        raise MissingFile(f"{path} does not exist.")
    return entries_among(path, read_cells(path, naming.encoding)[0], naming)


def entries_among(path: Path, rows: list[Row], naming: Naming) -> tuple[list[Entry], Header]:
    header, entries = find_header(path, rows, naming.ids, naming.id_column), []
    titles = list(map(plain_name, rows[header.place].cells))
    for line, cells in rows[header.place + 1 :]:
        if any(cells[header.width :]):
            raise InputError(f"{path}, line {line}: more cells than the header has. Quote any text that holds a comma.")
        cells = [*cells, *[""] * header.width]
        key = "" if header.key_column is None else cells[header.key_column]
        if key and not KEY_CELL.fullmatch(key):
            raise InputError(
                f"{path}, line {line}: {key!r} is no {KEY_COLUMN}. In a row of your own, leave that blank."
            )
        label = as_label(cells[header.label_column])
        label = "" if not key and is_disowned(label, dict(zip(titles, cells))) else label
        entries.append(Entry(line, header.id_in(cells), label, key))
    typed = [entry.label for entry in entries if not entry.key]
    fillers = find_fillers(path, typed if 0 < len(naming.ids) <= len(typed) else [*typed, ""])
    entries = [one._replace(label="") if one.label in fillers and not one.key else one for one in entries]
    keys_of = Counter(name for name, _ in {(entry.name, entry.key) for entry in entries if entry.key})
    for place, entry in enumerate(entries):
        if entry.key and keys_of[entry.name] > 1:  # as when Excel rounds long numbers; the keys still tell them apart
            entries[place] = entry._replace(name=f"{entry.name} (line {entry.line})")
    check_twins(path, [(f"line {entry.line}", entry.label) for entry in entries])
    check_single(path, {entry.label: f"line {entry.line}" for entry in reversed(entries) if entry.label})
    return entries, header


def rows_by_key(path: Path, entries: list[Entry], dataset: Dataset) -> dict[str, int]:
    """The row of each entry that has a key, or -1 if its sample has gone."""
    keyed = {entry.name: entry for entry in entries if entry.key}
    if not keyed:
        return {}
    keys = np.array([key_in(entry.key) for entry in keyed.values()], np.uint64)
    rows = dataset.follow(
        Pile([_id_as_written(entry, dataset) for entry in keyed.values()], keys), is_whole=False
    ).rows.tolist()
    for entry, key, row in zip(keyed.values(), keys.tolist(), rows):
        named = dataset.row_of.get(entry.name)
        if entry.key != key_cell(entry.name, key) and named is not None and dataset.keys[named] != key:
            raise InputError(
                f"{path}, line {entry.line}: the id {entry.name!r} stands beside the {KEY_COLUMN} of "
                f"{repr(dataset.ids[row]) if row >= 0 else 'another sample'}. If the id is right, clear that cell."
            )
    return dict(zip(keyed, rows))


def _id_as_written(entry: Entry, dataset: Dataset) -> str:
    """A spreadsheet turns 007 into 7. Among copies, the key's check tells which it was."""
    key = key_in(entry.key)
    rows = () if entry.key == key_cell(entry.name, key) else np.flatnonzero(dataset.keys == key).tolist()
    return next((dataset.ids[row] for row in rows if key_cell(dataset.ids[row], key) == entry.key), entry.name)


def check_ids_are_current(path: Path, entries: list[Entry], rows: dict[str, int], dataset: Dataset) -> None:
    """`rows` are those found by key. They may show that the file is of another pile, or that ids have shifted."""
    if 2 * sum(row < 0 for row in rows.values()) > len(rows):
        raise another_pile(path, dataset, f"If its ids do mean these samples, delete its {KEY_COLUMN} column")
    moved = next((name for name, row in rows.items() if row >= 0 and dataset.row_of.get(name, row) != row), None)
    typed = next((entry for entry in entries if entry.label and entry.name not in rows), None)
    if moved is not None and typed is not None and not dataset.ids_last:
        raise InputError(
            f"{path}, line {typed.line}: {typed.name!r} could be a row's number before or after {dataset.title} "
            f"changed, by which {moved!r} became {dataset.ids[rows[moved]]!r}. Give each row that has no {KEY_COLUMN} "
            "its number as it is now, and add --ids now to fit or label."
        )


def another_pile(path: Path, dataset: Dataset, or_else: str) -> InputError:
    return InputError(
        f"{path} seems to be of another pile: most of its samples are not in {dataset.title}. Start this pile "
        f"from another folder, or give it its own --labels and -o. If it is a new batch, add it to the first pile, "
        f"or use selftaught predict. {or_else}."
    )


def rows_by_id(path: Path, entries: list[Entry], dataset: Dataset) -> dict[str, int]:
    """The row that each typed id names now. Entries for unreadable files, and blank ones for no file, have none."""
    if not entries:
        return {}
    ids = [*dataset.ids, *dataset.unreadable]
    finder, found, faults, matches = IdFinder(ids), {}, [], []
    for line, name, label, _ in entries:
        rows, typed_parts = finder.match(name)
        if len(rows) == 1:
            found[name] = rows[0]
            matches += [Match(line, name, typed_parts, ids[rows[0]])] if label else []
        elif label:
            alike = " and ".join(repr(ids[row]) for row in rows[:2])
            faults.append(f"line {line}: {name!r} " + (f"could be {alike}" if rows else "is not in the data"))
    if dataset.path is not None:
        faults += find_doubts(matches, path, dataset.path, ids)
    if faults:
        mend = f"Each id needs one label, and looks like {ids[0]!r}. If a sample has gone, remove its row."
        raise InputError(f"{path}, {_list_faults(faults)}. {mend}")
    return {name: row for name, row in found.items() if row < len(dataset)}


def agreed_labels(path: Path, entries: list[Entry], samples: Mapping[str, int]) -> dict[int, str]:
    """Each sample's label, given the sample that each id means. Rows that disagree are refused."""
    first: dict[int, Entry] = {}
    faults = []
    for entry in (entry for entry in entries if entry.label and entry.name in samples):
        line, _, label, _ = first.setdefault(samples[entry.name], entry)
        if label != entry.label:
            faults.append(f"lines {line} and {entry.line}: {entry.name!r} is both {label!r} and {entry.label!r}")
    if faults:
        raise InputError(f"{path}, {_list_faults(faults)}. Give each sample one label.")
    return {sample: entry.label for sample, entry in first.items()}


def labels_as_text(labels: Array) -> Array:
    """Text or None for each sample. In a vector of numbers, -1 and NaN mark those without a label."""
    if labels.dtype == object:
        return labels
    labeled, values = split_labels(labels, -1)
    text = np.full(len(labels), None, dtype=object)
    text[labeled] = whole_if_so(values).astype(str).tolist()
    return text


def whole_if_so(labels: Array) -> Array:
    """Floats that only made room for NaN, as the whole numbers that a labels file would have."""
    return labels.astype(int) if labels.dtype.kind == "f" and (labels == np.rint(labels)).all() else labels


def has_label(labels: Array) -> Array:
    return np.not_equal(labels, np.array(None))


def without_junk(labels: Array) -> Array:
    return np.where(labels == JUNK, np.array(None), labels) if labels.dtype == object else labels


def check_label_vector(path: Path | str, labels: Array, n_rows: int) -> Array:
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{path} holds labels of shape {labels.shape}, but there are {n_rows} samples.")
    labels = np.array(labels).ravel()
    return labels.astype({"u": np.int64, "S": str}.get(labels.dtype.kind, labels.dtype))


def check_twins(path: Path | str, labels: Iterable[tuple[str, str]]) -> None:
    """Refuse classes that have the same plain form."""
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for place, label in labels:
        spellings[plain_form(label)].setdefault(label, place)
    twins = [
        " and ".join(f"{label!r} ({place})" for label, place in found.items())
        for found in spellings.values()
        if len(found) > 1
    ]
    if twins:
        raise InputError(f"{path}: the classes {_list_faults(twins)} look the same. Spell each class one way.")
    if "-1" in spellings:
        warnings.warn(f"{path} has a class named -1. To mark a row as unlabeled, leave its label blank.", stacklevel=2)


def warn_if_not_classes(path: str, labels: Iterable[str | None]) -> None:
    """Measuring tools number their objects in a column `label`, and a `target` may be a quantity."""
    given = Counter(filter(None, labels))
    if len(given) >= max(MIN_NUMBERED, given.total() / 2) and all(map(is_number, given)):
        warnings.warn(
            f"The label column of {path} holds {len(given):,} different numbers, each of which is taken for a "
            "class. If they number or measure the rows, give the classes with --labels.",
            stacklevel=2,
        )


def plain_form(label: str) -> str:
    """Without its case, its spacing or a last `.` or `.0`. A single letter keeps its case."""
    is_single_letter = len(label) == 1 and not label.isdecimal()
    plain = label if is_single_letter else "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=\d)\.0$|(?<=\w)\.$", "", plain)


def is_as_excel_saves(label: str, saved: str) -> bool:
    """Whether a spreadsheet makes the one of the other, as 1 of 01, TRUE of true or 02-Jan of 1-2."""
    if label == saved:
        return False
    if PLAIN_NUMBER.fullmatch(label) and PLAIN_NUMBER.fullmatch(saved):
        return float(label) == float(saved) and len(saved) < len(label)
    is_truth = saved in ("TRUE", "FALSE") and label.upper() == saved
    return is_truth or bool(re.fullmatch(r"\d{1,2}[-/]\d{1,2}", label) and SHORT_DATE.fullmatch(saved))


def _list_faults(faults: list[str]) -> str:
    return "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if len(faults) > 5 else "")
