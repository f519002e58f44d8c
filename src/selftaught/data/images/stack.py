"""A folder's images as one array, decoded as they are asked for."""

import math
import shutil
import tempfile
import threading

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import exhaust
from selftaught.base.rows import Array, LazyRows
from selftaught.base.threads import blocks, thread_map
from selftaught.data.files.folders import Files, Unreadable
from selftaught.data.images.decoding import decode, lenient_decoders
from selftaught.data.images.levels import Span

MAX_BYTES_IN_MEMORY = 2**28  # more pixels than this go to a temporary file


class ImageStack(LazyRows):
    """16-bit pixels of one shape, with a row for each of the folder's ids. Every read decodes."""

    def __init__(self, folder: Files, shape: tuple[int, ...], scale: Span | None, *, cubic: bool = False) -> None:
        super().__init__(self._fetch, (len(folder.ids), *shape), np.uint16)
        self.folder, self.scale, self.cubic = folder, scale, cubic

    def _fetch(self, rows: Array) -> Array:
        pixels = np.empty((len(rows), *self.shape[1:]), np.uint16)

        def fill(part: slice) -> None:
            pixels[part] = [self._decode(self.folder.ids[row]) for row in rows[part]]

        with lenient_decoders:
            exhaust(thread_map(fill, blocks(len(rows), 16), None))
        return pixels

    def _decode(self, name: str) -> Array:
        try:
            return decode(self.folder.read(name), self.shape[1:], self.scale, cubic=self.cubic).pixels
        except Unreadable as reason:
            if self.folder.is_as_listed(name):
                raise InputError(f"{name} cannot be read, since {reason}. Run it again, or move that away.") from None
            raise InputError(f"{name} changed during the command, and now {reason}. Run it again.") from None


class DecodedStack(ImageStack):
    """An image stack that keeps what it has decoded, in memory or in a temporary file."""

    def __init__(self, folder: Files, shape: tuple[int, ...], scale: Span | None) -> None:
        super().__init__(folder, shape, scale)
        self.is_kept = np.zeros(len(self), bool)
        self._pixels: Array | None = None
        self._allocating = threading.Lock()

    @property
    def pixels(self) -> Array:
        with self._allocating:
            if self._pixels is None:
                self._pixels = _allocate(self.shape)
        return self._pixels

    def keep(self, rows: int | Array, pixels: Array) -> None:
        self.pixels[rows] = pixels
        self.is_kept[rows] = True

    def complete(self, rows: Array) -> None:
        """Have these rows in `pixels`."""
        missing = rows[~self.is_kept[rows]]
        for part in blocks(len(missing), 256):
            self.keep(missing[part], super()._fetch(missing[part]))

    def _fetch(self, rows: Array) -> Array:
        self.complete(rows)
        return self.pixels[rows]


def _allocate(shape: tuple[int, ...]) -> Array:
    n_bytes, place = 2 * math.prod(shape), tempfile.gettempdir()
    if n_bytes <= MAX_BYTES_IN_MEMORY:
        return np.empty(shape, np.uint16)
    if n_bytes > shutil.disk_usage(place).free:  # a full disk under a memory map would be a crash, not an error
        raise InputError(
            f"The decoded images need {n_bytes / 2**20:,.0f} MiB in {place}. Free some, or reduce them further."
        )
    with tempfile.TemporaryFile() as temporary:
        return np.memmap(temporary, np.uint16, "w+", shape=shape)
