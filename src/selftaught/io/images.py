"""Many image files as one stack, decoded once, on all cores."""

import json
import math
import shutil
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from xxhash import xxh3_64

from selftaught.base.errors import InputError
from selftaught.base.images import size_within
from selftaught.base.progress import track
from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.io.atomic import replacing
from selftaught.io.decoding import Unreadable, decode
from selftaught.io.folders import ImageFolder

MOST_BYTES_IN_MEMORY = 2**28  # more pixels than this go to a temporary file


class ImageStack(NamedTuple):
    pixels: Array  # uint16; one row for each readable file, in the order of the ids
    unreadable: dict[str, str]
    odd_sized: list[str]
    digests: list[int]  # of each readable file's bytes


class Cache(NamedTuple):
    """A folder that keeps one set of decoded images."""

    folder: Path
    writable: bool


def read_images(folder: ImageFolder, shape: tuple[int, ...] | None, max_side: int, cache: Cache | None) -> ImageStack:
    """With `cache`, the pixels are kept in that folder, and are read back until any file changes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Pillow still refuses twice as many pixels
        shape = shape or _usual_shape(folder, max_side)
        if cache is None:
            return _decode_all(folder, shape, None)
        key = xxh3_64(repr((folder.ids, [folder.files[name][1] for name in folder.ids], shape)).encode()).hexdigest()
        pixels, notes = cache.folder / f"pixels-{key}.npy", cache.folder / f"pixels-{key}.json"
        if not (pixels.exists() and notes.exists()):
            if not cache.writable:
                return _decode_all(folder, shape, None)
            for stale in cache.folder.glob("*pixels-*"):
                stale.unlink()
            with replacing(pixels, notes) as drafts:
                stack = _decode_all(folder, shape, drafts[0])
                drafts[1].write_text(json.dumps(stack[1:]))
                del stack  # Windows renames no file that is mapped
    unreadable, odd_sized, digests = json.loads(notes.read_text())
    return ImageStack(np.load(pixels, mmap_mode="r")[: len(digests)], unreadable, odd_sized, digests)


def _try_decode(folder: ImageFolder, name: str, shape: tuple[int, ...]) -> Any:
    try:
        with folder.open(name) as file:
            pixels, size = decode(file, shape)
            file.seek(0)
            return pixels, size, xxh3_64(file.read()).intdigest()
    except Unreadable as reason:
        return str(reason), None, None


def _usual_shape(folder: ImageFolder, max_side: int) -> tuple[int, ...]:
    """The commonest size, reduced to `max_side`, in colour if any of 100 evenly spread files has some."""
    spread = folder.ids[:: math.ceil(len(folder.ids) / 100)]
    previews = [
        found for found in thread_map(lambda name: _try_decode(folder, name, (16, 16, 3)), spread, None) if found[1]
    ]
    if not previews:
        raise InputError(
            f"No image in {folder.path} can be read: {spread[0]}: {_try_decode(folder, spread[0], (1, 1))[0]}."
        )
    size, n_alike = Counter(size for _, size, _ in previews).most_common(1)[0]
    if 4 * n_alike < len(previews):  # no size is usual
        size = np.median([size for _, size, _ in previews], axis=0).astype(int).tolist()
    colour = any(np.ptp(pixels, axis=2).max() > 4 * 257 for pixels, _, _ in previews)
    return (*size_within(size, 1, max_side), *[3] * colour)


def _decode_all(folder: ImageFolder, shape: tuple[int, ...], file: Path | None) -> ImageStack:
    pixels, n_read = _storage((len(folder.ids), *shape), file), 0
    unreadable, sizes = {}, {}
    digests: list[Any] = []
    parts = [folder.ids[rows] for rows in blocks(len(folder.ids), 32)]
    results = thread_map(lambda names: [(name, *_try_decode(folder, name, shape)) for name in names], parts, None)
    for found in track(results, "Reading images", len(parts)):
        for name, image, size, digest in found:
            if size is None:
                unreadable[name] = image
            else:
                pixels[n_read], sizes[name], n_read = image, size, n_read + 1
                digests.append(digest)
    if not sizes:
        raise InputError(f"No image in {folder.path} can be read: {': '.join(next(iter(unreadable.items())))}.")
    usual, n_usual = Counter(sizes.values()).most_common(1)[0]
    odd_sized = [name for name, size in sizes.items() if size != usual] if n_usual >= 0.75 * n_read else []
    return ImageStack(pixels[:n_read], unreadable, odd_sized, digests)


def _storage(shape: tuple[int, ...], file: Path | None) -> Array:
    n_bytes = 2 * math.prod(shape)
    if file is None and n_bytes <= MOST_BYTES_IN_MEMORY:
        return np.empty(shape, np.uint16)
    place = tempfile.gettempdir() if file is None else file.parent
    if n_bytes > shutil.disk_usage(place).free:  # a full disk under a memory map would be a crash, not an error
        raise InputError(
            f"The decoded images need {n_bytes / 2**20:,.0f} MiB in {place}. Free some, or reduce them further."
        )
    if file is not None:
        return np.lib.format.open_memmap(file, "w+", np.uint16, shape)
    with tempfile.TemporaryFile() as temporary:
        return np.memmap(temporary, np.uint16, "w+", shape=shape)
