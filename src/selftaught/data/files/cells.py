"""Tables' files as rows of cells, and CSV files that spreadsheets cannot take for formulas."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_FILE_BYTES, check_size
from selftaught.data.files.delimited import NO_DELIMITER, encoding_of, open_delimited
from selftaught.data.files.grid import Grid, Row
from selftaught.data.files.sheet import cell_text
from selftaught.data.files.typed_tables import JSON_ENDINGS, PARQUET, open_json_lines, open_parquet
from selftaught.data.files.workbooks import WORKBOOK, open_workbook

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".tab", WORKBOOK, *JSON_ENDINGS, PARQUET)
FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?$)[=+\-@\s\ufeff\u200b]")  # or a start that reading would trim
FENCE = re.compile(r"```\w*")  # around a table that was copied from a chat or a page
NESTED = (dict, list, bytes, np.ndarray)


class Dialect(NamedTuple):
    delimiter: str
    is_quoted: bool
    encoding: str


def open_grid(path: Path, encoding: str | None = None, sheet: str | None = None, legacy: str | None = None) -> Grid:
    """With only the rows that hold anything. `legacy` is the encoding, unless the file is Unicode."""
    check_size(path, path.stat().st_size, MAX_FILE_BYTES, "Split it, or save the numbers as .npy.")
    ending = path.suffix.lower()
    if sheet is not None and ending != WORKBOOK:
        raise InputError(f"{path} is no workbook, so leave out --sheet.")
    if ending == PARQUET:
        return open_parquet(path)
    if ending == WORKBOOK:
        grid = open_workbook(path, sheet)
    elif ending in (*JSON_ENDINGS, ".json"):
        return open_json_lines(path, encoding or encoding_of(path, legacy))
    else:
        grid = open_delimited(path, encoding or encoding_of(path, legacy))
    return grid._replace(rows=lambda: _filled(grid.rows(), keeps_blank=grid.delimiter == NO_DELIMITER))


def read_cells(path: Path, legacy: str | None = None) -> tuple[list[Row], Dialect]:
    """A labels file's rows as text, with cells trimmed; and how it is written."""
    grid = open_grid(path, legacy=legacy)
    rows = [Row(line, list(map(label_text, cells))) for line, cells in grid.rows()]
    if not any(any(row.cells) for row in rows):
        raise InputError(f"{path} is empty.")
    return rows, Dialect(grid.delimiter, grid.is_quoted, grid.encoding)


def as_text(value: Any) -> str:
    """Trimmed, and without the apostrophe that `guarded` gave it. A nested value has no text."""
    if isinstance(value, NESTED):
        return ""
    cell = cell_text(value).strip().strip("\ufeff\u200b")
    cell = cell if cell.isascii() else cell.encode(errors="replace").decode()  # JSON may hold half of an emoji
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def as_texts(values: Sequence[Any]) -> list[str]:
    if set(map(type, values)) == {str}:
        cells = list(map(str.strip, values))
        if (joined := "\0" + "\0".join(cells)).isascii() and "\0'" not in joined:  # as most are
            return cells
    return list(map(as_text, values))


def label_text(value: Any) -> str:
    """A list of one label is that label. A longer one is written out, to be refused if it is used."""
    if not isinstance(value, list | tuple | np.ndarray):
        return as_text(value)
    names = [as_text(item) or "..." for item in value[:10]]
    return str(names) if len(names) > 1 else "".join(map(as_text, value))


def write_csv(path: Path, header: Sequence[str], columns: Iterable[Sequence[str]]) -> None:
    """Formulas get a leading apostrophe."""
    records: list[str] = []
    writer = csv.writer(SimpleNamespace(write=records.append))  # only with its own line end does it quote both kinds
    writer.writerows(chain([header], zip(*map(_guard, columns))))
    path.write_bytes(encode_text("".join(record.removesuffix("\r\n") + "\n" for record in records)))


def encode_text(text: str) -> bytes:
    """UTF-8, with a mark for Excel only if there is more than ASCII."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def guarded(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def as_label(cell: str) -> str:
    """In one Unicode form, so that a class is one class however a system spells its accents.

    Ids are left as they are typed, since two files' names may differ in nothing else.
    """
    return unicodedata.normalize("NFC", cell)


def _guard(cells: Sequence[str]) -> Sequence[str]:
    formulas = {cell: guarded(cell) for cell in filter(FORMULA.match, set(cells))}
    return [formulas.get(cell, cell) for cell in cells] if formulas else cells


def _filled(rows: Iterator[Row], keeps_blank: bool) -> Iterator[Row]:
    is_fenced = False
    for number, row in enumerate(rows):
        if (is_fenced or not number) and FENCE.fullmatch("".join(as_texts(row.cells))):
            is_fenced = True
        elif any(map(as_text, row.cells)) or (keeps_blank and row.cells):
            yield row
