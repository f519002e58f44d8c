"""Labels and pools as users bring them, for every classifier."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import selftaught as st
from selftaught.base.rows import LazyRows

CLASSIFIERS = [
    st.GraphClassifier(),
    st.FewLabelClassifier(random_state=0),
    st.SelfTaughtClassifier(st.DictionaryLearner(6, max_steps=5), random_state=0),
    st.SparseRepresentationClassifier(alpha=0.1),
    st.BootstrappedSRC(alpha=0.1),
]
pytestmark = pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
SIDE = np.arange(100) % 2
X = 10 * np.eye(4)[SIDE] + np.random.default_rng(0).normal(0, 0.1, (100, 4)) + 5 * np.eye(4)[SIDE + 2]


def labels(names, marker):
    return [names[side] if row < 20 else marker for row, side in enumerate(SIDE)]


@pytest.mark.parametrize(
    ("names", "marker", "container"),
    [
        ([0, 1], -1, np.array),
        ([3.0, 7.0], np.nan, np.array),
        ([0, 1], None, list),
        (["a", "b"], -1, list),
        (["a", "b"], "", np.array),
        (["a", "b"], np.nan, pd.Series),
        (["NA", "None"], None, lambda y: pd.Series(y, dtype="string")),
    ],
)
def test_unlabeled_rows_are_neither_a_class_nor_errors(model, names, marker, container):
    y = container(labels(names, marker))
    model = clone(model).fit(X, y)
    assert model.classes_.tolist() == names
    assert model.transduction_.tolist() == [names[side] for side in SIDE]
    assert model.score(X, y) == 1.0


def test_minus_one_as_a_real_class(model):
    with pytest.raises(ValueError, match="marked -1 count as unlabeled; pass unlabeled_marker=None"):
        clone(model).fit(X, 2 * SIDE - 1)
    with pytest.raises(ValueError, match="looks like the unlabeled marker"):
        clone(model).fit(X, np.array(labels(["a", "b"], -1)))
    assert clone(model).set_params(unlabeled_marker=None).fit(X, labels([-1, 1], np.nan)).score(X, 2 * SIDE - 1) == 1.0


def test_one_label_a_class_with_copies_and_a_blank(model):
    pool = np.concatenate([X, np.repeat(X[5:6], 12, axis=0), np.zeros((1, 4))])
    model = clone(model).fit(pool, [0, 1, *[-1] * 111])
    details = model.predict_details(pool)
    np.testing.assert_array_equal(details.label[:112], [*SIDE, *[1] * 12])
    np.testing.assert_array_equal(details.nearest_labeled[:100], SIDE)
    np.testing.assert_allclose(details.probabilities.sum(axis=1), 1)
    assert (details.runner_up != details.label).all()


def test_a_marker_that_wrapped_around_is_no_class(model):
    with pytest.raises(ValueError, match="-1 turns into 255"):
        clone(model).fit(X, np.array(labels([0, 1], -1)).astype(np.uint8))


def test_a_pool_is_read_in_blocks(model):
    def fetch(rows):
        asked.append(len(rows))
        return X[rows % 100]

    asked = []
    assert (clone(model).fit(X, SIDE).predict(LazyRows(fetch, (5000, 4), float)) == np.tile(SIDE, 50)).all()
    assert max(asked) <= 2048
