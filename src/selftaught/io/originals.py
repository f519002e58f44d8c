"""DATA's samples in their original form, as the files of an export."""

import csv
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.arrays import read_array
from selftaught.io.cells import FORMULA, TABLE_ENDINGS, read_cells
from selftaught.io.export_folder import Link, Maker
from selftaught.io.folders import Folder
from selftaught.io.numbers import NUMBER_LIKE
from selftaught.io.raster import Unreadable
from selftaught.io.safe_names import file_names
from selftaught.io.sheet import TEXT, column_name


class SeparateFiles(ABC):
    """Samples that each make a file, to go in its class's folder."""

    names: list[str]  # of each sample's file

    @abstractmethod
    def maker(self, row: int) -> Maker: ...


class SharedFile(ABC):
    """Samples that are the rows of one file."""

    name: str

    @abstractmethod
    def write(self, rows: Array, labels: list[str], path: Path) -> None: ...


def open_originals(path: Path, exclude: Sequence[str], ids: list[str], link: bool) -> SeparateFiles | SharedFile:
    """The one place that knows each kind of DATA. A sample's row is its place among `ids`."""
    if link and not path.is_dir():
        warnings.warn(f"Only the files of a folder can be linked, so the samples of {path} are copied.", stacklevel=2)
    if path.is_dir() or path.suffix.lower() == ".zip":
        return FolderFiles(Folder(path, exclude), ids, link and path.is_dir())
    if path.suffix.lower() in TABLE_ENDINGS:
        return TableRows(*_header_and_rows(path, len(ids)), ids)
    stored = read_array(path)[0]
    has_pictures = stored.ndim > 2 and stored.shape[3:] in [(), (1,), (3,), (4,)]
    return ArrayPictures(stored) if has_pictures else ArrayRows(stored)


class FolderFiles(SeparateFiles):
    """The files of a folder or a zip, byte for byte."""

    def __init__(self, folder: Folder, ids: list[str], link: bool) -> None:
        self.folder, self.ids, self.link = folder, ids, link
        self.names = file_names(ids)

    def maker(self, row: int) -> Maker:
        if self.link:
            return Link((self.folder.path / self.folder.stored_names[self.ids[row]]).resolve())
        return partial(self._copy, self.ids[row])

    def _copy(self, name: str, path: Path) -> None:
        try:
            path.write_bytes(self.folder.read(name))
        except Unreadable as reason:
            raise InputError(f"{name} in {self.folder.path} cannot be exported: {reason}.") from None


class ArrayPictures(SeparateFiles):
    """The images of an array as PNG files, named by their rows."""

    def __init__(self, stored: Array) -> None:
        self.stored = stored
        self.names = [f"{row:0{len(str(len(stored) - 1))}}.png" for row in range(len(stored))]
        self.black, self.white = 0.0, 255.0
        if stored.dtype != np.uint8:
            self.black, self.white = min(0.0, float(stored.min())), max(1.0, float(stored.max()))
            warnings.warn(f"Pixels from {self.black:g} to {self.white:g} are written as 0 to 255.", stacklevel=2)

    def maker(self, row: int) -> Maker:
        return partial(self._write, row)

    def _write(self, row: int, path: Path) -> None:
        shares = (self.stored[row].astype(float) - self.black) / (self.white - self.black)
        pixels = np.rint(255 * shares).astype(np.uint8)
        Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(path, "png")


class ArrayRows(SharedFile):
    name = "rows.npz"

    def __init__(self, stored: Array) -> None:
        self.stored = stored

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, X=self.stored[rows], y=np.array(labels, str))


class TableRows(SharedFile):
    """A table's own cells, with an `id` and a `label` column if it has none."""

    name = "rows.csv"

    def __init__(self, header: list[str], body: list[list[str]], ids: list[str]) -> None:
        names = list(map(column_name, header))
        self.header = header + ([] if "label" in names else ["label"])
        self.label_column = [*names, "label"].index("label")
        self.body, self.ids, self.has_ids = body, ids, "id" in names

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


def _header_and_rows(path: Path, n_samples: int) -> tuple[list[str], list[list[str]]]:
    """The samples are a table's last rows, and its header, if it has one, is the row above them."""
    rows = [row.cells for row in read_cells(path)[0]]
    body = rows[-n_samples:]
    if len(rows) > n_samples:
        return rows[-n_samples - 1], body
    width = max(map(len, body))
    is_prose = width == 1 and not NUMBER_LIKE.fullmatch(body[0][0])
    return [TEXT] if is_prose else [f"column {place + 1}" for place in range(width)], body


def _guarded(cell: str) -> str:
    """A spreadsheet must not run a text as a formula, while a number such as -1e-05 must stay a number."""
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER_LIKE.fullmatch(cell) else cell
