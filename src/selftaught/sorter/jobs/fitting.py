"""`fit`: learning from a run's labels in full, and writing the run."""

import warnings
from typing import NamedTuple

import numpy as np

from selftaught.data.cluster import on_cluster
from selftaught.data.predictions import Predictions
from selftaught.sorter.labels.judgements import read_record
from selftaught.sorter.model_settings import ModelSettings
from selftaught.sorter.settings import Settings
from selftaught.sorter.sorter import Sorter
from selftaught.storage.lock import holding


class Fitted(NamedTuple):
    predictions: Predictions
    classes: list[str]
    summary: str
    is_measured: bool  # whether these very predictions have been evaluated
    has_goal: bool


def fit_run(settings: Settings, scheduler: str | None = None) -> Fitted:
    with holding(settings.folder), Sorter.from_settings(settings) as sorter:
        _warn_of_oversights(sorter)
        learner = sorter.learner
        with on_cluster(scheduler, *learner.trainer.all_samples):
            predictions, summary = learner.fit()
        record = read_record(sorter.judgements.ledger, learner.fingerprint or "")
        has_goal = learner.goal_record.goal is not None
    return Fitted(predictions, learner.model.classes_.tolist(), summary, record.result is not None, has_goal)


def _warn_of_oversights(sorter: Sorter) -> None:
    file, run, model_settings = sorter.judgements.files.main, sorter.last_run, sorter.settings.model
    has_new_labels = run is not None and np.any(
        sorter.judgements.is_labeled & ~run.metadata.was_told(sorter.dataset.samples)
    )
    if file is not None and file.n_blank and not has_new_labels:
        warnings.warn(
            f"Rows of {file.path} that are still blank, and so teach nothing: {file.n_blank:,}. "
            "If you have labelled them on a page, save its file over this one.",
            stacklevel=2,
        )
    if run is None or run.metadata.signature is None:
        return
    features = ModelSettings.from_signature(run.metadata.signature).features
    if features not in ("auto", model_settings.features):
        warnings.warn(
            f"The features change: the last fit had --features {features}, and this one has {model_settings.features}.",
            stacklevel=2,
        )
