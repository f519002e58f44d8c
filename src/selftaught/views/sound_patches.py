"""The view of a sound as the sparse codes of patches of its spectrogram, by atoms that are learned from the pool."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array, draw_rows, flat, unit_rows
from selftaught.base.saving import saved
from selftaught.base.threads import blocks, serial_blas
from selftaught.data.samples import Samples
from selftaught.data.sounds.spectra import PAUSE_DECIBELS, at_full_scale, mel_decibels
from selftaught.sparse.dictionary import DictionaryLearner
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.view import View

N_ATOMS, ALPHA, N_STEPS = 256, 0.15, 100
N_PATCHES, MAX_PATCHES_EACH, MAX_CLIPS, PATCHES_AT_ONCE = 40_000, 100, 1000, 1024
N_AXES, WHITENING = 128, 0.3


@saved("SoundPatchCutter")
class PatchCutter(NamedTuple):
    n_bands: int = 40
    n_frames: int = 8
    stride: int = 2
    pause_decibels: float = PAUSE_DECIBELS
    flat_variance: float = 10.0  # patches that vary less than this, in squared decibels, are played down

    def find(self, wave: Array) -> tuple[Array, Array]:
        """Every patch, `(n, n_bands, n_frames)`, and the places of those that are no pause."""
        margin = self.n_frames // 2
        levels = np.pad(mel_decibels(at_full_scale(wave), self.n_bands), ((margin, margin), (0, 0)), "edge")
        peaks = sliding_window_view(levels.max(axis=1), self.n_frames)[:: self.stride].max(axis=1)
        places = np.flatnonzero(peaks > peaks.max() - self.pause_decibels)
        return sliding_window_view(levels, self.n_frames, 0)[:: self.stride], places

    def normalize(self, windows: Array) -> Array:
        patches = flat(windows) - windows.mean(axis=(1, 2))[:, None]
        squares = np.einsum("ij,ij->i", patches, patches)
        return patches / np.sqrt(squares + self.flat_variance * patches.shape[1])[:, None]


@saved("SoundPatchesView")
@dataclass(frozen=True, eq=False)
class SoundPatches(View):
    """The shapes in a sound's start, middle and end, whatever its loudness. It serves for calls, words and events.

    Each patch of 80 ms that is no pause is whitened, and coded by soft thresholds of both signs on the atoms.
    """

    name = role = "sound-patches"
    takes = "sound"
    cost = 5.0

    cutter: PatchCutter
    mean: Array  # of the patches
    filters: Array  # (n_values, n_atoms): the whitening, and then the atoms
    shapes: Array  # the atoms with the whitening undone, (n_atoms, n_bands, n_frames)
    threshold: float = 0.1
    n_parts: int = 3
    axes: Axes | None = None

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        cutter = PatchCutter()
        patches = _draw_patches(cutter, samples, seed, n_jobs)
        mean = patches.mean(axis=0)
        patches -= mean
        with serial_blas:
            whitening = _partial_whitening(patches)
            learner = DictionaryLearner(N_ATOMS, ALPHA, max_steps=N_STEPS, random_state=seed, n_jobs=n_jobs)
            atoms = learner.fit(patches @ whitening).components_
            shapes = np.linalg.solve(whitening, atoms.T).T.reshape(-1, cutter.n_bands, cutter.n_frames)
            view = cls(cutter, mean, whitening @ atoms.T, shapes.astype(np.float16))
        features = view.extraction().run(samples, n_jobs)
        return replace(view, axes=find_spectrum(features, seed, N_AXES).axes(WHITENING).steadied(features))

    def fingerprint(self) -> str:
        return fingerprint(self.cutter, self.mean, self.filters, self.threshold, self.n_parts)

    def extract(self, block: Array) -> Array:
        return np.stack([self._describe(clip.wave()) for clip in block])

    def finish(self, extracted: Array) -> Array:
        assert self.axes is not None
        return unit_rows(self.axes.project(extracted))

    def atoms(self) -> Array:
        """As spectrograms, with pitch upward."""
        return self.shapes[:, ::-1].repeat(2, axis=2).astype(np.float32)

    def _describe(self, wave: Array) -> Array:
        windows, places = self.cutter.find(wave)
        times = self.n_parts * (np.arange(len(places)) + 0.5) / len(places)
        weights = np.exp(-2 * (times - np.arange(self.n_parts)[:, None] - 0.5) ** 2).astype(np.float32)
        pooled = np.zeros((self.n_parts, 2 * self.filters.shape[1]), np.float32)
        for part in blocks(len(places), PATCHES_AT_ONCE):
            responses = (self.cutter.normalize(windows[places[part]]) - self.mean) @ self.filters
            pooled += weights[:, part] @ np.maximum(np.hstack([responses, -responses]) - self.threshold, 0)
        return unit_rows(np.sqrt(pooled)).ravel()


def _draw_patches(cutter: PatchCutter, samples: Samples, seed: int, n_jobs: int | None) -> Array:
    """As many from each of some clips, so that long ones get no extra say."""
    some = samples.take(draw_rows(len(samples), MAX_CLIPS, np.random.default_rng(seed)))
    n_each = min(math.ceil(N_PATCHES / len(some)), MAX_PATCHES_EACH)

    def draw(clips: Array) -> Array:
        found = ((np.random.default_rng([seed, clip.span.key]), *cutter.find(clip.wave())) for clip in clips)
        return np.concatenate([cutter.normalize(windows[rng.choice(places, n_each)]) for rng, windows, places in found])

    return some.map(draw, None, n_jobs, 32, None)


def _partial_whitening(centred: Array) -> Array:
    """It levels only the directions that vary more than the mean one, since the rest are mostly noise.

    The patches then have a mean squared length of 1.
    """
    variances, directions = np.linalg.eigh(centred.T.astype(np.float64) @ centred / len(centred))
    gains = (variances.clip(0) + variances.mean() + 1e-12) ** -0.5
    gains /= np.sqrt(variances.clip(0) @ gains**2) or 1
    return ((directions * gains) @ directions.T).astype(np.float32)
