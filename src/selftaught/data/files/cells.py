"""Tables' files as rows of text, and CSV files that spreadsheets cannot take for formulas."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from bs4.dammit import UnicodeDammit

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_FILE_BYTES, check_size
from selftaught.data.files.numbers import is_number
from selftaught.data.files.typed_tables import TYPED_ENDINGS, read_json_lines, read_parquet, read_workbook

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".tab", ".xlsx", *TYPED_ENDINGS)
FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?$)[=+\-@\s\ufeff\u200b]")  # or a start that reading would trim
COMMENTED_HEADER = re.compile(r"\A(# (?!of ).*\n)+")  # as NumPy writes one
FENCE = re.compile(r"```\w*")  # around a table that was copied from a chat or a page
LEGACY = "windows-1252"  # the encoding that is taken for text that is not Unicode
DELIMITERS = "\t;,|"
NO_DELIMITER = "\0"  # of a file with one column
TOO_LARGE = "Save the numbers as .npy."


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_cells(path: Path) -> tuple[list[Row], str]:
    """The rows that hold anything, with cells trimmed, and the delimiter ("" where there is none)."""
    check_size(path, path.stat().st_size, MAX_FILE_BYTES, TOO_LARGE)
    numbered, delimiter = _read_rows(path)
    rows = [Row(line, list(map(_tidy, cells))) for line, cells in numbered]
    if rows and FENCE.fullmatch("".join(rows[0].cells)):
        rows = [row for row in rows if not FENCE.fullmatch("".join(row.cells))]
    if path.suffix.lower() not in TYPED_ENDINGS:  # where each row is a record, even an empty one
        is_one_column = delimiter == NO_DELIMITER
        rows = [row for row in rows if any(row.cells) or (is_one_column and row.cells)]
    if not any(any(row.cells) for row in rows):
        raise InputError(f"{path} is empty.")
    return rows, delimiter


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


def decode_text(content: bytes, legacy: str = LEGACY) -> str:
    content = content or b"\n"  # the decoder logs a complaint about no bytes at all
    return UnicodeDammit(content, user_encodings=["utf-8", legacy]).unicode_markup or ""


def as_label(cell: str) -> str:
    """In one Unicode form, so that a class is one class however a system spells its accents.

    Ids are left as they are typed, since two files' names may differ in nothing else.
    """
    return unicodedata.normalize("NFC", cell)


def _tidy(cell: str) -> str:
    """Trimmed, and without the apostrophe that `guarded` gave it."""
    cell = cell.strip().strip("\ufeff\u200b")
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _guard(cells: Sequence[str]) -> Sequence[str]:
    formulas = {cell: guarded(cell) for cell in filter(FORMULA.match, set(cells))}
    return [formulas.get(cell, cell) for cell in cells] if formulas else cells


def _read_rows(path: Path) -> tuple[Sequence[tuple[int, list[str]]], str]:
    ending = path.suffix.lower()
    if ending in (".xlsx", ".parquet"):
        return read_workbook(path) if ending == ".xlsx" else read_parquet(path), ""
    text = decode_text(path.read_bytes())
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path}, line {line}: a NUL character, which is not text in UTF-8, UTF-16 or Windows-1252. "
            "Remove it, or save the file as CSV UTF-8."
        )
    if ending in (*TYPED_ENDINGS, ".json"):
        return read_json_lines(path, text), ""
    return _read_delimited(path, COMMENTED_HEADER.sub(lambda found: found[0][2:].replace("\n# ", "\n"), text))


def _read_delimited(path: Path, text: str) -> tuple[list[Row], str]:
    csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole document

    def reader(delimiter: str, strict: bool) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)

    def first_rows(delimiter: str) -> list[list[str]]:
        return [cells for cells in islice(reader(delimiter, False), 200) if cells]

    def heads_labels(delimiter: str) -> bool:
        return any({"id", "label"} <= set(cells) for cells in islice(reader(delimiter, False), 1))

    def regularity(delimiter: str) -> int:
        widths = Counter(len(cells) for cells in first_rows(delimiter) if len(cells) > 1)
        return max(widths.values(), default=0)

    rows, line = [], 1
    try:
        # In a tie the comma loses, since it may be a decimal mark.
        delimiter = next(filter(heads_labels, DELIMITERS), None) or max(DELIMITERS, key=regularity)
        if path.suffix.lower() == ".txt" and _is_prose(first_rows(delimiter), delimiter):
            return [Row(line, [content]) for line, content in enumerate(text.splitlines(), 1)], ""
        if not regularity(delimiter) and _is_spaced_table(first_rows(" ")):
            delimiter = " "
        elif not regularity(delimiter) or _is_one_column(first_rows(delimiter)):
            delimiter = NO_DELIMITER
        lines = reader(delimiter, True)
        for cells in lines:
            rows.append(Row(line, cells))
            line = lines.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from None
    return rows, delimiter


def _is_spaced_table(rows: list[list[str]]) -> bool:
    """Mostly numbers, or names above rows that are all as wide; and not texts."""
    filled = [list(filter(None, row)) for row in rows]
    cells = [cell for row in filled for cell in row]
    has_header = len(set(map(len, filled))) == 1 and "label" in map(str.casefold, filled[0])
    return has_header or sum(map(is_number, cells)) > 0.5 * len(cells)


def _is_prose(rows: list[list[str]], delimiter: str) -> bool:
    """Whether a `.txt` file's lines are sentences, whose commas and semicolons are only punctuation."""
    cells = [cell for row in rows for cell in row]
    words = " ".join(cells).split()
    names = {cell.strip().casefold() for row in rows[:1] if len(row) > 1 for cell in row}
    is_table = bool(names & {"label", "id", "text"}) or (delimiter == "\t" and all(len(row) > 1 for row in rows))
    has_sentences = len(words) > 1.5 * len(cells) and sum(map(is_number, words)) < len(words) / 3
    return has_sentences and not is_table


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether a delimiter that some rows hold is just punctuation, in texts that nobody quoted."""
    is_prose = sum(" " in row[0] for row in rows) > len(rows) / 2
    n_widest = max(Counter(len(row) for row in rows if len(row) > 1).values())
    return is_prose and len(rows[0]) == 1 and n_widest < 0.6 * len(rows)
