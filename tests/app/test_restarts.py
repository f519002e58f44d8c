"""What is kept when files, labels or the run change behind the app's back."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from selftaught import SparseRepresentationClassifier, load
from selftaught.base.errors import InputError
from tests.app.client import Client

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def labels_in(file):
    return pd.read_csv(file).set_index("id").label.dropna().to_dict()


@pytest.fixture
def audited(cli, folder):
    with Client(features="patches") as client:
        assert client.audit(folder, 60)["audit"]["result"]["certified"]
    return labels_in("run/audit.csv")


def test_another_pile_does_not_take_these_labels_but_a_moved_one_does(audited):
    Path("other").mkdir()
    for name in list(audited)[:9]:
        shutil.copy(Path("pile", name), Path("other", f"{len(list(Path('other').iterdir())):03}.png"))
    with Client("other") as client, pytest.raises(InputError, match="another pile"):
        client.state()
    Path("pile").rename("moved")
    with Client("moved") as client:
        assert client.state()["audit"]["stage"] == "done"


def test_the_answers_of_an_audit_that_is_voided_from_outside_become_labels(audited):
    before = labels_in("labels.csv")
    shutil.copy("pile/000.png", "pile/new.png")
    with Client() as client:
        assert client.state()["audit"]["stage"] == "none"
    assert labels_in("labels.csv") == before | audited


def test_a_deleted_class_does_not_come_back_from_an_old_audit(cli, folder):
    with Client(features="patches") as client:
        client.audit(dict.fromkeys(folder, "typo"), 5)
        client("rename_class", old="typo", new=None, may_void=True)
        client("label", row=20, label=folder["020.png"])
        state = client.audit(folder, 60)
    assert {one["name"] for one in state["classes"]} == {"zero", "one", "two"}
    assert state["audit"]["result"]["certified"]


def test_a_correction_after_the_audit_reaches_the_export_command(cli, folder, audited):
    with Client() as client:
        tile = client.tiles("surest")[1][0]
        client("label", row=tile["row"], label="odd")
    cli("export", "run", "-o", "sorted", "--certified")
    assert Path("sorted/odd", tile["id"]).exists()


def test_a_labelled_file_may_be_deleted(audited):
    before = Path("labels.csv").read_text()
    for name in "003.png", next(iter(audited)):
        Path("pile", name).unlink()
    with Client() as client:
        assert client.state()["n_given"] == 9 + 60 - 2
    assert Path("labels.kept.csv").read_text() == before


def test_other_features_are_used_at_once(audited):
    with Client(features="contrast") as client:
        client.state()
    assert "contrast" in load("run").choice_


def test_a_run_that_a_command_wrote_meanwhile_is_not_lost(cli, audited):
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
        audit = client.state()["audit"]
    assert (audit["n_done"], audit["n_drawn"]) == (12, 20)


def test_a_labels_file_that_was_removed_is_written_again(cli, folder):
    before = Path("labels.csv").read_text()
    with Client(features="pixels") as client:
        client.state()
        Path("labels.csv").unlink()
    assert Path("labels.csv").read_text() == before


def test_the_guess_of_a_class_that_has_gone_is_not_offered(cli, folder):
    with Client(features="pixels") as client:
        number, _ = client.tiles("surest", name="zero")
        client("rename_class", old="zero", new="nought")
        assert "guess" not in client("list_page", list=number, start=0, size=1)["tiles"][0]
