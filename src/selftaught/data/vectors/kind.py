"""Vectors: the rows of a matrix, or of a table that is full of numbers."""

from functools import partial
from typing import Any

from scipy.sparse import issparse

from selftaught.base.rows import read_rows
from selftaught.base.validation import check_rows
from selftaught.data.dataset import Dataset
from selftaught.data.export.originals import ArrayRows
from selftaught.data.files.numbers import is_number
from selftaught.data.files.sheet import Sheet, cell_text
from selftaught.data.files.tables import read_matrix
from selftaught.data.kind import Kind
from selftaught.data.samples import ArraySamples
from selftaught.data.source import Source
from selftaught.data.stored import StoredRows
from selftaught.data.tables.records import keys_of_fewer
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
        names, remark = source.numbers if source.numbers and sheet.has_names else list(sheet.columns), ""
        if source.records is not None:
            names, remark = _numbers_among(sheet, source.records.schema)
        matrix = read_matrix(sheet, names)
        more = {"columns": names if sheet.has_names else None, "other_keys": partial(keys_of_fewer, list(matrix.T))}
        return source.dataset_of_table(table, ArraySamples(matrix, source.store), remark=remark, **more)

    def holds_shape(self, shape: tuple[int, ...]) -> bool:
        return len(shape) <= 1

    def fields(self, dataset: Dataset, row: int) -> dict[str, str]:
        values = read_rows(dataset.samples.read(), [row])[0, :MAX_FIELDS].tolist()
        names = dataset.columns or [f"#{place + 1}" for place in range(len(values))]
        return {name: f"{value:.6g}" for name, value in zip(names, values)}

    def summary(self, dataset: Dataset, row: int, n_lines: int) -> str:
        values = read_rows(dataset.samples.read(), [row])[0]
        titles = [f"{column}: " for column in dataset.columns] if dataset.columns else [""] * len(values)
        shown = [f"{title}{value:.4g}" for title, value in zip(titles[:n_lines], values)]
        return ", ".join(shown if len(values) <= n_lines else [*shown, "…"])


class SparseVectors(Kind):
    """Only an estimator takes these, so they are neither shown nor exported."""

    name, title, views, is_in_files = "sparse", "a sparse matrix", ("sparse",), False

    def from_array(self, X: Any) -> SparseSamples:
        return SparseSamples(check_sparse(X if issparse(X) else check_rows(X)))


def _numbers_among(sheet: Sheet, schema: Schema) -> tuple[list[str], str]:
    """The columns to use, and a remark. A table of nothing but numbers is a matrix, of which all is kept."""
    left_out = [column for column in schema if column.kind == LEFT_OUT]
    if not all(column.detail == "ids" and is_number(cell_text(sheet.columns[column.name][0])) for column in left_out):
        return [column.name for column in used_columns(schema)], describe_schema(schema)
    remarks = [f"The column {column.name!r} looks like ids. To leave it out, name it id." for column in left_out]
    return list(sheet.columns), " ".join(remarks)
