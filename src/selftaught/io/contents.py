"""Opening DATA: its samples, their ids and labels, and what had to be left out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError, MissingFile, first_few
from selftaught.base.rows import Array, flat
from selftaught.base.threads import blocks
from selftaught.io.arrays import is_array_file, read_array
from selftaught.io.cache import Cache
from selftaught.io.catalogue import Catalogue
from selftaught.io.cells import TABLE_ENDINGS
from selftaught.io.class_folders import find_classes
from selftaught.io.export_folder import read_manifest
from selftaught.io.folders import Folder
from selftaught.io.images import FileSamples
from selftaught.io.labels import GivenLabels, check_label_vector, check_twins, read_labels, warn_if_not_classes
from selftaught.io.layout import LEFT_OUT, Layout, describe_layout, used_columns
from selftaught.io.levels import Span, scale_for
from selftaught.io.numbers import is_number
from selftaught.io.records import RecordSamples, read_records
from selftaught.io.samples import ArraySamples, Samples
from selftaught.io.sheet import TEXT, Sheet
from selftaught.io.store import FeatureStore
from selftaught.io.stored import StoredRows
from selftaught.io.tables import read_matrix, read_table
from selftaught.io.text_files import read_text_files


@dataclass(frozen=True)
class Contents:
    samples: Samples
    labels: Array
    ids: list[str]
    columns: list[str] | None = None
    n_blank: int = 0  # rows of the labels file that have no label
    unreadable: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    odd_sized: list[str] = field(default_factory=list)
    remark: str = ""  # on how a table's columns were read


class ColumnChoice(NamedTuple):
    """How to read a table. With nothing set, each column is read as what it seems to be."""

    text_column: str | None = None
    layout: Layout | None = None  # of a model of texts or of a mixed table
    numbers: list[str] | None = None  # the columns of a model of numbers; empty if it knows no names


def open_contents(
    path: Path,
    labels: Path | None,
    exclude: Sequence[str],
    *,
    shape: tuple[int, ...] | None,
    max_side: int,
    handy_side: int | None = None,
    cache: Cache | None = None,
    columns: ColumnChoice = ColumnChoice(),
    scale: Span | None = None,
) -> Contents:
    """Images get `shape`, or else their usual one within `max_side`. Files' pixels are kept within `handy_side`."""
    for given in path, labels or path:
        if not given.exists():
            raise MissingFile(f"{given} does not exist.")
    image_shape = tuple(shape) if shape is not None and len(shape) > 1 else None
    if path.is_dir() or path.suffix.lower() == ".zip":
        folder = Folder(path, exclude)
        # Labels first: a slip in them should not wait for the images.
        found = _labels_from_folders(folder) if labels is None else read_labels(labels, folder.ids, path)
        if folder.holds_texts:
            return _open_text_files(folder, found, columns.layout, FeatureStore(cache))
        catalogue = Catalogue(folder, cache)
        samples = FileSamples(catalogue, image_shape or catalogue.usual_shape(max_side), handy_side, scale)
        _warn_of_levels(catalogue, samples, scale)
        return _readable_part(catalogue, samples, found)
    if path.suffix.lower() in TABLE_ENDINGS:
        contents = _open_table(path, columns, FeatureStore(cache))
        if labels is None and columns.layout is None and columns.numbers is None:
            warn_if_not_classes(path, contents.labels.tolist())
    elif is_array_file(path):
        contents = _open_array(path, image_shape, FeatureStore(cache))
    else:
        raise InputError(
            f"Cannot tell what {path} is. Give a folder or zip of images or texts, .npy, .npz, IDX, "
            "CSV, TSV, xlsx, JSON Lines (.jsonl) or Parquet."
        )
    if labels is None:
        return contents
    found = read_labels(labels, contents.ids, path)
    return replace(contents, labels=found.labels, n_blank=found.n_blank)


def _labels_from_folders(folder: Folder) -> GivenLabels:
    is_export = read_manifest(folder.path) is not None  # whose folders are classes, whatever their names
    classes, splits = find_classes(folder.ids, is_zip=folder.archive is not None, may_be_split=not is_export)
    if splits:
        warnings.warn(
            f"The folders {', '.join(splits)} are taken for splits, not classes, and all are read. "
            f"To hold one out, give another alone as DATA, or add --exclude {splits[0]}.",
            stacklevel=4,
        )
    check_twins(folder.path, [("a folder", name) for name in dict.fromkeys(classes) if name])
    return GivenLabels(np.array(classes, dtype=object))


def _warn_of_levels(catalogue: Catalogue, samples: FileSamples, wanted: Span | None) -> None:
    _warn("Images with other channels than the samples', made to fit", catalogue.odd_channels(samples.shape))
    if (scale := samples.scale) is None:
        return
    beyond = [name for name, span in catalogue.spans().items() if not scale.holds(span)]
    _warn(f"Images with values far beyond the rest, cut off at {scale.low:g} to {scale.high:g}", beyond)
    own = scale_for(list(catalogue.spans().values()))
    if wanted is not None and (scale.width > 2 * wanted.width or 200 * own.width < wanted.width):
        warnings.warn(
            f"The model knows pixels from {wanted.low:g} to {wanted.high:g}, but those of {catalogue.folder.path} "
            f"lie within {own.low:g} to {own.high:g}. Check that they are in the same units.",
            stacklevel=4,
        )


def _readable_part(catalogue: Catalogue, samples: FileSamples, given: GivenLabels) -> Contents:
    unreadable, odd_sized = catalogue.unreadable(), catalogue.odd_sized()
    _warn("Images that cannot be read", [f"{name} ({reason})" for name, reason in unreadable.items()])
    _warn("Images that differ in size from the rest, and were resized", odd_sized)
    labels = given.labels[samples.readable]
    if labels.dtype == object and (lost := set(given.labels) - {None, *labels}):
        warnings.warn(f"Classes left out, since none of their images can be read: {sorted(lost)}.", stacklevel=4)
    ids = [catalogue.folder.ids[row] for row in samples.readable]
    return Contents(samples, labels, ids, None, given.n_blank, unreadable, catalogue.folder.ignored, odd_sized)


def _open_text_files(folder: Folder, given: GivenLabels, layout: Layout | None, store: FeatureStore) -> Contents:
    texts, unreadable = read_text_files(folder)
    _warn("Texts that cannot be read", [f"{name} ({reason})" for name, reason in unreadable.items()])
    sheet = Sheet(str(folder.path), {TEXT: list(texts.values())})
    samples = read_records(sheet, layout, TEXT, store)
    labels = given.labels[[name in texts for name in folder.ids]]
    return Contents(samples, labels, list(texts), None, given.n_blank, unreadable, folder.ignored)


def _open_table(path: Path, choice: ColumnChoice, store: FeatureStore) -> Contents:
    sheet, given, ids = read_table(path)
    labels = np.array(given, dtype=object)
    names, remark = list(sheet.columns), ""
    if choice.numbers is None:
        samples = read_records(sheet, choice.layout, choice.text_column, store)
        remark = describe_layout(samples.layout) if len(sheet.columns) > 1 else ""
        if choice.layout is not None or not _is_full_of_numbers(samples):
            return Contents(samples, labels, ids, remark=remark)
        names, remark = _numbers_among(sheet, samples.layout)
    elif choice.numbers and sheet.has_names:
        names = choice.numbers
    matrix = ArraySamples(read_matrix(sheet, names), store)
    return Contents(matrix, labels, ids, names if sheet.has_names else None, remark=remark)


def _is_full_of_numbers(samples: RecordSamples) -> bool:
    fields = [samples.rows[name] for name in samples.rows.dtype.names]
    has_units = any(column.detail for column in used_columns(samples.layout))  # which only a layout remembers
    return not has_units and all(values.dtype.kind == "f" and not np.isnan(values).any() for values in fields)


def _numbers_among(sheet: Sheet, layout: Layout) -> tuple[list[str], str]:
    """The columns to use, and a remark. A table of nothing but numbers is a matrix, of which all is kept."""
    left_out = [column for column in layout if column.kind == LEFT_OUT]
    are_numbers = [column.detail == "ids" and is_number(sheet.columns[column.name][0]) for column in left_out]
    if not all(are_numbers):
        return [column.name for column in used_columns(layout)], describe_layout(layout)
    remarks = [f"The column {column.name!r} looks like ids. To leave it out, name it id." for column in left_out]
    return list(sheet.columns), " ".join(remarks)


def _open_array(path: Path, image_shape: tuple[int, ...] | None, store: FeatureStore) -> Contents:
    stored, labels = read_array(path)
    _check_samples(path, stored)
    labels = np.full(len(stored), None) if labels is None else check_label_vector(path, labels, len(stored))
    is_rgba = stored.shape[3:] == (4,) and stored.dtype == np.uint8
    own_shape = (*stored.shape[1:3], 3) if is_rgba else stored.shape[1:]
    shape = image_shape if image_shape and stored.ndim > 2 else own_shape
    return Contents(ArraySamples(StoredRows(stored, shape), store), labels, _row_numbers(stored))


def _check_samples(path: Path, stored: Array) -> None:
    if stored.dtype.kind not in "biuf" or not (2 <= stored.ndim <= 4 and stored.size):
        raise InputError(
            f"{path} holds {stored.dtype} values of shape {stored.shape}. "
            "Samples must be numbers, of shape (n, d), (n, h, w) or (n, h, w, channels)."
        )
    if stored.ndim == 4 and stored.shape[3] > max(4, min(stored.shape[1:3])):
        raise InputError(
            f"{path} holds images of shape {stored.shape[1:]}. With more than 4 channels, and more channels than rows "
            "or columns, the channels seem to come first. Put them last: numpy.moveaxis(X, 1, 3)."
        )
    if stored.dtype.kind != "f":
        return
    for rows in blocks(len(stored), 1 + 2**22 // stored[0].size):
        is_finite = flat(np.isfinite(stored[rows])).all(axis=1)
        if not is_finite.all():
            row = rows.start + is_finite.argmin()
            raise InputError(f"{path}, row {row}: NaN or infinity. Remove or fill in such rows.")


def _row_numbers(samples: Array) -> list[str]:
    return list(map(str, range(len(samples))))


def _warn(what: str, names: list[str]) -> None:
    if names:
        warnings.warn(f"{what} ({len(names)}): {first_few(names)}.", stacklevel=5)
