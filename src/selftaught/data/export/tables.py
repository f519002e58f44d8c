"""A table as it came, with its labels filled in and a few columns beside them, in the format of a file's ending."""

import base64
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.data.export.workbooks import fill_workbook, write_workbook
from selftaught.data.files.cells import FORMULA, NESTED, as_text, label_text
from selftaught.data.files.grid import Row
from selftaught.data.files.numbers import NUMBER_LIKE
from selftaught.data.files.sheet import cell_text, column_name, is_missing, plain_name
from selftaught.data.files.tables import OwnRows
from selftaught.data.files.typed_tables import JSON_ENDINGS, PARQUET, import_arrow, json_records, parquet_file
from selftaught.data.files.workbooks import WORKBOOK

PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
MAX_DIGITS = 15  # that a spreadsheet keeps


class Filled(NamedTuple):
    """A table with some of its columns replaced, and others added."""

    own: OwnRows
    header: list[str]
    new: dict[int, Sequence[Any]]  # by their places

    def rows(self, values: Callable[[Sequence[Any]], list[Any]]) -> Iterator[list[Any]]:
        for number, row in enumerate(self.own.rows()):
            cells = values(row.cells) + [None] * (len(self.header) - len(row.cells))
            for place, column in self.new.items():
                cells[place] = column[number]
            yield cells


def fill_in(own: OwnRows, labels: Sequence[str | None], beside: Mapping[str, Sequence[Any]]) -> Filled:
    """None among the labels leaves a row's cell be. A class is written with the type that the column gives it."""
    header, place, cells = list(own.header), own.label_column, list[Any](labels)
    if place is None:
        place = len(header)
        header.append("label_new" if "label" in map(column_name, header) else "label")
    elif own.grid is None or not own.grid.delimiter:
        stored = [row.cells[place] for row in own.rows()]
        spelled = {label_text(value): value for value in stored if label_text(value)}
        cells = [value if label is None else spelled.get(label, label) for value, label in zip(stored, labels)]
    else:
        cells = [as_text(row.cells[place]) if label is None else label for row, label in zip(own.rows(), labels)]
    new: dict[int, Sequence[Any]] = {place: [None if _is_blank(cell) else cell for cell in cells]}
    for title, column in beside.items():
        if title not in map(plain_name, header):
            header.append(title)
        new[list(map(plain_name, header)).index(title)] = column
    return Filled(own, header, new)


def rows_of(columns: Mapping[str, Sequence[str]]) -> OwnRows:
    """For DATA that is no table."""
    return OwnRows(list(columns), lambda: (Row(*row) for row in enumerate(zip(*columns.values()))))


def write_table(path: Path, table: Filled) -> None:
    WRITERS[path.suffix.lower()](path, table)


def own_texts(own: OwnRows) -> Callable[[Sequence[Any]], list[str]]:
    """What writes a row's cells as text."""
    if own.grid is not None and own.grid.encoding and not own.grid.is_typed:
        return lambda cells: list(map(as_text, cells))
    shown = _shown(own)
    return lambda cells: list(map(_text, shown(cells)))


def write_rows(path: Path, rows: Iterable[Sequence[str]], delimiter: str = ",") -> None:
    """UTF-8, with a mark for Excel only if there is more than ASCII."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(map(guarded_text, cells) for cells in rows)
    if not (content := path.read_bytes()).isascii():
        path.write_bytes(b"\xef\xbb\xbf" + content)


def guarded_text(cell: str) -> str:
    """A spreadsheet must not run a text as a formula, while a number such as -1e-05 must stay a number."""
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER_LIKE.fullmatch(cell) else cell


def _write_csv(path: Path, table: Filled) -> None:
    """Where semicolons part the cells, a comma is the decimal mark."""
    is_continental = table.own.grid is not None and table.own.grid.delimiter == ";"

    def text(value: Any) -> str:
        return _text(value).replace(".", ",") if is_continental and isinstance(value, float) else _text(value)

    rows = (list(map(text, cells)) for cells in table.rows(own_texts(table.own)))
    write_rows(path, (row for part in ([table.header], rows) for row in part), ";" if is_continental else ",")


def _write_json_lines(path: Path, table: Filled) -> None:
    own = table.own
    records: Iterable[dict[str, Any]]
    if own.path and own.grid and own.path.suffix.lower() in JSON_ENDINGS:  # whose records need not have every key
        records = (
            record | {table.header[place]: column[row] for place, column in table.new.items()}
            for row, (_, record) in enumerate(json_records(own.path, own.grid.encoding))
        )
    else:
        records = (dict(zip(_names(table), cells)) for cells in table.rows(_typed(own)))
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(_json(record) + "\n" for record in records)


def _write_parquet(path: Path, table: Filled) -> None:
    pyarrow, source = import_arrow(), table.own.path

    def as_array(values: Sequence[Any], kind: Any = None) -> Any:
        for attempt in kind, None:
            with suppress(pyarrow.ArrowException, TypeError, ValueError, OverflowError):
                return pyarrow.array(values, attempt)
        return pyarrow.array([None if value is None else as_text(_text(value)) for value in values])

    if source is None or source.suffix.lower() != PARQUET:
        whole = pyarrow.table(list(map(as_array, zip(*table.rows(_typed(table.own))))), names=_names(table))
    else:
        with parquet_file(source) as parquet:
            whole = parquet.read()
        for place, column in table.new.items():
            if (at := whole.schema.get_field_index(name := table.header[place])) < 0:
                whole = whole.append_column(name, as_array(column))
                continue
            field, array = whole.field(at), as_array(column, whole.field(at).type)
            whole = whole.set_column(at, field.with_type(array.type).with_nullable(True), array)
            whole = whole if array.type == field.type else whole.replace_schema_metadata()  # which has the old type
    with path.open("wb") as file:
        pyarrow.parquet.write_table(whole, file)


def _write_workbook(path: Path, table: Filled) -> None:
    own = table.own

    def scalars(cells: Iterable[Any]) -> list[Any]:
        return [_text(value) if isinstance(value, NESTED) else value for value in cells]

    if own.path is None or own.grid is None or not own.grid.sheet or own.header_line is None:
        return write_workbook(path, table.header, map(scalars, table.rows(_typed(own))))
    places = list(table.new)
    cells = {row.line: dict(zip(places, scalars(new))) for row, *new in zip(own.rows(), *table.new.values())}
    titles = {place: table.header[place] for place in places if place >= len(own.header)}
    fill_workbook(own.path, own.grid.sheet, own.header_line, titles, cells, path)


WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines, PARQUET: _write_parquet, WORKBOOK: _write_workbook}


def check_format(path: Path) -> None:
    """Before any wait."""
    if path.suffix.lower() in (".xls", ".xlsm", ".ods", ".json", ".tsv", ".zip") and not path.is_dir():
        raise InputError(f"{path}: give a name that ends in {', '.join(WRITERS)}, or a folder's.")
    if path.suffix.lower() == PARQUET:
        import_arrow()


def _names(table: Filled) -> list[str]:
    return [title or f"column {place}" for place, title in enumerate(table.header, 1)]


def _shown(own: OwnRows) -> Callable[[Sequence[Any]], list[Any]]:
    """Values, with None for an empty cell, and as text where a workbook shows them with leading zeros."""
    n_digits, is_workbook = (own.grid.n_digits, bool(own.grid.sheet)) if own.grid else ({}, False)

    def shown(cells: Sequence[Any]) -> list[Any]:
        values = [None if is_missing(value) or (is_workbook and value == "") else value for value in cells]
        for place in (place for place in n_digits if place < len(values) and type(values[place]) is int):
            values[place] = str(values[place]).zfill(n_digits[place])
        return [value.item() if isinstance(value, np.generic) else value for value in values]

    return shown


def _typed(own: OwnRows) -> Callable[[Sequence[Any]], list[Any]]:
    """A CSV has no types. A column of plain numbers gets that type, and one with `007` or a long id stays text."""
    if own.grid is None or not own.grid.encoding or own.grid.is_typed:
        return _shown(own)
    types: list[type] = [str if column_name(title) == "id" else int for title in own.header]
    for row in own.rows():
        for place, cell in enumerate(row.cells):
            if types[place] is not str and (cell := cell.strip()):
                found = PLAIN_NUMBER.fullmatch(cell)
                if not found or (own.grid.delimiter == ";" if found[2] else len(cell) > MAX_DIGITS):
                    types[place] = str
                elif found[2]:
                    types[place] = float
    return lambda cells: [kind(text) if (text := as_text(cell)) else None for kind, cell in zip(types, cells)]


def _is_blank(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str) and not value)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return _json(value) if isinstance(value, NESTED) else cell_text(value)


def _json(value: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return value.isoformat() if hasattr(value, "isoformat") else _text(value)

    return json.dumps(value, ensure_ascii=False, default=plain)
