"""What the app does with labels, models and audits, without a browser."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selftaught import Sorter, SparseCoder, read_data, save
from selftaught.app.edits import VoidsAudit
from selftaught.app.lists import OutOfDate
from selftaught.base.errors import InputError
from selftaught.sorter.labels.shortcuts import assign_shortcuts
from tests.app.client import Client
from tests.made_up import sentences, without_keys

pytestmark = pytest.mark.usefixtures("cli", "remembered_views")  # the first for its scratch folder


@pytest.fixture
def client(cli, folder):
    with Client(features="pixels") as client:
        client.state()
        yield client


def saved_labels():
    _, labels, ids = read_data("pile", "labels.csv")
    return {name: label for name, label in zip(ids, labels) if label is not None}


def given(state):
    return {one["name"]: one["n_given"] for one in state["classes"]}


def test_from_no_labels_to_a_run_that_the_commands_take(cli, folder):
    Path("labels.csv").unlink()
    with Client() as client:
        for _ in range(21):
            tile = client.state()["upcoming"][0]
            client.label(tile["handle"], folder[tile["id"]])
            assert saved_labels()[tile["id"]] == folder[tile["id"]]
        learner = client.worker.app.learner
        client.wait_for(lambda _: learner.snapshot.index.pool.choice.candidates[0].held_out_accuracy > 0)  # by labels
    from_app = pd.read_csv("run/predictions.csv")
    assert (from_app.label == from_app.id.map(folder)).mean() > 0.95
    assert "Kept the last fit's features and graph" in cli("fit", "pile", "--labels", "labels.csv")
    pd.testing.assert_frame_equal(pd.read_csv("run/predictions.csv"), from_app)


def test_undo_and_redo_reach_the_file_and_spare_edits_made_elsewhere(client, folder):
    before = Path("labels.csv").read_text()
    tiles = client.tiles("surest", unstacked=True)[1]
    client.label_tiles(tiles[:2], "ZERO ")
    assert [saved_labels()[tile["id"]] for tile in tiles[:2]] == ["zero", "zero"]
    client("undo")
    assert without_keys("labels.csv") == before
    client("undo", redo=True)
    edited = Path("labels.csv").read_text().replace(f"{tiles[0]['id']},zero", f"{tiles[0]['id']},one")
    Path("labels.csv").write_text(edited)
    assert client("undo")["message"] == f"Undid the last step: {tiles[1]['id']} has no label now."
    assert [saved_labels().get(tile["id"]) for tile in tiles[:2]] == ["one", None]


def test_edits_to_the_file_are_taken_in_and_its_other_columns_kept(client):
    Path("labels.csv").write_text("who;label;file\nann;cat;pile\\000.png\n;dog;001.png\n")
    assert given(client.state()) == {"cat": 1, "dog": 1}
    client.label(0, "dog")
    client.label(5, "cat")
    assert without_keys("labels.csv") == "who;label;file\nann;dog;pile\\000.png\n;dog;001.png\n;cat;005.png\n"
    assert {tile["guess"] for tile in client.tiles("surest")[1]} == {"cat", "dog"}


def test_a_label_that_is_blanked_in_the_file_is_gone(client):
    Path("labels.csv").write_text("id,label\n000.png,\n001.png,one\n")
    assert given(client.state()) == {"one": 1} and not client.state()["has_model"]


@pytest.mark.filterwarnings("ignore:labels.csv, line 11")
def test_a_broken_file_is_named_and_left_alone_and_no_label_waits_for_it(client):
    good = Path("labels.csv").read_text()
    Path("labels.csv").write_text(f"{good}nowhere.png,one\n")
    assert "'nowhere.png' is not in the data" in client.label(20, "one")["state"]["trouble"]
    assert Path("labels.csv").read_text() == f"{good}nowhere.png,one\n"
    Path("labels.csv").write_text(f"{good}021.png,two\n")
    assert client.state()["trouble"] is None
    assert saved_labels().items() >= {("020.png", "one"), ("021.png", "two")}


@pytest.mark.filterwarnings("ignore:labels.csv")
def test_a_file_that_excel_holds_is_written_once_it_is_free(client, monkeypatch):
    def fail(*_, **__):
        raise PermissionError(13, "Permission denied", "labels.csv")

    with monkeypatch.context() as patch:
        patch.setattr("selftaught.data.labels.editing.replacing", fail)
        state = client.label(20, "kept")["state"]
        assert "kept" in given(state) and "Permission denied" in state["trouble"] and "020.png" not in saved_labels()
    assert client.state()["trouble"] is None and saved_labels()["020.png"] == "kept"


def test_a_change_that_the_ledger_cannot_take_is_not_kept(client):
    with client.worker.app.lock:
        connection = client.worker.app.judgements.ledger._connection
        action = "BEGIN SELECT RAISE(ABORT, 'full'); END"
        connection.execute(f"CREATE TEMP TRIGGER no BEFORE INSERT ON facts WHEN new.subject = 'label' {action}")
        with pytest.raises(OSError, match="cannot be used"):
            client.label(20, "lost")
        connection.execute("DROP TRIGGER no")
    assert "lost" not in given(client.label(21, "one")["state"])
    assert "020.png" not in saved_labels() and saved_labels()["021.png"] == "one"


def test_a_list_keeps_its_guesses_and_confirming_takes_those(client):
    number, tiles = client.tiles("least_sure", name="one")
    confidences = [tile["confidence"] for tile in tiles]
    assert confidences == sorted(confidences) and {tile["guess"] for tile in tiles} == {"one"}
    client.label_tiles(tiles[1:], "two")
    assert tiles[0]["id"] in [tile["id"] for tile in client.tiles("surest", name="two")[1]]
    client("confirm_all", list=number)
    assert [saved_labels()[tile["id"]] for tile in tiles[:2]] == ["one", "two"]


def test_classes_are_renamed_merged_and_deleted(client):
    counts = given(client.state())
    tiles = client.tiles("surest", name="one")[1]
    with pytest.raises(InputError, match="merge them"):
        client("rename_class", old="one", new="TWO")
    with pytest.raises(InputError, match="no class tow"):
        client("merge_class", old="one", into="tow")
    assert given(client("rename_class", old="one", new="Uno")["state"])["Uno"] == counts["one"]
    with pytest.raises(InputError, match="no class one"):
        client.confirm(tiles[:1])
    assert given(client("merge_class", old="two", into="Uno")["state"])["Uno"] == counts["one"] + counts["two"]
    assert set(given(client("merge_class", old="zero")["state"])) == set(saved_labels().values()) == {"Uno"}
    for _ in range(3):
        client("undo")
    assert given(client.state()) == counts


def test_a_wrong_label_is_suspect_until_it_is_kept_even_after_a_restart(cli, folder):
    with Client(features="pixels") as client:
        tiles = client.tiles("surest", unstacked=True)[1]
        client.label(tiles[0]["handle"], next(name for name in ("one", "two") if name != tiles[0]["guess"]))
        client.confirm(tiles[:60])  # as Enter does after a key
        (suspect,) = client.state()["suspects"]
        assert (suspect["id"], suspect["rival"]) == (tiles[0]["id"], folder[tiles[0]["id"]])
        assert client("keep", handle=suspect["handle"])["state"]["queues"]["suspect"] == 0
    with Client() as client:
        assert client.state()["queues"]["suspect"] == 0
        assert client("undo")["state"]["suspects"] == [suspect]


def test_messages_say_what_happened(client):
    tiles = client.tiles("surest", name="one", unstacked=True)[1]
    first = tiles[0]
    assert client.label(first["handle"], None)["message"] == f"Nothing changed: {first['id']} had no label of yours."
    assert client.label(first["handle"], "TWO")["message"] == f"Saved {first['id']} as two."
    assert client.label(first["handle"], "two")["message"].endswith("had the label two already.")
    assert client.label_tiles(tiles[:3], "two")["message"] == "Saved 2 samples as two."
    assert client.confirm(tiles[2:5])["message"].startswith("Confirmed 2 guesses. Left out 1 ")
    assert client("undo")["message"] == "Undid the last step: 2 samples have no label now."
    assert client.label(first["handle"], None)["message"] == f"Took your label from {first['id']}."
    assert client("undo", redo=True)["message"] == "Nothing to redo."


def test_the_history_lists_every_judgement_and_an_audits_answers_once(client, folder):
    for label in "one", "two", None:
        client.label(20, label)
    client("undo")
    drawn = client.draw_audit(20)["upcoming"][0]
    client.label(drawn["handle"], "zero")
    client("go_on")
    tiles = client.tiles("history")[1]
    told = [(one["id"], *map(one["entry"].get, ["source", "before", "after", "is_blind"])) for one in tiles]
    assert told[:5] == [
        (drawn["id"], "app", None, "zero", True),
        ("020.png", "undo", None, "two", False),
        ("020.png", "app", "two", None, False),
        ("020.png", "app", "one", "two", False),
        ("020.png", "app", None, "one", False),
    ]
    assert {entry[:4] for entry in told[5:]} == {(name, "file", None, folder[name]) for name in list(folder)[:9]}


def test_one_tabs_lists_do_not_crowd_out_anothers(client):
    own = client.tiles("surest")[0]
    others = [client("open_list", kind="surest", tab="second")["list"] for _ in range(18)]
    assert client("list_page", list=own, start=0, size=1)["tiles"]
    with pytest.raises(OutOfDate):
        client("list_page", list=others[0], start=0, size=1, tab="second")


def test_an_export_gives_its_warnings_every_time(client):
    Path("sorted").mkdir()
    client("export", folder="sorted")
    Path("sorted/one/stranger.png").touch()
    for _ in range(2):
        assert ["stranger.png" in text for text in client("export", folder="sorted")["exported"]["warnings"]] == [True]


def test_classes_are_named_in_a_line_or_in_several(client):
    state = client("name_classes", text="cat, Zero,dog,")["state"]
    assert list(given(state)) == ["zero", "one", "two", "cat", "dog"]
    client("name_classes", text="bird: it flies, mostly\n\ncat: it purrs")
    assert client.worker.app.judgements.declared.items() >= {("bird", "it flies, mostly"), ("cat", "it purrs")}
    assert list(given(client("undo")["state"])) == ["zero", "one", "two", "cat", "dog"]
    with pytest.raises(InputError, match="repeated"):
        client("name_classes", text="(junk)")


def test_a_guess_is_explained_by_the_mix_that_the_lasso_gives(client, folder):
    tile = client.tiles("surest")[1][0]
    mix = client("sample", handle=tile["handle"], why=True)["why"]["mix"]
    weights = np.array([part["weight"] for part in mix])
    assert 1 < len(mix) < 20 and np.isclose(weights.sum(), 1) and (np.diff(weights) <= 0).all()
    assert {folder[part["id"]] for part in mix} == {tile["guess"]}
    space = client.worker.app.learner.snapshot.index.pool.leading
    own, *parts = space.index.points[space.nodes[[tile["handle"], *(part["handle"] for part in mix)]]]
    mixed = weights @ parts
    assert mixed @ own / np.linalg.norm(mixed) > max(np.array(parts) @ own)
    alike = [one["handle"] for one in client.tiles("alike", handle=tile["handle"])[1]]
    assert alike[0] == tile["handle"] and (np.diff(space.index.points[space.nodes[alike]] @ own) <= 1e-6).all()


def test_a_skipped_sample_is_what_undo_brings_back_and_is_asked_again(client, folder):
    labeled, skipped = client.state()["upcoming"][:2]
    client.label(labeled["handle"], "one")
    assert skipped["id"] not in [tile["id"] for tile in client("skip", handle=skipped["handle"])["state"]["upcoming"]]
    assert client("undo")["tile"]["id"] == skipped["id"] and labeled["id"] in saved_labels()
    client("skip", handle=skipped["handle"])
    client("set_goal", share=1)
    client.confirm([tile for tile in client.tiles("surest", unstacked=True)[1] if tile["id"] != skipped["id"]])
    assert [tile["id"] for tile in client.state()["upcoming"]] == [skipped["id"]]


def test_junk_is_no_class_here_or_for_the_commands(cli, client):
    assert "(junk)" not in given(client.label(20, "(junk)")["state"])
    client("export", folder="sorted")
    assert [path.name for path in Path("sorted-review/(junk)").iterdir()] == ["020.png"]
    assert "in 3 classes" in cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels", "-o", "other")
    assert pd.read_csv("other/predictions.csv").query("label == '(junk)'").id.tolist() == ["020.png"]


def test_an_audit_is_blind_and_cannot_be_cut_short_or_redrawn(client, folder):
    drawn = client.draw_audit(60)["upcoming"]
    assert all(tile["is_blind"] and "guess" not in tile for tile in drawn)
    assert "guess" not in client("sample", handle=drawn[0]["handle"])["tile"]
    assert len(client.tiles("surest", unstacked=True)[1]) == 150 - 9 - 60
    with pytest.raises(InputError, match="every answer"):
        client("skip", handle=drawn[0]["handle"])
    client("go_on")
    assert client.state()["goal"]["stage"] == "asking"
    assert client.draw_audit(60)["upcoming"] == drawn


def test_an_audit_grows_and_a_typo_in_it_can_be_found_and_mended(client, folder):
    typo = client.draw_audit(15)["upcoming"][0]
    client.label(typo["handle"], "typo")
    state = client.audit(folder, 19)
    assert given(state)["typo"] == 1 and "typo" in state["audit"]["counts"]
    assert len(client.tiles("given")[1]) == state["n_given"] == 9 + state["audit"]["n_evaluated"]
    assert [tile["id"] for tile in client.tiles("given", name="typo")[1]] == [typo["id"]]
    client.label(typo["handle"], folder[typo["id"]])
    assert "typo" not in client.state()["audit"]["counts"]
    assert client.audit(folder, 5)["audit"]["n_evaluated"] == state["audit"]["n_evaluated"] + 5


@pytest.mark.filterwarnings("ignore:The predictions have changed")
def test_a_certificate_lasts_through_new_labels_and_a_restart_but_not_a_refit(cli, folder):
    with Client(features="patches") as client:
        result = client.audit(folder, 100)["audit"]
        added = client.tiles("least_sure")[1][0]
        client.label(added["handle"], "other")
    arguments = "evaluate", "run", "pile", "--labels", "run/audit.csv", "--json"
    assert result["certified"] and json.loads(cli(*arguments))["certified"] == result["certified"]

    with Client() as client:
        assert client.state()["audit"]["certified"] == result["certified"]
        assert client("export", folder="sorted", certified=True)["exported"]["n_by_people"] == 110
        assert Path("sorted/other", added["id"]).exists()
        with pytest.raises(VoidsAudit):
            client.label(0, "other")
        assert client.label(0, "other", may_void=True)["state"]["audit"] is None
        assert len(saved_labels()) == 110
        with pytest.raises(InputError, match="not proven"):
            client("export", folder="sorted", certified=True)


@pytest.mark.parametrize("options", ["--features pixels --max-side 6 --exclude 14*", "--method src"])
def test_a_run_of_the_commands_is_resumed_as_it_was_left(cli, folder, options):
    Path("labels.csv").rename("elsewhere.csv")
    cli("fit", "pile", "--labels", "elsewhere.csv", *options.split())
    before = Path("run/model.npz").read_bytes()
    guesses = pd.read_csv("run/predictions.csv").query("status == 'predicted'")
    with Client() as client:
        assert {tile["id"]: tile["guess"] for tile in client.tiles("surest", unstacked=True)[1]} == dict(
            zip(guesses.id, guesses.label)
        )
        assert client.state()["labels_file"] == "elsewhere.csv"
    assert Path("run/model.npz").read_bytes() == before
    with Client() as client:
        client.state()
        client.label(20, "new")
    assert "new" in pd.read_csv("run/predictions.csv").label.tolist()


def test_a_tables_own_labels_and_its_text_column_carry_over(cli):
    texts, topics = sentences(60)
    labels = [topic if row < 9 else None for row, topic in enumerate(topics)]
    pd.DataFrame({"Body": texts, "other": texts[::-1], "label": labels}).to_csv("texts.csv", index=False)
    cli("fit", "texts.csv", "--text-column", "Body")
    with Client("texts.csv") as client:
        state = client.state()
    tile = state["upcoming"][0]
    assert state["n_given"] == 9 and [text for _, text in tile["fields"]] == [texts[tile["handle"]]]


@pytest.mark.parametrize("name", ["", " ", "a\0b", "x" * 201])
def test_a_class_needs_a_readable_name(client, name):
    with pytest.raises(InputError, match="needs a name"):
        client.label(20, name)


def test_keys_follow_the_names_and_stay_put():
    keys = assign_shortcuts(["cat", "cow", "7", "12", "犬"], {})
    assert keys == {"cat": "c", "cow": "co", "7": "7", "12": "12", "犬": "1"}
    assert assign_shortcuts(["cow", "crab"], keys) == keys | {"crab": "cr"}  # and not the key that was the cat's
    assert assign_shortcuts(["apple", "a", "lime"], {}) == {"apple": "ap", "a": "a", "lime": "li"}
    keys = assign_shortcuts([f"class {number}" for number in range(500)], {}).values()
    assert len(set(keys)) == 500 and all(key.islower() and len(set(key)) == len(key) for key in keys)


def test_a_model_file_that_is_no_run_is_kept_once(cli, folder):
    Path("run").mkdir()
    save(SparseCoder(np.eye(2), alpha=1), "run/model.npz")
    for _ in range(2):
        with pytest.warns(UserWarning, match="kept as"):
            Sorter("pile", "run").close()
    assert [file.read_bytes() for file in Path("run").glob("model.kept*")] == [Path("run/model.npz").read_bytes()]
