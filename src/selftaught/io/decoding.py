"""One image file, decoded to what a viewer shows."""

import warnings
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from selftaught.base.images import match_channels
from selftaught.base.rows import Array
from selftaught.base.threads import Shared

WHITE = 65535  # pixels are kept in 16 bits, which hold 8-bit and 16-bit files exactly
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000")  # none of which runs another program
IMAGE_ENDINGS = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".gif"}
IMAGE_ENDINGS |= {".tif", ".tiff", ".webp", ".jp2"}
IMAGE_ENDINGS |= {".heic", ".heif", ".avif", ".dng", ".cr2", ".nef", ".arw"}  # unreadable, but users must be told


# Pillow warns of very large images, and still refuses those with twice as many pixels.
large_images_allowed = Shared(
    partial(warnings.catch_warnings, action="ignore", category=Image.DecompressionBombWarning)
)


class Unreadable(Exception):
    """An image that cannot be used; the message says why."""


def decode(file: BinaryIO, shape: tuple[int, ...], *, cubic: bool = False) -> tuple[Array, tuple[int, int]]:
    """The image as uint16 pixels of `shape`, and its own height and width."""
    try:
        with Image.open(file, formats=FORMATS) as opened:
            if opened.format != "MPO" and getattr(opened, "n_frames", 1) > 1:  # an MPO is a photo with previews
                raise Unreadable("it has several pages or frames; save each as a file")
            sideways = opened.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
            own_size = opened.size if sideways else opened.size[::-1]
            opened.draft(None, (2 * max(shape[:2]),) * 2)  # a JPEG shrinks as it is decoded
            resample = Image.Resampling.BICUBIC if cubic else Image.Resampling.BILINEAR
            return _pixels(ImageOps.exif_transpose(opened), shape, resample), own_size
    except Image.DecompressionBombError:
        raise Unreadable(f"it has more than {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels") from None
    except UnidentifiedImageError:
        raise Unreadable("it is not in a format that can be read; convert it to PNG or JPEG") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise Unreadable(f"it is damaged ({error})") from None


def _pixels(image: Image.Image, shape: tuple[int, ...], resample: Image.Resampling) -> Array:
    size, colour = (shape[1], shape[0]), shape[2:] == (3,)
    if image.mode[0] in "IF":  # deep grey, which `convert` would clip
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        low, high = min(values.min(), 0), values.max()
        whites = (1, 2, 255, 510, WHITE, high) if image.mode == "F" else (WHITE, high)
        white = high if low else next(level for level in whites if high <= level)
        white = high if white in (2, 510) else white  # a little over a range is still that range
        scaled = Image.fromarray(((values - low) * (WHITE / (white - low))).astype(np.float32))
        grey = np.rint(np.asarray(scaled.resize(size, resample))).clip(0, WHITE).astype(np.uint16)
        return match_channels(grey[None], shape)[0].astype(np.uint16)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB" if colour else "L").resize(size, resample, reducing_gap=3)
    return match_channels(np.asarray(image, np.uint16)[None] * 257, shape)[0].astype(np.uint16)
