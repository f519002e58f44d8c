"""Texts and the rows of mixed tables, as samples."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, row_digests
from selftaught.base.threads import blocks
from selftaught.data.files.numbers import decimal_mark, read_column
from selftaught.data.files.sheet import TEXT, Cells, Sheet
from selftaught.data.kind import kind_named
from selftaught.data.samples import HeldSamples, Samples
from selftaught.data.tables.dates import read_dates
from selftaught.data.tables.schema import (
    DATE,
    FREE_TEXT,
    LEFT_OUT,
    NUMBER,
    Column,
    Schema,
    find_schema,
    holds_texts,
    looks_like_ids,
    used_columns,
)
from selftaught.storage.feature_store import FeatureStore

MAX_COLUMNS_TO_VARY = 32
DTYPES = {NUMBER: "float64", DATE: "datetime64[s]"}


class RecordSamples(HeldSamples):
    """A structured array, with a field for each column that is used: floats, `datetime64` or strings."""

    schema: Schema

    def __init__(self, rows: Array, schema: Schema, store: FeatureStore | None = None) -> None:
        used = used_columns(schema)
        kind = kind_named("text" if all(column.kind == FREE_TEXT for column in used) else "table")
        super().__init__(rows, (len(used),), store, kind)
        self.schema = schema

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.schema if column.kind == FREE_TEXT)

    def joined(self, other: Samples) -> "RecordSamples":
        both = RecordSamples(np.concatenate([self.rows, other.read()]), self.schema, self.store)
        both.digests = np.concatenate([self.digests, other.digests])
        return both

    def _find_digests(self) -> Array:
        return record_digests(row for part in blocks(len(self), 256) for row in self.rows[part].tolist())


def record_digests(rows: Iterable[tuple[Any, ...]]) -> Array:
    """Runs and labels files hold these, so the recipe may never change."""
    return np.fromiter((xxh3_64_intdigest(ascii(row).encode()) for row in rows), np.uint64)


def texts_of(records: Array, columns: tuple[str, ...]) -> list[str]:
    return ["\n".join(filter(None, parts)) for parts in zip(*(records[name] for name in columns))]


def read_records(
    sheet: Sheet, schema: Schema | None = None, text_columns: Sequence[str] = (), store: FeatureStore | None = None
) -> RecordSamples:
    """By a model's `schema`, or else as its columns seem to be."""
    if schema is not None:
        sheet = _match(sheet, schema, text_columns)
        return RecordSamples(_convert(sheet, schema, decimal_mark(sheet, _units(schema))), schema, store)
    schema = find_schema(sheet, text_columns)
    decimal = decimal_mark(sheet, _units(schema))
    without_ids = tuple(_unless_ids(sheet, column, decimal) for column in schema)
    schema = without_ids if used_columns(without_ids) else schema
    return RecordSamples(_convert(sheet, schema, decimal), schema, store)


def _units(schema: Schema) -> dict[str, str]:
    return {name: unit for name, kind, unit in schema if kind == NUMBER}


def _unless_ids(sheet: Sheet, column: Column, decimal: str) -> Column:
    name, kind, unit = column
    if kind != NUMBER or len(set(top := sheet.columns[name].first(100))) < len(top):
        return column
    is_ids = looks_like_ids(name, read_column(sheet, name, unit, decimal, may_be_empty=True))
    return Column(name, LEFT_OUT, "ids") if is_ids else column


def _match(sheet: Sheet, schema: Schema, text_columns: Sequence[str]) -> Sheet:
    """A model of texts takes them under other names too, and in more or fewer columns."""
    used = [column.name for column in used_columns(schema)]
    missing = [name for name in used if name not in sheet.columns]
    if all(column.kind == FREE_TEXT for column in used_columns(schema)):
        names = [column.name for column in used_columns(find_schema(sheet, text_columns))] if text_columns else used
        if missing and not text_columns and (len(used) == 1 or len(sheet.columns) == 1):
            names = [_stand_in(sheet, schema)]
        if set(names) != set(used):
            texts = Cells(["\n".join(filter(None, parts)) for parts in zip(*(sheet.columns[name] for name in names))])
            return sheet._replace(columns=dict.fromkeys(used, Cells([""] * len(texts))) | {used[-1]: texts})
    if missing:
        raise InputError(f"{sheet.title} lacks the columns {missing}, which the model was fitted on.")
    return sheet


def _stand_in(sheet: Sheet, schema: Schema) -> str:
    """The column that takes the place of a model's texts. Any other would get confident labels that mean nothing."""
    wanted, left_out = used_columns(schema)[0].name, {column.name for column in schema}
    names = list(sheet.columns)
    if len(names) == 1 and (sheet.lines is None or names[0] == TEXT):  # a program's own choice, or `.txt` files
        return names[0]
    names = [name for name in names if name not in left_out and holds_texts(sheet, name)]
    if len(names) != 1:
        raise InputError(
            f"{sheet.title} lacks the column {wanted!r}, whose texts the model was fitted on. "
            f"If one of {list(sheet.columns)} holds such texts, name it with --text-column."
        )
    if sheet.has_names:
        warnings.warn(f"{sheet.title} lacks the column {wanted!r}, so {names[0]!r} is read as its texts.", stacklevel=2)
    return names[0]


def _convert(sheet: Sheet, schema: Schema, decimal: str) -> Array:
    used = used_columns(schema)
    records = np.empty(sheet.n_rows, [(name, DTYPES.get(kind, object)) for name, kind, _ in used])
    for name, kind, detail in used:
        if kind == NUMBER:
            records[name] = read_column(sheet, name, detail, decimal, may_be_empty=True)
        elif kind == DATE:
            records[name] = read_dates(sheet, name, detail)
        else:
            cells = sheet.columns[name]
            records[name] = np.fromiter(cells if kind == FREE_TEXT else map(sys.intern, cells), object, len(records))
    return records


def keys_of_fewer(columns: list[Array]) -> Iterator[Array]:
    """Without one column, without the last few, or with one alone; and each as a table of numbers alone has them."""
    places = tuple(range(len(columns)))
    choices = {places}
    for place in places if len(places) <= MAX_COLUMNS_TO_VARY else ():
        choices |= {(place,), places[: place + 1], places[:place] + places[place + 1 :]}
    for chosen in sorted(choices - {()}, key=lambda chosen: (-len(chosen), chosen)):
        some = [columns[place] for place in chosen]
        yield record_digests(zip(*(values.tolist() for values in some)))
        if all(values.dtype.kind == "f" for values in some):
            yield row_digests(np.ascontiguousarray(np.column_stack(some)))
