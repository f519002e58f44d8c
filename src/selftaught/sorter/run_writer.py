"""Writing a run's model, predictions and report, without losing what another command or a person left there."""

import shutil
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.threads import side_by_side
from selftaught.data.dataset import Dataset
from selftaught.data.labels.editing import file_state
from selftaught.data.labels.reading import JUNK
from selftaught.data.predictions import Predictions, keep_if_edited, write_predictions
from selftaught.proof.record import Outcome
from selftaught.report.result import Standing
from selftaught.report.summary import write_report
from selftaught.sorter.labels.judgements import Judgements, read_record
from selftaught.sorter.run import PREDICTIONS, REPORT, Run, RunMetadata, pixel_digests
from selftaught.sorter.settings import Settings
from selftaught.sorter.training import Trainer
from selftaught.storage.ledger import AUDIT, SETTING
from selftaught.storage.lock import holding
from selftaught.storage.model_file import IN_RUN, write_model
from selftaught.storage.safe_writes import keep_copy, replacing

AUDITED = "audited.npz"  # the last model whose audit was ended, for an undo
RECOVERABLE = ("id", "reading", "model", "more", "labels file", "uses own labels", "classes")


class Shown(NamedTuple):
    """What people read of a fit."""

    predictions: Predictions  # with proven guesses in place of the model's later ones
    records: list[tuple[Any, ...]]
    summary: str


class RunWriter:
    def __init__(self, dataset: Dataset, judgements: Judgements, trainer: Trainer, last_run: Run | None) -> None:
        self.dataset, self.judgements, self.trainer = dataset, judgements, trainer
        self.settings, self.folder = trainer.settings, trainer.settings.folder
        self.run = last_run  # the one on disk, as far as is known
        self._last_seen = last_run.stamp[1] if last_run and last_run.stamp else file_state(self.folder / IN_RUN)

    @property
    def is_replaced(self) -> bool:
        """Whether another command has written the run since."""
        return file_state(self.folder / IN_RUN) != self._last_seen

    def adopt(self, run: Run | None) -> None:
        """Take this for what is on disk now."""
        self.run, self._last_seen = run, file_state(self.folder / IN_RUN)

    def write(self, model: Any, predictions: Predictions, shown: Shown) -> str:
        """All three files or none. Returns the predictions' fingerprint."""
        folder, dataset, ledger = self.folder, self.dataset, self.judgements.ledger
        fingerprint = Outcome.of(dataset.pile, predictions).fingerprint
        title = f"Labels for {dataset.path.resolve().name}" if dataset.path else "Labels"
        as_read = replace(dataset, samples=self.trainer.samples)
        with holding(folder):
            self._keep_what_is_there()
            known = ledger[SETTING] | ({} if self.settings.is_interactive else self.settings.to_remember())
            metadata = self._metadata(model, predictions, {name: known.get(name) for name in RECOVERABLE})
            result = read_record(ledger, fingerprint).result
            standing = Standing.of(fingerprint, predictions.label, predictions.labeled, result)
            files = (folder / name for name in (IN_RUN, PREDICTIONS, REPORT))
            with replacing(*files, hidden=dataset.hidden_at(folder)) as drafts:
                writers = [
                    partial(write_model, model, vars(metadata), drafts[0]),
                    partial(write_predictions, drafts[1], shown.records),
                    partial(write_report, drafts[2], title, shown.summary, model, as_read, shown.predictions, standing),
                ]
                side_by_side(writers, None)
            self.adopt(Run(copy(model), metadata, folder, (folder / IN_RUN, file_state(folder / IN_RUN))))
            ledger.record("settings", {SETTING: {name: known.get(name) for name in self.settings.to_remember()}})
        self.trainer.prune()
        return fingerprint

    def write_labels(self, records: list[tuple[Any, ...]]) -> None:
        """In place of an earlier run, when too few classes are left for a model."""
        folder = self.folder
        if not (folder / PREDICTIONS).exists():
            return
        with holding(folder):
            self._keep_what_is_there()
            with replacing(folder / PREDICTIONS, hidden=self.dataset.hidden_at(folder)) as (draft,):
                write_predictions(draft, records)
            for name in IN_RUN, REPORT:
                (folder / name).unlink(missing_ok=True)
            self.adopt(None)
        self.trainer.prune()

    def _keep_what_is_there(self) -> None:
        folder = self.folder
        keep_if_edited(folder / PREDICTIONS)
        if file_state(folder / IN_RUN) not in (None, self._last_seen):
            if _is_made_otherwise(folder / IN_RUN, self.settings):
                keep_copy(folder / IN_RUN, "was written by another command meanwhile")
        elif self.settings.is_interactive and (folder / IN_RUN).exists() and self._was_audited(self.run):
            with replacing(folder / AUDITED, hidden=self.dataset.hidden_at(folder)) as (draft,):
                shutil.copyfile(folder / IN_RUN, draft)

    def _was_audited(self, run: Run | None) -> bool:
        ledger = self.judgements.ledger
        if run is None or not ledger[AUDIT]:
            return False
        return bool(read_record(ledger, run.outcome.fingerprint).drawn_ids())

    def _metadata(self, model: Any, predictions: Predictions, settings: dict[str, Any]) -> RunMetadata:
        dataset, source = self.dataset, self.settings.source
        is_junk: Array = predictions.labeled & (predictions.label == JUNK)
        is_taught = predictions.labeled & ~is_junk
        taught = self.trainer.samples.reshaped(model.sample_shape_).take(np.flatnonzero(is_taught))
        return RunMetadata(
            ids=dataset.ids,
            digests=dataset.keys,
            labeled=is_taught,
            labeled_pixel_digests=pixel_digests(taught),
            columns=dataset.columns,
            data_path=self.settings.data_place,
            exclude=list(source.exclude),
            max_side=source.max_side,
            signature=self.trainer.model_settings.signature(),
            had_network=self.trainer.had_network,
            lacked_networks=self.trainer.lacked_networks,
            junk_rows=np.flatnonzero(is_junk).tolist(),
            settings=settings,
        )


def _is_made_otherwise(path: Path, settings: Settings) -> bool:
    """Another process on the same ledger and settings writes nothing that this one would not."""
    with suppress(OSError, InputError):
        return Run.open(path).metadata.settings.get("model") != settings.to_remember()["model"]
    return True
