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
from selftaught.io.sheet import LABEL_NAMES

ID_NAMES = ("id", "file", "filename", "file name", "path", "image")
JUNK = "(junk)"  # the label of a sample that is set aside: it is no class, and teaches nothing


class GivenLabels(NamedTuple):
    labels: Array  # one for each id: text or None from a table, and as stored from a vector
    n_blank: int = 0  # rows of a table that await a label


class Header(NamedTuple):
    place: int  # among the file's rows
    id_column: int
    label_column: int
    width: int


def read_labels(path: Path, ids: Sequence[str]) -> GivenLabels:
    if is_array_file(path):
        return GivenLabels(check_label_vector(path, read_label_array(path), len(ids)))
    entries = read_label_rows(path)
    check_twins(path, [(f"line {line}", label) for line, _, label in entries])
    finder, labels = IdFinder(ids), np.full(len(ids), None, dtype=object)
    lines: dict[int, int] = {}
    faults = []
    for line, name, label in entries:
        if not label:
            continue
        rows = finder.find(name)
        if len(rows) != 1:
            alike = " and ".join(repr(ids[row]) for row in rows[:2])
            faults.append(f"line {line}: {name!r} " + (f"could be {alike}" if rows else "is not in the data"))
        elif labels[rows[0]] not in (None, label):
            faults.append(f"lines {lines[rows[0]]} and {line}: {name!r} is both {labels[rows[0]]!r} and {label!r}")
        else:
            labels[rows[0]], lines[rows[0]] = label, line
    if faults:
        raise InputError(f"{path}, {_first_few(faults)}. Each id needs one label, and looks like {ids[0]!r}.")
    return GivenLabels(labels, sum(not label for _, _, label in entries))


def read_label_rows(path: Path) -> list[tuple[int, str, str]]:
    """Line number, id and label of every row, as typed."""
    rows, _ = read_cells(path)
    header, entries = find_header(path, rows), []
    for line, cells in rows[header.place + 1 :]:
        if any(cells[header.width :]):
            raise InputError(f"{path}, line {line}: more cells than the header has. Quote any text that holds a comma.")
        cells = cells + [""] * header.width
        entries.append((line, cells[header.id_column], as_label(cells[header.label_column])))
    return entries


def find_header(path: Path, rows: list[Row]) -> Header:
    for place, row in enumerate(rows):
        names = [cell.casefold() for cell in row.cells]
        id_name = next((name for name in ID_NAMES if name in names), None)
        label_name = next((name for name in LABEL_NAMES if name in names), None)
        if id_name is None or label_name is None:
            continue
        if {"confidence", "status"} <= set(names):
            raise InputError(
                f"{path} holds predictions, not labels. Copy the rows that you checked to an id,label file."
            )
        if names.count(label_name) > 1:
            raise InputError(f"{path} has more than one column named {label_name!r}. Keep one.")
        width = max(column for column, name in enumerate(names) if name) + 1
        return Header(place, names.index(id_name), names.index(label_name), width)
    raise InputError(f"{path} needs a header row with the columns id and label.")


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
        raise InputError(f"{path}: the classes {_first_few(twins)} look the same. Spell each class one way.")
    if "-1" in spellings:
        warnings.warn(f"{path} has a class named -1. To mark a row as unlabeled, leave its label blank.", stacklevel=2)


def plain_form(label: str) -> str:
    """Without its case, its spacing or a last `.` or `.0`. A single letter keeps its case."""
    plain = label if len(label) == 1 else "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=\d)\.0$|(?<=\w)\.$", "", plain)


class IdFinder:
    """Matches ids as people type them: with backslashes, with more or fewer folders, in another case."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids, self.exact = ids, {name: row for row, name in enumerate(ids)}
        self.by_file_name: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)

    def find(self, name: str) -> list[int]:
        for spelling in name, name.replace("\\", "/"), re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name):
            if spelling in self.exact:
                return [self.exact[spelling]]
        if not self.by_file_name:
            for row, known in enumerate(self.ids):
                self.by_file_name[_parts(known)[0]].append((row, _parts(known)))
        typed = _parts(name)
        shared = {
            row: min(len(typed), len(known))
            for row, known in self.by_file_name.get(typed[0], [])
            if all(a == b for a, b in zip(typed, known))
        }
        most = max(shared.values(), default=0)
        return [row for row, n_parts in shared.items() if n_parts == most]


def _parts(name: str) -> list[str]:
    """A path's parts, file name first."""
    parts = re.split(r"[\\/]+", unicodedata.normalize("NFC", name).casefold())
    return [part.strip() for part in reversed(parts) if part != "."] or [""]


def _first_few(faults: list[str]) -> str:
    return "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if len(faults) > 5 else "")
