import gc
import os
import re
import shutil
import tempfile
from copy import deepcopy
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
from selftaught.base.fingerprint import fingerprint
from selftaught.base.images import size_within
from selftaught.cli import main
from selftaught.views import view_type
from selftaught.views.networks import dinov2, minilm, multilingual, runtime, siglip
from selftaught.views.shapes import LEARNING_SIDE
from tests.views.networks import tiny, tiny_siglip, tiny_texts

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


USUAL_HUB_CACHE = hub_settings.HF_HUB_CACHE
OUTSIDE = re.compile(r"https?://(?!127\.0\.0\.1:)")
FITTED_VIEWS = {}


def pytest_configure():
    # Idle threads sleep, since the workers share the cores. It takes effect in the processes that are yet to start.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that was imported


@pytest.fixture(scope="session")
def hub_caches(tmp_path_factory):
    """Apart from the tests' own folders, since pytest lists all of those to number the next."""
    return tmp_path_factory.mktemp("hubs")


@pytest.fixture(autouse=True)
def hub_cache(hub_caches, monkeypatch):
    """An empty cache of networks, here and in child processes, so that no test depends on what was once downloaded."""
    cache = Path(tempfile.mkdtemp(dir=hub_caches))
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", str(cache))
    monkeypatch.setenv("HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(runtime, "LOADED", {})
    return cache


@pytest.fixture
def real_networks(monkeypatch):
    """SigLIP is too large to be fetched because a pile happens to be hard. Only a `release` test may name it."""
    monkeypatch.setattr(view_type("siglip"), "suits", classmethod(lambda *_: False))
    if "SELFTAUGHT_DOWNLOAD" not in os.environ:
        pytest.skip("SELFTAUGHT_DOWNLOAD is not set")
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", USUAL_HUB_CACHE)
    monkeypatch.setenv("HF_HUB_CACHE", USUAL_HUB_CACHE)


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """For each network of images, a folder with a tiny one of its build, and that one's description."""
    folders = {module: tmp_path_factory.mktemp("served") for module in (dinov2, siglip)}
    makers = {dinov2: tiny, siglip: tiny_siglip}
    return {module: (folder, makers[module].publish(folder, module.WEIGHTS)) for module, folder in folders.items()}


@pytest.fixture
def hub(hub_cache, served, monkeypatch):
    """A hub that serves tiny networks in place of those for images, and lists what it is asked for."""
    requests, by_repository = [], {spec.repository: (folder, spec) for folder, spec in served.values()}
    for module, (_, spec) in served.items():
        monkeypatch.setattr(module, "WEIGHTS", spec)

    def download(repository, name, **_):
        requests.append((repository, name))
        folder, spec = by_repository[repository]
        return shutil.copy(folder / name, tiny.place_in_cache(hub_cache, spec, name))

    def forget():
        shutil.rmtree(hub_cache)
        runtime.LOADED.clear()

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return SimpleNamespace(weights=served[dinov2][0] / "model.safetensors", requests=requests, forget=forget)


@pytest.fixture
def fetched(hub_cache, tmp_path_factory, monkeypatch):
    """A hub serves a tiny network for each language. This gathers the names of those that it is asked for."""
    modules = {"minilm": minilm, "multilingual": multilingual}
    served, names = tmp_path_factory.mktemp("served"), set()
    for module in modules.values():
        monkeypatch.setattr(module, "WEIGHTS", tiny_texts.publish(served, like=module.WEIGHTS))
    monkeypatch.setattr(minilm, "_open", multilingual.open_reader)

    def download(repository, file, **_):
        (name,) = (name for name, module in modules.items() if module.WEIGHTS.repository == repository)
        names.add(name)
        return shutil.copy(served / file, tiny.place_in_cache(hub_cache, modules[name].WEIGHTS, file))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return names


@pytest.fixture
def remembered_views(monkeypatch):
    """The costly views of images are learned once for the same pixels and settings, and copied after that.

    Not for a test that compares two fits, or counts them.
    """

    def remembering(fit):
        def fit_once(kind, samples, seed, n_jobs):
            pixels = np.asarray(samples.read(size_within(samples.shape, 1, LEARNING_SIDE)))
            key = kind, samples.shape, fingerprint(pixels), seed, n_jobs
            if key not in FITTED_VIEWS:
                FITTED_VIEWS[key] = fit(samples, seed, n_jobs)
            return deepcopy(FITTED_VIEWS[key])

        return classmethod(fit_once)

    for kind in map(view_type, ("patches", "texture", "gradients")):
        monkeypatch.setattr(kind, "fit", remembering(kind.fit))


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while Playwright runs, so does its event loop, and `asyncio.run` cannot."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(chromium):
    """A tab in a fresh profile, which must meet no error and ask nothing of the internet."""

    def watch(tab):
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("request", lambda request: OUTSIDE.match(request.url) and trouble.append(request.url))

    trouble = []
    with chromium.new_context() as context:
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
