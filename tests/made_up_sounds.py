"""Sounds for tests, and their files."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

NAMES = ["hum", "whistle", "hiss"]
CODECS = {
    ".wav": "pcm_s16le",
    ".flac": "flac",
    ".ogg": "vorbis",
    ".opus": "libopus",
    ".mp3": "libmp3lame",
    ".m4a": "aac",
    ".aac": "aac",
    ".aiff": "pcm_s16be",
}


def sound(number, seed, seconds=0.5, rate=16_000):
    """One of `NAMES`, at a pitch and a loudness of its own."""
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    pitch, loudness = rng.uniform(0.9, 1.1), rng.uniform(0.1, 0.3)
    hum = sum(np.sin(2 * np.pi * 120 * pitch * overtone * times) / overtone for overtone in (1, 2, 3))
    whistle = np.sin(2 * np.pi * 2500 * pitch * times + 40 * np.sin(2 * np.pi * 6 * times))
    noise = rng.standard_normal(len(times))
    return (loudness * [hum, whistle, noise / 2][number] + 0.002 * noise).astype(np.float32)


def write(path, wave, rate=16_000, codec=None, title=None, **options):
    """`wave` is `(n,)` or `(n, n_channels)`."""
    path, wave = Path(path), np.atleast_2d(wave.T).astype(np.float32)
    path.parent.mkdir(parents=True, exist_ok=True)
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(wave)]
    with av.open(path, "w", options=options) as file:
        file.metadata.update({"title": title} if title else {})
        codec = codec or CODECS[path.suffix]
        own_layout = "stereo" if codec == "vorbis" else layout  # FFmpeg's own encoder knows no other
        stream = file.add_stream(codec, rate, {"strict": "experimental"}, layout=own_layout)
        stream.bit_rate = 64_000 * len(wave)
        for start in range(0, wave.shape[1], 2**16):
            frame = av.AudioFrame.from_ndarray(wave[:, start : start + 2**16].T.reshape(1, -1).copy(), "flt", layout)
            frame.sample_rate, frame.pts, frame.time_base = rate, start, Fraction(1, rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def write_clips(folder, n, endings=(".wav",)):
    """Gives each file's class, by its name."""
    names = [f"{row:02}{endings[row % len(endings)]}" for row in range(n)]
    for row, name in enumerate(names):
        write(Path(folder, name), sound(row % 3, row))
    return {name: NAMES[row % 3] for row, name in enumerate(names)}


def recording(n_seconds, seed=0, rate=16_000):
    """Another sound each second. Also gives their classes."""
    numbers = np.random.default_rng(seed).permutation(n_seconds) % 3
    parts = [sound(number, [seed, second], 1, rate) for second, number in enumerate(numbers)]
    return np.concatenate(parts), [NAMES[number] for number in numbers]
