"""JSON Lines, Parquet and Excel's workbooks, as the rows of text that a CSV file would give."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any, BinaryIO

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.limits import MAX_FILE_BYTES, check_size
from selftaught.data.files.sheet import cell_text

TYPED_ENDINGS = (".jsonl", ".ndjson", ".parquet")
PANDAS_INDEX = "__index_level_"  # starts the name of a column of row numbers
CELL_COLUMN, CELL_ROW = re.compile(rb' r="([A-Z]+)\d'), re.compile(rb' r="[A-Z]+(\d+)')
MAX_EMPTY_CELLS = 10**6
NumberedRows = list[tuple[int, list[str]]]
Sheets = Iterator[tuple[str, Iterable[Sequence[Any]]]]  # names, and rows of values


def read_json_lines(path: Path, text: str) -> NumberedRows:
    """A header of every key, and then each line's values. A line that is one string is a text."""
    records = []
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if not content.strip():
            continue
        try:
            record = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {line}: this is not JSON by itself ({error}). Give one whole object on each line."
            ) from None
        if not isinstance(record, dict | str):
            raise InputError(f'{path}, line {line}: this is not an object, such as {{"text": "..."}}.')
        records.append((line, {"text": record} if isinstance(record, str) else record))
    names = list(dict.fromkeys(name for _, record in records for name in record))
    return [(0, names), *((line, [_as_cell(record.get(name)) for name in names]) for line, record in records)]


def read_parquet(path: Path) -> NumberedRows:
    """A header, and then the rows, numbered from 1. Columns of lists or of bytes are left empty."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra("parquet", "Parquet files need PyArrow") from error
    with path.open("rb") as file:  # PyArrow would take only a path that is UTF-8
        try:
            table = pyarrow.parquet.ParquetFile(file).read()
            names = [name for name in table.column_names if not name.startswith(PANDAS_INDEX)]
            columns = [table.column(table.column_names.index(name)).to_pylist() for name in names]
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{path} is not a readable Parquet file ({error}).") from None
    return [(0, names), *((line, list(map(_as_cell, values))) for line, values in enumerate(zip(*columns), 1))]


def _as_cell(value: Any) -> str:
    if isinstance(value, dict | list | bytes):
        return ""
    return cell_text(value).encode(errors="replace").decode()  # JSON may hold half of an emoji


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
