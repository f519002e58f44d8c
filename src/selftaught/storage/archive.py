"""`.npz` files, which are read with no trust in what their headers promise."""

import math
import zipfile
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_ARRAY_BYTES, MAX_DEFLATION, MIB, check_size
from selftaught.base.rows import Array

N_TRIED, MIN_DEFLATION = 2**14, 2.5
TOO_LARGE = "Save it as .npy, which is read in chunks."


def read_archive(path: Path, wanted: Container[str] | None = None) -> dict[str, Array]:
    """The arrays of an `.npz`, each checked against its header before any memory is taken for it."""
    with named_damage(path):
        archive = zipfile.ZipFile(path)
    with archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), MAX_ARRAY_BYTES, TOO_LARGE)
        arrays, on_disk = {}, path.stat().st_size
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if wanted is not None and name not in wanted:
                continue
            with named_damage(path), archive.open(member) as file:
                is_short = np.lib.format.read_magic(file) == (1, 0)
                read_header = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
                shape, _, dtype = read_header(file)
                if math.prod(shape) * dtype.itemsize > min(member.file_size, MAX_DEFLATION * on_disk):
                    raise ValueError("a header promises more data than the file holds")
                file.seek(0)
                arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
                if file.read(1):  # only at a member's end is its checksum tested
                    raise ValueError("a header promises less data than the file holds")
        return arrays


def write_archive(path: Path, arrays: dict[str, Array]) -> None:
    """Nothing is pickled. A large table of floats is deflated if its first rows show that to be well worth the time."""
    with zipfile.ZipFile(path, "w", compresslevel=6) as archive:
        for name, array in arrays.items():
            is_table = array.dtype.kind == "f" and array.ndim > 1 and array.nbytes > MIB
            start = array.flat[:N_TRIED].tobytes() if is_table else b""
            is_worth_it = MIN_DEFLATION * len(zlib.compress(start, 1)) < len(start)
            archive.compression = zipfile.ZIP_DEFLATED if is_worth_it else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


@contextmanager
def named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # NumPy parses a header as Python, and each decompressor has errors of its own
        raise InputError(f"{path} is damaged, or is not a file of plain arrays ({error}).") from None
