"""What an earlier start left in the labels file and the run, where it no longer fits DATA."""

import warnings
from pathlib import Path

from selftaught.app.settings import Settings
from selftaught.base.errors import InputError, first_few
from selftaught.io.keeping import keep_copy
from selftaught.io.labels_file import LabelsFile
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import Run


def check_same_pile(run: Run, settings: Settings) -> None:
    """Rows' numbers and cameras' file names recur, so another pile's labels would pass for this one's."""
    own = run.folder / str(run.notes.data_path)
    if own.exists() and own.samefile(settings.data):
        return
    exclude = settings.exclude or run.notes.exclude
    with warnings.catch_warnings(action="ignore"):  # they come again when DATA is opened for good
        samples = DataOptions(settings.data, None, exclude, text_column=settings.text_column).open().samples
    if not run.notes.overlaps(samples):
        raise InputError(
            f"{settings.run} and {settings.labels} are of another pile, {own.resolve()}. "
            "Give this one its own with --labels and -o, or start in another folder."
        )


def drop_rows_of_deleted_files(path: Path, run: Run, data: Path) -> None:
    """Only files that the run knew count as deleted. Any other unknown id is a mistake, and is refused later."""
    if not (data.is_dir() and path.is_file()):
        return
    file, known = LabelsFile(path, run.notes.ids), set(run.notes.ids)
    gone = [name for name in file.labels if name in known and not (data / name).exists()]
    if gone:
        keep_copy(path, f"loses its rows for files that have gone ({first_few(gone)})")
        for name in gone:
            file.remove(name)
        file.save()
