"""Images as samples, from files or from an array."""

import math
from abc import abstractmethod
from copy import copy
from functools import cached_property

import numpy as np

from selftaught.base.images import size_within
from selftaught.base.rows import Array, Rows, read_rows
from selftaught.data.files.folders import Unreadable
from selftaught.data.images.catalogue import Catalogue
from selftaught.data.images.decoding import decode, lenient_decoders
from selftaught.data.images.levels import WHITE, Span, brightened, peak_of, scale_for
from selftaught.data.images.stack import DecodedStack, ImageStack
from selftaught.data.samples import ArraySamples, CubicSize, Samples, Size
from selftaught.data.stored import StoredRows
from selftaught.storage.feature_store import FeatureStore

N_PEAKS = 32  # of images, from which the usual brightness is taken


class ImageSamples(Samples):
    @abstractmethod
    def picture(self, row: int, side: int) -> Array:
        """One for a person to see. A file comes upright, in its own proportions, within `side`."""

    @abstractmethod
    def _deep_rows(self) -> Array:
        """The images that may use only a small part of their range."""

    @cached_property
    def _usual_peak(self) -> float:
        rows = self._deep_rows()
        images = read_rows(self.read(self.handy_size), rows[:: math.ceil(len(rows) / N_PEAKS)])
        return float(np.median([peak_of(image) for image in images]))


class ImageArray(ArraySamples, ImageSamples):
    def picture(self, row: int, side: int) -> Array:
        image = read_rows(self.rows, [row])[0]
        return brightened(image, self._usual_peak) if len(self._deep_rows()) else image

    def reshaped(self, shape: tuple[int, ...]) -> "ImageArray":
        return self if shape == self.shape else ImageArray(self.rows.reshaped(shape), self.store)

    def _deep_rows(self) -> Array:
        return np.arange(0 if self.rows.stored.dtype == np.uint8 else len(self))


class FileSamples(ImageSamples):
    """The files that can be read, in the order of their ids. Only pixels of the handy size are kept."""

    offers_originals = True
    decoded: DecodedStack
    scale: Span | None

    def __init__(
        self, catalogue: Catalogue, shape: tuple[int, ...], handy_side: int | None, scale: Span | None = None
    ) -> None:
        """`scale` is that of a model, which these files share as far as they fit it."""
        self.folder, self.handy_side = catalogue.folder, handy_side
        self._set_shape(shape)
        catalogue.complete(self.decoded)
        if spans := catalogue.spans():
            self.scale = self.decoded.scale = scale_for(list(spans.values()), scale)
        facts = [catalogue.facts[name] for name in self.folder.ids]
        self.readable = np.flatnonzero([not one.problem for one in facts])
        self.facts = [facts[row] for row in self.readable]
        super().__init__(len(self.readable), shape, FeatureStore(catalogue.cache), None)

    def read(self, size: Size | None = None) -> Rows:
        is_cubic = isinstance(size, CubicSize)
        channels = (3,) if is_cubic and len(self.shape) == 3 else self.shape[2:]  # a network sees what people do
        shape = (*(size or self.shape[:2]), *channels)
        is_handy = shape == self.decoded.shape[1:] and not is_cubic
        stack = self.decoded if is_handy else ImageStack(self.folder, shape, self.scale, cubic=is_cubic)
        return StoredRows(stack, shape, self.readable)

    def read_now(self) -> StoredRows:
        """The handy pixels, in rows that will never open a file."""
        self.decoded.complete(self.readable)
        return StoredRows(self.decoded.pixels, self.decoded.shape[1:], self.readable)

    def picture(self, row: int, side: int) -> Array:
        facts, name = self.facts[row], self.folder.ids[self.readable[row]]
        shape = (*size_within((facts.height, facts.width), 1, side), 3)
        try:
            with lenient_decoders:
                picture = decode(self.folder.read(name), shape, self.scale).pixels / np.float32(WHITE)
        except Unreadable:  # it has gone since it was examined, which is no reason to lose a fit
            return np.zeros(shape)
        return brightened(picture, self._usual_peak) if facts.n_planes else picture

    def reshaped(self, shape: tuple[int, ...]) -> "FileSamples":
        other = copy(self)
        if shape != self.shape:
            other._set_shape(shape)
        return other

    def _set_shape(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.handy_size = size_within(shape, 1, self.handy_side or max(shape[:2]))
        handy_shape = (*self.handy_size, *shape[2:])
        if not hasattr(self, "decoded") or self.decoded.shape[1:] != handy_shape:
            self.decoded = DecodedStack(self.folder, handy_shape, self.scale)

    def _deep_rows(self) -> Array:
        return np.flatnonzero([facts.n_planes for facts in self.facts])

    def _find_digests(self) -> Array:
        return np.array([facts.digest for facts in self.facts], np.uint64)
