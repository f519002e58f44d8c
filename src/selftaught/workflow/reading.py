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
from selftaught.base.rows import Array, Rows, draw_rows, read_rows
from selftaught.features.patches import PatchFeatures
from selftaught.io.cache import Cache
from selftaught.io.contents import ColumnChoice, Contents, open_contents
from selftaught.io.layout import Layout
from selftaught.io.levels import Span
from selftaught.views.shapes import LEARNING_SIDE

DEFAULT_SIDE, NETWORK_SIDE = 64, 224


@dataclass(frozen=True)
class DataOptions:
    path: Path
    labels: Path | None = None
    exclude: Sequence[str] = ()
    max_side: int | None = None  # of images; None reduces image files to `default_side`, and leaves arrays be
    text_column: str | None = None
    default_side: int = DEFAULT_SIDE
    handy_side: int | None = None  # of the pixels that are kept once decoded, if less than the samples' own
    cache: Cache | None = None
    scale: tuple[float, float] | None = None  # a model's black and white, for image files whose type names neither

    def for_views(self) -> "DataOptions":
        """Image files at a network's size, of which only what the learned views need is kept in memory."""
        return replace(self, default_side=NETWORK_SIDE, handy_side=LEARNING_SIDE)

    def open(self, shape: tuple[int, ...] | None = None, columns: ColumnChoice | None = None) -> Contents:
        """Lazy samples, with labels as text or None."""
        contents = open_contents(
            self.path,
            self.labels,
            self.exclude,
            shape=shape,
            max_side=self.max_side or self.default_side,
            handy_side=self.handy_side,
            cache=self.cache,
            scale=self.scale and Span(*self.scale),
            columns=columns or ColumnChoice(self.text_column),
        )
        own = contents.samples.shape
        if self.max_side:
            contents.samples.offers_originals = False
        if self.max_side and shape is None and len(own) > 1:
            contents = reshaped(contents, (*size_within(own, 1, self.max_side), *own[2:]))
        return replace(contents, labels=_as_text(contents.labels))

    def open_numbers(self, who: str) -> Contents:
        """Images or vectors, for what takes nothing else."""
        contents = self.open()
        if contents.samples.layout is not None:
            held = "texts" if contents.samples.kind == "text" else "categories, dates, text or empty cells"
            raise InputError(
                f"{who} takes images or plain numbers, but {self.path} holds {held}. The default fit takes those, "
                "and selftaught encode RUN then turns them into numbers."
            )
        return contents

    def open_by_layout(self, layout: Layout) -> Contents:
        contents = self.open(columns=ColumnChoice(self.text_column, layout))
        if contents.samples.layout is None:
            raise InputError(f"{self.path} holds {contents.samples.kind}s, but the model takes texts or a table.")
        return contents

    def open_for(self, model: Any, columns: list[str] | None) -> Contents:
        if getattr(model, "layout_", None) is not None:
            return self.open_by_layout(model.layout_)
        if getattr(model, "sample_kind_", None) == "sparse":
            raise InputError("This model was fitted on a sparse matrix, which only Python can give it.")
        shape = getattr(model, "sample_shape_", None) or (np.shape(model.components_)[1],)
        if self.max_side and self.max_side < max(shape[:2]):
            raise InputError(f"The model sets the samples' shape, {shape}, so leave out --max-side.")
        contents = self._on_scale_of(model).open_like(shape, columns)
        peak = getattr(model, "pixel_peak_", 0)
        if peak > 2 and read_rows(contents.samples.read(), slice(16)).max() <= 1:
            warnings.warn(
                f"The model was fitted on pixels up to {peak:g}, but those of {self.path} are read as 0 to 1. "
                "If its results depend on that scale, fit it on what read_data gives.",
                stacklevel=2,
            )
        return contents

    def open_like(self, shape: tuple[int, ...], columns: list[str] | None) -> Contents:
        """Samples as a model takes them: images at its size, and columns in its order."""
        contents = self.open(shape, ColumnChoice(numbers=columns or []))
        if contents.samples.layout is not None:
            raise InputError(f"{self.path} holds texts, but the model takes samples of shape {shape}.")
        if contents.samples.shape != tuple(shape):  # images and flat rows may not even share a range
            raise InputError(
                f"{self.path} holds samples of shape {contents.samples.shape}, but the model takes {shape}. "
                "Save them in that shape, and in the training data's units."
            )
        return contents

    def open_for_encoder(self, encoder: Any, columns: list[str] | None) -> tuple[Any, Contents]:
        """A patch model serves images of any size, so there it is the encoder that is made to fit."""
        if not isinstance(encoder, PatchFeatures):
            return encoder, self.open_for(encoder, columns)
        contents = self._on_scale_of(encoder).open()
        size, patch = contents.samples.shape[:2], encoder.patch_shape_
        if len(size) < 2 or size[0] < patch[0] or size[1] < patch[1]:
            raise InputError(f"The model takes images of at least {patch[0]}x{patch[1]}, and {self.path} has none.")
        shape = (*size, *patch[2:])
        return encoder._for_images(shape), reshaped(contents, shape)

    def _on_scale_of(self, model: Any) -> "DataOptions":
        return replace(self, scale=getattr(model, "pixel_scale_", None))


def reshaped(contents: Contents, shape: tuple[int, ...]) -> Contents:
    return replace(contents, samples=contents.samples.reshaped(shape))


def sample_rows(samples: Rows, at_most: int = 100_000) -> Array:
    """Few enough rows to hold in memory."""
    return draw_rows(len(samples), min(at_most, 10**8 // math.prod(samples.shape[1:])), np.random.default_rng(0))


def has_label(labels: Array) -> Array:
    return np.not_equal(labels, np.array(None))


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
