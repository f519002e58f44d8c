"""The formats that Pillow knows, with another decoder where it would drop half of each colour's bits."""

import io
import subprocess
import sys
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from selftaught.base.rows import Array
from selftaught.data.files.folders import Unreadable
from selftaught.data.images import heif_program
from selftaught.data.images.raster import Planes, Raster, from_array

FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF")  # none of which runs another program
ODD_HEADER = "its header is damaged, or of a rare kind; convert it to PNG or JPEG"
PNG_DEPTH_PLACE = 24


def read_photo(content: bytes, least_side: int) -> Raster:
    """A JPEG shrinks as it is decoded, though not below `least_side`."""
    if _is_heif(content):
        return _read_heif(content, least_side)
    image = _open(content)
    if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:  # an MPO is a photo with previews
        raise Unreadable("it has several frames; save each as a file")
    size, pixels = image.size[::-1], _deep_pixels(image, content)
    if pixels is None:
        image.draft(None, (least_side, least_side))
        image.load()
    return Raster(image if pixels is None else pixels, size, orientation_of(image), image.info.get("icc_profile"))


def _open(content: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        signatures = (Image.OPEN[name][1] for name in FORMATS)
        if any(is_signed and is_signed(content[:16]) for is_signed in signatures):
            raise Unreadable(ODD_HEADER) from None
        raise Unreadable("it is not in a format that can be read; convert it to PNG or JPEG") from None


def _is_heif(content: bytes) -> bool:
    """AVIF has the same container, and names itself among the brands in its first box."""
    brands = content[8 : int.from_bytes(content[:4])]
    return content[4:8] == b"ftyp" and b"avif" not in brands and b"avis" not in brands


def _read_heif(content: bytes, least_side: int) -> Raster:
    command = [sys.executable, "-P", heif_program.__file__, str(least_side)]
    done = subprocess.run(command, input=content, capture_output=True)
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if last_words.startswith("PIL.UnidentifiedImageError"):
            raise Unreadable(ODD_HEADER)
        raise Unreadable(f"the HEIF decoder fails on it ({last_words or 'it crashes'})")
    size, _, png = done.stdout.partition(b"\n")
    image, (height, width) = _open(png), map(int, size.split())
    return Raster(image, (height, width), profile=image.info.get("icc_profile"))


def orientation_of(image: Image.Image) -> int:
    with suppress(Exception):  # a viewer shows a photo whatever its EXIF holds
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _deep_pixels(image: ImageFile.ImageFile, content: bytes) -> Image.Image | Planes | None:
    if image.mode[0] in "IF":
        return Planes(np.asarray(image, np.float32 if image.mode == "F" else np.uint16)[..., None])
    values = _deep_colours(image, content)
    return None if values is None else from_array(values, alpha={2: 1, 4: 3}.get(values.shape[2]))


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
