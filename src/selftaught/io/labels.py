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
from selftaught.io.cells import as_label, read_cells
from selftaught.io.sheet import LABEL_NAMES

ID_NAMES = ("id", "file", "filename", "file name", "path", "image")


class GivenLabels(NamedTuple):
    labels: Array  # one for each id: text or None from a table, and as stored from a vector
    n_blank: int = 0  # rows of a table that await a label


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
    for place, row in enumerate(rows):
        names = [cell.casefold() for cell in row.cells]
        columns = [next((names.index(n) for n in known if n in names), None) for known in (ID_NAMES, LABEL_NAMES)]
        if columns[0] is not None and columns[1] is not None:
            id_column, label_column, body = columns[0], columns[1], rows[place + 1 :]
            break
    else:
        raise InputError(f"{path} needs a header row with the columns id and label.")
    if {"confidence", "status"} <= set(names):
        raise InputError(f"{path} holds predictions, not labels. Copy the rows that you checked to an id,label file.")
    if names.count(names[label_column]) > 1:
        raise InputError(f"{path} has more than one column named {names[label_column]!r}. Keep one.")
    width, entries = max(place for place, name in enumerate(names) if name) + 1, []
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(f"{path}, line {line}: more cells than the header has. Quote any text that holds a comma.")
        cells = cells + [""] * width
        entries.append((line, cells[id_column], as_label(cells[label_column])))
    return entries


def check_label_vector(path: Path, labels: Array, n_rows: int) -> Array:
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{path} holds labels of shape {labels.shape}, but there are {n_rows} samples.")
    labels = np.array(labels).ravel()
    return labels.astype({"u": np.int64, "S": str}.get(labels.dtype.kind, labels.dtype))


def check_twins(path: Path, labels: Iterable[tuple[str, str]]) -> None:
    """Refuse classes that differ only in case, spacing or a last `.` or `.0`. Single letters may differ in case."""
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for place, label in labels:
        plain = label if len(label) == 1 else "".join(unicodedata.normalize("NFKC", label).casefold().split())
        spellings[re.sub(r"(?<=\d)\.0$|(?<=\w)\.$", "", plain)].setdefault(label, place)
    twins = [
        " and ".join(f"{label!r} ({place})" for label, place in found.items())
        for found in spellings.values()
        if len(found) > 1
    ]
    if twins:
        raise InputError(f"{path}: the classes {_first_few(twins)} look the same. Spell each class one way.")
    if "-1" in spellings:
        warnings.warn(f"{path} has a class named -1. To mark a row as unlabeled, leave its label blank.", stacklevel=2)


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
