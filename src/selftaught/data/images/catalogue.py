"""What is known of each file in a folder of images. With a cache, only new and changed files are opened."""

import json
import math
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.images import size_within
from selftaught.base.progress import exhaust, track
from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.data.files.folders import Files, Unreadable, ending_of
from selftaught.data.images.decoding import JPEG_ENDINGS, RAW_ENDINGS, decode, lenient_decoders, size_of_whole_jpeg
from selftaught.data.images.levels import WHITE, Span
from selftaught.data.images.stack import DecodedStack
from selftaught.storage.cache import Cache

IN_CACHE, LISTING = "catalogue.npz", "facts"
N_PREVIEWS, PREVIEW_SHAPE = 100, (16, 16, 3)
MAX_DECODED_AT_ONCE = 1500
MIN_COLOUR = 4 / 255  # JPEG leaves less than this in a grey picture


class Facts(NamedTuple):
    digest: int = 0  # of the file's bytes
    height: int = 0
    width: int = 0
    n_planes: int = 0  # its channels, if it is no ordinary 8-bit image
    span: tuple[float, float] | None = None  # of its values, if their type does not say what is white
    has_colour: bool | None = None  # known of previewed files only
    problem: str | None = None  # why it cannot be read

    @property
    def has_other_channels(self) -> bool:
        """Than grey, or red, green and blue."""
        return self.n_planes not in (0, 1, 3)


class Catalogue:
    def __init__(self, folder: Files, cache: Cache | None) -> None:
        self.folder, self.cache = folder, cache
        self.facts = self._recall()
        self.has_news = False

    def usual_shape(self, max_side: int) -> tuple[int, ...]:
        """The commonest size, reduced to `max_side`, and the channels that 100 evenly spread files call for."""
        previews = self._previews()
        sizes = [(facts.height, facts.width) for facts in previews]
        size, n_alike = Counter(sizes).most_common(1)[0]
        if 4 * n_alike < len(previews):  # no size is usual
            size = np.median(sizes, axis=0).astype(int).tolist()
        size = size_within(size, 1, max_side)
        others = [facts.n_planes for facts in previews if facts.has_other_channels]
        if 2 * len(others) > len(previews):
            return (*size, Counter(others).most_common(1)[0][0])
        return (*size, 3) if any(facts.has_colour for facts in previews) else size

    def complete(self, stack: DecodedStack) -> None:
        """Examine every file that is not yet known. Its pixels go into `stack`, so that it is decoded only once.

        Among very many, a JPEG that is sound by its markers and tables is decoded only when it is needed.
        """
        ids = self.folder.ids
        unseen = [row for row, name in enumerate(ids) if name not in self.facts]

        def examine(part: slice) -> None:
            for row in unseen[part]:
                if len(unseen) > MAX_DECODED_AT_ONCE and self._skim(ids[row]):
                    continue
                pixels = self._examine(ids[row], stack.shape[1:])
                if pixels is not None and self.facts[ids[row]].span is None:  # or it awaits the folder's scale
                    stack.keep(row, pixels)

        parts = blocks(len(unseen), 32)
        with lenient_decoders:
            exhaust(track(thread_map(examine, parts, None), "Reading images", len(parts)))
        self._check_any_readable()
        self._remember()

    def unreadable(self) -> dict[str, str]:
        return {name: problem for name in self.folder.ids if (problem := self.facts[name].problem)}

    def spans(self) -> dict[str, Span]:
        return {name: Span(*span) for name in self.folder.ids if (span := self.facts[name].span)}

    def odd_sized(self) -> list[str]:
        """The files whose size is not the usual one, if three in four share a size."""
        readable = self._readable_among(self.folder.ids)
        sizes = [(self.facts[name].height, self.facts[name].width) for name in readable]
        usual, n_usual = Counter(sizes).most_common(1)[0]
        return [name for name, size in zip(readable, sizes) if size != usual] if n_usual >= 0.75 * len(sizes) else []

    def odd_channels(self, shape: tuple[int, ...]) -> list[str]:
        """The files whose channels are other measurements than those of a sample of this shape."""
        n_wanted = shape[2] if len(shape) == 3 else 1

        def is_odd(facts: Facts) -> bool:
            return facts.n_planes != n_wanted and (facts.has_other_channels or n_wanted not in (1, 3))

        return [name for name in self._readable_among(self.folder.ids) if is_odd(self.facts[name])]

    def _readable_among(self, names: list[str]) -> list[str]:
        return [name for name in names if not self.facts[name].problem]

    def _check_any_readable(self) -> None:
        if not self._readable_among(self.folder.ids):
            name = self.folder.ids[0]
            raise InputError(f"No image in {self.folder.title} can be read: {name}: {self.facts[name].problem}.")

    def _previews(self) -> list[Facts]:
        """Of evenly spread files. If none of those can be read, of their neighbours."""
        step = math.ceil(len(self.folder.ids) / N_PREVIEWS)
        for start in range(step):
            spread = self.folder.ids[start::step]
            unseen = [name for name in spread if name not in self.facts or self.facts[name].has_colour is None]
            with lenient_decoders:
                exhaust(thread_map(self._preview, unseen, None))
            if readable := self._readable_among(spread):
                break
        else:
            self._check_any_readable()
        return [self.facts[name] for name in readable]

    def _preview(self, name: str) -> None:
        pixels, has_colour = self._examine(name, PREVIEW_SHAPE), False
        if pixels is not None:
            white = pixels.max() if self.facts[name].n_planes else WHITE  # a deep file may use only its low bits
            has_colour = bool(np.ptp(pixels, axis=2).max() > round(MIN_COLOUR * white))
        self.facts[name] = self.facts[name]._replace(has_colour=has_colour)

    def _skim(self, name: str) -> bool:
        """Whether its facts could be had without decoding it."""
        with suppress(Unreadable):
            content = b"" if ending_of(name) not in JPEG_ENDINGS else self.folder.read(name)
            if (size := size_of_whole_jpeg(content)) is not None:
                self.facts[name], self.has_news = Facts(self.folder.digest(name, content), *size), True
        return name in self.facts

    def _examine(self, name: str, shape: tuple[int, ...]) -> Array | None:
        try:
            if ending_of(name) in RAW_ENDINGS:  # a decoder would give its preview, if anything
                raise Unreadable("it is a camera's raw file; export it as JPEG or TIFF")
            content = self.folder.read(name)
            decoded = decode(content, shape)
        except Unreadable as reason:
            self.facts[name] = Facts(problem=str(reason))
            return None
        self.facts[name] = Facts(self.folder.digest(name, content), *decoded.size, decoded.n_planes, decoded.span)
        self.has_news = True
        return decoded.pixels

    def _recall(self) -> dict[str, Facts]:
        if self.cache is None or (listing := self.cache.read(IN_CACHE, LISTING)) is None:
            return {}
        files = json.loads(listing.tobytes())
        stamps = {name: list(file.stamp) for name, file in self.folder.listed.items()}
        return {name: Facts(*facts) for name, stamp, *facts in files if stamp and stamps.get(name) == stamp}

    def _remember(self) -> None:
        """Unreadable files are left out, and so tried again: the cause may pass, as a lock or a lost link does."""
        if self.cache and self.cache.writable and self.has_news:
            files = [
                (name, self.folder.listed[name].stamp, *facts)
                for name, facts in self.facts.items()
                if not facts.problem
            ]
            self.cache.write(IN_CACHE, **{LISTING: np.frombuffer(json.dumps(files).encode(), np.uint8)})
