"""A pile that a network is slow to read is shown as it is read."""

import io
from pathlib import Path
from threading import Event, current_thread

import numpy as np
import pytest
from PIL import Image

from selftaught import Sorter, read_data
from selftaught.data.images import catalogue
from selftaught.data.images.decoding import decode, lenient_decoders, size_of_whole_jpeg
from selftaught.model import selection
from selftaught.sorter import training
from selftaught.views.networks import dinov2
from tests.app.client import Client

pytestmark = pytest.mark.usefixtures("cli")
OPTIONS = {"download": True, "features": "dinov2-140"}


@pytest.fixture
def gate(hub, folder, monkeypatch):
    """The network reads the first 20 of the 150 images, and the others once this is set."""
    opened, summarise, seen = Event(), dinov2.summarise_image, []

    def slowly(*given):
        seen.append(current_thread())
        assert len(seen) <= 20 or opened.wait(60)
        if opened.failure:
            raise opened.failure
        return summarise(*given)

    Path("labels.csv").unlink()
    opened.seen, opened.failure = seen, None
    monkeypatch.setattr(dinov2, "summarise_image", slowly)
    monkeypatch.setattr(training, "SLOW_MILLISECONDS", 0)
    monkeypatch.setattr(selection, "STAGES", (0.5,))
    for module in training, selection:
        monkeypatch.setattr(module, "N_FIRST", 20)
    yield opened
    opened.set()


def test_questions_and_guesses_come_first_and_the_end_is_as_without_stages(gate, folder):
    with Sorter("pile", "run", **OPTIONS) as sorter:
        labels = {one: folder[one] for one in sorter.ask(9)}
        sorter.label(labels)
        assert len(sorter.ask(3)) == 3 and sorter.progress().n_remaining is None
        snapshot = sorter.learner.snapshot
        assert sum(guess is not None for guess in snapshot.guesses(np.arange(150))) == 11
        assert not Path("run/model.npz").exists()
        gate.set()
        predictions = sorter.predictions()
        assert len(gate.seen) == 150
    training.SLOW_MILLISECONDS = 10**9
    with Sorter("pile", "other", **OPTIONS) as sorter:
        sorter.ask()
        sorter.label(labels)
        assert [one["label"] for one in sorter.predictions()] == [one["label"] for one in predictions]


def test_no_draw_is_made_until_all_is_seen_and_then_the_goal_is_reached(gate, folder):
    with Sorter("pile", "run", goal=0.9, **OPTIONS) as sorter:
        for _ in range(2):
            sorter.label({one: folder[one] for one in sorter.ask(10)})
        assert sorter.learner.is_partial and not sorter.judgements.drawn_rows and len(sorter.judgements.said) == 20
        gate.set()
        while ids := sorter.ask():
            assert not (sorter.learner.is_partial and sorter.judgements.drawn_rows)
            sorter.label({one: folder[one] for one in ids})
        assert sorter.progress().is_proven


def test_an_error_on_the_way_reaches_the_caller_and_loses_no_label(gate, folder):
    with pytest.raises(OSError, match="unplugged"), Sorter("pile", "run", **OPTIONS) as sorter:
        sorter.label({one: folder[one] for one in sorter.ask(9)})
        gate.failure = OSError("unplugged")
        gate.set()
        sorter.predictions()
    gate.failure = None
    with Sorter("pile", "run", **OPTIONS) as sorter:
        assert sum(one["status"] == "labeled" for one in sorter.predictions()) == 9


def test_a_run_that_a_command_audits_meanwhile_is_shown_as_audited(gate, folder, cli):
    with Sorter("pile", "run", **OPTIONS) as sorter:
        sorter.label({one: folder[one] for one in sorter.ask(9)})
        cli("fit", "pile", "--labels", "run/labels.csv", "--features", "pixels")
        cli("audit", "run", "-n", 5)
        sorter.judgements.catch_up(at_once=True)
        assert len(sorter.ask(5)) == 5 and sorter.learner.is_held and sorter.learner.is_partial
        gate.set()
        assert len(sorter.similar("000.png", 149)) == 149 and sorter.learner.is_held


def test_the_app_shows_only_what_is_seen_and_can_be_left_at_once(gate, folder):
    dinov2.WEIGHTS.fetch(download=True)
    client = Client(features="dinov2-140").__enter__()
    for tile in client.state()["upcoming"]:
        client.label(tile["handle"], folder[tile["id"]])
    state = client.state()
    assert state["is_partial"] and state["has_model"] and state["n_guessed"] == 20 - state["n_given"]
    with pytest.raises(ValueError, match="not ready"):
        client("export", folder="sorted", part="all")
    client.worker.finish()
    gate.set()
    client.worker.app.learner._growth._thread.join()
    assert len(gate.seen) < 150 and not Path("run/model.npz").exists()
    with Client(features="dinov2-140") as client:
        again = client.wait_for(lambda state: state.get("has_model") and not state["is_partial"])
        assert again["n_given"] == state["n_given"] and again["n_guessed"] == 150 - state["n_given"]


def test_many_jpegs_are_skimmed_to_the_same_result(rng, monkeypatch):
    def jpeg(**options):
        buffer = io.BytesIO()
        Image.fromarray(rng.integers(256, size=(40, 60, 3), dtype=np.uint8)).save(buffer, "jpeg", **options)
        return buffer.getvalue()

    sideways = Image.Exif()
    sideways[274] = 6
    Path("photos").mkdir()
    whole = jpeg()
    damaged = [whole[:-300], b"", whole[:-300] + b"\xff\x77" + whole[-298:], whole.replace(b"\x1f\0\0", b"\x1f\0\xff")]
    for number, content in enumerate([*(jpeg() for _ in range(9)), jpeg(exif=sideways), *damaged]):
        Path(f"photos/{number:02}.jpg").write_bytes(content)
    monkeypatch.setattr(catalogue, "N_PREVIEWS", 1)
    found = []
    for limit in 100, 0:
        monkeypatch.setattr(catalogue, "MAX_DECODED_AT_ONCE", limit)
        with pytest.warns(UserWarning) as caught:
            samples, _, ids = read_data("photos")
        found.append((samples.tolist(), list(ids), [str(one.message) for one in caught]))
    assert found[0] == found[1] and len(found[0][1]) == 10


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2, "optimize": True}])
def test_no_jpeg_passes_the_skim_that_cannot_be_decoded(rng, options):
    buffer, n_passed = io.BytesIO(), 0
    Image.fromarray(rng.integers(256, size=(40, 60, 3), dtype=np.uint8)).save(buffer, "jpeg", **options)
    assert size_of_whole_jpeg(buffer.getvalue()) == (40, 60)
    with lenient_decoders:
        for _ in range(300):
            content, start = bytearray(buffer.getvalue()), rng.integers(buffer.tell() - 4)
            content[start : start + 2] = [rng.choice([255, rng.integers(256)]), rng.integers(256)]
            if size := size_of_whole_jpeg(bytes(content)):
                n_passed += 1
                assert decode(bytes(content), (8, 8)).size == size
    assert 30 < n_passed < 270
