"""Excel's workbooks, as the rows of text that a CSV file would give."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any, BinaryIO

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_FILE_BYTES, check_size
from selftaught.data.files.sheet import cell_text
from selftaught.data.files.typed_tables import NumberedRows

CELL_COLUMN, CELL_ROW = re.compile(rb' r="([A-Z]+)\d'), re.compile(rb' r="[A-Z]+(\d+)')
MAX_EMPTY_CELLS = 10**6
Sheets = Iterator[tuple[str, Iterable[Sequence[Any]]]]  # names, and rows of values


def read_workbook(path: Path) -> NumberedRows:
    """The rows of its one table that hold anything."""
    sheets = _read_sheets(path)
    tables = [name for name, rows in sheets.items() if sum(sum(map(bool, cells)) > 1 for _, cells in rows) > 1]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {tables}. Keep one, or save that sheet as CSV.")
    rows = sheets[tables[0]] if tables else next(filter(None, sheets.values()), [])
    width = max((len(cells) for _, cells in rows), default=0)
    check_size(path, 8 * width * len(rows), MAX_FILE_BYTES, "Clear any cells far to the right of its table.")
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _read_sheets(path: Path) -> dict[str, NumberedRows]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # on styles and extensions
        try:
            archive = zipfile.ZipFile(file)
            n_bytes = sum(member.file_size for member in archive.infolist())
            check_size(path, n_bytes, MAX_FILE_BYTES, "Save the numbers as .npy.")
            has_far_cells = any(_is_mostly_empty(archive.read(name)) for name in archive.namelist() if "sheet" in name)
            file.seek(0)
            sheets = _row_by_row(file) if has_far_cells else _laid_out_whole(file)
            return {name: list(_filled_rows(rows)) for name, rows in sheets}
        except (InputError, MemoryError, ImportError):
            raise
        except Exception as error:  # the parsers raise errors of any type
            raise InputError(f"{path} is not a readable workbook ({error}). Save it again, or as CSV.") from None


def _is_mostly_empty(sheet: bytes) -> bool:
    rows, columns = CELL_ROW.findall(sheet), set(CELL_COLUMN.findall(sheet))
    height, width = max(map(int, set(rows)), default=0), max(map(_column_number, columns), default=0)
    return height * width > 10 * len(rows) + MAX_EMPTY_CELLS


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _laid_out_whole(file: BinaryIO) -> Sheets:
    """Ten times as quick as the other way, but one stray cell in a far corner would cost gigabytes."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(file)
    for name in book.sheet_names:
        yield name, book.get_sheet_by_name(name).to_python(skip_empty_area=False)


def _row_by_row(file: BinaryIO) -> Sheets:
    from openpyxl import load_workbook

    with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # or every row is as wide as the widest
            yield sheet.title, sheet.iter_rows(values_only=True)


def _filled_rows(rows: Iterable[Sequence[Any]]) -> Iterator[tuple[int, list[str]]]:
    for line, values in enumerate(rows, 1):
        cells = list(map(_as_text, values))
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield line, cells


def _as_text(value: Any) -> str:
    return cell_text(value.date() if isinstance(value, datetime) and value.time() == time() else value)
