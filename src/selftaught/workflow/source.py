"""DATA as the commands name it: where it is, and how it is read."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.images import size_within
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array, Rows, draw_rows, map_rows, read_rows, row_digests
from selftaught.features.patches import PatchFeatures
from selftaught.io.data import Data, StoredRows, open_data
from selftaught.io.images import Cache

DEFAULT_SIDE = 64


@dataclass(frozen=True)
class Source:
    path: Path
    labels: Path | None = None
    exclude: Sequence[str] = ()
    max_side: int | None = None  # of images; None reduces image files to 64, and leaves arrays be

    def open(self, shape: tuple[int, ...] | None = None, cache: Cache | None = None) -> Data:
        """Lazy samples, with labels as text or None."""
        data = open_data(self.path, self.labels, self.exclude, shape, self.max_side or DEFAULT_SIDE, cache)
        own = data.samples.shape[1:]
        if self.max_side and shape is None and len(own) > 1:
            data = reshaped(data, (*size_within(own, 1, self.max_side), *own[2:]))
        return replace(data, labels=_as_text(data.labels))

    def open_for(self, model: Any, columns: list[str] | None, cache: Cache | None = None) -> Data:
        shape = getattr(model, "sample_shape_", None) or (np.shape(model.components_)[1],)
        if self.max_side and self.max_side < max(shape[:2]):
            raise InputError(f"The model sets the samples' shape, {shape}, so leave out --max-side.")
        data, peak = self.open_like(shape, columns, cache), getattr(model, "pixel_peak_", 0)
        if peak > 2 and read_rows(data.samples, slice(16)).max() <= 1:
            warnings.warn(
                f"The model was fitted on pixels up to {peak:g}, but those of {self.path} are read as 0 to 1. "
                "If its results depend on that scale, fit it on what read_data gives.",
                stacklevel=2,
            )
        return data

    def open_like(self, shape: tuple[int, ...], columns: list[str] | None, cache: Cache | None = None) -> Data:
        """Samples as a model takes them: images at its size, and columns in its order."""
        data = self.open(shape, cache)
        if columns and data.columns and columns != data.columns:
            if missing := [name for name in columns if name not in data.columns]:
                raise InputError(f"{self.path} lacks the columns {missing}, which the model was fitted on.")
            data = replace(
                data, samples=data.samples[:, [data.columns.index(name) for name in columns]], columns=columns
            )
        if data.samples.shape[1:] != tuple(shape):  # images and flat rows may not even share a range
            raise InputError(
                f"{self.path} holds samples of shape {data.samples.shape[1:]}, but the model takes {shape}. "
                "Save them in that shape, and in the training data's units."
            )
        return data

    def open_for_encoder(self, encoder: Any, columns: list[str] | None, cache: Cache | None = None) -> tuple[Any, Data]:
        """A patch model serves images of any size, so there it is the encoder that is made to fit."""
        if not isinstance(encoder, PatchFeatures):
            return encoder, self.open_for(encoder, columns, cache)
        data = self.open(cache=cache)
        size, patch = data.samples.shape[1:3], encoder.patch_shape_
        if len(size) < 2 or size[0] < patch[0] or size[1] < patch[1]:
            raise InputError(f"The model takes images of at least {patch[0]}x{patch[1]}, and {self.path} has none.")
        return encoder._for_images((*size, *patch[2:])), reshaped(data, (*size, *patch[2:]))


def reshaped(data: Data, shape: tuple[int, ...]) -> Data:
    return replace(data, samples=StoredRows(data.samples.stored, shape))


def sample_rows(samples: Rows, at_most: int = 100_000) -> Array:
    """Few enough rows to hold in memory."""
    return draw_rows(len(samples), min(at_most, 10**8 // math.prod(samples.shape[1:])), np.random.default_rng(0))


def pixel_digests(samples: Rows) -> Array:
    """A number for each sample as a model sees it, the same whatever kind of file it came in."""
    return map_rows(lambda block: row_digests(block.astype(np.float32, copy=False)), samples, None)


def whole_if_so(labels: Array) -> Array:
    """Floats that only made room for NaN, as the whole numbers that a labels file would have."""
    return labels.astype(int) if labels.dtype.kind == "f" and (labels == np.rint(labels)).all() else labels


def _as_text(labels: Array) -> Array:
    if labels.dtype == object:
        return labels
    labeled, values = split_labels(labels, -1)
    text = np.full(len(labels), None, dtype=object)
    text[labeled] = whole_if_so(values).astype(str).tolist()
    return text
