"""Numbers as people and spreadsheets write them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.files.sheet import Block, Sheet, block_texts

# Typeset and full-width signs become plain ones, and typeset separators of thousands go.
TIDY = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c", "---.,", "\u00a0\u202f\u2009\u2019")
NUMBER_LIKE = re.compile(r"[+-]?[\d.,' ]*\d[\d.,]*([eE][+-]?\d+)?")
MARK = re.compile("[.,\uff0e\uff0c]")
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction, or thousands?
WITH_UNIT = re.compile(r"(.*\d)\s?((?:°|[^\W\d])[^\s\d.,]{0,7})")  # such as 40.6 mm, 3kg or 20 °C
UNIT_SIGNS = "$€£¥% "
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "?"}  # as R, Excel, pandas and databases write an empty cell


def tidy(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(TIDY)).strip(UNIT_SIGNS)


def is_empty(cell: str) -> bool:
    return cell.casefold() in NO_VALUE


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return any(not math.isnan(parse(cell)) for parse in PARSERS.values())


def usual_unit(cells: list[str]) -> str:
    """The unit that follows the number in nearly all of these filled cells, or ""."""
    units = Counter(found[2] for found in map(WITH_UNIT.fullmatch, cells) if found and is_number(found[1]))
    return next((unit for unit, n_cells in units.most_common(1) if n_cells >= 0.8 * len(cells)), "")


def read_numbers(sheet: Sheet, units: Mapping[str, str], *, may_be_empty: bool) -> Iterator[Array]:
    """These columns as floats, one at a time, with NaN for an empty cell."""
    decimal = decimal_mark(sheet, units)
    for name, unit in units.items():
        yield read_column(sheet, name, unit, decimal, may_be_empty)


def read_column(sheet: Sheet, name: str, unit: str, decimal: str, may_be_empty: bool) -> Array:
    values, start = np.empty(len(sheet.columns[name])), 0
    for block in sheet.columns[name].blocks():
        block = _without_unit(block, unit)
        values[start : start + len(block)] = parsed = _parsed(block, decimal)
        for row in np.flatnonzero(~np.isfinite(parsed)).tolist():
            if not is_empty(cell := block_texts(block[row : row + 1])[0]):
                what = f"{cell!r} is not a number, as the rest are. Mend it, or leave it empty."
                raise sheet.fault(start + row, name, what)
            if not may_be_empty:
                raise sheet.fault(start + row, name, "the cell is empty, but this model needs a number in every one.")
        start += len(block)
    return values


def _without_unit(block: Block, unit: str) -> Block:
    if not unit or not isinstance(block, list):
        return block
    return [found[1] if (found := WITH_UNIT.fullmatch(cell)) and found[2] == unit else cell for cell in block]


def _parsed(block: Block, decimal: str) -> Array:
    if not isinstance(block, list) and block.ndim == 1 and block.dtype.kind == "f":
        return block
    block = block_texts(block)
    if decimal == "." and "_" not in "".join(block):
        with suppress(ValueError):
            return np.array(block, float)
    known = {cell: PARSERS[decimal](cell) for cell in set(block)}
    return np.array([known[cell] for cell in block])


def _parser(decimal: str) -> Callable[[str], float]:
    """A function that gives a cell's number, or NaN."""
    separators = ",' " if decimal == "." else ".' "
    grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+(\{decimal}\d*)?")
    ungroup = str.maketrans("", "", separators)

    def parse(cell: str) -> float:
        cell = tidy(cell)
        if separators[0] in cell or " " in cell or "'" in cell:
            cell = cell.translate(ungroup) if grouped.fullmatch(cell) else ""
        try:
            return float(cell.replace(",", ".").replace("_", "?"))  # Python would take 1_000
        except ValueError:
            return math.nan

    return parse


PARSERS = {decimal: _parser(decimal) for decimal in ".,"}


def decimal_mark(sheet: Sheet, units: Mapping[str, str]) -> str:
    """The mark that the first unambiguous number uses."""
    if not sheet.delimiter or sheet.lines is None:
        return "."
    start, doubt = 0, None
    for blocks in zip(*(sheet.columns[name].blocks() for name in units)):
        marked = [_without_unit(one, unit) for one, unit in zip(blocks, units.values()) if MARK.search("".join(one))]
        for row, cells in enumerate(zip(*marked), start):
            for cell in map(tidy, cells):
                marks = re.findall("[.,]", cell)
                if not marks or not NUMBER_LIKE.fullmatch(cell):
                    continue
                if not AMBIGUOUS.fullmatch(cell):
                    is_repeated = marks.count(marks[-1]) > 1  # and so separates thousands
                    return {".": ",", ",": "."}[marks[-1]] if is_repeated else marks[-1]
                if marks == [","] or sheet.delimiter == ";":
                    doubt = doubt or (row, cell)
        start += len(blocks[0])
    if doubt:
        raise InputError(
            f"{sheet.title}, {sheet.place(doubt[0])}: {doubt[1]!r} could be a fraction or thousands. Save the table as "
            "xlsx, or comma-separated with decimal points."
        )
    return "."
