"""The similarity index, and choosing what to label by it."""

import numpy as np
import pytest

from selftaught.data.samples import ArraySamples
from selftaught.model.index import build_index
from selftaught.model.similarity import SimilarityIndex, join_spaces, nearest_labels
from selftaught.model.suggestion import label_needs, worth_labelling
from selftaught.views.axes import lift
from tests.model.planted import blobs, first_of_each, fitted

X, Y = blobs((150, 80, 40, 30))


def index_of(X, y=Y, **settings):
    pool = fitted(X, first_of_each(y, 2), "auto", **settings).pool_
    return SimilarityIndex.without_labels(pool, ArraySamples(X))


@pytest.fixture(scope="module")
def index():
    return index_of(X)


def test_the_most_alike_are_those_of_a_full_search_over_all_spaces(index):
    assert len(index.pool.spaces) == 2
    index = index._replace(shares=np.array([0.2, 0.8]))
    embeddings = join_spaces(index.pool.choice.embed(index.samples, 1), index.shares)
    for row in 0, 123:
        np.testing.assert_array_equal(index.most_alike(row, 10), np.argsort(-embeddings @ embeddings[row])[1:11])
    assert sorted(index.most_alike(0, 1000)) == list(range(1, 300))


def test_a_row_outside_the_graph_finds_classmates_inside_it():
    index = index_of(X, max_graph_size=150)
    for row in np.setdiff1d(np.arange(300), index.pool.rows)[:10]:
        alike = index.most_alike(row, 5)
        assert np.isin(alike, index.pool.rows).all() and (Y[alike] == Y[row]).all()


def test_a_mix_is_mostly_of_the_two_rows_that_it_was_made_from(rng):
    rows = rng.standard_normal((100, 15))
    rows[99] = 0.6 * rows[10] + 0.4 * rows[20]
    parts, shares = index_of(rows, np.arange(100) % 2).mix(99)
    assert parts[:2].tolist() == [10, 20] and shares[:2].sum() > 0.6
    assert shares.sum() == pytest.approx(1) and (np.diff(shares) <= 0).all()


def test_copies_share_a_node_and_each_row_finds_its_own():
    points = lift(np.concatenate([X, X[:50]]), 1.0)
    index, nodes = build_index(points, "knn", seed=0, n_jobs=1)
    assert len(index.points) == 300
    np.testing.assert_array_equal(index.points[nodes], points)


def test_nearest_labels_are_those_of_the_joined_spaces(rng):
    points, shares = [rng.standard_normal((60, width)) for width in (3, 5)], np.array([0.3, 0.7])
    embeddings = join_spaces(points, shares)
    nearest, novelty = nearest_labels(points, shares, embeddings[:8])
    np.testing.assert_array_equal(nearest, (embeddings @ embeddings[:8].T).argmax(axis=1))
    np.testing.assert_allclose(novelty, 1 - (embeddings @ embeddings[:8].T).max(axis=1), atol=1e-12)


def test_the_first_suggestions_visit_each_clump(index, rng):
    assert sorted(Y[worth_labelling(index, np.ones(300), np.zeros(300, bool), 4, rng)]) == [0, 1, 2, 3]


def test_suggestions_go_where_no_label_is_or_where_the_need_is(index, rng):
    is_labeled = first_of_each(Y, 2) >= 0
    assert Y[worth_labelling(index, np.ones(300), is_labeled & (Y != 3), 1, rng)].tolist() == [3]
    assert Y[worth_labelling(index, np.where(Y == 2, 1, 1e-6), is_labeled, 3, rng)].tolist() == [2, 2, 2]


def test_labeled_rows_are_never_suggested(index, rng):
    assert sorted(worth_labelling(index, np.ones(300), np.arange(300) >= 3, 10, rng)) == [0, 1, 2]
    assert not len(worth_labelling(index, np.ones(300), np.ones(300, bool), 10, rng))


def test_need_is_doubt_or_else_novelty():
    needs = label_needs(confidence=np.array([0.99, 0.6, 0.99, 0.99]), novelty=np.array([0, 0, 0.1, 0.9]), threshold=0.2)
    np.testing.assert_allclose(needs, [0.01, 0.4, 0.25, 1], atol=1e-5)
