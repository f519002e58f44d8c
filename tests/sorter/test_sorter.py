"""The public door, on every form that data comes in."""

import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from selftaught import FewLabelClassifier, Sorter, load, suggest
from selftaught.base.errors import InputError
from tests.made_up import labels_in, orders, sentences

pytestmark = pytest.mark.usefixtures("cli", "remembered_views")


def forms(folder):
    """Data, and each sample's id and class."""
    paths, (texts, topics), (frame, carriers) = [f"pile/{name}" for name in folder][:60], sentences(60), orders(60)
    digits, numbers = list(folder.values())[:60], list(map(str, range(60)))
    images, tickets = [Image.open(path) for path in paths], [f"T-{row}" for row in range(60)]
    return {
        "folder": ("pile", list(folder), list(folder.values())),
        "paths": (paths[::-1], paths[::-1], digits[::-1]),
        "path objects": (list(map(Path, paths)), paths, digits),
        "PIL": ([image.convert(["RGB", "L", "CMYK"][row % 3]) for row, image in enumerate(images)], numbers, digits),
        "images": (np.array(images), numbers, digits),
        "vectors": (np.array(images).reshape(60, -1).tolist(), numbers, digits),
        "texts": (texts, numbers, topics),
        "shuffled frame": (frame[::-1], numbers[::-1], carriers[::-1]),
        "series": (pd.Series(texts, tickets), tickets, topics),
        "frame": (frame.assign(ID=tickets), tickets, carriers),
        "frame of numbers": (pd.DataFrame(np.array(images).reshape(60, -1)), numbers, digits),
    }


@pytest.mark.parametrize(
    "form",
    [
        "folder",
        "paths",
        "path objects",
        "PIL",
        "images",
        "vectors",
        "texts",
        "series",
        "frame",
        "shuffled frame",
        "frame of numbers",
    ],
)
def test_ask_label_predict_and_export(folder, form):
    data, ids, classes = forms(folder)[form]
    truth = dict(zip(ids, classes))
    with Sorter(data, "run") as sorter:
        assert {record["status"] for record in sorter.predictions()} == {"unlabeled"}
        for _ in range(3):
            sorter.label({name: truth[name] for name in sorter.ask(4)})
        records = pd.DataFrame(sorter.predictions())
        assert records.id.tolist() == ids and (records.label == classes).mean() > 0.85
        assert (records.status == "labeled").sum() == 12 == len(labels_in("run/labels.csv"))
        alike = {name: sorter.similar(name, 5) for name in ids[:20]}
        assert all(len(set(others) - {name}) == 5 for name, others in alike.items())
        assert np.mean([truth[other] == truth[name] for name, others in alike.items() for other in others]) > 0.8
        assert sorter.export("sorted")[:3] == (12, len(ids) - 12, 0)
    written = pd.read_csv("run/predictions.csv", dtype={"id": str, "nearest_labeled": str})
    pd.testing.assert_frame_equal(written, records)
    assert sorted(pd.read_csv("sorted/metadata.csv").label) == sorted(records.label)
    with Sorter(data, "run") as sorter:
        assert sorter.predictions() == records.to_dict("records")


def test_asking_ends_when_every_sample_has_a_label():
    texts, topics = sentences(70)
    with Sorter(texts, "run") as sorter:
        asked = []
        while ids := sorter.ask(45):
            asked += ids
            sorter.label({name: topics[int(name)] for name in ids})
    assert sorted(map(int, asked)) == list(range(70))


def test_labels_are_taken_whole_or_not_at_all():
    with Sorter(sentences(30)[0], "run") as sorter:
        for bad, message in [
            ({"30": "a"}, "No readable sample"),
            ({"1": " "}, "needs a name"),
            ({"1": np.nan}, "name"),
        ]:
            with pytest.raises(InputError, match=message):
                sorter.label({"0": "a"} | bad)
        assert not labels_in("run/labels.csv")
        sorter.label({0: "Cat", "1": "cat ", np.int64(2): 7, "3": "dog"})
        sorter.label({"3": None})
        assert labels_in("run/labels.csv") == {"0": "Cat", "1": "Cat", "2": "7"}
    assert load("run").classes_.tolist() == ["7", "Cat"]
    with pytest.raises(InputError, match="closed"):
        sorter.label({"4": "late"})


def test_the_commands_take_its_run_and_an_audit_holds_its_model(cli, folder):
    with Sorter("pile", "run", labels="labels.csv", features="pixels"):
        pass
    cli("audit", "run", "-n", 20)
    drawn, before = pd.read_csv("audit.csv").id.tolist(), Path("run/predictions.csv").read_text()
    with Sorter("pile", "run") as sorter, pytest.warns(UserWarning, match="model is held"):
        assert sorter.ask(20) == drawn
        sorter.label({name: folder[name] for name in drawn} | {drawn[0]: "odd"})
        assert [one["id"] for one in sorter.predictions() if one["label"] == "odd"] == drawn[:1]
    assert Path("run/predictions.csv").read_text() == before
    guesses = pd.read_csv("run/predictions.csv").set_index("id").label
    assert f"({sum(guesses[name] == folder[name] for name in drawn[1:])} of 20)" in cli(
        "evaluate", "run", "pile", "--labels", "audit.csv"
    )


def test_an_edited_sample_keeps_its_label_and_is_asked_about_until_it_is_confirmed(folder):
    Sorter("pile", "run", labels="labels.csv", features="pixels").close()
    Image.open("pile/003.png").point(lambda value: value + 1).save("pile/003.png")
    with pytest.warns(UserWarning, match="were edited"):
        Sorter("pile", "run").close()
    with Sorter("pile", "run") as sorter:
        record = sorter.predictions()[3]
        assert (record["label"], record["status"], record["suspect"]) == (folder["003.png"], "labeled", True)
        assert sorter.ask(1) == ["003.png"]
        sorter.label({"003.png": folder["003.png"]})
        assert "003.png" not in sorter.ask() and not sorter.predictions()[3]["suspect"]


def test_a_notebook_sees_classes_counts_and_samples_as_text():
    texts, topics = sentences(30)
    with Sorter([f"<b>{text}" for text in texts], "run") as sorter:
        assert "Not sorted yet" in sorter._repr_html_() and not list(Path("run").rglob("features-*"))
        asked = sorter.ask(6)
        assert re.findall(r"<code>(\d+)</code>", sorter._repr_html_()) == asked
        sorter.label({name: f"<i>{topics[int(name)]}" for name in asked})
        page = sorter._repr_html_()
    assert "6 have your label (solid), and 24 the model's" in page and "&lt;i&gt;weather" in page
    assert "<i>" not in page and "&lt;b&gt;" in page and repr(sorter) == "<Sorter of 30 samples: 6 labeled, classes: 3>"


@pytest.mark.parametrize("form", ["paths", "path objects", "PIL"])
def test_the_classifier_sees_pictures_and_not_the_letters_of_their_paths(folder, form):
    data, _, classes = forms(folder)[form]
    data, classes = [*data, data[0]], [*classes, classes[0]]
    rows = suggest(data, 9, random_state=0)
    model = FewLabelClassifier(random_state=0).fit(
        data, [one if row in rows else None for row, one in enumerate(classes)]
    )
    assert (model.transduction_ == classes).mean() > 0.9
    others = [f"pile/{name}" for name in list(folder)[60:]]
    larger = [Image.open(path).resize((24, 24), Image.Resampling.NEAREST) for path in others]
    assert all((model.predict(X) == list(folder.values())[60:]).mean() > 0.8 for X in (others, larger))


def test_paths_that_cannot_serve_are_named(folder):
    Path("pile/broken.png").write_text("no image")
    for name, message in ("pile/none.png", "lead to no file"), ("pile/broken.png", "cannot be read"):
        with pytest.raises(ValueError, match=message), pytest.warns(UserWarning) if "broken" in name else nullcontext():
            FewLabelClassifier().fit(["pile/000.png", "pile/001.png", name], ["a", "b", None])
    texts = ["see the file a.png", "and now b.png", "or else c.png"]
    assert FewLabelClassifier().fit(texts, ["a", "b", None]).sample_kind_ == "text"
