"""Tables of numbers, with optional `id` and `label` columns."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.cells import Row, as_label, read_cells
from selftaught.io.labels import LABEL_NAMES, check_twins

TIDY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u00a0": None, "\u202f": None, "\u2009": None, "\u2019": None})
NUMBER_LIKE = re.compile(r"[+-]?[\d.,' ]*\d[\d.,]*([eE][+-]?\d+)?")
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction, or thousands?


class Table(NamedTuple):
    values: Array
    columns: list[str] | None
    labels: list[str | None]  # empty if there is no such column
    ids: list[str] | None


def read_table(path: Path) -> Table:
    rows, delimiter = read_cells(path)
    header, rows = _split_header(path, rows)
    width = len(header.cells) if header else Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(f"{path}, line {line}: {len(cells)} cells, where the table has {width} columns.")
        cells.extend([""] * (width - len(cells)))
    names = list(map(column_name, header.cells)) if header else [""] * width
    columns = [[row.cells[place] for row in rows] for place in range(width)]
    for name, n_uses in Counter(filter(None, names)).items():
        if n_uses > 1:
            raise InputError(f"{path} has {n_uses} columns named {name!r}. Rename or remove all but one.")

    labels, ids = (columns[names.index(name)] if name in names else None for name in ("label", "id"))
    if labels is not None:
        labels = list(map(as_label, labels))
        check_twins(path, [(f"line {row.line}", label) for row, label in zip(rows, labels)])
    if any(texts and texts[-1].casefold() in ("total", "totals", "sum") for texts in (labels, ids)):
        raise InputError(f"{path}, line {rows[-1].line}: this looks like a row of totals. Remove it.")
    if ids is not None and (len(set(ids)) < len(ids) or "" in ids):
        uses = Counter(ids)
        line, name = next((row.line, name) for row, name in zip(rows, ids) if uses[name] > 1 or not name)
        raise InputError(f"{path}, line {line}: the id {name!r} is blank or repeated. Give each row its own.")

    def is_feature(place: int) -> bool:
        if names[place] in ("label", "id") or not (names[place] or any(columns[place])):
            return False
        is_index = all(map(str.isdecimal, columns[place])) and len(set(columns[place])) == len(rows)
        return not (header and names[place] in ("", "unnamed: 0") and is_index)

    features = list(filter(is_feature, range(width)))
    if not features:
        raise InputError(f"{path} has no columns of numbers. If it holds labels, pass it as the labels file.")
    titles = [repr(header.cells[place]) if header and names[place] else str(place + 1) for place in features]
    values = _parse_numbers(path, [Row(line, [cells[p] for p in features]) for line, cells in rows], titles, delimiter)
    if header is None and _starts_with_a_scale(values):
        raise InputError(
            f"{path}, line {rows[0].line}: these numbers could be a sample or the columns' names. "
            "Start the table with a row of names that are not numbers, such as nm400."
        )
    named = [names[place] for place in features]
    return Table(values, named if all(named) else None, [label or None for label in labels or []], ids)


def column_name(title: str) -> str:
    name = " ".join(title.casefold().split())
    return "label" if name in LABEL_NAMES else name


def _starts_with_a_scale(values: Array) -> bool:
    """Whether the first row, alone, runs like the wavelengths, times or years that head some tables."""
    steps, rest = np.diff(values[:50]), values[1:]
    ordered = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    if len(values) < 3 or values.shape[1] < 4 or not ordered[0] or ordered[1:].any():
        return False
    apart = (values[0] < rest.min()) | (values[0] > rest.max())
    return values.shape[1] >= 10 or bool(apart.all())


def _split_header(path: Path, rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Titles above it are dropped."""
    filled = [[cell for cell in row.cells if cell] for row in rows[:50]]
    usual = Counter(map(len, reversed(filled))).most_common(1)[0][0]
    # A title fills one cell, or at least far fewer than the table's rows do.
    wide = [place for place, cells in enumerate(filled) if len(cells) >= max(min(2, usual), usual / 2)]
    numbers = [sum(bool(NUMBER_LIKE.fullmatch(cell.translate(TIDY))) for cell in cells) for cells in filled]

    def names_columns(cells: list[str]) -> bool:
        by_pandas = len(cells) > 2 and cells == [str(n) for n in range(len(cells))]
        return by_pandas or (len(cells) >= usual and bool({"label", "id"} & set(map(column_name, cells))))

    place = next((place for place in wide if names_columns(filled[place])), None)
    if place is None:
        first = next((place for place, n in enumerate(numbers) if n and 2 * n >= len(filled[place])), None)
        if first is None:
            raise InputError(f"{path} has no rows of numbers.")
        if first == 0:
            return None, rows
        full = [place for place in wide if place < first and len(filled[place]) >= usual]
        place = full[0] if full else first - 1
    header, below = rows[place], rows[place + 1 :]
    if not below:
        raise InputError(f"{path} has a header and no rows.")
    return header, below


def _parse_numbers(path: Path, rows: list[Row], titles: list[str], delimiter: str) -> Array:
    decimal = _decimal_mark(path, rows, delimiter)
    group = ",' " if decimal == "." else ".' "
    grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+(\{decimal}\d*)?")
    ungroup = str.maketrans("", "", group)

    def parse(cell: str) -> float:
        cell = cell if cell.isascii() else cell.translate(TIDY)
        if group[0] in cell or " " in cell or "'" in cell:
            cell = cell.translate(ungroup) if grouped.fullmatch(cell) else ""
        try:
            return float(cell.replace(",", ".").replace("_", "?"))
        except ValueError:
            return np.nan

    values = np.fromiter((parse(cell) for row in rows for cell in row.cells), float).reshape(len(rows), -1)
    for place, column in np.argwhere(~np.isfinite(values))[:1]:
        line, cells = rows[place]
        found = f"{cells[column]!r} is not a number" if cells[column] else "the cell is empty"
        raise InputError(
            f"{path}, line {line}, column {titles[column]}: {found}. Every column but 'id' and 'label' "
            "needs a plain number in every row."
        )
    return values


def _decimal_mark(path: Path, rows: list[Row], delimiter: str) -> str:
    """The mark that the first unambiguous number uses."""
    doubt = None
    for line, cells in rows if delimiter else []:
        for cell in cells:
            marks = re.findall("[.,]", cell)
            if not marks or not NUMBER_LIKE.fullmatch(cell := cell.translate(TIDY)):
                continue
            if not AMBIGUOUS.fullmatch(cell):
                return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]
            if marks == [","] or delimiter == ";":
                doubt = doubt or (line, cell)
    if doubt:
        raise InputError(
            f"{path}, line {doubt[0]}: {doubt[1]!r} could be a fraction or thousands. Save the table as xlsx, "
            "or comma-separated with decimal points."
        )
    return "."
