"""The view of a sound as statistics of its mel-frequency cepstral coefficients."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.fft import dct

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array, unit_rows
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.data.sounds.spectra import mel_decibels
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.view import View

MIN_SPREAD = 0.01  # in decibels; a statistic that varies less says nothing


@saved("MfccView")
@dataclass(frozen=True, eq=False)
class Mfcc(View):
    """Each coefficient's mean, its spread, and how quickly it changes. It serves for voices, rooms and steady noises.

    No other view knows how loud a sound is.
    """

    name = role = "mfcc"
    takes = "sound"
    cost = 4.0

    n_bands: int = 64
    n_coefficients: int = 40
    axes: Axes | None = None

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        view = cls()
        features = view.extraction().run(samples, n_jobs)
        scales = 1 / np.maximum(features.std(axis=0), MIN_SPREAD)
        return replace(view, axes=find_spectrum(features, seed, scales=scales).axes().steadied(features))

    def fingerprint(self) -> str:
        return fingerprint(self.n_bands, self.n_coefficients)

    def extract(self, block: Array) -> Array:
        return np.stack([self._describe(clip.wave()) for clip in block])

    def finish(self, extracted: Array) -> Array:
        assert self.axes is not None
        return unit_rows(self.axes.project(extracted))

    def _describe(self, wave: Array) -> Array:
        cepstra = dct(mel_decibels(wave, self.n_bands), norm="ortho")[:, : self.n_coefficients]
        return np.concatenate([cepstra.mean(axis=0), cepstra.std(axis=0), (cepstra[2:] - cepstra[:-2]).std(axis=0)])
