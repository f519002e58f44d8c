from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selftaught.cli.options import DATA_HELP, Exclude, MaxSide
from selftaught.cli.terminal import say


def command(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model files from learn.")],
    on: Annotated[Path, Option(metavar="DATA", help=DATA_HELP)],
    output: Annotated[Path, Option("--output", "-o", help="The plot to write.")] = Path("compare.png"),
    bins: Annotated[int, Option(min=2, max=65536, metavar="N", help="Levels that codes are rounded to.")] = 256,
    exclude: Exclude = None,
    max_side: MaxSide = None,
) -> None:
    """Measure how well encoders rebuild some data, and at what cost in bits."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.comparing import compare_files
    from selftaught.sorter.settings import Source

    with showing_progress():
        results = compare_files(models, Source(on, exclude or (), max_side), bins, output)
    rankable = len({result.method for result in results}) == 1
    if rankable:
        results.sort(key=lambda result: -result.compatibility)
    width = max(5, *(len(result.name) for result in results))
    say(f"{'Model':{width}}  Compatibility   RMSE  Bits/pixel  Method")
    for name, method, compatibility, rmse, bits in results:
        say(f"{name:{width}}  {compatibility:13.3f}  {rmse:5.3f}  {bits:10.2f}  {method}")
    if not rankable:
        say("Not ranked: compatibility compares sources under one method, size and penalty, and these differ.")
    elif len(results) > 1:
        say(f"Ranked by compatibility: {results[0].name} suits {on} best.")
    say(f"Drew RMSE against entropy in {output}.")
