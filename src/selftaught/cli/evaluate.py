import json
from typing import Annotated, Any

from typer import Option

from selftaught.cli.options import (
    DataPath,
    Download,
    Encoding,
    Exclude,
    IdColumn,
    Labels,
    RunPath,
    Sheet,
    TextColumn,
    Window,
    only_one,
)
from selftaught.cli.terminal import quoted, say, say_aside


def command(
    run: RunPath,
    data: DataPath,
    labels: Labels = None,
    exclude: Exclude = None,
    as_json: Annotated[bool, Option("--json", metavar="", help="Print every figure as JSON.")] = False,
    download: Download = False,
    precision: Annotated[
        float, Option(metavar="SHARE", help="The share of the certified labels that must be right.")
    ] = 0.95,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    window: Window = None,
) -> None:
    """Measure accuracy on labels that the run was not trained on.

    The labels of an audit also give each class's true count, and certify the labels that are safe to use.
    """
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.evaluation import evaluate_run
    from selftaught.sorter.run import Run
    from selftaught.sorter.settings import Source, TableOptions

    with showing_progress():
        source = Source(
            data,
            exclude or (),
            text_column=text_column,
            options=TableOptions(id_column, (), sheet, encoding),
            window=window,
        )
        fitted = Run.open(run, download=download)
        result, verdict = evaluate_run(fitted, source, only_one(labels), precision)
    for name in "audit", "finish":
        verdict = [one.replace(f"selftaught {name} RUN", f"selftaught {name} {quoted(run)}") for one in verdict]
    if as_json:
        say(json.dumps(result, indent=2))
        for sentence in verdict:
            say_aside(f"note: {sentence}")
        return
    say(*result_lines(result, is_from_python=not fitted.metadata.ids))
    if verdict:
        say("", *verdict)
    if result["certified"]:
        say(f"To deliver them: selftaught export {quoted(run)} -o sorted --certified")


def result_lines(result: dict[str, Any], *, is_from_python: bool) -> list[str]:
    low, high = result["interval"]
    counts = f"{result['n_correct']:,} of {result['n_evaluated']:,}"
    lines = [f"Accuracy: {result['accuracy']:.2%} ({counts}); 95% interval {low:.1%} to {high:.1%}."]
    if is_from_python:
        lines.append("This model was saved from Python, so samples that it was trained on cannot be left out.")
    elif result["labels_only_accuracy"] is not None:
        lines.append(
            f"From the labels alone, by logistic regression on the same features: {result['labels_only_accuracy']:.2%}."
        )
    if result["n_left_out"]:
        lines.append(f"Left out {result['n_left_out']:,} samples whose labels the model was trained on.")
    if result["n_blank"]:
        lines.append(f"{result['n_blank']:,} rows have no label. If they are the hard ones, this figure flatters.")
    if result["unknown_classes"]:
        lines.append(f"Counted as errors, since the model has no such class: {', '.join(result['unknown_classes'])}.")
    width = max(5, *map(len, result["per_class"]))
    lines += ["", f"{'Class':{width}}  Recall  Samples  95% interval"]
    for name, one in result["per_class"].items():
        low, high = one["interval"]
        lines.append(f"{name:{width}}  {one['recall']:6.1%}  {one['n']:7,}  {low:.0%} to {high:.0%}")
    if result["confusions"]:
        lines += ["", "Commonest confusions:"]
        lines += [f"  {one['true']} taken for {one['predicted']}: {one['n']:,}" for one in result["confusions"][:5]]
    return lines + (_count_lines(result["counts"]) if result["counts"] else [])


def _count_lines(counts: dict[str, Any]) -> list[str]:
    width = max(5, *map(len, counts))
    lines = ["", "In all of the data, corrected by the audit:", f"{'Class':{width}}    Count  95% interval"]
    for name, count in counts.items():
        low, high = count["interval"]
        lines.append(f"{name:{width}}  {count['estimate']:7,}  {low:,} to {high:,}")
    return lines
