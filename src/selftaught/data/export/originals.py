"""DATA's samples in their original form, as the files of an export."""

import csv
import os
from abc import ABC, abstractmethod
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
from selftaught.data.files.cells import FORMULA
from selftaught.data.files.folders import Files, Unreadable, ending_of
from selftaught.data.files.numbers import NUMBER_LIKE
from selftaught.data.files.sheet import column_name

SIDECAR_ENDINGS = (".xmp", ".aae")


class Originals:
    """DATA's samples, as an export writes them."""

    def places(self) -> Iterable[Path]:
        """Of the files that they are read from, if each has its own."""
        return ()

    def column_keys(self) -> list[int]:
        """Stand for a table's columns, since its rows' keys cover only those that are read."""
        return []


class SeparateFiles(Originals, ABC):
    """Samples that each make a file, to go in its class's folder."""

    names: list[str]  # of each sample's file

    @abstractmethod
    def makers(self, row: int) -> dict[str, Maker]:
        """Of a sample's file and any that go with it, by name."""


class SharedFile(Originals, ABC):
    """Samples that are the rows of one file."""

    name: str

    @abstractmethod
    def write(self, rows: Array, labels: list[str], path: Path) -> None: ...


class FolderFiles(SeparateFiles):
    """Files byte for byte, with their times, and with the sidecars in which photo editors keep their work."""

    def __init__(self, files: Files, ids: list[str], link: bool) -> None:
        self.files, self.ids, self.link = files, ids, link
        self.names = file_names([name.replace("\\", "/") for name in ids])
        self._sidecars = {name.casefold(): name for name in files.ignored if ending_of(name) in SIDECAR_ENDINGS}

    def makers(self, row: int) -> dict[str, Maker]:
        own, name = self.ids[row], self.names[row]
        makers = {name: self._maker(own)}
        for ending in SIDECAR_ENDINGS if self._sidecars else ():
            for old, new in (own, name), (own.rpartition(".")[0], name.rpartition(".")[0]):
                if sidecar := self._sidecars.get(old.casefold() + ending):
                    makers[new + sidecar[-len(ending) :]] = self._maker(sidecar)
        return makers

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
    """A table's own cells, with an `id` and a `label` column if it has none."""

    name = "rows.csv"

    def __init__(self, header: list[str], body: list[list[str]], ids: list[str]) -> None:
        names = list(map(column_name, header))
        self.header = header + ([] if "label" in names else ["label"])
        self.label_column = [*names, "label"].index("label")
        self.body, self.ids, self.has_ids = body, ids, "id" in names

    def column_keys(self) -> list[int]:
        return [xxh3_64_intdigest(ascii(column_name(title)).encode()) for title in self.header]

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        width, table = len(self.header), [self.header]
        for row, label in zip(rows, labels):
            cells = (self.body[row] + [""] * width)[:width]
            cells[self.label_column] = label
            table.append(cells)
        if not self.has_ids:
            ids = ["id", *(self.ids[row] for row in rows)]
            table = [[name, *cells] for name, cells in zip(ids, table)]
        is_ascii = all(cell.isascii() for cells in table for cell in cells)
        with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
            csv.writer(file).writerows(map(_guarded, cells) for cells in table)


def _guarded(cell: str) -> str:
    """A spreadsheet must not run a text as a formula, while a number such as -1e-05 must stay a number."""
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER_LIKE.fullmatch(cell) else cell


class ArrayRows(SharedFile):
    name = "rows.npz"

    def __init__(self, stored: Array) -> None:
        self.stored = stored

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, X=self.stored[rows], y=np.array(labels, str))
