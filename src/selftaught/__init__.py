"""A few labels and many unlabeled samples in, a classifier out, by sparse representations."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# ONNX Runtime reads this once, as it is imported. Without it, it stores a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from selftaught import plot as plot
    from selftaught.data.read_data import read_data as read_data
    from selftaught.estimators.few_label import FewLabelClassifier as FewLabelClassifier
    from selftaught.estimators.graph import GraphClassifier as GraphClassifier
    from selftaught.estimators.splitting import LabeledKFold as LabeledKFold
    from selftaught.estimators.suggestion import suggest as suggest
    from selftaught.papers.bootstrap import BootstrappedSRC as BootstrappedSRC
    from selftaught.papers.compatibility import compatibility as compatibility
    from selftaught.papers.compatibility import compatibility_samples as compatibility_samples
    from selftaught.papers.compatibility import rate_distortion as rate_distortion
    from selftaught.papers.rbm import RBM as RBM
    from selftaught.papers.self_taught import SelfTaughtClassifier as SelfTaughtClassifier
    from selftaught.papers.sesm import SESM as SESM
    from selftaught.papers.src import SparseRepresentationClassifier as SparseRepresentationClassifier
    from selftaught.papers.stack import Stack as Stack
    from selftaught.proof.certificate import certify as certify
    from selftaught.proof.counts import estimate_counts as estimate_counts
    from selftaught.proof.sampling import accuracy_interval as accuracy_interval
    from selftaught.sorter.sorter import Sorter as Sorter
    from selftaught.sparse.coding.encode import sparse_encode as sparse_encode
    from selftaught.sparse.coding.optimality import duality_gap as duality_gap
    from selftaught.sparse.dictionary import DictionaryLearner as DictionaryLearner
    from selftaught.sparse.sparse_coder import SparseCoder as SparseCoder
    from selftaught.storage.model_file import load as load
    from selftaught.storage.model_file import save as save
    from selftaught.views.transformers.contrast import LocalContrast as LocalContrast
    from selftaught.views.transformers.patches import PatchFeatures as PatchFeatures
    from selftaught.views.transformers.pretrained import PretrainedFeatures as PretrainedFeatures

# Names load on first use, so that the command line starts without Numba or scikit-learn.
_HOMES = {
    "Sorter": "sorter.sorter",
    "BootstrappedSRC": "papers.bootstrap",
    "FewLabelClassifier": "estimators.few_label",
    "GraphClassifier": "estimators.graph",
    "SelfTaughtClassifier": "papers.self_taught",
    "LabeledKFold": "estimators.splitting",
    "SparseRepresentationClassifier": "papers.src",
    "suggest": "estimators.suggestion",
    "LocalContrast": "views.transformers.contrast",
    "DictionaryLearner": "sparse.dictionary",
    "SparseCoder": "sparse.sparse_coder",
    "PatchFeatures": "views.transformers.patches",
    "PretrainedFeatures": "views.transformers.pretrained",
    "RBM": "papers.rbm",
    "SESM": "papers.sesm",
    "Stack": "papers.stack",
    "read_data": "data.read_data",
    "accuracy_interval": "proof.sampling",
    "certify": "proof.certificate",
    "estimate_counts": "proof.counts",
    "compatibility": "papers.compatibility",
    "compatibility_samples": "papers.compatibility",
    "rate_distortion": "papers.compatibility",
    "load": "storage.model_file",
    "save": "storage.model_file",
    "sparse_encode": "sparse.coding.encode",
    "duality_gap": "sparse.coding.optimality",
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
