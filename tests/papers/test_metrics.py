import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import FunctionTransformer, Normalizer

from selftaught import (
    DictionaryLearner,
    accuracy_interval,
    compatibility,
    compatibility_samples,
    rate_distortion,
)
from selftaught.papers.concentration import concentration_index, residual_ratio


def test_rate_distortion_worked_on_paper():
    # Three levels over each column's range: 0, 0, 0.4, 2 round to levels 0, 0, 0, 2, and 0, 2, 2, 4 are exact.
    X = np.array([[0, 0], [0, 2], [0.4, 2], [2, 4]])
    rmse, bits = rate_distortion(FunctionTransformer().fit(X), X, bins=3)
    assert bits == pytest.approx(1.5)  # shares of 1/2, 1/4 and 1/4
    assert rmse == pytest.approx(np.sqrt(0.16 / 8) / X.std())


def test_bits_scale_with_code_size_over_input_size():
    X = np.array([[0.0, 0, 0, 0], [1, 1, 1, 1]])
    assert rate_distortion(PCA(1).fit(X), X, bins=2) == pytest.approx((0, 0.25), abs=1e-12)


def test_compatibility_prefers_the_right_source(digits, rng):
    sources = digits.X[:400], rng.permutation(digits.X[:400].T).T, rng.random((400, 64))
    models = [DictionaryLearner(20, normalize="samples", max_steps=60, random_state=0).fit(X) for X in sources]
    own, *others = (compatibility(model, digits.images[400:]) for model in models)
    assert own > 0.8 and max(others) < 0.5
    assert compatibility_samples(models[0], digits.X[400:]).mean() == pytest.approx(own)
    with pytest.raises(ValueError, match="no decoder"):
        compatibility(Normalizer(), digits.X)


def test_concentration_index_and_ratio():
    codes = np.array([[2, -1, 0, 0], [1, 0, -1, 1], [1, 1, 1, 1], [0, 0, 0, 0]])
    np.testing.assert_allclose(concentration_index(codes, np.array([0, 0, 1, 2]), 3), [1, 0, 0.25, 0])
    np.testing.assert_allclose(residual_ratio(np.array([[0.9, 0.2, 0.5]])), [2.5])


@pytest.mark.parametrize("n", [10, 50, 200])
def test_the_interval_covers_the_truth(rng, n):
    low, high = np.transpose([accuracy_interval(k, n) for k in range(n + 1)])
    for accuracy in 0.3, 0.5, 0.8, 0.93, 0.99:
        right = rng.binomial(n, accuracy, 50_000)
        assert ((low[right] <= accuracy) & (accuracy <= high[right])).mean() >= 0.95
    assert (high - low).max() < 2.2 / np.sqrt(n)
