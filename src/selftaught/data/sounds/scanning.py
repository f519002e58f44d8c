"""One pass through a sound file, which finds its windows, their keys, and what is wrong with it."""

import hashlib
import os
import struct
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO, NamedTuple

import numpy as np
from xxhash import xxh3_64

from selftaught.base.rows import Array
from selftaught.data.files.folders import Unreadable
from selftaught.data.sounds.decoding import Chunk, Decoder, batches, mixed_down, open_decoder

MIN_SECONDS, MAX_SECONDS = 0.05, 600  # of one sample
TOO_LONG = f"it is longer than {MAX_SECONDS // 60} minutes; cut it into windows, such as by --window 5"
CUT_OFF, DAMAGED = "it is cut off", "parts of it are damaged"
SILENT_SPAN = 2e-4  # between the highest and the lowest value: -80 dB, which is above the dither of 16 bits
SLACK_SECONDS = 0.25  # by which encoders' padding may make a header wrong
LARGEST_OGG_PAGE, LAST_OGG_PAGE = 65_307, 4


class Span(NamedTuple):
    """A stretch of a file, in its own samples."""

    start: int
    stop: int
    key: int
    is_silent: bool
    mark: int | None = None  # of the chunk in which it starts, if one can jump there
    offset: int = 0  # in that chunk


class Scan(NamedTuple):
    rate: int
    spans: list[Span]
    flaw: str  # of a file that is used as far as it goes; or empty


def scan(file: IO[bytes], window: float | None) -> Scan:
    """With no `window`, the file is one span, and its key is that of its bytes."""
    if not file.seek(0, os.SEEK_END):
        raise Unreadable("it is empty")
    is_cut_off = _lacks_its_end(file)
    file.seek(0)
    with open_decoder(file) as decoder:
        rate, cutter = decoder.rate, _Cutter(decoder, window)
        spans = list(cutter.spans())
        is_cut_off |= (decoder.stated_seconds or 0) > cutter.position / rate + SLACK_SECONDS
    spans = [span for span in spans if span.stop - span.start >= MIN_SECONDS * rate]
    if not spans:
        short = f"it is shorter than {MIN_SECONDS} seconds" if cutter.position else "it holds no sound"
        raise Unreadable(CUT_OFF if is_cut_off else short)
    if not window:
        file.seek(0)
        spans = [spans[0]._replace(key=hashlib.file_digest(file, xxh3_64).intdigest())]  # type: ignore
    if not cutter.do_marks_rise:
        spans = [span._replace(mark=None) for span in spans]
    return Scan(rate, spans, CUT_OFF if is_cut_off else DAMAGED if decoder.is_damaged else "")


class _Cutter:
    """A window's key is that of its own sound, so it outlasts a new name, new tags and a longer recording.

    That is its samples where they are exact, and else its packets, since decoders round differently.
    Runs and labels files hold these keys, so the recipe may never change.
    """

    def __init__(self, decoder: Decoder, window: float | None) -> None:
        self.decoder, self.window = decoder, window
        self.position, self.do_marks_rise = 0, True

    def spans(self) -> Iterator[Span]:
        for _, parts in groupby(self._parts(), itemgetter(0)):
            yield self._span(parts)

    def _parts(self) -> Iterator[tuple[int, Chunk, int, int]]:
        """Each chunk's share of each window: the window's number, and where in the chunk that starts and stops."""
        rate, number, last_mark = self.decoder.rate, 0, None
        for chunk in self.decoder.chunks():
            if chunk.packet.size:  # or it is what the decoder still held
                self.do_marks_rise &= chunk.mark is not None and (last_mark is None or chunk.mark > last_mark)
                last_mark = chunk.mark
            start, length = 0, len(chunk.values)
            while start < length:
                end = round((number + 1) * self.window * rate) if self.window else self.position + length + 1
                stop = min(length, start + end - self.position)
                yield number, chunk, start, stop
                self.position, start = self.position + stop - start, stop
                number += self.position == end
            if not self.window and self.position > (MAX_SECONDS + SLACK_SECONDS) * rate:
                raise Unreadable(TOO_LONG)

    def _span(self, parts: Iterator[tuple[int, Chunk, int, int]]) -> Span:
        is_exact, start, firsts = self.decoder.is_exact, self.position, list[tuple[int | None, int]]()
        digest, low, high, length = xxh3_64(), np.inf, -np.inf, 0

        def values() -> Iterator[Array]:
            for _, chunk, first, last in parts:
                if not firsts:
                    firsts.append((chunk.mark, first))
                if not is_exact:
                    digest.update(bytes(chunk.packet))
                yield chunk.values[first:last]

        for batch in batches(values()):
            if is_exact:
                digest.update(np.ascontiguousarray(batch).data)
            wave = mixed_down(batch)
            low, high, length = min(low, wave.min()), max(high, wave.max()), length + len(wave)
        mark, offset = firsts[0]
        digest.update(struct.pack("<3q", self.decoder.rate, length, 0 if is_exact else offset))
        return Span(start, start + length, digest.intdigest(), bool(high - low < SILENT_SPAN), mark, offset)


def _lacks_its_end(file: IO[bytes]) -> bool:
    """For WAV and Ogg, whose length FFmpeg takes from what is there."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    if head.startswith(b"RIFF"):
        stated = int.from_bytes(head[4:], "little")
        return size < stated < 2**31 - 2**16  # a recorder that cannot go back states the most that it can
    if not head.startswith(b"OggS"):
        return False
    file.seek(max(0, size - LARGEST_OGG_PAGE))
    page = file.read().rpartition(b"OggS\0")[2]
    if len(page) < 22 or not page[0] & LAST_OGG_PAGE:
        return True
    return len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
