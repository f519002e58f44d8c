"""A few labels and many unlabeled samples in, a classifier out, by sparse representations."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# ONNX Runtime reads this once, as it is imported. Without it, it stores a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from selftaught import plot as plot
    from selftaught.classifiers.bootstrap import BootstrappedSRC as BootstrappedSRC
    from selftaught.classifiers.few_label import FewLabelClassifier as FewLabelClassifier
    from selftaught.classifiers.graph import GraphClassifier as GraphClassifier
    from selftaught.classifiers.self_taught import SelfTaughtClassifier as SelfTaughtClassifier
    from selftaught.classifiers.splitting import LabeledKFold as LabeledKFold
    from selftaught.classifiers.src import SparseRepresentationClassifier as SparseRepresentationClassifier
    from selftaught.classifiers.suggestion import suggest as suggest
    from selftaught.coding.encode import sparse_encode as sparse_encode
    from selftaught.coding.optimality import duality_gap as duality_gap
    from selftaught.features.contrast import LocalContrast as LocalContrast
    from selftaught.features.dictionary import DictionaryLearner as DictionaryLearner
    from selftaught.features.patches import PatchFeatures as PatchFeatures
    from selftaught.features.pretrained import PretrainedFeatures as PretrainedFeatures
    from selftaught.features.rbm import RBM as RBM
    from selftaught.features.sesm import SESM as SESM
    from selftaught.features.sparse_coder import SparseCoder as SparseCoder
    from selftaught.features.stack import Stack as Stack
    from selftaught.io.data import read_data as read_data
    from selftaught.metrics.certificate import certify as certify
    from selftaught.metrics.coding import compatibility as compatibility
    from selftaught.metrics.coding import compatibility_samples as compatibility_samples
    from selftaught.metrics.coding import rate_distortion as rate_distortion
    from selftaught.metrics.counts import estimate_counts as estimate_counts
    from selftaught.metrics.sampling import accuracy_interval as accuracy_interval
    from selftaught.persist.model_file import load as load
    from selftaught.persist.model_file import save as save
    from selftaught.sorter.sorter import Sorter as Sorter

# Names load on first use, so that the command line starts without Numba or scikit-learn.
_HOMES = {
    "Sorter": "sorter.sorter",
    "BootstrappedSRC": "classifiers.bootstrap",
    "FewLabelClassifier": "classifiers.few_label",
    "GraphClassifier": "classifiers.graph",
    "SelfTaughtClassifier": "classifiers.self_taught",
    "LabeledKFold": "classifiers.splitting",
    "SparseRepresentationClassifier": "classifiers.src",
    "suggest": "classifiers.suggestion",
    "LocalContrast": "features.contrast",
    "DictionaryLearner": "features.dictionary",
    "SparseCoder": "features.sparse_coder",
    "PatchFeatures": "features.patches",
    "PretrainedFeatures": "features.pretrained",
    "RBM": "features.rbm",
    "SESM": "features.sesm",
    "Stack": "features.stack",
    "read_data": "io.data",
    "accuracy_interval": "metrics.sampling",
    "certify": "metrics.certificate",
    "estimate_counts": "metrics.counts",
    "compatibility": "metrics.coding",
    "compatibility_samples": "metrics.coding",
    "rate_distortion": "metrics.coding",
    "load": "persist.model_file",
    "save": "persist.model_file",
    "sparse_encode": "coding.encode",
    "duality_gap": "coding.optimality",
}
__all__ = [*_HOMES, "plot"]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("selftaught.plot")
    if name in _HOMES:
        return getattr(import_module(f"selftaught.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'selftaught' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
