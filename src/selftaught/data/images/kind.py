"""Images: files of them, or the rows of an array."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from selftaught.base.errors import warn_of
from selftaught.base.images import match_channels, resize, standardize
from selftaught.base.rows import Array, Rows, flat, map_rows, unit_rows
from selftaught.data.dataset import Dataset
from selftaught.data.export.folder import Maker
from selftaught.data.export.originals import ArrayRows, SeparateFiles
from selftaught.data.images.catalogue import Catalogue
from selftaught.data.images.decoding import IMAGE_ENDINGS
from selftaught.data.images.levels import Span, scale_for
from selftaught.data.images.samples import FileSamples, ImageArray, ImageSamples
from selftaught.data.kind import Kind
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.data.stored import StoredRows

THUMBNAIL = (24, 24)


class Images(Kind):
    name, title, endings = "image", "images", frozenset(IMAGE_ENDINGS)
    views, views_on_request = ("image",), ("vector",)  # pixels will pass for a vector
    is_numeric, has_pictures, tile_size = True, True, (134, 146)

    def read(self, source: Source) -> Dataset | None:
        shape = tuple(source.shape) if source.shape and self.holds_shape(source.shape) else None
        if files := source.files_ending_in(self.endings) or source.listed_pictures():
            catalogue, scale = Catalogue(files, source.cache), source.scale and Span(*source.scale)
            shape = shape or catalogue.usual_shape(source.max_side or source.default_side)
            samples = FileSamples(catalogue, shape, source.handy_side, scale)
            _warn_of_levels(catalogue, samples, scale)
            dataset = source.dataset_of_files(files, samples, catalogue.unreadable())
            warn_of("Images that differ in size from the rest, and were resized", catalogue.odd_sized())
            return replace(dataset, odd_sized=catalogue.odd_sized())
        if (stored := source.array) is None or not self.holds_shape(stored.shape[1:]):
            return None
        is_rgba = stored.shape[3:] == (4,) and stored.dtype == np.uint8
        rows = StoredRows(stored, shape or ((*stored.shape[1:3], 3) if is_rgba else stored.shape[1:]))
        originals = ArrayPictures if stored.shape[3:] in [(), (1,), (3,), (4,)] else ArrayRows
        return source.dataset_of_array(ImageArray(rows, source.store), partial(originals, stored))

    def holds_shape(self, shape: tuple[int, ...]) -> bool:
        return len(shape) > 1

    def blank_test(self, samples: Samples) -> Callable[[Array], Array]:
        return _is_of_one_colour

    def picture(self, dataset: Dataset, row: int, side: int) -> Array:
        assert isinstance(dataset.samples, ImageSamples)
        return dataset.samples.picture(row, side)

    def is_as_read(self, dataset: Dataset, row: int) -> bool:
        samples = dataset.samples
        return not isinstance(samples, FileSamples) or samples.folder.is_as_listed(
            samples.folder.ids[samples.readable[row]]
        )

    def thumbnails(self, samples: Samples) -> Array:
        def shrink(images: Array) -> Array:
            grey = match_channels(images.astype(np.float32), THUMBNAIL)
            return unit_rows(flat(standardize(resize(grey, THUMBNAIL))))

        return map_rows(shrink, samples.read(samples.handy_size), None, block_rows=64)

    def as_array(self, samples: Samples) -> Rows:
        return samples.read_now() if isinstance(samples, FileSamples) else samples.read()


class ArrayPictures(SeparateFiles):
    """The images of an array as PNG files, named by their rows."""

    def __init__(self, stored: Array) -> None:
        self.stored = stored
        self.names = [f"{row:0{len(str(len(stored) - 1))}}.png" for row in range(len(stored))]
        self.black, self.white = 0.0, 255.0
        if stored.dtype != np.uint8:
            self.black, self.white = min(0.0, float(stored.min())), max(1.0, float(stored.max()))
            self.exact = ArrayRows(stored)

    def makers(self, row: int) -> dict[str, Maker]:
        return {self.names[row]: partial(self._write, row)}

    def _write(self, row: int, path: Path) -> None:
        shares = (self.stored[row].astype(float) - self.black) / (self.white - self.black)
        pixels = np.rint(255 * shares).astype(np.uint8)
        Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(path, "png")


def _is_of_one_colour(images: Array) -> Array:
    by_channel = images.reshape(len(images), images.shape[1] * images.shape[2], -1)
    return ~np.ptp(by_channel, axis=1).any(axis=1)


def _warn_of_levels(catalogue: Catalogue, samples: FileSamples, wanted: Span | None) -> None:
    warn_of("Images with other channels than the samples', made to fit", catalogue.odd_channels(samples.shape))
    if (scale := samples.scale) is None:
        return
    beyond = [name for name, span in catalogue.spans().items() if not scale.holds(span)]
    warn_of(f"Images with values far beyond the rest, cut off at {scale.low:g} to {scale.high:g}", beyond)
    own = scale_for(list(catalogue.spans().values()))
    if wanted is not None and (scale.width > 2 * wanted.width or 200 * own.width < wanted.width):
        warnings.warn(
            f"The model knows pixels from {wanted.low:g} to {wanted.high:g}, but those of {catalogue.folder.title} "
            f"lie within {own.low:g} to {own.high:g}. Check that they are in the same units.",
            stacklevel=4,
        )
