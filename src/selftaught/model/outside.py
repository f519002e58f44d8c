"""The samples of a pool that are too many for its graphs: placed beside them once, and kept in the run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.progress import exhaust, hiding_progress, track
from selftaught.base.rows import Array, find_rows
from selftaught.base.threads import blocks, thread_map
from selftaught.data.cluster import map_chunks
from selftaught.data.samples import Samples
from selftaught.graphs.weights import neighbor_matrix
from selftaught.model.index import Attachment, Placement, PoolIndex
from selftaught.storage.cache import Cache

UNIT = 2**15 - 1  # points are held as whole numbers of 16 bits, and this stands for 1
CHUNK_ROWS, BLOCK_ROWS = 32_768, 4096


@dataclass(frozen=True, eq=False)
class Outside:
    rows: Array  # of the pool, rising
    indexes: tuple[PoolIndex, ...]
    attached: tuple[Attachment, ...]  # to each

    @cached_property
    def onward(self) -> list[Array]:
        return [index.onward() for index in self.indexes]

    def take(self, places: Array | slice) -> list[Attachment]:
        some = (Attachment._make(field[places] for field in one) for one in self.attached)
        return [
            one._replace(points=np.divide(one.points, UNIT, dtype=index.points.dtype))
            for index, one in zip(self.indexes, some)
        ]

    def placed(self, places: Array) -> list[Placement]:
        return list(map(PoolIndex.placement, self.indexes, self.take(places), self.onward))

    def before(self, n_rows: int) -> "Outside":
        n_places = np.searchsorted(self.rows, n_rows)
        attached = tuple(Attachment._make(field[:n_places] for field in one) for one in self.attached)
        return Outside(self.rows[:n_places], self.indexes, attached)

    def linear(self, matrices: Sequence[Array], tables: Sequence[Array] | None, n_jobs: int | None) -> Array:
        """The sum over the spaces of `point @ matrix + votes @ table`."""
        matrices = [(matrix / UNIT).astype(np.float32) for matrix in matrices]
        result = np.zeros((len(self.rows), matrices[0].shape[1]), np.float32)

        def fill(part: slice) -> None:
            for number, one in enumerate(self.attached):
                result[part] += one.points[part].astype(np.float32) @ matrices[number]
                if tables is not None:
                    table = tables[number]
                    result[part] += neighbor_matrix(one.weights[part], one.voters[part], len(table)) @ table

        exhaust(thread_map(fill, blocks(len(result), BLOCK_ROWS), n_jobs))
        return result


def place_outside(
    samples: Samples,
    rows: Array,
    indexes: tuple[PoolIndex, ...],
    embed: Callable[[Samples], list[Array]],
    n_jobs: int | None,
) -> Outside:
    """Those that the run has placed in these graphs, or in the ones that they grew from, are not placed again."""
    digests, cache = samples.digests[rows], samples.store.cache
    known, attached = _recall(cache, indexes) or (digests[:0], [_no_rows(index) for index in indexes])
    if np.array_equal(known, digests):
        return Outside(rows, indexes, tuple(attached))
    places = find_rows(digests, known)
    for number, one in enumerate(attached):  # one space at a time, to spare memory
        attached[number] = Attachment._make(_gathered(field, places) for field in one)
    missing = np.flatnonzero(places < 0)
    parts = [missing[part] for part in blocks(len(missing), CHUNK_ROWS)]

    def embedded() -> Iterator[list[Array]]:
        for part in track(parts, "Placing the samples beyond the graph", len(parts)):
            with hiding_progress():
                points = embed(samples.take(rows[part]))
            yield points

    start = 0
    for found in map_chunks(partial(_attach, indexes, n_jobs), embedded(), samples.cluster, BLOCK_ROWS):
        part = missing[start : (start := start + len(found[0].points))]
        for whole, some in zip(attached, found):
            for field, values in zip(whole, some):
                field[part] = values
    if cache is not None:
        _remember(cache, indexes, digests, attached)
    return Outside(rows, indexes, tuple(attached))


def prune_places(cache: Cache, outside: Outside | None) -> None:
    """Those of spaces that no longer serve may be of samples that have gone."""
    in_use = [_entry(number) for number in range(len(outside.indexes) if outside else 0)]
    cache.remove([name for name in cache.names(_entry("*")) if name not in in_use])


def _attach(indexes: tuple[PoolIndex, ...], n_jobs: int | None, points: list[Array]) -> list[Attachment]:
    with hiding_progress():
        attached = [index.attachment(some, n_jobs) for index, some in zip(indexes, points)]
    return [one._replace(points=np.rint(UNIT * one.points).astype(np.int16)) for one in attached]


def _no_rows(index: PoolIndex) -> Attachment:
    by_voter = 0, min(index.n_voters, len(index.points))
    points = np.empty((0, index.points.shape[1]), np.int16)
    return Attachment(points, np.empty(by_voter, np.int32), np.empty(by_voter, np.float32), np.empty(0, np.float32))


def _gathered(field: Array, places: Array) -> Array:
    """With anything at all where the place is -1."""
    return field.take(places, axis=0) if len(field) else np.empty((len(places), *field.shape[1:]), field.dtype)


def _entry(number: int | str) -> str:
    return f"outside-{number}.npz"


def _remember(cache: Cache, indexes: tuple[PoolIndex, ...], digests: Array, attached: list[Attachment]) -> None:
    of_digests = fingerprint(digests)
    for number, (index, one) in enumerate(zip(indexes, attached)):
        graph = np.array([len(index.points), fingerprint(index.points), of_digests])
        cache.write(_entry(number), graph=graph, digests=digests, **one._asdict())


def _recall(cache: Cache | None, indexes: tuple[PoolIndex, ...]) -> tuple[Array, list[Attachment]] | None:
    if cache is None or (digests := cache.read(_entry(0), "digests")) is None:
        return None
    attached, of_digests = [], fingerprint(digests)
    for number, index in enumerate(indexes):
        graph = cache.read(_entry(number), "graph")
        if graph is None or graph[1:].tolist() != [fingerprint(index.points[: int(graph[0])]), of_digests]:
            return None
        fields = [cache.read(_entry(number), name) for name in Attachment._fields]
        if any(field is None for field in fields):
            return None
        attached.append(Attachment._make(fields))
    return digests, attached
