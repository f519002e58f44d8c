"""Opening DATA as a model, an encoder or a method takes it."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.images import size_within
from selftaught.base.rows import Array, Rows, draw_rows, read_rows
from selftaught.data.dataset import Dataset
from selftaught.data.files.workbooks import WORKBOOK
from selftaught.data.kind import kind_named
from selftaught.data.source import Source, open_dataset
from selftaught.data.tables.roles import TableOptions
from selftaught.data.tables.schema import Schema
from selftaught.views.transformers.patches import PatchFeatures

SETTLED = ("run_id_column", "is_plain")  # which even `fit` takes from the run


def options_to_remember(options: TableOptions) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("ignore_columns", "sheet", *SETTLED)}
    return given | {"run_encoding": options.legacy}


def as_run_reads(source: Source, reading: dict[str, Any], is_own: bool, *, only_settled: bool = False) -> Source:
    """With what a run remembers of reading its own DATA, or else just with its windows and its column of ids.

    One from before these options were goes on as it began, so that its samples keep their ids and its audit stands.
    """
    known = reading.get("options", {"run_id_column": "", "is_plain": True})
    names = ["run_id_column"] if not is_own else SETTLED if only_settled else known
    is_workbook = source.path is not None and source.path.suffix.lower() == WORKBOOK
    given = {name: getattr(source.options, name) for name in names if name != "sheet" or is_workbook}
    source = replace(source, window=reading.get("window")) if source.window is None else source
    return source.with_options(**{name: known[name] for name, one in given.items() if one in (None, False, [])})


def open_sized(source: Source) -> Dataset:
    """With `max_side`, no view sees more of an image than that."""
    dataset = open_dataset(source)
    own = dataset.samples.shape
    if source.max_side:
        dataset.samples.offers_originals = False
    if source.max_side and source.shape is None and len(own) > 1:
        return _reshaped(dataset, (*size_within(own, 1, source.max_side), *own[2:]))
    return dataset


def open_numbers(source: Source, who: str) -> Dataset:
    """Images or vectors, for what takes nothing else."""
    dataset = open_sized(source)
    if not (kind := dataset.samples.kind).is_numeric:
        raise InputError(
            f"{who} takes images or plain numbers, but {source.title} holds {kind.title}. The default fit takes those, "
            "and selftaught encode RUN then turns them into numbers."
        )
    return dataset


def open_like(source: Source, shape: tuple[int, ...], schema: Schema | None, columns: list[str] | None) -> Dataset:
    """Samples like some others: images at their size, and columns in their order."""
    dataset = open_sized(
        replace(source, schema=schema) if schema else replace(source, shape=shape, numbers=columns or [])
    )
    kind, wanted_kind = dataset.samples.kind, source.kind and kind_named(source.kind)
    if kind.has_sound != bool(wanted_kind and wanted_kind.has_sound):
        wanted = wanted_kind.title if wanted_kind else f"samples of shape {shape}"
        raise InputError(f"{source.title} holds {kind.title}, but the model takes {wanted}.")
    if (dataset.samples.schema is None) != (schema is None):
        wanted = "texts or a table" if schema else f"samples of shape {shape}"
        raise InputError(f"{source.title} holds {kind.title}, but the model takes {wanted}.")
    if dataset.samples.shape != tuple(shape):  # images and flat rows may not even share a range
        raise InputError(
            f"{source.title} holds samples of shape {dataset.samples.shape}, but the model takes {shape}. "
            "Save them in that shape, and in the training data's units."
        )
    return dataset


def open_for(source: Source, model: Any, columns: list[str] | None) -> Dataset:
    kind = kind_named(model.sample_kind_) if hasattr(model, "sample_kind_") else None
    if kind is not None and not kind.is_in_files:
        raise InputError(f"This model was fitted on {kind.title}, which only Python can give it.")
    shape = getattr(model, "sample_shape_", None) or (np.shape(model.components_)[1],)
    schema = getattr(model, "schema_", None)
    if schema is None and source.max_side and source.max_side < max(shape[:2]):
        raise InputError(f"The model sets the samples' shape, {shape}, so leave out --max-side.")
    dataset = open_like(replace(_on_scale_of(model, source), kind=kind.name if kind else None), shape, schema, columns)
    peak = getattr(model, "pixel_peak_", 0)
    if peak > 2 and read_rows(dataset.samples.read(), slice(16)).max() <= 1:
        warnings.warn(
            f"The model was fitted on pixels up to {peak:g}, but those of {source.title} are read as 0 to 1. "
            "If its results depend on that scale, fit it on what read_data gives.",
            stacklevel=2,
        )
    return dataset


def open_for_encoder(source: Source, encoder: Any, columns: list[str] | None) -> tuple[Any, Dataset]:
    """A patch model serves images of any size, so there it is the encoder that is made to fit."""
    if not isinstance(encoder, PatchFeatures):
        return encoder, open_for(source, encoder, columns)
    dataset = open_sized(_on_scale_of(encoder, source))
    size, patch = dataset.samples.shape[:2], encoder.patch_shape_
    if len(size) < 2 or size[0] < patch[0] or size[1] < patch[1]:
        raise InputError(f"The model takes images of at least {patch[0]}x{patch[1]}, and {source.title} has none.")
    shape = (*size, *patch[2:])
    return encoder._for_images(shape), _reshaped(dataset, shape)


def sample_rows(samples: Rows, at_most: int = 100_000) -> Array:
    """Few enough rows to hold in memory."""
    return draw_rows(len(samples), min(at_most, 10**8 // math.prod(samples.shape[1:])), np.random.default_rng(0))


def _on_scale_of(model: Any, source: Source) -> Source:
    return replace(source, scale=getattr(model, "pixel_scale_", None))


def _reshaped(dataset: Dataset, shape: tuple[int, ...]) -> Dataset:
    return replace(dataset, samples=dataset.samples.reshaped(shape))
