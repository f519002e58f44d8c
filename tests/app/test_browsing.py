"""Search, stacks, groups and the map, on planted answers."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from selftaught.app.lists import Lists
from tests.app.client import Client
from tests.made_up import labels_in, sentences

pytestmark = pytest.mark.usefixtures("cli")


def ids(listed):
    return [tile["id"] for tile in listed[1]]


def stacks(tiles):
    return sorted(sorted(int(one["id"]) for one in [tile, *tile["mates"]]) for tile in tiles if tile["mates"])


def test_texts_are_found_by_their_words_and_stacked_only_if_they_read_the_same():
    texts = sentences(90)[0]
    texts[50:53] = (
        "the Snow, rain and fog: call 55501",
        "the snow rain and fog: call 55502!",
        "the snow rain and fog: call 55501",
    )
    texts[53:56] = "the snow rain and fog: never call 55501", texts[7], "50% off (.*) rain"
    pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
    with Client("texts.csv", features="words") as client:
        assert ids(client.tiles("text", words="FOG: call  5550", unstacked=True)) == ["50", "51", "52", "53"]
        assert ids(client.tiles("text", words="(.*)")) == ["55"] and ids(client.tiles("text", words="5"))[0] == "5"
        found = stacks(client.tiles("least_sure")[1])
        assert [7, 54] in found and len(found) == 2
        assert {row for one in found for row in one} <= {7, 54, 50, 51, 52}


def test_a_burst_is_one_tile_and_is_labelled_and_corrected_together(rng):
    images = rng.random((120, 8, 8))
    images[1:4] = images[0] + rng.normal(0, 0.02, (3, 8, 8))
    images[100:] = images[99]
    np.save("pile.npy", images.clip(0, 1))
    with Client("pile.npy", features="pixels") as client:
        tiles = client.tiles("least_sure")[1]
        assert stacks(tiles) == [[0, 1, 2, 3], list(range(99, 111)), list(range(111, 120))]
        assert len(client.tiles("least_sure", unstacked=True)[1]) == 120
        burst = next(tile for tile in tiles if len(tile["mates"]) == 3)
        client.label(burst["mates"][0]["handle"], "odd")
        for name in "slip", "bird":
            assert client.label_tiles([burst], name)["message"] == f"Saved 3 samples as {name}."
        undone = client("undo")["tile"]
        assert len(undone["mates"]) == 2
        client("undo", redo=True)
        with patch.object(Lists, "structure", None):  # as just after a start
            assert client("undo")["tile"]["id"] == undone["id"]
    assert sorted(labels_in("labels.csv").values()) == ["odd", "slip", "slip", "slip"]


def test_outliers_with_a_label_are_listed_until_a_person_has_judged_them(cli, rng):
    images = np.repeat(rng.random((2, 8, 8)), 60, axis=0) + rng.normal(0, 0.05, (120, 8, 8))
    images[[5, 70]] = 0
    np.save("pile.npy", images.clip(0, 1))
    pd.DataFrame({"id": range(120), "label": np.repeat(["a", "b"], 60)}).to_csv("labels.csv", index=False)
    with Client("pile.npy", features="pixels") as client:
        assert {"5", "70"} <= set(ids(client.tiles("outlier")))
        client.label(5, "(junk)")
        client("keep", handle=70)
        assert not {"5", "70"} & set(ids(client.tiles("outlier")))


def test_a_class_with_no_label_is_offered_as_a_group_and_has_its_own_place_on_the_map(folder):
    labels = {name: label for name, label in list(folder.items())[:60] if label != "two"}
    pd.DataFrame(labels.items(), columns=["id", "label"]).to_csv("labels.csv", index=False)
    with Client(features="pixels") as client:
        groups = client.wait_for(lambda state: state.get("groups"))["groups"]
        listed = [ids(client.tiles("group", handle=group["handle"], unstacked=True)) for group in groups]
        assert list(map(len, listed)) == [group["size"] for group in groups]
        assert {folder[name] for name in listed[0]} == {"two"}
        assert sum(folder[name] == "two" for names in listed for name in names) > 30

        drawn = client.wait_for(lambda drawn: "x" in drawn, "pile_map")
        places, truth = np.c_[drawn["x"], drawn["y"]], np.array(list(folder.values()))[drawn["handles"]]
        assert KNeighborsClassifier().fit(places[::2], truth[::2]).score(places[1::2], truth[1::2]) > 0.9
        assert np.array(drawn["doubts"]).tolist().count(-1) == len(labels)
        inside = 2 * places[:, 0] + 4 * places[:, 1] < 25_001
        lassoed = client.tiles("lasso", lasso=[0, 0, 12_500, 0, 0, 6250], unstacked=True)[1]
        assert 0 < inside.sum() < 150
        assert {tile["handle"] for tile in lassoed} ^ set(np.array(drawn["handles"])[inside]) == set()

        client.label(groups[0]["handle"], "two")
        assert not client.tiles("group", handle=groups[0]["handle"])[1]
    kept = next(Path("run").rglob("map.npz")).stat().st_mtime_ns
    with Client() as client:
        client.state()
        assert client.wait_for(lambda again: "x" in again, "pile_map")["x"] == drawn["x"]
    assert next(Path("run").rglob("map.npz")).stat().st_mtime_ns == kept


@pytest.mark.parametrize("n", [1, 2, 5, 13])
def test_a_tiny_pile_has_a_map_too(rng, n):
    np.save("pile.npy", rng.random((n, 4)))
    with Client("pile.npy") as client:
        assert len(client.tiles("least_sure")[1]) == n
        assert len(client.wait_for(lambda drawn: "x" in drawn, "pile_map")["x"]) == n
