"""The columns that are no plain features: a table's key, its embeddings and the paths of its images."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.files.cells import read_cells
from selftaught.data.files.encodings import check_encoding
from selftaught.data.files.folders import ending_of
from selftaught.data.files.sheet import Block, Cells, Sheet, as_vectors, column_name, is_missing
from selftaught.data.kind import all_kinds
from selftaught.data.labels.header import ID_NAMES, bare_name, is_label_name
from selftaught.data.tables.schema import MIN_ROWS_FOR_IDS

KEY_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|key|no\.?|nr\.?|number|uuid|guid|sku|file|filename|path)|.*#|.*nummer)|.*[a-z]I[dD]"
)
FIRST_KEY_NAMES = {"customer", "client", "account", "order", "invoice", "ticket", "patient", "respondent", "user"}
FRACTION = re.compile(r"[+-]?\d*[.,]\d+")
EMBEDDING_NAME = re.compile(r"emb|vec|feature")
MIN_DIMENSIONS, N_TRIED = 8, 50


@dataclass(frozen=True)
class TableOptions:
    """How to read a table, and the encoding of texts."""

    id_column: str | None = None  # "" takes no key for the ids
    ignore_columns: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    labels: Sequence[Path] = ()  # the labels files, which show by what they name its rows
    # What a run has settled:
    run_id_column: str | None = None
    run_encoding: str | None = None  # which yields to Unicode, since the file may have been saved again
    is_plain: bool = False  # whether it was made when no column had a role, and the only texts were .txt files

    def __post_init__(self) -> None:
        ignored = self.ignore_columns
        object.__setattr__(self, "ignore_columns", [ignored] if isinstance(ignored, str) else list(ignored or ()))
        if self.encoding is not None:
            check_encoding(self.encoding)

    @property
    def legacy(self) -> str | None:
        """The encoding of any file that is not Unicode."""
        return self.encoding or self.run_encoding


def find_keys(sheet: Sheet, titles: Mapping[str, str]) -> list[str]:
    """The columns that are named as keys are, and in which each row has a value of its own."""
    first = FIRST_KEY_NAMES.intersection(list(sheet.columns)[:1])
    names = [name for name in sheet.columns if name in first or KEY_NAME.fullmatch(titles.get(name, name))]
    return [name for name in names if sheet.n_rows >= MIN_ROWS_FOR_IDS and _is_key(sheet.columns[name])]


def choose_id_column(sheet: Sheet, keys: list[str], options: TableOptions, is_strict: bool) -> str:
    """Its name, or "" for the rows' numbers. A key is taken unasked only if no value of it could be such a number.

    A run's own column counts even if it is no key any more, where that `is_strict`, so that the fault is named.
    """
    own = "id" if "id" in sheet.columns else ""
    if options.id_column is not None:
        return column_name(options.id_column) or own
    known = options.run_id_column
    if known and not (known in sheet.columns and (is_strict or _is_key(sheet.columns[known]))):
        known = None
    for path in options.labels:
        with suppress(InputError, OSError):  # which is told when its labels are read
            if (chosen := _as_named_in(path, sheet, known or own or next(iter(keys), ""), options)) is not None:
                return chosen or own
    if known is not None or own:
        return known or own
    return next((name for name in keys[:1] if not any(_is_row(cell, sheet) for cell in sheet.columns[name])), "")


def _as_named_in(path: Path, sheet: Sheet, key: str, options: TableOptions) -> str | None:
    """The column by which a labels file names rows, or "" if it numbers them, or None if it does not tell."""
    rows = [row.cells for row in read_cells(path, options.legacy)[0]]
    place = next((place for place, cells in enumerate(rows) if any(map(is_label_name, cells))), None)
    if place is None:
        return None
    titles = list(map(column_name, rows[place]))
    if "id" not in titles:
        shared = [name for name in titles if name in sheet.columns and _is_key(sheet.columns[name])]
        if (name := key if key in shared else "".join(shared) if len(shared) == 1 else "") and len(sheet.columns) > 1:
            return name
    column = next((place for name in ID_NAMES for place, one in enumerate(titles) if bare_name(one) == name), None)
    names = {cells[column] for cells in rows[place + 1 :] if len(cells) > column} - {""} if column is not None else None
    if not names or not key:
        return None
    n_keys, n_rows = len(names.intersection(sheet.columns[key])), sum(_is_row(name, sheet) for name in names)
    return "" if n_rows and not n_keys else key if n_keys == len(names) and not n_rows else None


def _is_row(cell: str, sheet: Sheet) -> bool:
    return cell.isdecimal() and len(cell) < 20 and int(cell) < sheet.n_rows


def _is_key(cells: Cells) -> bool:
    top = cells.first(N_TRIED)
    is_other = 2 * sum(len(cell.split()) > 2 for cell in top) > len(top) or any(map(FRACTION.fullmatch, top))
    if is_other or len(set(top) - {""}) < len(top):
        return False
    return "" not in cells and len(np.unique(np.fromiter(map(hash, cells), np.int64))) == len(cells)


def find_embeddings(sheet: Sheet) -> list[str]:
    """The columns of vectors. A few numbers, or whole ones, are more likely a place, a box or tags."""
    names = []
    for name, cells in sheet.columns.items():
        vectors = None if name in sheet.left_out else _vectors(next(cells.blocks())[:N_TRIED])
        if vectors is not None:
            is_dense = vectors.shape[1] >= MIN_DIMENSIONS and bool((np.nan_to_num(vectors) % 1).any())
            names += [name] if is_dense or EMBEDDING_NAME.search(name) or len(sheet.columns) == 1 else []
    return names


def read_embeddings(sheet: Sheet, names: Sequence[str]) -> Array:
    """Side by side, as float32."""
    matrices = []
    for name in names:
        matrix, start = None, 0
        for block in sheet.columns[name].blocks():
            if matrix is None and (first := _vectors(block[:1])) is not None:
                matrix = np.empty((sheet.n_rows, first.shape[1]), np.float32)
            if matrix is None or not _fits(vectors := _vectors(block), matrix):
                rows = (row for row in range(len(block)) if not _fits(_vectors(block[row : row + 1]), matrix))
                what = "this is no vector like the rest. Mend it, or leave the column out with --ignore-column."
                raise sheet.fault(start + next(rows), name, what)
            matrix[start : start + len(block)] = vectors
            start += len(block)
        assert matrix is not None
        matrices.append(matrix)
    return matrices[0] if len(matrices) == 1 else np.column_stack(matrices)


def _fits(vectors: Array | None, matrix: Array | None) -> bool:
    if vectors is None or matrix is None:
        return False
    return vectors.shape[1] == matrix.shape[1] and bool(np.isfinite(vectors).all())


def _vectors(block: Block) -> Array | None:
    """A CSV holds one as text in brackets."""
    if not isinstance(block, list):
        if block.dtype == object:
            return as_vectors([None if is_missing(value) else value for value in block])
        return block if block.ndim > 1 else None
    if all(cell[:1] + cell[-1:] in ("[]", "") for cell in block):
        with suppress(ValueError):
            return as_vectors([np.array(one[1:-1].replace(",", " ").split(), float) if one else None for one in block])
    return None


def find_pictures(sheet: Sheet, folder: Path) -> tuple[str, Path] | None:
    """The column of images' paths, and the folder that they start from: the table's, or the current one."""
    endings = {ending for kind in all_kinds() if kind.has_pictures and not kind.has_sound for ending in kind.endings}
    for name, cells in sheet.columns.items():
        top = list(filter(None, cells.first(N_TRIED))) if cells.form == "texts" and name not in sheet.left_out else []
        paths = [cell for cell in top if ending_of(cell) in endings]
        for base in (folder, Path()) if len(paths) >= 0.8 * len(top) else ():
            with suppress(OSError, ValueError):  # they are no paths
                if 2 * sum((base / path.replace("\\", "/")).is_file() for path in paths) > len(paths):
                    return name, base
    return None
