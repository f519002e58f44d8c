"""Files that appear whole or not at all, and that never take the place of a user's work."""

import filecmp
import os
import re
import secrets
import shutil
import stat
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from selftaught.base.errors import InputError
from selftaught.storage.lock import CANNOT_LOCK

DRAFT = re.compile(r"(\.draft-[0-9a-f]{8})(-.+)?")  # the group names its writer's lock
MAX_NAME_LETTERS = 12  # few, since Windows limits the whole path
SECONDS_BETWEEN_TRIES = (0.01, 0.03, 0.08, 0.2)
OWNER_ONLY = 0o077  # the permissions that a private file lacks


@contextmanager
def _drafting_in(folder: Path) -> Iterator[Callable[[Path], Path]]:
    """Yield what names one writer's drafts in this folder."""
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned(folder)
    writer = f".draft-{secrets.token_hex(4)}"
    lock = FileLock(folder / writer)
    drafts: list[Path] = []

    def name_for(target: Path) -> Path:
        """A new path with the target's ending, by which some writers choose a format."""
        drafts.append(folder / f"{writer}-{len(drafts)}-{target.name[-MAX_NAME_LETTERS:]}")
        return drafts[-1]

    try:
        with suppress(*CANNOT_LOCK):
            lock.acquire(blocking=False)
        yield name_for
    finally:
        _remove(drafts)
        lock.release()
        _remove([folder / writer])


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


@contextmanager
def replacing(*targets: Path, own_folder: Path | None = None, hidden: int = 0) -> Iterator[list[Path]]:
    """Yield a draft path for each target. When all are written, all take their targets' places, or else none.

    A target keeps its permissions and its links. In `own_folder`, whose files and links are all this program's,
    a target is simply a new file. None ever has the permissions that are `hidden`.
    """
    for target in targets:
        _check_is_file(target)
    with ExitStack() as stack:
        places = list(targets) if own_folder else [Path(os.path.realpath(target)) for target in targets]
        folders = [own_folder or place.parent for place in places]
        namers = {folder: stack.enter_context(_drafting_in(folder)) for folder in set(folders)}
        swaps = [
            _Swap(target, place, namers[folder], hidden, keep_access=own_folder is None)
            for target, place, folder in zip(targets, places, folders)
        ]
        yield [swap.draft for swap in swaps]
        _commit(swaps)


def hidden_by(facts: os.stat_result, *, is_gate: bool = False) -> int:
    """The permissions that a copy must lack, if no one is to read it who cannot read this file or folder."""
    needed = 0o1 if is_gate else 0o5 if stat.S_ISDIR(facts.st_mode) else 0o4
    if facts.st_mode & needed == needed:
        return 0
    is_own_group = hasattr(os, "getegid") and facts.st_gid == os.getegid()  # which is the group that a copy gets
    return 0o007 if is_own_group and facts.st_mode >> 3 & needed == needed else OWNER_ONLY


def check_replaceable(path: Path, mark: bytes, what: str) -> None:
    """A result may replace one of its kind, known by a mark near its start, and nothing else."""
    _check_is_file(path)
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark not in file.read(600).replace(b"\0", b""):
                raise InputError(f"{path} exists and does not hold {what}. Move it, or give another name with -o.")


def _check_is_file(target: Path) -> None:
    """Renaming a draft over a device or a pipe would destroy it."""
    if target.exists() and not target.is_file():
        what = "a folder" if target.is_dir() else "a device or a pipe"
        raise InputError(f"{target} is {what}; give the name of a file to write.")


class _Swap:
    """The exchange of one file for its draft, which can be taken back."""

    def __init__(
        self, target: Path, place: Path, name_for: Callable[[Path], Path], hidden: int, keep_access: bool
    ) -> None:
        self.target, self.place = target, place  # as the user named it, and where any links lead
        self.draft, self.backup, self.hidden = name_for(target), name_for(target), hidden
        with _failing_as(self.target):
            self.old = place.stat() if keep_access and place.exists() else None
            self.draft.touch(0o600 if self.old else 0o666 & ~hidden)  # what is private is never open to others

    def prepare(self) -> None:
        with _failing_as(self.target):
            with self.draft.open("r+b") as file:
                os.fsync(file.fileno())
            self.place.parent.mkdir(parents=True, exist_ok=True)
            if self.old is not None:
                _give_access(self.draft, self.old, self.hidden)
            if self.place.exists():
                self._back_up()

    def apply(self) -> None:
        with _failing_as(self.target):
            self._put(self.draft)

    def undo(self) -> None:
        with suppress(OSError):
            if self.backup.exists() and not self.backup.samefile(self.place):
                self._put(self.backup)
            elif not (self.backup.exists() or self.draft.exists()):
                self.place.unlink()

    @property
    def _has_other_names(self) -> bool:
        return self.old is not None and self.old.st_nlink > 1

    def _back_up(self) -> None:
        if not self._has_other_names:
            with suppress(OSError):  # not every disk has hard links
                self.backup.hardlink_to(self.place)
                return
        shutil.copy2(self.place, self.backup)

    def _put(self, content: Path) -> None:
        if self._has_other_names:  # a new file would cut its hard links
            shutil.copyfile(content, self.place)
        else:
            _rename(content, self.place)


def check_not_held(path: Path) -> None:
    """Windows removes no file that a program has open, and does not rename it, even to the name that it has."""
    with _failing_as(path):
        _rename(path, path)


def _rename(source: Path, place: Path) -> Path:
    """On Windows it fails while anything reads either file, as a virus scanner does for a moment."""
    for seconds in SECONDS_BETWEEN_TRIES:
        with suppress(PermissionError):
            return source.replace(place)
        time.sleep(seconds)
    return source.replace(place)


@contextmanager
def _failing_as(target: Path) -> Iterator[None]:
    """The error names the user's file, and not a draft."""
    try:
        yield
    except PermissionError as error:
        reason = f"{error.strerror}. If a program such as Excel has it open, close it there"
        raise PermissionError(error.errno, reason, str(target)) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None


def _commit(swaps: list[_Swap]) -> None:
    for swap in swaps:
        swap.prepare()
    with ExitStack() as on_failure:
        for swap in swaps:
            on_failure.callback(swap.undo)
            swap.apply()
        on_failure.pop_all()
    for folder in {swap.place.parent for swap in swaps}:
        _sync(folder)


def _sync(folder: Path) -> None:
    """Or a power cut could take a renaming back."""
    with suppress(OSError):  # Windows opens no folder, and some disks sync none
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _give_access(path: Path, like: os.stat_result, hidden: int) -> None:
    if hasattr(os, "chown"):
        for owner in -1, like.st_uid:  # anyone may keep the group, and only root the owner
            with suppress(OSError):
                os.chown(path, owner, like.st_gid)
    with suppress(OSError):  # some disks have no modes
        path.chmod(stat.S_IMODE(like.st_mode) & ~hidden)


def keep_copy(path: Path, why: str) -> None:
    copy = next(other for other in _kept_names(path) if not other.exists() or filecmp.cmp(other, path))
    with replacing(copy, hidden=hidden_by(path.stat())) as (draft,):
        shutil.copyfile(path, draft)
    warnings.warn(f"{path} {why}, so it is kept as {copy}.", stacklevel=2)


def kept_name(path: Path) -> Path:
    """One that no file has yet."""
    return next(other for other in _kept_names(path) if not other.exists())


def _kept_names(path: Path) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}.kept{f'-{number}' if number > 1 else ''}") for number in count(1))
