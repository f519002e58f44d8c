"""Telling a table's header from the titles above it and the samples below."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from selftaught.base.errors import InputError
from selftaught.data.files.grid import Row
from selftaught.data.files.numbers import NUMBER_LIKE, tidy
from selftaught.data.files.sheet import Cells, column_name

MAX_WORDS_IN_A_NAME = 3
ROWS_LOOKED_AT, MIN_ROWS_TO_COMPARE = 50, 10
SURVEY_NAME = re.compile(r'Open-Ended Response|\{"ImportId".*')  # as SurveyMonkey and Qualtrics name a column again


def split_header(rows: list[Row], is_plain_text: bool) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Titles above it are dropped."""
    top = [row.cells for row in rows[:ROWS_LOOKED_AT]]
    filled = [[cell for cell in cells if cell] for cells in top]
    usual = max(1, Counter(map(len, reversed(filled))).most_common(1)[0][0])
    # A title fills one cell, or at least far fewer than the table's rows do.
    wide = [place for place, cells in enumerate(filled) if len(cells) >= max(min(2, usual), usual / 2)]
    numbers = [sum(map(_is_number, cells)) for cells in filled]
    widths = [len(cells) + _leaves_a_column_unnamed(*top[place:]) for place, cells in enumerate(filled)]

    def names_columns(place: int) -> bool:
        cells = filled[place]
        if len(cells) > 2 and cells == [str(n) for n in range(len(cells))]:  # as pandas numbers them
            return True
        if widths[place] < usual or not {"label", "id"} & set(map(column_name, cells)):
            return False
        is_widest_yet = all(above < widths[place] for above in widths[:place])
        heads_numbers = not numbers[place] and any(numbers[place + 1 : place + 2])
        return is_widest_yet or heads_numbers  # or it is a sample whose category is "Target"

    place = next(filter(names_columns, wide), None)
    if place is None and usual == 1 and sum(numbers) < len(filled) / 2:  # one text a line, perhaps beneath a name
        is_name = not is_plain_text and not _is_long(top[0][0])
        return (rows[0], rows[1:]) if is_name else (None, rows)
    if place is None:
        first = next((place for place, n in enumerate(numbers) if n and 2 * n >= len(filled[place])), None)
        if first == 0:
            return (rows[0], rows[1:]) if _has_years_for_names(filled) else (None, rows)
        full = [place for place in wide if (first is None or place < first) and widths[place] >= usual]
        place = full[0] if full else (first or 1) - 1
    return rows[place], rows[place + 1 :]


def check_header(path: Path, header: Row, lines: Sequence[int], columns: list[Cells]) -> None:
    """Names that recur in their own columns belong to a sample, or to a header that is repeated."""
    named = [(name, column) for name, column in zip(header.cells, columns) if name and not _is_number(name)]
    if len(named) > 1 and all(name in column for name, column in named):
        again = next((line for line, *cells in zip(lines, *columns) if cells == header.cells), None)
        if again is not None:
            raise InputError(f"{path}, line {again}: the header is repeated. Remove it.")
        raise InputError(f"{path}, line {header.line}: this looks like a sample. Start with a row of column names.")


def check_second_header(path: Path, header: Row, line: int, columns: list[Cells]) -> None:
    """A survey's names its answers. It leaves blank the columns, such as the respondent's, that every sample fills."""
    tops = [(name, *column.first(ROWS_LOOKED_AT)) for name, column in zip(header.cells, columns)]
    own = [(cell, below) for name, cell, *below in tops if cell and cell != name]  # a merged name is in both rows
    is_second = any(SURVEY_NAME.fullmatch(cell) for cell, _ in own)
    if own and len(columns[0]) > MIN_ROWS_TO_COMPARE and not any(_is_number(cell) or _is_long(cell) for cell, _ in own):
        gaps = (name for name, cell, *below in tops if cell in ("", name) and all(below) and name not in below)
        n_gaps = sum(column_name(name) != "label" for name in gaps)
        is_odd = any(3 * len(set(below)) <= len(below) and all(below) for _, below in own)  # no category is that rare
        is_second |= not any(cell in below for cell, below in own) and n_gaps >= 2 - is_odd
    if is_second:
        raise InputError(f"{path}, line {line}: this looks like a second row of column names. Keep only one such row.")


def _leaves_a_column_unnamed(names: Sequence[str], *below: Sequence[str]) -> bool:
    """As pandas and R do over row names. A title leaves gaps too, but what follows it is not yet a sample."""
    columns = list(zip_longest(names, *below, fillvalue=""))
    has_gap = any(not name and any(cells) for name, *cells in columns)
    return has_gap and any(_starts_with_a_value(cells) for _, *cells in columns)


def _starts_with_a_value(cells: list[str]) -> bool:
    first, *rest = cells
    return bool(first) and (_is_number(first) or _is_long(first) or first in rest)


def _has_years_for_names(filled: list[list[str]]) -> bool:
    """Such as `region,2019,2020`."""
    years = [int(cell) for cell in filled[0] if cell.isdecimal() and 1900 < int(cell) < 2100]
    n_numbers = sum(map(_is_number, filled[0]))
    return 1 < len(years) == n_numbers < len(filled[0]) and years == sorted(set(years))


def _is_number(cell: str) -> bool:
    return bool(NUMBER_LIKE.fullmatch(tidy(cell)))


def _is_long(cell: str) -> bool:
    return len(cell.split()) > MAX_WORDS_IN_A_NAME
