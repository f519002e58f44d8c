"""The samples of a folder or zip of images."""

from copy import copy

import numpy as np

from selftaught.base.images import size_within
from selftaught.base.rows import Array, Rows
from selftaught.io.catalogue import Catalogue
from selftaught.io.decoding import decode, lenient_decoders
from selftaught.io.levels import WHITE, Span, brightened, scale_for
from selftaught.io.raster import Unreadable
from selftaught.io.samples import CubicSize, Samples, Size
from selftaught.io.stack import DecodedStack, ImageStack
from selftaught.io.store import FeatureStore
from selftaught.io.stored import StoredRows


class FileSamples(Samples):
    """The files that can be read, in the order of their ids. Only pixels of the handy size are kept."""

    offers_originals = True
    decoded: DecodedStack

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
        super().__init__(len(self.readable), shape, FeatureStore(catalogue.cache))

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
