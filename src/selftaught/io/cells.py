"""CSV, TSV and xlsx files as rows of text, and CSV files that spreadsheets cannot take for formulas."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

from selftaught.base.errors import InputError
from selftaught.io.limits import MOST_FILE_BYTES, check_size

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".tab", ".xlsx")
FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?$)[=+\-@\t\r]")
TOO_LARGE = "Save the numbers as .npy."


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_cells(path: Path) -> tuple[list[Row], str]:
    """The rows that hold anything, with cells trimmed, and the delimiter ("" for a workbook)."""
    check_size(path, path.stat().st_size, MOST_FILE_BYTES, TOO_LARGE)
    rows, delimiter = (_read_workbook(path), "") if path.suffix.lower() == ".xlsx" else _read_text(path)
    rows = [Row(line, list(map(_tidy, cells))) for line, cells in rows]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError(f"{path} is empty.")
    return rows, delimiter


def write_csv(path: Path, header: Sequence[str], columns: Iterable[Sequence[str]]) -> None:
    """UTF-8, with a mark for Excel only if there is more than ASCII. Formulas get a leading apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(chain([header], zip(*map(_guard, columns))))
    text = buffer.getvalue()
    path.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def as_label(cell: str) -> str:
    """In one Unicode form, so that a class is one class however a system spells its accents.

    Ids are left as they are typed, since two files' names may differ in nothing else.
    """
    return unicodedata.normalize("NFC", cell)


def _tidy(cell: str) -> str:
    return _unguard(cell.strip().strip("\ufeff\u200b"))


def _guard(cells: Sequence[str]) -> Sequence[str]:
    guarded = {cell: "'" + cell for cell in filter(FORMULA.match, set(cells))}
    return [guarded.get(cell, cell) for cell in cells] if guarded else cells


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _read_text(path: Path) -> tuple[list[Row], str]:
    content = path.read_bytes() or b"\n"  # the decoder logs a complaint about no bytes at all
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")

    def reader(delimiter: str, strict: bool) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)

    def regularity(delimiter: str) -> int:
        widths = Counter(len(cells) for cells in islice(reader(delimiter, False), 200) if len(cells) > 1)
        return max(widths.values(), default=0)

    rows, line = [], 1
    try:
        delimiter = max("\t;,|", key=regularity)  # in a tie the comma loses, since it may be a decimal mark
        if not regularity(delimiter):
            delimiter = " "
        lines = reader(delimiter, True)
        for cells in lines:
            rows.append(Row(line, cells))
            line = lines.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from None
    return rows, delimiter


def _read_workbook(path: Path) -> list[Row]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), MOST_FILE_BYTES, TOO_LARGE)
        book = CalamineWorkbook.from_path(path)
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    tables = [name for name, rows in sheets.items() if sum(sum(cell != "" for cell in row) > 1 for row in rows) > 1]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {tables}. Keep one, or save that sheet as CSV.")
    rows = sheets[tables[0]] if tables else next(iter(sheets.values()), [])
    return [Row(line, [_as_text(cell) for cell in cells]) for line, cells in enumerate(rows, 1)]


def _as_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
