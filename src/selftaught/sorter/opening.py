"""Opening DATA with its run: every label finds its sample, or else nothing is written."""

import os
import warnings
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from selftaught.base.errors import InputError, MissingFile
from selftaught.data.dataset import Dataset
from selftaught.data.files.arrays import is_array_file
from selftaught.data.labels.editing import check_editable
from selftaught.data.labels.reading import JUNK, another_pile
from selftaught.data.predictions import MARK
from selftaught.data.source import Source
from selftaught.report.pages import page_mark
from selftaught.sorter.goal_record import GoalRecord, check_goal
from selftaught.sorter.labels.judgements import Judgements
from selftaught.sorter.labels.merging import LabelFiles
from selftaught.sorter.labels.recovery import keep_ledger, load_ledger
from selftaught.sorter.labels.sources import BORNE, LabelSources
from selftaught.sorter.labels.tracking import Tracker
from selftaught.sorter.run import PREDICTIONS, REPORT, Run, path_from
from selftaught.sorter.settings import SAME, Settings
from selftaught.sorter.words import Words
from selftaught.storage.cache import CACHE, Cache
from selftaught.storage.ledger import ANSWER, LABEL, LEDGER, SAMPLE, SETTING, Ledger
from selftaught.storage.lock import holding
from selftaught.storage.model_file import IN_RUN, MODEL_MARK
from selftaught.storage.safe_writes import check_replaceable, keep_copy
from selftaught.views import network_views
from selftaught.views.networks.hub import Consent


class Opened(NamedTuple):
    settings: Settings  # with what the run remembers
    dataset: Dataset
    features: Any
    judgements: Judgements
    run: Run | None  # as it was last written


def open_run(settings: Settings) -> Opened:
    check_settings(settings)
    folder = settings.folder
    if settings.fitted is not None and not os.access(folder, os.W_OK):
        settings = replace(settings, only_looks=True)
    with nullcontext() if settings.only_looks else holding(folder):
        run = settings.fitted or (None if settings.run is None else _last_run(settings))
        ledger = Ledger.blank() if settings.run is None else load_ledger(folder, run)
        try:
            if settings.only_looks:
                ledger.detach()
            return _open(settings.remembering(ledger[SETTING]), ledger, run)
        except BaseException:
            ledger.close()
            raise


def check_settings(settings: Settings) -> None:
    """Before any wait."""
    check_goal(settings.goal, settings.find)
    if settings.classes is not None and not settings.model.is_few_label:
        raise InputError(f"--method {settings.model.method} cannot use the classes' names. Leave out --classes.")
    folder, labels, data = settings.folder, settings.labels, settings.source.path
    if settings.is_interactive and len(settings.labels_files) < 2 and (labels := labels or settings.usual_labels):
        check_editable(labels)
        if data is not None and labels.resolve() == data.resolve():
            raise InputError("DATA is never changed, so give the labels a file of their own.")
    if settings.run is None or settings.fitted is not None:
        return
    if folder.is_file():
        raise InputError(f"{folder} is a file; give the run a folder with -o.")
    check_replaceable(folder / PREDICTIONS, MARK, "predictions")
    check_replaceable(folder / REPORT, page_mark("report"), "a run's report")
    check_replaceable(folder / IN_RUN, MODEL_MARK, "a model")


def may_be_another_pile(settings: Settings) -> bool:
    """Whether the run was last opened on DATA in another place. Only reading it tells if it has just moved."""
    with suppress(InputError, OSError):
        if (settings.folder / LEDGER).exists():
            return _last_data_place(settings.folder) != settings.data_place
    return False


def _last_data_place(folder: Path) -> str | None:
    with closing(Ledger.open(folder / LEDGER)) as ledger:
        return ledger[SETTING].get("data")


def _last_run(settings: Settings) -> Run | None:
    try:
        return Run.open(settings.folder, download=settings.consent.download)
    except (OSError, InputError):  # there is none, or none that can be used
        if (settings.folder / IN_RUN).is_file():  # such as an encoder, or a newer release's model
            keep_copy(settings.folder / IN_RUN, "is no run that can be opened")
        return None


def _open(settings: Settings, ledger: Ledger, run: Run | None) -> Opened:
    _check_window(settings, ledger)
    features, dataset = _read(settings, run)
    settings = replace(settings, source=settings.source.with_options(run_id_column=dataset.id_column))
    tracker = Tracker(ledger, dataset)
    files = LabelFiles(tracker, settings)
    if settings.fitted and not settings.only_looks and not settings.fitted.metadata.pile.equals(dataset.pile):
        raise InputError(f"{dataset.title} has changed since the fit. Fit again, or start the app again.")
    with ledger.writing():
        at_stake = _at_stake(ledger, settings)
        tracker.follow(settings.data_place, settings.ids == SAME)
        if tracker.is_other_pile and 2 * len(at_stake & tracker.row_of.keys()) < len(at_stake):
            raise another_pile(settings.folder, dataset, "If they are the same samples, saved again, add --ids same")
        LabelSources(files).settle()
        judgements = Judgements(files)
        GoalRecord(judgements).follow_keys()
        if settings.classes is not None:
            judgements.declare(settings.classes)
        if settings.is_interactive:
            ledger.record("settings", {SETTING: settings.to_remember()})
            GoalRecord(judgements).set_goal(settings.goal, settings.find)
        elif settings.fitted is None and not settings.only_looks and not judgements.declared:
            _check_two_classes(judgements, files.main.path if files.main else None, dataset)
    if not settings.only_looks:
        keep_ledger(ledger, settings.folder, dataset.hidden_at(settings.folder))
        files.clear_drafts()
    tracker.tell_news()
    if settings.classes is not None and (words := Words(dataset.samples, settings.consent)).view is None:
        warnings.warn(f"{words.lack} So these classes need labels.", stacklevel=2)
    judgements.catch_up(at_once=True)
    return Opened(settings, dataset, features, judgements, run)


def _at_stake(ledger: Ledger, settings: Settings) -> set[int]:
    """The judged samples that another pile would push out of the run. `fit` may replace labels that files hold."""
    if settings.only_looks or settings.ids:
        return set()
    judged = {
        *ledger[ANSWER],
        *(one for one in ledger[LABEL] if settings.is_interactive or ledger.source_of(one) not in BORNE),
    }
    return {sample for sample in judged if not ledger[SAMPLE][sample][2]}


def _check_window(settings: Settings, ledger: Ledger) -> None:
    before = (ledger[SETTING].get("reading") or {}).get("window")
    if (settings.source.window or None) != before and not settings.only_looks and (ledger[LABEL] or ledger[ANSWER]):
        raise InputError(
            f"The labels in {settings.folder} are of {f'windows of {before:g} seconds' if before else 'whole files'}. "
            "Leave out --window, or give the new samples a run and a labels file of their own."
        )


def _read(settings: Settings, run: Run | None) -> tuple[Any, Dataset]:
    if settings.fitted is not None:
        return None, settings.fitted.read(settings.source)
    cache = None if settings.run is None else Cache(settings.folder / CACHE, writable=True)
    source = replace(settings.source, cache=cache)
    if run is not None and run.metadata.data_path == settings.data_place and not (source.window or settings.fresh):
        source = replace(source, kind=getattr(run.model, "sample_kind_", "image"))  # whatever else the folder now holds
    usual = [settings.usual_labels] if settings.usual_labels and source.options.run_id_column is None else []
    source = source.with_options(labels=[*source.options.labels, *(settings.labels_files or usual)])
    features, dataset = settings.model.open(source, settings.consent.download)
    if settings.model.is_few_label and (labels := settings.labels or settings.usual_labels) is not None:
        dataset.samples.store.share(network_views(), Cache(labels.parent / CACHE, writable=False))  # from `suggest`
    return features, dataset


def _check_two_classes(judgements: Judgements, labels: Path | None, dataset: Dataset) -> None:
    classes = set(judgements.said.values()) - {JUNK}
    if len(classes) >= 2:
        return
    file = labels or dataset.path or Path()
    has = f"only the class {classes.pop()!r}" if classes else "no labels"
    mend = (
        "Fill in its label column."
        if labels
        else "Pass --labels FILE, which selftaught suggest makes, or name the classes with --classes."
    )
    if is_array_file(file) and has != "no labels":
        mend = "In an array, -1 marks unlabeled rows; if it is a class, give the labels as an id,label table."
    raise InputError(f"{file} gives {has}, and at least two classes are needed. {mend}")


def resuming(folder: Path, data: Path | None, consent: Consent, verb: str) -> Settings:
    """For a command that is given only the run, which has no model until it knows two classes."""
    folder = folder.parent if folder.is_file() and folder.name == IN_RUN else folder
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the run's folder.")
    if not folder.exists():
        raise MissingFile(f"{folder} does not exist. Make it first: selftaught fit DATA --labels labels.csv")
    if (folder / IN_RUN).exists() or not (folder / LEDGER).exists():
        source = Run.open(folder).locate_data(data, verb)
    else:
        place = _last_data_place(folder)
        if data is None and place is None:
            raise InputError("This run's data was in memory. Use its Sorter, or give a file of the same with --data.")
        source = Source(data or path_from(folder, str(place)))
    return Settings(source, folder, consent=consent, usual_labels=folder / "labels.csv")
