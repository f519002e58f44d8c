"""TIFF files, of any depth, byte order and layout."""

import io
from typing import Any

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from selftaught.base.limits import MAX_IMAGE_BYTES, MAX_PIXELS
from selftaught.base.rows import Array
from selftaught.data.files.folders import Unreadable
from selftaught.data.images.raster import Planes, Raster, from_array

PRINTED = {PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB}  # Pillow's to convert
NO_DATA_TAG = 42113  # GDAL's
MAX_UNNAMED_CHANNELS = 16


def read_tiff(content: bytes) -> Raster:
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        image = _main_image(tiff)
        page = image.keyframe
        _check(image, len(content))
        if page.photometric in PRINTED and page.bitspersample <= 8:
            return _read_printed(content, page)
        values = _as_shown(_channels_last(image), page)
        alpha, is_premultiplied = _alpha_channel(page)
        pixels = from_array(values, alpha, is_premultiplied=is_premultiplied)
        if isinstance(pixels, Planes) and NO_DATA_TAG in page.tags and values.dtype != np.uint8:
            pixels = pixels._replace(no_data=float(page.tags.valueof(NO_DATA_TAG)))
        orientation = page.tags.valueof(ExifTags.Base.Orientation, 1)
        return Raster(pixels, values.shape[:2], orientation, page.iccprofile)


def _main_image(tiff: tifffile.TiffFile) -> Any:
    """The one series of pages that is no preview or mask. Of a pyramid, the largest level that is within limits."""
    if not tiff.pages:
        raise Unreadable("it is damaged (it has no page)")
    if len(tiff.pages) == 1 and tiff.is_ome:  # its description may cover other files too
        return tifffile.TiffPageSeries([tiff.pages.first])
    largest = max(map(_area, tiff.series))
    images = [series for series in tiff.series if not _accompanies(series, largest)]
    if len(images) != 1:
        raise Unreadable("it has several pages; save each as a file")
    return next((level for level in images[0].levels if _area(level) <= MAX_PIXELS), images[0])


def _area(series: Any) -> int:
    return series.keyframe.imagelength * series.keyframe.imagewidth


def _accompanies(series: Any, largest: int) -> bool:
    page = series.keyframe
    return page.is_mask or (page.is_reduced and _area(series) < largest) or 4 * _area(series) <= largest


def _check(image: Any, n_bytes: int) -> None:
    if _area(image) > MAX_PIXELS:
        raise Image.DecompressionBombError
    if image.nbytes > MAX_IMAGE_BYTES:
        raise Unreadable(f"its pixels would take more than {MAX_IMAGE_BYTES // 2**30} GiB")
    if image.keyframe.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise Unreadable("it is a camera's raw file; export it as JPEG or TIFF")
    if image.dtype.kind not in "biuf":
        raise Unreadable(f"its pixels are {image.dtype} values, which are no brightness")
    for page in image:
        if page is None:
            raise Unreadable("some of its planes are in other files; save them as one")
        if any(start + size > n_bytes for start, size in zip(page.dataoffsets, page.databytecounts)):
            raise Unreadable("it is damaged (its end is missing)")


def _read_printed(content: bytes, page: Any) -> Raster:
    image = Image.open(io.BytesIO(content), formats=["TIFF"])
    image.seek(page.index)
    image.load()  # which turns it upright
    return Raster(image, image.size[::-1], profile=page.iccprofile)


def _channels_last(image: Any) -> Array:
    """`(height, width, channels)`, in this machine's byte order."""
    kept = [(axis, size) for axis, size in zip(image.axes, image.shape) if size > 1 or axis in "YX"]
    axes, shape = "".join(axis for axis, _ in kept), [size for _, size in kept]
    if axes == "QYX" and shape[2] <= MAX_UNNAMED_CHANNELS and shape[2] < min(shape[:2]):
        axes = "YXC"  # an array that was saved with its channels last, and no word of them
    if set(axes) - set("YXCS"):
        raise Unreadable("it has several pages that are not marked as channels; save each as a file")
    values = image.asarray(maxworkers=1).reshape(shape)
    values = np.moveaxis(values, [axes.index("Y"), axes.index("X")], [0, 1])
    return values.reshape(*values.shape[:2], -1).astype(values.dtype.newbyteorder("="), copy=False)


def _as_shown(values: Array, page: Any) -> Array:
    """At least 8 bits, in which more is brighter."""
    if page.photometric == PHOTOMETRIC.SEPARATED and values.shape[2] == 4:
        paper = 1 - values / (2.0**page.bitspersample if values.dtype.kind == "u" else 1)
        return np.rint(255 * (paper[..., :3] * paper[..., 3:]).clip(0, 1)).astype(np.uint8)
    if page.photometric in PRINTED - {PHOTOMETRIC.PALETTE}:
        raise Unreadable(f"its colours are {page.photometric.name} in more than 8 bits; save it as RGB")
    top = 1 if values.dtype.kind == "f" else 2**page.bitspersample - 1
    if page.bitspersample < 8:
        values, top = np.rint(values * (255 / top)).astype(np.uint8), 255
    is_negative = page.photometric == PHOTOMETRIC.MINISWHITE and ExifTags.Base.PhotometricInterpretation in page.tags
    if is_negative:
        return ~values if values.dtype.kind == "i" else top - values
    return values


def _alpha_channel(page: Any) -> tuple[int | None, bool]:
    """Its number, and whether the colours are already multiplied by it."""
    first_extra = page.samplesperpixel - len(page.extrasamples)
    for number, meaning in enumerate(page.extrasamples, first_extra):
        if meaning != EXTRASAMPLE.UNSPECIFIED:
            return number, meaning == EXTRASAMPLE.ASSOCALPHA
    return None, False
