"""Finishing a pile through a `Sorter`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selftaught import Sorter
from selftaught.base.errors import InputError
from selftaught.data.tables.schema import used_columns
from selftaught.sorter.goal_record import GoalRecord
from selftaught.storage.ledger import UNDO
from tests.made_up import clusters, sentences

pytestmark = pytest.mark.usefixtures("cli")
X, NAMES = clusters(420)
N = 300


def finish(sorter, names=NAMES):
    asked = []
    while ids := sorter.ask(20):
        asked += ids
        assert len(asked) < 2000
        sorter.label({one: names[int(one)] for one in ids})
    return asked


def delivered(sorter):
    return np.array([record["label"] for record in sorter.predictions()])


def given(sorter):
    return {record["id"]: record["label"] for record in sorter.predictions() if record["status"] == "labeled"}


@pytest.fixture
def proven():
    with Sorter(X[:N], "run", goal=0.9) as sorter:
        finish(sorter)
        yield sorter


def test_it_ends_with_one_true_sentence_and_stays_there(proven):
    progress, labels = proven.progress(), delivered(proven)
    assert str(progress) == (
        f"At least 90% of all 300 labels are right, with 95% confidence, and you gave {progress.n_labeled}."
    )
    assert progress.n_labeled < 110 and progress.n_remaining == 0
    assert 0 < (labels != NAMES[:N]).sum() <= progress.max_errors <= 30
    proven.close()
    with Sorter(X[:N], "run") as again:
        assert again.ask() == [] and again.progress() == progress
    assert (pd.read_csv("run/predictions.csv").label == labels).all()


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_proof_lasts_when_other_columns_are_read(cli, has_ids):
    texts, topics = sentences(200)
    frame = pd.DataFrame({"day": np.arange(200) % 7, "text": texts} | ({"id": range(200)} if has_ids else {}))
    frame.to_csv("pile.csv", index=False)
    with Sorter("pile.csv", "run", goal=0.9, features="learned") as sorter:
        finish(sorter, topics)
        progress = sorter.progress()
    for _ in range(2):
        with Sorter("pile.csv", "run", text_column="text") as sorter:
            assert sorter.ask() == [] and sorter.progress() == progress
    for given, n_read in [({"text_column": ""}, 2), ({"ignore_columns": "day"}, 1), ({"ignore_columns": ""}, 2)]:
        for options in given, {}:
            with Sorter("pile.csv", "run", **options) as sorter:
                assert len(used_columns(sorter.dataset.samples.schema)) == n_read and sorter.progress() == progress
    assert "At least 90% of all 200" in cli("export", "run", "-o", "sorted.csv", "--certified")
    frame.loc[:9, "text"] += " again"
    frame.to_csv("pile.csv", index=False)
    with pytest.warns(UserWarning, match="edited|changed"), Sorter("pile.csv", "run") as sorter:
        assert sorter.progress().max_errors > progress.max_errors


def test_a_higher_goal_goes_on_from_there(proven):
    first = set(proven.judgements.said)
    proven.close()
    with Sorter(X[:N], "run", goal=0.97) as sorter:
        before = sorter.progress()
        assert not before.is_proven and before.proven >= 0.9 and "To prove 97%" in str(before)
        asked = finish(sorter)
        assert first.isdisjoint(map(int, asked)) and before.n_remaining / 3 < len(asked) < 3 * before.n_remaining
        assert (delivered(sorter) != NAMES[:N]).sum() <= 9


def test_only_a_new_batch_needs_evidence_and_old_labels_stay(proven):
    labels = delivered(proven)
    proven.close()
    grown, names = np.vstack([X[N:], X[:N]]), np.append(NAMES[N:], NAMES[:N])
    with pytest.warns(UserWarning, match="other ids now"):
        sorter = Sorter(grown, "run")
    with sorter:
        assert not sorter.progress().is_proven
        asked = finish(sorter, names)
        assert 0 < len(asked) < 100 and max(map(int, asked)) < 120
        assert (delivered(sorter)[120:] == labels).all() and sorter.progress().n_samples == 420


def test_a_new_batch_may_come_with_labels(proven):
    labels = delivered(proven)
    proven.close()
    with Path("run/labels.csv").open("a") as file:
        file.write(f"419,{NAMES[419]},\n")
    with Sorter(X, "run") as sorter:
        assert given(sorter)["419"] == NAMES[419] and (delivered(sorter)[:N] == labels).all()


def test_proven_guesses_outlast_a_model_that_changes_its_mind(proven, monkeypatch):
    def misled(labels, *rest):
        return fit({row: "bee" if name == "ant" and row % 4 else name for row, name in labels.items()}, *rest)

    labels, fit = delivered(proven), proven.learner.trainer.fit
    monkeypatch.setattr(proven.learner.trainer, "fit", misled)
    row = int(np.argmin(proven.judgements.is_labeled))
    proven.label({str(row): NAMES[row]})
    now, is_open = delivered(proven), ~proven.judgements.is_labeled
    assert (proven.learner.snapshot.predictions.label != labels)[is_open].sum() > 10
    assert (now == labels)[is_open].all() and proven.ask() == []
    assert all(proven.learner.snapshot.guess(row) == labels[row] for row in np.flatnonzero(is_open))
    proven.export("sorted", certified=True)
    assert (pd.read_csv("sorted/metadata.csv").label == labels)[is_open].all()


def test_a_class_that_is_renamed_in_the_file_keeps_the_proof(proven):
    proven.close()
    file = Path("run/labels.csv")
    file.write_text(file.read_text().replace(",ant,", ",wasp,").replace(",bee,", ",ant,"))
    with Sorter(X[:N], "run") as sorter:
        assert sorter.ask() == []
        renamed = pd.Series(NAMES[:N]).replace({"ant": "wasp", "bee": "ant"})
        assert (delivered(sorter) != renamed).sum() <= 30


def test_a_proof_falls_with_its_evidence(proven):
    history = proven.learner.goal_record._histories["proof"][0]
    drawn = [str(history.questions[number].member) for number in history.drawn]
    proven.label(dict.fromkeys(drawn))
    assert not proven.progress().is_proven
    with pytest.raises(InputError, match="not proven yet"):
        proven.export("sorted", certified=True)
    finish(proven)
    proven.label(dict.fromkeys(drawn[:12], "(junk)"))
    progress = proven.progress()
    assert not progress.is_proven and progress.n_samples == N - 12


def test_questions_wait_and_none_that_is_never_answered_holds_things_up():
    with Sorter(X[:N], "run", goal=0.9) as sorter:
        first = sorter.ask()
        assert sorter.ask() == first and sorter.progress().n_remaining is None
    with Sorter(X[:N], "run") as sorter:
        assert sorter.ask() == first
        while ids := sorter.ask():
            answers = {one: NAMES[int(one)] for one in ids if int(one) % 25}
            assert answers or len(ids) < 10
            sorter.label(answers)
        assert sorter.progress().is_proven


def test_none_skips_a_question():
    with Sorter(X[:N], "run", goal=0.9) as sorter:
        (first,) = sorter.ask(1)
        sorter.label({first: None})
        assert sorter.ask(1) != [first] and sorter.progress().n_skipped == 1


def test_the_export_carries_the_certificate(proven):
    done = proven.export("sorted", certified=True)
    certificate, table = json.loads(Path("sorted/certificate.json").read_text()), pd.read_csv("sorted/metadata.csv")
    assert certificate["summary"] == done.remarks == [str(proven.progress())] and certificate["is_proven"]
    assert (table.status == "labeled").sum() == certificate["n_labeled"] and len(table) == N
    for name, figures in certificate["classes"].items():
        is_in = table.label == name
        assert (figures["count"], figures["n_by_model"]) == (is_in.sum(), (is_in & (table.status == "predicted")).sum())
        assert figures["count_interval"][0] <= (NAMES[:N] == name).sum() <= figures["count_interval"][1]
        assert figures["precision_interval"][0] <= (NAMES[:N][is_in] == name).mean()
    assert sorted(certificate["classes"]) == sorted(set(NAMES))
    proven.export("sorted", min_confidence=0.9)
    assert not Path("sorted/certificate.json").exists()


def test_one_example_finds_a_rare_class_and_says_what_may_remain():
    rows = np.union1d(np.flatnonzero(NAMES != "cat"), np.flatnonzero(NAMES == "cat")[:12])
    names = NAMES[rows]
    with Sorter(X[rows], "run", find="Cat", goal=0.8) as sorter:
        sorter.label({str(np.argmax(names == "cat")): "cat"})
        for _ in range(4):
            sorter.label({one: "cat" if names[int(one)] == "cat" else "no" for one in sorter.ask()})
        progress = sorter.progress()
        assert progress.n_found >= 10 and f"at most {progress.max_errors} more remain" in str(progress)
        finish(sorter, names)  # whatever else they are called
        progress = sorter.progress()
        assert str(progress).startswith("At least 80% of 'Cat' is found") and progress.n_labeled < 0.9 * len(rows)
        done = sorter.export("sorted", certified=True)
        assert (done.n_by_people, done.n_by_model) == (progress.n_labeled, 0)
        answers = given(sorter)
    named = {one: label for one, label in answers.items() if label != "no"}
    for other in "", named[max(named, key=lambda one: named[one] != "cat")]:
        with pytest.warns(UserWarning, match="wait until"), Sorter(X[rows], "run", find=other) as sorter:
            assert sorter.progress().find == (other or None) and "no" not in delivered(sorter)
            assert given(sorter) == named != answers
        with Sorter(X[rows], "run", find="cat") as sorter:
            assert given(sorter) == answers and sorter.progress().is_proven


def test_a_class_from_before_a_search_is_no_denial():
    with Sorter(X[:N], "run") as sorter:
        sorter.label({"0": "no", "1": "yes"})
    with Sorter(X[:N], "run", find="yes") as sorter:
        sorter.label({"2": "no", "3": "not yes"})
    with pytest.warns(UserWarning, match="wait until"), Sorter(X[:N], "run", find="") as sorter:
        assert given(sorter) == {"0": "no", "1": "yes", "2": "no"}


@pytest.mark.parametrize("options", [{"goal": 95}, {"goal": 0}, {"goal": "high"}, {"find": 3}, {"find": "(junk)"}])
def test_a_goal_that_makes_no_sense_is_refused(options):
    with pytest.raises((InputError, TypeError), match=next(iter(options))):
        Sorter(X, "run", **options)
    assert not Path("run").exists()


def test_labels_that_were_taken_back_since_the_fit_are_not_exported_as_proven(proven, cli):
    labels = delivered(proven)
    np.save("pile.npy", X[:N])
    proven.close()
    n_lines = Path("run/labels.csv").read_text().count("\n")
    with Sorter("pile.npy", "run") as sorter:
        sorter.label({str(row): "ant" for row in np.flatnonzero(~sorter.judgements.is_labeled)[:80]})
    Path("run/labels.csv").write_text("".join(Path("run/labels.csv").read_text().splitlines(keepends=True)[:n_lines]))
    cli("export", "run", "-o", "sorted", "--certified")
    assert (pd.read_csv("sorted/metadata.csv").label == labels).all()


def test_late_second_thoughts_and_a_new_batch_leave_something_to_ask(proven):
    history = proven.learner.goal_record._histories["proof"][0]
    drawn = [history.questions[number].member for number in history.drawn][:6]
    proven.label({str(row): "ant" if NAMES[row] != "ant" else "bee" for row in drawn})
    proven.progress()
    proven.label({str(row): NAMES[row] for row in drawn})
    proven.close()
    with Sorter(X, "run", goal=0.99) as sorter:
        finish(sorter)
        assert sorter.progress().is_proven


def test_a_search_goes_on_past_a_skip_and_follows_a_new_name():
    with Sorter(X[:N], "run", find="cat", goal=0.99) as sorter:
        sorter.label({str(row): "cat" for row in np.flatnonzero(NAMES == "cat")[:3]})
        sorter.label({str(row): "no" for row in np.flatnonzero(NAMES[:N] != "cat")[:40]})
        sorter.label({sorter.ask(1)[0]: None})
        assert len(sorter.ask()) == 10 and sorter.progress().n_remaining > 50
    file = Path("run/labels.csv")
    file.write_text(file.read_text().replace(",cat", ",lynx"))
    with Sorter(X[:N], "run") as sorter:
        assert (sorter.progress().find, sorter.progress().n_found) == ("lynx", 3)


def test_a_damaged_ledger_loses_no_proof_and_no_step():
    def contents():
        with closing(sqlite3.connect("run/ledger.sqlite")) as connection:
            return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in ("steps", "facts", "piles")]

    with Sorter(X[:N], "run", goal=0.9) as sorter:
        finish(sorter, NAMES)
        progress = sorter.progress()
    before = contents()
    Path("run/ledger.sqlite").write_bytes(bytes(4096))
    with pytest.warns(UserWarning, match="damaged"), Sorter(X[:N], "run") as sorter:
        assert [now[: len(then)] for now, then in zip(contents(), before)] == before
        assert progress.is_proven and sorter.progress() == progress and not sorter.ask()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_undone_search_keeps_its_evidence_to_itself():
    with Sorter(X[:N], "run", goal=0.9) as sorter:
        record, subjects = GoalRecord(sorter.judgements), []
        for name in "cat", "dog", "cat":
            record.set_goal(None, name, can_undo=True)
            subjects.append(record._subject(record.goal))
            sorter.judgements.reverse(UNDO)
            assert record.goal.find is None
    assert subjects[0] == subjects[2] != subjects[1]
