"""Slow work that holds up neither the page nor the model, such as a map's layout."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any, Generic, TypeVar

from rich.progress import Progress, Task

from selftaught.base.progress import noting_progress

T = TypeVar("T")


class Aside(Generic[T]):
    """One job at a time, in a thread of its own. Only the last result is kept."""

    def __init__(self) -> None:
        self._key: object = None
        self._future: Future[T] | None = None
        self._progress: Progress | None = None

    @property
    def is_busy(self) -> bool:
        return self._future is not None and not self._future.done()

    @property
    def tasks(self) -> list[Task]:
        return self._progress.tasks if self._progress else []

    def result(self, key: object, job: Callable[[], T]) -> T | None:
        """None until it is done, so ask again. Its error is raised once, and then it is tried anew."""

        def work(future: Future[T]) -> None:
            self._progress = noting_progress()
            fulfil(future, job)

        if self.is_busy:
            return None
        if self._future is None or key != self._key:
            self._key, self._future = key, Future()
            Thread(target=work, args=[self._future], name="aside", daemon=True).start()
            return None
        future, self._future = self._future, None if self._future.exception() else self._future
        return future.result()


def fulfil(future: Future[Any], job: Callable[[], Any]) -> None:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
