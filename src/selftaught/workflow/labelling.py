"""Asking for labels: a CSV to fill in, and a page that fills it in."""

from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.images import size_within
from selftaught.classifiers.suggestion import suggest
from selftaught.io.atomic import check_replaceable, replacing
from selftaught.io.cells import FORMULA, read_cells, write_csv
from selftaught.io.data import Data
from selftaught.io.decoding import WHITE, Unreadable, decode
from selftaught.io.folders import ImageFolder
from selftaught.io.labels import IdFinder, read_label_rows
from selftaught.report.pages import Card, make_card, page_mark, write_page
from selftaught.workflow.run import Run
from selftaught.workflow.source import Source, pixel_digests

PICTURE_SIDE = 256


def suggest_labels(source: Source, n: int, output: Path, run: Run | None, seed: int) -> int:
    """Add `n` rows to label. The file also gets every label known so far, so that it alone serves a refit."""
    typed = _typed_rows(output)
    data = source.open() if run is None else run.read(source)
    known = data.labels.copy()
    if run is not None and len(run.notes.digests):
        notes, taught = run.notes, run.model.transduction_[np.flatnonzero(run.notes.labeled)].tolist()
        by_file = dict(zip(notes.digests[notes.labeled].tolist(), taught))
        by_pixels = dict(zip(notes.labeled_pixel_digests.tolist(), taught))
        contents = zip(known, data._digests().tolist(), pixel_digests(data.samples).tolist())
        known = np.array([own or by_file.get(file) or by_pixels.get(pixels) for own, file, pixels in contents], object)
    listed = _rows_of(typed, data, output)
    carried = [(data.ids[row], label) for row, label in enumerate(known) if label is not None and row not in listed]
    known[list(listed)] = "listed"
    rows = suggest(data.samples, n, model=run and run.model, y=known, unlabeled_marker=None, random_state=seed)
    classes = [] if run is None else run.model.classes_.tolist()
    return _ask("Label these", source, data, [*typed, *carried], rows.tolist(), classes, output)


def draw_audit(run: Run, n: int, output: Path, data_path: Path | None, seed: int) -> tuple[int, Path]:
    """Add `n` random rows of the run's unlabeled pool. Returns how many rows await a label, and the data's path."""
    typed, notes = _typed_rows(output), run.notes
    if notes.data_path is None:
        raise InputError("This model was not made by selftaught fit, so it has no pool to audit.")
    path = data_path or run.folder / notes.data_path
    if not path.exists():
        raise InputError(f"The run's data is no longer at {path}. Say where it is with --data.")
    source = Source(path, None, notes.exclude)
    data = run.read(source)
    if data.ids != notes.ids or not np.array_equal(data._digests(), notes.digests):
        raise InputError(f"{path} has changed since the fit. Run selftaught fit again, then audit.")
    candidates = np.setdiff1d(np.flatnonzero(~notes.labeled), list(_rows_of(typed, data, output)))
    if not len(candidates):
        raise InputError("Every sample already has a label or is being audited, so there is none to draw.")
    rows = np.random.default_rng(seed).permutation(candidates)[:n]
    return _ask("Audit: label every one", source, data, typed, rows.tolist(), run.model.classes_.tolist(), output), path


def _typed_rows(output: Path) -> list[tuple[str, str]]:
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


def _rows_of(entries: list[tuple[str, str]], data: Data, file: Path) -> dict[int, str]:
    """The entries' rows in the data, with their labels."""
    finder = IdFinder(data.ids)
    rows: dict[int, str] = {}
    for name, label in entries:
        found = finder.find(name)
        if len(found) == 1:
            rows[found[0]] = label or rows.get(found[0], "")
        elif name not in data.unreadable:
            raise InputError(f"{file} lists {name!r}, which is not one sample of this data. Give another name with -o.")
    return rows


def _ask(
    title: str,
    source: Source,
    data: Data,
    earlier: list[tuple[str, str]],
    new: list[int],
    classes: list[str],
    output: Path,
) -> int:
    waiting = [row for row, label in _rows_of(earlier, data, output).items() if not label] + new
    done = [(name, label) for name, label in earlier if label]
    with replacing(output, output.with_suffix(".html")) as (table, page):
        write_csv(table, ["id", "label"], zip(*done, *((data.ids[row], "") for row in waiting)))
        write_page(
            "label",
            page,
            title=title,
            file_name=output.name,
            cards=_cards(source, data, waiting),
            earlier=done,
            classes=sorted({*map(str, classes), *(label for _, label in done)}),
            formula=FORMULA.pattern,
        )
    return len(waiting)


def _cards(source: Source, data: Data, rows: list[int]) -> list[Card]:
    """Image files are decoded again, since a person needs more pixels than the model does."""
    samples = [data.samples[row] for row in rows]
    if source.path.is_dir() or source.path.suffix.lower() == ".zip":
        with closing(ImageFolder(source.path, source.exclude)) as folder:
            for place, row in enumerate(rows):
                with suppress(Unreadable), folder.open(data.ids[row]) as file:
                    size = size_within(decode(file, (1, 1))[1], 1, PICTURE_SIDE)
                    file.seek(0)
                    samples[place] = decode(file, (*size, *data.samples.shape[3:]))[0] / WHITE
    return [make_card(data.ids[row], sample, data.columns, PICTURE_SIDE, 40) for row, sample in zip(rows, samples)]
