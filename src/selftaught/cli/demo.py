from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.evaluate import result_lines


def command(
    output: Annotated[Path, Option("--output", "-o", help="The folder to work in.")] = Path("demo-run"),
) -> None:
    """Do the main job on scikit-learn's digits; no download."""
    from selftaught.base.progress import showing_progress
    from selftaught.workflow.demo import write_demo_data
    from selftaught.workflow.evaluation import evaluate_run
    from selftaught.workflow.fitting import fit_run
    from selftaught.workflow.reading import DataOptions
    from selftaught.workflow.recipe import Recipe
    from selftaught.workflow.run import Run

    print("Labelling 1,797 digits from 30 labels. A first run also compiles the solver, once.", flush=True)
    with showing_progress():
        write_demo_data(output)
        fitted = fit_run(
            DataOptions(output / "images", output / "thirty.csv"),
            output / "run",
            Recipe(features="learned"),
            fresh=True,
        )
        result, _ = evaluate_run(Run.open(output / "run"), DataOptions(output / "images", output / "truth.csv"))
    print(fitted.summary)
    print(*result_lines(result), sep="\n")
    print(f"\nOpen {output / 'run' / 'report.html'} to see the results.")
