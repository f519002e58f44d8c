"""`.npy`, `.npz` and IDX files."""

import gzip
import math
import re
import struct
import zipfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.limits import MOST_ARRAY_BYTES, MOST_DEFLATION, check_size

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
SAMPLE_ARRAYS = ("x", "samples", "images")
LABEL_ARRAYS = ("y", "label", "labels")
TOO_LARGE = "Save it as .npy, which is read in chunks."


def is_array_file(path: Path) -> bool:
    return bool(re.search(r"(\.np[yz]|(idx\d?|ubyte|idx\d-\w+)(\.gz)?)$", path.name.lower()))


def read_array(path: Path) -> tuple[Array, Array | None]:
    """The file's array, mapped if it is `.npy`, and the labels that an `.npz` holds beside it."""
    if path.suffix.lower() == ".npy":
        with _named_damage(path):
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


def read_archive(path: Path, wanted: Container[str] | None = None) -> dict[str, Array]:
    """The arrays of an `.npz`, each checked against its header before any memory is taken for it."""
    with _named_damage(path):
        archive = zipfile.ZipFile(path)
    with archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), MOST_ARRAY_BYTES, TOO_LARGE)
        arrays, on_disk = {}, path.stat().st_size
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if wanted is not None and name not in wanted:
                continue
            with _named_damage(path), archive.open(member) as file:
                is_short = np.lib.format.read_magic(file) == (1, 0)
                read_header = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
                shape, _, dtype = read_header(file)
                if math.prod(shape) * dtype.itemsize > min(member.file_size, MOST_DEFLATION * on_disk):
                    raise ValueError("a header promises more data than the file holds")
                file.seek(0)
                arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
                if file.read(1):  # only at a member's end is its checksum tested
                    raise ValueError("a header promises less data than the file holds")
        return arrays


def _read_idx(path: Path) -> Array:
    with path.open("rb") as raw:
        zipped = raw.peek(2)[:2] == b"\x1f\x8b"  # browsers unzip downloads and leave the ending
        file = gzip.GzipFile(fileobj=raw) if zipped else raw
        with _named_damage(path):
            zero, code, n_axes = struct.unpack(">HBB", file.read(4))
            if zero or code not in IDX_TYPES:
                raise ValueError("it is not in the IDX format")
            shape, dtype = struct.unpack(f">{n_axes}I", file.read(4 * n_axes)), np.dtype(IDX_TYPES[code])
            n_bytes = math.prod(shape) * dtype.itemsize
            if n_bytes > path.stat().st_size * (MOST_DEFLATION if zipped else 1):
                raise ValueError("its header promises more data than the file holds")
        check_size(path, n_bytes, MOST_ARRAY_BYTES, TOO_LARGE)
        with _named_damage(path):
            content = file.read(n_bytes + 1)
            if len(content) != n_bytes:
                raise ValueError("its length is not what its header promises")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


@contextmanager
def _named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # NumPy parses a header as Python, and each decompressor has errors of its own
        raise InputError(f"{path} is damaged, or is not a file of plain arrays ({error}).") from None
