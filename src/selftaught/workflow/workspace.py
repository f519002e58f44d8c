"""The workspace: samples, labels and a model, in memory. The commands of the loop are its clients."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.threads import side_by_side
from selftaught.classifiers.suggestion import suggest_among
from selftaught.engine.pool import Pool
from selftaught.engine.selection import SelectionSettings
from selftaught.io.arrays import is_array_file
from selftaught.io.atomic import replacing
from selftaught.io.contents import Contents
from selftaught.io.labels import JUNK, without_junk
from selftaught.io.predictions import Predictions, keep_if_edited, write_predictions
from selftaught.io.samples import Samples
from selftaught.persist.model_file import IN_RUN, write_model
from selftaught.report.summary import write_report
from selftaught.workflow.notes import Notes, pixel_digests
from selftaught.workflow.outcome import standing_after_fit
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.run import PREDICTIONS, REPORT, Run, to_predictions


@dataclass
class Workspace:
    options: DataOptions
    contents: Contents
    model: Any = None
    recipe: str | None = None  # the signature of the options that made the model
    had_network: bool = False
    more: Samples | None = None  # unlabeled samples that join the pool, and get no predictions
    fit_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.labels = self.contents.labels.copy()  # text or None, for each sample

    @classmethod
    def resume(cls, run: Run, options: DataOptions) -> Self:
        """DATA as the run's model takes it, with the labels that the run was given."""
        workspace = cls(options, run.read(options), run.model, run.notes.recipe, run.notes.had_network)
        workspace.take_labels_from(run)
        return workspace

    @property
    def samples(self) -> Samples:
        return self.contents.samples

    @property
    def n_in_pool(self) -> int:
        return len(self.samples) + len(self.more or ())

    def label(self, rows: Any, labels: Any) -> None:
        """Give one row or several their labels. None takes a label away."""
        self.labels[rows] = labels

    def take_labels_from(self, run: Run) -> None:
        """A sample with no label of its own gets the one that the run was given."""
        was_unlabeled = np.isin(self.samples.digests, run.notes.digests[~run.notes.labeled])
        was_labeled = np.isin(self.samples.digests, run.notes.digests[run.notes.labeled])
        rows = np.flatnonzero(~has_label(self.labels) & (was_labeled | ~was_unlabeled))
        taught = run.notes.find_labeled(self.samples.take(rows))
        self.label(rows[taught >= 0], run.model.transduction_[taught[taught >= 0]].tolist())
        self.label(run.notes.was_junk(self.samples) & ~has_label(self.labels), JUNK)

    def index(self, *, afresh: bool = False) -> Pool:
        """Features and graph, for which no label is needed. Unless `afresh`, it keeps what it can of the last fit's."""
        earlier = None if afresh else self.fit_options.get("earlier")
        return self.model._index(self.samples, self._taught(), earlier, self.fit_options["consent"])

    def adopt(self, pool: Pool) -> None:
        """The next refit, which must be a full one, works on this pool."""
        self.fit_options["earlier"] = self.model.pool_ = pool

    def refit(self, *, quick: bool = False) -> Predictions:
        """Learn from the labels as they are now. A quick refit keeps the weights of the last full one."""
        taught = self._taught()
        self._check_labels(taught)
        samples, labels = self.samples, taught
        if self.more is not None:
            samples = samples.joined(self.more)
            labels = np.concatenate([labels, np.full(len(self.more), None)])
        if not (quick and self.model._revise(samples, labels)):
            self.model._fit_samples(samples, labels, **self.fit_options)
        found = to_predictions(self.model.pool_details_, self.model.classes_, taught, self.model._suspects())
        return found.with_junk(self._junk_rows())

    def suggest(self, n: int, wishes: SelectionSettings, taken: Collection[int] = ()) -> Array:
        """The rows most worth labelling, other than those `taken`, which are about to get a label."""
        is_known = has_label(self.labels)
        is_known[list(taken)] = True
        return suggest_among(self.samples, n, is_known, self.model, wishes)

    def audit(self, n: int, seed: int, taken: Collection[int] = ()) -> Array:
        """Up to `n` random rows that have no label, other than those `taken`."""
        candidates = np.setdiff1d(np.flatnonzero(~has_label(self.labels)), list(taken))
        if not len(candidates):
            raise InputError("Every sample already has a label or is being audited, so there is none to draw.")
        return np.random.default_rng(seed).permutation(candidates)[:n]

    def save(self, folder: Path, found: Predictions, summary: str) -> str:
        """Write the model, the predictions and the report, all or none. Returns the predictions' fingerprint."""
        notes, contents = self._notes(folder, found), self.contents
        title = f"Labels for {self.options.path.resolve().name}"
        standing = standing_after_fit(folder, notes, found)
        keep_if_edited(folder / PREDICTIONS)
        with replacing(folder / IN_RUN, folder / PREDICTIONS, folder / REPORT) as (model, predictions, report):
            writers = [
                partial(write_model, self.model, vars(notes), model),
                partial(write_predictions, predictions, contents.ids, found, contents.unreadable, contents.ids),
                partial(write_report, report, title, summary, self.model, contents, found, standing),
            ]
            side_by_side(writers, None)
        self.samples.store.prune()
        return standing.fingerprint

    def _taught(self) -> Array:
        return without_junk(self.labels)

    def _junk_rows(self) -> list[int]:
        return np.flatnonzero(self.labels == JUNK).tolist()

    def _check_labels(self, labels: Array) -> None:
        classes = set(labels[has_label(labels)].tolist())
        if len(classes) >= 2:
            return
        file = self.options.labels or self.options.path
        has = f"only the class {classes.pop()!r}" if classes else "no labels"
        mend = (
            "Fill in its label column." if self.options.labels else "Pass --labels FILE; selftaught suggest makes one."
        )
        if is_array_file(file) and has != "no labels":
            mend = "In an array, -1 marks unlabeled rows; if it is a class, give the labels as an id,label table."
        raise InputError(f"{file} gives {has}, and at least two classes are needed. {mend}")

    def _notes(self, folder: Path, found: Predictions) -> Notes:
        is_taught = found.labeled & (self.labels != JUNK)
        taught = self.samples.reshaped(self.model.sample_shape_).take(np.flatnonzero(is_taught))
        return Notes(
            ids=self.contents.ids,
            digests=self.samples.digests,
            labeled=is_taught,
            labeled_pixel_digests=pixel_digests(taught),
            columns=self.contents.columns,
            data_path=_relative(self.options.path, folder),
            exclude=list(self.options.exclude),
            max_side=self.options.max_side,
            recipe=self.recipe,
            had_network=self.had_network or ("consent" in self.fit_options and self.fit_options["consent"].download),
            junk_rows=self._junk_rows(),
        )


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
