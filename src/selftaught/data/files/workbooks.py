"""Excel's workbooks: which sheet holds the table, and its values."""

import posixpath
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_FILE_BYTES, check_size
from selftaught.data.files.grid import Grid, Row

WORKBOOK = ".xlsx"
LOCKED_START = b"\xd0\xcf\x11\xe0"  # of Office's files that have a password, and of its old formats
CELL_COLUMN, CELL_ROW = re.compile(rb' r="([A-Z]+)\d'), re.compile(rb' r="[A-Z]+(\d+)')
MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
MAX_EMPTY_CELLS, CHUNK_BYTES, N_ROWS_TRIED = 10**6, 2**22, 50
Values = Callable[[], Iterable[Sequence[Any]]]


class Part(NamedTuple):
    """A sheet in its zip."""

    name: str
    is_visible: bool


class Survey(NamedTuple):
    grid: Grid
    top: list[Row]
    n_rows: int
    is_table: bool  # and not one column


def open_workbook(path: Path, wanted: str | None) -> Grid:
    """The sheet that is `wanted`, or else the one that is in view and holds a table."""
    with reading_workbook(path) as archive:
        parts = sheet_parts(archive)
        names = [name for name, part in parts.items() if part.is_visible]
        if wanted is not None and not (names := [name for name in parts if name.casefold() == wanted.casefold()]):
            raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {list(parts)}.")
        surveys = [_survey(path, name, archive, parts[name].name) for name in names]
        if not (surveys := [one for one in surveys if one.n_rows]):
            raise InputError(f"{path} is empty.")
        chosen = next((one for one in surveys if one.is_table), surveys[0])
        if rivals := [one.grid.sheet for one in surveys if one is not chosen and _is_rival(one, chosen)]:
            raise InputError(
                f"{path} has tables on the sheets {[chosen.grid.sheet, *rivals]}. Choose one with --sheet, "
                "or copy their rows onto one."
            )
        has_zeros = any(b'formatCode="00' in archive.read(one) for one in archive.namelist() if "styles" in one)
        grid = chosen.grid._replace(n_digits=_padded_columns(path, chosen) if has_zeros else {})
    others = [one.grid.sheet for one in surveys if one is not chosen]
    return grid._replace(remark=f"The sheet {grid.sheet!r} was read, and not {others}." if others else "")


@contextmanager
def reading_workbook(path: Path) -> Iterator[zipfile.ZipFile]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # on styles and extensions
        if file.read(len(LOCKED_START)) == LOCKED_START:
            raise InputError(f"{path} has a password, or is an old .xls. Save a copy as .xlsx, with no password.")
        try:
            archive = zipfile.ZipFile(file)
            check_size(path, sum(member.file_size for member in archive.infolist()), MAX_FILE_BYTES, "Save it as CSV.")
            yield archive
        except (InputError, MemoryError, ImportError):
            raise
        except Exception as error:  # the parsers raise errors of any type
            if isinstance(error, OSError) and error.errno and error.errno != 22:  # of the disk, and not a wild seek
                raise
            raise InputError(f"{path} is not a readable workbook ({error}). Save it again, or as CSV.") from None


def related(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part refers to, by their ids."""
    folder, name = posixpath.split(part)
    if (index := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.namelist():
        return {}
    links = (link.attrib for link in ElementTree.fromstring(archive.read(index)))
    targets = {link["Id"]: link["Target"] for link in links if link["Type"].endswith(f"/{kind}")}
    return {key: posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for key, target in targets.items()}


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, Part]:
    (book,) = related(archive, "", "officeDocument").values()
    targets, parts = related(archive, book, "worksheet"), {}
    for sheet in ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet"):
        if target := next((targets.get(key) for name, key in sheet.items() if name.endswith("}id")), None):
            parts[sheet.attrib["name"]] = Part(target, sheet.get("state", "visible") == "visible")
    return parts


def column_number(letters: str) -> int:
    """From 0."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _is_rival(other: Survey, chosen: Survey) -> bool:
    """Another table, the rest of the same one, or many texts; but not a few notes or a list of choices."""
    firsts = [str(next(filter(_is_filled, row.cells))) for row in other.top]
    has_texts = 2 * other.n_rows > max(chosen.n_rows, 20) and sum(" " in cell for cell in firsts) > len(firsts) / 2
    return other.is_table or has_texts or (other.n_rows > 1 and other.top[0].cells == chosen.top[0].cells)


def _survey(path: Path, name: str, archive: zipfile.ZipFile, part: str) -> Survey:
    is_sparse, merged = _scan(archive, part)
    values = _row_by_row(path, name) if is_sparse else _laid_out_whole(path, name)
    n_rows = n_wide = width = 0
    for cells in map(_trimmed, values()):
        n_rows, width = n_rows + bool(cells), max(width, len(cells))
        n_wide += n_wide < 2 and sum(map(_is_filled, cells)) > 1
    check_size(path, 8 * width * n_rows, MAX_FILE_BYTES, "Clear any cells far to the right of its table.")
    grid = Grid(partial(_rows, values, width, merged), sheet=name)
    return Survey(grid, list(islice(grid.rows(), N_ROWS_TRIED)), n_rows, n_wide > 1)


def _scan(archive: zipfile.ZipFile, part: str) -> tuple[bool, dict[int, dict[int, int]]]:
    """Whether a sheet is mostly empty; and by their first line and their column, the last line of merged cells."""
    n_cells = height = width = 0
    merged: dict[int, dict[int, int]] = defaultdict(dict)
    with archive.open(part) as file:
        rest = b""
        while more := file.read(CHUNK_BYTES):
            chunk, _, rest = (rest[-200:] + more).rpartition(b"<")
            rows, columns = CELL_ROW.findall(chunk), {letters.decode() for letters in set(CELL_COLUMN.findall(chunk))}
            n_cells, height = n_cells + len(rows), max([height, *map(int, set(rows))])
            width = max([width, *(column_number(letters) + 1 for letters in columns)])
            for letters, first, last in MERGED.findall(chunk):
                merged[int(first)][column_number(letters.decode())] = int(last)
    return height * width > 10 * n_cells + MAX_EMPTY_CELLS, dict(merged)


def _laid_out_whole(path: Path, name: str) -> Values:
    """Ten times as quick as the other way, but one stray cell in a far corner would cost gigabytes."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_name(name)
    start = sheet.start
    return lambda: () if start is None else ([""] * start[1] + cells for cells in sheet.iter_rows())


def _row_by_row(path: Path, name: str) -> Values:
    with _read_only(path, name) as sheet:
        return list(map(_trimmed, sheet.iter_rows(values_only=True))).copy


@contextmanager
def _read_only(path: Path, name: str) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as file, closing(load_workbook(file, True, data_only=True, keep_links=False)) as book:
        book[name].reset_dimensions()  # or every row is as wide as the widest
        yield book[name]


def _padded_columns(path: Path, survey: Survey) -> dict[int, int]:
    with _read_only(path, survey.grid.sheet) as sheet:
        (cells,) = sheet.iter_rows(survey.top[-1].line, survey.top[-1].line)
        forms = [cell.number_format or "" for cell in cells]
    return {place: len(form) for place, form in enumerate(forms) if re.fullmatch("00+", form)}


def _rows(values: Values, width: int, merged: dict[int, dict[int, int]]) -> Iterator[Row]:
    """A cell that is merged down several rows is in each of them."""
    spans: dict[int, tuple[int, Any]] = {}
    for line, stored in enumerate(values(), 1):
        if not any(map(_is_filled, stored)):
            continue
        cells = [_plain(value) for value in stored[:width]] + [""] * (width - len(stored))
        spans |= {place: (last, cells[place]) for place, last in merged.get(line, {}).items() if place < width}
        for place, (last, value) in spans.items():
            if line <= last and not _is_filled(cells[place]):
                cells[place] = value
        yield Row(line, cells)


def _trimmed(cells: Sequence[Any]) -> Sequence[Any]:
    width = len(cells)
    while width and not _is_filled(cells[width - 1]):
        width -= 1
    return cells[:width]


def _is_filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _plain(value: Any) -> Any:
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return "" if value is None else value
