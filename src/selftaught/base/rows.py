"""Samples that need not fit in memory: memory maps, lazily read files and Dask arrays."""

import math
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.threads import as_worker, blocks, thread_map

Array = NDArray[Any]
Rows = Any  # an array, a memory map, `LazyRows` or a Dask array; rows are samples
Record = TypeVar("Record", bound=tuple[Any, ...])  # a NamedTuple of arrays, with one row for each sample


class LazyRows:
    """An array whose rows are made on demand by `fetch(row_numbers)`."""

    def __init__(self, fetch: Callable[[Array], Array], shape: tuple[int, ...], dtype: Any) -> None:
        self.fetch, self.shape, self.dtype, self.ndim = fetch, shape, np.dtype(dtype), len(shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Array:
        if isinstance(rows, tuple):
            return self[rows[0]][(slice(None), *rows[1:])]
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        rows = np.asarray(rows)
        if rows.ndim == 0:
            return self.fetch(rows[None])[0]
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return self.fetch(rows) if len(rows) else np.empty((0, *self.shape[1:]), self.dtype)

    def take(self, rows: Array) -> "LazyRows":
        return LazyRows(lambda some: self[rows[some]], (len(rows), *self.shape[1:]), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


def is_dask(X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))  # another thread may be importing it


def is_lazy(X: object) -> bool:
    return isinstance(X, np.memmap | LazyRows) or is_dask(X)


def float_type(X: Rows) -> np.dtype[Any]:
    """float32 stays float32; so do bytes, which it holds exactly. All else is float64."""
    return np.dtype(np.float32 if X.dtype in (np.float32, np.float16, np.uint8) else np.float64)


def read_rows(X: Rows, rows: Any = slice(None)) -> Array:
    """Some rows as floats in memory. Lazy input is checked here, as it could not be earlier."""
    block = np.ascontiguousarray(X[rows], dtype=float_type(X))
    if is_lazy(X) and not np.isfinite(block).all():
        raise InputError("Input X contains NaN or infinity.")
    return block


def flat(X: Array) -> Array:
    return X.reshape(len(X), math.prod(X.shape[1:]))


def dots(a: Array, b: Array) -> Array:
    """Each row of `a` times the same row of `b`."""
    return np.einsum("ij,ij->i", a, b, dtype=np.float64)


def unit_rows(X: Array) -> Array:
    """Rows scaled to length 1. Zero rows stay zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X / np.where(norms > 0, norms, 1)


def row_digests(X: Array) -> Array:
    """A 64-bit number for each row's bytes. Model files hold these, so the hash may never change."""
    return np.fromiter(map(xxh3_64_intdigest, flat(X)), np.uint64)


def find_rows(wanted: Array, known: Array) -> Array:
    """For each wanted number, its first place in `known`, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    order, in_turn = stable_order(known), np.argsort(wanted)  # a search in order stays in the cache
    places = np.empty(len(wanted), int)
    places[in_turn] = order[np.minimum(np.searchsorted(known[order], wanted[in_turn]), len(known) - 1)]
    return np.where(known[places] == wanted, places, -1)


def stable_order(values: Array) -> Array:
    """A stable `argsort`, several times as fast on a long array: by the vectorised sort, and then ties by place."""
    order = np.argsort(values)
    ordered = values[order]
    if not (is_step := ordered[1:] > ordered[:-1]).all():
        is_step |= (ordered[1:] != ordered[1:]) & (ordered[:-1] == ordered[:-1])  # to the first NaN
        ranks = np.concatenate([[0], is_step.cumsum()])
        order = np.sort(ranks * len(order) + order) % len(order)
    return order


def other_rows(n_rows: int, rows: Any) -> Array:
    """All but these, in rising order. A row of -1 is none."""
    is_other = np.ones(n_rows + 1, bool)
    is_other[rows] = False
    return np.flatnonzero(is_other[:-1])


def draw_rows(n_rows: int, at_most: int, rng: np.random.Generator) -> Array:
    return np.sort(rng.choice(n_rows, min(n_rows, at_most), replace=False))


def take_rows(X: Rows, rows: Array) -> Rows:
    """Some rows, in rising order, without reading them yet."""
    if len(rows) == len(X):
        return X
    if is_dask(X):
        return X[rows]
    lazy = X if isinstance(X, LazyRows) else LazyRows(X.__getitem__, X.shape, X.dtype)
    return lazy.take(rows)


def reshape_rows(X: Rows, shape: tuple[int, ...]) -> Rows:
    """Samples in another shape of the same size, without reading them yet."""
    if X.shape[1:] == shape:
        return X
    if isinstance(X, LazyRows):
        return LazyRows(lambda rows: X[rows].reshape(-1, *shape), (len(X), *shape), X.dtype)
    return X.reshape(len(X), *shape)


def join_rows(first: Rows, second: Rows) -> Rows:
    """One set of samples after another, copying neither."""
    second = reshape_rows(second, first.shape[1:])
    if is_dask(first) and is_dask(second):
        return np.concatenate([first, second])

    def fetch(rows: Array) -> Array:
        out = np.empty((len(rows), *first.shape[1:]), float_type(first))
        early = rows < len(first)
        out[early], out[~early] = first[rows[early]], second[rows[~early] - len(first)]
        return out

    return LazyRows(fetch, (len(first) + len(second), *first.shape[1:]), float_type(first))


def map_rows(
    function: Callable[[Array], Array],
    X: Rows,
    n_jobs: int | None,
    *,
    block_rows: int = 256,
    description: str | None = None,
) -> Rows:
    """Apply a row-wise function block by block: on threads, or lazily for a Dask array."""
    if is_dask(X):
        probe = function(np.zeros((1, *X.shape[1:]), float_type(X)))
        return map_dask_rows(partial(map_rows, function, n_jobs=1, block_rows=block_rows), X, probe)
    parts = blocks(len(X), block_rows)
    results = thread_map(lambda part: function(read_rows(X, part)), parts, n_jobs)
    out = None
    for number, result in enumerate(track(results, description, len(parts))):
        if out is None:
            out = np.empty((len(X), *result.shape[1:]), result.dtype)
        out[parts[number]] = result
    return out


def map_dask_rows(function: Callable[..., Any], X: Rows, like: Any, *aligned: Rows) -> Rows:
    """A lazy array of `function(block, *aligned_blocks)`, with rows shaped and typed as in `like`."""
    import dask.array as da
    from dask import delayed

    X = whole_rows(X)
    others = [da.asarray(other).rechunk((X.chunks[0], -1)) for other in aligned]
    shared = delayed(partial(_on_worker, function))  # one copy of the model in the graph, not one a block
    pieces = zip(X.chunks[0], *(array.to_delayed().ravel() for array in (X, *others)))
    results = [
        da.from_delayed(shared(*parts), (n_rows, *like.shape[1:]), like.dtype, meta=like[:0])
        for n_rows, *parts in pieces
        if n_rows
    ]
    return da.concatenate(results)


def whole_rows(X: Rows) -> Rows:
    """A Dask array rechunked so that no sample is split between blocks."""
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def _on_worker(function: Callable[..., Any], block: Array, *others: Array) -> Any:
    if not np.isfinite(block).all():
        raise InputError("Input X contains NaN or infinity.")
    with as_worker():  # Dask owns the cores
        return function(block, *others)


def map_records(
    function: Callable[[Array], Record],
    X: Rows,
    n_jobs: int | None,
    *,
    block_rows: int = 256,
    description: str | None = None,
) -> Record:
    """`map_rows` for a function that returns a record. A Dask array is computed at once."""
    if is_dask(X):
        from dask import compute, delayed

        on_chunk = partial(map_records, function, n_jobs=1, block_rows=block_rows)
        shared = delayed(partial(_on_worker, on_chunk))  # one copy of the model in the graph, not one a block
        X = whole_rows(X)
        chunks = zip(X.chunks[0], X.to_delayed().ravel())
        return join_records(compute(*(shared(chunk) for n_rows, chunk in chunks if n_rows)))
    parts = blocks(len(X), block_rows)
    records = thread_map(lambda part: function(read_rows(X, part)), parts, n_jobs)
    return join_records(track(records, description, len(parts)))


def join_records(records: Iterable[Record]) -> Record:
    """Records of one type, joined field by field. A field may be sparse, or None in every record."""
    pieces = list(records)
    fields = [_join_field(values) for values in zip(*pieces)]
    return type(pieces[0])(*fields)


def _join_field(values: tuple[Any, ...]) -> Any:
    if values[0] is None:
        return None
    return sparse.vstack(values, format="csr") if sparse.issparse(values[0]) else np.concatenate(values)
