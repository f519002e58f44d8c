"""One image file, decoded to what a viewer shows."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from selftaught.base.images import match_channels
from selftaught.base.limits import MAX_PIXELS
from selftaught.base.logs import silenced
from selftaught.base.rows import Array
from selftaught.base.threads import Shared
from selftaught.data.files.folders import RAW_ENDINGS, Unreadable
from selftaught.data.images.jpeg import JPEG_END, is_sound
from selftaught.data.images.levels import WHITE, Span, find_missing, scale_for, span_of
from selftaught.data.images.photos import orientation_of, read_photo
from selftaught.data.images.raster import Planes, Raster, deep_to_srgb, plain_mode, transform_to_srgb

JPEG_ENDINGS = {".jpg", ".jpeg", ".jpe", ".jfif"}
IMAGE_ENDINGS = {*JPEG_ENDINGS, ".mpo", ".png", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".gif"}
IMAGE_ENDINGS |= {".tif", ".tiff", ".btf", ".webp", ".jp2", ".heic", ".heif", ".hif", ".avif", ".jxl", *RAW_ENDINGS}
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
TURNS = {  # by EXIF's orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)
Resizer = Callable[[Image.Image], Image.Image]


class Decoded(NamedTuple):
    pixels: Array  # uint16, in the shape that was asked for
    size: tuple[int, int]  # the file's own height and width, upright
    n_planes: int = 0  # its channels, if it is no ordinary 8-bit image
    span: Span | None = None  # of its values, if their type does not say what is white


@contextmanager
def _lenient() -> Iterator[None]:
    """Decoders remark on odd metadata without naming the file, and refuse a PNG for a long comment."""
    most_text = PngImagePlugin.MAX_TEXT_CHUNK
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    try:
        with silenced("tifffile", "imagecodecs"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"(PIL|tifffile)\b")
            yield
    finally:
        PngImagePlugin.MAX_TEXT_CHUNK = most_text


lenient_decoders = Shared(_lenient)  # to hold around any call of `decode`


def decode(content: bytes, shape: tuple[int, ...], scale: Span | None = None, *, cubic: bool = False) -> Decoded:
    """`scale` gives black and white where the file's type does not. Without it, the file gets a scale of its own."""
    try:
        return _render(_read(content, 2 * max(shape[:2])), shape, scale, cubic)
    except (Unreadable, ImportError):
        raise
    except Image.DecompressionBombError:
        raise Unreadable(f"it has more than {MAX_PIXELS:,} pixels") from None
    except MemoryError:
        raise Unreadable("it is too large for this computer's memory") from None
    except Exception as error:  # decoders raise errors of any type at bytes that they did not expect
        raise Unreadable(f"it is damaged ({' '.join(str(error).split()) or type(error).__name__})") from None


def size_of_whole_jpeg(content: bytes) -> tuple[int, int] | None:
    """Its height and width, upright. None for any file that only decoding can vouch for."""
    if content.endswith(JPEG_END) and is_sound(content):
        with suppress(Exception), Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
            return image.size if orientation_of(image) in SIDEWAYS else image.size[::-1]
    return None


def _read(content: bytes, least_side: int) -> Raster:
    if not content:
        raise Unreadable("it is empty")
    if not content.startswith(TIFF_STARTS):
        return read_photo(content, least_side)
    from selftaught.data.images.tiff import read_tiff

    return read_tiff(content)


def _render(raster: Raster, shape: tuple[int, ...], scale: Span | None, cubic: bool) -> Decoded:
    def resize(image: Image.Image) -> Image.Image:
        upright = image.transpose(TURNS[raster.orientation]) if raster.orientation in TURNS else image
        resample = Image.Resampling.BICUBIC if cubic else Image.Resampling.BILINEAR
        return upright.resize((shape[1], shape[0]), resample, reducing_gap=None if image.mode == "F" else 3)

    size = raster.size[::-1] if raster.orientation in SIDEWAYS else raster.size
    if isinstance(raster.pixels, Image.Image):
        levels = _render_bytes(raster.pixels, raster.profile, resize, in_colour=shape[2:] == (3,))
        return Decoded(_with_channels(np.asarray(levels, np.uint16) * 257, shape), size)
    pixels, span = _render_planes(raster.pixels, resize, scale)
    return Decoded(_with_channels(deep_to_srgb(pixels, raster.profile), shape), size, pixels.shape[2], span)


def _render_bytes(image: Image.Image, profile: bytes | None, resize: Resizer, in_colour: bool) -> Image.Image:
    mode, own_mode = "RGB" if in_colour else "L", plain_mode(image)
    to_srgb = transform_to_srgb(profile, own_mode)
    if image.mode == "LAB":
        image = image.convert("RGB")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if to_srgb is None:
        return resize(image.convert(mode))
    return to_srgb.apply(resize(image.convert(own_mode))).convert(mode)


def _render_planes(planes: Planes, resize: Resizer, scale: Span | None) -> tuple[Array, Span | None]:
    values, span = planes.values, None
    is_missing = find_missing(values, planes.no_data)
    if values.dtype == np.uint16:
        scale = Span(0, WHITE)
    else:
        span = span_of(values, is_missing)
        scale = scale or scale_for([span])
    resized = []
    for channel in range(values.shape[2]):
        plane = values[..., channel].astype(np.result_type(values, np.float32))
        plane[is_missing[..., channel]] = scale.low
        levels = (plane.clip(*scale) - scale.low) * (WHITE / scale.width)
        if planes.opacity is not None:  # lay it on white
            levels = (levels if planes.is_premultiplied else levels * planes.opacity) + WHITE * (1 - planes.opacity)
        resized.append(np.asarray(resize(Image.fromarray(levels.astype(np.float32)))))
    return np.rint(np.dstack(resized)).clip(0, WHITE).astype(np.uint16), span


def _with_channels(pixels: Array, shape: tuple[int, ...]) -> Array:
    """Where several channels are wanted, a file's first ones serve, and any that it lacks are black."""
    pixels = np.atleast_3d(pixels)
    n_own, n_wanted = pixels.shape[2], shape[2] if len(shape) == 3 else 1
    if n_own > 1 and n_wanted > 1:
        return np.pad(pixels, [(0, 0), (0, 0), (0, n_wanted - n_own)]) if n_own < n_wanted else pixels[..., :n_wanted]
    if n_own not in (1, 3):
        pixels = pixels.mean(axis=2, keepdims=True)
    return match_channels(pixels[None], shape)[0].astype(np.uint16)
