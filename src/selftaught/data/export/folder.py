"""A folder that an export fills. A manifest tells its own files from anyone else's, which it never touches."""

import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from xxhash import xxh3_128

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.storage.safe_writes import check_not_held, kept_name, replacing

MANIFEST, METADATA, CERTIFICATE = ".selftaught-export.json", "metadata.csv", "certificate.json"
FORMAT, VERSION = "selftaught export", 1


class Link(NamedTuple):
    original: Path


Maker = Callable[[Path], object] | Link  # what writes a file at the path that it is given, or a link to make there


@dataclass
class Manifest:
    """The names of its fields are part of the format."""

    files: dict[str, list[str]] = field(default_factory=dict)  # each file's mark; two while it is being replaced
    classes: dict[str, str] = field(default_factory=dict)  # the class that each folder stands for
    n_guesses: int = 0  # how many of the labels are the model's; 0.2 noted only this, and not which
    run: list[str] = field(default_factory=list)  # its ledger's id and its path from here, either of which tells it
    keys: dict[str, list[int]] = field(default_factory=dict)  # of the samples that each file holds or goes with
    guesses: dict[str, str] = field(default_factory=dict)  # the model's labels, by the ids that they have in the export


class ExportFolder:
    """Making one checks that `files` can be written there, and writes nothing. `new` says all else about them."""

    def __init__(self, path: Path, files: dict[str, Maker], new: Manifest, hidden: int) -> None:
        self.path, self.files, self.new, self.hidden = path, files, new, hidden
        if os.path.lexists(path) and not path.is_dir():
            raise InputError(f"{path} is a file; give the export a folder.")
        self.old = read_manifest(path) or Manifest()
        self._follow_moves()
        self.own = [name for name in self.old.files if os.path.lexists(path / name)]
        self.kept: list[Path] = []  # where the last export's files went that were spared
        self._check()

    def check_is_of_this_run(self) -> None:
        """A run that has moved is the same run, and a copy of one that is still there is not."""
        if not (self.own and self.old.run):
            return
        (old_id, old_place), (new_id, new_place) = self.old.run, self.new.run
        if old_place != new_place and (old_id != new_id or (self.path / old_place).exists()):
            raise InputError(f"{self.path} holds the export of another run. Give this one a folder of its own.")

    def holds(self, file: Path) -> bool:
        return file.resolve().is_relative_to(self.path.resolve())

    def held_keys(self) -> set[int]:
        return {key for name in self.own for key in self.old.keys.get(name, ())}

    @contextmanager
    def drafting(self) -> Iterator[None]:
        """The last export stays whole until every file of this one is ready, and the block has run `clear_out`."""
        links = {name: maker for name, maker in self.files.items() if isinstance(maker, Link)}
        writers = {name: maker for name, maker in self.files.items() if not isinstance(maker, Link)}
        try:
            if self.files:
                self.path.mkdir(0o777 & ~self.hidden, parents=True, exist_ok=True)
            if links:
                self._check_links()
            with replacing(*(self.path / name for name in writers), own_folder=self.path, hidden=self.hidden) as drafts:
                for (name, write), draft in track(zip(writers.items(), drafts), "Exporting", len(drafts)):
                    write(draft)
                    self.new.files[name] = [_mark(draft)]
                self.new.files |= {name: [f"link to {link.original}"] for name, link in links.items()}
                yield
            for name, link in links.items():
                (self.path / name).parent.mkdir(exist_ok=True)
                (self.path / name).symlink_to(link.original)
            self._write_manifest(self.new)
        finally:
            self._remove_empty_folders()

    def clear_out(self, keys: set[int], marks: set[str], refuge: Path) -> None:
        """Remove the last export's files. Those that may be the last copy of something move to the `refuge`.

        A file may go if `marks` says that it is being written again, or if it holds rows that are all among `keys`.
        Both exports' files are claimed first, so that a run that is killed here can be repeated.
        """
        old, new = self.old.files, self.new.files
        either = {name: [*old.get(name, []), *new.get(name, [])] for name in (*self.own, *new)}
        if either:
            classes = self.old.classes | self.new.classes
            self._write_manifest(replace(self.new, files=either, classes=classes, keys=self.new.keys | self.old.keys))
        for name in self.own:
            path, held = self.path / name, self.old.keys.get(name)
            is_table = "/" not in name and (
                name in (METADATA, CERTIFICATE) or (held is not None and keys.issuperset(held))
            )
            if is_table or path.is_symlink() or not marks.isdisjoint(old[name]):
                path.unlink()
                continue
            refuge.mkdir(0o777 & ~self.hidden, exist_ok=True)
            (place := refuge / name).parent.mkdir(exist_ok=True)
            self.kept.append(kept_name(place) if os.path.lexists(place) else place)
            shutil.move(path, self.kept[-1])

    def marks(self) -> Iterator[str]:
        """Of the content of each new file, even if it is only linked to."""
        for name, maker in self.files.items():
            yield _mark(maker.original) if isinstance(maker, Link) else self.new.files[name][0]

    def strangers(self) -> list[str]:
        """The files in sub-folders that the export did not write, and that a loader would take for part of it."""
        return self._unlisted_in(self.new)

    def _unlisted_in(self, manifest: Manifest) -> list[str]:
        found = (file.relative_to(self.path).as_posix() for file in self.path.glob("[!.]*/[!.]*"))
        return sorted(name for name in found if name not in manifest.files)

    def _follow_moves(self) -> None:
        """A file that was moved to another class is a correction. Writing it again would put it in both."""
        gone = [name for name in self.old.files if not os.path.lexists(self.path / name)]
        by_mark = {mark: name for name in gone for mark in self.old.files[name]}
        for name in self._unlisted_in(self.old) if gone else ():
            if (origin := by_mark.get(_mark(self.path / name))) is None:
                continue
            if origin in self.files:
                raise InputError(
                    f"{self.path / origin} was moved to {name}, and would be in both places. Give it that label in "
                    "the app or the labels file, or move it back, and export again."
                )
            self.old.files[name], self.old.keys[name] = self.old.files[origin], self.old.keys.get(origin, [])

    def _check(self) -> None:
        mend = "Move it away, or give another folder."
        for folder in sorted({(self.path / name).parent for name in (*self.files, *self.own) if "/" in name}):
            if folder.is_symlink() or folder.is_file():
                raise InputError(f"{folder} is in the way of a class's folder. {mend}")
        for name in self.own:
            if _mark(self.path / name) not in self.old.files[name]:
                raise InputError(f"{self.path / name} has changed since it was exported, and would be lost. {mend}")
            check_not_held(self.path / name)
        own = {_identity(self.path / name) for name in self.own}  # by identity, since a name may differ in case
        for name in (*self.files, *([] if self.old.files else [MANIFEST])):
            if os.path.lexists(self.path / name) and _identity(self.path / name) not in own:
                raise InputError(f"{self.path / name} exists, and no export wrote it. {mend}")

    def _check_links(self) -> None:
        trial = self.path / f".draft-link-{os.getpid()}"
        try:
            trial.symlink_to(self.path)
        except OSError as error:
            raise InputError(
                f"Links cannot be made in {self.path} ({error.strerror}). Leave out --link, or on Windows turn on "
                "Developer Mode."
            ) from None
        trial.unlink()

    def _write_manifest(self, manifest: Manifest) -> None:
        if not manifest.files:
            (self.path / MANIFEST).unlink(missing_ok=True)
            return
        with replacing(self.path / MANIFEST, hidden=self.hidden) as (draft,):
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


def read_export(path: Path) -> Manifest | None:
    """As `read_manifest`, but of a split export too: the classes and guesses of its `train` and `test` together."""
    manifest = read_manifest(path)
    if manifest is not None or not path.is_dir():
        return manifest
    parts = {folder.name: part for folder in path.glob("t*") if (part := read_manifest(folder))}
    classes = {folder: name for part in parts.values() for folder, name in part.classes.items()}
    guesses = {f"{split}/{name}": label for split, part in parts.items() for name, label in part.guesses.items()}
    n_guesses = sum(part.n_guesses for part in parts.values())
    return Manifest(classes=classes, n_guesses=n_guesses, guesses=guesses) if parts else None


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
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]
