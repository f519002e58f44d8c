"""Limits on input, far above ordinary data, so that a damaged or hostile file is refused at once."""

from selftaught.base.errors import InputError

GIB = 2**30
MAX_FILE_BYTES = 1 * GIB  # one image in a zip, or one table, once unzipped
MAX_ZIP_BYTES = 256 * GIB  # a whole zip, once unzipped
MAX_ARRAY_BYTES = 8 * GIB  # an array that must be held in memory; .npy files are mapped, and have no limit
MAX_PIXELS = 178_956_970  # in one image, as Pillow has it
MAX_IMAGE_BYTES = 2 * GIB  # of one image's values, in all channels
MAX_DEFLATION = 1100  # no honest gzip or zip stream shrinks further


def check_size(what: object, n_bytes: float, limit: int, mend: str) -> None:
    if n_bytes > limit:
        raise InputError(f"{what} would take {n_bytes / GIB:,.1f} GiB, and the limit is {limit // GIB} GiB. {mend}")
