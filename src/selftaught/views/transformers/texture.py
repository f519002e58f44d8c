"""An image as the sparse codes of its patches, pooled over the whole of it, whichever way up it lies.

Every atom is used in its eight flips and quarter turns. Turning an image then only permutes each atom's eight pooled
responses, so their mean and their spread stay as they were.
"""

import math
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from selftaught.base.images import resize, with_channels, zca_whitening
from selftaught.base.rows import Array, dots, unit_rows
from selftaught.base.saving import saved
from selftaught.sparse.kernels.jit import kernel

SYMMETRIES = list(product((1, -1), range(4)))  # of a square: a direction across it, and quarter turns
N_ATOMS, N_PATCHES, N_ROUNDS = 64, 20_000, 8


@saved("TextureCoder")
class TextureCoder(NamedTuple):
    mean: float  # of the pixels that it learned from
    deviation: float
    filters: Array  # (patch values, 8 * n_atoms), with the whitening folded in
    sides: tuple[int, ...] = (49, 25)  # odd, so that every second patch makes a grid that is the same from each edge
    patch_side: int = 5
    stride: int = 2
    flat_variance: float = 0.01  # patches that vary less than this share of all pixels' variance are played down
    threshold: float = 0.25
    peak_weight: float = 0.15
    colour_weight: float = 0.3
    n_levels: int = 8  # of each colour histogram

    @classmethod
    def learn(cls, images: Array, rng: np.random.Generator) -> Self:
        """From images `(n, h, w[, c])`. Later ones must have the same range of values."""
        coder = cls(float(images.mean(dtype=np.float64)), float(images.std(dtype=np.float64)) or 1.0, np.empty(0))
        n_each = math.ceil(N_PATCHES / (len(images) * len(coder.sides)))
        everywhere = (coder._patches(level) for image in images for level in coder._pyramid(image))
        patches = np.concatenate([some[rng.integers(len(some), size=n_each)] for some in everywhere])
        whitening = zca_whitening(coder._orbits(patches))  # from all eight copies, so that it commutes with turning
        atoms = coder._learn_atoms(patches @ whitening, rng)
        return coder._replace(filters=whitening @ coder._orbits(atoms).T)

    def describe(self, images: Array) -> Array:
        """The pooled codes at each scale, and a histogram of the colours that the patches lose with their means."""
        pyramids = [self._pyramid(image) for image in images]
        codes = [np.concatenate([self._pooled_codes(self._patches(level)) for level in levels]) for levels in pyramids]
        colours = [self._colour_histogram(levels[-1]) for levels in pyramids]
        return np.column_stack([unit_rows(np.array(codes)), self.colour_weight * unit_rows(np.array(colours))])

    def _pyramid(self, image: Array) -> list[Array]:
        """The image as a square `(side, side, c)` at each scale."""
        standard = (with_channels(image[None]).astype(np.float32) - self.mean) / self.deviation
        return [resize(standard, (side, side))[0] for side in self.sides]

    def _patches(self, image: Array) -> Array:
        """Rows of `(c, side, side)`, without their contrast and mean. One mean serves all channels, so hue stays."""
        windows = sliding_window_view(image, (self.patch_side, self.patch_side), axis=(0, 1))
        patches = windows[:: self.stride, :: self.stride].reshape(-1, image.shape[2] * self.patch_side**2)
        centred = patches - patches.mean(axis=1, keepdims=True)
        energy = np.einsum("ij,ij->i", centred, centred)
        return centred / np.sqrt(energy + self.flat_variance * patches.shape[1])[:, None]

    def _pooled_codes(self, patches: Array) -> Array:
        """The mean and the spread, over each atom's eight positions, of its soft-threshold codes of either sign.

        Its strongest response counts too, since one small spot hardly moves a mean.
        """
        sums, peaks = np.zeros((2, 2, self.filters.shape[1]), np.float32)
        _accumulate(patches @ self.filters, np.float32(self.threshold), sums, peaks)
        pooled = sums / len(patches)
        roots, peak_roots = (_steady_root(values).reshape(2, len(SYMMETRIES), -1) for values in (pooled, peaks))
        summaries = roots.mean(axis=1), roots.std(axis=1), self.peak_weight * peak_roots.mean(axis=1)
        return np.concatenate(summaries).ravel()

    def _colour_histogram(self, image: Array) -> Array:
        """Soft histograms of the brightness, and of each channel's departure from it."""
        pixels = image.reshape(-1, image.shape[2])
        brightness = pixels.mean(axis=1, keepdims=True)
        values = np.concatenate([brightness, 3 * (pixels - brightness)], axis=1)
        levels = np.linspace(-2.5, 2.5, self.n_levels, dtype=np.float32)
        gaps = np.abs(np.clip(values, levels[0], levels[-1])[..., None] - levels) / (levels[1] - levels[0])
        return _steady_root(np.maximum(1 - gaps, 0).mean(axis=0)).ravel()

    def _orbits(self, patches: Array) -> Array:
        """The rows in each of their eight flips and quarter turns, one whole copy after another."""
        squares = patches.reshape(len(patches), -1, self.patch_side, self.patch_side)
        turned = [np.rot90(squares[..., ::direction], turns, axes=(2, 3)) for direction, turns in SYMMETRIES]
        return np.concatenate(turned).reshape(-1, patches.shape[1])

    def _learn_atoms(self, patches: Array, rng: np.random.Generator) -> Array:
        """Dictionary learning with one atom to a code (Coates and Ng 2012), which may be turned or flipped."""
        rows = np.arange(len(patches))
        undoing = np.argsort(self._orbits(np.arange(patches.shape[1])[None]), axis=1)
        energy = dots(patches, patches) + 1e-12
        atoms = unit_rows(patches[rng.choice(len(patches), N_ATOMS, p=energy / energy.sum())])
        for _ in range(N_ROUNDS):
            responses = patches @ self._orbits(atoms).T
            best = np.abs(responses).argmax(axis=1)
            symmetry, atom = np.divmod(best, N_ATOMS)
            upright = np.take_along_axis(patches, undoing[symmetry], axis=1)
            codes = np.zeros((len(patches), N_ATOMS), np.float32)
            codes[rows, atom] = responses[rows, best]
            atoms = unit_rows(atoms + codes.T @ upright)  # an atom that no patch chose stays as it is
        return atoms


@kernel
def _accumulate(responses: Array, threshold: Any, sums: Array, peaks: Array) -> None:
    """Add each filter's soft-threshold codes to `sums`, and raise its `peaks`. Both have a row for each sign."""
    zero = np.float32(0)
    for patch in range(len(responses)):
        for place in range(responses.shape[1]):
            response = responses[patch, place]
            sums[0, place] += max(response - threshold, zero)
            sums[1, place] += max(-response - threshold, zero)
        for place in range(responses.shape[1]):
            response = responses[patch, place]
            peaks[0, place] = max(peaks[0, place], response)
            peaks[1, place] = max(peaks[1, place], -response)


def _steady_root(values: Array) -> Array:
    """With a floor, or the root would magnify the rounding of values that should be zero."""
    return np.sqrt(values + 1e-4)
