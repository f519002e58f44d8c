"""Folders and zips of images or texts: which files there are, and what their folders say."""

import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

from selftaught.base.errors import InputError
from selftaught.io.decoding import IMAGE_ENDINGS, Unreadable
from selftaught.io.limits import MOST_FILE_BYTES, MOST_ZIP_BYTES, check_size

CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
Stamp = tuple[int, ...]  # changes whenever its file does


class Folder:
    """Lists a folder or a zip. `ids` are the paths of its images, or if there are none of its texts, sorted."""

    def __init__(self, path: Path, exclude: Sequence[str]) -> None:
        self.path, self.archive = path, None if path.is_dir() else _open_zip(path)
        stored_names, stamps = {}, {}
        for name, stamp in _walk(str(path), "", frozenset()) if self.archive is None else _members(self.archive):
            shown = name.encode(errors="backslashreplace").decode().replace("\\", "/" if self.archive else "\\")
            if not _is_excluded(shown, exclude):
                stored_names[shown], stamps[shown] = name, stamp
        self.stored_names: dict[str, str] = stored_names
        self.stamps: dict[str, Stamp] = stamps
        self.holds_texts = not any(_ending(name) in IMAGE_ENDINGS for name in stamps)
        endings = {".txt"} if self.holds_texts else IMAGE_ENDINGS
        self.ids = sorted(name for name in stamps if _ending(name) in endings)
        self.ignored = [name for name in stamps if _ending(name) not in endings]
        if not self.ids:
            but = " that are not excluded" if exclude else ""
            raise InputError(f"{path} holds no images (such as .png or .jpg files) or .txt files{but}.")

    def open(self, name: str) -> BinaryIO:
        stored = self.stored_names[name]
        try:
            if self.archive is None:
                return (self.path / stored).open("rb")
            size = self.archive.getinfo(stored).file_size
            if size > MOST_FILE_BYTES:
                raise Unreadable("it unzips to more than 1 GiB")
            with self.archive.open(stored) as member:
                return io.BytesIO(member.read(size + 1))  # never more than it declares
        except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise Unreadable(f"it cannot be opened ({error})") from None

    def classes(self) -> list[str | None]:
        """Each image's top sub-folder, below any folders that merely wrap them all."""
        folders = [name.split("/")[:-1] for name in self.ids]
        depth = 0
        while len(tops := {tuple(parts[: depth + 1]) for parts in folders}) == 1 and len(tops.pop()) > depth:
            if not any(len(parts) > depth + 1 for parts in folders) and (self.archive is None or depth):
                break  # one class alone
            depth += 1
        names = [unicodedata.normalize("NFC", parts[depth]) if len(parts) > depth else None for parts in folders]
        return [None if name is None or name.casefold() in ("unlabeled", "unlabelled") else name for name in names]


def _ending(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _is_clutter(name: str) -> bool:
    return (name.startswith(".") and name != ".") or name.casefold() in CLUTTER


def _is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """A pattern may match the whole path, or any run of its folders and name."""
    globs = (pattern.replace("\\", "/").strip("/") for pattern in patterns)
    return any(fnmatchcase(f"/{name}/", f"*/{glob}/*") for glob in globs)


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, Stamp]]:
    real = os.path.realpath(folder)
    if real in above or (prefix and Path(folder, "model.npz").exists()):  # a loop of links, or a run's own folder
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_clutter(entry.name):
                continue
            if entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            elif entry.is_file() or not Path(entry.path).exists():  # a broken link is reported, a pipe never opened
                facts = entry.stat(follow_symlinks=entry.is_file())
                yield prefix + entry.name, (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path} is damaged, or is not a zip file.") from None
    check_size(path, sum(member.file_size for member in archive.infolist()), MOST_ZIP_BYTES, "Unzip it first.")
    return archive


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, Stamp]]:
    for member in archive.infolist():
        if not member.is_dir() and not any(map(_is_clutter, member.filename.replace("\\", "/").split("/"))):
            yield member.filename, (member.file_size, member.CRC)
