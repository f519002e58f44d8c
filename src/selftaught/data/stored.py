"""Stored values that become floats as they are read."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.images import match_channels, resize
from selftaught.base.rows import Array, LazyRows, Rows, float_type


class StoredRows(LazyRows):
    """The rows `numbers` of `stored`, or all of them, as samples of one shape."""

    def __init__(self, stored: Rows, shape: tuple[int, ...], numbers: Array | None = None) -> None:
        self.stored, self.numbers = stored, numbers
        n_rows = len(stored if numbers is None else numbers)
        dtype = np.float32 if _holds_levels(stored) else float_type(stored)
        super().__init__(self._fetch, (n_rows, *shape), dtype)

    def unconverted(self, rows: Any) -> Array:
        return self.stored[self._in_stored(rows)]

    def take(self, rows: Array) -> "StoredRows":
        return StoredRows(self.stored, self.shape[1:], self._in_stored(rows))

    def reshaped(self, shape: tuple[int, ...]) -> "StoredRows":
        """The same images, resized and recoloured."""
        return StoredRows(self.stored, shape, self.numbers)

    def reader(self, rows: slice) -> Callable[[], Array]:
        """A job that gives these rows in another process: it reads a `.npy` file by its path, and carries the rest."""
        file = str(getattr(self.stored, "filename", ""))
        if file.lower().endswith(".npy"):
            return partial(_read_from_file, Path(file).resolve(), self._in_stored(rows), self.shape[1:])
        return partial(_as_floats, np.asarray(self.unconverted(rows)), self.shape[1:])

    def _in_stored(self, rows: Any) -> Any:
        return rows if self.numbers is None else self.numbers[rows]

    def _fetch(self, rows: Array) -> Array:
        return _as_floats(self.unconverted(rows), self.shape[1:])


def _holds_levels(stored: Rows) -> bool:
    return stored.ndim > 2 and stored.dtype.kind == "u" and stored.dtype.itemsize <= 2


def _as_floats(stored: Array, shape: tuple[int, ...]) -> Array:
    if _holds_levels(stored):
        values = np.divide(stored, np.iinfo(stored.dtype).max, dtype=np.float32)
    else:
        values = np.asarray(stored, float_type(stored))
    return values if values.shape[1:] == shape else resize(match_channels(values, shape), shape)


def _read_from_file(file: Path, rows: Any, shape: tuple[int, ...]) -> Array:
    return _as_floats(np.array(np.load(file, mmap_mode="r")[rows]), shape)
