"""Limits on input, far above ordinary data, so that a damaged or hostile file is refused at once."""

import math

from selftaught.base.errors import InputError

GIB, MIB = 2**30, 2**20
MAX_FILE_BYTES = 1 * GIB  # one image in a zip, or one table, once unzipped
MAX_CELLS = 2**29  # of one table, which is as many as the largest CSV can hold
MAX_ZIP_BYTES = 256 * GIB  # a whole zip, once unzipped
MAX_ARRAY_BYTES = 8 * GIB  # an array that must be held in memory; .npy files are mapped, and have no limit
MAX_PIXELS = 178_956_970  # in one image, as Pillow has it
MAX_IMAGE_BYTES = 2 * GIB  # of one image's values, in all channels
MAX_DEFLATION = 1100  # no honest gzip or zip stream shrinks further


def check_size(what: object, n_bytes: float, limit: int, mend: str) -> None:
    if n_bytes > limit:
        raise InputError(f"{what} would take {beyond(n_bytes, limit)}. {mend}")


def beyond(n_bytes: float, limit: int) -> str:
    """Rounded up, so that it never seems to be within the limit."""
    unit, name = (GIB, "GiB") if limit >= GIB else (MIB, "MiB")
    return f"{math.ceil(100 * n_bytes / unit) / 100:,.2f} {name}, and the limit is {limit // unit} {name}"
