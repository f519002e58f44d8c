"""On a real cluster of two worker processes."""

import os
import sys
from functools import partial
from pathlib import Path
from threading import current_thread

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import normalize

import selftaught as st
from selftaught.data import cluster as handing_over
from selftaught.sorter import training
from selftaught.views.networks import dinov2
from tests.model.planted import blobs
from tests.sorter.table import TEXTS, TOPICS
from tests.storage.models import FRAME, LABELS, SOUNDS

pytestmark = pytest.mark.release
dask, da, distributed = map(pytest.importorskip, ["dask", "dask.array", "distributed"])
Client, LocalCluster = distributed.Client, distributed.LocalCluster


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_codes_are_lazy_and_equal_the_local_ones(client, digits):
    X, D = normalize(digits.X), normalize(digits.X[:40])
    codes = st.sparse_encode(da.from_array(X, chunks=(250, 20)), D, alpha=0.05, init=np.ones((600, 40)))
    assert isinstance(codes, da.Array)
    np.testing.assert_allclose(codes.compute(), st.sparse_encode(X, D, alpha=0.05), atol=1e-10)


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize(("level", "options"), [("alpha", {}), ("epsilon", {}), ("epsilon", {"algorithm": "omp"})])
def test_masks_and_levels_follow_their_rows(client, rng, lazy, level, options):
    X, D, mask = rng.standard_normal((90, 12)), rng.standard_normal((40, 12)), rng.random((90, 12)) < 0.6
    X[~mask] = np.nan
    given = {"mask": mask, level: rng.uniform(0.2, 1, 90)}
    expected = st.sparse_encode(X, D, **given, **options)
    if lazy:
        given = {name: da.from_array(rows, chunks=7) for name, rows in given.items()}
    codes = st.sparse_encode(da.from_array(X, chunks=(40, 5)), D, **given, **options)
    np.testing.assert_allclose(codes.compute(), expected, atol=1e-7)


def test_blocks_may_be_sparse(client, digits):
    X, D = normalize(digits.X), normalize(digits.X[:40])
    blocks = da.from_array(X, chunks=(250, -1)).map_blocks(sparse.csr_array)
    np.testing.assert_allclose(
        st.sparse_encode(blocks, D, alpha=0.05).compute(), st.sparse_encode(X, D, alpha=0.05), atol=1e-10
    )
    learner = st.DictionaryLearner(8, max_steps=3, random_state=0)
    expected = learner.fit(da.from_array(X, chunks=(250, -1))).components_
    np.testing.assert_array_equal(learner.fit(blocks).components_, expected)


def test_workers_learn_non_negative_atoms_from_a_start_and_through_a_mask(client, digits, rng):
    images, mask = digits.images / 60, rng.random(digits.images.shape) < 0.7
    holed = np.where(mask, images, np.nan)
    lazy = da.from_array(holed, chunks=(170, 4, 8))
    local = st.DictionaryLearner(20, 0.02, positive_dict=True, dict_init=digits.X[:20], max_steps=40, random_state=0)
    remote = clone(local).fit(lazy, mask=mask)
    codes = remote.transform(lazy, mask=mask).compute()
    np.testing.assert_allclose(codes, remote.transform(holed, mask=mask), atol=1e-10)
    errors = [
        np.linalg.norm(learner.inverse_transform(Z).reshape(images.shape) - images)
        for learner, Z in ((remote, codes), (local, local.fit_transform(holed, mask=mask)))
    ]
    assert remote.components_.min() == 0 and errors[0] < 1.03 * errors[1]


@pytest.mark.parametrize(
    "model",
    [
        st.SESM(8, max_steps=100),
        st.Stack([st.RBM(8, max_steps=20), st.DictionaryLearner(4, max_steps=2)]),
        st.LocalContrast(),
        st.PatchFeatures(st.DictionaryLearner(8, max_steps=5), patch_size=4),
        st.DictionaryLearner(8, normalize="samples", max_steps=2),
    ],
)
def test_every_transformer_fits_and_transforms_lazily(client, digits, model):
    X = da.from_array(digits.images, chunks=(250, 4, 8))
    features = model.fit(X).transform(X)
    assert isinstance(features, da.Array)
    np.testing.assert_allclose(features.compute(), model.transform(digits.images), atol=1e-10)


def test_a_dictionary_learned_on_workers_is_as_good(client, digits):
    def objective(learner):
        Z = learner.transform(X)
        return 0.5 * ((X - Z @ learner.components_) ** 2).sum() + 0.1 * np.abs(Z).sum()

    X = normalize(digits.X)
    local, remote = (
        st.DictionaryLearner(30, random_state=0).fit(data) for data in (X, da.from_array(X, chunks=(170, -1)))
    )
    assert objective(remote) < 1.01 * objective(local)


def test_commands_take_a_scheduler(client, cli, digits):
    np.save("X.npy", digits.images)
    np.save("y.npy", digits.few)
    remote = ("--scheduler", client.scheduler.address)
    for place, options in ("here", ()), ("there", remote):
        cli("fit", "X.npy", "--labels", "y.npy", "--features", "contrast", "-o", place, *options)
        cli("predict", place, "X.npy", "-o", f"{place}.csv", *options)
    assert Path("here.csv").read_text() == Path("there.csv").read_text()
    cli("learn", "X.npy", "--components", 8, "--epochs", 2, *remote)
    cli("encode", "encoder.npz", "X.npy", *remote)
    np.testing.assert_allclose(np.load("codes.npy"), st.load("encoder.npz").transform(digits.images), atol=1e-10)


def test_the_default_network_runs_on_workers(hub, cli, folder, monkeypatch):
    """Workers in this process, so that they see the stand-in for the hub."""
    threads, summarise = [], dinov2.summarise_image
    monkeypatch.setattr(
        dinov2, "summarise_image", lambda *given: threads.append(current_thread().name) or summarise(*given)
    )
    with LocalCluster(processes=False, n_workers=1, dashboard_address=None) as cluster:
        remote = "--scheduler", cluster.scheduler_address, "--download"
        cli("fit", "pile", "--labels", "labels.csv", "--features", "dinov2-140", *remote)
    assert (
        sum("Dask" in name for name in threads) == 150
        and len(Path("run/predictions.csv").read_text().splitlines()) == 151
    )


def test_a_worker_that_dies_midway_changes_nothing(client, digits, tmp_path):
    def die_once(marker, block, block_id=None):
        if block_id[0] == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    X = da.from_array(normalize(digits.X), chunks=(100, -1))
    deadly = X.map_blocks(partial(die_once, tmp_path / "died"), meta=np.empty((0, 0)))
    learner = st.DictionaryLearner(10, max_steps=4, random_state=0)
    survived = learner.fit(deadly).components_
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(survived, learner.fit(X).components_)


def sorted_with(scheduler, data, labels, folder):
    with st.Sorter(data, folder, scheduler=scheduler) as sorter:
        sorter.label(dict(zip(sorter.dataset.ids, labels)))
        return sorter.predictions()


@pytest.mark.parametrize("kind", ["texts", "sounds", "table", "vectors"])
def test_a_sorter_has_workers_compute_features_and_place_samples(client, tmp_path, monkeypatch, kind):
    X, y = blobs((300, 300, 300), 0.3)
    piles = {"texts": (list(TEXTS), TOPICS[:6]), "sounds": (SOUNDS, LABELS[:9]), "vectors": (X, map(str, y[:12]))}
    piles["table"] = FRAME, LABELS[:9]
    data, labels = piles[kind][0], list(piles[kind][1])
    monkeypatch.setattr(training, "MAX_GRAPH_SIZE", 200 if kind == "vectors" else 15)
    with distributed.get_task_stream(client) as tasks:
        remote = sorted_with(client.scheduler.address, data, labels, tmp_path / "there")
    assert remote == sorted_with(None, data, labels, tmp_path / "here") and len(tasks.data) > 4


def test_streamed_work_outlives_a_worker(client, tmp_path):
    def square(marker, number):
        if number == 9 and not marker.exists():
            marker.touch()
            os._exit(1)
        return number**2

    results = handing_over.Cluster(client, "").map(partial(square, tmp_path / "died"), range(20))
    assert list(results) == [number**2 for number in range(20)] and (tmp_path / "died").exists()


def test_without_the_extra_the_option_says_what_to_install(cli, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'dask' extra" in cli("learn", "pile", "--scheduler", "tcp://127.0.0.1:1", status=2)


def test_suggestions_from_a_dask_array(client, digits):
    X, model = da.from_array(digits.X, chunks=(250, -1)), st.FewLabelClassifier("raw").fit(digits.X, digits.few)
    for options in {}, {"model": model, "y": digits.few}:
        remote, local = (st.suggest(data, 5, random_state=0, **options) for data in (X, digits.X))
        np.testing.assert_array_equal(remote, local)


@pytest.mark.parametrize(
    ("model", "method"), [(st.RBM(4, max_steps=5), "free_energy"), (st.SESM(4, max_steps=5), "energy")]
)
def test_a_lazy_result_does_not_follow_a_later_fit(digits, model, method):
    X = digits.X[:50] / 16
    model.fit(X)
    calls = [(model.transform, X), (getattr(model, method), X), (model.inverse_transform, X[:, :4])]
    results = [(call(da.from_array(given)), call(given)) for call, given in calls]
    model.partial_fit(1 - X).fit(1 - X)
    for lazy, expected in results:
        np.testing.assert_allclose(lazy.compute(scheduler="sync"), expected)


@pytest.mark.parametrize(("part", "message"), [("workers", "has had no workers"), ("scheduler", "is lost")])
def test_a_lost_cluster_gets_one_line(cli, digits, monkeypatch, part, message):
    def lose(own, values):
        if part == "workers":
            cluster.sync(cluster.workers[0].close)
        else:
            cluster.close()
        return as_dask(own, values)

    np.save("X.npy", digits.X)
    as_dask = handing_over.Cluster.array
    monkeypatch.setattr(handing_over.Cluster, "array", lose)
    monkeypatch.setattr(handing_over, "SECONDS_TO_CONNECT", 1)
    with (
        LocalCluster(processes=False, protocol="tcp", host="127.0.0.1", n_workers=1, dashboard_address=None) as cluster,
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
    ):
        said = cli("learn", "X.npy", "--scheduler", cluster.scheduler_address, status=2)
    assert message in said.splitlines()[-1] and "Traceback" not in said
