"""Piles that are too large for one graph, that grow, or that have very many classes. The limits are lowered."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from selftaught import Sorter, load
from selftaught.data.samples import ArraySamples
from selftaught.graphs.poisson import Diffusion
from selftaught.graphs.weights import find_groups
from selftaught.model import outside, pool, selection
from selftaught.model.index import build_index, extend_index
from selftaught.sorter import training
from selftaught.views.axes import lift
from tests.model.planted import blobs

pytestmark = pytest.mark.usefixtures("cli")


@pytest.fixture
def small_graph(monkeypatch):
    monkeypatch.setattr(training, "MAX_GRAPH_SIZE", 300)
    monkeypatch.setattr(selection, "LEARNING_ROWS", 300)
    monkeypatch.setattr(pool, "MIN_TO_GROW", 200)


@pytest.fixture
def n_placed(monkeypatch):
    counts, attach = [], outside._attach
    monkeypatch.setattr(outside, "_attach", lambda *given: counts.append(len(given[-1][0])) or attach(*given))
    return counts


def teach(sorter, y, rows):
    sorter.label({str(row): f"class {y[row]}" for row in rows})


def guesses(sorter):
    return np.array([int(record["label"].removeprefix("class ")) for record in sorter.predictions()])


def pool_of(sorter):
    sorter.learner.update()
    return sorter.learner.trainer.pool


def test_samples_beyond_the_graph_get_what_predict_gives_them(small_graph):
    X, y = blobs((1000, 1000, 1000), 0.35)
    with Sorter(X, "run") as sorter:
        rows = pool_of(sorter).outside.rows
        teach(sorter, y, rows[:15])
        assert np.mean(guesses(sorter) == y) > 0.9 and len(rows) == 2700
    model = load("run")
    gaps = np.abs(model.pool_details_.probabilities[rows] - model.predict_proba(X[rows]))
    assert np.quantile(gaps, 0.9) < 1e-4 and gaps.max() < 0.02  # a rounded point may take another branch of a tree


def test_a_label_beyond_the_graph_is_learned_at_its_own_place(small_graph):
    X, _ = blobs((1000, 1000, 1000), 0.35)
    with Sorter(X, "run", features="raw") as sorter:
        found = pool_of(sorter)
        rows = np.array([found.outside.rows[5], found.rows[3], found.outside.rows[0], found.outside.rows[5]])
        (placed,), (nodes,) = found.locate(sorter.dataset.samples, rows, 1)
    (points,) = found.choice.embed(ArraySamples(X[rows]), 1)
    np.testing.assert_allclose(placed.points, points, atol=1e-4)
    np.testing.assert_array_equal(nodes, (points @ found.leading.index.points.T).argmax(axis=1))


def test_quick_refits_keep_up_beyond_the_graph(small_graph):
    X, y = blobs((1000, 1000, 1000, 1000), 0.15)
    is_hidden = y == 3  # a second clump of class 0, which is first taken for class 1
    X[is_hidden, 1] += 0.8
    y = np.where(is_hidden, 0, y)
    with Sorter(X, "run", features="raw") as sorter:
        pool_of(sorter)
        teach(sorter, y, np.flatnonzero(~is_hidden)[:60])
        before = np.mean(guesses(sorter)[is_hidden] == 0)
        teach(sorter, y, np.flatnonzero(is_hidden)[:10])
        sorter.learner.update()
        after = np.mean(sorter.learner.snapshot.predictions.label[is_hidden] == "class 0")
        assert not sorter.learner._is_full_fit and before < 0.3 and after > 0.95


def test_any_sample_can_be_asked_or_found(small_graph):
    X, _ = blobs((1000, 1000, 1000), 0.2)
    with Sorter(X, "first", features="raw") as sorter:
        beyond = pool_of(sorter).outside.rows
        assert np.isin(list(map(int, sorter.ask(20))), beyond).sum() > 10
    rare = beyond[:: len(beyond) // 8][:8]
    X[rare] = 2 * np.eye(8)[7] + X[rare] / 10
    with Sorter(X, "run", features="raw", find="rare", goal=0.9) as sorter:
        assert not np.isin(rare, pool_of(sorter).rows).any()
        sorter.label({str(rare[0]): "rare"})
        assert set(sorter.similar(str(rare[0]), 7)) == set(sorter.ask(7)) == set(map(str, rare[1:]))


def test_a_run_places_each_sample_once(small_graph, n_placed):
    X, y = blobs((1000, 1000, 1000), 0.2)
    for n_samples, n_new in (2900, 2600), (2900, 0), (3000, 90):
        with Sorter(X[:n_samples], "run", features="raw") as sorter:
            pool_of(sorter)
            teach(sorter, y, range(9))
            assert np.mean(guesses(sorter) == y[:n_samples]) > 0.99
        assert sum(n_placed) == pytest.approx(n_new, abs=10 * (n_samples == 3000))
        n_placed.clear()
    with Sorter(X[:250], "run", ids="now") as sorter:
        guesses(sorter)
    assert not list(Path("run").glob("*/outside-*"))


@pytest.mark.parametrize("change", ["damage", "other features"])
def test_places_that_do_not_fit_the_graph_are_found_again(small_graph, n_placed, change):
    X, y = blobs((500, 500, 500), 0.2)
    with Sorter(X, "run", features="raw") as sorter:
        teach(sorter, y, range(9))
    if change == "damage":
        (file,) = Path("run").glob("*/outside-0.npz")
        file.write_bytes(file.read_bytes()[:-2000])
    n_placed.clear()
    with Sorter(X, "run", features="raw" if change == "damage" else "standardized") as sorter:
        teach(sorter, y, [9])
        assert np.mean(guesses(sorter) == y) > 0.99 and sum(n_placed) > 1100


@pytest.mark.parametrize("kind", ["knn", "sparse"])
def test_new_nodes_are_joined_to_their_neighbours(rng, kind):
    points = lift(rng.standard_normal((400, 5)), 2.0)
    index, old = build_index(points[:350], kind, seed=0, n_jobs=1)
    grown, nodes = extend_index(index, points[np.r_[350:400, 7, 351]], kind, 1)
    np.testing.assert_array_equal(grown.points[np.r_[old, nodes[:50]]], points)
    assert nodes[50:].tolist() == [old[7], nodes[1]] and len(grown.groups) == len(grown.isolation) == 400
    assert not (grown.graph != grown.graph.T).nnz and not (grown.graph[:350, :350] != index.graph).nnz
    nearest = np.argsort(-grown.points[350:] @ grown.points.T, axis=1)[:, 1]
    assert (grown.graph[np.arange(350, 400), nearest] > 0).mean() > (0.99 if kind == "knn" else 0.8)


@pytest.mark.parametrize("offset", [0, 50])
def test_a_grown_graph_spreads_labels_as_it_would_with_new_groups(rng, offset):
    """Far off, the new nodes are a component of their own."""
    X = rng.standard_normal((1040, 5))
    X[1000:] += offset
    index = build_index(lift(X[:1000], 2.0), "knn", seed=0, n_jobs=1)[0]
    grown = extend_index(index, lift(X[1000:], 2.0), "knn", 1)[0]
    labels = np.array([0, 500, 1001, 1030]), np.array([0, 1, 0, 1]), 2
    expected = Diffusion(grown.graph, find_groups(grown.graph)).poisson(*labels)[0]
    np.testing.assert_allclose(grown.diffusion.poisson(*labels)[0], expected, atol=0.02 * np.abs(expected).max())
    assert offset or np.array_equal(grown.groups[:1000], index.groups)


def test_a_graph_grows_by_a_new_class_and_is_built_anew_once_a_sample_has_gone(monkeypatch):
    monkeypatch.setattr(pool, "MIN_TO_GROW", 200)
    X, y = blobs((300, 300, 40), 0.15)
    X, y = (part[np.argsort(y == 2, kind="stable")] for part in (X, y))
    with Sorter(X[:600], "run", features="raw") as sorter:
        teach(sorter, y, range(8))
        first = pool_of(sorter).leading.index.points
    with Sorter(X, "run") as sorter:
        teach(sorter, y, [600])
        np.testing.assert_array_equal(pool_of(sorter).leading.index.points[:600], first)
        np.testing.assert_array_equal(guesses(sorter), y)
    with Sorter(X[:-1], "run") as sorter:
        assert len(pool_of(sorter).leading.index.points) == 639


@pytest.mark.parametrize(("spread", "is_revised"), [(4.5, True), (1.5, False)], ids=["joined", "apart"])
def test_among_many_classes_labels_move_their_clump_and_the_model_stays_small(spread, is_revised):
    X, clumps = make_blobs(4040, 20, centers=101, cluster_std=spread, random_state=0)
    y, is_stray = clumps % 100, clumps == 100
    with Sorter(X.astype(np.float32), "run", features="raw") as sorter:
        teach(sorter, y, [np.flatnonzero(clumps == one)[place] for one in range(100) for place in (0, 1)])
        before = guesses(sorter)
        scorers = [model.scorer for model in sorter.learner.model.ensemble_.models]
        teach(sorter, y, np.flatnonzero(is_stray)[:5])
        sorter.learner.update()
        model = sorter.learner.model
        after = np.array([int(label.removeprefix("class ")) for label in model.transduction_])
        assert [one.scorer is scorer for one, scorer in zip(model.ensemble_.models, scorers)] == [is_revised]
        assert np.mean(before[is_stray] == 0) < 0.1 and np.mean(after[is_stray] == 0) > 0.4
        assert np.mean(after == y) > np.mean(before == y)
        np.testing.assert_allclose(model.pool_details_.probabilities.sum(axis=1), 1)
    model = load("run")
    assert np.mean(model.predict(X[is_stray]) == "class 0") > 0.8  # what is written is a whole fit
    assert Path("run/model.npz").stat().st_size < model.pool_details_.probabilities.nbytes
