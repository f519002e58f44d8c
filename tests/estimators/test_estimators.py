"""What scikit-learn expects of every estimator."""

from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import selftaught as st

ATOMS = st.DictionaryLearner(5, 0.01, max_steps=3)
ESTIMATORS = [
    st.SparseCoder(None, alpha=0.1),
    st.SparseCoder(None, algorithm="omp", n_nonzero_coefs=1),
    st.LocalContrast(),
    st.PatchFeatures(ATOMS, threshold=0.01),
    ATOMS,
    clone(ATOMS).set_params(positive_dict=True),
    st.SESM(4, max_steps=5),
    st.RBM(4, max_steps=5),
    st.Stack([st.SESM(4, max_steps=5), st.RBM(2, max_steps=5)]),
    st.GraphClassifier(),
    st.GraphClassifier("sparse"),
    st.FewLabelClassifier(),
    st.SelfTaughtClassifier(ATOMS),
    st.SparseRepresentationClassifier(),
    st.BootstrappedSRC(),
]


class WidthSeen(BaseException):
    """Not an `Exception`, which some checks catch."""


def first_width(estimator, check):
    """The number of columns in the first data that a check gives to an estimator."""

    def stop(self, X, y=None):
        raise WidthSeen((X.shape if hasattr(X, "shape") else np.shape(np.asarray(X)))[-1])

    try:
        with patch.multiple(type(estimator), fit=stop, transform=stop), suppress(Exception):
            check(estimator)
    except WidthSeen as seen:
        return max(seen.args[0], 1)
    return 3


def suited_to(check, estimator):
    """A fixed dictionary, or an image's shape, must match the data. The rows pass for images one pixel high."""
    if isinstance(estimator, st.SparseCoder):
        dictionary = np.random.default_rng(0).standard_normal((4, first_width(estimator, check)))
        return clone(estimator).set_params(dictionary=dictionary)
    if isinstance(estimator, st.LocalContrast | st.PatchFeatures):
        return clone(estimator).set_params(image_shape=(1, first_width(estimator, check)))
    return estimator


def expected_failures(estimator):
    return {"check_classifiers_classes": "-1 marks unlabeled rows"} if is_classifier(estimator) else {}


@pytest.mark.filterwarnings("ignore:.*units are dead", "ignore:Every code is zero")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(suited_to(check, estimator))


def test_grid_search_over_a_pipeline_with_text_labels(digits):
    y = np.where(np.arange(600) < 60, digits.y.astype(str), None)
    grid = {"graphclassifier__n_neighbors": [1, 8]}
    search = GridSearchCV(make_pipeline(PCA(20), st.GraphClassifier()), grid, cv=st.LabeledKFold(3), scoring="accuracy")
    assert search.fit(digits.X, y).best_params_ == {"graphclassifier__n_neighbors": 8}
    assert search.best_score_ > 0.85


@pytest.mark.parametrize(
    "model",
    [
        st.FewLabelClassifier(PCA(10), random_state=0),
        st.SelfTaughtClassifier(st.Stack([PCA(10), ATOMS]), random_state=0),
        st.BootstrappedSRC(PCA(20), max_rounds=2),
    ],
)
def test_global_pandas_output_changes_nothing(digits, model):
    expected = clone(model).fit(digits.X, digits.few).predict(digits.X)
    with config_context(transform_output="pandas"):
        np.testing.assert_array_equal(clone(model).fit(digits.X, digits.few).predict(digits.X), expected)
