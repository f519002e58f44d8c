import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants as hub_settings
from hypothesis import HealthCheck, settings
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits

from benchmarks.user import CHROMIUM, QUIET
from selftaught.cli import main
from selftaught.networks import dinov2, runtime
from tests.networks import tiny

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


USUAL_HUB_CACHE = hub_settings.HF_HUB_CACHE
OUTSIDE = re.compile(r"https?://(?!127\.0\.0\.1:)")


@pytest.fixture(autouse=True)
def hub_cache(tmp_path_factory, monkeypatch):
    """An empty cache of networks, here and in child processes, so that no test depends on what was once downloaded."""
    cache = tmp_path_factory.mktemp("hub")
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", str(cache))
    monkeypatch.setenv("HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(runtime, "LOADED", {})
    return cache


@pytest.fixture
def real_networks(monkeypatch):
    if "SELFTAUGHT_DOWNLOAD" not in os.environ:
        pytest.skip("SELFTAUGHT_DOWNLOAD is not set")
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", USUAL_HUB_CACHE)
    monkeypatch.setenv("HF_HUB_CACHE", USUAL_HUB_CACHE)


@pytest.fixture
def hub(hub_cache, tmp_path_factory, monkeypatch):
    """A hub that serves a tiny network in place of the default one, and lists what it is asked for."""
    served, requests = tmp_path_factory.mktemp("served"), []
    monkeypatch.setattr(dinov2, "WEIGHTS", tiny.publish(served, like=dinov2.WEIGHTS))

    def download(repository, name, **_):
        requests.append((repository, name))
        return shutil.copy(served / name, tiny.place_in_cache(hub_cache, dinov2.WEIGHTS, name))

    def forget():
        shutil.rmtree(hub_cache)
        runtime.LOADED.clear()

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return SimpleNamespace(weights=served / "model.safetensors", requests=requests, forget=forget)


@pytest.fixture
def page():
    """A tab in Chromium, which must meet no error and ask nothing of the internet."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")

    def watch(tab):
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("request", lambda request: OUTSIDE.match(request.url) and trouble.append(request.url))

    with sync_playwright() as playwright:
        context, trouble = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_context(), []
        context.on("page", watch)
        yield context.new_page()
        assert not trouble


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def digits():
    """600 images, their classes, and labels for the first three of each class."""
    bunch = load_digits()
    # The file is ordered by writer, so all but the labeled rows are shuffled.
    rows = np.r_[:30, 30 + np.random.default_rng(0).permutation(570)]
    y = bunch.target[rows]
    return SimpleNamespace(images=bunch.images[rows], X=bunch.data[rows], y=y, few=np.where(rows < 30, y, -1))


@pytest.fixture(scope="session")
def real_data():
    if "SELFTAUGHT_DATA" not in os.environ:
        pytest.skip("SELFTAUGHT_DATA is not set")
    return Path(os.environ["SELFTAUGHT_DATA"])


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        code = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture
def folder(tmp_path, digits):
    """`pile/` with 150 zeros, ones and twos, and `labels.csv` for nine. Gives each file's true class."""
    (tmp_path / "pile").mkdir()
    rows = np.flatnonzero(digits.y < 3)[:150]
    truth = {f"{place:03}.png": ["zero", "one", "two"][digits.y[row]] for place, row in enumerate(rows)}
    for name, row in zip(truth, rows):
        Image.fromarray((digits.images[row] * 15).astype(np.uint8)).save(tmp_path / "pile" / name)
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(f"{name},{truth[name]}\n" for name in list(truth)[:9]))
    return truth
