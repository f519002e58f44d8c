"""The view of an image as its texture and colour."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from selftaught.base.images import size_within
from selftaught.base.rows import Array, draw_rows, map_rows, read_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.features.texture import N_SYMMETRIES, TextureCoder
from selftaught.io.samples import Samples, Size
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.brightness import PixelRange
from selftaught.views.shapes import LEARNING_SIDE
from selftaught.views.view import View

MOST_IMAGES, MOST_VALUES = 1000, 2**24
N_AXES, WHITENING = 64, 0.7


@saved("TextureView")
@dataclass(frozen=True, eq=False)
class Texture(View):
    """What an image is made of, wherever and whichever way up. It serves for surfaces, tissue and land."""

    name = "texture"
    takes = "image"
    cost = 1.5

    decoded_size: Size
    pixel_range: PixelRange
    coder: TextureCoder
    axes: Axes

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        rng = np.random.default_rng(seed)
        decoded_size, pixel_range = size_within(samples.shape, 1, LEARNING_SIDE), PixelRange.of(samples)
        values = samples.read(decoded_size)
        rows = draw_rows(len(samples), min(MOST_IMAGES, 1 + MOST_VALUES // math.prod(values.shape[1:])), rng)
        images = pixel_range.to_unit(read_rows(values, rows))
        coder = TextureCoder.learn(images, rng)
        features = map_rows(coder.describe, images, n_jobs, block_rows=64)
        return cls(decoded_size, pixel_range, coder, find_spectrum(features, seed, N_AXES).axes(WHITENING))

    def image_size(self) -> Size:
        return self.decoded_size

    def extract(self, block: Array) -> Array:
        return unit_rows(self.axes.project(self.coder.describe(self.pixel_range.to_unit(block))))

    def atoms(self) -> Array:
        filters, side = self.coder.filters.T, self.coder.patch_side
        upright = filters[: len(filters) // N_SYMMETRIES]
        return np.moveaxis(upright.reshape(len(upright), -1, side, side), 1, 3)
