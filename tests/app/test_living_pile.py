"""DATA changes while the app runs."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from selftaught.base.errors import InputError
from tests.app.client import Client
from tests.made_up import labels_in, sentences

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr("selftaught.app.watcher.MIN_SECONDS", 0.05)
    monkeypatch.setattr("selftaught.app.worker.TICK_SECONDS", 0.05)


def once_taken_in(client, n_samples):
    client.wait_for(lambda state: state.get("n_samples") == n_samples and state["has_features"])
    return client.state()


def test_files_come_go_and_change_and_a_late_label_reaches_only_what_was_shown(folder):
    with Client(features="pixels") as client:
        client.state()
        client("rename_class", old="one", new="uno")
        edited = Image.open("pile/003.png").rotate(90)
        for name in "020.png", "021.png":
            Image.open(f"pile/{name}").rotate(180).save(f"pile/0-new-{name}")
        Path("pile/030.png").unlink()
        edited.save("pile/003.png")
        state = once_taken_in(client, 151)
        assert state["has_model"] and state["n_given"] == 9 and "new" in state["data_news"]["text"]
        assert [(tile["id"], tile["second_look"]) for tile in state["upcoming"][:1]] == [("003.png", "edited")]
        client.label(40, "late")
        for handle in 3, 30:
            with pytest.raises(InputError, match="has changed, or has gone"):
                client.label(handle, "late")
        assert client("keep", handle=state["upcoming"][0]["handle"])["state"]["queues"]["suspect"] == 0
    assert [name for name, label in labels_in("labels.csv").items() if label == "late"] == ["040.png"]
    assert "0-new-020.png" in pd.read_csv("run/predictions.csv").id.tolist()


def test_rows_shift_and_a_table_that_cannot_be_read_changes_nothing():
    texts, topics = sentences(70)
    pd.DataFrame({"text": texts[10:]}).to_csv("texts.csv", index=False)
    with Client("texts.csv", features="words", goal=0.9) as client:
        client.state()
        client("set_goal", share=0.8)
        client.label(0, topics[10])
        Path("texts.csv").write_text("")
        assert client.wait_for(lambda state: state["data_news"])["data_news"]["stage"] == "refused"
        client.label(1, topics[11])
        pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
        assert once_taken_in(client, 70)["goal"]["share"] == 0.8
        client.label(2, topics[12])
    assert labels_in("labels.csv") == {str(row): topics[row] for row in (10, 11, 12)}


def test_samples_that_came_while_the_app_was_closed_are_told_once(folder):
    def news():
        with Client(features="pixels") as client:
            return client.state()["data_news"]

    assert news() is None
    for name in "020.png", "021.png":
        Image.open(f"pile/{name}").rotate(180).save(f"pile/new-{name}")
    assert "since last time: 2 new samples." in news()["text"]
    assert news() is None


@pytest.mark.parametrize(
    ("data", "export"), [("pile", "sorted"), ("a.XLSX", "sorted.xlsx"), ("sorted.csv", "sorted-again.csv")]
)
def test_a_table_is_exported_in_its_own_format_but_not_over_itself(data, export):
    assert Client(data).worker.describe()["export_folder"] == export


def test_an_empty_folder_is_waited_for(folder):
    Path("labels.csv").unlink()
    Path("inbox").mkdir()
    with Client("inbox", features="pixels") as client:
        client.wait_for(lambda state: state["is_empty"])
        Path("inbox/broken.png").write_text("no picture")
        assert client.wait_for(lambda state: state["data_news"])["is_empty"]
        shutil.copy("pile/000.png", "inbox")
        once_taken_in(client, 1)
        shutil.copytree("pile", "inbox", dirs_exist_ok=True)
        assert once_taken_in(client, 150)["upcoming"]


@pytest.mark.parametrize("action", ["take_in", "go_on"])
def test_a_certificate_is_not_given_up_unasked(folder, action):
    with Client(features="pixels") as client:
        client.audit(folder, 60)
        shutil.copy("pile/000.png", "pile/new.png")
        state = client.wait_for(lambda state: state["data_news"])
        assert state["data_news"]["stage"] == "waiting" and state["audit"] and state["n_samples"] == 150
        client("set_goal", share=0.99)
        client(action)
        state = once_taken_in(client, 151)
        assert state["audit"] is None and state["n_given"] == 69
