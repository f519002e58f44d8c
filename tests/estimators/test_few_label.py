import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits, load_wine, make_moons
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, normalize

from selftaught import FewLabelClassifier, GraphClassifier, LabeledKFold, SparseCoder, load, save, suggest
from selftaught.model.linear import fit_logistic
from selftaught.model.suggestion import most_covering


@pytest.fixture(scope="module")
def fitted(digits):
    return FewLabelClassifier(random_state=0, n_jobs=2).fit(digits.images[:500], digits.few[:500])


def test_beats_the_labels_alone_and_says_what_it_chose(fitted, digits):
    alone = LogisticRegression().fit(digits.X[:30] / 16, digits.y[:30]).score(digits.X[500:] / 16, digits.y[500:])
    assert fitted.score(digits.images[500:], digits.y[500:]) > max(0.93, alone + 0.08)
    candidates = fitted.pool_.choice.candidates
    assert len(candidates) == 9 and f"'{fitted.pool_.choice.specs[0].views[0]}'" in fitted.choice_


def test_neither_pixel_range_nor_threads_matter(fitted, digits):
    other = FewLabelClassifier(image_shape=(8, 8), random_state=0, n_jobs=1).fit(digits.X[:500] * 16, digits.few[:500])
    np.testing.assert_allclose(other.predict_proba(digits.X), fitted.predict_proba(digits.images), atol=1e-9)


def test_noise_and_blank_frames_are_outliers(fitted, digits, rng):
    assert fitted.predict_details(np.stack([np.zeros((8, 8)), np.ones((8, 8))])).outlier.all()
    assert fitted.predict_details(rng.random((400, 8, 8))).outlier.mean() >= 0.95
    assert fitted.predict_details(digits.images[500:]).outlier.mean() < 0.15


def test_a_wrong_label_is_suspect(digits):
    y = np.where(np.arange(600) < 80, digits.y, -1)
    y[0] = 7
    model = FewLabelClassifier(random_state=0).fit(digits.X, y)
    assert model.suspect_[0] and model.suspect_.sum() <= 4 and model.transduction_[0] == 7


@pytest.mark.parametrize(
    "model", [GraphClassifier(), GraphClassifier("sparse"), FewLabelClassifier("raw", random_state=0)]
)
def test_copies_and_uneven_counts_do_no_harm(digits, model):
    def accuracy(X, y):
        return (model.fit(X, y).transduction_[:600] == digits.y).mean()

    plain = accuracy(digits.X, digits.few)
    assert plain > 0.85
    assert accuracy(np.concatenate([digits.X, [digits.X[99]] * 12]), [*digits.few, *[-1] * 12]) == pytest.approx(
        plain, abs=0.01
    )
    assert accuracy(digits.X, np.where(digits.y == 8, 8, digits.few)) > plain - 0.01


def test_small_classes_do_not_swallow_large_ones(digits):
    rows = np.concatenate([np.flatnonzero(digits.y == c)[: 60 if c < 3 else 8] for c in range(6)])
    model = FewLabelClassifier(random_state=0).fit(digits.X[rows], digits.few[rows])
    assert (model.transduction_ == digits.y[rows]).mean() > 0.93


@pytest.mark.parametrize("model", [GraphClassifier(), FewLabelClassifier(random_state=0)])
def test_an_island_without_labels_is_flagged(rng, model):
    X = np.repeat([[0, 0], [10, 0], [4, 30]], 40, axis=0) + rng.normal(0, 0.1, (120, 2))
    details = model.fit(X, [0, *[-1] * 39, 1, *[-1] * 79]).pool_details_
    assert np.isfinite(details.probabilities).all()
    assert details.unsure[80:].all() and not details.unsure[:80].any()
    assert model.predict_details([[4, 30]]).unsure.all()


def test_curved_classes_and_mixed_units():
    X, y = make_moons(400, noise=0.06, random_state=0)
    assert FewLabelClassifier(random_state=0).fit(X, np.where(np.arange(400) < 10, y, -1)).score(X, y) > 0.98
    X, y = load_wine(return_X_y=True)
    assert FewLabelClassifier(random_state=0).fit(X, np.where(np.arange(178) % 10, -1, y)).score(X, y) > 0.9


def test_leans_on_the_labels_where_the_graph_is_noise(rng):
    X = rng.standard_normal((1500, 30))
    y = (X[:, 0] > 0).astype(int)
    model = FewLabelClassifier(random_state=0).fit(X[:1000], np.where(np.arange(1000) < 300, y[:1000], -1))
    assert model.score(X[1000:], y[1000:]) > LogisticRegression().fit(X[:300], y[:300]).score(X[1000:], y[1000:]) - 0.02


def test_a_mix_of_several_views_can_be_saved(rng, tmp_path):
    images = rng.random((120, 10, 10, 3))
    model = FewLabelClassifier(random_state=0).fit(images, [0, 1, 2, *[-1] * 117])
    assert len(model.pool_.spaces) > 1 and model.choice_.count("%") == len(model.pool_.choice.views)
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(images), model.predict_proba(images))


def test_class_prior_sets_the_pools_shares(rng):
    X, y = rng.standard_normal((300, 2)), ["a", "b"] * 5 + [None] * 290
    model = FewLabelClassifier(class_prior=pd.Series({"b": 1, "a": 9}), random_state=0).fit(X, y)
    np.testing.assert_allclose(model.pool_details_.probabilities.mean(axis=0), [0.9, 0.1], atol=0.01)
    with pytest.raises(ValueError, match="class_prior needs one share"):
        FewLabelClassifier(class_prior={"a": 1}).fit(X, y)


def test_warm_start_keeps_the_graph_only_for_the_same_data(digits):
    model = FewLabelClassifier(warm_start=True, max_graph_size=400, random_state=0).fit(digits.X, digits.few)
    assert len(model.pool_.leading.index.points) < 430 and (model.transduction_ == digits.y).mean() > 0.85
    assert model.fit(digits.X, np.where(np.arange(600) < 100, digits.y, -1)).reused_graph_
    assert (model.transduction_ == digits.y).mean() > 0.9
    assert not model.fit(digits.X[::-1], digits.few[::-1]).reused_graph_


def test_suggestions_cover_the_classes_and_then_teach_more_than_chance(digits, rng):
    first = suggest(digits.X, 20, random_state=0)
    assert len(set(first)) == 20 and len(set(digits.y[first])) == 10

    def taught(rows):
        return GraphClassifier().fit(digits.X, np.where(np.isin(np.arange(600), [*range(10), *rows]), digits.y, -1))

    second = suggest(digits.X, 15, model=taught([]), y=np.where(np.arange(600) < 10, digits.y, -1), random_state=0)
    by_chance = [taught(rng.choice(600, 15)).score(digits.X, digits.y) for _ in range(10)]
    assert second.min() >= 10 and taught(second).score(digits.X, digits.y) > np.mean(by_chance)
    assert sorted(suggest(np.ones((5, 3)), 4)) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="only 570 have no label"):
        suggest(digits.X, 571, y=digits.few)


def test_folds_test_each_label_once_and_keep_the_pool(digits):
    folds = list(LabeledKFold(3, shuffle=True, random_state=0).split(digits.X, digits.few))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(30))
    assert all(len(train) == 590 and len(set(digits.y[test])) == 10 for train, test in folds)


def test_warm_start_notices_another_encoder_with_the_same_settings(digits):
    first, second = PCA(8).fit(digits.X[:100]), PCA(8).fit(digits.X[100:])
    model = FewLabelClassifier(first, warm_start=True, random_state=0).fit(digits.X, digits.few)
    assert model.fit(digits.X, digits.few).reused_graph_
    assert not model.set_params(features=second).fit(digits.X, digits.few).reused_graph_
    assert not model.set_params(random_state=1).fit(digits.X, digits.few).reused_graph_


def test_features_that_need_no_fitting_at_their_end(digits):
    for features in make_pipeline(PCA(20), Normalizer()), SparseCoder(digits.X[:200], alpha=100):
        assert FewLabelClassifier(features).fit(digits.images, digits.few).score(digits.images, digits.y) > 0.7


def test_one_wild_value_spoils_only_its_row(digits):
    X = digits.X.copy()
    X[-1, 20] = 1e9
    assert (GraphClassifier().fit(X, digits.few).transduction_ == digits.y).mean() > 0.85


def test_fits_that_overlap_change_neither_each_other_nor_the_warning_filters(digits, monkeypatch):
    def fit():
        return FewLabelClassifier("raw", random_state=0, n_jobs=1).fit(digits.X, digits.few).pool_details_.confidence

    def fit_in_step(*arguments, **options):
        """Both fits are inside scikit-learn at once, and the one that came first leaves first."""
        is_first = turns.acquire(blocking=False)
        both_inside.wait(timeout=60)
        time.sleep(0 if is_first else 0.05)
        model = plain_fit(*arguments, **options)
        if is_first:
            turns.release()
        return model

    alone, filters = fit(), list(warnings.filters)
    both_inside, turns, plain_fit = threading.Barrier(2), threading.Lock(), LogisticRegression.fit
    monkeypatch.setattr(LogisticRegression, "fit", fit_in_step)
    with ThreadPoolExecutor(2) as threads:
        fits = [threads.submit(fit) for _ in range(2)]
    assert warnings.filters == filters
    for overlapping in fits:
        np.testing.assert_array_equal(overlapping.result(), alone)


def test_a_model_asks_about_a_class_that_it_has_never_seen(digits):
    model = FewLabelClassifier(random_state=0).fit(digits.X, np.where(digits.y == 4, -1, digits.few))
    assert 4 in digits.y[suggest(digits.X, 3, model=model, random_state=0)]


def test_covering_matches_a_plain_greedy_search(rng):
    points, weights, chosen = normalize(rng.standard_normal((60, 3))), rng.random(60), []
    for _ in range(8):
        costs = [weights @ cdist(points, points[[0, *chosen, row]], "sqeuclidean").min(axis=1) for row in range(60)]
        chosen.append(np.argmin(costs))
    assert most_covering(points, points[:1], weights, 8).tolist() == chosen


def test_the_logistic_model_is_at_its_objectives_minimum(rng):
    X, classes = rng.standard_normal((60, 5)), np.repeat([0, 1, 2], [40, 15, 5])
    model = fit_logistic(X, classes, 30)
    errors = (softmax(model.scores(X), axis=1) - np.eye(3)[classes]) * (20 / np.bincount(classes))[classes, None]
    penalty = model.weights * X.var(axis=0).sum() / 30
    stopping = 1e-4 * len(X) * np.sqrt(X.var(axis=0).sum())  # scikit-learn's tolerance, in these units
    assert np.abs(X.T @ errors + penalty).max() <= stopping < np.abs(penalty).max() / 5


def test_a_class_with_no_label_is_novel(digits):
    labels = np.where((digits.y != 4) & (np.arange(600) < 100), digits.y, -1)
    details = FewLabelClassifier(random_state=0).fit(digits.X, labels).pool_details_
    assert roc_auc_score(digits.y == 4, details.novelty) > 0.9 and details.unsure[details.novel].all()
    assert details.novel[digits.y == 4].mean() > 0.5 and details.novel[digits.y != 4].mean() < 0.1


@pytest.mark.parametrize("prior", [None, [0.97, 0.03]])
def test_a_rare_class_neither_swallows_nor_vanishes(prior):
    X, y = load_digits(return_X_y=True)
    rows = np.concatenate([np.flatnonzero(y == 3), np.flatnonzero(y == 0)[:6]])
    labels = np.where(np.isin(np.arange(len(rows)), [0, 1, len(rows) - 2, len(rows) - 1]), y[rows] == 0, -1)
    model = FewLabelClassifier(class_prior=prior, random_state=0).fit(X[rows], labels)
    assert (model.transduction_[:-6] == 0).mean() > 0.97 and model.transduction_[-6:].all()


def test_confidence_is_near_accuracy_where_classes_overlap(rng):
    y = np.arange(1500) % 5
    X = rng.standard_normal((5, 20))[y] * 0.5 + rng.standard_normal((1500, 20))
    details = FewLabelClassifier(random_state=0).fit(X, np.where(np.arange(1500) < 100, y, -1)).pool_details_
    accuracy = np.mean(details.label[100:] == y[100:])
    assert 0.5 < accuracy < 0.9 and details.confidence[100:].mean() == pytest.approx(accuracy, abs=0.08)


@pytest.mark.parametrize("n_labels", [10, 30, 100])
def test_confidence_is_low_where_the_classes_have_nothing_to_do_with_the_features(digits, rng, n_labels):
    y = np.where(np.arange(600) < n_labels, rng.permutation(np.arange(600) % 5), -1)
    y[:5] = range(5)
    details = FewLabelClassifier(random_state=0).fit(digits.X, y).pool_details_
    assert details.confidence[n_labels:].mean() < 1 / 5 + 0.2
