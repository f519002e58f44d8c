"""Asking for labels: a CSV to fill in, and a page that fills it in."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.base.fingerprint import fingerprint
from selftaught.io.atomic import check_replaceable, replacing
from selftaught.io.contents import Contents
from selftaught.io.ids import IdFinder
from selftaught.io.labels_file import LabelsFile
from selftaught.report.cards import make_cards
from selftaught.report.pages import page_mark, write_page
from selftaught.workflow.workspace import Workspace

PICTURE_SIDE, SMALLER_SIDE, MOST_AT_FULL_SIDE = 512, 256, 300


class Request(NamedTuple):
    """What a labels file is to gain and lose. A row that it already has stays as it is."""

    rows: Mapping[int, str]  # with their labels, blank where one is asked for
    void: Collection[str] = ()  # ids that are no longer worth a label, if they still have none


def check_labels_output(output: Path, data_path: Path) -> None:
    """Before any wait, refuse a file that is in the way."""
    if output.suffix.lower() != ".csv":
        raise InputError(f"-o {output}: give a name that ends in .csv.")
    if output.exists() and data_path.exists() and output.samefile(data_path):
        raise InputError(f"-o {output} would overwrite the data. Give another name.")
    check_replaceable(output.with_suffix(".html"), page_mark("label"), "a labelling page")
    LabelsFile(output)


def listed_rows(output: Path, contents: Contents, void: Collection[str] = ()) -> dict[int, str]:
    """The rows of the data that the file lists, with their labels."""
    return _rows_of(_opened(output, contents, void), contents)


def ask_for_labels(title: str, workspace: Workspace, request: Request, output: Path) -> int:
    """Edit the file in place, and write its page. Returns how many of its rows await a label."""
    contents = workspace.contents
    file = _opened(output, contents, request.void)
    listed = _rows_of(file, contents)
    added = {row: label for row, label in request.rows.items() if row not in listed}
    for row, label in added.items():
        file.set(contents.ids[row], label)
    waiting = [row for row, label in (listed | added).items() if not label]
    side = PICTURE_SIDE if len(waiting) <= MOST_AT_FULL_SIDE else SMALLER_SIDE
    cards = make_cards(contents, waiting, side, n_values=40)
    if file.is_stale():  # it was saved while the pictures were made
        return ask_for_labels(title, workspace, request, output)

    classes = [] if workspace.model is None else workspace.model.classes_.astype(str).tolist()
    facts = {
        "file_name": output.name,
        "ids": [card.id for card in cards],
        "fingerprint": fingerprint(contents.samples.digests[waiting]),
        "classes": sorted({*classes, *filter(None, file.labels.values())}),
        "table": file.describe(),
    }
    with replacing(output, output.with_suffix(".html")) as (table, page):
        file.write(table)
        write_page("label", page, title=title, cards=cards, facts=facts)
    return len(waiting)


def _opened(output: Path, contents: Contents, void: Collection[str]) -> LabelsFile:
    file = LabelsFile(output, contents.ids)
    for name in void:
        if file.labels.get(name) == "":
            file.remove(name)
    return file


def _rows_of(file: LabelsFile, contents: Contents) -> dict[int, str]:
    finder = IdFinder([*contents.ids, *contents.unreadable])
    rows: dict[int, str] = {}
    for name, label in file.labels.items():
        found = finder.find(name)
        if len(found) != 1 and (name or label):
            raise InputError(
                f"{file.path} lists {name!r}, which is not one sample of this data. Give another name with -o."
            )
        if len(found) == 1 and found[0] < len(contents.ids):
            rows[found[0]] = label or rows.get(found[0], "")
    return rows
