from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import DataPath, Download, Exclude, RunPath, Scheduler, TextColumn


def command(
    run: RunPath,
    data: DataPath,
    output: Annotated[Path, Option("--output", "-o", help="The CSV to write.")] = Path("predictions.csv"),
    exclude: Exclude = None,
    download: Download = False,
    scheduler: Scheduler = None,
    text_column: TextColumn = None,
) -> None:
    """Label new data with a fitted run."""
    from selftaught.base.progress import showing_progress
    from selftaught.workflow.predicting import predict_file
    from selftaught.workflow.reading import DataOptions
    from selftaught.workflow.run import Run

    with showing_progress():
        found = predict_file(
            Run.open(run, download=download),
            DataOptions(data, None, exclude or (), text_column=text_column),
            output,
            scheduler,
        )
    print(f"Wrote {len(found.label):,} predictions to {output}.")
    print(f"Unsure: {found.unsure.sum():,}. Outliers: {found.outlier.sum():,}.")
    if found.novel.any():
        print(f"Of the unsure, {found.novel.sum():,} are unlike every label, and may be of another class.")
