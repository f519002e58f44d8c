"""Tables with categories, dates, text or empty cells."""

from functools import partial

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.files.sheet import cell_text
from selftaught.data.kind import Kind
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.data.tables.records import keys_of_fewer
from selftaught.data.tables.schema import describe_schema, used_columns


class Tables(Kind):
    name, title, views = "table", "categories, dates, text or empty cells", ("table",)

    def read(self, source: Source) -> Dataset | None:
        records, table = source.records, source.table
        if records is None or table is None or records.kind.name != self.name:
            return None
        columns = [records.rows[name] for name in records.rows.dtype.names]
        is_full_of_numbers = all(values.dtype.kind == "f" and not np.isnan(values).any() for values in columns)
        has_units = any(column.detail for column in used_columns(records.schema))  # which only a schema remembers
        if source.schema is None and is_full_of_numbers and not has_units:
            return None
        remark = describe_schema(records.schema) if len(table.sheet.columns) > 1 else ""
        return source.dataset_of_table(table, records, remark=remark, other_keys=partial(keys_of_fewer, columns))

    def offered_views(self, samples: Samples) -> tuple[str, ...]:
        return (*self.views, "text") if samples.text_columns else self.views

    def find_unfilled(self, samples: Samples) -> Array:
        columns = (samples.read()[name] for name in samples.read().dtype.names)
        return np.all([values == "" if values.dtype == object else np.isnan(values) for values in columns], axis=0)

    def fields(self, dataset: Dataset, row: int) -> dict[str, str]:
        records = dataset.samples.read()
        return {name: _shown(records[name][row]) for name in records.dtype.names}


def _shown(value: object) -> str:
    if isinstance(value, np.datetime64):
        return "" if np.isnat(value) else str(value).removesuffix("T00:00:00").replace("T", " ")
    return cell_text(value)
