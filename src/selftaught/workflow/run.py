"""A run: a classifier, and what is known of the data that it was fitted on."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.classifiers.linear import Linear
from selftaught.io.data import Data
from selftaught.io.images import Cache
from selftaught.io.predictions import Predictions
from selftaught.io.tables import column_name
from selftaught.persist.model_file import read_model
from selftaught.workflow.source import Source, whole_if_so

CACHE = ".selftaught-cache"


@dataclass
class Notes:
    """Stored in the model file, so the names of its fields are part of the format."""

    ids: list[str] = field(default_factory=list)
    digests: Array = field(default_factory=lambda: np.empty(0, np.uint64))  # of each sample as it is stored
    labeled: Array = field(default_factory=lambda: np.empty(0, bool))
    labeled_pixel_digests: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    columns: list[str] | None = None
    baseline: Linear | None = None
    data_path: str | None = None  # relative to the run's folder
    exclude: list[str] = field(default_factory=list)
    recipe: str | None = None  # the options that shaped the features and the graph


@dataclass
class Run:
    model: Any
    notes: Notes
    folder: Path

    @classmethod
    def open(cls, path: Path, *, download: bool = False) -> "Run":
        model, notes = read_model(path)
        if not is_classifier(model):
            raise InputError(f"{path} holds an encoder, not a classifier. Use it with encode, or with fit --features.")
        for part in vars(model).values() if download else []:
            if hasattr(part, "download"):
                part.download = True
        known = Notes(**{one.name: notes[one.name] for one in fields(Notes) if one.name in notes})
        if known.columns is None and hasattr(model, "feature_names_in_"):
            known.columns = list(map(column_name, model.feature_names_in_))
            del model.feature_names_in_  # the columns are put in order here, and reach it as a plain array
        if model.classes_.dtype.kind == "f":
            model.classes_, model.transduction_ = whole_if_so(model.classes_), whole_if_so(model.transduction_)
        return cls(model, known, path if path.is_dir() else path.parent)

    def read(self, source: Source) -> Data:
        return source.open_for(self.model, self.notes.columns, Cache(self.folder / CACHE, writable=False))

    def training_ids(self) -> list[str]:
        """A model saved from Python knows its training rows only by number."""
        return self.notes.ids or list(map(str, range(len(self.model.transduction_))))


def to_predictions(
    details: Any, classes: Array, given: Array | None = None, suspect: Array | None = None
) -> Predictions:
    """A given label stands, with the probability that the model gives it and its likeliest rival."""
    n_rows = len(details.label) if given is None else len(given)
    rows, probabilities = np.arange(n_rows), details.probabilities[:n_rows].copy()
    labeled, chosen = np.zeros(n_rows, bool), probabilities.argmax(axis=1)
    if given is not None:
        labeled = given != None  # noqa: E711
        chosen[labeled] = np.searchsorted(classes, given[labeled].astype(str))
    confidence = probabilities[rows, chosen]
    probabilities[rows, chosen] = -1
    return Predictions(
        label=classes[chosen],
        confidence=confidence,
        labeled=labeled,
        unsure=details.unsure[:n_rows] & ~labeled,
        outlier=details.outlier[:n_rows],
        suspect=np.zeros(n_rows, bool) if suspect is None else suspect[:n_rows],
        runner_up=classes[probabilities.argmax(axis=1)],
        nearest_labeled=np.where(labeled, rows, details.nearest_labeled[:n_rows]),
        outlier_score=details.outlier_score[:n_rows],
    )
