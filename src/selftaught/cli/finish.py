from typing import Annotated

from typer import Option

from selftaught.cli.options import Download, Find, Goal, Ids, MovedData, RunPath
from selftaught.cli.terminal import quoted, say


def command(
    run: RunPath,
    goal: Goal = None,
    find: Find = None,
    n: Annotated[int, Option("--number", "-n", min=1, max=2000, metavar="N", help="Ask at most this many.")] = 30,
    data: MovedData = None,
    download: Download = False,
    ids: Ids = None,
) -> None:
    """Ask the next questions, or say that the goal is proven.

    It adds rows to the labels file. Fill them in and run it again; there is no need to fit in between.

    The goal is the run's own, or 0.95.
    """
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.consent import AskedConsent
    from selftaught.sorter.jobs.finishing import finish_run

    with showing_progress():
        progress, file, n_waiting, ending = finish_run(run, data, goal, find, n, AskedConsent(download), ids)
    say(progress)
    moved = f" --data {quoted(data)}" if data else ""
    if progress.is_proven:
        say(f"To deliver them: selftaught export {quoted(run)} -o sorted{ending} --certified{moved}")
    else:
        awaits = "1 sample awaits" if n_waiting == 1 else f"{n_waiting:,} samples await"
        say(f"{awaits} a label. Open {file.with_suffix('.html')}, or fill in {file}. Then:")
        say(f"  selftaught finish {quoted(run)}{moved}")
