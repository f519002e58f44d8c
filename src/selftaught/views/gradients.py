"""The view of an image as the directions of its edges."""

import numpy as np

from selftaught.base.images import blur, resize, with_channels
from selftaught.base.rows import Array, flat, unit_rows
from selftaught.base.saving import saved
from selftaught.sparse.encoder import Transformer
from selftaught.views.shapes import SteadyShapeView

# Saved models hold these features, so nothing here may change them.
SIDE, N_DIRECTIONS, GRIDS = 48, 12, (2, 6)
CONTRAST_SIGMA, CONTRAST_FLOOR = 3.0, 0.3


@saved("GradientsView")
class Gradients(SteadyShapeView):
    """Histograms of oriented gradients (Dalal and Triggs 2005). They serve for outlines, in any light and colour."""

    name = role = "gradients"
    cost = 0.3
    sides = (SIDE // 2, SIDE)

    @staticmethod
    def _describe_block(extractor: Transformer | None, images: Array) -> Array:
        edges = oriented_edges(resize(with_channels(images), (SIDE, SIDE)))
        return unit_rows(np.hstack([unit_rows(np.sqrt(flat(resize(edges, (n, n))) + 1e-6)) for n in GRIDS]))

    def atoms(self) -> None:
        return None


def oriented_edges(images: Array) -> Array:
    """`(n, h, w, N_DIRECTIONS)`: each gradient's length beside those round it, times `cos^16` of its angle to each."""
    down, across = np.gradient(images, axis=(1, 2))
    pairs = (across, across), (across, down), (down, down)
    tensor = np.stack([np.einsum("nhwc,nhwc->nhw", *pair) for pair in pairs], axis=3)
    energy = tensor[..., 0] + tensor[..., 2] + 1e-12
    angles = np.pi * np.arange(N_DIRECTIONS) / N_DIRECTIONS
    forms = np.array([np.cos(angles) ** 2, np.sin(2 * angles), np.sin(angles) ** 2], images.dtype)
    tuning = (tensor / energy[..., None]).reshape(-1, 3) @ forms  # squared cosines
    for _ in range(3):
        tuning *= tuning
    lengths = np.sqrt(energy)
    lengths /= blur(lengths, CONTRAST_SIGMA) + CONTRAST_FLOOR * lengths.mean(axis=(1, 2), keepdims=True)
    return lengths[..., None] * tuning.reshape(*lengths.shape, -1)
