"""A clip as a file that every browser plays."""

import io
import wave

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.sounds.clips import RATE, Clip
from selftaught.data.sounds.decoding import frame_of

PLAYED_RATES = (8000, 48_000)
LOUDEST, MAX_GAIN = 0.7, 30  # field recordings are often too faint for a laptop's speaker
BITS_A_SECOND, QUICKEST = 24_000, "9"


def as_wav(clip: Clip) -> bytes:
    """At its own rate, as far as people hear."""
    rate, buffer = int(np.clip(clip.rate, *PLAYED_RATES)), io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.rint(32767 * _audible(clip.wave(rate))).astype(np.int16).tobytes())
    return buffer.getvalue()


def as_mp3(clip: Clip, max_seconds: float | None) -> bytes:
    """Small enough for a page to hold hundreds."""
    import av

    codec = av.CodecContext.create("libmp3lame", "w")
    codec.sample_rate, codec.layout, codec.format, codec.bit_rate = RATE, "mono", "fltp", BITS_A_SECOND
    codec.options = {"compression_level": QUICKEST}
    frame = frame_of(_audible(clip.wave(RATE, max_seconds)), RATE)
    return b"".join(map(bytes, [*codec.encode(frame), *codec.encode(None)]))


def _audible(samples: Array) -> Array:
    samples = samples - samples.mean()
    return samples * (LOUDEST / max(np.abs(samples).max(), LOUDEST / MAX_GAIN))
