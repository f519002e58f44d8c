"""A run: a classifier, and what is known of the data that it was fitted on."""

import os
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, find_rows, map_rows, row_digests
from selftaught.base.saving import saved_parts
from selftaught.data.dataset import Dataset, Pile
from selftaught.data.files.sheet import column_name
from selftaught.data.labels.editing import file_state
from selftaught.data.labels.reading import has_label, whole_if_so
from selftaught.data.predictions import Predictions
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.proof.record import Outcome
from selftaught.sorter.reading import as_run_reads, open_for
from selftaught.storage.cache import CACHE, Cache
from selftaught.storage.model_file import IN_RUN, read_model
from selftaught.storage.safe_writes import hidden_by

MIN_OVERLAP = 0.5
PREDICTIONS, REPORT = "predictions.csv", "report.html"


@dataclass
class RunMetadata:
    """Stored in the model file, so the names of its fields are part of the format."""

    ids: list[str] = field(default_factory=list)
    digests: Array = field(default_factory=lambda: np.empty(0, np.uint64))  # of each sample as it is stored
    labeled: Array = field(default_factory=lambda: np.empty(0, bool))
    labeled_pixel_digests: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    columns: list[str] | None = None
    data_path: str | None = None  # relative to the run's folder; None for a model that was saved from Python
    exclude: list[str] = field(default_factory=list)
    max_side: int | None = None
    signature: str | None = None  # the options that shaped the features and the graph
    had_network: bool = False  # whether the default network could be had when the features were chosen
    lacked_networks: list[str] = field(default_factory=list)  # the views of those that were wanted then, and refused
    junk_rows: list[int] = field(default_factory=list)  # set aside; they do not count as `labeled`
    settings: dict[str, Any] = field(default_factory=dict)  # a copy of the ledger's, in case that is lost

    @property
    def pile(self) -> Pile:
        return Pile(self.ids, self.digests)

    def find(self, samples: Samples) -> Array:
        """Each sample's row in the training data, or -1."""
        return find_rows(samples.digests, self.digests)

    def overlaps(self, samples: Samples) -> bool:
        """Whether these are mostly the training samples, as when files were added to a folder."""
        return (self.find(samples) >= 0).sum() >= MIN_OVERLAP * max(len(self.digests), len(samples))

    def was_junk(self, samples: Samples) -> Array:
        """Which samples the run was told to set aside."""
        return np.isin(samples.digests, self.digests[self.junk_rows])

    def was_told(self, samples: Samples) -> Array:
        """Which samples, or copies of which, the run was given a label for, junk included."""
        return np.isin(samples.digests, self.digests[self.labeled]) | self.was_junk(samples)

    def find_labeled(self, samples: Samples) -> Array:
        """Each sample's row among those that had a label, or -1. It is known by its pixels too, in any kind of file."""
        labeled_rows = np.flatnonzero(self.labeled)
        places = find_rows(samples.digests, self.digests[labeled_rows])
        others = np.flatnonzero(places < 0)
        if len(labeled_rows) and len(others):
            places[others] = find_rows(pixel_digests(samples.take(others)), self.labeled_pixel_digests)
        return np.append(labeled_rows, -1)[places]


def pixel_digests(samples: Samples) -> Array:
    """A number for each sample as a model sees it, the same whatever kind of file it came in."""
    if not samples.kind.is_numeric:
        return samples.digests
    return map_rows(
        lambda block: row_digests(block.astype(np.float32, copy=False)), samples.read(), None, block_rows=64
    )


@dataclass
class Run:
    model: Any
    metadata: RunMetadata
    folder: Path
    stamp: tuple[Path, object] | None = None  # its model file, and the state that it was in

    @classmethod
    def open(cls, path: Path, *, download: bool = False) -> "Run":
        file = path / IN_RUN if path.is_dir() else path
        stamp = (file, file_state(file)) if file.is_file() else None
        return replace(cls.of(*read_model(path), path, download=download), stamp=stamp)

    @classmethod
    def of(cls, model: Any, metadata: dict[str, Any], path: Path, *, download: bool = False) -> "Run":
        if not is_classifier(model):
            raise InputError(f"{path} holds an encoder, not a classifier. Use it with encode, or with fit --features.")
        if download:
            _allow_download(model)
        known = RunMetadata(**{one.name: metadata[one.name] for one in fields(RunMetadata) if one.name in metadata})
        if known.columns is None and hasattr(model, "feature_names_in_"):
            known.columns = list(map(column_name, model.feature_names_in_))
            del model.feature_names_in_  # the columns are put in order here, and reach it as a plain array
        if model.classes_.dtype.kind == "f":
            model.classes_, model.transduction_ = whole_if_so(model.classes_), whole_if_so(model.transduction_)
        return cls(model, known, path if path.is_dir() else path.parent)

    def read(self, source: Source) -> Dataset:
        cache, place = Cache(self.folder / CACHE, writable=False), self.metadata.data_path
        is_own = bool(source.path and place and source.path.resolve() == path_from(self.folder, place).resolve())
        source = as_run_reads(source, self.metadata.settings.get("reading") or {}, is_own)
        return open_for(
            replace(source, handy_side=self.model._handy_side(), cache=cache), self.model, self.metadata.columns
        )

    def predictions(self) -> Predictions:
        """What the fit made of its own DATA."""
        model, metadata = self.model, self.metadata
        given = np.where(metadata.labeled, model.transduction_[: len(metadata.ids)], np.array(None))
        return to_predictions(model.pool_details_, model.classes_, given, model._suspects()).with_junk(
            metadata.junk_rows
        )

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome.of(self.metadata.pile, self.predictions())

    @property
    def hidden(self) -> int:
        """The permissions that its model file lacks, and so whatever is made from it."""
        return hidden_by(self.stamp[0].stat()) if self.stamp else 0

    def locate_data(self, path: Path | None, verb: str) -> Source:
        """The DATA that it was fitted on: at `path`, or else where it was."""
        if not self.metadata.ids:
            raise InputError(f"This model was not made by selftaught fit, so it has no pile to {verb}.")
        if path is None and self.metadata.data_path is None:
            raise InputError("This run's data was in memory. Use its Sorter, or give a file of the same with --data.")
        path = path or path_from(self.folder, str(self.metadata.data_path))
        if not path.exists():
            raise InputError(f"The run's data is no longer at {path}. Say where it is with --data.")
        return as_run_reads(Source(path, self.metadata.exclude), self.metadata.settings.get("reading") or {}, True)

    def check_current(self) -> None:
        """Before anything is recorded of its predictions."""
        if self.stamp is not None and file_state(self.stamp[0]) != self.stamp[1]:
            raise InputError(f"{self.folder} was fitted again while this command ran. Run it again.")

    def training_ids(self) -> list[str]:
        """A model saved from Python knows its training rows only by number."""
        return self.metadata.ids or list(map(str, range(len(self.model.transduction_))))


def path_from(folder: Path, place: str) -> Path:
    """A place that a run has noted, as short as it can be said."""
    path = Path(os.path.normpath(folder.resolve() / place))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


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
