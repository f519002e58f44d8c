"""An image as its file holds it, whichever library read it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from selftaught.base.rows import Array


class Unreadable(Exception):
    """A file that cannot be used; the message says why."""


class Planes(NamedTuple):
    """What Pillow cannot hold: more than 8 bits, or channels that are not colours."""

    values: Array  # (height, width, channels)
    opacity: Array | None = None  # (height, width), from 0 to 1
    is_premultiplied: bool = False  # by the opacity
    no_data: float | None = None  # the value that stands for none


class Raster(NamedTuple):
    pixels: Image.Image | Planes
    size: tuple[int, int]  # height and width as stored; the pixels may have been read smaller
    orientation: int = 1  # as EXIF numbers them
    profile: bytes | None = None  # ICC


def from_array(values: Array, alpha: int | None = None, *, is_premultiplied: bool = False) -> Image.Image | Planes:
    """`values` is `(height, width, channels)`, and its channel number `alpha` is said to be opacity."""
    if alpha is not None and not _can_be_opacity(values[..., alpha]):
        alpha = None
    n_colours = values.shape[2] - (alpha is not None)
    if values.dtype == np.uint8 and n_colours in (1, 3) and alpha in (None, n_colours) and not is_premultiplied:
        return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
    if values.dtype == np.uint8:
        values = values * np.uint16(257)
    if alpha is None:
        return Planes(values)
    opacity = np.divide(values[..., alpha], _opaque(values), dtype=np.float32).clip(0, 1)
    return Planes(np.delete(values, alpha, axis=2), opacity, is_premultiplied)


def _can_be_opacity(plane: Array) -> bool:
    """Libraries call any fourth channel alpha. A deep one that is nowhere opaque is a measurement."""
    return plane.dtype == np.uint8 or plane.max() == _opaque(plane)


def _opaque(values: Array) -> float:
    return 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
