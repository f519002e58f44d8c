"""Noticing that a Dask cluster is lost. Left alone, a client would wait for new workers for ever."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from selftaught.base.errors import InputError

SECONDS_BETWEEN_LOOKS = 0.5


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
