"""An image as its file holds it, whichever library read it, and its colour profile."""

import functools
import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

from selftaught.base.rows import Array

MODES = {"RGB ": "RGB", "CMYK": "CMYK", "GRAY": "L"}  # by a profile's colour space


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


def from_array(values: Array, alpha: int | None, *, is_premultiplied: bool = False) -> Image.Image | Planes:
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


@functools.lru_cache(maxsize=16)
def transform_to_srgb(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where there is nothing to do. As in a viewer, a damaged or mismatched profile counts as none."""
    if not profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        is_srgb = (source.profile.profile_description or "").startswith("sRGB")
        if is_srgb or MODES.get(source.profile.xcolor_space) != mode:
            return None
        shared = ImageCms.Flags.NOCACHE  # or threads could not share it
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=shared)
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def plain_mode(image: Image.Image) -> str:
    """The mode of its colours, without palette or transparency."""
    return {"CMYK": "CMYK", "1": "L", "L": "L", "LA": "L"}.get(image.mode, "RGB")


def deep_to_srgb(pixels: Array, profile: bytes | None) -> Array:
    """For 16-bit colours, of which Pillow would keep 8."""
    if pixels.shape[2] != 3 or profile is None or transform_to_srgb(profile, "RGB") is None:
        return pixels
    from imagecodecs import cms_profile, cms_transform

    return cms_transform(pixels, profile, cms_profile("srgb"), colorspace="rgb", outcolorspace="rgb")
