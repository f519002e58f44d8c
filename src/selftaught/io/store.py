"""The feature store: vectors, by what computed them and by their samples' digests."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array, find_rows
from selftaught.io.cache import Cache


class Shelf(NamedTuple):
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
        self.in_memory: dict[Shelf, list[tuple[Array, Array]]] = defaultdict(list)
        self.in_use: set[Shelf] = set()
        self.is_remembering = False

    @property
    def is_idle(self) -> bool:
        """Whether it has nothing to give, and would keep nothing."""
        return self.cache is None and not self.in_memory and not self.is_remembering

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """For work on a sample that is about to be needed again."""
        before, self.is_remembering = self.is_remembering, True
        try:
            yield
        finally:
            self.is_remembering = before

    def find(self, shelf: Shelf, digests: Array) -> Iterator[tuple[Array, Array]]:
        """Chunk by chunk, the places in `digests` that are known, and their vectors."""
        self.in_use.add(shelf)
        for known, vectors in self.in_memory.get(shelf, []):
            places = find_rows(digests, known)
            if (places >= 0).any():
                yield places >= 0, vectors[places[places >= 0]]
        if self.cache is None:
            return
        for name in self.cache.names(f"{shelf.prefix}*"):
            listing = self.cache.read(name, "digests")
            if listing is None:
                continue
            places = find_rows(digests, listing["digests"])
            if (places >= 0).any() and (chunk := self.cache.read(name, "vectors")):
                yield places >= 0, chunk["vectors"][places[places >= 0]]

    def add(self, shelf: Shelf, digests: Array, vectors: Array) -> None:
        if self.cache is not None and self.cache.writable:
            self.cache.write(f"{shelf.prefix}{fingerprint(digests)}.npz", digests=digests, vectors=vectors)
        elif self.is_remembering:
            self.in_memory[shelf].append((digests, vectors))

    def leave(self, views: Collection[str], cache: Cache) -> None:
        """Write what it remembers of these views into a cache, for a later command to `take_in`."""
        for shelf, chunks in self.in_memory.items():
            for digests, vectors in chunks if shelf.name in views else []:
                FeatureStore(cache).add(shelf, digests, vectors)

    def take_in(self, views: Collection[str], other: Cache) -> None:
        """Copy another cache's vectors of these views into its own."""
        assert self.cache is not None
        for view in views:
            for name in set(other.names(f"features-{view}-*")) - set(self.cache.names(f"features-{view}-*")):
                if chunk := other.read(name, "digests", "vectors"):
                    self.cache.write(name, digests=chunk["digests"], vectors=chunk["vectors"])

    def prune(self) -> None:
        """Remove the vectors of views that have since been fitted again, and chunks that a killed command left."""
        if self.cache is None:
            return
        current = tuple(shelf.prefix for shelf in self.in_use)
        for view in {shelf.name for shelf in self.in_use}:
            self.cache.remove([name for name in self.cache.names(f"features-{view}-*") if not name.startswith(current)])
        self.cache.remove(self.cache.names(".draft-*-features-*"))
        self.cache.remove(self.cache.names("pixels-*"))  # the decoded images of a format-1 run
