"""Finding a labels file's columns, under the names that people and other tools give them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.data.files.grid import Row
from selftaught.data.files.sheet import LABEL_NAMES, column_name
from selftaught.data.labels.ids import IdFinder, is_file_name

# Column names, without case, spaces, underscores or hyphens. The earlier one is preferred.
OWN_ID_NAMES = ("id", "file", "filename", "path", "image")
IMAGE_NAMES = ("imagepath", "imagefile", "imagename", "imageid", "imageurl", "img", "imgpath", "imgname")
ID_NAMES = (*OWN_ID_NAMES, "filepath", "relativepath", *IMAGE_NAMES, "fname", "sampleid", "externalid")
FOLDER_NAMES = ("relativepath", "folder", "subfolder", "directory", "dir", "path")
ALL_LABEL_NAMES = (*LABEL_NAMES, "choice", "category", "classname")
KEY_TITLE = re.compile(r"contentkey([0-9a-f]*)")
PREVIEW = "preview"  # what a row of a table says, for whoever is asked about it by its number
N_ROWS_TRIED = 200


class Header(NamedTuple):
    place: int  # among the file's rows
    id_column: int
    label_column: int
    width: int
    key_column: int | None = None
    stamp: str = ""  # says which of the versions that we wrote this one stems from
    folder_column: int | None = None  # where a file's folder stands apart from its name
    preview_column: int | None = None

    def id_in(self, cells: Sequence[str]) -> str:
        name = cells[self.id_column]
        folder = "" if self.folder_column is None else cells[self.folder_column].rstrip("/\\")
        return f"{folder}/{name}" if folder and name else name


def bare_name(title: str) -> str:
    return re.sub(r"[\s_-]+", "", title.casefold())


def is_label_name(title: str) -> bool:
    return len(title) < 20 and bare_name(title) in ALL_LABEL_NAMES


def find_header(path: Path, rows: list[Row], ids: Sequence[str], id_column: str | None) -> Header:
    """DATA's `ids` tell which of several columns holds them, and `id_column` is their name in DATA.

    With None for that, DATA is not known, and the ids may have any name.
    """
    for place, row in enumerate(rows):
        names = list(map(bare_name, row.cells))
        label_name = next((name for name in ALL_LABEL_NAMES if name in names), None)
        own = [column for column, title in enumerate(row.cells) if id_column and column_name(title) == id_column]
        id_columns = list(dict.fromkeys(own + [names.index(name) for name in ID_NAMES if name in names]))
        if id_column is None and not id_columns:
            id_columns = [column for column, name in enumerate(names) if name not in ("", label_name)][:1]
        if not id_columns or label_name is None:
            continue
        if {"confidence", "status"} <= set(names):
            raise InputError(
                f"{path} holds predictions, not labels. Copy the rows that you checked to an id,label file."
            )
        if names.count(label_name) > 1:
            raise InputError(f"{path} has more than one column named {label_name!r}. Keep one.")
        width = max(column for column, name in enumerate(names) if name) + 1
        body = [[*one.cells, *[""] * width] for one in rows[place + 1 : place + 1 + N_ROWS_TRIED]]
        keys = ((column, title[1]) for column, name in enumerate(names) if (title := KEY_TITLE.fullmatch(name)))
        header = Header(place, id_columns[0], names.index(label_name), width, *next(keys, (None, "")))
        header = header._replace(preview_column=names.index(PREVIEW) if PREVIEW in names else None)
        folders = [names.index(name) for name in FOLDER_NAMES if name in names and ids]
        choices = [header._replace(id_column=one, folder_column=two) for two in (None, *folders) for one in id_columns]
        return _best(choices, body, ids) if len(choices) > 1 else header
    named = f"{id_column!r} or id," if id_column and id_column != "id" else "id"
    raise InputError(
        f"{path} needs a header row with the columns {named} and label. If it names a table's rows by another column, "
        "give that with --id-column."
    )


def _best(choices: list[Header], body: list[list[str]], ids: Sequence[str]) -> Header:
    """For files, one of files' names: beside it, an `id` holds some tool's own numbers, which may pass for stems."""
    finder, are_files = IdFinder(ids), not ids or is_file_name(ids[0])

    def merit(header: Header) -> tuple[bool, int, int]:
        matches = [(name, len(finder.find(name)) if ids else 1) for name in map(header.id_in, body)]
        found = [name for name, n_rows in matches if n_rows]
        return are_files and any(map(is_file_name, found)), sum(n_rows == 1 for _, n_rows in matches), len(found)

    return max(choices, key=merit)
