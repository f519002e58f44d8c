"""JSON Lines and Parquet files, as the rows of text that a CSV file would give."""

import io
import json
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError, missing_extra
from selftaught.data.files.sheet import cell_text

TYPED_ENDINGS = (".jsonl", ".ndjson", ".parquet")
PANDAS_INDEX = "__index_level_"  # starts the name of a column of row numbers
NumberedRows = list[tuple[int, list[str]]]


def read_json_lines(path: Path, text: str) -> NumberedRows:
    """A header of every key, and then each line's values. A line that is one string is a text."""
    records = []
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if not content.strip():
            continue
        try:
            record = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {line}: this is not JSON by itself ({error}). Give one whole object on each line."
            ) from None
        if not isinstance(record, dict | str):
            raise InputError(f'{path}, line {line}: this is not an object, such as {{"text": "..."}}.')
        records.append((line, {"text": record} if isinstance(record, str) else record))
    names = list(dict.fromkeys(name for _, record in records for name in record))
    return [(0, names), *((line, [_as_cell(record.get(name)) for name in names]) for line, record in records)]


def read_parquet(path: Path) -> NumberedRows:
    """A header, and then the rows, numbered from 1. Columns of lists or of bytes are left empty."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra("parquet", "Parquet files need PyArrow") from error
    with path.open("rb") as file:  # PyArrow would take only a path that is UTF-8
        try:
            table = pyarrow.parquet.ParquetFile(file).read()
            names = [name for name in table.column_names if not name.startswith(PANDAS_INDEX)]
            columns = [table.column(table.column_names.index(name)).to_pylist() for name in names]
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{path} is not a readable Parquet file ({error}).") from None
    return [(0, names), *((line, list(map(_as_cell, values))) for line, values in enumerate(zip(*columns), 1))]


def _as_cell(value: Any) -> str:
    if isinstance(value, dict | list | bytes):
        return ""
    return cell_text(value).encode(errors="replace").decode()  # JSON may hold half of an emoji
