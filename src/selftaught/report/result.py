"""The report's first section, which `evaluate` brings up to date without drawing the pictures again."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple, Self

from selftaught.base.rows import Array
from selftaught.proof.record import Result
from selftaught.report.pages import render
from selftaught.storage.safe_writes import replacing

MAX_COUNTS = 300
END = "<!-- end of result -->"  # result.html has both marks; users' text is escaped, so it cannot imitate them


class ClassCount(NamedTuple):
    name: str
    n_given: int
    n_predicted: int
    estimate: int  # the tally, until an audit corrects it
    interval: list[int] | None


class Standing(NamedTuple):
    """What is known of one set of predictions."""

    fingerprint: str
    result: Result | None
    counts: list[ClassCount]
    n_classes: int
    largest: int

    @classmethod
    def of(cls, fingerprint: str, labels: Array, is_given: Array, result: Result | None) -> Self:
        given, predicted = (Counter(labels[part].astype(str).tolist()) for part in (is_given, ~is_given))
        corrected = result.counts if result and result.counts else {}
        counts = []
        for name in sorted({*given, *predicted, *corrected}):
            count = corrected.get(name, {"estimate": given[name] + predicted[name], "interval": None})
            counts.append(ClassCount(name, given[name], predicted[name], count["estimate"], count["interval"]))
        largest = max(count.interval[1] if count.interval else count.estimate for count in counts)
        return cls(fingerprint, result, counts[:MAX_COUNTS], len(counts), largest)


def is_about(report: Path, fingerprint: str) -> bool:
    """Whether the report shows these predictions."""
    return report.is_file() and _start(fingerprint).encode() in report.read_bytes()


def update_report(report: Path, standing: Standing) -> None:
    """A report of other predictions, or from a release that had no such section, is left as it is."""
    if not is_about(report, standing.fingerprint):
        return
    before, _, rest = report.read_bytes().partition(_start(standing.fingerprint).encode())
    section = render("result", standing=standing).encode()
    with replacing(report) as (draft,):
        draft.write_bytes(before + section + rest.partition(END.encode())[2])


def _start(fingerprint: str) -> str:
    return f"<!-- result of {fingerprint} -->"
