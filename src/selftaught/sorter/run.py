"""A run: a classifier, and what is known of the data that it was fitted on."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.saving import saved_parts
from selftaught.io.atomic import hidden_by
from selftaught.io.cache import CACHE, Cache
from selftaught.io.dataset import Dataset
from selftaught.io.labels import has_label, whole_if_so
from selftaught.io.labels_file import file_state
from selftaught.io.opening import Source
from selftaught.io.predictions import Predictions
from selftaught.io.sheet import column_name
from selftaught.persist.model_file import IN_RUN, read_model
from selftaught.sorter.notes import Notes
from selftaught.sorter.reading import open_for

PREDICTIONS, REPORT = "predictions.csv", "report.html"


@dataclass
class Run:
    model: Any
    notes: Notes
    folder: Path
    stamp: tuple[Path, object] | None = None  # its model file, and the state that it was in

    @classmethod
    def open(cls, path: Path, *, download: bool = False) -> "Run":
        file = path / IN_RUN if path.is_dir() else path
        stamp = (file, file_state(file)) if file.is_file() else None
        return replace(cls.of(*read_model(path), path, download=download), stamp=stamp)

    @classmethod
    def of(cls, model: Any, notes: dict[str, Any], path: Path, *, download: bool = False) -> "Run":
        if not is_classifier(model):
            raise InputError(f"{path} holds an encoder, not a classifier. Use it with encode, or with fit --features.")
        if download:
            _allow_download(model)
        known = Notes(**{one.name: notes[one.name] for one in fields(Notes) if one.name in notes})
        if known.columns is None and hasattr(model, "feature_names_in_"):
            known.columns = list(map(column_name, model.feature_names_in_))
            del model.feature_names_in_  # the columns are put in order here, and reach it as a plain array
        if model.classes_.dtype.kind == "f":
            model.classes_, model.transduction_ = whole_if_so(model.classes_), whole_if_so(model.transduction_)
        return cls(model, known, path if path.is_dir() else path.parent)

    def read(self, source: Source) -> Dataset:
        cache = Cache(self.folder / CACHE, writable=False)
        return open_for(
            replace(source, handy_side=self.model._handy_side(), cache=cache), self.model, self.notes.columns
        )

    def predictions(self) -> Predictions:
        """What the fit made of its own DATA."""
        model, notes = self.model, self.notes
        given = np.where(notes.labeled, model.transduction_[: len(notes.ids)], np.array(None))
        return to_predictions(model.pool_details_, model.classes_, given, model._suspects()).with_junk(notes.junk_rows)

    @property
    def hidden(self) -> int:
        """The permissions that its model file lacks, and so whatever is made from it."""
        return hidden_by(self.stamp[0].stat()) if self.stamp else 0

    def locate_data(self, path: Path | None, verb: str) -> Source:
        """The DATA that it was fitted on: at `path`, or else where it was."""
        if not self.notes.ids:
            raise InputError(f"This model was not made by selftaught fit, so it has no pool to {verb}.")
        if path is None and self.notes.data_path is None:
            raise InputError("This run's data was in memory. Use its Sorter, or give a file of the same with --data.")
        path = path or self.folder / str(self.notes.data_path)
        if not path.exists():
            raise InputError(f"The run's data is no longer at {path}. Say where it is with --data.")
        return Source(path, self.notes.exclude)

    def check_current(self) -> None:
        """Before anything is recorded of its predictions."""
        if self.stamp is not None and file_state(self.stamp[0]) != self.stamp[1]:
            raise InputError(f"{self.folder} was fitted again while this command ran. Run it again.")

    def training_ids(self) -> list[str]:
        """A model saved from Python knows its training rows only by number."""
        return self.notes.ids or list(map(str, range(len(self.model.transduction_))))


def _allow_download(model: Any) -> None:
    for part in saved_parts(model):
        if hasattr(part, "download"):
            part.download = True


def to_predictions(
    details: Any, classes: Array, given: Array | None = None, suspect: Array | None = None
) -> Predictions:
    """A given label stands, with the probability that the model gives it and its likeliest rival."""
    n_rows = len(details.label) if given is None else len(given)
    rows, probabilities = np.arange(n_rows), details.probabilities[:n_rows].copy()
    labeled, chosen = np.zeros(n_rows, bool), probabilities.argmax(axis=1)
    if given is not None:
        labeled = has_label(given)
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
        novel=getattr(details, "novel", np.zeros(n_rows, bool))[:n_rows],
        novelty=getattr(details, "novelty", np.zeros(n_rows))[:n_rows],
    )
