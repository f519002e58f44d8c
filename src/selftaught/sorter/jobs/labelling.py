"""Asking for labels: a CSV to fill in, and a page that fills it in."""

from collections.abc import Mapping
from pathlib import Path

from selftaught.base.errors import InputError
from selftaught.base.fingerprint import fingerprint
from selftaught.data.labels.editing import LabelsFile
from selftaught.report.cards import make_cards, sounds_of
from selftaught.report.pages import page_mark, write_page
from selftaught.sorter.labels.copies import LabelsCopy
from selftaught.sorter.labels.judgements import Judgements
from selftaught.storage.safe_writes import check_replaceable, replacing

PICTURE_SIDE, SMALLER_SIDE, MAX_AT_FULL_SIDE = 512, 256, 300


def check_labels_output(output: Path, data_path: Path | None) -> None:
    """Before any wait, refuse a file that is in the way."""
    if output.suffix.lower() != ".csv":
        raise InputError(f"-o {output}: give a name that ends in .csv.")
    if output.exists() and data_path is not None and data_path.exists() and output.samefile(data_path):
        raise InputError(f"-o {output} would overwrite the data. Give another name.")
    check_replaceable(output.with_suffix(".html"), page_mark("label"), "a labelling page")
    LabelsFile(output)


def add_rows(judgements: Judgements, output: Path, rows: Mapping[int, str], void: set[int]) -> None:
    """With their labels, blank where one is asked for. A row that the file has stays, unless it is blank and `void`."""

    def wanted(copy: LabelsCopy) -> dict[int, str | None]:
        blank = {row.sample: None for row in copy.rows.values() if not row.label and row.sample in void}
        return {**blank, **{one: label for one, label in zip(samples, rows.values()) if not copy.names_of.get(one)}}

    samples = judgements.tracker.samples_at(rows)
    judgements.files.write(judgements.files.copy_at(output), wanted)


def write_labelling_page(title: str, judgements: Judgements, output: Path, classes: list[str]) -> int:
    """For the file's rows that await a label. Returns how many do."""
    dataset, files = judgements.tracker.dataset, judgements.files
    copy, listed = files.copy_at(output), files.listed_in(output)
    waiting = [row for row, label in listed.items() if not label]
    cards = make_cards(
        dataset, waiting, PICTURE_SIDE if len(waiting) <= MAX_AT_FULL_SIDE else SMALLER_SIDE, n_values=40
    )
    if copy.is_stale:  # it was saved while the pictures were made
        return write_labelling_page(title, judgements, output, classes)
    facts = {
        "file_name": output.name,
        "ids": [copy.names_of[judgements.tracker.sample_at[row]][0] for row in waiting],
        "fingerprint": fingerprint(dataset.keys[waiting]),
        "classes": sorted({*classes, *filter(None, listed.values())}),
        "table": copy.file.describe(),
    }
    with replacing(output.with_suffix(".html"), hidden=dataset.hidden_at(output)) as (page,):
        write_page("label", page, title=title, cards=cards, facts=facts, sounds=sounds_of(cards))
    return len(waiting)
