"""Folders and zips of images or texts: which files there are."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.io.cells import decode_text
from selftaught.io.decoding import IMAGE_ENDINGS
from selftaught.io.limits import MOST_FILE_BYTES, MOST_ZIP_BYTES, check_size
from selftaught.io.raster import Unreadable

CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
RUN_FILES = {"model.npz", "model.png", "predictions.csv", "report.html", "audit-record.json"}
HAS_UTF8_NAME = 0x800  # among a zip member's flags
Stamp = tuple[int, ...]  # changes whenever its file does


class Listed(NamedTuple):
    name: str  # as people read it
    stored_name: str  # by which it is opened
    stamp: Stamp


class Folder:
    """Lists a folder or a zip. `ids` are the paths of its images, or if there are none of its texts, sorted."""

    def __init__(self, path: Path, exclude: Sequence[str]) -> None:
        self.path, self.archive = path, None if path.is_dir() else _open_zip(path)
        stored_names, stamps = {}, {}
        for file in _walk(str(path), "", frozenset()) if self.archive is None else _members(self.archive):
            if not _is_excluded(file.name, exclude):
                stored_names[file.name], stamps[file.name] = file.stored_name, file.stamp
        self.stored_names: dict[str, str] = stored_names
        self.stamps: dict[str, Stamp] = stamps
        self.holds_texts = not any(ending_of(name) in IMAGE_ENDINGS for name in stamps)
        endings = {".txt"} if self.holds_texts else IMAGE_ENDINGS
        self.ids = sorted(name for name in stamps if ending_of(name) in endings)
        self.ignored = [name for name in stamps if ending_of(name) not in endings]
        if not self.ids:
            but = " that are not excluded" if exclude else ""
            raise InputError(f"{path} holds no images (such as .png or .jpg files) or .txt files{but}.")

    def read(self, name: str) -> bytes:
        stored = self.stored_names[name]
        if self.archive is not None and self.archive.getinfo(stored).file_size > MOST_FILE_BYTES:
            raise Unreadable("it unzips to more than 1 GiB")
        try:
            if self.archive is None:
                return (self.path / stored).read_bytes()
            with self.archive.open(stored) as member:
                return member.read(self.archive.getinfo(stored).file_size + 1)  # never more than it declares
        except Exception as error:  # each of a zip's decompressors has errors of its own
            raise Unreadable(f"it cannot be opened ({str(error) or type(error).__name__})") from None


def ending_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _is_clutter(name: str) -> bool:
    return (name.startswith(".") and name != ".") or name.casefold() in CLUTTER


def _is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """A pattern may match the whole path, or any run of its folders and name."""
    globs = (pattern.replace("\\", "/").strip("/") for pattern in patterns)
    return any(fnmatchcase(f"/{name}/", f"*/{glob}/*") for glob in globs)


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[Listed]:
    real = os.path.realpath(folder)
    if real in above:  # a loop of links
        return
    skipped = RUN_FILES if Path(folder, "model.npz").exists() else set()
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_clutter(entry.name) or entry.name in skipped:
                continue
            is_broken = entry.is_symlink() and not Path(entry.path).exists()
            if not is_broken and entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            elif is_broken or entry.is_file():  # a broken link is reported, a pipe never opened
                facts, name = entry.stat(follow_symlinks=not is_broken), prefix + entry.name
                yield Listed(printable(name), name, (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))


def printable(name: str) -> str:
    """A file's name as text that can be written, even if its bytes are not UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{path} is damaged, or is not a zip file.") from None
    check_size(path, sum(member.file_size for member in archive.infolist()), MOST_ZIP_BYTES, "Unzip it first.")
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
