"""Whatever happens to a run, it holds just what the person said: nothing missing, nothing on another sample."""

import csv
import io
import json
import tempfile
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from selftaught import Sorter
from selftaught.cli import main
from selftaught.data.labels.editing import LabelsFile
from selftaught.sorter.labels.versions import Versions
from selftaught.storage.ledger import UNDO, Ledger

picks, names = st.integers(0, 10**6), st.sampled_from(["a", "b", "c"])
FIXED = {0: "a", 1: "b"}  # so that there is always something to fit


class Crash(BaseException):
    pass


class Person(RuleBasedStateMachine):
    """A sample is a number, which its row holds. With `has_ids` the table has an id column."""

    has_ids = False

    def __init__(self):
        super().__init__()
        self.place = chdir(tempfile.mkdtemp(dir="."))
        self.place.__enter__()
        self.pile, self.away, self.n_made = list(range(14)), [], 14
        self.said = {}
        self.steps = []  # that an undo takes back: a sample, its label before, and after
        self.editor = None  # the rows of labels.csv when it was opened, what they meant, and the samples since edited
        self.is_audited = False
        self.write_data()
        self.sorter = Sorter("data.csv", "run", labels="labels.csv", features="raw")
        self.sorter.label({self.id_of(sample): label for sample, label in FIXED.items()})
        self.said |= FIXED

    def teardown(self):
        self.sorter._release()
        self.place.__exit__()

    def id_of(self, sample):
        return f"s{sample}" if self.has_ids else str(self.pile.index(sample))

    def write_data(self):
        rows = [[f"s{sample}"] * self.has_ids + [sample + 0.5, sample % 3, sample % 5] for sample in self.pile]
        write_rows("data.csv", [["id"] * self.has_ids + ["x", "y", "z"], *rows])

    def some(self, pick):
        free = [sample for sample in self.pile if sample not in FIXED]
        return free[pick % len(free)]

    def note(self, sample, label):
        self.said.pop(sample, None)
        self.said |= {sample: label} if label else {}

    def reopen(self):
        self.sorter._release()  # as a killed process leaves it
        self.sorter = Sorter("data.csv", "run")

    def command(self, *arguments):
        with redirect_stdout(io.StringIO()) as printed:
            assert main(list(arguments)) == 0
        return printed.getvalue()

    @rule(pick=picks, label=st.none() | names)
    def label(self, pick, label):
        sample = self.some(pick)
        if self.said.get(sample) != label:
            self.steps.append((sample, self.said.get(sample), label))
        self.sorter.label({self.id_of(sample): label})
        self.note(sample, label)

    @precondition(lambda self: self.steps and not self.is_audited)
    @rule()
    def undo(self):
        sample, before, after = self.steps.pop()
        self.sorter.judgements.reverse(UNDO)
        if self.said.get(sample) == after:
            self.note(sample, before)

    @rule()
    def open_in_editor(self):
        self.sorter.judgements.catch_up(at_once=True)
        self.editor = read_rows("labels.csv"), {self.id_of(sample): sample for sample in self.pile}

    @precondition(lambda self: self.editor)
    @rule(pick=picks, label=st.none() | names, is_seen=st.booleans())
    def edit_and_save(self, pick, label, is_seen):
        """However long ago the editor opened the file."""
        (header, *rows), meant = self.editor
        self.editor, sample = None, self.some(pick)
        name = self.id_of(sample)
        own = [row for row in rows if meant.get(row[0]) == sample]
        was = own[0][1] if own else None
        if not own and meant.get(name) != sample:  # a row typed now would be in doubt
            return
        rows = [row for row in rows if row not in own] + (
            [[own[0][0] if own else name, label, *own[0][2:]] if own else [name, label]] if label else []
        )
        self.sorter.judgements.catch_up()
        write_rows("labels.csv", [header, *rows], delimiter=";" if pick % 2 else ",")
        if label != was and (label or self.said.get(sample) == was):
            self.note(sample, label)
        if not is_seen:
            self.reopen()

    @rule(seed=picks, n_new=st.integers(0, 3), n_leaving=st.integers(0, 2), n_back=st.integers(0, 2))
    def change_data(self, seed, n_new, n_leaving, n_back):
        rng = np.random.default_rng(seed)
        back, self.away = self.away[:n_back], self.away[n_back:]
        for _ in range(n_leaving * (len(self.pile) > 10)):
            self.away.append(self.some(rng.integers(100)))
            self.pile.remove(self.away[-1])
        self.pile += [*back, *range(self.n_made, self.n_made + n_new)]
        self.pile, self.n_made = rng.permutation(self.pile).tolist(), self.n_made + n_new
        self.write_data()
        self.reopen()

    @rule(
        pick=picks, label=names, where=st.sampled_from([(LabelsFile, "save"), (Versions, "record"), (Ledger, "record")])
    )
    def crash_while_saving(self, pick, label, where):
        """Before the ledger has it, before the file has it, or before the ledger knows that the file has it."""
        sample = self.some(pick)
        self.sorter.judgements.catch_up()
        before = self.said.get(sample)
        with patch.object(*where, side_effect=Crash), suppress(Crash):
            self.sorter.label({self.id_of(sample): label})
        self.reopen()
        if where[0] is not Ledger and before != label:
            self.steps.append((sample, before, label))
            self.note(sample, label)

    @rule(by_command=st.booleans())
    def refit(self, by_command):
        if by_command:
            self.command("fit", "data.csv", "--features", "raw")
            self.check(read_records("run/predictions.csv"), may_lack_answers=True)
        self.check(self.sorter.predictions())

    @precondition(lambda self: len(set(self.pile) - set(self.said)) >= 6)
    @rule(label=names, is_evaluated=st.booleans())
    def audit(self, label, is_evaluated):
        self.command("fit", "data.csv", "--features", "raw")
        self.command("audit", "run", "-n", "2")
        header, *rows = read_rows("audit.csv")
        by_id = {self.id_of(sample): sample for sample in self.pile}
        for row in (row for row in rows if not row[1] and row[0] in by_id):
            row[1] = label
            self.note(by_id[row[0]], label)
        write_rows("audit.csv", [header, *rows])
        self.is_audited = True  # answers are on a stack of their own, which the app's tests cover
        if is_evaluated:
            assert json.loads(self.command("evaluate", "run", "data.csv", "--labels", "audit.csv", "--json"))

    @invariant()
    def the_run_holds_what_was_said(self):
        judgements = self.sorter.judgements
        judgements.catch_up()
        assert {self.pile[row]: label for row, label in judgements.said.items()} == self.present()
        by_id = {self.id_of(sample): sample for sample in self.pile}
        in_file = {by_id[name]: label for name, label, *_ in read_rows("labels.csv")[1:] if label and name in by_id}
        assert in_file == {self.pile[row]: label for row, label in judgements.labels.items()}

    def present(self):
        return {sample: label for sample, label in self.said.items() if sample in self.pile}

    def check(self, records, may_lack_answers=False):
        given = {sample: one["label"] for sample, one in zip(self.pile, records) if one["status"] == "labeled"}
        self.sorter.judgements.catch_up()
        held = {self.pile[row] for row in self.sorter.judgements.answers} if may_lack_answers else set()
        assert given == {sample: label for sample, label in self.present().items() if sample not in held}


def read_rows(path):
    text = Path(path).read_text()
    return list(csv.reader(text.splitlines(), delimiter=";" if ";" in text else ","))


def read_records(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def write_rows(path, rows, delimiter=","):
    Path(path).write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("has_ids", [False, True], ids=["row numbers", "ids"])
@pytest.mark.parametrize("n_stories", [12, pytest.param(80, marks=pytest.mark.release)])
def test_nothing_acknowledged_is_lost_or_lands_on_another_sample(cli, has_ids, n_stories):
    machine = type("Machine", (Person,), {"has_ids": has_ids})
    run_state_machine_as_test(machine, settings=settings(max_examples=n_stories, stateful_step_count=25))
