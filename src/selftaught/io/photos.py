"""The formats that Pillow knows, with another decoder where it would drop half of each colour's bits."""

import functools
import io
import sys
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from selftaught.base.rows import Array
from selftaught.io.raster import Planes, Raster, Unreadable, from_array

FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "JPEG2000")  # none of which runs another program
PHONE_FORMATS = ("AVIF", "HEIF")
WITH_COMPANIONS = ("MPO", "HEIF")  # a photo, with its previews, depth maps or burst
PNG_DEPTH_PLACE = 24


def read_photo(content: bytes, least_side: int) -> Raster:
    """A JPEG shrinks as it is decoded, though not below `least_side`."""
    image = _open(content)
    if image.format not in WITH_COMPANIONS and getattr(image, "n_frames", 1) > 1:
        raise Unreadable("it has several frames; save each as a file")
    size, pixels = image.size[::-1], _deep_pixels(image, content)
    if pixels is None:
        image.draft(None, (least_side, least_side))
        image.load()
    return Raster(image if pixels is None else pixels, size, _orientation(image), image.info.get("icc_profile"))


def _open(content: bytes) -> ImageFile.ImageFile:
    formats = _phone_formats() if content[4:8] == b"ftyp" else FORMATS
    try:
        return Image.open(io.BytesIO(content), formats=formats)
    except UnidentifiedImageError:
        signatures = (Image.OPEN[name][1] for name in formats)
        is_known = any(is_signed and is_signed(content[:16]) for is_signed in signatures)
        reason = "its header is damaged, or of a rare kind" if is_known else "it is not in a format that can be read"
        raise Unreadable(f"{reason}; convert it to PNG or JPEG") from None


@functools.cache
def _phone_formats() -> tuple[str, ...]:
    Image.init()
    if "pillow_heif" not in sys.modules or "HEIF" not in Image.OPEN:  # a program's own plug-in, which can also write
        from pi_heif import register_heif_opener

        register_heif_opener()
    return tuple(name for name in PHONE_FORMATS if name in Image.OPEN)


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # a viewer shows a photo whatever its EXIF holds
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _deep_pixels(image: ImageFile.ImageFile, content: bytes) -> Image.Image | Planes | None:
    if image.mode[0] in "IF":
        return Planes(np.asarray(image, np.float32 if image.mode == "F" else np.uint16)[..., None])
    values = _deep_colours(image, content)
    if values is None:
        return None
    return from_array(values, alpha={2: 1, 4: 3}.get(values.shape[2]))


def _deep_colours(image: ImageFile.ImageFile, content: bytes) -> Array | None:
    if image.mode not in ("LA", "RGB", "RGBA"):
        return None
    if image.format == "PNG" and content[PNG_DEPTH_PLACE] == 16:
        from imagecodecs import png_decode

        return png_decode(content)
    if image.format == "JPEG2000":
        from imagecodecs import jpeg2k_decode

        return jpeg2k_decode(content)
    if image.format == "PPM":
        decoder, _, start, arguments = image.tile[0]
        if decoder == "ppm" and arguments is not None and arguments[-1] == 65535:
            values = np.frombuffer(content, ">u2", 3 * image.width * image.height, start)
            return values.astype(np.uint16).reshape(image.height, image.width, 3)
    return None
