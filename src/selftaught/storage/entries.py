"""A value as a JSON tree and plain arrays, and back. Only types that say how they are saved can be built."""

import math
import os
from collections.abc import Callable
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

import selftaught
from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.saving import BY_KEY, BY_TYPE, SavedType, saved_fields, saved_settings
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.views import VIEWS, view_type


class Entry(NamedTuple):
    """An object as a file describes it. A record has no settings."""

    key: str
    settings: dict[str, Any]
    state: dict[str, Any]


class Packer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.random.RandomState):  # it has served: a fitted model keeps the seed that it drew
            return None
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, FrozenEstimator):
            return self.pack(value.estimator)
        if isinstance(value, np.ndarray):
            return {"objects": self.pack(value.tolist())} if value.dtype == object else {"array": self._store(value)}
        if sparse.issparse(value):
            by_row = value.tocsr()
            return {"sparse": self.pack([by_row.data, by_row.indices, by_row.indptr, by_row.shape])}
        if type(value) is list and set(map(type, value)) == {str}:
            return {"texts": value}
        if type(value) is list:
            return [self.pack(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.pack(list(value))}
        if hasattr(value, "keys"):  # a dict, or a pandas Series
            return {"dict": [[self.pack(key), self.pack(item)] for key, item in value.items()]}
        return self._pack_object(value)

    def _store(self, array: Array) -> str:
        name = next((name for name, stored in self.arrays.items() if stored is array), f"array{len(self.arrays)}")
        self.arrays[name] = array
        return name

    def _pack_object(self, value: Any) -> dict[str, Any]:
        if type(value) not in BY_TYPE:
            raise InputError(
                f"Cannot save a model that holds {type(value).__module__}.{type(value).__name__}: a model file holds "
                "only selftaught's own estimators and PCA, as plain arrays. Use joblib.dump for this one."
            )
        return {
            "type": BY_TYPE[type(value)].key,
            "settings": {name: self.pack(item) for name, item in saved_settings(value).items()},
            "state": {name: self.pack(item) for name, item in saved_fields(value).items()},
        }


def unpack(tree: Any, arrays: dict[str, Array]) -> Any:
    """Plain values, with an `Entry` for each object."""
    match tree:
        case list():
            return [unpack(item, arrays) for item in tree]
        case {"float": text}:
            return float(text)
        case {"texts": texts}:
            return list(texts)
        case {"array": name}:
            return arrays[name]
        case {"objects": items}:
            return np.array(unpack(items, arrays), dtype=object)
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
        case {"dict": pairs}:
            return dict(unpack(pairs, arrays))
        case {"sparse": parts}:
            *content, shape = unpack(parts, arrays)
            matrix = sparse.csr_array(tuple(content), shape=shape)
            matrix.check_format()  # kernels trust its indices
            return matrix
        case {"type": key, "settings": settings, "state": state}:
            parts = ({name: unpack(item, arrays) for name, item in part.items()} for part in (settings, state))
            return Entry(key, *parts)
        case dict():
            raise ValueError(f"unknown entry {sorted(tree)}")
    return tree


def map_entries(function: Callable[[Entry], Any], value: Any) -> Any:
    """The value with each entry replaced by `function` of it, innermost first."""
    match value:
        case Entry(key, settings, state):
            return function(Entry(key, map_entries(function, settings), map_entries(function, state)))
        case list() | tuple():
            return type(value)(map_entries(function, item) for item in value)
        case dict():
            return {name: map_entries(function, item) for name, item in value.items()}
    return value


def build(entry: Entry) -> Any:
    """The object, from an entry of the current format whose parts are already built."""
    saved = _saved_type(entry.key)
    if unknown := set(entry.state) - set(saved.fields):
        raise ValueError(f"{entry.key} has no fields {sorted(unknown)}")
    if not issubclass(saved.type, BaseEstimator):
        return saved.type(**entry.state)
    estimator = saved.type(**entry.settings)
    vars(estimator).update(entry.state)
    return estimator


def _saved_type(key: str) -> SavedType:
    """The usual model's modules, and the views that need no Numba, come first: it is slow to import all."""
    if key not in BY_KEY:
        import_module("selftaught.estimators.few_label")
    for name in sorted(VIEWS, key=lambda name: name.endswith(("patches", "texture"))):
        if key not in BY_KEY:
            view_type(name)
    return BY_KEY[key] if key in BY_KEY else all_saved_types()[key]


def all_saved_types() -> dict[str, SavedType]:
    """Types make themselves known as they are imported."""
    import_module("selftaught.storage.migrations.format_1_types")
    for name in set(dir(selftaught)) - {"plot"}:  # it saves nothing, and Matplotlib is slow to load
        getattr(selftaught, name)
    for name in VIEWS:
        view_type(name)
    for learner in BASE_LEARNERS.values():
        resolve_name(learner.fit)
    return BY_KEY
