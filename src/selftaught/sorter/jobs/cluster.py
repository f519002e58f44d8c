"""Handing samples to a Dask cluster."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.logs import silenced
from selftaught.base.rows import Rows
from selftaught.base.threads import blocks
from selftaught.data.samples import Samples
from selftaught.data.stored import StoredRows

BLOCK_VALUES = 2**22
SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_LOOKS = 0.5


@contextmanager
def on_cluster(scheduler: str | None, *every: Samples) -> Iterator[None]:
    """Inside, the samples' values are a Dask array, if there is a scheduler."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("dask", "--scheduler needs Dask") from error
    quiet = silenced("distributed", "distributed.client")  # which log a traceback for each connection that breaks
    with quiet, _connect(Client, scheduler) as client, watching(client, scheduler):
        for samples in every:
            samples.distribute = _as_dask
        try:
            yield
        finally:
            for samples in every:
                samples.distribute = None


def _connect(client_type: Any, scheduler: str) -> Any:
    try:
        return client_type(scheduler, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at --scheduler {scheduler} ({error}).") from None


def _as_dask(values: Rows) -> Rows:
    """Workers read a `.npy` file themselves, by its path. Anything else is sent to them."""
    import dask.array as da
    from dask import delayed

    shape, pieces = values.shape[1:], []
    for rows in blocks(len(values), max(1, BLOCK_VALUES // math.prod(shape))):
        piece = delayed(values.reader(rows))() if isinstance(values, StoredRows) else delayed(np.asarray)(values[rows])
        pieces.append(da.from_delayed(piece, (rows.stop - rows.start, *shape), values.dtype))
    return da.concatenate(pieces)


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
