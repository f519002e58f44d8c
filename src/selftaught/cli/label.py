from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import Classes, DataPath, Download, Exclude, Find, Goal, Ids, MaxSide, TextColumn
from selftaught.cli.terminal import say_aside


def command(
    data: DataPath,
    labels: Annotated[Path | None, Option(help="The CSV of your labels: the run's own, or labels.csv.")] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run to resume or write.")] = Path("run"),
    classes: Classes = None,
    goal: Goal = None,
    find: Find = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    features: Annotated[str | None, Option(help="As for fit. A run brings its own.")] = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    download: Download = False,
    text_column: TextColumn = None,
    ids: Ids = None,
) -> None:
    """Sort a pile in your browser, until the goal is proven: 0.95, unless you give another.

    It prints the app's address, which works on this computer only, and runs until you press Ctrl+C.
    """
    from selftaught.app.server import serve
    from selftaught.sorter.opening import check_settings
    from selftaught.sorter.settings import Settings, Source, read_classes
    from selftaught.views.networks.hub import Consent

    source = Source(data, exclude or (), max_side, text_column)
    settings = Settings(
        source,
        output,
        labels,
        ids,
        Consent(download),
        usual_labels=Path("labels.csv"),
        features=features,
        classes=None if classes is None else read_classes(classes),
        goal=goal,
        find=find,
    )
    check_settings(settings)
    serve(settings, port, not no_browser, say_aside)
