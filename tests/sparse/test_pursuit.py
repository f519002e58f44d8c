import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import orthogonal_mp
from sklearn.preprocessing import normalize

from selftaught import SparseCoder, sparse_encode
from tests.sparse.twins import awkward_problems, greedy


def omp(X, D, **options):
    return sparse_encode(X, D, algorithm="omp", **options)


@pytest.fixture
def problem(rng):
    return rng.standard_normal((12, 14)), rng.standard_normal((37, 14)) * rng.uniform(0.1, 10, (37, 1))


@pytest.mark.parametrize(("count", "epsilon"), [(1, None), (6, None), (None, 1.0), (None, 4.0), (4, 1.5)])
def test_matches_trying_every_atom(problem, either_path, count, epsilon):
    X, D = problem
    expected = [greedy(x, D, count or np.inf, epsilon or 0) for x in X]
    np.testing.assert_allclose(omp(X, D, n_nonzero_coefs=count, epsilon=epsilon), expected, atol=1e-10)


def test_masks_and_bounds_for_each_row(problem, rng):
    (X, D), mask, bounds = problem, rng.random((12, 14)) < 0.7, rng.uniform(0.5, 2, 12)
    expected = [greedy(x[known], D[:, known], epsilon=bound) for x, known, bound in zip(X, mask, bounds)]
    np.testing.assert_allclose(omp(np.where(mask, X, np.nan), D, epsilon=bounds, mask=mask), expected, atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("stop", [{"n_nonzero_coefs": 1000}, {"epsilon": 0}])
def test_recovers_a_planted_code_and_then_stops(rng, stop, dtype):
    D, planted = rng.standard_normal((100, 40)), np.zeros((50, 100))
    planted[:, [3, 50, 70, 99]] = rng.standard_normal((50, 4))
    Z = omp((planted @ D).astype(dtype), D, **stop)
    assert Z.dtype == dtype
    np.testing.assert_array_equal(Z != 0, planted != 0)
    np.testing.assert_allclose(Z, planted, atol=1e-5)


@pytest.mark.parametrize("stop", [{"n_nonzero_coefs": 12}, {"epsilon": 0.3}, {"epsilon": np.geomspace(1e-3, 9, 300)}])
@pytest.mark.parametrize("likeness", [0, 30])
def test_float32_keeps_its_guarantee_and_loses_nothing_beside_float64(rng, stop, likeness):
    """Atoms that are much alike, and small bounds, are beyond float32, and must be done again."""
    X = normalize(rng.standard_normal((300, 200))).astype(np.float32)
    D = normalize(rng.standard_normal((300, 200)) + likeness * X[0] * np.sqrt(200)).astype(np.float32)
    Z, exact = omp(X, D, **stop), omp(X.astype(float), D, **stop)
    residuals, lengths = X - Z @ D.astype(float), np.linalg.norm(X - exact @ D, axis=1)
    assert Z.dtype == np.float32 and np.abs(residuals @ D.T)[Z != 0].max() <= 1e-4
    assert (np.linalg.norm(residuals, axis=1) <= stop.get("epsilon", 1.01 * lengths) + 1e-4).all()
    assert np.count_nonzero(Z) <= 1.002 * np.count_nonzero(exact)


def test_leaves_less_than_taking_the_most_correlated_atom(rng):
    X, D = rng.standard_normal((200, 20)), normalize(rng.standard_normal((60, 20)))
    theirs = orthogonal_mp(D.T, X.T, n_nonzero_coefs=8).T
    assert np.linalg.norm(X - omp(X, D, n_nonzero_coefs=8) @ D) < np.linalg.norm(X - theirs @ D)


@given(awkward_problems(), st.integers(1, 25), st.booleans())
def test_a_code_is_the_least_squares_fit_on_its_atoms(problem, count, masked):
    X, D, _ = problem
    mask = np.random.default_rng(count).random(X.shape) < 0.7 if masked else np.ones(X.shape, bool)
    Z = omp(X, D, n_nonzero_coefs=count, mask=mask if masked else None)
    scales = np.outer(np.linalg.norm(X * mask, axis=1), np.linalg.norm(D, axis=1))
    gradients = (mask * (X - Z @ D)) @ D.T
    assert (np.abs(gradients) <= 1e-8 * scales)[Z != 0].all()
    stopped_early = np.count_nonzero(Z, axis=1) < count
    assert np.count_nonzero(Z, axis=1).max() <= count
    assert (np.abs(gradients) <= 1e-5 * scales)[stopped_early].all()  # only if no atom helps


def test_a_bound_out_of_reach_is_counted_unless_the_count_stops_first(either_path):
    X, D = [[3.0, 4.0, 1.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]], [[1.0, 0, 0], [0, 0, 0], [0, 0, 2], [1, 0, 0]]
    with pytest.warns(ConvergenceWarning, match="1 of 3 signals cannot be coded within epsilon=0.1"):
        np.testing.assert_allclose(omp(X, D, epsilon=0.1), [[3, 0, 0.5, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    np.testing.assert_allclose(omp(X, D, epsilon=0.1, n_nonzero_coefs=1)[0], [3, 0, 0, 0])


def test_as_a_transformer(problem):
    X, D = problem
    coder = SparseCoder(D, algorithm="omp", n_nonzero_coefs=3)
    np.testing.assert_array_equal(coder.transform(X), omp(X, D, n_nonzero_coefs=3))
    np.testing.assert_array_equal(coder.fit_transform(X, mask=X > -1), omp(X, D, n_nonzero_coefs=3, mask=X > -1))
