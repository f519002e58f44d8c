from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import (
    Classes,
    DataPath,
    Download,
    Encoding,
    Exclude,
    Find,
    Goal,
    IdColumn,
    Ids,
    IgnoreColumn,
    MaxSide,
    Scheduler,
    Sheet,
    TextColumn,
    Window,
    advanced,
)
from selftaught.cli.terminal import say_aside

LABELS_HELP = "The CSV of your labels: by default the run's own, or labels.csv. Repeat it to merge files."


def command(
    data: DataPath,
    classes: Classes = None,
    goal: Goal = None,
    find: Find = None,
    download: Download = False,
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run to resume or write.")] = Path("run"),
    labels: Annotated[list[Path] | None, Option(metavar="FILE", help=LABELS_HELP)] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    ignore_column: IgnoreColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    window: Window = None,
    port: Annotated[int, advanced(min=0, max=65535, metavar="N", help="The port to use; 0 takes a free one.")] = 0,
    no_browser: Annotated[bool, advanced("--no-browser", metavar="", help="Only print the address.")] = False,
    features: Annotated[str | None, advanced(metavar="NAME", help="As for fit. A run brings its own.")] = None,
    ids: Ids = None,
    scheduler: Scheduler = None,
) -> None:
    """Sort a pile in your browser, from naming its classes to a proven export.

    It asks questions until the goal is proven: 95% of all labels right, unless you give another.

    The page works on this computer only. Stop with Ctrl+C, and run the same command to go on.
    """
    from selftaught.app.server import serve
    from selftaught.sorter.opening import check_settings
    from selftaught.sorter.settings import Settings, Source, TableOptions, read_classes
    from selftaught.views.networks.hub import Consent

    source = Source(
        data,
        exclude or (),
        max_side,
        text_column,
        options=TableOptions(id_column, ignore_column or (), sheet, encoding),
        window=window,
    )
    settings = Settings(
        source,
        output,
        None,
        ids,
        Consent(download),
        usual_labels=Path("labels.csv"),
        features=features,
        classes=None if classes is None else read_classes(classes),
        goal=goal,
        find=find,
        scheduler=scheduler,
    ).with_labels(labels or [])
    check_settings(settings)
    serve(settings, port, not no_browser, say_aside)
