"""The rest of a slow pile, looked at in a thread of its own while a person works on the first of it."""

from collections.abc import Iterator
from contextvars import copy_context
from threading import Condition, Event, Thread

from selftaught.base.progress import abandon_at
from selftaught.model.pool import Pool


class Growth:
    def __init__(self, pools: Iterator[Pool]) -> None:
        self._pool: Pool | None = None
        self._error: BaseException | None = None
        self._changed, self._stop = Condition(), Event()
        self._thread = Thread(target=copy_context().run, args=[self._work, pools], name="growth", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def take(self, *, wait: bool = False) -> Pool | None:
        """The largest pool that is new since the last call. What ended the work is raised, every time."""
        with self._changed:
            self._changed.wait_for(lambda: not wait or self._pool or self._error)
            pool, self._pool = self._pool, None
        if pool is None and self._error is not None:
            raise self._error
        return pool

    def abandon(self) -> None:
        """The features so far stay in the run."""
        self._stop.set()

    def _work(self, pools: Iterator[Pool]) -> None:
        abandon_at(self._stop)
        try:
            for pool in pools:
                with self._changed:
                    self._pool = pool
                    self._changed.notify_all()
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()
