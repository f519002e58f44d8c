import numpy as np
import pytest
from scipy.special import expit, logsumexp
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from selftaught import RBM, SESM, DictionaryLearner, SparseCoder, Stack, duality_gap, rate_distortion

LEARNERS = [DictionaryLearner(8, batch_size=64), SESM(8, batch_size=64), RBM(8, batch_size=64)]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("cuts", [[], [1, 7, 500, 2100, 2101], [2048]])
def test_chunks_give_what_one_pass_gives(rng, learner, cuts):
    X = rng.random((2300, 6))
    whole = clone(learner).set_params(max_iter=1, shuffle=False, random_state=0)
    chunked = clone(whole)
    for chunk in np.split(X, cuts):
        chunked.partial_fit(chunk)
    np.testing.assert_array_equal(chunked.components_, whole.fit(X).components_)
    assert chunked.history_ == whole.history_


@pytest.mark.parametrize("learner", [SESM(20), RBM(20), DictionaryLearner(20, normalize="samples")])
def test_the_range_of_pixels_does_not_matter(digits, learner):
    learner = clone(learner).set_params(max_steps=40, random_state=0)
    codes = learner.fit_transform(digits.X / 16)
    assert codes.std() > 0.001
    np.testing.assert_allclose(learner.fit_transform(digits.X * 16), codes, atol=1e-6)


def test_recovers_a_planted_dictionary():
    found = []
    for seed in range(4):
        rng = np.random.default_rng(seed + 100)
        D, Z = normalize(rng.standard_normal((50, 20))), np.zeros((1500, 50))
        for code in Z:
            code[rng.choice(50, 3, replace=False)] = rng.standard_normal(3)
        X = Z @ D + 0.1 * (Z @ D).std() * rng.standard_normal((1500, 20))
        atoms = DictionaryLearner(50, 0.2, random_state=seed).fit(X).components_
        found.append(np.abs(D @ normalize(atoms).T).max(axis=1) > 0.99)
    assert np.mean(found) >= 0.95


def test_transform_solves_the_problem_that_fit_learned(digits):
    X, problem = normalize(digits.X), {"alpha": 0.05, "l2": 0.01, "positive": True}
    one, two = (DictionaryLearner(30, max_steps=20, random_state=0, n_jobs=n, **problem).fit(X) for n in (1, 2))
    np.testing.assert_array_equal(one.components_, two.components_)
    assert duality_gap(X, one.components_, one.transform(X), **problem).max() < 1e-10
    assert np.linalg.norm(one.components_, axis=1).max() <= 1 + 1e-12


def test_dead_atoms_are_revived(digits):
    X = normalize(digits.X)
    X[:300] = X[0]  # half the starting atoms are copies
    learner = DictionaryLearner(40, 0.05, max_steps=100, random_state=0).fit(X)
    assert learner.n_revived_ > 0 and learner.transform(X).any(axis=0).mean() > 0.9


def test_bad_settings_fail_in_fit(digits):
    for model in (
        SparseCoder(np.eye(64)),
        SparseCoder(np.eye(3), 1),
        DictionaryLearner(alpha=-1),
        SESM(0),
        RBM(gibbs_steps=0),
    ):
        with pytest.raises(ValueError, match="alpha|features|n_components|gibbs_steps"):
            model.fit(digits.X)
    with pytest.warns(ConvergenceWarning, match="Every code is zero"):
        DictionaryLearner(4, 1e6, max_steps=5).fit(digits.X)


def paper_loss(sesm, Y, Z):
    W, on = sesm.components_, expit(7 * Z)
    energy = 1.5 * ((Z - Y @ W.T - sesm.encoder_bias_) ** 2).sum(axis=1) + ((Y - on @ W - sesm.decoder_bias_) ** 2).sum(
        axis=1
    )
    return energy + 0.2 * np.log(1 + on**2).sum(axis=1) + 0.01 * np.abs(W).sum()


def slopes(function, array):
    found = np.zeros_like(array)
    for place in np.ndindex(array.shape):
        for sign in 1, -1:
            array[place] += sign * 1e-6
            found[place] += sign * function() / 2e-6
            array[place] -= sign * 1e-6
    return found


@pytest.fixture
def small_sesm(rng):
    X = rng.random((9, 5))
    sesm = SESM(4, filter_penalty=0.01, encoder_weight=1.5, max_steps=1, random_state=0).partial_fit(X)
    sesm.components_, sesm.encoder_bias_ = rng.normal(0, 0.4, (4, 5)), rng.normal(0, 0.1, 4)
    return sesm, X, (X - sesm.mean_) / sesm.scale_


def test_sesm_gradients_match_finite_differences(small_sesm):
    sesm, _, Y = small_sesm
    guess, Z = sesm._descend(Y, 2)
    loss, _, gradients = sesm._gradients(Y, guess, Z)
    assert loss == pytest.approx(paper_loss(sesm, Y, Z).mean())
    for parameter, gradient in zip(sesm._parameters(), gradients):
        np.testing.assert_allclose(gradient, slopes(lambda: paper_loss(sesm, Y, Z).mean(), parameter), atol=1e-7)


def test_sesm_optimal_codes_are_stationary(small_sesm):
    sesm, X, Y = small_sesm
    guess, Z = sesm._descend(Y, 100)
    np.testing.assert_allclose(sesm.optimal_codes(X), expit(7 * Z))
    np.testing.assert_allclose(sesm.transform(X), expit(7 * guess))
    np.testing.assert_allclose(sesm.loss(X), paper_loss(sesm, Y, Z))
    assert np.abs(slopes(lambda: paper_loss(sesm, Y, Z).sum(), Z)).max() < 1e-3
    assert (sesm.energy(X) < sesm.loss(X)).all() and (sesm.loss(X) < paper_loss(sesm, Y, guess)).all()


def test_sesm_trades_error_for_entropy(digits):
    dense, sparse = (
        rate_distortion(SESM(40, s, max_steps=800, random_state=0).fit(digits.X), digits.X) for s in (0.05, 0.5)
    )
    assert dense.rmse < sparse.rmse and dense.bits_per_pixel > sparse.bits_per_pixel


def test_sesm_reports_divergence_and_dead_units(digits):
    with pytest.raises(ValueError, match="diverged at step .* learning_rate"):
        SESM(20, learning_rate=1e3, max_steps=50).fit(digits.X)
    with pytest.warns(UserWarning, match="20 of 20 units are dead"):
        SESM(20, filter_penalty=10, max_steps=300, random_state=0).fit(digits.X)


@pytest.mark.parametrize("options", [{}, {"persistent": False, "gibbs_steps": 3, "weight_decay": 1e-4}])
def test_rbm_puts_its_mass_on_the_training_patterns(options):
    patterns, states = np.array([[1, 1, 0, 0], [0, 0, 1, 1]]), np.array(list(np.ndindex(2, 2, 2, 2)), float)
    rbm = RBM(4, max_steps=4000, learning_rate=0.1, random_state=0, **options).fit(np.tile(patterns, (50, 1)))
    energy = -states @ rbm.components_.T @ states.T - states @ rbm.encoder_bias_ - (states @ rbm.decoder_bias_)[:, None]
    np.testing.assert_allclose(rbm.free_energy(states), -logsumexp(-energy, axis=1))
    assert np.exp(logsumexp(-rbm.free_energy(patterns)) - logsumexp(-energy)) > 0.9
    np.testing.assert_allclose(rbm.inverse_transform(rbm.transform(patterns)), patterns, atol=0.1)


def test_stack_chains_its_layers_and_keeps_a_fitted_one(digits):
    first = PCA(12).fit(digits.X[:100])
    stack = Stack([first, SESM(5, max_steps=200)], random_state=0).fit(digits.images)
    top = stack.layers_[1]
    assert stack.layers_[0] is first and first.n_samples_ == 100
    np.testing.assert_allclose(stack.transform(digits.X), top.transform(first.transform(digits.X)))
    np.testing.assert_allclose(stack.back_project(), first.inverse_transform(top.inverse_transform(np.eye(5))))
