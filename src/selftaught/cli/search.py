from typing import Annotated

from typer import Argument, Option

from selftaught.base.errors import InputError
from selftaught.cli.options import Download, MovedData, RunPath
from selftaught.cli.terminal import say_data


def command(
    run: RunPath,
    words: Annotated[str | None, Argument(metavar="WORDS", help="What to look for, in your own words.")] = None,
    like: Annotated[str | None, Option(metavar="ID", help="Look for samples like this one instead.")] = None,
    n: Annotated[int, Option("--number", "-n", min=1, metavar="N", help="How many ids to print.")] = 50,
    data: MovedData = None,
    download: Download = False,
) -> None:
    """Print the ids of the samples that best match some words, or a sample."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.consent import AskedConsent
    from selftaught.sorter.opening import resuming
    from selftaught.sorter.sorter import Sorter

    if (words is None) == (like is None):
        raise InputError("Give words to search for, or --like ID, but not both.")
    with showing_progress(), Sorter.from_settings(resuming(run, data, AskedConsent(download), "search")) as sorter:
        ids = sorter.search(words or "", n) if like is None else sorter.similar(like, n)
    say_data(*ids)
