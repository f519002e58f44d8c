"""The ensemble's weights, its prior, and its quick refit."""

from copy import copy

import numpy as np
import pytest

from selftaught.data.samples import ArraySamples
from selftaught.model import training
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.model.meta_features import measure_meta_features
from selftaught.model.weighting import space_terms, weigh
from tests.model.planted import blobs, first_of_each, fitted, moons, propagated


def weights_of(*propagations):
    return weigh([space_terms({}, measure_meta_features(one, False), one.labels.counts) for one in propagations])


def share_of(name, weights):
    return weights.learners[0, list(BASE_LEARNERS).index(name)] / weights.learners[0].sum()


@pytest.fixture(scope="module")
def clear_and_noise():
    """The same labels in a space that shows their classes, and in one that does not."""
    X, y = blobs(spread=0.2)
    noise = np.random.default_rng(0).standard_normal(X.shape)
    return [propagated(points, first_of_each(y, 5))[0] for points in (X, noise)]


def test_meta_features_tell_classes_from_noise(clear_and_noise):
    clear, noise = (measure_meta_features(one, False) for one in clear_and_noise)
    for name in "graph_modularity", "ridge_modularity", "agreement", "smoothed_fit", "plain_fit", "held_out_accuracy":
        assert getattr(clear, name) > 0.9 and getattr(noise, name) < 0.8, name
    assert clear.stranded < 0.05 and noise.stranded > 0.2


def test_labels_on_the_border_are_not_typical(rng):
    X = rng.standard_normal((600, 4))
    y, choices = (X[:, 0] > 0).astype(int), (np.arange(60), np.argsort(np.abs(X[:, 0]))[:60])
    labeled = [propagated(X, np.where(np.isin(np.arange(600), rows), y, -1), 2.0)[0] for rows in choices]
    at_random, on_the_border = (measure_meta_features(one, False).typicality for one in labeled)
    assert 0.8 < at_random < 1.2 and on_the_border < 0.6


def test_a_space_of_noise_gets_little_weight(clear_and_noise):
    both = weights_of(*clear_and_noise)
    assert both.spaces[0] > 0.9 and both.spaces.sum() == pytest.approx(1)


@pytest.mark.parametrize(("spread", "allowed"), [(0.2, 0.02), (0.5, 0.08), (0.8, 0.08), (5.0, 0.15)])
def test_confidence_follows_accuracy_from_clear_classes_to_noise(spread, allowed):
    gaps = []
    for seed in range(4):
        X, y = blobs(spread=spread, seed=seed)
        model, is_open = fitted(X, targets := first_of_each(y, 10)), targets < 0
        gaps.append(np.mean(model.pool_details_.confidence[is_open] - (model.transduction_ == y)[is_open]))
    assert abs(np.mean(gaps)) < allowed


def test_a_spotless_graph_hands_most_weight_to_its_borders(monkeypatch):
    def share(spread):
        X, y = blobs(spread=spread)
        return share_of("mbo", weights_of(propagated(X, first_of_each(y, 3))[0]))

    spotless, spotted = share(0.05), share(0.3)
    monkeypatch.setattr("selftaught.model.weighting.MBO_SHARE", 0)
    assert spotless > 0.7 > share(0.05) and spotted == share(0.3)


def test_a_spotless_graph_gets_no_more_weight_where_the_labels_own_model_disagrees(monkeypatch):
    X, y = blobs(spread=0.05)
    propagation = propagated(X, first_of_each(y, 3))[0]
    meta = measure_meta_features(propagation, False)._replace(agreement=0.6)
    terms = [space_terms({}, meta, propagation.labels.counts)]
    share = share_of("mbo", weigh(terms))
    monkeypatch.setattr("selftaught.model.weighting.MBO_SHARE", 0)
    assert meta.graph_modularity > 0.99 and share == share_of("mbo", weigh(terms))


def test_weight_goes_to_the_graph_where_it_helps_and_else_to_the_labels_alone(rng):
    noise = rng.standard_normal((400, 20)) / 5
    curved, straight = (
        weights_of(propagated(X, first_of_each(y, 60))[0]) for X, y in (moons(), (noise, (noise[:, 0] > 0).astype(int)))
    )
    assert share_of("harmonic", curved) > share_of("kernel", curved)
    assert share_of("kernel", straight) > 2 * share_of("harmonic", straight)
    assert share_of("kernel", straight) > 2 * share_of("kernel", curved)


def test_the_one_wrong_label_is_the_one_suspect():
    X, y = blobs(spread=0.15)
    targets = first_of_each(y, 6)
    wrong = np.flatnonzero(targets == 0)[0]
    targets[wrong] = 1
    assert np.flatnonzero(fitted(X, targets).suspect_).tolist() == [wrong]


def test_a_prior_sets_the_mean_probabilities_and_mends_uneven_classes():
    X, y = blobs((540, 60), spread=0.45)
    plain, told = (fitted(X, first_of_each(y, 3), class_prior=prior) for prior in (None, [9, 1]))
    assert plain.pool_details_.probabilities[:, 1].mean() > 0.2
    np.testing.assert_allclose(told.pool_details_.probabilities.mean(axis=0), [0.9, 0.1], atol=0.002)
    assert np.mean(told.transduction_ == y) > np.mean(plain.transduction_ == y) + 0.05


def test_under_a_prior_timid_scores_still_predict_the_small_class(rng):
    X, y = rng.standard_normal((500, 20)), np.arange(500) % 2
    plain, told = (fitted(X, first_of_each(y, 2), class_prior=prior) for prior in (None, [9, 1]))
    assert np.mean(told.pool_details_.label == 1) > 0.03  # offsets alone give it 1%
    assert told.ensemble_.smoothing > plain.ensemble_.smoothing


@pytest.mark.parametrize("rows", [np.arange(36), np.arange(2, 34)], ids=["added", "also removed"])
def test_a_quick_refit_is_a_full_one_with_the_old_weights(digits, rows, monkeypatch):
    targets = np.where(np.isin(np.arange(600), rows), digits.y, -1)
    quick, full = fitted(digits.X, digits.few), fitted(digits.X, targets)
    before, weights = quick.pool_details_.probabilities, quick.ensemble_.warm_start.weights
    quick._fit_pool(quick.pool_, ArraySamples(digits.X), targets, copy(quick))
    assert quick.ensemble_.warm_start.weights is weights
    assert np.mean(quick.transduction_ == full.transduction_) > 0.98

    monkeypatch.setattr(training, "weigh", lambda *_, **__: weights)
    monkeypatch.setattr(training, "calibrate", lambda *_: weights)
    cold = fitted(digits.X, targets).pool_details_.probabilities
    assert np.abs(quick.pool_details_.probabilities - cold).mean() < np.abs(before - cold).mean() / 10
    np.testing.assert_array_equal(quick.pool_details_.nearest_labeled, full.pool_details_.nearest_labeled)
    np.testing.assert_allclose(quick.pool_details_.novelty, full.pool_details_.novelty, atol=1e-5)


def test_a_new_class_needs_a_full_refit():
    X, y = blobs()
    model = fitted(X, first_of_each(np.where(y < 2, y, -1), 2))
    model._fit_pool(model.pool_, ArraySamples(X), first_of_each(y, 2), copy(model))
    np.testing.assert_array_equal(model.transduction_, fitted(X, first_of_each(y, 2)).transduction_)
