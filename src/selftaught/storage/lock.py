"""Commands take turns on a run. The system frees a lock when its holder dies, so none is ever stale."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

LOCK = Path(".selftaught-cache", "lock")
CANNOT_LOCK = (OSError, NotImplementedError)  # a read-only folder, or a network drive without locks


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Wait, with a note, until no other process or thread holds the folder. A holder may hold it again."""
    path = folder.resolve() / LOCK
    made = [parent for parent in path.parents if not parent.exists()]
    lock = _take(path, folder)
    try:
        yield
    finally:
        if lock is not None:
            lock.release()
        _remove_if_unused(path, made)


@contextmanager
def holding_file(path: Path) -> Iterator[None]:
    """Wait in silence until no other process is writing this file."""
    with ExitStack() as stack:
        with suppress(*CANNOT_LOCK):
            place = path.resolve()
            lock = FileLock(place.parent / LOCK.with_name(f"{place.name}.lock"))
            stack.enter_context(lock.acquire(poll_interval=0.005))
        yield


def _take(path: Path, folder: Path) -> FileLock | None:
    with suppress(*CANNOT_LOCK):
        lock = FileLock(path, is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            warnings.warn(f"Waiting for another command to finish with {folder}.", stacklevel=2)
            lock.acquire()
        return lock
    return None


def _remove_if_unused(path: Path, made: list[Path]) -> None:
    """A command that was refused leaves no empty run behind."""
    run = path.parents[1]
    with suppress(OSError):
        if run in made and set(run.rglob("*")) <= {path, path.parent}:
            path.unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()
