"""`.npy`, `.npz` and IDX files."""

import gzip
import math
import re
import struct
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_ARRAY_BYTES, MAX_DEFLATION, check_size
from selftaught.base.rows import Array, flat
from selftaught.base.threads import blocks
from selftaught.storage.archive import TOO_LARGE, named_damage, read_archive

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
SAMPLE_ARRAYS = ("x", "samples", "images")
LABEL_ARRAYS = ("y", "label", "labels")


def is_array_file(path: Path) -> bool:
    return bool(re.search(r"(\.np[yz]|(idx\d?|ubyte|idx\d-\w+)(\.gz)?)$", path.name.lower()))


def read_array(path: Path) -> tuple[Array, Array | None]:
    """The file's array, mapped if it is `.npy`, and the labels that an `.npz` holds beside it."""
    if path.suffix.lower() == ".npy":
        with named_damage(path):
            return np.lib.format.open_memmap(path, mode="r"), None
    if path.suffix.lower() != ".npz":
        return _read_idx(path), None
    arrays = read_archive(path)
    labels = next((arrays.pop(name) for name in list(arrays) if name.lower() in LABEL_ARRAYS), None)
    return _only_array(path, arrays, SAMPLE_ARRAYS, "Name the samples X, and any labels y."), labels


def read_label_array(path: Path) -> Array:
    if path.suffix.lower() != ".npz":
        return read_array(path)[0]
    return _only_array(path, read_archive(path), LABEL_ARRAYS, "Name the labels y.")


def _only_array(path: Path, arrays: dict[str, Array], usual_names: tuple[str, ...], mend: str) -> Array:
    names = [name for name in arrays if name.lower() in usual_names] or list(arrays)
    if len(names) != 1:
        raise InputError(f"{path} holds the arrays {list(arrays)}. {mend}")
    return arrays[names[0]]


def _read_idx(path: Path) -> Array:
    with path.open("rb") as raw:
        zipped = raw.peek(2)[:2] == b"\x1f\x8b"  # browsers unzip downloads and leave the ending
        file = gzip.GzipFile(fileobj=raw) if zipped else raw
        with named_damage(path):
            zero, code, n_axes = struct.unpack(">HBB", file.read(4))
            if zero or code not in IDX_TYPES:
                raise ValueError("it is not in the IDX format")
            shape, dtype = struct.unpack(f">{n_axes}I", file.read(4 * n_axes)), np.dtype(IDX_TYPES[code])
            n_bytes = math.prod(shape) * dtype.itemsize
            if n_bytes > path.stat().st_size * (MAX_DEFLATION if zipped else 1):
                raise ValueError("its header promises more data than the file holds")
        check_size(path, n_bytes, MAX_ARRAY_BYTES, TOO_LARGE)
        with named_damage(path):
            content = file.read(n_bytes + 1)
            if len(content) != n_bytes:
                raise ValueError("its length is not what its header promises")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def check_samples_array(title: str, stored: Array) -> Array:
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
    for rows in blocks(len(stored), 1 + 2**22 // stored[0].size) if stored.dtype.kind == "f" else ():
        is_finite = flat(np.isfinite(stored[rows])).all(axis=1)
        if not is_finite.all():
            row = rows.start + is_finite.argmin()
            raise InputError(f"{title}, row {row}: NaN or infinity. Remove or fill in such rows.")
    return stored
