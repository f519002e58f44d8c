"""Opening a run's ledger. Where there is none that can be used, a new one starts with all that the run's files hold."""

import json
import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from selftaught.base.errors import InputError
from selftaught.data.dataset import Naming
from selftaught.data.labels.reading import read_entries
from selftaught.data.tables.schema import used_columns
from selftaught.estimators.few_label import FewLabelClassifier
from selftaught.papers.bootstrap import BootstrappedSRC
from selftaught.papers.self_taught import SelfTaughtClassifier
from selftaught.proof.draws import random_order
from selftaught.proof.record import AuditRecord, Outcome
from selftaught.sorter.labels.judgements import write_record
from selftaught.sorter.labels.merging import FROM_FILE, record_answers
from selftaught.sorter.labels.versions import Row, Version, Versions
from selftaught.sorter.model_settings import ModelSettings
from selftaught.sorter.run import Run
from selftaught.sorter.settings import relative_path
from selftaught.storage.cache import CACHE, Cache
from selftaught.storage.ledger import LABEL, LEDGER, SAMPLE, SETTING, SPARE, DamagedLedger, Ledger
from selftaught.storage.safe_writes import kept_name

OLD_RECORD, APP_AUDIT = "audit-record.json", "audit.csv"
MIN_TO_RECOGNISE = 5  # rows of a draw
MAX_CHANCE = 0.001  # that answers agree as well with predictions that are of other rows


def load_ledger(folder: Path, run: Run | None) -> Ledger:
    """A new one is in memory, until `keep_ledger`."""
    if (folder / LEDGER).exists():
        try:
            return Ledger.open(folder / LEDGER)
        except DamagedLedger as damage:
            if (spare := _load_spare(folder / SPARE)) is not None:
                warnings.warn(f"{damage} Going on with its spare copy.", stacklevel=2)
                return spare
            warnings.warn(f"{damage} Going on with what the labels file and the model hold.", stacklevel=2)
    ledger = Ledger.blank()
    ledger.record("settings", {SETTING: {"id": secrets.token_hex(8)}})
    if run is not None and run.metadata.ids:
        _rebuild(ledger, run)
    return ledger


def _load_spare(path: Path) -> Ledger | None:
    if not path.exists():
        return None
    try:
        ledger = Ledger.open(path)
    except DamagedLedger:
        return None
    ledger.detach()
    return ledger


def keep_ledger(ledger: Ledger, folder: Path, hidden: int) -> None:
    path = folder / LEDGER
    if ledger.path is not None:
        for file in path, folder / SPARE:
            with suppress(OSError):  # it is someone else's, or has yet to be written
                if file.stat().st_mode & hidden:
                    file.chmod(file.stat().st_mode & ~hidden)
        return
    if path.exists():
        kept, journal = path.rename(kept_name(path)), path.with_name(f"{LEDGER}-journal")
        if journal.exists():
            journal.rename(f"{kept}-journal")
        warnings.warn(f"The damaged ledger is kept as {kept}.", stacklevel=2)
    ledger.keep_at(path, hidden)
    cache = Cache(folder / CACHE, writable=True)
    cache.remove(cache.names("pixels-*"))  # the decoded images of a format-1 run


@contextmanager
def ledger_of(run: Run) -> Iterator[Ledger]:
    """For a command that records something in a run without opening its DATA."""
    ledger = load_ledger(run.folder, run)
    try:
        keep_ledger(ledger, run.folder, run.hidden)
        yield ledger
    finally:
        ledger.close()


def _rebuild(ledger: Ledger, run: Run) -> None:
    """Its labels count as a file's, so that the labels file, which is never older, has the last word."""
    outcome = run.outcome
    record, later, file_names = _read_old_record(run.folder / OLD_RECORD)
    if not record.fingerprint:
        record, later = _find_unrecorded_audit(run, outcome)
    stands = record.fingerprint == outcome.fingerprint
    if not stands and not _are_of_these_rows(record.answers, outcome):
        warnings.warn(
            f"{run.folder / OLD_RECORD} has answers for rows that may since have shifted. They are left there.",
            stacklevel=2,
        )
        record, later = AuditRecord(""), {}
    labels = {outcome.ids[row]: str(outcome.label[row]) for row in np.flatnonzero(outcome.is_given)}
    drawn = [*record.order, *record.settled, *record.answers]
    names = [name for name in dict.fromkeys([*labels, *later, *drawn]) if name in outcome.row_of]
    sample_of = {name: sample for sample, name in enumerate(names)}
    answers = record.answers | {name: label for name, label in later.items() if name in drawn}
    labels |= {name: label for name, label in later.items() if name not in drawn and name in sample_of}

    pile = ledger.add_pile(*run.metadata.pile)
    settings = run.metadata.settings or _settings_of(run)
    known = {sample: [name, int(outcome.digests[outcome.row_of[name]]), False] for name, sample in sample_of.items()}
    ledger.record("recovery", {SAMPLE: known, SETTING: settings | {"pile": pile, "data": run.metadata.data_path}})
    ledger.record(FROM_FILE, {LABEL: {sample_of[name]: label for name, label in labels.items()}})
    rows = {name: Row("", sample_of[name], label) for name, label in labels.items()}
    Versions(ledger, "").record("recovery", Version(rows, pile))

    record.samples = {name: sample_of[name] for name in drawn if name in sample_of}
    if not record.fingerprint:
        return
    write_record(ledger, record)
    rows = {name: Row("", sample, answers.get(name, "")) for name, sample in record.samples.items()}
    files = {APP_AUDIT, *file_names} if rows else set()
    places = sorted(relative_path(path, run.folder) for name in files if (path := _audit_file(run, name)))
    for place in places:
        Versions(ledger, place).record("recovery", Version(rows, pile))
    ledger.record(
        "recovery", {SETTING: {"audit": record.fingerprint if stands and rows else None, "audit files": places}}
    )
    record_answers(
        ledger, {sample_of[name]: one for name, one in answers.items() if name in sample_of and name not in labels}
    )


def _read_old_record(path: Path) -> tuple[AuditRecord, dict[str, str], list[str]]:
    """Format 2 kept a run's last audit in this file, with the labels that were given while it held the model."""
    if not path.exists():
        return AuditRecord(""), {}, []
    try:
        fields = json.loads(path.read_bytes())
        if (fields.pop("format"), fields.pop("version")) != ("selftaught audit record", 1):
            raise ValueError("it is of another format")
        later, _ = fields.pop("later_labels"), fields.pop("voided")
        return AuditRecord.of(fields), later, [draw["file_name"] for draw in fields["seen"] + fields["waiting"]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        warnings.warn(f"{path} cannot be read ({error}), so its audit cannot be used.", stacklevel=2)
        return AuditRecord(""), {}, []


def _find_unrecorded_audit(run: Run, outcome: Outcome) -> tuple[AuditRecord, dict[str, str]]:
    """Format 1 kept no record, and a lost ledger leaves none. But the usual seed draws the same rows again.

    Returns the audit, if the usual file is one draw, and otherwise its answers as plain labels.
    """
    earlier_order = np.random.default_rng(0).permutation(np.flatnonzero(~outcome.is_given))
    with suppress(InputError, OSError):
        entries = read_entries(_audit_file(run, APP_AUDIT) or run.folder / APP_AUDIT, Naming(outcome.ids, ""))[0]
        names, n = [entry.name for entry in entries], len(entries)
        for order in random_order(outcome, 0), earlier_order:
            drawn = [outcome.ids[row] for row in order[: max(n, MIN_TO_RECOGNISE)]]
            if n >= MIN_TO_RECOGNISE and set(names) == set(drawn):
                return AuditRecord(outcome.fingerprint, 0, drawn, n_first=n, n_drawn=n, file_name=APP_AUDIT), {}
            if names[:MIN_TO_RECOGNISE] == drawn[:MIN_TO_RECOGNISE]:
                return AuditRecord(""), {entry.name: entry.label for entry in entries if entry.label}
    return AuditRecord(""), {}


def _audit_file(run: Run, name: str) -> Path | None:
    """A record has only its name. The app wrote it in the run, and the command usually beside it."""
    return next((folder / name for folder in (run.folder, run.folder / "..") if (folder / name).is_file()), None)


def _are_of_these_rows(answers: dict[str, str], outcome: Outcome) -> bool:
    """Answers for an earlier fit name their samples by id alone. Rows' numbers may have shifted since."""
    labels = {name: label for name, label in answers.items() if name in outcome.row_of}
    if not answers or outcome.ids != list(map(str, range(len(outcome.ids)))):
        return True
    n_agreed = sum(outcome.label[outcome.row_of[name]] == label for name, label in labels.items())
    chance = np.mean([(outcome.label == label).mean() for label in labels.values()] or [1])
    return bool(labels) and binomtest(int(n_agreed), len(labels), chance, alternative="greater").pvalue < MAX_CHANCE


def _settings_of(run: Run) -> dict[str, Any]:
    """Formats 1 and 2 left most of them to the model."""
    model, metadata = run.model, run.metadata
    options = asdict(ModelSettings.from_signature(metadata.signature)) if metadata.signature else {}
    if isinstance(model, FewLabelClassifier):
        options |= {"method": model.method, "class_prior": dict(model.class_prior or {})}
    elif isinstance(model, SelfTaughtClassifier):
        options |= {"method": "self-taught", "classifier": model.classifier}
    else:
        method = "bootstrap" if isinstance(model, BootstrappedSRC) else "src"
        options |= {"method": method, "robust": method == "src" and model.robust, "reject_below": model.reject_below}
    schema = getattr(model, "schema_", None) or ()
    is_chosen = any(column.detail == "not the text column" for column in schema)
    text_column = used_columns(schema)[0].name if is_chosen else None
    options = asdict(ModelSettings(**options))
    return {
        "model": options,
        "reading": {"exclude": metadata.exclude, "max_side": metadata.max_side, "text_column": text_column},
    }
