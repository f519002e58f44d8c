"""The default network in the loop: when it is fetched, and when it is not."""

import csv
import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from selftaught import FewLabelClassifier, load, read_data, save, suggest
from selftaught.cli import main
from selftaught.data.samples import ArraySamples
from selftaught.views.image_network import PixelRange
from selftaught.views.networks import dinov2, siglip

pytestmark = pytest.mark.usefixtures("remembered_views")
FIT = ("fit", "photos", "--labels", "labels.csv")


@pytest.fixture
def photos(tmp_path, rng):
    """Noise, in which no learned view finds classes, so that a network is worth trying."""
    (tmp_path / "photos").mkdir()
    for row in range(24):
        Image.fromarray(rng.integers(256, size=(240, 300, 3), dtype=np.uint8)).save(tmp_path / f"photos/{row:02}.jpg")
    (tmp_path / "labels.csv").write_text("id,label\n00.jpg,a\n01.jpg,b\n02.jpg,a\n03.jpg,b\n")


@pytest.fixture
def passes(monkeypatch):
    """Grows by one for each image that goes through the network."""
    seen, summarise = [], dinov2.summarise_image
    monkeypatch.setattr(dinov2, "summarise_image", lambda *given: seen.append(1) or summarise(*given))
    return seen


def terminal(monkeypatch, answer):
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    monkeypatch.setattr("selftaught.sorter.consent._is_terminal", lambda: True)


def test_without_consent_one_line_says_what_would_help(cli, photos, hub, capsys):
    assert main(list(FIT)) == 0
    assert capsys.readouterr().err.count("--download") == 1 and not hub.requests
    assert load("run").sample_shape_ == (51, 64, 3)
    assert "Add --download" in cli(*FIT, "--features", "pretrained", status=2)
    assert "all was learned again" in cli(*FIT, "--download") and len(hub.requests) == 1
    assert "Kept the last fit's" in cli(*FIT, "--download") and len(hub.requests) == 1


@pytest.mark.parametrize(("answer", "n_requests"), [("y\n", 1), ("Yes\n", 1), ("\n", 0), ("n\n", 0), ("", 0)])
def test_a_terminal_is_asked_once(cli, photos, hub, monkeypatch, capsys, answer, n_requests):
    terminal(monkeypatch, answer)
    assert main(["suggest", "photos", "-n", "3", "-o", "new.csv"]) == 0
    assert capsys.readouterr().err.count("[y/N]") == 1 and len(hub.requests) == n_requests


def test_a_cached_network_competes_unless_it_is_left_out(cli, photos, hub, passes):
    dinov2.WEIGHTS.fetch(download=True)
    cli(*FIT, "--features", "learned")
    assert not passes
    cli(*FIT, "-o", "earlier")
    assert passes and len(hub.requests) == 1 and not load("earlier").pretrained


def test_a_refit_takes_up_a_network_that_has_come_to_hand(cli, photos, hub, passes):
    cli(*FIT)
    dinov2.WEIGHTS.fetch(download=True)
    assert "a network is new" in cli(*FIT) and passes
    assert "Kept the last fit's" in cli(*FIT)


def label_all_at_random():
    Path("labels.csv").write_text("id,label\n" + "".join(f"{row:02}.jpg,{'abcd'[row % 4]}\n" for row in range(20)))


def fetched(hub):
    return {repository for repository, _ in hub.requests}


@pytest.mark.parametrize(("answers", "network"), [("y\nn\n", dinov2), ("n\ny\n", siglip)])
def test_an_answer_holds_for_one_network(photos, cli, hub, monkeypatch, capsys, answers, network):
    label_all_at_random()
    terminal(monkeypatch, answers)
    assert main(list(FIT)) == 0
    asked = capsys.readouterr().err
    assert asked.count("[y/N]") == 2 and "(815 MB)" in asked and fetched(hub) == {network.WEIGHTS.repository}


def test_a_refit_takes_up_the_reserve_that_a_hard_pile_lacked(cli, photos, hub, capsys):
    label_all_at_random()
    dinov2.WEIGHTS.fetch(download=True)
    assert main(list(FIT)) == 0
    assert "(815 MB). Add --download" in capsys.readouterr().err
    assert "Kept the last fit's" in cli(*FIT) and len(hub.requests) == 1
    assert "a network is new" in cli(*FIT, "--download") and siglip.WEIGHTS.repository in fetched(hub)
    assert "siglip" in [candidate.features for candidate in load("run").pool_.choice.candidates]
    assert "Kept the last fit's" in cli(*FIT, "--download")


def test_a_reserve_in_the_cache_is_not_the_default_network(cli, photos, hub):
    cli(*FIT)
    siglip.WEIGHTS.fetch(download=True)
    assert "Kept the last fit's" in cli(*FIT)


@pytest.mark.parametrize(("features", "network"), [("pretrained", dinov2), ("siglip", siglip)])
def test_a_name_stands_for_one_network_whose_model_can_be_saved(hub, rng, tmp_path, features, network):
    images = rng.random((24, 20, 20, 3))
    model = FewLabelClassifier(features, pretrained=True).fit(images, [*np.arange(20) % 4, *[-1] * 4])
    assert fetched(hub) == {network.WEIGHTS.repository}
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(images), model.predict_proba(images))


def test_twelve_bit_images_are_not_dark_to_the_network(rng):
    images = rng.integers(4096, size=(5, 8, 8)) / 65535
    assert PixelRange.of(ArraySamples(images)).to_unit(images).max() == pytest.approx(1, abs=0.02)


def test_the_whole_loop_runs_the_network_once_for_each_image(cli, photos, hub, passes):
    cli("suggest", "photos", "-n", 3, "-o", "new.csv", "--features", "pretrained", "--download")
    cli(*FIT, "--features", "pretrained")
    cli("suggest", "photos", "--model", "run", "-n", 3)
    cli("predict", "run", "photos")
    cli("encode", "run", "photos")
    assert len(passes) == 24 and np.load("codes.npy").shape == (24, 24)

    Path("one").mkdir()
    shutil.copy("photos/07.jpg", "one")
    cli("encode", "run/model.npz", "one", "-o", "kept.npy")
    shutil.rmtree("run/.selftaught-cache")
    cli("encode", "run", "one", "-o", "alone.npy")
    np.testing.assert_array_equal(np.load("alone.npy"), np.load("kept.npy"))
    np.testing.assert_allclose(np.load("alone.npy")[0], np.load("codes.npy")[7], atol=1e-5)

    model = load("run")
    rows = csv.DictReader(Path("predictions.csv").read_text().splitlines())
    in_python = model.predict(read_data("photos", image_shape=model.sample_shape_).samples)
    assert model.sample_shape_ == (179, 224, 3) and len(in_python) == len(list(rows))


def test_python_leaves_the_network_alone_by_default(hub, passes, rng):
    dinov2.WEIGHTS.fetch(download=True)
    images, y = rng.random((30, 20, 20, 3)), [0, 1, 0, 1, *[-1] * 26]
    FewLabelClassifier().fit(images, y)
    suggest(images, 3)
    with pytest.raises(ValueError, match="pretrained=True"):
        FewLabelClassifier("pretrained").fit(images, y)
    assert not passes
    FewLabelClassifier(pretrained=True).fit(images, y)
    n_passes = len(passes)
    suggest(images, 3, pretrained=True)
    assert 0 < n_passes < len(passes)


def test_opening_a_model_gives_no_consent(cli, hub, rng):
    images = rng.integers(256, size=(12, 20, 20), dtype=np.uint8)
    model = FewLabelClassifier("pretrained", pretrained=True).fit(images, [0, 1, *[-1] * 10])
    np.testing.assert_allclose(model.predict_proba(images / 255), model.predict_proba(images), atol=1e-4)
    save(model, "model.npz")
    np.save("images.npy", images)
    hub.forget()
    with pytest.raises(ValueError, match="not in the local cache.*--download"):
        load("model.npz").predict(images)
    assert "--download" in cli("predict", "model.npz", "images.npy", status=2) and len(hub.requests) == 1
    cli("predict", "model.npz", "images.npy", "--download")
    assert len(hub.requests) == 2


def test_damaged_weights_are_never_used(hub):
    (path,) = dinov2.WEIGHTS.fetch(download=True)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ValueError, match="is damaged at"):
        dinov2.WEIGHTS.fetch(download=False)
    assert dinov2.WEIGHTS.fetch(download=True)[0].read_bytes() == hub.weights.read_bytes()


def test_a_failed_download_names_its_cause(cli, photos, hub, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("Name or service not known")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    assert "Name or service not known" in cli(*FIT, "--features", "pretrained", "--download", status=2)
