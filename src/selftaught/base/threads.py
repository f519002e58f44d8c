"""The one thread pool. It is made per call, so that forked children and other threads are safe."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from selftaught.base.errors import InputError
from selftaught.base.progress import hiding_progress

T = TypeVar("T")
R = TypeVar("R")


class Shared:
    """A process-wide setting that the first thread in turns on, and the last one out turns off."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self.setting, self.stack, self.lock, self.holders = setting, ExitStack(), threading.Lock(), 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "lock", threading.Lock()))

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.stack.enter_context(self.setting())
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.stack.close()


@contextmanager
def _limiting(libraries: ThreadpoolController) -> Iterator[None]:
    with _in_control(libraries):
        limiter = libraries.limit(limits=1)  # not by `with`, which must end in the thread that began it
    try:
        yield
    finally:
        with _in_control(libraries):
            limiter.restore_original_limits()


@contextmanager
def _in_control(libraries: ThreadpoolController) -> Iterator[None]:
    """threadpoolctl 3.8 heeds only the first thread that set OpenBLAS's limit, and ignores others in silence."""

    def release() -> None:
        for library in libraries.lib_controllers:
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread(force=True)

    release()
    try:
        yield
    finally:
        release()  # or the limits that the user's own threads set would be ignored


serial_blas = Shared(partial(_limiting, ThreadpoolController().select(user_api="blas")))
_this_thread = threading.local()


@contextmanager
def as_worker() -> Iterator[None]:
    """Keep pools from nesting: inside, every `n_jobs` means one thread, and no bar is shown."""
    before = getattr(_this_thread, "is_worker", False)
    _this_thread.is_worker = True
    try:
        with hiding_progress():
            yield
    finally:
        _this_thread.is_worker = before


def count_threads(n_jobs: int | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}.")
    if getattr(_this_thread, "is_worker", False):
        return 1
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
        return max(1, min(int(limit), cpu_count())) if limit.isdigit() else cpu_count()
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


def blocks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def thread_map(function: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> Iterable[R]:
    """Yield `function(item)` in order. Few results wait at a time, so memory stays flat."""

    def work(item: T) -> R:
        with as_worker():
            return function(item)

    n_threads = min(count_threads(n_jobs), len(items))
    with serial_blas:
        if n_threads <= 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(n_threads)
        waiting: deque[Future[R]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) >= 4 * n_threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except Exception:
            pool.shutdown(cancel_futures=True)  # no block may outlive the error, and write after the clean-up
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for no block


def side_by_side(jobs: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """The results of jobs that do not depend on each other."""
    return list(thread_map(operator.call, jobs, n_jobs))
