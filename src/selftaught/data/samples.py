"""Samples: what DATA holds, whatever kind of file it came in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.progress import track
from selftaught.base.rows import Array, Rows, is_dask, join_rows, map_rows, row_digests, take_rows
from selftaught.base.threads import blocks, thread_map
from selftaught.data.cluster import Cluster
from selftaught.data.kind import Kind, all_kinds
from selftaught.data.stored import StoredRows
from selftaught.data.tables.schema import Schema
from selftaught.storage.feature_store import FeatureStore

Size = tuple[int, int]
BlockFunction = Callable[[Any], Array]
MAX_BLOCK_VALUES = 2**20


class CubicSize(NamedTuple):
    """A size that is reached by cubic interpolation, as networks expect, and not by linear."""

    height: int
    width: int


class Samples(ABC):
    """Numbered samples, read on demand, at the size that a view asks for."""

    handy_size: Size | None = None  # the size that is cheapest to read
    offers_originals = False  # whether a view may ask for more detail than `shape` holds
    schema: Schema | None = None  # of a table that is not just numbers
    scale: tuple[float, float] | None = None  # the black and white of image files whose type names neither

    def __init__(self, n_samples: int, shape: tuple[int, ...], store: FeatureStore | None, kind: Kind | None) -> None:
        self.kind = kind or next(one for one in all_kinds() if one.holds_shape(shape))
        self.n_samples = n_samples
        self.shape = shape  # of one sample
        self.store = store or FeatureStore()
        self.cluster: Cluster | None = None

    def __len__(self) -> int:
        return self.n_samples

    @property
    def text_columns(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def digests(self) -> Array:
        """A number for each sample as it is stored, which no decoder or resizing can change."""
        return self._find_digests()

    @abstractmethod
    def read(self, size: Size | None = None) -> Rows:
        """Lazy rows. Image files are decoded at `size`; arrays have one size only, and come as they are."""

    def values(self, size: Size | None = None) -> Rows:
        """What `read` gives, as a Dask array if there is a cluster to work on."""
        return self.read(size) if self.cluster is None else self.cluster.array(self.read(size))

    def map(
        self, function: BlockFunction, size: Size | None, n_jobs: int | None, block_rows: int, title: str | None
    ) -> Array:
        """Apply a row-wise function to what `read` gives, in blocks of at most `block_rows`."""
        values = self.read(size)
        block_rows = min(block_rows, math.ceil(MAX_BLOCK_VALUES / math.prod(values.shape[1:])))
        if self.cluster is not None:
            return np.concatenate(list(self.cluster.map_rows(function, values, block_rows)))
        return np.asarray(map_rows(function, values, n_jobs, block_rows=block_rows, description=title))

    def take(self, rows: Array) -> "Samples":
        """Some of the samples, in rising order."""
        return self if len(rows) == len(self) else SomeSamples(self, rows)

    def joined(self, other: "Samples") -> "Samples":
        """These samples, and then others of the same kind and shape."""
        return JoinedSamples(self, other)

    def chunks(self, size: int) -> list["Samples"]:
        return [self.take(np.arange(rows.start, rows.stop)) for rows in blocks(len(self), size)]

    def gathered(self) -> "Samples":
        """The same samples, ready to be read several times: a Dask array is computed, once."""
        if not is_dask(self.read()):
            return self
        local = ArraySamples(np.asarray(self.read()), self.store, kind=self.kind)
        local.digests = self.digests
        return local

    def reshaped(self, shape: tuple[int, ...]) -> "Samples":
        """The same samples in another shape, if their kind has several."""
        if shape != self.shape:
            raise NotImplementedError
        return self

    @abstractmethod
    def _find_digests(self) -> Array: ...


class ArraySamples(Samples):
    def __init__(
        self, rows: Rows, store: FeatureStore | None = None, n_jobs: int | None = None, kind: Kind | None = None
    ) -> None:
        super().__init__(len(rows), rows.shape[1:], store, kind)
        self.rows, self.n_jobs = rows, n_jobs

    def read(self, size: Size | None = None) -> Rows:
        return self.rows

    def _find_digests(self) -> Array:
        if not isinstance(self.rows, StoredRows):
            return np.asarray(map_rows(row_digests, self.rows, self.n_jobs, block_rows=1024))
        parts = blocks(len(self), 256)
        return np.concatenate([row_digests(np.ascontiguousarray(self.rows.unconverted(part))) for part in parts])


class HeldSamples(Samples):
    """Rows in memory that are not plain arrays of numbers."""

    def __init__(self, rows: Any, shape: tuple[int, ...], store: FeatureStore | None, kind: Kind) -> None:
        super().__init__(rows.shape[0], shape, store, kind)
        self.rows = rows

    def read(self, size: Size | None = None) -> Any:
        return self.rows

    def map(
        self, function: BlockFunction, size: Size | None, n_jobs: int | None, block_rows: int, title: str | None
    ) -> Array:
        parts = blocks(len(self), block_rows)
        if self.cluster is None:
            results = thread_map(lambda rows: function(self.rows[rows]), parts, n_jobs)
        else:
            results = self.cluster.map(function, (self.portable(self.rows[rows]) for rows in parts))
        return np.concatenate(list(track(results, title, len(parts))))

    def portable(self, block: Any) -> Any:
        """Some rows, as a worker on another machine can use them."""
        return block

    def take(self, rows: Array) -> Samples:
        if len(rows) == len(self):
            return self
        some = copy(self)
        some.rows, some.n_samples, some.digests = self.rows[rows], len(rows), self.digests[rows]
        return some


class SomeSamples(Samples):
    def __init__(self, whole: Samples, rows: Array) -> None:
        super().__init__(len(rows), whole.shape, whole.store, whole.kind)
        self.whole, self.rows = whole, rows
        self.handy_size, self.cluster = whole.handy_size, whole.cluster
        self.offers_originals, self.scale = whole.offers_originals, whole.scale

    def read(self, size: Size | None = None) -> Rows:
        return take_rows(self.whole.read(size), self.rows)

    def _find_digests(self) -> Array:
        return self.whole.digests[self.rows]


class JoinedSamples(Samples):
    """One set of samples, and then another of the same shape."""

    def __init__(self, first: Samples, second: Samples) -> None:
        super().__init__(len(first) + len(second), first.shape, first.store, first.kind)
        self.first, self.second = first, second
        self.handy_size, self.cluster = first.handy_size, first.cluster
        self.offers_originals = first.offers_originals and second.offers_originals
        self.scale = second.scale or first.scale  # the second's is the first's, widened if need be

    def read(self, size: Size | None = None) -> Rows:
        parts: Sequence[Rows] = self.first.read(size), self.second.read(size)
        if parts[0].shape[1:] != parts[1].shape[1:]:  # files beside an array, which has one size only
            parts = self.first.read(), self.second.read()
        return join_rows(*parts)

    def _find_digests(self) -> Array:
        return np.concatenate([self.first.digests, self.second.digests])
