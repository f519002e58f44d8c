"""DATA's samples in their original form, as the files of an export."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.export.folder import Link, Maker
from selftaught.data.export.safe_names import file_names
from selftaught.data.export.tables import fill_in, own_texts, write_rows
from selftaught.data.files.folders import RAW_ENDINGS, Files, Unreadable, ending_of, stem_of
from selftaught.data.files.sheet import column_name
from selftaught.data.files.tables import OwnRows

# Editors' work, a library's notes, boxes and captions, a live photo's film, and the camera's raw file.
SIDECAR_ENDINGS = {".xmp", ".aae", ".pp3", ".dop", ".json", ".xml", ".txt", ".mov", ".pef", ".srw", *RAW_ENDINGS}


class Originals:
    """DATA's samples, as an export writes them."""

    def places(self) -> Iterable[Path]:
        """Of the files that they are read from, if each has its own."""
        return ()

    def companions(self) -> set[str]:
        """The files that are written, with those that go with a sample."""
        return set()

    def shorten_names(self, room: int) -> None:
        """Cut those of the files that are named after the user's own."""

    def column_keys(self) -> list[int]:
        """Stand for a table's columns, since its rows' keys cover only those that are read."""
        return []


class SeparateFiles(Originals, ABC):
    """Samples that each make a file, to go in its class's folder."""

    names: list[str]  # of each sample's file
    exact: "SharedFile | None" = None  # the samples' own values, where their files cannot hold those

    @abstractmethod
    def makers(self, row: int) -> dict[str, Maker]:
        """Of a sample's file and any that go with it, by name."""


class SharedFile(Originals, ABC):
    """Samples that are the rows of one file, or of a few."""

    name: str

    def name_of(self, row: int) -> str:
        return self.name

    def columns(self, rows: Array) -> dict[str, list[str]]:
        """What the export's table says of them, beside their labels."""
        return {}

    @abstractmethod
    def write(self, rows: Array, labels: list[str], path: Path) -> None: ...


class FolderFiles(SeparateFiles):
    """Files byte for byte, with their times, and with the sidecars and raw twins that share their names."""

    def __init__(self, files: Files, ids: list[str], link: bool) -> None:
        self.files, self.ids, self.link = files, ids, link
        self.names = file_names([name.replace("\\", "/") for name in ids])
        self._sidecars: dict[str, list[str]] = defaultdict(list)
        for name in sorted(files.listed.keys() - set(ids)):
            if ending_of(name) in SIDECAR_ENDINGS and files.listed[name].stored_name:
                self._sidecars[stem_of(name)].append(name)

    def shorten_names(self, room: int) -> None:
        self.names = file_names(self.names, room)

    def makers(self, row: int) -> dict[str, Maker]:
        return {name: self._maker(own) for name, own in self._with_sidecars(self.ids[row], self.names[row]).items()}

    def companions(self) -> set[str]:
        return {own for pair in zip(self.ids, self.names) for own in self._with_sidecars(*pair).values()}

    def _with_sidecars(self, own: str, name: str) -> dict[str, str]:
        """By their new names. One is called `a.xmp` or `a.jpg.xmp`, and a raw twin may have its own."""
        files = {name: own}
        for sidecar in self._sidecars.get(stem_of(own), ()):
            files[name.rpartition(".")[0] + sidecar[sidecar.rfind(".") :]] = sidecar
        for new, old in list(files.items()):
            files |= {
                new + sidecar[sidecar.rfind(".") :]: sidecar for sidecar in self._sidecars.get(old.casefold(), ())
            }
        return files

    def places(self) -> Iterable[Path]:
        return filter(None, map(self.files.place_of, self.ids))

    def _maker(self, name: str) -> Maker:
        place = self.files.place_of(name)
        return Link(place.resolve()) if self.link and place else partial(self._copy, name)

    def _copy(self, name: str, path: Path) -> None:
        try:
            path.write_bytes(self.files.read(name))
        except Unreadable as reason:
            raise InputError(f"{name} in {self.files.title} cannot be exported: {reason}.") from None
        if (modified := self.files.modified(name)) is not None:
            os.utime(path, ns=(modified, modified))
        with suppress(OSError):  # some disks have no modes
            path.chmod(path.stat().st_mode & ~self.files.listed[name].hidden)


class TableRows(SharedFile):
    """A table's own cells, with a `label` column; and with the `ids`, unless it has them."""

    name = "rows.csv"

    def __init__(self, own: OwnRows, ids: list[str] | None) -> None:
        self.own, self.ids = own, ids

    def column_keys(self) -> list[int]:
        names = dict.fromkeys([*map(column_name, self.own.header), "label"])
        return [xxh3_64_intdigest(ascii(name).encode()) for name in names]

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        table, body = fill_in(self.own, [], {}), list(map(own_texts(self.own), (row.cells for row in self.own.rows())))
        (place,), ids = table.new, self.ids
        lines = [["id"] * bool(ids) + table.header]
        for row, label in zip(rows.tolist(), labels):
            lines.append([*([ids[row]] if ids else []), *body[row][:place], label, *body[row][place + 1 :]])
        write_rows(path, lines)


class ArrayRows(SharedFile):
    name = "rows.npz"

    def __init__(self, stored: Array) -> None:
        self.stored = stored

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, X=self.stored[rows], y=np.array(labels, str))
