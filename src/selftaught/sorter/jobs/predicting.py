"""`predict`: labelling new data with a run, and telling whether that data is like the run's."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.progress import hiding_progress, track
from selftaught.base.rows import Array, draw_rows
from selftaught.base.threads import serial_blas
from selftaught.data.cluster import on_cluster
from selftaught.data.dataset import Dataset
from selftaught.data.export.tables import check_format, own_texts
from selftaught.data.files.sheet import plain_name
from selftaught.data.labels.reading import has_label
from selftaught.data.predictions import (
    COLUMNS,
    MARK,
    Predictions,
    keep_if_edited,
    prediction_records,
    write_predictions,
)
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.model.drift import MAX_BATCH, Drift, Embedded, detect_drift, embed_pool
from selftaught.model.similarity import join_spaces
from selftaught.sorter.jobs.table_files import (
    Labelled,
    check_table_output,
    find_empty,
    is_table_file,
    table_ids,
    write_labelled,
)
from selftaught.sorter.run import PREDICTIONS, Run, to_predictions
from selftaught.storage.safe_writes import check_replaceable, replacing

OTHER_FORMATS = (".xls", ".json", ".tsv")
MAX_GROUPS, N_EXAMPLES = 4, 3
CHUNK_ROWS = 4096  # whose features are held at once


class Batch(NamedTuple):
    """What a model makes of new samples. Unless they are unlike its pool, none is strange."""

    predictions: Predictions
    groups: Array  # of alike, strange samples, from 0 for the strangest; -1 for a sample that is not strange
    typicality: Array  # in its group

    @property
    def is_strange(self) -> Array:
        return self.groups >= 0


class StrangeGroup(NamedTuple):
    size: int
    labels: list[tuple[str, int]]  # that its samples got, and how many each, commonest first
    examples: dict[str, str]  # by id, a line of the sample; empty for a picture


def predict_file(
    run: Run, source: Source, output: Path, scheduler: str | None = None
) -> tuple[Batch, list[StrangeGroup]]:
    is_csv = not is_table_file(output) or output.suffix.lower() == ".csv"
    if is_csv:
        check_replaceable(output, MARK, "predictions")
    else:
        check_format(output)
        check_table_output(output, source.path)
    dataset = run.read(source)
    with on_cluster(scheduler, dataset.samples):
        batch = predict_batch(run.model, dataset.samples)
    is_empty = find_empty(dataset) if dataset.samples.schema else np.zeros(len(dataset), bool)
    batch = batch._replace(predictions=batch.predictions._replace(unsure=batch.predictions.unsure | is_empty))
    if is_csv:
        _write_csv(run, dataset, batch.predictions, output)
    else:
        labelled = _labelled(dataset, batch.predictions, is_empty)
        write_labelled(output, dataset, labelled, np.zeros(len(dataset), bool), run.hidden)
    n_groups = min(MAX_GROUPS, batch.groups.max() + 1)
    return batch, [_describe(dataset, batch, number) for number in range(n_groups)]


def _write_csv(run: Run, dataset: Dataset, predictions: Predictions, output: Path) -> None:
    """Programs know its columns, so a table's own follow those. The usual file has only what a run's has."""
    records = prediction_records(dataset.ids, predictions, dataset.unreadable, run.training_ids())
    beside: list[tuple[str, Sequence[str]]] = []
    if dataset.own_rows is not None:
        by_id = {record[0]: record for record in records}
        records = [by_id[name] for name in table_ids(dataset)]
    if dataset.own_rows is not None and output.name != PREDICTIONS:
        own = dataset.own_rows()
        columns = zip(*map(own_texts(own), (row.cells for row in own.rows())))
        for title, cells in zip(own.header, columns):
            if not (plain_name(title) == "id" == dataset.id_column):
                beside.append((f"own {title}" if plain_name(title) in COLUMNS else title, cells))
        dataset.check_unchanged()
    keep_if_edited(output)
    with replacing(output, hidden=dataset.hidden_at(output) | run.hidden) as (draft,):
        write_predictions(draft, records, beside)
    if output.suffix.lower() in OTHER_FORMATS:
        warnings.warn(f"{output} holds CSV, whatever its name says. Rename it to end in .csv.", stacklevel=2)


def _labelled(dataset: Dataset, predictions: Predictions, is_empty: Array) -> Labelled:
    """A label that a table has stays, beside the model's guess."""
    guesses = predictions.label.astype(str).astype(object)
    given = dataset.own_labels() if dataset.own_rows else np.full(len(dataset), None)
    is_given = has_label(given)
    is_disputed = is_given & (given != guesses)
    flags = np.select([is_disputed, is_given, is_empty, predictions.unsure], ["suspect", "", "empty", "unsure"], "")
    return Labelled(
        np.arange(len(dataset)),
        np.where(is_given, given, guesses),
        np.where(is_given, "labeled", "predicted"),
        np.where(is_disputed | is_empty, np.nan, predictions.confidence),
        flags,
        guesses,
        np.full(len(dataset), ""),
    )


def predict_batch(model: Any, samples: Samples) -> Batch:
    """A strange sample is unsure. The papers' methods keep no pool, so to them nothing is strange."""
    drift = _detect_drift(model, samples) if hasattr(model, "pool_") else None
    if drift is None:
        return Batch(_predict(model, samples), np.full(len(samples), -1), np.zeros(len(samples)))
    parts, chunks = [], samples.chunks(CHUNK_ROWS)
    for chunk in track(chunks, "Predicting", len(chunks)):
        with samples.store.remembering(), serial_blas:
            parts.append((*_predict(model, chunk), *drift.place(_embed(model, chunk))))
        samples.store.forget()
    *fields, groups, typicality = map(np.concatenate, zip(*parts))
    predictions = Predictions(*fields)
    return Batch(predictions._replace(unsure=predictions.unsure | (groups >= 0)), groups, typicality)


def _predict(model: Any, samples: Samples) -> Predictions:
    return to_predictions(model._details_of(samples), model.classes_)


def _embed(model: Any, samples: Samples) -> Array:
    return join_spaces(model.pool_.choice.embed(samples, model.n_jobs), model.ensemble_.shares)


def _detect_drift(model: Any, samples: Samples) -> Drift | None:
    """On a draw from the samples, whose features are kept for their prediction."""
    rng = np.random.default_rng(0)
    drawn = samples.take(draw_rows(len(samples), MAX_BATCH, rng))
    with samples.store.remembering(), serial_blas:
        points = _embed(model, drawn)
        with hiding_progress():
            batch = Embedded(points, model._details_of(drawn).label, drawn.digests)
        return detect_drift(embed_pool(model.pool_, model.ensemble_.shares, model.transduction_, rng), batch, rng)


def _describe(dataset: Dataset, batch: Batch, number: int) -> StrangeGroup:
    rows, kind = np.flatnonzero(batch.groups == number), dataset.samples.kind
    rows = rows[np.argsort(-batch.typicality[rows], kind="stable")]
    distinct = rows[np.sort(np.unique(dataset.keys[rows], return_index=True)[1])]
    examples = {
        dataset.ids[row]: "" if kind.has_pictures else kind.summary(dataset, row, n_lines=3)
        for row in distinct[:N_EXAMPLES].tolist()
    }
    return StrangeGroup(len(rows), Counter(map(str, batch.predictions.label[rows])).most_common(), examples)
