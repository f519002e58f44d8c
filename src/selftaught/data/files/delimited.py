"""CSV and its kin. Python's `csv` parses them; here is only how to tell which kind a file is."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_FILE_BYTES
from selftaught.data.files.encodings import Undecodable, decode_text, find_encoding
from selftaught.data.files.grid import Grid, Row
from selftaught.data.files.numbers import is_number

DELIMITERS = "\t;,|"
NO_DELIMITER = "\0"  # of a file with one column
N_ROWS_TRIED = 200
Lines = Callable[[], Iterator[str]]


def encoding_of(path: Path, legacy: str | None) -> str:
    try:
        with path.open("rb") as file:
            return find_encoding(file, legacy)
    except Undecodable as reason:
        raise _undecodable(path, reason) from None


def lines_of(path: Path, encoding: str) -> Iterator[str]:
    """With their ends. Unlike `str.splitlines`, a file ends no line at U+2028 or a form feed."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise InputError(
                        f"{path}, line {number}: a NUL character, which is not text. Remove it, save the file as "
                        "CSV UTF-8, or give its --encoding."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError as error:
        try:
            decode_text(path.read_bytes(), encoding)  # which knows the line
        except Undecodable as reason:
            raise _undecodable(path, reason) from None
        raise InputError(f"{path} is not text in the encoding {encoding} ({error}).") from None


def open_delimited(path: Path, encoding: str) -> Grid:
    csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole document

    def lines() -> Iterator[str]:
        return _uncommented(lines_of(path, encoding))

    def first_rows(delimiter: str) -> list[list[str]]:
        return [cells for cells in islice(parse(lines(), delimiter), N_ROWS_TRIED) if cells]

    def heads_labels(delimiter: str) -> bool:
        return any({"id", "label"} <= set(cells) for cells in islice(parse(lines(), delimiter), 1))

    def regularity(delimiter: str) -> int:
        return max(Counter(len(cells) for cells in first_rows(delimiter) if len(cells) > 1).values(), default=0)

    if _is_plain_tsv(lines):
        return Grid(partial(_rows, path, lines, "\t", False), delimiter="\t", is_quoted=False, encoding=encoding)
    # In a tie the comma loses, since it may be a decimal mark.
    delimiter = next(filter(heads_labels, DELIMITERS), None) or max(DELIMITERS, key=regularity)
    if path.suffix.lower() == ".txt" and _is_prose(first_rows(delimiter), delimiter):
        return Grid(lambda: (Row(n, [line.rstrip("\r\n")]) for n, line in enumerate(lines(), 1)), encoding=encoding)
    if not regularity(delimiter) and _is_spaced_table(first_rows(" ")):
        delimiter = " "
    elif not regularity(delimiter) or _is_one_column(first_rows(delimiter)):
        delimiter = NO_DELIMITER
    return Grid(partial(_rows, path, lines, delimiter, True), delimiter=delimiter, encoding=encoding)


def parse(lines: Iterable[str], delimiter: str, is_quoted: bool = True, strict: bool = False) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting, strict=strict)


def _undecodable(path: Path, reason: Undecodable) -> InputError:
    return InputError(f"{path}, {reason}. Save the file as UTF-8, or give its --encoding.")


def _uncommented(lines: Iterator[str]) -> Iterator[str]:
    """NumPy writes a header as a comment."""
    for line in lines:
        if not line.startswith("# ") or line.startswith("# of "):
            yield from chain([line], lines)
            return
        yield line[2:]


def _rows(path: Path, lines: Lines, delimiter: str, is_quoted: bool) -> Iterator[Row]:
    reader, line = parse(lines(), delimiter, is_quoted, strict=True), 1
    try:
        for cells in reader:
            if reader.line_num > line + 1 and _has_swallowed_rows(cells, delimiter):
                raise csv.Error(f"a quoted cell takes in the rows up to line {reader.line_num}")
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from None


def _has_swallowed_rows(cells: list[str], delimiter: str) -> bool:
    """Whether each of a record's lines would be a whole row."""
    counts = {line.count(delimiter) for line in re.split(r"\r\n?|\n", delimiter.join(cells))}
    return len(cells) > 2 and counts == {len(cells) - 1}


def _is_plain_tsv(lines: Lines) -> bool:
    """Most tools write TSV with no quoting. It shows where each line is a whole row, and quoting would spoil that."""
    n_tabs, n_lines = None, 0
    for line in filter(lambda line: line.strip("\r\n"), lines()):
        n_tabs, n_lines = n_tabs or line.count("\t"), n_lines + 1
        if not n_tabs or line.count("\t") != n_tabs:
            return False
    try:
        return sum(map(bool, parse(lines(), "\t", strict=True))) < n_lines
    except csv.Error:
        return True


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
