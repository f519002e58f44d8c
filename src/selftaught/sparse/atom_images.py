"""What an encoder has learned, as images."""

import math
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from selftaught.base.images import with_channels
from selftaught.base.rows import Array, flat


def atom_images(model: Any) -> Array:
    """An encoder's atoms, each in the shape of a sample or a patch."""
    check_is_fitted(model)
    encoder = getattr(model, "encoder_", model)
    atoms = encoder.back_project() if hasattr(encoder, "back_project") else encoder.components_
    shape = getattr(model, "patch_shape_", None) or getattr(model, "sample_shape_", atoms.shape[1:])
    return atoms.reshape(len(atoms), *shape)


def learned_atoms(transformer: Any) -> Array | None:
    """`atom_images` of any transformer that has atoms, if they are images."""
    if not any(hasattr(transformer, name) for name in ("encoder_", "components_", "layers_")):
        return None
    atoms = atom_images(transformer)
    return atoms if atoms.ndim > 2 else None


def mosaic(images: Array, n_columns: int, signed: bool) -> Array:
    """Images on a white grid, each stretched over [0, 1]."""
    images = with_channels(images)
    images = images[..., :3] if images.shape[3] >= 3 else images[..., :1]
    high = (np.abs(flat(images)) if signed else flat(images)).max(axis=1)[:, None, None, None]
    low = -high if signed else flat(images).min(axis=1)[:, None, None, None]
    n_rows, (height, width, n_channels) = math.ceil(len(images) / n_columns), images.shape[1:]
    tiles = np.ones((n_rows * n_columns, height + 1, width + 1, n_channels))
    tiles[: len(images), 1:, 1:] = (images - low) / np.where(high > low, high - low, 1)
    rows_of_tiles = tiles.reshape(n_rows, n_columns, *tiles.shape[1:]).swapaxes(1, 2)
    grid = rows_of_tiles.reshape(n_rows * (height + 1), -1, n_channels)
    return np.pad(grid, ((0, 1), (0, 1), (0, 0)), constant_values=1).squeeze()
