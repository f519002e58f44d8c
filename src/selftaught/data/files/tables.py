"""Tables: their columns, and which of those hold the ids and the labels."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError, warn_of
from selftaught.base.rows import Array
from selftaught.data.files.cells import as_label, as_texts, label_text, open_grid
from selftaught.data.files.grid import Grid, Row
from selftaught.data.files.headers import ROWS_LOOKED_AT, check_header, check_second_header, split_header
from selftaught.data.files.numbers import NUMBER_LIKE
from selftaught.data.files.sheet import TEXT, Block, Cells, Sheet, as_vectors, cell_text, column_name, sheet_of
from selftaught.data.labels.cells import ADDED, ANSWER, ANSWERS, GUESS, SOURCE, is_disowned
from selftaught.data.labels.reading import check_twins
from selftaught.data.tables.roles import TableOptions, choose_id_column, find_embeddings, find_keys, find_pictures
from selftaught.data.tables.schema import check_columns

BLOCK_CELLS, MIN_BLOCK_ROWS, MAX_BLOCK_ROWS = 2**18, 16, 1024
MAX_EXACT = 2**53  # of the whole numbers that a float holds


class OwnRows(NamedTuple):
    """A table as it came, for an export."""

    header: list[str]
    rows: Callable[[], Iterator[Row]]  # each as wide as the header, with its values' own types
    path: Path | None = None
    grid: Grid | None = None
    header_line: int | None = None  # None if the header is made up
    label_column: int | None = None


class Table(NamedTuple):
    sheet: Sheet
    labels: Array  # text or None for each row
    label_places: dict[str, str]  # where each of them first stands
    id_column: str  # "" if rows go by their numbers, or by a DataFrame's index
    ids: list[str] | None
    own_rows: Callable[[], OwnRows]
    embeddings: list[str]  # the columns that hold them
    pictures: tuple[str, Path] | None  # the column of images' paths, and the folder that they start from
    remark: str = ""


def read_table(path: Path, options: TableOptions = TableOptions(), is_for_model: bool = False) -> Table:  # noqa: B008
    grid = open_grid(path, options.encoding, options.sheet, options.legacy)
    header, width, rows = _split(path, grid)
    names = list(map(column_name, header.cells)) if header else [""] * width
    for name, n_uses in Counter(filter(None, names)).items():
        if n_uses > 1:
            raise InputError(f"{path} has {n_uses} columns named {name!r}. Rename or remove all but one.")
    lines, columns = _read_columns(path, rows, names)
    if any(_ends_in_total(one) for place, one in enumerate(columns) if not place or names[place] in ("label", "id")):
        raise InputError(f"{path}, line {lines[-1]}: this looks like a row of totals. Remove it.")

    def is_kept(place: int) -> bool:
        if not names[place] and not any(columns[place]):
            return False
        is_unnamed = header is not None and names[place] in ("", "unnamed: 0")
        return not (is_unnamed and all(map(str.isdecimal, columns[place])) and len(set(columns[place])) == len(lines))

    places = {names[place] or f"#{place + 1}": place for place in filter(is_kept, range(width))}
    has_names = all(names[place] for place in places.values())
    sheet = Sheet(str(path), {name: columns[at] for name, at in places.items()}, lines, grid.delimiter, has_names)
    titles = {name: header.cells[place] for name, place in places.items()} if header else {}
    own_rows = partial(_own_rows, path, options)
    table = _with_roles(sheet, titles, options, is_for_model, own_rows, path.parent)
    if header is not None:
        if not (grid.is_typed or options.is_plain):
            check_second_header(path, header, lines[0], columns)
        check_header(path, header, lines, columns)
    ids = None if not table.id_column else _checked_ids(sheet, table.id_column)
    if ids and not options.is_plain and (n_digits := grid.n_digits.get(places[table.id_column])):
        ids = [name.zfill(n_digits) if name.isdecimal() else name for name in ids]
    return table._replace(ids=ids, remark=grid.remark)


def table_of(X: Any, options: TableOptions, is_for_model: bool) -> Table | None:
    """A DataFrame or a sequence of texts as a table. An index other than the rows' numbers serves as the ids."""
    if (sheet := sheet_of(X)) is None:
        return None
    if not len(X):
        raise InputError("The data has no rows.")
    header = list(map(str, X.columns)) if hasattr(X, "columns") else list(sheet.columns)
    columns = {column_name(name): cells for name, cells in sheet.columns.items()}
    if "label" in columns:
        stored = next(columns["label"].blocks())
        columns["label"] = Cells([label_text(one) if isinstance(one, list) else cell_text(one) for one in stored])
    titles = dict(zip(map(column_name, sheet.columns), header))
    sheet, own_rows = sheet._replace(title="the data", columns=columns), partial(_own_rows_of, X, header, options)
    table = _with_roles(sheet, titles, options, is_for_model, own_rows, None)
    index: Any = getattr(X, "index", None)
    if table.id_column:
        return table._replace(ids=_checked_ids(sheet, table.id_column))
    if getattr(index, "is_unique", False) and (index.name or list(index) != list(range(len(X)))):
        ids = Cells(list(map(cell_text, index)))
        return table._replace(ids=_checked_ids(sheet._replace(columns={"index": ids}), "index"))
    return table


def _with_roles(
    sheet: Sheet,
    titles: Mapping[str, str],
    options: TableOptions,
    is_for_model: bool,
    own_rows: Callable[[], OwnRows],
    folder: Path | None,
) -> Table:
    """`folder` is a file's. A DataFrame has an index for its key, so no column of it gives the ids unasked."""
    ignored = [column_name(name) for name in options.ignore_columns if name]
    check_columns(sheet, [column_name(options.id_column)] if options.id_column else [])
    if options.run_id_column is None:
        check_columns(sheet, ignored)
    elif not is_for_model:  # a run may remember one that has been deleted since
        warn_of(f"Columns to ignore that {sheet.title} lacks", [name for name in ignored if name not in sheet.columns])
    labels, label_places = _read_labels(sheet) if "label" not in ignored else (np.full(sheet.n_rows, None), {})
    ours = ADDED if {SOURCE, GUESS} <= sheet.columns.keys() else ()
    sheet = sheet._replace(columns={name: one for name, one in sheet.columns.items() if name not in ("label", *ours)})
    if not sheet.columns.keys() - {"id"}:
        raise InputError(f"{sheet.title} has no columns to learn from. If it holds labels, pass it as the labels file.")
    keys = [] if options.is_plain else [name for name in find_keys(sheet, titles) if name not in ("id", *ignored)]
    id_column = choose_id_column(sheet, keys if folder else [], options, not is_for_model)
    columns = {name: cells for name, cells in sheet.columns.items() if name != "id"}
    sheet = sheet._replace(columns=columns, left_out=dict.fromkeys(ignored, "ignored"))
    pictures, embeddings = None, []
    if not options.is_plain:
        pictures, embeddings = find_pictures(sheet, folder or Path()), find_embeddings(sheet)
    left_out = dict.fromkeys([*keys, id_column], "ids") | dict.fromkeys(ignored, "ignored")
    if label_places and ANSWER in columns and not options.is_plain and ANSWERS.issuperset(columns[ANSWER]):
        left_out[ANSWER] = "says which labels count"
    sheet = sheet._replace(left_out={name: why for name, why in left_out.items() if name in columns})
    return Table(sheet, labels, label_places, id_column, None, own_rows, embeddings, pictures)


def _read_labels(sheet: Sheet) -> tuple[Array, dict[str, str]]:
    labels, places, known = np.full(sheet.n_rows, None), dict[str, str](), dict[str, str]()
    names = [name for name in (SOURCE, GUESS, ANSWER) if name in sheet.columns]
    for row, (cell, *beside) in enumerate(zip(sheet.columns.get("label", ()), *map(sheet.columns.__getitem__, names))):
        if cell not in known:
            known[cell] = as_label(cell.strip())
        if (label := known[cell]) and not (names and is_disowned(label, dict(zip(names, beside)))):
            labels[row] = label
            if label not in places:
                places[label] = sheet.place(row)
    check_twins(sheet.title, [(place, label) for label, place in places.items()])
    return labels, places


def _checked_ids(sheet: Sheet, name: str) -> list[str]:
    ids = list(sheet.columns[name])
    if "" in ids or len(np.unique(np.fromiter(map(hash, ids), np.int64))) < len(ids):
        uses = Counter(ids)
        for row in (row for row, one in enumerate(ids) if uses[one] > 1 or not one):
            or_else = "" if name in ("id", "index") else f' in {name!r}, or number the rows with --id-column ""'
            raise InputError(
                f"{sheet.title}, {sheet.place(row)}: the id {ids[row]!r} is blank or repeated. Give each row its "
                f"own{or_else}."
            )
    return ids


def _split(path: Path, grid: Grid) -> tuple[Row | None, int, Iterator[Row]]:
    """The header, if there is one; the table's width; and the rows below."""
    rows = grid.rows()
    stored = list(islice(rows, ROWS_LOOKED_AT + 1))
    top = [Row(line, as_texts(cells)) for line, cells in stored]
    if not any(any(row.cells) for row in top):
        raise InputError(f"{path} is empty.")
    header, below = (top[0], top[1:]) if grid.is_typed else split_header(top, path.suffix.lower() == ".txt")
    if not below:
        raise InputError(f"{path} has a header and no rows.")
    width = len(header.cells) if header else Counter(len(row.cells) for row in below).most_common(1)[0][0]
    return header, width, chain(stored[-len(below) :], rows)


def _read_columns(path: Path, rows: Iterator[Row], names: list[str]) -> tuple[Sequence[int], list[Cells]]:
    width, lines, columns = len(names), array("I"), [Cells() for _ in names]
    # A row may stop short of its label, but one that stops sooner has probably been cut off.
    n_required = max((place + 1 for place, name in enumerate(names) if name not in ("", "label")), default=0)
    while block := list(islice(rows, min(max(BLOCK_CELLS // width, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS))):
        for line, cells in block:
            if len(cells) < n_required or (len(cells) > width and any(as_texts(cells[width:]))):
                raise InputError(f"{path}, line {line}: {len(cells)} cells, where the table has {width} columns.")
        lines.extend(row.line for row in block)
        for name, column, values in zip(names, columns, zip(*(_fitted(row.cells, width) for row in block))):
            column.append(list(map(label_text, values)) if name == "label" else _typed(values))
    return lines, columns


def _fitted(cells: Sequence[Any], width: int) -> Sequence[Any]:
    return cells if len(cells) == width else [*cells, *[""] * width][:width]


def _typed(values: Sequence[Any]) -> Block:
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float} and max(map(abs, filter(None, values)), default=0) < MAX_EXACT:
        return np.array(values, float) + 0.0  # which leaves no negative zero
    vectors = as_vectors(values) if types <= {list, np.ndarray} else None
    return as_texts(values) if vectors is None else vectors


def _own_rows(path: Path, options: TableOptions) -> OwnRows:
    grid = open_grid(path, options.encoding, options.sheet, options.legacy)
    header, width, below = _split(path, grid)
    if header is None:
        is_prose = width == 1 and not NUMBER_LIKE.fullmatch(as_texts(next(below).cells)[0])
        titles = [TEXT] if is_prose else [f"column {place + 1}" for place in range(width)]
    else:
        titles = list(
            next(row.cells for row in grid.rows() if row.line == header.line) if grid.is_typed else header.cells
        )

    def rows() -> Iterator[Row]:
        return (Row(line, _fitted(cells, width)) for line, cells in _split(path, grid)[2])

    return OwnRows(titles, rows, path, grid, header and header.line, _label_column(titles, options))


def _own_rows_of(X: Any, header: list[str], options: TableOptions) -> OwnRows:
    names = list(X.columns) if hasattr(X, "columns") else getattr(getattr(X, "dtype", None), "names", None)

    def rows() -> Iterator[Row]:
        return (Row(*row) for row in enumerate(zip(*(X[name] for name in names)) if names else zip(X)))

    return OwnRows(header, rows, label_column=_label_column(header, options))


def _label_column(titles: list[str], options: TableOptions) -> int | None:
    names = list(map(column_name, titles))
    is_used = "label" in names and "label" not in map(column_name, options.ignore_columns)
    return names.index("label") if is_used else None


def _ends_in_total(cells: Cells) -> bool:
    last = cells[len(cells) - 1]
    return last.casefold() in ("total", "totals", "sum") and last not in islice(cells, len(cells) - 1)
