"""The numbers by which the page knows samples. Rows shift when DATA changes, and these do not."""

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array

GONE = -1


class Handles:
    """A sample that was edited gets a new one, so that nothing meant for what was shown can reach it."""

    def __init__(self, n_rows: int, rows: Array | None = None) -> None:
        """`rows` has the row of each handle so far, or `GONE`."""
        rows = np.empty(0, int) if rows is None else rows
        self.rows = np.append(rows, np.setdiff1d(np.arange(n_rows), rows))
        self.of_row = np.empty(n_rows, int)
        self.of_row[self.rows[self.rows != GONE]] = np.flatnonzero(self.rows != GONE)

    def following(self, moves: Array, n_rows: int) -> "Handles":
        """`moves` has where each row has gone."""
        return Handles(n_rows, np.where(self.rows == GONE, GONE, moves[self.rows]))

    def has(self, handle: int) -> bool:
        return handle < len(self.rows) and self.rows[handle] != GONE

    def row(self, handle: int) -> int:
        if not self.has(handle):
            raise InputError("That sample has changed, or has gone from the data.")
        return int(self.rows[handle])
