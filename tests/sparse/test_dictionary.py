"""Learning through a mask, from sparse samples, from a start, and with non-negative atoms."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import normalize

from selftaught import DictionaryLearner, duality_gap, load, save, sparse_encode
from selftaught.sparse import dictionary
from selftaught.sparse.coding.atoms import collect_statistics, update_atoms
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import Objective


def planted(rng, D, n_samples, n_active, positive=False):
    Z = np.zeros((n_samples, len(D)))
    for code in Z:
        code[rng.choice(len(D), n_active, replace=False)] = rng.uniform(0.5, 1.5, n_active)
    return (Z if positive else Z * rng.choice([-1, 1], Z.shape)) @ D


def likeness(D, learner):
    return np.abs(normalize(D) @ normalize(learner.components_).T).max(axis=1)


def test_masked_statistics_have_the_masked_objective_and_its_gradient(rng):
    D, mask = normalize(rng.standard_normal((30, 10))), rng.random((200, 10)) < 0.6
    X = rng.standard_normal((200, 10)) * mask
    Z = sparse_encode(X, D, alpha=0.3, mask=mask)
    found, residuals = collect_statistics(Lasso(D, Objective(0.3), masked=True), X, mask), mask * (X - Z @ D)
    np.testing.assert_allclose(found.objective, 0.5 * (residuals**2).sum() + 0.3 * np.abs(Z).sum())
    np.testing.assert_allclose(found.signal_products - found.code_products @ D, Z.T @ residuals, atol=1e-10)


@pytest.mark.parametrize("pattern", ["at random", "some features always known", "some samples whole"])
def test_recovers_a_planted_dictionary_with_max_values_missing(rng, pattern):
    D = normalize(rng.standard_normal((30, 60)))
    X, mask = planted(rng, D, 3000, 2), rng.random((3000, 60)) < 0.3
    mask[:, :5] |= pattern == "some features always known"
    mask[:300] |= pattern == "some samples whole"
    learner = DictionaryLearner(30, 0.08, random_state=0)
    Z = learner.fit_transform(np.where(mask, X, np.nan), mask=mask)
    assert np.mean(likeness(D, learner) > 0.99) >= 0.9
    assert duality_gap(X, learner.components_, Z, alpha=0.08, mask=mask).max() < 1e-10
    filled = learner.inverse_transform(learner.set_params(alpha=0.01).transform(X, mask=mask))
    assert np.linalg.norm((filled - X)[~mask]) < 0.3 * np.linalg.norm(X[~mask])


@pytest.mark.parametrize("how", [None, "samples", "columns"])
def test_unknown_values_count_for_nothing(digits, rng, how):
    images, mask = digits.images / 16, rng.random(digits.images.shape) < 0.7
    mask[0] = mask[:, 3, 3] = False
    learner = DictionaryLearner(10, normalize=how, max_steps=6, random_state=0)
    codes = learner.fit_transform(images, mask=mask)
    assert codes[1:].any() and not codes[0].any()
    np.testing.assert_array_equal(learner.fit_transform(np.where(mask, images, np.inf), mask=mask), codes)
    np.testing.assert_allclose(learner.fit_transform(images, mask=np.ones((8, 8))), learner.fit_transform(images))


def test_a_masked_sample_is_normalised_by_its_known_values():
    learner = DictionaryLearner(1, normalize="samples", max_steps=1).fit(np.eye(8))
    signal = learner._signals(np.array([[1.0, 3] + [np.nan] * 6]))
    np.testing.assert_allclose(signal[0, :2], learner._signals(np.array([[1.0, 3] * 4]))[0, :2])


def test_masked_chunks_give_what_one_pass_gives(rng):
    X, mask = pd.DataFrame(rng.random((2300, 6)), columns=list("abcdef")), rng.random((2300, 6)) < 0.8
    mask[500:2100] = True
    whole = DictionaryLearner(8, batch_size=64, max_iter=1, shuffle=False, random_state=0).fit(X, mask=mask)
    chunked = clone(whole).partial_fit(X[:500], mask=mask[:500]).partial_fit(X[500:2100])
    chunked.partial_fit(X[2100:], mask=mask[2100:])
    np.testing.assert_array_equal(chunked.components_, whole.components_)
    assert list(whole.feature_names_in_) == list("abcdef")


@pytest.mark.parametrize("how", [None, "columns"])
def test_sparse_samples_give_the_dense_model(digits, how):
    X, learner = digits.X / 60, DictionaryLearner(10, normalize=how, max_steps=6, random_state=0)
    codes = learner.fit_transform(X)
    np.testing.assert_allclose(learner.fit_transform(sparse.csc_matrix(X)), codes, atol=1e-10)
    np.testing.assert_allclose(learner.inverse_transform(sparse.csr_array(codes)), codes @ learner.components_)


def test_the_non_negative_update_projects_each_atom_in_turn(rng):
    X, Z, D = rng.standard_normal((200, 10)), rng.standard_normal((200, 40)) / 20, rng.random((40, 10))
    expected = D.copy()
    for j in range(40):
        atom = np.maximum(expected[j] + Z[:, j] @ (X - Z @ expected) / (Z[:, j] @ Z[:, j]), 0)
        expected[j] = atom / max(1, np.linalg.norm(atom))
    update_atoms(D, Z.T @ Z, Z.T @ X, positive=True)
    np.testing.assert_allclose(D, expected, atol=1e-10)


def test_recovers_non_negative_spectra_even_if_two_are_alike(rng):
    centres = np.array([[0.2], [0.5], [0.52], [0.8]])
    spectra = normalize(np.exp(-(((np.linspace(0, 1, 80) - centres) / 0.1) ** 2)))
    assert spectra[1] @ spectra[2] > 0.97
    X = planted(rng, spectra, 2000, 1, positive=True) + 0.01 * rng.standard_normal((2000, 80))
    learner = DictionaryLearner(4, 0.2, positive=True, positive_dict=True, random_state=0).fit(X)
    assert learner.components_.min() == 0 and likeness(spectra, learner).min() > 0.999


def test_atoms_that_a_large_batch_seldom_uses_are_averaged_over_more_steps(rng, monkeypatch):
    D = normalize(rng.standard_normal((500, 40)))
    X = planted(rng, D, 32_000, 1) + 0.07 * rng.standard_normal((32_000, 40))
    learner = DictionaryLearner(500, 0.3, dict_init=D, batch_size=640, max_iter=1, random_state=0)
    error = 1 - np.median(likeness(D, learner.fit(X)))
    monkeypatch.setattr(dictionary, "_forgetfulness", lambda _: 10)
    assert error < 0.7 * (1 - np.median(likeness(D, learner.fit(X))))


def test_a_start_is_kept_in_its_order_and_is_not_changed(rng, tmp_path):
    D = normalize(rng.standard_normal((50, 20)))
    X, start = planted(rng, D, 1500, 3), 1e-30 * (D + 0.05 * rng.standard_normal(D.shape))
    given = start.copy()
    learner = DictionaryLearner(50, 0.1, dict_init=given, max_steps=10, random_state=0).fit(X)
    assert (D * learner.components_).sum(axis=1).min() > 0.99
    assert learner.history_[-1] < 0.9 * clone(learner).set_params(dict_init=None).fit(X).history_[-1]
    np.testing.assert_array_equal(given, start)
    save(learner, tmp_path / "learner.npz")
    np.testing.assert_array_equal(load(tmp_path / "learner.npz").fit(X).components_, learner.components_)


def test_a_start_of_the_wrong_shape_is_explained(digits):
    with pytest.raises(ValueError, match=r"dict_init has shape \(5, 64\), .* \(128, 64\)"):
        DictionaryLearner(dict_init=digits.X[:5]).fit(digits.X)
