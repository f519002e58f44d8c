"""Signals and atoms at unit length, which makes the kernels blind to scale.

For a signal `x` and atoms `d`, the unit problem's code is `z * |d| / |x|`, and its penalty on each
atom is `alpha / (|x| * |d|)`. That is split into a penalty for the signal and a weight for the atom.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, dots
from selftaught.base.threads import blocks, thread_map
from selftaught.sparse.kernels.lanes import MAX_STRIP, aligned_copy, aligned_empty, padded, padded_copy

SAFE_LENGTHS = 1e-15, 1e15  # between these, even float32 can sum a row's squares
HEAVIEST = 1e300  # a weight that stays finite, as an infinite one marks an atom that is not there
GRAM_TILE = 256
PANEL = MAX_STRIP  # atoms that lie side by side in memory


class UnitSignals(NamedTuple):
    values: Any  # in the type that the search works in, dense or sparse
    scales: Array  # which bring them to unit length; kernels apply these, to save a copy
    lengths: Array  # of the signals as they came
    mask: Array | None
    penalties: Array
    bounds: Array | None
    dtype: Any  # that the signals came in, and that their codes will have

    def take(self, rows: Array) -> "UnitSignals":
        *by_row, dtype = self
        return UnitSignals._make([*(None if field is None else field[rows] for field in by_row), dtype])

    def unit_values(self) -> Array:
        return dense(self.values) * self.scales[:, None]

    @property
    def noise(self) -> float:
        """A correlation is not known more closely than this."""
        return 8 * float(np.finfo(self.dtype).eps)


class UnitAtoms:
    """A dictionary at unit length, filled up with zero atoms to whole vectors."""

    def __init__(self, dictionary: Array, l2: float = 0.0) -> None:
        n_atoms, n_features = dictionary.shape
        directions, own_lengths = to_unit_length(dictionary.astype(np.float64, copy=False))
        lengths = np.hypot(own_lengths, np.sqrt(l2))  # an L2 term counts toward an atom's length
        self.width = padded(n_atoms, PANEL)
        self.weights, self.longest = penalty_weights(lengths, self.width)
        self.lengths = np.where(lengths > 0, lengths, 1)
        self.ridges = np.zeros(self.width)
        self.ridges[:n_atoms] = (np.sqrt(l2) / self.lengths) ** 2
        self.rows = np.zeros((self.width, n_features))
        np.multiply(directions, (own_lengths / self.lengths)[:, None], out=self.rows[:n_atoms])

    @cached_property
    def columns(self) -> Array:
        return padded_copy(self.rows.T, self.width)

    @cached_property
    def panels(self) -> Array:
        """`columns`, cut into `(width // PANEL, n_features, PANEL)` so that each panel is read in one stream."""
        panels = aligned_empty((self.width // PANEL, self.rows.shape[1], PANEL), np.float64)
        panels[:] = self.rows.reshape(len(panels), PANEL, -1).transpose(0, 2, 1)
        return panels

    @cached_property
    def panels32(self) -> Array:
        return aligned_copy(self.panels, np.float32)

    def gram(self, n_jobs: int | None) -> Array:
        """All products of atoms, with the L2 term. The tiles do not depend on the threads, so nor does rounding."""
        gram = aligned_empty((self.width, self.width), np.float64)

        def fill(tile: tuple[slice, slice]) -> None:
            right = self.rows[tile[1]].copy()  # or NumPy works out half of a diagonal tile, and mirrors it slowly
            np.matmul(self.rows[tile[0]], right.T, out=gram[tile])
            if tile[0] != tile[1]:
                gram[tile[::-1]] = gram[tile].T

        bands = blocks(self.width, GRAM_TILE)
        list(thread_map(fill, [(a, b) for a in bands for b in bands if a.start <= b.start], n_jobs))
        np.fill_diagonal(gram, 1)
        return gram


def penalty_weights(lengths: Array, width: int) -> tuple[Array, Any]:
    """Each atom's weight, at least 1, and the length of the longest atom. Leading axes are other dictionaries."""
    longest = lengths.max(axis=-1, keepdims=True)
    weights = np.full((*lengths.shape[:-1], width), np.inf)
    with np.errstate(all="ignore"):
        weights[..., : lengths.shape[-1]] = np.where(lengths > 0, np.minimum(longest / lengths, HEAVIEST), np.inf)
    return weights, np.where(longest > 0, longest, 1)[..., 0]


def to_unit_length(X: Any) -> tuple[Any, Array]:
    """Dense or sparse rows at length 1, and their lengths, however large or small. Zero rows stay zero."""
    with np.errstate(over="ignore", under="ignore"):
        lengths = _plain_lengths(X)
        if _are_safe(lengths).all():
            return _divide_rows(X, lengths), lengths
        peaks = dense(abs(X).max(axis=1)).ravel().astype(np.float64)
        moderate = _divide_rows(X, np.where(peaks > 0, peaks, 1))
        moderate_lengths = _plain_lengths(moderate)
        lengths = peaks * moderate_lengths
    if np.isinf(lengths).any():
        raise InputError("A signal or an atom is longer than float64 can hold. Scale the input down.")
    return _divide_rows(moderate, np.where(peaks > 0, moderate_lengths, 1)), lengths


def with_unit_scales(X: Any) -> tuple[Any, Array, Array]:
    """`to_unit_length` as rows, a factor for each, and the lengths. Rows of moderate length are not copied."""
    with np.errstate(over="ignore", under="ignore"):
        lengths = _plain_lengths(X)
    unsafe = ~_are_safe(lengths)
    if not unsafe.any() or abs(X[unsafe]).max() == 0:  # blank rows are common, and any factor suits them
        return X, 1 / np.where(unsafe, 1, lengths), lengths
    rows, lengths = to_unit_length(X)
    return rows, np.ones(len(lengths)), lengths


def _are_safe(lengths: Array) -> Array:
    return (SAFE_LENGTHS[0] < lengths) & (lengths < SAFE_LENGTHS[1])


def dense(X: Any) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def _plain_lengths(X: Any) -> Array:
    if sparse.issparse(X):
        return np.sqrt(X.astype(np.float64).power(2).sum(axis=1))
    return np.sqrt(dots(X, X))


def _divide_rows(X: Any, divisors: Array) -> Any:
    divisors = divisors.astype(X.dtype)
    if sparse.issparse(X):
        return sparse.csr_array((X.data / np.repeat(divisors, np.diff(X.indptr)), X.indices, X.indptr), X.shape)
    return X / divisors[:, None]
