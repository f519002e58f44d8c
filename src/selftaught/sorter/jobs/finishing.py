"""`finish`: taking in the labels file's answers, and adding the next questions to it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.proof.progress import Progress
from selftaught.sorter.finisher import Finisher
from selftaught.sorter.goal_record import USUAL_SHARE
from selftaught.sorter.jobs.evaluation import finish_audit
from selftaught.sorter.jobs.labelling import add_rows, check_labels_output, write_labelling_page
from selftaught.sorter.jobs.table_files import is_table_file
from selftaught.sorter.opening import resuming
from selftaught.sorter.sorter import Sorter
from selftaught.views.networks.hub import Consent


class Asked(NamedTuple):
    progress: Progress
    file: Path
    n_waiting: int  # rows of the file that await a label
    ending: str  # of the export that suits DATA: its own for a table, and none for a folder


def finish_run(
    folder: Path, data: Path | None, goal: float | None, find: str | None, n: int, consent: Consent, ids: str | None
) -> Asked:
    settings = replace(resuming(folder, data, consent, "finish"), ids=ids, goal=goal, find=find)
    with Sorter.from_settings(settings) as sorter:
        judgements, record = sorter.judgements, sorter.learner.goal_record
        assert judgements.files.main is not None
        file = judgements.files.main.path
        check_labels_output(file.with_suffix(".csv"), settings.source.path)
        if record.goal is None:
            record.set_goal(USUAL_SHARE, None)
        if judgements.awaited and judgements.answers.keys() >= set(judgements.awaited):
            with suppress(InputError):  # it was of other predictions
                finish_audit(sorter)
        blank = [row for row, label in judgements.files.listed_in(file).items() if not label]
        rows, progress = Finisher(sorter.learner).ask(n)
        if not (rows or progress.is_proven):
            doubted = [sorter.dataset.ids[row] for row in judgements.second_looks]
            raise InputError(
                f"{len(doubted):,} labelled samples, such as {doubted[0]!r}, were edited or labelled in two ways. "
                f"Confirm them in the app; or empty their labels in {file}, run this again, and label them anew."
            )
        void = set(judgements.tracker.samples_at(blank)) if progress.is_proven else set()
        add_rows(judgements, file, dict.fromkeys(rows, ""), void)
        n_waiting = write_labelling_page("Label these", judgements, file, judgements.classes) if rows else 0
        path = sorter.dataset.path
        is_table = path is not None and is_table_file(path) and not sorter.dataset.samples.kind.has_pictures
    return Asked(progress, file, n_waiting, path.suffix.lower() if path and is_table else "")
