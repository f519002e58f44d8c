"""Texts and the rows of mixed tables, as samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.dates import read_dates
from selftaught.io.layout import (
    DATE,
    FREE_TEXT,
    LEFT_OUT,
    NUMBER,
    Column,
    Layout,
    find_layout,
    looks_like_ids,
    used_columns,
)
from selftaught.io.numbers import read_numbers, without_unit
from selftaught.io.samples import HeldSamples, Samples
from selftaught.io.sheet import Sheet, cell_text
from selftaught.io.store import FeatureStore


class RecordSamples(HeldSamples):
    """A structured array, with a field for each column that is used: floats, `datetime64` or strings."""

    layout: Layout

    def __init__(self, rows: Array, layout: Layout, store: FeatureStore | None = None) -> None:
        super().__init__(rows, (len(used_columns(layout)),), store)
        self.layout = layout

    @property
    def kind(self) -> str:
        return "text" if len(self.text_columns) == self.shape[0] else "table"

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.layout if column.kind == FREE_TEXT)

    def fields(self, row: int) -> dict[str, str]:
        """One sample for a person to read."""
        return {name: _shown(self.rows[name][row]) for name in self.rows.dtype.names}

    def joined(self, other: Samples) -> "RecordSamples":
        return RecordSamples(np.concatenate([self.rows, other.read()]), self.layout, self.store)

    def _find_digests(self) -> Array:
        return record_digests(self.rows.tolist())


def record_digests(rows: Iterable[tuple[Any, ...]]) -> Array:
    """Runs and labels files hold these, so the recipe may never change."""
    return np.fromiter((xxh3_64_intdigest(ascii(row).encode()) for row in rows), np.uint64)


def texts_of(records: Array, columns: tuple[str, ...]) -> list[str]:
    return ["\n".join(filter(None, parts)) for parts in zip(*(records[name] for name in columns))]


def read_records(
    sheet: Sheet, layout: Layout | None = None, text_column: str | None = None, store: FeatureStore | None = None
) -> RecordSamples:
    """By a model's `layout`, or else as its columns seem to be."""
    if layout is not None:
        return RecordSamples(_convert(_match(sheet, layout, text_column), layout), layout, store)
    layout = find_layout(sheet, text_column)
    records = _convert(sheet, layout)
    without_ids = tuple(_unless_ids(column, records) for column in layout)
    layout = without_ids if used_columns(without_ids) else layout
    used = [column.name for column in used_columns(layout)]
    return RecordSamples(_structured({name: records[name] for name in used}), layout, store)


def _unless_ids(column: Column, records: Array) -> Column:
    is_ids = column.kind == NUMBER and looks_like_ids(column.name, records[column.name])
    return Column(column.name, LEFT_OUT, "ids") if is_ids else column


def _match(sheet: Sheet, layout: Layout, text_column: str | None) -> Sheet:
    """A model of one column of texts takes them under any name."""
    used = used_columns(layout)
    takes_texts = [column.kind for column in used] == [FREE_TEXT]
    if takes_texts and (text_column is not None or used[0].name not in sheet.columns):
        names = list(sheet.columns)
        if len(names) > 1 or text_column is not None:
            names = [column.name for column in find_layout(sheet, text_column) if column.kind == FREE_TEXT]
        if len(names) != 1:
            raise InputError(f"{sheet.title} lacks the column {used[0].name!r}. Name its texts with --text-column.")
        return sheet._replace(columns={used[0].name: sheet.columns[names[0]]})
    if missing := [column.name for column in used if column.name not in sheet.columns]:
        raise InputError(f"{sheet.title} lacks the columns {missing}, which the model was fitted on.")
    return sheet


def _convert(sheet: Sheet, layout: Layout) -> Array:
    numbers = {name: without_unit(sheet.columns[name], unit) for name, kind, unit in layout if kind == NUMBER}
    converted = dict(zip(numbers, read_numbers(sheet._replace(columns=numbers), list(numbers), may_be_empty=True)))
    for name, kind, detail in used_columns(layout):
        if kind == DATE:
            converted[name] = read_dates(sheet, name, detail)
        elif kind != NUMBER:
            converted[name] = np.array([cell_text(cell) for cell in sheet.columns[name]], object)
    return _structured({column.name: converted[column.name] for column in used_columns(layout)})


def _structured(columns: dict[str, Array]) -> Array:
    n_rows = len(next(iter(columns.values())))
    records = np.empty(n_rows, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def _shown(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return "" if np.isnat(value) else str(value).removesuffix("T00:00:00").replace("T", " ")
    return cell_text(value)
