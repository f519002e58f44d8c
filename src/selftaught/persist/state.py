"""A model as a JSON tree and plain arrays, and back. Only the types named here can be built."""

import math
import os
from dataclasses import is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator

from selftaught.base.rows import Array

# Files name a type by its key, so modules may move; a key and its attributes are part of the format.
HOMES = {
    "Additions": "classifiers.bootstrap",
    "Blend": "classifiers.blend",
    "BootstrappedSRC": "classifiers.bootstrap",
    "Candidate": "classifiers.choice",
    "CombinedEmbedding": "features.embedding",
    "Details": "classifiers.semi_supervised",
    "DictionaryLearner": "features.dictionary",
    "Embedding": "features.embedding",
    "Evidence": "classifiers.blend",
    "FewLabelClassifier": "classifiers.few_label",
    "GraphClassifier": "classifiers.graph",
    "Linear": "classifiers.linear",
    "LocalContrast": "features.contrast",
    "PatchFeatures": "features.patches",
    "Pool": "classifiers.pool",
    "PretrainedFeatures": "features.pretrained",
    "Projection": "features.projection",
    "RBM": "features.rbm",
    "SESM": "features.sesm",
    "SVM": "classifiers.svm",
    "SelfTaughtClassifier": "classifiers.self_taught",
    "SparseCoder": "features.dictionary",
    "SparseRepresentationClassifier": "classifiers.src",
    "Stack": "features.stack",
}
PCA_SETTINGS = ("n_components", "whiten")
PCA_STATE = {"components_", "mean_", "explained_variance_", "explained_variance_ratio_", "singular_values_"}
PCA_STATE |= {"noise_variance_", "n_components_", "n_features_in_", "n_samples_", "sample_shape_"}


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
            return {"sparse": self.pack([value.data, value.indices, value.indptr, value.shape])}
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
        name = type(value).__name__
        if name not in (*HOMES, "PCA") or type(value) is not _type_named(name):
            raise ValueError(
                f"Cannot save a model that holds {type(value).__module__}.{name}: a model file holds only "
                "selftaught's own estimators and PCA, as plain arrays. Use joblib.dump for this one."
            )
        state: dict[str, Any]
        if isinstance(value, tuple):
            settings, state = value._asdict(), {}  # type: ignore[attr-defined]
        elif is_dataclass(value):
            settings, state = vars(value), {}
        else:
            settings = value.get_params(deep=False)
            state = {key: item for key, item in vars(value).items() if _is_state(key)}
        if name == "PCA":
            settings = {key: settings[key] for key in PCA_SETTINGS}
            state = {key: item for key, item in state.items() if key in PCA_STATE}
        if name == "PretrainedFeatures":  # whoever opens the file has not asked for a download
            settings |= {"download": False, "device": None}
        if "rewind_" in state:  # the rows that `partial_fit` last saw stay with their owner
            state["rewind_"] = None
        packed = [{key: self.pack(item) for key, item in part.items()} for part in (settings, state)]
        return {"type": name, "settings": packed[0], "state": packed[1]}


def unpack(tree: Any, arrays: dict[str, Array]) -> Any:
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
        case {"type": name, "settings": settings, "state": state}:
            built = _type_named(name)(**{key: unpack(item, arrays) for key, item in settings.items()})
            for key in filter(_is_state, state):
                setattr(built, key, unpack(state[key], arrays))
            return built
        case dict():
            raise ValueError(f"unknown entry {sorted(tree)}")
    return tree


def _type_named(name: str) -> Any:
    return PCA if name == "PCA" else getattr(import_module(f"selftaught.{HOMES[name]}"), name)


def _is_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
