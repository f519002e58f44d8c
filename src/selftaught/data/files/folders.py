"""Folders and zips: which files there are."""

import io
import os
import shutil
import tempfile
import threading
import time
import weakref
import zipfile
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from fnmatch import fnmatchcase
from functools import lru_cache, reduce
from operator import or_
from pathlib import Path
from typing import IO, NamedTuple, TypeGuard

from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_FILE_BYTES, MAX_ZIP_BYTES, check_size
from selftaught.data.files.encodings import decode_text
from selftaught.storage.ledger import LEDGER, SPARE
from selftaught.storage.safe_writes import hidden_by

CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
CLUTTER |= {"#recycle", "@recycle", "#snapshot", "@recently-snapshot", "system volume information", "lost+found"}
RUN_FILES = {"model.npz", "model.png", "predictions.csv", "report.html", "audit-record.json", LEDGER, SPARE}
RAW_ENDINGS = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}  # unreadable, but users must be told
HAS_UTF8_NAME = 0x800  # among a zip member's flags
LARGEST_HELD = 2**24  # of a zip's members that are opened; a larger one is unzipped to a temporary file
Stamp = tuple[int, ...]  # starts with its file's size, and changes whenever the file does


class Listed(NamedTuple):
    name: str  # as people read it
    stored_name: str  # by which it is opened
    stamp: Stamp
    hidden: int = 0  # the permissions that a copy must lack


class Unreadable(Exception):
    """A file that cannot be used; the message says why."""


class Files:
    """Files by name. `ids` are those that hold samples."""

    has_own_names = True  # and not ones that were made up from their places in a list

    def __init__(self, title: str, listing: Iterable[Listed], hidden: int = 0) -> None:
        self.title, self.listed, self.hidden = title, {file.name: file for file in listing}, hidden
        self.ids: list[str] = []
        self.ignored = list(self.listed)

    def ending_in(self, endings: frozenset[str], but_for: Container[str] = ()) -> "Files | None":
        files = copy(self)
        files.ids = [name for name in self.listed if ending_of(name) in endings and name not in but_for]
        files.ignored = [name for name in self.listed if ending_of(name) not in endings or name in but_for]
        files.hidden = reduce(or_, (self.listed[name].hidden for name in files.ids), self.hidden)
        return files if files.ids else None

    def with_siblings(self, endings: Container[str]) -> "Files":
        """For files that were named one by one: it also lists those with such endings that lie beside them."""
        files, folders = copy(self), set()
        files.listed = dict(self.listed)
        for name in self.ids:
            if self.listed[name].stored_name and (place := self.place_of(name)) and name.endswith(place.name):
                folders.add((name.removesuffix(place.name), place.parent))
        for prefix, folder in folders:
            for file in folder.glob("*"):
                if ending_of(file.name) in endings and file.is_file():
                    files.listed.setdefault(prefix + file.name, list_file(prefix + file.name, str(file), file.stat()))
        return files

    def place_of(self, name: str) -> Path | None:
        """None for one that is no file of its own."""
        return Path(self.listed[name].stored_name)

    def size_of(self, name: str) -> int:
        return self.listed[name].stamp[0]

    def modified(self, name: str) -> int | None:
        """In nanoseconds."""
        place = self.place_of(name)
        return None if place is None else place.stat().st_mtime_ns

    def is_as_listed(self, name: str) -> bool:
        if (place := self.place_of(name)) is None:
            return True
        return place.is_file() and list_file(name, "", place.stat()).stamp[:2] == self.listed[name].stamp[:2]

    def digest(self, name: str, content: bytes) -> int:
        return xxh3_64_intdigest(content)

    def read(self, name: str) -> bytes:
        with _as_unreadable():
            return self._read(self.listed[name].stored_name)

    def open(self, name: str) -> IO[bytes]:
        """For one that may be too large to hold."""
        place = self.place_of(name)
        with _as_unreadable():
            return io.BytesIO(self.read(name)) if place is None else place.open("rb")

    def _read(self, stored_name: str) -> bytes:
        if not stored_name:
            raise Unreadable("there is no such file")
        return Path(stored_name).read_bytes()


class Zipped(Files):
    def __init__(self, path: Path, exclude: Sequence[str]) -> None:
        self.archive = _open_zip(path)
        super().__init__(str(path), _chosen(_members(self.archive), exclude), hidden_by(path.stat()))

    def place_of(self, name: str) -> None:
        return None

    def modified(self, name: str) -> int:
        return 10**9 * int(time.mktime((*self.archive.getinfo(self.listed[name].stored_name).date_time, 0, 0, -1)))

    def open(self, name: str) -> IO[bytes]:
        """A jump within a zip's member would unzip all before it, every time."""
        if self.size_of(name) <= LARGEST_HELD:
            return super().open(name)
        with _as_unreadable(), _unzipping:
            return _unzipped(self.archive, self.listed[name].stored_name).path.open("rb")

    def _read(self, stored_name: str) -> bytes:
        size = self.archive.getinfo(stored_name).file_size
        if size > MAX_FILE_BYTES:
            raise Unreadable("it unzips to more than 1 GiB")
        with self.archive.open(stored_name) as member:
            return member.read(size + 1)  # never more than it declares


class _Unzipped:
    """A member as a temporary file, which lasts while it is among the last few that were wanted."""

    def __init__(self, archive: zipfile.ZipFile, stored_name: str) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="selftaught-"), "member")
        weakref.finalize(self, shutil.rmtree, self.path.parent, ignore_errors=True)
        with archive.open(stored_name) as member, self.path.open("wb") as file:
            shutil.copyfileobj(member, file)


_unzipped, _unzipping = lru_cache(maxsize=4)(_Unzipped), threading.Lock()


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # each of a zip's decompressors has errors of its own
        raise Unreadable(f"it cannot be opened ({str(error) or type(error).__name__})") from None


def is_folder_or_zip(path: Path | None) -> TypeGuard[Path]:
    return path is not None and (path.is_dir() or path.suffix.lower() == ".zip")


def open_folder(path: Path, exclude: Sequence[str]) -> Files:
    """The files of a folder or a zip, sorted by their paths inside it."""
    if not path.is_dir():
        return Zipped(path, exclude)
    return Files(str(path), _chosen(_walk(str(path.absolute()), "", frozenset(), 0), exclude))


def list_file(name: str, path: str, facts: os.stat_result, hidden: int = 0) -> Listed:
    name = name.encode(errors="backslashreplace").decode()  # which can be written, even if its bytes are not UTF-8
    return Listed(name, path, (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns), hidden | hidden_by(facts))


def _chosen(listing: Iterable[Listed], exclude: Sequence[str]) -> list[Listed]:
    return sorted(file for file in listing if not _is_excluded(file.name, exclude))


def ending_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def stem_of(name: str) -> str:
    """What a file shares with those that go with it."""
    return name.rpartition(".")[0].casefold()


def _is_clutter(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != ".") or name.casefold() in CLUTTER


def _is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """A pattern may match the whole path, or any run of its folders and name."""
    globs = (pattern.replace("\\", "/").strip("/") for pattern in patterns)
    return any(fnmatchcase(f"/{name}/", f"*/{glob}/*") for glob in globs)


def _walk(folder: str, prefix: str, above: frozenset[str], hidden: int) -> Iterator[Listed]:
    real = os.path.realpath(folder)
    if real in above:  # a loop of links
        return
    hidden |= hidden_by(Path(folder).stat())
    skipped = RUN_FILES if Path(folder, "model.npz").exists() else set()
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_clutter(entry.name) or entry.name in skipped:
                continue
            is_broken = entry.is_symlink() and not Path(entry.path).exists()
            if not is_broken and entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real}, hidden)
            elif is_broken or entry.is_file():  # a broken link is reported, a pipe never opened
                yield list_file(prefix + entry.name, entry.path, entry.stat(follow_symlinks=not is_broken), hidden)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{path} is damaged, or is not a zip file.") from None
    check_size(path, sum(member.file_size for member in archive.infolist()), MAX_ZIP_BYTES, "Unzip it first.")
    return archive


def _members(archive: zipfile.ZipFile) -> Iterator[Listed]:
    for member in archive.infolist():
        name = _member_name(member).replace("\\", "/")
        if name and not name.endswith("/") and not any(map(_is_clutter, name.split("/"))):
            yield Listed(name, member.filename, (member.file_size, member.CRC))


def _member_name(member: zipfile.ZipInfo) -> str:
    """Without the flag, zipfile takes a name for DOS's code page, though macOS and `zip` write UTF-8."""
    is_declared = member.flag_bits & HAS_UTF8_NAME or member.filename != member.orig_filename.replace(os.sep, "/")
    if is_declared or member.filename.isascii():
        return member.filename
    return decode_text(member.filename.encode("cp437"), legacy="cp437")
