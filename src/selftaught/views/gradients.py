"""The view of an image as the directions of its edges."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.images import blur, resize, with_channels
from selftaught.base.rows import Array, flat, unit_rows
from selftaught.base.saving import saved
from selftaught.views.shapes import SteadyShapeView


@saved("GradientHistograms")
class GradientHistograms(NamedTuple):
    side: int = 48
    n_directions: int = 12
    grids: tuple[int, ...] = (2, 6)
    contrast_sigma: float = 3.0
    contrast_floor: float = 0.3

    def describe(self, images: Array) -> Array:
        edges = self.oriented_edges(resize(with_channels(images), (self.side, self.side)))
        return unit_rows(np.hstack([unit_rows(np.sqrt(flat(resize(edges, (n, n))) + 1e-6)) for n in self.grids]))

    def oriented_edges(self, images: Array) -> Array:
        """`(n, h, w, n_directions)`: each gradient's length beside those round it, by `cos^16` of its angle to each."""
        down, across = np.gradient(images, axis=(1, 2))
        pairs = (across, across), (across, down), (down, down)
        tensor = np.stack([np.einsum("nhwc,nhwc->nhw", *pair) for pair in pairs], axis=3)
        energy = tensor[..., 0] + tensor[..., 2] + 1e-12
        angles = np.pi * np.arange(self.n_directions) / self.n_directions
        forms = np.array([np.cos(angles) ** 2, np.sin(2 * angles), np.sin(angles) ** 2], images.dtype)
        tuning = (tensor / energy[..., None]).reshape(-1, 3) @ forms  # squared cosines
        for _ in range(3):
            tuning *= tuning
        lengths = np.sqrt(energy)
        lengths /= blur(lengths, self.contrast_sigma) + self.contrast_floor * lengths.mean(axis=(1, 2), keepdims=True)
        return lengths[..., None] * tuning.reshape(*lengths.shape, -1)


@saved("GradientsView")
class Gradients(SteadyShapeView):
    """Histograms of oriented gradients (Dalal and Triggs 2005). They serve for outlines, in any light and colour."""

    name = role = "gradients"
    cost = 0.3
    sides = (24, 48)

    @classmethod
    def _fit_extractor(cls, images: Array, seed: int, n_jobs: int | None) -> Any:
        return GradientHistograms()

    @staticmethod
    def _describe_block(extractor: Any, images: Array) -> Array:
        return extractor.describe(images)

    def atoms(self) -> None:
        return None
