"""Whatever a caller passes as `X`, as samples."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from selftaught.base.errors import InputError
from selftaught.base.rows import reshape_rows
from selftaught.base.validation import check_rows, check_samples
from selftaught.data.dataset import Dataset
from selftaught.data.files.sheet import sheet_of
from selftaught.data.kind import all_kinds, kind_named
from selftaught.data.samples import ArraySamples, Samples
from selftaught.data.source import NETWORK_SIDE, Source, open_dataset
from selftaught.data.stored import StoredRows
from selftaught.data.tables.records import read_records
from selftaught.data.tables.roles import find_embeddings, find_keys, find_pictures, read_embeddings
from selftaught.data.tables.schema import used_columns
from selftaught.data.vectors.sparse import SparseSamples, check_sparse, dense_on_demand
from selftaught.estimators.frames import through
from selftaught.views.shapes import LEARNING_SIDE

MAX_DENSE_COLUMNS = 2048  # a sparse matrix that is no wider is treated as a dense one, a block at a time


def for_views(source: Source) -> Source:
    """Image files at a network's size, of which only what the learned views need is kept in memory."""
    return replace(source, default_side=NETWORK_SIDE, handy_side=LEARNING_SIDE)


def as_samples(X: Any, image_shape: tuple[int, ...] | None, n_jobs: int | None) -> Samples:
    samples = _unless_dense(X)
    if isinstance(samples, Samples):
        return samples
    rows = check_rows(samples)
    return ArraySamples(rows if image_shape is None else reshape_rows(rows, image_shape), n_jobs=n_jobs)


def training_samples(model: Any, X: Any) -> Samples:
    """Also notes on the model what it must know of them to take others."""
    samples = _unless_dense(X)
    if not isinstance(samples, Samples):
        rows = check_samples(model, samples, reset=True)
        samples = ArraySamples(reshape_rows(rows, model.sample_shape_), n_jobs=model.n_jobs)
    else:
        vars(model).pop("feature_names_in_", None)
    note_samples(model, samples)
    return samples


def note_samples(model: Any, samples: Samples) -> None:
    model.sample_kind_, model.schema_ = samples.kind.name, samples.schema
    model.sample_shape_, model.n_features_in_ = tuple(map(int, samples.shape)), int(np.prod(samples.shape))
    note_scale(model, samples)


def note_scale(model: Any, samples: Samples) -> None:
    """So that later files are read on the same scale."""
    vars(model).pop("pixel_scale_", None)
    if samples.scale is not None:
        model.pixel_scale_ = tuple(samples.scale)


def new_samples(model: Any, X: Any) -> Samples:
    """Samples as the model's training samples were."""
    check_is_fitted(model)
    if getattr(model, "_frame_transformer", None) is not None:
        X = through(model._frame_transformer, X)
    schema, scale = getattr(model, "schema_", None), getattr(model, "pixel_scale_", None)
    if isinstance(X, os.PathLike) or (isinstance(X, str) and os.path.isfile(X)):  # noqa: PTH113
        X = [X]
    elif schema is None and not hasattr(model, "feature_names_in_"):
        X = _in_one_column(X)
    source = Source(X, handy_side=model._handy_side(), shape=model.sample_shape_, scale=scale, schema=schema)
    source = replace(source, kind=getattr(model, "sample_kind_", None))
    if (schema is None or _holds_paths(X)) and source.path is None and source.files:
        samples = _readable(open_dataset(source))
        takes_sounds = source.kind is not None and kind_named(source.kind).has_sound
        if (samples.shape, samples.schema, samples.kind.has_sound) != (model.sample_shape_, schema, takes_sounds):
            raise InputError(
                f"X holds files of {samples.kind.title}, and this model was fitted on another kind of samples."
            )
        return samples
    if schema is not None:
        sheet = sheet_of(X)
        if sheet is None or not len(X):
            wanted = "a DataFrame with rows" if len(used_columns(schema)) > 1 else "a sequence of strings, or of rows"
            raise InputError(f"This model takes {wanted}, as it was fitted on one.")
        return read_records(sheet, model.schema_)
    if hasattr(model, "sample_kind_") and (held := kind_named(model.sample_kind_).from_array(X)) is not None:
        if held.shape != model.sample_shape_:
            raise InputError(f"X has {held.shape[0]} features, but the model takes {model.n_features_in_}.")
        return held
    if isinstance(X, np.ndarray) and X.ndim > 2 and len(shape := model.sample_shape_) > 1 and X.shape[1:3] != shape[:2]:
        return ArraySamples(StoredRows(check_rows(X), shape), n_jobs=model.n_jobs)  # resized, as files are
    rows = check_samples(model, dense_on_demand(check_sparse(X)) if sparse.issparse(X) else X, reset=False)
    return ArraySamples(reshape_rows(rows, model.sample_shape_), n_jobs=model.n_jobs)


def _unless_dense(X: Any) -> Any:
    """`Samples` for files, texts, mixed tables and wide sparse matrices; otherwise what is to be an array."""
    for kind in all_kinds():
        if (held := kind.held_in(X)) is not None:
            return held
    X = _in_one_column(X)
    if (source := for_views(Source(X))).path is None and source.files:
        return _readable(open_dataset(source))
    if sparse.issparse(X):
        rows = check_sparse(X)
        return SparseSamples(rows) if rows.shape[1] > MAX_DENSE_COLUMNS else dense_on_demand(rows)
    if hasattr(X, "columns") and _is_matrix(X):
        return X
    sheet = sheet_of(X)
    if sheet is None:
        return X
    keys = find_keys(sheet, dict(zip(sheet.columns, map(str, getattr(X, "columns", ())))))
    return read_records(sheet._replace(left_out=dict.fromkeys(keys if len(keys) < len(sheet.columns) else (), "ids")))


def _in_one_column(X: Any) -> Any:
    """The images that a DataFrame lists, or its embeddings. Anything else comes back as it is."""
    sheet = sheet_of(X) if hasattr(X, "columns") and not _is_matrix(X) else None
    if sheet is None or not len(X):
        return X
    if pictures := find_pictures(sheet, Path()):
        return list(map(Path, sheet.columns[pictures[0]]))
    return read_embeddings(sheet, names) if (names := find_embeddings(sheet)) else X


def _holds_paths(X: Any) -> bool:
    """For a model of texts, a string that merely looks like an image's name is a text."""
    first = next(iter(X), None) if hasattr(X, "__len__") else None
    return isinstance(first, os.PathLike) or (isinstance(first, str) and os.path.isfile(first))  # noqa: PTH113


def _readable(dataset: Dataset) -> Samples:
    """Each row of `X` needs its answer, so none may be left out."""
    for name, reason in dataset.unreadable.items():
        raise InputError(f"{name} cannot be read: {reason}.")
    return dataset.samples


def _is_matrix(frame: Any) -> bool:
    """Categories that are all numbers count as numbers, as they do for scikit-learn."""
    if any(getattr(kind, "kind", "O") in "mM" for kind in frame.dtypes):
        return False
    try:
        return not np.isnan(np.asarray(frame, float)).any()
    except (TypeError, ValueError):
        return False
