"""JSON Lines and Parquet, whose values come with their types."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.limits import MAX_CELLS, MAX_FILE_BYTES, check_size
from selftaught.data.files.delimited import lines_of
from selftaught.data.files.grid import Grid, Row

JSON_ENDINGS, PARQUET = (".jsonl", ".ndjson"), ".parquet"
PANDAS_INDEX = "__index_level_"  # starts the name of a column of row numbers
BATCH_CELLS, MAX_BATCH_ROWS = 2**18, 1024


def json_records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """With their lines. A line that is one string is a text."""
    for line, content in enumerate(lines_of(path, encoding), 1):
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
        yield line, {"text": record} if isinstance(record, str) else record


def open_json_lines(path: Path, encoding: str) -> Grid:
    """Its header has every key."""
    names: dict[str, Any] = {}
    for n_rows, (line, record) in enumerate(json_records(path, encoding), 1):
        names |= record
        if n_rows * len(names) > max(10**7, path.stat().st_size if len(names) > len(record) else MAX_CELLS):
            raise InputError(f"{path}, line {line}: its objects have {len(names):,} keys, and few in common.")

    def rows() -> Iterator[Row]:
        yield Row(0, list(names))
        yield from (Row(line, list(map(record.get, names))) for line, record in json_records(path, encoding))

    return Grid(rows, is_typed=True, encoding=encoding)


def import_arrow() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra("parquet", "Parquet files need PyArrow") from error
    return pyarrow


@contextmanager
def parquet_file(path: Path, **options: Any) -> Iterator[Any]:
    pyarrow = import_arrow()
    with path.open("rb") as file:  # PyArrow would take only a path that is UTF-8
        try:
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False, **options)
            groups = list(map(parquet.metadata.row_group, range(parquet.num_row_groups)))
            check_size(path, sum(group.total_byte_size for group in groups), MAX_FILE_BYTES, "Split it.")
            n_cells = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
            if n_cells > MAX_CELLS:
                raise InputError(f"{path} holds {n_cells:,} values, and the limit is {MAX_CELLS:,}. Split it.")
            yield parquet
        except InputError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{path} is not a readable Parquet file ({error}).") from None


def open_parquet(path: Path) -> Grid:
    """Its rows are numbered from 1."""
    _check_texts(path)

    def rows() -> Iterator[Row]:
        with parquet_file(path) as parquet:
            names, line = parquet.schema_arrow.names, 1
            places = [place for place, name in enumerate(names) if not name.startswith(PANDAS_INDEX)]
            yield Row(0, [names[place] for place in places])
            size = min(MAX_BATCH_ROWS, 16 + BATCH_CELLS // max(len(names), 1))
            for batch in parquet.iter_batches(size, use_threads=False):
                yield from map(Row, range(line, line + len(batch)), zip(*(_values(batch.column(n)) for n in places)))
                line += len(batch)
        import_arrow().default_memory_pool().release_unused()

    return Grid(rows, is_typed=True)


def _check_texts(path: Path) -> None:
    """A text that recurs is stored but once, so a small file may hold any amount."""
    with parquet_file(path) as parquet:
        names = [column.path for column in parquet.schema if column.physical_type == "BYTE_ARRAY"]
    with parquet_file(path, read_dictionary=names) as parquet:
        from pyarrow.compute import binary_length

        n_bytes = 0
        for group, name in product(range(parquet.num_row_groups), set(names) & set(parquet.schema_arrow.names)):
            chunks = parquet.read_row_group(group, [name], use_threads=False).column(0).chunks
            for chunk in (chunk for chunk in chunks if hasattr(chunk, "dictionary")):
                n_bytes += binary_length(chunk.dictionary).take(chunk.indices).sum().as_py() or 0
            check_size(path, n_bytes, MAX_FILE_BYTES, "Split it.")
    import_arrow().default_memory_pool().release_unused()


def _values(column: Any) -> Any:
    pyarrow, kind = import_arrow(), column.type
    if getattr(kind, "unit", None) == "ns":  # which Python's times cannot hold
        coarser = {"timestamp": lambda unit: pyarrow.timestamp(unit, kind.tz), "duration": pyarrow.duration}
        column = column.cast(coarser.get(str(kind).partition("[")[0], pyarrow.time64)("us"), safe=False)
    if pyarrow.types.is_nested(kind) and pyarrow.types.is_floating(getattr(kind, "value_type", pyarrow.null())):
        return column.to_numpy(zero_copy_only=False)  # a vector in each cell, and no object for each of its numbers
    return column.to_pylist()
