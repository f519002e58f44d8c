import sys
from types import ModuleType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from selftaught import duality_gap, sparse_encode
from selftaught.sparse.coding.launch import code_over_own_atoms
from selftaught.sparse.coding.objective import Objective
from tests.sparse.twins import awkward_problems, violation


def value(X, D, Z, alpha):
    return 0.5 * ((X - Z @ D) ** 2).sum(axis=1) + alpha * np.abs(Z).sum(axis=1)


def coordinate_descent(X, D, alpha, l2, positive):
    Z = np.zeros((len(X), len(D)))
    for _ in range(8000):
        before = Z.copy()
        for j, atom in enumerate(D):
            pull = (X - Z @ D) @ atom + Z[:, j] * (atom @ atom)
            Z[:, j] = (np.maximum(pull - alpha, 0) - (not positive) * np.maximum(-pull - alpha, 0)) / (atom @ atom + l2)
        if np.abs(Z - before).max() < 1e-14:
            break
    return Z


@pytest.fixture
def problem(rng):
    return rng.standard_normal((30, 8)), normalize(rng.standard_normal((12, 8)))


@pytest.mark.parametrize(("l2", "positive"), [(0, False), (0, True), (0.3, False)])
def test_matches_coordinate_descent(problem, either_path, l2, positive):
    Z = sparse_encode(*problem, alpha=0.2, l2=l2, positive=positive)
    assert Z.any()
    np.testing.assert_allclose(Z, coordinate_descent(*problem, 0.2, l2, positive), atol=1e-7)


def test_tied_atoms():
    np.testing.assert_allclose(sparse_encode([[3, 3, 0]], np.eye(3), alpha=0.5), [[2.5, 2.5, 0]])


def test_copies_of_atoms_leave_the_objective_alone(problem, either_path):
    X, D = problem
    twice = np.repeat(D, 2, axis=0)
    np.testing.assert_allclose(
        value(X, twice, sparse_encode(X, twice, alpha=0.1), 0.1),
        value(X, D, sparse_encode(X, D, alpha=0.1), 0.1),
    )


def test_non_negative_at_a_small_penalty(problem):
    assert violation(*problem, sparse_encode(*problem, alpha=0.01, positive=True), 0.01, positive=True) < 1e-8


@pytest.mark.parametrize("alpha", [0, 1e-9, 0.1])
def test_zero_atom_zero_signal_and_more_atoms_than_dimensions(problem, either_path, alpha):
    X, D = problem
    X[0] = D[3] = 0
    Z = sparse_encode(X, D, alpha=alpha, init=np.ones((30, 12)))
    assert not Z[0].any() and not Z[:, 3].any()
    assert violation(X, D, Z, alpha) < 1e-8


@given(awkward_problems(), st.booleans(), st.sampled_from([np.float64, np.float32]), st.booleans())
def test_optimal_on_awkward_problems(problem, positive, dtype, warm):
    X, D, alpha = problem[0].astype(dtype), problem[1].astype(dtype), problem[2]
    init = sparse_encode(X[::-1], D, alpha=3 * alpha) if warm else None
    Z = sparse_encode(X, D, alpha=alpha, positive=positive, init=init)
    assert Z.dtype == dtype
    assert violation(X, D, Z, alpha, positive=positive) <= (1e-8 if dtype == np.float64 else 1e-4)


@given(st.integers(0, 2**32), st.sampled_from([0.01, 0.3, 2.0]), st.integers(-6, 6))
def test_bounded_codes_close_the_duality_gap(seed, epsilon, power):
    rng = np.random.default_rng(seed)
    X, D = rng.standard_normal((5, 10)) * 10.0**power, np.tile(rng.standard_normal((25, 10)), (2, 1))
    Z = sparse_encode(X, D, epsilon=epsilon * 10.0**power)
    assert Z.any()
    assert (duality_gap(X, D, Z, epsilon=epsilon * 10.0**power) <= 1e-6 * np.abs(Z).sum(axis=1)).all()


def test_basis_pursuit_matches_linear_programming(rng, either_path):
    X, D = rng.standard_normal((8, 15)), rng.standard_normal((200, 15))
    Z = sparse_encode(X, D, epsilon=0)
    np.testing.assert_allclose(Z @ D, X, atol=1e-9)
    best = [linprog(np.ones(400), A_eq=np.concatenate([D, -D]).T, b_eq=x).fun for x in X]
    np.testing.assert_allclose(np.abs(Z).sum(axis=1), best, rtol=1e-7)
    assert duality_gap(X, D, Z, epsilon=0).max() < 1e-4


def test_basis_pursuit_recovers_a_planted_code(rng):
    D, planted = rng.standard_normal((100, 40)), np.zeros((10, 100))
    planted[:, [3, 50, 70]] = rng.standard_normal((10, 3))
    np.testing.assert_allclose(sparse_encode(planted @ D, D, epsilon=0), planted, atol=1e-9)


def test_working_sets_reach_the_optimum_over_many_atoms(rng):
    X, D = rng.standard_normal((5, 120)), normalize(rng.standard_normal((5000, 120)))
    Z = sparse_encode(X, D, alpha=0.05)
    assert np.count_nonzero(Z[0]) > 96
    assert violation(X, D, Z, 0.05) < 1e-8


def test_a_bound_out_of_reach_is_counted_and_gets_least_squares(either_path):
    with pytest.warns(ConvergenceWarning, match="1 of 2 signals cannot be coded within epsilon=0.1, by up to 0.78"):
        Z = sparse_encode([[3.0, 4.0], [1.0, 0.0]], [[1.0, 0.0]], epsilon=0.1)
    np.testing.assert_allclose(Z, [[3], [0.9]], atol=1e-7)


def test_codes_beyond_the_arithmetic_are_counted(rng):
    D = rng.standard_normal((40, 3)) @ rng.standard_normal((3, 12)) + 1e-7 * rng.standard_normal((40, 12))
    with pytest.warns(ConvergenceWarning, match=r"\d+ of 20 codes miss the optimality conditions, by up to"):
        assert np.isfinite(sparse_encode(rng.standard_normal((20, 12)), D, alpha=0)).all()


@pytest.mark.parametrize("options", [{"alpha": 0.2}, {"alpha": 0.2, "l2": 0.5}, {"alpha": 0.2, "positive": True}])
def test_duality_gap_bounds_the_true_excess(problem, options):
    X, D = problem
    best = sparse_encode(X, D, **options)
    assert duality_gap(X, D, sparse.csr_array(best), **options).max() < 1e-10
    excess = value(X, D, best / 2, 0.2) - value(X, D, best, 0.2) - 0.375 * options.get("l2", 0) * (best**2).sum(axis=1)
    assert excess.min() > 0 and (duality_gap(X, D, best / 2, **options) >= excess - 1e-12).all()


def test_any_layout_gives_the_same_codes(rng):
    X, D = rng.integers(-5, 5, (20, 8)), rng.integers(-5, 5, (12, 8))
    expected, frozen = sparse_encode(X.astype(float), D.astype(float), alpha=1), X.astype(float)
    frozen.flags.writeable = False
    for signals in (
        X,
        X.tolist(),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        frozen,
        X.astype(">f8"),
    ):
        for atoms in D, np.asfortranarray(D, np.float32):
            np.testing.assert_allclose(sparse_encode(signals, atoms, alpha=1), expected, atol=1e-12)
    np.testing.assert_array_equal(sparse_encode(X, D, alpha=1, sparse_output=True).toarray(), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.empty((0, 2))}, "X is not usable"),
        ({"X": [[np.nan, 1]]}, "X contains NaN"),
        ({"dictionary": [[np.inf, 1]]}, "dictionary contains infinity"),
        ({"dictionary": np.empty((0, 2))}, "dictionary is not usable"),
        ({"dictionary": np.eye(3)}, "X has 2 features, but the dictionary's atoms have 3"),
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": np.nan}, "alpha must be"),
        ({"epsilon": 1}, "exactly one of alpha"),
        ({"alpha": None, "epsilon": 1, "l2": 1}, "l2 goes with alpha"),
        ({"init": np.ones((1, 3))}, r"init must have shape \(1, 2\)"),
        ({"alpha": [1, 2]}, "alpha must be one number, or one for each of the 1 rows"),
        ({"alpha": None, "epsilon": [-1]}, "epsilon must be finite and at least 0 in every row"),
        ({"algorithm": "lars"}, "algorithm must be one of 'lasso', 'omp'"),
        ({"algorithm": "omp"}, "takes n_nonzero_coefs or epsilon"),
        ({"algorithm": "omp", "alpha": None}, "needs n_nonzero_coefs"),
        ({"algorithm": "omp", "alpha": None, "n_nonzero_coefs": 0}, "n_nonzero_coefs must be"),
        ({"algorithm": "omp", "alpha": None, "epsilon": 1, "init": [[0, 0]]}, "init goes with"),
        ({"n_nonzero_coefs": 1}, "n_nonzero_coefs goes with"),
        ({"mask": [True] * 3}, r"mask must have the shape of X, \(1, 2\)"),
        ({"mask": [0.5, 1]}, "mask must be true or 1"),
        ({"X": [[np.nan, 1]], "mask": [True, False]}, "X contains NaN"),
        ({"X": sparse.csr_array([[np.nan, 1]])}, "X contains NaN"),
        ({"X": [[1.5e308, 1.5e308]]}, "longer than float64 can hold"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        sparse_encode(**{"X": [[1, 2]], "dictionary": np.eye(2), "alpha": 0.1} | change)


def test_own_atoms_match_one_call_for_each_signal(rng):
    X, atoms = rng.standard_normal((7, 9)), rng.standard_normal((7, 20, 9))
    expected = [sparse_encode([x], D, alpha=0.1, l2=0.01, positive=True)[0] for x, D in zip(X, atoms)]
    np.testing.assert_allclose(
        code_over_own_atoms(X, atoms, Objective(0.1, l2=0.01, positive=True)), expected, atol=1e-9
    )


def test_it_codes_while_another_thread_is_importing_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.array", ModuleType("dask.array"))
    np.testing.assert_allclose(sparse_encode(np.eye(3), np.eye(3), alpha=0.1), 0.9 * np.eye(3))
