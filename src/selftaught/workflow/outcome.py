"""A run's outcome: the label that it gave each sample of DATA. Audits judge it, and exports deliver it."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from xxhash import xxh3_128

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.audit_record import read_record
from selftaught.io.contents import Contents
from selftaught.io.predictions import Predictions
from selftaught.report.result import Standing, is_about
from selftaught.workflow.notes import Notes
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import REPORT, Run


@dataclass
class Outcome:
    ids: list[str]
    digests: Array
    label: Array  # as text
    confidence: Array  # as predictions.csv shows it, so that a threshold picks the same rows there
    is_given: Array

    @classmethod
    def of(cls, notes: Notes, found: Predictions) -> Self:
        confidence = np.array([round(share, 4) for share in found.confidence.tolist()])
        return cls(notes.ids, notes.digests, found.label.astype(str), confidence, found.labeled)

    @classmethod
    def of_run(cls, run: Run) -> Self:
        return cls.of(run.notes, run.predictions())

    @cached_property
    def fingerprint(self) -> str:
        """Records hold this, so its recipe may not change."""
        digest = xxh3_128(json.dumps([self.ids, self.label.tolist()]).encode())
        for values, dtype in (self.digests, "<u8"), (self.confidence, "<f8"), (self.is_given, "u1"):
            digest.update(values.astype(dtype).tobytes())
        return digest.hexdigest()

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def mask(self, ids: list[str]) -> Array:
        chosen = np.zeros(len(self.ids), bool)
        chosen[[self.row_of[name] for name in ids]] = True
        return chosen

    def places_in(self, contents: Contents) -> Array:
        """Each sample's row in DATA as it is now, or -1 if it has gone or changed."""
        place_of = {name: place for place, name in enumerate(contents.ids)}
        places = np.array([place_of.get(name, -1) for name in self.ids])
        return np.where(contents.samples.digests[places] == self.digests, places, -1)


def locate_data(run: Run, path: Path | None, verb: str) -> DataOptions:
    """The DATA that the run was fitted on: at `path`, or else where it was."""
    if run.notes.data_path is None:
        raise InputError(f"This model was not made by selftaught fit, so it has no pool to {verb}.")
    path = path or run.folder / run.notes.data_path
    if not path.exists():
        raise InputError(f"The run's data is no longer at {path}. Say where it is with --data.")
    return DataOptions(path, None, run.notes.exclude)


def standing_after_fit(folder: Path, notes: Notes, found: Predictions) -> Standing:
    """What is known of a new fit's predictions: nothing, unless they are the very ones that were measured."""
    fingerprint, record = Outcome.of(notes, found).fingerprint, read_record(folder)
    if record.fingerprint != fingerprint and record.drawn_ids() and is_about(folder / REPORT, record.fingerprint):
        warnings.warn("The predictions have changed, so the last audit and any certificate are void.", stacklevel=2)
    return Standing.of(fingerprint, found.label, found.labeled, record.about(fingerprint).result)
