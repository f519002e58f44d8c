from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import MovedData, RunPath
from selftaught.cli.terminal import say

OUTPUT_HELP = "The folder to write; or a .xlsx, .csv, .jsonl or .parquet file, for your own rows with their labels."


def command(
    run: RunPath,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER|FILE", help=OUTPUT_HELP)],
    data: MovedData = None,
    certified: Annotated[bool, Option("--certified", metavar="", help="Only labels that are proven.")] = False,
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, metavar="C", help="Only the labels with at least this confidence.")
    ] = None,
    link: Annotated[
        bool, Option("--link", metavar="", help="Link to the original files rather than copy them.")
    ] = False,
    test_share: Annotated[
        float | None, Option(metavar="SHARE", help="Split into train and test, with near-copies on one side.")
    ] = None,
) -> None:
    """Sort the files into class folders, or give the table back with its labels.

    Labels that a person gave are always included. What is left out goes to FOLDER-review, or in a FILE has no label.

    The originals are never moved or changed.
    """
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.exporting import certificate_of
    from selftaught.sorter.run import Run
    from selftaught.sorter.settings import Settings
    from selftaught.sorter.sorter import Sorter

    fitted = Run.open(run)
    settings = Settings(fitted.locate_data(data, "export"), fitted.folder, fitted=fitted, only_looks=True)
    with showing_progress(), Sorter.from_settings(settings) as sorter:
        done = sorter.export(
            output, certified=certified, min_confidence=min_confidence, link=link, test_share=test_share
        )
    n_written = done.n_by_people + done.n_by_model
    if done.review_folder == output:
        say(f"Wrote {output}, with {n_written:,} labels.")
    else:
        say(f"Wrote {n_written:,} samples and metadata.csv in {output}{'/train and test' if test_share else ''}.")
    say(f"Given or audited: {done.n_by_people:,}. Model-labelled: {done.n_by_model:,}.")
    if done.n_for_review and done.review_folder == output:
        say(f"Left for review: {done.n_for_review:,}, whose label_source is review or whose label is (junk).")
    elif done.n_for_review:
        say(f"Set apart {done.n_for_review:,} for review in {done.review_folder}, as guessed or as junk.")
    if done.remarks:
        say(*done.remarks, f"{certificate_of(output, bool(test_share))} says so.")
