"""What is kept when files, labels or the run change behind the app's back."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from selftaught import SparseRepresentationClassifier, load
from selftaught.base.errors import InputError
from tests.app.client import Client
from tests.made_up import labels_in, sentences, without_keys

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.usefixtures("remembered_views")]


@pytest.fixture
def audited(cli, folder):
    with Client(features="patches") as client:
        assert client.audit(folder, 60)["audit"]["certified"]
    return labels_in("run/audit.csv")


def test_another_pile_does_not_take_these_labels_but_a_moved_one_does(audited):
    Path("other").mkdir()
    for name in list(audited)[:9]:
        shutil.copy(Path("pile", name), Path("other", f"{len(list(Path('other').iterdir())):03}.png"))
    with Client("other") as client, pytest.raises(InputError, match="another pile"):
        client.state()
    Path("pile").rename("moved")
    with Client("moved") as client:
        assert client.state()["audit"]["certified"]


def test_the_answers_of_an_audit_that_is_voided_from_outside_become_labels(audited):
    before = labels_in("labels.csv")
    shutil.copy("pile/000.png", "pile/new.png")
    with Client() as client:
        assert client.state()["goal"]["stage"] == "asking"
    assert labels_in("labels.csv") == before | audited


def test_a_deleted_class_does_not_come_back_from_an_old_audit(cli, folder):
    with Client(features="patches") as client:
        client.audit(dict.fromkeys(folder, "typo"), 5)
        client("merge_class", old="typo", may_void=True)
        client.label(20, folder["020.png"])
        state = client.audit(folder, 60)
    assert {one["name"] for one in state["classes"]} == {"zero", "one", "two"}
    assert state["audit"]["certified"]


def test_a_correction_after_the_audit_reaches_the_export_command(cli, folder, audited):
    with Client() as client:
        tile = client.tiles("surest")[1][0]
        client.label(tile["handle"], "odd")
    cli("export", "run", "-o", "sorted", "--certified")
    assert Path("sorted/odd", tile["id"]).exists()


def test_a_file_that_goes_away_keeps_its_label_for_its_return(audited):
    before = labels_in("labels.csv")
    for name in "003.png", next(iter(audited)):
        Path("pile", name).rename(name)
    with Client() as client:
        assert client.state()["n_given"] == 9 + 60 - 2
    Path("003.png").rename("pile/back.png")
    with Client() as client:
        assert client.state()["n_given"] == 9 + 60 - 1
    assert labels_in("labels.csv")["back.png"] == before["003.png"]


def test_other_features_are_used_at_once(audited):
    with Client(features="contrast") as client:
        client.state()
    assert "contrast" in load("run").choice_


def test_a_run_that_a_command_wrote_meanwhile_is_not_lost(cli, folder):
    cli("fit", "pile", "--labels", "labels.csv")
    with Client() as client:
        client.state()
        cli("fit", "pile", "--labels", "labels.csv", "--method", "src")
    assert isinstance(load("run"), SparseRepresentationClassifier)
    with Client(features="pixels") as client:
        client.state()
        cli("fit", "pile", "--labels", "labels.csv", "--method", "src", "--seed", 1)
        client("export", folder="sorted")
    assert load("run/model.kept.npz").random_state == 1


def test_an_audit_that_a_command_drew_goes_on_in_the_app(cli, folder):
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    cli("audit", "run", "-n", 20)
    ids = pd.read_csv("audit.csv").id
    pd.DataFrame({"id": ids, "label": ids[:12].map(folder)}).to_csv("audit.csv", index=False)
    with Client() as client:
        state = client.state()
    assert (state["goal"]["stage"], state["goal"]["n_remaining"]) == ("auditing", 20 - 12)
    assert [tile["id"] for tile in state["upcoming"]] == ids[12:].tolist()


def test_a_labels_file_that_was_removed_is_written_again(cli, folder):
    before = Path("labels.csv").read_text()
    with Client(features="pixels") as client:
        client.state()
        Path("labels.csv").unlink()
    assert without_keys("labels.csv") == before


def test_the_guess_of_a_class_that_has_gone_is_not_offered(cli, folder):
    with Client(features="pixels") as client:
        number, _ = client.tiles("surest", name="zero")
        client("rename_class", old="zero", new="nought")
        assert "guess" not in client("list_page", list=number, start=0, size=1)["tiles"][0]


def test_another_pile_with_the_same_names_is_refused_before_any_run_is_written(cli, folder):
    Path("labels.csv").unlink()
    with Client(features="pixels") as client:
        client.state()
        for row in range(5):
            client.label(row, "mine")
    assert not Path("run/model.npz").exists()
    Path("pile").rename("first")
    Path("pile").mkdir()
    for name in folder:
        Image.open(f"first/{name}").rotate(90).save(f"pile/{name}")
    before = Path("labels.csv").read_bytes(), Path("run/ledger.sqlite").read_bytes()
    for run in "run", "fresh":
        with Client(run=run) as client, pytest.raises(InputError, match="another pile"):
            client.state()
    assert (Path("labels.csv").read_bytes(), Path("run/ledger.sqlite").read_bytes()) == before
    assert not Path("fresh/ledger.sqlite").exists()


def test_an_audits_answers_follow_their_rows(cli):
    texts, topics = sentences(80)
    pd.DataFrame({"text": texts[1:]}).to_csv("texts.csv", index=False)
    truth = {str(row): topic for row, topic in enumerate(topics[1:])}
    with Client("texts.csv", features="words") as client:
        client.state()
        for row in range(9):
            client.label(row, truth[str(row)])
        client.audit(truth, 45)
    pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
    with Client("texts.csv") as client:
        assert client.state()["n_given"] == 54
    for file, n_labels in ("labels.csv", 54), ("run/audit.csv", 45):
        assert [topics[int(name)] == label for name, label in labels_in(file).items()] == [True] * n_labels


@pytest.mark.parametrize("is_finished", [True, False])
def test_undo_brings_an_audit_back_even_after_a_restart(cli, folder, is_finished):
    with Client(features="patches") as client:
        if is_finished:
            client.audit(folder, 60)
            client("set_goal", share=0.99)  # which its certificate is no help to
        else:
            for tile in client.draw_audit(60)["upcoming"]:
                client.label(tile["handle"], folder[tile["id"]])
        before, predictions = client.state(), load("run").pool_details_.confidence.tolist()
        client("go_on")
        assert client.state()["goal"]["stage"] == "asking"
    assert load("run").pool_details_.confidence.tolist() != predictions and len(labels_in("labels.csv")) > 9
    with Client() as client:
        client.state()
        assert client("undo")["message"] == "The audit is back."
        assert (client.state()["audit"], client.state()["goal"]["stage"]) == (before["audit"], before["goal"]["stage"])
    assert load("run").pool_details_.confidence.tolist() == predictions and len(labels_in("labels.csv")) == 9
    assert (
        "Certified" in cli("export", "run", "-o", "out", "--certified", status=2 * (not is_finished))
    ) == is_finished


def test_keys_and_undo_outlast_a_restart(cli, folder):
    def keys(state):
        return {one["name"]: one["key"] for one in state["classes"]}

    with Client(features="pixels") as client:
        client.state()
        for row, name in enumerate(["cat", "cow", "crab", "cat"], 20):
            client.label(row, name)
        client.label(20, "crab")
        client("rename_class", old="cow", new="bull")
        before = keys(client.state())
    with Client() as client:
        assert keys(client.state()) == before and before["bull"] == "co"
        client("undo")
        assert client("undo")["tile"]["label"] == "cat" and keys(client.state())["cow"] == "co"


def test_predictions_follow_when_one_class_is_left(cli, folder):
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    with Client() as client:
        client.state()
        for name in "one", "two":
            client("merge_class", old=name)
    assert set(pd.read_csv("run/predictions.csv").label.dropna()) == {"zero"} and not Path("run/model.npz").exists()


@pytest.mark.parametrize("options", ["--class-prior zero=1 --class-prior one=2 --class-prior two=3", "--method src"])
def test_a_refit_here_is_the_one_that_the_command_would_make(cli, folder, digits, options):
    np.save("more.npy", digits.images[digits.y < 3][150:] / 17)
    options = options.split() + ([] if "src" in options else ["--unlabeled", "more.npy", "--features", "pixels"])
    cli("fit", "pile", "--labels", "labels.csv", *options)
    with Client() as client:
        client.state()
        client.label(20, folder["020.png"])
        assert all(tile["handle"] < 150 for tile in client.tiles("alike", handle=0)[1])
    from_app = Path("run/predictions.csv").read_text()
    assert "From 10 labels" in cli("fit", "pile", "--labels", "labels.csv", *options)
    assert Path("run/predictions.csv").read_text() == from_app


def test_ending_an_audit_again_keeps_the_answers_that_came_between(cli, folder):
    with Client(features="pixels") as client:
        tiles = client.draw_audit(60)["upcoming"]
        client.label(tiles[0]["handle"], "slip")
        client("go_on")
        client.state()
        client("undo")
        assert client.state()["goal"]["n_remaining"] == 59
        answers = pd.read_csv("run/audit.csv")
        answers.assign(label=answers.id[:4].map(folder)).to_csv("run/audit.csv", index=False)
        client.state()
        assert client("undo", redo=True)["state"]["goal"]["stage"] == "asking"
    assert len(labels_in("labels.csv")) == 13 and labels_in("labels.csv").items() <= folder.items()
