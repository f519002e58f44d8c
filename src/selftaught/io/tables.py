"""Tables, with optional `id` and `label` columns."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.cells import Row, as_label, read_cells
from selftaught.io.labels import check_twins
from selftaught.io.numbers import NUMBER_LIKE, read_numbers, tidy
from selftaught.io.sheet import Cells, Sheet, column_name
from selftaught.io.typed_tables import TYPED_ENDINGS

MOST_WORDS_IN_A_NAME = 3


class Table(NamedTuple):
    sheet: Sheet
    labels: list[str | None]
    ids: list[str]


def read_table(path: Path) -> Table:
    rows, delimiter = read_cells(path)
    ending = path.suffix.lower()
    header, rows = (rows[0], rows[1:]) if ending in TYPED_ENDINGS else _split_header(rows, ending == ".txt")
    if not rows:
        raise InputError(f"{path} has a header and no rows.")
    width = len(header.cells) if header else Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    names = list(map(column_name, header.cells)) if header else [""] * width
    # A row may stop short of its label, but one that stops sooner has probably been cut off.
    n_required = max((place + 1 for place, name in enumerate(names) if name not in ("", "label")), default=0)
    for line, cells in rows:
        if any(cells[width:]) or len(cells) < n_required:
            raise InputError(f"{path}, line {line}: {len(cells)} cells, where the table has {width} columns.")
        cells.extend([""] * (width - len(cells)))
    columns = [[row.cells[place] for row in rows] for place in range(width)]
    for name, n_uses in Counter(filter(None, names)).items():
        if n_uses > 1:
            raise InputError(f"{path} has {n_uses} columns named {name!r}. Rename or remove all but one.")

    labels, ids = (columns[names.index(name)] if name in names else None for name in ("label", "id"))
    if labels is not None:
        labels = list(map(as_label, labels))
        check_twins(path, [(f"line {row.line}", label) for row, label in zip(rows, labels)])
    if any(_ends_in_total(cells) for cells in (labels, ids, columns[0]) if cells):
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

    features: dict[str, Cells] = {
        names[place] or f"#{place + 1}": columns[place] for place in filter(is_feature, range(width))
    }
    if not features:
        raise InputError(f"{path} has no columns to learn from. If it holds labels, pass it as the labels file.")
    has_names = all(names[place] for place in filter(is_feature, range(width)))
    sheet = Sheet(str(path), features, [row.line for row in rows], delimiter, has_names)
    if header is not None:
        _check_header(path, header, rows, columns)
    given = [label or None for label in labels or [""] * len(rows)]
    return Table(sheet, given, ids or list(map(str, range(len(rows)))))


def read_matrix(sheet: Sheet, names: list[str]) -> Array:
    """Columns that have a number in every cell."""
    names = [name if name in sheet.columns else name.removeprefix("# ") for name in names]  # as older runs have one
    if missing := [name for name in names if name not in sheet.columns]:
        raise InputError(f"{sheet.title} lacks the columns {missing}, which the model was fitted on.")
    values = np.column_stack(read_numbers(sheet, names, may_be_empty=False))
    if sheet.lines and all(name.startswith("#") for name in names) and _starts_with_a_scale(values):
        raise InputError(
            f"{sheet.title}, line {sheet.lines[0]}: these numbers could be a sample or the columns' names. "
            "Start the table with a row of names that are not numbers, such as nm400."
        )
    return values


def _check_header(path: Path, header: Row, rows: list[Row], columns: list[list[str]]) -> None:
    """Names that recur in their own columns belong to a sample, or to a header that is repeated."""
    named = [(name, column) for name, column in zip(header.cells, columns) if name and not _is_number(name)]
    if len(named) > 1 and all(name in column for name, column in named):
        again = next((row.line for row in rows if row.cells[: len(header.cells)] == header.cells), None)
        if again is not None:
            raise InputError(f"{path}, line {again}: the header is repeated. Remove it.")
        raise InputError(f"{path}, line {header.line}: this looks like a sample. Start with a row of column names.")


def _ends_in_total(cells: list[str]) -> bool:
    return cells[-1].casefold() in ("total", "totals", "sum") and cells[-1] not in cells[:-1]


def _is_number(cell: str) -> bool:
    return bool(NUMBER_LIKE.fullmatch(tidy(cell)))


def _starts_with_a_scale(values: Array) -> bool:
    """Whether the first row, alone, runs like the wavelengths, times or years that head some tables."""
    steps, rest = np.diff(values[:50]), values[1:]
    ordered = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    if len(values) < 3 or values.shape[1] < 4 or not ordered[0] or ordered[1:].any():
        return False
    apart = (values[0] < rest.min()) | (values[0] > rest.max())
    return values.shape[1] >= 10 or bool(apart.all())


def _has_years_for_names(filled: list[list[str]]) -> bool:
    """Such as `region,2019,2020`."""
    years = [int(cell) for cell in filled[0] if cell.isdecimal() and 1900 < int(cell) < 2100]
    n_numbers = sum(map(_is_number, filled[0]))
    return 1 < len(years) == n_numbers < len(filled[0]) and years == sorted(set(years))


def _has_corner(rows: list[Row]) -> bool:
    """Whether the first of these rows leaves just its first column unnamed, as pandas and R do over row names."""
    top, *below = (row.cells for row in rows)
    return not top[0] and all(top[1:2]) and any(cells[0] for cells in below)


def _split_header(rows: list[Row], is_plain_text: bool) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Titles above it are dropped."""
    filled = [[cell for cell in row.cells if cell] for row in rows[:50]]
    usual = max(1, Counter(map(len, reversed(filled))).most_common(1)[0][0])
    # A title fills one cell, or at least far fewer than the table's rows do.
    wide = [place for place, cells in enumerate(filled) if len(cells) >= max(min(2, usual), usual / 2)]
    numbers = [sum(map(_is_number, cells)) for cells in filled]
    widths = [len(cells) + _has_corner(rows[place:50]) for place, cells in enumerate(filled)]

    def names_columns(place: int) -> bool:
        cells = filled[place]
        if len(cells) > 2 and cells == [str(n) for n in range(len(cells))]:  # as pandas numbers them
            return True
        if not {"label", "id"} & set(map(column_name, cells)):
            return False
        if all(above < widths[place] for above in widths[:place]):
            return widths[place] >= usual - (not numbers[place])  # one column may lack a name
        heads_numbers = not numbers[place] and any(numbers[place + 1 : place + 2])
        return widths[place] >= usual and heads_numbers  # or it is a sample whose category is "Target"

    place = next(filter(names_columns, wide), None)
    if place is None and usual == 1 and sum(numbers) < len(filled) / 2:  # one text a line, perhaps beneath a name
        is_name = not is_plain_text and len(rows[0].cells[0].split()) <= MOST_WORDS_IN_A_NAME
        return (rows[0], rows[1:]) if is_name else (None, rows)
    if place is None:
        first = next((place for place, n in enumerate(numbers) if n and 2 * n >= len(filled[place])), None)
        if first == 0:
            return (rows[0], rows[1:]) if _has_years_for_names(filled) else (None, rows)
        full = [place for place in wide if (first is None or place < first) and widths[place] >= usual]
        place = full[0] if full else (first or 1) - 1
    return rows[place], rows[place + 1 :]
