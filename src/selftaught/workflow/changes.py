"""Labels whose samples are not what they were when a run was fitted."""

import warnings

from selftaught.base.errors import InputError, first_few
from selftaught.base.rows import find_rows
from selftaught.io.arrays import is_array_file
from selftaught.io.contents import Contents
from selftaught.io.ids import IdFinder
from selftaught.io.labels import read_label_rows
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import Run


def check_labeled_samples(run: Run, options: DataOptions, contents: Contents, *, only_taught: bool = True) -> None:
    """With `only_taught`, of the labels that the run was given: a later one may have been given after the change."""
    if options.labels is None or not _is_same_data(run, options, contents):
        return
    _refuse_namesakes(run, options, contents)
    old_row_of = {name: row for row, name in enumerate(run.notes.ids)}
    changed = []
    for name, label, digest in zip(contents.ids, contents.labels, contents.samples.digests):
        old = old_row_of.get(name)
        if label is None or old is None or run.notes.digests[old] == digest:
            continue
        if not only_taught or (run.notes.labeled[old] and run.model.transduction_[old] == label):
            changed.append(old)
    if not changed:
        return
    message = (
        f"Samples that have changed since the last fit, under their labels in {options.labels} ({len(changed):,}): "
        f"{first_few([repr(run.notes.ids[old]) for old in changed])}."
    )
    places = find_rows(run.notes.digests[changed], contents.samples.digests)
    if moved := [(run.notes.ids[old], contents.ids[place]) for old, place in zip(changed, places) if place >= 0]:
        message += f" What was {moved[0][0]!r} is now {moved[0][1]!r}, so these labels seem to be on other samples."
    warnings.warn(f"{message} Check them.", stacklevel=2)


def _is_same_data(run: Run, options: DataOptions, contents: Contents) -> bool:
    if run.notes.data_path is None:
        return False
    return (run.folder / run.notes.data_path).resolve() == options.path.resolve() or run.notes.overlaps(
        contents.samples
    )


def _refuse_namesakes(run: Run, options: DataOptions, contents: Contents) -> None:
    """The label of a file that has gone must not pass to another of its name."""
    present = {*contents.ids, *contents.unreadable}
    gone = {name: digest for name, digest in zip(run.notes.ids, run.notes.digests) if name not in present}
    if not gone or options.labels is None or is_array_file(options.labels):
        return
    finder = IdFinder(contents.ids)
    for line, name, label in read_label_rows(options.labels, contents.ids):
        for row in finder.find(name) if label and name in gone else ():
            if contents.samples.digests[row] != gone[name]:
                raise InputError(
                    f"{options.labels}, line {line}: {name!r} has gone since the last fit, and {contents.ids[row]!r} "
                    "is another file. Remove the row, or correct its id."
                )
