"""Vectors: the rows of a matrix, or of a table that is full of numbers."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, read_rows
from selftaught.base.validation import check_rows
from selftaught.data.dataset import Dataset
from selftaught.data.export.originals import ArrayRows
from selftaught.data.files.numbers import is_number, read_numbers
from selftaught.data.files.sheet import Sheet
from selftaught.data.kind import Kind
from selftaught.data.samples import ArraySamples
from selftaught.data.source import Source
from selftaught.data.stored import StoredRows
from selftaught.data.tables.records import keys_of_fewer
from selftaught.data.tables.roles import read_embeddings
from selftaught.data.tables.schema import LEFT_OUT, Schema, describe_schema, used_columns
from selftaught.data.vectors.sparse import SparseSamples, check_sparse

MAX_FIELDS = 60


class Vectors(Kind):
    name, title, views, is_numeric = "vector", "vectors", ("vector",), True

    def read(self, source: Source) -> Dataset | None:
        if (stored := source.array) is not None:
            samples = ArraySamples(StoredRows(stored, stored.shape[1:]), source.store)
            return source.dataset_of_array(samples, partial(ArrayRows, stored))
        if (table := source.table) is None:
            return None
        sheet = table.sheet
        if names := source.embeddings:
            remark = f"The samples are the vectors in the column {' and '.join(map(repr, names))}."
            others = sheet._replace(columns={name: one for name, one in sheet.columns.items() if name not in names})
            samples = ArraySamples(read_embeddings(sheet, names), source.store)
            return source.dataset_of_table(
                table, samples, remark=remark, columns=names, captions=partial(_cells, others)
            )
        if (records := source.records) is None:
            names, remark = source.numbers if source.numbers and sheet.has_names else _all_for(source, sheet), ""
        else:
            names, remark = _numbers_among(sheet, records.schema)
        matrix = _read_matrix(sheet, names, None if records is None else records.rows)
        samples, other_keys = ArraySamples(matrix, source.store), partial(keys_of_fewer, list(matrix.T))
        columns = names if sheet.has_names else None
        return source.dataset_of_table(table, samples, remark=remark, columns=columns, other_keys=other_keys)

    def holds_shape(self, shape: tuple[int, ...]) -> bool:
        return len(shape) <= 1

    def fields(self, dataset: Dataset, row: int) -> dict[str, str]:
        if dataset.captions is not None and (cells := dataset.captions(row)):
            return cells
        values = read_rows(dataset.samples.read(), [row])[0, :MAX_FIELDS].tolist()
        names = (not dataset.captions and dataset.columns) or [f"#{place + 1}" for place in range(len(values))]
        return {name: f"{value:.6g}" for name, value in zip(names, values)}

    def summary(self, dataset: Dataset, row: int, n_lines: int) -> str:
        if dataset.captions is not None:
            return super().summary(dataset, row, n_lines)
        values = read_rows(dataset.samples.read(), [row])[0]
        titles = [f"{column}: " for column in dataset.columns] if dataset.columns else [""] * len(values)
        shown = [f"{title}{value:.4g}" for title, value in zip(titles[:n_lines], values)]
        return ", ".join(shown if len(values) <= n_lines else [*shown, "…"])


class SparseVectors(Kind):
    """Only an estimator takes these, so they are neither shown nor exported."""

    name, title, views, is_in_files = "sparse", "a sparse matrix", ("sparse",), False

    def from_array(self, X: Any) -> SparseSamples:
        return SparseSamples(check_sparse(X if issparse(X) else check_rows(X)))


def _cells(sheet: Sheet, row: int) -> dict[str, str]:
    return {name: cells[row] for name, cells in sheet.columns.items() if cells.form != "vectors"}


def _all_for(source: Source, sheet: Sheet) -> list[str]:
    """For a model that knows no names, a key is a feature only if the count says that it was one."""
    names = [name for name in sheet.columns if name not in sheet.left_out]
    return list(sheet.columns) if source.shape == (len(sheet.columns),) else names


def _numbers_among(sheet: Sheet, schema: Schema) -> tuple[list[str], str]:
    """The columns to use, and a remark. In a table of nothing but numbers, those that merely count the rows stay."""
    left_out = [column for column in schema if column.kind == LEFT_OUT and column.name not in sheet.left_out]
    if not all(column.detail == "ids" and is_number(sheet.columns[column.name][0]) for column in left_out):
        return [column.name for column in used_columns(schema)], describe_schema(schema)
    remarks = [f"The column {one.name!r} looks like ids. To leave it out, give it to --id-column." for one in left_out]
    remarks += [f"Left out: {name} ({why})." for name, why in sheet.left_out.items()]
    return [name for name in sheet.columns if name not in sheet.left_out], " ".join(remarks)


def _read_matrix(sheet: Sheet, names: list[str], records: Array | None) -> Array:
    """Columns that have a number in every cell. `records` may hold them already."""
    if missing := [name for name in names if name not in sheet.columns]:
        raise InputError(f"{sheet.title} lacks the columns {missing}, which the model was fitted on.")
    if records is not None and records.dtype.names == tuple(names):
        matrix = records.view(float).reshape(len(records), -1)
    else:
        matrix = np.empty((sheet.n_rows, len(names)))
        for place, values in enumerate(read_numbers(sheet, dict.fromkeys(names, ""), may_be_empty=False)):
            matrix[:, place] = values
    if sheet.lines and all(name.startswith("#") for name in names) and _starts_with_a_scale(matrix):
        raise InputError(
            f"{sheet.title}, line {sheet.lines[0]}: these numbers could be a sample or the columns' names. "
            "Start the table with a row of names that are not numbers, such as nm400."
        )
    return matrix


def _starts_with_a_scale(values: Array) -> bool:
    """Whether the first row, alone, runs like the wavelengths, times or years that head some tables."""
    steps, rest = np.diff(values[:50]), values[1:]
    ordered = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    if len(values) < 3 or values.shape[1] < 4 or not ordered[0] or ordered[1:].any():
        return False
    apart = (values[0] < rest.min()) | (values[0] > rest.max())
    return values.shape[1] >= 10 or bool(apart.all())
