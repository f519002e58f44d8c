"""The model, kept up with the labels. One thread calls this; others only read its results."""

import warnings
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.data.dataset import Dataset
from selftaught.data.labels.reading import JUNK
from selftaught.data.predictions import (
    Predictions,
    label_records,
    prediction_records,
)
from selftaught.model.pool import Pool
from selftaught.proof.record import Outcome
from selftaught.sorter.goal_record import GoalRecord, with_held
from selftaught.sorter.growth import Growth
from selftaught.sorter.labels.judgements import Judgements
from selftaught.sorter.run import Run
from selftaught.sorter.run_writer import AUDITED, RunWriter, Shown
from selftaught.sorter.settings import Settings
from selftaught.sorter.snapshot import Snapshot
from selftaught.sorter.training import Trainer, prior_for
from selftaught.storage.ledger import SETTING
from selftaught.storage.model_file import IN_RUN

MAX_GROWTH = 1.25  # of the number of labels, between full fits
# Labels tell which features serve. So those are chosen again at this many labels, and at four times as many as before.
MIN_TO_CHOOSE_BY, ENOUGH_TO_CHOOSE_BY, GROWTH_TO_CHOOSE_AGAIN = 20, 200, 4


class Learner:
    """An audit is of one set of predictions, so while one stands, the model is held as it is."""

    def __init__(self, dataset: Dataset, judgements: Judgements, trainer: Trainer, last_run: Run | None) -> None:
        self.dataset, self.judgements, self.trainer = dataset, judgements, trainer
        self.settings: Settings = trainer.settings
        self.folder, self.goal_record = self.settings.folder, GoalRecord(judgements)
        self.snapshot = Snapshot.without_features(len(dataset))
        self.model: Any = None
        self.labels: dict[int, str] | None = None  # that the snapshot follows from
        self._declared: dict[str, str] = {}  # and the classes that were named for it
        self._writer = RunWriter(dataset, judgements, trainer, last_run)
        self.fingerprint: str | None = None  # of the snapshot's predictions, once they are a run's
        self.chooses_aside = False  # whether other features are tried in a thread of their own
        self.starts_early = False  # whether a slow pile is shown in stages
        self._growth: Growth | None = None
        self._is_written, self._is_full_fit, self._n_at_full_fit = False, False, 0
        self._n_at_choice, self._choosing, self._version = 0, Lock(), -1
        self._last_look: tuple[int, object] = self.goal_record.n_holds, None
        trainer.declared = judgements.declared
        self._better_pool: Pool | None = None  # made on the side, and not yet in use
        self._has_new_names = False  # likewise

    @property
    def run(self) -> Run | None:
        return self._writer.run

    @property
    def is_held(self) -> bool:
        return self.fingerprint is not None and self.fingerprint == self.judgements.audited

    @property
    def is_behind(self) -> bool:
        """Whether the model has yet to learn from some change."""
        has_news = self._version != self.judgements.version or self._has_news_from_aside
        return not self.is_held and (has_news or self.judgements.audited is not None)

    @property
    def has_unwritten(self) -> bool:
        return self.labels is not None and not self._is_written and not self.is_partial

    @property
    def is_partial(self) -> bool:
        """Whether some samples have yet to be looked at. Until they are, nothing is proven or written."""
        return self.snapshot.index is not None and self.snapshot.index.pool.is_partial

    @property
    def is_choosing(self) -> bool:
        return self._choosing.locked() or (self._growth is not None and self._growth.is_running)

    @property
    def is_run_current(self) -> bool:
        """Whether the run on disk was fitted on these very samples and labels."""
        is_same = self._is_of_these_samples(self.run) and _given(self.run) == self.judgements.labels
        return is_same and _declared(self.run) == self.judgements.declared

    def would_end_audit(self, changes: Any) -> bool:
        taught = self.labels or {}
        return self.judgements.audited is not None and any(taught.get(row, one) != one for row, one in changes.items())

    def start(self) -> None:
        """The slow part: features and graph. A run of the same samples is shown as it was left."""
        if self.snapshot.index is not None:
            return
        labels = self._labels_now()
        is_as_left = self._is_of_these_samples(self.run) and self.trainer.keeps_features
        may_be_partial = (
            self.starts_early and self.judgements.audited is None and (self.settings.fresh or not is_as_left)
        )
        if may_be_partial and (pools := self.trainer.stages(labels)) is not None:
            self.trainer.pool, is_as_left = next(pools), False
            self._growth = Growth(pools)
        self.trainer.index(labels)
        self._n_at_choice = len(labels)
        if self.run is not None and is_as_left:
            self._show(self.run)
            self._is_written = True
        else:
            self._show_no_model(None)
            if self.judgements.audited is not None and not self.trainer.keeps_features:
                self.end_audit()

    def see_more(self, *, to_the_end: bool = False) -> None:
        """Wait for the next stage of a pile that is shown in part."""
        while self.is_partial:
            self._take_stage(wait=True)
            self.update()
            if not to_the_end:
                return

    def abandon(self) -> None:
        if self._growth is not None:
            self._growth.abandon()

    def update(self) -> bool:
        """Learn from every change so far, and say whether there was any."""
        self.start()
        self._take_stage(wait=False)
        self.judgements.catch_up()
        self._hold_if_audited()
        if not self.is_behind:
            return False
        with self.judgements.lock:
            labels, version = dict(self.judgements.labels), self.judgements.version
            self.trainer.declared = self.judgements.declared
        if (labels, self.trainer.declared) != (self.labels, self._declared) or self._has_news_from_aside:
            self._learn(labels)
        self._version = version
        return True

    def forget(self) -> None:
        """The next update fits anew, though no label has changed."""
        self.labels, self._version = None, -1

    def settle(self, *, only_news: bool = False) -> None:
        """Write the run, from a full fit, so that it is what `fit` would make of the same labels and features.

        With `only_news`, a run that another command has written meanwhile stays, unless there is something new here.
        """
        self.update()
        if self.is_partial and only_news and (self.chooses_aside or (self.model is None and self.run is None)):
            return
        if self.is_partial and self.chooses_aside:
            raise InputError("The features are not ready yet.")
        self.see_more(to_the_end=True)
        if (
            self.labels is None
            or self.judgements.tracker.is_outdated
            or (self._is_written and (only_news or not self._writer.is_replaced))
        ):
            return
        if self.snapshot.predictions is not None and not self._is_full_fit:
            self._learn(self.labels, in_full=True)
        self._write(self.snapshot.predictions, self.trainer.summary(self.model))

    def fit(self) -> tuple[Predictions, str]:
        """As the command does: in full, whatever audit stands. That lasts only if the predictions are the same."""
        labels, said, audited = dict(self.judgements.labels), self.judgements.said, self.judgements.audited
        predictions = None
        if not self.trainer.can_fit(said):
            self.trainer.namer.words.require()
            raise InputError("The classes' names mean nothing. Describe them, or label two classes.")
        if audited is not None and self.is_run_current:
            self.model, predictions = self.trainer.fit(labels)
        if predictions is None or Outcome.of(self.dataset.pile, predictions).fingerprint != audited:
            self.model, predictions = self.trainer.fit(said)
        summary = self.trainer.summary(self.model, with_reuse=True)
        self._write(predictions, summary)
        if audited not in (None, self.fingerprint):
            self.end_audit()
        return self.marked(predictions), summary

    def marked(self, predictions: Predictions) -> Predictions:
        """As they are delivered: proven guesses stay, and labels that need a second look are suspect."""
        predictions = with_held(predictions, self.goal_record.held_guesses())
        if self.judgements.audited is not None and self.goal_record.goal is not None:
            predictions = predictions.with_labels(self.judgements.said)
        suspect = predictions.suspect.copy()
        suspect[self.judgements.second_looks] = True
        return predictions._replace(suspect=suspect)

    def show_held(self) -> None:
        """After a look at the proof. It may hold other guesses now, or rest on labels that a held model lacks."""
        n_holds, snapshot = self.goal_record.n_holds, self.snapshot
        said = self.judgements.said if self.is_held and self.goal_record.goal else None
        if (n_holds, said) != self._last_look and snapshot.predictions is not None:
            self._publish(snapshot.index, snapshot.predictions, self.model)
            self._is_written = False
        self._last_look = n_holds, said

    def end_audit(self, why: str = "The predictions have changed") -> None:
        n_answers = len(self.judgements.answers)
        self.judgements.end_audit()
        now = f" Its {n_answers:,} answers are labels now." if n_answers else ""
        warnings.warn(f"{why}, so the last audit and any certificate are void.{now}", stacklevel=2)

    def records(self, predictions: Predictions | None) -> list[tuple[Any, ...]]:
        ids, unreadable = self.dataset.ids, self.dataset.unreadable
        if predictions is None:
            return label_records(ids, self.judgements.said, unreadable)
        return prediction_records(ids, self.marked(predictions), unreadable, ids)

    @property
    def _has_news_from_aside(self) -> bool:
        return self._better_pool is not None or self._has_new_names

    def _take_stage(self, *, wait: bool) -> None:
        if self._growth is None or not self.trainer.index({}).is_partial or not (pool := self._growth.take(wait=wait)):
            return
        self.trainer.pool = pool
        if self.is_held and self.snapshot.predictions is not None:  # a command has audited the run meanwhile
            self._publish(self.trainer.similarity(None), self.snapshot.predictions, self.model)
        else:
            self.forget()

    def _labels_now(self) -> dict[int, str]:
        with self.judgements.lock:
            return dict(self.judgements.labels)

    def _is_of_these_samples(self, run: Run | None) -> bool:
        return run is not None and run.metadata.pile.equals(self.dataset.pile)

    def _hold_if_audited(self) -> None:
        """An undo, or another process, may have made the audit that of a model which is on disk."""
        audited = self.judgements.audited
        if audited is None or self.judgements.tracker.is_outdated:
            return
        for file in () if self.is_held else (IN_RUN, AUDITED):
            with suppress(OSError, InputError):
                run = Run.open(self.folder / file, download=self.settings.consent.download)
                if self._is_of_these_samples(run) and run.outcome.fingerprint == audited:
                    self._show(run)
                    self._is_written = file == IN_RUN
                    if self._is_written:
                        self._writer.adopt(run)
                    break
        with self.judgements.lock:
            holds = self.is_held and (self.labels or {}).items() <= self.judgements.labels.items()
            if self.judgements.audited == audited and not holds:
                self.end_audit()

    def _publish(self, index: Any, predictions: Predictions, model: Any) -> None:
        self.snapshot = Snapshot.of(index, predictions, model, with_held(predictions, self.goal_record.held_guesses()))

    def _show(self, run: Run) -> None:
        predictions = run.predictions()
        self._publish(self.trainer.similarity(None), predictions, run.model)
        self.model, self.labels, self._version, self._is_full_fit = run.model, _given(run), -1, True
        self.fingerprint, self._declared = Outcome.of(run.metadata.pile, predictions).fingerprint, _declared(run)

    def _show_no_model(self, labels: dict[int, str] | None) -> None:
        self.snapshot = Snapshot.without_model(self.trainer.similarity(None), len(self.dataset))
        self.model, self.labels, self.fingerprint, self._is_written = None, labels, None, False

    def _learn(self, labels: dict[int, str], *, in_full: bool = False) -> None:
        self._declared = self.trainer.declared
        if self._has_new_names:
            self._has_new_names, in_full = False, True
        if not self.trainer.can_fit(labels):
            self._better_pool = None
            return self._show_no_model(labels)
        if not self.is_partial:
            self._consider_other_features(labels)
        if (pool := self._better_pool) is not None:
            self.trainer.pool, self._better_pool, in_full = pool, None, True
        is_near_last = self._n_at_full_fit / MAX_GROWTH <= len(labels) <= self._n_at_full_fit * MAX_GROWTH
        in_full |= self.labels is None
        is_quick = is_near_last and not in_full and self.trainer.model_settings.is_few_label
        prior = self.judgements.ledger[SETTING]["model"]["class_prior"]
        model, predictions = self.trainer.fit(
            labels, prior_for(prior, [*labels.values(), *self._declared]), self.model if is_quick else None
        )
        self._is_full_fit, self._n_at_full_fit = not is_quick, self._n_at_full_fit if is_quick else len(labels)
        self._publish(self.trainer.similarity(model), predictions, model)
        self.model, self.labels, self.fingerprint, self._is_written = model, labels, None, False
        wants_names = self.trainer.wants_names
        if (wants_names or self.trainer.namer.wants_more) and not (self._choosing.locked() or self.is_partial):
            read = self._read_names if wants_names else self._read_more
            Thread(target=read, args=[labels], name="reader", daemon=True).start()

    def _read_names(self, labels: dict[int, str]) -> None:
        """The labels' own model is shown meanwhile."""
        with self._choosing:
            self.trainer.read_names(labels)
        self._has_new_names = True

    def _read_more(self, labels: dict[int, str]) -> None:
        """A first answer from names is shown meanwhile."""
        with self._choosing:
            self._better_pool = self.trainer.read_more(labels)

    def _consider_other_features(self, labels: dict[int, str]) -> None:
        def choose() -> None:
            with self._choosing:
                self._better_pool = self.trainer.new_pool(labels)

        n_wanted = max(MIN_TO_CHOOSE_BY, GROWTH_TO_CHOOSE_AGAIN * self._n_at_choice)
        if self.trainer.has_options and self._n_at_choice < ENOUGH_TO_CHOOSE_BY and len(labels) >= n_wanted:
            self._n_at_choice = len(labels)
            if self.chooses_aside:  # it takes as long as many refits
                Thread(target=choose, name="chooser", daemon=True).start()
            else:
                choose()

    def _write(self, predictions: Predictions | None, summary: str) -> None:
        if predictions is None:
            self._writer.write_labels(self.records(None))
        else:
            shown = Shown(self.marked(predictions), self.records(predictions), summary)
            self.fingerprint = self._writer.write(self.model, predictions, shown)
        self._is_written = True


def _declared(run: Run | None) -> dict[str, str]:
    return (run and run.metadata.settings.get("classes")) or {}


def _given(run: Run | None) -> dict[int, str]:
    if run is None:
        return {}
    rows = np.flatnonzero(run.metadata.labeled)
    return dict(zip(rows.tolist(), run.model.transduction_[rows].tolist())) | dict.fromkeys(
        run.metadata.junk_rows, JUNK
    )
