"""`predict`: labelling new data with a run."""

import warnings
from pathlib import Path

from selftaught.io.atomic import check_replaceable, replacing
from selftaught.io.predictions import MARK, Predictions, keep_if_edited, write_predictions
from selftaught.workflow.cluster import on_cluster
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import Run, to_predictions

OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".tsv")


def predict_file(run: Run, options: DataOptions, output: Path, scheduler: str | None = None) -> Predictions:
    check_replaceable(output, MARK, "predictions")
    contents = run.read(options)
    with on_cluster(scheduler, contents.samples):
        found = to_predictions(run.model._details_of(contents.samples), run.model.classes_)
    keep_if_edited(output)
    with replacing(output) as (draft,):
        write_predictions(draft, contents.ids, found, contents.unreadable, run.training_ids())
    if output.suffix.lower() in OTHER_FORMATS:
        warnings.warn(f"{output} holds CSV, whatever its name says. Rename it to end in .csv.", stacklevel=2)
    return found
