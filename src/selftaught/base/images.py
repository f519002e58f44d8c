"""Geometry and filtering of image stacks, as products with small matrices."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, flat
from selftaught.base.threads import serial_blas

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def check_image_shape(shape: tuple[int, ...], who: str) -> None:
    if len(shape) not in (2, 3):
        raise InputError(
            f"{who} needs images, (n, h, w) or (n, h, w, c), or flat rows with image_shape=; "
            f"got samples of shape {shape}."
        )


def with_channels(images: Array) -> Array:
    return images if images.ndim == 4 else images[..., None]


def match_channels(images: Array, shape: tuple[int, ...]) -> Array:
    """Images turned grey or coloured, to have the channels of one sample of `shape`."""
    images = with_channels(images)
    wanted = shape[2] if len(shape) == 3 else 1
    has_transparency = images.shape[3] == 4 and images.max() <= 1
    if has_transparency and wanted != 4:  # lay it on white
        images = images[..., :3] * images[..., 3:] + (1 - images[..., 3:])
    if images.shape[3] != wanted:
        grey = images @ LUMA if images.shape[3] == 3 else images.mean(axis=3)
        images = np.repeat(grey[..., None], wanted, axis=3)
    return images if len(shape) == 3 else images[..., 0]


def filter_axes(images: Array, down: Array, across: Array) -> Array:
    """Apply one matrix to every column of pixels and another to every row."""
    planes = np.moveaxis(with_channels(images), 3, 1)
    planes = down.astype(images.dtype) @ np.ascontiguousarray(planes) @ across.T.astype(images.dtype)
    return np.moveaxis(planes, 1, 3) if images.ndim == 4 else planes[:, 0]


def resize(images: Array, size: tuple[int, ...]) -> Array:
    """Linear interpolation, widened when shrinking so that nothing aliases."""
    if images.shape[1:3] == size[:2]:
        return images
    return filter_axes(images, *map(_resampling, images.shape[1:3], size))


@lru_cache(maxsize=32)
def _resampling(old: int, new: int) -> Array:
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    weights = np.maximum(0, 1 - np.abs(np.arange(old) - centres) / max(1, old / new))
    return weights / weights.sum(axis=1, keepdims=True)


def size_within(shape: tuple[int, ...], shortest: int, longest: int) -> tuple[int, int]:
    """The size with the same proportions whose longer side lies between the limits."""
    side = max(shape[:2])
    factor = min(max(side, shortest), longest) / side
    return max(1, round(shape[0] * factor)), max(1, round(shape[1] * factor))


def blur(images: Array, sigma: float) -> Array:
    return filter_axes(images, *(gaussian_filter1d(np.eye(side), sigma, axis=0) for side in images.shape[1:3]))


def standardize(images: Array) -> Array:
    """Each sample at mean 0 and deviation 1, so that its range does not matter. A blank one becomes zero."""
    rows = flat(images) - flat(images)[:, :1]  # first, so that a blank sample is exactly zero
    rows -= rows.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])[:, None]
    rows /= np.where(deviation > 0, deviation, 1)
    return rows.reshape(images.shape)


def distort(images: Array, rng: np.random.Generator) -> Array:
    """Each image slightly turned, stretched, sheared and shifted, at random."""
    n_images, height, width = images.shape[:3]
    centre = np.array([height - 1, width - 1])[:, None, None] / 2
    grid = np.indices((height, width)) - centre
    moved = np.einsum("nij,jhw->inhw", np.eye(2) + rng.normal(0, 0.15, (n_images, 2, 2)), grid)
    moved += centre[:, None] * (1 + rng.normal(0, 0.04, (2, n_images, 1, 1)))
    which = np.broadcast_to(np.arange(n_images)[:, None, None], moved.shape[1:])
    planes = np.moveaxis(with_channels(images), 3, 0)
    warped = [map_coordinates(plane, [which, *moved], order=1, mode="nearest") for plane in planes]
    return np.stack(warped, axis=3).reshape(images.shape)


def cut_patches(images: Array, size: tuple[int, ...], n_each: int, rng: np.random.Generator) -> Array:
    """`n_each` windows from random places in every image."""
    which = np.repeat(np.arange(len(images)), n_each)[:, None, None]
    top, left = (rng.integers(images.shape[1 + axis] - size[axis] + 1, size=which.shape) for axis in (0, 1))
    return images[which, top + np.arange(size[0])[:, None], left + np.arange(size[1])]


def zca_whitening(patches: Array) -> Array:
    """A damped ZCA transform that brings the patches' mean squared length to 1."""
    with serial_blas:
        variances, axes = np.linalg.eigh(patches.T.astype(np.float64) @ patches / len(patches))
    gains = 1 / np.sqrt(np.maximum(variances, 0) + 0.1 * variances.mean() + 1e-12)
    gains /= np.sqrt(max(variances @ gains**2, 1e-12))
    return ((axes * gains) @ axes.T).astype(patches.dtype)
