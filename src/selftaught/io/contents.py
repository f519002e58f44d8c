"""Opening DATA: its samples, their ids and labels, and what had to be left out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError, MissingFile
from selftaught.base.rows import Array, flat
from selftaught.base.threads import blocks
from selftaught.io.arrays import is_array_file, read_array
from selftaught.io.cache import Cache
from selftaught.io.catalogue import Catalogue
from selftaught.io.cells import TABLE_ENDINGS
from selftaught.io.folders import ImageFolder
from selftaught.io.images import FileSamples
from selftaught.io.labels import GivenLabels, check_label_vector, check_twins, read_labels
from selftaught.io.samples import ArraySamples, Samples
from selftaught.io.store import FeatureStore
from selftaught.io.stored import StoredRows
from selftaught.io.tables import read_table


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


def open_contents(
    path: Path,
    labels: Path | None,
    exclude: Sequence[str],
    *,
    shape: tuple[int, ...] | None,
    max_side: int,
    handy_side: int | None = None,
    cache: Cache | None = None,
) -> Contents:
    """Images get `shape`, or else their usual one within `max_side`. Files' pixels are kept within `handy_side`."""
    for given in path, labels or path:
        if not given.exists():
            raise MissingFile(f"{given} does not exist.")
    image_shape = tuple(shape) if shape is not None and len(shape) > 1 else None
    if path.is_dir() or path.suffix.lower() == ".zip":
        folder = ImageFolder(path, exclude)
        # Labels first: a slip in them should not wait for the images.
        found = _labels_from_folders(folder) if labels is None else read_labels(labels, folder.ids)
        catalogue = Catalogue(folder, cache)
        samples = FileSamples(catalogue, image_shape or catalogue.usual_shape(max_side), handy_side)
        return _readable_part(catalogue, samples, found)
    if path.suffix.lower() in TABLE_ENDINGS:
        contents = _open_table(path, FeatureStore(cache))
    elif is_array_file(path):
        contents = _open_array(path, image_shape, FeatureStore(cache))
    else:
        raise InputError(
            f"Cannot tell what {path} is. Give a folder or zip of images, .npy, .npz, IDX, CSV, TSV or xlsx."
        )
    if labels is None:
        return contents
    found = read_labels(labels, contents.ids)
    return replace(contents, labels=found.labels, n_blank=found.n_blank)


def _labels_from_folders(folder: ImageFolder) -> GivenLabels:
    classes = folder.classes()
    check_twins(folder.path, [("a folder", name) for name in dict.fromkeys(classes) if name])
    return GivenLabels(np.array(classes, dtype=object))


def _readable_part(catalogue: Catalogue, samples: FileSamples, given: GivenLabels) -> Contents:
    unreadable, odd_sized = catalogue.unreadable(), catalogue.odd_sized()
    _warn("cannot be read", [f"{name} ({reason})" for name, reason in unreadable.items()])
    _warn("differ in size from the rest, and were resized", odd_sized)
    labels = given.labels[samples.readable]
    if labels.dtype == object and (lost := set(given.labels) - {None, *labels}):
        warnings.warn(f"Classes left out, since none of their images can be read: {sorted(lost)}.", stacklevel=4)
    ids = [catalogue.folder.ids[row] for row in samples.readable]
    return Contents(samples, labels, ids, None, given.n_blank, unreadable, catalogue.folder.ignored, odd_sized)


def _open_table(path: Path, store: FeatureStore) -> Contents:
    table = read_table(path)
    labels = np.array(table.labels or [None] * len(table.values), dtype=object)
    return Contents(ArraySamples(table.values, store), labels, table.ids or _row_numbers(table.values), table.columns)


def _open_array(path: Path, image_shape: tuple[int, ...] | None, store: FeatureStore) -> Contents:
    stored, labels = read_array(path)
    _check_samples(path, stored)
    labels = np.full(len(stored), None) if labels is None else check_label_vector(path, labels, len(stored))
    is_rgba = stored.shape[3:] == (4,) and stored.dtype == np.uint8
    own_shape = (*stored.shape[1:3], 3) if is_rgba else stored.shape[1:]
    shape = image_shape if image_shape and stored.ndim > 2 else own_shape
    return Contents(ArraySamples(StoredRows(stored, shape), store), labels, _row_numbers(stored))


def _check_samples(path: Path, stored: Array) -> None:
    has_usable_shape = 2 <= stored.ndim <= 4 and stored.size and stored.shape[3:] <= (4,)
    if stored.dtype.kind not in "biuf" or not has_usable_shape:
        raise InputError(
            f"{path} holds {stored.dtype} values of shape {stored.shape}. "
            "Samples must be numbers, of shape (n, d), (n, h, w) or (n, h, w, channels)."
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
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        warnings.warn(f"Images that {what} ({len(names)}): {', '.join(names[:3])}{more}.", stacklevel=5)
