"""Writing workbooks. A person's own is copied part by part, and only its table's sheet is edited.

Saving it through a spreadsheet library would lose its formulas' values, and its shapes and pivot charts.
"""

import math
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError
from selftaught.base.limits import MIB, check_size
from selftaught.data.files.workbooks import column_number, reading_workbook, related, sheet_parts

MAX_ROWS, MAX_COLUMNS, MAX_LETTERS, MAX_WHOLE = 2**20, 2**14, 32_767, 10**15  # Excel's
MAX_SHEET_BYTES = 256 * MIB
UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
CALCULATION_CHAIN = re.compile(rb"<[^<>]*calcChain[^<>]*/>")  # a cache that names each formula's cell
AREA = re.compile(r"([A-Z]+)(\d+):([A-Z]+)(\d+)")
INSTEAD = "Write .csv, .jsonl or .parquet instead."


def write_workbook(path: Path, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Labels")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        is_plain = value is None or isinstance(value, date | time | timedelta) or _is_number(value)
        if is_plain and not (isinstance(value, datetime | time) and value.tzinfo):
            return value
        if len(text := _escaped(str(value))) > MAX_LETTERS:
            raise InputError(f"Row {line:,} has a cell of over {MAX_LETTERS:,} letters, too long for Excel. {INSTEAD}")
        written = WriteOnlyCell(sheet, text)
        written.data_type, written.number_format = "s", "@"  # or it could be a formula, or become a number when edited
        return written

    try:
        for line, values in enumerate(chain([header], rows), 1):
            if line > MAX_ROWS or len(values) > MAX_COLUMNS:
                raise InputError(f"A sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns at most. {INSTEAD}")
            sheet.append(list(map(cell, values)))
    except InputError:
        sheet.close()
        raise
    book.save(path)


def fill_workbook(
    source: Path,
    sheet: str,
    header_line: int,
    titles: Mapping[int, str],
    cells: Mapping[int, Mapping[int, Any]],
    path: Path,
) -> None:
    """`titles` are those of the new columns, and `cells` has the values by line and column."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    with reading_workbook(source) as archive, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        part = sheet_parts(archive)[sheet].name
        check_size(f"The sheet {sheet!r}", archive.getinfo(part).file_size, MAX_SHEET_BYTES, INSTEAD)
        if max(titles, default=0) >= MAX_COLUMNS:
            raise InputError(f"The sheet {sheet!r} has no room for more columns. {INSTEAD}")
        names = [part, *related(archive, part, "table").values()]
        edited = {name: etree.fromstring(archive.read(name), parser) for name in names}
        line = 0
        for row in edited[part].iterfind("{*}sheetData/{*}row"):
            line = int(row.get("r", line + 1))
            if values := titles if line == header_line else cells.get(line):
                _put(row, line, values, is_header=line == header_line)
        _part_merged(edited[part], cells)
        for root in edited.values() if titles else ():
            _widen(root, header_line, titles)
        for name in dict.fromkeys(archive.namelist()):
            if name in edited:
                copy.writestr(name, etree.tostring(edited[name], encoding="UTF-8", standalone=True))
            elif name.endswith(("[Content_Types].xml", ".rels")):
                copy.writestr(name, CALCULATION_CHAIN.sub(b"", archive.read(name)))
            elif not name.endswith("calcChain.xml"):
                copy.writestr(name, archive.read(name))


def _put(row: Any, line: int, values: Mapping[int, Any], is_header: bool) -> None:
    """A cell keeps its format, and a new title takes that of the one before."""
    by_place, place = {}, -1
    for cell in row.findall("{*}c"):
        place = column_number(cell.get("r").rstrip("0123456789")) if cell.get("r") else place + 1
        cell.set("r", f"{_letters(place)}{line}")
        by_place[place] = cell
    for place, value in sorted(values.items()):
        like = by_place.get(place - 1 if is_header else place)
        by_place[place] = cell = _child(row, "c", r=f"{_letters(place)}{line}")
        if like is not None and like.get("s"):
            cell.set("s", like.get("s"))
        if _is_number(value):
            cell.set("t", "b" if isinstance(value, bool) else "n")
            _child(cell, "v").text = str(+value)
        elif value is not None:
            cell.set("t", "inlineStr")
            _child(_child(cell, "is"), "t").text = _escaped(str(value))
    row[:] = [by_place[place] for place in sorted(by_place)]
    row.attrib.pop("spans", None)


def _part_merged(sheet: Any, cells: Mapping[int, Mapping[int, Any]]) -> None:
    """Those that would hide a value."""
    for merged in sheet.findall("{*}mergeCells/{*}mergeCell"):
        if area := AREA.fullmatch(merged.get("ref", "")):
            left, right = column_number(area[1]), column_number(area[3])
            rows = (cells.get(line, {}) for line in range(int(area[2]), min(int(area[4]), max(cells)) + 1))
            values = {(place, value) for row in rows for place, value in row.items() if left <= place <= right}
            if len(values) > 1 or any(place != left for place, _ in values):
                (group := merged.getparent()).remove(merged)
                group.set("count", str(len(group)))
                if not len(group):
                    sheet.remove(group)


def _widen(root: Any, header_line: int, titles: Mapping[int, str]) -> None:
    """Filters and Excel's tables take in the new columns, or sorting would part the rows from their labels."""
    for element in root, *root.iterfind("{*}autoFilter"), *root.iterfind("{*}dimension"):
        if not (area := AREA.fullmatch(element.get("ref", ""))):
            continue
        right = column_number(area[3])
        is_headed = int(area[2]) == header_line and (right + 1 == min(titles) or root.tag.endswith("worksheet"))
        if is_headed or element.tag.endswith("dimension"):
            element.set("ref", f"{area[1]}{area[2]}:{_letters(max(right, *titles))}{area[4]}")
            if (columns := element.find("{*}tableColumns")) is not None:
                for number, title in enumerate(titles.values(), max(int(one.get("id")) for one in columns) + 1):
                    _child(columns, "tableColumn", id=str(number), name=title)
                columns.set("count", str(len(columns)))


def _child(parent: Any, tag: str, /, **attributes: str) -> Any:
    parent.append(child := parent.makeelement(parent.tag[: parent.tag.find("}") + 1] + tag, attributes))
    return child


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _is_number(value: Any) -> bool:
    """That Excel can hold."""
    return (
        abs(value) < MAX_WHOLE
        if isinstance(value, int)
        else isinstance(value, float | Decimal) and math.isfinite(value)
    )


def _escaped(text: str) -> str:
    return UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
