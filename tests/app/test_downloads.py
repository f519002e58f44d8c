"""Networks come only with the page's consent, and no download holds the app for good."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import huggingface_hub
import numpy as np
import pytest

from selftaught.app.downloads import PageConsent
from selftaught.views.networks import dinov2, siglip
from tests.app.client import Client

pytestmark = pytest.mark.usefixtures("cli", "remembered_views")


@pytest.fixture
def noise(rng):
    np.save("noise.npy", rng.integers(256, size=(40, 32, 32, 3), dtype=np.uint8))
    return "noise.npy"


def at_stage(client, stage):
    def networks(state):
        return [one for one in state["networks"] if one["stage"] == stage and "dinov2" in one["name"]]

    return networks(client.wait_for(networks))[0]


def features(client):
    return {candidate.features for candidate in client.worker.app.learner.snapshot.index.pool.choice.candidates}


def test_nothing_is_downloaded_until_the_page_agrees_which_it_may_do_later(noise, hub):
    with Client(noise) as client:
        name = at_stage(client, "asked")["name"]
        client("consent", network=name, granted=False)
        client.state()
        for handle in range(4):
            client.label(handle, "ab"[handle % 2])
        assert client.state()["has_model"] and not hub.requests and "dinov2" not in features(client)
        client("consent", network=at_stage(client, "offered")["name"], granted=True)
        state = client.wait_for(lambda state: state["pile"] == 2 and state["has_model"] and not state["is_behind"])
        assert "dinov2" in features(client) and name not in [one["name"] for one in state["networks"]]
        assert client.worker.app.learner.model.pool_ is client.worker.app.learner.trainer.pool


def test_a_failed_download_can_be_tried_again(noise, hub, monkeypatch):
    def fail(*_, **__):
        raise ConnectionError("The network is down")

    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.hf_hub_download", fail)
        client = Client(noise).__enter__()
        client("consent", network=at_stage(client, "asked")["name"], granted=True)
        failed = at_stage(client, "failed")
    assert failed["error"].endswith("The network is down")
    client("consent", network=failed["name"], granted=True)
    client.wait_for(lambda state: state["has_features"])
    assert "dinov2" in features(client)
    client.__exit__()


def test_a_stalled_download_shows_how_far_it_came_and_can_be_left(noise, hub, hub_cache, monkeypatch):
    def stall(repository, *_, **__):
        (blobs := hub_cache / f"models--{repository.replace('/', '--')}" / "blobs").mkdir(parents=True)
        (blobs / "first.incomplete").write_bytes(bytes(300_000))
        is_over.wait()
        raise TimeoutError

    is_over = Event()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", stall)
    with Client(noise, consent=PageConsent(download=True)) as client:
        client.wait_for(lambda _: at_stage(client, "fetching")["fetched"] == 0.3)
        client("consent", network=dinov2.WEIGHTS.repository, granted=False)
        assert client.state()["has_features"] and "dinov2" not in features(client)
        assert at_stage(client, "unawaited")["fetched"] == 0.3
        is_over.set()
        at_stage(client, "offered")


def test_the_page_is_asked_once_about_each_network_and_an_answer_is_about_one(hub):
    consent = PageConsent()
    with ThreadPoolExecutor(1) as thread:
        granted = thread.submit(lambda: [consent.grants(one.WEIGHTS) for one in (dinov2, siglip, dinov2, siglip)])
        for network, is_granted in (dinov2, False), (siglip, True):
            while network.WEIGHTS not in consent.stages:
                time.sleep(0.01)
            consent.answer("another network", not is_granted)
            consent.answer(network.WEIGHTS.repository, is_granted)
    assert granted.result() == [False, True, False, True] and not consent.may_download(dinov2.WEIGHTS)
