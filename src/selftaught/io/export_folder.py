"""A folder that an export fills. A manifest tells its own files from anyone else's, which it never touches."""

import json
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from xxhash import xxh3_128

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.io.atomic import replacing

MANIFEST = ".selftaught-export.json"
FORMAT, VERSION = "selftaught export", 1


class Link(NamedTuple):
    original: Path


Maker = Callable[[Path], object] | Link  # what writes a file at the path that it is given, or a link to make there


@dataclass
class Manifest:
    """The names of its fields are part of the format."""

    files: dict[str, list[str]] = field(default_factory=dict)  # each file's mark; two while it is being replaced
    classes: dict[str, str] = field(default_factory=dict)  # the class that each folder stands for
    n_guesses: int = 0  # how many of the labels are the model's


class ExportFolder:
    """Making one checks that `files` can be written there, and writes nothing."""

    def __init__(self, path: Path, files: dict[str, Maker], classes: dict[str, str], n_guesses: int) -> None:
        self.path, self.files = path, files
        self.new = Manifest({}, classes, n_guesses)
        if os.path.lexists(path) and not path.is_dir():
            raise InputError(f"{path} is a file; give the export a folder.")
        self.old = read_manifest(path) or Manifest()
        self.own = [name for name in self.old.files if os.path.lexists(path / name)]
        self._check()

    @contextmanager
    def filling(self) -> Iterator[None]:
        """The last export stays whole until every file of this one is ready, and the block has run."""
        links = {name: maker for name, maker in self.files.items() if isinstance(maker, Link)}
        writers = {name: maker for name, maker in self.files.items() if not isinstance(maker, Link)}
        try:
            if links:
                self._check_links()
            with replacing(*(self.path / name for name in writers), own_folder=self.path) as drafts:
                for (name, write), draft in track(zip(writers.items(), drafts), "Exporting", len(drafts)):
                    write(draft)
                    self.new.files[name] = [_mark(draft)]
                self.new.files |= {name: [f"link to {link.original}"] for name, link in links.items()}
                yield
                self._clear_out()
            for name, link in links.items():
                (self.path / name).parent.mkdir(exist_ok=True)
                (self.path / name).symlink_to(link.original)
            self._write_manifest(self.new)
        finally:
            self._remove_empty_folders()

    def strangers(self) -> list[str]:
        """The files in sub-folders that the export did not write, and that a loader would take for part of it."""
        found = (file.relative_to(self.path).as_posix() for file in self.path.glob("[!.]*/[!.]*"))
        return sorted(name for name in found if name not in self.files)

    def _check(self) -> None:
        mend = "Move it away, or give another folder."
        for folder in sorted({(self.path / name).parent for name in (*self.files, *self.own) if "/" in name}):
            if folder.is_symlink() or folder.is_file():
                raise InputError(f"{folder} is in the way of a class's folder. {mend}")
        for name in self.own:
            if _mark(self.path / name) not in self.old.files[name]:
                raise InputError(f"{self.path / name} has changed since it was exported, and would be lost. {mend}")
        own = {_identity(self.path / name) for name in self.own}  # by identity, since a name may differ in case
        for name in (*self.files, *([] if self.old.files else [MANIFEST])):
            if os.path.lexists(self.path / name) and _identity(self.path / name) not in own:
                raise InputError(f"{self.path / name} exists, and no export wrote it. {mend}")

    def _check_links(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        trial = self.path / f".draft-link-{os.getpid()}"
        try:
            trial.symlink_to(self.path)
        except OSError as error:
            raise InputError(
                f"Links cannot be made in {self.path} ({error.strerror}). Leave out --link, or on Windows turn on "
                "Developer Mode."
            ) from None
        trial.unlink()

    def _clear_out(self) -> None:
        """Both exports' files are claimed first, so that a run that is killed here can be repeated."""
        old, new = self.old.files, self.new.files
        either = {name: [*old.get(name, []), *new.get(name, [])] for name in (*self.own, *new)}
        if either:
            self._write_manifest(Manifest(either, self.old.classes | self.new.classes, self.new.n_guesses))
        for name in self.own:
            (self.path / name).unlink()

    def _write_manifest(self, manifest: Manifest) -> None:
        if not manifest.files:
            (self.path / MANIFEST).unlink(missing_ok=True)
            return
        with replacing(self.path / MANIFEST) as (draft,):
            draft.write_text(json.dumps({"format": FORMAT, "version": VERSION, **asdict(manifest)}), "ascii")

    def _remove_empty_folders(self) -> None:
        """A loader would take an empty folder for a class."""
        folders = {(self.path / name).parent for name in (*self.old.files, *self.files)}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def read_manifest(path: Path) -> Manifest | None:
    """That of an export's folder, or of a zip of one. None if there is none that can be used."""
    try:
        if path.is_dir():
            fields = json.loads((path / MANIFEST).read_bytes())
        else:
            with zipfile.ZipFile(path) as archive:
                member = next(name for name in archive.namelist() if PurePosixPath(name).name == MANIFEST)
                with archive.open(member) as file:
                    fields = json.loads(file.read(2**28))
        if (fields.pop("format"), fields.pop("version")) != (FORMAT, VERSION):
            return None
        manifest = Manifest(**fields)
        return manifest if all(map(_stays_inside, manifest.files)) else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, StopIteration, zipfile.BadZipFile):
        return None


def _stays_inside(name: str) -> bool:
    parts = name.split("/")
    return len(parts) <= 2 and all(part and part[0] != "." and not {"\\", ":"} & set(part) for part in parts)


def _identity(path: Path) -> tuple[int, int] | Path:
    facts = path.lstat()
    return (facts.st_dev, facts.st_ino) if facts.st_ino else path  # some network drives number no files


def _mark(path: Path) -> str:
    if path.is_symlink():
        return "link to " + str(path.readlink()).removeprefix("\\\\?\\")  # as Windows spells it
    if not path.is_file():
        return "no file"
    digest = xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
