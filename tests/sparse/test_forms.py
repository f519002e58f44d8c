"""Masks, a level for each row, sparse signals, and every scale."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from selftaught import duality_gap, sparse_encode
from tests.sparse.twins import awkward_problems, violation

PROBLEMS = [
    {"alpha": 0.3},
    {"alpha": 0.3, "l2": 0.5},
    {"alpha": 0.3, "positive": True},
    {"epsilon": 1.0},
    {"epsilon": 0.0},
    {"algorithm": "omp", "n_nonzero_coefs": 3},
    {"algorithm": "omp", "epsilon": 1.0},
]


@pytest.fixture
def problem(rng):
    return rng.standard_normal((20, 13)), rng.standard_normal((50, 13))


@pytest.fixture
def mask(rng):
    return rng.random((20, 13)) < 0.7


@pytest.mark.parametrize("options", PROBLEMS)
def test_a_mask_is_the_problem_without_those_features(problem, mask, options):
    X, D = problem
    expected = [sparse_encode([x[known]], D[:, known], **options)[0] for x, known in zip(X, mask)]
    Z = sparse_encode(np.where(mask, X, np.nan), D, mask=mask, **options)
    np.testing.assert_allclose(Z, expected, atol=1e-7)
    if "algorithm" not in options:
        assert duality_gap(X, D, Z, mask=mask, **options).max() < 1e-4 < duality_gap(X, D, Z, **options).min()


@given(awkward_problems(), st.booleans(), st.sampled_from([np.float64, np.float32]), st.sampled_from([0.1, 0.5, 0.9]))
def test_masked_codes_are_optimal_on_awkward_problems(problem, positive, dtype, share):
    X, D, alpha = problem[0].astype(dtype), problem[1].astype(dtype), problem[2]
    mask, alphas = np.random.default_rng(0).random(X.shape) < share, alpha * np.linspace(0.5, 2, len(X))
    Z = sparse_encode(X, D, alpha=alphas, positive=positive, mask=mask)
    assert violation(X, D, Z, alphas, positive=positive, mask=mask) <= (1e-8 if dtype == np.float64 else 1e-4)


def test_every_way_to_give_a_mask(problem, mask, tmp_path):
    X, D = problem
    expected = sparse_encode(X, D, alpha=0.3, mask=mask)
    np.save(tmp_path / "X.npy", holed := np.where(mask, X, np.nan))
    for signals in holed.tolist(), pd.DataFrame(holed), np.load(tmp_path / "X.npy", mmap_mode="r"), sparse.coo_array(X):
        for known in mask.tolist(), mask.astype(float), np.asfortranarray(mask), sparse.csr_matrix(mask):
            np.testing.assert_allclose(sparse_encode(signals, D, alpha=0.3, mask=known), expected, atol=1e-12)
    np.testing.assert_allclose(sparse_encode(X, D, alpha=0.3, mask=mask, init=expected[::-1]), expected, atol=1e-10)
    shared = sparse_encode(X[:, mask[0]], D[:, mask[0]], alpha=0.3)
    np.testing.assert_allclose(sparse_encode(X, D, alpha=0.3, mask=mask[0]), shared, atol=1e-10)


@pytest.mark.parametrize("options", PROBLEMS)
def test_a_row_with_nothing_known_gets_zeros(problem, options):
    assert not sparse_encode(*problem, mask=np.zeros(13, bool), **options).any()


@pytest.mark.parametrize(("name", "options"), [("alpha", {}), ("epsilon", {}), ("epsilon", {"algorithm": "omp"})])
def test_each_row_may_have_its_own_level(problem, either_path, name, options):
    (X, D), levels = problem, np.geomspace(0.05, 20, 20)
    expected = [sparse_encode([x], D, **{name: level}, **options)[0] for x, level in zip(X, levels)]
    Z = sparse_encode(X, D, **{name: levels}, **options)
    assert Z[0].any() and not Z[-1].any()
    np.testing.assert_allclose(Z, expected, atol=1e-7)
    if not options:
        assert duality_gap(X, D, Z, **{name: levels}).max() < 1e-6 < duality_gap(X, D, Z, **{name: levels[::-1]}).min()


def test_levels_and_masks_stay_with_their_rows_across_blocks(rng):
    X, D, alphas = rng.standard_normal((2500, 8)), rng.standard_normal((12, 8)), rng.uniform(0.1, 2, 2500)
    mask = rng.random(X.shape) < 0.8
    assert violation(X, D, sparse_encode(X, D, alpha=alphas, mask=mask, n_jobs=2), alphas, mask=mask) < 1e-8


@pytest.mark.parametrize("options", PROBLEMS)
def test_sparse_signals_give_the_dense_codes(problem, mask, either_path, options):
    X, D = problem[0] * mask, problem[1]
    X[3] = 0
    expected = sparse_encode(X, D, **options)
    halves = sparse.csr_array(X / 2)
    repeated = sparse.csr_array((np.repeat(halves.data, 2), np.repeat(halves.indices, 2), 2 * halves.indptr), X.shape)
    for signals in sparse.csr_matrix(X), sparse.csc_array(X), repeated:
        Z = sparse_encode(signals, sparse.csr_array(D), sparse_output=True, **options)
        assert Z.has_canonical_format and Z.data.all()
        np.testing.assert_allclose(Z.toarray(), expected, atol=1e-7)


def test_sparse_signals_are_never_dense_all_at_once(rng):
    X, D = sparse.random_array((20_000, 5000), density=0.001, rng=rng), rng.standard_normal((16, 5000))
    sparse_encode(X.tocsr()[:1], D, alpha=1)
    tracemalloc.start()
    Z = sparse_encode(X, D, alpha=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 5000 * 8 / 20
    assert Z.any() and violation(X.tocsr()[-50:].toarray(), D, Z[-50:], 1) < 1e-8


@pytest.mark.parametrize("options", PROBLEMS)
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    ("signal", "atom"), [(1, 1e-45), (1, 1e40), (1e160, 1), (1e-170, 1), (1e160, 1e140), (1e-100, 1e-150)]
)
def test_scaling_the_problem_scales_the_codes(problem, mask, either_path, options, masked, signal, atom):
    (X, D), mask = problem, mask if masked else None
    factors = {"alpha": signal * atom, "epsilon": signal, "l2": atom**2}
    scaled = {name: value * factors[name] if name in factors else value for name, value in options.items()}
    Z = sparse_encode(X * signal, D * atom, mask=mask, **scaled)
    np.testing.assert_allclose(Z * atom / signal, sparse_encode(X, D, mask=mask, **options), atol=1e-7)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_float32_at_the_ends_of_its_range(problem, scale):
    X, D = ((array * scale).astype(np.float32) for array in problem)
    np.testing.assert_allclose(sparse_encode(X, D, alpha=0.3 * scale**2), sparse_encode(*problem, alpha=0.3), atol=1e-4)


def test_atoms_of_wildly_different_lengths_in_one_dictionary(either_path):
    lengths = np.array([1e-45, 1, 1e40])
    Z = sparse_encode([[3.0, 3, 3]], np.diag(lengths), alpha=0.5e-45)
    np.testing.assert_allclose(Z * lengths, [[2.5, 3, 3]])


@pytest.mark.parametrize("options", [{"alpha": 0}, {"algorithm": "omp", "n_nonzero_coefs": 2}])
@pytest.mark.parametrize(
    ("signal", "atom"), [(np.float32(1), 1e-45), (np.float32(1), 1e60), (1e200, 1e-200), (1e-200, 1e200)]
)
def test_codes_that_their_type_cannot_hold_are_counted(options, signal, atom):
    with pytest.warns(ConvergenceWarning, match="1 of 1 codes miss .* too large or too small"):
        assert np.isfinite(sparse_encode(np.full((1, 2), signal), atom * np.eye(2), **options)).all()


def test_the_duality_gap_at_an_extreme_scale():
    gaps = duality_gap([[3.0, 0]] * 2, 1e-200 * np.eye(2), [[2.5e200, 0], [2e200, 0]], alpha=0.5e-200)
    np.testing.assert_allclose(gaps, [0, 0.125], atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("options", [{"alpha": 1}, {"alpha": 1, "positive": True}, {"epsilon": 0}, PROBLEMS[-2]])
def test_ties_leave_no_dust(rng, options, dtype):
    X, D = rng.integers(-2, 3, (3000, 6)).astype(dtype), rng.integers(-1, 2, (40, 6))
    Z = sparse_encode(X, D, **options)
    assert np.abs(Z[Z != 0]).min() > 1e-4
    if "alpha" in options:
        assert violation(X, D, Z, **options) < (1e-8 if dtype == np.float64 else 1e-4)
