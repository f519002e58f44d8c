"""Labels files: `id,label` tables, and vectors of labels."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.arrays import is_array_file, read_label_array
from selftaught.io.cells import Row, as_label, read_cells
from selftaught.io.ids import IdFinder, is_file_name
from selftaught.io.loose_ids import Match, find_doubts
from selftaught.io.numbers import is_number
from selftaught.io.sheet import LABEL_NAMES

# Column names, without case, spaces, underscores or hyphens. The earlier one is preferred.
OWN_ID_NAMES = ("id", "file", "filename", "path", "image")
IMAGE_NAMES = ("imagepath", "imagefile", "imagename", "imageid", "imageurl", "img", "imgpath", "imgname")
ID_NAMES = (*OWN_ID_NAMES, "filepath", "relativepath", *IMAGE_NAMES, "fname", "sampleid", "externalid")
OTHER_LABEL_NAMES = ("choice", "category", "classname")
N_ROWS_TRIED, FEWEST_NUMBERED = 200, 20
JUNK = "(junk)"  # the label of a sample that is set aside: it is no class, and teaches nothing


class GivenLabels(NamedTuple):
    labels: Array  # one for each id: text or None from a table, and as stored from a vector
    n_blank: int = 0  # rows of a table that await a label


class Header(NamedTuple):
    place: int  # among the file's rows
    id_column: int
    label_column: int
    width: int


def read_labels(path: Path, ids: Sequence[str], data_path: Path | None = None) -> GivenLabels:
    """With `data_path`, ids that seem to mean files elsewhere are refused."""
    if is_array_file(path):
        return GivenLabels(check_label_vector(path, read_label_array(path), len(ids)))
    entries = read_label_rows(path, ids)
    check_twins(path, [(f"line {line}", label) for line, _, label in entries])
    finder, labels = IdFinder(ids), np.full(len(ids), None, dtype=object)
    lines: dict[int, int] = {}
    faults, matches = [], []
    for line, name, label in entries:
        if not label:
            continue
        rows, typed_parts = finder.match(name)
        if len(rows) != 1:
            alike = " and ".join(repr(ids[row]) for row in rows[:2])
            faults.append(f"line {line}: {name!r} " + (f"could be {alike}" if rows else "is not in the data"))
        elif labels[rows[0]] not in (None, label):
            faults.append(f"lines {lines[rows[0]]} and {line}: {name!r} is both {labels[rows[0]]!r} and {label!r}")
        else:
            labels[rows[0]], lines[rows[0]] = label, line
            matches.append(Match(line, name, typed_parts, ids[rows[0]]))
    if data_path is not None:
        faults += find_doubts(matches, path, data_path, ids)
    if faults:
        mend = f"Each id needs one label, and looks like {ids[0]!r}. If a sample has gone, remove its row."
        raise InputError(f"{path}, {_list_faults(faults)}. {mend}")
    return GivenLabels(labels, sum(not label for _, _, label in entries))


def read_label_rows(path: Path, ids: Sequence[str] = ()) -> list[tuple[int, str, str]]:
    """Line number, id and label of every row, as typed."""
    rows, _ = read_cells(path)
    header, entries = find_header(path, rows, ids), []
    for line, cells in rows[header.place + 1 :]:
        if any(cells[header.width :]):
            raise InputError(f"{path}, line {line}: more cells than the header has. Quote any text that holds a comma.")
        cells = cells + [""] * header.width
        entries.append((line, cells[header.id_column], as_label(cells[header.label_column])))
    return entries


def find_header(path: Path, rows: list[Row], ids: Sequence[str] = ()) -> Header:
    """DATA's `ids`, if they are known, tell which of several columns holds them."""
    for place, row in enumerate(rows):
        names = [re.sub(r"[\s_-]+", "", cell.casefold()) for cell in row.cells]
        id_columns = [names.index(name) for name in ID_NAMES if name in names]
        label_name = next((name for name in (*LABEL_NAMES, *OTHER_LABEL_NAMES) if name in names), None)
        if not id_columns or label_name is None:
            continue
        if {"confidence", "status"} <= set(names):
            raise InputError(
                f"{path} holds predictions, not labels. Copy the rows that you checked to an id,label file."
            )
        if names.count(label_name) > 1:
            raise InputError(f"{path} has more than one column named {label_name!r}. Keep one.")
        width = max(column for column, name in enumerate(names) if name) + 1
        body = rows[place + 1 : place + 1 + N_ROWS_TRIED]
        return Header(place, _best_id_column(id_columns, body, ids), names.index(label_name), width)
    raise InputError(f"{path} needs a header row with the columns id and label.")


def _best_id_column(columns: list[int], body: list[Row], ids: Sequence[str]) -> int:
    """For files, one of files' names: beside it, an `id` holds some tool's own numbers, which may pass for stems."""
    if len(columns) == 1:
        return columns[0]
    finder, are_files = IdFinder(ids), not ids or is_file_name(ids[0])

    def merit(column: int) -> tuple[bool, int]:
        found = [name for row in body for name in row.cells[column : column + 1] if not ids or finder.find(name)]
        return are_files and any(map(is_file_name, found)), len(found)

    return max(columns, key=merit)


def without_junk(labels: Array) -> Array:
    return np.where(labels == JUNK, np.array(None), labels) if labels.dtype == object else labels


def check_label_vector(path: Path, labels: Array, n_rows: int) -> Array:
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{path} holds labels of shape {labels.shape}, but there are {n_rows} samples.")
    labels = np.array(labels).ravel()
    return labels.astype({"u": np.int64, "S": str}.get(labels.dtype.kind, labels.dtype))


def check_twins(path: Path, labels: Iterable[tuple[str, str]]) -> None:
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


def warn_if_not_classes(path: Path, labels: list[str | None]) -> None:
    """Measuring tools number their objects in a column `label`, and a `target` may be a quantity."""
    given = [label for label in labels if label]
    if len(set(given)) >= max(FEWEST_NUMBERED, len(given) / 2) and all(map(is_number, given)):
        warnings.warn(
            f"The label column of {path} holds {len(set(given)):,} different numbers, each of which is taken for a "
            "class. If they number or measure the rows, give the classes with --labels.",
            stacklevel=2,
        )


def plain_form(label: str) -> str:
    """Without its case, its spacing or a last `.` or `.0`. A single letter keeps its case."""
    is_single_letter = len(label) == 1 and not label.isdecimal()
    plain = label if is_single_letter else "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=\d)\.0$|(?<=\w)\.$", "", plain)


def _list_faults(faults: list[str]) -> str:
    return "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if len(faults) > 5 else "")
