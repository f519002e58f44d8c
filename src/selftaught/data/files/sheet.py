"""A table's columns, before it is known what each holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array

LABEL_NAMES = ("label", "labels", "class", "target")
TEXT = "text"  # the name of the one column of texts that come without a table
Cells = list[str] | Array  # as typed, or numbers or times that came as such


class Sheet(NamedTuple):
    title: str  # for messages
    columns: dict[str, Cells]
    lines: Sequence[int] | None = None  # each row's line in its file
    delimiter: str = ""  # of a text file, whose numbers may be written in any country's way
    has_names: bool = True
    categorical: frozenset[str] = frozenset()  # columns that are declared to be categories

    def fault(self, row: int, column: str, what: str) -> InputError:
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"{self.title}, {place}, column {column!r}: {what}")


def plain_name(title: object) -> str:
    return " ".join(str(title).casefold().split())


def column_name(title: object) -> str:
    name = plain_name(title)
    return "label" if name in LABEL_NAMES else name


def sheet_of(X: Any) -> Sheet | None:
    """A sequence of strings, a DataFrame or a structured array as a sheet. None for anything else."""
    if hasattr(X, "columns"):
        named = {name: X[name] for name in X.columns}
    elif getattr(getattr(X, "dtype", None), "names", None):
        named = {name: X[name] for name in X.dtype.names}
    elif _is_texts(X):
        return Sheet("X", {TEXT: list(map(cell_text, X))})
    else:
        return None
    plain = {name: plain_name(name) or f"#{place}" for place, name in enumerate(named, 1)}
    columns = {plain[name]: _as_cells(values) for name, values in named.items()}
    if len(columns) < len(named):
        raise InputError("X has columns whose names differ only in case or spacing. Rename them.")
    categorical = (name for name, values in named.items() if str(values.dtype).casefold().startswith("categor"))
    return Sheet("X", columns, categorical=frozenset(plain[name] for name in categorical))


def _is_texts(X: Any) -> bool:
    is_sequence = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_sequence and isinstance(next((item for item in X if not _is_missing(item)), None), str)


def _as_cells(values: Any) -> Cells:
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
    is_number = array.dtype.kind in "iuf" and not str(values.dtype).casefold().startswith("categor")
    return array.astype(float) if is_number else list(map(cell_text, array.tolist()))


def cell_text(value: Any) -> str:
    """A value as a table's file would hold it."""
    if _is_missing(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except (TypeError, ValueError):  # pandas.NA has no truth value, and an array has many
        return np.ndim(value) == 0
