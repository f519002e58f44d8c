"""Tables, with optional `id` and `label` columns."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.files.cells import as_label, read_cells
from selftaught.data.files.headers import check_header, split_header
from selftaught.data.files.numbers import NUMBER_LIKE, read_numbers
from selftaught.data.files.sheet import TEXT, Cells, Sheet, cell_text, column_name, sheet_of
from selftaught.data.files.typed_tables import TYPED_ENDINGS
from selftaught.data.labels.reading import check_twins


class Table(NamedTuple):
    sheet: Sheet
    labels: list[str | None]
    ids: list[str] | None  # None if it has no column of them
    cells: Callable[[], tuple[list[str], list[list[str]]]]  # its header and rows as typed, for an export


def read_table(path: Path) -> Table:
    rows, delimiter = read_cells(path)
    ending = path.suffix.lower()
    header, rows = (rows[0], rows[1:]) if ending in TYPED_ENDINGS else split_header(rows, ending == ".txt")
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

    places = list(filter(is_feature, range(width)))
    features: dict[str, Cells] = {names[place] or f"#{place + 1}": columns[place] for place in places}
    if not features:
        raise InputError(f"{path} has no columns to learn from. If it holds labels, pass it as the labels file.")
    has_names = all(names[place] for place in places)
    sheet = Sheet(str(path), features, [row.line for row in rows], delimiter, has_names)
    if header is not None:
        check_header(path, header, rows, columns)
    given = [label or None for label in labels or [""] * len(rows)]
    return Table(sheet, given, ids, partial(_header_and_rows, path, len(rows)))


def table_of(X: Any) -> Table | None:
    """A DataFrame or a sequence of texts as a table. An index other than the rows' numbers serves as the ids."""
    if (sheet := sheet_of(X)) is None:
        return None
    n_rows = len(X)
    if not n_rows:
        raise InputError("The data has no rows.")
    columns = {column_name(name): cells for name, cells in sheet.columns.items()}
    ids, labels = (None if name not in columns else list(map(cell_text, columns[name])) for name in ("id", "label"))
    index: Any = getattr(X, "index", None)
    if ids is None and getattr(index, "is_unique", False) and (index.name or list(index) != list(range(n_rows))):
        ids = list(map(cell_text, index))
    if ids is not None and (len(set(ids)) < n_rows or "" in ids):
        name = next(name for name, n_uses in Counter(ids).items() if n_uses > 1 or not name)
        raise InputError(f"The id {name!r} is blank or repeated. Give each row its own.")
    given = [as_label(label.strip()) or None for label in labels or [""] * n_rows]
    check_twins("The data", [(f"row {row}", label) for row, label in enumerate(given) if label])
    features = {name: cells for name, cells in columns.items() if name not in ("id", "label")}
    if not features:
        raise InputError("The data has no columns to learn from.")
    header = list(map(str, X.columns)) if hasattr(X, "columns") else list(sheet.columns)

    def cells() -> tuple[list[str], list[list[str]]]:
        return header, [list(map(cell_text, row)) for row in zip(*sheet.columns.values())]

    return Table(sheet._replace(title="the data", columns=features), given, ids, cells)


def _header_and_rows(path: Path, n_samples: int) -> tuple[list[str], list[list[str]]]:
    """The samples are a table's last rows, and its header, if it has one, is the row above them."""
    rows = [row.cells for row in read_cells(path)[0]]
    body = rows[-n_samples:]
    if len(rows) > n_samples:
        return rows[-n_samples - 1], body
    width = max(map(len, body))
    is_prose = width == 1 and not NUMBER_LIKE.fullmatch(body[0][0])
    return [TEXT] if is_prose else [f"column {place + 1}" for place in range(width)], body


def read_matrix(sheet: Sheet, names: list[str]) -> Array:
    """Columns that have a number in every cell."""
    if missing := [name for name in names if name not in sheet.columns]:
        raise InputError(f"{sheet.title} lacks the columns {missing}, which the model was fitted on.")
    values = np.column_stack(read_numbers(sheet, names, may_be_empty=False))
    if sheet.lines and all(name.startswith("#") for name in names) and _starts_with_a_scale(values):
        raise InputError(
            f"{sheet.title}, line {sheet.lines[0]}: these numbers could be a sample or the columns' names. "
            "Start the table with a row of names that are not numbers, such as nm400."
        )
    return values


def _ends_in_total(cells: list[str]) -> bool:
    return cells[-1].casefold() in ("total", "totals", "sum") and cells[-1] not in cells[:-1]


def _starts_with_a_scale(values: Array) -> bool:
    """Whether the first row, alone, runs like the wavelengths, times or years that head some tables."""
    steps, rest = np.diff(values[:50]), values[1:]
    ordered = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    if len(values) < 3 or values.shape[1] < 4 or not ordered[0] or ordered[1:].any():
        return False
    apart = (values[0] < rest.min()) | (values[0] > rest.max())
    return values.shape[1] >= 10 or bool(apart.all())
