"""What every sparse coder takes and gives, whatever problem it solves."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array, Rows, float_type
from selftaught.base.threads import blocks


class Signals(NamedTuple):
    """Signals, and whatever else has a row for each. Dense or sparse, and lazy until a block is read."""

    values: Any  # (n_signals, n_features); zero where the mask is false
    start: Any = None  # (n_signals, n_atoms): codes that may shorten the work
    mask: Any = None  # (n_signals, n_features): true where a value is known
    levels: Any = None  # (n_signals, 1): each signal's own bound if the objective has one, or else its own penalty


class Solution(NamedTuple):
    """Codes, with the amount by which each misses its coder's guarantee: zero if it keeps it."""

    codes: Any  # (n_signals, n_atoms), dense or sparse
    violation: Array  # of the optimality conditions, relative to |signal| * |atom|
    shortfall: Array  # the residual's excess over its bound, relative to |signal|
    feature_weights: Array | None = None  # (n_signals, n_features), if some values counted for less than others


class Coder(ABC):
    """One problem over one dictionary. Threads may share it, and Dask may send it to workers.

    A subclass solves a block in memory. `encode` adds the blocks, threads, Dask and warnings.
    """

    n_atoms: int
    n_features: int

    @property
    @abstractmethod
    def block_rows(self) -> int:
        """The most rows to solve at once. It must not depend on the threads, as BLAS rounds by a block's shape."""

    def split(self, n_rows: int) -> list[slice]:
        """The blocks of one call."""
        return blocks(n_rows, self.block_rows)

    @abstractmethod
    def solve(self, block: Signals) -> Solution:
        """Code a block of signals."""

    def code_type(self, X: Rows) -> np.dtype[Any]:
        return float_type(X)

    def describe_misses(self, violation: Array, shortfall: Array) -> list[str]:
        """One message, with advice, for each way in which a call's codes miss the guarantee."""
        return []
