"""DATA as the commands name it: where it is, and how it is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.images import size_within
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array, Samples, map_rows, row_digests
from selftaught.features.patches import PatchFeatures
from selftaught.io.data import Data, StoredRows, open_data

DEFAULT_SIZE = 64


@dataclass(frozen=True)
class Source:
    path: Path
    labels: Path | None = None
    exclude: Sequence[str] = ()
    size: int | None = None  # the longer side of images; None reduces image files to 64, and leaves arrays be

    def open(self, shape: tuple[int, ...] | None = None, cache: Path | None = None) -> Data:
        """Lazy samples, with labels as text or None."""
        data = open_data(self.path, self.labels, self.exclude, shape, self.size or DEFAULT_SIZE, cache)
        own = data.samples.shape[1:]
        if self.size and shape is None and len(own) > 1:
            data = reshaped(data, (*size_within(own, 1, self.size), *own[2:]))
        return replace(data, labels=_as_text(data.labels))

    def open_for(self, model: Any, columns: list[str] | None, cache: Path | None = None) -> Data:
        shape = getattr(model, "sample_shape_", None) or (np.shape(model.components_)[1],)
        return self.open_like(shape, columns, cache)

    def open_like(self, shape: tuple[int, ...], columns: list[str] | None, cache: Path | None = None) -> Data:
        """Samples as a model takes them: images at its size, and columns in its order."""
        data = self.open(shape, cache)
        if columns and data.columns and columns != data.columns:
            if missing := [name for name in columns if name not in data.columns]:
                raise ValueError(f"{self.path} lacks the columns {missing}, which the model was fitted on.")
            data = replace(
                data, samples=data.samples[:, [data.columns.index(name) for name in columns]], columns=columns
            )
        if data.samples.shape[1:] != tuple(shape):  # images and flat rows may not even share a range
            raise ValueError(
                f"{self.path} holds samples of shape {data.samples.shape[1:]}, but the model takes {shape}. "
                "Save them in that shape, and in the training data's units."
            )
        return data

    def open_for_encoder(self, encoder: Any, columns: list[str] | None, cache: Path | None = None) -> tuple[Any, Data]:
        """A patch model serves images of any size, so there it is the encoder that is made to fit."""
        if not isinstance(encoder, PatchFeatures):
            return encoder, self.open_for(encoder, columns, cache)
        data = self.open(cache=cache)
        size, patch = data.samples.shape[1:3], encoder.patch_shape_
        if len(size) < 2 or size[0] < patch[0] or size[1] < patch[1]:
            raise ValueError(f"The model takes images of at least {patch[0]}x{patch[1]}, and {self.path} has none.")
        return encoder._for_images((*size, *patch[2:])), reshaped(data, (*size, *patch[2:]))


def reshaped(data: Data, shape: tuple[int, ...]) -> Data:
    return replace(data, samples=StoredRows(data.samples.stored, shape))


def digests(samples: Samples) -> Array:
    """A number for each sample's content, the same whatever file or id it came under."""
    return map_rows(lambda block: row_digests(block.astype(np.float32, copy=False)), samples, None)


def _as_text(labels: Array) -> Array:
    if labels.dtype == object:
        return labels
    labeled, values = split_labels(labels, -1)
    if values.dtype.kind == "f" and (values == np.rint(values)).all():
        values = values.astype(int)
    text = np.full(len(labels), None, dtype=object)
    text[labeled] = values.astype(str).tolist()
    return text
