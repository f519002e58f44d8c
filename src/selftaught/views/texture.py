"""The view of an image as its texture and colour."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from selftaught.base.images import size_within
from selftaught.base.rows import Array, draw_rows, flat, map_rows, read_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.data.samples import Samples, Size
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.shapes import LEARNING_SIDE
from selftaught.views.transformers.texture import SYMMETRIES, TextureCoder
from selftaught.views.view import View

MAX_IMAGES, MAX_VALUES = 1000, 2**24
N_AXES, WHITENING = 64, 0.7


@saved("TextureView")
@dataclass(frozen=True, eq=False)
class Texture(View):
    """What an image is made of, wherever and whichever way up. It serves for surfaces, tissue and land."""

    name = role = "texture"
    takes = "image"
    cost = 2.0

    decoded_size: Size
    coder: TextureCoder
    axes: Axes

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        rng = np.random.default_rng(seed)
        decoded_size = size_within(samples.shape, 1, LEARNING_SIDE)
        values = samples.read(decoded_size)
        rows = draw_rows(len(samples), min(MAX_IMAGES, 1 + MAX_VALUES // math.prod(values.shape[1:])), rng)
        images = _by_peak(read_rows(values, rows))
        coder = TextureCoder.learn(images, rng)
        features = map_rows(coder.describe, images, n_jobs, block_rows=64)
        return cls(decoded_size, coder, find_spectrum(features, seed, N_AXES).axes(WHITENING).steadied(features))

    def image_size(self) -> Size:
        return self.decoded_size

    def extract(self, block: Array) -> Array:
        return unit_rows(self.axes.project(self.coder.describe(_by_peak(block))))

    def atoms(self) -> Array:
        filters, side = self.coder.filters.T, self.coder.patch_side
        upright = filters[: len(filters) // len(SYMMETRIES)]
        return np.moveaxis(upright.reshape(len(upright), -1, side, side), 1, 3)


def _by_peak(images: Array) -> Array:
    """Each image divided by its brightest value, so that its range does not matter."""
    peaks = np.abs(flat(images)).max(axis=1)
    return (images.T / np.where(peaks > 0, peaks, 1)).T.astype(np.float32)
