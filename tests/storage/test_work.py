"""A person's work in an earlier release is whole in this one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selftaught import Sorter, load
from tests.app.client import Client

WORK = Path(__file__).with_name("work")
CASES = {
    "format-1/audited-photos": "photos.zip",
    "format-2/audited-photos": "photos.zip",
    "format-2/app-texts": "texts.csv",
    "format-2/half-audited": "rows.npy",
    "format-2/voided-audit": "rows.npy",
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def unpack(case):
    shutil.copytree(WORK / case, ".", dirs_exist_ok=True)
    return json.loads(Path("said.json").read_text())


def given(sorter):
    return {one["id"]: one["label"] for one in sorter.predictions() if one["status"] == "labeled"}


@pytest.mark.parametrize(("case", "data"), CASES.items())
def test_every_label_and_answer_is_there(cli, case, data):
    said = unpack(case)
    for _ in range(2):
        with Sorter(data, "run", labels="labels.csv") as sorter:
            assert given(sorter) == said


@pytest.mark.parametrize(("case", "data"), [item for item in CASES.items() if "photos" not in item[0]])
def test_they_follow_rows_that_were_sorted_before_the_upgrade(cli, case, data):
    said = unpack(case)
    if data == "rows.npy":
        np.save(data, rows := np.load(data)[::-1])
    else:
        (rows := pd.read_csv(data)[::-1]).to_csv(data, index=False)
    cli("fit", data, "--labels", "labels.csv")
    with Sorter(data, "run") as sorter:
        assert given(sorter) == {str(len(rows) - 1 - int(name)): label for name, label in said.items()}


@pytest.mark.parametrize("case", ["format-2/audited-photos", "format-2/app-texts"])
def test_a_certificate_still_holds(cli, case):
    said = unpack(case)
    assert "Certified" in cli("export", "run", "-o", "sorted", "--certified")
    with Client(CASES[case]) as client:
        assert client.state()["audit"]["certified"] and client.state()["n_given"] == len(said)
        exported = client("export", folder="sorted", certified=True)["exported"]
    assert exported["n_by_people"] == sum(label != "(junk)" for label in said.values())


def test_an_audit_of_format_1_can_now_certify(cli):
    unpack("format-1/audited-photos")
    assert "Certified: all 51" in cli("evaluate", "run", "photos.zip", "--labels", "audit.csv")


def test_an_unfinished_audit_goes_on_and_the_settings_hold(cli):
    unpack("format-2/half-audited")
    with Client("rows.npy") as client:
        goal = client.state()["goal"]
        assert (goal["stage"], goal["n_remaining"]) == ("auditing", 20 - 12)
        client("go_on")
    assert load("run").class_prior == {"zero": 1, "one": 1, "two": 1.2} and load("run").features == "raw"
    assert (pd.read_csv("run/predictions.csv").status == "labeled").sum() == 21


def test_a_papers_method_holds(cli):
    unpack("format-2/voided-audit")
    Sorter("rows.npy", "run", labels="labels.csv").close()
    assert type(load("run")).__name__ == "SparseRepresentationClassifier" and load("run").reject_below == 0.1
    assert (pd.read_csv("run/predictions.csv").status == "labeled").sum() == 29


def test_answers_for_rows_that_have_shifted_since_are_not_guessed_at(cli):
    said = unpack("format-2/voided-audit")
    record = json.loads(Path("run/audit-record.json").read_text())
    record["answers"] = dict(zip(record["answers"], np.roll(list(record["answers"].values()), 1).tolist()))
    Path("run/audit-record.json").write_text(json.dumps(record))
    with (
        pytest.warns(UserWarning, match="may since have shifted"),
        Sorter("rows.npy", "run", labels="labels.csv") as sorter,
    ):
        assert given(sorter) == {name: label for name, label in said.items() if int(name) < 9}


def test_a_proof_of_two_batches_stands_with_its_guesses(cli):
    said = unpack("format-3/proven-rows")
    proven = pd.read_csv("run/predictions.csv").label.tolist()
    with Sorter("rows.npy", "run") as sorter:
        assert given(sorter) == said and sorter.ask() == []
        assert f"{sorter.progress()}\n" == Path("proven.txt").read_text()
        held = sorter.learner.goal_record.held_guesses()
        assert len(held) > 50 and all(proven[row] == label for row, label in held.items())
