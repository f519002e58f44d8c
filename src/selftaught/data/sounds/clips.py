"""Sounds as samples. A row is a `Clip`, which says where its sound is, and decodes it when it is asked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.files.folders import Files, Unreadable
from selftaught.data.kind import kind_named
from selftaught.data.samples import HeldSamples, Samples
from selftaught.data.sounds.decoding import Chunk, batches, mixed_down, open_decoder, resampled
from selftaught.data.sounds.scanning import Span
from selftaught.storage.feature_store import FeatureStore

RATE = 16_000  # at which every view hears
MIN_JUMP_SECONDS = 2


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Clip:
    """A sound file, or a window of one."""

    files: Files
    name: str
    rate: int  # the file's own
    span: Span

    def __repr__(self) -> str:
        return f"<Clip of {self.name}, from {self.start:g} to {self.end:g} s>"

    @property
    def start(self) -> float:
        return self.span.start / self.rate

    @property
    def end(self) -> float:
        return self.span.stop / self.rate

    def wave(self, rate: int = RATE, max_seconds: float | None = None) -> Array:
        """Float32 samples of its channels' mean, with full scale at 1."""
        length = self.span.stop - self.span.start
        length = length if max_seconds is None else min(length, round(max_seconds * self.rate))
        try:
            if not self.files.is_as_listed(self.name):
                raise Unreadable("it may hold another sound")
            return resampled(map(mixed_down, batches(self._values(length))), self.rate, rate)
        except Unreadable as reason:
            raise InputError(f"{self.name} changed during the command, and now {reason}. Run it again.") from None

    def _values(self, length: int) -> Iterator[Array]:
        """By a jump to its mark, or else from the file's start."""
        span = self.span
        if (mark := span.mark) is not None and self.start >= MIN_JUMP_SECONDS:
            with self.files.open(self.name) as file, open_decoder(file) as decoder:
                decoder.jump_to(mark)
                chunks = dropwhile(lambda chunk: chunk.mark is None or chunk.mark < mark, decoder.chunks())
                if (first := next(chunks, None)) is not None and first.mark == mark:
                    yield from _cut(chain([first], chunks), span.offset, length)
                    return
        with self.files.open(self.name) as file, open_decoder(file) as decoder:
            yield from _cut(decoder.chunks(), span.start, length)


def _cut(chunks: Iterable[Chunk], start: int, length: int) -> Iterator[Array]:
    for chunk in chunks:
        if start < len(chunk.values):
            yield chunk.values[max(start, 0) : start + length]
        start -= len(chunk.values)
        if start + length <= 0:
            return


class DecodedClip(NamedTuple):
    """Stands in for a clip where its file cannot be read."""

    span: Span
    values: Array

    def wave(self) -> Array:
        return self.values


class SoundSamples(HeldSamples):
    def __init__(
        self, clips: Sequence[Clip] | Array, store: FeatureStore | None = None, window: float | None = None
    ) -> None:
        super().__init__(np.fromiter(clips, object, len(clips)), (1,), store, kind_named("sound"))
        self.window = window

    def joined(self, other: Samples) -> "SoundSamples":
        return SoundSamples([*self.rows, *other.read()], self.store, self.window)

    def portable(self, block: Array) -> list[DecodedClip]:
        return [DecodedClip(clip.span, clip.wave()) for clip in block]

    def _find_digests(self) -> Array:
        return np.array([clip.span.key for clip in self.rows], np.uint64)
