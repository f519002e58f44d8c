from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import AddedTo, MovedData, RunPath, Seed
from selftaught.cli.terminal import quoted, say


def command(
    run: RunPath,
    n: Annotated[int, Option("--number", "-n", min=1, max=2000, metavar="N", help="How many to draw.")] = 50,
    output: AddedTo = Path("audit.csv"),
    data: MovedData = None,
    seed: Seed = 0,
) -> None:
    """Draw samples at random for you to label, to test the model as it stands.

    The draw is recorded in the run, so that evaluate can certify labels and correct the class counts.

    Run it again to make the audit larger. Only the first draw for a set of predictions heeds --seed.
    """
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.auditing import draw_audit
    from selftaught.sorter.run import Run

    with showing_progress():
        n_waiting, data, remarks = draw_audit(Run.open(run), n, output, data, seed)
    say(f"{n_waiting} samples await a label. Open {output.with_suffix('.html')}, or fill in {output}.")
    say(*remarks)
    say("Label the hard ones too, or the figure will flatter. Then:")
    say(f"  selftaught evaluate {quoted(run)} {quoted(data)} --labels {quoted(output)}")
