"""What the views of an image's shapes share: they see it small, and blind to its brightness and contrast."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import eigh

from selftaught.base.images import distort, resize, size_within, standardize
from selftaught.base.rows import Array, flat, map_rows, unit_rows
from selftaught.base.threads import blocks, serial_blas
from selftaught.data.samples import Samples, Size
from selftaught.sparse.encoder import Transformer, transform_any
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.view import View

LEARNING_SIDE = 64  # no view that learns from the pool sees more of an image than this
N_AXES_SHOWN = 32
N_PRINCIPAL_AXES, N_STEADY_AXES = 500, 150
N_DISTORTIONS, MAX_DISTORTIONS_EACH, DISTORTED_AT_ONCE = 3000, 20, 1024


@dataclass(frozen=True, eq=False)
class ShapeView(View):
    """A subclass may give `_fit_extractor` or `_describe_block`, and `_find_axes` for other than principal ones."""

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
        return find_spectrum(cls._describe(extractor, images, n_jobs), seed).axes(cls.whitening)

    @classmethod
    def _describe(cls, extractor: Transformer | None, images: Array, n_jobs: int | None) -> Array:
        return np.asarray(map_rows(partial(cls._describe_block, extractor), images, n_jobs))

    @staticmethod
    def _describe_block(extractor: Transformer | None, images: Array) -> Array:
        """Features of unit length, for images that have been reduced."""
        return unit_rows(flat(images) if extractor is None else transform_any(extractor, images))

    def image_size(self) -> Size:
        return self.decoded_size

    def extract(self, block: Array) -> Array:
        features = self._describe_block(self.extractor, _reduce(self.size, block))
        return unit_rows(self.axes.project(features))

    def atoms(self) -> Array | None:
        directions = self.axes.matrix.T[:N_AXES_SHOWN]
        return directions.reshape(len(directions), *self.size, -1)


class SteadyShapeView(ShapeView):
    """Along the directions that small distortions change least."""

    @classmethod
    def _find_axes(cls, images: Array, extractor: Transformer | None, seed: int, n_jobs: int | None) -> Axes:
        features = cls._describe(extractor, images, n_jobs)
        spectrum = find_spectrum(features, seed, N_PRINCIPAL_AXES)

        n_distortions = max(len(images), min(N_DISTORTIONS, MAX_DISTORTIONS_EACH * len(images)))
        originals = np.resize(np.arange(len(images)), n_distortions)
        rng = np.random.default_rng(seed)
        distorted = (distort(images[originals[rows]], rng) for rows in blocks(n_distortions, DISTORTED_AT_ONCE))
        changes = np.concatenate([cls._describe(extractor, some, n_jobs) for some in distorted]) - features[originals]
        with serial_blas:
            steady = _steady_directions(spectrum.variances, changes @ spectrum.directions)
            return Axes(spectrum.mean, (spectrum.directions @ steady).astype(features.dtype)).steadied(features)


def _steady_directions(variances: Array, changes: Array) -> Array:
    """The directions in which images differ most from each other and least from their own distortions."""
    nuisance = changes.T.astype(np.float64) @ changes / len(changes)
    ridge = 0.05 * np.trace(nuisance) / len(nuisance) + 1e-30
    ratios, directions = eigh(np.diag(variances), nuisance + ridge * np.eye(len(nuisance)))
    damped = directions * ratios**-0.1  # or the first few would drown the rest
    steadiest_first = damped[:, ::-1]
    return steadiest_first[:, :N_STEADY_AXES]


def _reduce(size: Size, images: Array) -> Array:
    return resize(standardize(images), size)
