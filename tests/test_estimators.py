"""What scikit-learn expects of every estimator."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import selftaught as st
from selftaught.base.validation import check_rows
from selftaught.coding.inputs import wrap_sparse


class AnyWidthCoder(st.SparseCoder):
    """Gives each check a dictionary of its data's width."""

    def fit(self, X, y=None):
        self.width_ = check_rows(wrap_sparse(X)).shape[1]
        given, self.dictionary = self.dictionary, self.components_
        super().fit(X, y)
        self.dictionary = given
        return self

    @property
    def components_(self):
        return np.random.default_rng(0).standard_normal((4, self.width_))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags

    def transform(self, X, mask=None):
        return super(st.SparseCoder, self).transform(X, mask=mask)


class RowsAsImages:
    """Gives each check an `image_shape` of its data's width: an image one pixel high."""

    def fit(self, X, y=None):
        self.image_shape = 1, check_rows(X).shape[1]
        try:
            return super().fit(X, y)
        finally:
            self.image_shape = None


class AnyWidthContrast(RowsAsImages, st.LocalContrast):
    pass


class AnyWidthPatches(RowsAsImages, st.PatchFeatures):
    pass


ATOMS = st.DictionaryLearner(5, 0.01, max_steps=3)
ESTIMATORS = [
    AnyWidthCoder(None, alpha=0.1),
    AnyWidthCoder(None, algorithm="omp", n_nonzero_coefs=1),
    AnyWidthContrast(),
    AnyWidthPatches(ATOMS, threshold=0.01),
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


def expected_failures(estimator):
    return {"check_classifiers_classes": "-1 marks unlabeled rows"} if is_classifier(estimator) else {}


@pytest.mark.filterwarnings("ignore:.*units are dead", "ignore:Every code is zero")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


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
