"""What a cell in a column of labels says, beyond its text: that there is no label, or several, or only a guess."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping

from selftaught.base.errors import InputError, first_few
from selftaught.data.files.numbers import is_empty

# The columns that an export puts beside the label.
SOURCE, CONFIDENCE, FLAG, GUESS, SPLIT = ADDED = tuple(
    f"label_{name}" for name in ("source", "confidence", "flag", "guess", "split")
)
BY_MODEL = "model"
ANSWER, ANSWERS = "answer", {"accept", "reject", "ignore", ""}  # as Prodigy records what became of a label
LISTED = re.compile(r"""\[(["']).*\1, ?(["']).*\2\]""")
JOINT = re.compile(r"\s*[;|#,+&/\n]\s*")
EXCELS_NONE = "#N/A"  # what a lookup gives that finds nothing


def is_disowned(label: str, beside: Mapping[str, str]) -> bool:
    """Whether the row itself says that no person gave this label. A guess that was typed over is a person's."""
    is_guess = beside.get(SOURCE) == BY_MODEL and beside.get(GUESS) == label
    return is_guess or beside.get(ANSWER) in ("reject", "ignore")


def find_fillers(title: object, labels: Iterable[str]) -> set[str]:
    """Of a label for every sample, those that stand for none: R and Excel leave no cell blank."""
    counts = Counter(labels)
    fillers = {EXCELS_NONE} & counts.keys()
    if "" not in counts and (marks := [label for label in counts if is_empty(label)]):
        if is_empty(commonest := counts.most_common(1)[0][0]):
            fillers.add(commonest)
        elif not fillers:
            message = f"{title} has a class named {marks[0]}. To mark a row as unlabeled, leave its label blank."
            warnings.warn(message, stacklevel=2)
    for label in fillers:
        warnings.warn(
            f"In {title}, {label} is taken to mean no label ({counts[label]:,} rows). If it is a class, rename it.",
            stacklevel=2,
        )
    return fillers


def check_single(title: object, places: Mapping[str, str]) -> None:
    """`places` has where each label first stands. A list is refused; names with a sign between may be meant as one."""
    for label, place in places.items():
        if LISTED.fullmatch(label):
            raise InputError(
                f"{title}, {place}: {label} is several labels in one cell, which is not supported yet. Keep one."
            )
    joined = []
    for label, place in places.items():
        known = [part in places for part in set(JOINT.split(label)) - {""}]
        if len(known) > 1 and (all(known) or (any(known) and re.search("[;|#]", label))):
            joined.append(f"{label!r} ({place})")
    if joined:
        warnings.warn(
            f"{title}: several labels in one cell are not supported yet, so each of these is a class of its own: "
            f"{first_few(joined)}. If that is not meant, keep one label in each.",
            stacklevel=2,
        )
