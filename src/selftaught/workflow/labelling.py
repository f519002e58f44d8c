"""Asking for labels: a CSV to fill in, and a page that fills it in."""

from pathlib import Path

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.io.atomic import check_replaceable, replacing
from selftaught.io.cells import FORMULA, read_cells, write_csv
from selftaught.io.contents import Contents
from selftaught.io.labels import IdFinder, read_label_rows
from selftaught.report.cards import make_cards
from selftaught.report.pages import page_mark, write_page
from selftaught.workflow.workspace import Workspace

PICTURE_SIDE, SMALLER_SIDE, MOST_AT_FULL_SIDE = 512, 256, 300
Entry = tuple[str, str]  # an id and its label, which is blank until it is given


def existing_entries(output: Path) -> list[Entry]:
    """The rows of an existing file, provided that writing them again would lose nothing."""
    if output.suffix.lower() != ".csv":
        raise InputError(f"-o {output}: give a name that ends in .csv.")
    check_replaceable(output.with_suffix(".html"), page_mark("label"), "a labelling page")
    if not output.exists() or not output.stat().st_size:
        return []
    entries, rows = read_label_rows(output), read_cells(output)[0]
    if len(rows) != len(entries) + 1 or any(any(row.cells[2:]) for row in rows):
        raise InputError(f"{output} holds more than ids and labels, which would be lost. Give another name with -o.")
    return [(name, label) for _, name, label in entries]


def rows_of(entries: list[Entry], contents: Contents, file: Path) -> dict[int, str]:
    """The entries' rows in the data, with their labels."""
    finder = IdFinder(contents.ids)
    rows: dict[int, str] = {}
    for name, label in entries:
        found = finder.find(name)
        if len(found) == 1:
            rows[found[0]] = label or rows.get(found[0], "")
        elif name not in contents.unreadable:
            raise InputError(f"{file} lists {name!r}, which is not one sample of this data. Give another name with -o.")
    return rows


def ask_for_labels(title: str, workspace: Workspace, entries: list[Entry], new: Array, output: Path) -> int:
    contents = workspace.contents
    listed = rows_of(entries, contents, output)
    waiting = [row for row, label in listed.items() if not label] + [row for row in new.tolist() if row not in listed]
    done = [(name, label) for name, label in entries if label]
    classes = [] if workspace.model is None else workspace.model.classes_.astype(str).tolist()
    side = PICTURE_SIDE if len(waiting) <= MOST_AT_FULL_SIDE else SMALLER_SIDE
    cards = make_cards(contents, waiting, side, n_values=40)
    with replacing(output, output.with_suffix(".html")) as (table, page):
        write_csv(table, ["id", "label"], zip(*done, *((contents.ids[row], "") for row in waiting)))
        write_page(
            "label",
            page,
            title=title,
            file_name=output.name,
            cards=cards,
            earlier=done,
            classes=sorted({*classes, *(label for _, label in done)}),
            formula=FORMULA.pattern,
        )
    return len(waiting)
