"""The feature store: vectors, by what computed them and by their samples' digests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array, find_rows
from selftaught.storage.cache import Cache
from selftaught.storage.safe_writes import remove_abandoned

MIN_ALIVE = 0.75  # of a chunk's samples still in DATA, below which it is written again without the rest


class CacheKey(NamedTuple):
    """The place of one view's vectors. A view that is fitted again keeps its name and gets a new fingerprint."""

    name: str
    fingerprint: str

    @property
    def prefix(self) -> str:
        return f"features-{self.name}-{self.fingerprint}-"


class FeatureStore:
    """Keeps vectors in chunks: in a run's cache if that may be written, and otherwise, on request, in memory."""

    def __init__(self, cache: Cache | None = None) -> None:
        self.cache = cache
        self.in_memory: dict[CacheKey, list[tuple[Array, Array]]] = defaultdict(list)
        self.shared: dict[str, Cache] = {}  # by view
        self.in_use: set[CacheKey] = set()
        self.is_remembering = False

    @property
    def is_idle(self) -> bool:
        """Whether it has nothing to give, and would keep nothing."""
        return self.cache is None and not (self.in_memory or self.shared or self.is_remembering)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """For work on a sample that is about to be needed again."""
        before, self.is_remembering = self.is_remembering, True
        try:
            yield
        finally:
            self.is_remembering = before

    def forget(self) -> None:
        """Free what was remembered."""
        self.in_memory.clear()

    def share(self, views: Iterable[str], cache: Cache) -> None:
        """These views' vectors are also looked for in `cache`, and kept there if the store has no folder of its own."""
        self.shared = dict.fromkeys(views, cache)

    def find(self, cache_key: CacheKey, digests: Array) -> Iterator[tuple[Array, Array]]:
        """Chunk by chunk, the places in `digests` that are known, and their vectors."""
        self.in_use.add(cache_key)
        is_missing, order = np.ones(len(digests), bool), np.argsort(digests)
        ordered = digests[order]
        for known, read, is_own in self._chunks(cache_key):
            rows = np.unique(order[_places_among(ordered, known)])
            rows = rows[is_missing[rows]]
            if len(rows) and (vectors := read()) is not None:
                is_missing[rows], vectors = False, vectors[find_rows(digests[rows], known)]
                if not is_own and self.cache is not None:
                    _write(self.cache, cache_key.prefix, digests[rows], vectors)
                yield rows, vectors

    def holds(self, cache_key: CacheKey, digests: Array) -> bool:
        """Whether all of these are known. No vector is read."""
        known = [known for known, _, _ in self._chunks(cache_key)]
        return bool(known) and bool(np.isin(digests, np.concatenate(known)).all())

    def add(self, cache_key: CacheKey, digests: Array, vectors: Array) -> None:
        caches = [cache for cache in (self.cache, self.shared.get(cache_key.name)) if cache and cache.writable]
        if caches:
            _write(caches[0], cache_key.prefix, digests, vectors)
        elif self.is_remembering:
            self.in_memory[cache_key].append((digests, vectors))

    def prune(self, digests: Array) -> None:
        """Keep the cache in proportion to these samples, whatever DATA once held and whichever views once served."""
        if self.cache is None:
            return
        current = tuple(cache_key.prefix for cache_key in self.in_use)
        for view in {cache_key.name for cache_key in self.in_use}:
            self.cache.remove([name for name in self.cache.names(f"features-{view}-*") if not name.startswith(current)])
        ordered = np.sort(digests)
        for name in self.cache.names("features-*"):
            if (known := self.cache.read(name, "digests")) is None:
                known = digests[:0]
            is_alive = np.searchsorted(ordered, known, "right") > np.searchsorted(ordered, known)
            if is_alive.sum() > MIN_ALIVE * len(known):
                continue
            if is_alive.any() and (vectors := self.cache.read(name, "vectors")) is not None:
                _write(self.cache, name.rpartition("-")[0] + "-", known[is_alive], vectors[is_alive])
            self.cache.remove([name])
        remove_abandoned(self.cache.folder)

    def _chunks(self, cache_key: CacheKey) -> Iterator[tuple[Array, Callable[[], Array | None], bool]]:
        """Each chunk's digests, a function that reads its vectors if they are whole, and whether it is its own."""
        for digests, vectors in self.in_memory.get(cache_key, []):
            yield digests, vectors.view, True
        for cache in filter(None, (self.cache, self.shared.get(cache_key.name))):
            for name in cache.names(f"{cache_key.prefix}*"):
                if (known := cache.read(name, "digests")) is not None:
                    yield known, partial(cache.read, name, "vectors"), cache is self.cache


def _places_among(ordered: Array, wanted: Array) -> Array:
    """All at which rising numbers hold one of the wanted, in time that goes by those."""
    starts, stops = np.searchsorted(ordered, wanted), np.searchsorted(ordered, wanted, "right")
    counts = stops - starts
    return np.arange(counts.sum()) + np.repeat(stops - counts.cumsum(), counts)


def _write(cache: Cache, prefix: str, digests: Array, vectors: Array) -> None:
    cache.write(f"{prefix}{fingerprint(digests)}.npz", digests=digests, vectors=vectors)
