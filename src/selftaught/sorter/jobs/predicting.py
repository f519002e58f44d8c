"""`predict`: labelling new data with a run."""

import warnings
from pathlib import Path

from selftaught.data.predictions import MARK, Predictions, keep_if_edited, prediction_records, write_predictions
from selftaught.data.source import Source
from selftaught.sorter.jobs.cluster import on_cluster
from selftaught.sorter.run import Run, to_predictions
from selftaught.storage.safe_writes import check_replaceable, replacing

OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".tsv")


def predict_file(run: Run, source: Source, output: Path, scheduler: str | None = None) -> Predictions:
    check_replaceable(output, MARK, "predictions")
    dataset = run.read(source)
    with on_cluster(scheduler, dataset.samples):
        predictions = to_predictions(run.model._details_of(dataset.samples), run.model.classes_)
    keep_if_edited(output)
    with replacing(output, hidden=dataset.hidden_at(output) | run.hidden) as (draft,):
        write_predictions(draft, prediction_records(dataset.ids, predictions, dataset.unreadable, run.training_ids()))
    if output.suffix.lower() in OTHER_FORMATS:
        warnings.warn(f"{output} holds CSV, whatever its name says. Rename it to end in .csv.", stacklevel=2)
    return predictions
