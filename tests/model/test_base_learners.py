"""Each base learner on planted classes, and what it takes to add one."""

from copy import copy
from typing import NamedTuple

import numpy as np
import pytest

from experiments import tasks
from experiments.fitting import fit_constants
from selftaught import load, save
from selftaught.base import saving
from selftaught.data.samples import ArraySamples
from selftaught.model.base_learners import BASE_LEARNERS, BaseLearner, fit_base_learners
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.model.scorer import typical_length
from selftaught.views.axes import lift
from tests.model.planted import blobs, first_of_each, fitted, moons, propagated
from tests.toy import base_learner as toy

TOY = BaseLearner("tests.toy.base_learner:fit")


def scorers_of(propagation):
    return dict(zip(BASE_LEARNERS, fit_base_learners(propagation, [True] * len(BASE_LEARNERS)), strict=True))


def accuracies(X, y, targets, radius=1.0):
    propagation, nodes = propagated(X, targets, radius)
    placed = propagation.index.own(nodes)
    return {name: np.mean(one.scores(placed).argmax(axis=1) == y) for name, one in scorers_of(propagation).items()}


@pytest.mark.parametrize("name", BASE_LEARNERS)
def test_each_finds_planted_classes_in_the_pool_and_beyond_with_scores_of_about_unit_length(name):
    (X, y), (new, new_y) = blobs(spread=0.22), blobs(spread=0.22, seed=1)  # close enough to be one graph
    propagation, nodes = propagated(X, first_of_each(y, 3))
    scorer, index = scorers_of(propagation)[name], propagation.index
    for placed, truth in (index.own(nodes), y), (index.attach(lift(new, 1.0), n_jobs=1), new_y):
        assert np.mean(scorer.scores(placed).argmax(axis=1) == truth) > 0.97
        assert 0.5 < typical_length(scorer.scores(placed)) < 1.5


def test_the_graphs_learners_follow_a_curve_that_a_line_cannot():
    X, y = moons()
    by_name = accuracies(X, y, first_of_each(y, 3))
    assert {name for name, accuracy in by_name.items() if accuracy > 0.91} == {"poisson", "harmonic", "mbo"}
    assert all(BASE_LEARNERS[name].is_graph_based == (accuracy > 0.91) for name, accuracy in by_name.items())


def test_the_kernel_finds_a_direction_that_the_graph_does_not_show(rng):
    X = rng.standard_normal((600, 20))
    y = (X[:, 0] > 0).astype(int)
    by_name = accuracies(X, y, first_of_each(y, 50), radius=5.0)
    assert by_name["kernel"] > 0.9 and by_name["kernel"] > by_name["poisson"] + 0.1


def test_trees_find_a_rule_among_idle_columns(rng):
    X = rng.standard_normal((1000, 16))
    y = np.where(X[:, 0] > 0, X[:, 1] > 0, 2 * (X[:, 2] > 0))
    targets = np.where(np.arange(1000) < 200, y, -1)
    by_name = accuracies(X, y, targets, radius=4.0)
    assert by_name.pop("trees") > 0.95 and max(by_name.values()) < 0.85
    assert np.mean(fitted(X * rng.lognormal(0, 1, 16), targets, "auto").transduction_ == y) > 0.93


def test_harmonic_speaks_where_each_class_is_a_graph_of_its_own():
    X, y = blobs(spread=0.02)
    assert accuracies(X, y, first_of_each(y, 1))["harmonic"] == 1


def test_harmonic_does_not_halve_a_large_class_to_feed_a_small_one():
    X, y = blobs((500, 50), spread=0.4)
    by_name = accuracies(X, y, first_of_each(y, 5))
    assert by_name["harmonic"] > 0.95 and by_name["harmonic"] > by_name["poisson"] + 0.05


def test_a_clump_that_no_label_reaches_is_marked_and_takes_the_ridges_guess():
    X, y = blobs(spread=0.02)
    X[y == 2] += np.eye(8)[1]  # nearer to the second class
    propagation, nodes = propagated(X, first_of_each(np.where(y < 2, y, -1), 2))
    np.testing.assert_array_equal(propagation.reached[nodes], y < 2)
    np.testing.assert_array_equal(propagation.graph_guesses[nodes], np.minimum(y, 1))


def scores_of(model, X):
    placed = model.pool_.place(ArraySamples(X), 1)
    return model.ensemble_.scores(placed) - model.ensemble_.offsets, placed[0]


def test_a_new_base_learner_gets_an_equal_share_through_fit_quick_refit_and_saving(digits, monkeypatch, tmp_path):
    X, new, more = digits.X[:400], digits.X[400:], np.where(np.arange(400) < 35, digits.y[:400], -1)
    without = fitted(X, digits.few[:400])
    monkeypatch.setitem(BASE_LEARNERS, "toy", TOY)
    model = fitted(X, digits.few[:400])
    assert np.abs(model.predict_proba(new) - without.predict_proba(new)).max() > 0.05

    weights = model.ensemble_.warm_start.weights.learners[0]
    assert weights[-1] / weights.sum() == pytest.approx(1 / len(weights), abs=0.02)

    def assert_toy_has_its_share(targets, start=None):
        space = model.pool_.leading
        propagation = propagate(space.index, NodeLabels(space.nodes[targets >= 0], targets[targets >= 0], 10), start)
        *others, _ = fit_base_learners(propagation, weights > 0)
        scores, placed = scores_of(model, new)
        parts = [one.scores(placed) for one in (*others, toy.fit(propagation))]
        np.testing.assert_allclose(scores, np.tensordot(weights, parts, 1), atol=1e-4)

    assert_toy_has_its_share(digits.few[:400])
    start = model.ensemble_.warm_start.potentials[0].copy()
    model._fit_pool(model.pool_, ArraySamples(X), more, copy(model))
    assert_toy_has_its_share(more, start)
    monkeypatch.undo()

    save(model, tmp_path / "model.npz")  # and it opens without the toy, whose scores are part of the sum
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(new), model.predict_proba(new))


def test_a_new_base_learner_stays_out_of_the_graph_method_unless_it_says_so(digits, monkeypatch):
    without = fitted(digits.X, digits.few, method="graph").pool_details_.probabilities
    for is_graph_based in False, True:
        monkeypatch.setitem(BASE_LEARNERS, "toy", TOY._replace(is_graph_based=is_graph_based))
        probabilities = fitted(digits.X, digits.few, method="graph").pool_details_.probabilities
        assert np.allclose(probabilities, without, atol=1e-4) != is_graph_based


class NearestLabel(NamedTuple):
    points: np.ndarray
    classes: np.ndarray

    def scores(self, placed):
        return np.eye(self.classes.max() + 1)[self.classes[(placed.points @ self.points.T).argmax(axis=1)]]


def fit_nearest_label(propagation):
    return NearestLabel(propagation.index.points[propagation.labels.nodes], propagation.labels.classes)


def test_a_base_learner_need_not_be_linear(digits, monkeypatch, tmp_path):
    targets, settings = first_of_each(digits.y, 7), {"class_prior": np.bincount(digits.y)}
    without = fitted(digits.X, targets, **settings).predict_proba(digits.X)
    monkeypatch.setitem(saving.BY_KEY, "NearestLabel", None)  # so that they are taken out again
    monkeypatch.setitem(saving.BY_TYPE, NearestLabel, None)
    saving.saved("NearestLabel")(NearestLabel)
    monkeypatch.setitem(BASE_LEARNERS, "nearest", BaseLearner(f"{__name__}:fit_nearest_label"))
    model = fitted(digits.X, targets, **settings)
    save(model, tmp_path / "model.npz")
    again = load(tmp_path / "model.npz")
    assert NearestLabel in map(type, saving.saved_parts(again))
    assert np.abs(model.predict_proba(digits.X) - without).max() > 0.05
    np.testing.assert_array_equal(again.predict_proba(digits.X), model.predict_proba(digits.X))


def test_the_constants_can_be_fitted_for_a_new_base_learner(monkeypatch):
    monkeypatch.setitem(BASE_LEARNERS, "toy", TOY)
    assert fit_constants(list(tasks.draws(tasks.embedded("iris"))))["toy"]["labels"] != 0
