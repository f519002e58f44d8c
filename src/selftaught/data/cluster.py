"""Handing samples to a Dask cluster."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.logs import silenced
from selftaught.base.rows import Array, Rows, map_rows
from selftaught.base.threads import as_worker, blocks, serial_blas
from selftaught.data.stored import StoredRows

if TYPE_CHECKING:
    from selftaught.data.samples import Samples

BLOCK_VALUES = 2**22
TASKS_A_WORKER = 3  # that wait at a time
SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_LOOKS = 0.5


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address

    @property
    def n_workers(self) -> int:
        with watching(self.client, self.address):
            return max(1, sum(self.client.nthreads().values()))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Yield `function(item)` in order. The function travels once, and a lost worker's tasks are done again."""
        from dask import config

        n_waiting, waiting = TASKS_A_WORKER * self.n_workers, deque[Any]()
        with watching(self.client, self.address):
            with config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):  # it holds a model
                shared = self.client.submit(partial(partial, _work, function), pure=False)
            for item in items:
                waiting.append(self.client.submit(_call, shared, partial(_given, item), pure=False))
                if len(waiting) >= n_waiting:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def map_rows(self, function: Callable[[Array], Array], values: Rows, block_rows: int) -> Iterator[Array]:
        """As `map_rows` does on threads. A task is of several blocks, unless those are small because they are slow."""
        n_blocks = 1 if block_rows < 256 else max(1, BLOCK_VALUES // 4 // (block_rows * math.prod(values.shape[1:])))
        readers = (_reader(values, rows) for rows in blocks(len(values), n_blocks * block_rows))
        return self.map(partial(_read_and_map, function, block_rows), readers)

    def array(self, values: Rows) -> Rows:
        import dask.array as da
        from dask import delayed

        shape = values.shape[1:]
        pieces = [
            da.from_delayed(delayed(_reader(values, rows))(), (rows.stop - rows.start, *shape), values.dtype)
            for rows in blocks(len(values), max(1, BLOCK_VALUES // math.prod(shape)))
        ]
        return da.concatenate(pieces)


def map_chunks(
    function: Callable[[list[Array]], Any], chunks: Iterable[list[Array]], cluster: Cluster | None, block_rows: int
) -> Iterator[Any]:
    """`function` of each chunk's aligned arrays; or, on a cluster, of each block of their rows."""
    if cluster is None:
        return map(function, chunks)
    parts = ([array[rows] for array in chunk] for chunk in chunks for rows in blocks(len(chunk[0]), block_rows))
    return cluster.map(function, parts)


@contextmanager
def on_cluster(scheduler: str | None, *every: "Samples", is_default: bool = True) -> Iterator[None]:
    """Inside, work on the samples goes to the scheduler, if there is one. Dask arrays do too, if it `is_default`."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("dask", "--scheduler needs Dask") from error
    quiet = silenced("distributed", "distributed.client")  # which log a traceback for each connection that breaks
    with quiet, _connect(partial(Client, set_as_default=is_default), scheduler) as client, watching(client, scheduler):
        for samples in every:
            samples.cluster = Cluster(client, scheduler)
        try:
            yield
        finally:
            for samples in every:
                samples.cluster = None


def _connect(client_type: Any, scheduler: str) -> Any:
    try:
        return client_type(scheduler, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at --scheduler {scheduler} ({error}).") from None


def _reader(values: Rows, rows: slice) -> Callable[[], Array]:
    """Workers read a `.npy` file themselves, by its path. Anything else is sent to them."""
    return values.reader(rows) if isinstance(values, StoredRows) else partial(np.asarray, values[rows])


def _read_and_map(function: Callable[[Array], Array], block_rows: int, read: Callable[[], Array]) -> Array:
    return map_rows(function, read(), 1, block_rows=block_rows)


def _given(item: Any) -> Any:
    """Wrapped in this, an item is not searched by Dask for tasks."""
    return item


def _call(function: Callable[[Any], Any], item: Callable[[], Any]) -> Any:
    return function(item())


def _work(function: Callable[[Any], Any], item: Any) -> Any:
    with as_worker(), serial_blas:  # Dask owns the cores
        return function(item)


@contextmanager
def watching(client: Any, address: str) -> Iterator[None]:
    """Inside, the loss of the scheduler or of all workers ends the work with one line."""
    from distributed import KilledWorker

    watch = _Watch(client)
    watch.start()
    try:
        yield
    except KilledWorker:
        raise InputError(f"Workers at {address} keep dying on this work. See their logs, and their memory.") from None
    except InputError:
        raise
    except Exception:  # what a closed client raises depends on what it was doing
        if watch.has_given_up:
            raise InputError(
                f"The cluster at {address} has had no workers for {watch.patience:g} seconds. "
                "Start some, and run the command again."
            ) from None
        if not watch.reaches_scheduler():
            raise InputError(f"The scheduler at {address} is lost. Start it, and run the command again.") from None
        raise
    finally:
        watch.is_over.set()


class _Watch(threading.Thread):
    def __init__(self, client: Any) -> None:
        from dask import config
        from dask.utils import parse_timedelta

        super().__init__(daemon=True)
        self.client, self.is_over, self.has_given_up = client, threading.Event(), False
        self.patience = parse_timedelta(config.get("distributed.comm.timeouts.connect"))

    def run(self) -> None:
        last_served = time.monotonic()
        while not self.is_over.wait(SECONDS_BETWEEN_LOOKS):
            if not self.client.futures or self._count_workers() != 0:
                last_served = time.monotonic()
            elif time.monotonic() - last_served > self.patience:
                self.has_given_up = True
                self.client.close()
                return

    def reaches_scheduler(self) -> bool:
        return self._count_workers() is not None

    def _count_workers(self) -> int | None:
        try:
            return len(self.client.nthreads()) if self.client.status == "running" else None
        except Exception:
            return None
