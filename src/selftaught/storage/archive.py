"""`.npz` files, read with no trust in what their headers promise."""

import math
import zipfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.limits import MAX_ARRAY_BYTES, MAX_DEFLATION, check_size
from selftaught.base.rows import Array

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


@contextmanager
def named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # NumPy parses a header as Python, and each decompressor has errors of its own
        raise InputError(f"{path} is damaged, or is not a file of plain arrays ({error}).") from None
