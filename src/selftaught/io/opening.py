"""Opening DATA as a dataset."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from selftaught.base.errors import InputError, MissingFile, first_few
from selftaught.base.rows import Array, flat, row_digests
from selftaught.base.threads import blocks
from selftaught.io.arrays import is_array_file, read_array
from selftaught.io.atomic import hidden_by
from selftaught.io.cache import Cache
from selftaught.io.catalogue import Catalogue
from selftaught.io.cells import TABLE_ENDINGS
from selftaught.io.class_folders import find_classes
from selftaught.io.dataset import Dataset
from selftaught.io.export_folder import read_manifest
from selftaught.io.folders import Files, open_folder
from selftaught.io.images import FileSamples
from selftaught.io.in_memory import Pictures, files_among
from selftaught.io.labels import check_label_vector, check_twins, warn_if_not_classes
from selftaught.io.layout import LEFT_OUT, Layout, describe_layout, used_columns
from selftaught.io.levels import Span, scale_for
from selftaught.io.numbers import is_number
from selftaught.io.originals import FolderFiles, TableRows, array_originals
from selftaught.io.records import RecordSamples, read_records, record_digests
from selftaught.io.samples import ArraySamples
from selftaught.io.sheet import TEXT, Sheet, cell_text
from selftaught.io.store import FeatureStore
from selftaught.io.stored import StoredRows
from selftaught.io.tables import Table, read_matrix, read_table, table_of
from selftaught.io.text_files import read_text_files

DEFAULT_SIDE, NETWORK_SIDE = 64, 224
MAX_COLUMNS_TO_VARY = 32


@dataclass(frozen=True, eq=False)
class Source:
    """DATA, and how it is to be read."""

    data: Any  # a path; or an array, a DataFrame, or a list of texts, paths or PIL images
    exclude: Sequence[str] = ()
    max_side: int | None = None  # of images; None reduces image files to `default_side`, and leaves arrays be
    text_column: str | None = None
    default_side: int = DEFAULT_SIDE
    handy_side: int | None = None  # of the pixels that are kept once decoded, if less than the samples' own
    cache: Cache | None = None
    # What a fitted model settles:
    shape: tuple[int, ...] | None = None
    scale: tuple[float, float] | None = None  # its black and white, for image files whose type names neither
    layout: Layout | None = None  # of texts or of a mixed table
    numbers: list[str] | None = None  # the columns of a table of numbers; empty if it knows no names

    @property
    def path(self) -> Path | None:
        return Path(self.data) if isinstance(self.data, str | os.PathLike) else None

    @property
    def title(self) -> str:
        return "the data" if self.path is None else str(self.path)

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        return tuple(self.shape) if self.shape is not None and len(self.shape) > 1 else None


def open_dataset(source: Source) -> Dataset:
    path = source.path
    if path is None:
        return _open_in_memory(source)
    if not path.exists():
        raise MissingFile(f"{path} does not exist.")
    if path.is_dir() or path.suffix.lower() == ".zip":
        files = open_folder(path, source.exclude)
        return open_files(source, files)
    if path.suffix.lower() in TABLE_ENDINGS:
        dataset = replace(_open_table(source, read_table(path)), file_digest=xxh3_128_hexdigest(path.read_bytes()))
    elif is_array_file(path):
        dataset = _open_array(source, *read_array(path))
    else:
        raise InputError(
            f"Cannot tell what {path} is. Give a folder or zip of images or texts, .npy, .npz, IDX, "
            "CSV, TSV, xlsx, JSON Lines (.jsonl) or Parquet."
        )
    return replace(dataset, path=path, hidden=hidden_by(path.stat()))


def _open_in_memory(source: Source) -> Dataset:
    if files := files_among(source.data):
        dataset = open_files(source, files)
        return replace(dataset, ids=_row_numbers(dataset), ids_last=False) if isinstance(files, Pictures) else dataset
    if table := table_of(source.data):
        return _open_table(source, table)
    try:
        stored = np.asarray(source.data)
    except ValueError:
        raise InputError("The samples differ in shape. Give images of several sizes as PIL images or paths.") from None
    return _open_array(source, stored, None)


def open_files(source: Source, files: Files) -> Dataset:
    odd_sized = []
    if files.holds_texts:
        texts, unreadable = read_text_files(files)
        _warn("Texts that cannot be read", [f"{name} ({reason})" for name, reason in unreadable.items()])
        sheet = Sheet(files.title, {TEXT: list(texts.values())})
        samples: Any = read_records(sheet, source.layout, TEXT, FeatureStore(source.cache))
    else:
        catalogue, scale = Catalogue(files, source.cache), source.scale and Span(*source.scale)
        shape = source.image_shape or catalogue.usual_shape(source.max_side or source.default_side)
        samples = FileSamples(catalogue, shape, source.handy_side, scale)
        unreadable, odd_sized = catalogue.unreadable(), catalogue.odd_sized()
        _warn_of_levels(catalogue, samples, scale)
        _warn("Images that cannot be read", [f"{name} ({reason})" for name, reason in unreadable.items()])
        _warn("Images that differ in size from the rest, and were resized", odd_sized)
    ids = [name for name in files.ids if name not in unreadable]
    return Dataset(
        samples,
        ids,
        partial(_labels_from_folders, source.path, files, ids),
        partial(FolderFiles, files, ids),
        source.path,
        ids_last=True,
        hidden=files.hidden,
        unreadable=unreadable,
        ignored=files.ignored,
        odd_sized=odd_sized,
    )


def _labels_from_folders(path: Path | None, files: Files, readable: list[str]) -> Array:
    if path is None:
        return np.full(len(readable), None)
    manifest = read_manifest(path)  # an export's folders are classes, whatever their names
    classes, splits = find_classes(files.ids, is_zip=not path.is_dir(), may_be_split=manifest is None)
    if splits:
        warnings.warn(
            f"The folders {', '.join(splits)} are taken for splits, not classes, and all are read. "
            f"To hold one out, give another alone as DATA, or add --exclude {splits[0]}.",
            stacklevel=4,
        )
    check_twins(path, [("a folder", name) for name in dict.fromkeys(classes) if name])
    class_of = dict(zip(files.ids, classes))
    labels = [class_of[name] for name in readable]
    if lost := set(classes) - {None, *labels}:
        warnings.warn(
            f"Classes left out, since none of their files can be read: {sorted(map(str, lost))}.", stacklevel=4
        )
    return np.array(labels, object)


def _warn_of_levels(catalogue: Catalogue, samples: FileSamples, wanted: Span | None) -> None:
    _warn("Images with other channels than the samples', made to fit", catalogue.odd_channels(samples.shape))
    if (scale := samples.scale) is None:
        return
    beyond = [name for name, span in catalogue.spans().items() if not scale.holds(span)]
    _warn(f"Images with values far beyond the rest, cut off at {scale.low:g} to {scale.high:g}", beyond)
    own = scale_for(list(catalogue.spans().values()))
    if wanted is not None and (scale.width > 2 * wanted.width or 200 * own.width < wanted.width):
        warnings.warn(
            f"The model knows pixels from {wanted.low:g} to {wanted.high:g}, but those of {catalogue.folder.title} "
            f"lie within {own.low:g} to {own.high:g}. Check that they are in the same units.",
            stacklevel=4,
        )


def _open_table(source: Source, table: Table) -> Dataset:
    def own_labels() -> Array:
        if source.layout is None and source.numbers is None:
            warn_if_not_classes(sheet.title, table.labels)
        return np.array(table.labels, object)

    sheet, store = table.sheet, FeatureStore(source.cache)
    ids = table.ids or _row_numbers(table.labels)
    described = partial(
        Dataset,
        ids=ids,
        own_labels=own_labels,
        originals=lambda link: TableRows(*table.cells(), ids),
        ids_last=table.ids is not None,
    )
    names, remark = list(sheet.columns), ""
    if source.numbers is None:
        records = read_records(sheet, source.layout, source.text_column, store)
        remark = describe_layout(records.layout) if len(sheet.columns) > 1 else ""
        if source.layout is not None or not _is_full_of_numbers(records):
            columns = [records.rows[name] for name in records.rows.dtype.names]
            return described(records, remark=remark, other_keys=partial(_keys_of_fewer, columns))
        names, remark = _numbers_among(sheet, records.layout)
    elif source.numbers and sheet.has_names:
        names = source.numbers
    matrix = read_matrix(sheet, names)
    return described(
        ArraySamples(matrix, store),
        columns=names if sheet.has_names else None,
        remark=remark,
        other_keys=partial(_keys_of_fewer, list(matrix.T)),
    )


def _keys_of_fewer(columns: list[Array]) -> Iterator[Array]:
    """Without one column, without the last few, or with one alone; and each as a table of numbers alone has them."""
    places = tuple(range(len(columns)))
    choices = {places}
    for place in places if len(places) <= MAX_COLUMNS_TO_VARY else ():
        choices |= {(place,), places[: place + 1], places[:place] + places[place + 1 :]}
    for chosen in sorted(choices - {()}, key=lambda chosen: (-len(chosen), chosen)):
        some = [columns[place] for place in chosen]
        yield record_digests(zip(*(values.tolist() for values in some)))
        if all(values.dtype.kind == "f" for values in some):
            yield row_digests(np.ascontiguousarray(np.column_stack(some)))


def _is_full_of_numbers(samples: RecordSamples) -> bool:
    fields = [samples.rows[name] for name in samples.rows.dtype.names]
    has_units = any(column.detail for column in used_columns(samples.layout))  # which only a layout remembers
    return not has_units and all(values.dtype.kind == "f" and not np.isnan(values).any() for values in fields)


def _numbers_among(sheet: Sheet, layout: Layout) -> tuple[list[str], str]:
    """The columns to use, and a remark. A table of nothing but numbers is a matrix, of which all is kept."""
    left_out = [column for column in layout if column.kind == LEFT_OUT]
    if not all(column.detail == "ids" and is_number(cell_text(sheet.columns[column.name][0])) for column in left_out):
        return [column.name for column in used_columns(layout)], describe_layout(layout)
    remarks = [f"The column {column.name!r} looks like ids. To leave it out, name it id." for column in left_out]
    return list(sheet.columns), " ".join(remarks)


def _open_array(source: Source, stored: Array, given: Array | None) -> Dataset:
    _check_samples(source.title, stored)
    labels = np.full(len(stored), None) if given is None else check_label_vector(source.title, given, len(stored))
    is_rgba = stored.shape[3:] == (4,) and stored.dtype == np.uint8
    own_shape = (*stored.shape[1:3], 3) if is_rgba else stored.shape[1:]
    shape = source.image_shape if source.image_shape and stored.ndim > 2 else own_shape
    samples = ArraySamples(StoredRows(stored, shape), FeatureStore(source.cache))
    return Dataset(samples, _row_numbers(stored), labels.copy, lambda link: array_originals(stored))


def _check_samples(title: str, stored: Array) -> None:
    if stored.dtype.kind not in "biuf" or not (2 <= stored.ndim <= 4 and stored.size):
        raise InputError(
            f"{title} holds {stored.dtype} values of shape {stored.shape}. "
            "Samples must be numbers, of shape (n, d), (n, h, w) or (n, h, w, channels)."
        )
    if stored.ndim == 4 and stored.shape[3] > max(4, min(stored.shape[1:3])):
        raise InputError(
            f"{title} holds images of shape {stored.shape[1:]}. With more than 4 channels, and more channels than rows "
            "or columns, the channels seem to come first. Put them last: numpy.moveaxis(X, 1, 3)."
        )
    if stored.dtype.kind != "f":
        return
    for rows in blocks(len(stored), 1 + 2**22 // stored[0].size):
        is_finite = flat(np.isfinite(stored[rows])).all(axis=1)
        if not is_finite.all():
            row = rows.start + is_finite.argmin()
            raise InputError(f"{title}, row {row}: NaN or infinity. Remove or fill in such rows.")


def _row_numbers(samples: Any) -> list[str]:
    return list(map(str, range(len(samples))))


def _warn(what: str, names: list[str]) -> None:
    if names:
        warnings.warn(f"{what} ({len(names)}): {first_few(names)}.", stacklevel=5)
