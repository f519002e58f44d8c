"""A table's columns, before it is known what each holds."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array

LABEL_NAMES = ("label", "labels", "class", "target")
TEXT = "text"  # the name of the one column of texts that come without a table
N_EXAMINED = 2000  # of a column's cells, to tell what it holds
Block = list[str] | Array  # as typed; or numbers, times, vectors or lists that came as such


class Cells:
    """A column, in blocks. A file's are compressed, since as Python's strings they would take ten times its size."""

    def __init__(self, block: Block | None = None) -> None:
        self._blocks: list[Any] = [] if block is None else [block]
        self._forms = set() if block is None else {_form_of(block)}
        self._n_rows = 0 if block is None else len(block)

    def __len__(self) -> int:
        return self._n_rows

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(block_texts, self.blocks()))

    def __getitem__(self, row: int) -> str:
        for block in self.blocks():
            if row < len(block):
                return block_texts(block[row : row + 1])[0]
            row -= len(block)
        raise IndexError(row)

    @property
    def form(self) -> str:
        """Which type all of them came with: "numbers", "times" or "vectors"; or else "texts"."""
        return next(iter(self._forms)) if len(self._forms) == 1 else "texts"

    def append(self, block: Block) -> None:
        self._forms.add(_form_of(block))
        self._n_rows += len(block)
        if isinstance(block, np.ndarray):
            self._blocks.append(block if block.ndim > 1 else (block.dtype, _compressed(block.tobytes())))
        elif (joined := "\0".join(block)).count("\0") == len(block) - 1:
            self._blocks.append((None, _compressed(joined.encode())))
        else:
            self._blocks.append(block)

    def blocks(self) -> Iterator[Block]:
        for block in self._blocks:
            if isinstance(block, tuple):
                dtype, content = block[0], zlib.decompress(block[1])
                block = content.decode().split("\0") if dtype is None else np.frombuffer(content, dtype)
            yield block

    def some(self) -> list[str]:
        """Evenly spread."""
        step, start, cells = 1 + len(self) // N_EXAMINED, 0, []
        for block in self.blocks():
            cells += block_texts(block[-start % step :: step])
            start += len(block)
        return cells

    def first(self, n: int) -> list[str]:
        return list(islice(self, n))


class Sheet(NamedTuple):
    title: str  # for messages
    columns: dict[str, Cells]
    lines: Sequence[int] | None = None  # each row's line in its file
    delimiter: str = ""  # of a text file, whose numbers may be written in any country's way
    has_names: bool = True
    categorical: frozenset[str] = frozenset()  # columns that are declared to be categories
    left_out: Mapping[str, str] = {}  # why some columns are no features, though a model that was fitted may use them

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def fault(self, row: int, column: str, what: str) -> InputError:
        return InputError(f"{self.title}, {self.place(row)}, column {column!r}: {what}")


def plain_name(title: object) -> str:
    return " ".join(str(title).casefold().split())


def column_name(title: object) -> str:
    name = plain_name(title)
    return "label" if name in LABEL_NAMES else name


def block_texts(block: Block) -> list[str]:
    if isinstance(block, list):
        return block
    return [""] * len(block) if block.ndim > 1 else list(map(cell_text, block))


def as_vectors(values: Sequence[Any]) -> Array | None:
    """If the values are lists of numbers, all as long. One that is missing is a row of NaN."""
    given = [value for value in values if value is not None]
    if not given or not all(isinstance(value, list | tuple | np.ndarray) for value in given):
        return None
    try:
        stacked = np.array(given)
    except ValueError:
        return None
    if stacked.ndim != 2 or stacked.dtype.kind not in "iuf" or not stacked.size:
        return None
    vectors = np.full((len(values), stacked.shape[1]), np.nan, np.float32)
    with np.errstate(over="ignore"):
        vectors[[value is not None for value in values]] = stacked
    return vectors


def sheet_of(X: Any) -> Sheet | None:
    """A sequence of strings, a DataFrame or a structured array as a sheet. None for anything else."""
    if hasattr(X, "columns"):
        named = {name: X[name] for name in X.columns}
    elif getattr(getattr(X, "dtype", None), "names", None):
        named = {name: X[name] for name in X.dtype.names}
    elif _is_texts(X):
        return Sheet("X", {TEXT: Cells(list(map(cell_text, X)))})
    else:
        return None
    plain = {name: plain_name(name) or f"#{place}" for place, name in enumerate(named, 1)}
    columns = {plain[name]: Cells(_as_block(values)) for name, values in named.items()}
    if len(columns) < len(named):
        raise InputError("X has columns whose names differ only in case or spacing. Rename them.")
    categorical = (name for name, values in named.items() if str(values.dtype).casefold().startswith("categor"))
    return Sheet("X", columns, categorical=frozenset(plain[name] for name in categorical))


def cell_text(value: Any) -> str:
    """A value as a table's file would hold it."""
    if type(value) is str:
        return value
    if is_missing(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except (TypeError, ValueError):  # pandas.NA has no truth value, and an array has many
        return np.ndim(value) == 0


def _form_of(block: Block) -> str:
    if isinstance(block, list) or block.dtype == object:
        return "texts"
    return "vectors" if block.ndim > 1 else "times" if block.dtype.kind == "M" else "numbers"


def _compressed(content: bytes) -> bytes:
    return zlib.compress(content, 1)


def _is_texts(X: Any) -> bool:
    is_sequence = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_sequence and isinstance(next((item for item in X if not is_missing(item)), None), str)


def _as_block(values: Any) -> Block:
    if np.ndim(values) != 1:
        raise InputError("X has several columns of one name. Rename them.")
    is_number = getattr(values.dtype, "kind", "O") in "iuf"
    if is_number and hasattr(values, "isna"):  # pandas' own integers and floats have their own missing value
        return values.to_numpy(float, na_value=np.nan)
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return array.astype("datetime64[s]")
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    if array.dtype.kind in "iuf" and not str(values.dtype).casefold().startswith("categor"):
        return array.astype(float)
    if array.dtype == object and any(isinstance(value, list | np.ndarray) for value in array[:100]):
        return array  # which may be embeddings
    return list(map(cell_text, array.tolist()))
