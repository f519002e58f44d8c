"""The model, kept up with the labels. One thread calls all of this, and others only read its results."""

from copy import copy
from pathlib import Path
from threading import Lock, Thread
from typing import NamedTuple

import numpy as np

from selftaught.app.snapshot import Snapshot
from selftaught.engine.pool import Pool
from selftaught.engine.similarity import SimilarityIndex
from selftaught.io.keeping import keep_copy
from selftaught.io.labels import JUNK
from selftaught.io.lock import holding
from selftaught.io.predictions import Predictions
from selftaught.persist.model_file import IN_RUN
from selftaught.workflow.outcome import Outcome
from selftaught.workflow.run import Run
from selftaught.workflow.workspace import Workspace

MOST_GROWTH = 1.25  # of the number of labels, between full fits
# Labels tell which features serve. So those are chosen again at this many labels, and at four times as many as before.
FEWEST_TO_CHOOSE_BY, ENOUGH_TO_CHOOSE_BY, GROWTH_TO_CHOOSE_AGAIN = 20, 200, 4


class Saved(NamedTuple):
    """The run on disk, while it holds the predictions that the page shows."""

    fingerprint: str
    labels: dict[int, str]


class Learner:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace, self.folder = workspace, folder
        self.snapshot = Snapshot.without_features(len(workspace.samples))
        self.labels: dict[int, str] | None = None  # that the snapshot follows from
        self.saved: Saved | None = None
        self._last_seen = self._modified()  # of the run's model file
        self._is_full_fit, self._n_at_full_fit = False, 0
        self._n_at_choice, self._choosing = 0, Lock()
        self.better_pool: Pool | None = None  # made on the side, and not yet in use

    @property
    def is_saved(self) -> bool:
        """Whether the run is what the page shows. Another command may have replaced it."""
        return self.saved is not None and self._last_seen == self._modified()

    @property
    def is_settled(self) -> bool:
        """Whether there is nothing to write."""
        return self.snapshot.found is None or self.is_saved

    @property
    def is_choosing(self) -> bool:
        return self._choosing.locked()

    def start(self, labels: dict[int, str], run: Run | None) -> None:
        """The slow part: features and graph. A run of the same samples is shown as it was left."""
        self._set_labels(labels)
        self._adopt(self.workspace.index())
        self._n_at_choice = len(labels)
        if run is None:
            return self.learn(labels)
        found = run.predictions()
        ensemble = getattr(run.model, "ensemble_", None)
        self.labels = {row: str(found.label[row]) for row in np.flatnonzero(found.labeled).tolist()}
        self.saved = Saved(Outcome.of(run.notes, found).fingerprint, self.labels)
        self.snapshot = Snapshot.of(self._atlas, found, np.inf if ensemble is None else ensemble.novelty_threshold)
        self._is_full_fit = True

    def learn(self, labels: dict[int, str], *, in_full: bool = False) -> None:
        self._set_labels(labels)
        if (pool := self.better_pool) is not None:
            self._adopt(pool)
            self.better_pool, in_full = None, True
        if len(set(labels.values()) - {JUNK}) < 2:
            is_labeled = np.isin(np.arange(len(self.workspace.samples)), list(labels))
            snapshot = Snapshot.without_model(self._atlas, is_labeled)
        else:
            found = self._refit(len(labels), in_full)
            ensemble = self.workspace.model.ensemble_
            snapshot = Snapshot.of(self._atlas._replace(shares=ensemble.shares), found, ensemble.novelty_threshold)
            self._consider_other_features(len(labels))
        self.snapshot, self.labels, self.saved = snapshot, labels, None

    def save_news(self) -> None:
        """With nothing new here, a run that another command has written meanwhile stays."""
        if self.saved is None:
            self.settle()

    def settle(self) -> None:
        """Write the run, from a full fit, so that it is what `fit` would make of the same labels and features."""
        if self.is_settled or self.labels is None:
            return
        if not self._is_full_fit or not hasattr(self.workspace.model, "ensemble_"):
            self.learn(self.labels, in_full=True)
        found = self.snapshot.found
        assert found is not None
        summary = "\n".join(filter(None, [self.workspace.contents.remark, self.workspace.model.choice_]))
        with holding(self.folder):
            if self._modified() not in (0, self._last_seen):
                keep_copy(self.folder / IN_RUN, "was written by another command meanwhile")
            fingerprint = self.workspace.save(self.folder, found, summary)
            self.saved, self._last_seen = Saved(fingerprint, self.labels), self._modified()

    def _refit(self, n_labels: int, in_full: bool) -> Predictions:
        is_near_last = self._n_at_full_fit / MOST_GROWTH <= n_labels <= self._n_at_full_fit * MOST_GROWTH
        self._is_full_fit = in_full or not is_near_last
        if self._is_full_fit:
            self._n_at_full_fit = n_labels
        return self.workspace.refit(quick=not self._is_full_fit)

    def _adopt(self, pool: Pool) -> None:
        self.workspace.adopt(pool)
        self._atlas = SimilarityIndex.without_labels(pool, self.workspace.samples)

    def _consider_other_features(self, n_labels: int) -> None:
        """In a thread of its own, since it takes as long as many refits."""
        n_wanted = max(FEWEST_TO_CHOOSE_BY, GROWTH_TO_CHOOSE_AGAIN * self._n_at_choice)
        has_options = len(self._atlas.pool.choice.candidates) > 1
        if has_options and self._n_at_choice < ENOUGH_TO_CHOOSE_BY and n_labels >= n_wanted:
            self._n_at_choice = n_labels
            frozen = copy(self.workspace)
            frozen.labels = self.workspace.labels.copy()
            Thread(target=self._choose_again, args=[frozen], name="chooser", daemon=True).start()

    def _choose_again(self, workspace: Workspace) -> None:
        with self._choosing:
            self.better_pool = workspace.index(afresh=True)

    def _set_labels(self, labels: dict[int, str]) -> None:
        self.workspace.label(slice(None), None)
        self.workspace.label(list(labels), list(labels.values()))

    def _modified(self) -> int:
        file = self.folder / IN_RUN
        return file.stat().st_mtime_ns if file.exists() else 0
