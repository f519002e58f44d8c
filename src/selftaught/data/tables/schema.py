"""Telling what each column of a table holds."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.data.files.numbers import is_empty, is_number, usual_unit
from selftaught.data.files.sheet import TEXT, Sheet, column_name
from selftaught.data.tables.dates import ISO, fitting_forms

NUMBER, DATE, BOOLEAN, CATEGORY, FREE_TEXT, LEFT_OUT = "number", "date", "boolean", "category", "text", "left out"
HEADINGS = {
    NUMBER: "Numbers",
    CATEGORY: "Categories",
    BOOLEAN: "Yes or no",
    DATE: "Dates",
    FREE_TEXT: "Text",
    LEFT_OUT: "Left out",
}
TRUTH = {"true": "yes", "yes": "yes", "y": "yes", "false": "no", "no": "no", "n": "no"}
TEXT_NAMES = {TEXT, "body", "content", "message", "review", "comment", "sentence", "description"}
ID_NAME = re.compile(r"(.*[ _.-])?(id|index|key|row|no|nr|number|file|filename|path)")
MAX_NAMED = 12
MIN_ROWS_FOR_IDS, MAX_GRADES = 20, 10
SENTENCE_WORDS, SENTENCE_LETTERS = 5, 10  # the second in a script that sets no spaces


@saved("Column")
class Column(NamedTuple):
    name: str
    kind: str
    detail: str = ""  # a date's form, a number's unit, or the reason for leaving it out


Schema = tuple[Column, ...]


def find_schema(sheet: Sheet, text_columns: Sequence[str] = ()) -> Schema:
    """With `text_columns`, those alone are used."""
    if text_columns:
        return _only_texts(sheet, list(map(column_name, text_columns)))
    schema = tuple(_examine(sheet, name) for name in sheet.columns)
    used = used_columns(schema)
    if not used:
        raise InputError(f"{sheet.title} has no columns to learn from. If it holds labels, pass it as the labels file.")
    if len(used) > 1 and all(column.kind == FREE_TEXT for column in used) and sheet.lines is not None:
        names = [column.name for column in used]
        if TEXT not in names:
            raise InputError(
                f"{sheet.title} has several columns of text, {names}. Give --text-column for each that is to be read."
            )
        return _only_texts(sheet, [TEXT])
    return schema


def used_columns(schema: Schema) -> Schema:
    return tuple(column for column in schema if column.kind != LEFT_OUT)


def describe_schema(schema: Schema) -> str:
    by_kind = defaultdict(list)
    for name, kind, detail in schema:
        by_kind[kind].append(f"{name} ({detail})" if detail not in ("", ISO) else name)
    parts = []
    for kind, heading in HEADINGS.items():
        names = by_kind[kind]
        if len(names) > MAX_NAMED and kind == NUMBER:
            names = [*names[:MAX_NAMED], f"and {len(names) - MAX_NAMED:,} more"]
        if names:
            parts.append(f"{heading}: {', '.join(names)}.")
    return " ".join(["How the columns were read.", *parts])


def looks_like_ids(name: str, values: Array) -> bool:
    """Whole numbers that all differ, and that count the rows or are named as ids are."""
    if len(values) < MIN_ROWS_FOR_IDS or (values != np.rint(values)).any() or len(np.unique(values)) < len(values):
        return False
    return np.ptp(values) == len(values) - 1 or bool(ID_NAME.fullmatch(name))


def holds_texts(sheet: Sheet, name: str) -> bool:
    """By more than `find_schema` asks, to which names and addresses are text too: by its name, or by its sentences."""
    cells = sheet.columns[name]
    if cells.form != "texts":
        return False
    filled = [cell for cell in cells.some() if not is_empty(cell)]
    if all(map(is_number, filled)):
        return False
    if name in TEXT_NAMES or (len(sheet.columns) == 1 and not sheet.has_names):
        return True
    return len(set(filled)) > len(filled) / 3 and sum(map(_is_sentence, filled)) >= len(filled) / 2


def _is_sentence(cell: str) -> bool:
    n_words = sum(any(map(str.isalpha, word)) for word in cell.split())
    n_unspaced = sum(unicodedata.category(letter) == "Lo" for letter in cell[:100])
    return n_words >= SENTENCE_WORDS or n_unspaced >= SENTENCE_LETTERS * n_words > 0


def check_columns(sheet: Sheet, names: Sequence[str]) -> None:
    for name in names:
        if name not in sheet.columns:
            raise InputError(f"{sheet.title} has no column {name!r}. Its columns are {list(sheet.columns)}.")


def _only_texts(sheet: Sheet, names: list[str]) -> Schema:
    check_columns(sheet, names)
    return tuple(
        Column(name, FREE_TEXT) if name in names else Column(name, LEFT_OUT, "not the text column")
        for name in sheet.columns
    )


def _examine(sheet: Sheet, name: str) -> Column:
    cells = sheet.columns[name]
    if name in sheet.left_out or cells.form == "vectors":
        return Column(name, LEFT_OUT, sheet.left_out.get(name, "nested values"))
    if cells.form != "texts":
        if all(np.isnan(block).all() for block in cells.blocks()):
            return Column(name, LEFT_OUT, "empty")
        return Column(name, DATE, ISO) if cells.form == "times" else Column(name, NUMBER)
    some = cells.some()
    filled = [cell for cell in some if not is_empty(cell)] or [cell for cell in cells if not is_empty(cell)]
    if not filled:
        return Column(name, LEFT_OUT, "empty")
    if all(cell.casefold() in TRUTH for cell in filled):
        return Column(name, BOOLEAN)
    if name in sheet.categorical:
        return Column(name, CATEGORY)
    if forms := fitting_forms(filled):
        return _date_column(sheet, name, forms)
    numbers = set(filter(is_number, set(filled)))
    words = [cell for cell in filled if cell not in numbers]
    if words and name in TEXT_NAMES:
        return Column(name, FREE_TEXT)
    if words and (unit := usual_unit(filled)):
        return Column(name, NUMBER, unit)
    if _are_strays(words, filled):
        return Column(name, NUMBER)
    n_distinct = len(set(filled))
    if n_distinct > len(filled) / 3 and (
        _is_prose(filled) or (len(sheet.columns) == 1 and not ID_NAME.fullmatch(name))
    ):
        return Column(name, FREE_TEXT)
    if n_distinct == len(some) and (len(some) >= MIN_ROWS_FOR_IDS or ID_NAME.fullmatch(name)):
        return Column(name, LEFT_OUT, "ids")
    if n_distinct > max(len(some) / 2, MIN_ROWS_FOR_IDS):
        return Column(name, LEFT_OUT, "most values occur once")
    return Column(name, CATEGORY, f"numbers, and words such as {words[0]!r}" if len(words) < len(filled) / 2 else "")


def _date_column(sheet: Sheet, name: str, forms: list[str]) -> Column:
    if len({form[:2] for form in forms}) > 1:
        forms = fitting_forms([cell for cell in sheet.columns[name] if not is_empty(cell)]) or forms
    if len({form[:2] for form in forms}) > 1:
        row, cell = next((row, cell) for row, cell in enumerate(sheet.columns[name]) if not is_empty(cell))
        raise sheet.fault(row, name, f"{cell!r} could have the day or the month first. Write dates as 2024-01-31.")
    return Column(name, DATE, forms[0])


def _are_strays(words: list[str], filled: list[str]) -> bool:
    """Whether a column is one of numbers, in which these words are slips: few of them, or a few words often."""
    n_numbers = len(filled) - len(words)
    are_few = len(words) <= min(n_numbers, max(2, len(filled) / 10))
    n_distinct_words = len(set(words))
    n_distinct_numbers = len(set(filled)) - n_distinct_words
    if n_distinct_numbers <= MAX_GRADES:  # such as 0, 1, 2 and 3+, where a word is a grade if it recurs
        return are_few and len(words) < 2 * max(n_distinct_words, 1)
    return are_few or n_distinct_words <= 3 or len(words) <= len(filled) / 5


def _is_prose(cells: list[str]) -> bool:
    """Most cells have several words, or are in a script that sets no spaces between them."""

    def has_words(cell: str) -> bool:
        return " " in cell or any(unicodedata.category(letter) == "Lo" for letter in cell[:20])

    return sum(map(has_words, cells)) >= len(cells) / 2
