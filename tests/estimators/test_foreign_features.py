"""scikit-learn's own composites as features, and pandas' own columns as labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

import selftaught as st
from tests.made_up import orders

CLASSIFIERS = st.FewLabelClassifier, st.SelfTaughtClassifier, st.SparseRepresentationClassifier


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_pipelines_steps_take_the_seed(kind, digits):
    X, y = digits.X[:90], digits.few[:90]
    features = make_pipeline(StandardScaler(), GaussianRandomProjection(10))
    first, again, other = (kind(features, random_state=seed).fit(X, y).predict_proba(X) for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, other)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_columns_are_picked_by_name(kind, digits):
    X, y = pd.DataFrame(digits.X[:90]).add_prefix("Pixel "), digits.few[:90]
    model = kind(make_column_transformer(("passthrough", list(X.columns[8:56]))), random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X.assign(**{"Pixel 3": 99.0})), model.predict_proba(X))
    assert model.score(X, digits.y[:90]) > 0.7


def test_a_column_transformer_sees_a_mixed_frame_as_it_is():
    frame, truth = orders(120)
    features = make_column_transformer((SimpleImputer(), ["weight"]), (OneHotEncoder(), ["shop"]))
    model = st.FewLabelClassifier(features, random_state=0).fit(frame, truth[:6] + [None] * 114)
    assert model.score(frame, truth) > 0.9
    assert len(st.suggest(frame, 3, features=features)) == len(st.suggest(frame, 3, model=model)) == 3


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "int64[pyarrow]", "category"])
def test_whole_numbers_with_gaps_stay_whole(dtype, digits):
    y = pd.Series([*digits.y[:30].tolist(), *[None] * 30], dtype=dtype)
    classes = st.GraphClassifier().fit(digits.X[:60], y).classes_
    assert classes.dtype.kind == "i" and classes.tolist() == list(range(10))
