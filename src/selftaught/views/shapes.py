"""What the views of an image's shapes share: they see it small, and blind to its brightness and contrast."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from selftaught.base.images import resize, size_within, standardize
from selftaught.base.rows import Array, flat, map_rows, unit_rows
from selftaught.data.samples import Samples, Size
from selftaught.sparse.encoder import Transformer, transform_any
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.view import View

LEARNING_SIDE = 64  # no view that learns from the pool sees more of an image than this
N_AXES_SHOWN = 32


@dataclass(frozen=True, eq=False)
class ShapeView(View):
    """A subclass may give `_fit_extractor`, and `_find_axes` in place of the principal components."""

    takes = "image"
    sides: ClassVar[tuple[int, int]] = (1, LEARNING_SIDE)  # the limits of `size`'s longer side
    whitening: ClassVar[float] = 0.0

    decoded_size: Size
    size: Size
    extractor: Transformer | None
    axes: Axes

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        decoded_size = size_within(samples.shape, 1, LEARNING_SIDE)
        size = size_within(samples.shape, *cls.sides)
        images = map_rows(partial(_reduce, size), samples.read(decoded_size), n_jobs, block_rows=64)
        extractor = cls._fit_extractor(images, seed, n_jobs)
        return cls(decoded_size, size, extractor, cls._find_axes(images, extractor, seed, n_jobs))

    @classmethod
    def _fit_extractor(cls, images: Array, seed: int, n_jobs: int | None) -> Transformer | None:
        return None

    @classmethod
    def _find_axes(cls, images: Array, extractor: Transformer | None, seed: int, n_jobs: int | None) -> Axes:
        return find_spectrum(describe(extractor, images, n_jobs), seed).axes(cls.whitening)

    def image_size(self) -> Size:
        return self.decoded_size

    def extract(self, block: Array) -> Array:
        features = _describe_block(self.extractor, _reduce(self.size, block))
        return unit_rows(self.axes.project(features))

    def atoms(self) -> Array:
        directions = self.axes.matrix.T[:N_AXES_SHOWN]
        return directions.reshape(len(directions), *self.size, -1)


def describe(extractor: Transformer | None, images: Array, n_jobs: int | None) -> Array:
    """Features of unit length, for images that have been reduced."""
    return np.asarray(map_rows(partial(_describe_block, extractor), images, n_jobs))


def _reduce(size: Size, images: Array) -> Array:
    return resize(standardize(images), size)


def _describe_block(extractor: Transformer | None, images: Array) -> Array:
    return unit_rows(flat(images) if extractor is None else transform_any(extractor, images))
