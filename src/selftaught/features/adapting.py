"""Unlabeled data from elsewhere, made to look like the labeled samples."""

import math
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.images import cut_patches, match_channels, resize
from selftaught.base.rows import Array, Rows, draw_rows, map_rows, read_rows, reshape_rows, take_rows
from selftaught.base.threads import blocks
from selftaught.base.validation import check_rows

MAX_SAMPLES, MAX_VALUES = 50_000, 10**8


def adapt_samples(unlabeled: Any, shape: tuple[int, ...], how: str, rng: np.random.Generator) -> Rows:
    """Samples of `shape` from an array or a list of images of any sizes, cut into patches or resized."""
    if isinstance(unlabeled, list | tuple) and len(unlabeled) and np.ndim(unlabeled[0]) >= 2 and len(shape) > 1:
        stacks = [check_rows(np.asarray(image)[None], "X_unlabeled") for image in unlabeled]
    else:
        stacks = [check_rows(unlabeled, "X_unlabeled")]
        own = stacks[0].shape[1:]
        if own == shape or (1 in (len(own), len(shape)) and math.prod(own) == math.prod(shape)):
            return reshape_rows(stacks[0], shape)
        if len(own) == 1 or len(shape) == 1:
            raise InputError(
                f"X_unlabeled has samples of shape {own} and X of {shape}. Only images can be made to fit: "
                "pass both as image stacks, or set image_shape."
            )
    most = math.ceil(min(MAX_SAMPLES, MAX_VALUES / math.prod(shape)))
    stacks = [take_rows(stack, draw_rows(len(stack), most, rng)) if len(stack) > most else stack for stack in stacks]
    n_each = math.ceil(most / sum(map(len, stacks)))
    return np.concatenate([_fit_stack(stack, shape, how, n_each, rng) for stack in stacks])


def _fit_stack(images: Rows, shape: tuple[int, ...], how: str, n_each: int, rng: np.random.Generator) -> Array:
    factor = min(images.shape[1] / shape[0], images.shape[2] / shape[1])
    if factor < {"auto": 3, "patches": 1, "resize": math.inf}[how]:
        return np.asarray(map_rows(lambda block: resize(match_channels(block, shape), shape), images, 1, block_rows=32))
    n_each = min(n_each, math.ceil(4 * factor**2))  # any more would mostly overlap
    parts = (match_channels(read_rows(images, rows), shape) for rows in blocks(len(images), 16))
    return np.concatenate([cut_patches(part, shape, n_each, rng) for part in parts])
