"""What holds for every coder."""

import pickle

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from selftaught import DictionaryLearner
from selftaught.sparse.coding.encode import solve_rows
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.pursuit import Pursuit
from selftaught.sparse.coding.robust import RobustCoder, RobustSettings

CODERS = {
    "penalised": lambda atoms: Lasso(atoms, Objective(alpha=0.05)),
    "bounded": lambda atoms: Lasso(atoms, Objective(epsilon=0.5)),
    "greedy": lambda atoms: Pursuit(atoms, Objective(greedy=True, max_atoms=4)),
    "robust": lambda atoms: RobustCoder(atoms, False, RobustSettings()),
}


def encode(*arguments, **options):
    return solve_rows(*arguments, **options).codes


@pytest.fixture
def problem(rng):
    atoms = normalize(rng.standard_normal((10, 60)))
    return normalize(rng.standard_normal((150, 10)) @ atoms + 0.05 * rng.standard_normal((150, 60))), atoms


@pytest.mark.parametrize("name", CODERS)
def test_every_way_of_calling_gives_one_solution(name, problem):
    X, atoms = problem
    coder = CODERS[name](atoms)
    solution = solve_rows(X, coder, n_jobs=1)
    assert solution.codes.shape == (150, 10) and solution.codes.dtype == coder.code_type(X)
    assert solution.codes.any(axis=1).all()
    np.testing.assert_array_equal([solution.violation, solution.shortfall], np.zeros((2, 150)))
    assert solution.feature_weights is None or solution.feature_weights.shape == X.shape

    np.testing.assert_array_equal(encode(X, coder, sparse_output=True, n_jobs=2).toarray(), solution.codes)
    np.testing.assert_array_equal(encode(X, pickle.loads(pickle.dumps(coder))), solution.codes)
    np.testing.assert_allclose(encode(X, coder, solution.codes[::-1]), solution.codes, atol=1e-7)


@pytest.mark.parametrize("name", CODERS)
@pytest.mark.parametrize("n_rows", [1, 5, 1025, 4097, 100_003])
def test_blocks_cover_every_row_once(name, n_rows, problem):
    coder = CODERS[name](problem[1])
    every_row = np.arange(n_rows)
    parts = [every_row[rows] for rows in coder.split(n_rows)]
    np.testing.assert_array_equal(np.concatenate(parts), every_row)
    assert max(map(len, parts)) <= coder.block_rows


def test_the_robust_coder_is_steady_where_no_pixel_is_blank(problem):
    X, atoms = problem
    X, coder = X.astype(np.float32), CODERS["robust"](atoms)
    moves = np.abs(encode(np.nextafter(X, np.float32(1)), coder) - encode(X, coder)).max(axis=1)
    assert np.median(moves) < 1e-5


@pytest.mark.release
def test_lazy_codes_do_not_follow_a_later_fit(problem):
    da = pytest.importorskip("dask.array")
    X = problem[0]
    learner = DictionaryLearner(5, normalize="columns", max_steps=3, random_state=0).fit(X)
    expected, lazy = learner.transform(X), learner.transform(da.from_array(X))
    learner.partial_fit(X).fit(X + 1)
    np.testing.assert_array_equal(lazy.compute(), expected)
