"""`Sorter`: the one door to a pile, its model and its ledger."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from selftaught.base.errors import InputError, first_few
from selftaught.base.validation import check_count, check_number
from selftaught.data.cluster import on_cluster
from selftaught.data.files.sheet import cell_text
from selftaught.data.labels.names import check_classes
from selftaught.data.predictions import COLUMNS
from selftaught.data.source import Source
from selftaught.proof.progress import Progress
from selftaught.sorter.consent import PythonConsent
from selftaught.sorter.finisher import Finisher
from selftaught.sorter.jobs.exporting import Exported, Wanted, export_run
from selftaught.sorter.learner import Learner
from selftaught.sorter.notebook import draw_sorter
from selftaught.sorter.opening import open_run
from selftaught.sorter.search import nearest_in_meaning
from selftaught.sorter.settings import Settings, TableOptions
from selftaught.sorter.training import Trainer

StrPath = str | os.PathLike[str]


class Sorter:
    """A pile, the labels that a person has given it, and a model that sorts the rest.

    Opening a run again goes on where it was, with its settings. Labels follow their samples when rows are added,
    removed or sorted, and when files are renamed or moved. The commands and the app work on the same run, even at
    the same time. Closing, or the end of a `with` block, writes the model, `predictions.csv` and the report.

    Args:
        data: Any DATA, by its path. Or an array `(n, d)` or `(n, h, w[, c])`, a DataFrame, or a list of texts, of
            paths or of PIL images. Ids are paths, a DataFrame's `id` column or index, or else rows' numbers.
        run: The folder that keeps the ledger and the model. It is made if need be.
        labels: The CSV that holds an editable copy of the labels; by default the run's own, or `labels.csv` in it.
            Several files are merged into that one, and `ask` gives first the samples on which they disagree.
        classes: The classes' names, or a dict from name to description; by default the run's. For images and texts
            they sort the pile before any label. A class named "none of these" or "other" takes what fits no other.
        goal: The share of all labels that must be proven right, such as 0.95; by default the run's, or none.
        find: The one class to find. `goal` is then the share of it that must be found, and any other label means
            "not it". By default the run's; `""` goes back to sorting.
        download: Allow a pretrained network to be downloaded. One that is already at hand is used anyway.
        random_state: The seed; by default the run's, or 0.
        features: As for `selftaught fit --features`.
        exclude: Glob patterns of files or folders to leave out.
        max_side: Reduce images to this longer side.
        text_column: The column of a table to read as texts, or several, such as a subject and a body.
        id_column: The column that holds the ids; by default `id`, or a file's own key.
        ignore_columns: Columns to leave out.
        sheet: The sheet of a workbook.
        encoding: That of text files, such as "cp1251"; by default it is detected.
        ids: "now", "before" or "same": the answer, if opening is refused because ids are in doubt.
        window: Cut recordings into samples of this many seconds; by default as the run does.
        scheduler: The address of a Dask scheduler, whose workers then compute features and place samples.

    Examples:
        >>> import tempfile
        >>> from sklearn.datasets import load_digits
        >>> X, y = load_digits(n_class=3, return_X_y=True)
        >>> with Sorter(X, tempfile.mkdtemp(), goal=0.9) as sorter:
        ...     while ids := sorter.ask():
        ...         sorter.label({id: f"digit {y[int(id)]}" for id in ids})
        ...     progress = sorter.progress()
        >>> progress.is_proven, progress.n_samples, progress.n_labeled < 80
        (True, 537, True)
    """

    def __init__(
        self,
        data: Any,
        run: StrPath,
        *,
        labels: StrPath | Sequence[StrPath] | None = None,
        classes: Sequence[str] | Mapping[str, str] | None = None,
        goal: float | None = None,
        find: str | None = None,
        download: bool = False,
        random_state: int | None = None,
        features: str | None = None,
        exclude: str | Sequence[str] = (),
        max_side: int | None = None,
        text_column: str | Sequence[str] | None = None,
        id_column: str | None = None,
        ignore_columns: str | Sequence[str] = (),
        sheet: str | None = None,
        encoding: str | None = None,
        ids: str | None = None,
        window: float | None = None,
        scheduler: str | None = None,
    ) -> None:
        if random_state is not None:
            check_count("random_state", random_state, 0)
        if max_side is not None:
            check_count("max_side", max_side)
        if window is not None:
            check_number("window", window)
            window = float(window)
        if isinstance(data, str | os.PathLike):
            data = Path(data) if Path(data).is_absolute() else Path.cwd() / data  # a notebook may change folders
        source = Source(data, [exclude] if isinstance(exclude, str) else list(exclude), max_side, text_column)
        source = replace(source, options=TableOptions(id_column, ignore_columns, sheet, encoding), window=window)
        folder, files = Path(run).absolute(), [labels] if isinstance(labels, str | os.PathLike) else labels or ()
        seed = None if random_state is None else int(random_state)
        given: dict[str, Any] = {"usual_labels": folder / "labels.csv", "features": features, "seed": seed}
        given["classes"] = None if classes is None else check_classes(classes)
        settings = Settings(source, folder, None, ids, PythonConsent(download), goal=goal, find=find, **given)
        self._open(replace(settings.with_labels([Path(file).absolute() for file in files]), scheduler=scheduler))
        self._starts_early = True

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """As the commands and the app open one."""
        sorter = cls.__new__(cls)
        sorter._open(settings)
        return sorter

    def _open(self, settings: Settings) -> None:
        self.settings, self.dataset, self._features, self.judgements, self.last_run = open_run(settings)
        self.is_closed, self._asked, self._starts_early, self._held = False, list[int](), False, ExitStack()

    @cached_property
    def learner(self) -> Learner:
        trainer = Trainer(self.dataset, self.settings, self._features, self.last_run)
        self._held.enter_context(on_cluster(self.settings.scheduler, *trainer.all_samples, is_default=False))
        learner = Learner(self.dataset, self.judgements, trainer, self.last_run)
        learner.starts_early = self._starts_early
        self._held.callback(learner.abandon)
        return learner

    def ask(self, n: int = 10) -> list[str]:
        """The ids of at most `n` samples that a person should judge next; none once the goal is proven.

        First come labeled samples that were edited since, and questions that still await an answer. With a goal, the
        others teach, review or are drawn at random, whichever brings the proof soonest. With none, they are the rest
        of any audit, and then as `suggest` chooses them, until every sample has a label.

        A pile that a network needs over half a minute to read is asked about as it is read. Those first questions
        then depend on the timing, and not on `random_state` alone.
        """
        check_count("n", n)
        self.judgements.catch_up(at_once=True)
        rows = self._choose_questions(n)
        while not rows and self.learner.is_partial:
            self.learner.see_more()
            rows = self._choose_questions(n)
        self._asked = rows
        return [self.dataset.ids[row] for row in rows]

    def _choose_questions(self, n: int) -> list[int]:
        if self.learner.goal_record.goal is not None:
            doubted = self.judgements.second_looks[: (n + 1) // 2]
            rows, progress = Finisher(self.learner).ask(n - len(doubted), insist=True)
            rows = [] if progress.is_proven else doubted + rows
        else:
            self.learner.update()
            said = self.judgements.said
            rows = [*self.judgements.second_looks, *(row for row in self.judgements.awaited if row not in said)][:n]
            rows += self.learner.snapshot.worth_asking(n - len(rows), {*said, *rows})
        return rows

    def progress(self) -> Progress:
        """What is proven so far, and about how many more labels the goal needs. Print it for the same in words.

        Its fields are `is_proven`, `goal`, `find`, the share `proven`, `max_errors`, `n_samples`, `n_labeled`,
        `n_found`, `n_skipped` and `n_remaining`, which is None until a model has seen the whole pile.
        It may be called at any time.
        """
        return Finisher(self.learner).progress()

    def label(self, labels: Mapping[str, str | None]) -> None:
        """Give samples their classes, by id. None takes a label back or skips a question; `"(junk)"` sets aside.

        All are on disk when it returns, or else none. A name that differs from a known class only in case or spacing
        is that class. While an audit stands the model is held, until a label that it learned from is changed.
        """
        if not hasattr(labels, "items"):
            raise InputError("Give the labels by id, as in label({id: name}).")
        judgements, rows = self.judgements, self._rows(list(labels.keys()))
        with judgements.changing():
            classes, changes = dict.fromkeys(judgements.classes), dict[int, str | None]()
            for row, (_, label) in zip(rows, labels.items()):
                changes[row] = name = None if label is None else judgements.spelled(cell_text(label), classes)
                classes |= {} if name is None else {name: None}
            skipped = [row for row, name in changes.items() if name is None and row not in judgements.said]
            judgements.say(changes, "python")
            self.learner.goal_record.skip(skipped)
        if judgements.audited is not None and self.learner.goal_record.goal is None:
            warnings.warn(
                "This run is audited, so its model is held: labels are kept and exported, but not learned from. "
                "To learn from them and give the audit up, run selftaught fit, or use the app.",
                stacklevel=2,
            )

    def predictions(self) -> list[dict[str, Any]]:
        """One record a sample, in DATA's order, with the columns of `predictions.csv`. `pandas.DataFrame` takes them.

        A person's label always stands. Until two classes have a label or a name that serves, the rest are "unlabeled".
        """
        self._settle()
        predictions = self.learner.snapshot.predictions
        records = self.learner.records(predictions and predictions.with_labels(self.judgements.said))
        return [dict(zip(COLUMNS, record)) for record in records]

    def search(self, words: str, n: int = 50) -> list[str]:
        """The ids of the `n` images or texts that best match the words, nearest first.

        It goes by meaning, through a pretrained network. The first search reads the whole pile.
        """
        check_count("n", n)
        rows = nearest_in_meaning(self.learner.trainer.namer.words, len(self.dataset), words, n)
        return [self.dataset.ids[row] for row in rows.tolist()]

    def similar(self, id: str, n: int = 50) -> list[str]:
        """The ids of the `n` other samples that are most like this one, nearest first."""
        check_count("n", n)
        (row,) = self._rows([id])
        self.learner.update()
        self.learner.see_more(to_the_end=True)
        index = self.learner.snapshot.index
        assert index is not None
        return [self.dataset.ids[other] for other in index.most_alike(row, n).tolist()]

    def export(
        self,
        path: StrPath,
        *,
        certified: bool = False,
        min_confidence: float | None = None,
        link: bool = False,
        test_share: float | None = None,
    ) -> Exported:
        """Sort the files into class folders at `path`, or write the rows with their labels, as the command does.

        A path that ends in `.xlsx`, `.csv`, `.jsonl` or `.parquet` gets DATA's own rows, with the labels beside them.
        Returns the counts `n_by_people`, `n_by_model` and `n_for_review`, and the `review_folder`.
        """
        if min_confidence is not None:
            check_number("min_confidence", min_confidence, 0, 1)
        if test_share is not None:
            check_number("test_share", test_share, 0, 1, above=True)
        if self.settings.is_interactive:
            self._settle()
        run = self.settings.fitted or self.learner.run
        if run is None:
            raise InputError("There are no predictions yet. Label samples of at least two classes.")
        return export_run(self.judgements, run, Path(path), Wanted(certified, min_confidence, link, test_share))

    def close(self) -> None:
        """Write the run, if it is behind the labels. Every label is safe without this."""
        if self.is_closed:
            return
        try:
            self.judgements.catch_up(at_once=True)
            if self.settings.is_interactive and self._is_run_behind():
                if self.learner.goal_record.goal is not None and not self.judgements.tracker.is_outdated:
                    self.progress()
                self.learner.settle(only_news=True)
        finally:
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        """After an error there is no wait for a fit."""
        if kind is None:
            self.close()
        elif not self.is_closed:
            self.judgements.files.push()
            self._release()

    def __repr__(self) -> str:
        n_said, n_classes = len(self.judgements.said), len(self.judgements.classes)
        return f"<Sorter of {len(self.dataset):,} samples: {n_said:,} labeled, classes: {n_classes:,}>"

    def _repr_html_(self) -> str:
        """Drawing computes no features, but a model that is at hand learns from the latest labels."""
        has_started = "learner" in vars(self) and self.learner.snapshot.index is not None
        if has_started and not self.is_closed:
            self.learner.update()
        predictions = self.learner.snapshot.predictions if has_started else None
        if not has_started and self.last_run is not None and self.last_run.metadata.pile.equals(self.dataset.pile):
            predictions = self.last_run.predictions()
        return draw_sorter(self.dataset, self.judgements, predictions, self._asked, self.settings.folder)

    def _settle(self) -> None:
        if self.learner.goal_record.goal is not None:
            self.progress()  # the last answers may have proven guesses, which then stay
        self.learner.settle()
        self.judgements.catch_up(at_once=True)

    def _release(self) -> None:
        self.is_closed = True
        self._held.close()
        self.judgements.ledger.close()

    def _is_run_behind(self) -> bool:
        """A run that needs no model computes no features."""
        if self.learner.snapshot.index is not None:
            return True
        if self.learner.is_run_current:
            return False
        return len(self.judgements.classes) >= 2 or self.last_run is not None

    def _rows(self, ids: list[Any]) -> list[int]:
        names = [os.fspath(name) if isinstance(name, os.PathLike) else cell_text(name) for name in ids]
        if unknown := [repr(name) for name in names if name not in self.dataset.row_of]:
            raise InputError(
                f"No readable sample has the id {first_few(unknown)}. Ids look like {self.dataset.ids[0]!r}."
            )
        return [self.dataset.row_of[name] for name in names]
