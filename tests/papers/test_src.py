import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from selftaught import BootstrappedSRC, SparseRepresentationClassifier, load, save, sparse_encode
from selftaught.papers import bootstrap, src
from selftaught.sparse.coding.robust import RobustSettings


def subspaces(n_classes, n_each, rank=4, width=100, noise=0.02, seed=0):
    rng = np.random.default_rng(seed)
    bases, y = rng.standard_normal((n_classes, rank, width)), np.tile(np.arange(n_classes), n_each)
    X = np.einsum("ir,irw->iw", rng.standard_normal((len(y), rank)), bases[y])
    return X + noise * rng.standard_normal(X.shape), y


def test_details_follow_algorithm_2():
    X, y = subspaces(5, 12)
    details = SparseRepresentationClassifier(alpha=0, epsilon=0.05).fit(X[:40], y[:40]).predict_details(X[40:])
    D, signals = normalize(X[:40]), normalize(X[40:])
    Z = sparse_encode(signals, D, epsilon=0.05)
    residuals = np.transpose([np.linalg.norm(signals - (Z * (y[:40] == c)) @ D, axis=1) for c in range(5)])
    np.testing.assert_allclose(details.codes.toarray(), Z, atol=1e-8)
    np.testing.assert_allclose(details.residuals, residuals, atol=1e-8)
    np.testing.assert_array_equal(details.label, y[40:])


def test_the_penalty_floor_stops_the_search_for_a_bound():
    X, y = subspaces(5, 12, noise=0.5)
    floored, penalised = (SparseRepresentationClassifier(epsilon=e).fit(X[:10], y[:10]) for e in (0.05, None))
    np.testing.assert_allclose(floored.predict_proba(X[10:]), penalised.predict_proba(X[10:]), atol=1e-8)


@pytest.mark.parametrize(
    "projection", ["random", "downsample", "eigenfaces", "fisherfaces", "laplacianfaces", PCA(25), None]
)
def test_projections(digits, projection):
    model = SparseRepresentationClassifier(projection, n_components=25, alpha=0.05, random_state=0)
    assert model.fit(digits.images[:400], digits.y[:400]).score(digits.images[400:], digits.y[400:]) > 0.8
    assert model.components_.shape[1] == {None: 64, "fisherfaces": 9}.get(projection, 25)


def test_strangers_and_blanks_are_rejected():
    X, y = subspaces(10, 12)
    known = y < 8
    model = SparseRepresentationClassifier(reject_below=0.6).fit(X[:80][known[:80]], y[:80][known[:80]])
    np.testing.assert_array_equal(model.predict_details(X[80:]).outlier, ~known[80:])
    assert model.set_params(reject_below=0).predict_details(0 * X[:1]).outlier.all()


def test_the_robust_form_finds_planted_errors(rng):
    X, y = subspaces(5, 12, width=400, noise=0)
    errors = (rng.random((20, 400)) < 0.4) * rng.normal(0, 8, (20, 400))
    model = SparseRepresentationClassifier(robust=True).fit(X[:40].reshape(-1, 20, 20), y[:40])
    details = model.predict_details((X[40:] + errors).reshape(-1, 20, 20))
    np.testing.assert_array_equal(details.label, y[40:])
    assert np.linalg.norm(details.cleaned.reshape(20, -1) - X[40:]) < 0.05 * np.linalg.norm(X[40:])
    assert np.linalg.norm(details.error.reshape(20, -1) - errors) < 0.05 * np.linalg.norm(errors)
    assert np.isfinite(model.predict_proba(np.zeros((1, 400)))).all()


@pytest.mark.parametrize("rule", ["best_first", "threshold"])
@pytest.mark.parametrize("n_classes", [2, 12])
def test_bootstrapping_gains_and_keeps_a_record(rule, n_classes):
    X, y = subspaces(n_classes, 40, rank=6, width=40)
    few = np.where(np.arange(len(y)) < 2 * n_classes, y, -1)
    model = BootstrappedSRC(rule=rule).fit(X, few)
    added = model.additions_
    assert 1 - model.score(X, y) < (1 - SparseRepresentationClassifier().fit(X, few).score(X, y)) / 2
    assert (added.label == y[added.row]).mean() > 0.95 and (few[added.row] == -1).all()
    np.testing.assert_allclose(model.pool_details_.outlier_score[added.row], 1 - added.sci)
    assert added.round[0] == 1 and (np.diff(added.round) >= 0).all() and added.residual_ratio.min() > 1.15


def test_caps_and_an_empty_pool():
    X, y = subspaces(3, 20)
    few = np.where(np.arange(60) < 9, y, -1)
    assert np.bincount(BootstrappedSRC(max_per_class=5).fit(X, few).atom_labels_).tolist() == [5, 5, 5]
    assert BootstrappedSRC(max_rounds=2).fit(X, few).additions_.round.tolist() == [1, 1, 1, 2, 2, 2]
    model = BootstrappedSRC().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert (len(model.additions_.row), model.n_rounds_, model.score(X, y)) == (0, 0, 1.0)


def test_a_large_pool_is_sampled_and_growth_is_bounded(monkeypatch):
    monkeypatch.setattr(bootstrap, "MAX_CANDIDATES", 300)
    monkeypatch.setattr(bootstrap, "MAX_ADDED", 120)
    X, y = subspaces(2, 400)
    model = BootstrappedSRC(rule="threshold", random_state=0).fit(X, np.where(np.arange(800) < 10, y, -1))
    assert np.bincount(model.atom_labels_).tolist() == [65, 65] and (model.transduction_ == y).all()


@pytest.mark.parametrize("classifier", [SparseRepresentationClassifier, BootstrappedSRC])
def test_each_call_warns_once_and_counts_all_its_rows(classifier):
    X, y = subspaces(2, 80, noise=0.1)
    model = classifier(alpha=0, epsilon=0.001)
    if classifier is BootstrappedSRC:
        model.set_params(max_rounds=2)
    few = np.where(np.arange(160) < 10, y, -1)
    for call, arguments in (
        (model.fit, (X, few)),
        (model.predict, (X[10:] + 1,)),
        (model.predict_details, (X[10:] + 1,)),
    ):
        with pytest.warns(ConvergenceWarning, match="150 of 150 signals cannot be coded") as caught:
            call(*arguments)
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.release
def test_a_dask_array_gets_the_same_details_and_one_warning():
    da = pytest.importorskip("dask.array")
    X, y = subspaces(2, 80, noise=0.1)
    model = SparseRepresentationClassifier(alpha=0, epsilon=0.001).fit(X[:10], y[:10])
    with pytest.warns(ConvergenceWarning, match="150 of 150") as caught:
        lazy, eager = model.predict_details(da.from_array(X[10:], chunks=(64, 30))), model.predict_details(X[10:])
    assert len(caught) == 2
    np.testing.assert_array_equal(lazy.codes.toarray(), eager.codes.toarray())
    np.testing.assert_array_equal(lazy.probabilities, eager.probabilities)


def test_bootstrapping_finds_each_nearest_label_once(monkeypatch):
    searched, nearest_rows = [], src.nearest_rows
    monkeypatch.setattr(src, "nearest_rows", lambda X, atoms: searched.append(len(X)) or nearest_rows(X, atoms))
    X, y = subspaces(3, 20)
    model = BootstrappedSRC().fit(X, np.where(np.arange(60) < 9, y, -1))
    assert model.n_rounds_ > 2 and sum(searched) == 51
    signals = normalize(X)
    np.testing.assert_array_equal(model.pool_details_.nearest_labeled, (signals @ signals[:9].T).argmax(axis=1))


def test_a_saved_model_keeps_the_constants_that_it_was_fitted_with(tmp_path, monkeypatch):
    X, y = subspaces(3, 10, noise=1)
    model = SparseRepresentationClassifier(robust=True).fit(X[:15], y[:15])
    expected = model.predict_proba(X[15:])
    save(model, tmp_path / "model.npz")
    monkeypatch.setattr(src, "INVERSE_TEMPERATURE", 3)
    monkeypatch.setattr(src, "RESIDUAL_FLOOR", 0.1)
    monkeypatch.setattr(RobustSettings.__new__, "__defaults__", ((5,), 1.0, 1.0, 0.5, 1.0, 1.0))
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(X[15:]), expected)
    assert not np.allclose(model.fit(X[:15], y[:15]).predict_proba(X[15:]), expected)
