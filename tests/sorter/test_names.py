"""Class names as evidence, and search by words, through tiny networks."""

import warnings
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from selftaught import Sorter, load
from selftaught.base.errors import InputError
from selftaught.base.rows import unit_rows
from selftaught.sorter import namer
from selftaught.views import view_type
from tests.app.client import Client
from tests.made_up import WORDS, clusters, sentences
from tests.views.networks.tiny_texts import translated

pytestmark = pytest.mark.usefixtures("cli", "fetched")
TEXTS, TOPICS = sentences(120)
DESCRIBED = {topic: " ".join(words.split()[:4]) for topic, words in WORDS.items()}
WORD_OF = {topic: words.split()[0] for topic, words in WORDS.items()}  # names that the tiny network knows
TRUTH = np.array([WORD_OF[topic] for topic in TOPICS])
NAMES = list(WORD_OF.values())


def guesses(sorter):
    return np.array([record["label"] for record in sorter.predictions()])


@pytest.mark.parametrize(("texts", "network"), [(TEXTS, "minilm"), (list(map(translated, TEXTS)), "multilingual")])
def test_descriptions_alone_sort_a_pile_in_any_language_and_the_model_predicts(fetched, texts, network):
    with Sorter(texts[:90], "run", classes=DESCRIBED, download=True) as sorter:
        records = pd.DataFrame(sorter.predictions())
    assert (records.label == TOPICS[:90]).mean() > 0.9 and set(records.status) == {"predicted"}
    assert not records.suspect.any() and fetched == {network}
    assert (load("run").predict(texts[90:]) == TOPICS[90:]).mean() > 0.9
    with Sorter(texts[:90], "run") as sorter:
        assert (guesses(sorter) == records.label).all()


def test_a_named_class_with_no_label_is_predicted_and_new_names_are_learned():
    with Sorter(TEXTS, "run", classes=NAMES[:2], download=True) as sorter:
        sorter.label({"0": TRUTH[0].upper(), "1": TRUTH[1]})
        assert set(guesses(sorter)) == set(NAMES[:2])
    with Sorter(TEXTS, "run", classes=NAMES) as sorter:
        assert (guesses(sorter) == TRUTH).mean() > 0.9


def test_labels_outvote_names_that_mislead():
    swapped = np.roll(TRUTH, 1)
    with Sorter(TEXTS, "run", classes=NAMES, download=True) as sorter:
        assert (guesses(sorter) == swapped).mean() < 0.1
        sorter.label({str(row): swapped[row] for row in range(6)})
        assert (guesses(sorter) == swapped).mean() > 0.95 and "have 0% of the vote" in sorter.learner.model._summary()


def test_typed_names_count_once_the_network_is_at_hand_and_numbers_never_do(fetched):
    def uses_names(run, names, download):
        with Sorter(TEXTS, run, download=download) as sorter:
            sorter.label({str(row): str(names[row]) for row in range(3)})
            sorter.predictions()
            return "of the vote" in sorter.learner.model._summary()

    with warnings.catch_warnings(action="ignore"):
        assert not uses_names("first", TRUTH, download=False) and not fetched
    assert uses_names("second", TRUTH, download=True) and not uses_names("third", range(3), download=True)


def test_none_of_these_takes_what_fits_no_name():
    classes = {topic: WORDS[topic] for topic in ("weather", "cooking")} | {"Other": ""}
    with Sorter(TEXTS, "run", classes=classes, download=True) as sorter:
        assert (guesses(sorter) == np.where(np.array(TOPICS) == "football", "Other", TOPICS)).mean() > 0.9


def test_the_commands_start_from_words(cli):
    pd.DataFrame({"text": TEXTS}).to_csv("texts.csv", index=False)
    Path("classes.txt").write_bytes(
        "\r\n".join(f"{name}: {text}" for name, text in DESCRIBED.items()).encode("utf-8-sig")
    )
    assert "--download" in cli("fit", "texts.csv", "--classes", "classes.txt", status=2)
    assert "From 0 labels in 3 classes" in cli("fit", "texts.csv", "--classes", "classes.txt", "--download")
    cli("predict", "run", "texts.csv")
    cli("export", "run", "-o", "sorted")
    for file in "run/predictions.csv", "predictions.csv", "sorted/metadata.csv":
        assert (pd.read_csv(file).label == TOPICS).mean() > 0.9
    for arguments in ["onion garlic"], ["--like", "1"]:
        assert {TOPICS[int(one)] for one in cli("search", "run", *arguments, "-n", 8).split()} == {"cooking"}
    cli("audit", "run", "-n", 20)
    table = pd.read_csv("audit.csv")
    table.assign(label=np.array(TOPICS)[table.id]).to_csv("audit.csv", index=False)
    assert "From the labels alone" not in cli("evaluate", "run", "texts.csv", "--labels", "audit.csv")
    while "await" in cli("finish", "run", "--goal", "0.8"):
        table = pd.read_csv("run/labels.csv")
        table.assign(label=np.array(TOPICS)[table.id]).to_csv("run/labels.csv", index=False)
    assert len(table) < 60


def test_a_search_for_one_class_starts_from_its_name():
    rows = [row for row, topic in enumerate(TOPICS) if topic != "cooking" or row < 15]
    with Sorter([TEXTS[row] for row in rows], "run", find="onion", download=True) as sorter:
        assert sum(TOPICS[rows[int(one)]] == "cooking" for one in sorter.ask(5)) >= 4


def test_the_app_has_keys_and_guesses_for_named_classes_and_renames_them():
    pd.DataFrame({"text": TEXTS}).to_csv("texts.csv", index=False)
    Sorter("texts.csv", "run", classes=DESCRIBED, download=True).close()
    with Client("texts.csv") as client:
        state = client.state()
        assert all(one["key"] and one["n_guessed"] > 30 for one in state["classes"]) and state["upcoming"][0]["guess"]
        client("rename_class", old="weather", new="sky")
        assert [one["name"] for one in client.state()["classes"] if one["n_guessed"] > 30] == ["sky", *list(WORDS)[1:]]
        client("undo")
        assert client.state()["classes"][0]["name"] == "weather"


@pytest.mark.parametrize("is_clear", [True, False])
def test_a_slow_network_reads_a_few_images_first_and_the_rest_only_if_in_doubt(
    hub, folder, remembered_views, monkeypatch, is_clear
):
    def extract(_, block):
        n_read.append(len(block))
        pixels = np.asarray(block, np.float32).reshape(len(block), -1)
        rng = np.random.default_rng(int(pixels.sum()) % 1000)
        classes = [np.abs(np.float32(one) - examples).mean(axis=1).argmin() for one in pixels]
        tokens = np.eye(8)[classes] + rng.normal(0, 0.02 if is_clear else 0.5, (len(block), 8))
        return np.float32(np.stack([tokens, tokens], axis=1))

    def word_vectors(phrases, _):
        return unit_rows(np.array([[name in phrase for name in names] + [0] * 4 + [0.1] for phrase in phrases], "f"))

    siglip, names, n_read = view_type("siglip"), ["zero", "one", "two"], []
    monkeypatch.setattr(siglip, "extract", extract)
    monkeypatch.setattr(siglip, "word_vectors", word_vectors)
    monkeypatch.setattr(namer, "N_FIRST", 50)
    monkeypatch.setattr(namer, "QUICK_MILLISECONDS", 1)
    Path("labels.csv").unlink()
    with Sorter("pile", "run", classes=names, features="pixels", download=True) as sorter:
        examples = np.float32(sorter.dataset.samples.read(siglip.unfitted(sorter.dataset.samples).image_size()))
        examples = examples.reshape(150, -1)
        examples = np.stack([examples[np.array(list(folder.values())) == name].mean(axis=0) for name in names])
        assert np.mean(guesses(sorter) == list(folder.values())) > 0.85
    assert sum(n_read) == (50 if is_clear else 150)


def use_made_up_siglip(monkeypatch, extract, rng):
    siglip = view_type("siglip")
    monkeypatch.setattr(siglip, "extract", extract)
    monkeypatch.setattr(siglip, "word_vectors", lambda phrases, _: unit_rows(rng.normal(size=(len(phrases), 8))))
    monkeypatch.setattr("selftaught.sorter.words.Words.is_at_hand", True)
    monkeypatch.setattr("selftaught.sorter.words.Words._fetch", lambda _: False)


@pytest.mark.parametrize("is_clear", [True, False])
def test_typed_names_are_read_only_for_an_unclear_pile_and_the_app_never_waits(
    hub, remembered_views, monkeypatch, rng, is_clear
):
    def extract(_, block):
        has_begun.set()
        assert may_read.wait(60)
        return np.float32(rng.normal(size=(len(block), 2, 8)))

    names, has_begun, may_read = ["rose", "daisy", "tulip"], Event(), Event()
    use_made_up_siglip(monkeypatch, extract, rng)
    kinds = rng.integers(200, size=(3, 8, 8)) * is_clear
    Path("pile").mkdir()
    for row in range(90):
        Image.fromarray(np.uint8(kinds[row % 3] + rng.integers(50, size=(8, 8)))).save(f"pile/{row:02}.png")
    with Client() as client:
        client.state()
        learner = client.worker.app.learner
        assert learner.trainer.pool.choice.candidates[0].modularity < namer.CLEAR_MODULARITY  # from random seeds
        for row in range(14):
            client.label(row, names[row % 3])
            state = client.state()
        assert state["has_model"] and state["upcoming"] and "of the vote" not in learner.model._summary()
        assert not learner.is_choosing and not has_begun.is_set() if is_clear else has_begun.wait(60)
        may_read.set()
        if not is_clear:
            client.wait_for(lambda _: "of the vote" in learner.model._summary())


@pytest.mark.filterwarnings("ignore:Results may be far better")
@pytest.mark.parametrize("n_each", [5, 25])
def test_typed_names_are_not_read_once_every_class_has_many_labels(hub, remembered_views, monkeypatch, rng, n_each):
    def extract(_, block):
        n_read.append(len(block))
        return np.float32(rng.normal(size=(len(block), 2, 8)))

    n_read = []
    use_made_up_siglip(monkeypatch, extract, rng)
    np.save("pile.npy", rng.random((60, 8, 8)))
    with Sorter("pile.npy", "run") as sorter:
        sorter.label({str(row): ("rose", "daisy")[row % 2] for row in range(2 * n_each)})
        sorter.predictions()
    assert bool(n_read) == (n_each == 5)


@pytest.mark.parametrize(
    ("classes", "words"),
    [
        ([], "from 2 to"),
        (["cat"], "none of these"),
        (["cat", " "], "empty"),
        (["cat", "dog", "Cat "], "repeated"),
        (["cat", "other", "none of these"], "repeated"),
        (["cat", "(junk)"], "repeated"),
        (["cat", 3], "must be text"),
        ("cat,dog", "a list"),
        ([f"class {number}" for number in range(1001)], "1,001"),
        (["cat", "d\x1bg"], "printable"),
    ],
)
def test_names_that_cannot_serve_are_refused(classes, words):
    with pytest.raises(InputError, match=words):
        Sorter(TEXTS, "run", classes=classes)


def test_a_kind_that_cannot_use_words_says_so(cli):
    np.save("rows.npy", X := clusters(40)[0])
    assert "Words say nothing of" in cli("fit", "rows.npy", "--classes", "ant,bee", status=2)
    with pytest.warns(UserWarning, match="need labels"):
        sorter = Sorter(X, "other", classes=["ant", "bee"])
    with sorter, pytest.raises(InputError, match="Words say nothing of"):
        assert {record["status"] for record in sorter.predictions()} == {"unlabeled"}
        sorter.search("ants")


def test_one_name_and_none_of_these_split_the_pile():
    with Sorter(TEXTS, "run", classes={"cooking": WORDS["cooking"], "none": ""}, download=True) as sorter:
        assert ((guesses(sorter) == "cooking") == (np.array(TOPICS) == "cooking")).mean() > 0.9


@pytest.mark.parametrize("texts", [TEXTS[:2], TEXTS[:1] * 20, TEXTS[::3]])
def test_a_pile_of_few_or_like_samples_gets_guesses(texts):
    with Sorter(texts, "run", classes=DESCRIBED, download=True) as sorter:
        assert set(guesses(sorter)) <= set(DESCRIBED)
