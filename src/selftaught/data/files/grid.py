"""A table's file as rows of values, whatever its format."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]


class Grid(NamedTuple):
    rows: Callable[[], Iterator[Row]]  # each call reads them anew, with the types that the format has
    is_typed: bool = False  # whether the first row surely names the columns, and every other is a record
    delimiter: str = ""
    is_quoted: bool = True  # whether quotation marks enclose cells, or are just part of them
    encoding: str = ""
    sheet: str = ""
    remark: str = ""
    n_digits: dict[int, int] = {}  # noqa: RUF012 (by column, of numbers that a workbook shows with leading zeros)
