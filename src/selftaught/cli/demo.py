from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.terminal import quoted, say

GOAL = 0.95


def command(
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to work.")] = Path("demo-run"),
) -> None:
    """Watch the whole job on 1,797 digits, with no download.

    The digits' own labels answer in your place, until the goal is proven. Run again, it goes on where it was.
    """
    from selftaught.base.progress import pausing_progress, showing_progress
    from selftaught.sorter.jobs.demo import answer_until_proven, true_accuracy, write_demo_data
    from selftaught.sorter.jobs.exporting import certificate_of
    from selftaught.sorter.sorter import Sorter

    def tell(*lines: object) -> None:
        with pausing_progress():
            say(*lines)

    images, run, export = output / "images", output / "run", output / "sorted"
    truth = write_demo_data(output)
    say(f"1. The pile: {len(truth):,} images of handwritten digits in {images}.")
    with showing_progress(), Sorter(images, run, goal=GOAL, find="", features="learned") as sorter:
        tell(f"2. Questions, until {GOAL:.0%} is proven. The digits' own labels answer in your place.")
        if n_earlier := len(sorter.judgements.said):
            tell(f"   {run} has {n_earlier:,} answers already. To start afresh, give a new folder with -o.")
        for line in answer_until_proven(sorter, truth):
            tell(line)
        tell(f"3. {sorter.progress()}")
        tell(f"   The demo knows every true label, so it can check: {true_accuracy(sorter, truth):.1%} are right.")
        sorter.export(export, certified=True)
    say(
        f"4. The export: a folder for each class in {export}, and {certificate_of(export, False).name}.",
        "",
        "Next, with the environment activated, see this run in your browser, or sort a pile of your own:",
        f"  selftaught label {quoted(images)} -o {quoted(run)}",
        "  selftaught label photos/",
    )
