"""Mel spectrograms, with a frame every 10 ms, and as pictures."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.fft import rfft

from selftaught.base.rows import Array
from selftaught.data.sounds.clips import RATE

# Saved models hold features that are made of these, so nothing here may change them.
FRAME, HOP = 400, 160
SAFE_TOP = 7000  # in hertz; what is left above it at 16 kHz depends on the encoder and the resampler
DECIBELS_HEARD, PAUSE_DECIBELS = 80, 30  # below a clip's loudest: where all is alike, and where a pause begins
FRAMES_AT_ONCE = 1000
SHOWN_BANDS, SHOWN_DECIBELS, QUIETEST_PEAK, WIDEST_PICTURE = 80, 70, 1e-4, 1024


def mel_power(wave: Array, n_bands: int, top: float = RATE / 2) -> Array:
    """`(len(wave) // HOP, n_bands)`, from Hann windows that are centred on the hops, as Whisper has them."""
    frames = sliding_window_view(np.pad(wave, FRAME // 2, "reflect"), FRAME)[::HOP][: len(wave) // HOP]
    window = np.hanning(FRAME + 1)[:-1].astype(np.float32)
    spectra = (rfft(part * window) for part in pieces(frames, FRAMES_AT_ONCE))
    return np.concatenate([(one.real**2 + one.imag**2) @ mel_filters(n_bands, top) for one in spectra])


def mel_decibels(wave: Array, n_bands: int) -> Array:
    levels = 10 * np.log10(mel_power(wave, n_bands, SAFE_TOP) + 1e-12)
    return np.maximum(levels, levels.max() - DECIBELS_HEARD)


def at_full_scale(wave: Array) -> Array:
    """So that the gain of the recording does not matter."""
    wave = wave - wave.mean()
    return wave * np.float32(0.5 / max(np.abs(wave).max(), 1e-4))


def pieces(frames: Array, at_most: int) -> Iterator[Array]:
    """Of even lengths."""
    return iter(np.array_split(frames, max(1, math.ceil(len(frames) / at_most))))


@cache
def mel_filters(n_bands: int, top: float) -> Array:
    """Triangles of equal area, `(n_frequencies, n_bands)`, on Slaney's scale: linear to 1 kHz, and then logarithmic."""
    mels_an_octave = 27 / math.log2(6.4)
    mels = np.linspace(0, 15 + mels_an_octave * math.log2(top / 1000), n_bands + 2)
    corners = np.where(mels < 15, 1000 * mels / 15, 1000 * 2 ** ((mels - 15) / mels_an_octave))
    frequencies = np.linspace(0, RATE / 2, FRAME // 2 + 1)
    triples = sliding_window_view(corners, 3)
    bands = [np.interp(frequencies, three, (0, 2 / (three[2] - three[0]), 0)) for three in triples]
    return np.array(bands, np.float32).T


def draw_spectrogram(wave: Array, side: int) -> Array:
    """Time runs to the right, and pitch upward. The loudest is the brightest, unless all is faint."""
    from matplotlib import colormaps

    power = mel_power(wave, SHOWN_BANDS)
    decibels = 10 * np.log10(power / max(power.max(), QUIETEST_PEAK) + 1e-12)
    shares = (1 + decibels.T[::-1] / SHOWN_DECIBELS).clip(0, 1).astype(np.float32)
    width = min(side, WIDEST_PICTURE)
    shares = np.asarray(Image.fromarray(shares).resize((width, width // 2), Image.Resampling.BILINEAR))
    return colormaps["magma"](shares)[..., :3]
