"""What is known of each file in a folder of images. With a cache, only new and changed files are opened."""

import json
import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.images import size_within
from selftaught.base.progress import exhaust, track
from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.io.cache import Cache
from selftaught.io.decoding import WHITE, Unreadable, decode, large_images_allowed
from selftaught.io.folders import Folder
from selftaught.io.stack import DecodedStack

IN_CACHE = "catalogue.npz"
N_PREVIEWS, PREVIEW_SHAPE = 100, (16, 16, 3)
LEAST_COLOUR = WHITE * 4 // 255  # JPEG leaves less than this in a grey picture


class Facts(NamedTuple):
    digest: int = 0  # of the file's bytes
    height: int = 0
    width: int = 0
    has_colour: bool | None = None  # known of previewed files only
    problem: str | None = None  # why it cannot be read


class Catalogue:
    def __init__(self, folder: Folder, cache: Cache | None) -> None:
        self.folder, self.cache = folder, cache
        self.facts = self._recall()
        self.has_news = False

    def usual_shape(self, max_side: int) -> tuple[int, ...]:
        """The commonest size, reduced to `max_side`, in colour if any of 100 evenly spread files has some."""
        spread = self.folder.ids[:: math.ceil(len(self.folder.ids) / N_PREVIEWS)]
        unseen = [name for name in spread if name not in self.facts or self.facts[name].has_colour is None]
        with large_images_allowed:
            exhaust(thread_map(self._preview, unseen, None))
        previews = [self.facts[name] for name in self._readable_among(spread)]
        sizes = [(facts.height, facts.width) for facts in previews]
        size, n_alike = Counter(sizes).most_common(1)[0]
        if 4 * n_alike < len(previews):  # no size is usual
            size = np.median(sizes, axis=0).astype(int).tolist()
        size = size_within(size, 1, max_side)
        return (*size, 3) if any(facts.has_colour for facts in previews) else size

    def complete(self, stack: DecodedStack) -> None:
        """Examine every file that is not yet known. Its pixels go into `stack`, so that it is decoded only once."""
        ids = self.folder.ids
        unseen = [row for row, name in enumerate(ids) if name not in self.facts]

        def examine(part: slice) -> None:
            for row in unseen[part]:
                if (pixels := self._examine(ids[row], stack.shape[1:])) is not None:
                    stack.keep(row, pixels)

        parts = blocks(len(unseen), 32)
        with large_images_allowed:
            exhaust(track(thread_map(examine, parts, None), "Reading images", len(parts)))
        self._readable_among(ids)
        self._remember()

    def unreadable(self) -> dict[str, str]:
        return {name: problem for name in self.folder.ids if (problem := self.facts[name].problem)}

    def odd_sized(self) -> list[str]:
        """The files whose size is not the usual one, if three in four share a size."""
        readable = self._readable_among(self.folder.ids)
        sizes = [(self.facts[name].height, self.facts[name].width) for name in readable]
        usual, n_usual = Counter(sizes).most_common(1)[0]
        return [name for name, size in zip(readable, sizes) if size != usual] if n_usual >= 0.75 * len(sizes) else []

    def _readable_among(self, names: list[str]) -> list[str]:
        readable = [name for name in names if not self.facts[name].problem]
        if not readable:
            raise InputError(f"No image in {self.folder.path} can be read: {names[0]}: {self.facts[names[0]].problem}.")
        return readable

    def _preview(self, name: str) -> None:
        pixels = self._examine(name, PREVIEW_SHAPE)
        has_colour = pixels is not None and bool(np.ptp(pixels, axis=2).max() > LEAST_COLOUR)
        self.facts[name] = self.facts[name]._replace(has_colour=has_colour)

    def _examine(self, name: str, shape: tuple[int, ...]) -> Array | None:
        try:
            with self.folder.open(name) as file:
                pixels, size = decode(file, shape)
                file.seek(0)
                self.facts[name] = Facts(xxh3_64_intdigest(file.read()), *size)
        except Unreadable as reason:
            self.facts[name] = Facts(problem=str(reason))
            return None
        self.has_news = True
        return pixels

    def _recall(self) -> dict[str, Facts]:
        entry = self.cache and self.cache.read(IN_CACHE, "files")
        if not entry:
            return {}
        files = json.loads(entry["files"].tobytes())
        return {name: Facts(*facts) for name, stamp, *facts in files if self.folder.stamps.get(name) == tuple(stamp)}

    def _remember(self) -> None:
        """Unreadable files are left out, and so tried again: the cause may pass, as a lock or a lost link does."""
        if self.cache and self.cache.writable and self.has_news:
            files = [
                (name, self.folder.stamps[name], *facts) for name, facts in self.facts.items() if not facts.problem
            ]
            self.cache.write(IN_CACHE, files=np.frombuffer(json.dumps(files).encode(), np.uint8))
