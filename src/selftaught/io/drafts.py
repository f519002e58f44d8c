"""Hidden files that are still being written. A lock tells a live writer's from those that a killed one left."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from selftaught.io.lock import CANNOT_LOCK

DRAFT = re.compile(r"(\.draft-[0-9a-f]{8})(-.+)?")  # the group names its writer's lock
MOST_NAME_LETTERS = 40


class Drafts:
    """One writer's drafts in one folder."""

    def __init__(self, lock_path: Path) -> None:
        self.lock_path, self.numbers = lock_path, count()
        self.paths: list[Path] = []

    def name_for(self, target: Path) -> Path:
        """A new path with the target's ending, by which some writers choose a format."""
        name = f"{self.lock_path.name}-{next(self.numbers)}-{target.name[-MOST_NAME_LETTERS:]}"
        self.paths.append(self.lock_path.with_name(name))
        return self.paths[-1]


@contextmanager
def drafting_in(folder: Path) -> Iterator[Drafts]:
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned(folder)
    drafts = Drafts(folder / f".draft-{secrets.token_hex(4)}")
    lock = FileLock(drafts.lock_path)
    try:
        with suppress(*CANNOT_LOCK):
            lock.acquire(blocking=False)
        yield drafts
    finally:
        _remove(drafts.paths)
        lock.release()
        _remove([drafts.lock_path])


def remove_abandoned(folder: Path) -> None:
    writers = {found[1] for path in folder.glob(".draft-*") if (found := DRAFT.fullmatch(path.name))}
    for writer in writers:
        with suppress(*CANNOT_LOCK):  # which is also the answer while the writer lives
            with FileLock(folder / writer, blocking=False):
                _remove(list(folder.glob(f"{writer}-*")))
            _remove([folder / writer])


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
