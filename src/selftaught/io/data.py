"""`read_data`: any of the kinds of file that users bring, as samples, labels and ids."""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, MissingFile
from selftaught.base.images import match_channels, resize
from selftaught.base.rows import Array, LazyRows, Rows, float_type, row_digests
from selftaught.base.threads import blocks
from selftaught.base.validation import check_count
from selftaught.io.arrays import is_array_file, read_array
from selftaught.io.cells import TABLE_ENDINGS
from selftaught.io.folders import ImageFolder
from selftaught.io.images import Cache, read_images
from selftaught.io.labels import check_label_vector, check_twins, read_labels
from selftaught.io.limits import MOST_ARRAY_BYTES, check_size
from selftaught.io.tables import read_table


@dataclass(frozen=True)
class Data:
    """Unpacks as `samples, labels, ids`."""

    samples: Rows
    labels: Array
    ids: list[str]
    columns: list[str] | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    odd_sized: list[str] = field(default_factory=list)
    _file_digests: list[int] | None = field(default=None, repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.samples, self.labels, self.ids))

    def _digests(self) -> Array:
        """A number for each sample as it is stored, which no decoder or resizing can change."""
        if self._file_digests is not None:
            return np.array(self._file_digests, np.uint64)
        stored = self.samples.stored if isinstance(self.samples, StoredRows) else self.samples
        return np.concatenate([row_digests(np.ascontiguousarray(stored[rows])) for rows in blocks(len(stored), 256)])


class StoredRows(LazyRows):
    """Stored values that become floats of one shape as they are read."""

    def __init__(self, stored: Array, shape: tuple[int, ...]) -> None:
        self.stored, self.convert = stored, partial(_as_floats, shape=shape)
        super().__init__(lambda rows: self.convert(stored[rows]), (len(stored), *shape), self.convert(stored[:1]).dtype)


def read_data(
    path: str | os.PathLike[str],
    labels: str | os.PathLike[str] | None = None,
    *,
    exclude: str | Sequence[str] = (),
    image_shape: tuple[int, ...] | None = None,
    max_side: int = 256,
    lazy: bool = False,
) -> Data:
    """Read a folder or zip of images, `.npy`, `.npz`, IDX (gzipped or not), or a table of numbers.

    Images come as a float32 stack in [0, 1], `(n, h, w)` or `(n, h, w, 3)`, and tables as `(n, d)`.
    A file that cannot be read is left out, and named in a warning.

    Args:
        path: The data.
        labels: A table with the columns `id,label`, or an IDX or `.npy` vector. Without it, labels
            come from sub-folder names, a table's `label` column or an `.npz` file's `y`.
        exclude: Glob patterns of image files or folders to leave out.
        image_shape: Resize and recolour images to this shape, such as a model's `sample_shape_`.
            None takes the commonest size.
        max_side: With no `image_shape`, image files are reduced to this longer side.
        lazy: Leave the samples on disk, for estimators to read in chunks.

    Returns:
        A result that unpacks as `samples, labels, ids`. Text labels are None where missing. It also
        has `columns` (a table's feature names), `unreadable` (ids and reasons), `ignored` (files
        that are not images) and `odd_sized` (ids whose size is not the usual one).

    Examples:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "flowers.csv")
        >>> _ = path.write_text("length;width;label\\n5,1;3,5;setosa\\n7,0;3,2;\\n")
        >>> samples, labels, ids = read_data(path)
        >>> samples.tolist(), labels.tolist(), ids
        ([[5.1, 3.5], [7.0, 3.2]], ['setosa', None], ['0', '1'])
    """
    check_count("max_side", max_side)
    patterns = [exclude] if isinstance(exclude, str) else exclude
    data = open_data(Path(path), None if labels is None else Path(labels), patterns, image_shape, max_side)
    if lazy:
        return data
    n_bytes = math.prod(data.samples.shape) * data.samples.dtype.itemsize
    check_size(path, n_bytes, MOST_ARRAY_BYTES, "Pass lazy=True, or a smaller max_side.")
    return replace(data, samples=np.array(data.samples))


def open_data(
    path: Path,
    labels: Path | None,
    exclude: Sequence[str],
    shape: tuple[int, ...] | None,
    max_side: int,
    cache: Cache | None = None,
) -> Data:
    for given in path, labels or path:
        if not given.exists():
            raise MissingFile(f"{given} does not exist.")
    image_shape = tuple(shape) if shape is not None and len(shape) > 1 else None
    if path.is_dir() or path.suffix.lower() == ".zip":
        return _open_images(path, labels, exclude, image_shape, max_side, cache)
    if path.suffix.lower() in TABLE_ENDINGS:
        table = read_table(path)
        found = np.array(table.labels or [None] * len(table.values), dtype=object)
        data = Data(table.values, found, table.ids or _row_numbers(table.values), table.columns)
    elif is_array_file(path):
        data = _open_array(path, image_shape)
    else:
        raise InputError(
            f"Cannot tell what {path} is. Give a folder or zip of images, .npy, .npz, IDX, CSV, TSV or xlsx."
        )
    return data if labels is None else replace(data, labels=read_labels(labels, data.ids))


def _open_images(
    path: Path,
    labels: Path | None,
    exclude: Sequence[str],
    shape: tuple[int, ...] | None,
    max_side: int,
    cache: Cache | None,
) -> Data:
    with closing(ImageFolder(path, exclude)) as folder:
        # Labels first: a slip in them should not wait for the images.
        found = np.array(folder.classes(), dtype=object) if labels is None else read_labels(labels, folder.ids)
        if labels is None:
            check_twins(path, [("a folder", name) for name in dict.fromkeys(found) if name])
        pixels, unreadable, odd_sized, digests = read_images(folder, shape, max_side, cache)
    _warn("cannot be read", [f"{name} ({reason})" for name, reason in unreadable.items()])
    _warn("differ in size from the rest, and were resized", odd_sized)
    readable = [row for row, name in enumerate(folder.ids) if name not in unreadable]
    ids = [folder.ids[row] for row in readable]
    if found.dtype == object and (lost := set(found) - {None, *found[readable]}):
        warnings.warn(f"Classes left out, since none of their images can be read: {sorted(lost)}.", stacklevel=4)
    return Data(
        StoredRows(pixels, pixels.shape[1:]),
        found[readable],
        ids,
        None,
        unreadable,
        folder.ignored,
        odd_sized,
        digests,
    )


def _open_array(path: Path, image_shape: tuple[int, ...] | None) -> Data:
    stored, labels = read_array(path)
    if stored.dtype.kind not in "biuf" or not 2 <= stored.ndim <= 4 or not stored.size or stored.shape[3:] > (4,):
        raise InputError(
            f"{path} holds {stored.dtype} values of shape {stored.shape}. "
            "Samples must be numbers, of shape (n, d), (n, h, w) or (n, h, w, channels)."
        )
    for rows in blocks(len(stored), 1 + 2**22 // stored[0].size) if stored.dtype.kind == "f" else []:
        for row in np.flatnonzero(~np.isfinite(stored[rows]).reshape(len(stored[rows]), -1).all(axis=1))[:1]:
            raise InputError(f"{path}, row {rows.start + row}: NaN or infinity. Remove or fill in such rows.")
    labels = (
        np.full(len(stored), None, dtype=object) if labels is None else check_label_vector(path, labels, len(stored))
    )
    own = (*stored.shape[1:3], 3) if stored.shape[3:] == (4,) and stored.dtype == np.uint8 else stored.shape[1:]  # RGBA
    shape = image_shape if image_shape and stored.ndim > 2 else own
    return Data(StoredRows(stored, shape), labels, _row_numbers(stored))


def _as_floats(stored: Array, shape: tuple[int, ...]) -> Array:
    if stored.ndim > 2 and stored.dtype in (np.uint8, np.uint16):
        values = np.divide(stored, np.iinfo(stored.dtype).max, dtype=np.float32)
    else:
        values = np.asarray(stored, float_type(stored))
    return values if values.shape[1:] == shape else resize(match_channels(values, shape), shape)


def _row_numbers(samples: Array) -> list[str]:
    return list(map(str, range(len(samples))))


def _warn(what: str, names: list[str]) -> None:
    if names:
        more = f" and {len(names) - 3} more" * (len(names) > 3)
        warnings.warn(f"Images that {what} ({len(names)}): {', '.join(names[:3])}{more}.", stacklevel=5)
