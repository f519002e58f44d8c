"""The unlabeled marker."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from selftaught.base.errors import InputError, as_input_error
from selftaught.base.rows import Array


def split_labels(y: Any, marker: Any) -> tuple[Array, Array]:
    """Which rows have a label, and those labels. None, NaN and blank text never count as labels."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    # As objects, so that the -1 in ["a", "b", -1] is not turned into text, nor integers with gaps into floats.
    y = y.astype(object) if _has_own_gaps(y) else y
    y = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    y = column_or_1d(y, warn=True) if y.ndim != 1 else y
    if y.dtype.kind == "u" and marker == -1 and (top := np.iinfo(y.dtype).max) in y and top - 1 not in y:
        raise InputError(
            f"y is {y.dtype}, in which the marker -1 turns into {top}. Make y signed before you mark rows, "
            f"or pass unlabeled_marker={top}; if {top} is a real class, pass unlabeled_marker=None."
        )
    if y.dtype.kind in "biuf":
        labeled = y == y if marker is None or isinstance(marker, str) else (y == y) & (y != marker)
        return labeled, y[labeled]
    labeled = np.array([label is not None and not _is_missing(label, marker) for label in y.tolist()], dtype=bool)
    labels = y[labeled].tolist()
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError(f"y mixes text and numbers other than the unlabeled marker {marker!r}.")
    if marker is not None and not isinstance(marker, str) and str(marker) in labels:
        raise InputError(
            f"y holds the text '{marker}', which looks like the unlabeled marker {marker}. Pass "
            f"unlabeled_marker='{marker}' if it marks unlabeled rows, or unlabeled_marker=None if it is a class."
        )
    return labeled, np.array(labels)


def encode_labels(y: Any, marker: Any, n_rows: int) -> tuple[Array, Array]:
    """The classes, and each row's class number, which is -1 where the row is unlabeled."""
    labeled, labels = split_labels(y, marker)
    if len(labeled) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(labeled)} labels.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("Input y contains infinity.")
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        message = f"Labels of at least 2 classes are needed, but there is {len(classes)} class."
        if marker is not None and not labeled.all():
            message += (
                f" Rows marked {marker!r} count as unlabeled; pass unlabeled_marker=None if that is a real class."
            )
        raise InputError(message)
    with as_input_error():
        check_classification_targets(np.tile(classes, 3))  # tiled: one label a class is no cause for a warning
    targets = np.full(n_rows, -1)
    targets[labeled] = numbers
    return classes, targets


def numbered(labels: Array) -> tuple[list[str], Array]:
    """The distinct labels as sorted texts, and each one's place among those. Only a few of a long array are sorted."""
    labels = labels.astype(str, copy=False)
    names = np.unique(labels[:: 1 + len(labels) // 1000])
    while (is_new := names[places := np.minimum(np.searchsorted(names, labels), len(names) - 1)] != labels).any():
        names = np.union1d(names, labels[is_new])
    return names.tolist(), places


def _has_own_gaps(y: Any) -> bool:
    """Whether it is a column of one of pandas' own types, such as Int64 or category."""
    kinds = list(y.dtypes) if hasattr(y, "columns") else [getattr(y, "dtype", None)]
    return any(hasattr(kind, "na_value") for kind in kinds)


def _is_missing(label: Any, marker: Any) -> bool:
    if isinstance(label, str):
        return not label.strip() or label == marker
    try:
        return bool(label != label or label == marker)
    except TypeError:  # pandas.NA has no truth value
        return True
