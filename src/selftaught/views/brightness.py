"""The range of some images' values, for a network, which needs to know white."""

import math
from typing import NamedTuple, Self

import numpy as np

from selftaught.base.rows import Array, draw_rows, flat, read_rows
from selftaught.base.saving import saved
from selftaught.io.samples import Samples

N_IMAGES_EXAMINED = 100
UNIT_RANGE_LIMIT = 1.5  # values up to this are in 0-1, a little overshot
DIM_PEAK = 0.26  # a pool that is never brighter uses only the low bits of its files, as 12-bit cameras do


@saved("PixelRange")
class PixelRange(NamedTuple):
    black: float
    white: float
    unit_range_limit: float = UNIT_RANGE_LIMIT

    @classmethod
    def of(cls, samples: Samples) -> Self:
        rows = draw_rows(len(samples), N_IMAGES_EXAMINED, np.random.default_rng(0))
        images = read_rows(samples.read(samples.handy_size), rows)
        darkest, brightest = float(images.min()), float(images.max())
        if darkest < 0:
            return cls(darkest, max(brightest, darkest + 1e-12))
        if 0 < brightest < DIM_PEAK:
            return cls(0.0, 2.0 ** math.ceil(math.log2(brightest)))
        return cls(0.0, 1.0 if brightest <= UNIT_RANGE_LIMIT else brightest)

    def to_unit(self, images: Array) -> Array:
        """Float32 values from 0 to 1. Images in 0-1 and in 0-255 are told apart, whichever the fit saw."""
        whites = np.full(len(images), self.white)
        if self.black == 0 and self.white >= 1:
            is_in_unit_range = flat(images).max(axis=1) <= self.unit_range_limit
            whites = np.where(is_in_unit_range, 1, 255 if self.white == 1 else self.white)
        spans = (whites - self.black).reshape(-1, *[1] * (images.ndim - 1))
        return np.divide(images - self.black, spans, dtype=np.float32)
